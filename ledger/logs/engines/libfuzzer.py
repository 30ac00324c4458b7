"""libFuzzer, which also drives cargo-fuzz, bolero, Atheris, Jazzer and ClusterFuzzLite. Includes -fork and -jobs."""

import base64
import hashlib
import re

from ledger.logs.command_line import CommandLine, program_name
from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines import native
from ledger.logs.engines.base import Engine, EngineCommand, ReplayLines
from ledger.logs.engines.sanitizers import report_lines
from ledger.logs.frames import Frame, FramePatterns
from ledger.logs.line import Line
from ledger.logs.stacks import at_frames, first_stack
from ledger.logs.transcript import ANY, EngineRun, Transcript
from ledger.model.base import Kind

reader = Reader("libFuzzer", rb"#\d+\t(?:NEW|REDUCE|pulse|RELOAD)|\tNEW_FUNC|INFO: Instrument|go: downloading")

# These begin a run in their own name, and libFuzzer's lines then belong to it.
_FAMILY = (reader.name, "cargo-fuzz", "ClusterFuzzLite")
# An input's name is one of these and its SHA-1.
_INPUT_PREFIXES: dict[str, Kind] = {"crash": "crash", "leak": "leak", "timeout": "timeout", "oom": "oom"}
_MAX_FOLDERS = 100


def _run(log: Transcript, line: Line) -> EngineRun:
    return log.current(reader.name, line, *_FAMILY)


def _figure(label: str, text: str) -> int | None:
    found = re.search(rf"\b{label}: (\d{{1,18}})", text)
    return int(found[1]) if found else None


def length_option(command: str) -> int | None:
    """The least -max_len in a command or a script. libFuzzer itself never prints the one that it was given."""
    lengths = [int(value) for value in re.findall(r"-max_len=[\"']?(\d{1,9})\b", command)]
    return min(filter(None, lengths), default=None)


# Starting.


