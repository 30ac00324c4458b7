"""What people rule on targets and unread runs, and that the remedy which the gate prints works."""

import re
import shlex

import pytest
from support.history import History, clean, crashed, input_name, job
from support.world import commit_id


def follow_the_advice(repo, said):
    """As a person would: runs the command, or appends the lines."""
    if lines := re.search(r"(?m)^\[targets\..*\n(\w+ = .*\n)+", said):
        repo.set(lines[0])
    else:
        command = re.search(r"fuzz-ledger ((?:accept|rename|init) [^(\n]*)", said)[1]
        repo.run(*shlex.split(command))


def replaced(nights, last, **log):
    history = History(nights, targets=["csv"])
    for ago in range(1, last + 1):
        history.put(ago, job(log.get("target", "csv"), log.get("output")), "fuzz csv")
    return history


def without_a_log(*agos):
    history = History(10, targets=["csv"])
    for ago in agos:
        history.nights[ago].attempts[0][0].has_log = False
    return history


@pytest.mark.parametrize(
    "history",
    [
        lambda: replaced(12, 5, output=clean("csv", 120)),
        lambda: replaced(12, 5, output=clean("csv").replace("cov: 99", "cov: 9")),
        lambda: replaced(12, 5, target="table"),
        lambda: History(16, targets=["csv"], every=5),
        lambda: without_a_log(3),
        lambda: without_a_log(3, 6),
    ],
    ids=["shorter", "less coverage", "renamed", "rarer", "no log", "no logs"],
)
def test_the_printed_remedy_opens_the_gate(project, history):
    repo = project(history())
    repo.set("weeks = 1")
    refused = repo.run("gate", code=None)
    assert refused.code in (1, 3)
    follow_the_advice(repo, refused.out)
    repo.run("gate")


def test_rename_keeps_findings_and_can_be_taken_back(project):
    history = replaced(6, 3, target="table")
    history.crash(6, inline=False)
    repo = project(history)
    (name,) = repo.synced().ids
    repo.run("close", name, "--fix", commit_id(2))
    assert repo.synced().states == ["verifying"]
    repo.run("rename", "csv", "table")
    status = repo.synced()
    assert (status.ids, status.states, status.nights) == ([name], ["fixed"], {"table": 2})
    repo.run("rename", "table", "csv")
    assert repo.status().nights == {"csv": 2}


def test_rename_cannot_hide_a_target(project):
    history = History(4, targets=["csv", "json", "stub"])
    repo = project(history)
    repo.run("sync")
    repo.run("retire", "stub", "--reason", "A stub.")
    repo.refuses("rename", "csv", "json", says="live target")
    repo.refuses("rename", "csv", "stub", says="retired")
    repo.refuses("rename", "csv", "csv", says="that name already")


def test_crash_from_before_the_default_branch_was_renamed_counts_and_a_comments_does_not(project):
    history = History(4, targets=["csv"])
    for ago in (4, 3):
        history.nights[ago].branch = "master"
    history.run(3, [job("csv", crashed("csv"), "failure")], hour=9, event="push", branch="master")
    history.run(1, [job("csv", crashed("csv", function="later"), "failure")], hour=9, event="push", branch="master")
    history.run(2, [job("csv", crashed("csv", function="asked"), "failure")], hour=9, event="issue_comment")
    repo = project(history)
    assert len(repo.synced().ids) == 1
    assert repo.close("--as", "wontfix", "--reason", "Rare.").nights == {"csv": 4}


def test_at_the_rate_limit_the_newest_runs_have_been_read(project):
    history = History(60, targets=["csv"])
    history.crash(1)
    repo = project(history)
    repo.hub.budget = 50
    repo.run("sync", code=3)
    assert repo.status().states == ["open"]


def test_crash_is_saved_when_the_rate_limit_comes_before_its_input(project, monkeypatch):
    history = History(1, targets=["csv"])
    history.crash(1, data=b"boom", inline=False)
    history.nights[1].artifacts["crashes"] = {input_name(b"boom"): b"boom"}
    repo = project(history)
    reply = repo.hub.reply

    def run_out_at_the_artifacts(method, target, *rest):
        if "artifacts" in target.path:
            repo.hub.budget = 0
        return reply(method, target, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(repo.hub, "reply", run_out_at_the_artifacts)
        repo.run("sync", code=3)
    assert repo.status().states == ["open"]
    repo.hub.budget = None
    repo.run("sync")
    assert b"boom" in repo.files().values()


def test_new_target_under_a_former_name_holds_the_gate(project):
    history = replaced(12, 9, target="table")
    repo = project(history)
    repo.set("weeks = 1")
    repo.run("sync")
    repo.run("rename", "csv", "table")
    repo.run("gate")
    history.run(0, [job("table"), job("csv")])
    assert "csv was renamed to table, and now both are fuzzed" in repo.run("gate", code=3).out
    next((repo.root / "findings/decisions").glob("renamed-*")).unlink()
    assert repo.synced().nights["csv"] == 1
