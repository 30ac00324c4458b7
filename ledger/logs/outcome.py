"""Rules 1 to 4: what one pass of an engine proves."""

import re
from dataclasses import dataclass, field

from ledger.logs.crash import Crash
from ledger.logs.stacks import first_stack
from ledger.logs.shell import budget
from ledger.logs.steps import Step
from ledger.logs.transcript import EngineRun
from ledger.model.base import Named, Outcome


@dataclass(slots=True)
class Reading:
    outcome: Outcome
    reason: str = ""
    crashes: list[Crash] = field(default_factory=list)
    engine: str = ""
    seconds: float = 0
    executions: int | None = None
    coverage: int | None = None
    target: str = ""
    place: int = 0  # Among the job's targets. Unlike the name, settings do not change it.
    named: Named = "log"
    scope: str = ""
    step: str = ""
    replay: bool = False
    patterns: tuple[str, ...] | None = None


def unexplained(step: Step) -> Reading:
    lines = [text for text in step.section.tail[-25:] if not text.startswith("##[endgroup]")]
    crash = Crash("unexplained", "fuzzing failed", "the log gives no recognised reason", lines=lines)
    if first_stack(lines) or any(re.match(r"Base64: |(READ|WRITE) of size", text) for text in lines):
        # Part of a report that a script filtered. It may be a memory error's, so it gets a restricted kind.
        crash = Crash("crash", "crash", frames=first_stack(lines), lines=lines)
    return Reading("crash", "the fuzzing step failed", [crash])


def _window(step: Step, each: EngineRun) -> tuple[float, float] | None:
    """From the end of the pass before to the start of the next: all that a `timeout` around it could measure."""
    passes = step.section.runs
    index = next(index for index, other in enumerate(passes) if other is each)
    before = passes[index - 1].ended_at or passes[index - 1].progress_at if index else step.section.began
    after = passes[index + 1].began if index + 1 < len(passes) else step.section.ended
    return (before, after) if before and after else None


def _hit_limit(step: Step, each: EngineRun) -> bool:
    """A process that is killed says nothing, so only the time can tell a limit from the out-of-memory killer."""
    if step.timed_out and each is step.section.runs[-1]:
        return True
    window = _window(step, each)
    return bool(step.limit and window and window[1] - window[0] >= step.limit * 0.95)


def _overran(step: Step, each: EngineRun) -> bool:
    """A limit that only guards against a hang is not the planned end of the fuzzing."""
    window, planned = _window(step, each), budget(step.section.script, step.section.env)
    return bool(window and planned and each.began and (each.ended_at or window[1]) - each.began > planned * 1.05 + 10)


def _seconds_until_stopped(step: Step, each: EngineRun) -> float:
    """libFuzzer reports at every doubling, so more than twice the time of the last report is a stall, not fuzzing."""
    window = _window(step, each)
    if not (each.began and each.progress_at and window):
        return each.seconds
    return max(each.seconds, min((each.ended_at or window[1]) - each.began, 2 * (each.progress_at - each.began)))


def _judge(step: Step, each: EngineRun) -> Reading:
    if each.crashes or (each.suspect and not each.end):
        return Reading("crash", crashes=each.crashes or ([each.suspect] if each.suspect else []))
    if each.mode == "refused":
        return Reading("not-fuzzed", "the engine did not start, or found no such target")
    if each.mode == "replay" or (each.end == "finished" and not each.fuzzed and not each.end_in_doubt):
        return Reading("not-fuzzed", "no new input was tried", replay=True)
    if each.exited_with_error and not step.trouble:
        return unexplained(step)
    is_last = each is step.section.runs[-1]
    stopped = each.end == "stopped"
    if each.end == "finished" and not each.end_in_doubt:
        if (
            each.tells_interruption
            or not is_last
            or step.passed
            or not (step.cut_off or (step.failed and step.limit) or step.timed_out)
        ):
            return Reading("clean", seconds=each.seconds)
        stopped = True
    if stopped or _hit_limit(step, each):
        if _overran(step, each):
            return Reading("unproven", "the engine outlived its own time budget and had to be stopped")
        if step.passed and each.fuzzed and not each.end_in_doubt:
            return Reading("clean", "stopped by the workflow's time limit", seconds=_seconds_until_stopped(step, each))
        return Reading("interrupted", "the engine was stopped before it was done")
    if trouble := step.trouble:
        return Reading(*trouble)
    if step.failed:
        return unexplained(step)
    return Reading("unproven" if step.passed else "interrupted", "the engine's output does not show how it ended")


def read_pass(step: Step, each: EngineRun) -> Reading:
    reading = _judge(step, each)
    reading.engine, reading.executions, reading.coverage = each.engine, each.executions, each.coverage
    reading.seconds, reading.scope = reading.seconds or each.seconds, each.scope
    return reading


def _repeats(crash: Crash, other: Crash) -> bool:
    """Whether a report with no stack only announces `other`, as a tally or a line ahead of a replay does."""
    if crash.kind == "unexplained":
        return other.kind != "unexplained"
    general = crash.kind == "crash" and other.kind not in ("timeout", "oom", "undefined", "unexplained")
    closer = not other.has_no_location or (
        crash.what == crash.kind and not crash.input_name and (other.what != other.kind or bool(other.input_name))
    )
    alike = crash.kind == other.kind and crash.what in (other.what, crash.kind)
    return crash.has_no_location and closer and (general or alike)


def distinct(crashes: list[Crash]) -> list[Crash]:
    kept = []
    for crash in crashes:
        fuller = next((other for other in crashes if other is not crash and _repeats(crash, other)), None)
        if fuller is None:
            kept.append(crash)
        elif not fuller.input_name:
            fuller.input_name, fuller.data = crash.input_name, crash.data
    return kept or crashes


def combine(readings: list[Reading]) -> Reading:
    """One outcome from several passes. A replay beside real fuzzing is no fault; any other shortfall is."""
    if len(readings) == 1 and len(readings[0].crashes) < 2:
        return readings[0]
    order = ("crash", "interrupted", "unproven", "not-fuzzed", "clean")
    worst = min(readings, key=lambda reading: (reading.replay, order.index(reading.outcome)))
    # A log that is printed twice, or whose end is shown again in a summary, was still fuzzed once.
    passes = {(reading.executions, reading.seconds) for reading in readings if reading.outcome == "clean"}
    worst.crashes = distinct([crash for reading in readings for crash in reading.crashes])
    if worst.outcome == "clean":
        worst.seconds = sum(seconds for _, seconds in passes)
        worst.executions = sum(executions or 0 for executions, _ in passes) or None
    return worst
