"""Rule 7: steps that settings describe, because their output is no known engine's."""

from collections.abc import Iterable

from ledger.logs.crash import Crash
from ledger.logs.engines import engine_called
from ledger.logs.outcome import Reading, cut_short, unexplained
from ledger.logs.runner import CONTAINER
from ledger.logs.steps import Ending, Part, Step
from ledger.model.causes import BY_EXIT_STATUS, BY_PATTERN, Cause
from ledger.model.settings import Fuzzer


def patterns_of(tables: Iterable[Fuzzer]) -> frozenset[str]:
    """What has to be looked for while a log is read."""
    return frozenset(pattern for table in tables for pattern in (table.clean, table.crash) if pattern)


def _matched(step: Step, pattern: str | None) -> list[str]:
    return [text for part in step.parts for text in part.section.matched_lines.get(pattern or "", ())]


def matched_crashes(step: Step, table: Fuzzer) -> list[Crash]:
    lines = dict.fromkeys(_matched(step, table.crash))
    return [Crash("crash", "reported by the fuzzer", text, lines=[text]) for text in lines]


def _working_parts(step: Step) -> list[Part]:
    """In a composite action, a failed set-up or upload is no failure of the fuzzer."""
    if len(step.parts) == 1:
        return step.parts
    return [part for part in step.own_parts if part.script.work]


def _hides_status(part: Part) -> bool:
    # Under continue-on-error, a container's failure leaves no trace in the log or in the API.
    if part.section.shell == CONTAINER or part.script.hides_status:
        return True
    engines = (engine_called(call.engine.engine) for call in part.script.engine_calls if call.engine)
    return any(engine.passes_after_crash for engine in engines)


def status_proves_nothing(step: Step) -> bool:
    """The step would have ended just the same if its fuzzer had failed, or hung."""
    parts = _working_parts(step)
    return any(_hides_status(part) or (part.ending is Ending.TIME_LIMIT and part.script.time_limit) for part in parts)


def _failure(part: Part) -> Reading:
    """A finding whatever its words, unless the step is a known engine's, which would have shown itself on starting."""
    script = part.script
    if script.engine_calls and not part.engine_runs and (part.complaints or not script.hides_output):
        return Reading("not-fuzzed", Cause.DID_NOT_START)
    return unexplained(part)


def read_described(step: Step, table: Fuzzer) -> Reading:
    """For a step in which no crash was reported."""
    parts = _working_parts(step)
    if not parts:
        return cut_short(step.ending) or Reading("not-fuzzed", Cause.DID_NOT_START)
    if failed := next((part for part in parts if part.ending is Ending.FAILED), None):
        return _failure(failed)
    endings = [part.ending for part in parts if part.ending is not Ending.PASSED]
    ending = next(iter(endings), Ending.PASSED)
    if ending is not Ending.TIME_LIMIT and (reading := cut_short(ending)):
        return reading
    seconds = sum(part.seconds for part in parts)
    if _matched(step, table.clean):
        return Reading("clean", engine=BY_PATTERN, seconds=seconds)
    if table.clean:
        return Reading("unproven", Cause.NO_CLEAN_LINE)
    if ending is Ending.UNKNOWN or status_proves_nothing(step):
        return Reading("unproven", Cause.STATUS_HIDDEN)
    return cut_short(ending) or Reading("clean", engine=BY_EXIT_STATUS, seconds=seconds)
