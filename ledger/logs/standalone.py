"""Reads a log that comes without a job: from a laptop, a campaign, a replay or another CI system."""

from dataclasses import dataclass, field, replace
from typing import IO

from ledger.logs.builds import Builds
from ledger.logs.crash import Crash
from ledger.logs.custom import matched_crashes, patterns_of, read_described
from ledger.logs.fuzzing import SHORTEST_NIGHT, beyond_runs, last_words, read_runs
from ledger.logs.outcome import Reading, combine, cut_short, unexplained
from ledger.logs.purpose import is_upkeep
from ledger.logs.read import read_log
from ledger.logs.scan import LogTooLarge
from ledger.logs.seeds import loaded_folders
from ledger.logs.steps import Ending, Part, Step
from ledger.logs.transcript import EngineRun, Section
from ledger.model.causes import Cause
from ledger.model.settings import Fuzzer

_CONCLUSIONS = {True: "success", False: "failure", None: ""}


@dataclass(frozen=True, slots=True)
class Log:
    reading: Reading  # Of the whole log.
    crashes: list[tuple[Crash, str]] = field(default_factory=list)  # Each with its target, where the log names one.
    runs: list[EngineRun] = field(default_factory=list)
    tail: list[str] = field(default_factory=list)
    build_failed: bool = False
    readings: list[Reading] = field(default_factory=list)  # Of each run and report. A target that nothing names is "".


def _fuzzing(part: Part, target: str, builds: Builds) -> list[Reading]:
    if is_upkeep(part):
        return []
    by_run = read_runs(part, target)
    for run, reading in by_run.items():
        builds.note_run(part, run, reading)
        reading.seed_folders = loaded_folders(run, reading.target, part, (), "")
    readings = list(by_run.values())
    return readings + beyond_runs(part, readings)


def _read_part(part: Part, target: str, builds: Builds) -> list[Reading]:
    readings = _fuzzing(part, target, builds)
    held = {id(crash) for reading in readings for crash in reading.crashes}
    for run in part.section.runs:
        if crashes := [crash for crash in run.crashes if id(crash) not in held]:
            readings.append(Reading("crash", crashes=crashes, target=run.target or target, engine=run.engine))
    if crashes := last_words(part):
        readings.append(Reading("crash", crashes=crashes, target=target))
    return readings


def _without_engine(part: Part, runs: list[EngineRun], rule: Fuzzer | None) -> Reading:
    if rule:
        return read_described(Step("", [part]), rule)
    if reading := cut_short(part.ending):
        return reading
    if part.complaints or (part.ending is Ending.FAILED and part.seconds < SHORTEST_NIGHT):
        return Reading("not-fuzzed", Cause.DID_NOT_START)
    if part.ending is Ending.FAILED:
        return unexplained(part)
    if part.section.upkeep or any(run.mode == "upkeep" for run in runs):
        return Reading("not-fuzzed", Cause.UPKEEP_ONLY)
    return Reading("unproven", Cause.NO_ENGINE)


def _with_targets(crashes: list[Crash], readings: list[Reading], runs: list[EngineRun]) -> list[tuple[Crash, str]]:
    hinted = {id(crash): run.target_hint for run in runs for crash in run.crashes}
    named = {id(crash): reading.target for reading in readings for crash in reading.crashes}
    return [(crash, named.get(id(crash)) or hinted.get(id(crash)) or "") for crash in crashes]


def read_standalone(
    stream: IO[bytes], *, passed: bool | None = None, seconds: float = 0, rule: Fuzzer | None = None, target: str = ""
) -> Log:
    """`passed` and `seconds` are the command's exit status and length, where they are known.

    `rule` describes a fuzzer with no known output. `target` is the name for runs that the log does not name.
    """
    readings: list[Reading] = []
    try:
        sections = read_log(stream, patterns_of(filter(None, [rule])))
    except LogTooLarge as error:
        sections = error.sections or [Section()]
        readings.append(Reading("unproven", Cause.LOG_TOO_LARGE, target=target))
    parts = [Part(section, _CONCLUSIONS[passed], seconds) for section in sections]
    runs = [run for section in sections for run in section.runs]
    last = next((part for part in reversed(parts) if part.section.errors), parts[-1])
    builds = Builds()
    for part in parts:
        readings += _read_part(part, target, builds)
    builds.refuse_stale({reading.target for reading in readings})
    if rule and (crashes := matched_crashes(Step("", parts), rule)):
        readings.append(Reading("crash", crashes=crashes, target=target))
    if not readings:
        readings.append(replace(_without_engine(last, runs, rule), target=target))
    whole = combine(readings)
    crashes_by_target = _with_targets(whole.crashes, readings, runs)
    return Log(whole, crashes_by_target, runs, last.section.tail, bool(last.complaints), readings)
