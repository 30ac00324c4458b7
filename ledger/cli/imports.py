"""Commands for records that a team keeps already."""

from pathlib import Path
from typing import Annotated

import typer

from ledger.cli.app import Id, Json, app, example, opened, targets, words
from ledger.cli.finish import finish
from ledger.cli.terminal import say, say_json
from ledger.errors import LedgerError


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
    from ledger.commands.imports.dispatch import Options, import_path

    with opened() as ledger:
        result = import_path(ledger, path, Options(round_name, commit, target, dry_run))
        finish(result, ledger.workspace, ledger, json=json)


@app.command(epilog=example("rounds", "rounds r7 --json"))
def rounds(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Default: all, with the seeds of the latest.")
    ] = None,
    json: Json = False,
) -> None:
    """Show rounds, and the seeds that no finding covers."""
    from tabulate import tabulate

    from ledger.output import rounds as view
    from ledger.text import one_line

    with opened() as ledger:
        chosen = [each for each in ledger.assess().records.rounds if name in (None, each.name)]
        if name and not chosen:
            raise LedgerError(f"There is no round {name!r}. See them all with: fuzz-ledger rounds")
        if json:
            say_json([view.with_seeds(ledger, each) for each in chosen])
        elif chosen:
            headers, rows = view.table(chosen)
            table = tabulate(rows, list(map(one_line, headers)), disable_numparse=True)
            say([table, *view.uncovered_lines(ledger, chosen[-1], 200)])
        else:
            say(["No round has been imported. To add one: fuzz-ledger import results.jsonl --round NAME"])


@app.command(epilog=example("attach spline-rounding 1042 1077"))
def attach(
    name: Id,
    seeds: Annotated[list[str], typer.Argument(metavar="SEED...", help="Seeds that differ for this cause.")],
    json: Json = False,
) -> None:
    """Attach differing seeds to a finding."""
    from ledger.commands import decide

    typed = [words(seed.strip(","), "A seed") for seed in seeds]
    with opened(editing=True) as ledger:
        finish(decide.attach(ledger, name, typed), ledger.workspace, ledger, json=json)
