"""What Jazzer adds to libFuzzer: the JVM's exceptions, alone or under JUnit."""

import re

from ledger.logs.command_line import CommandLine, target_in_path
from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines import libfuzzer
from ledger.logs.engines.base import Engine, EngineCommand
from ledger.logs.frames import FramePatterns, located
from ledger.logs.line import Line
from ledger.logs.stacks import at_frames
from ledger.logs.transcript import Transcript
from ledger.model.base import Kind

reader = Reader("Jazzer")

END = re.compile(
    r"^DEDUP_TOKEN|^== libFuzzer crashing|^MS: \d|^#\d+\t|ERROR: \w+: |== Java Exception|^crash was written"
)
_JUNIT_END = re.compile(r"FuzzTestFindingException|^\[(INFO|ERROR)\]| (FAILED|PASSED)$|^\d+ tests? completed|^> Task")
_KINDS: list[tuple[str, Kind]] = [
    (r"StackOverflowError|Maximum call stack size", "stack-overflow"),
    (r"OutOfMemoryError", "oom"),
    (r"Assertion(Failed)?Error", "assertion"),
    # The bug detectors report injections and the like, which are as sensitive as memory errors.
    (r"FuzzerSecurityIssue|Injection|Path Traversal|Prototype Pollution|Request Forgery|Remote Code", "crash"),
]


def _innermost_cause(headline: str, lines: list[str]) -> tuple[str, list[str]]:
    """Its first line, and the lines from there on. Gradle indents causes, and gives each a line of its own."""
    for index in reversed(range(len(lines))):
        if found := re.match(r" *Caused by:(?: (.*))?$", lines[index]):
            return found[1] or "".join(lines[index + 1 : index + 2]).strip(), lines[index:]
    return headline, lines


def thrown(headline: str, lines: list[str]) -> Crash:
    """An exception from its first line and what follows. The innermost cause is the one to blame."""
    cause, stack = _innermost_cause(headline, lines)
    kind: Kind = next((kind for pattern, kind in _KINDS if re.search(pattern, f"{cause} {headline}")), "exception")
    site = None
    # By default Gradle prints only the type and the place.
    if brief := re.fullmatch(r"([\w.$]+) at (\S+:\d+)", cause):
        cause = brief[1]
        site = located("", brief[2])
    name, _, message = cause.partition(": ")
    if " " in name.strip():
        name = "error"
        message = cause
    what = name.strip().rpartition(".")[2][:100]
    return Crash(kind, what, message, at_frames(stack) or at_frames(lines), site, [headline, *stack])


@reader.on("== Java Exception: ", r"== Java Exception: (.+)", alone=True)
def _exception(log: Transcript, line: Line, found: re.Match[str]) -> None:
    crash = thrown(found[1], line.after(END, 1100))
    crash.engine = reader.name
    log.report(line, crash, explains=True)


@reader.on("FuzzTestFindingException", r"^\s*[\w.]+\.FuzzTestFindingException:? ?(.*)", alone=True)
def _junit_finding(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """The build tool prints this after libFuzzer has saved the input and ended."""
    crash = thrown(found[1] or "FuzzTestFindingException", line.after(_JUNIT_END, 1100))
    crash.engine = reader.name
    log.report(line, crash)


def _command(line: CommandLine) -> EngineCommand | None:
    if target_class := line.option("--target_class"):
        return libfuzzer.wrapped_command(reader.name, target_in_path(target_class.rpartition(".")[2]), line)
    if line.has("JAZZER_FUZZ=1"):
        return libfuzzer.wrapped_command(reader.name, None, line)
    return None


ENGINE = Engine(
    reader,
    _command,
    FramePatterns(
        runtime_function=(
            r"^(java|javax|jdk|sun|kotlin|org\.junit|org\.opentest4j|org\.assertj|org\.gradle"
            r"|com\.code_intelligence\.jazzer)[./]"
        ),
        dependency_function=r"^(com\.google|com\.fasterxml|org\.apache\.commons|io\.netty|kotlinx|scala)\.",
    ),
    replay="jazzer --target_class={target} {input}",
)
