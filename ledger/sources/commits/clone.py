"""What git knows about commits. Each method takes many at once, since starting git costs more than asking it."""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from ledger.errors import CannotTell
from ledger.model.commits import CommitInfo, FileChange, TreeEntry
from ledger.sources.commits.remote import Mirror, Remote
from ledger.store.git import Git, as_lines

# More names than this are not put on a command line.
MOST_ARGUMENTS = 200
_FORMAT = "--format=%x00%P%n%at%n%ct%n%B%x00"
_DIFF = ("diff-tree", "--stdin", "-r", "--root", "--no-renames", "--no-relative", "--ignore-submodules=none")
_SUBMODULE_MODE = "160000"


class Reach:
    """Which of some commits contain which, from one walk. Each has a bit, and a mask of the bits that it contains."""

    def __init__(self, commits: Iterable[str] = (), parents_first: Iterable[str] = ()) -> None:
        self._bits = {commit: 1 << index for index, commit in enumerate(commits)}
        masks: dict[str, int] = {}
        for line in parents_first:
            commit, *parents = line.split()
            mask = self._bits.get(commit, 0)
            for parent in parents:
                mask |= masks.get(parent, 0)
            masks[commit] = mask
        self._masks = {commit: masks[commit] for commit in self._bits}

    @property
    def commits(self) -> Collection[str]:
        return self._bits.keys()

    def contains(self, commit: str, other: str) -> bool:
        return bool(self._masks[commit] & self._bits[other])


