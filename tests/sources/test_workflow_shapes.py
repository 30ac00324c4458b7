"""A made-up history for each of 28 shapes that real fuzzing workflows have.

Each is played twice: clean, where it must earn its nights, and with each way in which it can be green without a clean
run, where it must not.
"""

from dataclasses import dataclass, field
from pathlib import Path

import pytest
from support.history import History, clean, crashed, started
from support.repo import workflow
from support.world import Job, Step


def fixture(name, **replace):
    text = (Path(__file__).parents[1] / "logs" / name).read_text()
    for old, new in replace.items():
        text = text.replace(old, new)
    return text


def go(execs=7000):
    return (
        "fuzz: elapsed: 0s, gathering baseline coverage: 0/4 completed\nfuzz: elapsed: 10m0s, execs: "
        f"{execs} (9/sec), new interesting: 1 (total: 5)\nPASS\nok  \texample.com/w\t600.1s\n"
    )


def afl(name="008.log"):
    return fixture(f"widget/{name}").replace("0 min, 3 sec", "10 min, 0 sec")


def cflite(case="clean"):
    return fixture(f"engines/cflite-{case}.log")


GO_GONE = "testing: warning: no fuzz tests to fuzz\nPASS\nok  \texample.com/w\t0.1s\n"
REPLAY = "INFO: Seed: 1\n./xml_fuzzer: Running 90 inputs 1 time(s) each.\nRunning: c/1\nExecuted c/1 in 1 ms\n"
DROPPED = [cflite(case) for case in ("timeout", "not-reproducible", "overrun", "no-executions")]
PRUNED = cflite("prune").partition("==41==")[0]
RUNNER = "google/clusterfuzzlite/actions/run_fuzzers@v1"
BUILD = Step(
    "Build the fuzzers", "Performing bad build checks\n", "google/clusterfuzzlite/actions/build_fuzzers@v1", seconds=200
)
INSTALL = Step("Install cargo-fuzz", script="cargo install cargo-fuzz", seconds=90)


@dataclass
class Shape:
    jobs: list  # Names. The first is the one that misbehaves.
    step: str
    script: str
    output: str
    targets: list
    masks: list = field(default_factory=list)  # Other outputs, or (output, step fields), that leave the job green.
    before: list = field(default_factory=list)
    after: list = field(default_factory=list)
    others: list = field(default_factory=list)
    env: dict = field(default_factory=dict)
    settings: bool = False  # Whether it needs the lines that status prints.
    earns: bool = True

    def night(self, mask=None):
        jobs = []
        for index, (name, target) in enumerate(zip(self.jobs, self.targets * len(self.jobs), strict=False)):
            output, more = (
                (mask if isinstance(mask, tuple) else (mask, {}))
                if mask is not None and (not index or len(self.targets) == 1)
                else (self.output, {})
            )
            env = {key: value.replace("<t>", target) for key, value in self.env.items()}
            texts = (text.replace("<t>", target) for text in (self.step, output, self.script))
            jobs.append(Job(name, [*self.before, Step(*texts, **{"seconds": 620, "env": env} | more), *self.after]))
        return jobs + [Job(job.name, job.steps, job.result) for job in self.others]


def chore(job, *steps):
    return Job(job, [Step(step, seconds=70) for step in steps])


