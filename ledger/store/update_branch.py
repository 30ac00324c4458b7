"""The branch on which the unattended update leaves its work: what waits there, and how to add to it.

Anyone who can push may have written to that branch, and nobody has reviewed it. So it is never checked out. Only the
ledger's data and the docs page are taken from it, and its other changes are handed on as they are.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path, PurePosixPath

from ledger.errors import CannotTell, LedgerError
from ledger.store.plumbing import Change, GitFailed, Plumbing
from ledger.store.workspace import SETTINGS, Workspace

UPDATE_BRANCH = "fuzz-ledger/update"
# The last line of each commit that the update makes, by which it knows them again.
TRAILER = "Made-by: fuzz-ledger publish"
# The folders under findings/ that `sync` adds files to. The rest is written by people.
EVIDENCE_FOLDERS = ("evidence", "inputs", "sealed")


class LostRace(Exception):
    """Someone else pushed to the branch first."""

    def __init__(self, commit: str) -> None:
        super().__init__(commit)
        self.commit = commit  # Ours, which holds the evidence that was read for it.


class PushRefused(CannotTell):
    """Origin would not take a commit, though the branch had not moved."""


@dataclass(slots=True)
class Waiting:
    """What a commit changes that the default branch has not taken."""

    changes: list[Change] = field(default_factory=list)
    # Where the default branch has changed the same file in another way: its change, then the commit's.
    overlaps: list[tuple[Change, Change]] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Merge:
    """What waits on the update branch, brought onto the default branch."""

    changes: list[Change]
    conflicts: list[str]  # Paths that only a person can merge.


@dataclass(frozen=True, slots=True)
class Proposal:
    """How the update branch stands after an update."""

    pushed: str | None  # The commit that this update added.
    is_empty: bool  # Merging it would change nothing.
    changes_page: bool  # Merging it would change the docs page.
    page_is_news: bool  # This very update changed the page on the branch.


class Origin:
    """The default branch on origin and the update branch beside it, as last fetched."""

    def __init__(self, git: Plumbing, default_branch: str) -> None:
        self.git = git
        self.default_branch = default_branch
        self.default_tip = ""
        self.update_tip: str | None = None
        self.fetch()

    def fetch(self) -> None:
        # Unlike a name, a pattern is no error while there is no such branch.
        self.git.fetch(self.default_branch, f"{UPDATE_BRANCH}*")
        self.default_tip = self.git.run("rev-parse", f"refs/remotes/origin/{self.default_branch}")
        self.update_tip = self.git.fetched(UPDATE_BRANCH)

    def refuse_other_checkout(self) -> None:
        """The checkout is about to be moved to the default branch's tip, which must take nothing from anyone."""
        head = self.git.run("rev-parse", "HEAD")
        branch = self.git.run("branch", "--show-current")
        if branch and branch != self.default_branch:
            raise LedgerError(f"publish works on the default branch. Check out {self.default_branch} first.")
        if not self.git.contains(self.default_tip, head):
            raise LedgerError(
                f"This checkout has commits that {self.default_branch} on origin lacks. "
                "Push them, or run publish in a fresh checkout."
            )

    def check_out_default(self) -> None:
        self.git.run("reset", "--quiet", "--hard", self.default_tip)

    def push(self, commit: str, branch: str) -> None:
        expected = self.git.fetched(branch)
        try:
            self.git.push(commit, branch)
        except GitFailed as failure:
            self.fetch()
            if self.git.fetched(branch) != expected:
                raise LostRace(commit) from None
            raise PushRefused(f"{branch} refused the update. {failure}") from None
        if branch == UPDATE_BRANCH:
            self.update_tip = commit
        else:
            self.default_tip = commit

    def own_commits(self, among: Collection[str]) -> dict[str, datetime]:
        """Those of these commits that the update made on the default branch, and when."""
        log = self.git.run("log", "--fixed-strings", f"--grep={TRAILER}", "--format=%H %cI", self.default_tip, "--")
        times = {}
        for line in log.splitlines():
            commit, time = line.split()
            if commit in among:
                times[commit] = datetime.fromisoformat(time)
        return times

    def waiting(self, tip: str | None) -> Waiting:
        waiting = Waiting()
        if tip is None:
            return waiting
        base = self.git.merge_base(self.default_tip, tip)
        if base is None:
            # The default branch was written anew. Of the old one, only the files that it lacks can be told apart.
            waiting.changes = [each for each in self.git.changes(self.default_tip, tip) if each.old.is_absent]
            return waiting
        # A squash or a rebase leaves no trace in the ancestry, but the default branch then held these very files.
        taken = {(change.path, change.new) for change in self.git.history(base, self.default_tip)}
        on_default = {change.path: change for change in self.git.changes(base, self.default_tip)}
        for change in self.git.changes(base, tip):
            if (change.path, change.new) in taken:
                continue
            if change.path in on_default:
                waiting.overlaps.append((on_default[change.path], change))
            else:
                waiting.changes.append(change)
        return waiting


