"""What Atheris adds to libFuzzer: Python's tracebacks."""

import re

from ledger.logs.command_line import CommandLine
from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines.base import Engine, EngineCommand
from ledger.logs.engines.libfuzzer import wrapped_command
from ledger.logs.frames import Frame
from ledger.logs.line import Line
from ledger.logs.transcript import Transcript
from ledger.model.base import Kind

reader = Reader("Atheris")

_END = re.compile(r"ERROR: \w+: |^ALARM: |^MS: \d|^#\d+\t|^INFO: ")
_FRAME = re.compile(r' +File "(.+)", line (\d+),? in (\S+)')
_KINDS: dict[str, Kind] = {"AssertionError": "assertion", "RecursionError": "stack-overflow", "MemoryError": "oom"}


def _frames(lines: list[str]) -> list[Frame]:
    frames: list[Frame] = []
    for text, below in zip(lines, [*lines[1:], ""], strict=False):
        if found := _FRAME.match(text[:1000]):
            source = below.strip() if below.startswith("    ") else ""
            # Whether a comprehension has a frame of its own depends on the version of Python.
            if not re.fullmatch(r"<\w+comp>", found[3]):
                frames.append(Frame(found[3], found[1], found[2], source=source))
        elif frames and re.match(r"The above exception|During handling|Thread 0x", text):
            # In a chain the first traceback is the cause.
            break
    return frames


@reader.on("Uncaught ", r"=== Uncaught Python exception: ===", alone=True)
def _exception(log: Transcript, line: Line, found: re.Match[str]) -> None:
    lines = line.after(_END, 2000)
    what, _, message = next((text for text in lines if text.strip()), "Exception").partition(": ")
    what = what.strip(": ")[:100]
    if what == "KeyboardInterrupt":
        _stopped(log, line, found)
        return
    # The end of a long traceback is where it happened.
    shown = [text for text in lines if text.strip(" ^~")]
    crash = Crash(
        _KINDS.get(what, "exception"),
        what,
        message,
        _frames(lines)[::-1],
        lines=shown[:2] + shown[2:][-26:],
        engine=reader.name,
    )
    log.report(line, crash, explains=True)


@reader.on("=== Timeout: ", r"=== Timeout: \d+s elapsed", alone=True)
def _timeout(log: Transcript, line: Line, found: re.Match[str]) -> None:
    lines = [line.text, *line.after(_END)]
    current = next((index for index, text in enumerate(lines) if text.startswith("Current thread")), 0)
    log.report(
        line,
        Crash("timeout", "timeout", frames=_frames(lines[current:]), lines=lines, engine=reader.name),
        explains=True,
    )


@reader.on("KeyboardInterrupt: stop", r"^KeyboardInterrupt: stopping", alone=True)
def _stopped(log: Transcript, line: Line, found: re.Match[str]) -> None:
    if current := log.running():
        current.close(line, "stopped")


def _command(line: CommandLine) -> EngineCommand | None:
    if line.option("-atheris_runs") is None:
        return None
    return wrapped_command(reader.name, line.program_target, line)


ENGINE = Engine(reader, _command, replay="python {target}.py {input}")
