"""Commands by which people record findings and decide on them."""

from pathlib import Path
from typing import Annotated

import typer

from ledger.cli.app import (
    Id,
    Ids,
    Json,
    Original,
    Reason,
    app,
    day,
    example,
    one_of,
    opened,
    targets,
    texts_for,
    words,
    words_if_any,
)
from ledger.cli.finish import finish
from ledger.cli.terminal import complain, in_ci, say_json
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
        str | None, typer.Option(metavar="REV", help="The commit that it was seen on. Default: HEAD as it was then.")
    ] = None,
    issue: Annotated[str | None, typer.Option(metavar="REF", help="Its issue, on any tracker.")] = None,
    seed: Annotated[
        list[str] | None, typer.Option(metavar="N", help="A seed of a differential round; may be repeated.")
    ] = None,
    json: Json = False,
) -> None:
    """Record a finding, or a sighting of a known one."""
    from ledger.commands import record as command
    from ledger.logs.crash import Crash
    from ledger.model.base import KINDS, Kind
    from ledger.output.findings import as_json

    typed_kind = one_of(kind, KINDS, "kind") if kind else None
    usual_kind: Kind = "difference" if seed else "crash"
    seen_on = day(date)
    with opened(editing=True) as ledger:
        git = ledger.workspace.git
        report = command.Report(
            crash=Crash(typed_kind or usual_kind, typed_kind or usual_kind),
            target=words(target, "--target"),
            date=seen_on or ledger.today,
            commit=git.commit(commit) if commit else command.commit_of_crash(git, seen_on, log),
            source="record",
            kind=typed_kind,
            title=words_if_any(title),
            severity=words_if_any(severity),
            issue=words_if_any(issue),
            seeds=[words(each, "--seed") for each in seed or ()],
        )
        result = command.record(ledger, report, log, input_file)
        if not json:
            finish(result, ledger.workspace, ledger, json=False)
            return
        say_json(as_json(ledger.assess().findings[result.findings[0]], texts_for(ledger)))
    for error in result.errors:
        complain(error)
    raise typer.Exit(result.exit_code)


@app.command(
    epilog=example(
        "close csv-3f --fix '#7'",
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
    test: Annotated[
        str | None, typer.Option(metavar="PATH[::NAME]", help="The fix's regression test. Default: the seed.")
    ] = None,
    no_seed: Annotated[bool, typer.Option("--no-seed", help="Do not copy the input into the seed folder.")] = False,
    unreplayed: Annotated[
        str | None, typer.Option(metavar="REASON", help="Why the fix cannot be run on the input.")
    ] = None,
    waiver: Annotated[
        str | None, typer.Option("--as", metavar="WAIVER", help="upstream, wontfix or not-a-bug.")
    ] = None,
    reason: Reason = None,
    until: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="The waiver covers further sightings until then, and lapses after."),
    ] = None,
    duplicate_of: Original = None,
    json: Json = False,
) -> None:
    """Name a finding's fix, waive it, or merge it."""
    from ledger.commands import decide
    from ledger.commands.catch_up import fetch_findings
    from ledger.model.base import WAIVERS

    is_fix = bool(fix or test or no_seed or unreplayed is not None)
    is_waiver = bool(waiver or reason or until)
    is_incomplete = (is_fix and not fix) or (is_waiver and not (waiver and reason))
    if is_fix + is_waiver + bool(duplicate_of) != 1 or is_incomplete:
        raise LedgerError("Close it in one of three ways: --fix, --as with --reason, or --duplicate-of.")
    if unreplayed is not None:
        unreplayed = words(unreplayed, "--unreplayed")
    with opened(editing=True) as ledger:
        fetched = fetch_findings(ledger, names)
        if waiver:
            result = decide.waive(
                ledger, names, one_of(waiver, WAIVERS, "waiver"), words(reason, "--reason"), day(until)
            )
        elif duplicate_of:
            result = decide.mark_duplicate(ledger, names, duplicate_of)
        else:
            result = decide.close_as_fixed(ledger, names, decide.Fix(fix or [], test, not no_seed, unreplayed))
        result.files += fetched
        finish(result, ledger.workspace, ledger, json=json)


@app.command(epilog=example("reopen csv-3f"))
def reopen(name: Id, reason: Reason = None, json: Json = False) -> None:
    """Take back a finding's fix, waiver or merge."""
    from ledger.commands import decide

    with opened(editing=True) as ledger:
        finish(decide.reopen(ledger, name, words_if_any(reason)), ledger.workspace, ledger, json=json)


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


@app.command(epilog=example("seal --add colleague.pub", "seal"))
def seal(
    add: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="A further age or SSH public key, or a file of them.")
    ] = None,
    json: Json = False,
) -> None:
    """Seal restricted findings to every key in settings."""
    from ledger.commands import seal as command
    from ledger.store.workspace import Workspace

    workspace = Workspace.here()
    finish(command.seal(workspace, add or [], in_ci=in_ci()), workspace, json=json)
