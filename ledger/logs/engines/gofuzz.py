"""go-fuzz, which came before Go's native fuzzing. It counts its crashers and runs until it is stopped."""

import re

from ledger.logs.command_line import CommandLine, seconds_in, target_in_path
from ledger.logs.cues import Reader
from ledger.logs.engines.base import Engine, EngineCommand
from ledger.logs.line import Line
from ledger.logs.transcript import Transcript

reader = Reader("go-fuzz")


@reader.on(
    ", crashers: ",
    r"corpus: (?P<corpus>\d{1,9}) .*crashers: (?P<crashers>\d+), restarts: \S+, execs: (?P<executions>\d{1,18}) "
    r".*cover: (?P<coverage>\d{1,18}), uptime: (?P<uptime>[\dhms]+)",
    alone=True,
)
def _progress(log: Transcript, line: Line, found: re.Match[str]) -> None:
    seconds = seconds_in(found["uptime"])
    run = log.current_by_clock(reader.name, line, seconds)
    executions = int(found["executions"])
    if executions > (run.executions or 0):
        run.advance(line, seconds, executions, int(found["coverage"]))
    run.kept = int(found["corpus"])
    if run.loaded is None:
        run.loaded = run.kept
    run.tally(line, {"crash": found["crashers"]})


@reader.on("shutting down...", r"\d shutting down\.\.\.$")
def _stopped(log: Transcript, line: Line, found: re.Match[str]) -> None:
    if run := log.running(reader.name):
        run.close(line, "stopped")


def _command(line: CommandLine) -> EngineCommand | None:
    if not line.runs("go-fuzz"):
        return None
    return EngineCommand(reader.name, target_in_path(line.option("-func|-bin") or ""))


ENGINE = Engine(reader, _command, crash_inputs={r"(^|/)crashers/[0-9a-f]+$": "crash"}, passes_after_crash=True)
