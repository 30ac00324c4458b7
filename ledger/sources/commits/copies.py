"""Rule 11: which commits repeat a change, as a cherry-pick or a rebase does, and which undo it.

Two things show either: the line that git adds to the message, and the patch. Patches are compared as `git patch-id`
compares them, without line numbers. It is done here, a file at a time, since GitHub's patches must compare equal to
git's, and since a backport often leaves out the test or the changelog.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

from ledger.model.commits import CommitInfo, FileChange, same_id
from ledger.sources.commits.history import History
from ledger.sources.commits.paths import is_in_the_ledger, may_be_left_out
from ledger.text import digest

_PICKED_FROM = re.compile(r"(?im)^\W*(?:cherry[ -]picked|backported) from commit ([0-9a-f]{7,64})\b")
_REVERTS = re.compile(r"(?im)^\W*this reverts commits? ([0-9a-f]{7,64})\b")
# What GitHub's Revert button writes. It is all that is left once that pull request is squashed.
_REVERTS_PULL = re.compile(r"(?m)^Reverts [\w.-]+/[\w.-]+(#\d+)\b")
_SAYS_UNDO = re.compile(r"(?i)\b(revert|undo|back(ed|ing)? ?out|roll ?back)")
# From GitHub each patch costs a request, so only a few commits that look like a copy or a revert are read.
MOST_SUSPECTS = 4
# Patches are read this many commits at a time, to bound memory.
BATCH = 1000


@dataclass(frozen=True, slots=True)
class Edit:
    """What a commit does to one file, as digests of the text before and after."""

    path: str
    before: str
    after: str

    def reversed(self) -> "Edit":
        return Edit(self.path, self.after, self.before)


@dataclass(frozen=True, slots=True)
class Patch:
    in_context: frozenset[Edit]  # With the unchanged lines around each change.
    bare: frozenset[Edit]  # The changed lines alone, which stay the same where the code around them differs.
    surroundings: frozenset[str]  # The unchanged lines that have a word in them.


def _edit(change: FileChange, *context: str) -> Edit:
    if not change.patch:
        return Edit(change.path, change.old_blob, change.blob)
    return Edit(change.path, digest(*change.lines("-", *context)), digest(*change.lines("+", *context)))


def _patch(changes: Collection[FileChange]) -> Patch:
    in_context = set()
    bare = set()
    for change in changes:
        whole = _edit(change, " ")
        alone = _edit(change)
        in_context.add(whole)
        # Where lines only change places, the context is all that tells the change from its opposite.
        bare.add(whole if alone.before == alone.after else alone)
    surroundings = (line for change in changes for line in change.lines(" ") if re.search(r"\w", line))
    return Patch(frozenset(in_context), frozenset(bare), frozenset(surroundings))


def essential(changes: Iterable[FileChange]) -> list[FileChange]:
    """The files that a copy must change: the code, or all of them if there is none."""
    every = [change for change in changes if not is_in_the_ledger(change.path)]
    return [change for change in every if not may_be_left_out(change.path)] or every


class Mentions:
    """Commits, by the commit or pull request that their messages name."""

    def __init__(self, commits: Iterable[CommitInfo], *patterns: re.Pattern[str]) -> None:
        self._by_start: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for commit in commits:
            for pattern in patterns:
                for named in pattern.findall(commit.message):
                    self._by_start[named[:7].lower()].append((named.lower(), commit.id))

    def named(self) -> set[str]:
        return {named for mentions in self._by_start.values() for named, _ in mentions}

    def of(self, name: str) -> set[str]:
        return {commit for named, commit in self._by_start.get(name[:7], ()) if same_id(named, name)}


class Copies:
    """Among `commits`, the copies and the reverts of `originals`."""

    def __init__(self, history: History, commits: Collection[CommitInfo], originals: Mapping[str, CommitInfo]) -> None:
        self._history = history
        self._commits = {commit.id: commit for commit in commits}
        self._originals = originals
        self.picks = Mentions(commits, _PICKED_FROM)
        self.reverts = Mentions(commits, _REVERTS, _REVERTS_PULL)
        self._wanted: dict[str, Patch] = {}  # The essential part of each original, by its full id.
        self._patches: dict[str, Patch] = {}  # Of the commits that might match one.
        self._by_edit: dict[Edit, set[str]] = defaultdict(set)
        self.unread: set[str] = set()  # Originals for which a patch that matters could not be read.
        if commits:
            self._read_patches()

    def _read_patches(self) -> None:
        clone = self._history.clone
        infos = self._commits | {info.id: info for info in self._originals.values()}
        local = clone.look_up(infos)
        files = clone.changed_files([infos[commit] for commit in local])
        originals = {info.id for info in self._originals.values()}
        hosted_changes = self._from_github(self._needed_from_github(files.keys()))
        files |= hosted_changes
        paths = {each: {change.path for change in essential(files[each])} for each in originals if each in files}
        suspects = self._suspects(paths, files)
        suspected = {each for each, found in suspects.items() if found}
        needed = suspected.union(*suspects.values())
        relevant_paths = set[str]().union(*(paths[each] for each in suspected))
        relevant = {each: [change for change in files[each] if change.path in relevant_paths] for each in needed}
        for commit in needed & hosted_changes.keys():
            self._note(commit, relevant[commit], paths.get(commit))
        from_git = [infos[commit] for commit in sorted(needed - hosted_changes.keys())]
        for start in range(0, len(from_git), BATCH):
            for commit, changes in clone.with_patches(from_git[start : start + BATCH], relevant).items():
                self._note(commit, changes, paths.get(commit))
        unread = needed - self._patches.keys()
        self.unread = {each for each in suspected if each in unread or not unread.isdisjoint(suspects[each])}

    def _needed_from_github(self, in_git: Collection[str]) -> set[str]:
        elsewhere = [commit for commit in self._commits.values() if commit.id not in in_git]
        undoing = [commit for commit in elsewhere if _subject_says_undo(commit)]
        needed: set[str] = set()
        for original in self._originals.values():
            alike = [commit for commit in undoing if commit.id != original.id and _looks_related(commit, original)]
            # Copies of a commit that is there matter only once it has been undone.
            if alike or original.id not in self._commits:
                alike += _likeliest_copies(elsewhere, original)
            needed.update(commit.id for commit in alike[:MOST_SUSPECTS])
            if alike or len(elsewhere) < len(self._commits):
                needed.add(original.id)
        return needed.difference(in_git)

    def _from_github(self, commits: set[str]) -> dict[str, list[FileChange]]:
        hosted = self._history.hosted
        if not hosted:
            return {}
        answers = zip(commits, self._history.each(hosted.changes, commits), strict=True)
        return {commit: changes for commit, changes in answers if changes is not None}

    def _suspects(self, paths: Mapping[str, set[str]], files: Mapping[str, list[FileChange]]) -> dict[str, set[str]]:
        """For each original, commits that change all of its files. Originals with the same files share one set."""
        touching: dict[str, set[str]] = defaultdict(set)
        for commit in self._commits.keys() & files.keys():
            for change in files[commit]:
                touching[change.path].add(commit)
        shared: dict[frozenset[str], set[str]] = {}
        suspects = {}
        for original, wanted in paths.items():
            key = frozenset(wanted)
            if wanted and key not in shared:
                shared[key] = set.intersection(*(touching[path] for path in wanted))
            if wanted and shared[key] != {original}:
                suspects[original] = shared[key]
        return suspects

    def _note(self, commit: str, changes: list[FileChange], essential_paths: set[str] | None) -> None:
        patch = self._patches[commit] = _patch(changes)
        if essential_paths:
            self._wanted[commit] = _patch([change for change in changes if change.path in essential_paths])
        if commit in self._commits:
            for edit in patch.bare:
                self._by_edit[edit].add(commit)

    def _making(self, edits: Iterable[Edit]) -> set[str]:
        found = [self._by_edit.get(edit, set()) for edit in edits]
        return set.intersection(*found) if found else set()

    def copies_of(self, name: str) -> set[str]:
        copies = self.picks.of(name)
        original = self._originals.get(name)
        if original and (wanted := self._wanted.get(original.id)):
            for commit in self._making(wanted.bare) - {original.id}:
                # The same lines in other surroundings may be another place in the file, unless the commit says so.
                in_same_place = wanted.in_context <= self._patches[commit].in_context
                if in_same_place or _looks_related(self._commits[commit], original):
                    copies.add(commit)
        return copies

    def _reverts_of(self, names: Iterable[str], in_its_place: Callable[[Patch, Patch], bool]) -> set[str]:
        reverts: set[str] = set()
        for name in names:
            reverts |= self.reverts.of(name)
            original = self._originals.get(name)
            if not original or not (wanted := self._wanted.get(original.id)):
                continue
            for commit in self._making(edit.reversed() for edit in wanted.bare) - {original.id}:
                if _subject_says_undo(self._commits[commit]) or in_its_place(wanted, self._patches[commit]):
                    reverts.add(commit)
        return reverts

    def sure_reverts_of(self, names: Iterable[str]) -> set[str]:
        """For a change that brought a bug in, where a mistaken revert would open the gate."""
        return self._reverts_of(names, _undoes_in_the_same_place)

    def likely_reverts_of(self, names: Iterable[str]) -> set[str]:
        """For a fix, where a missed revert would open the gate."""
        return self._reverts_of(names, _may_be_in_the_same_place)


def _subject_says_undo(commit: CommitInfo) -> bool:
    return bool(_SAYS_UNDO.search(commit.subject))


def message_says_undo(commit: CommitInfo) -> bool:
    return _subject_says_undo(commit) or any(pattern.search(commit.message) for pattern in (_REVERTS, _REVERTS_PULL))


def _undoes_in_the_same_place(original: Patch, other: Patch) -> bool:
    return {edit.reversed() for edit in original.in_context} <= other.in_context


def _may_be_in_the_same_place(original: Patch, other: Patch) -> bool:
    if not original.surroundings or not other.surroundings:
        return True
    return not original.surroundings.isdisjoint(other.surroundings)


def _looks_related(commit: CommitInfo, original: CommitInfo) -> bool:
    """A copy keeps the subject, perhaps with a prefix or a number, or at least the author's date."""
    subject = re.sub(r" \(#\d+\)$", "", original.subject)
    return bool(subject and subject in commit.subject) or commit.authored == original.authored


def _likeliest_copies(commits: Iterable[CommitInfo], original: CommitInfo) -> list[CommitInfo]:
    related = [commit for commit in commits if commit.id != original.id and _looks_related(commit, original)]
    return sorted(
        related, key=lambda commit: (commit.authored != original.authored, commit.subject != original.subject)
    )
