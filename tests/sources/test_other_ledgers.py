"""Rule 21: reading findings/ on the default branch and the update branch."""

import subprocess

import pytest
from support.upstream import VIEWS

from ledger.errors import CannotTell, LedgerError
from ledger.sources.commits.elsewhere import OtherLedgers
from ledger.sources.commits.hosted import Hosted
from ledger.sources.commits.remote import Remote
from ledger.store.workspace import Workspace


def ledgers(clone):
    workspace = Workspace(clone.root)
    return OtherLedgers(workspace, Remote.of(workspace.git, None))


def fetch(clone, upstream):
    return ledgers(clone).fetch(lambda: Hosted(upstream.client()))


def contents(elsewhere):
    return {
        f"{folder.name}/{path.relative_to(folder)}": path.read_text()
        for folder in elsewhere.folders
        for path in folder.rglob("*")
        if path.is_file()
    }


def state_of(clone):
    return [clone.git(*command) for command in (["for-each-ref"], ["rev-list", "--all"], ["status", "--porcelain"])] + [
        (clone.root / ".git/config").read_text()
    ]


def on_update_branch(upstream, files):
    upstream.branch("fuzz-ledger/update")
    upstream.change("Update", files)
    upstream.switch("main")


@pytest.mark.parametrize("view", VIEWS)
def test_what_differs_is_fetched_and_the_clone_stays_as_it_was(upstream, view):
    upstream.change("Ledger", {"findings/same.md": "same", "findings/edited.md": "old"})
    clone = upstream.view(view)
    before = state_of(clone)
    upstream.change("News", {"findings/edited.md": "new", "findings/.hidden/x": "x", "src/lib.rs": "x"})
    on_update_branch(upstream, {"findings/evidence/runs/a.json": "{}"})
    expected = {"default/edited.md": "new", "update/evidence/runs/a.json": "{}"}
    assert contents(fetch(clone, upstream)) == expected
    assert contents(ledgers(clone).recall()) == expected
    assert state_of(clone) == before
    assert bool(upstream.hub.requests) == (view == "api")
    upstream.git("branch", "-D", "fuzz-ledger/update")
    assert contents(fetch(clone, upstream)) == {"default/edited.md": "new"}


def test_shallow_clone_fetches_no_source_file(upstream):
    clone = upstream.view("shallow")
    upstream.change("News", {"src/lib.rs": "large"})
    fetch(clone, upstream)
    mirror = ("--git-dir", ".git/fuzz-ledger/mirror.git")
    assert clone.git(*mirror, "cat-file", "-t", upstream.head()) == "commit"
    assert "blob" not in clone.git(*mirror, "cat-file", "--batch-all-objects", "--batch-check")


def test_partial_clone_fetches_the_files_that_it_needs(upstream):
    clone = upstream.clone("--filter=blob:none")
    upstream.change("News", {"findings/a.md": "a"})
    assert contents(fetch(clone, upstream)) == {"default/a.md": "a"}


def test_finding_deleted_or_edited_in_the_worktree_is_still_known(upstream):
    upstream.change("Ledger", {"findings/a.md": "a", "findings/b.md": "b"})
    clone = upstream.view("full")
    (clone.root / "findings/a.md").unlink()
    clone.write("findings/b.md", "edited")
    assert contents(ledgers(clone).recall()) == {"default/a.md": "a", "default/b.md": "b"}


def test_offline_follows_the_users_own_fetch(upstream):
    clone = upstream.view("full")
    fetch(clone, upstream)
    upstream.change("News", {"findings/a.md": "a"})
    clone.git("fetch", "-q")
    assert contents(ledgers(clone).recall()) == {"default/a.md": "a"}


@pytest.mark.parametrize("view", VIEWS)
def test_settings_are_the_default_branchs_only_off_it(upstream, view):
    upstream.change("Settings", {"findings/ledger.toml": "weeks = 6\n"})
    on_update_branch(upstream, {"findings/ledger.toml": "weeks = 2\n"})
    clone = upstream.view(view)
    clone.write("findings/ledger.toml", "weeks = 1\n")
    assert fetch(clone, upstream).settings is None
    clone.git("checkout", "-q", "-b", "release")
    assert fetch(clone, upstream).settings.weeks == 6
    assert ledgers(clone).recall().settings.weeks == 6


@pytest.mark.parametrize("view", VIEWS)
def test_link_on_another_branch_is_refused(upstream, view):
    clone = upstream.view(view)
    (upstream.root / "findings/a.md").symlink_to("../src/parse.rs")
    upstream.change("A link")
    with pytest.raises(LedgerError, match=r"a\.md on the default branch is not a regular file"):
        fetch(clone, upstream)


def test_newer_format_on_the_update_branch_is_refused(upstream):
    on_update_branch(upstream, {"findings/ledger.toml": "format = 99\n"})
    with pytest.raises(LedgerError, match="has format 99"):
        fetch(upstream.view("full"), upstream)


def test_unreachable_remote_with_no_api_cannot_be_judged(upstream):
    with pytest.raises(CannotTell, match="git cannot fetch from origin"):
        ledgers(upstream.view("api")).fetch(lambda: None)


def test_in_a_fork_the_remote_is_the_repository_in_settings(upstream):
    clone = upstream.view("full")
    clone.git("remote", "add", "upstream", upstream.root.parent / "Example/widget.git")
    assert Remote.of(Workspace(clone.root).git, "example/widget").name == "upstream"


@pytest.mark.parametrize(("url", "sent"), [("https://127.0.0.1:1/a/b", True), ("https://127.0.0.1:2/a/b", False)])
def test_token_is_offered_to_githubs_host_only_and_never_as_an_argument(upstream, monkeypatch, url, sent):
    clone = upstream.view("full")
    clone.git("remote", "set-url", "origin", url)
    monkeypatch.setenv("GITHUB_API_URL", "https://127.0.0.1:1/api/v3")
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "secret")
    remote = Remote.of(Workspace(clone.root).git, None)
    calls = []
    run = subprocess.run
    monkeypatch.setattr("subprocess.run", lambda *given, **options: calls.append(options) or run(*given, **options))
    with pytest.raises(CannotTell, match="not allowed"):
        remote.tips()
    assert any("Authorization" in value for value in calls[0]["env"].values()) is sent
    assert ("http.https://127.0.0.1:1/.extraheader" in calls[0]["env"].values()) is sent
