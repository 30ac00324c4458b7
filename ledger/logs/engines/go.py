"""Go's native fuzzing: go test -fuzz, also with -json and under gotestsum."""

import json
import re
from itertools import pairwise

from ledger.logs.command_line import CommandLine, seconds_in
from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines import sanitizers
from ledger.logs.engines.base import Engine, EngineCommand, ReplayLines
from ledger.logs.frames import Frame, FramePatterns, located
from ledger.logs.line import Line
from ledger.logs.transcript import EngineRun, Transcript

_OUTPUT_EVENT = re.compile(rb'(?m)^([^{\n]{0,500})(\{"(?:Time|Action|ImportPath)":.*"Output":".*\})$')


def _event_output(found: re.Match[bytes]) -> bytes:
    try:
        output = json.loads(found[2])["Output"]
    except (ValueError, KeyError, RecursionError):
        return found[0]
    # The runner's timestamp stays.
    return found[1] + str(output).removesuffix("\n").encode(errors="replace")


def _unwrap_json(chunk: bytes) -> bytes:
    """With -json, each line of output is an event."""
    # The search for a single byte is many times quicker.
    if b"{" not in chunk or b'"Output":"' not in chunk:
        return chunk
    return _OUTPUT_EVENT.sub(_event_output, chunk)


reader = Reader("Go", rb"fuzz: elapsed: [\dhms]+, execs", _unwrap_json)

_END = re.compile(r"^(FAIL|PASS|ok  |exit status|--- |=== FAIL|DONE \d|fuzz: elapsed)")
_HARNESS = r"\.Fuzz\w*(\.func\d+)?$"
# With -trimpath, the standard library's paths start with the package.
_TRIMMED_STANDARD = ("runtime/", "strings/", "bytes/", "encoding/", "slices/", "strconv/", "internal/", "sync/")
_PANIC = re.compile(r"(?m)^[ \t]*(?:\S+\.go:\d+: )?(?:panic|fatal error): (.*?)(?: \[recovered.*\])?$")
_MEMORY_FAULT = re.compile(r"fault$|checkptr: |found (bad pointer|pointer to free)|unexpected signal during")
# What is known of a worker that died without a word.
_HANG = "hang"
_KILLED = "killed worker"
_DEAD = "dead worker"


def _frames(lines: list[str]) -> list[Frame]:
    """The first goroutine, from below the last call of panic: what is above that is the recovery."""
    # A fatal error's report begins with the runtime's own stack.
    start = next((index for index, text in enumerate(lines) if re.match(r"\s*goroutine \d", text)), 0)
    frames: list[Frame] = []
    for call, place in pairwise(lines[start:]):
        if frames and re.match(r"\s*(goroutine \d|created by )", call):
            break
        found = re.fullmatch(r"\s+(\S+\.go:\d+)( \+0x.*| fp=.*)?", place[:2000])
        if not found or not call.endswith(")"):
            continue
        name = call.strip().rpartition("(")[0]
        if name == "panic":
            frames = []
        elif not found[1].startswith(_TRIMMED_STANDARD):
            frames.append(located(re.sub(r"\[\.\.\.\]|[(*)]|\.func\d+(\.\d+)*$", "", name), found[1]))
    return frames


def _runtime_failure(lines: list[str]) -> Crash | None:
    text = "\n".join(lines)
    if re.search(r"goroutine stack exceeds|fatal error: stack overflow", text):
        return Crash("stack-overflow", "stack overflow", frames=_frames(lines))
    if signal := re.search(r"(?m)^[ \t]*(SIGSEGV|SIGBUS): .*\n[ \t]*PC=", text):
        return Crash("memory", signal[1], frames=_frames(lines))
    found = _PANIC.search(text)
    if not found:
        return None
    message = found[1]
    crash = Crash("panic", "panic", message, _frames(lines))
    if re.search(r"out of memory|cannot allocate memory", message):
        crash.kind = "oom"
    elif _MEMORY_FAULT.match(message):
        crash.turns_out("memory")
    elif bounds := re.match(r"runtime error: .* out of range (\[.*)", message):
        # [:N], [N:M] and [:-N] are different checks. Go prints no column, so nothing else tells them apart.
        crash.detail = re.sub(r"\d+", "N", bounds[1])
    return crash


def _lost_worker(status: str) -> Crash:
    """The worker's output is lost. Its watchdog, after 10 s on one input, exits with status 2."""
    if status.startswith("exit status 2"):
        return Crash("timeout", _HANG)
    if "killed" in status:
        return Crash("oom", _KILLED)
    return Crash("crash", _DEAD)


