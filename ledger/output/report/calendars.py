"""The recent nights of each target, and every night of all of them together."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from ledger.output import nights
from ledger.output.nights import Calendar, Cell
from ledger.rules.assessment import Assessment
from ledger.rules.clock import Clock
from ledger.rules.records import DAY, Mark
from ledger.store.ledger import Ledger
from ledger.store.rows import SIGHTING

FEWEST_NIGHTS = 14


class Look(NamedTuple):
    symbol: str  # Differs for each meaning, so that colour adds nothing but speed.
    style: str  # One letter, since a page has thousands of cells.


_LOOKS: dict[str, Look] = {
    Mark.CLEAN: Look("\u2713", ""),
    nights.COVERED: Look("=", "c"),
    Mark.CRASH: Look("\u2715", "x"),
    nights.WAIVED_COUNTS: Look("+", "c"),
    Mark.NO_RESULT: Look("\u00b7", "u"),
    nights.UNSYNCED: Look("?", "u"),
    nights.TONIGHT: Look("", "e"),
    nights.BEFORE: Look("", "e"),
}


def look(mark: str) -> Look:
    return _LOOKS.get(mark) or Look(str(mark), "m")


@dataclass(slots=True)
class Note:
    """Why one night was not plainly clean, for all the targets that it went that way for."""

    number: int
    cell: Cell
    targets: list[str] = field(default_factory=list)


class Row(NamedTuple):
    target: str
    nights: int  # Its count on the clock.
    cells: list[tuple[Look, Note | None]]


@dataclass(frozen=True, slots=True)
class Recent:
    days: list[tuple[date, str]]  # Each with the address of its run, if it had one.
    rows: list[Row]  # Those that need attention first.
    notes: list[Note]  # Newest first.
    legend: list[tuple[Look, str]]


def recent(ledger: Ledger, clock: Clock, most_nights: int) -> Recent | None:
    assessment = ledger.assess()
    active = assessment.records.active
    if not active:
        return None
    age = (assessment.today - min(target.first for target in active.values())).days + 1
    calendar = Calendar(ledger, assessment, min(max(age, FEWEST_NIGHTS), most_nights))
    days = [calendar.first + index * DAY for index in range(calendar.length)]
    strips = dict(calendar.strips())

    def attention(name: str) -> tuple[int, int, int, str]:
        strip = strips[name]
        missed = sum(cell.missed for cell in strip.cells)
        return clock.targets[name].nights, -strip.marks.count(Mark.CRASH), -missed, name

    notes: dict[Cell, Note] = {}
    rows = []
    for name in sorted(strips, key=attention):
        by_night = {}
        for cell in strips[name].cells:
            if cell.mark != nights.TONIGHT:
                by_night[cell.night] = notes.setdefault(cell, Note(len(notes), cell))
                notes[cell].targets.append(name)
        cells = [(look(mark), by_night.get(day)) for day, mark in zip(days, strips[name].marks, strict=True)]
        rows.append(Row(name, clock.targets[name].nights, cells))

    urls = {run.night: run.url for run in assessment.records.runs if run.earns_nights}
    used = {mark for strip in strips.values() for mark in strip.marks} - {nights.TONIGHT}
    return Recent(
        days=[(day, urls.get(day, "")) for day in days],
        rows=rows,
        notes=sorted(notes.values(), key=lambda note: note.cell.night, reverse=True),
        legend=[(look(mark), meaning) for mark, meaning in nights.LEGEND.items() if mark in used],
    )


class Day(NamedTuple):
    look: Look
    finding: str = ""  # One that crashed then: a new one, if any was.


ALL_CLEAN = look(Mark.CLEAN)
SOME_MISSED = Look("!", "m")
NO_RUN = look(Mark.NO_RESULT)


def _crashes_by_night(ledger: Ledger, assessment: Assessment) -> dict[date, str]:
    crashes: dict[date, str] = {}
    for night, name in sorted(ledger.query.crash_nights(SIGHTING.on_default_branch), reverse=True):
        if name in assessment.findings:
            finding = assessment.original(assessment.findings[name])
            if night not in crashes or finding.found == night:
                crashes[night] = finding.id
    return crashes


def _looks_by_night(assessment: Assessment) -> dict[date, Look]:
    marks: dict[int, set[str]] = defaultdict(set)
    for target in assessment.records.targets.values():
        for day, mark in enumerate(target.marks, target.first.toordinal()):
            marks[day].add(mark)
    looks = {}
    for day, seen in marks.items():
        if results := seen - {Mark.NO_RESULT}:
            looks[date.fromordinal(day)] = ALL_CLEAN if results == {Mark.CLEAN} else SOME_MISSED
    return looks


def months(ledger: Ledger) -> dict[date, list[Day]]:
    """Every night since the first, by the first day of its month. Newest month first."""
    assessment = ledger.assess()
    looks = _looks_by_night(assessment)
    if not looks:
        return {}
    crashes = _crashes_by_night(ledger, assessment)
    first = min(looks)
    found: dict[date, list[Day]] = defaultdict(list)
    night = first.replace(day=1)
    while night <= max(assessment.today, first):
        if night in crashes:
            day = Day(look(Mark.CRASH), crashes[night])
        elif night in looks:
            day = Day(looks[night])
        elif night < first or night == assessment.today:
            day = Day(look(nights.BEFORE))
        elif night >= assessment.known_until:
            day = Day(look(nights.UNSYNCED))
        else:
            day = Day(NO_RUN)
        found[night.replace(day=1)].append(day)
        night += DAY
    return dict(reversed(found.items()))
