"""Commands for CI: issues and the unattended update."""

from typing import Annotated

import typer

from ledger.cli.app import Json, app, example, opened
from ledger.cli.finish import announce, finish


@app.command(epilog=example("issues --dry-run"))
def issues(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")] = False,
    json: Json = False,
) -> None:
    """Keep one GitHub issue per blocking finding."""
    from ledger.commands.issues import file_issues
    from ledger.commands.sync import connect

    with opened() as ledger:
        finish(file_issues(ledger, connect(ledger), dry_run=dry_run), ledger.workspace, json=json)


@app.command(epilog=example("publish --issues"))
def publish(
    push: Annotated[
        bool, typer.Option("--push", help="Push to the default branch, instead of keeping a pull request.")
    ] = False,
    with_issues: Annotated[
        bool, typer.Option("--issues", help="Also keep a GitHub issue per blocking finding.")
    ] = False,
    json: Json = False,
) -> None:
    """For CI: sync, render and propose the result."""
    from ledger.commands import publish as command
    from ledger.commands.overview import overview
    from ledger.store.workspace import Workspace

    result = command.publish(Workspace.here(), push=push, issues=with_issues)
    with opened() as ledger:
        announce(ledger, overview(ledger, result.errors), gating=False, json=json)
        finish(result, ledger.workspace, json=json)
