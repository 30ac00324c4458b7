"""What is known about commits. None means unknown, which proves nothing either way."""

from collections.abc import Iterable, Sequence

from ledger.model.commits import is_pull_request, same_id
from ledger.model.evidence import Ancestry, Evidence, FixScope, Merge, MovedLine, Revert, Seeds


def same_commit(one: str | None, other: str | None) -> bool:
    return bool(one and other and same_id(one, other))


def _any_true(answers: list[bool | None]) -> bool | None:
    if True in answers:
        return True
    if None in answers or not answers:
        return None
    return False


class CommitGraph:
    """Where two facts disagree, the one holds that git or GitHub could only have said with more at hand."""

    def __init__(self, facts: Iterable[Evidence] = ()) -> None:
        self.merges: dict[str, list[str]] = {}
        self._ancestry: dict[tuple[str, str], bool] = {}
        self._reverted: set[tuple[str, str]] = set()
        self._seeds: set[tuple[str, str, str]] = set()
        self._harness_only: dict[str, bool] = {}
        self._same_line: dict[tuple[str, str], bool] = {}
        self._answers: dict[tuple[str, tuple[str, ...]], bool | None] = {}
        for fact in facts:
            self._add(fact)

    def _add(self, fact: Evidence) -> None:
        match fact:
            case Ancestry(fix=fix, commit=commit):
                self._ancestry[fix, commit] = fact.contains or self._ancestry.get((fix, commit), False)
            case Revert():
                self._reverted.add((fact.fix, fact.commit))
            case Merge():
                self.merges.setdefault(fact.fix, []).append(fact.commit)
            case Seeds():
                for folder, blobs in fact.present.items():
                    self._seeds.update((fact.commit, folder, blob) for blob in blobs)
            case FixScope():
                self._harness_only[fact.fix] = fact.harness_only and self._harness_only.get(fact.fix, True)
            case MovedLine(earlier=earlier, later=later):
                self._same_line[earlier, later] = fact.same or self._same_line.get((earlier, later), False)

    def _has_unreverted(self, commit: str, fix: str) -> bool | None:
        if (fix, commit) in self._reverted:
            return False
        return same_commit(commit, fix) or self._ancestry.get((fix, commit))

    def _stand_ins(self, fix: str) -> list[str]:
        """A pull request stands for its merge commit, and a commit also for what it was squashed or copied into."""
        commits = list(self.merges.get(fix, ()))
        if not is_pull_request(fix):
            commits.append(fix)
        return commits

    def _has_one_fix(self, commit: str, fix: str) -> bool | None:
        return _any_true([self._has_unreverted(commit, each) for each in self._stand_ins(fix)])

    def has_reverted(self, commit: str, fixes: tuple[str, ...]) -> bool:
        return any((each, commit) in self._reverted for fix in fixes for each in self._stand_ins(fix))

    def has_fix(self, commit: str, fixes: tuple[str, ...]) -> bool | None:
        question = (commit, fixes)
        if question not in self._answers:
            self._answers[question] = _any_true([self._has_one_fix(commit, fix) for fix in fixes])
        return self._answers[question]

    def has_seed(self, commit: str, folders: Sequence[str], blob: str) -> bool:
        return any((commit, folder, blob) in self._seeds for folder in folders)

    def is_harness_only(self, fix: str) -> bool | None:
        return self._harness_only.get(fix)

    def is_same_line(self, earlier: str, later: str) -> bool | None:
        return self._same_line.get((earlier, later))
