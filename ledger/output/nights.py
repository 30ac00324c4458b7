"""Each target's nights: a mark that needs no colour, and the reason in words."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta

from ledger.model.base import WAIVERS
from ledger.rules import coverage
from ledger.rules.history import CLEAN, CRASH, NO_RESULT, cadence
from ledger.rules.standing import Standing
from ledger.text import some

COVERED, WAIVED, UNSYNCED, TONIGHT, BEFORE = "=", "w", "?", "_", " "
LEGEND = {
    CLEAN: "clean",
    COVERED: "covered",
    CRASH: "crash",
    WAIVED: "waived crash",
    "n": "not fuzzed",
    "i": "interrupted",
    "u": "unproven",
    "s": "too short",
    NO_RESULT: "no run",
    UNSYNCED: "not synced",
    TONIGHT: "to come",
}


@dataclass(frozen=True, slots=True)
class Cell:
    night: date
    mark: str
    reason: str = ""
    url: str = ""

    @property
    def missed(self) -> bool:
        return self.mark not in (CLEAN, COVERED, TONIGHT, BEFORE)

    @property
    def why(self) -> str:
        label = LEGEND.get(self.mark, "")
        return self.reason if self.reason.startswith(label) else f"{label}: {self.reason}" if self.reason else label


def calendar(standing: Standing, length: int) -> dict[str, list[Cell]]:
    """The last `length` nights, today included."""
    records, today = standing.records, standing.today
    first = today - timedelta(days=length - 1)
    reach, unread = coverage.reach(records) or date.min, {each.night for each in coverage.unread(records)}
    runs = {
        (visit.workflow, visit.night): visit for visit in records.history.visits if visit.earns and visit.night >= first
    }
    crashed: dict[tuple[str, date], dict[str, bool]] = defaultdict(dict)
    for finding in (each for each in standing.findings.values() if each.state != "duplicate"):
        for sighting in (each for each in finding.sightings if each.date >= first and each.mainline):
            crashed[sighting.target, sighting.date][finding.id] = finding.state in WAIVERS
    rows = {}
    for name, target in records.active.items():
        workflows = {lane.workflow for lane in target.lanes}
        every, cells = cadence(records.settings, name, workflows)[0], list[Cell]()
        for night in (first + timedelta(days=offset) for offset in range(length)):
            visit = next(filter(None, (runs.get((workflow, night)) for workflow in sorted(workflows))), None)
            mark, (reason, url) = target.mark(night), target.misses.get(night, ("", visit.url if visit else ""))
            earlier = {target.mark(night - timedelta(days=back)) for back in range(1, every)}
            if night < target.first:
                mark = BEFORE
            elif mark == CRASH:
                mark, reason = WAIVED if all(crashed[name, night].values()) else CRASH, some(crashed[name, night])
            elif mark != CLEAN and CLEAN in earlier:
                mark, reason = COVERED, "by an earlier clean run"
            elif mark == NO_RESULT and night == today:
                mark = TONIGHT
            elif mark == NO_RESULT and (night > reach or night in unread):
                mark = UNSYNCED
            elif mark == NO_RESULT and visit:
                mark, reason = "n", "the run had no job for it" if visit.finished else "the run had not finished"
            cells.append(Cell(night, mark, reason, url))
        rows[name] = cells
    return rows