class Draft:
    """The checkout while an update is put together in it: the default branch, plus what is taken in and read."""

    def __init__(self, origin: Origin, workspace: Workspace) -> None:
        self.origin = origin
        self.git = origin.git
        self.findings = self.git.name(workspace.findings)
        self.page = self.git.name(workspace.inside(workspace.settings.docs, "docs"))

    def take_evidence(self, tip: str | None) -> None:
        """Only ever adds files, so that what it takes is safe to push to the default branch."""
        changes = self.origin.waiting(tip).changes
        self.git.check_out([each for each in changes if self._is_new_evidence(each) and self._has_room(each.path)])

    @contextmanager
    def with_decisions(self, render: Callable[[Path], None]) -> Iterator[Merge]:
        """Meanwhile the checkout also has the rest of the update branch's data, and what people wrote on its page."""
        without = self.stage()
        merge = self._merge(render)
        self.git.check_out([each for each in merge.changes if self._goes_with_decisions(each)])
        yield merge
        self.git.check_out(self.git.changes(self.stage(), without))

    def stage(self) -> str:
        """Returns the tree."""
        self.git.run("add", "--all", "--", self.findings)
        if (self.git.top / self.page).is_file():
            self.git.run("add", "--force", "--", self.page)
        return self.git.staged_tree()

    def push_to_default(self, subject: str) -> str | None:
        """Returns the new commit, or None with nothing to add."""
        tree = self.stage()
        if not self.git.changes(self.origin.default_tip, tree):
            return None
        commit = self._commit(tree, [self.origin.default_tip], subject)
        self.origin.push(commit, self.origin.default_branch)
        return commit

    def push_to_update_branch(self, merge: Merge, subject: str) -> Proposal:
        default_tip = self.origin.default_tip
        parent = self._tip_to_extend()
        if merge.conflicts:
            data = [each for each in self.git.changes(parent, self.stage()) if self._is_data(each)]
            tree = self.git.tree_with(parent, [each for each in data if each.path not in merge.conflicts])
        else:
            tree = self.git.tree_with(self.stage(), [each for each in merge.changes if not self._is_data(each)])

        commit = None
        if self.git.changes(parent, tree, self.findings, self.page):
            commit = self._with_default_branch(parent, merge)
            if self.git.changes(commit, tree):
                commit = self._commit(tree, [commit], subject)
            self.origin.push(commit, UPDATE_BRANCH)
        return Proposal(
            pushed=commit,
            is_empty=not self.git.changes(default_tip, tree),
            changes_page=bool(self.git.changes(default_tip, tree, self.page)),
            page_is_news=bool(self.git.changes(parent, tree, self.page)),
        )

    def _tip_to_extend(self) -> str:
        """A branch that is gone, or wholly merged, starts again from the default branch."""
        tip = self.origin.update_tip
        if tip is None or self.git.contains(self.origin.default_tip, tip):
            return self.origin.default_tip
        return tip

    def _with_default_branch(self, tip: str, merge: Merge) -> str:
        """Merges the default branch in, so that the pull request shows only what is new and can be merged."""
        default_tip = self.origin.default_tip
        if merge.conflicts or self.git.contains(tip, default_tip):
            return tip
        tree = self.git.tree_with(default_tip, merge.changes)
        return self._commit(tree, [tip, default_tip], f"Merge {self.origin.default_branch} into {UPDATE_BRANCH}")

    def _merge(self, render: Callable[[Path], None]) -> Merge:
        waiting = self.origin.waiting(self.origin.update_tip)
        changes = list(waiting.changes)
        conflicts = []
        for ours, theirs in waiting.overlaps:
            if self._is_new_evidence(theirs):
                # Evidence is named for what it says, so either copy will do.
                continue
            if merged := self._merge_file(ours, theirs, render):
                changes.append(merged)
            else:
                conflicts.append(ours.path)
        return Merge(changes, conflicts)

    def _merge_file(self, ours: Change, theirs: Change, render: Callable[[Path], None]) -> Change | None:
        if ours.path != self.page:
            return self.git.merge_text(ours, theirs, prepare=None)
        # Rendered from one ledger, the versions of the page differ only in what people wrote.
        try:
            return self.git.merge_text(ours, theirs, prepare=render)
        except LedgerError:
            return None

    def _commit(self, tree: str, parents: Sequence[str], subject: str) -> str:
        return self.git.commit(tree, parents, f"{subject}\n\n{TRAILER}\n")

    def _within_findings(self, path: str) -> tuple[str, ...]:
        """The path's parts from findings/ on, or none for a path elsewhere."""
        if not PurePosixPath(path).is_relative_to(self.findings):
            return ()
        return PurePosixPath(path).relative_to(self.findings).parts

    def _is_data(self, change: Change) -> bool:
        """Not settings, nor a link, nor a hidden file such as .gitattributes or the cache."""
        if not (change.new.is_file or change.new.is_absent):
            return False
        if change.path == self.page:
            return True
        parts = self._within_findings(change.path)
        if not parts or any(part.startswith(".") for part in parts):
            return False
        # On macOS, Ledger.toml is the same file.
        return parts[0].casefold() != PurePosixPath(SETTINGS).name

    def _is_new_evidence(self, change: Change) -> bool:
        parts = self._within_findings(change.path)
        return self._is_data(change) and change.old.is_absent and len(parts) > 1 and parts[0] in EVIDENCE_FOLDERS

    def _goes_with_decisions(self, change: Change) -> bool:
        """Evidence was taken before, and what sync then removed stays out.

        But a sealed file looks needless until the decision that restricted it is in view.
        """
        if self._is_new_evidence(change):
            return self._within_findings(change.path)[0] == "sealed"
        return self._is_data(change)

    def _has_room(self, name: str) -> bool:
        """To make room for a file, git would delete a folder of that name, or a file where it needs a folder."""
        path = self.git.top / name
        return not path.exists() and not any(parent.is_file() for parent in path.parents)
