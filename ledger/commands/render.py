"""Regenerates the docs page, or checks it."""

import difflib
from pathlib import Path

from ledger.commands.result import CommandResult
from ledger.errors import LedgerError
from ledger.output.page import layout
from ledger.output.page.sections import Sections
from ledger.store import files
from ledger.store.ledger import Ledger
from ledger.store.workspace import Workspace

MAX_PAGE_BYTES = 16 << 20


def update_page(workspace: Workspace, file: Path | None, *, check: bool) -> CommandResult:
    path = file.resolve() if file else workspace.inside(workspace.settings.docs, "docs")
    if file and not path.is_file():
        raise LedgerError(f"{file} does not exist. Create it with a Known findings heading, or leave the argument out.")
    name, old = workspace.name(path), files.read_bytes(path, MAX_PAGE_BYTES) if path.exists() else b""
    with Ledger(workspace, saved_only=True) as ledger:
        new = layout.render(old or layout.NEW_PAGE, name, Sections(ledger))
        did = CommandResult(
            ["What a gate fetched is left out until it is saved by: fuzz-ledger sync"] if ledger.has_unsaved else []
        )
    if new == old:
        did.messages.append(f"{name} is up to date.")
    elif check:
        before, after = (content.decode(errors="replace").splitlines() for content in (old, new))
        did.messages += [
            *difflib.unified_diff(before, after, name, name, lineterm=""),
            f"{name} is out of date. Run: fuzz-ledger render",
        ]
        did.exit_code = 1
    else:
        did.files = files.write_all({path: new}, workspace.scratch)
    return did
