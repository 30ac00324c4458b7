"""Builds git trees and commits from their parts, and pushes them. No hook or merge driver ever runs."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ledger.errors import CannotTell
from ledger.store.git import NO_HOOKS, Config, Git, config_environment
from ledger.text import one_line

# GitHub shows commits with this name and address as the work of Actions.
_NAME = "github-actions[bot]"
_EMAIL = "41898282+github-actions[bot]@users.noreply.github.com"
_ENVIRONMENT = {
    "GIT_AUTHOR_NAME": _NAME,
    "GIT_AUTHOR_EMAIL": _EMAIL,
    "GIT_COMMITTER_NAME": _NAME,
    "GIT_COMMITTER_EMAIL": _EMAIL,
    "GIT_LITERAL_PATHSPECS": "1",
}
_LONGEST_WAIT_SECONDS = 600
_RAW_DIFF = ("--raw", "-z", "-r", "--no-abbrev", "--no-renames")


class GitFailed(CannotTell):
    """The message has git's own words."""


@dataclass(frozen=True, slots=True)
class Entry:
    """What a tree holds at one path. git writes zeros for both fields where it holds nothing."""

    mode: str
    blob: str

    @property
    def is_absent(self) -> bool:
        return self.mode == "000000"

    @property
    def is_file(self) -> bool:
        """As against a symbolic link or a submodule."""
        return self.mode in ("100644", "100755")


@dataclass(frozen=True, slots=True)
class Change:
    path: str  # From the top of the repository.
    old: Entry
    new: Entry


class Plumbing:
    def __init__(self, git: Git, credentials: Config) -> None:
        """`credentials` are the settings that let git reach origin."""
        self.top = Path(git.ask("rev-parse", "--show-toplevel") or git.root).resolve()
        self._git = Git(self.top, _ENVIRONMENT | config_environment([*NO_HOOKS, *credentials]))

    def run(self, command: str, *arguments: str, feed: str = "", env: Mapping[str, str] | None = None) -> str:
        done = self._git.call(command, *arguments, feed=feed, env=env, timeout=_LONGEST_WAIT_SECONDS)
        if done.returncode:
            raise GitFailed(f"git {command} failed: {one_line(done.stderr, 500)}")
        return done.stdout.strip("\n")

    def name(self, path: Path) -> str:
        return path.resolve().relative_to(self.top).as_posix()

    def fetch(self, *branches: str) -> None:
        """With their whole history, which merging needs."""
        refspecs = [f"+refs/heads/{branch}:refs/remotes/origin/{branch}" for branch in branches]
        options = ["--quiet", "--no-tags", "--prune", "--no-recurse-submodules"]
        if self.run("rev-parse", "--is-shallow-repository") == "true":
            options.append("--unshallow")
        self.run("fetch", *options, "origin", *refspecs)

    def fetched(self, branch: str) -> str | None:
        return self._git.resolve(f"refs/remotes/origin/{branch}")

    def push(self, commit: str, branch: str) -> None:
        """Never by force, so origin takes only a commit that has all that the branch has."""
        self.run("push", "--quiet", "--no-follow-tags", "origin", f"{commit}:refs/heads/{branch}")

    def merge_base(self, one: str, other: str) -> str | None:
        return self._git.ask("merge-base", one, other)

    def contains(self, commit: str, ancestor: str) -> bool:
        return self.merge_base(commit, ancestor) == ancestor

    def changes(self, old: str, new: str, *paths: str) -> list[Change]:
        return list(_parse_raw_diff(self.run("diff-tree", *_RAW_DIFF, old, new, "--", *paths)))

    def history(self, since: str, until: str) -> list[Change]:
        """Each change that a branch went through between two of its commits, even if a later one undid it."""
        commits = self.run("rev-list", "--first-parent", "--reverse", f"{since}..{until}").split()
        steps = "".join(f"{commit} {parent}\n" for parent, commit in zip([since, *commits], commits, strict=False))
        return list(_parse_raw_diff(self.run("diff-tree", "--stdin", "--no-commit-id", *_RAW_DIFF, feed=steps)))

    def tree_with(self, base: str, changes: Sequence[Change]) -> str:
        """The tree of `base` with these changes. The checkout and its index stay as they are."""
        entries = "".join(f"{change.new.mode} {change.new.blob}\t{change.path}\0" for change in changes)
        with tempfile.TemporaryDirectory() as folder:
            own_index = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
            self.run("read-tree", base, env=own_index)
            self.run("update-index", "-z", "--index-info", feed=entries, env=own_index)
            return self.run("write-tree", env=own_index)

    def commit(self, tree: str, parents: Sequence[str], message: str) -> str:
        options = []
        for parent in parents:
            options += ["-p", parent]
        return self.run("commit-tree", "--no-gpg-sign", *options, tree, feed=message)

    def staged_tree(self) -> str:
        return self.run("write-tree")

    def check_out(self, changes: Sequence[Change]) -> None:
        """Makes these changes to the checkout, whose own changes must all be staged."""
        if changes:
            self.run("read-tree", "--reset", "-u", self.tree_with(self.staged_tree(), changes))

    def merge_text(self, ours: Change, theirs: Change, prepare: Callable[[Path], None] | None) -> Change | None:
        """Both changes to one file, as a change to ours. None if they conflict.

        `prepare` may rewrite each of the three versions first.
        """
        if not (ours.new.is_file and theirs.new.is_file):
            return None
        with tempfile.TemporaryDirectory() as folder:
            versions = {
                Path(folder, "ours"): ours.new,
                Path(folder, "base"): ours.old,
                Path(folder, "theirs"): theirs.new,
            }
            contents = self._git.blobs(entry.blob for entry in versions.values())
            for path, entry in versions.items():
                # A file that both sides added has no base.
                path.write_bytes(contents.get(entry.blob, b""))
                if prepare:
                    prepare(path)
            if self._git.call("merge-file", *map(str, versions)).returncode:
                return None
            merged = self.run("hash-object", "-w", "--no-filters", str(Path(folder, "ours")))
        return Change(ours.path, ours.new, Entry(ours.new.mode, merged))


def _parse_raw_diff(output: str) -> Iterator[Change]:
    """Each change is ":OLD_MODE NEW_MODE OLD_BLOB NEW_BLOB STATUS" and then its path, both ended by a NUL."""
    fields = output.split("\0")[:-1]
    for summary, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = summary.removeprefix(":").split()
        yield Change(path, Entry(old_mode, old_blob), Entry(new_mode, new_blob))
