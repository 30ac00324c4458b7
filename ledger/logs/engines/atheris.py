"""What Atheris adds to libFuzzer: Python's exceptions and timeouts."""

import re
from itertools import takewhile

from ledger.logs.command_line import CommandLine
from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines import libfuzzer, python
from ledger.logs.engines.base import Engine, EngineCommand
from ledger.logs.frames import FramePatterns
from ledger.logs.line import Line
from ledger.logs.transcript import Transcript

reader = Reader("Atheris")

_END = re.compile(r"ERROR: \w+: |^ALARM: |^MS: \d|^#\d+\t|^INFO: ")


@reader.on("KeyboardInterrupt: stop", r"^KeyboardInterrupt: stopping", alone=True)
def _stopped(log: Transcript, line: Line, found: re.Match[str]) -> None:
    if run := log.running():
        run.close(line, "stopped")


@reader.on("Uncaught ", r"=== Uncaught Python exception: ===", alone=True)
def _exception(log: Transcript, line: Line, found: re.Match[str]) -> None:
    lines = line.after(_END, 2000)
    crash = python.exception(lines, headline=next((text for text in lines if text.strip()), ""))
    if crash.what == "KeyboardInterrupt":
        _stopped(log, line, found)
        return
    crash.engine = reader.name
    log.report(line, crash, explains=True)


@reader.on("=== Timeout: ", r"=== Timeout: \d+s elapsed", alone=True)
def _timeout(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """Every thread is listed, each with its innermost call first."""
    lines = [line.text, *line.after(_END)]
    start = next((index for index, text in enumerate(lines) if re.match(r"Current thread", text)), None)
    if start is None:
        start = next((index for index, text in enumerate(lines) if text.startswith("Thread 0x")), 0)
    thread = takewhile(lambda text: not text.startswith("Thread 0x"), lines[start + 1 :])
    crash = Crash("timeout", "timeout", frames=python.frames(list(thread)), lines=lines, engine=reader.name)
    log.report(line, crash, explains=True)


def _command(line: CommandLine) -> EngineCommand | None:
    if line.option("-atheris_runs") is None:
        return None
    return libfuzzer.wrapped_command(reader.name, line.program_target, line)


ENGINE = Engine(reader, _command, FramePatterns(runtime_path=r"-packages/atheris"), replay="python {target}.py {input}")
