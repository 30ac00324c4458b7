"""Rule 21: the ledger as the default branch and the update branch have it, read without checking either out.

What differs from this checkout is written to a folder for each, under findings/.cache/, laid out like findings/.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import tomli
from pydantic import ValidationError

from ledger.errors import CannotTell, LedgerError
from ledger.model.base import FORMAT, Model
from ledger.model.commits import TreeEntry
from ledger.model.settings import Settings
from ledger.sources.commits.clone import Clone
from ledger.sources.commits.hosted import Hosted, in_parallel
from ledger.sources.commits.remote import Remote, Tips
from ledger.sources.github import commits
from ledger.store import files
from ledger.store.folders import UPDATE_FOLDER
from ledger.store.parsing import parse_toml
from ledger.store.update_branch import UPDATE_BRANCH
from ledger.store.workspace import Workspace
from ledger.text import blob_id, one_line

Branch = Literal["default", "update"]
Listing = dict[str, str]  # Blob ids, by path from findings/.
Download = Callable[[Branch, Listing], dict[str, bytes]]  # Gives the content by blob id.

BRANCHES: tuple[Branch, ...] = ("default", UPDATE_FOLDER)
NAMES: dict[Branch, str] = {"default": "the default branch", "update": f"the branch {UPDATE_BRANCH}"}
_API_REVISIONS: dict[Branch, str] = {"default": "HEAD", "update": UPDATE_BRANCH}
_HOME = "branches"
_SETTINGS = "ledger.toml"
# What would lead out of the folder on some system. A part that starts with a dot is not looked at anyway.
_UNSAFE = re.compile(r"[\x00-\x1f\\:\ud800-\udfff]|^/|//|/$")


class Snapshot(Model):
    """A branch's findings/ at the last online gate, for the offline ones that follow."""

    files: Listing
    tracked: str | None  # Where the clone's remote-tracking ref stood then. Once that moves, it is the newer news.


class Snapshots(Model):
    default_branch: str | None = None
    branches: dict[Branch, Snapshot] = {}  # noqa: RUF012 - pydantic copies defaults.


@dataclass(frozen=True, slots=True)
class Elsewhere:
    folders: tuple[Path, ...] = ()  # Only those that hold something.
    settings: Settings | None = None  # The default branch's, where they replace this checkout's.
    fetched: bool = False  # git reached the remote, and can fetch more.
    from_api: bool = False  # It did not, and GitHub's API was read instead.
    default_is_unseen: bool = False  # Offline, and the clone has never heard of the default branch.


def named_by_branch(message: str) -> str:
    """An error names a file by its copy in the cache. The file to put right is the one on its branch."""
    for branch, name in NAMES.items():
        message = message.replace(f"findings/.cache/{_HOME}/{branch}/", f"On {name}, findings/")
    return message


def _is_hidden(path: str) -> bool:
    return path.startswith(".") or "/." in path


def _checked(branch: Branch, entries: Mapping[str, TreeEntry]) -> Listing:
    listing = {}
    for path, entry in entries.items():
        if _is_hidden(path):
            continue
        if not entry.is_regular or _UNSAFE.search(path):
            raise LedgerError(
                f"findings/{one_line(path)} on {NAMES[branch]} is not a regular file with a plain name. "
                "Replace or remove it there."
            )
        listing[path] = entry.blob
    return listing


def _existing(folder: Path) -> dict[str, Path]:
    return {name: Path(entry.path) for name, entry in files.walk(str(folder))}


