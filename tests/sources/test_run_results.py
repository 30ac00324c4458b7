"""Rules 1 to 7: what each run proves."""

import pytest
from support.history import History, clean, crashed, day, job, started
from support.repo import workflow
from support.world import Job, Step

STOPPED = started("csv") + "==7== libFuzzer: run interrupted; exiting\n"
LIMITED = "timeout 600 cargo fuzz run csv || true"


def one_night(project, new, **options):
    """csv's nights and the findings, when its job on the middle one of three nights is this."""
    history = History(3)
    history.put(2, new, "fuzz csv")
    for key, value in options.items():
        setattr(history.nights[2], key, value)
    status = project(history).synced()
    assert set(status.nights) == {"csv", "json"}
    return status.nights["csv"], status.kinds


def failing_step(index, output="error: could not compile `widget`\n"):
    broken = job("csv")
    broken.steps[index].result, broken.steps[index].output = "failure", output
    for later in broken.steps[index + 1 :]:
        later.result = "skipped"
    return broken


def lost_runner():
    lost = job("csv", started("csv"), None)
    lost.result, lost.steps = "failure", lost.steps[:3]
    return lost


EARNS = {
    "time limit fails the step": job("csv", STOPPED, "failure", error="Process completed with exit code 124."),
    "stopped by its own time limit": job("csv", STOPPED, script=LIMITED),
    "killed at its own time limit": job("csv", started("csv"), script=LIMITED),
    "an upload failed afterwards": failing_step(3, "upload failed\n"),
    "a caught panic": job("csv", clean("csv").replace("#10000", "thread 'a' panicked at src/a.rs:1:1:\nno\n#10000")),
    "crash words in the script": job("csv", script="cargo fuzz run csv\ngrep '==1==ERROR: AddressSanitizer: SEGV' log"),
    "its own group named Run": job("csv", f"##[group]Run the fuzzer\n{clean('csv')}##[endgroup]\n"),
}
EARNS_NOTHING = {
    "success only in the script": job("csv", "", script="cargo fuzz run csv\necho 'Done 99999 runs in 600 second(s)'"),
    "unknown output": job("csv", "all good\n"),
    "output cut short": job("csv", started("csv")),
    "killed long before its limit": job("csv", started("csv"), script=LIMITED, seconds=400),
    "stalled until its limit": job("csv", started("csv", 0), script=LIMITED),
    "failed before the engine started": job("csv", "odd\n", "failure"),
    "corpus replay": job("csv", started("csv", 0) + "Done 12 runs in 600 second(s)\n"),
    "build failed": failing_step(1),
    "build failed in the fuzzing step": failing_step(2),
    "set-up failed": failing_step(0, "something odd\n"),
    "cancelled": job("csv", started("csv"), "cancelled"),
    "runner shut down": job("csv", started("csv"), "failure", error="The runner has received a shutdown signal."),
    "runner lost": lost_runner(),
    "skipped": Job("fuzz ${{ matrix.target }}", [], "skipped"),
    "no runner took it": Job("fuzz csv", [], "cancelled"),
    "log missing": Job("fuzz csv", job("csv").steps, has_log=False),
    "too short": job("csv", clean("csv", 299)),
}
CRASHES = {
    "while minimising": job(
        "csv", clean("csv") + "INFO: Seed: 1\nMERGE-OUTER: 9 files\n" + crashed().partition("CopyPart-\n")[2]
    ),
    "red": job("csv", crashed("csv"), "failure"),
    "green through a pipe": job("csv", crashed("csv")),
    "continue-on-error": job("csv", crashed("csv"), "failure", forgiven=True),
    "cancelled": job("csv", crashed("csv"), "cancelled"),
    "cut off after the panic": job("csv", crashed("csv").partition("==7==")[0]),
    "followed by a clean pass": job("csv", crashed("csv") + clean("csv")),
    "inside its own group named Run": job("csv", f"##[group]Run the fuzzer\n{crashed('csv')}##[endgroup]\n"),
}
UNEXPLAINED = {
    "killed": job("csv", started("csv"), "failure"),
    "under continue-on-error": job("csv", started("csv"), "failure", forgiven=True),
    "on a seed, with a compiler's words": job(
        "csv", "INFO: Seed: 1\nINFO: 90 files found in corpus\ninput.c:1:5: error: expected ';'\n", "failure"
    ),
    "with a full disk's words": job("csv", started("csv") + "cannot write: No space left on device\n", "failure"),
    "after the engine was done": job("csv", result="failure"),
    "with its log gone": Job("fuzz csv", job("csv", result="failure").steps, has_log=False),
}


@pytest.mark.parametrize("case", EARNS)
def test_night_is_clean(project, case):
    assert one_night(project, EARNS[case]) == (3, [])


@pytest.mark.parametrize("case", EARNS_NOTHING)
def test_night_earns_nothing_and_is_no_finding(project, case):
    assert one_night(project, EARNS_NOTHING[case]) == (2, [])


@pytest.mark.parametrize("case", CRASHES)
def test_crash_counts_whatever_its_colour(project, case):
    assert one_night(project, CRASHES[case]) == (0, ["panic"])


@pytest.mark.parametrize("case", UNEXPLAINED)
def test_failure_for_no_known_reason_is_a_finding(project, case):
    assert one_night(project, UNEXPLAINED[case]) == (0, ["unexplained"])


