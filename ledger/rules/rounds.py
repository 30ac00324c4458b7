"""Differential rounds: identity, and which findings account for which seeds. Rule 23."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from ledger.model.decisions import FindingFile
from ledger.model.evidence import Round, Tally
from ledger.rules.records import Sighting
from ledger.text import digest

ALL_ENGINES = "all"  # The target of a difference that names no engine.


def in_order(rounds: Iterable[Round]) -> list[Round]:
    """As imported. Between two branches' rounds the date decides, and then r9 comes before r10."""
    return sorted(rounds, key=lambda each: (each.sequence, each.date, len(each.name), each.name))


def identity(tallies: Iterable[Tally]) -> Fraction | None:
    """In percent. The reference program's own failures are no evidence either way."""
    same = 0
    compared = 0
    for tally in tallies:
        same += tally.same
        compared += tally.same + tally.differ
    if not compared:
        return None
    return Fraction(100 * same, compared)


def cases(each: Round) -> int:
    return sum(tally.same + tally.differ + tally.reference for tally in each.engines.values())


def compared(each: Round) -> int:
    return sum(tally.same + tally.differ for tally in each.engines.values())


def bar_after(earlier: Sequence[Round], min_cases: int | None) -> float:
    """How many cases make a full round."""
    if min_cases is not None:
        return min_cases
    return max(map(cases, earlier), default=0) / 2


def full_rounds(rounds: Sequence[Round], min_cases: int | None) -> list[Round]:
    """Those that can prove identity. The rest are rechecks."""
    return [each for index, each in enumerate(rounds) if cases(each) >= bar_after(rounds[:index], min_cases)]


def all_engines(rounds: Iterable[Round]) -> set[str]:
    return {engine for each in rounds for engine in each.engines}


def engines_of(file: FindingFile, each: Round, known: set[str]) -> list[str]:
    """A finding that names no engine of any round, such as "all", is about every one."""
    named = known.intersection(file.targets)
    return [engine for engine in each.engines if engine in named or not named]


def _covered_seeds(each: Round, files: Iterable[FindingFile], known: set[str]) -> dict[str, set[str]]:
    covered: dict[str, set[str]] = {engine: set() for engine in each.engines}
    for file in files:
        for engine in engines_of(file, each, known):
            covered[engine].update(file.seeds)
    return covered


def uncovered(each: Round, files: Iterable[FindingFile], known: set[str]) -> dict[str, list[str]]:
    """The differing seeds that no finding has, by engine."""
    covered = _covered_seeds(each, files, known)
    left = {}
    for engine, tally in each.engines.items():
        if seeds := [seed for seed in tally.differing if seed not in covered[engine]]:
            left[engine] = seeds
    return left


def port_failures(rounds: Sequence[Round], files: Sequence[FindingFile]) -> list[tuple[str, str]]:
    """Engine and seed of each crash or timeout of the port that no finding covers and no later round saw agree."""
    known = all_engines(rounds)
    failures: dict[tuple[str, str], None] = {}
    for each in rounds:
        covered = _covered_seeds(each, files, known)
        for engine, tally in each.engines.items():
            for seed in tally.agreeing:
                failures.pop((engine, seed), None)
            failures.update(dict.fromkeys((engine, seed) for seed in tally.crashing if seed not in covered[engine]))
    return list(failures)


class RoundIndex:
    """Answers for many findings without going through a round's seeds for each."""

    def __init__(self, rounds: Sequence[Round], files: Sequence[FindingFile], min_cases: int | None = None) -> None:
        self.rounds = rounds
        self._full = {each.name for each in full_rounds(rounds, min_cases)}
        self._files = files
        self._engines = all_engines(rounds)
        self._differing = {
            (each.name, engine): set(tally.differing) for each in rounds for engine, tally in each.engines.items()
        }

    def _differs(self, each: Round, engine: str, file: FindingFile) -> bool:
        return not self._differing[each.name, engine].isdisjoint(file.seeds)

    def sightings(self, finding: str, file: FindingFile) -> list[Sighting]:
        """A round in which one of the finding's seeds differs has seen it."""
        found = []
        for each in self.rounds:
            for engine in engines_of(file, each, self._engines):
                if self._differs(each, engine, file):
                    key = f"round-{digest(each.digest, each.name, finding, engine, size=8)}"
                    source = f"round {each.name}"
                    sighting = Sighting(key, each.date, engine, engine, each.commit, source, "difference", key)
                    sighting.finding = finding
                    found.append(sighting)
        return found

    def _agrees_where_it_differed(self, each: Round, file: FindingFile) -> bool:
        """Engines share seeds, so one that agrees in another engine says nothing."""
        for other in self.rounds:
            for engine in engines_of(file, other, self._engines):
                differed = self._differing[other.name, engine].intersection(file.seeds)
                if not differed.issubset(each.engines.get(engine, Tally()).agreeing):
                    return False
        return True

    def passes(self, each: Round, file: FindingFile) -> bool:
        """A round that did not try the finding's seeds is silence."""
        engines = engines_of(file, each, self._engines)
        if file.seeds:
            agreeing = {seed for engine in engines for seed in each.engines[engine].agreeing}
            if not agreeing.issuperset(file.seeds) or any(self._differs(each, name, file) for name in engines):
                return False
            return self._agrees_where_it_differed(each, file)
        # With no seed to look for, only a full round says anything.
        if file.kind != "difference" or each.name not in self._full:
            return False
        unexplained = uncovered(each, self._files, self._engines)
        names = engines if file.targets == (ALL_ENGINES,) else file.targets
        return all(name in each.engines and each.engines[name].same and name not in unexplained for name in names)
