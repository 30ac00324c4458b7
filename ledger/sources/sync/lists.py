"""The lists of unread and lost runs. They are notes to self, not evidence, and go when they are no longer true."""

from collections.abc import Mapping
from pathlib import Path

from ledger.model.evidence import Lost, Unread
from ledger.rules import completeness
from ledger.sources.github.runs import Listing
from ledger.store.changes import Changes
from ledger.store.documents import Document
from ledger.store.ledger import Ledger
from ledger.store.rows import DOCUMENT
from ledger.store.safekeeping import save_unsaved


def _is_listed_again(lost: Lost, listings: Mapping[str, Listing]) -> bool:
    if lost.workflow not in listings:
        return False
    numbers = {run.run_number for run in listings[lost.workflow].runs}
    return numbers.issuperset(range(lost.first, lost.last + 1))


def _outdated(ledger: Ledger, current: set[str], listings: Mapping[str, Listing]) -> list[Document]:
    query = ledger.query
    lists = [each for each in query.documents(DOCUMENT.kind == "unread") if Path(each.path).name not in current]
    stretches = query.documents(DOCUMENT.kind == "lost")
    return lists + [each for each in stretches if _is_listed_again(Lost.model_validate_json(each.body), listings)]


def settle_lists(ledger: Ledger, listings: Mapping[str, Listing], *, save: bool) -> list[Path]:
    """With `save`, the new list and the runs are saved before the old list goes. Returns what was saved."""
    workspace = ledger.workspace
    with workspace.locked():
        changes = Changes(workspace, saved=False)
        current = set()
        if waiting := completeness.unread(ledger.assess().records):
            current = {path.name for path in changes.evidence(Unread(attempts=tuple(waiting)))}
        outdated = _outdated(ledger, current, listings)
        changes.write()
        workspace.remove(workspace.unsaved / each.name for each in outdated if each.place == "unsaved")
        if not save:
            return []
        saved = save_unsaved(workspace)
        workspace.remove(workspace.findings / each.name for each in outdated if each.place == "saved")
        return saved
