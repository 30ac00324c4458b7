"""Where things are in the user's repository, and the one way to change them."""

import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from ledger.errors import LedgerError
from ledger.model.settings import Settings
from ledger.store import files, ignored
from ledger.store.git import Git
from ledger.store.parsing import parse_toml

SETTINGS = "findings/ledger.toml"
MAX_SETTINGS_BYTES = 1 << 20


def find_root(start: Path) -> Path | None:
    """The nearest folder, going up, that has a ledger or is the top of a repository."""
    for folder in (start, *start.parents):
        if (folder / SETTINGS).exists() or (folder / ".git").exists():
            return folder
    return None


def _is_under(path: Path, folder: Path) -> bool:
    """Many times quicker than Path.is_relative_to, which matters in a first sync."""
    return os.fspath(path).startswith(os.fspath(folder) + os.sep)


class Workspace:
    def __init__(self, root: Path, now: datetime | None = None) -> None:
        self.root = root
        self.now = now or datetime.now(UTC)
        self.git = Git(root)
        self.findings = root / "findings"
        self.cache = self.findings / ".cache"
        # Evidence that was fetched but is not saved yet, laid out like findings/ itself.
        self.unsaved = self.cache / "unsaved"
        # Every file changed through here, in order, so that a ledger can catch up without looking at all the rest.
        self.touched: list[Path] = []
        self._private_is_open = False
        for path in (self.findings, self.cache, self.unsaved, root / SETTINGS):
            files.refuse_link(path)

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
        content = files.read_bytes(self.root / SETTINGS, MAX_SETTINGS_BYTES)
        return parse_toml(files.decode(content, SETTINGS), Settings, SETTINGS)

    def name(self, path: Path) -> str:
        if _is_under(path, self.root):
            return os.fspath(path)[len(os.fspath(self.root)) + 1 :].replace(os.sep, "/")
        return str(path)

    def inside(self, name: str, key: str) -> Path:
        """A path from settings, which a pull request can edit, and so must not lead out of the repository."""
        path = (self.root / name).resolve()
        root = self.root.resolve()
        if not path.is_relative_to(root) or ".git" in path.relative_to(root).parts:
            raise LedgerError(f"{SETTINGS}: {key} leads out of the repository's files. Give a path inside it.")
        return path

    @cached_property
    def private(self) -> Path:
        """Where restricted text and inputs are kept in clear."""
        folder = self.root / os.path.expanduser(self.settings.private_folder)  # noqa: PTH111 - this one never raises.
        files.refuse_link(folder)
        resolved = folder.resolve()
        findings = self.findings.resolve()
        overlaps = findings.is_relative_to(resolved) or resolved.is_relative_to(self.cache.resolve())
        if not overlaps and resolved.is_relative_to(findings):
            overlaps = not resolved.relative_to(findings).parts[0].startswith(".")
        if overlaps:
            raise LedgerError(f"{SETTINGS}: private_folder overlaps the ledger's own files. Name a folder of its own.")
        return folder

    def is_for_git(self, path: Path) -> bool:
        return _is_under(path, self.root) and not _is_under(path, self.cache) and not _is_under(path, self.private)

    def ignore(self, folder: Path) -> None:
        """The folder ignores itself, so it stays out of git whatever branch is checked out."""
        folder.mkdir(parents=True, exist_ok=True)
        marker = folder / ".gitignore"
        files.refuse_link(marker)
        lines = []
        if marker.exists():
            lines = marker.read_bytes().splitlines()
        if lines[-1:] == [b"*"]:
            return
        scratch = folder if folder == self.cache else self.scratch
        files.write_all({marker: b"\n".join([*lines, b"*\n"])}, scratch)

    @cached_property
    def scratch(self) -> Path:
        self.findings.mkdir(parents=True, exist_ok=True)
        self.cache.mkdir(mode=0o700, exist_ok=True)
        self.ignore(self.cache)
        return self.cache

    def open_private(self) -> Path:
        if self._private_is_open:
            return self.private
        is_inside = self.private.resolve().is_relative_to(self.root.resolve())
        if is_inside and self.git.ask("ls-files", "--", str(self.private)):
            raise LedgerError(f"{SETTINGS}: git tracks files in private_folder. Name a folder of its own.")
        self.private.mkdir(mode=0o700, parents=True, exist_ok=True)
        if is_inside:
            self.ignore(self.private)
        self._private_is_open = True
        return self.private

    def prepare(self, paths: Iterable[Path]) -> list[Path]:
        """Sees to it that git will take each of these, or will not. Returns what it had to write for that."""
        names = []
        for path in paths:
            if _is_under(path, self.private):
                self.open_private()
            elif self.is_for_git(path):
                names.append(self.name(path))
        return ignored.make_git_take(self.git, names, self.scratch)

    def write(self, contents: Mapping[Path, bytes]) -> list[Path]:
        """Returns the files that changed."""
        prepared = self.prepare(contents)
        self.touched += contents
        return prepared + files.write_all(contents, self.scratch)

    def move(self, moves: Mapping[Path, Path]) -> list[Path]:
        """In order, from the cache into findings/. A file that is there already stays. Returns those that are new."""
        moved = self.prepare(moves.values())
        for source, path in moves.items():
            self.touched += (source, path)
            if path.exists():
                source.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                moved.append(source.replace(path))
        return moved

    def remove(self, paths: Iterable[Path]) -> None:
        for path in paths:
            self.touched.append(path)
            path.unlink(missing_ok=True)

    @cached_property
    def _lock(self) -> FileLock:
        files.refuse_link(self.scratch / "lock")
        return FileLock(self.scratch / "lock", timeout=600)

    def locked(self) -> AbstractContextManager[object]:
        """Held while files are moved or a finding's file is edited, and while the ledger catches up with them."""
        return self._lock
