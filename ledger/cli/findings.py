"""Commands that look findings up."""

from typing import Annotated

import typer

from ledger.cli.app import Id, Json, app, example, opened, targets, texts_for
from ledger.cli.terminal import say, say_json


@app.command("list", epilog=example("list --blocking"))
def list_findings(
    blocking: Annotated[bool, typer.Option("--blocking", help="Only those that block.")] = False,
    target: Annotated[
        str | None, typer.Option(metavar="T", autocompletion=targets, help="Only those of this target.")
    ] = None,
    json: Json = False,
) -> None:
    """List the findings."""
    from ledger.output import findings as view

    with opened() as ledger:
        every, texts = ledger.standing().findings.values(), texts_for(ledger)
        chosen = [each for each in every if (each.blocks or not blocking) and (not target or target in each.targets)]
        say_json([view.as_json(each, texts) for each in chosen]) if json else say([view.table(chosen, texts)])


@app.command(epilog=example("show stylesheet-3f"))
def show(name: Id, json: Json = False) -> None:
    """Show a finding's sightings, crash, input and history."""
    from ledger.output import findings as view

    with opened() as ledger:
        standing, texts = ledger.standing(), texts_for(ledger)
        say_json(view.in_full(standing, standing.find(name), texts)) if json else say(
            view.page(standing, standing.find(name), texts)
        )
