"""What the rules for nights remember from one night to the next. Rule 5.

Nights are judged in order, so a new one needs only this and not the nights before it.
"""

from dataclasses import dataclass, field
from datetime import date
from statistics import median

from ledger.model.evidence import Result
from ledger.rules.names import KnownNames
from ledger.rules.records import Shortfall

FLOOR_SECONDS = 10
BASELINE = 7  # How many results make a usual length, coverage or speed.
FEWEST_FOR_USUAL = 3
COVERAGE_COLLAPSE = 5  # Under one part in this many of the usual.
EXECUTIONS_COLLAPSE = 100


@dataclass(slots=True)
class LengthBar:
    """Half the median of the first seven results that count, each judged by those before it."""

    seconds: float = FLOOR_SECONDS
    first: list[int] = field(default_factory=list)
    shortest_passed: int | None = None  # Of those that met the bar while it could still rise.

    def learn(self, seconds: int, *, clean: bool) -> None:
        if len(self.first) == BASELINE or seconds < self.seconds:
            return
        self.shortest_passed = min(seconds, self.shortest_passed or seconds)
        if clean:
            self.first.append(seconds)
            self.seconds = max(FLOOR_SECONDS, median(self.first) / 2)


def _collapsed(value: int | None, recent: list[int], factor: int) -> bool:
    if value is None or len(recent) < FEWEST_FOR_USUAL:
        return False
    scaled = value * factor
    # The maximum rules out nearly all, and is much quicker than the median.
    return scaled < max(recent) and scaled < median(recent)


def _remember(recent: list[int], value: int | None) -> None:
    if value is not None:
        recent.append(value)
        del recent[:-BASELINE]


@dataclass(slots=True)
class JobHistory:
    """One job's results for one target."""

    workflow: str
    name: str
    last: date
    guessed: bool = False  # The target's name is only a guess from this job's.
    failing_since: date | None = None  # Its first miss since it was last clean.
    bar: LengthBar = field(default_factory=LengthBar)
    coverage: list[int] = field(default_factory=list)  # Of its latest counted nights.
    executions: list[int] = field(default_factory=list)
    level_since: date | None = None  # Where those start, after a new level was accepted.

    def collapse(self, result: Result) -> Shortfall | None:
        if _collapsed(result.coverage, self.coverage, COVERAGE_COLLAPSE):
            return Shortfall.COVERAGE_COLLAPSED
        if _collapsed(result.executions, self.executions, EXECUTIONS_COLLAPSE):
            return Shortfall.EXECUTIONS_COLLAPSED
        return None

    def count(self, result: Result) -> None:
        _remember(self.coverage, result.coverage)
        _remember(self.executions, result.executions)

    def start_level(self, since: date) -> None:
        if self.level_since is None or since > self.level_since:
            self.level_since = since
            self.coverage.clear()
            self.executions.clear()


@dataclass(slots=True)
class TargetHistory:
    first: date
    named: bool = False  # Some log has named it.
    by_exit_status: bool = False
    former_name_in_use: str = ""
    bar: LengthBar = field(default_factory=LengthBar)
    jobs: dict[str, JobHistory] = field(default_factory=dict)  # By "workflow/job".


@dataclass(frozen=True, slots=True)
class Hindsight:
    """The two things that later nights can show about earlier ones. When they change, all nights are judged again."""

    packages: dict[str, list[str]] = field(default_factory=dict)  # As in KnownNames.
    bars: dict[str, float] = field(default_factory=dict)  # By target, where one of its first results was too short.


@dataclass(slots=True)
class History:
    names: KnownNames = field(default_factory=KnownNames)
    targets: dict[str, TargetHistory] = field(default_factory=dict)
    latest: dict[str, date] = field(default_factory=dict)  # Each workflow's latest night with jobs.

    def hindsight(self) -> Hindsight:
        bars = {}
        for name, target in self.targets.items():
            if target.bar.shortest_passed and target.bar.shortest_passed < target.bar.seconds:
                bars[name] = target.bar.seconds
        return Hindsight(dict(self.names.packages), bars)
