"""Rules 14 to 20: the clock, and how far the evidence reaches."""

import shutil
from datetime import timedelta

import pytest
from support.history import History, day, job
from support.repo import TEST, workflow
from support.world import commit_id

WEEKLY = {".github/workflows/fuzz.yml": workflow("5 2 * * 1")}


def test_worked_example(project):
    history = History(36, merged={7: commit_id(29)})
    history.crash(30, kind="timeout", inline=False)
    repo = project(history)
    repo.run("sync")

    def on(ago):
        return tuple(repo.status("--at", day(ago))["clock"].values())

    assert on(31) == ("running", str(day(36)), 6, 28, str(day(8)))
    assert on(30) == on(1) == ("stopped", None, 0, 28, None)
    repo.close("--fix", "#7", *TEST)
    assert on(30)[0] == "stopped"
    assert on(29) == ("running", str(day(29)), 1, 28, str(day(1)))
    assert on(2) == ("running", str(day(29)), 28, 28, str(day(1)))
    assert on(1) == ("met", str(day(29)), 29, 28, str(day(1)))
    assert repo.status("--at", day(31)).ids == []


@pytest.mark.parametrize(("nights", "code"), [(27, 1), (28, 0)])
def test_gate_opens_after_28_nights_and_leaves_the_worktree_clean(project, nights, code):
    repo = project(History(nights))
    assert repo.json("gate", code=code)["met"] is (code == 0)
    repo.run("status", "--sync")
    assert not repo.git("status", "--porcelain")


def test_late_start_past_midnight_leaves_no_gap(project):
    history = History(4)
    for ago, run in history.nights.items():
        run.created += timedelta(hours=22 if ago % 2 else 21, minutes=30)
    repo = project(history, files={".github/workflows/fuzz.yml": workflow("33 23 * * *")})
    assert repo.synced().clock == ("running", 4)


def test_weekly_run_covers_its_week_but_only_by_settings(project):
    history = History(29, every=7)
    assert project(history, files=WEEKLY).synced().clock == ("met", 30)
    nightly = project(history)
    nightly.write(*next(iter(WEEKLY.items())))
    assert nightly.synced().clock == ("running", 1)


def test_each_workflow_keeps_its_own_cadence(project):
    history = History(15)
    for ago in (15, 8, 1):
        history.run(ago, [job("yaml")], workflow="weekly.yml")
    repo = project(history, files={".github/workflows/weekly.yml": workflow("5 2 * * 1")})
    assert repo.synced().nights == {"csv": 15, "json": 15, "yaml": 16}


@pytest.mark.parametrize(("skip", "nights"), [((7, 6, 5), 7), ((8, 7, 6, 5), 4), ((3, 2, 1), 7), ((4, 3, 2, 1), 0)])
def test_three_missed_nights_pause_and_four_reset(project, skip, nights):
    assert project(History(10, skip=skip)).synced().clock[1] == nights


def test_new_target_starts_at_zero_even_if_it_never_builds(project):
    history = History(30)
    history.put(1, job("yaml", "error: could not compile `widget`\n", "failure"))
    status = project(history).synced()
    assert (status.clock, status["clock"]["earliest"]) == (("waiting", 0), str(day(-28)))


def test_vanished_target_stays_until_retired_and_a_stub_stays_retired(project):
    history = History(30)
    for ago in range(30, 10, -1):
        history.put(ago, job("yaml"))
    repo = project(history)
    assert repo.synced().clock == ("waiting", 0)
    repo.refuses("retire", "yml", "--reason", "Typo.", says="yaml")
    for target in ("yaml", "json"):
        repo.run("retire", target, "--reason", "A stub.")
    assert repo.synced().nights == {"csv": 30}
    repo.run("retire", "json", "--undo")
    assert repo.status().nights == {"csv": 30, "json": 0}


def test_no_target_is_waiting(laptop):
    assert laptop.status().clock == ("waiting", 0)
    laptop.run("gate", code=1)


def test_offline_gate_needs_a_run_or_a_sync_that_covers_yesterday(project):
    history = History(31, last=2)
    repo = project(history)
    repo.run("gate", "--offline", code=3)
    repo.run("sync")
    repo.run("gate", "--offline")
    clone = repo.clone()
    assert "not synced" in clone.run("gate", "--offline", code=3).out
    assert "? not synced" in clone.run("status").out
    history.add(1)
    repo.run("sync")
    assert not repo.clone().status()["unknown"]


def test_sync_of_another_branch_does_not_vouch_for_this_one(project):
    history = History(32, last=3)
    repo = project(history)
    repo.run("sync")
    stale = repo.commit()
    history.add(2, 1)
    history.crash(2)
    repo.run("sync")
    repo.commit()
    repo.git("checkout", "-q", stale)
    repo.run("gate", "--offline", code=3)
    repo.run("gate", code=1)


def test_runs_deleted_unread_close_the_gate_until_a_person_accepts_them(project):
    history = History(40, last=6)
    repo = project(history)
    repo.run("sync")
    history.add(5, 4, 3, 2, 1)
    history.delete(5, 4)
    assert "deleted fuzz.yml runs #36 to #37" in repo.run("gate", code=3).out
    repo.run("sync")
    shutil.rmtree(repo.root / "findings/.cache")
    repo.run("gate", code=3)
    repo.run("accept", "--reason", "Cleared out by mistake.")
    repo.clone().run("gate")
    repo.run("render")
    assert "Cleared out by mistake." in repo.page.read_text()


def test_deleting_runs_that_were_read_or_never_counted_is_no_loss(project):
    history = History(32, last=2)
    pull = history.run(2, [job("csv")], hour=9, event="pull_request")
    repo = project(history)
    repo.run("sync")
    history.add(1)
    history.delete(*range(2, 33))
    history.world.runs.remove(pull)
    repo.run("gate")
