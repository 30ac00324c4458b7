"""A differential round: one JSON line per case."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ledger.commands.imports.table import column
from ledger.commands.result import CommandResult, commit
from ledger.errors import LedgerError
from ledger.model.evidence import Round, Tally
from ledger.model.settings import Outcomes
from ledger.output.rounds import uncovered_lines
from ledger.rules import rounds
from ledger.store import files
from ledger.store.changes import Changes, encode
from ledger.store.ledger import Ledger
from ledger.text import one_line, plural

MAX_BYTES, MAX_LINE, MAX_ENGINES = 4 << 30, 4 << 20, 1000
SAME, DIFFER, REFERENCE = 0, 1, 2


@dataclass(slots=True)
class _Engine:
    counts: list[int] = field(default_factory=lambda: [0, 0, 0])
    differing: dict[str, None] = field(default_factory=dict)
    agreeing: set[str] = field(default_factory=set)


def seed_text(seed: object) -> str:
    if isinstance(seed, float) and seed.is_integer():
        seed = int(seed)
    text = str(seed).strip()
    if type(seed) not in (int, str) or not 0 < len(text) <= 200 or not text.isprintable():
        raise ValueError(f"the seed {one_line(repr(seed), 40)} is neither a whole number nor a short text")
    return text


def _fields(case: object) -> tuple[object, object, object]:
    """The slow way, for a line whose keys are not spelled as usual."""
    if not isinstance(case, dict):
        raise ValueError("not a JSON object")
    spelled = {column(key): value for key, value in case.items()}
    if missing := [key for key in ("seed", "engine", "outcome") if key not in spelled]:
        raise ValueError(f"it has no {missing[0]}")
    return spelled["seed"], spelled["engine"], spelled["outcome"]


def _cases(path: Path, outcomes: Outcomes) -> Iterator[tuple[str, str, int]]:
    known = {
        column(word): index
        for index, words in enumerate((outcomes.same, outcomes.differ, outcomes.reference))
        for word in words
    }
    classes, engines, parse, number = dict[object, int](), dict[object, str](), json.JSONDecoder().decode, 0
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE), ""), 1):  # noqa: B007 - the handlers below name the line.
                if len(line) == MAX_LINE:
                    raise ValueError(f"longer than the limit of {MAX_LINE >> 20} MB")
                if line.isspace():
                    continue
                case = parse(line)
                try:
                    seed, engine, outcome = case["seed"], case["engine"], case["outcome"]
                except (KeyError, TypeError):
                    seed, engine, outcome = _fields(case)
                if not (type(engine) is type(outcome) is str):
                    raise ValueError("engine and outcome must be text")
                if outcome not in classes:
                    if column(outcome) not in known:
                        raise ValueError(
                            f"unknown outcome {one_line(repr(outcome), 40)}; to use it, add it under [outcomes] "
                            "in findings/ledger.toml"
                        )
                    classes[outcome] = known[column(outcome)]
                if engine not in engines:
                    if (
                        not 0 < len(engine.strip()) <= 100
                        or not engine.strip().isprintable()
                        or len(engines) >= MAX_ENGINES
                    ):
                        raise ValueError(
                            f"the engine's name is empty, not UTF-8 or too long, or there are over {MAX_ENGINES} "
                            "engines"
                        )
                    engines[engine] = next(
                        (name for name in engines.values() if name.lower() == engine.strip().lower()), engine.strip()
                    )
                yield str(seed) if type(seed) is int else seed_text(seed), engines[engine], classes[outcome]
    except json.JSONDecodeError as error:
        cause = (
            "not UTF-8"
            if "\0" in error.doc
            else "merge-conflict markers"
            if error.doc.startswith("<<<<<<<")
            else f"not valid JSON ({error.msg})"
        )
        raise LedgerError(
            f"{path}, line {number}: {cause}. Each line must be one JSON object; nothing was imported."
        ) from None
    except (ValueError, RecursionError) as error:
        raise LedgerError(f"{path}, line {number}: {error}. Nothing was imported.") from None


def tally(path: Path, outcomes: Outcomes, watched: set[str]) -> tuple[dict[str, Tally], str]:
    engines, content = defaultdict[str, _Engine](_Engine), hashlib.sha256()
    for seed, name, outcome in _cases(path, outcomes):
        engine = engines[name]
        engine.counts[outcome] += 1
        content.update(f"{seed}\0{name}\0{outcome}\n".encode())
        if outcome == DIFFER:
            engine.differing[seed] = None
        elif outcome == SAME and seed in watched:
            engine.agreeing.add(seed)
    tallies = {
        name: Tally(
            same=each.counts[SAME],
            differ=each.counts[DIFFER],
            reference=each.counts[REFERENCE],
            differing=tuple(each.differing),
            agreeing=tuple(sorted(each.agreeing)),
        )
        for name, each in sorted(engines.items())
    }
    return tallies, content.hexdigest()[:16]


def import_round(ledger: Ledger, path: Path, name: str | None, revision: str | None) -> CommandResult:
    workspace, records = ledger.workspace, ledger.standing().records
    if not name or not (name := one_line(name)):
        raise LedgerError("A round needs a name. Add --round NAME.")
    if path.stat().st_size > MAX_BYTES:
        raise LedgerError(f"{path} is larger than the limit of {MAX_BYTES >> 30} GB. Split it into rounds.")
    on = workspace.git.commit(revision) if revision else workspace.git.resolve("HEAD")
    watched = {seed for file in records.files.values() for seed in file.seeds}
    watched.update(*(old.differing for each in records.rounds for old in each.engines.values()))
    engines, digest = tally(path, ledger.settings.outcomes, watched)
    if not engines:
        raise LedgerError(f"{path} holds no case. Import a round that has run.")
    changes, did = Changes(workspace), CommandResult()
    if old := next((each for each in records.rounds if each.name == name), None):
        if old.digest != digest or (revision and old.commit != on):
            raise LedgerError(
                f"There is a round {name!r} already, with other results or on another commit. Choose a new name."
            )
    else:
        sequence = max((each.sequence for each in records.rounds), default=0) + 1
        new = Round(name=name, sequence=sequence, date=workspace.today, commit=on, digest=digest, engines=engines)
        if len(encode(new)) > files.MAX_TEXT_BYTES:
            raise LedgerError(f"{path} has too many differing seeds to store. Split it into rounds.")
        changes.evidence(new)
    del records, watched, engines
    records = commit(ledger, changes, did).records
    saved = next(each for each in records.rounds if each.name == name)
    did.messages = [
        (
            f"Round {name}: {plural(rounds.cases(saved), 'case')}, "
            f"{rounds.percent(rounds.identity(saved.engines.values()))} identical"
        )
    ]
    did.messages += uncovered_lines(records, saved, 10)
    return did
