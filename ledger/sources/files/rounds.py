"""A round of differential fuzzing: one JSON line per case. It is read as a stream, since it can hold millions."""

import hashlib
import json
from collections.abc import Container
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TextIO

from ledger.errors import LedgerError
from ledger.model.evidence import Tally
from ledger.model.settings import Outcomes
from ledger.sources.files.table import key_of
from ledger.text import one_line

MAX_LINE = 4 << 20
MAX_ENGINES = 1000
_KEYS = ("seed", "engine", "outcome")


class _Outcome(Enum):
    SAME = auto()
    DIFFER = auto()
    PORT_FAILED = auto()
    REFERENCE_FAILED = auto()


# Stored rounds are recognised by a digest of these numbers, so they cannot change.
_IN_DIGEST = {_Outcome.SAME: 0, _Outcome.DIFFER: 1, _Outcome.PORT_FAILED: 1, _Outcome.REFERENCE_FAILED: 2}


@dataclass(frozen=True, slots=True)
class RoundResults:
    engines: dict[str, Tally]
    digest: str  # The same however the file was saved.


@dataclass(slots=True)
class _Engine:
    name: str  # As it was first spelt.
    same: int = 0
    differ: int = 0
    reference: int = 0
    # Whether the port failed, for each differing seed in the file's order.
    differing: dict[str, bool] = field(default_factory=dict)
    agreeing: set[str] = field(default_factory=set)

    def count(self, seed: str, outcome: _Outcome, watched: Container[str]) -> None:
        if outcome is _Outcome.SAME:
            self.same += 1
            if seed in watched:
                self.agreeing.add(seed)
        elif outcome is _Outcome.REFERENCE_FAILED:
            self.reference += 1
        else:
            self.differ += 1
            self.differing[seed] = outcome is _Outcome.PORT_FAILED or self.differing.get(seed, False)

    def tally(self) -> Tally:
        return Tally(
            same=self.same,
            differ=self.differ,
            reference=self.reference,
            differing=tuple(self.differing),
            crashing=tuple(seed for seed, port_failed in self.differing.items() if port_failed),
            # A seed that was run twice and agreed only once proves nothing.
            agreeing=tuple(sorted(seed for seed in self.agreeing if seed not in self.differing)),
        )


class _Counter:
    """Each spelling of an outcome or an engine is checked once, and then looked up."""

    def __init__(self, outcomes: Outcomes, watched: Container[str]) -> None:
        self.watched = watched
        self.digest = hashlib.sha256()
        self.engines: dict[str, _Engine] = {}  # By name in lower case.
        self._engine_spellings: dict[str, _Engine] = {}
        self._outcome_spellings: dict[str, _Outcome] = {}
        # Later lists win: `differ` may repeat the port's failures, and the other two may take a default one over.
        lists = (
            (outcomes.differ, _Outcome.DIFFER),
            (outcomes.port_failures, _Outcome.PORT_FAILED),
            (outcomes.same, _Outcome.SAME),
            (outcomes.reference, _Outcome.REFERENCE_FAILED),
        )
        self._outcomes = {key_of(word): outcome for words, outcome in lists for word in words}

    def count(self, case: object) -> None:
        seed, engine_name, word = _fields(case)
        outcome = self._outcome_spellings.get(word) or self._new_outcome(word)
        engine = self._engine_spellings.get(engine_name) or self._new_engine(engine_name)
        engine.count(seed, outcome, self.watched)
        self.digest.update(f"{seed}\0{engine.name}\0{_IN_DIGEST[outcome]}\n".encode())

    def _new_outcome(self, word: str) -> _Outcome:
        outcome = self._outcomes.get(key_of(word))
        if not outcome:
            raise ValueError(
                f"unknown outcome {one_line(repr(word), 40)}; "
                "to use it, add it under [outcomes] in findings/ledger.toml"
            )
        self._outcome_spellings[word] = outcome
        return outcome

    def _new_engine(self, spelling: str) -> _Engine:
        name = spelling.strip()
        if not 0 < len(name) <= 100 or not name.isprintable():
            raise ValueError("the engine's name is empty, not UTF-8 or too long")
        if len(self._engine_spellings) >= MAX_ENGINES:
            raise ValueError(f"there are over {MAX_ENGINES} engines")
        engine = self.engines.setdefault(name.lower(), _Engine(name))
        self._engine_spellings[spelling] = engine
        return engine


def seed_text(seed: object) -> str:
    """One spelling for 7, 7.0 and " 7"."""
    if isinstance(seed, float) and seed.is_integer():
        seed = int(seed)
    text = str(seed).strip()
    if type(seed) not in (int, str) or not 0 < len(text) <= 200 or not text.isprintable():
        raise ValueError(f"the seed {one_line(repr(seed), 40)} is neither a whole number nor a short text")
    return text


def _fields(case: object) -> tuple[str, str, str]:
    """The seed, the engine and the outcome."""
    if not isinstance(case, dict):
        raise ValueError("not a JSON object")
    if not ("seed" in case and "engine" in case and "outcome" in case):
        case = {key_of(key): value for key, value in case.items()}
        if missing := [key for key in _KEYS if key not in case]:
            raise ValueError(f"it has no {missing[0]}")
    engine = case["engine"]
    outcome = case["outcome"]
    if not isinstance(engine, str) or not isinstance(outcome, str):
        raise ValueError("engine and outcome must be text")
    return seed_text(case["seed"]), engine, outcome


def _why_not_json(error: json.JSONDecodeError) -> str:
    if "\0" in error.doc:
        return "not UTF-8"
    if error.doc.startswith("<<<<<<<"):
        return "merge-conflict markers"
    return f"not valid JSON ({error.msg})"


def read_round(file: TextIO, name: str, outcomes: Outcomes, watched: Container[str]) -> RoundResults:
    """Of the seeds that agree, only the `watched` ones are kept."""
    counter = _Counter(outcomes, watched)
    number = 0
    try:
        while line := file.readline(MAX_LINE):
            number += 1
            if len(line) == MAX_LINE:
                raise ValueError(f"longer than the limit of {MAX_LINE >> 20} MB")
            if not line.isspace():
                counter.count(json.loads(line))
    except json.JSONDecodeError as error:
        raise LedgerError(
            f"{name}, line {number}: {_why_not_json(error)}. Each line must be one JSON object; nothing was imported."
        ) from None
    except (ValueError, RecursionError) as error:
        raise LedgerError(f"{name}, line {number}: {error}. Nothing was imported.") from None
    if not counter.engines:
        raise LedgerError(f"{name} holds no case. Import a round that has run.")
    engines = sorted(counter.engines.values(), key=lambda engine: engine.name)
    return RoundResults({engine.name: engine.tally() for engine in engines}, counter.digest.hexdigest()[:16])
