"""Answers the rules' questions about commits, with evidence that can be saved. No answer means unknown."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from ledger.errors import CannotTell
from ledger.model.commits import is_pull_request, same_id
from ledger.model.evidence import Ancestry, Evidence, FixScope, Merge, MovedLine, Revert
from ledger.model.questions import FirstWithFix, FirstWithSeed, HasFix, Question, SameLine, ScopeOfFix
from ledger.sources.commits.clone import Clone
from ledger.sources.commits.copies import Copies, message_says_undo
from ledger.sources.commits.history import History, any_of
from ledger.sources.commits.hosted import Hosted
from ledger.sources.commits.lines import Place, is_same_line
from ledger.sources.commits.presence import Past, Presence
from ledger.sources.commits.remote import Remote
from ledger.sources.commits.scope import prepare_scopes, scope_of
from ledger.sources.commits.search import first_that_has
from ledger.sources.commits.seeds import SeedFinder
from ledger.store.workspace import Workspace

if TYPE_CHECKING:
    from ledger.sources.github.client import Client

Item = TypeVar("Item")
Locate = Callable[[str], tuple[str, int] | None]


@dataclass(slots=True)
class _Inquiry:
    """All that is asked about one finding's fixes. It is answered whole or not at all."""

    fixes: tuple[str, ...]
    commits: list[str] = field(default_factory=list)  # Each needs an answer.
    rows: list[tuple[str, ...]] = field(default_factory=list)  # Of each, the first with a fix is wanted.


