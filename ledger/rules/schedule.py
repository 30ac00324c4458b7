"""Rules 14 and 15: the night that a run belongs to, and how often a workflow is meant to run."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from statistics import median_low
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

LATE = timedelta(hours=12)
USUAL_GAP = 3
# One run of a rarer schedule must not stand for a month of fuzzing, unless a person writes that into the settings.
MOST_NIGHTS = 7


@dataclass(frozen=True, slots=True)
class Cron:
    expression: str
    timezone: str = "UTC"

    def slot_before(self, moment: datetime) -> datetime | None:
        """The latest at or before the moment. GitHub does not run a schedule that it cannot read."""
        try:
            zone = UTC if self.timezone == "UTC" else ZoneInfo(self.timezone)
            just_after = (moment + timedelta(seconds=1)).astimezone(zone)
            return next(CronSim(self.expression, just_after, reverse=True)).astimezone(UTC)
        except (CronSimError, StopIteration, KeyError, ValueError, OSError):
            return None


def night_of(created: datetime, crons: Sequence[Cron]) -> date:
    """Runs start late, never early, so only earlier slots are candidates."""
    slots = (cron.slot_before(created) for cron in crons)
    recent = [slot for slot in slots if slot and created - slot <= LATE]
    return max(recent, default=created).astimezone(UTC).date()


def days_between_runs(crons: Sequence[Cron], now: datetime) -> list[int]:
    """Over the last two years."""
    days = set()
    for cron in crons:
        slot = cron.slot_before(now)
        while slot and now - slot < timedelta(days=732):
            days.add(slot.date())
            slot = cron.slot_before(slot.replace(hour=0, minute=0) - timedelta(minutes=1))
    return [(later - earlier).days for earlier, later in pairwise(sorted(days))] or [1]


def cadence(crons: Sequence[Cron], now: datetime) -> tuple[int, int]:
    """`every` and `max_gap` for a schedule."""
    gaps = days_between_runs(crons, now)
    every = median_low(gaps)
    # A nightly schedule's longest rest must not reset the count. A rarer one may miss one whole run.
    longest = max(gaps) - 1 if every == 1 else max(gaps)
    return min(every, MOST_NIGHTS), min(max(USUAL_GAP, longest), MOST_NIGHTS)
