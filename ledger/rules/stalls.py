"""Why the clock is not moving, so that the advice fits the cause."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from itertools import pairwise

from ledger.rules.cadence import cadence
from ledger.rules.clock import Clock
from ledger.rules.records import Mark, Night, Records, Target

_HAS_A_RESULT = re.compile(f"[^{Mark.NO_RESULT}]")
RECENT_RESULTS = 3  # So many results show how often a target runs.


class Stalled(StrEnum):
    MISSED = "missed"  # Its latest night did not count.
    RUNS_RARELY = "runs-rarely"  # Less often than `every` says.
    RENAMED = "renamed"  # It seems so: another target began as it vanished.
    VANISHED = "vanished"
    OTHER_EVENT = "other-event"  # There is no target, since what fuzzes is not in `nights_from`.


@dataclass(frozen=True, slots=True)
class Stall:
    why: Stalled
    target: str = ""
    night: Night | None = None  # For MISSED.
    interval: int = 0  # For RUNS_RARELY, in nights.
    other: str = ""  # The new target for RENAMED, or the event.


def _interval(target: Target) -> int | None:
    """The least number of nights between its latest results."""
    latest = [found.start() for found in _HAS_A_RESULT.finditer(target.marks[-400:])][-RECENT_RESULTS:]
    if len(latest) < RECENT_RESULTS:
        return None
    return min(later - earlier for earlier, later in pairwise(latest))


def _stall(records: Records, target: Target, today: date) -> Stall | None:
    every = cadence(records.settings, target.name, target.workflows).every
    silent_for = (today - target.last).days
    interval = _interval(target)
    if interval and interval > every and silent_for <= interval:
        return Stall(Stalled.RUNS_RARELY, target.name, interval=interval)
    if silent_for > every:
        successors = [each.name for each in records.active.values() if 0 < (each.first - target.last).days <= every]
        if len(successors) == 1:
            return Stall(Stalled.RENAMED, target.name, other=successors[0])
        return Stall(Stalled.VANISHED, target.name)
    night = records.last_misses.get(target.name)
    if night and night.mark != Mark.FUZZED_AND_CRASHED:
        return Stall(Stalled.MISSED, target.name, night)
    return None


def stalls(records: Records, clock: Clock, today: date) -> list[Stall]:
    if clock.state in ("met", "stopped"):
        return []
    if not clock.targets:
        events = Counter(
            run.event for run in records.runs if run.fuzzed and run.default_branch and not run.earns_nights
        )
        return [Stall(Stalled.OTHER_EVENT, other=event) for event, _ in events.most_common(1)]
    found = (_stall(records, records.targets[name], today) for name in clock.behind)
    return [stall for stall in found if stall]
