"""What each engine's description says, beyond the outcomes and titles in engines/expected.jsonl."""

import io
import random
import re
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.history import crashed

from ledger.logs import scan, transcript
from ledger.logs.engines import ENGINES, crash_input_kind, engine_command, implicit_seed_folder
from ledger.logs.read import read_log
from ledger.logs.signature import fingerprints
from ledger.logs.standalone import read_standalone

LOGS = Path(__file__).parent
START = "INFO: Seed: 1\n#2\tINITED cov: 9 ft: 9 corp: 2/2b exec/s: 0 rss: 1Mb\n"
PROGRESS = "#900\tNEW    cov: 12 ft: 14 corp: 3/9b lim: 8 exec/s: 90 rss: 1Mb\n"
CLEAN = START + PROGRESS + "Done 1000 runs in 11 second(s)\n"
SAVED = "artifact_prefix='./'; Test unit written to ./crash-abc123\n"
WARNING = "a.c:6:1: runtime error: index 9 out of bounds for type 'char[8]'\n"
ASSERTION = "app: a.c:8: int get(): Assertion `n < 8' failed.\n"
ABORT = "==1== ERROR: libFuzzer: deadly signal\n    #0 0x1 in abort (/lib/libc.so.6+0x1)\n    #1 0x2 in get a.c:8:1\n\n"


def overflow(function="get"):
    return f"==1==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x1\n    #0 0x1 in {function} a.c:1:2\n\n"


def step(output, script="./fuzz"):
    return f"##[group]Run {script}\n\x1b[36;1m{script}\x1b[0m\n##[endgroup]\n{output}"


def sections(content):
    return read_log(io.BytesIO(content if isinstance(content, bytes) else content.encode()))


def runs(content):
    return [run for section in sections(content) for run in section.runs]


def crashes(content):
    return [crash for run in runs(content) for crash in run.crashes]


def fixture(name):
    return (LOGS / f"{name}.log").read_text()


@pytest.mark.parametrize(
    ("command", "engine", "target", "budget"),
    [
        ("timeout -s INT 700 ./out/csv -max_total_time=600 corpus", "libFuzzer", "csv", 600),
        ("cargo +nightly fuzz run -s none csv -- -max_total_time=$T", "cargo-fuzz", "csv", float("inf")),
        ("cargo bolero test -p app tests::csv -T 10m", "bolero", "tests.csv", 600),
        ("python3 fuzz/csv.py -atheris_runs=9", "Atheris", "csv", None),
        ("go test -run=NONE -fuzz=^FuzzCsv$ -fuzztime 1h30m ./csv", "Go", "FuzzCsv", 5400),
        ("go test -fuzz FuzzCsv -fuzztime=1000x", "Go", "FuzzCsv", None),
        ("afl-fuzz -i in -o out -V 60 -- ./csv -h @@", "AFL++", "csv", 60),
        ("honggfuzz --run_time 60 -i in -- ./csv", "honggfuzz", "csv", 60),
        ("jazzer --cp=x.jar --target_class=org.app.CsvFuzzer", "Jazzer", "CsvFuzzer", None),
        ("npx jazzer csv.fuzz.js -i lib -- -max_total_time=60", "Jazzer.js", "csv", 60),
        ("python infra/helper.py run_fuzzer app csv", "ClusterFuzzLite", "csv", None),
        ("FOUNDRY_PROFILE=fuzz forge test --mc Jar", "Foundry", "Jar", None),
        ("echidna . --contract Till --timeout 600", "Echidna", "Till", 600),
        ("pytest --hypothesis-profile=fuzz", "Hypothesis", None, None),
    ],
)
def test_command_that_fuzzes(command, engine, target, budget):
    found = engine_command(shlex.split(command))
    assert (found.engine, found.target, found.budget, found.fuzzes) == (engine, target, budget, True)


