"""Rules 1 to 4: what one run of an engine proves."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ledger.logs.complaints import says_machine_trouble
from ledger.logs.crash import Crash
from ledger.logs.engines import partial_report
from ledger.logs.steps import Ending, Part
from ledger.logs.transcript import EngineRun
from ledger.model.base import Named, Outcome
from ledger.model.causes import Cause


@dataclass(slots=True)
class Reading:
    """What a log shows of one target. The fields are those of `Result`, which says what each means."""

    outcome: Outcome
    cause: Cause | None = None
    crashes: list[Crash] = field(default_factory=list)
    target: str = ""
    named: Named = "log"
    scope: str = ""
    step: str = ""
    engine: str = ""
    seconds: float = 0
    executions: int | None = None
    coverage: int | None = None
    start_coverage: int | None = None
    loaded: int | None = None
    kept: int | None = None
    max_len: int | None = None
    seed_folders: list[str] = field(default_factory=list)  # As the step would spell them.
    place: int = 0  # Among the job's targets. Sightings' keys use it, since settings change the name.

    @property
    def is_replay(self) -> bool:
        return self.cause is Cause.REPLAY_ONLY


_CUT_SHORT: dict[Ending, tuple[Outcome, Cause]] = {
    Ending.SKIPPED: ("not-fuzzed", Cause.STEP_SKIPPED),
    Ending.CANCELLED: ("interrupted", Cause.CANCELLED),
    Ending.RUNNER_LOST: ("interrupted", Cause.RUNNER_LOST),
    Ending.STOPPED_FROM_OUTSIDE: ("interrupted", Cause.STOPPED_FROM_OUTSIDE),
    Ending.TIME_LIMIT: ("interrupted", Cause.TIMED_OUT),
}
_WORST_FIRST: tuple[Outcome, ...] = ("crash", "interrupted", "unproven", "not-fuzzed", "clean")
_SUREST_FIRST: tuple[Named, ...] = ("log", "job", "aside")


def cut_short(ending: Ending) -> Reading | None:
    """For a step that something other than itself kept from its end."""
    if ending not in _CUT_SHORT:
        return None
    return Reading(*_CUT_SHORT[ending])


def unexplained(part: Part) -> Reading:
    lines = [text for text in part.section.tail[-25:] if not text.startswith("##[endgroup]")]
    crash = partial_report(lines)
    if crash is None:
        crash = Crash("unexplained", "fuzzing failed", "the log gives no recognised reason", lines=lines)
    return Reading("crash", Cause.FAILED, [crash])


def had_machine_trouble(part: Part) -> bool:
    return any(map(says_machine_trouble, part.section.tail[-12:]))


def failure(part: Part) -> Reading:
    """For a known engine's step that failed: a finding, unless another tool owns up to it.

    Once the engine runs inputs, any words may be the target's own.
    """
    if any((run.fuzzed or run.loaded) and run.mode == "fuzz" and not run.end for run in part.engine_runs):
        return unexplained(part)
    if had_machine_trouble(part):
        return Reading("interrupted", Cause.STOPPED_FROM_OUTSIDE)
    if part.complaints:
        return Reading("not-fuzzed", Cause.DID_NOT_START)
    return unexplained(part)


def only_replayed(run: EngineRun) -> bool:
    return run.mode == "replay" or (run.mode == "fuzz" and run.end == "finished" and not run.fuzzed)


@dataclass(frozen=True, slots=True)
class Turn:
    """One run of an engine within its step."""

    part: Part
    run: EngineRun
    is_last: bool
    # From the end of the run before to the start of the next: all that a `timeout` around it could measure.
    opened: float | None
    closed: float | None

    @property
    def reached_limit(self) -> bool:
        """A process that is killed says nothing, so only the time can tell a limit from the out-of-memory killer."""
        if self.is_last and self.part.ending is Ending.TIME_LIMIT:
            return True
        limit = self.part.script.time_limit
        return bool(limit and self.opened and self.closed and self.closed - self.opened >= limit * 0.95)

    @property
    def elapsed(self) -> float:
        ended = self.run.ended_at or self.closed
        if not self.run.began or not ended:
            return 0
        return ended - self.run.began

    @property
    def overran(self) -> bool:
        """A limit that only guards against a hang is not the planned end of the fuzzing."""
        budget = self.part.script.budget
        return budget is not None and self.elapsed > budget * 1.05 + 10

    @property
    def seconds_until_stopped(self) -> float:
        """libFuzzer reports at every doubling, so more than twice the time of the last report is a stall."""
        run = self.run
        if not run.began or not run.progress_at:
            return run.seconds
        return max(run.seconds, min(self.elapsed, 2 * (run.progress_at - run.began)))

    @property
    def finished(self) -> bool:
        """It came to its own end. An engine that says the same when interrupted needs the step's word too."""
        run = self.run
        if run.end != "finished" or run.end_in_doubt:
            return False
        return run.tells_interruption or not self.is_last or self.part.ending not in _CUT_SHORT


def turns(part: Part) -> list[Turn]:
    runs = part.engine_runs
    openings = [part.section.began, *(run.ended_at or run.progress_at for run in runs)]
    closings = [*(run.began for run in runs[1:]), part.section.ended]
    return [
        Turn(part, run, run is runs[-1], opened, closed)
        for run, opened, closed in zip(runs, openings, closings, strict=False)
    ]


