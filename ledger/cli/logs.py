"""Commands that read logs from outside GitHub."""

from typing import Annotated

import typer

from ledger.cli.app import Json, app, day, example, opened, targets, words
from ledger.cli.finish import finish
from ledger.cli.terminal import in_ci, say, say_json

_Target = Annotated[
    str | None, typer.Option(metavar="T", autocompletion=targets, help="The target, if the logs do not name it.")
]


@app.command(epilog=example("triage logs/", "triage - < fuzz.log"))
def triage(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Logs, folders of logs, or - for standard input.")
    ],
    target: _Target = None,
    json: Json = False,
) -> None:
    """Say whether each crash is new, known or regressed."""
    from ledger.commands.triage import triage as read

    logs = read(paths, target, in_ci=in_ci())
    if json:
        say_json(logs)
        return
    lines = []
    for log in logs:
        reason = f" ({log.reason})" if log.reason else ""
        lines.append(f"{log.file}: {log.outcome}{reason}")
        for crash in log.crashes:
            name = crash.finding or crash.signature[:6]
            lines.append(f"  {crash.verdict:10}{name}  {crash.kind}  {crash.title or ''}".rstrip())
    say(lines or ["No log was found there."])


@app.command(epilog=example("night fuzz.log --target csv", 'night logs/*.log --url "$CI_JOB_URL"'))
def night(
    logs: Annotated[
        list[str], typer.Argument(metavar="LOG...", help="The fuzzers' output of one run, or - for standard input.")
    ],
    target: _Target = None,
    commit: Annotated[str | None, typer.Option(metavar="REV", help="What was fuzzed. Default: HEAD.")] = None,
    date: Annotated[
        str | None, typer.Option("--date", metavar="DATE", help="The night. Default: today, in UTC.")
    ] = None,
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="Where the run can be seen.")] = None,
    json: Json = False,
) -> None:
    """Record a run from any other CI system, or from cron. Exits 1 on a crash."""
    from ledger.commands.night import Given, record_night

    if target is not None:
        target = words(target, "--target")
    if commit is not None:
        commit = words(commit, "--commit")
    with opened() as ledger:
        finish(record_night(ledger, logs, Given(target, commit, day(date), url)), ledger.workspace, ledger, json=json)
