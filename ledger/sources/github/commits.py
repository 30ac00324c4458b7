"""What GitHub knows about commits, their files and pull requests. None means that it has no such thing."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING
from urllib.parse import quote

from pydantic import AwareDatetime

from ledger.errors import CannotTell
from ledger.model.commits import CommitInfo, FileChange, TreeEntry
from ledger.model.evidence import Commit
from ledger.sources.github.shapes import Shape, shaped

if TYPE_CHECKING:
    from ledger.sources.github.client import Client

PAGE = 100
# GitHub lists no more files than this for a comparison, and for a commit without paging.
MOST_FILES = 300


class Pointer(Shape):
    sha: Commit


class Signature(Shape):
    date: AwareDatetime | None = None


class Description(Shape):
    message: str = ""
    author: Signature | None = None
    committer: Signature | None = None


class File(Shape):
    filename: str
    previous_filename: str | None = None
    status: str = ""
    sha: str | None = None
    patch: str = ""


class Revision(Pointer):
    parents: tuple[Pointer, ...] = ()
    commit: Description | None = None
    files: tuple[File, ...] = ()


class Difference(Shape):
    status: str
    base_commit: Pointer | None = None
    total_commits: int = 0
    commits: tuple[Revision, ...] = ()
    files: tuple[File, ...] | None = None


class BaseRepository(Shape):
    id: int
    full_name: str = ""
    default_branch: str = ""


class Base(Shape):
    ref: str = ""
    repo: BaseRepository | None = None


class Pull(Shape):
    merged_at: str | None = None
    merge_commit_sha: Commit | None = None  # Until it is merged, a throwaway test merge.
    base: Base | None = None


class Entry(Shape):
    path: str
    mode: str
    type: str
    sha: str


class Tree(Shape):
    tree: tuple[Entry, ...]
    truncated: bool = False


class Content(Shape):
    sha: str
    encoding: str = ""
    content: str = ""


@dataclass(frozen=True, slots=True)
class Comparison:
    base: str  # Its full id.
    head_has_base: bool
    base_has_head: bool
    total: int  # How many commits the head has and the base lacks.
    commits: list[CommitInfo]  # One page of them, oldest first.
    paths: list[str] | None  # What they change. None if that is more than GitHub lists.


def _time(signature: Signature | None) -> int:
    return int(signature.date.timestamp()) if signature and signature.date else 0


def _info(revision: Revision) -> CommitInfo:
    description = revision.commit or Description()
    parents = tuple(parent.sha for parent in revision.parents)
    return CommitInfo(
        revision.sha, parents, description.message, _time(description.author), _time(description.committer)
    )


def _changes(files: tuple[File, ...]) -> list[FileChange]:
    changes = []
    for file in files:
        blob = "" if file.status == "removed" else file.sha or ""
        is_submodule = "\n+Subproject commit " in file.patch
        changes.append(FileChange(file.filename, blob, patch=file.patch, is_submodule=is_submodule))
        if file.status == "renamed" and file.previous_filename:
            changes.append(FileChange(file.previous_filename, ""))
    return changes


def knows(client: "Client", commit: str) -> bool:
    return client.find(f"/commits/{commit}?per_page=1") is not None


def describe(client: "Client", revision: str) -> tuple[CommitInfo, list[FileChange]] | None:
    """A commit, by id, branch or tag, and all that it changes."""
    path = f"/commits/{quote(revision, safe='')}"
    found = client.find(path)
    if found is None:
        return None
    commit = shaped(Revision, found)
    files = commit.files
    if len(files) == MOST_FILES:
        files = tuple(file for page in client.pages(path) for file in shaped(Revision, page).files)
    return _info(commit), _changes(files)


def compare(client: "Client", base: str, head: str, page: int = 1) -> Comparison | None:
    found = client.find(f"/compare/{base}...{head}?per_page={PAGE}&page={page}")
    if found is None:
        return None
    difference = shaped(Difference, found)
    if difference.status not in ("ahead", "behind", "identical", "diverged"):
        return None
    paths = None
    if difference.files is not None and len(difference.files) < MOST_FILES:
        paths = [change.path for change in _changes(difference.files)]
    return Comparison(
        base=difference.base_commit.sha if difference.base_commit else base,
        head_has_base=difference.status in ("ahead", "identical"),
        base_has_head=difference.status in ("behind", "identical"),
        total=difference.total_commits,
        commits=[_info(commit) for commit in difference.commits],
        paths=paths,
    )


def ancestors(client: "Client", commit: str, page: int) -> list[CommitInfo]:
    """One page of the commit and its ancestors, newest first. A page that is not full is the last."""
    listed = client.find(f"/commits?sha={commit}&per_page={PAGE}&page={page}", 409) or []
    return [_info(shaped(Revision, item)) for item in listed]


def _was_merged_here(client: "Client", pull: Pull) -> bool:
    """A commit's pull requests include those of other repositories in the same network of forks."""
    if not pull.merged_at:
        return False
    if not pull.base or not pull.base.repo or pull.base.repo.full_name.lower() == client.repo.lower():
        return True
    # Settings may still have the name from before a renaming.
    return pull.base.repo.id == shaped(BaseRepository, client.get("")).id


