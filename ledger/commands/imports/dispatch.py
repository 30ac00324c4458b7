"""Tells from a path what kind of record it holds."""

from pathlib import Path

from ledger.commands.imports import campaign, crashes, manifest, notes, rounds
from ledger.commands.result import CommandResult
from ledger.errors import LedgerError
from ledger.store.ledger import Ledger


def import_path(
    ledger: Ledger, path: Path, round_name: str | None, revision: str | None, target: str | None, *, dry_run: bool
) -> CommandResult:
    if not path.exists():
        raise LedgerError(f"{path} does not exist. Give a file or folder to import.")
    suffix = "" if path.is_dir() else path.suffix.lower()
    folder = path.parent if path.name.lower() in campaign.FILES else path
    is_round, is_notes = (
        suffix in (".jsonl", ".ndjson") or (bool(round_name) and bool(suffix)),
        suffix in (".md", ".mdx", ".markdown") and folder is path,
    )
    is_campaign = folder.is_dir() and any(campaign.find(folder, name) for name in campaign.FILES)
    is_crashes = path.is_dir() and not is_campaign
    for option, given, fits in (
        ("--round", round_name, is_round),
        ("--commit", revision, is_round),
        ("--target", target, is_crashes),
        ("--dry-run", dry_run, is_notes),
    ):
        if given and not fits:
            raise LedgerError(f"{option} does not apply to {path}. Leave it out.")
    if is_crashes:
        return crashes.import_crashes(ledger, path, target)
    with ledger.workspace.locked():
        if is_campaign:
            return campaign.import_campaign(ledger, folder)
        if is_round:
            return rounds.import_round(ledger, path, round_name, revision)
        if is_notes:
            return notes.import_notes(ledger, path, dry_run=dry_run)
        if suffix == ".json":
            return manifest.import_manifest(ledger, path)
    raise LedgerError(
        f"{path} is not a kind that can be imported. Give a campaign's folder, a folder of crash inputs, a "
        ".jsonl round, a .json manifest or a .md page."
    )
