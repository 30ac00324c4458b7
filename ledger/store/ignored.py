"""Sees to it that git takes what must be committed, whatever the project ignores."""

from collections.abc import Sequence
from pathlib import Path

from ledger.errors import LedgerError
from ledger.store import files
from ledger.store.git import Git

# The deepest .gitignore has the last word. These name the ledger's own files only, so editors' backups stay ignored.
TAKE_OURS = b"""# The ledger's files are committed, whatever the project ignores.
!/.gitignore
!/.gitattributes
!/ledger.toml
!/*.md
!/decisions/
!/decisions/*.toml
!/evidence/
!/evidence/**/
!/evidence/**/*.json
!/inputs/
!/inputs/*
!/sealed/
!/sealed/**
"""
GITIGNORE = b"/.cache/\n/.private/\n" + TAKE_OURS
GITATTRIBUTES = b"""# Inputs must stay byte for byte, whatever git does to line ends.
inputs/** binary
evidence/** -text linguist-generated
"""
# A file of each sort under findings/. If git would take these, it takes what earlier syncs wrote too.
EXAMPLES = (
    "ledger.toml",
    "csv-000000.md",
    "decisions/target.toml",
    "evidence/runs/2000-01/run.json",
    "evidence/crashes/crash.json",
    "inputs/1-1-00000000",
    "sealed/inputs/input.age",
)


def _first_ignored(git: Git, names: Sequence[str]) -> tuple[str, str] | None:
    """A file that git would leave out, and the rule that says so."""
    answer = git.call("check-ignore", "--verbose", "-z", "--stdin", feed="\0".join(names)).stdout
    fields = answer.split("\0")
    for start in range(0, len(fields) - 3, 4):
        source, line, pattern, name = fields[start : start + 4]
        if not pattern.startswith("!"):
            return name, f"the rule {pattern} in {source}, line {line}"
    return None


def make_git_take(git: Git, names: Sequence[str], scratch: Path) -> list[Path]:
    """Overrules the project's ignore rules in findings/.gitignore if need be. Where git allows no such thing, refuses.

    Returns what it wrote.
    """
    if not names or not _first_ignored(git, names):
        return []
    path = git.root / "findings/.gitignore"
    files.refuse_link(path)
    old = None
    new = GITIGNORE
    if path.exists():
        old = path.read_bytes()
        new = old.removesuffix(TAKE_OURS).rstrip(b"\n") + b"\n" + TAKE_OURS
    written = files.write_all({path: new}, scratch)
    still_ignored = _first_ignored(git, names)
    if not still_ignored:
        return written
    if old is None:
        path.unlink()
    else:
        files.write_all({path: old}, scratch)
    name, rule = still_ignored
    raise LedgerError(
        f"git ignores {name} by {rule}, so it would never be committed. "
        f"Remove that rule, or add this line below it: !/{name.partition('/')[0]}/"
    )
