"""Finds the first of a row of commits that has something, asking about as few as it can."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Test = Callable[[Item], bool | None]


def first_that_has(row: Sequence[Item], has: Test[Item], known_to_have: Test[Item]) -> int | None:
    """The index of the first item that has it. `known_to_have` is free, and `has` may cost a request.

    Where it must ask, it assumes that later items keep what an earlier one has. If they do not, the answer may be
    late or missing, but never an item that lacks it. Items that nobody can place are passed over.
    """

    def first_known(indexes: Sequence[int]) -> int | None:
        return next((index for index in indexes if known_to_have(row[index])), None)

    undecided = list(range(len(row)))
    found = first_known(undecided)
    probes = 0
    while True:
        if found is not None:
            undecided = [index for index in undecided if index < found]
        if not undecided:
            return found
        # The last is tried first, which settles "not yet". Its answer usually names the first too, so the one before
        # that is next. Only then is the rest halved.
        probe = undecided[-1] if found is None or probes < 2 else undecided[len(undecided) // 2]
        answer = has(row[probe])
        if answer is None:
            undecided.remove(probe)
            continue
        probes += 1
        if answer:
            found = first_known([index for index in undecided if index < probe])
            if found is None:
                found = probe
        else:
            undecided = [index for index in undecided if index > probe]
