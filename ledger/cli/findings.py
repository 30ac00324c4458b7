"""Commands that look findings up."""

from typing import Annotated

import typer

from ledger.cli.app import Id, Json, app, example, opened, targets, texts_for
from ledger.cli.terminal import complain, in_ci, say, say_json
from ledger.errors import LedgerError


@app.command("list", epilog=example("list --blocking"))
def list_findings(
    blocking: Annotated[bool, typer.Option("--blocking", help="Only those that block.")] = False,
    target: Annotated[
        str | None, typer.Option(metavar="T", autocompletion=targets, help="Only those of this target.")
    ] = None,
    json: Json = False,
) -> None:
    """List the findings."""
    from ledger.commands.rulings import refuse_unknown_target
    from ledger.output import findings as view

    with opened() as ledger:
        chosen = list(ledger.assess().findings.values())
        if target:
            target = ledger.assess().records.rulings.name(target)
            refuse_unknown_target(ledger, target)
            chosen = [finding for finding in chosen if target in finding.targets]
        if blocking:
            chosen = [finding for finding in chosen if finding.blocks]
        if json:
            say_json(view.all_as_json(chosen, texts_for(ledger)))
        else:
            say([view.table(chosen, texts_for(ledger))])


@app.command(epilog=example("show stylesheet-3f"))
def show(name: Id, json: Json = False) -> None:
    """Show a finding's sightings, crash, input and history."""
    from ledger.output import findings as view
    from ledger.store.safekeeping import unseal

    with opened() as ledger:
        finding = ledger.assess().find(name)
        if not in_ci():
            try:
                unseal(ledger, ledger.query.family(finding.id))
            except LedgerError as error:
                complain(f"Only its public part can be shown. {error}")
        if json:
            say_json(view.in_full(finding, texts_for(ledger)))
        else:
            say(view.page(finding, texts_for(ledger)))
