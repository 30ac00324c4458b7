"""Each target's hours, speed and coverage over time, as points for a small line chart."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from ledger.rules.targets import Row

WIDTH, HEIGHT, MOST_POINTS = 120, 28, 120


@dataclass(frozen=True, slots=True)
class Line:
    path: str
    latest: str
    description: str


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.1f}" if value >= 1 else f"{value:.2f}"


def line(values: dict[date, float], first: date, last: date) -> Line | None:
    """The scale starts at zero, so that noise does not look like a trend."""
    if not values:
        return None
    points, top, days = sorted(values.items()), max(values.values()) or 1, (last - first).days or 1
    shown = points[::-1][:: -(-len(points) // MOST_POINTS)][::-1]
    places = [
        f"{2 + (day - first).days / days * (WIDTH - 4):.1f} {HEIGHT - 2 - value / top * (HEIGHT - 4):.1f}"
        for day, value in shown
    ]
    (start, opening), (end, closing) = points[0], points[-1]
    description = f"{_figure(opening)} on {start}, {_figure(closing)} on {end}, at most {_figure(max(values.values()))}"
    return Line(f"M{'L'.join(places)}h0.1", _figure(closing), description)


def trends(rows: Sequence[Row], targets: Sequence[str]) -> dict[str, list[Line | None]]:
    """Total hours, executions per second and coverage. None where the engine does not state it."""
    nights: dict[str, dict[date, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if row.outcome == "clean":
            nights[row.target][row.attempt.night].append(row)
    days = [row.attempt.night for row in rows] or [date.min]
    first, last, lines = min(days), max(days), {}
    for target in targets:
        hours, speed, coverage, total = dict[date, float](), dict[date, float](), dict[date, float](), 0.0
        for night, results in ((night, [row.result for row in own]) for night, own in sorted(nights[target].items())):
            hours[night] = total = total + sum(result.seconds for result in results) / 3600
            if timed := [
                (result.executions, result.seconds) for result in results if result.executions and result.seconds
            ]:
                speed[night] = sum(executions for executions, _ in timed) / sum(seconds for _, seconds in timed)
            if stated := [result.coverage for result in results if result.coverage]:
                coverage[night] = max(stated)
        lines[target] = [line(values, first, last) for values in (hours, speed, coverage)]
    return lines