def test_expired_logs_prove_nothing(project):
    assert one_night(project, job("csv"), expired=True) == (2, [])


def test_rerun_neither_erases_a_crash_nor_counts_twice(project):
    history = History(3)
    history.crash(2)
    history.nights[2].attempts += [[job("csv")], [job("csv")]]
    repo = project(history)
    assert repo.synced().states == ["open"]
    assert sum(content.count(b'"target": "json"') for content in repo.files().values()) == 3


def test_late_rerun_of_an_old_run_is_read(project):
    history = History(25)
    repo = project(history)
    repo.run("sync")
    history.nights[24].attempts.append([job("csv", crashed("csv"), "failure")])
    assert repo.synced().states == ["open"]


def test_finished_job_of_an_unfinished_run_counts(project):
    history = History(2, last=0)
    history.crash(0)
    running = history.put(0, job("json", result=None))
    repo = project(history)
    before = repo.synced()
    assert before.states == ["open"]
    running.steps[2].result = "success"
    assert repo.synced().ids == before.ids
    assert repo.close("--as", "upstream", "--reason", "Theirs.").nights == {"csv": 2, "json": 3}


def test_unexplained_is_one_finding_until_a_clean_night(project):
    history = History(6)
    for ago in (5, 4, 2):
        history.put(ago, job("csv", started("csv"), "failure"))
    assert [len(finding["runs"]) for finding in project(history).synced()["findings"]] == [2, 1]


def test_cutting_the_budget_takes_a_change_of_settings(project):
    history = History(10)
    for ago in (3, 2, 1):
        history.put(ago, job("csv", clean("csv", 60)))
    repo = project(history)
    assert repo.synced().nights == {"csv": 7, "json": 10}
    assert "too short: 60 s" in repo.run("status").out
    repo.set("min_seconds = 60")
    assert repo.status().nights == {"csv": 10, "json": 10}


def test_under_ten_seconds_never_counts_by_default(project):
    history = History(2, targets=())
    for ago in (1, 2):
        history.put(ago, job("csv", clean("csv", 9)))
    assert project(history).synced().nights == {"csv": 0}


@pytest.mark.parametrize(
    ("run", "setting", "counts"),
    [
        ({"event": "workflow_dispatch"}, "", True),
        ({"event": "push"}, "", True),
        ({"event": "pull_request"}, "", False),
        ({"event": "pull_request_target"}, "", False),
        ({"event": "push", "fork": True}, "", False),
        ({"branch": "release/2", "event": "push"}, "", False),
        ({"branch": "release/2", "event": "push"}, 'branches = ["release/*"]', True),
    ],
)
def test_only_the_schedule_earns_and_only_our_branches_count(project, run, setting, counts):
    history = History(3, skip=[2])
    history.run(2, [job("csv"), job("json")], **run)
    repo = project(history)
    repo.set(setting)
    assert repo.synced().clock == ("running", 2)
    history.run(1, [job("csv", crashed("csv"), "failure")], hour=9, **run)
    assert repo.synced().states == ["open"] * counts


def custom(output="checked 900 programs\n", **step):
    return Job("Differential", [Step("Fuzz the compiler", output, **{"script": "./diff-fuzz", "seconds": 600} | step)])


def custom_project(project, settings, *jobs):
    history = History(len(jobs), targets=())
    for ago, each in zip(range(len(jobs), 0, -1), jobs, strict=True):
        history.put(ago, each)
    repo = project(history, files={".github/workflows/fuzz.yml": workflow(command="./diff-fuzz")})
    assert (repo.synced().nights, len(repo.status()["unreadable"])) == ({}, 1)
    repo.set(f'[[fuzzer]]\njob = "Diff*"\nstep = "Fuzz the compiler"\ntarget = "compiler"\n{settings}')
    return repo


def test_exit_status_is_proof_once_settings_say_so_and_is_labelled(project):
    repo = custom_project(project, "", custom(), custom(seconds=3), custom(script="./diff-fuzz || true"), custom())
    assert repo.synced()["targets"] == {"compiler": {"clean_nights": 2, "proof": "exit status"}}
    assert "by exit status" in repo.run("status").out


def test_exit_status_is_the_true_one(project):
    repo = custom_project(project, "", custom(), custom(result="failure", forgiven=True))
    assert repo.synced().kinds == ["unexplained"]


def test_patterns_match_the_output_but_not_the_script(project):
    patterns = "clean = '^checked \\d+'\ncrash = '^MISMATCH'"
    repo = custom_project(project, patterns, custom(), custom("", script="./diff-fuzz\nchecked 1\nMISMATCH"), custom())
    assert (repo.synced().nights, repo.status().kinds) == ({"compiler": 2}, [])
    repo.hub.world.runs[0].attempts.append([custom("MISMATCH in loop 7\nchecked 900\n")])
    assert repo.synced().kinds == ["crash"]


def test_unread_job_holds_the_gate_until_it_is_ignored(project):
    history = History(2)
    for ago in (1, 2):
        history.put(ago, custom())
    repo = project(history)
    repo.run("gate", "--only", "findings", code=3)
    repo.set('[[fuzzer]]\njob = "Differential"\nignore = true')
    assert repo.synced()["clock"]["since"] == str(day(2))
    repo.run("gate", "--only", "findings")
