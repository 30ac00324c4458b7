"""Each target's nights: a mark that needs no colour, and the reason in words."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from ledger.output.words.nights import night_reason
from ledger.rules import completeness
from ledger.rules.assessment import Assessment
from ledger.rules.cadence import cadence
from ledger.rules.records import DAY, Finding, Mark, Night, Run, Target
from ledger.store.ledger import Ledger
from ledger.store.rows import NIGHT, SIGHTING
from ledger.text import some

# Marks that only a calendar has.
COVERED = "="
WAIVED = "w"
WAIVED_COUNTS = "+"
UNSYNCED = "?"
TONIGHT = "_"
BEFORE = " "
LEGEND: dict[str, str] = {
    Mark.CLEAN: "clean",
    COVERED: "covered",
    Mark.CRASH: "crash",
    WAIVED: "waived crash",
    WAIVED_COUNTS: "fuzzed long enough, with a waived crash",
    Mark.NOT_FUZZED: "not fuzzed",
    Mark.INTERRUPTED: "interrupted",
    Mark.UNPROVEN: "unproven",
    Mark.FELL_SHORT: "fell short",
    Mark.NO_RESULT: "no run",
    UNSYNCED: "not synced",
    TONIGHT: "to come",
}
_NOT_MISSED = (Mark.CLEAN, COVERED, WAIVED_COUNTS, TONIGHT, BEFORE)


class Cell(NamedTuple):
    """A night that was anything but plainly clean."""

    night: date
    mark: str
    reason: str = ""
    url: str = ""
    findings: tuple[str, ...] = ()

    @property
    def missed(self) -> bool:
        return self.mark not in _NOT_MISSED

    @property
    def why(self) -> str:
        label = LEGEND.get(self.mark, "")
        if self.mark == Mark.FELL_SHORT or not self.reason:
            return self.reason or label
        return f"{label}: {self.reason}"


@dataclass(frozen=True, slots=True)
class Strip:
    marks: str  # One for each night.
    cells: list[Cell]


class Calendar:
    """The last `length` nights, today included."""

    def __init__(self, ledger: Ledger, assessment: Assessment, length: int) -> None:
        self.records = assessment.records
        self.today = assessment.today
        self.length = length
        self.first = self.today - (length - 1) * DAY
        self._reach = completeness.reach(self.records) or date.min
        self._unread = {each.night for each in completeness.unread(self.records)}
        self._runs = {(run.run, run.attempt): run for run in self.records.runs if run.night >= self.first}
        self._nightly = {(run.workflow, run.night): run for run in self._runs.values() if run.earns_nights}
        query = ledger.query
        self._misses = {(each.target, each.night): each for each in query.nights(self.first, NIGHT.mark != Mark.CLEAN)}
        self._crashed: dict[tuple[str, date], dict[str, Finding]] = defaultdict(dict)
        for sighting in query.sightings(SIGHTING.date >= self.first, SIGHTING.on_default_branch):
            finding = assessment.original(assessment.findings[sighting.finding])
            self._crashed[sighting.target, sighting.date][finding.id] = finding

    def run_on(self, target: Target, night: date) -> Run | None:
        for job in target.jobs:
            if run := self._nightly.get((job.workflow, night)):
                return run
        return None

    def _crash(self, miss: Night, url: str) -> Cell:
        findings = self._crashed[miss.target, miss.night]
        mark: str = Mark.CRASH
        if all(finding.is_waived for finding in findings.values()):
            mark = WAIVED_COUNTS if miss.mark == Mark.FUZZED_AND_CRASHED else WAIVED
        return Cell(miss.night, mark, some(findings), url, tuple(findings))

    def _without_a_result(self, target: Target, night: date) -> Cell:
        if night == self.today:
            return Cell(night, TONIGHT)
        if night > self._reach or night in self._unread:
            return Cell(night, UNSYNCED)
        run = self.run_on(target, night)
        if not run:
            return Cell(night, Mark.NO_RESULT)
        reason = "the run had no job for it" if run.finished else "the run had not finished"
        return Cell(night, Mark.NOT_FUZZED, reason, run.url)

    def _cell(self, target: Target, night: date, every: int) -> Cell:
        miss = self._misses.get((target.name, night))
        url = ""
        if miss and (run := self._runs.get((miss.run, miss.attempt))):
            url = run.url
        if miss and miss.mark in (Mark.CRASH, Mark.FUZZED_AND_CRASHED):
            return self._crash(miss, url)
        earlier = (target.mark(night - back * DAY) for back in range(1, every))
        if any(mark in (Mark.CLEAN, Mark.FUZZED_AND_CRASHED) for mark in earlier):
            return Cell(night, COVERED, "by an earlier clean run", url)
        if miss:
            return Cell(night, miss.mark, night_reason(miss), url)
        return self._without_a_result(target, night)

    def strip(self, target: Target) -> Strip:
        every = cadence(self.records.settings, target.name, target.workflows).every
        offset = (self.first - target.first).days
        stored = BEFORE * -offset + target.marks[max(offset, 0) :]
        marks = list(stored[: self.length].ljust(self.length, Mark.NO_RESULT))
        cells = []
        for index, mark in enumerate(marks):
            if mark not in (Mark.CLEAN, BEFORE):
                cells.append(self._cell(target, self.first + index * DAY, every))
                marks[index] = cells[-1].mark
        return Strip("".join(marks), cells)

    def strips(self) -> Iterator[tuple[str, Strip]]:
        for name, target in self.records.active.items():
            yield name, self.strip(target)
