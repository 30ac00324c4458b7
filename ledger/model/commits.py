"""A commit and what it changes, in one shape whether git or GitHub described it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class CommitInfo:
    id: str
    parents: tuple[str, ...]
    message: str
    authored: int  # Seconds since 1970. A cherry-pick and a rebase keep it.
    committed: int  # Likewise. Only ever a hint of where to look: no answer rests on a date.

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1


@dataclass(frozen=True, slots=True)
class FileChange:
    """One file of a commit, compared with the commit's first parent."""

    path: str  # From the repository's root.
    blob: str  # The id of the new content. Empty if the file was deleted.
    old_blob: str = ""  # Empty if the file is new, and wherever GitHub described it.
    patch: str = ""  # From the first "@@". Empty for a binary or very large file, and where only names were asked for.
    is_submodule: bool = False

    def lines(self, *marks: str) -> tuple[str, ...]:
        """The lines of the patch that have one of these marks ("+", "-" or " "), without it."""
        return tuple(line[1:].rstrip() for line in self.patch.split("\n") if line.startswith(marks))


@dataclass(frozen=True, slots=True)
class TreeEntry:
    blob: str
    is_regular: bool  # Not a symbolic link or a submodule.


def same_id(one: str, other: str) -> bool:
    """Either may be abbreviated."""
    return one.startswith(other) or other.startswith(one)


def is_pull_request(fix: str) -> bool:
    return fix.startswith("#")
