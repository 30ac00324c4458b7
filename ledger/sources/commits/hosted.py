"""What GitHub knows about commits. Each answer is remembered, and made to settle as many questions as it can."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ledger.model.commits import CommitInfo, FileChange, TreeEntry
from ledger.sources.github import commits
from ledger.sources.github.commits import PAGE, Comparison

if TYPE_CHECKING:
    from ledger.sources.github.client import Client

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS = 8
# GitHub cannot compare commits with no common ancestor. After so many such answers, a base is given up on.
MOST_UNRELATED = 3


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, items))


class Hosted:
    """Safe to use from several threads."""

    def __init__(self, client: "Client") -> None:
        self.client = client
        self._answers: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}
        self._descriptions: dict[str, CommitInfo] = {}  # Every commit that some answer mentioned.
        self._contains: dict[str, dict[str, bool]] = defaultdict(dict)  # By fix, then by commit.
        self._unknown: set[str] = set()  # Commits that GitHub has never seen.
        self._unrelated: Counter[str] = Counter()  # By base, how many comparisons found no common ancestor.

    def _once(self, request: Callable[..., Result], *arguments: Hashable) -> Result:
        key = (request, *arguments)
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._answers:
                self._answers[key] = request(self.client, *arguments)
        return cast(Result, self._answers[key])

    def _note(self, infos: Iterable[CommitInfo]) -> None:
        self._descriptions.update({info.id: info for info in infos})

    def default_branch(self) -> str:
        """Raises CannotTell if the token cannot see the repository, all of which would otherwise just look absent."""
        from ledger.sources.github import runs  # It imports requests, which offline commands do without.

        return self._once(runs.repository).default_branch

    def knows(self, commit: str) -> bool:
        return self.describe(commit) is not None

    def describe(self, revision: str) -> CommitInfo | None:
        if revision in self._descriptions:
            return self._descriptions[revision]
        found = self._once(commits.describe, revision)
        if found is None:
            self._unknown.add(revision)
            return None
        return found[0]

    def changes(self, commit: str) -> list[FileChange] | None:
        found = self._once(commits.describe, commit)
        return found[1] if found else None

    def pull_changes(self, fix: str) -> list[FileChange] | None:
        return self._once(commits.pull_changes, fix.removeprefix("#"))

    def merged_as(self, fix: str) -> list[str]:
        return self._once(commits.merged_as, fix)

    def folder(self, commit: str, folder: str) -> dict[str, TreeEntry] | None:
        """None if GitHub lacks the commit. A folder that is not there has no files."""
        listing = self._once(commits.tree, commit, folder)
        if listing is None and self.knows(commit):
            return {}
        return listing

    def read(self, commit: str, path: str) -> bytes | None:
        return self._once(commits.read, commit, path)

    def ancestors(self, commit: str) -> Iterator[list[CommitInfo]]:
        """The commit and its ancestors, newest first, a page at a time. Nothing if GitHub lacks it."""
        for number in count(1):
            page = self._once(commits.ancestors, commit, number)
            self._note(page)
            if page:
                yield page
            if len(page) < PAGE:
                return

    def compare(self, base: str, head: str, page: int = 1) -> Comparison | None:
        if base in self._unknown or head in self._unknown or self._unrelated[base] >= MOST_UNRELATED:
            return None
        comparison = self._once(commits.compare, base, head, page)
        if comparison is None:
            # Finding out which of the two it lacks saves asking about that one again.
            if self.knows(base) and self.knows(head):
                self._unrelated[base] += 1
            return None
        self._note(comparison.commits)
        known = self._contains[base]
        known[comparison.base] = True
        for commit in comparison.commits:
            if any(known.get(parent) for parent in commit.parents):
                known[commit.id] = True
        known[head] = comparison.head_has_base
        if comparison.base_has_head:
            self._contains[head][base] = True
        return comparison

    def _pages_after(self, base: str, head: str) -> Iterator[list[CommitInfo]]:
        for number in count(1):
            comparison = self.compare(base, head, number)
            if comparison is None:
                return
            yield comparison.commits
            if number * PAGE >= comparison.total:
                return

    def commits_after(self, base: str, head: str) -> list[CommitInfo] | None:
        """The commits that `head` has and `base` lacks."""
        comparison = self.compare(base, head)
        if comparison is None:
            return None
        listed = [commit for page in self._pages_after(base, head) for commit in page]
        return listed if len(listed) >= comparison.total else None

    def known_to_contain(self, commit: str, fix: str) -> bool | None:
        """From earlier answers alone."""
        return self._contains[fix].get(commit)

    def contains(self, commit: str, fix: str) -> bool | None:
        if self.known_to_contain(commit, fix) is None:
            self.compare(fix, commit)
        return self.known_to_contain(commit, fix)

    def _pages_before(self, fix: str) -> Iterator[list[CommitInfo]]:
        for page in self.ancestors(fix):
            for commit in page:
                if not commit.id.startswith(fix):
                    self._contains[fix][commit.id] = False
                    self._contains[commit.id][fix] = True
            yield page

    def prepare(self, fix: str, wanted: Collection[str]) -> None:
        """Place many commits against one fix. Give the oldest first.

        One comparison shows which side of the fix a commit is on. Listing that side then places a hundred a call,
        and goes on while that is cheaper than comparing those that are left.
        """
        known = self._contains[fix]
        listed_sides = set()
        for commit in reversed(list(wanted)):
            if commit in known:
                continue
            side = self.contains(commit, fix)
            if side is None or side in listed_sides:
                continue
            listed_sides.add(side)
            pages = self._pages_after(fix, commit) if side else self._pages_before(fix)
            for calls in count(1):
                left = sum(each not in known for each in wanted)
                if left <= 2 * calls or next(pages, None) is None:
                    break
