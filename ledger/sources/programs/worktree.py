"""A temporary git worktree, in which old commits are built without touching the user's files, index or HEAD."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ledger.sources.programs.checkout import Checkout, git, null_separated, try_git
from ledger.sources.programs.process import uninterrupted

# Each worktree lies in a folder of its own, beside a lock that is held for as long as it is in use.
_HOLDER_PREFIX = "fuzz-ledger-worktree-"
_LOCK = ".lock"
_SUBMODULE_MODE = "160000"


class Worktree:
    def __init__(self, top: Path, users_top: Path, users_root: Path) -> None:
        self.top = top
        self._users_top = users_top
        self.checkout = Checkout(top / users_root.relative_to(users_top), original=users_root)

    def switch(self, commit: str) -> None:
        """Leaves nothing of an earlier build: if this commit's build fails, a script might run the old binary."""
        for path, _ in _submodules(self.top):
            shutil.rmtree(self.top / path, ignore_errors=True)
        git(self.top, "checkout", "--quiet", "--force", "--detach", commit)
        git(self.top, "clean", "-ffdxq")
        _copy_submodules(self._users_top, self.top)


@contextmanager
def temporary_worktree(root: Path, commit: str) -> Iterator[Worktree]:
    users_top = Path(git(root, "rev-parse", "--show-toplevel")).resolve()
    _remove_stale(users_top)
    holder = Path(tempfile.mkdtemp(prefix=_HOLDER_PREFIX)).resolve()
    # Some builds go by the name of the folder that they are in.
    top = holder / (users_top.name or "checkout")
    try:
        with FileLock(holder / _LOCK):
            git(users_top, "worktree", "add", "--quiet", "--detach", "--no-checkout", str(top), commit)
            worktree = Worktree(top, users_top, root.resolve())
            worktree.switch(commit)
            yield worktree
    finally:
        with uninterrupted():
            _remove(users_top, top)


def _remove(users_top: Path, top: Path) -> None:
    shutil.rmtree(top.parent, ignore_errors=True)
    # Not `git worktree prune`, which would also forget a worktree of the user's on a disk that is not mounted.
    try_git(users_top, "worktree", "remove", "--force", "--force", str(top))


def _remove_stale(users_top: Path) -> None:
    """A process that was killed outright leaves its worktree behind."""
    for line in git(users_top, "worktree", "list", "--porcelain").split("\n"):
        top = Path(line.removeprefix("worktree "))
        is_ours = line.startswith("worktree ") and top.parent.name.startswith(_HOLDER_PREFIX)
        if is_ours and top != users_top and not _is_in_use(top.parent):
            _remove(users_top, top)


def _is_in_use(holder: Path) -> bool:
    if not holder.exists():
        return False
    try:
        with FileLock(holder / _LOCK, timeout=0):
            return False
    except (Timeout, PermissionError):
        return True


def _submodules(top: Path) -> list[tuple[str, str]]:
    """The path and the commit of each."""
    found = []
    for entry in null_separated(git(top, "ls-files", "-z", "--stage")):
        facts, _, path = entry.partition("\t")
        mode, commit, _ = facts.split()
        if mode == _SUBMODULE_MODE:
            found.append((path, commit))
    return found


def _copy_submodules(source: Path, destination: Path) -> None:
    """Takes them from the user's checkout. `git submodule update` would use the network and edit the user's config."""
    for path, commit in _submodules(destination):
        theirs = source / path
        ours = destination / path
        if not (theirs / ".git").exists() or try_git(theirs, "cat-file", "-e", commit).returncode:
            continue
        git(destination, "clone", "--quiet", "--shared", "--no-checkout", "--", str(theirs), str(ours))
        git(ours, "checkout", "--quiet", "--force", "--detach", commit)
        _copy_submodules(theirs, ours)
