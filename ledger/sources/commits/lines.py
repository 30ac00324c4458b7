"""Rule 12: a source line that has only moved is the same line."""

from dataclasses import dataclass
from difflib import SequenceMatcher

from ledger.sources.commits.history import History


@dataclass(frozen=True, slots=True)
class Place:
    commit: str
    path: str  # As the log spells it.
    line: int  # From 1.


def _path_in_repository(logged: str, files: set[str]) -> str | None:
    """A log gives the path on the runner, or the path from wherever the compiler ran."""
    parts = [part for part in logged.replace("\\", "/").split("/") if part not in ("", ".", "..")]
    for start in range(len(parts)):
        if (tail := "/".join(parts[start:])) in files:
            return tail
    longer = [path for path in files if path.endswith("/" + "/".join(parts))]
    return longer[0] if len(longer) == 1 else None


def _source(history: History, commit: str, path: str) -> list[bytes] | None:
    content = history.read(commit, path)
    if content is None:
        return None
    return [line.strip() for line in content.split(b"\n")]


def _has_moved(before: list[bytes], old: int, after: list[bytes], new: int) -> bool:
    """`old` and `new` count from 0."""
    if not (0 <= old < len(before) and 0 <= new < len(after)) or before[old] != after[new]:
        return False
    if before.count(before[old]) == after.count(after[new]) == 1:
        # This also follows a function that was moved past another, which a diff shows as deleted and added.
        return True
    blocks = SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks()
    return any(block.a <= old < block.a + block.size and new - old == block.b - block.a for block in blocks)


def is_same_line(history: History, earlier: Place, later: Place) -> bool | None:
    old_files = history.folder(earlier.commit, "")
    new_files = history.folder(later.commit, "")
    if old_files is None or new_files is None:
        return None
    old_path = _path_in_repository(earlier.path, set(old_files))
    new_path = _path_in_repository(later.path, set(new_files))
    if not old_path or not new_path:
        return False
    was_renamed = old_path not in new_files and new_path not in old_files
    if old_path != new_path and not was_renamed:
        return False
    before = _source(history, earlier.commit, old_path)
    after = _source(history, later.commit, new_path)
    if before is None or after is None:
        return None
    return _has_moved(before, earlier.line - 1, after, later.line - 1)
