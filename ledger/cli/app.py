"""The application object, and what its commands share."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import date
from typing import TYPE_CHECKING, Annotated

import typer

from ledger import __version__
from ledger.cli.terminal import in_actions, in_ci, say, say_json
from ledger.errors import LedgerError
from ledger.text import plural, some

if TYPE_CHECKING:
    from ledger.commands.gate import Verdict
    from ledger.commands.result import CommandResult
    from ledger.output.texts import Texts
    from ledger.rules.standing import Standing
    from ledger.store.ledger import Ledger
    from ledger.store.workspace import Workspace

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _version(asked: bool) -> None:
    if asked:
        say([f"fuzz-ledger {__version__}"])
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """A ledger of fuzzing findings and clean nights that gates releases on proof.

    Start with demo, or with init in your repository.

    Exit codes: 0 done or met, 1 not met, 2 bad usage or bad file, 3 could not tell.
    """


def example(*commands: str) -> str:
    return "\b\nExample:\n" + "\n".join(f"  fuzz-ledger {command}" for command in commands)


@contextmanager
def opened(*, editing: bool = False) -> Iterator["Ledger"]:
    from ledger.store.ledger import Ledger
    from ledger.store.workspace import Workspace

    with Ledger(Workspace.here()) as ledger, ledger.workspace.locked() if editing else nullcontext():
        yield ledger


def texts_for(ledger: "Ledger") -> "Texts":
    from ledger.output.texts import Texts

    return Texts(ledger, reveal=not in_ci())


def day(text: str | None) -> date | None:
    from ledger.dates import parse_date

    try:
        parsed = parse_date(text) if text is not None else None
    except ValueError as error:
        raise LedgerError(f"{error}.") from None
    if parsed and not 1970 <= parsed.year < 2200:
        raise LedgerError(f"{parsed} is too far from today. Check the year.")
    return parsed


def words(text: str | None, option: str) -> str:
    from ledger.text import printable

    if not text or not text.strip():
        raise LedgerError(f"{option} is empty. Give it a value.")
    return printable(text.strip())


def finish(did: "CommandResult", workspace: "Workspace", ledger: "Ledger | None" = None, *, json: bool) -> None:
    """Say what a command did, and exit as it asks."""
    from ledger.model.output import Done

    names, lines, done = [workspace.name(path) for path in dict.fromkeys(did.files)], list(did.messages), Done()
    if ledger and did.standing and did.findings:
        from ledger.output.findings import as_json, summary

        touched, texts = [did.standing.findings[name] for name in did.findings], texts_for(ledger)
        lines += [line for finding in touched for line in summary(finding, texts)]
        done = Done(findings=[as_json(finding, texts) for finding in touched])
    if json:
        say_json(done.model_copy(update={"messages": did.messages, "files": names}))
    else:
        tracked = [
            workspace.name(path) for path in dict.fromkeys(did.files) if not path.is_relative_to(workspace.private)
        ]
        named = [name for name in tracked if not name.startswith(("findings/evidence/", "findings/inputs/"))]
        rest = (
            [f"{plural(len(tracked) - len(named), 'file')} of evidence under findings/"]
            if len(named) < len(tracked)
            else []
        )
        say([*lines, *([f"Wrote {' and '.join(filter(None, [some(named, 6), *rest]))}."] if tracked else [])])
        decided = ledger and any(name.startswith("findings/") for name in named)
        if decided and (workspace.root / workspace.settings.docs).is_file():
            say(["Before you commit that, bring the docs page up to date: fuzz-ledger render"])
    if did.exit_code:
        raise typer.Exit(did.exit_code)


def _known() -> "Standing | None":
    with suppress(LedgerError, OSError), opened() as ledger:
        return ledger.standing()
    return None


def _ids(incomplete: str) -> list[str]:
    standing = _known()
    return [name for name in standing.findings if name.startswith(incomplete)] if standing else []


def targets(incomplete: str) -> list[str]:
    import re

    names = standing.named_targets if (standing := _known()) else ()
    # A shell may expand what it is offered, and these names come from logs.
    return sorted(name for name in names if name.startswith(incomplete) and re.fullmatch(r"[\w.+/-]+", name))


Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]
Id = Annotated[
    str, typer.Argument(metavar="ID", autocompletion=_ids, help="A finding's id, or any unique start of it.")
]
Ids = Annotated[
    list[str], typer.Argument(metavar="ID...", autocompletion=_ids, help="Findings' ids, or any unique start of each.")
]
Original = Annotated[str | None, typer.Option(metavar="ID", autocompletion=_ids, help="Merge it into this finding.")]
Reason = Annotated[str | None, typer.Option(metavar="TEXT", help="Why. The docs page shows it.")]
READING = "Reading runs"


def announce(ledger: "Ledger", verdict: "Verdict", *, gating: bool, json: bool) -> list[str]:
    """Tells Actions, if that is where we are. Returns the warnings."""
    from ledger.output.warnings import warnings

    found = warnings(ledger, verdict.standing)
    if in_actions():
        from ledger.output import actions

        actions.announce(verdict, texts_for(ledger), found, gating=gating, quiet_stdout=json)
    return found
