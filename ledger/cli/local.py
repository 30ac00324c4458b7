"""Commands that need no GitHub: triage, replay, campaigns, rounds and imports."""

from pathlib import Path
from typing import Annotated

import typer

from ledger.cli.app import Id, Json, app, example, finish, opened, targets, texts_for, words
from ledger.cli.terminal import in_ci, progress, say, say_json
from ledger.errors import LedgerError


@app.command(epilog=example("triage logs/", "triage - < fuzz.log"))
def triage(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Logs, folders of logs, or - for standard input.")
    ],
    target: Annotated[
        str | None, typer.Option(metavar="T", autocompletion=targets, help="The target, if the logs do not name it.")
    ] = None,
    json: Json = False,
) -> None:
    """Say whether each crash is new, known or regressed."""
    from ledger.local.triage import triage as read

    logs, lines = read(paths, target, in_ci=in_ci()), []
    for log in logs:
        lines.append(f"{log.file}: {log.outcome}" + (f" ({log.reason})" if log.reason else ""))
        lines += [
            f"  {crash.verdict:10}{crash.finding or crash.signature[:6]}  {crash.kind}  {crash.title or ''}".rstrip()
            for crash in log.crashes
        ]
    say_json(logs) if json else say(lines or ["No log was found there."])


@app.command(epilog=example("repro csv-3f"))
def repro(name: Id, json: Json = False) -> None:
    """Replay a finding's saved input, and record the result.

    Exits 0 for no crash, 1 for a crash, and 3 if the replay did not build or start.
    """
    from ledger.local.replay import repro as replay
    from ledger.model.output import Replayed
    from ledger.views.findings import as_json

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
    from ledger.local.campaign import Request
    from ledger.local.campaign import campaign as run

    with opened() as ledger:
        with progress() as bar:
            did = run(
                ledger,
                Request([words(each, "--target") for each in target or ()], seconds, jobs, dry_run, allow_dirty),
                bar,
            )
        finish(did, ledger.workspace, ledger, json=json)


@app.command(
    "import",
    epilog=example(
        "import campaign-2026-11-02/",
        "import results.jsonl --round r7",
        "import manifest.json",
        "import crashes/",
        "import docs/fuzzing.md",
    ),
)
def import_records(
    path: Annotated[
        Path, typer.Argument(metavar="PATH", help="A campaign, a round, a manifest, crash inputs or a docs page.")
    ],
    round_name: Annotated[str | None, typer.Option("--round", metavar="NAME", help="For a round: its name.")] = None,
    commit: Annotated[
        str | None, typer.Option(metavar="REV", help="For a round: the commit that it ran on. Default: HEAD.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="T", autocompletion=targets, help="For crash inputs: their target.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="For a docs page: only show what is understood.")] = False,
    json: Json = False,
) -> None:
    """Bring in records that your team keeps already."""
    from ledger.imports.dispatch import import_path

    with opened() as ledger:
        finish(
            import_path(ledger, path, round_name, commit, target, dry_run=dry_run), ledger.workspace, ledger, json=json
        )


@app.command(epilog=example("rounds", "rounds r7 --json"))
def rounds(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Default: all, with the seeds of the latest.")
    ] = None,
    json: Json = False,
) -> None:
    """Show rounds, and the seeds that no finding covers."""
    from tabulate import tabulate

    from ledger.model.output import RoundSeeds
    from ledger.text import one_line
    from ledger.views import rounds as view

    with opened() as ledger:
        records = ledger.standing().records
    chosen = [each for each in records.rounds if name in (None, each.name)]
    if name and not chosen:
        raise LedgerError(f"There is no round {name!r}. See them all with: fuzz-ledger rounds")
    if json:
        say_json(
            [RoundSeeds(**view.as_json(each).model_dump(), uncovered=view.uncovered(records, each)) for each in chosen]
        )
    elif chosen:
        headers, rows = view.table(chosen)
        say(
            [
                tabulate(rows, list(map(one_line, headers)), disable_numparse=True),
                *view.uncovered_lines(records, chosen[-1], 200),
            ]
        )
    else:
        say(["No round has been imported. To add one: fuzz-ledger import results.jsonl --round NAME"])


@app.command(epilog=example("attach spline-rounding 1042 1077"))
def attach(
    name: Id,
    seeds: Annotated[list[str], typer.Argument(metavar="SEED...", help="Seeds that differ for this cause.")],
    json: Json = False,
) -> None:
    """Attach differing seeds to a finding."""
    from ledger.local import decide

    with opened(editing=True) as ledger:
        finish(
            decide.attach(ledger, name, [words(seed.strip(","), "A seed") for seed in seeds]),
            ledger.workspace,
            ledger,
            json=json,
        )
