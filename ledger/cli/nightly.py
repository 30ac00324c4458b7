"""Commands that follow the nights."""

from functools import partial
from typing import Annotated

import typer

from ledger.cli.app import (
    READING,
    Json,
    announce,
    app,
    day,
    example,
    finish,
    opened,
    texts_for,
)
from ledger.cli.terminal import complain, progress, say, say_json
from ledger.text import plural


@app.command(epilog=example("sync"))
def sync(
    reread: Annotated[
        bool, typer.Option("--reread", help="Read every run that GitHub still has again, as after an upgrade.")
    ] = False,
    json: Json = False,
) -> None:
    """Read what is new on GitHub and save it under findings/."""
    from ledger.commands import sync as run
    from ledger.commands.gate import overview
    from ledger.commands.result import CommandResult
    from ledger.output.status import after_sync

    with opened() as ledger:
        if not ledger.settings.workflows:
            ledger.standing()
            nothing = "Settings list no workflow to read. To add one: fuzz-ledger init --workflow FILE"
            finish(CommandResult([nothing]), ledger.workspace, json=json)
            return
        with progress() as bar:
            options = run.Options(save=True, reread=reread, health=True, progress=partial(bar, READING))
            synced = run.sync(ledger, run.connect(ledger), options)
        verdict = overview(ledger, synced.standing, synced.problems)
        warnings = announce(ledger, verdict, gating=False, json=json)
        new = f" {plural(len(synced.new_findings), 'new finding')}:" if synced.new_findings else ""
        read = f"Read {plural(synced.read, 'run attempt')}{' that had something new' * reread}.{new}"
        finish(
            CommandResult([read], synced.saved, synced.new_findings, synced.standing),
            ledger.workspace,
            ledger,
            json=json,
        )
        say([] if json else after_sync(verdict, warnings, saved=bool(synced.saved)))
    for problem in synced.problems[:3]:
        complain(f"The sync is incomplete; what it read is saved. {problem}")
    raise typer.Exit(3 if synced.problems else 0)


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
    from ledger.commands.gate import fetch_news, overview
    from ledger.output import status as view
    from ledger.output.warnings import warnings

    when = day(at)
    with opened() as ledger:
        with progress() as bar:
            problems = fetch_news(ledger, partial(bar, READING))[2] if fetch else []
        verdict = overview(ledger, ledger.standing(when), problems)
        texts, found = texts_for(ledger), warnings(ledger, verdict.standing)
        say_json(view.as_json(verdict, texts, found)) if json else say(view.screen(verdict, texts, found, nights))
    raise typer.Exit(3 if problems else 0)
