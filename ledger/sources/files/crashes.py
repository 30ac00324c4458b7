"""A folder of crash inputs: which files are inputs, and of which target."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from ledger.errors import LedgerError
from ledger.text import plural

MOST_INPUTS = 10_000
# As libFuzzer names them, perhaps with the target in front, or as AFL does.
_ENGINES_NAME = re.compile(r"(?:(?P<target>.+?)-)??(?:crash|timeout|oom|leak|minimized-from)-.+|id[:_]\d.*")
_TARGET_AND_HASH = re.compile(r"(?P<target>.+)-[0-9a-f]{4,64}(?:\.\w+)?", re.IGNORECASE)
_NO_INPUT = re.compile(r"slow-unit-|^README|(?i:\.(?:log|md|summary))$")


@dataclass(frozen=True, slots=True)
class CrashInput:
    path: Path
    name: str  # Its path from the folder.
    target: str


@dataclass(frozen=True, slots=True)
class CrashFolder:
    inputs: list[CrashInput] = field(default_factory=list)
    other_files: list[str] = field(default_factory=list)  # Not named as crash inputs.


def read_crash_folder(folder: Path, given_target: str | None) -> CrashFolder:
    found = CrashFolder()
    for path in sorted(folder.rglob("*")):
        inside = path.relative_to(folder)
        hidden = any(part.startswith(".") for part in inside.parts)
        if hidden or path.is_symlink() or not path.is_file():
            continue
        if target := _target_of(folder, inside, given_target):
            found.inputs.append(CrashInput(path, inside.as_posix(), target))
        else:
            found.other_files.append(path.name)
    if not 1 <= len(found.inputs) <= MOST_INPUTS:
        raise LedgerError(
            f"{folder} holds {plural(len(found.inputs), 'crash input')}. Give a folder with 1 to {MOST_INPUTS:,} "
            "files named TARGET-HASH or TARGET/crash-HASH, or a campaign's folder."
        )
    return found


def _target_of(folder: Path, inside: Path, given: str | None) -> str | None:
    """None for a file that is not a crash input."""
    if _NO_INPUT.search(inside.name):
        return None
    if saved := _ENGINES_NAME.fullmatch(inside.name):
        if target := given or saved["target"]:
            return target
        if len(inside.parts) > 1:
            return inside.parts[0]
        raise LedgerError(
            f"{folder / inside} does not say which target it is for. "
            "Give --target, or put it in a folder named after its target."
        )
    if hashed := _TARGET_AND_HASH.fullmatch(inside.name):
        return given or hashed["target"]
    return None
