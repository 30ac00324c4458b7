"""The docs page."""

from pathlib import Path
from typing import Annotated

import typer

from ledger.cli.app import Json, app, example
from ledger.cli.finish import finish
from ledger.cli.terminal import in_ci


@app.command(epilog=example("render", "render --check"))
def render(
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="Default: the docs page in settings.")] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Print the difference and write nothing; exit 1 if there is one.")
    ] = False,
    json: Json = False,
) -> None:
    """Regenerate the docs page."""
    from ledger.commands.render import update_page
    from ledger.store.workspace import Workspace

    workspace = Workspace.here()
    finish(update_page(workspace, file, check=check, in_ci=in_ci()), workspace, json=json)
