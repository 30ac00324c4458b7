"""Rule 11: whether a commit has a change. A cherry-pick of the change is the change, and a revert takes it out."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

from ledger.model.commits import CommitInfo, is_pull_request
from ledger.sources.commits.copies import Copies
from ledger.sources.commits.history import History
from ledger.sources.commits.paths import may_be_left_out

# GitHub commits all of a rebased pull request in one go.
REBASE_SECONDS = 60


class Past:
    """Ancestors of the commit in question: at least all that came after the changes that are asked about."""

    def __init__(self, commits: Iterable[CommitInfo]) -> None:
        self.commits = {commit.id: commit for commit in commits}
        self._by_start: dict[str, list[str]] = defaultdict(list)
        for commit in self.commits:
            self._by_start[commit[:7]].append(commit)

    def find(self, name: str) -> CommitInfo | None:
        """By an id that may be abbreviated."""
        matches = [commit for commit in self._by_start.get(name[:7], ()) if commit.startswith(name)]
        return self.commits[matches[0]] if len(matches) == 1 else None

    @cached_property
    def _parents(self) -> Mapping[str, Sequence[str]]:
        return {commit.id: commit.parents for commit in self.commits.values()}

    @cached_property
    def _children(self) -> Mapping[str, Sequence[str]]:
        children = defaultdict(list)
        for commit in self.commits.values():
            for parent in commit.parents:
                children[parent].append(commit.id)
        return children

    def descendants(self, commit: str) -> set[str]:
        """The commit included."""
        return _reachable(commit, self._children)

    def brought_by(self, merge: CommitInfo) -> set[str]:
        return _reachable(merge.id, self._parents) - _reachable(merge.parents[0], self._parents)

    def merges_that_brought(self, commit: str) -> set[str]:
        later = self.descendants(commit)
        return {each for each in later - {commit} if self.commits[each].parents[0] not in later}


def _reachable(start: str, edges: Mapping[str, Sequence[str]]) -> set[str]:
    seen = {start}
    waiting = [start]
    while waiting:
        for neighbour in edges.get(waiting.pop(), ()):
            if neighbour not in seen:
                seen.add(neighbour)
                waiting.append(neighbour)
    return seen


class Presence:
    def __init__(self, history: History, past: Past, changes: Mapping[str, Sequence[str]]) -> None:
        """`changes` has each commit or pull request that will be asked about, with the commits that stand for it."""
        self._history = history
        self._past = past
        self._stand_ins = changes
        self._originals = self._describe_originals()
        self._parts = {change: self._parts_if_absent(change) for change in changes}
        self._originals |= {part.id: part for parts in self._parts.values() for part in parts}
        self._copies = Copies(history, past.commits.values(), self._originals)

    def _describe_originals(self) -> dict[str, CommitInfo]:
        history = self._history
        names = {name for stand_ins in self._stand_ins.values() for name in stand_ins}
        originals = history.clone.describe(names)
        originals |= {name: info for name in names - originals.keys() if (info := self._past.find(name))}
        if hosted := history.hosted:
            undescribed = [each for each in self._stand_ins.values() if originals.keys().isdisjoint(each)]
            missing = {name for stand_ins in undescribed for name in stand_ins}
            described = zip(missing, history.each(hosted.describe, missing), strict=True)
            originals |= {name: info for name, info in described if info}
        return originals

    def _described(self, change: str) -> list[CommitInfo]:
        return [self._originals[name] for name in self._stand_ins[change] if name in self._originals]

    # A merge commit or a rebased pull request is all the commits that it brought: its parts.

    def _changes_code(self, commit: CommitInfo) -> bool:
        changes = self._history.changes(commit.id)
        return changes is None or not all(may_be_left_out(change.path) for change in changes)

    def _rebased_with(self, last: CommitInfo) -> list[CommitInfo]:
        hosted = self._history.hosted
        commits = [last]
        while hosted and commits[-1].parents:
            earlier = self._history.describe(commits[-1].parents[0])
            if not earlier or not _committed_together(earlier, last) or last.id not in hosted.merged_as(earlier.id):
                break
            commits.append(earlier)
        return commits

    def _parts_of(self, change: str) -> list[CommitInfo]:
        """Those that change code. None if the change is a single commit."""
        for commit in self._described(change):
            brought: list[CommitInfo] = []
            if commit.is_merge:
                brought = self._history.commits_after(commit.parents[0], commit.id) or []
            elif is_pull_request(change):
                brought = self._rebased_with(commit)
            if len(brought) > 1:
                return [part for part in brought if not part.is_merge and self._changes_code(part)]
        return []

    def _parts_if_absent(self, change: str) -> list[CommitInfo]:
        if any(commit.id in self._past.commits for commit in self._described(change)):
            return []
        return self._parts_of(change)

    @cached_property
    def _reverted(self) -> list[CommitInfo]:
        """Every commit that a message says was reverted."""
        names = [name for name in self._copies.reverts.named() if not is_pull_request(name)]
        described = self._history.clone.describe(names)
        return [commit for name in names if (commit := self._past.find(name) or described.get(name))]

    @cached_property
    def _merges_with_a_reverted_part(self) -> set[str]:
        return {merge for commit in self._reverted for merge in self._past.merges_that_brought(commit.id)}

    def _reverts_of_parts(self, change: str) -> set[str]:
        """Listing the parts may cost requests, so that is done only where one may have been reverted."""
        for commit in self._described(change):
            in_merge = commit.is_merge and commit.id in self._merges_with_a_reverted_part
            in_rebase = is_pull_request(change) and any(_committed_together(each, commit) for each in self._reverted)
            if in_merge or in_rebase:
                return {revert for part in self._parts_of(change) for revert in self._copies.reverts.of(part.id)}
        return set()

    @cached_property
    def _reverts_of_merges(self) -> Mapping[str, set[str]]:
        """By each commit that such a merge had brought."""
        reverts: dict[str, set[str]] = defaultdict(set)
        for merge in self._reverted:
            if merge.is_merge:
                for commit in self._past.brought_by(merge):
                    reverts[commit] |= self._copies.reverts.of(merge.id)
        return reverts

    # What makes the change, what undoes it, and which came last.

    def _follow(self, making: set[str], undoing: set[str]) -> None:
        """Add the cherry-picks and the reverts of each, and theirs in turn."""
        copies = self._copies
        size = -1
        while size != len(making) + len(undoing):
            size = len(making) + len(undoing)
            for commit in list(making):
                making |= copies.picks.of(commit)
                undoing |= copies.reverts.of(commit) | self._reverts_of_merges.get(commit, set())
            for commit in undoing - making:
                undoing |= copies.picks.of(commit)
                making |= copies.reverts.of(commit) | self._reverts_of_merges.get(commit, set())

    def _making_and_undoing(self, names: Collection[str], reverts: Iterable[str]) -> tuple[set[str], set[str]]:
        copies = self._copies
        themselves = {found.id for name in names if (found := self._past.find(name))}
        making = themselves.union(*map(copies.copies_of, names))
        undoing = set(reverts)
        self._follow(making, undoing)
        # A squashed commit keeps the messages of all that went into it, those of reverts too.
        return making, undoing - themselves

    def _stands(self, names: Collection[str], reverts: Iterable[str]) -> bool | None:
        """Whether some commit makes the change, and none after it undoes it."""
        copies = self._copies
        making, undoing = self._making_and_undoing(names, reverts)
        if any(self._originals[name].id in copies.unread for name in names if name in self._originals):
            # A patch that could not be read may be a copy, or a revert.
            return None
        for commit in making - undoing:
            if not undoing or (not copies.reverts.of(commit) and undoing.isdisjoint(self._past.descendants(commit))):
                return True
        return False

    def _is_placed(self, change: str) -> bool:
        """Nobody can say that a commit lacks a change that nobody knows."""
        return bool(self._described(change))

    def has_all_of(self, change: str) -> bool | None:
        """As is asked of a fix."""
        names = [change, *self._stand_ins[change]]
        reverts_of = self._copies.likely_reverts_of
        parts = self._parts[change]
        if parts:
            answers = [self._stands([part.id], reverts_of([part.id])) for part in parts]
            if all(answers):
                return True
            if not any(commit.is_merge for commit in self._described(change)):
                # A copy of the last commit of a rebased pull request is not the pull request.
                return False if False in answers else None
        stands = self._stands(names, reverts_of(names) | self._reverts_of_parts(change))
        return stands if stands or self._is_placed(change) else None

    def _crash_stands(self, crashed: str, change: str, undoing: set[str]) -> bool:
        """Whether the bug is still as it was in this ancestor: reverted in vain before it, or not at all after it."""
        if any(crashed in self._past.descendants(revert) for revert in undoing):
            return True
        if not undoing.isdisjoint(self._past.descendants(crashed)):
            return False
        # A crash from before the change is of an earlier spell of the bug, which the change brought back.
        return not self._history.contains(change, crashed)

    def has_bug_of(self, change: str, crashed: Iterable[str]) -> bool | None:
        """Any part of the change may hold the bug. An ancestor that `crashed` has it, however it came by it."""
        reverts_of = self._copies.sure_reverts_of
        names = [change, *self._stand_ins[change]]
        answers = [self._stands(names, reverts_of(names))]
        answers += [self._stands([part.id], reverts_of([part.id])) for part in self._parts[change]]
        if any(answers):
            return True
        _, undoing = self._making_and_undoing(names, reverts_of(names))
        ancestors = filter(None, map(self._past.find, crashed))
        if any(self._crash_stands(ancestor.id, change, undoing) for ancestor in ancestors):
            return True
        return False if None not in answers and self._is_placed(change) else None


def _committed_together(one: CommitInfo, other: CommitInfo) -> bool:
    return one.id != other.id and abs(one.committed - other.committed) <= REBASE_SECONDS
