"""Reading a run again, when GitHub has less of it than it had, or settings say more."""

import pytest
from support.history import History, clean, crashed, job, started
from support.world import Job, Step

QUIET = "cargo fuzz run csv > fuzz.log 2>&1 || true"
TABLE = '[[fuzzer]]\njob = "differential"\nstep = "Compare"\n'
PATTERNS = f"{TABLE}target = 'layout'\nclean = '\\b0 mismatches'\ncrash = '[1-9]\\d* mismatches'"
REPORT = crashed(kind="memory", inline=False).rpartition("CopyPart-\n")[2].partition("artifact_prefix")[0]


def differential(output="", script="./tools/compare"):
    return Job("differential", [Step("Compare", output, script, seconds=600)])


def read_again(repo):
    repo.set('branches = ["release/*"]')
    return repo.synced()


def test_nights_that_an_upload_proved_outlast_it(project):
    history = History(3, targets=["csv"])
    for ago, run in history.nights.items():
        history.put(ago, job("csv", "", script=QUIET))
        run.artifacts = {"log": {"fuzz.log": clean("csv")}}
    repo = project(history)
    assert repo.synced().nights == {"csv": 3}
    history.nights[3].artifacts = {}
    assert read_again(repo).nights == {"csv": 3}


@pytest.mark.parametrize(
    ("compare", "files"),
    [
        (differential("0 mismatches\n"), {"asan.4242": REPORT}),
        (differential(script="./tools/compare > out.log || true"), {"out.log": "3 mismatches\n"}),
    ],
    ids=["a sanitizer's file", "a line that a pattern matched"],
)
def test_finding_that_an_upload_showed_outlasts_it(project, compare, files):
    history = History(2, targets=["csv"])
    history.put(2, compare)
    history.nights[2].artifacts = {"differential-logs": files}
    repo = project(history)
    repo.set(PATTERNS)
    before = repo.synced()
    history.nights[2].artifacts = {}
    assert before.states == ["open"]
    assert read_again(repo).ids == before.ids


@pytest.mark.parametrize("script", ["./tools/compare", "./tools/compare > out.txt\ntail out.txt"])
def test_mistaken_pattern_is_put_right_where_the_log_has_the_output(project, script):
    history = History(1, targets=["csv"])
    history.put(1, differential("0 mismatches\n", script))
    repo = project(history)
    repo.set(f"{TABLE}target = 'layout'\ncrash = 'mismatches'")
    assert repo.synced().states == ["open"]
    repo.set(f"{TABLE}target = 'layout'\ncrash = '[1-9] mismatches'")
    assert repo.synced().states == []


def test_failure_whose_log_never_came_stays_once_that_has_expired(project):
    history = History(3, targets=["csv"])
    history.put(2, Job("fuzz csv", job("csv", result="failure").steps, has_log=False))
    repo = project(history)
    before = repo.synced()
    history.nights[2].expired = True
    assert before.kinds == ["unexplained"]
    assert read_again(repo).ids == before.ids


@pytest.mark.parametrize(("step", "expired"), [('step = "Canary"\n', False), ("", False), ("", True)])
def test_ignoring_sets_aside_a_crash_that_was_synced_and_no_other(project, step, expired):
    history = History(2, targets=["csv"])
    history.put(
        2,
        Job(
            "checks",
            [Step("Canary", crashed("canary", "memory") + crashed("canary", "oom"), "! ./out/canary -runs=1000")],
        ),
    )
    history.crash(2)
    repo = project(history)
    assert sorted(repo.synced().kinds) == ["memory", "oom", "panic"]
    history.nights[2].expired = expired
    repo.set(f'[[fuzzer]]\njob = "checks"\n{step}ignore = true')
    assert repo.synced().kinds == ["panic"]


@pytest.mark.parametrize("expired", [False, True])
def test_ignoring_a_step_keeps_the_crash_that_a_later_step_of_its_target_had(project, expired):
    history = History(1, targets=["csv"])
    fuzzing = history.crash(1, function="row")
    fuzzing.steps.insert(2, Step("Canary", started("csv"), "cargo fuzz run csv", "failure", forgiven=True))
    repo = project(history)
    repo.run("sync")
    history.nights[1].expired = expired
    repo.set('[[fuzzer]]\njob = "fuzz csv"\nstep = "Canary"\nignore = true')
    assert "panic" in repo.synced().kinds


@pytest.mark.parametrize("line", ["ignore = true", 'target = "layout"'])
def test_table_settles_a_step_whose_log_has_expired(project, line):
    history = History(1, targets=["csv"])
    history.put(1, differential("all good\n"))
    repo = project(history)
    assert repo.synced()["unreadable"]
    history.nights[1].expired = True
    assert read_again(repo)["unreadable"]
    repo.set(TABLE + line)
    assert not repo.synced()["unreadable"]


def test_ignoring_a_workflow_settles_its_unread_runs_and_keeps_its_findings(project):
    history = History(2, targets=["csv"])
    history.run(2, [job("trial", crashed("trial"), "failure")], workflow="trial.yml")
    unread = history.run(1, [job("trial")], workflow="trial.yml")
    repo = project(history)
    settings = (repo.root / "findings/ledger.toml").read_text()
    repo.write("findings/ledger.toml", settings.replace('"fuzz.yml"', '"fuzz.yml", "trial.yml"'))
    repo.hub.fail(f"runs/{unread.id}/", 403, 99)
    repo.run("sync", code=3)
    repo.write("findings/ledger.toml", settings)
    assert "fuzz-ledger init --workflow trial.yml" in repo.run("gate", code=3).out
    repo.set('ignore_workflows = ["trial.yml"]')
    status = repo.synced()
    assert (status.states, status["unknown"]) == (["open"], [])
