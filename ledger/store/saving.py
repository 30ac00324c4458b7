"""Moves evidence to where git will take it."""

from pathlib import Path

from ledger.rules.standing import Standing
from ledger.store import files
from ledger.store.changes import Changes, rejoin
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
    """Copy out of the private folder whatever is not restricted: it was disclosed, or the repository is private."""
    if not any(path.startswith("private/") for path in ledger.stamps):
        return []
    changes, private = Changes(ledger.workspace), ledger.private_files()
    stores = ledger.stored("input"), ledger.stored("crashes")
    notes, public_notes = ledger.notes(private=True), ledger.notes()
    for finding in standing.findings.values():
        if finding.restricted:
            continue
        for path in (store.get(sighting.key, "") for sighting in finding.own for store in stores):
            if path.startswith("private/"):
                changes.contents[ledger.path(f"saved/{path.partition('/')[2]}")] = files.read_bytes(ledger.path(path))
        if finding.file and finding.id in private:
            whole, public = rejoin(finding.file, private[finding.id]), public_notes.get(finding.id, "")
            further = notes.get(finding.id, "").replace(public, "").strip()
            if whole != finding.file or further:
                changes.finding(finding.id, whole, restricted=False, notes=further)
    return changes.write()