class Clone:
    def __init__(self, git: Git, remote: Remote | None = None) -> None:
        """With a `remote`, files that a partial clone or the mirror lacks are fetched when they are needed."""
        self._checkout = git
        self._remote = remote
        self._full_ids: dict[str, str | None] = {}
        self._reach = Reach()
        self._descriptions: dict[str, CommitInfo] = {}
        self._changes: dict[str, list[FileChange]] = {}
        self._trees: dict[str, dict[str, TreeEntry] | None] = {}

    @cached_property
    def git(self) -> Git:
        """With the mirror's history where there is one, and without `git replace`, which GitHub does not follow."""
        git = self._checkout
        if git.shallow:
            git = Mirror(git).joined() or git
        return Git(git.root, git.env | {"GIT_NO_REPLACE_OBJECTS": "1"})

    @cached_property
    def boundary(self) -> set[str]:
        """Commits whose parents are cut off."""
        if not self.git.shallow:
            return set()
        return Mirror(self._checkout).boundary()

    @property
    def is_whole(self) -> bool:
        return not self.git.shallow

    def look_up(self, commits: Iterable[str]) -> dict[str, str]:
        """The full ids of those that git has."""
        wanted = list(dict.fromkeys(commits))
        new = [commit for commit in wanted if commit not in self._full_ids]
        if new:
            found = self.git.present(new)
            for commit in new:
                full_id = found.get(commit, "")
                # A branch may be named like the start of some other commit's id.
                self._full_ids[commit] = full_id if full_id.startswith(commit) else None
        return {commit: known for commit in wanted if (known := self._full_ids[commit])}

    def full_id(self, commit: str) -> str | None:
        if commit not in self._full_ids:
            self.look_up([commit])
        return self._full_ids[commit]

    def common_floor(self, commits: Collection[str]) -> list[str]:
        """Arguments that end a walk below the newest commit that all of these contain."""
        if len(commits) > MOST_ARGUMENTS:
            return []
        base = self.git.ask("merge-base", "--octopus", *commits)
        if not base:
            return []
        parents = self.git.ask("rev-parse", f"{base}^@") or ""
        return [f"^{parent}" for parent in parents.split()]

    def prepare(self, commits: Iterable[str]) -> None:
        """Walk once, so that `contains` costs nothing for any two of these."""
        wanted = {*self.look_up(commits).values(), *self._reach.commits}
        if len(wanted) == len(self._reach.commits):
            return
        feed = as_lines([*wanted, *self.common_floor(wanted)])
        walk = self.git.ask("rev-list", "--stdin", "--parents", "--topo-order", "--reverse", feed=feed)
        if walk:
            self._reach = Reach(wanted, walk.split("\n"))

    def _reaches(self, commit: str, other: str) -> bool | None:
        reach = self._reach
        if commit in reach.commits and other in reach.commits:
            return reach.contains(commit, other)
        status = self.git.call("merge-base", "--is-ancestor", other, commit).returncode
        return {0: True, 1: False}.get(status)

    def contains(self, commit: str, other: str) -> bool | None:
        """None unless git has both, and enough of the history between them."""
        commit_id = self.full_id(commit)
        other_id = self.full_id(other)
        if not commit_id or not other_id:
            return None
        reached = self._reaches(commit_id, other_id)
        if reached is False and not self.is_whole and not self._reaches(other_id, commit_id):
            return None
        return reached

    def log(self, revisions: Iterable[str], *options: str) -> list[CommitInfo] | None:
        """A revision that starts with ^ leaves its history out."""
        feed = as_lines(revisions)
        listing = self.git.ask("rev-list", "--stdin", "--encoding=UTF-8", *options, _FORMAT, feed=feed)
        if listing is None:
            return None
        fields = listing.split("\0")
        commits = []
        for header, body in zip(fields[::2], fields[1::2], strict=False):
            parents, authored, committed, message = body.split("\n", 3)
            commit = header.split()[1]
            self._full_ids[commit] = commit
            times = (int(authored or 0), int(committed or 0))
            commits.append(CommitInfo(commit, tuple(parents.split()), message.rstrip("\n"), *times))
        return commits

    def describe(self, commits: Iterable[str]) -> dict[str, CommitInfo]:
        """Those that git has with their parents."""
        ids = self.look_up(commits)
        known = self._descriptions
        if new := [full for full in ids.values() if full not in known]:
            known.update({info.id: info for info in self.log(new, "--no-walk") or []})
        return {name: known[full] for name, full in ids.items() if full in known and full not in self.boundary}

    def changed_files(self, commits: Collection[CommitInfo]) -> dict[str, list[FileChange]]:
        """Without patches, so no file's content is needed. Commits that git cannot compare are left out."""
        known = self._changes
        if new := [commit for commit in commits if commit.id not in known and commit.id not in self.boundary]:
            listing = self.git.ask(*_DIFF, "-z", "--raw", "--always", feed=_with_first_parents(new))
            known.update(_changes_by_commit(listing or ""))
        return {commit.id: known[commit.id] for commit in commits if commit.id in known}

    def with_patches(
        self, commits: Collection[CommitInfo], changes: Mapping[str, list[FileChange]]
    ) -> dict[str, list[FileChange]]:
        """The given changes of these commits, each with its patch. Empty if git lacks the files."""
        files = [change for commit in commits for change in changes[commit.id] if not change.is_submodule]
        paths = {f":(top,literal){change.path}" for change in files}
        if len(paths) > MOST_ARGUMENTS:
            paths = set()
        options = ("--patch", "--unified=3", "--full-index", "--no-commit-id", "--no-ext-diff", "--no-textconv")
        arguments = (*_DIFF, *options, "--", *paths)
        diff = self.git.ask(*arguments, feed=_with_first_parents(commits))
        if diff is None and self._fetch({blob for change in files for blob in (change.old_blob, change.blob)}):
            diff = self.git.ask(*arguments, feed=_with_first_parents(commits))
        if diff is None:
            return {}
        patches = _patches_by_blobs(diff)
        return {
            commit.id: [replace(each, patch=patches.get((each.old_blob, each.blob), "")) for each in changes[commit.id]]
            for commit in commits
        }

    def is_alike(self, commit: str, other: str, but_for: Collection[str]) -> bool:
        """Whether git shows that the two have the same files, but for some paths. It does not look into those."""
        options = ("-r", "--quiet", "--ignore-submodules=none")
        return self.git.ask("diff-tree", *options, commit, other, "--", *_all_but(but_for)) is not None

    def alike(self, commit: str, others: Collection[str], but_for: Collection[str]) -> set[str]:
        """Those of these full ids whose files are the commit's, but for some paths."""
        # One shallow comparison of them all leaves few to be compared in depth.
        feed = as_lines(f"{other} {commit}" for other in others)
        listing = self.git.ask("diff-tree", "--stdin", "-z", "--raw", "--always", "--no-renames", feed=feed)
        tops = {path.partition("/")[0] for path in but_for}
        found = set()
        for other, changes in _changes_by_commit(listing or "").items():
            if all(change.path in tops for change in changes) and self.is_alike(commit, other, but_for):
                found.add(other)
        return found

    def count_changing(self, base: str, head: str, but_for: Collection[str]) -> int | None:
        """How many commits on top of `base` change anything but these paths. A merge adds none of its own."""
        options = ("--count", "--full-history", "--no-merges")
        counted = self.git.ask("rev-list", *options, head, f"^{base}", "--", *_all_but(but_for))
        return None if counted is None else int(counted)

    def folders(self, places: Collection[tuple[str, str]]) -> dict[tuple[str, str], dict[str, TreeEntry]]:
        """The files under each folder of each commit that git has. A folder that is not there has none."""
        commits = self.look_up(commit for commit, _ in places)
        names = {(commit, folder): f"{commits[commit]}:{folder}" for commit, folder in places if commit in commits}
        roots = {commit: f"{full_id}:" for commit, full_id in commits.items()}
        trees = self.git.present([*roots.values(), *names.values()], "tree") if names else {}
        listings = {}
        for (commit, folder), name in names.items():
            if name in trees and (listing := self._tree(trees[name])) is not None:
                listings[commit, folder] = listing
            elif name not in trees and roots[commit] in trees:
                # Without the root, it is a partial clone that lacks the trees, and nothing is known.
                listings[commit, folder] = {}
        return listings

    def _tree(self, tree: str) -> dict[str, TreeEntry] | None:
        if tree not in self._trees:
            listing = self.git.ask("ls-tree", "-r", "-z", "--full-tree", tree)
            self._trees[tree] = None if listing is None else _tree_entries(listing)
        return self._trees[tree]

    def blobs(self, ids: Collection[str]) -> dict[str, bytes]:
        contents = self.git.blobs(ids)
        missing = set(ids).difference(contents)
        if missing and self._fetch(missing):
            contents |= self.git.blobs(missing)
        return contents

    def _fetch(self, blobs: set[str]) -> bool:
        if self._remote:
            with suppress(CannotTell):
                self._remote.fetch_blobs(blobs - {""})
                return True
        return False


