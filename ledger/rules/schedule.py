"""Rule 14, and how often a workflow is meant to run."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from statistics import median_low
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

LATE = timedelta(hours=12)


@dataclass(frozen=True, slots=True)
class Cron:
    expression: str
    timezone: str = "UTC"

    def before(self, moment: datetime) -> Iterator[datetime]:
        """Slots at or before the moment, latest first. GitHub does not run a schedule that it cannot read."""
        with suppress(CronSimError, KeyError, ValueError, OSError):
            zone = UTC if self.timezone == "UTC" else ZoneInfo(self.timezone)
            for slot in CronSim(self.expression, (moment + timedelta(seconds=1)).astimezone(zone), reverse=True):
                yield slot.astimezone(UTC)


def night_of(created: datetime, crons: Sequence[Cron]) -> date:
    """Runs start late, never early, so only earlier slots are candidates."""
    slots = [slot for cron in crons if (slot := next(cron.before(created), None)) and created - slot <= LATE]
    return max(slots, default=created).astimezone(UTC).date()


def cadence(crons: Sequence[Cron], now: datetime) -> tuple[int, int]:
    """`every` and `max_gap` for a schedule, from its last 400 days."""
    days = set()
    for cron in crons:
        moment = now
        while (slot := next(cron.before(moment), None)) and now - slot < timedelta(days=400):
            days.add(slot.date())
            moment = slot.replace(hour=0, minute=0) - timedelta(minutes=1)
    gaps = [(later - earlier).days for earlier, later in pairwise(sorted(days))] or [1]
    every = min(median_low(gaps), 366)
    return every, min(max(3, max(gaps) - (every == 1)), 366)
