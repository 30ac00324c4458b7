"""go-fuzz, which came before Go's native fuzzing. It counts its crashers and runs until it is stopped."""

import re

from ledger.logs.command_line import CommandLine, target_in_path
from ledger.logs.cues import Reader
from ledger.logs.engines.base import Engine, EngineCommand
from ledger.logs.engines.go import go_seconds
from ledger.logs.line import Line
from ledger.logs.transcript import Transcript

reader = Reader("go-fuzz")


@reader.on(
    ", crashers: ",
    r"crashers: (\d+), restarts: \S+, execs: (\d{1,18}) .*cover: (\d{1,18}), uptime: ([\dhms]+)",
    alone=True,
)
def _progress(log: Transcript, line: Line, found: re.Match[str]) -> None:
    current, seconds = log.current(reader.name, line), go_seconds(found[4])
    if seconds < current.seconds:
        current = log.begin(reader.name, line)
    if int(found[2]) > (current.executions or 0):
        current.advance(line, seconds, int(found[2]), int(found[3]))
    current.count(line, {"crash": found[1]})


@reader.on("shutting down...", r"\d shutting down\.\.\.$")
def _stopped(log: Transcript, line: Line, found: re.Match[str]) -> None:
    if current := log.running(reader.name):
        current.close(line, "stopped")


def _command(line: CommandLine) -> EngineCommand | None:
    if not line.runs("go-fuzz"):
        return None
    return EngineCommand(reader.name, target_in_path(line.option("-func|-bin") or ""))


ENGINE = Engine(reader, _command, crash_inputs={r"(^|/)crashers/[0-9a-f]+$": "crash"})
