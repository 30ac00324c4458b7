"""Foundry's fuzz and invariant tests. One `forge test` is one run, however many tests it has."""

import re

from ledger.logs.command_line import CommandLine, specific
from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines.base import Engine, EngineCommand
from ledger.logs.frames import Frame
from ledger.logs.line import Line
from ledger.logs.transcript import Transcript

reader = Reader("Foundry")

# A unit test ends with "(gas: N)" instead.
_TEST = re.compile(r"(?<!\w)(?P<test>\w+)\([^ ]*\) \(runs: (?P<runs>\d{1,18})(?:, calls: (?P<calls>\d{1,18}))?")
_NEXT_RESULT = re.compile(r"^\[(PASS|FAIL|SKIP)|^(Suite|Test) result: |^Encountered |^(Logs|Traces):")
_IN_SUMMARY = "Foundry summary"
_UNITS = {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}


@reader.on(
    ".sol:", r"^(?:Ran \d+ tests? for|Running \d+ tests? for|Encountered \d+ failing tests? in) (\S+)", alone=True
)
def _suite(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.notes[reader.name] = found[1]
    log.notes.pop(_IN_SUMMARY, None)
    if line.text.startswith("Encountered"):
        log.notes[_IN_SUMMARY] = found[1]


@reader.on("[PASS] ", rf"^\[PASS\] {_TEST.pattern}", alone=True)
def _passed(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = log.running(reader.name) or log.begin(reader.name, line)
    executions = int(found["calls"] or found["runs"])
    if executions:
        run.advance(line, 0, (run.executions or 0) + executions)


def _crash(log: Transcript, test: str, lines: list[str]) -> Crash:
    reason = re.sub(r"^\[FAIL(\. Reason)?:? ?|[;.]? ?[Cc]ounterexample: .*|\] \w+\(.*|\]$", "", lines[0][:1000])
    path, _, contract = log.notes.get(reader.name, "").rpartition(":")
    frame = Frame(f"{contract}.{test}".lstrip("."), path)
    return Crash("assertion", "test failure", reason.rstrip("."), [frame], lines=lines)


@reader.on("[FAIL", r"^\[FAIL", alone=True)
def _failed(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """An invariant's name comes on a later line than its reason, below the calls that broke it."""
    lines = [line.text, *line.after(_NEXT_RESULT, 2000)]
    test = next(filter(None, (_TEST.search(text[-600:]) for text in lines)), None)
    # A failed unit test or setUp() is no crash.
    if not test or test["test"] == "setUp":
        return
    run = log.last
    if not run or run.engine != reader.name or (run.end and _IN_SUMMARY not in log.notes):
        run = log.begin(reader.name, line)
    run.fuzzed = True
    crash = _crash(log, test["test"], lines)
    # The summary at the end repeats each failure.
    if not run.has(crash):
        log.report(line, crash)


@reader.on(
    " test suite", r"^Ran \d+ test suites?(?: in (\d{1,9}\.?\d*)(s|ms|µs|ns))?.*: \d+ tests? passed, (\d+) failed"
)
def _done(log: Transcript, line: Line, found: re.Match[str]) -> None:
    if run := log.running(reader.name):
        if found[1]:
            run.seconds = float(found[1]) * _UNITS[found[2]]
        # A failed setUp() keeps its suite's fuzz tests from running.
        run.end_in_doubt = found[3] != "0"
        run.close(line, "finished")


def _command(line: CommandLine) -> EngineCommand | None:
    """A plain `forge test` is any Solidity project's test suite, so it must say that it is there to fuzz."""
    if not line.runs("forge") or not line.has("test|t") or not re.search(r"(?i)fuzz|invariant", line.text):
        return None
    # As in --no-match-test invariant.
    if re.search(r"(?i)fuzz|invariant", line.option(r"--no-match-\w+|--nm[tcp]") or ""):
        return None
    return EngineCommand(reader.name, specific(line.option("--match-contract|--mc") or ""))


ENGINE = Engine(reader, _command, replay="forge test --rerun")
