"""A folder in which the project's code is run: the user's own checkout, or a temporary worktree."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ledger.errors import LedgerError
from ledger.sources.programs.process import environment_without_secrets

# git sets these for a hook. In any other folder they would still point at the user's own index and HEAD.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_NOTHING_OF_THE_USERS = (f"core.hooksPath={os.devnull}", "core.fsmonitor=false", "submodule.recurse=false")


def try_git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    """Runs git on the repository that the folder is in, whatever the environment says, and with no hooks."""
    environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    environment |= {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
    command = ["git"]
    for setting in _NOTHING_OF_THE_USERS:
        command += ["-c", setting]
    return subprocess.run(
        [*command, *arguments],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        check=False,
    )


def git(folder: Path, *arguments: str) -> str:
    done = try_git(folder, *arguments)
    if done.returncode:
        raise LedgerError(f"git {arguments[0]} failed: {done.stderr.strip()}\nPut that right and run this again.")
    return done.stdout.rstrip("\n")


def null_separated(output: str) -> list[str]:
    return [entry for entry in output.split("\0") if entry]


@dataclass(frozen=True)
class Checkout:
    root: Path  # The folder that holds findings/, which may lie below the top of the repository.
    original: Path | None = None  # For a temporary worktree: the same folder in the user's checkout.

    def environment(self) -> dict[str, str]:
        environment = environment_without_secrets()
        for name in _REPOSITORY_VARIABLES:
            environment.pop(name, None)
        if self.original:
            # In a build folder that both use, an old commit's binary would replace the user's.
            environment.pop("CARGO_TARGET_DIR", None)
        return environment

    def files_containing(self, pattern: str, pathspec: str) -> list[Path]:
        """Searches the files that git tracks or would take, for an extended regular expression."""
        found = try_git(self.root, "grep", "--untracked", "-z", "-l", "-E", "-e", pattern, "--", pathspec)
        return [self.root / name for name in null_separated(found.stdout)]

    def untracked_files(self) -> set[Path]:
        """Those that `git add -A` would take."""
        listing = try_git(self.root, "ls-files", "-z", "--others", "--exclude-standard")
        return {self.root / name for name in null_separated(listing.stdout)}

    def ignored_files(self) -> set[Path]:
        listing = try_git(self.root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard")
        return {self.root / name for name in null_separated(listing.stdout)}

    def tracks(self, name: str) -> bool:
        return not try_git(self.root, "ls-files", "--error-unmatch", "--", f":(literal){name}").returncode
