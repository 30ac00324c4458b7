"""Commands that show how the fuzzing is going."""

from pathlib import Path
from typing import Annotated

import typer

from ledger.cli.app import Json, app, example, opened, texts_for
from ledger.cli.finish import finish
from ledger.cli.terminal import say, say_json


@app.command(epilog=example("health", "health --json"))
def health(json: Json = False) -> None:
    """Say which targets are fuzzed badly, and what to do."""
    from ledger.commands.health import examine
    from ledger.output import health as view

    with opened() as ledger:
        problems = examine(ledger)
        targets = list(ledger.assess().records.active)
        web = texts_for(ledger).web
    if json:
        say_json(view.as_json(problems, targets, web))
    else:
        say(view.screen(problems, targets, web))


@app.command(epilog=example("report --out site/fuzzing"))
def report(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where index.html and badge.svg go.")], json: Json = False
) -> None:
    """Write a self-contained HTML report and a badge."""
    from ledger.commands.report import write_report

    with opened() as ledger:
        finish(write_report(ledger, out.resolve()), ledger.workspace, json=json)
