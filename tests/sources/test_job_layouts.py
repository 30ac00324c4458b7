"""Ways of arranging jobs and steps that no one shape covers."""

from support.history import History, clean, crashed, job
from support.world import Job, Step

GO = (
    "fuzz: elapsed: 0s, gathering baseline coverage: 0/4 completed\nfuzz: elapsed: 1m0s, execs: "
    "{} (99/sec), new interesting: 1 (total: 5)\nPASS\nok  \texample.com/w\t60.1s\n"
)


def nights_of(project, *nights, artifacts=()):
    history = History(len(nights), targets=())
    for ago, jobs in zip(range(len(nights), 0, -1), nights, strict=True):
        history.nights[ago].attempts = [jobs]
    for run, files in zip(history.nights.values(), artifacts, strict=False):
        run.artifacts = files
    return project(history).synced()


def test_target_keeps_its_identity_when_its_job_is_renamed(project):
    assert nights_of(project, [job("csv")], [job("csv", name="Nightly (address, 1)")]).nights == {"csv": 2}


def test_job_without_a_log_stands_for_the_targets_that_it_had(project):
    def batch(**more):
        return [Job("fuzz (address)", [Step("Fuzz", clean("csv") + clean("json"))], **more)]

    assert nights_of(project, batch(), batch(has_log=False), batch()).nights == {"csv": 2, "json": 2}


def test_loop_is_named_from_its_script(project):
    script = 'for t in FuzzA FuzzB; do\n  go test -fuzz="^$t\\$" -fuzztime=1m . || rc=1\ndone'
    gone = "testing: warning: no fuzz tests to fuzz\nPASS\n"
    nights = (
        [Job("test", [Step("Fuzz", output, script)])] for output in (GO.format(7) + GO.format(8), gone + GO.format(9))
    )
    assert nights_of(project, *nights).nights == {"FuzzA": 1, "FuzzB": 2}


def test_passes_that_cannot_be_told_apart_prove_nothing(project):
    script = "./build/a_fuzzer -max_total_time=600 || true\n./build/b_fuzzer -max_total_time=600 || true"
    nights = ([Job("fuzz", [Step("Fuzz", output, script)])] for output in (clean() + clean(seconds=601), clean()))
    assert nights_of(project, *nights).nights == {"a_fuzzer": 1, "b_fuzzer": 1}


def test_crash_in_one_sanitizer_spoils_the_night_of_all(project):
    jobs = [job("csv", name="fuzz (csv, address)"), job("csv", crashed("csv"), "failure", "fuzz (csv, memory)")]
    assert nights_of(project, jobs).kinds == ["panic"]


def test_composite_action_is_read_part_by_part(project):
    inner = "".join(
        (
            f"##[group]Run ./{name} -max_total_time=600\n\x1b[36;1m./{name} "
            f"-max_total_time=600\x1b[0m\n##[endgroup]\n{clean()}"
        )
        for name in ("csv", "json")
    )
    step = Step("Run ./.github/actions/fuzz", inner, "./.github/actions/fuzz", seconds=1200)
    assert nights_of(project, [Job("nightly", [step])]).nights == {"csv": 1, "json": 1}


def test_output_sent_only_to_an_uploaded_file(project):
    jobs = [job(name, "", script=f"cargo fuzz run {name} > fuzz.log 2>&1 || true") for name in ("csv", "json")]
    logs = [
        {"logs-csv": {"fuzz.log": clean()}, "logs-json": {"fuzz.log": clean()}},
        {"logs-csv": {"fuzz.log": clean()}},
    ]
    assert nights_of(project, jobs, jobs, artifacts=logs).nights == {"csv": 2, "json": 1}
    status = nights_of(project, jobs, artifacts=[{"logs-json": {"fuzz.log": crashed()}}])
    assert status["findings"][0]["targets"] == ["json"]


def test_uploaded_log_that_could_be_anyones_is_nobodys_proof(project):
    jobs = [job(name, "", script=f"cargo fuzz run {name} > fuzz.log 2>&1 || true") for name in ("csv", "json")]
    assert nights_of(project, jobs, artifacts=[{"logs": {"fuzz.log": clean()}}]).nights == {"csv": 0, "json": 0}


def test_unit_tests_raise_no_finding_and_a_report_under_coverage_does(project):
    before = Step("Unit tests", "thread 'a' panicked at src/a.rs:1:1:\nexpected\n", "cargo test")
    after = Step("Coverage report", crashed(), "./cov -runs=0 corpus", "failure")
    status = nights_of(project, [Job("fuzz csv", [before, *job("csv").steps])])
    assert (status.nights, status.kinds) == ({"csv": 1}, [])
    assert nights_of(project, [Job("fuzz csv", [*job("csv").steps, after])]).kinds == ["panic"]


def test_jobs_with_one_name_or_odd_names_get_their_own_logs(project):
    twins = [job("csv", name="fuzz"), job("json", crashed("json"), name="fuzz")]
    long = [job(name, name=f"caller / {'x' * 95}: {name}") for name in ("yaml", "toml")]
    status = nights_of(project, twins + long)
    assert (set(status.nights), status["findings"][0]["targets"]) == ({"csv", "json", "yaml", "toml"}, ["json"])


def test_bad_night_of_a_known_engines_script_asks_for_no_settings(project):
    def night(output, result="success", seconds=600):
        return [Job("fuzz csv", [Step("Fuzz", output, "./fuzz.sh", result, seconds)])]

    at_once = nights_of(project, night(clean()), night("the mirror is down\n", "failure", 8))
    assert (at_once.nights, at_once.kinds, at_once["unreadable"]) == ({"csv": 1}, [], [])
    assert nights_of(project, night(clean()), night("gave up\n", "failure")).kinds == ["unexplained"]
    assert nights_of(project, night("gave up\n", "failure", 8))["unreadable"]
