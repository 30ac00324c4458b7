"""Commands that read logs from outside GitHub."""

from typing import Annotated

import typer

from ledger.cli.app import Json, app, example, targets
from ledger.cli.terminal import in_ci, say, say_json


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
