"""One GitHub issue per blocking finding."""

import re
import shlex

import pytest
from markdown_it import MarkdownIt
from support.history import History, day
from support.hosted import Hosted
from support.repo import TEST
from support.world import commit_id


def filed(project, **details):
    history = History(9, last=4)
    history.crash(8, **details)
    repo = project(history)
    repo.run("sync")
    return history, repo, history.world.issues


def writes(repo):
    return [line for line in repo.hub.requests if not line.startswith("GET")]


def test_life_of_an_issue(project):
    history, repo, issues = filed(project)
    assert "would be filed" in repo.run("issues", "--dry-run").out
    assert not writes(repo)
    repo.run("issues")
    repo.run("issues")
    repo.clone().run("issues")
    (issue,) = issues
    assert len(writes(repo)) == 1
    assert [label["name"] for label in issue["labels"]] == ["crash", "csv"]
    for words in (
        "attempt to add with overflow",
        "YSwADQo=",
        "cargo fuzz run csv findings/inputs/",
        f"runs/{history.nights[8].id}",
    ):
        assert words in issue["body"]
    issue["body"] += "\n\nA person's note."
    repo.run("close", "csv", "--fix", commit_id(7), *TEST, "--unreplayed", "It is flaky.")
    repo.run("sync")
    repo.run("issues")
    assert (issue["state"], issue["state_reason"]) == ("closed", "completed")
    history.add(3)
    history.crash(3)
    repo.run("sync")
    repo.run("issues")
    assert (len(issues), issue["state"]) == (1, "open")
    assert "Seen 2 times" in issue["body"] and issue["body"].endswith("A person's note.")
    assert not [line for line in writes(repo) if "comments" in line]


@pytest.mark.parametrize("fault", ["lost", "drop", 502, "secondary"])
def test_no_duplicate_after_a_lost_reply(project, fault):
    _, repo, issues = filed(project)
    repo.hub.fail("POST", fault)
    repo.run("issues")
    assert len(issues) == 1


def test_strangers_imitation_changes_nothing(project):
    _, repo, issues = filed(project)
    body = f"<!-- fuzz-ledger:finding {repo.status().ids[0]} open -->"
    fake = {"title": "x", "state": "open", "body": body, "labels": [{"name": "crash"}], "author_association": "MEMBER"}
    issues += [
        fake | {"number": 1, "user": {"login": "stranger"}},
        fake | {"number": 2, "user": {"login": "maintainer"}, "pull_request": {}},
    ]
    repo.run("issues")
    assert [issue["body"] == body for issue in issues] == [True, True, False]


def test_crash_text_is_neither_markup_nor_a_mention(project):
    _, repo, issues = filed(
        project, message="``` @everyone <img src=x> fixes #1 <!-- fuzz-ledger:end --> [a](https://lure.example)"
    )
    repo.run("issues")
    repo.run("issues")
    prose = re.sub(r"(?s)<code.*?</code>", "", MarkdownIt().render(issues[0]["body"]))
    assert not re.search(r"@everyone|<img|#1\b|lure\.example", prose)
    assert not re.search(r"@|<img|#1", issues[0]["title"])
    assert len(writes(repo)) == 1


def test_restricted_finding_is_filed_without_its_details(project):
    _, repo, issues = filed(project, kind="memory", function="copy_cell")
    repo.run("issues")
    assert not re.search("copy_cell|heap-buffer|YSwADQo|inputs/", str(issues[0]))


def test_labels_come_from_settings_and_an_issue_elsewhere_is_respected(project):
    repo = project(History(1))
    repo.set('[issues]\nlabels = ["fuzz", "sev:{severity}", "{kind}"]')
    repo.run("record", "--target", "csv", "--kind", "panic", "--title", "a", "--severity", "high")
    repo.run("record", "--target", "csv", "--kind", "panic", "--title", "b", "--issue", "https://tracker.example/1")
    repo.run("issues")
    assert [[label["name"] for label in issue["labels"]] for issue in repo.hub.world.issues] == [
        ["fuzz", "sev:high", "panic"]
    ]


def test_a_clone_that_is_behind_changes_nothing_and_words_above_ours_stay(project):
    _, repo, issues = filed(project)
    repo.run("issues")
    behind = repo.clone()
    issues[0]["body"] = "Assigned to the parser team.\n\n" + issues[0]["body"]
    repo.run("close", "csv", "--as", "upstream", "--reason", "In the regex crate.")
    repo.run("issues")
    assert "left alone" in behind.run("issues").out
    assert [(issue["state"], issue["body"][:8]) for issue in issues] == [("closed", "Assigned")]


def test_issue_that_a_person_closed_stays_so_until_the_crash_is_seen_again(project):
    history, repo, issues = filed(project)
    repo.run("issues")
    issues[0] |= {"state": "closed", "closed_at": f"{day(4)}T12:00:00Z", "title": "A person's title"}
    assert "still blocks" in repo.run("issues").out
    history.add(3)
    history.crash(3)
    repo.run("sync")
    repo.run("issues")
    assert (issues[0]["state"], issues[0]["title"]) == ("open", "A person's title")


def test_ledger_that_takes_a_public_repository_for_private_files_nothing(project):
    history = History(3, private=True)
    history.crash(2, kind="memory")
    repo = project(history)
    repo.run("sync")
    history.world.private = False
    repo.refuses("issues", says="is public")
    assert not history.world.issues


def test_input_that_another_finding_restricts_is_in_no_issue(project):
    history = History(3)
    history.crash(2, "csv", data=b"SECRET-BYTES")
    history.crash(2, "json", "memory", function="copy_cell", data=b"SECRET-BYTES")
    repo = project(history)
    repo.run("sync")
    repo.run("issues")
    assert len(history.world.issues) == 2
    assert not re.search("SECRET|U0VDUkVU|inputs/", str(history.world.issues))


def test_finding_that_becomes_restricted_loses_its_details(project):
    _, repo, issues = filed(project)
    repo.run("issues")
    repo.run("record", "--target", "json", "--kind", "memory", "--title", "An overrun")
    panic, memory = repo.status().ids
    repo.run("close", panic, "--duplicate-of", memory)
    repo.run("issues")
    assert not re.search("overflow|overrun|YSwADQo", str(issues))


def printed_command(issue, fix):
    (line,) = re.findall(r"(?m)^fuzz-ledger (close .*)$", issue["body"])
    return shlex.split(line.replace("COMMIT", fix))


@pytest.mark.parametrize("kept_by", ["the update branch", "GitHub"])
@pytest.mark.parametrize("kind", ["panic", "memory"])
def test_command_in_an_issue_works_in_a_fresh_clone(project, kept_by, kind):
    history = History(3)
    history.crash(2, kind=kind)
    hosted = Hosted(project(history))
    hosted.publish("--issues")
    if kept_by == "GitHub":
        hosted.git("branch", "-D", "fuzz-ledger/update")
    else:
        history.delete(2)
    fix = hosted.commit("main", {"src/read.rs": "checked"})
    clone = hosted.checkout()
    clone.refuses("close", "csv-000000", "--fix", fix, says="No finding's id")
    clone.run(*printed_command(history.world.issues[0], fix))
    assert clone.clone().status().states == ["verifying"]
