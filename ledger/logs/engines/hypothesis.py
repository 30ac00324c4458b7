"""Hypothesis under pytest or unittest.

A failure always shows. A passing test leaves no trace of its own, so a clean run needs --hypothesis-show-statistics.
"""

import re

from ledger.logs.command_line import CommandLine
from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines import python
from ledger.logs.engines.base import Engine, EngineCommand
from ledger.logs.frames import FramePatterns
from ledger.logs.line import Line
from ledger.logs.transcript import Transcript

reader = Reader("Hypothesis")

# Between two failures: the heading of a test or of a part of the report, or that of an exception in a group.
_BOUNDARY = re.compile(r"^_+ (?!_ )\S.* _+$|^={3,}|^ *\+[-+]{10,}|^(FAIL|ERROR): \w+ \(")
_EXAMPLE = (
    r"^(?:E +| +\| )?(?:Falsifying (?:explicit )?example|Failing (?:explicit )?(?:test case|example)):(?: \w+\(|$)"
)


@reader.on("Falsifying ex", _EXAMPLE, alone=True)
@reader.on("Failing test case:", _EXAMPLE, alone=True)
@reader.on("Failing explicit ", _EXAMPLE, alone=True)
def _failure(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """The example is a note to the exception, and so comes in the middle of the failure's report."""
    before = line.before(2000)
    start = max((index for index, text in enumerate(before) if _BOUNDARY.match(text[:300])), default=0)
    lines = [*before[start:], line.text, *line.after(_BOUNDARY)]
    # Several failures of one test come as a group of exceptions, each behind a bar.
    crash = python.exception([re.sub(r"^ +\|( |$)", "", text) for text in lines])
    run = log.current(reader.name, line)
    run.fuzzed = True
    log.report(line, crash)


@reader.on("= Hypothesis Statistics =", r"^=+ Hypothesis Statistics =+$", alone=True)
def _statistics(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = log.current(reader.name, line)
    run.has_start = True
    run.mode = "replay"


@reader.on(" passing", r"^ +- (\d{1,18}) passing(?: examples)?, (\d{1,18}) failing")
def _phase(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = log.running(reader.name)
    if not run:
        return
    # The other phases run explicit or saved examples again, or shrink a failure.
    if any("during generate phase" in text for text in line.before(3)):
        suspect = run.suspect
        run.mode = "fuzz"
        run.advance(line, 0, (run.executions or 0) + int(found[1]) + int(found[2]))
        run.suspect = suspect
    if int(found[2]) and not run.crashes:
        # Tracebacks may be turned off. Or else the test is expected to fail, and the summary then shows no failure.
        run.suspect = Crash("assertion", "test failure", lines=[*line.before(5), line.text])


_SUMMARY = r"^=* ?(\d+ \w+(?:, \d+ \w+)*) in (\d{1,9}\.\d+)s\b"


@reader.on(" passed", _SUMMARY)
@reader.on(" failed", _SUMMARY)
def _summary(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = log.running(reader.name)
    if not run:
        return
    if re.search(r"\d (failed|error)", found[1]):
        # A property that failed before its first example shows nowhere else.
        run.end_in_doubt = True
        if run.suspect:
            log.report(line, run.suspect)
    run.seconds = float(found[2])
    interrupted = any(re.match(r"!+ (KeyboardInterrupt|Interrupted)", text) for text in line.before(6))
    run.close(line, "stopped" if interrupted else "finished")


def _command(line: CommandLine) -> EngineCommand | None:
    """A plain `pytest` is any project's test suite, so only a profile that is named for fuzzing counts."""
    profile = line.option("--hypothesis-profile|HYPOTHESIS_PROFILE") or ""
    if "fuzz" not in profile.lower():
        return None
    return EngineCommand(reader.name, None)


ENGINE = Engine(
    reader,
    _command,
    FramePatterns(runtime_path=r"-packages/hypothesis/", harness_function=r"^test_\w+$"),
    replay="pytest  # with the failing example added to the test by @example",
)
