"""What Jazzer and Jazzer.js add to libFuzzer: exceptions of the JVM and of Node."""

import re

from ledger.logs.command_line import CommandLine, positional, target_in_path
from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines.base import Engine, EngineCommand
from ledger.logs.engines.libfuzzer import wrapped_command
from ledger.logs.frames import at_frames
from ledger.logs.line import Line
from ledger.logs.transcript import Transcript
from ledger.model.base import Kind
from ledger.text import vocabulary

reader = Reader("Jazzer")

_END = re.compile(
    r"^DEDUP_TOKEN|^== libFuzzer crashing|^MS: \d|^#\d+\t|ERROR: \w+: |== Java Exception|^crash was written"
)
_KINDS: list[tuple[str, Kind]] = [
    (r"StackOverflowError|Maximum call stack size", "stack-overflow"),
    (r"OutOfMemoryError", "oom"),
    (r"Assertion(Failed)?Error", "assertion"),
    # The bug detectors report injections and the like, which are as sensitive as memory errors.
    (r"FuzzerSecurityIssue|Injection|Path Traversal|Prototype Pollution|Request Forgery|Remote Code", "crash"),
]


def thrown(headline: str, lines: list[str]) -> Crash:
    """An exception from its first line and what follows. The innermost cause is the one to blame."""
    causes = [index for index, text in enumerate(lines) if text.startswith("Caused by: ")]
    cause, stack = (lines[causes[-1]][11:], lines[causes[-1] :]) if causes else (headline, lines)
    kind: Kind = next((kind for pattern, kind in _KINDS if re.search(pattern, f"{cause} {headline}")), "exception")
    what, _, message = cause.partition(": ")
    if " " in what.strip():
        what, message = "error", cause
    frames = at_frames(stack) or at_frames(lines)
    return Crash(kind, what.strip().rpartition(".")[2][:100], message, frames, lines=[headline, *stack])


@reader.on("== Java Exception: ", r"== Java Exception: (.+)", alone=True)
@reader.on("Uncaught ", r"==\d+== Uncaught Exception: (?:Jazzer\.js: )?(.+)", alone=True)
def _exception(log: Transcript, line: Line, found: re.Match[str]) -> None:
    crash = thrown(found[1], line.after(_END, 1100))
    crash.engine = reader.name if "Java" in line.text else "Jazzer.js"
    log.report(line, crash, explains=True)


def _command(line: CommandLine) -> EngineCommand | None:
    if target_class := line.option("--target_class"):
        return wrapped_command(reader.name, target_in_path(target_class.rpartition(".")[2]), line)
    if line.has("JAZZER_FUZZ=1"):
        return wrapped_command(reader.name, None, line)
    if line.runs("jazzer"):
        script = next(positional(line.after(line.program), vocabulary("-i -e -f --includes --excludes --timeout")), "")
        return wrapped_command(reader.name, target_in_path(script), line)
    return None


ENGINE = Engine(reader, _command, replay="jazzer --target_class={target} {input}")
