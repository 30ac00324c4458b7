"""Opens the SQLite ledger, or a copy of it to work on.

Its rows give the verdict, so they are trusted only if these very rules wrote them and nothing has touched them since.
Any other file, be it damaged, edited, or brought in by a pull request, is thrown away and built again.
"""

import sqlite3
import zlib
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

from sqlalchemy import Connection, NullPool
from sqlmodel import SQLModel, create_engine

from ledger.store import files, tables

__all__ = ["DatabaseFile", "tables"]


@cache
def _rules_version() -> int:
    """Changes with any of the code that derives the rows."""
    version = 0
    for package in ("model", "rules", "store"):
        for path in sorted(Path(__file__).parent.with_name(package).glob("*.py")):
            version = zlib.crc32(path.read_bytes(), version)
    return version


def _connect(opener: Callable[[], sqlite3.Connection], *, empty: bool) -> Connection:
    connection = create_engine("sqlite://", creator=opener, poolclass=NullPool).connect()
    # It can always be built again, so it need not wait for the disk.
    connection.exec_driver_sql("PRAGMA synchronous = OFF")
    connection.exec_driver_sql("PRAGMA cache_size = -20000")
    if empty:
        SQLModel.metadata.create_all(connection, checkfirst=False)
    connection.commit()
    return connection


class DatabaseFile:
    """Opening it and vouching for it need the workspace's lock."""

    def __init__(self, cache_folder: Path) -> None:
        self.path = cache_folder / "ledger.db"
        self._journal = cache_folder / "ledger.db-journal"
        self._voucher = cache_folder / "ledger.db-stamp"

    def stamp(self) -> str:
        with suppress(FileNotFoundError):
            return f"{_rules_version()} {files.stamp(self.path.stat())}"
        return ""

    def _is_ours(self) -> bool:
        with suppress(FileNotFoundError):
            return self._voucher.read_bytes() == self.stamp().encode() != b"" and not self._journal.exists()
        return False

    def vouch(self) -> None:
        """Says that the file is as we left it."""
        if not self._is_ours():
            self._voucher.write_bytes(self.stamp().encode())

    def distrust(self) -> None:
        with suppress(OSError):
            self._voucher.unlink()

    def open(self) -> Connection:
        for path in (self.path, self._journal, self._voucher):
            files.refuse_link(path)
        is_ours = self._is_ours()
        if not is_ours:
            self._journal.unlink(missing_ok=True)
            self.path.unlink(missing_ok=True)
        connection = _connect(lambda: sqlite3.connect(self.path, timeout=60), empty=not is_ours)
        self.vouch()
        return connection

    def open_copy(self, *, in_memory: bool = False) -> Connection:
        """Writes nothing in the repository. SQLite removes the copy when it is closed."""
        copy = sqlite3.connect(":memory:" if in_memory else "")
        is_copied = False
        with suppress(sqlite3.Error, OSError):
            if self._is_ours():
                with closing(sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=ro", uri=True)) as stored:
                    stored.backup(copy)
                is_copied = True
        return _connect(lambda: copy, empty=not is_copied)
