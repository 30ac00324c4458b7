"""Reads a log that comes without a job: from a laptop, a campaign or a replay."""

from dataclasses import dataclass, field
from typing import IO

from ledger.logs.crash import Crash
from ledger.logs.custom import read_custom
from ledger.logs.job import NO_ENGINE, loose_crashes, read_engines
from ledger.logs.outcome import Reading, combine, unexplained
from ledger.logs.purpose import is_upkeep
from ledger.logs.read import read_log
from ledger.logs.scan import LogTooLarge
from ledger.logs.steps import Listed, Step
from ledger.logs.transcript import EngineRun
from ledger.model.settings import Fuzzer
from ledger.rules.results import FLOOR_SECONDS


@dataclass(frozen=True, slots=True)
class Log:
    reading: Reading
    crashes: list[tuple[Crash, str]] = field(default_factory=list)  # Each with its target, where the log names one.
    runs: list[EngineRun] = field(default_factory=list)
    tail: list[str] = field(default_factory=list)
    build_failed: bool = False


def _without_engine(step: Step, passes: list[EngineRun], rule: Fuzzer | None) -> Reading:
    if rule:
        return read_custom(step, rule, has_log=True)
    if trouble := step.trouble:
        return Reading(*trouble)
    if step.failed:
        return (
            unexplained(step) if step.seconds >= FLOOR_SECONDS else Reading("not-fuzzed", "the command failed at once")
        )
    if step.section.upkeep or any(each.mode == "upkeep" for each in passes):
        return Reading("not-fuzzed", "the engine only tidied its corpus or measured coverage")
    return Reading("unproven", NO_ENGINE)


def read_standalone(
    stream: IO[bytes], *, passed: bool | None = None, seconds: float = 0, rule: Fuzzer | None = None
) -> Log:
    """`passed` and `seconds` are the command's exit status and length, where they are known."""
    try:
        sections = read_log(stream, filter(None, (rule.clean, rule.crash) if rule else ()))
    except LogTooLarge:
        return Log(Reading("unproven", "the log is too large to read"))
    listed = None if passed is None else Listed("", "success" if passed else "failure", 1, 1 + seconds)
    steps = [Step(listed, section) for section in sections]
    readings: list[Reading] = []
    for step in (step for step in steps if not is_upkeep("", step)):
        readings += filter(None, [*read_engines(step, ""), loose_crashes(step)])
    passes = [each for section in sections for each in section.runs]
    targets = {id(crash): each.target_hint or "" for each in passes for crash in each.crashes}
    targets |= {id(crash): reading.target for reading in readings for crash in reading.crashes if reading.target}
    last = next((step for step in reversed(steps) if step.section.errors), steps[-1])
    reading = combine(readings) if readings else _without_engine(last, passes, rule)
    crashes = [(crash, targets.get(id(crash), "")) for crash in reading.crashes]
    return Log(reading, crashes, passes, last.section.tail, last.build_failed)
