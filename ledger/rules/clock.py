"""The clock. Rules 15 to 18."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Literal

from ledger.rules.findings import Finding
from ledger.rules.history import CLEAN, CRASH, NO_RESULT, Target, cadence
from ledger.rules.records import Records

DAY = timedelta(days=1)


@dataclass(slots=True)
class Count:
    """One target's progress."""

    nights: int = 0
    since: date | None = None
    earliest: date | None = None
    began: date | None = None  # Its first counted night, before any reset.
    resets: list[date] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Event:
    date: date
    what: Literal["started", "joined", "stopped", "restarted", "reset"]
    subjects: tuple[str, ...] = ()  # Findings for a stop or restart, otherwise targets.


@dataclass(slots=True)
class Clock:
    state: Literal["waiting", "running", "stopped", "met"]
    required: int
    targets: dict[str, Count]
    nights: int = 0
    since: date | None = None
    earliest: date | None = None


def count(target: Target, start: date, today: date, every: int, max_gap: int, required: int) -> Count:
    """Any crash here is a waived one, or the clock would not be counting: its night is neither clean nor a gap."""
    result, start = Count(), max(start, target.first)
    length = (today - start).days + 1
    offset = (start - target.first).days
    nights, since, done, gaps, covered, excused = 0, 0, None, 0, -1, -1
    marks = target.marks[offset : offset + max(length, 0)].ljust(length, NO_RESULT)
    for day, mark in enumerate(marks):
        if mark == CRASH:
            excused = day + every - 1
        elif mark == CLEAN or day <= covered:
            if mark == CLEAN:
                covered = day + every - 1
            if not nights:
                since, result.began = day, result.began or start + day * DAY
            nights, gaps = nights + 1, 0
            if nights == required:
                done = day
        elif nights and excused < day < length - 1:
            gaps += 1
            if gaps > max_gap:
                nights, gaps, done = 0, 0, None
                result.resets.append(start + day * DAY)
    today_is_spent = bool(marks) and (marks[-1] == CRASH or covered >= length - 1)
    result.nights, result.since = nights, start + since * DAY if nights else None
    result.earliest = today + (required - nights + today_is_spent) * DAY if done is None else start + (done + 1) * DAY
    return result


def _counts(records: Records, start: date, today: date) -> dict[str, Count]:
    counts, restored = {}, records.restored
    for name, target in records.active.items():
        every, max_gap = cadence(records.settings, name, {lane.workflow for lane in target.lanes})
        begin = max(start, restored[name] + DAY) if name in restored else start
        counts[name] = count(target, begin, today, every, max_gap, records.settings.weeks * 7)
    return counts


def read_clock(records: Records, findings: Iterable[Finding], today: date) -> Clock:
    findings, required = list(findings), records.settings.weeks * 7
    if any(finding.blocks for finding in findings):
        return Clock("stopped", required, {name: Count() for name in records.active})
    restart = max((finding.proof.date for finding in findings if finding.proof), default=date.min)
    counts = _counts(records, restart, today)
    clock = Clock("waiting", required, counts, min((each.nights for each in counts.values()), default=0))
    clock.earliest = max((each.earliest for each in counts.values() if each.earliest), default=None)
    if clock.nights and clock.earliest:
        clock.state = "met" if today >= clock.earliest else "running"
        clock.since = max(each.since for each in counts.values() if each.since)
    return clock


def _stops(findings: Iterable[Finding]) -> list[tuple[date, date, list[str]]]:
    """The stretches in which something blocked, with the findings that did. An open stretch ends at date.max."""
    spans = sorted(
        (
            finding.found or (finding.proof.date if finding.proof else date.min),
            finding.proof.date if finding.proof else date.max,
            finding.id,
        )
        for finding in findings
        if finding.blocks or finding.proof
    )
    stops: list[tuple[date, date, list[str]]] = []
    for start, end, name in spans:
        if stops and start <= stops[-1][1]:
            stops[-1][2].append(name)
            stops[-1] = stops[-1][0], max(end, stops[-1][1]), stops[-1][2]
        else:
            stops.append((start, end, [name]))
    return stops


def _while_running(records: Records, start: date, end: date) -> list[Event]:
    counts, events = _counts(records, start, end), defaultdict[tuple[date, bool], list[str]](list)
    first = min((each.began for each in counts.values() if each.began), default=None)
    for name, each in counts.items():
        if first and each.began and records.history.targets[name].first > first:
            events[each.began, False].append(name)
        for day in each.resets:
            events[day, True].append(name)
    started = [Event(first, "started")] if first and start == date.min else []
    return started + [
        Event(day, "reset" if reset else "joined", tuple(names)) for (day, reset), names in sorted(events.items())
    ]


def events(records: Records, findings: Iterable[Finding], today: date, most: int) -> list[Event]:
    """The last `most` things that happened to the clock, oldest first."""
    stops, found, end = _stops(findings), list[Event](), today
    while stops and len(found) < most:
        stopped, restarted, names = stops.pop()
        if restarted != date.max:
            found[:0] = [Event(restarted, "restarted", tuple(names)), *_while_running(records, restarted, end)]
        if stopped == date.min:
            return found[-most:]
        found.insert(0, Event(stopped, "stopped", tuple(names)))
        end = stopped - DAY
    if len(found) < most:
        found[:0] = _while_running(records, date.min, end)
    return found[-most:]
