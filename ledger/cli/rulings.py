"""Commands by which people rule on targets and on runs that could not be read."""

from typing import Annotated

import typer

from ledger.cli.app import Json, Reason, app, example, opened, targets, words, words_if_any
from ledger.cli.finish import finish
from ledger.errors import LedgerError


@app.command(
    epilog=example(
        'retire yaml --reason "A stub until the parser lands."', 'retire yaml --undo --reason "The parser has landed."'
    )
)
def retire(
    target: Annotated[str, typer.Argument(metavar="TARGET", autocompletion=targets, help="The fuzz target.")],
    reason: Reason = None,
    undo: Annotated[bool, typer.Option("--undo", help="Let it count again, from 0.")] = False,
    json: Json = False,
) -> None:
    """Take a target out of the clock."""
    from ledger.commands import rulings

    with opened(editing=True) as ledger:
        if undo:
            result = rulings.restore(ledger, target, words_if_any(reason) or "restored")
        else:
            result = rulings.retire(ledger, target, words(reason, "--reason"))
        finish(result, ledger.workspace, ledger, json=json)


@app.command(epilog=example("rename csv table"))
def rename(
    old: Annotated[str, typer.Argument(metavar="OLD", autocompletion=targets, help="The target's name until now.")],
    new: Annotated[
        str, typer.Argument(metavar="NEW", autocompletion=targets, help="Its name in the logs from now on.")
    ],
    json: Json = False,
) -> None:
    """Let a target keep its nights and findings under a new name."""
    from ledger.commands import rulings

    with opened(editing=True) as ledger:
        finish(rulings.rename(ledger, words(old, "OLD"), words(new, "NEW")), ledger.workspace, ledger, json=json)


@app.command(
    epilog=example(
        'accept --reason "Those were runs of a spam pull request."',
        'accept --target csv --reason "Each input now renders a whole page."',
    )
)
def accept(
    reason: Reason = None,
    run: Annotated[
        int | None, typer.Option("--run", metavar="RUN", help="Only this run, which GitHub does not serve in full.")
    ] = None,
    target: Annotated[
        str | None,
        typer.Option(metavar="T", autocompletion=targets, help="Instead, a fall in this target's coverage or speed."),
    ] = None,
    json: Json = False,
) -> None:
    """Accept runs that cannot be read, or a target's new level."""
    from ledger.commands import rulings

    if run and target:
        raise LedgerError("Accept one thing at a time: --run or --target.")
    with opened(editing=True) as ledger:
        if target:
            result = rulings.accept_level(ledger, target, words(reason, "--reason"))
        else:
            result = rulings.accept_unread(ledger, words(reason, "--reason"), run)
        finish(result, ledger.workspace, ledger, json=json)
