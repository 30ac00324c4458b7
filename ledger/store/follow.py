"""Keeps the `document` table in step with the files, and says what is new in them."""

import datetime as dt
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlalchemy import Connection
from sqlmodel import select

from ledger.store import documents, rows, tables
from ledger.store.documents import Document
from ledger.store.folders import Folders
from ledger.store.rows import DECISION, DOCUMENT, FILE, among

# So many files are read at a time, which bounds the memory of a first build.
BATCH = 2000


@dataclass(slots=True)
class News:
    """Files whose content came or went. One that was only moved or touched is no news."""

    added: list[Document] = field(default_factory=list)
    removed: list[Document] = field(default_factory=list)

    def of_kind(self, *kinds: str) -> list[Document]:
        return [document for document in (*self.added, *self.removed) if document.kind in kinds]


def _content(document: Document) -> tuple[str, str]:
    """Where a finding's file lies is part of what it says."""
    if document.kind == "finding":
        return document.path, document.blob
    return document.name, document.blob


def _not_among(some: list[Document], others: list[Document]) -> list[Document]:
    if not others:
        return some
    unmatched = Counter(map(_content, others))
    left = []
    for document in some:
        unmatched[_content(document)] -= 1
        if unmatched[_content(document)] < 0:
            left.append(document)
    return left


def _forget(connection: Connection, paths: list[str]) -> list[Document]:
    query = rows.columns_for(tables.Document, Document._fields[:-1]).where(among(DOCUMENT.path, paths))
    forgotten = [Document(*row) for row in connection.execute(query).all()]
    if forgotten:
        rows.delete(connection, tables.Document, among(DOCUMENT.path, paths))
        rows.delete(connection, tables.FindingFile, among(FILE.path, paths))
        rows.delete(connection, tables.Decision, among(DECISION.path, paths))
    return forgotten


def changed_stamps(connection: Connection, folders: Folders) -> dict[str, int | None]:
    """Looks at every file. None is for one that is gone."""
    stamps: dict[str, int | None] = dict(folders.stamps())
    for path, stamp in connection.execute(select(DOCUMENT.path, DOCUMENT.stamp)).all():
        if stamps.setdefault(path, None) == stamp:
            del stamps[path]
    return stamps


def dated_after(connection: Connection, day: dt.date) -> dict[str, int | None]:
    """Rule 19: to look back is to take later evidence as gone."""
    return dict.fromkeys(connection.scalars(select(DOCUMENT.path).where(DOCUMENT.date > day)))


def follow(connection: Connection, folders: Folders, stamps: Mapping[str, int | None]) -> News:
    if not stamps:
        return News()
    removed = _forget(connection, list(stamps))
    present = [(path, stamp) for path, stamp in sorted(stamps.items()) if stamp is not None]
    added: list[Document] = []
    for start in range(0, len(present), BATCH):
        loaded = documents.load([folders.source(path, stamp) for path, stamp in present[start : start + BATCH]])
        rows.insert(connection, tables.Document, loaded.documents)
        rows.insert(connection, tables.FindingFile, loaded.finding_files)
        rows.insert(connection, tables.Decision, loaded.decisions)
        added += (document._replace(body="") for document in loaded.documents)
    return News(_not_among(added, removed), _not_among(removed, added))
