"""Checks the fixes and tests that people name, and spells them one way."""

import re
from pathlib import Path

from ledger.errors import LedgerError
from ledger.store import files
from ledger.store.workspace import Workspace

_LINK = re.compile(
    r"https?://[^/]+/(?P<repo>[^/]+/[^/]+)/(?:pulls?/(?P<pull>\d{1,9})|commit/(?P<commit>[0-9a-f]{7,64}))(?:[/?#].*)?"
)
# Seven or more bare digits could be a commit.
_PULL = re.compile(r"(?i)(?:#|pr ?#?)([0-9]{1,9})|([0-9]{1,6})")


def fix_reference(workspace: Workspace, text: str) -> str:
    text = text.strip()
    repo = workspace.settings.repo or ""
    if link := _LINK.fullmatch(text):
        if link["pull"] and link["repo"].lower() != repo.lower():
            raise LedgerError(
                f"{text} is not a pull request of this repository. Name the commit that brought the fix in."
            )
        text = link["commit"] or f"#{link['pull']}"
    pull = _PULL.fullmatch(text)
    if not pull:
        return workspace.git.commit(text)
    if not repo:
        raise LedgerError(f"{text} is a pull request, but settings name no GitHub repository. Name the commit instead.")
    return f"#{int(pull[1] or pull[2])}"


def _inside(workspace: Workspace, typed: str) -> Path | None:
    root = workspace.root.resolve()
    for candidate in (Path(typed), workspace.root / typed):
        if typed and candidate.exists():
            path = candidate.resolve()
            is_inside = path.is_relative_to(root) and path != root and not path.is_relative_to(root / ".git")
            return path if is_inside else None
    return None


def _mentions(path: Path, name: str) -> bool:
    function = re.sub(r"\[.*", "", name.rpartition("::")[2])
    pattern = rb"(?<!\w)%s(?!\w)" % re.escape(function.encode())
    return path.is_file() and bool(re.search(pattern, files.read_bytes(path)))


def test_reference(workspace: Workspace, text: str) -> str:
    typed, separator, name = text.partition("::")
    path = _inside(workspace, typed)
    if not path:
        raise LedgerError(
            f"The test {typed!r} does not exist in this repository. Add the regression test or seed first."
        )
    if name and not _mentions(path, name):
        raise LedgerError(f"{typed} has no test named {name!r}. Check the name, or give the path alone.")
    return path.relative_to(workspace.root.resolve()).as_posix() + separator + name