class Answerer:
    def __init__(
        self, workspace: Workspace, client: "Client | None", merges: Mapping[str, Sequence[str]], locate: Locate
    ) -> None:
        """`merges` has the commits known to stand for each fix. `locate` gives a sighting's source file and line."""
        self.problems: list[str] = []  # What went wrong with GitHub.
        self._workspace = workspace
        self._history = History(Clone(workspace.git), Hosted(client) if client else None)
        self._seeds = SeedFinder(self._history)
        self._saved_merges = dict(merges)
        self._found_merges: dict[str, list[str]] = {}
        self._locate = locate
        self._places: dict[str, tuple[str, int] | None] = {}
        self._given: set[tuple[str, str]] = set()
        self._failed_fixes: set[str] = set()

    def answer(self, questions: Iterable[Question]) -> list[Evidence]:
        """No evidence is given twice."""
        new = list(dict.fromkeys(questions))
        scope_questions = [question for question in new if isinstance(question, ScopeOfFix)]
        prepare_scopes(self._history, self._stand_ins(question.fix for question in scope_questions))
        seed_questions = [question for question in new if isinstance(question, FirstWithSeed)]
        self._seeds.prepare(seed_questions)
        line_questions = [question for question in new if isinstance(question, SameLine)]
        # `locate` may read the ledger, whose connection belongs to this thread.
        sightings = {key for question in line_questions for key in (question.earlier, question.later)}
        self._places = {key: self._locate(key) for key in sightings}
        evidence = [
            *self._answer_ancestry([question for question in new if isinstance(question, HasFix | FirstWithFix)]),
            *self._gather(self._seeds.answer, seed_questions),
            *self._gather(self._scope, scope_questions),
            *self._gather(self._moved_line, line_questions),
        ]
        distinct = {(each.folder, each.model_dump_json()): each for each in evidence}
        fresh = [each for key, each in distinct.items() if key not in self._given]
        self._given.update(distinct)
        return fresh

    def _report(self, error: CannotTell) -> None:
        if str(error) not in self.problems:
            self.problems.append(str(error))

    def _gather(self, work: Callable[[Item], Sequence[Evidence]], items: Collection[Item]) -> list[Evidence]:
        def attempt(item: Item) -> Sequence[Evidence]:
            try:
                return work(item)
            except CannotTell as error:
                self._report(error)
                return []

        return [evidence for answers in self._history.each(attempt, items) for evidence in answers]

    # What stands for a fix.

    def _merges(self, fix: str) -> list[str]:
        return list(dict.fromkeys([*self._saved_merges.get(fix, ()), *self._found_merges.get(fix, ())]))

    def _stand_ins(self, fixes: Iterable[str]) -> list[str]:
        """The commits of which any one is the fix."""
        commits = []
        for fix in fixes:
            if not is_pull_request(fix):
                commits.append(fix)
            commits += self._merges(fix)
        return commits

    def _add_merges(self, fix: str, commits: Iterable[str]) -> None:
        self._found_merges.setdefault(fix, []).extend(commits)

    def _new_merges(self, fixes: Iterable[str]) -> list[Evidence]:
        return [
            Merge(fix=fix, commit=commit)
            for fix in fixes
            for commit in self._merges(fix)
            if commit not in self._saved_merges.get(fix, ())
        ]

    @cached_property
    def _default_tip(self) -> str | None:
        remote = Remote.of(self._workspace.git, self._workspace.settings.repo)
        return remote.tracked_tips().default if remote else None

    def _ask_how_it_was_merged(self, fix: str) -> None:
        history = self._history
        if not history.hosted or self._merges(fix):
            return
        if is_pull_request(fix):
            self._add_merges(fix, history.hosted.merged_as(fix))
        elif not (self._default_tip and history.clone.contains(self._default_tip, fix)):
            # A merge commit that contains the fix itself says nothing new. A squashed or rebased one does.
            merges = history.hosted.merged_as(fix)
            self._add_merges(fix, [merge for merge in merges if not history.contains(merge, fix)])

    def _look_for_copies(self, fix: str, commit: str) -> None:
        """In a commit that went another way than the fix."""
        history = self._history
        for original in self._stand_ins([fix]):
            if history.known_to_contain(original, commit):
                continue
            since_they_parted = history.commits_after(original, commit)
            if since_they_parted and (info := history.describe(original)):
                copies = Copies(history, since_they_parted, {original: info})
                self._add_merges(fix, sorted(copies.copies_of(original)))

    # Whether commits have a fix.

    def _answer_ancestry(self, questions: Sequence[HasFix | FirstWithFix]) -> list[Evidence]:
        if not questions:
            return []
        inquiries: dict[tuple[str, ...], _Inquiry] = {}
        commits: set[str] = set()
        for question in questions:
            inquiry = inquiries.setdefault(question.fixes, _Inquiry(question.fixes))
            if isinstance(question, HasFix):
                inquiry.commits.append(question.commit)
                commits.add(question.commit)
            else:
                inquiry.rows.append(question.commits)
                commits.update(question.commits)
        fixes = {fix for inquiry in inquiries.values() for fix in inquiry.fixes}
        self._history.each(self._resolve_pull_request, list(filter(is_pull_request, fixes)))
        if self._history.hosted and self._default_tip:
            commits.add(self._default_tip)
        self._history.clone.prepare([*commits, *self._stand_ins(fixes)])
        answers = zip(inquiries, self._history.each(self._try_inquiry, inquiries.values()), strict=True)
        # Half of the answers about a fix could show a clean night and miss a regression.
        return [each for asked, found in answers if self._failed_fixes.isdisjoint(asked) for each in found]

    def _resolve_pull_request(self, fix: str) -> None:
        try:
            self._ask_how_it_was_merged(fix)
        except CannotTell as error:
            self._report(error)
            self._failed_fixes.add(fix)

    def _try_inquiry(self, inquiry: _Inquiry) -> list[Evidence]:
        if not self._failed_fixes.isdisjoint(inquiry.fixes):
            return []
        try:
            return self._inquire(inquiry)
        except CannotTell as error:
            self._report(error)
            self._failed_fixes.update(inquiry.fixes)
            return []

    def _has_fix(self, commit: str, fixes: Sequence[str]) -> bool | None:
        return any_of(self._history.contains(commit, each) for each in self._stand_ins(fixes))

    def _up_to_the_first(self, row: Sequence[str], fixes: Sequence[str]) -> tuple[list[str], list[Evidence]]:
        """The commits from the last without a fix to the first in which one stands, and the reverts between them."""
        stand_ins = self._stand_ins(fixes)
        first = first_that_has(
            row,
            has=lambda commit: self._has_fix(commit, fixes),
            known_to_have=lambda commit: any(self._history.known_to_contain(commit, each) for each in stand_ins),
        )
        if first is None:
            return [], []
        commits = list(row[max(first - 1, 0) : first])
        reverts: list[Evidence] = []
        for commit in row[first:]:
            commits.append(commit)
            contained = [each for each in stand_ins if self._history.contains(commit, each)]
            reverted = [each for each in contained if self._is_reverted(each, commit)]
            reverts += (Revert(fix=each, commit=commit) for each in reverted)
            if len(reverted) < len(contained):  # Some fix stands here.
                break
        return commits, reverts

    def _is_reverted(self, fix: str, commit: str) -> bool:
        """In a commit that contains it. Patches are compared only where some message speaks of a revert."""
        if same_id(fix, commit):
            return False
        history = self._history
        later = history.commits_after(fix, commit) or []
        if not any(map(message_says_undo, later)) or not (itself := history.describe(fix)):
            return False
        return Presence(history, Past([itself, *later]), {fix: [fix]}).has_all_of(fix) is False

    def _inquire(self, inquiry: _Inquiry) -> list[Evidence]:
        fixes = inquiry.fixes
        ends = list(dict.fromkeys([*inquiry.commits, *(row[-1] for row in inquiry.rows if row)]))
        self._find_stand_ins(fixes, ends)
        commits = list(inquiry.commits)
        evidence = self._new_merges(fixes)
        for row in dict.fromkeys(inquiry.rows):
            around_the_first, reverts = self._up_to_the_first(row, fixes)
            commits += around_the_first
            # They are saved ahead of the ancestry, which alone would say that those commits have the fix.
            evidence += reverts
        for stand_in in self._stand_ins(fixes):
            self._history.prepare(stand_in, commits)
            for commit in dict.fromkeys(commits):
                contains = self._history.contains(commit, stand_in)
                if contains is not None and not same_id(commit, stand_in):
                    evidence.append(Ancestry(fix=stand_in, commit=commit, contains=contains))
        return evidence

    def _find_stand_ins(self, fixes: Sequence[str], commits: Sequence[str]) -> None:
        """A commit that seems to lack the fix may have it under another id."""
        history = self._history
        for stand_in in self._stand_ins(fixes):
            history.prepare(stand_in, commits)
        for commit in reversed(commits):
            for fix in fixes:
                if self._has_fix(commit, fixes) or self._came_before(commit, fix):
                    continue
                self._ask_how_it_was_merged(fix)
                if not self._has_fix(commit, fixes) and not self._came_before(commit, fix):
                    self._look_for_copies(fix, commit)

    def _came_before(self, commit: str, fix: str) -> bool:
        return any(self._history.known_to_contain(each, commit) for each in self._stand_ins([fix]))

    # The other questions.

    def _scope(self, question: ScopeOfFix) -> list[Evidence]:
        fix = question.fix
        if fix in self._failed_fixes:
            return []
        evidence = []
        if is_pull_request(fix):
            self._ask_how_it_was_merged(fix)
            evidence = self._new_merges([fix])
        harness_only = scope_of(self._history, fix, self._merges(fix))
        if harness_only is not None:
            evidence.append(FixScope(fix=fix, harness_only=harness_only))
        return evidence

    def _moved_line(self, question: SameLine) -> list[Evidence]:
        earlier = self._places.get(question.earlier)
        later = self._places.get(question.later)
        if not earlier or not later:
            return []
        same = is_same_line(
            self._history, Place(question.earlier_commit, *earlier), Place(question.later_commit, *later)
        )
        if same is None:
            return []
        return [MovedLine(earlier=question.earlier, later=question.later, same=same)]
