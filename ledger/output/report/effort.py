"""How much and how well each target is fuzzed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from ledger.rules.health import Figure, Problem, Sample, speed
from ledger.rules.records import DAY, Finding
from ledger.store.ledger import Ledger
from ledger.store.rows import RESULT

NIGHTS = 90
MOST_POINTS = 23
WIDTH = 90
HEIGHT = 24


@dataclass(frozen=True, slots=True)
class Trend:
    latest: int
    points: str  # Of an SVG polyline. The scale starts at zero, so that noise does not look like a trend.


@dataclass(frozen=True, slots=True)
class Effort:
    target: str
    problems: list[Problem]
    seconds: int
    speed: Trend | None  # None where the engine does not state it.
    coverage: Trend | None
    findings: list[Finding]  # Those that block first, then the newest.


def _trend(samples: Sequence[Sample], figure: Figure, first: date, last: date) -> Trend | None:
    """Of each night's best job."""
    best: dict[date, float] = {}
    for sample in samples:
        if value := figure(sample):
            best[sample.night] = max(value, best.get(sample.night, 0))
    if not best:
        return None
    newest_first = sorted(best.items(), reverse=True)
    step = -(-len(newest_first) // MOST_POINTS)
    days = (last - first).days or 1
    top = max(best.values())
    points = [
        f"{(night - first).days * WIDTH / days:.0f},{HEIGHT - value / top * HEIGHT:.0f}"
        for night, value in newest_first[::step]
    ]
    return Trend(round(newest_first[0][1]), " ".join(points))


def efforts(ledger: Ledger, problems: Sequence[Problem]) -> list[Effort]:
    """Those with the worst problems first, and then the least fuzzed."""
    assessment = ledger.assess()
    active = assessment.records.active
    if not active:
        return []
    last = max(target.last for target in active.values())
    first = max(last - NIGHTS * DAY, min(target.first for target in active.values()))
    samples = ledger.query.samples(RESULT.night >= first, RESULT.outcome == "clean")
    seconds = ledger.query.clean_seconds()
    findings = defaultdict(list)
    newest_first = list(assessment.findings.values())[::-1]
    for finding in sorted(newest_first, key=lambda finding: not finding.blocks):
        if not finding.duplicate_of:
            for name in finding.targets:
                findings[name].append(finding)
    ailing = list(dict.fromkeys(problem.target for problem in problems))
    others = sorted(active.keys() - set(ailing), key=lambda name: (seconds.get(name, 0), name))
    return [
        Effort(
            target=name,
            problems=[problem for problem in problems if problem.target == name],
            seconds=seconds.get(name, 0),
            speed=_trend(samples.get(name, []), speed, first, last),
            coverage=_trend(samples.get(name, []), lambda sample: sample.coverage, first, last),
            findings=findings[name],
        )
        for name in (*ailing, *others)
    ]
