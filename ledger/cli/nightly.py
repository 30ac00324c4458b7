"""Commands that follow the nights."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from ledger.cli.app import READING, Json, app, day, example, opened, texts_for
from ledger.cli.finish import announce, finish, tell
from ledger.cli.terminal import complain, progress, say, say_json
from ledger.errors import CannotTell
from ledger.text import plural

if TYPE_CHECKING:
    from ledger.store.ledger import Ledger

MOST_PROBLEMS = 3


def _sync_without_github(ledger: "Ledger", *, json: bool) -> None:
    from ledger.commands.result import CommandResult, save
    from ledger.store.changes import Changes

    result = CommandResult(["Settings list no workflow to read. To add one: fuzz-ledger init --workflow FILE"])
    save(ledger, Changes(ledger.workspace), result)
    finish(result, ledger.workspace, json=json)


@app.command(epilog=example("sync"))
def sync(
    reread: Annotated[bool, typer.Option("--reread", help="Read every run that GitHub still has again.")] = False,
    json: Json = False,
) -> None:
    """Read what is new on GitHub and save it under findings/."""
    from ledger.commands import sync as command
    from ledger.commands.overview import overview
    from ledger.output.status import after_sync

    with opened() as ledger:
        if not ledger.settings.workflows:
            _sync_without_github(ledger, json=json)
            return
        with progress() as bar:
            options = command.Options(save=True, reread=reread, checks=True, progress=partial(bar, READING))
            synced = command.sync(ledger, command.connect(ledger), options)
        result = synced.result
        verdict = overview(ledger, synced.problems)
        warnings = announce(ledger, verdict, gating=False, json=json)
        result.messages.append(f"Read {plural(synced.read, 'run attempt')} with something new.")
        if result.findings:
            result.messages[-1] += f" {plural(len(result.findings), 'new finding')}:"
        tell(result, ledger.workspace, ledger, json=json)
        if not json:
            say(after_sync(verdict, warnings, saved=bool(result.files)))
    for problem in synced.problems[:MOST_PROBLEMS]:
        complain(f"The sync is incomplete; what it read is saved. {problem}")
    raise typer.Exit(CannotTell.exit_code if synced.problems else result.exit_code)


def _fetch_news() -> list[str]:
    """A sync that leaves the worktree as it is. Gives what went wrong."""
    from ledger.commands import sync as command

    with opened() as ledger, progress() as bar:
        if not ledger.settings.workflows:
            return []
        try:
            options = command.Options(progress=partial(bar, READING))
            return command.sync(ledger, command.connect(ledger), options).problems
        except CannotTell as error:
            return [str(error)]


@app.command(epilog=example("status", "status --at 2026-11-02 --json"))
def status(
    fetch: Annotated[
        bool, typer.Option("--sync", help="Fetch what is new first, without changing the worktree.")
    ] = False,
    at: Annotated[str | None, typer.Option(metavar="DATE", help="Take this date as today.")] = None,
    nights: Annotated[
        int | None, typer.Option(min=7, max=400, metavar="N", help="Show this many nights, and every reason.")
    ] = None,
    json: Json = False,
) -> None:
    """Show the clock, each target's nights and what to do next."""
    from ledger.commands.health import glance
    from ledger.commands.overview import overview
    from ledger.output import status as view
    from ledger.output.warnings import warnings

    until = day(at)
    problems = _fetch_news() if fetch else []
    with opened(until=until) as ledger:
        verdict = overview(ledger, problems)
        found = warnings(ledger, verdict.assessment)
        if json:
            say_json(view.as_json(verdict, texts_for(ledger), found))
        else:
            say(view.screen(verdict, texts_for(ledger), found, nights, glance(ledger)))
    if problems:
        raise typer.Exit(CannotTell.exit_code)