SHAPES = {
    "cflite, a job per sanitizer": Shape(
        ["Batch (address)", "Batch (memory)"], "Run Fuzzers", RUNNER, cflite(), ["frame_fuzzer"], DROPPED, [BUILD]
    ),
    "cflite with Jazzer.js": Shape(
        ["Batch"],
        "Run Fuzzers",
        RUNNER,
        cflite(),
        ["frame_fuzzer"],
        [*DROPPED, cflite().partition("Fuzzing logs")[0] + fixture("engines/jazzerjs-exception.log")],
        [BUILD],
    ),
    "cflite beside prune and coverage jobs": Shape(
        ["Fuzzing (batch, address)"],
        "Run Fuzzers (batch)",
        RUNNER,
        cflite(),
        ["frame_fuzzer"],
        DROPPED,
        [BUILD],
        others=[
            Job(
                f"Fuzzing ({mode}, address)",
                [BUILD, Step("Run Fuzzers", PRUNED.replace("prune", mode), RUNNER, seconds=99)],
            )
            for mode in ("prune", "coverage")
        ],
    ),
    "AFL++ inside a virtual machine": Shape(
        ["afl-fuzz"],
        "Fuzz the parsers in a VM",
        "some/vm-action@v1",
        f"afl-fuzz -i in -o out -V 600 -- ./bin/header\n{afl()}",
        ["header"],
        [f"afl-fuzz -i in -o out -V 600 -- ./bin/header\n{afl('043.log')}"],
        [Step("Restore the fuzz corpora")],
    ),
    "AFL++ three times, ignoring failure": Shape(
        ["AFL check"],
        "Quick fuzz",
        "\n".join(
            f"cargo afl fuzz -V 600 -i in -o out target/debug/{name} || true" for name in ("frame", "hello", "seal")
        ),
        afl() * 3,
        ["frame", "hello", "seal"],
        [afl("043.log") + afl() * 2, afl("023.log") + afl() * 2, afl() * 2],
    ),
    "Go through make": Shape(
        ["test"],
        "Fuzz",
        "make fuzz",
        f"go test -fuzz=FuzzParse -fuzztime=10m .\n{go()}go test -fuzz=FuzzRange -fuzztime=10m .\n{go(8)}",
        ["FuzzParse", "FuzzRange"],
        [(f"go test -fuzz=FuzzParse -fuzztime=10m .\n{GO_GONE}go test -fuzz=FuzzRange -fuzztime=10m .\n{go()}")],
        after=[Step("Delete the old cache", result="failure", forgiven=True)],
    ),
    "Jazzer through Gradle": Shape(
        ["Jazzer (replay on PR / fuzz on schedule)"],
        "Jazzer fuzzing",
        "JAZZER_FUZZ=1 ./gradlew jvmTest --tests '*Fuzz*'",
        fixture("engines/jazzer-clean.log"),
        ["Jazzer"],
        ["BUILD SUCCESSFUL in 9s\n"],
        [Step("Jazzer regression replay", result="skipped")],
    ),
    "replay inside a build step": Shape(
        ["Run fuzz regression tests"],
        "Build",
        "make check-fuzz",
        REPLAY,
        ["regression"],
        others=[chore("Pre-build checks", "Lint")],
        earns=False,
    ),
    "cargo-fuzz with no fuzz in any name": Shape(
        ["lz77", "sections"],
        "Run <t>",
        'cargo fuzz run "$TARGET"',
        f"Fuzzing <t> for 600s\n{clean('<t>')}",
        ["lz77", "sections"],
        [crashed("<t>")],
        [INSTALL],
        env={"TARGET": "<t>"},
    ),
    "cargo-fuzz from a generated matrix": Shape(
        ["fuzz markup", "fuzz ansi"],
        "Fuzz",
        "cargo fuzz run <t>",
        clean("<t>"),
        ["markup", "ansi"],
        [crashed("<t>")],
        [INSTALL],
        [Step("Minimise the corpus", "INFO: Seed: 1\nMERGE-OUTER: successful in 1 attempt(s)\n", "cargo fuzz cmin x")],
        [chore("list the targets", "Read fuzz/Cargo.toml")],
    ),
    "a built binary with a cap on runs": Shape(
        ["fuzz core (forest)", "fuzz core (nodes)"],
        "Run fuzz target (smoke test)",
        "cargo fuzz build <t>\n./target/release/<t> -max_total_time=600 -runs=10000",
        clean(),
        ["forest", "nodes"],
        [clean(seconds=2)],
        [INSTALL],
    ),
    "Go with timeout and tee": Shape(
        ["fuzz (FuzzRecord)", "fuzz (FuzzMerge)"],
        "Fuzz <t> for 10m",
        "set -o pipefail\ntimeout 20m go test -run='^$' -fuzz='^<t>$' -fuzztime=10m | tee fuzz.log",
        go(),
        ["FuzzRecord", "FuzzMerge"],
        [GO_GONE],
        [Step("Minimise corpus")],
        [Step("Summary", go().partition("\n")[2], "tail -n 3 fuzz.log")],
        [chore("targets", "List fuzz targets"), chore("report", "Report fuzz failures")],
    ),
    "Go with names in the workflow": Shape(
        ["Fuzz FuzzConfig", "Fuzz FuzzQuoted"],
        "Run fuzzing",
        "go test ./pkg -fuzz=<t> -fuzztime=10m",
        go(),
        ["FuzzConfig", "FuzzQuoted"],
        [GO_GONE],
        [Step("Restore fuzz corpus")],
    ),
    "honggfuzz through a script": Shape(
        ["fuzz (block)", "fuzz (address_v2)"],
        "fuzz",
        "./fuzz.sh <t>",
        fixture("engines/honggfuzz-clean.log", decode="<t>"),
        ["block", "address_v2"],
        [fixture(f"engines/honggfuzz-{case}.log", decode="<t>") for case in ("crash", "timeouts")],
        others=[chore("verify-execution", "Check that all fuzz targets ran")],
    ),
    "replay under the name of fuzzing": Shape(
        ["Run fuzzing regression tests (xml_fuzzer)"],
        "Run fuzzing regression tests",
        "find corpus | xargs ./xml_fuzzer",
        REPLAY,
        ["xml_fuzzer"],
        earns=False,
    ),
    "Atheris, one script picked at run time": Shape(
        ["Fuzzing"],
        "Run Fuzzing",
        'timeout -s SIGINT 10m python "$script"',
        f"Selected script: fuzz/fuzz_reports.py\n{started()}KeyboardInterrupt: stopping.\n",
        ["fuzz_reports"],
        [
            (started(), {"result": "skipped"}),
            (
                "Selected script: fuzz/fuzz_reports.py\n" + started() + "KeyboardInterrupt: stopping.\n",
                {"result": "failure", "error": "Process completed with exit code 130.", "seconds": 300},
            ),
        ],
        [Step("Install Fuzzing Dependencies")],
    ),
    "a reusable workflow that replays its crash": Shape(
        ["IO Fuzz / Run file_io", "Array Fuzz / Run array_ops"],
        "Run fuzzing target",
        '"$BINARY" corpus -max_total_time=600 2>&1 | tee out.log',
        clean(),
        ["file_io", "array_ops"],
        [crashed(), started()],
        [Step("Build or restore fuzzer")],
        [Step("Fail job if fuzzing failed", result="skipped")],
        [chore("Report IO Fuzz Failures", "Run the fuzz triage"), chore("Attempt Fix for IO Fuzz Crash", "Fuzz again")],
        {"FUZZ_TARGET": "<t>"},
    ),
    "cargo-fuzz sharded by crate": Shape(
        ["fuzz-deep (oracle)"],
        "Deep fuzz oracle",
        'ls fuzz_targets | while read t; do cargo fuzz run "$t"; done',
        f"Deep fuzzing feed\n{clean('feed')}Deep fuzzing price\n{clean('price')}",
        ["feed", "price"],
        [""],
        [INSTALL],
        [Step("Report coverage statistics")],
    ),
    "Go sharded by folder": Shape(
        ["fuzz (x/store)"],
        "Run fuzz tests",
        "./scripts/task.sh test-fuzz x/store",
        f"Fuzzing FuzzKeys in x/store/a_test.go\n{go()}Fuzzing FuzzBatch in x/store/b_test.go\n{go(8)}",
        ["FuzzKeys", "FuzzBatch"],
        [""],
    ),
    "a custom fuzzer under Gradle": Shape(
        ["Fuzz"],
        "Run fuzzing game tests",
        "./gradlew runGameTests",
        "All 1000 tests passed\n",
        ["fuzz"],
        [("boom\n", {"result": "failure", "forgiven": True})],
        [Step("Build")],
        [Step("Create issue for fuzzing failure", result="skipped")],
        settings=True,
    ),
    "a custom fuzzer under Bazel": Shape(
        ["Nightly Fuzz"],
        "Bazel Run Fuzz (opt)",
        "bazel run -c opt //tools/fuzzer:sampler -- --count=2048",
        "2048 samples\n",
        ["sampler"],
        [("", {"seconds": 1})],
        [Step("Bazel Build Fuzz Driver (opt)", seconds=900)],
        settings=True,
    ),
    "a differential fuzzer whose status is swallowed": Shape(
        ["Generative differential fuzz"],
        "Run fuzz campaign",
        'set +e\n./target/release/cross-fuzz --minutes 10\necho "code=$?" >> "$GITHUB_OUTPUT"',
        "generated 5100 programs\nfindings: 0\n",
        ["cross-fuzz"],
        ["generated 5100 programs\nfindings: 2\n", "error: no runtime\n"],
        [Step("Build fuzzer")],
        settings=True,
    ),
    "jsfuzz under a time box": Shape(
        ["Fuzz the input validator"],
        "Run fuzzer (time-boxed)",
        'timeout 600 npx jsfuzz fuzz/fuzz-validator.js || code=$?\nif [ "$code" != '
        "124 ]; "
        "then echo "
        '"crash was '
        'written to crash"; exit 1; fi',
        fixture("engines/jsfuzz-killed.log"),
        ["fuzz-validator"],
        [("#0 READ units: 0\n#0 PULSE     cov: 0 corp: 0 exec/s: 0 rss: 50 MB\n")],
        [Step("Install jsfuzz")],
    ),
    "one binary on two platforms": Shape(
        ["run_fuzzer (ubuntu-24.04, x86_64)", "run_fuzzer (windows-latest, x86_64)"],
        "Run fuzzing",
        "./vm_fuzzer corpus -max_total_time=600",
        clean(),
        ["vm_fuzzer"],
        [(started(), {"result": "cancelled"})],
        [
            Step("Make fuzzer executable"),
            Step("Run fuzzing regression", REPLAY, "./vm_fuzzer corpus/*"),
            Step("Run fuzzing", result="skipped"),
        ],
        [Step("Merge corpus into fuzz/corpus", "error: failed to push some refs\n", result="failure")],
        [chore("build-posix (ubuntu-24.04, x86_64)", "Build the fuzzer")],
    ),
    "property tests through npm": Shape(
        ["fuzz (20.x)"],
        "Run Fuzzing Tests",
        "npm run test:fuzz",
        "12 passing\n",
        ["fuzz"],
        [("", {"seconds": 2})],
        after=[Step("Upload fuzzing results")],
        settings=True,
    ),
    "property tests on several Pythons": Shape(
        ["fuzz (3.11)", "fuzz (3.12)"],
        "Run fuzz tests",
        "tox -e fuzz",
        "congratulations :)\n",
        ["fuzz"],
        [("", {"result": "failure", "forgiven": True})],
        others=[Job("create-issue", [], "skipped")],
        settings=True,
    ),
    "go-fuzz, a step per target": Shape(
        ["fuzz-nightly-test"],
        "Fuzz pool",
        "timeout -s SIGINT 10m make fuzz-pool",
        fixture("engines/gofuzz-stopped.log"),
        ["pool", "peers"],
        [
            fixture("engines/gofuzz-crashers.log"),
            ("make: *** No rule to make target 'fuzz-pool'.  Stop.\n", {"result": "failure", "forgiven": True}),
        ],
        [Step("Install go-fuzz")],
        [
            Step(
                "Fuzz peers",
                fixture("engines/gofuzz-stopped.log"),
                "timeout -s SIGINT 10m make fuzz-peers",
                "failure",
                600,
                True,
                error="Process completed with exit code 124.",
            )
        ],
        [chore("fuzz-nightly-fail", "Tell the chat about fuzz crashers")],
    ),
    "Jazzer.js, a step per target, ignoring failure": Shape(
        ["Fuzz parsing utilities"],
        "Fuzz parseFeed",
        "timeout 600 npx jazzer fuzz/parseFeed.fuzz.js || true",
        started() + "==9== libFuzzer: run interrupted; exiting\n",
        ["parseFeed", "plainText"],
        [fixture("engines/jazzerjs-exception.log"), "Error: Cannot find module './feed'\n", started(progress=0)],
        [Step("Install Jazzer.js")],
        [
            Step(
                "Fuzz plainText",
                fixture("engines/jazzerjs-clean.log").replace("corp: 1/1b", "corp: 4/9b"),
                "timeout 600 npx jazzer fuzz/plainText.fuzz.js || true",
                seconds=14,
            )
        ],
    ),
}


