"""The lists of unread and lost runs. They are notes to self, not evidence, and go when they are no longer true."""

from collections.abc import Mapping
from pathlib import Path

from ledger.model.evidence import Lost, Unread
from ledger.rules import coverage
from ledger.rules.records import Records
from ledger.sources.github.runs import Listing
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger
from ledger.store.saving import save_unsaved


def _found_again(lost: Lost, listings: Mapping[str, Listing]) -> bool:
    numbers = {run.run_number for run in listings[lost.workflow].runs} if lost.workflow in listings else set()
    return all(number in numbers for number in range(lost.first, lost.last + 1))


def settle_lists(ledger: Ledger, records: Records, listings: Mapping[str, Listing], *, save: bool) -> list[Path]:
    """With `save`, the new list and the runs are saved before the old list goes. Returns what was saved."""
    workspace, waiting, known = ledger.workspace, coverage.unread(records), set(records.listed)
    with workspace.locked():
        changes = Changes(workspace, saved=False)
        current = {path.name for path in changes.evidence(Unread(attempts=tuple(waiting)))} if waiting else set()
        changes.write()
        # Another sync may have written a list since `records` was read, and that one must stay.
        lists = zip(ledger.paths("unread"), ledger.load(Unread, "unread"), strict=True)
        stale = [path for path, each in lists if path.name not in current and known.issuperset(each.attempts)]
        stretches = zip(ledger.paths("lost"), ledger.load(Lost, "lost"), strict=True)
        stale += [path for path, lost in stretches if _found_again(lost, listings)]
        for path in stale:
            workspace.unsaved.joinpath(*path.parts[-3:]).unlink(missing_ok=True)
        saved = save_unsaved(workspace) if save else []
        for path in stale if save else ():
            path.unlink(missing_ok=True)
    return saved
