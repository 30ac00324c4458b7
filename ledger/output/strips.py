"""The calendar, for a terminal."""

import textwrap
from collections import defaultdict
from datetime import date

from ledger.output.nights import LEGEND, Calendar, Strip
from ledger.rules.assessment import Assessment
from ledger.rules.records import DAY
from ledger.text import one_line, some

WIDTH = 100
MOST_ROWS = 10  # With more targets than this, those whose nights are alike share a line.


def _label(assessment: Assessment, name: str) -> str:
    if assessment.records.targets[name].by_exit_status:
        return f"{one_line(name, 60)} (by exit status)"
    return one_line(name, 60)


def _heading(calendar: Calendar) -> str:
    first = f"{calendar.first:%b %d}" if calendar.length > 12 else ""
    return f"{first:{calendar.length - 6}}{calendar.today:%b %d}  nights"


def strip_lines(assessment: Assessment, calendar: Calendar, strips: dict[str, Strip]) -> list[str]:
    rows: dict[tuple[int, str, str], list[str]] = defaultdict(list)
    for name, strip in strips.items():
        own_row = name if len(strips) <= MOST_ROWS else ""
        rows[assessment.clock.targets[name].nights, strip.marks, own_row].append(_label(assessment, name))
    lines = [_heading(calendar)]
    for (nights, marks, _), names in sorted(rows.items(), key=lambda row: (row[0][0], -len(row[1]))):
        start = f"{marks}  {nights:>6}  "
        width = max(WIDTH - len(start), 30)
        first, *rest = textwrap.wrap(", ".join(names), width, break_long_words=False, break_on_hyphens=False) or [""]
        lines += [start + first, *(" " * len(start) + text for text in rest)]
    used = {mark for _, marks, _ in rows for mark in marks}
    return [*lines, "  ".join(f"{mark} {meaning}" for mark, meaning in LEGEND.items() if mark in used)]


def miss_lines(strips: dict[str, Strip]) -> list[str]:
    """Newest first, with nights in a row that failed alike on one line."""
    targets: dict[tuple[date, str], list[str]] = defaultdict(list)
    for name, strip in strips.items():
        for cell in strip.cells:
            if cell.missed:
                targets[cell.night, cell.why].append(name)
    starts: dict[tuple[date, str, tuple[str, ...]], date] = {}
    for (night, why), names in sorted(targets.items()):
        starts[night, why, tuple(names)] = starts.pop((night - DAY, why, tuple(names)), night)
    lines = []
    for (last, why, who), first in sorted(starts.items(), reverse=True):
        when = str(first) if first == last else f"{first} to {last}"
        whom = "all targets" if len(who) == len(strips) > 1 else some(who, 3)
        lines.append(f"  {when}  {one_line(whom)}: {why}")
    return lines