def settled(project, shape, *masks):
    """Two clean nights and then the masked ones, with the lines that status printed pasted into the settings."""
    history = History(3, targets=(), last=2)
    for run in history.nights.values():
        run.attempts = [shape.night()]
    repo = project(history, files={".github/workflows/fuzz.yml": workflow(command="./fuzz.sh")})
    status = repo.synced()
    assert bool(status["unreadable"]) is shape.settings
    for each in status["unreadable"]:
        assert each["settings"] in repo.run("status").out
        assert each["settings"] in repo.run("init").out
    for each in status["unreadable"]:
        repo.set(each["settings"])
    for mask in masks:
        history.run(1, shape.night(mask))
    return repo.synced()


def test_there_are_28():
    assert len(SHAPES) == 28


@pytest.mark.parametrize("name", SHAPES)
def test_shape_earns_its_nights(project, name):
    shape = SHAPES[name]
    status = settled(project, shape)
    assert (status.nights, status.kinds, status["unreadable"]) == (
        dict.fromkeys(shape.targets, 2 * shape.earns),
        [],
        [],
    )


@pytest.mark.parametrize(
    ("name", "index"), [(name, index) for name, shape in SHAPES.items() for index in range(len(shape.masks))]
)
def test_mask_gives_no_clean_night(project, name, index):
    shape = SHAPES[name]
    status = settled(project, shape, shape.masks[index])
    assert set(status.nights) == set(shape.targets)
    assert status.nights[shape.targets[0]] == (0 if status.kinds else 2)
