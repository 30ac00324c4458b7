"""Differential rounds, for JSON and for tables."""

from collections.abc import Iterable, Sequence

from ledger.model import output
from ledger.model.evidence import Round, Tally
from ledger.rules import rounds
from ledger.rules.records import Records
from ledger.text import plural, some


def _number(tallies: Iterable[Tally]) -> float | None:
    value = rounds.identity(tallies)
    return None if value is None else float(value)


def as_json(each: Round) -> output.Round:
    engines = {engine: _number([tally]) for engine, tally in each.engines.items()}
    return output.Round(
        name=each.name, cases=rounds.cases(each), identity=_number(each.engines.values()), engines=engines
    )


def uncovered(records: Records, each: Round) -> dict[str, list[str]]:
    return rounds.uncovered(each, records.files.values(), rounds.all_engines(records.rounds))


def uncovered_lines(records: Records, each: Round, most: int) -> list[str]:
    return [
        f"{engine}: {plural(len(seeds), 'differing seed')} that no finding covers: {some(seeds, most)}"
        for engine, seeds in uncovered(records, each).items()
    ]


def table(every: Sequence[Round]) -> tuple[list[str], list[list[str]]]:
    engines = sorted(rounds.all_engines(every))
    rows = [
        [each.name, f"{rounds.cases(each):,}", rounds.percent(rounds.identity(each.engines.values()))]
        + [
            rounds.percent(rounds.identity([each.engines[engine]])) if engine in each.engines else ""
            for engine in engines
        ]
        for each in every
    ]
    return ["Round", "Cases", "Identity", *engines], rows
