"""libFuzzer, which also drives cargo-fuzz, Atheris, Jazzer and ClusterFuzzLite. Includes -fork and -jobs."""

import base64
import hashlib
import re
from contextlib import suppress

from ledger.logs.command_line import CommandLine, program_name
from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines.base import Engine, EngineCommand
from ledger.logs.engines.sanitizers import report_lines
from ledger.logs.frames import at_frames, first_stack
from ledger.logs.line import Line
from ledger.logs.transcript import ANY, EngineRun, Transcript

reader = Reader("libFuzzer", rb"#\d+\t(?:NEW|REDUCE|pulse|RELOAD)|\tNEW_FUNC|INFO: Instrument|go: downloading")
FAMILY = (reader.name, "cargo-fuzz", "ClusterFuzzLite")


def _pass(log: Transcript, line: Line) -> EngineRun:
    return log.current(reader.name, line, *FAMILY)


@reader.on("INFO: Seed: ", r"INFO: Seed: \d", alone=True)
def _start(log: Transcript, line: Line, found: re.Match[str]) -> None:
    if (outer := log.last) and outer.inner_starts:
        outer.inner_starts, outer.end, outer.explained = outer.inner_starts - 1, None, False
    else:
        log.begin(reader.name, line)


@reader.on(" files found in ", r"INFO: +\d+ files found in (.+)")
def _corpus(log: Transcript, line: Line, found: re.Match[str]) -> None:
    current = _pass(log, line)
    current.corpus_folders.append(found[1].strip())


@reader.on("\tINITED", r"#(\d{1,18})\tINITED")
def _loaded(log: Transcript, line: Line, found: re.Match[str]) -> None:
    current = _pass(log, line)
    # Merging never initialises a fuzzing loop, so this is a new pass even if the merge's last line went missing.
    (log.begin(reader.name, line) if current.mode == "upkeep" else current).corpus_executions = int(found[1])


@reader.on(" exec/s: ", r"#(\d{1,18})\t\w+ +(?:cov: (\d{1,18}) )?.*exec/s: (\d{1,18})", latest=True)
def _progress(log: Transcript, line: Line, found: re.Match[str]) -> None:
    current, executions = log.running(*FAMILY), int(found[1])
    if current and current.corpus_executions is not None and executions > current.corpus_executions:
        current.advance(line, executions / int(found[3]) if int(found[3]) else 0, executions, int(found[2] or 0))


@reader.on(" second(s)", r"(?<![\w\"'])Done (\d{1,18}) runs in (\d{1,9}) second\(s\)", alone=True)
def _done(log: Transcript, line: Line, found: re.Match[str]) -> None:
    # Engines started side by side all begin before any is done.
    waiting = (
        old for old in log.section.runs[::-1] if old.corpus_executions is not None and not old.end and not old.crashes
    )
    current = log.running(*FAMILY) or next(waiting, None) or _pass(log, line)
    # On its own, this line could be any script's echo.
    current.end_in_doubt |= (
        not current.has_start
        and not any("\tDONE " in text for text in current.preamble)
        and current.corpus_executions is None
    )
    if int(found[1]) > (current.corpus_executions or 0) and not (
        current.corpus_executions is None and "-runs=0" in log.section.script
    ):
        current.advance(line, int(found[2]), int(found[1]))
    current.close(line, "finished")
    if current.workers:
        current.workers -= 1
        current.end = None if current.workers else current.end


@reader.on("libFuzzer: ", r"libFuzzer: run interrupted", alone=True)
def _interrupted(log: Transcript, line: Line, found: re.Match[str]) -> None:
    if current := log.running(*FAMILY):
        current.close(line, "stopped")


@reader.on("libFuzzer: ", r"(?:== ?|^)ERROR: libFuzzer: ([a-z][a-z -]*[a-z])", alone=True)
def _error(log: Transcript, line: Line, found: re.Match[str]) -> None:
    lines, what = report_lines(line), found[1]
    frames = first_stack(lines)
    if what.startswith("timeout"):
        # Jazzer prints every thread of the JVM; the fuzz target runs on the main one.
        main = next((index for index, text in enumerate(lines) if text.startswith("Thread[") and "main," in text), 0)
        crash = Crash("timeout", "timeout", frames=at_frames(lines[main:]) or frames, lines=lines)
        (log.died if log.last and log.last.explained else log.report)(line, crash)
    elif what.startswith("out-of-memory"):
        log.report(line, Crash("oom", "out-of-memory", frames=frames, lines=lines))
    elif not (log.last and log.last.end == "stopped" and what == "fuzz target exited"):
        log.died(line, Crash("crash", "abort" if what == "deadly signal" else what, frames=frames, lines=lines))


@reader.on("artifact_prefix=", r"Test unit written to (\S.*)", alone=True)
def _input(log: Transcript, line: Line, found: re.Match[str]) -> None:
    path, data = found[1].strip(), None
    if log.last and log.last.end == "stopped" and not log.last.crashes:
        return
    if (following := next(line.following(), None)) and following.text.startswith("Base64:"):
        with suppress(ValueError):
            data = base64.b64decode(following.text[7:].strip(), validate=True)
    # The name is the input's SHA-1, which shows whether the line was cut short or had a secret masked.
    if data is not None and re.search(r"-[0-9a-f]{40}$", path) and not path.endswith(hashlib.sha1(data).hexdigest()):
        data = None
    log.saved(line, path, data)


