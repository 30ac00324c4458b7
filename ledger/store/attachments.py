"""A sighting's text and its input, wherever their copies are."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import ColumnElement

from ledger.model.evidence import Details
from ledger.store import files
from ledger.store.changes import evidence_name
from ledger.store.documents import Document
from ledger.store.ledger import Ledger
from ledger.store.parsing import parse_evidence
from ledger.store.rows import DOCUMENT, among
from ledger.store.vault import Vault

KINDS = ("input", "crashes")


@dataclass(frozen=True, slots=True)
class Attachment:
    """One text or one input."""

    kind: str
    sighting: str
    copies: list[Document]

    def in_clear(self, *places: str) -> list[Document]:
        """With no place, anywhere. A saved copy comes first."""
        found = [copy for copy in self.copies if not copy.sealed and (not places or copy.place in places)]
        return sorted(found, key=lambda copy: copy.place != "saved")

    def sealed(self, *places: str) -> list[Document]:
        return [copy for copy in self.copies if copy.sealed and (not places or copy.place in places)]

    def name(self, content: bytes) -> str:
        """Where it stands in clear, under findings/ or the private folder."""
        for copy in self.in_clear():
            return copy.name
        if self.kind == "input":
            return f"inputs/{self.sighting}"
        return evidence_name(Details.folder, self.sighting, content)


def attachments(ledger: Ledger, *conditions: ColumnElement[bool]) -> list[Attachment]:
    copies = defaultdict(list)
    for document in ledger.query.documents(DOCUMENT.kind.in_(KINDS), *conditions):
        copies[document.kind, document.key, document.blob].append(document)
    return [Attachment(kind, key, own) for (kind, key, _), own in copies.items()]


def of_sightings(ledger: Ledger, sightings: Collection[str]) -> list[Attachment]:
    return attachments(ledger, among(DOCUMENT.key, sightings))


def content_of(vault: Vault, attachment: Attachment) -> bytes:
    """Raises CannotOpen if it is only there sealed, and there is no key for it."""
    for copy in attachment.in_clear():
        return files.read_bytes(vault.ledger.folders.location(copy.path))
    return vault.open(attachment.sealed())


def input_paths(ledger: Ledger, sightings: Collection[str] | None = None) -> dict[str, Path]:
    """By sighting, for the inputs that are on this machine in clear."""
    conditions = [DOCUMENT.kind == "input"]
    if sightings is not None:
        conditions.append(among(DOCUMENT.key, sightings))
    clear = (copy for attachment in attachments(ledger, *conditions) for copy in attachment.in_clear()[:1])
    return {copy.key: ledger.folders.location(copy.path) for copy in clear}


def details(ledger: Ledger, sighting: str) -> Details | None:
    """If its text is on this machine in clear. Where better readers have read it again, theirs."""
    versions = []
    for document in ledger.query.documents(DOCUMENT.kind == "crashes", DOCUMENT.key == sighting, ~DOCUMENT.sealed):
        path = ledger.folders.location(document.path)
        versions.append(parse_evidence(files.read_text(path), Details, path))
    return max(versions, key=lambda version: version.format, default=None)
