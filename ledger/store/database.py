"""Opens the SQLite ledger and keeps its `document` table in step with the files."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress

from sqlalchemy import Connection, NullPool
from sqlalchemy.exc import DBAPIError
from sqlmodel import SQLModel, create_engine, select

from ledger import __version__
from ledger.store import documents, files
from ledger.store.tables import Document
from ledger.store.workspace import Workspace
from ledger.text import digest

# Any other version's cache is thrown away and rebuilt from the files.
VERSION = int(digest(__version__, 2, size=7), 16)


def connect(workspace: Workspace, *, afresh: bool = False, in_memory: bool = False) -> Connection:
    """`in_memory` works on a copy and writes nothing."""
    path = workspace.cache / "ledger.db"
    if not in_memory:
        for each in (path, path.with_name("ledger.db-journal")):
            files.refuse_link(each)
            if afresh:
                each.unlink(missing_ok=True)

    def creator() -> sqlite3.Connection:
        opened = sqlite3.connect(":memory:" if in_memory else path, timeout=60)
        if in_memory and not afresh:
            with (
                suppress(sqlite3.Error),
                closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as stored,
            ):
                stored.backup(opened)
        return opened

    connection = create_engine("sqlite://", creator=creator, poolclass=NullPool).connect()
    try:
        # The cache can always be rebuilt, so it need not wait for the disk.
        connection.exec_driver_sql("PRAGMA synchronous = OFF")
        if connection.exec_driver_sql("PRAGMA user_version").scalar() == VERSION:
            return connection
        if afresh:
            SQLModel.metadata.create_all(connection)
            connection.exec_driver_sql(f"PRAGMA user_version = {VERSION}")
            connection.commit()
            return connection
    except DBAPIError:
        with suppress(DBAPIError):
            connection.close()
        raise
    connection.close()
    return connect(workspace, afresh=True, in_memory=in_memory)


def insert(
    connection: Connection, table: type[SQLModel], rows: Sequence[tuple[object, ...]], *, replace_all: bool = False
) -> None:
    """Straight to the driver, which is many times faster than going through objects. Rows are in field order."""
    name, columns = table.__tablename__, list(table.model_fields)
    if replace_all:
        connection.exec_driver_sql(f"DELETE FROM {name}")
    if rows:
        listed, marks = ", ".join(f'"{column}"' for column in columns), ", ".join("?" * len(columns))
        connection.exec_driver_sql(f"INSERT OR REPLACE INTO {name} ({listed}) VALUES ({marks})", list(rows))


def follow(connection: Connection, workspace: Workspace) -> dict[str, str]:
    """Returns every file's stamp by its path in the table. A file that cannot be read raises, and nothing changes."""
    known = {row[0]: row[1] for row in connection.execute(select(Document.path, Document.stamp)).all()}
    stamps, rows = {}, list[tuple[object, ...]]()
    for source in documents.sources(workspace):
        path = f"{source.place}/{source.name}"
        stamps[path] = source.stamp
        if known.get(path) != source.stamp:
            rows.append((path, source.stamp, source.place, *documents.load(workspace, source)))
    if gone := [(path,) for path in known.keys() - stamps.keys()]:
        connection.exec_driver_sql("DELETE FROM document WHERE path = ?", gone)
    insert(connection, Document, rows)
    connection.commit()
    return stamps
