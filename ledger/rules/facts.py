"""Whether a commit contains a fix, as far as anyone has found out."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ledger.model.evidence import Ancestry, Merge


def _any(answers: list[bool | None]) -> bool | None:
    return True if True in answers else None if None in answers or not answers else False


class Facts:
    """Answers from saved evidence. None means unknown, which proves nothing either way."""

    def __init__(self, ancestry: Iterable[Ancestry] = (), merges: Iterable[Merge] = ()) -> None:
        self.ancestry: dict[tuple[str, str], bool] = {}
        for fact in ancestry:
            self.ancestry[fact.fix, fact.commit] = fact.contains or self.ancestry.get((fact.fix, fact.commit), False)
        self.merges: dict[str, list[str]] = defaultdict(list)
        for merge in merges:
            self.merges[merge.fix].append(merge.commit)

    def merged_as(self, fix: str) -> list[str]:
        return self.merges.get(fix, [])

    def contains(self, commit: str, fix: str) -> bool | None:
        return True if commit.startswith(fix) or fix.startswith(commit) else self.ancestry.get((fix, commit))

    def holds(self, commit: str | None, fixes: Sequence[str]) -> bool | None:
        """A pull request, or a commit that was squashed into one, stands for its merge commit."""
        if commit is None:
            return None
        answers: list[bool | None] = []
        for fix in fixes:
            own = [] if fix.startswith("#") else [self.contains(commit, fix)]
            if True not in own:
                own += [self.contains(commit, merged) for merged in self.merged_as(fix)]
            if answer := _any(own):
                return True
            answers.append(answer)
        return _any(answers)
