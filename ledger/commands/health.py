"""Gathers each target's recent figures, and has them judged."""

from collections import defaultdict
from datetime import date

from ledger.rules import health
from ledger.rules.cadence import cadence
from ledger.rules.health import WINDOW, Problem, Sample
from ledger.rules.records import DAY
from ledger.store.ledger import Ledger
from ledger.store.rows import RESULT, SIGHTING, among


class _Checkup:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.assessment = ledger.assess()
        self.records = self.assessment.records

    def _crashes(self, target: str, samples: list[Sample]) -> health.Crashes:
        crashes: dict[date, set[str]] = defaultdict(set)
        # Only a crash in the last nights can be a present problem. With several jobs, a night has several samples.
        latest = sorted({sample.night for sample in samples})[-2:]
        if not any(sample.outcome == "crash" and sample.night in latest for sample in samples):
            return crashes
        own = (SIGHTING.target == target, SIGHTING.date >= samples[0].night, SIGHTING.on_default_branch)
        for night, name in self.ledger.query.crash_nights(*own):
            if name in self.assessment.findings:
                crashes[night].add(self.assessment.original(self.assessment.findings[name]).id)
        return crashes

    def problems(self, target: str, samples: list[Sample]) -> list[Problem]:
        levels = self.records.rulings.levels.get(target)
        accepted = levels[-1].date if levels else None
        return health.problems(target, samples, self._crashes(target, samples), accepted)

    def recent(self) -> dict[str, list[Problem]]:
        active = self.records.active
        by_interval = defaultdict(list)
        for name, target in active.items():
            by_interval[cadence(self.records.settings, name, target.workflows).every].append(name)
        samples: dict[str, list[Sample]] = {}
        for every, names in by_interval.items():
            since = max(active[name].last for name in names) - WINDOW * every * DAY
            # Where all run nightly, the dates alone pick the rows, which is the quick way.
            conditions = [RESULT.night > since]
            if every > 1:
                conditions.append(among(RESULT.target, names))
            found = self.ledger.query.samples(*conditions)
            samples |= {name: found.get(name, []) for name in names}
        return {name: self.problems(name, samples[name]) for name in active}

    def traced_back(self, target: str, recent: list[Problem]) -> list[Problem]:
        if not any(problem.may_be_older for problem in recent):
            return recent
        samples = self.ledger.query.samples(RESULT.target == target)[target]
        older = {problem.code: problem for problem in self.problems(target, samples)}
        return [older.get(problem.code, problem) if problem.may_be_older else problem for problem in recent]


def _worst_first(found: dict[str, list[Problem]]) -> list[Problem]:
    severity = list(health.Code)
    every = [problem for problems in found.values() for problem in problems]
    return sorted(every, key=lambda problem: (severity.index(problem.code), problem.since, problem.target))


def glance(ledger: Ledger) -> list[Problem]:
    """The same problems as `examine`, quickly. One that `may_be_older` began no later than it says."""
    return _worst_first(_Checkup(ledger).recent())


def examine(ledger: Ledger) -> list[Problem]:
    checkup = _Checkup(ledger)
    return _worst_first({name: checkup.traced_back(name, own) for name, own in checkup.recent().items()})