class OtherLedgers:
    def __init__(self, workspace: Workspace, remote: Remote) -> None:
        self._workspace = workspace
        self._remote = remote
        self._in_repository = f"{workspace.git.prefix}findings"
        self._home = workspace.cache / _HOME
        self._snapshots = self._home / "snapshots.json"
        for path in (workspace.cache, self._home, self._snapshots, *map(self._folder, BRANCHES)):
            files.refuse_link(path)

    def _folder(self, branch: Branch) -> Path:
        return self._home / branch

    def fetch(self, github: Callable[[], Hosted | None]) -> Elsewhere:
        """With git if it can, and otherwise from the API."""
        try:
            return self._fetch_with_git()
        except CannotTell as error:
            hosted = github()
            if hosted is None:
                raise CannotTell(
                    f"The default branch's ledger could not be read: {error}. Mend the remote, or give --offline."
                ) from None
        return self._fetch_from_api(hosted)

    def _fetch_with_git(self) -> Elsewhere:
        tips = self._remote.tips()
        self._remote.fetch_commits([tip for tip in (tips.default, tips.update) if tip])
        clone = Clone(self._workspace.git, self._remote)
        listings = self._list_with_git(clone, tips)
        folders = self._write(listings, lambda _, wanted: clone.blobs(set(wanted.values())))
        self._remember(listings, tips.default_branch)
        return Elsewhere(folders, self._settings(tips.default_branch), fetched=True)

    def _list_with_git(self, clone: Clone, tips: Tips) -> dict[Branch, Listing]:
        listings = {}
        for branch, tip in _by_branch(tips).items():
            if tip:
                place = (tip, self._in_repository)
                entries = clone.folders([place]).get(place)
                if entries is None:
                    raise CannotTell(f"git cannot read findings/ on {NAMES[branch]}")
                listings[branch] = _checked(branch, entries)
        return listings

    def _fetch_from_api(self, hosted: Hosted) -> Elsewhere:
        def list_branch(branch: Branch) -> Listing:
            return _checked(branch, commits.tree(hosted.client, _API_REVISIONS[branch], self._in_repository) or {})

        def download(branch: Branch, wanted: Listing) -> dict[str, bytes]:
            def read(path: str) -> bytes:
                return hosted.read(_API_REVISIONS[branch], f"{self._in_repository}/{path}") or b""

            contents = self._workspace.git.blobs(set(wanted.values()))
            missing = [path for path, blob in wanted.items() if blob not in contents]
            # Keyed by what arrived, so that a file that changed meanwhile counts as missing.
            return contents | {blob_id(content): content for content in in_parallel(read, missing)}

        listings = dict(zip(BRANCHES, in_parallel(list_branch, BRANCHES), strict=True))
        folders = self._write(listings, download)
        default_branch = None
        if (self._folder("default") / _SETTINGS).exists():
            # Its name matters only where the settings differ, and costs a request.
            default_branch = hosted.default_branch()
        self._remember(listings, default_branch)
        return Elsewhere(folders, self._settings(default_branch), from_api=True)

    def recall(self) -> Elsewhere:
        """Offline: what the last online gate saw, or the remote-tracking refs if they have moved since."""
        tips = self._remote.tracked_tips()
        clone = Clone(self._workspace.git)
        listings = self._list_with_git(clone, tips)
        saved = Snapshots()
        with suppress(FileNotFoundError, ValidationError):
            saved = Snapshots.model_validate_json(files.read_bytes(self._snapshots))
        for branch, snapshot in saved.branches.items():
            if snapshot.tracked == _by_branch(tips)[branch]:
                entries = {path: TreeEntry(blob, is_regular=True) for path, blob in snapshot.files.items()}
                listings[branch] = _checked(branch, entries)
        folders = self._write(listings, lambda _, wanted: clone.blobs(set(wanted.values())))
        settings = self._settings(saved.default_branch or tips.default_branch)
        return Elsewhere(folders, settings, default_is_unseen="default" not in listings)

    def _remember(self, listings: Mapping[Branch, Listing], default_branch: str | None) -> None:
        tracked = _by_branch(self._remote.tracked_tips())
        branches = {branch: Snapshot(files=listings.get(branch, {}), tracked=tracked[branch]) for branch in BRANCHES}
        snapshots = Snapshots(default_branch=default_branch, branches=branches)
        files.write_all({self._snapshots: snapshots.model_dump_json().encode()}, self._workspace.scratch)

    def _checked_out(self) -> Listing:
        """The files of findings/ that are in git's index and in the worktree, unchanged."""
        git = self._workspace.git
        listing = {}
        for line in (git.ask("ls-files", "-z", "-v", "--stage", "--", "findings") or "").split("\0"):
            # Any other letter than H marks a file that is left out of a sparse checkout, or is not watched.
            if found := re.fullmatch(r"H \d+ (\w+) 0\tfindings/(.+)", line):
                listing[found[2]] = found[1]
        changed = git.ask("diff-files", "-z", "--name-only", "--relative", "--", "findings") or ""
        for path in changed.split("\0"):
            listing.pop(path.removeprefix("findings/"), None)
        return listing

    def _is_in_worktree(self, path: str, blob: str) -> bool:
        file = self._workspace.findings / path
        return file.is_file() and blob_id(files.read_bytes(file)) == blob

    def _write(self, listings: Mapping[Branch, Listing], download: Download) -> tuple[Path, ...]:
        """Only what differs from the checkout, so that a gate with nothing to add needs no room on the disk."""
        known = [self._checked_out()] if any(listings.values()) else []
        folders = []
        for branch in BRANCHES:
            listing = listings.get(branch, {})
            differing = {
                path: blob
                for path, blob in listing.items()
                if all(other.get(path) != blob for other in known) and not self._is_in_worktree(path, blob)
            }
            known.append(listing)
            if differing or self._folder(branch).exists():
                with self._workspace.locked():
                    self._fill(branch, differing, download)
            if differing.keys() - {_SETTINGS}:
                folders.append(self._folder(branch))
        return tuple(folders)

    def _fill(self, branch: Branch, wanted: Listing, download: Download) -> None:
        folder = self._folder(branch)
        missing = dict(wanted)
        for path, file in _existing(folder).items():
            if path in wanted and blob_id(files.read_bytes(file)) == wanted[path]:
                del missing[path]
            else:
                file.unlink()
        contents = download(branch, missing) if missing else {}
        for path, blob in missing.items():
            if blob not in contents:
                raise CannotTell(f"findings/{one_line(path)} on {NAMES[branch]} could not be fetched. Try again online")
            # This is a cache that is checked each time, so a file that is cut short does no harm.
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(contents[blob])

    def _settings(self, default_branch: str | None) -> Settings | None:
        """Off the default branch, settings are the default branch's. The update branch's never count."""
        self._refuse_newer_format("update")
        file = self._folder("default") / _SETTINGS
        if not file.exists():
            return None
        name = f"findings/{_SETTINGS} on {NAMES['default']}"
        settings = parse_toml(files.decode(files.read_bytes(file), name), Settings, name)
        here = self._workspace.git.branch()
        return None if here and here == default_branch else settings

    def _refuse_newer_format(self, branch: Branch) -> None:
        file = self._folder(branch) / _SETTINGS
        with suppress(FileNotFoundError, tomli.TOMLDecodeError):
            stated = tomli.loads(files.read_text(file)).get("format", FORMAT)
            if isinstance(stated, int) and stated > FORMAT:
                raise LedgerError(f"The ledger on {NAMES[branch]} has format {stated}. Upgrade fuzz-ledger.")


def _by_branch(tips: Tips) -> dict[Branch, str | None]:
    return {"default": tips.default, "update": tips.update}
