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

    logs, lines = read(paths, target, in_ci=in_ci()), []
    for log in logs:
        lines.append(f"{log.file}: {log.outcome}" + (f" ({log.reason})" if log.reason else ""))
        lines += [
            f"  {crash.verdict:10}{crash.finding or crash.signature[:6]}  {crash.kind}  {crash.title or ''}".rstrip()
            for crash in log.crashes
        ]
    say_json(logs) if json else say(lines or ["No log was found there."])
