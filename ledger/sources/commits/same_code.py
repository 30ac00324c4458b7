"""Rule 22: which fuzzed commits speak for a release. Commits that differ only in the ledger are the same code."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ledger.sources.commits.clone import Clone
from ledger.sources.commits.hosted import Hosted
from ledger.sources.commits.search import first_that_has
from ledger.sources.github.commits import PAGE

# Each costs two requests, and a release follows one of its latest campaigns.
MOST_CAMPAIGNS_ASKED = 4
# A long row of updates is the default branch's, whose runs are read anyway.
MOST_UPDATES = 5


@dataclass(frozen=True, slots=True)
class LedgerPaths:
    """findings/ and the docs page, from the repository's root."""

    paths: tuple[str, ...]

    def cover(self, changed: Collection[str] | None) -> bool:
        if changed is None:
            return False
        folders = tuple(f"{path}/" for path in self.paths)
        return all(path in self.paths or path.startswith(folders) for path in changed)


@dataclass(frozen=True, slots=True)
class Fuzzed:
    """The newest fuzzed commit whose code the release contains."""

    commit: str | None  # None: there is no such commit.
    on_top: int | None = None  # How many commits that change code the release adds to it, if that is known.


def _code_inside(clone: Clone, release: str, outside: Sequence[str], ledger: LedgerPaths) -> dict[str, str]:
    """For commits that only add updates of the ledger to one that the release contains, that one."""
    beyond = {commit.id: commit for commit in clone.log([*outside, f"^{release}"]) or []}
    files = clone.changed_files(beyond.values())
    updates = {commit for commit, changes in files.items() if ledger.cover([change.path for change in changes])}
    inside = {}
    for start in outside:
        commit = start
        while commit in updates and beyond[commit].parents:
            commit = beyond[commit].parents[0]
        if commit != start and commit not in beyond:
            inside[start] = commit
    return inside


def _on_top_in_git(clone: Clone, release: str, base: str, ledger: LedgerPaths) -> int | None:
    if base == release or clone.alike(release, [base], ledger.paths):
        return 0
    if any(clone.contains(release, cut) and not clone.contains(base, cut) for cut in clone.boundary):
        return None
    counted = clone.count_changing(base, release, ledger.paths)
    # The code differs, so if no other commit changed it, a merge did.
    return None if counted is None else max(counted, 1)


def fuzzed_by_git(clone: Clone, release: str, fuzzed: Sequence[str], ledger: LedgerPaths) -> Fuzzed | None:
    """`fuzzed` has the newest first. None if git cannot tell."""
    ids = list(dict.fromkeys(clone.look_up(fuzzed).values()))
    if not ids or not clone.full_id(release):
        return None
    contained = ids[0] if clone.contains(release, ids[0]) else None
    if contained is None:
        clone.prepare([release, *ids])
        contained = next((commit for commit in ids if clone.contains(release, commit)), None)
    newer = ids[: ids.index(contained)] if contained else ids
    bases = {}
    if newer:
        bases = _code_inside(clone, release, newer, ledger)
        bases |= dict.fromkeys(clone.alike(release, newer, ledger.paths), release)
    if contained:
        bases[contained] = contained
    for commit in ids:
        if commit in bases:
            return Fuzzed(commit, _on_top_in_git(clone, release, bases[commit], ledger))
    return Fuzzed(None) if clone.is_whole else None


def _adds_only_ledger(hosted: Hosted, base: str, head: str, ledger: LedgerPaths) -> bool:
    """Whether `head` has changed nothing else since the two parted."""
    comparison = hosted.compare(base, head)
    return comparison is not None and (comparison.total == 0 or ledger.cover(comparison.paths))


def _is_ledger_update(hosted: Hosted, release: str, commit: str, ledger: LedgerPaths) -> bool:
    """For a commit that the release lacks. A side branch for which GitHub lists no file is not shown to be one."""
    comparison = hosted.compare(release, commit)
    if not comparison or not _adds_only_ledger(hosted, release, commit, ledger):
        return False
    return bool(comparison.paths) or hosted.contains(commit, release) is True


def _on_top_on_github(hosted: Hosted, release: str, base: str, ledger: LedgerPaths) -> int | None:
    """GitHub gives only the sum of their changes, so unless that is nothing, updates of the ledger are counted too."""
    if release.startswith(base) or _adds_only_ledger(hosted, base, release, ledger):
        return 0
    comparison = hosted.compare(base, release)
    return comparison.total if comparison else None


def fuzzed_by_github(hosted: Hosted, release: str, fuzzed: Sequence[str], ledger: LedgerPaths) -> Fuzzed | None:
    """For a release that GitHub knows. `fuzzed` has the newest first."""
    recent = {commit.id for commit in next(hosted.ancestors(release), [])}
    found = next((commit for commit in fuzzed if commit in recent), None)
    if found is None and hosted.contains(release, fuzzed[0]) is None and hosted.knows(fuzzed[0]):
        # GitHub has both and cannot compare them, so they have no history in common.
        return Fuzzed(None) if len(recent) < PAGE else None
    if found is None:
        index = first_that_has(
            fuzzed,
            has=lambda commit: hosted.contains(release, commit),
            known_to_have=lambda commit: hosted.known_to_contain(release, commit),
        )
        found = None if index is None else fuzzed[index]
    if found is None and _is_ledger_update(hosted, release, fuzzed[-1], ledger):
        found = fuzzed[-1]
    if found is not None:
        return Fuzzed(found, _on_top_on_github(hosted, release, found, ledger))
    return Fuzzed(None) if hosted.contains(release, fuzzed[-1]) is False else None


def without_ledger_updates(clone: Clone, release: str, ledger: LedgerPaths) -> list[str]:
    commits = [release]
    while len(commits) <= MOST_UPDATES and (info := clone.describe(commits[-1:]).get(commits[-1])) and info.parents:
        if not clone.is_alike(info.id, info.parents[0], ledger.paths):
            break
        commits.append(info.parents[0])
    return commits


def same_code_by_git(clone: Clone, release: str, commits: Collection[str], ledger: LedgerPaths) -> set[str]:
    ids = clone.look_up(commits)
    if not ids or not clone.full_id(release):
        return set()
    alike = clone.alike(release, set(ids.values()), ledger.paths)
    return {commit for commit, full_id in ids.items() if full_id in alike}


def same_code_by_github(hosted: Hosted, release: str, commits: Sequence[str], ledger: LedgerPaths) -> set[str]:
    """`commits` has the newest first."""
    return {
        commit
        for commit in commits[:MOST_CAMPAIGNS_ASKED]
        if _adds_only_ledger(hosted, commit, release, ledger) and _adds_only_ledger(hosted, release, commit, ledger)
    }
