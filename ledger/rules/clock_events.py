"""What has happened to the clock."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Literal

from ledger.rules.clock import counts
from ledger.rules.records import DAY, Finding, Records

Happening = Literal["started", "joined", "stopped", "restarted", "reset"]


@dataclass(frozen=True, slots=True)
class Event:
    date: date
    what: Happening
    subjects: tuple[str, ...] = ()  # Findings for a stop or restart, otherwise targets.


@dataclass(slots=True)
class _Stop:
    """A stretch in which something blocked."""

    start: date  # date.min if nobody knows when.
    end: date  # date.max while it lasts.
    findings: list[str]


def _stops(findings: Iterable[Finding]) -> list[_Stop]:
    spans = sorted(
        (finding.found or finding.fixed or date.min, finding.fixed or date.max, finding.id)
        for finding in findings
        if finding.blocks or finding.fixed
    )
    stops: list[_Stop] = []
    for start, end, name in spans:
        if stops and start <= stops[-1].end:
            stops[-1].end = max(end, stops[-1].end)
            stops[-1].findings.append(name)
        else:
            stops.append(_Stop(start, end, [name]))
    return stops


def _while_running(records: Records, start: date, end: date) -> list[Event]:
    progress = counts(records, start, end)
    first = min((each.began for each in progress.values() if each.began), default=None)
    subjects: dict[tuple[date, Happening], list[str]] = defaultdict(list)
    for name, each in progress.items():
        if first and each.began and records.targets[name].first > first:
            subjects[each.began, "joined"].append(name)
        for day in each.resets:
            subjects[day, "reset"].append(name)
    found = [Event(day, what, tuple(names)) for (day, what), names in sorted(subjects.items())]
    if first and start == date.min:
        found.insert(0, Event(first, "started"))
    return found


def events(records: Records, findings: Iterable[Finding], today: date, most: int) -> list[Event]:
    """The last `most` of them, oldest first."""
    found: list[Event] = []
    end = today
    for stop in reversed(_stops(findings)):
        names = tuple(stop.findings)
        if stop.end != date.max:
            found = [Event(stop.end, "restarted", names), *_while_running(records, stop.end, end), *found]
        if stop.start == date.min or len(found) >= most:
            return found[-most:]
        found.insert(0, Event(stop.start, "stopped", names))
        end = stop.start - DAY
    if len(found) < most:
        found = [*_while_running(records, date.min, end), *found]
    return found[-most:]
