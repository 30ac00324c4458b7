"""A merged pull request that closes a finding's issue names its fix."""

import pytest
from support.history import History, day
from support.world import commit_id

MERGED = {"state": "closed", "merged_at": f"{day(7)}T10:00:00Z"}


@pytest.fixture
def repo(project):
    """Its one finding has the issue #100."""
    history = History(9, last=4)
    history.crash(8)
    repo = project(history)
    repo.run("sync")
    repo.run("issues")
    return repo


def merge(repo, body, **more):
    world = repo.hub.world
    pull = world.add_pull("A change", body, **MERGED | more)
    world.merged[pull["number"]] = commit_id(7)
    return pull


@pytest.mark.parametrize(
    "body",
    ["Fixes #100.", "closes: Example/Widget#100", "Resolved https://github.example/example/widget/issues/100"],
)
def test_merged_pull_request_names_the_fix_and_the_finding_still_waits_for_proof(repo, body):
    merge(repo, body)
    issue = repo.hub.world.issues[0]
    issue |= {"state": "closed", "closed_at": MERGED["merged_at"]}
    assert repo.synced().states == ["verifying"]
    repo.run("issues")
    assert issue["state"] == "closed" and "A fix is named" in issue["body"]
    repo.hub.requests.clear()
    repo.run("sync")
    assert not [line for line in repo.hub.requests if "/pulls?" in line]


def test_no_other_pull_request_names_a_fix(repo):
    for body in ("See #100.", "Fixes #1000", "Fixes other/widget#100", "<!-- Fixes #100 -->", "`fixes #100`"):
        merge(repo, body)
    merge(repo, "Fixes #100", merged_at=None)
    merge(repo, "Fixes #100", merged_at=f"{day(20)}T10:00:00Z")
    merge(repo, "Fixes #100", base="release")
    merge(repo, "Fixes #100")["base"]["repo"] = {"id": 2}
    assert repo.synced().states == ["open"]


def test_failure_to_look_leaves_the_finding_open_until_the_next_sync(repo):
    merge(repo, "Fixes #100")
    repo.hub.fail(r"/pulls\?", 403)
    assert repo.synced().states == ["open"]
    assert repo.synced().states == ["verifying"]
