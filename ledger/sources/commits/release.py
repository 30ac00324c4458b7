"""Places the commit being released against fixes, fuzzed commits and campaigns (rules 11 and 22)."""

import posixpath
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ledger.model.commits import CommitInfo, is_pull_request, same_id
from ledger.model.questions import Release
from ledger.sources.commits import same_code, unpublished
from ledger.sources.commits.history import History
from ledger.sources.commits.hosted import Hosted
from ledger.sources.commits.presence import Past, Presence
from ledger.sources.commits.same_code import Fuzzed, LedgerPaths
from ledger.sources.commits.traces import shows_change
from ledger.sources.github.commits import PAGE
from ledger.store.workspace import Workspace

StandIns = Mapping[str, Sequence[str]]  # The commits of which any one is the change, by commit or pull request.


@dataclass(frozen=True, slots=True)
class Landmarks:
    """What a release is placed against."""

    fixes: Collection[tuple[str, ...]] = ()  # Those of each finding.
    # Each commit that brought a bug in, with the commits on which that bug crashed.
    introduced: Mapping[str, Collection[str]] = field(default_factory=dict)
    merges: Mapping[str, Sequence[str]] = field(default_factory=dict)
    fuzzed: Sequence[str] = ()  # The commits of the clock's present count, newest first.
    campaigns: Sequence[str] = ()  # The commits of campaigns, newest first.


def _with_fuzzed(release: Release, fuzzed: Fuzzed) -> Release:
    return replace(release, was_fuzzed=fuzzed.commit is not None, last_fuzzed=fuzzed.commit, never_fuzzed=fuzzed.on_top)


