"""All CI results, boiled down to what the other rules ask of them. Rule 15.

Years of results make tens of thousands of rows. Here each target's nights are one string, so the ledger can keep the
whole and every command can load it at once.
"""

import datetime as dt
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta

from ledger.model.base import Kind
from ledger.model.evidence import Attempt, CampaignRun, Fingerprint
from ledger.model.settings import Settings
from ledger.rules.results import attempt_key, earns
from ledger.rules.targets import Row

CLEAN, CRASH, SHORT, NO_RESULT = "#", "X", "s", "."
MARKS = {"crash": CRASH, "interrupted": "i", "not-fuzzed": "n", "unproven": "u"}
_PRECEDENCE = "X#sinu"
KEPT_MISSES = timedelta(days=400)


@dataclass(slots=True)
class Sighting:
    key: str
    kind: Kind
    signature: str
    alternatives: tuple[str, ...]
    has_no_location: bool
    date: dt.date
    target: str
    commit: str | None
    source: str = "ci"
    order: str = ""
    finding: str | None = None
    run: int | None = None
    attempt: int = 0
    workflow: str = ""
    job: str = ""
    url: str = ""
    mainline: bool = False

    @classmethod
    def of(cls, crash: Fingerprint, day: dt.date, target: str, commit: str | None) -> "Sighting":
        return cls(
            crash.key, crash.kind, crash.signature, crash.alternatives, crash.has_no_location, day, target, commit
        )


@dataclass(slots=True)
class Visit:
    """One attempt of a run."""

    key: str
    workflow: str
    number: int
    night: date
    commit: str
    url: str
    earns: bool
    finished: bool
    fuzzed: bool
    empty: bool
    reading: str
    revision: int
    missing_logs: tuple[int, ...]


@dataclass(slots=True)
class Lane:
    """One job's results for one target: a character per visit, CLEAN where it earned a clean night."""

    workflow: str
    job: str
    marks: str


@dataclass(slots=True)
class Target:
    first: date
    marks: str  # A character per night from `first`.
    lanes: list[Lane]
    misses: dict[date, tuple[str, str]]  # Why a night did not count, and the run's address.
    by_exit_status: bool

    def mark(self, night: date) -> str:
        index = (night - self.first).days
        return self.marks[index] if 0 <= index < len(self.marks) else NO_RESULT


@dataclass(slots=True)
class Unreadable:
    """A step that settings could make readable."""

    workflow: str
    job: str
    step: str
    target: str
    reason: str
    patterns: tuple[str, ...]


@dataclass(slots=True)
class History:
    visits: list[Visit] = field(default_factory=list)
    targets: dict[str, Target] = field(default_factory=dict)
    sightings: list[Sighting] = field(default_factory=list)
    manual: list[CampaignRun] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)


def cadence(settings: Settings, target: str, workflows: set[str]) -> tuple[int, int]:
    """`every` and `max_gap`. A target that several workflows fuzz is held to the strictest."""
    pairs = []
    for workflow in workflows & set(settings.workflows) or workflows or {""}:
        layers = [layer for layer in (settings.targets.get(target), settings.cadence.get(workflow)) if layer]
        every = next((layer.every for layer in layers if layer.every is not None), settings.every)
        pairs.append((every, next((layer.max_gap for layer in layers if layer.max_gap is not None), settings.max_gap)))
    return min(pairs)


def stint(row: Row) -> CampaignRun:
    ended, result = row.job.ended, row.result
    return CampaignRun(
        target=row.target,
        commit=row.attempt.commit,
        source="ci",
        host=f"job {row.job.id}",
        started=ended - timedelta(seconds=result.seconds),
        ended=ended,
        seconds=result.seconds,
        executions=result.executions,
        outcome=row.outcome,
    )


def _mark(row: Row) -> str:
    return (CLEAN if row.counted else SHORT) if row.outcome == "clean" else MARKS[row.outcome]


