"""Saves a round of differential fuzzing."""

from collections.abc import Sequence
from pathlib import Path

from ledger.commands.result import CommandResult, save
from ledger.errors import LedgerError
from ledger.model.evidence import Round, Tally
from ledger.output.rounds import summary_lines
from ledger.rules.rounds import all_engines
from ledger.sources.files.rounds import RoundResults, read_round
from ledger.store import files
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger
from ledger.text import one_line

MAX_BYTES = 4 << 30


def _watched_seeds(ledger: Ledger, earlier: Sequence[Round]) -> set[str]:
    """Those whose agreeing would be news: it proves a finding's fix, or clears a crash of the port."""
    watched = {seed for file in ledger.query.files_with_seeds() for seed in file.seeds}
    for each in earlier:
        for tally in each.engines.values():
            watched.update(tally.differing)
    return watched


def _read(ledger: Ledger, path: Path, earlier: Sequence[Round]) -> RoundResults:
    if path.stat().st_size > MAX_BYTES:
        raise LedgerError(f"{path} is larger than the limit of {MAX_BYTES >> 30} GB. Split it into rounds.")
    # Keys that we do not read may hold any bytes.
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        return read_round(file, str(path), ledger.settings.outcomes, _watched_seeds(ledger, earlier))


def _spelt_as_before(engines: dict[str, Tally], earlier: Sequence[Round]) -> dict[str, Tally]:
    """An engine is the same in any letter case, as it is within one round."""
    spellings = {name.lower(): name for name in sorted(all_engines(earlier))}
    return {spellings.get(name.lower(), name): tally for name, tally in engines.items()}


def _crashing(each: Round) -> dict[str, tuple[str, ...]]:
    return {engine.lower(): tally.crashing for engine, tally in each.engines.items()}


def _refuse_other_results(old: Round, new: Round, *, commit_was_given: bool) -> None:
    # The digest does not tell a crash of the port from any other difference, and format 1 did not record them.
    same_crashes = old.format == 1 or _crashing(old) == _crashing(new)
    same_results = old.digest == new.digest and same_crashes
    if not same_results or (commit_was_given and old.commit != new.commit):
        raise LedgerError(
            f"There is a round {old.name!r} already, with other results or on another commit. Choose a new name."
        )


def _changes(ledger: Ledger, path: Path, name: str, revision: str | None) -> Changes:
    git = ledger.workspace.git
    commit = git.commit(revision) if revision else git.resolve("HEAD")
    earlier = ledger.query.rounds()
    results = _read(ledger, path, earlier)
    new = Round(
        name=name,
        sequence=max((each.sequence for each in earlier), default=0) + 1,
        date=ledger.today,
        commit=commit,
        digest=results.digest,
        engines=_spelt_as_before(results.engines, earlier),
    )
    changes = Changes(ledger.workspace)
    if old := next((each for each in earlier if each.name == name), None):
        _refuse_other_results(old, new, commit_was_given=bool(revision))
        return changes
    changes.evidence(new)
    if any(len(content) > files.MAX_TEXT_BYTES for content in changes.contents.values()):
        raise LedgerError(f"{path} has too many differing seeds to store. Split it into rounds.")
    return changes


def import_round(ledger: Ledger, path: Path, typed_name: str | None, revision: str | None) -> CommandResult:
    name = one_line(typed_name or "")
    if not name:
        raise LedgerError("A round needs a name. Add --round NAME.")
    result = CommandResult()
    assessment = save(ledger, _changes(ledger, path, name, revision), result)
    saved = next(each for each in assessment.records.rounds if each.name == name)
    result.messages += summary_lines(ledger, saved)
    return result