@pytest.mark.parametrize(
    "command",
    [
        "afl-fuzz -h",
        "cargo fuzz cmin csv",
        "./csv -merge=1 a b",
        "cargo install honggfuzz --locked",
        "cargo fuzz build",
        "go test ./...",
        "forge test",
        "forge test --no-match-test invariant",
        "pytest --hypothesis-profile=ci",
    ],
)
def test_command_that_does_not_fuzz(command):
    found = engine_command(shlex.split(command))
    assert not (found and found.fuzzes)


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("artifacts/csv/crash-5cc95d", "crash"),
        ("artifacts\\csv\\oom-5cc95d", "oom"),
        ("out/default/hangs/id_000000,src_000001", "timeout"),
        ("out/default/crashes/id:000000,sig:06", "crash"),
        ("SIGSEGV.PC.1.STACK.2.fuzz", "crash"),
        ("solutions/0123456789abcdef", "crash"),
        ("out/default/queue/id:000000,time:0", None),
        ("out/default/crashes/README.txt", None),
        ("crash-5cc95d.summary", None),
        ("slow-unit-5cc95d", None),
    ],
)
def test_crash_input_is_known_by_its_path(path, kind):
    assert crash_input_kind(path) == kind


def test_only_go_runs_a_folder_untold():
    assert implicit_seed_folder("Go", "FuzzCsv") == "testdata/fuzz/FuzzCsv"
    assert implicit_seed_folder("libFuzzer", "csv") is implicit_seed_folder("exit status", "csv") is None


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        ("engines/libfuzzer-empty", {"loaded": 0, "kept": 1, "start_coverage": 2, "corpus_folders": ["c3"]}),
        ("engines/atheris-runs", {"kept": 0, "executions": 100}),
        ("engines/go-json-clean", {"loaded": 1, "kept": 1, "executions": 67368, "scope": "example.org/shelf"}),
        ("engines/hypothesis-clean", {"executions": 100, "seconds": 0.04}),
        ("engines/gofuzz-stopped", {"loaded": 40, "kept": 40, "coverage": 611}),
        ("widget/043", {"loaded": 2, "kept": 44, "coverage": 103, "corpus_folders": ["corpus"]}),
        ("formats/foundry-clean", {"executions": 2_000_000, "seconds": 212.41}),
        ("formats/echidna", {"target": "TillProps", "executions": 50112, "coverage": 1530, "seconds": 46}),
        ("formats/libafl", {"kept": 33, "executions": 364500, "seconds": 45}),
    ],
)
def test_figures(name, figures):
    (run,) = runs(fixture(name))
    assert {name: getattr(run, name) for name in figures} == figures


def test_length_limit_counts_where_it_was_given_or_may_have_cut_a_seed_short():
    log = fixture("engines/libfuzzer-max-len")
    assert runs(log)[0].max_len == 4
    assert runs(step(log, "./fuzz -max_len=8 c2"))[0].max_len == 8
    assert runs(step(log, "./fuzz -max_len=64 c2"))[0].max_len == 64
    assert runs(fixture("engines/libfuzzer-empty"))[0].max_len is None


def test_afl_coverage_is_a_share_of_the_default_map_where_the_target_announces_none():
    log = (
        "afl-fuzz++4.21c based on afl by Michal Zalewski\n"
        "[*] Statistics: 9 new corpus items found, 25.00% coverage achieved, 0 crashes saved, 0 timeouts saved, "
        "total runtime 0 days, 0 hrs, 19 min, 58 sec\n"
    )
    assert runs(log)[0].coverage == 16384


def test_afl_does_not_vouch_for_a_folder_with_a_seed_that_it_skipped():
    skipped = "[!] WARNING: Test case results in a timeout (skipping)\n[+] All test cases"
    assert runs(fixture("widget/043").replace("All test cases", skipped))[0].corpus_folders == []


@pytest.mark.parametrize(
    "message",
    [
        "malloc(): corrupted top size",
        "munmap_chunk(): invalid pointer",
        "double free or corruption (out)",
        "app(71,0x1) malloc: *** error for object 0x1: pointer being freed was not allocated",
        "/usr/include/c++/v1/vector:1393: assertion __n < size() failed: vector[] index out of bounds",
        "Error: attempt to subscript container with out-of-bounds index 3, but",
        "app: malloc.c:2379: sysmalloc: Assertion `old_top' failed.",
        "thread 'main' panicked at src/a.rs:1:2:\nmisaligned pointer dereference: address must be a multiple of 0x4",
    ],
)
def test_debug_check_of_memory_is_memory(message):
    assert [crash.kind for crash in crashes(f"{START}{message}\n{ABORT}")] == ["memory"]


