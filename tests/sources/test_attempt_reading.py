"""How one run becomes evidence: rules 1 to 4, 6 and 7."""

import pytest
from support.attempts import go_log, part, read_night
from support.history import clean, crashed, job, started
from support.world import Job, Step, commit_id

from ledger.model.causes import Cause
from ledger.text import blob_id

DIRECT = "./out/csv -max_total_time=600 corpus/csv"
STOPPED = started() + "==7== libFuzzer: run interrupted; exiting\n"
NO_BUILD = "error[E0425]: cannot find value `x`\nerror: could not compile `widget` (lib)\n"
REPLAY = "INFO: Seed: 1\n./out/csv: Running 90 inputs 1 time(s) each.\nRunning: c/1\nExecuted c/1 in 1 ms\n"
REPORT = crashed(kind="memory").partition("CopyPart-\n")[2].rpartition("CopyPart-\n")[2]
DESCRIBED = '[[fuzzer]]\njob = "differential"\nstep = "Compare"\ntarget = "layout"\n'


def fuzz(output=None, script=DIRECT, name="Fuzz", **more):
    return Step(name, clean() if output is None else output, script, **{"seconds": 600} | more)


def night(*steps, name="fuzz csv", **options):
    return read_night(Job(name, list(steps)), **options)


def exits(code):
    return {"result": "failure", "error": f"Process completed with exit code {code}."}


def test_quiet_run_costs_two_requests_and_keeps_the_figures():
    read = read_night(job("csv"), job("json"), Job("report", [Step("Write the summary")]))
    assert (read.outcomes, read.unread, len(read.requests)) == ({"csv": "clean", "json": "clean"}, [], 2)
    assert (read.results[0].seconds, read.results[0].coverage, read.results[0].start_coverage) == (600, 99, 70)


@pytest.mark.parametrize(
    "step",
    [
        Step("Coverage report", REPORT, "./out/csv -runs=0 corpus"),
        Step("Minimise", f"INFO: Seed: 1\nMERGE-OUTER: 9 files\n{REPORT}", "./out/csv -merge=1 a b"),
        Step("Unit tests", REPORT, "ctest"),
        Step("Build", REPORT, "google/clusterfuzzlite/actions/build_fuzzers@v1", inputs={}),
    ],
    ids=lambda step: step.name,
)
def test_report_is_a_crash_whatever_the_step_is_for(step):
    assert night(fuzz(), step).crashes == [("csv", "memory")]
    (alone,) = night(step, name="coverage").results
    assert (alone.named, len(alone.crashes)) == ("aside", 1)


def test_job_that_prints_anothers_crash_gives_it_no_second_target():
    read = read_night(job("csv", started("csv") + REPORT), Job("report", [Step("Show", REPORT, "cat logs/*")]))
    assert read.crashes == [("csv", "memory")] * 2


def test_pruning_job_that_fails_to_build_is_no_target():
    steps = [Step("Build Fuzzers", result="failure"), Step("Run Fuzzers", result="skipped")]
    assert night(*steps, name="Pruning").outcomes == {}
    assert night(*steps).outcomes == {"csv": Cause.EARLIER_FAILURE}


def test_failing_unit_test_is_no_crash():
    tests = Step("Unit tests", "thread 'a' panicked at src/a.rs:1:1:\nexpected\n", "cargo test", "failure")
    assert night(tests, fuzz(result="skipped")).outcomes == {"csv": Cause.EARLIER_FAILURE}


def test_failing_test_runner_is_no_finding_of_the_target_beside_it():
    tests = Step("Unit tests", "1 failed\n", "cargo test", "failure", 300, forgiven=True)
    assert night(tests, fuzz()).outcomes == {"csv": "clean"}


def test_only_ignore_sets_a_report_aside():
    steps = [fuzz(), Step("Known bad", REPORT)]
    read = night(*steps, settings='[[fuzzer]]\njob = "fuzz *"\nstep = "Known bad"\nignore = true')
    assert read.outcomes == {"csv": "clean"}


def test_setting_lands_on_its_own_step_after_a_composite_action():
    prepare = Step("Prepare", part("make") + part("ls"), "./.github/actions/prepare", seconds=0, inputs={})
    steps = [prepare, fuzz(crashed()), Step("Examples", seconds=0), Step("Tidy", seconds=0)]
    read = night(*steps, settings='[[fuzzer]]\njob = "*"\nstep = "Examples"\nignore = true')
    assert (read.crashes, read.results[0].step) == ([("csv", "panic")], "Fuzz")


def test_steps_whose_titles_start_like_the_runners_own_are_read():
    assert night(fuzz(name="Post merge fuzzing")).results[0].step == "Post merge fuzzing"


