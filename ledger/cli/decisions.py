"""Commands by which people record and decide."""

from pathlib import Path
from typing import Annotated

import typer

from ledger.cli.app import Id, Ids, Json, Original, Reason, app, day, example, finish, opened, targets, texts_for, words
from ledger.cli.terminal import say_json
from ledger.errors import LedgerError


@app.command(
    epilog=example(
        "record --target csv --log fuzz.log --input crash-5cc95d",
        'record --target csv --kind timeout --title "Hangs on a lone quote"',
    )
)
def record(
    target: Annotated[str, typer.Option(metavar="T", autocompletion=targets, help="The fuzz target.")],
    log: Annotated[Path | None, typer.Option(metavar="FILE", help="The fuzzer's output.")] = None,
    input_file: Annotated[Path | None, typer.Option("--input", metavar="FILE", help="The crashing input.")] = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="Default: from the log.")] = None,
    kind: Annotated[
        str | None, typer.Option(metavar="K", help="Such as memory, panic or timeout. Default: from the log, or crash.")
    ] = None,
    severity: Annotated[str | None, typer.Option(metavar="S", help="In your own words, such as high.")] = None,
    date: Annotated[
        str | None, typer.Option("--date", metavar="DATE", help="When it was seen. Default: today.")
    ] = None,
    commit: Annotated[
        str | None, typer.Option(metavar="REV", help="The commit that it was seen on. Default: HEAD.")
    ] = None,
    issue: Annotated[str | None, typer.Option(metavar="REF", help="Its issue, on any tracker.")] = None,
    seed: Annotated[
        list[str] | None, typer.Option(metavar="N", help="A seed of a differential round; may be repeated.")
    ] = None,
    json: Json = False,
) -> None:
    """Record a finding, or a sighting of a known one."""
    from ledger.commands.record import Report
    from ledger.commands.record import record as save
    from ledger.logs.crash import Crash
    from ledger.model.base import KINDS
    from ledger.output.findings import as_json

    named = next((each for each in KINDS if each == (kind or "").strip().lower()), None)
    if kind and not named:
        raise LedgerError(f"There is no kind {kind!r}. Choose from {', '.join(KINDS)}.")
    with opened(editing=True) as ledger:
        workspace, bare = ledger.workspace, named or ("difference" if seed else "crash")
        on = workspace.git.commit(commit) if commit else workspace.git.resolve("HEAD")
        report = Report(
            Crash(bare, bare),
            words(target, "--target"),
            day(date) or workspace.today,
            on,
            "record",
            kind=named,
            seeds=[words(each, "--seed") for each in seed or ()],
        )
        report.title, report.severity, report.issue = (
            words(text, "") if text and text.strip() else None for text in (title, severity, issue)
        )
        did = save(ledger, report, log, input_file)
        if json and did.standing:
            say_json(as_json(did.standing.findings[did.findings[0]], texts_for(ledger)))
        else:
            finish(did, workspace, ledger, json=False)


@app.command(
    epilog=example(
        "close csv-3f --fix '#7' --test tests/regressions.rs::lone_quote",
        'close csv-3f --as upstream --reason "In the regex crate; guarded."',
        "close csv-3f --duplicate-of json-81",
    )
)
def close(
    names: Ids,
    fix: Annotated[
        list[str] | None,
        typer.Option(metavar="COMMIT|#PR", help="The fix; repeat it for a backport. Quote '#7' for the shell."),
    ] = None,
    test: Annotated[str | None, typer.Option(metavar="PATH[::NAME]", help="The fix's regression test or seed.")] = None,
    waiver: Annotated[
        str | None, typer.Option("--as", metavar="WAIVER", help="upstream, wontfix or not-a-bug.")
    ] = None,
    reason: Reason = None,
    duplicate_of: Original = None,
    json: Json = False,
) -> None:
    """Name a finding's fix, waive it, or merge it."""
    from ledger.commands import decide
    from ledger.model.base import WAIVERS

    ways = [bool(fix or test), bool(waiver or reason), bool(duplicate_of)]
    if sum(ways) != 1 or bool(fix) != bool(test) or bool(waiver) != bool(reason):
        raise LedgerError("Close it in one of three ways: --fix with --test, --as with --reason, or --duplicate-of.")
    named = next((each for each in WAIVERS if each == (waiver or "").strip().lower()), None)
    if waiver and not named:
        raise LedgerError(f"There is no waiver {waiver!r}. Choose from {', '.join(WAIVERS)}.")
    with opened(editing=True) as ledger:
        if named:
            did = decide.waive(ledger, names, named, words(reason, "--reason"))
        elif duplicate_of:
            did = decide.mark_duplicate(ledger, names, duplicate_of)
        else:
            did = decide.close_as_fixed(ledger, names, fix or [], test or "")
        finish(did, ledger.workspace, ledger, json=json)


@app.command(epilog=example("reopen csv-3f"))
def reopen(name: Id, reason: Reason = None, json: Json = False) -> None:
    """Take back a finding's fix, waiver or merge."""
    from ledger.commands import decide

    with opened(editing=True) as ledger:
        finish(
            decide.reopen(ledger, name, words(reason, "--reason") if reason else None),
            ledger.workspace,
            ledger,
            json=json,
        )


@app.command(epilog=example("split csv-3f --run 41604039967"))
def split(
    name: Id,
    run: Annotated[str, typer.Option("--run", metavar="RUN", help="The run's id, or a local sighting's key.")],
    json: Json = False,
) -> None:
    """Give one run's sighting a finding of its own."""
    from ledger.commands import decide

    with opened(editing=True) as ledger:
        finish(decide.split(ledger, name, run.strip()), ledger.workspace, ledger, json=json)


@app.command(epilog=example("disclose csv-3f"))
def disclose(name: Id, json: Json = False) -> None:
    """Let a restricted finding's text and input be committed."""
    from ledger.commands import decide

    with opened(editing=True) as ledger:
        finish(decide.disclose(ledger, name), ledger.workspace, ledger, json=json)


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
    from ledger.commands import decide

    with opened(editing=True) as ledger:
        finish(
            decide.retire(ledger, target, words(reason or ("restored" if undo else ""), "--reason"), undo=undo),
            ledger.workspace,
            ledger,
            json=json,
        )


@app.command(epilog=example('accept --reason "Those were runs of a spam pull request."'))
def accept(
    reason: Reason = None,
    run: Annotated[
        int | None,
        typer.Option("--run", metavar="RUN", help="Instead, a run that GitHub lists but keeps failing to serve."),
    ] = None,
    json: Json = False,
) -> None:
    """Accept runs that GitHub deleted before they were read."""
    from ledger.commands import decide

    with opened(editing=True) as ledger:
        finish(decide.accept(ledger, words(reason, "--reason"), run), ledger.workspace, ledger, json=json)
