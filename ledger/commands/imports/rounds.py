"""A differential round: one JSON line per case."""

from pathlib import Path

from ledger.commands.result import CommandResult, commit
from ledger.errors import LedgerError
from ledger.model.evidence import Round
from ledger.output.rounds import uncovered_lines
from ledger.rules import rounds
from ledger.sources.files.rounds import read_round
from ledger.store import files
from ledger.store.changes import Changes, encode
from ledger.store.ledger import Ledger
from ledger.text import one_line, plural

MAX_BYTES = 4 << 30


def import_round(ledger: Ledger, path: Path, name: str | None, revision: str | None) -> CommandResult:
    workspace, records = ledger.workspace, ledger.standing().records
    if not name or not (name := one_line(name)):
        raise LedgerError("A round needs a name. Add --round NAME.")
    if path.stat().st_size > MAX_BYTES:
        raise LedgerError(f"{path} is larger than the limit of {MAX_BYTES >> 30} GB. Split it into rounds.")
    on = workspace.git.commit(revision) if revision else workspace.git.resolve("HEAD")
    watched = {seed for file in records.files.values() for seed in file.seeds}
    watched.update(*(old.differing for each in records.rounds for old in each.engines.values()))
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        results = read_round(file, str(path), ledger.settings.outcomes, watched)
    engines, digest = results.engines, results.digest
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