def _merged_pulls(client: "Client", fix: str) -> Iterator[Pull]:
    if fix.startswith("#"):
        found = [client.find(f"/pulls/{fix[1:]}")]
    else:
        found = client.find(f"/commits/{fix}/pulls") or []
    pulls = (shaped(Pull, item) for item in found if item)
    return (pull for pull in pulls if _was_merged_here(client, pull))


def _went_to_a_side_branch(pull: Pull) -> bool:
    return bool(pull.base and pull.base.repo and pull.base.repo.default_branch not in ("", pull.base.ref))


def merged_as(client: "Client", fix: str) -> list[str]:
    """The commits that a pull request, or the pull requests that hold a commit, were merged as."""
    merges = set()
    for pull in _merged_pulls(client, fix):
        merges.add(pull.merge_commit_sha)
        if pull.merge_commit_sha and _went_to_a_side_branch(pull):
            # That branch may since have been squashed into the default one.
            merges.update(outer.merge_commit_sha for outer in _merged_pulls(client, pull.merge_commit_sha))
    return sorted(commit for commit in merges if commit and not commit.startswith(fix))


def pull_changes(client: "Client", number: str) -> list[FileChange] | None:
    """All that a pull request changes, however it was merged."""
    files: list[File] = []
    for page in count(1):
        listed = client.find(f"/pulls/{number}/files?per_page={PAGE}&page={page}")
        if listed is None:
            return None
        files += [shaped(File, item) for item in listed]
        if len(listed) < PAGE:
            break
    return _changes(tuple(files))


def tree(client: "Client", revision: str, folder: str) -> dict[str, TreeEntry] | None:
    """Every file under a folder, by its path from there."""
    name = f"{revision}:{folder}" if folder else revision
    found = client.find(f"/git/trees/{quote(name, safe='/:')}?recursive=1", 409)
    if found is None:
        return None
    listing = shaped(Tree, found)
    if listing.truncated:
        raise CannotTell(f"{name} has more files than GitHub lists. Run this in a full clone that is up to date.")
    files = (entry for entry in listing.tree if entry.type != "tree")
    return {entry.path: TreeEntry(entry.sha, is_regular=entry.mode.startswith("100")) for entry in files}


def read(client: "Client", revision: str, path: str) -> bytes | None:
    found = client.find(f"/contents/{quote(path)}?ref={quote(revision, safe='')}")
    if not isinstance(found, dict):
        return None
    file = shaped(Content, found)
    if file.encoding != "base64":
        # Over 1 MB, the content is left out.
        file = shaped(Content, client.get(f"/git/blobs/{quote(file.sha, safe='')}"))
    return base64.b64decode(file.content)
