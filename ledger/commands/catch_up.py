"""Brings a finding that only CI has seen into this clone, so that the command in its issue works anywhere."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ledger.errors import CannotTell
from ledger.store import files
from ledger.store.ledger import Ledger
from ledger.store.safekeeping import save_unsaved

_WHOLE_ID = re.compile(r"[a-z0-9_-]+-[0-9a-f]{6,}")


def fetch_findings(ledger: Ledger, ids: Sequence[str]) -> list[Path]:
    """Saves the evidence for those that are new here. If any is found nowhere, no tracked file changes."""
    missing = [name for name in ids if _WHOLE_ID.fullmatch(name) and not _has_all(ledger, [name])]
    if not missing or not ledger.settings.workflows:
        return []
    # With no network or no token, the caller says that it knows no such finding, and to sync.
    with suppress(CannotTell):
        if saved := _from_other_branches(ledger, missing):
            return saved
    with suppress(CannotTell):
        return _from_github(ledger, missing)
    return []


def _has_all(ledger: Ledger, ids: Sequence[str]) -> bool:
    known = ledger.assess().findings
    return all(any(name.startswith(wanted) for name in known) for wanted in ids)


def _from_other_branches(ledger: Ledger, ids: Sequence[str]) -> list[Path]:
    """They keep evidence after GitHub has deleted its run."""
    from ledger.sources.commits.elsewhere import OtherLedgers  # Most decisions are about a known finding.
    from ledger.sources.commits.remote import Remote
    from ledger.store.update_branch import EVIDENCE_FOLDERS

    workspace = ledger.workspace
    remote = Remote.of(workspace.git, ledger.settings.repo)
    if not remote:
        return []
    folders = OtherLedgers(workspace, remote).fetch(github=lambda: None).folders
    with Ledger(workspace, elsewhere=folders) as wider:
        if not _has_all(wider, ids):
            return []
    contents = {}
    for folder in folders:
        for name, entry in files.walk(str(folder)):
            if name.partition("/")[0] in EVIDENCE_FOLDERS and not (workspace.findings / name).exists():
                contents[workspace.findings / name] = files.read_bytes(Path(entry.path))
    return workspace.write(contents)


def _from_github(ledger: Ledger, ids: Sequence[str]) -> list[Path]:
    from ledger.commands import sync

    sync.sync(ledger, sync.connect(ledger), sync.Options(save=False))
    if not _has_all(ledger, ids):
        return []
    return save_unsaved(ledger.workspace)