def test_memory_error_survives_a_hang_in_the_handler_of_its_abort():
    log = (
        f"{START}free(): invalid pointer\n{SAVED.replace('crash', 'timeout')}==1== ERROR: libFuzzer: timeout after 9\n"
    )
    assert {(crash.kind, crash.input_name) for crash in crashes(log)} == {
        ("memory", "timeout-abc123"),
        ("timeout", "timeout-abc123"),
    }


def test_fault_after_words_about_a_check_is_not_taken_for_an_assertion():
    fault = "==1== ERROR: libFuzzer: deadly signal\n    #0 0x2 in get a.c:8:1\n"
    assert crashes(f"{START}crc.c:3: check failed\n{fault}")[0].kind == "crash"
    assert crashes(f"{START}crc.c:3: check failed\n{ABORT}")[0].kind == "assertion"


def test_input_belongs_to_every_report_since_the_engine_last_made_progress():
    def inputs(log):
        return [(crash.kind, crash.input_name) for crash in crashes(START + log + ASSERTION + ABORT + SAVED)]

    assert inputs(WARNING) == [("undefined", "crash-abc123"), ("assertion", "crash-abc123")]
    assert inputs(WARNING + PROGRESS) == [("undefined", ""), ("assertion", "crash-abc123")]


@pytest.mark.parametrize(
    "prefix",
    [
        "fuzz_1  | ",
        "[2026-01-02T03:04:05.678Z] ",
        "Jan 02 03:04:05 ",
        'Step #4 - "run": ',
        "#9 12.34 ",
        "[ci/fuzz]   | ",
    ],
)
def test_label_before_each_line_makes_no_difference(prefix):
    for name in ("formats/prefix-none", "formats/rust-old-std-1", "formats/go-slice-1", "engines/atheris-chained"):
        labelled = re.sub(r"(?m)^", prefix, fixture(name))
        assert [each.title for each in crashes(labelled)] == [each.title for each in crashes(fixture(name))], name


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_log_saved_as_utf16(encoding):
    assert len(crashes(f"\ufeff{START}{overflow()}".encode(encoding))) == 1


def test_go_replay_in_a_later_step_explains_a_lost_worker():
    fuzzing, _, replay = fixture("formats/go-fatal-memory").partition("+ go test -run=FuzzBitmap/53ac73e732f890ac .\n")
    assert {(crash.kind, crash.input_name) for crash in crashes(step(fuzzing) + step(replay))} == {
        ("oom", "53ac73e732f890ac")
    }


def test_go_program_that_is_no_fuzz_test_may_die():
    assert runs(fixture("formats/go-seed-fatal").replace("FuzzAlias", "TestAlias")) == []


def test_foundry_invariant_is_named_below_its_calls_and_counted_once():
    failure = (
        "[FAIL: too much: 7 > 5]\n\t[Sequence] (original: 9, shrunk: 1)\n\t\tsender=0x1 calldata=fill(uint8) args=[7]\n"
        " invariant_Small() (runs: 1, calls: 9, reverts: 0)\n"
    )
    (crash,) = crashes(
        f"Ran 2 tests for test/Jar.t.sol:Jar\n[FAIL: no] test_Unit() (gas: 9)\n{failure}"
        "Ran 1 test suite in 1.00s (1.00s CPU time): 0 tests passed, 2 failed, 0 skipped (2 total tests)\n"
        f"Failing tests:\nEncountered 2 failing tests in test/Jar.t.sol:Jar\n{failure}"
    )
    assert crash.title == "test failure in Jar.invariant_Small: too much: 7 > 5"


def test_foundry_suite_that_could_not_be_set_up_puts_the_rest_in_doubt():
    assert runs(fixture("formats/foundry-clean").replace("passed, 0 failed", "passed, 1 failed"))[0].end_in_doubt


