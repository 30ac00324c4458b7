"""Echidna with --format text. One campaign is one run, and its target is the contract."""

import re
from datetime import datetime

from ledger.logs.command_line import CommandLine, specific
from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines.base import Engine, EngineCommand
from ledger.logs.frames import Frame
from ledger.logs.line import Line
from ledger.logs.transcript import EngineRun, Transcript

reader = Reader("Echidna")

_TEST = r"(?:assertion in )?(\w+(?:\(\S*\))?)"
_KILLED = "Echidna killed"
_NEXT_TEST = re.compile(r"^\S.*: (passing|passed|failed)|^Unique instructions|^\[(Worker|status)")


def _elapsed(log: Transcript, run: EngineRun, line: Line) -> float:
    """It prints no duration, but stamps each event with the time."""
    stamp = re.search(rb"\[(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)", line.raw)
    if not stamp:
        return 0
    try:
        now = datetime.fromisoformat(stamp[1].decode())
    except ValueError:
        return 0
    if not run.fuzzed or reader.name not in log.notes:
        log.notes[reader.name] = now.isoformat()
    return (now - datetime.fromisoformat(log.notes[reader.name])).total_seconds()


@reader.on("Analyzing contract: ", r"^Analyzing contract: \S*:(\w+)$", alone=True)
def _start(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.begin(reader.name, line, found[1])


@reader.on("] New coverage: ", r"New coverage: (?P<coverage>\d{1,18}) instr, \d+ contracts, (?P<corpus>\d{1,9}) seqs")
@reader.on(
    "[status] tests: ", r"fuzzing: \d+/\d+.*cov: (?P<coverage>\d{1,18}), corpus: (?P<corpus>\d{1,9})", alone=True
)
def _progress(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = log.current(reader.name, line)
    calls = re.search(r"fuzzing: (\d{1,18})/", line.text)
    run.advance(line, _elapsed(log, run, line), int(calls[1]) if calls else None, int(found["coverage"]))
    run.kept = int(found["corpus"])


@reader.on(" falsified!", r"\[Worker \d+\] Test (\S+) falsified!", alone=True)
@reader.on(": failed!\U0001f4a5", rf"^{_TEST}: failed!", alone=True)
@reader.on("failed with no trans", rf"^{_TEST}: failed with no transactions made", alone=True)
def _falsified(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = log.current(reader.name, line)
    test = ".".join(filter(None, [run.target, found[1]]))
    lines = [line.text, *line.after(_NEXT_TEST, 60)]
    crash = Crash("assertion", "falsified property", frames=[Frame(test)], lines=lines)
    # The closing report has the same failure again, with its calls shrunk.
    run.crashes = [earlier for earlier in run.crashes if earlier.likeness != crash.likeness]
    log.report(line, crash)


@reader.on("] Crashed:", r"\[Worker \d+\] Crashed:")
@reader.on(": could not evaluate", r": could not evaluate")
def _broken(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.current(reader.name, line).end_in_doubt = True


@reader.on("] Killed (", r"\[Worker \d+\] Killed \(")
def _killed(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """It prints its closing report all the same."""
    log.notes[_KILLED] = line.text


@reader.on("Unique instructions: ", r"^Unique instructions: (\d{1,18})", alone=True)
def _done(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = log.current(reader.name, line)
    # Versions before 2.2 print nothing while they run.
    if any(re.search(r": (passing|passed!)", text) for text in line.before(200)):
        run.advance(line, 0, None, int(found[1]))
    killed = log.notes.pop(_KILLED, None)
    run.close(line, "stopped" if killed else "finished")


def _command(line: CommandLine) -> EngineCommand | None:
    if "crytic/echidna-action" in line.text:
        return EngineCommand(reader.name, None)
    if not re.search(r"(^|/)echidna(-test)?$", line.program) and not line.has(r"echidna(-test)? .*--contract\S*"):
        return None
    return EngineCommand(reader.name, specific(line.option("--contract") or ""), budget=line.duration("--timeout"))


ENGINE = Engine(reader, _command, replay="echidna . --contract {target} --corpus-dir corpus")