@reader.on(" time(s) each", r"(?<!\S)(\S+): Running \d+ inputs \d+ time\(s\) each")
def _replay(log: Transcript, line: Line, found: re.Match[str]) -> None:
    current = _pass(log, line)
    if not current.fuzzed:
        current.mode, current.target_hint = "replay", program_name(found[1])


@reader.on("Executed ", r"^Executed .* in (\d{1,9}) ms", latest=True)
def _replayed(log: Transcript, line: Line, found: re.Match[str]) -> None:
    if current := log.running(*FAMILY):
        current.replay_ms, current.suspect = int(found[1]), None


@reader.on("MERGE-OUTER: ", r"^MERGE-OUTER: (.*)", alone=True)
@reader.on("CRASH_MIN: ", r"^CRASH_MIN: (.*)")
def _upkeep(log: Transcript, line: Line, found: re.Match[str]) -> None:
    current = log.running(*FAMILY)
    if (
        not current
        or current.corpus_executions is not None
        or current.fuzzed
        or (current.crashes and current.mode != "upkeep")
    ):
        current = log.begin(reader.name, line)
    current.mode, current.inner_starts = "upkeep", ANY
    if re.search(r"succes+ful+ in|new files with|failed to minimize", found[1]):
        current.inner_starts = 0
        current.close(line, "finished")


@reader.on("log from the inner", r"INFO: log from the inner process")
def _inner(log: Transcript, line: Line, found: re.Match[str]) -> None:
    _pass(log, line).inner_starts += 1


@reader.on(
    "oom/timeout/crash: ",
    r"#(\d{1,18}): cov: (\d{1,18}) .*oom/timeout/crash: (\d+)/(\d+)/(\d+) time: (\d{1,9})s",
    latest=True,
)
def _fork_progress(log: Transcript, line: Line, found: re.Match[str]) -> None:
    current = _pass(log, line)
    if int(found[1]):
        current.advance(line, int(found[6]), int(found[1]), int(found[2]))
    current.count(line, {"oom": found[3], "timeout": found[4], "crash": found[5]})


@reader.on("INFO: exiting: ", r"INFO: exiting: (-?\d+) time: (\d{1,9})s")
def _fork_done(log: Transcript, line: Line, found: re.Match[str]) -> None:
    # The inner log of a crashed child may have closed the pass already.
    current = log.last if log.last and log.last.crashes else _pass(log, line)
    current.end_in_doubt |= found[1] != "0"
    current.seconds = int(found[2])
    current.close(line, "finished")


@reader.on(".log 2>&1", r"^(?:\S*python[\d.]* )?([^\s+]+) .*>fuzz-\d+\.log 2>&1$", alone=True)
def _worker(log: Transcript, line: Line, found: re.Match[str]) -> None:
    current, name = log.last, program_name(found[1])
    if not (current and current.target == name and (current.workers is not None or not current.fuzzed)):
        current = log.begin(reader.name, line, name)
    current.workers, current.end = (current.workers or 0) + 1, None


@reader.on("== Job ", r"^=+ Job \d+ exited with exit code (-?\d+)")
def _worker_done(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """The worker's log follows. Workers run side by side, so the pass lasts as long as the longest."""
    current = log.last or log.begin(reader.name, line)
    current.inner_starts, current.end = max(current.inner_starts, 1), None
    current.end_in_doubt |= found[1] != "0"


@reader.on("Segmentation fault", r"(Segmentation fault)")
@reader.on("(core dumped)", r"(Aborted|Bus error|Illegal instruction|Floating point exception) +\(core dumped\)")
@reader.on("target exited with", r"Fuzz target exited with signal: \d+ \((SIG(?!KILL|TERM|INT)[A-Z]+)")
def _died_unreported(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """The shell's word, or cargo-fuzz's, for a death that the engine's handlers missed."""
    if (current := log.running()) and not current.crashes and not current.spare_input:
        log.died(line, Crash("crash", found[1], lines=[line.text]))


@reader.on("target exited with", r"Fuzz target exited with exit (?:status|code): (?!72\b)")
def _exited(log: Transcript, line: Line, found: re.Match[str]) -> None:
    if log.last and log.last.end != "stopped":
        log.last.exited_with_error = True


def fuzzes(line: CommandLine) -> bool:
    return not line.has(r"-(merge|set_cover_merge|minimize_crash|cleanse_crash|help)=1")


def wrapped_command(engine: str, target: str | None, line: CommandLine) -> EngineCommand:
    """The command of any engine that takes libFuzzer's options."""
    return EngineCommand(engine, target, fuzzes(line), line.duration("-max_total_time"))


def _command(line: CommandLine) -> EngineCommand | None:
    if not line.has(r"-(max_total_time|runs|fork|jobs|artifact_prefix|merge|set_cover_merge|minimize_crash)=\S*"):
        return None
    return wrapped_command(reader.name, line.program_target, line)


ENGINE = Engine(
    reader,
    _command,
    crash_inputs={
        r"(^|/)crash-[^/]+$|-crash-[0-9a-f]{40}$": "crash",
        r"(^|/)leak-[^/]+$|-leak-[0-9a-f]{40}$": "leak",
        r"(^|/)timeout-[^/]+$|-timeout-[0-9a-f]{40}$": "timeout",
        r"(^|/)oom-[^/]+$|-oom-[0-9a-f]{40}$": "oom",
    },
    replay="./{target} {input}",
)
