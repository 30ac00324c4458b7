"""Finds the ledger's files and turns each into a row of the `document` table."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ledger.errors import LedgerError
from ledger.model.decisions import ID, Ruling
from ledger.model.evidence import EVIDENCE, Attempt, Details
from ledger.store import files, finding_file
from ledger.store.parsing import parse_evidence, parse_toml
from ledger.store.workspace import Workspace
from ledger.text import digest


class Source(NamedTuple):
    place: str
    name: str
    path: str
    stamp: str


def _kind(name: str) -> str | None:
    """None for a file that is not the ledger's, such as an editor's backup."""
    folder, _, rest = name.partition("/")
    lower = name.lower()
    if lower.endswith((".md", ".markdown")) and folder != "inputs":
        return None if lower == "readme.md" else "attachment" if rest else "finding"
    if folder == "evidence" and lower.endswith(".json"):
        return rest.partition("/")[0]
    if folder == "decisions" and lower.endswith(".toml"):
        return "ruling"
    return "input" if folder == "inputs" else None


def sources(workspace: Workspace) -> Iterator[Source]:
    for place, folder in (
        ("saved", workspace.findings),
        ("unsaved", workspace.unsaved),
        ("private", workspace.private),
    ):
        for name, entry in files.walk(os.fspath(folder)):
            # In the private folder, a Markdown file is ours only as the other half of a finding's file.
            stray = (
                place == "private"
                and _kind(name) in ("finding", "attachment")
                and not (workspace.findings / name).exists()
            )
            if _kind(name) and not stray:
                try:
                    facts = entry.stat()
                except FileNotFoundError:
                    continue
                yield Source(
                    place, name, entry.path, f"{facts.st_mtime_ns} {facts.st_ctime_ns} {facts.st_size} {facts.st_ino}"
                )


def load(workspace: Workspace, source: Source) -> tuple[str, str, str, str]:
    """Kind, key, label and body. The label is the one thing that queries need without parsing the body."""
    kind, path = _kind(source.name) or "", Path(source.path)
    if kind == "input":
        return kind, path.name, "", ""
    name = f"findings/{source.name}" if source.place == "saved" else workspace.name(path)
    text = files.decode(files.read_bytes(path), name)
    if kind == "attachment":
        # Ignoring an open finding would let the gate pass.
        if text.lstrip().startswith("+++"):
            raise LedgerError(f"{name} looks like a finding's file, but is in a folder. Move it into findings/ itself.")
        return kind, "", "", ""
    if kind == "finding":
        file, notes = finding_file.parse(text, name)
        if not re.fullmatch(ID, path.stem) or path.suffix != ".md":
            raise LedgerError(
                f"{name}: the name is the finding's id, so rename it with lower-case letters, digits, - and _ "
                "only, ending in .md."
            )
        return kind, path.stem, notes, file.model_dump_json(exclude_defaults=True)
    if kind == "ruling":
        return kind, "", "", parse_toml(text, Ruling, name).model_dump_json()
    if kind not in EVIDENCE:
        raise LedgerError(
            f"{name} is evidence of a kind that this fuzz-ledger does not know. "
            "Upgrade fuzz-ledger, or remove the file."
        )
    evidence = parse_evidence(text, EVIDENCE[kind], name)
    if isinstance(evidence, Details):
        return kind, evidence.sighting, evidence.title, text
    if isinstance(evidence, Attempt):
        return kind, evidence.commit, digest(text, size=24), text
    return kind, "", "", text