def _test_failure(lines: list[str]) -> Crash | None:
    text = "\n".join(lines)
    if crash := _runtime_failure(lines):
        return crash
    if death := re.search(r"fuzzing process (?:hung or )?terminated[^:]*: (.*)", text):
        return _lost_worker(death[1])
    if "race detected during execution of test" in text:
        return Crash("undefined", "data race")
    # t.Log writes lines of the same form, and the failure is the last of them.
    if messages := re.findall(r"(?m)^[ \t]+(\S+\.go:\d+): (.*)", text):
        location, message = messages[-1]
        # testify leaves the first line empty and puts the reason further down.
        message = message.strip() or " ".join(re.findall(r"\t(?:Error|Messages):[ \t]+([^:\n]*)", text))
        return Crash("assertion", "test failure", message, site=located("", location))
    # A known race in the fuzzer's shutdown, which leaves no failing input.
    if "context deadline exceeded" in text and "Failing input" not in text:
        return None
    return Crash("crash", "test failure")


def _fuzz_test_in(frames: list[Frame]) -> str | None:
    harnesses = [frame.function for frame in frames if re.search(_HARNESS, frame.function)]
    return harnesses[-1].rpartition(".")[2] if harnesses else None


def _running_or_replay(log: Transcript, line: Line, target: str | None) -> EngineRun:
    """Without -fuzz, the seeds are run and no progress is printed."""
    if run := log.running(reader.name):
        return run
    run = log.begin(reader.name, line, target)
    run.mode = "replay"
    return run


def _explain_lost_worker(log: Transcript, crash: Crash, target: str | None) -> bool:
    """Where a script replays the input that killed a worker, the replay shows what the crash really was."""
    for section in log.sections[-4:][::-1]:
        for run in reversed(section.runs):
            lost = next(reversed(run.crashes), None)
            if lost and lost.what in (_HANG, _KILLED, _DEAD) and target in (None, run.target_hint):
                crash.input_name = lost.input_name
                crash.apportion_blame(log.frame_rules)
                run.crashes[-1] = crash
                return True
    return False


def _record(log: Transcript, line: Line, run: EngineRun, crash: Crash) -> None:
    if run.mode == "replay" and crash.frames and _explain_lost_worker(log, crash, run.target):
        # It belongs to this run too, which did not pass.
        run.add(crash)
    else:
        log.report(line, crash)