def _target(rows: list[Row], position: dict[int, int], newest: date) -> Target:
    scheduled = [row for row in rows if earns(row.attempt)]
    first, nights = scheduled[0].attempt.night, dict[date, Row]()
    for row in rows:
        if row.attempt.night >= first and (earns(row.attempt) or (row.crashes and row.attempt.default_branch)):
            other = nights.get(row.attempt.night)
            if not other or _PRECEDENCE.index(_mark(row)) < _PRECEDENCE.index(_mark(other)):
                nights[row.attempt.night] = row
    marks = [NO_RESULT] * ((max(nights) - first).days + 1)
    misses = {}
    for night, row in nights.items():
        marks[(night - first).days] = mark = _mark(row)
        if mark != CLEAN and newest - night <= KEPT_MISSES:
            misses[night] = (row.reason, row.attempt.url)
    lanes: dict[tuple[str, str], list[str]] = defaultdict(lambda: [" "] * len(position))
    for row in scheduled:
        clean = row.proves and marks[(row.attempt.night - first).days] == CLEAN
        lanes[row.attempt.workflow, row.lane][position[id(row.attempt)]] = CLEAN if clean else "-"
    latest_clean = next((row for row in reversed(scheduled) if row.counted), None)
    return Target(
        first,
        "".join(marks),
        [Lane(workflow, job, "".join(lane)) for (workflow, job), lane in sorted(lanes.items())],
        misses,
        by_exit_status=bool(latest_clean and latest_clean.result.engine == "exit status"),
    )


def _sighting(row: Row, crash: Fingerprint) -> Sighting:
    attempt = row.attempt
    sighting = Sighting.of(crash, attempt.night, row.target, attempt.commit)
    sighting.run, sighting.attempt, sighting.url = attempt.run, attempt.attempt, attempt.url
    sighting.workflow, sighting.job, sighting.mainline = attempt.workflow, row.job.name, attempt.default_branch
    sighting.order = row.job.ended.isoformat()
    return sighting


def unreadable(attempt: Attempt, *, idle: bool) -> list[Unreadable]:
    """`idle` includes the longest step of jobs in which nothing looked like fuzzing."""
    return [
        Unreadable(attempt.workflow, job.name, result.step, result.target, result.reason, result.patterns)
        for job in attempt.jobs
        for result in job.results
        if result.patterns is not None and (idle or result.named != "none")
    ]


def build(attempts: list[Attempt], rows: list[Row], settings: Settings) -> History:
    history, by_target = History(), defaultdict[str, list[Row]](list)
    for row in rows:
        by_target[row.target].append(row)
        history.sightings += (_sighting(row, crash) for crash in row.crashes)
        if row.outcome == "clean" and row.attempt.event == "workflow_dispatch":
            history.manual.append(stint(row))
    fuzzed = {id(row.attempt) for row in rows if row.result.engine}
    latest = {
        attempt.workflow: attempt for attempt in attempts if earns(attempt) and attempt.attempt == 1 and attempt.jobs
    }
    for attempt in attempts:
        missing = tuple(job.id for job in attempt.jobs if job.log == "missing")
        key, whole = attempt_key(attempt.run, attempt.attempt), attempt.attempt == 1 and attempt.finished
        history.visits.append(
            Visit(
                key, attempt.workflow, attempt.number, attempt.night, attempt.commit, attempt.url, earns(attempt),
                attempt.finished, whole and id(attempt) in fuzzed, not attempt.jobs,
                attempt.reading, attempt.revision, missing,
            )
        )  # fmt: skip

    def is_real(row: Row) -> bool:
        """A name guessed from a job is a target only while that job still runs."""
        if not earns(row.attempt) or not row.guessed or row.result.named == "aside":
            return earns(row.attempt) and not row.guessed
        newest = latest.get(row.attempt.workflow, row.attempt).night
        return (newest - row.attempt.night).days < sum(cadence(settings, row.target, {row.attempt.workflow}))

    position = {id(attempt): index for index, attempt in enumerate(attempts)}
    for name, own in sorted(by_target.items()):
        if any(map(is_real, own)):
            history.targets[name] = _target(own, position, attempts[-1].night)
    for attempt in latest.values():
        history.unreadable += unreadable(attempt, idle=not history.targets)
    return history
