"""Commands that run the project's own fuzzers."""

from typing import TYPE_CHECKING, Annotated

import typer

from ledger.cli.app import Id, Json, OptionalId, app, example, opened, targets, texts_for, words
from ledger.cli.finish import finish
from ledger.cli.terminal import in_ci, mention, progress, say_json
from ledger.errors import LedgerError

if TYPE_CHECKING:
    from ledger.commands.replayer import Audience
    from ledger.commands.repro import Reproduced
    from ledger.model.output import Replayed
    from ledger.store.ledger import Ledger


def _audience() -> "Audience":
    from ledger.commands.replayer import Audience

    return Audience(progress=mention, reveal=not in_ci())


def _as_json(done: "Reproduced", ledger: "Ledger") -> "Replayed":
    from ledger.model.output import Replayed
    from ledger.output.findings import as_json

    finding = as_json(ledger.assess().findings[done.finding], texts_for(ledger))
    messages = done.told.messages + done.told.errors
    return Replayed(finding=finding, result=done.result, recorded=done.recorded, messages=messages)


@app.command(epilog=example("repro csv-3f", "repro --all"))
def repro(
    name: OptionalId = None,
    every: Annotated[bool, typer.Option("--all", help="Replay the inputs of every fixed finding.")] = False,
    json: Json = False,
) -> None:
    """Replay a finding's saved inputs, and record the result.

    No crash proves a fix if the same command crashes without the fix, which is checked in a temporary worktree.

    Exits 0 for no crash, 1 for a crash, and 3 if the replay proves nothing.
    """
    from ledger.commands import repro as command

    if (name is not None) == every:
        raise LedgerError("Give a finding's id, or --all.")
    with opened() as ledger:
        if name is not None:
            done = command.repro(ledger, name, _audience())
            result = done.told
            described: object = _as_json(done, ledger)
        else:
            all_done = command.repro_all(ledger, _audience())
            result = command.all_told(all_done)
            described = [_as_json(done, ledger) for done in all_done]
        if json:
            say_json(described)
            raise typer.Exit(result.exit_code)
        finish(result, ledger.workspace, ledger, json=False)


@app.command(epilog=example("bisect csv-3f"))
def bisect(name: Id, json: Json = False) -> None:
    """Find the commit that brought a crash in, by replaying its input.

    It works in a temporary worktree. After Ctrl-C, run it again to go on. Exits 3 if it cannot tell.
    """
    from ledger.commands import bisect as command

    with opened() as ledger:
        finish(command.bisect(ledger, name, _audience()), ledger.workspace, ledger, json=json)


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
    from ledger.commands import campaign as command

    names = [words(each, "--target") for each in target or ()]
    request = command.Request(names, seconds, jobs, dry_run, allow_dirty)
    with opened() as ledger:
        with progress() as bar:
            result = command.campaign(ledger, request, bar)
        finish(result, ledger.workspace, ledger, json=json)