@reader.on("fuzz: elapsed: 0s", r"fuzz: elapsed: 0s, (?:gathering baseline coverage|testing seed corpus): 0/")
def _start(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = log.running(reader.name)
    if not run or run.fuzzed or run.mode != "fuzz":
        log.begin(reader.name, line).tells_interruption = False


@reader.on(" completed, now fuzzing", r"fuzz: elapsed: .*: \d+/(\d{1,9}) completed, now fuzzing")
def _corpus_loaded(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.current(reader.name, line).loaded = int(found[1])


@reader.on(
    "fuzz: elapsed: ",
    r"fuzz: elapsed: ([\dhms]+), execs: (\d{1,18})(?:.*total: (\d{1,9}))?",
    alone=True,
    latest=True,
)
def _progress(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = log.current(reader.name, line)
    run.tells_interruption = False
    if int(found[2]):
        run.advance(line, seconds_in(found[1]), int(found[2]))
    if found[3]:
        run.kept = int(found[3])


@reader.on("ok  \t", r"^ok  \t(\S+)")
@reader.on("FAIL\t", r"^FAIL\t(\S+)\t")
def _package(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = log.last
    if run and run.engine == reader.name and not run.scope:
        run.scope = found[1]
        run.until = line.offset


@reader.on("PASS", r"^PASS$")
@reader.on("ok  \t", r"^ok  \t")
def _passed(log: Transcript, line: Line, found: re.Match[str]) -> None:
    if run := log.running(reader.name):
        run.close(line, "finished")


@reader.on(": Fuzz", r"^--- PASS: (Fuzz\w*) ", alone=True)
def _test_passed(log: Transcript, line: Line, found: re.Match[str]) -> None:
    _running_or_replay(log, line, found[1]).close(line, "finished")


def _fail(log: Transcript, line: Line, run: EngineRun, lines: list[str]) -> None:
    crash = _test_failure(lines)
    race_was_reported = crash and crash.what == "data race" and run.crashes
    if crash and not race_was_reported:
        crash.lines = [line.text, *lines]
        _record(log, line, run, crash)
    if written := re.search(r"(?m)Failing input written to \S*?(\w+)$", "\n".join(lines)):
        for each in run.crashes:
            each.input_name = each.input_name or written[1]
    run.end_in_doubt = True
    run.close(line, "stopped")


@reader.on(": Fuzz", r"^--- FAIL: (Fuzz\w*) ", alone=True)
def _test_failed(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = _running_or_replay(log, line, found[1])
    run.target_hint = found[1]
    lines = line.after(_END, 1000)
    log.skip(line, len(lines))
    if run.mode == "replay":
        # With -v, a failing seed's message comes before this line.
        lines[:0] = [text for text in line.before(20) if re.match(r"\s+\S+\.go:\d+: ", text)]
    _fail(log, line, run, lines)


@reader.on("=== FAIL: ", r"^=== FAIL: \S+ (Fuzz\w*)(/\S+)? ", alone=True)
def _gotestsum_failure(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """Its summary holds all of a failed test's output, except for the line that Go begins the failure with."""
    lines = line.after(re.compile(r"^=== [A-Z]|^DONE \d"), 50_000)
    log.skip(line, len(lines))
    report = [text for text in lines if not text.startswith("fuzz: ")]
    shown = any(run.target_hint == found[1] and run.crashes for run in log.section.runs)
    if shown and not any(text.strip() for text in report):
        return
    run = _running_or_replay(log, line, found[1])
    run.target_hint = found[1]
    if len(report) < len(lines):
        run.mode = "fuzz"
    for start, text in enumerate(report):
        if text == "WARNING: DATA RACE":
            log.report(line, _race(log, report[start:]))
    _fail(log, line, run, report[:1000])


def _race(log: Transcript, lines: list[str]) -> Crash:
    end = next((index for index, text in enumerate(lines) if text.strip().startswith("=" * 18)), len(lines))
    parts = re.split(r"\n\s*\n", "\n".join(lines[:end]))
    accesses = [part for part in parts if re.search(r"(?i)(read|write) at 0x", part)]
    return sanitizers.race(log, [_frames(part.split("\n")) for part in accesses], lines[:end])


@reader.on("WARNING: DATA RACE", r"^\s*WARNING: DATA RACE$", alone=True)
def _race_report(log: Transcript, line: Line, found: re.Match[str]) -> None:
    lines = [line.text, *line.after(re.compile(r"^\s*={18}$"))]
    if target := _fuzz_test_in(_frames(lines)):
        _running_or_replay(log, line, target)
    log.report(line, _race(log, lines))


@reader.on("fatal error: ", r"^fatal error: ", alone=True)
@reader.on("panic: ", r"^panic: (?!test timed out)", alone=True)
@reader.on("SIGSEGV: ", r"^SIGSEGV: segmentation violation", alone=True)
def _process_died(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """A fatal error, or a panic on another goroutine, ends the test binary with no word from the test."""
    lines = [line.text, *line.after(_END, 1000)]
    crash = _runtime_failure(lines)
    if not crash or not crash.frames:
        return
    # Unit tests and tools written in Go die in the same way.
    context = "\n".join([log.section.script, *line.before(5), *lines])
    named = re.search(r"(?:=== RUN +|-run[= ]\W{0,2}|\.)(Fuzz\w+)", context)
    target = _fuzz_test_in(crash.frames) or (named[1] if named else None)
    crash.lines = lines
    log.skip(line, len(lines) - 1)
    if target or log.running(reader.name):
        run = _running_or_replay(log, line, target)
        _record(log, line, run, crash)
        run.end_in_doubt = True
        run.close(line, "stopped")
    else:
        _explain_lost_worker(log, crash, None)


@reader.on(" fuzz tests to", r"testing: warning: no fuzz tests to fuzz()", alone=True)
@reader.on("will not fuzz", r"testing: will not fuzz()", alone=True)
@reader.on(" failed]", r"^FAIL\s+(\S+) \[(?:build|setup) failed\]")
def _refused(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = log.begin(reader.name, line)
    run.mode = "refused"
    run.scope = found[1]
    run.close(line, "finished")


def _command(line: CommandLine) -> EngineCommand | None:
    pattern = line.option(r"-(?:test\.)?fuzz")
    if pattern is None:
        return None
    name = pattern.strip("^$\\")
    packages = [word for word in line.after("test") if re.fullmatch(r"\.(/[\w.-]*\w)*/?", word)]
    return EngineCommand(
        reader.name,
        name if re.fullmatch(r"Fuzz\w+", name) else None,
        budget=line.duration(r"-(?:test\.)?fuzztime"),
        package=line.option("-C") or "".join(packages[:1]),
    )


ENGINE = Engine(
    reader,
    _command,
    FramePatterns(
        runtime_function=r"^(runtime|reflect|testing)[./]",
        runtime_path=r"/(go/[\d.]+/\w+|local/go|lib/go[-\d.]*|golang\.org/toolchain@[^/]+)/src/",
        dependency_path=r"/pkg/mod/|@v\d+\.\d",
        harness_function=rf"(?i:{_HARNESS})",
    ),
    # No pattern for its crash inputs: it saves them among the seeds, where nothing tells them apart.
    seed_folder="testdata/fuzz/{target}",
    replay="mkdir -p testdata/fuzz/{target} && cp {input} testdata/fuzz/{target}/ && go test -run={target}",
    # Names with a # are the seeds given to f.Add. Harnesses call t.Skip for an input that the code rejects.
    replay_lines=ReplayLines(
        present=r"^(?:=== RUN +Fuzz|--- \w+: Fuzz|ok  \t\S+\t|testing: warning: no )",
        begun=r"^(?:=== RUN| +--- FAIL:) +(Fuzz\w*/[^\s#]+)(?!\S)",
        finished=r"^ +--- (?:PASS|SKIP): (Fuzz\w*/[^\s#]+) \((\d{1,9}\.\d+)s\)",
        seconds_per_unit=1,
        # It also fails a test for an input that it cannot parse.
        names_every_input=True,
    ),
    builds_itself=True,
    inputs_among_seeds=r"(^|/)Fuzz\w*/[0-9a-f]{16}$",
)
