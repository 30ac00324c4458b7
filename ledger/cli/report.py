"""Commands that show how the fuzzing is going."""

from pathlib import Path
from typing import Annotated

import typer

from ledger.cli.app import Json, app, example, opened
from ledger.cli.finish import finish


@app.command(epilog=example("report --out site/fuzzing"))
def report(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where index.html and badge.svg go.")], json: Json = False
) -> None:
    """Write a self-contained HTML report and a badge."""
    from ledger.commands.result import CommandResult
    from ledger.output.report.build import write_report

    with opened() as ledger:
        finish(CommandResult(files=write_report(ledger, out.resolve())), ledger.workspace, json=json)
