"""Where things are in the user's repository."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from ledger.errors import LedgerError
from ledger.model.settings import Settings
from ledger.store import files
from ledger.store.git import Git
from ledger.store.parsing import parse_toml

SETTINGS = "findings/ledger.toml"


def find_root(start: Path) -> Path | None:
    """The nearest folder, going up, that has a ledger or is the top of a repository."""
    return next(
        (folder for folder in (start, *start.parents) if (folder / SETTINGS).exists() or (folder / ".git").exists()),
        None,
    )


class Workspace:
    def __init__(self, root: Path, now: datetime | None = None) -> None:
        self.root, self.now, self.git = root, now or datetime.now(UTC), Git(root)
        self.findings = root / "findings"
        self.cache = self.findings / ".cache"
        # Evidence that was fetched but is not saved yet, laid out like findings/ itself.
        self.unsaved = self.cache / "unsaved"
        self._private_is_open = False
        for folder in (self.findings, self.cache, self.unsaved, root / SETTINGS):
            files.refuse_link(folder)

    @classmethod
    def here(cls) -> "Workspace":
        root = find_root(Path.cwd())
        if not root or not (root / SETTINGS).exists():
            raise LedgerError(f"There is no {SETTINGS} here or in a folder above. Start with: fuzz-ledger init")
        return cls(root)

    @property
    def today(self) -> date:
        return self.now.date()

    @cached_property
    def settings(self) -> Settings:
        return parse_toml(files.decode(files.read_bytes(self.root / SETTINGS, 1 << 20), SETTINGS), Settings, SETTINGS)

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else str(path)

    def inside(self, name: str, key: str) -> Path:
        """A path from settings, which a pull request can edit, and so must not lead out of the repository."""
        path = (self.root / name).resolve()
        if not path.is_relative_to(self.root.resolve()) or ".git" in path.relative_to(self.root.resolve()).parts:
            raise LedgerError(f"{SETTINGS}: {key} leads out of the repository's files. Give a path inside it.")
        return path

    @cached_property
    def private(self) -> Path:
        folder = self.root / os.path.expanduser(self.settings.private_folder)  # noqa: PTH111 - this one never raises.
        files.refuse_link(folder)
        resolved, findings = folder.resolve(), self.findings.resolve()
        visible = resolved.is_relative_to(findings) and not any(
            part[0] == "." for part in resolved.relative_to(findings).parts[:1]
        )
        if visible or findings.is_relative_to(resolved) or resolved.is_relative_to(self.cache.resolve()):
            raise LedgerError(f"{SETTINGS}: private_folder overlaps the ledger's own files. Name a folder of its own.")
        return folder

    def ignore(self, folder: Path) -> None:
        """The folder ignores itself, so it stays out of git whatever branch is checked out."""
        folder.mkdir(parents=True, exist_ok=True)
        files.refuse_link(marker := folder / ".gitignore")
        old = marker.read_bytes() if marker.exists() else b""
        if old.split()[-1:] != [b"*"]:
            files.write_all(
                {marker: old + b"\n" * bool(old) + b"*\n"}, folder if folder == self.cache else self.scratch
            )

    @cached_property
    def scratch(self) -> Path:
        self.ignore(self.cache)
        return self.cache

    def open_private(self) -> Path:
        if self._private_is_open:
            return self.private
        inside = self.private.resolve().is_relative_to(self.root.resolve())
        if inside and self.git.ask("ls-files", "--", str(self.private)):
            raise LedgerError(f"{SETTINGS}: git tracks files in private_folder. Name a folder of its own.")
        self.private.mkdir(mode=0o700, parents=True, exist_ok=True)
        if inside:
            self.ignore(self.private)
        self._private_is_open = True
        return self.private

    def write(self, contents: Mapping[Path, bytes]) -> list[Path]:
        if any(path.is_relative_to(self.private) for path in contents):
            self.open_private()
        return files.write_all(contents, self.scratch)

    @cached_property
    def _lock(self) -> FileLock:
        files.refuse_link(self.scratch / "lock")
        return FileLock(self.scratch / "lock", timeout=600)

    def locked(self) -> AbstractContextManager[object]:
        """Held while files are moved or a finding's file is edited, and while the ledger catches up with them."""
        return self._lock