def test_echidna_that_was_killed_did_not_finish():
    clean = re.sub(r".*(falsified|failed!).*\n", "", fixture("formats/echidna"))
    assert [(run.end, run.crashes) for run in runs(clean)] == [("finished", [])]
    assert runs(clean.replace("Test limit reached", "Killed (thread killed)"))[0].end == "stopped"


def test_hypothesis_failure_shows_without_its_traceback_unless_it_was_expected():
    log = fixture("engines/hypothesis-clean").replace("0 failing", "3 failing")
    assert len(crashes(log.replace("1 passed", "1 failed"))) == 1
    assert crashes(log.replace("1 passed", "1 passed, 1 xfailed")) == []


def test_bolero_under_cargo_test_is_a_run_only_with_a_duration_of_its_own():
    line = "test csv ...\trun time: 60.01s | iterations/s: 10 | rng inputs: 600 | "
    line += "exit reason: max duration (60s) exceeded\n"
    assert [(run.target, run.executions, run.end) for run in runs(line)] == [("csv", 600, "finished")]
    assert runs(line.replace("(60s)", "(1s - default)")) == []


def test_libafl_started_again_is_another_run():
    assert [len(run.crashes) for run in runs(fixture("formats/libafl") * 2)] == [1, 1]


@pytest.mark.parametrize("wrapped", [str, step], ids=["runs", "sections"])
def test_new_crash_is_kept_however_much_came_before(monkeypatch, wrapped):
    monkeypatch.setattr(transcript, "MAX_RUNS", 5)
    monkeypatch.setattr(transcript, "MAX_SECTIONS", 5)
    outputs = [CLEAN] * 20 + [START + overflow()] * 20 + [START + overflow("put")] + [CLEAN] * 20
    log = "".join(map(wrapped, outputs))
    assert [crash.frames[0].function for crash in crashes(log)] == ["get", "put"]
    assert len(runs(log)) < 12 > len(sections(log))
    assert any(section.runs_left_out for section in sections(log))


def test_crashes_past_every_limit_still_leave_a_crash(monkeypatch):
    monkeypatch.setattr(transcript, "MAX_RUNS", 2)
    monkeypatch.setattr(transcript, "MAX_LATE_CRASHES", 2)
    found = crashes("".join(START + overflow(f"get{number}") for number in range(20)))
    assert len(found) < 8
    assert "more crash reports than can be read" in [crash.what for crash in found]


def test_repeats_of_one_crash_leave_room_for_another():
    found = crashes(START + overflow() * 300 + overflow("put"))
    assert len(found) <= transcript.MAX_CRASHES
    assert found[-1].frames[0].function == "put"


def test_log_over_the_limit_keeps_the_crashes_before_it(monkeypatch):
    monkeypatch.setattr(scan, "MAX_LOG_BYTES", 100)
    with pytest.raises(scan.LogTooLarge) as raised:
        sections(START + overflow())
    assert raised.value.sections[0].runs[0].crashes


def test_every_cue_compiles_without_what_early_python_3_11_gets_wrong():
    for cue in (cue for engine in ENGINES for cue in engine.reader.cues):
        re.compile(cue.pattern)
        assert not re.search(r"\(\?>|(?<!\\)[*+?}]\+", cue.pattern), cue.pattern


def test_lines_of_all_logs_shuffled_and_cut_are_read_without_an_error():
    chance = random.Random(1)
    logs = [path.read_bytes().splitlines(keepends=True) for path in sorted(LOGS.glob("[ef]*/*.log"))]
    for _ in range(300):
        lines = []
        for log in chance.sample(logs, 4):
            start = chance.randrange(len(log))
            lines += [line for line in log[start : start + 40] if chance.random() < 0.85]
        for index in chance.sample(range(len(lines)), len(lines) // 10):
            lines[index] = lines[index][: chance.randrange(len(lines[index]))]
        for crash, _ in fingerprints(crashes(b"".join(lines)), "target", "", "", "x"):
            assert crash.title


@given(st.binary(max_size=300), st.binary(max_size=300))
def test_crash_is_found_whatever_surrounds_it(before, after):
    log = before + b"\n" + crashed().encode() + after
    assert read_standalone(io.BytesIO(log)).reading.outcome == "crash"
