"""Differential rounds, for JSON, tables and the terminal."""

from collections.abc import Iterable, Sequence

from ledger.model import output
from ledger.model.evidence import Round, Tally
from ledger.output.words.criteria import percent
from ledger.rules import rounds
from ledger.store.ledger import Ledger
from ledger.text import plural, some


def _as_number(tallies: Iterable[Tally]) -> float | None:
    identity = rounds.identity(tallies)
    if identity is None:
        return None
    return float(identity)


def _in_percent(tallies: Iterable[Tally]) -> str:
    return percent(rounds.identity(tallies))


def as_json(each: Round) -> output.Round:
    return output.Round(
        name=each.name,
        cases=rounds.cases(each),
        identity=_as_number(each.engines.values()),
        engines={engine: _as_number([tally]) for engine, tally in each.engines.items()},
    )


def _uncovered(ledger: Ledger, each: Round) -> dict[str, list[str]]:
    engines = rounds.all_engines(ledger.assess().records.rounds)
    return rounds.uncovered(each, ledger.query.files_with_seeds(), engines)


def with_seeds(ledger: Ledger, each: Round) -> output.RoundSeeds:
    return output.RoundSeeds(**as_json(each).model_dump(), uncovered=_uncovered(ledger, each))


def uncovered_lines(ledger: Ledger, each: Round, most: int) -> list[str]:
    lines = []
    for engine, seeds in _uncovered(ledger, each).items():
        lines.append(f"{engine}: {plural(len(seeds), 'differing seed')} that no finding covers: {some(seeds, most)}")
        crashing = set(each.engines[engine].crashing)
        if failed := [seed for seed in seeds if seed in crashing]:
            lines.append(f"{engine}: of those, the port crashed or timed out on {some(failed, most)}")
    return lines


def summary_lines(ledger: Ledger, each: Round) -> list[str]:
    """Of a round that has just been imported."""
    cases = plural(rounds.cases(each), "case")
    lines = [f"Round {each.name}: {cases}, {_in_percent(each.engines.values())} identical"]
    criterion = ledger.settings.criteria.identity
    if criterion and each not in rounds.full_rounds(ledger.assess().records.rounds, criterion.min_cases):
        lines.append("It is a recheck: it can prove a fix, but has too few cases to prove identity.")
    return lines + uncovered_lines(ledger, each, 10)


def table(every: Sequence[Round]) -> tuple[list[str], list[list[str]]]:
    """The header and the rows."""
    engines = sorted(rounds.all_engines(every))
    rows = []
    for each in every:
        by_engine = {engine: _in_percent([tally]) for engine, tally in each.engines.items()}
        whole = [each.name, f"{rounds.cases(each):,}", _in_percent(each.engines.values())]
        rows.append(whole + [by_engine.get(engine, "") for engine in engines])
    return ["Round", "Cases", "Identity", *engines], rows
