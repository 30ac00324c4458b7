"""git and GitHub as one source. GitHub is asked only what git cannot tell, and None means that neither can."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TypeVar

from ledger.model.commits import CommitInfo, FileChange, TreeEntry, same_id
from ledger.sources.commits.clone import Clone
from ledger.sources.commits.hosted import Hosted, in_parallel

Item = TypeVar("Item")
Result = TypeVar("Result")


def any_of(answers: Iterable[bool | None]) -> bool | None:
    """True if one is. False only if all are known to be, and there is at least one."""
    seen = set()
    for answer in answers:
        if answer:
            return True
        seen.add(answer)
    return False if seen == {False} else None


class History:
    def __init__(self, clone: Clone, hosted: Hosted | None = None) -> None:
        self.clone = clone
        self.hosted = hosted

    def each(self, work: Callable[[Item], Result], items: Collection[Item]) -> list[Result]:
        """Threads help only while waiting for GitHub."""
        if self.hosted and len(items) > 1:
            return in_parallel(work, items)
        return [work(item) for item in items]

    def known_to_contain(self, commit: str, other: str) -> bool | None:
        """Without a further request."""
        if same_id(commit, other):
            return True
        answer = self.clone.contains(commit, other)
        if answer is None and self.hosted:
            return self.hosted.known_to_contain(commit, other)
        return answer

    def contains(self, commit: str, other: str) -> bool | None:
        answer = self.known_to_contain(commit, other)
        if answer is None and self.hosted:
            answer = self.hosted.contains(commit, other)
        if answer is None and self.clone.is_whole and self.clone.full_id(commit) and not self.clone.full_id(other):
            # git has every ancestor of the commit, and this is not among them.
            return False
        return answer

    def prepare(self, fix: str, commits: Sequence[str]) -> None:
        """Say that `contains` will be asked about all of these, so that GitHub is asked in bulk."""
        if self.hosted:
            self.hosted.prepare(fix, [commit for commit in commits if self.known_to_contain(commit, fix) is None])

    def describe(self, commit: str) -> CommitInfo | None:
        info = self.clone.describe([commit]).get(commit)
        if info is None and self.hosted:
            return self.hosted.describe(commit)
        return info

    def changes(self, commit: str) -> list[FileChange] | None:
        """With patches. For a merge, all that it brought."""
        if info := self.clone.describe([commit]).get(commit):
            files = self.clone.changed_files([info])
            if files and (patched := self.clone.with_patches([info], files)):
                return patched[info.id]
        return self.hosted.changes(commit) if self.hosted else None

    def commits_after(self, base: str, head: str) -> list[CommitInfo] | None:
        """The commits that `head` has and `base` lacks."""
        ids = self.clone.look_up([base, head])
        if base in ids and head in ids:
            listed = self.clone.log([ids[head], f"^{ids[base]}"])
            if listed is not None and not any(commit.id in self.clone.boundary for commit in listed):
                return listed
        return self.hosted.commits_after(base, head) if self.hosted else None

    def folder(self, commit: str, folder: str) -> dict[str, TreeEntry] | None:
        listing = self.clone.folders([(commit, folder)]).get((commit, folder))
        if listing is None and self.hosted:
            return self.hosted.folder(commit, folder)
        return listing

    def read(self, commit: str, path: str) -> bytes | None:
        if full_id := self.clone.full_id(commit):
            name = f"{full_id}:{path}"
            if (content := self.clone.git.blobs([name]).get(name)) is not None:
                return content
        return self.hosted.read(commit, path) if self.hosted else None