def _with_first_parents(commits: Iterable[CommitInfo]) -> str:
    """So compared, a merge shows all that it brought."""
    return as_lines(" ".join([commit.id, *commit.parents[:1]]) for commit in commits)


def _all_but(paths: Iterable[str]) -> list[str]:
    return [":(top)", *(f":(top,exclude,literal){path}" for path in paths)]


def _blob_or_nothing(blob: str) -> str:
    """git writes zeros for a file that is not there."""
    return blob if blob.strip("0") else ""


def _file_change(raw: str, path: str) -> FileChange:
    old_mode, mode, old_blob, blob, _ = raw.removeprefix(":").split()
    is_submodule = _SUBMODULE_MODE in (old_mode, mode)
    return FileChange(path, _blob_or_nothing(blob), _blob_or_nothing(old_blob), is_submodule=is_submodule)


def _changes_by_commit(listing: str) -> dict[str, list[FileChange]]:
    changes: dict[str, list[FileChange]] = {}
    current: list[FileChange] = []
    fields = iter(listing.split("\0"))
    for field in fields:
        if field.startswith(":"):
            current.append(_file_change(field, path=next(fields)))
        elif field:
            current = changes[field] = []
    return changes


def _patches_by_blobs(diff: str) -> dict[tuple[str, str], str]:
    """The ids on a patch's `index` line name it without the quoting that a path may need."""
    patches = {}
    for section in re.split(r"(?m)^diff --git ", diff):
        header, mark, hunks = section.partition("\n@@")
        if mark and (index := re.search(r"(?m)^index (\w+)\.\.(\w+)", header)):
            patches[_blob_or_nothing(index[1]), _blob_or_nothing(index[2])] = "@@" + hunks.rstrip("\n")
    return patches


def _tree_entries(listing: str) -> dict[str, TreeEntry]:
    entries = {}
    for line in filter(None, listing.split("\0")):
        facts, _, path = line.partition("\t")
        mode, _, blob = facts.split()
        entries[path] = TreeEntry(blob, is_regular=mode.startswith("100"))
    return entries
