"""Differential rounds, for JSON and for tables."""

from collections.abc import Iterable, Sequence

from ledger.model import output
from ledger.model.evidence import Round, Tally
from ledger.output.words.criteria import percent
from ledger.rules import rounds
from ledger.store.ledger import Ledger
from ledger.text import plural, some


def _number(tallies: Iterable[Tally]) -> float | None:
    value = rounds.identity(tallies)
    return None if value is None else float(value)


def as_json(each: Round) -> output.Round:
    engines = {engine: _number([tally]) for engine, tally in each.engines.items()}
    return output.Round(
        name=each.name, cases=rounds.cases(each), identity=_number(each.engines.values()), engines=engines
    )


def uncovered(ledger: Ledger, each: Round) -> dict[str, list[str]]:
    return rounds.uncovered(each, ledger.query.files_with_seeds(), rounds.all_engines(ledger.assess().records.rounds))


def uncovered_lines(ledger: Ledger, each: Round, most: int) -> list[str]:
    return [
        f"{engine}: {plural(len(seeds), 'differing seed')} that no finding covers: {some(seeds, most)}"
        for engine, seeds in uncovered(ledger, each).items()
    ]


def table(every: Sequence[Round]) -> tuple[list[str], list[list[str]]]:
    engines = sorted(rounds.all_engines(every))
    rows = [
        [each.name, f"{rounds.cases(each):,}", percent(rounds.identity(each.engines.values()))]
        + [percent(rounds.identity([each.engines[engine]])) if engine in each.engines else "" for engine in engines]
        for each in every
    ]
    return ["Round", "Cases", "Identity", *engines], rows
