"""The release gate."""

from functools import partial
from typing import Annotated

import typer

from ledger.cli.app import READING, Json, app, example, opened, texts_for, words
from ledger.cli.finish import announce
from ledger.cli.terminal import complain, in_actions, progress, say, say_json


@app.command(epilog=example("gate", "gate --only campaign --commit v2.0.0"))
def gate(
    offline: Annotated[bool, typer.Option("--offline", help="Judge by what the ledger holds already.")] = False,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="CRITERION", help="clock, findings, campaign or identity; may be repeated."),
    ] = None,
    commit: Annotated[str | None, typer.Option(metavar="REV", help="The commit to be released. Default: HEAD.")] = None,
    json: Json = False,
) -> None:
    """Check the exit criteria for a release."""
    from ledger.commands.gate import gate as judge
    from ledger.output import status as view
    from ledger.output.words.unknowns import unknown_words

    commit = None if commit is None else words(commit, "--commit")
    with opened() as ledger:
        with progress() as bar:
            verdict = judge(ledger, only or [], commit, None if offline else partial(bar, READING), checks=in_actions())
        found = announce(ledger, verdict, gating=True, json=json)
        if json:
            say_json(view.as_json(verdict, texts_for(ledger), found))
        else:
            say(view.gate_report(verdict, found))
        if json and verdict.unknowns:
            complain(unknown_words(verdict.unknowns[0]).what)
    raise typer.Exit(verdict.answer)
