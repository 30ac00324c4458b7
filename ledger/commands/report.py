"""Writes the HTML report and its badge."""

from pathlib import Path

from ledger.commands.health import examine
from ledger.commands.overview import overview
from ledger.commands.result import CommandResult
from ledger.output.report import build
from ledger.output.texts import Texts
from ledger.store import files
from ledger.store.ledger import Ledger


def write_report(ledger: Ledger, out: Path) -> CommandResult:
    verdict = overview(ledger)
    # Both files are for publishing, wherever they are made.
    texts = Texts(ledger, reveal=False)
    contents = {
        out / "index.html": build.page(verdict, examine(ledger), texts),
        out / "badge.svg": build.badge(verdict),
    }
    files.write_all(contents)
    return CommandResult(files=list(contents))
