"""The application object, and what its commands share."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import date
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from typer.core import TyperGroup

from ledger import __version__
from ledger.cli.terminal import in_ci, say
from ledger.errors import LedgerError
from ledger.text import printable

if TYPE_CHECKING:
    from typer._click import Context, HelpFormatter

    from ledger.output.texts import Texts
    from ledger.rules.assessment import Assessment
    from ledger.store.ledger import Ledger

Choice = TypeVar("Choice", bound=str)

# How --help and docs/commands.md list the commands.
GROUPS = {
    "Everyday commands": ("sync", "status", "close", "render", "gate"),
    "Getting started": ("demo", "init", "import", "seal"),
    "Findings": ("list", "show", "repro", "bisect", "reopen", "split", "disclose"),
    "Targets": ("health", "accept", "rename", "retire"),
    "Fuzzing outside GitHub Actions": ("night", "triage", "record", "campaign", "rounds", "attach"),
    "Publishing": ("report", "issues", "publish"),
}


class _GroupedHelp(TyperGroup):
    """Typer groups commands only in its rich help, which is slow to load."""

    def format_commands(self, ctx: "Context", formatter: "HelpFormatter") -> None:
        width = max(map(len, self.commands))
        for heading, names in GROUPS.items():
            rows = [(name.ljust(width), self.commands[name].get_short_help_str(formatter.width)) for name in names]
            with formatter.section(heading):
                formatter.write_dl(rows)


app = typer.Typer(
    cls=_GroupedHelp,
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
def opened(*, editing: bool = False, until: date | None = None) -> Iterator["Ledger"]:
    from ledger.store.ledger import Ledger
    from ledger.store.workspace import Workspace

    with ExitStack() as stack:
        ledger = stack.enter_context(Ledger(Workspace.here(), until=until))
        if editing:
            stack.enter_context(ledger.editing())
        yield ledger


def texts_for(ledger: "Ledger") -> "Texts":
    from ledger.output.texts import Texts

    return Texts(ledger, reveal=not in_ci())


def day(text: str | None) -> date | None:
    from ledger.dates import parse_date
    from ledger.model.base import plausible

    if text is None:
        return None
    try:
        return plausible(parse_date(text))
    except ValueError as error:
        raise LedgerError(f"{error}.") from None


def words(text: str | None, option: str) -> str:
    if not text or not text.strip():
        raise LedgerError(f"{option} is empty. Give it a value.")
    return printable(text.strip())


def words_if_any(text: str | None) -> str | None:
    return printable((text or "").strip()) or None


def one_of(text: str, choices: Sequence[Choice], noun: str) -> Choice:
    for choice in choices:
        if choice == text.strip().lower():
            return choice
    raise LedgerError(f"There is no {noun} {text!r}. Choose from {', '.join(choices)}.")


def _known() -> "Assessment | None":
    with suppress(LedgerError, OSError), opened() as ledger:
        return ledger.assess()
    return None


def _ids(incomplete: str) -> list[str]:
    assessment = _known()
    if not assessment:
        return []
    return [name for name in assessment.findings if name.startswith(incomplete)]


def targets(incomplete: str) -> list[str]:
    assessment = _known()
    if not assessment:
        return []
    # A shell may expand what it is offered, and these names come from logs.
    plain = (name for name in assessment.named_targets if re.fullmatch(r"[\w.+/-]+", name))
    return sorted(name for name in plain if name.startswith(incomplete))


Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]
Id = Annotated[
    str, typer.Argument(metavar="ID", autocompletion=_ids, help="A finding's id, or any unique start of it.")
]
OptionalId = Annotated[
    str | None, typer.Argument(metavar="[ID]", autocompletion=_ids, help="A finding's id, or any unique start of it.")
]
Ids = Annotated[
    list[str], typer.Argument(metavar="ID...", autocompletion=_ids, help="Findings' ids, or any unique start of each.")
]
Original = Annotated[str | None, typer.Option(metavar="ID", autocompletion=_ids, help="Merge it into this finding.")]
Reason = Annotated[str | None, typer.Option(metavar="TEXT", help="Why. The docs page shows it.")]
READING = "Reading runs"