@pytest.mark.parametrize(
    ("step", "outcome"),
    [
        (fuzz(STOPPED, "timeout 600 ./out/csv -jobs=1", **exits(124)), Cause.TIME_LIMIT),
        (fuzz(STOPPED, "timeout --preserve-status -s INT 10m ./out/csv -jobs=1", **exits(130)), Cause.TIME_LIMIT),
        (fuzz(STOPPED, "timeout --preserve-status 600 ./out/csv -jobs=1", **exits(72)), Cause.TIME_LIMIT),
        (fuzz(started(), "timeout -s KILL 600 ./out/csv -jobs=1", **exits(137)), Cause.TIME_LIMIT),
        (
            fuzz(started(), result="failure", error="The action 'Fuzz' has timed out after 10 minutes."),
            Cause.TIME_LIMIT,
        ),
        (fuzz(STOPPED, "timeout 3600 ./out/csv -jobs=1", **exits(130)), Cause.STOPPED_FROM_OUTSIDE),
        (fuzz(started(), "timeout 3600 ./out/csv -jobs=1", **exits(137)), Cause.FAILED),
        (fuzz(STOPPED, "timeout 600 ./out/csv -jobs=1 || true\n! ls crash-*", **exits(1)), Cause.FAILED),
        (fuzz(STOPPED, "timeout 600 ./out/csv -max_total_time=60", **exits(124)), Cause.OVERRAN),
        (fuzz(started(progress=0), "timeout 600 ./out/csv -jobs=1", **exits(124)), Cause.TIMED_OUT),
    ],
)
def test_own_time_limit_is_an_end(step, outcome):
    assert night(step).outcomes == {"csv": outcome}


@pytest.mark.parametrize(("minutes", "outcome"), [(10, Cause.TIME_LIMIT), (30, Cause.CANCELLED)])
def test_only_the_workflow_says_that_a_cancelled_job_met_its_limit(minutes, outcome):
    workflow = f"jobs:\n  fuzz:\n    name: fuzz ${{{{ matrix.target }}}}\n    timeout-minutes: {minutes}\n"
    assert night(fuzz(started(), "./out/csv -jobs=1", result="cancelled"), workflow=workflow).outcomes == {
        "csv": outcome
    }


@pytest.mark.parametrize(
    ("output", "script", "outcome"),
    [
        ("the toolchain is on fire\n", "cargo fuzz run csv", Cause.DID_NOT_START),
        ("the toolchain is on fire\n", "cargo fuzz run csv > log 2>&1", Cause.FAILED),
        ("docker: Error response from daemon: no.\n", "docker run i cargo fuzz run csv | tail", Cause.DID_NOT_START),
        (started() + "node 17: not found\n", DIRECT, Cause.FAILED),
        (clean() + "node 17: not found\n", DIRECT, Cause.FAILED),
    ],
)
def test_failure_is_a_finding_unless_the_engine_never_started(output, script, outcome):
    assert night(fuzz(output, script, result="failure")).outcomes == {"csv": outcome}


@pytest.mark.parametrize(
    ("before", "stale"),
    [
        ([Step("Build", NO_BUILD, "cargo fuzz build csv", "failure", forgiven=True)], True),
        ([Step("Prepare", "make: *** [Makefile:9: all] Error 1\n", "make -j4 || true")], True),
        ([Step("Build", "", "./ci/all.sh", "failure", forgiven=True)], True),
        ([Step("Build", NO_BUILD, "cargo build || true"), Step("Again", "", "cargo build")], False),
        ([Step("Build", NO_BUILD + "    Finished `release`\n", "cargo build || cargo build")], False),
        ([Step("Build", NO_BUILD, "cargo fuzz build json", "failure", forgiven=True)], False),
        ([Step("Build", NO_BUILD, "cargo fuzz build -s address || true")], True),
        ([Step("Build", NO_BUILD, "make || true"), Step("Seeds", "", "make seeds")], True),
        ([Step("Build", NO_BUILD, "make -j9 fuzzers || true"), Step("Again", "", "make -j1 fuzzers")], False),
        ([Step("Lint", NO_BUILD, "cargo clippy", "failure", forgiven=True)], False),
        ([Step("Build the docs", "", "make html", "failure", forgiven=True)], False),
    ],
)
def test_binary_may_be_old_after_a_failed_build(before, stale):
    assert night(*before, fuzz()).outcomes == {"csv": Cause.STALE_BINARY if stale else "clean"}


def test_failed_build_in_the_fuzzing_step_only_costs_its_own_target():
    script = "for t in csv json; do make out/$t || true; done\nfor t in csv json; do ./out/$t -max_total_time=600; done"
    builds = "make: *** [Makefile:9: out/json] Error 1\n"
    assert night(fuzz(builds + clean() + clean(), script)).outcomes == {"csv": "clean", "json": Cause.STALE_BINARY}


