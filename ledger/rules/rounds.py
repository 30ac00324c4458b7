"""Differential rounds: identity, and which findings account for which seeds."""

import math
from collections.abc import Iterable
from fractions import Fraction

from ledger.model.decisions import FindingFile
from ledger.model.evidence import Round, Tally


def in_order(rounds: Iterable[Round]) -> list[Round]:
    """As imported. Between two branches' rounds the date decides, and then r9 comes before r10."""
    return sorted(rounds, key=lambda each: (each.sequence, each.date, len(each.name), each.name))


def identity(tallies: Iterable[Tally]) -> Fraction | None:
    """In percent. The reference program's own failures are no evidence either way."""
    counts = [(tally.same, tally.same + tally.differ) for tally in tallies]
    compared = sum(total for _, total in counts)
    return Fraction(100 * sum(same for same, _ in counts), compared) if compared else None


def percent(value: Fraction | None) -> str:
    """Rounded down, so that a figure short of the bar never reads as meeting it."""
    return "n/a" if value is None else f"{math.floor(value * 100) / 100:.2f}%"


def cases(each: Round) -> int:
    return sum(tally.same + tally.differ + tally.reference for tally in each.engines.values())


def engines_of(file: FindingFile, each: Round, known: set[str]) -> list[str]:
    """A finding that names no engine of any round, such as "all", is about every one."""
    named = known.intersection(file.targets)
    return [engine for engine in each.engines if engine in named or not named]


def all_engines(rounds: Iterable[Round]) -> set[str]:
    return {engine for each in rounds for engine in each.engines}


def uncovered(each: Round, files: Iterable[FindingFile], known: set[str]) -> dict[str, list[str]]:
    """The differing seeds that no finding has, by engine."""
    covered: dict[str, set[str]] = {engine: set() for engine in each.engines}
    for file in files:
        for engine in engines_of(file, each, known) if file.seeds else ():
            covered[engine].update(file.seeds)
    left = {
        engine: [seed for seed in tally.differing if seed not in covered[engine]]
        for engine, tally in each.engines.items()
    }
    return {engine: seeds for engine, seeds in left.items() if seeds}
