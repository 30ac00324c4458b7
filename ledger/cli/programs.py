"""Commands that run the project's own fuzzers."""

from typing import Annotated

import typer

from ledger.cli.app import Id, Json, app, example, opened, targets, texts_for, words
from ledger.cli.finish import finish
from ledger.cli.terminal import progress, say_json


@app.command(epilog=example("repro csv-3f"))
def repro(name: Id, json: Json = False) -> None:
    """Replay a finding's saved input, and record the result.

    Exits 0 for no crash, 1 for a crash, and 3 if the replay did not build or start.
    """
    from ledger.commands.repro import repro as replay
    from ledger.model.output import Replayed
    from ledger.output.findings import as_json

    with opened() as ledger:
        did, result, recorded = replay(ledger, name)
        if json and did.standing:
            finding = as_json(did.standing.findings[did.findings[0]], texts_for(ledger))
            say_json(Replayed(finding=finding, result=result, recorded=recorded, messages=did.messages))
            raise typer.Exit(did.exit_code)
        finish(did, ledger.workspace, ledger, json=False)


@app.command(epilog=example("campaign --jobs 4", "campaign --target csv --seconds 21600"))
def campaign(
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="T", autocompletion=targets, help="May be repeated. Default: those of the criterion."),
    ] = None,
    seconds: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="For each target. Default: the criterion's hours.")
    ] = None,
    jobs: Annotated[int, typer.Option(min=1, metavar="N", help="How many targets run at once.")] = 1,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the commands and run nothing.")] = False,
    allow_dirty: Annotated[
        bool, typer.Option("--allow-dirty", help="Run in a dirty worktree; the time will not count.")
    ] = False,
    json: Json = False,
) -> None:
    """Fuzz each target on this commit, for a release.

    Exits 1 if a target crashed or did not see its time through.
    """
    from ledger.commands.campaign import Request
    from ledger.commands.campaign import campaign as run

    with opened() as ledger:
        with progress() as bar:
            did = run(
                ledger,
                Request([words(each, "--target") for each in target or ()], seconds, jobs, dry_run, allow_dirty),
                bar,
            )
        finish(did, ledger.workspace, ledger, json=json)
