"""What Jazzer and Jazzer.js add to libFuzzer: exceptions of the JVM and of Node."""

import re

from ledger.logs.crash import Crash
from ledger.logs.frames import at_frames
from ledger.logs.scan import Line, Reader
from ledger.logs.transcript import Transcript
from ledger.model.base import Kind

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
