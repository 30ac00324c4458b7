"""The clock. Rules 15 to 18."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from ledger.rules.cadence import Cadence, cadence
from ledger.rules.records import DAY, Finding, Mark, Records, Target

# Any crash in the count is a waived one, or the clock would not be counting.
_EARNING = re.compile(f"[{Mark.CLEAN}{Mark.FUZZED_AND_CRASHED}]+")


@dataclass(slots=True)
class Count:
    """One target's progress."""

    nights: int = 0
    since: date | None = None
    earliest: date | None = None  # The day after its last needed night, if every night from today is clean.
    began: date | None = None  # Its first counted night, before any reset.
    resets: list[date] = field(default_factory=list)
    gap: int = 0  # Uncovered nights in a row, up to yesterday.


@dataclass(slots=True)
class Clock:
    state: Literal["waiting", "running", "stopped", "met"]
    required: int
    targets: dict[str, Count]
    nights: int = 0
    since: date | None = None
    earliest: date | None = None

    @property
    def behind(self) -> list[str]:
        """The targets with the lowest count."""
        return [name for name, count in self.targets.items() if count.nights == self.nights]


def _covered_stretches(marks: str, every: int) -> Iterator[range]:
    covered_until = 0
    for found in _EARNING.finditer(marks):
        stretch = range(max(found.start(), covered_until), min(found.end() + every - 1, len(marks)))
        covered_until = stretch.stop
        yield stretch


def count(target: Target, start: date, today: date, pace: Cadence, required: int) -> Count:
    """Days are numbered from `start`."""
    start = max(start, target.first)
    length = max((today - start).days + 1, 0)
    offset = (start - target.first).days
    marks = target.marks[offset : offset + length].ljust(length, Mark.NO_RESULT)
    progress = Count()
    covered_until = 0

    def pass_gap(until: int) -> None:
        progress.gap = max(until - covered_until, 0)
        if progress.nights and progress.gap > pace.max_gap:
            progress.resets.append(start + (covered_until + pace.max_gap) * DAY)
            progress.nights = 0
            progress.since = None
            progress.earliest = None

    for stretch in _covered_stretches(marks, pace.every):
        pass_gap(stretch.start)
        progress.since = progress.since or start + stretch.start * DAY
        progress.began = progress.began or progress.since
        missing = required - progress.nights
        if 0 < missing <= len(stretch):
            progress.earliest = start + (stretch.start + missing) * DAY
        progress.nights += len(stretch)
        covered_until = stretch.stop
    # Today is never a gap.
    pass_gap(length - 1)
    if not progress.earliest:
        today_is_spent = bool(marks) and (covered_until == length or marks[-1] == Mark.CRASH)
        first_chance = today + DAY if today_is_spent else today
        progress.earliest = first_chance + max(required - progress.nights, 0) * DAY
    return progress


def counts(records: Records, start: date, today: date) -> dict[str, Count]:
    found = {}
    for name, target in records.active.items():
        begin = start
        if restored := records.rulings.restored.get(name):
            begin = max(start, restored.date + DAY)
        pace = cadence(records.settings, name, target.workflows)
        found[name] = count(target, begin, today, pace, records.settings.weeks * 7)
    return found


def read_clock(records: Records, findings: Iterable[Finding], today: date) -> Clock:
    required = records.settings.weeks * 7
    restart = date.min
    for finding in findings:
        if finding.blocks:
            return Clock("stopped", required, {name: Count() for name in records.active})
        restart = max(restart, finding.fixed or date.min)
    clock = Clock("waiting", required, counts(records, restart, today))
    progress = clock.targets.values()
    clock.nights = min((each.nights for each in progress), default=0)
    clock.earliest = max((each.earliest for each in progress if each.earliest), default=None)
    if clock.nights and clock.earliest:
        clock.state = "met" if today >= clock.earliest else "running"
        clock.since = max(each.since for each in progress if each.since)
    return clock
