"""Moves evidence to where git will take it."""

from pathlib import Path

from ledger.rules.standing import Standing
from ledger.store import files
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger
from ledger.store.workspace import Workspace

# Whatever point this stops at, the saved runs have no hole that no saved file tells of: runs go last, oldest first.
_ORDER = {"evidence/unread": 0, "evidence/lost": 0, "evidence/runs": 2}


def save_unsaved(workspace: Workspace) -> list[Path]:
    saved = []
    with workspace.locked():
        found = files.walk(str(workspace.unsaved))
        for name, entry in sorted(found, key=lambda pair: (_ORDER.get("/".join(pair[0].split("/")[:2]), 1), pair[0])):
            source, path = Path(entry.path), workspace.findings / name
            if path.exists():
                source.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                saved.append(source.replace(path))
    return saved


def publish(ledger: Ledger, standing: Standing) -> list[Path]:
    """Copy out of the private folder the texts and inputs that are not restricted: disclosed, or in a private
    repository.
    """
    if not any(path.startswith("private/") for path in ledger.stamps):
        return []
    changes, stores = Changes(ledger.workspace), (ledger.stored("input"), ledger.stored("crashes"))
    for finding in (each for each in standing.findings.values() if not each.restricted):
        for path in (store.get(sighting.key, "") for sighting in finding.own for store in stores):
            if path.startswith("private/"):
                changes.contents[ledger.path(f"saved/{path.partition('/')[2]}")] = files.read_bytes(ledger.path(path))
    return changes.write()