@reader.on("INFO: Seed: ", r"INFO: Seed: \d", alone=True)
def _start(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = log.last
    if run and run.inner_starts:
        run.inner_starts -= 1
        run.end = None
        run.explained = False
        run.recent = []
    else:
        run = log.begin(reader.name, line)
    run.given_max_len = run.given_max_len or length_option(log.section.script)


@reader.on(" files found in ", r"INFO: +(\d{1,9}) files found in (.+)", alone=True)
def _corpus_folder(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = _run(log, line)
    folder = found[2].strip()
    # With -jobs, every worker lists the same folders.
    if folder not in run.corpus_folders and len(run.corpus_folders) < _MAX_FOLDERS:
        run.corpus_folders.append(folder)
        run.loaded = (run.loaded or 0) + int(found[1])


@reader.on("is not provided", r"INFO: -max_len is not provided; .* larger than (\d{1,9}) bytes")
def _no_length_option(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """It then takes the longest seed's length, up to a megabyte."""
    run = _run(log, line)
    run.given_max_len = None
    run.length_limit = int(found[1])
    run.longest_seed = 0


@reader.on("is not provided", r"INFO: A corpus is not provided")
def _no_corpus(log: Transcript, line: Line, found: re.Match[str]) -> None:
    _run(log, line).loaded = 0


@reader.on("INFO: seed corpus: ", r"INFO: seed corpus: files: (\d{1,9}) min: \d+b max: (\d{1,18})b")
def _seeds(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = _run(log, line)
    if run.corpus_executions is None:
        run.loaded = int(found[1])
    run.longest_seed = int(found[2])
    # If the limit was given where we cannot see it, the `lim:` of later lines shows how high it is at least.
    run.length_limit = run.length_limit or 1


@reader.on("\tINITED", r"#(\d{1,18})\tINITED", alone=True)
def _corpus_loaded(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = _run(log, line)
    # Merging never initialises a fuzzing loop, so this is a new run even if the merge's last line went missing.
    if run.mode == "upkeep":
        run = log.begin(reader.name, line)
    run.corpus_executions = int(found[1])
    run.recent = []
    if run.start_coverage is None:
        run.start_coverage = _figure("cov", line.text)
        run.kept = _figure("corp", line.text)


@reader.on("no interesting inputs", r"^WARNING: no interesting inputs were found")
def _nothing_kept(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """Progress lines leave out a corpus of none."""
    _run(log, line).kept = 0


# Fuzzing.


@reader.on(" exec/s: ", r"#(\d{1,18})\t\w+ .*exec/s: (\d{1,18})", latest=True)
def _progress(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = log.running(*_FAMILY)
    executions = int(found[1])
    if not run or run.corpus_executions is None or executions <= run.corpus_executions:
        return
    speed = int(found[2])
    run.advance(line, executions / speed if speed else 0, executions, _figure("cov", line.text))
    run.kept = _figure("corp", line.text) or run.kept
    if run.length_limit:
        run.length_limit = max(run.length_limit, _figure("lim", line.text) or 0)


def _run_that_ends(log: Transcript, line: Line) -> EngineRun:
    if run := log.running(*_FAMILY):
        return run
    # Engines started side by side all begin before any is done.
    for run in reversed(log.section.runs):
        if run.corpus_executions is not None and not run.end and not run.crashes:
            return run
    return _run(log, line)


# Atheris leaves out the word "runs" when it ends by -atheris_runs.
@reader.on(" second(s)", r"(?<![\w\"'])Done (\d{1,18}) (?:runs )?in (\d{1,9}) second\(s\)", alone=True)
def _done(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = _run_that_ends(log, line)
    executions = int(found[1])
    if run.corpus_executions is None:
        tried_new_inputs = executions > 0 and "-runs=0" not in log.section.script
        if not run.has_start and not any("\tDONE " in text for text in run.preamble):
            # On its own, this line could be any script's echo.
            run.end_in_doubt = True
    else:
        tried_new_inputs = executions > run.corpus_executions
    if tried_new_inputs:
        run.advance(line, int(found[2]), executions)
    run.close(line, "finished")
    if run.workers:
        run.workers -= 1
    if run.workers:
        run.end = None


@reader.on("libFuzzer: ", r"libFuzzer: run interrupted", alone=True)
def _interrupted(log: Transcript, line: Line, found: re.Match[str]) -> None:
    if run := log.running(*_FAMILY):
        run.close(line, "stopped")


# Failing.


def _timeout(log: Transcript, line: Line, lines: list[str]) -> None:
    # Jazzer prints every thread of the JVM, and the fuzz target runs on the main one.
    main = next((index for index, text in enumerate(lines) if text.startswith("Thread[") and "main," in text), 0)
    crash = Crash("timeout", "timeout", frames=at_frames(lines[main:]) or first_stack(lines), lines=lines)
    if log.last and log.last.explained:
        log.died(line, crash)
    else:
        log.report(line, crash)


def _memory_hog(lines: list[str]) -> list[Frame]:
    """Over the limit on all memory, the report lists who holds the most. One who holds little is not the cause."""
    text = "\n".join(lines)
    used = re.search(r"out-of-memory \(used: (\d{1,9})Mb", text)
    held = re.search(r"(\d{1,18}) byte\(s\) \(\d+%\) in \d+ allocation", text)
    if used and held and int(held[1]) < (int(used[1]) << 20) / 4:
        return []
    return first_stack(lines)


def _failed(log: Transcript, line: Line, what: str, lines: list[str]) -> None:
    if what.startswith("timeout"):
        _timeout(log, line, lines)
    elif what.startswith("out-of-memory"):
        log.report(line, Crash("oom", "out-of-memory", frames=_memory_hog(lines), lines=lines))
    elif what == "deadly signal":
        native.died(log, line, Crash("crash", "abort", frames=first_stack(lines), lines=lines))
    # A target that was interrupted exits too.
    elif not (what == "fuzz target exited" and log.last and log.last.end == "stopped"):
        log.died(line, Crash("crash", what, frames=first_stack(lines), lines=lines))


@reader.on("libFuzzer: ", r"(?:== ?|^)ERROR: libFuzzer: ([a-z][a-z -]*[a-z])")
def _error(log: Transcript, line: Line, found: re.Match[str]) -> None:
    _failed(log, line, found[1], report_lines(line))


@reader.on("libFuzzer: ", r"^SUMMARY: libFuzzer: (deadly signal|timeout|out-of-memory)")
def _summary(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """All that is left of a report whose start was cut off."""
    if not (log.last and log.last.crashes):
        _failed(log, line, found[1], [*line.before(60), line.text])


def _spelled_out(path: str, text: str) -> bytes | None:
    """The input, from the line that follows its path."""
    if not text.startswith("Base64:"):
        return None
    try:
        data = base64.b64decode(text.removeprefix("Base64:").strip(), validate=True)
    except ValueError:
        return None
    # The hash in the name shows whether the line was cut short or had a secret masked.
    if re.search(r"-[0-9a-f]{40}$", path) and not path.endswith(hashlib.sha1(data).hexdigest()):
        return None
    return data


def saved(log: Transcript, line: Line, path: str, data: bytes | None = None) -> None:
    """Record an input that is named in libFuzzer's way."""
    found = re.search(r"(crash|leak|timeout|oom|slow-unit)-[0-9a-f]+$", path)
    if not found:
        log.saved(line, path, "crash", data)
    elif found[1] in _INPUT_PREFIXES:
        log.saved(line, path, _INPUT_PREFIXES[found[1]], data)


@reader.on("artifact_prefix=", r"Test unit written to (\S.*)", alone=True)
def _input(log: Transcript, line: Line, found: re.Match[str]) -> None:
    # Some builds save whatever they were running when they were interrupted.
    if log.last and log.last.end == "stopped" and not log.last.crashes:
        return
    path = found[1].strip()
    saved(log, line, path, _spelled_out(path, line.next_text()))


@reader.on("Segmentation fault", r"(Segmentation fault)")
@reader.on("(core dumped)", r"(Aborted|Bus error|Illegal instruction|Floating point exception) +\(core dumped\)")
@reader.on("command dumped core", r"^timeout: the monitored command (dumped core)")
@reader.on("target exited with", r"Fuzz target exited with signal: \d+ \((SIG(?!KILL|TERM|INT)[A-Z]+)")
def _died_unreported(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """The shell's word, or cargo-fuzz's, for a death that the engine's handlers missed."""
    run = log.running()
    if run and not run.crashes and not run.spare_input:
        log.died(line, Crash("crash", found[1], lines=[line.text]))


# libFuzzer exits with 72 when it is interrupted.
@reader.on("target exited with", r"Fuzz target exited with exit (?:status|code): (?!72\b)")
def _exited(log: Transcript, line: Line, found: re.Match[str]) -> None:
    if log.last and log.last.end != "stopped":
        log.last.exited_with_error = True


# Replaying, merging and minimising.


@reader.on(" time(s) each", r"(?<!\S)(\S+): Running \d+ inputs \d+ time\(s\) each", alone=True)
def _replay(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = _run(log, line)
    if not run.fuzzed:
        run.mode = "replay"
        run.target_hint = program_name(found[1])


@reader.on("Executed ", r"^Executed .* in \d+ ms", latest=True)
def _replayed(log: Transcript, line: Line, found: re.Match[str]) -> None:
    if run := log.running(*_FAMILY):
        run.suspect = None
        run.recent = []


@reader.on("MERGE-OUTER: ", r"^MERGE-OUTER: (.*)", alone=True)
@reader.on("CRASH_MIN: ", r"^CRASH_MIN: (.*)", alone=True)
def _upkeep(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = log.running(*_FAMILY)
    if not run or run.corpus_executions is not None or run.fuzzed or (run.crashes and run.mode != "upkeep"):
        run = log.begin(reader.name, line)
    run.mode = "upkeep"
    run.inner_starts = ANY
    # Older versions misspell "successful".
    if re.search(r"succes+ful+ in|new files with|failed to minimize", found[1]):
        run.inner_starts = 0
        run.close(line, "finished")


# With -fork.


@reader.on("INFO: -fork=", r"INFO: -fork=\d+: (\d{1,9}) seed inputs")
def _fork_seeds(log: Transcript, line: Line, found: re.Match[str]) -> None:
    _run(log, line).loaded = int(found[1])


@reader.on("log from the inner", r"INFO: log from the inner process", alone=True)
def _inner_log(log: Transcript, line: Line, found: re.Match[str]) -> None:
    _run(log, line).inner_starts += 1


@reader.on(
    "oom/timeout/crash: ",
    r"#(\d{1,18}): cov: (\d{1,18}) .*oom/timeout/crash: (\d+)/(\d+)/(\d+) time: (\d{1,9})s",
    alone=True,
    latest=True,
)
def _fork_progress(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = _run(log, line)
    if int(found[1]):
        run.advance(line, int(found[6]), int(found[1]), int(found[2]))
        run.kept = _figure("corp", line.text)
    run.tally(line, {"oom": found[3], "timeout": found[4], "crash": found[5]})


@reader.on("INFO: exiting: ", r"INFO: exiting: (-?\d+) time: (\d{1,9})s", alone=True)
def _fork_done(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = log.last
    # The inner log of a crashed child may have closed the run already.
    if not (run and run.crashes):
        run = _run(log, line)
    if found[1] != "0":
        run.end_in_doubt = True
    run.seconds = int(found[2])
    run.close(line, "finished")


# With -jobs. Workers run side by side, so they make one run that lasts as long as the longest.


@reader.on(".log 2>&1", r"^(?:\S*python[\d.]* )?([^\s+]+) .*>fuzz-\d+\.log 2>&1$", alone=True)
def _worker_started(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = log.last
    target = program_name(found[1])
    if not run or run.target != target or (run.workers is None and run.fuzzed):
        run = log.begin(reader.name, line, target)
    run.workers = (run.workers or 0) + 1
    run.end = None
    run.given_max_len = length_option(line.text)


@reader.on("== Job ", r"^=+ Job \d+ exited with exit code (-?\d+)", alone=True)
def _worker_exited(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """The worker's log follows."""
    run = log.last or log.begin(reader.name, line)
    run.inner_starts = max(run.inner_starts, 1)
    run.end = None
    if found[1] != "0":
        run.end_in_doubt = True


def wrapped_command(engine: str, target: str | None, line: CommandLine) -> EngineCommand:
    """The command of any engine that takes libFuzzer's options."""
    upkeep = line.has(r"-(merge|set_cover_merge|minimize_crash|cleanse_crash|help)=1|-(atheris_)?runs=0")
    return EngineCommand(engine, target, fuzzes=not upkeep, budget=line.duration("-max_total_time"))


def _command(line: CommandLine) -> EngineCommand | None:
    if not line.has(r"-(max_total_time|runs|fork|jobs|artifact_prefix|merge|set_cover_merge|minimize_crash|help)=\S*"):
        return None
    return wrapped_command(reader.name, line.program_target, line)


ENGINE = Engine(
    reader,
    _command,
    FramePatterns(
        runtime_function=r"^(fuzzer::|_ZN6fuzzer)",
        harness_function=r"(?i:TestOneInput|test_one_input|(^|\.)fuzz$)",
    ),
    # -artifact_prefix may end in the start of a name, as well as in a folder.
    crash_inputs={rf"(^|/){name}-[^/]+$|[-_]{name}-[0-9a-f]{{40}}$": kind for name, kind in _INPUT_PREFIXES.items()},
    replay="./{target} {input}",
    replay_lines=ReplayLines(
        present=r"INFO: Seed: \d|: Running \d+ inputs|ERROR: libFuzzer|^Executed .* in \d+ ms",
        begun=r"^Running: (.+)$",
        # Not from the start of a line, since the target's own output may lack a final newline.
        finished=r"Executed (.{1,4096}) in (\d{1,9}) ms$",
        seconds_per_unit=0.001,
    ),
)
