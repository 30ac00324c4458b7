"""The release gate."""

import threading
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ledger.cli.app import READING, Json, app, example, texts_for, words
from ledger.cli.finish import announce
from ledger.cli.terminal import complain, in_actions, progress, say, say_json
from ledger.errors import LedgerError

if TYPE_CHECKING:
    from ledger.commands.surroundings import Surroundings
    from ledger.rules.verdict import Verdict
    from ledger.store.ledger import Ledger


def _look_around(revision: str | None, only: list[str], *, online: bool) -> "Surroundings":
    """Importing the database takes about as long as the remote takes to answer, so the two go side by side."""
    from ledger.commands.surroundings import Surroundings, find_workspace

    importing = threading.Thread(target=import_module, args=("sqlalchemy.orm",))
    importing.start()
    try:
        return Surroundings(find_workspace(), revision, only, online=online)
    finally:
        importing.join()


def _check_receipt(path: Path, ledger: "Ledger") -> None:
    workspace = ledger.workspace
    resolved = path.resolve()
    if resolved.is_dir():
        raise LedgerError(f"--receipt {path} is a folder. Give the name of a file.")
    if resolved.is_relative_to(workspace.findings.resolve()) or resolved == (workspace.root / ledger.settings.docs):
        raise LedgerError(f"--receipt {path} is one of the ledger's own places. Name a file outside findings/.")


def _write_receipt(path: Path, verdict: "Verdict", ledger: "Ledger") -> str:
    from ledger.output.receipt import receipt
    from ledger.sources.github.host import web_host

    page = receipt(verdict, ledger, web_host())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(page.encode())
    return page


def _present(verdict: "Verdict", ledger: "Ledger", receipt: Path | None, *, json: bool) -> None:
    from ledger.output import actions, status
    from ledger.output.words.unknowns import unknown_words

    # First, so that a receipt that cannot be written never follows the word that the release may go ahead.
    page = _write_receipt(receipt, verdict, ledger) if receipt else None
    warnings = announce(ledger, verdict, gating=True, json=json)
    if page and in_actions():
        actions.add_to_summary(page)
    if not json:
        say(status.gate_report(verdict, warnings))
        return
    say_json(status.as_json(verdict, texts_for(ledger), warnings))
    if verdict.unknowns:
        complain(unknown_words(verdict.unknowns[0]).what)


@app.command(epilog=example("gate", "gate --only campaign --commit v2.0.0 --receipt ../receipt.md"))
def gate(
    offline: Annotated[bool, typer.Option("--offline", help="Judge by what this clone holds already.")] = False,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="CRITERION", help="clock, findings, campaign or identity; may be repeated."),
    ] = None,
    commit: Annotated[str | None, typer.Option(metavar="REV", help="The commit to be released. Default: HEAD.")] = None,
    receipt: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write what was judged, and on what evidence, as Markdown.")
    ] = None,
    json: Json = False,
) -> None:
    """Check the exit criteria for a release."""
    revision = None if commit is None else words(commit, "--commit")
    surroundings = _look_around(revision, only or [], online=not offline)
    surroundings.start_listing()
    from ledger.commands.gate import Gate, whole_ledger

    with whole_ledger(surroundings) as ledger:
        if receipt:
            _check_receipt(receipt, ledger)
        with progress() as bar:
            verdict = Gate(ledger, surroundings).judge(partial(bar, READING), checks=in_actions())
        _present(verdict, ledger, receipt, json=json)
    raise typer.Exit(verdict.answer)