def test_engine_that_builds_for_itself_is_never_stale():
    build = Step("Build", NO_BUILD, "cargo fuzz build", "failure", forgiven=True)
    assert night(build, fuzz(clean("csv"), "cargo fuzz run csv")).outcomes == {"csv": "clean"}


def test_target_that_the_script_names_and_the_log_lacks_is_not_fuzzed():
    script = "for t in csv json; do cargo fuzz run $t || true; done"
    assert night(fuzz(clean("csv") + NO_BUILD, script)).outcomes == {"csv": "clean", "json": Cause.NO_TURN}


@pytest.mark.parametrize("heading", ["=== {} ===", "##[group]{}", "Fuzzing {} for 10m", "[1/2] {}"])
def test_loop_is_named_by_what_it_prints(heading):
    output = "".join(f"{heading.format(name)}\n{clean()}" for name in ("csv", "json"))
    assert night(fuzz(output, "./fuzz.sh"), name="all").outcomes == {"csv": "clean", "json": "clean"}


def test_replay_earns_nothing_and_is_no_target_beside_real_fuzzing():
    assert night(fuzz(REPLAY)).outcomes == {"csv": Cause.REPLAY_ONLY}
    regression = Job("old csv", [fuzz(REPLAY, "./out/csv corpus/*", "Run the regression tests")])
    beside_fuzzing = read_night(regression, job("json"))
    assert (beside_fuzzing.outcomes, beside_fuzzing.unread) == ({"json": "clean"}, [])
    assert read_night(regression).outcomes == {"old-csv": Cause.REPLAY_ONLY}


def test_output_that_a_later_step_prints_is_the_first_ones():
    silent = fuzz("", f"{DIRECT} > log 2>&1")
    assert night(silent, Step("Show", clean(), "cat log")).outcomes == {"csv": "clean"}
    assert night(Step("Show", clean("csv"), "cat old.log")).outcomes == {}


@pytest.mark.parametrize(
    ("jobs", "cause"),
    [
        ([Job("fuzz", [], "skipped")], Cause.JOB_SKIPPED),
        ([Job("fuzz", [], "skipped"), Job("build", [Step("Build", result="failure")])], Cause.EARLIER_FAILURE),
        ([Job("csv", [Step("Run csv", result="skipped"), Step("Upload")])], Cause.STEP_SKIPPED),
        ([Job("csv", [Step("Run csv"), Step("Celebrate", result="skipped")])], Cause.NO_ENGINE),
        (
            [Job("csv", [Step("Set up", result="failure", forgiven=True), fuzz(result="skipped")])],
            Cause.EARLIER_FAILURE,
        ),
        ([Job("fuzz", [], "cancelled")], Cause.NO_RUNNER),
    ],
)
def test_why_a_job_did_not_fuzz(jobs, cause):
    assert read_night(*jobs).jobs[0].results[0].cause is cause


def test_no_log_is_owed_by_a_lost_runner():
    lost = Job("lost", [fuzz(result=None)], "failure", has_log=False)
    failed = Job("failed", [fuzz(result="failure")], has_log=False)
    assert [(each.log, each.runner_lost) for each in read_night(lost, failed).jobs] == [
        ("missing", True),
        ("missing", False),
    ]


def test_failure_whose_log_has_expired_is_no_finding():
    assert night(fuzz(result="failure"), expired=True).found == []


def checkout(commit, repository="example/widget", **inputs):
    output = f"[command]/usr/bin/git log -1 --format=%H\n{commit}\n"
    return Step("Check out", output, "actions/checkout@v7", inputs={"repository": repository, **inputs})


@pytest.mark.parametrize(
    ("steps", "commit"),
    [
        ([checkout(commit_id(9)), fuzz()], commit_id(9)),
        ([checkout(commit_id(1)), fuzz()], None),
        ([checkout(commit_id(9), "example/corpora"), fuzz()], None),
        ([checkout(commit_id(1)), checkout(commit_id(9), path="baseline"), fuzz()], None),
        ([checkout(commit_id(9), ref="corpus", path="inputs"), fuzz()], None),
        ([checkout(commit_id(1)), fuzz(), checkout(commit_id(9), ref="gh-pages")], None),
    ],
)
def test_job_fuzzed_the_commit_that_its_checkout_printed(steps, commit):
    assert night(*steps).jobs[0].commit == commit


def loading(folder):
    return clean().replace("#12\t", f"INFO:        9 files found in {folder}\n#12\t")


