"""Finds out whether commits contain fixes: from git where it can tell, otherwise from GitHub."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from typing import TYPE_CHECKING

from ledger.errors import CannotTell
from ledger.model.evidence import Ancestry, Evidence, Merge
from ledger.rules.facts import Facts
from ledger.rules.findings import Finding, judge_fix
from ledger.rules.standing import Standing
from ledger.sources.github import commits
from ledger.store.git import Git

if TYPE_CHECKING:
    from ledger.sources.github.client import Client


class Sources:
    """git and GitHub, each asked any one question once."""

    def __init__(self, git: Git, client: "Client | None", standing: Standing) -> None:
        self.git, self.client, self.visits = git, client, standing.records.history.visits
        self._local: dict[str, str | None] = {}
        self._contained: dict[tuple[str, str], bool | None] = {}
        self.on_github: Callable[[str], bool] = cache(lambda commit: bool(client and commits.knows(client, commit)))
        self.merged_as: Callable[[str], list[str]] = cache(lambda fix: commits.merged_as(client, fix) if client else [])
        self._unplaced: set[str] = set()

    def look_up(self, ids: Iterable[str]) -> None:
        wanted = [each for each in dict.fromkeys(ids) if each not in self._local]
        self._local |= dict.fromkeys(wanted) | self.git.present(wanted)

    @cached_property
    def _whole_history(self) -> bool:
        """Only a full clone of the very repository that was fuzzed can say that a commit it lacks is no ancestor."""
        fuzzed = [visit.commit for visit in self.visits]
        self.look_up(fuzzed)
        return not self.git.shallow and (not fuzzed or any(self._local[commit] for commit in fuzzed))

    def ask_git(self, commit: str, fixes: Sequence[str]) -> None:
        self.look_up([commit, *fixes])
        if head := self._local[commit]:
            present = {fix: full for fix in fixes if (full := self._local[fix])}
            contained = self.git.ancestors(head, set(present.values())) if present else set()
            for fix in fixes if contained is not None else ():
                if present.get(fix) in (contained or ()):
                    self._contained[fix, commit] = True
                elif not self.git.shallow if fix in present else self._whole_history:
                    self._contained[fix, commit] = False

    def contains(self, commit: str, fix: str) -> bool | None:
        if (fix, commit) not in self._contained:
            self.ask_git(commit, [fix])
        if (fix, commit) not in self._contained and self.client and not self._unplaced & {fix, commit}:
            self._contained[fix, commit] = answer = commits.contains(self.client, commit, fix)
            self._unplaced |= {each for each in (fix, commit) if answer is None and not self.on_github(each)}
        return self._contained.setdefault((fix, commit), None)


class Inquiry(Facts):
    """Answers the rules' questions as they ask them, and notes what was new."""

    def __init__(self, known: Facts, sources: Sources) -> None:
        self.ancestry, self.merges, self.sources = known.ancestry, known.merges, sources
        self.learned: list[Evidence] = []

    def merged_as(self, fix: str) -> list[str]:
        if known := super().merged_as(fix):
            return known
        found = self.sources.merged_as(fix)
        self.learned += (Merge(fix=fix, commit=commit) for commit in found)
        return found

    def contains(self, commit: str, fix: str) -> bool | None:
        answer = super().contains(commit, fix)
        if answer is None and (answer := self.sources.contains(commit, fix)) is not None:
            self.learned.append(Ancestry(fix=fix, commit=commit, contains=answer))
        return answer


def _each(work: Callable[[Finding], None], findings: list[Finding]) -> None:
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, findings))


def learn(standing: Standing, git: Git, client: "Client | None") -> tuple[list[Evidence], list[str]]:
    """New facts about every fix that is not settled, and what went wrong. `standing` is spent afterwards."""
    sources, learned, problems = Sources(git, client, standing), list[Evidence](), list[str]()

    def inquire(finding: Finding) -> None:
        inquiry = Inquiry(standing.records.facts, sources)
        try:
            judge_fix(finding, standing.prover, inquiry)
        except CannotTell as error:
            # Half of the answers could show a clean night and miss a regression.
            problems.append(str(error))
        else:
            learned.extend(inquiry.learned)

    pending = [each for each in standing.findings.values() if each.unsettled or (each.state == "verifying" and client)]
    sources.look_up(
        commit for each in pending for commit in (*_commit_fixes(each), *(s.commit for s in each.sightings if s.commit))
    )
    _each(inquire, pending)
    return learned, problems


def _commit_fixes(finding: Finding) -> list[str]:
    return [fix for fix in finding.decision.fixes if not fix.startswith("#")] if finding.decision else []


def place(standing: Standing, git: Git, client: "Client | None", commit: str) -> dict[str, bool | None]:
    """Rule 11: for each finding with a named fix, whether the commit contains one."""
    sources, known, answers = Sources(git, client, standing), standing.records.facts, dict[str, bool | None]()
    named = [
        each
        for each in standing.findings.values()
        if each.state in ("fixed", "verifying") and each.decision and each.decision.action == "fix"
    ]
    merges = [
        merged for each in named if each.decision for fix in each.decision.fixes for merged in known.merged_as(fix)
    ]
    if named:
        sources.ask_git(commit, [*merges, *(fix for each in named for fix in _commit_fixes(each))])

    def inquire(finding: Finding) -> None:
        inquiry, fixes = Inquiry(known, sources), finding.decision.fixes if finding.decision else ()
        answer = inquiry.holds(commit, fixes)
        if answer is None:
            # If the commit can be compared with one fix, then another that is unmerged or unknown is not in it either.
            ids = [*_commit_fixes(finding), *(merged for fix in fixes for merged in inquiry.merged_as(fix))]
            answer = False if any(inquiry.contains(commit, each) is False for each in ids) else None
        answers[finding.id] = answer

    if client:
        _each(inquire, named)
    else:
        list(map(inquire, named))
    return answers