def _was_stopped(turn: Turn) -> Reading:
    """The engine says that it was stopped, or it fell silent as its time ran out."""
    run = turn.run
    ending = turn.part.ending
    if turn.overran:
        return Reading("unproven", Cause.OVERRAN)
    # A script that passes after stopping its engine meant to stop it, whether or not we can see its limit.
    planned = turn.reached_limit or ending is Ending.PASSED
    if planned and run.fuzzed and not run.end_in_doubt and (ending is not Ending.FAILED or run.end or not turn.is_last):
        return Reading("clean", Cause.TIME_LIMIT, seconds=turn.seconds_until_stopped)
    return cut_short(ending) or Reading("interrupted", Cause.STOPPED_EARLY)


def _judge(turn: Turn) -> Reading:
    run = turn.run
    part = turn.part
    if run.crashes:
        return Reading("crash", crashes=list(run.crashes))
    if run.suspect and not run.end:
        return Reading("crash", crashes=[run.suspect])
    if run.mode == "refused":
        return Reading("not-fuzzed", Cause.REFUSED)
    if only_replayed(run) and not run.end_in_doubt:
        return Reading("not-fuzzed", Cause.REPLAY_ONLY)
    if run.exited_with_error and not (turn.is_last and part.ending in _CUT_SHORT):
        return failure(part)
    if turn.finished:
        return Reading("clean")
    said_so = run.end == "stopped" or (run.end == "finished" and not run.end_in_doubt)
    if said_so or turn.reached_limit:
        return _was_stopped(turn)
    if part.ending is Ending.FAILED:
        return failure(part)
    if part.ending is Ending.UNKNOWN:
        return Reading("interrupted", Cause.NO_END)
    return cut_short(part.ending) or Reading("unproven", Cause.NO_END)


def read_turn(turn: Turn) -> Reading:
    run = turn.run
    reading = _judge(turn)
    return replace(
        reading,
        engine=run.engine,
        scope=run.scope,
        seconds=reading.seconds or run.seconds,
        executions=run.executions,
        coverage=run.coverage,
        start_coverage=run.start_coverage,
        loaded=run.loaded,
        kept=run.kept,
        max_len=run.max_len,
    )


def _announces(crash: Crash, other: Crash) -> bool:
    """Whether a report with no stack only announces `other`, as a tally or a line ahead of a replay does."""
    if crash.kind == "unexplained":
        return other.kind != "unexplained"
    if not crash.has_no_location:
        return False
    is_bare_tally = crash.what == crash.kind and not crash.input_name
    other_says_more = other.what != other.kind or bool(other.input_name)
    if other.has_no_location and not (is_bare_tally and other_says_more):
        return False
    if crash.kind == "crash" and other.kind not in ("timeout", "oom", "undefined", "unexplained"):
        return True
    return crash.kind == other.kind and crash.what in (other.what, crash.kind)


def distinct(crashes: Sequence[Crash]) -> list[Crash]:
    kept = []
    for crash in crashes:
        fuller = next((other for other in crashes if other is not crash and _announces(crash, other)), None)
        if fuller is None:
            kept.append(crash)
        elif not fuller.input_name:
            fuller.input_name = crash.input_name
            fuller.data = crash.data
    return kept or list(crashes)


def _most(figures: Sequence[int | None]) -> int | None:
    return max((figure for figure in figures if figure is not None), default=None)


def combine(readings: Sequence[Reading]) -> Reading:
    """One outcome from several runs. A replay beside real fuzzing is no fault; any other shortfall is."""
    real = [reading for reading in readings if not reading.is_replay] or readings
    worst = min(real, key=lambda reading: _WORST_FIRST.index(reading.outcome))
    # A log that is printed twice, or whose end is shown again in a summary, was still fuzzed once.
    efforts = {(reading.executions or 0, reading.seconds) for reading in real}
    return replace(
        worst,
        crashes=distinct([crash for reading in readings for crash in reading.crashes]),
        seconds=sum(seconds for _, seconds in efforts),
        executions=sum(executions for executions, _ in efforts) or None,
        coverage=_most([reading.coverage for reading in real]),
        kept=_most([reading.kept for reading in real]),
        max_len=min((reading.max_len for reading in real if reading.max_len), default=None),
        seed_folders=sorted({folder for reading in real for folder in reading.seed_folders}),
    )


def _of_one_target(group: Sequence[Reading], place: int) -> Reading:
    shown = group
    # A twin step that was skipped, or one that only handles the engine's files, takes nothing from what it showed.
    if any(reading.engine for reading in group):
        shown = [reading for reading in group if reading.engine or reading.crashes]
    combined = combine(shown)
    combined.place = place
    combined.named = min((reading.named for reading in group), key=_SUREST_FIRST.index)
    return combined


def per_target(readings: Sequence[Reading]) -> list[Reading]:
    """One for each target, in the order in which they first appear. Packages may each have a target of one name."""
    scopes: dict[str, set[str]] = defaultdict(set)
    for reading in readings:
        if reading.scope:
            scopes[reading.target].add(reading.scope)
    groups: dict[tuple[str, str], list[Reading]] = defaultdict(list)
    for reading in readings:
        # A run that ended early may not have printed its package.
        if len(scopes[reading.target]) == 1:
            (reading.scope,) = scopes[reading.target]
        groups[reading.target, reading.scope].append(reading)
    return [_of_one_target(group, place) for place, group in enumerate(groups.values())]