@pytest.mark.parametrize(
    ("steps", "folders"),
    [
        ([fuzz(loading("corpus/csv/"))], ("corpus/csv",)),
        ([fuzz(loading("../seeds"), f"cd fuzz/build\n{DIRECT}")], ("fuzz/seeds",)),
        ([fuzz(loading("/home/runner/work/widget/widget/fuzz/seeds"))], ("fuzz/seeds",)),
        ([fuzz(loading("D:\\a\\widget\\widget\\fuzz\\seeds"))], ("fuzz/seeds",)),
        ([fuzz(loading("/tmp/corpus"))], ()),
        ([fuzz(loading("seeds"), f'cd "$(mktemp -d)"\n{DIRECT}')], ()),
        ([checkout(commit_id(1), path="code"), fuzz(loading("code/seeds"))], ("seeds",)),
        ([fuzz(go_log(), "cd lib && go test -fuzz=FuzzA ./codec")], ("lib/codec/testdata/fuzz/FuzzA",)),
        ([fuzz(f"=== FuzzA\n{go_log('a/b')}", "./fuzz.sh")], ("a/b/testdata/fuzz/FuzzA",)),
    ],
)
def test_seed_folders_count_from_the_repository(steps, folders):
    assert night(*steps).results[0].seed_folders == folders


def test_seed_folders_follow_the_working_directory():
    workflow = "jobs:\n  csv:\n    defaults: {run: {working-directory: fuzz}}\n    steps: [{name: Fuzz, run: x}]\n"
    assert night(fuzz(loading("seeds")), name="csv", workflow=workflow).results[0].seed_folders == ("fuzz/seeds",)


def test_sighting_names_its_place_and_its_input():
    (found,) = night(fuzz(crashed(data=b"boom"))).found
    assert (found.details.path, found.details.line, found.fingerprint.input) == ("/w/src/read.rs", 40, blob_id(b"boom"))


def compare(output="compared 48000 layouts\n", script="./tools/compare", settings="", **more):
    return night(fuzz(output, script, "Compare", **more), name="differential", settings=DESCRIBED + settings)


@pytest.mark.parametrize(
    "output", ["node 17: not found\n", NO_BUILD, "--- FAIL: TestCompare (9s)\n", "No space left on device\n"]
)
def test_described_failure_is_a_finding_whatever_its_words(output):
    assert compare(output, result="failure").crashes == [("layout", "unexplained")]


def test_described_action_that_fails_under_continue_on_error_is_not_clean():
    action = {"script": "acme/compare@v2", "inputs": {}}
    assert compare(**action).outcomes == {"layout": "clean"}
    assert compare(**action, result="failure", forgiven=True, error="3 differ").crashes == [("layout", "unexplained")]


@pytest.mark.parametrize(
    "more",
    [
        {"script": "./tools/compare || true"},
        {"script": "afl-fuzz -i in -o out -- ./layout > /dev/null"},
        {"script": "timeout 600 ./tools/compare", **exits(124)},
        {"script": "acme/compare@v2", "inputs": {}, "output": "##[command]/usr/bin/docker run --name a1\n"},
    ],
)
def test_exit_status_is_no_proof_where_a_failure_would_not_show(more):
    read = compare(**more)
    assert (read.outcomes, [step.clean for step in read.unread]) == ({"layout": Cause.STATUS_HIDDEN}, [""])


def test_clean_pattern_must_match():
    assert compare(settings="clean = '^compared'").outcomes == {"layout": "clean"}
    assert compare("nothing\n", settings="clean = '^compared'").outcomes == {"layout": Cause.NO_CLEAN_LINE}


def test_table_for_a_whole_job_never_takes_its_build_for_the_fuzzer():
    steps = [Step("Build", seconds=900), Step("Warm up", seconds=20), Step("Set up", result="failure")]
    read = night(*steps, Step("Compare", result="skipped"), settings='[[fuzzer]]\njob = "*"\ntarget = "layout"')
    assert read.outcomes == {"layout": Cause.EARLIER_FAILURE}


def test_jobs_are_asked_for_in_smaller_pages_when_github_gives_up():
    read = read_night(job("csv"), faults=[("/jobs.per_page=(100|30)", 502, 99)])
    assert read.outcomes == {"csv": "clean"}


def test_compilers_words_do_not_excuse_a_failure_once_the_only_target_has_run():
    log = f"{clean()}input.c:3:1: error: expected ';'\n"
    alone = Step("Fuzz", log, "./out/csv -max_total_time=600\n./check-results", "failure", 600)
    assert read_night(Job("fuzz", [alone])).crashes == [("csv", "unexplained")]
    loop = Step("Fuzz", log, "for t in $(ls out); do ./out/$t -max_total_time=600; done", "failure", 600)
    assert read_night(Job("fuzz", [loop])).crashes == []
