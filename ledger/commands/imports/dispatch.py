"""Tells from a path what kind of record it holds."""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from ledger.commands.result import CommandResult
from ledger.errors import LedgerError
from ledger.sources.files.campaign import REPORT, SUMMARY, is_campaign
from ledger.store.ledger import Ledger


class _Record(Enum):
    CAMPAIGN = auto()
    CRASH_INPUTS = auto()
    ROUND = auto()
    MANIFEST = auto()
    PAGE = auto()


_BY_SUFFIX = {
    ".jsonl": _Record.ROUND,
    ".ndjson": _Record.ROUND,
    ".json": _Record.MANIFEST,
    ".md": _Record.PAGE,
    ".mdx": _Record.PAGE,
    ".markdown": _Record.PAGE,
}


@dataclass(frozen=True, slots=True)
class Options:
    """Each is for one kind of record."""

    round_name: str | None = None
    revision: str | None = None
    target: str | None = None
    dry_run: bool = False


def _kind_of(path: Path, options: Options) -> _Record:
    if not path.exists():
        raise LedgerError(f"{path} does not exist. Give a file or folder to import.")
    if is_campaign(path) or path.name.lower() in (SUMMARY, REPORT):
        return _Record.CAMPAIGN
    if path.is_dir():
        return _Record.CRASH_INPUTS
    kind = _BY_SUFFIX.get(path.suffix.lower())
    if options.round_name and kind is not _Record.PAGE:
        return _Record.ROUND
    if not kind:
        raise LedgerError(
            f"{path} is not a kind that can be imported. Give a campaign's folder, a folder of crash inputs, a "
            ".jsonl round, a .json manifest or a .md page."
        )
    return kind


def _refuse_other_options(path: Path, kind: _Record, options: Options) -> None:
    for option, value, meant_for in (
        ("--round", options.round_name, _Record.ROUND),
        ("--commit", options.revision, _Record.ROUND),
        ("--target", options.target, _Record.CRASH_INPUTS),
        ("--dry-run", options.dry_run, _Record.PAGE),
    ):
        if value and kind is not meant_for:
            raise LedgerError(f"{option} does not apply to {path}. Leave it out.")


def import_path(ledger: Ledger, path: Path, options: Options) -> CommandResult:
    """Each kind's module is loaded only for that kind: a large round has no memory to spare for the log readers."""
    kind = _kind_of(path, options)
    _refuse_other_options(path, kind, options)
    if kind is _Record.CRASH_INPUTS:
        from ledger.commands.imports.crashes import import_crashes

        # Replays take long, so it locks the ledger only once they are done.
        return import_crashes(ledger, path, options.target)
    with ledger.editing():
        match kind:
            case _Record.CAMPAIGN:
                from ledger.commands.imports.campaign import import_campaign

                return import_campaign(ledger, path if path.is_dir() else path.parent)
            case _Record.ROUND:
                from ledger.commands.imports.rounds import import_round

                return import_round(ledger, path, options.round_name, options.revision)
            case _Record.MANIFEST:
                from ledger.commands.imports.manifest import import_manifest

                return import_manifest(ledger, path)
            case _Record.PAGE:
                from ledger.commands.imports.page import import_page

                return import_page(ledger, path, dry_run=options.dry_run)
