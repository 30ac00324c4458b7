"""Finds the commit that brought a crash in, with `git bisect` in a temporary worktree.

No commit is taken to be good until it has been replayed. A clean night only shows that the fuzzer had no luck.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from ledger.sources.programs.checkout import git, try_git
from ledger.sources.programs.worktree import Worktree

# The search for a good commit goes back by this factor at each step.
_STRIDE = 4
# How many commits in a row must be untestable before we believe that the target is no older.
_PATIENCE = 6


class Mark(StrEnum):
    """In the words of `git bisect`."""

    BAD = "bad"
    GOOD = "good"
    SKIP = "skip"


@dataclass(frozen=True)
class Introduced:
    commit: str


@dataclass(frozen=True)
class OneOf:
    """It came in with one of these. All but the newest, which is the first, could not be tested."""

    commits: tuple[str, ...]


@dataclass(frozen=True)
class NeverGood:
    oldest_bad: str  # No older commit could be tested.


Conclusion = Introduced | OneOf | NeverGood
# Gets a commit and how many more tests are to be expected, if that is known yet.
Test = Callable[[str, int | None], Mark]


def bisect(worktree: Worktree, bad: str, test: Test) -> Conclusion:
    """`test` is asked once for each commit, and must check it out itself."""
    line = git(worktree.top, "rev-list", "--first-parent", bad).split()
    marks = {0: Mark.BAD}
    while (distance := next_probe(marks, len(line))) is not None:
        marks[distance] = test(line[distance], None)
        if marks[distance] is Mark.GOOD:
            known = {line[index]: mark for index, mark in marks.items()}
            newer = {index: mark for index, mark in marks.items() if index < distance}
            return _narrow(worktree, line[_oldest_bad(newer)], line[distance], known, test)
    return NeverGood(line[_oldest_bad(marks)])


def next_probe(marks: Mapping[int, Mark], length: int) -> int | None:
    """Where to look for a good commit, as a distance from the one that crashed. None when there is no more hope."""
    for distance in _strides(length):
        if distance not in marks:
            return distance
    # The oldest commits cannot be tested. Close in on the first that can, and then look a little way behind it.
    oldest_bad = _oldest_bad(marks)
    untestable = min((distance for distance in marks if distance > oldest_bad), default=length)
    if untestable - oldest_bad > 1:
        return (oldest_bad + untestable) // 2
    for distance in range(oldest_bad + 1, min(oldest_bad + 1 + _PATIENCE, length)):
        if distance not in marks:
            return distance
    return None


def _strides(length: int) -> Sequence[int]:
    distances = []
    distance = 1
    while distance < length:
        distances.append(distance)
        distance *= _STRIDE
    return [*distances, length - 1]


def _oldest_bad(marks: Mapping[int, Mark]) -> int:
    return max(distance for distance, mark in marks.items() if mark is Mark.BAD)


def _narrow(worktree: Worktree, bad: str, good: str, known: Mapping[str, Mark], test: Test) -> Conclusion:
    """Goes by git's refs and not by its messages. They belong to this worktree, so the user's own bisection is safe."""
    top = worktree.top
    marks = dict(known)
    try_git(top, "bisect", "start", "--no-checkout", bad, good, "--")
    while True:
        goods = git(top, "for-each-ref", "--format=^%(objectname)", "refs/bisect/good-*").split()
        suspects = git(top, "rev-list", "--topo-order", "refs/bisect/bad", *goods, "--").split()
        if len(suspects) == 1:
            return Introduced(suspects[0])
        untested = [commit for commit in suspects if commit not in marks]
        if not untested:
            return OneOf(tuple(suspects))
        commit = git(top, "rev-parse", "BISECT_HEAD")
        if commit not in untested:
            commit = untested[len(untested) // 2]
        marks[commit] = test(commit, len(untested).bit_length() - 1)
        # This exits with an error when only skipped commits are left.
        try_git(top, "bisect", marks[commit], commit)
