"""Histories that look better than they are, or worse."""

from datetime import UTC, datetime, timedelta

import pytest
from support.history import History, clean, crashed, job, started
from support.repo import TEST
from support.world import Job, Step, commit_id


def test_a_budget_cut_in_the_first_week_earns_nothing(project):
    history = History(30, targets=["csv"])
    for ago in range(1, 28):
        history.put(ago, job("csv", clean("csv", 12), seconds=12))
    project(history).run("gate", code=1)


def test_a_weekly_job_must_prove_its_own_fix(project):
    history = History(12, targets=["csv"])
    for ago in history.nights:
        history.put(ago, Job("asan (${{ matrix.target }})", [], "skipped"))
    history.put(11, job("csv", name="asan (csv)"), "asan (${{ matrix.target }})")
    history.put(4, job("csv", crashed("csv"), "failure", "asan (csv)"), "asan (${{ matrix.target }})")
    repo = project(history)
    repo.run("sync")
    assert repo.close("--fix", commit_id(3), *TEST).states == ["verifying"]


@pytest.mark.parametrize(
    ("script", "last_words"),
    [
        ("timeout 60 git pull\ncargo fuzz run csv -- -max_total_time=3600 || true", "Killed"),
        ("cargo fuzz run csv -- -timeout=25 || true", "Killed"),
        ("timeout 600 cargo fuzz run csv || true", "Error: Fuzz target exited with signal: 11 (SIGSEGV)"),
        ("timeout 600 cargo fuzz run csv || true", "timeout: the monitored command dumped core"),
        ("cargo fuzz run csv | tee log", "x.sh: line 1:  2211 Segmentation fault      (core dumped) ./csv"),
    ],
)
def test_an_engine_that_died_in_a_green_step_is_not_clean(project, script, last_words):
    history = History(2, targets=["csv"])
    history.put(1, job("csv", f"{started('csv')}{last_words}\n", script=script, seconds=590))
    assert project(history).synced().nights["csv"] < 2


@pytest.mark.parametrize("name", ["Sync fuzz corpus to S3", "Back up fuzz corpus", "Send fuzz stats"])
def test_a_failed_chore_is_no_finding(project, name):
    history = History(2, targets=["csv"])
    history.nights[1].attempts[0][0].steps.append(Step(name, "AccessDenied\n", "aws s3 sync fuzz s3://b", "failure"))
    status = project(history).synced()
    assert (status.kinds, status.nights) == ([], {"csv": 2})


@pytest.mark.parametrize(
    "script",
    [
        "if ! ./diff.sh; then echo bad; fi",
        "./diff.sh &\nwait",
        "./diff.sh || ./notify.sh",
        "./diff.sh | cat",
        'echo "$(./diff.sh)"',
    ],
)
def test_an_exit_status_that_the_script_hides_proves_nothing(project, script):
    history = History(1, targets=["csv"])
    history.put(1, Job("diff", [Step("Go", "mismatch at 4\n", script, seconds=600)]))
    repo = project(history)
    repo.set('[[fuzzer]]\njob = "diff"\nstep = "Go"\ntarget = "diff"')
    assert not repo.synced().nights.get("diff")


def test_offline_gate_cannot_tell_while_a_run_is_unfinished(project):
    history = History(30, targets=["csv"])
    history.put(1, job("csv", started("csv"), None))
    repo = project(history)
    repo.run("sync")
    repo.run("gate", "--offline", code=3)


def test_offline_gate_cannot_tell_about_a_branch_that_was_never_read(project):
    history = History(30, targets=["csv"])
    history.run(2, [job("csv", crashed("csv"), "failure")], hour=9, event="push", branch="dev")
    repo = project(history)
    repo.run("sync")
    repo.set('branches = ["dev"]')
    repo.run("gate", "--offline", code=3)
    repo.run("gate", code=1)


def test_a_repository_that_went_public_restricts_in_every_clone(project):
    history = History(2, private=True)
    repo = project(history)
    repo.run("sync")
    history.world.private = False
    repo.run("sync")
    clone = repo.clone()
    clone.run("record", "--target", "csv", "--title", "A secret")
    assert not any(b"secret" in content for content in clone.files().values())


def test_a_memory_error_on_a_waived_findings_input_is_its_own_finding(project):
    history = History(3)
    history.crash(2, data=b"boom")
    repo = project(history)
    repo.run("sync")
    repo.close("--as", "wontfix", "--reason", "Rare.")
    repo.run("record", "--target", "csv", "--kind", "memory", "--title", "x", "--input", repo.outside("in", b"boom"))
    assert sorted(repo.status().states) == ["open", "wontfix"]


def test_a_reread_that_meets_the_rate_limit_in_a_fresh_clone_can_go_on(project):
    repo = project(History(9))
    repo.run("sync")
    clone, repo.hub.budget = repo.clone(), 8
    clone.run("sync", "--reread", code=3)
    repo.hub.budget = 5000
    assert clone.status().clock == clone.synced().clock == ("running", 9)


@pytest.mark.parametrize("fix", ["#999", "deadbeef"])
def test_a_fix_that_does_not_exist_is_pointed_out(project, fix):
    history = History(3)
    history.crash(2)
    repo = project(history)
    repo.run("sync")
    repo.close("--fix", fix, *TEST)
    assert f"GitHub has no {fix}" in repo.run("status").out


def test_gate_waits_for_the_log_of_a_job_that_has_only_just_ended(project):
    history = History(30, targets=["csv"])
    run = history.run(0, [job("csv", crashed("csv"), "failure", forgiven=True)], event="workflow_dispatch")
    run.created, run.attempts[0][0].has_log = datetime.now(UTC) - timedelta(minutes=15), False
    repo = project(history)
    assert "has not stored the logs" in repo.run("gate", code=3).text
    run.attempts[0][0].has_log = True
    repo.run("gate", code=1)


def test_settings_cut_to_nothing_are_refused(laptop):
    laptop.write("findings/ledger.toml", "")
    laptop.refuses("gate", says=["ledger.toml", "empty"])


@pytest.mark.parametrize(("ago", "code"), [(5, 3), (9, 0)])
def test_run_deleted_before_the_first_sync_is_history_only_ahead_of_the_count(project, ago, code):
    history = History(12, targets=["csv"])
    history.delete(ago)
    repo = project(history)
    repo.set("weeks = 1")
    repo.run("gate", code=code)


def test_every_clone_misses_a_long_run_that_was_overtaken_and_then_deleted(project):
    history = History(9, targets=["csv"], last=3)
    unfinished = history.run(3, [job("csv", "", None)], hour=9, event="workflow_dispatch")
    history.add(2)
    repo = project(history)
    repo.set("weeks = 1")
    repo.run("sync")
    history.world.runs.remove(unfinished)
    history.add(1)
    assert f"deleted fuzz.yml run #{unfinished.number}" in repo.clone().run("gate", code=3).out


def test_cadence_by_which_one_run_meets_the_clock_is_pointed_out(project):
    repo = project(History(2, targets=["csv"]))
    assert "One run" not in str(repo.synced()["warnings"])
    repo.set("[targets.csv]\nevery = 31")
    assert "One run of csv meets the clock" in str(repo.status()["warnings"])