class Placer:
    def __init__(self, workspace: Workspace, history: History, docs_page: str, commit: str) -> None:
        self._workspace = workspace
        self._history = history
        self._clone = history.clone
        self._commit = commit
        paths = (posixpath.normpath(workspace.git.prefix + path) for path in ("findings", docs_page))
        self._ledger = LedgerPaths(tuple(paths))

    def _github(self) -> Hosted | None:
        """GitHub, if it can be asked and has the commit. Its first page of ancestors tells, and is needed anyway."""
        hosted = self._history.hosted
        if hosted and next(hosted.ancestors(self._commit), None):
            return hosted
        return None

    def with_the_same_code_before(self) -> list[str]:
        """The commit, and those just before it to which it adds only updates of the ledger."""
        return same_code.without_ledger_updates(self._clone, self._commit, self._ledger)

    def place(self, landmarks: Landmarks, *, is_head: bool) -> Release:
        release = Release(
            self._commit, has_change=self._changes(landmarks), same_code=self._same_code(landmarks.campaigns)
        )
        if fuzzed := self._fuzzed(landmarks.fuzzed):
            release = _with_fuzzed(release, fuzzed)
        if landmarks.campaigns and landmarks.campaigns[0] not in release.same_code:
            release = replace(release, campaign_is_unplaced=self._is_out_of_reach(landmarks.campaigns[0]))
        in_doubt = None in release.has_change.values() or (bool(landmarks.fuzzed) and fuzzed is None)
        return replace(release, unpublished=is_head and in_doubt and self.is_unpublished())

    def by_default_branch(self, release: Release, commits: Sequence[str]) -> Release:
        """Rule 22 for the branch that stands in for an unpublished HEAD. If nobody can place that either, it cannot."""
        hosted = self._history.hosted
        if hosted and (tip := hosted.describe(hosted.default_branch())):
            fuzzed = same_code.fuzzed_by_github(hosted, tip.id, commits, self._ledger)
            if fuzzed:
                return _with_fuzzed(release, fuzzed)
        return replace(release, unpublished=False)

    def is_unpublished(self) -> bool:
        """Whether GitHub, asked now or before, has never seen the commit."""
        if not self._history.hosted:
            return unpublished.was_unpublished(self._workspace, self._commit)
        is_unpublished = self._github() is None
        unpublished.remember(self._workspace, self._commit, is_unpublished=is_unpublished)
        return is_unpublished

    def _is_out_of_reach(self, commit: str) -> bool:
        return not self._clone.is_whole and not self._clone.full_id(commit) and not self._github()

    def _fuzzed(self, commits: Sequence[str]) -> Fuzzed | None:
        if not commits:
            return None
        found = same_code.fuzzed_by_git(self._clone, self._commit, commits, self._ledger)
        if found is None and (hosted := self._github()):
            return same_code.fuzzed_by_github(hosted, self._commit, commits, self._ledger)
        return found

    def _same_code(self, commits: Sequence[str]) -> frozenset[str]:
        found = {self._commit, *(commit for commit in commits if same_id(commit, self._commit))}
        others = [commit for commit in commits if commit not in found]
        found |= same_code.same_code_by_git(self._clone, self._commit, others, self._ledger)
        unplaced = [each for each in others if not (self._clone.full_id(each) and self._clone.full_id(self._commit))]
        if unplaced and (hosted := self._github()):
            found |= same_code.same_code_by_github(hosted, self._commit, unplaced, self._ledger)
        return frozenset(found)

    def _changes(self, landmarks: Landmarks) -> dict[tuple[str, ...], bool | None]:
        stand_ins = {}
        for change in {*landmarks.introduced, *(fix for fixes in landmarks.fixes for fix in fixes)}:
            itself = [] if is_pull_request(change) else [change]
            stand_ins[change] = [*itself, *landmarks.merges.get(change, ())]
        presences = self._presences({change: commits for change, commits in stand_ins.items() if commits})
        answers: dict[tuple[str, ...], bool | None] = {}
        for commit, crashed in landmarks.introduced.items():
            has_bug = presences[commit].has_bug_of(commit, crashed) if commit in presences else None
            if has_bug is False:
                has_bug = shows_change(self._history, self._commit, commit)
            answers[(commit,)] = has_bug
        for fixes in landmarks.fixes:
            placed = [presences[fix].has_all_of(fix) for fix in fixes if fix in presences]
            known = [answer for answer in placed if answer is not None]
            # One that is unmerged or unknown does not put in doubt that the commit lacks the others.
            answers[fixes] = any(known) if known else None
        return answers

    def _presences(self, stand_ins: StandIns) -> dict[str, Presence]:
        """Who can tell about each change: git if it has the change and all that came after, and otherwise GitHub."""
        present = self._clone.look_up(commit for commits in stand_ins.values() for commit in commits)
        in_git = {change: commits for change, commits in stand_ins.items() if not present.keys().isdisjoint(commits)}
        presences = {}
        if in_git and (past := self._past_in_git(set(present.values()))):
            presences = dict.fromkeys(in_git, Presence(self._history, past, in_git))
        rest = {change: commits for change, commits in stand_ins.items() if change not in presences}
        if rest and (hosted := self._github()):
            past, placed = self._past_on_github(hosted, rest)
            presences |= dict.fromkeys(placed, Presence(self._history, past, placed))
        return presences

    def _past_in_git(self, changes: Collection[str]) -> Past | None:
        clone = self._clone
        if not clone.full_id(self._commit):
            return None
        # The walk must take in what a merge brought, since any of that may have been reverted.
        before_merges = [info.parents[0] for info in clone.describe(changes).values() if info.is_merge]
        commits = clone.log([self._commit, *clone.common_floor({self._commit, *changes, *before_merges})])
        if commits is None:
            return None
        cuts = [commit.id for commit in commits if commit.id in clone.boundary]
        # A revert or a cherry-pick may lie beyond a cut, unless the cut is older than every change.
        if all(clone.contains(change, cut) for cut in cuts for change in changes):
            return Past(commits)
        return None

    def _past_on_github(self, hosted: Hosted, stand_ins: StandIns) -> tuple[Past, StandIns]:
        """The commit's ancestors back to these changes, and the changes for which that is far enough."""
        listed: list[CommitInfo] = []
        unseen = dict(stand_ins)
        for calls, page in enumerate(hosted.ancestors(self._commit), 1):
            listed += page
            on_page = Past(page)
            unseen = {change: commits for change, commits in unseen.items() if not any(map(on_page.find, commits))}
            if len(page) < PAGE:
                return Past(listed), stand_ins
            # A change that is not there at all would have the whole history listed. Comparing is cheaper then.
            if calls > len(unseen) or not unseen:
                break
        placed = {change: commits for change, commits in stand_ins.items() if change not in unseen}
        for change, commits in unseen.items():
            for commit in commits:
                later = self._from_change_on(hosted, commit, Past(listed))
                if later is not None:
                    listed += later
                    placed[change] = commits
        return Past(listed), placed

    def _from_change_on(self, hosted: Hosted, change: str, listed: Past) -> list[CommitInfo] | None:
        """The commits that came after a change, or after the two parted, and the change itself if it is among them."""
        if listed.find(change):
            return []
        later = hosted.commits_after(change, self._commit)
        if later is None or not hosted.contains(self._commit, change):
            return later
        itself = hosted.describe(change)
        return [*later, itself] if itself else None
