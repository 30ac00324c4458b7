"""Questions for git. None of them runs a hook or anything else from the repository."""

import os
import re
import subprocess
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path

from ledger.errors import LedgerError


class Git:
    def __init__(self, root: Path) -> None:
        self.root = root

    def call(
        self, *arguments: str, feed: str = "", env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        quiet = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0"}
        try:
            return subprocess.run(
                ["git", *arguments],
                cwd=self.root,
                env={**os.environ, **quiet, **(env or {})},
                input=feed,
                capture_output=True,
                encoding="utf-8",
                errors="surrogateescape",
                check=False,
            )
        except FileNotFoundError:
            raise LedgerError("git was not found. Install it and put it on PATH.") from None

    def ask(self, *arguments: str, feed: str = "") -> str | None:
        done = self.call(*arguments, feed=feed)
        return None if done.returncode else done.stdout.rstrip("\n")

    def resolve(self, revision: str) -> str | None:
        found = self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        return found if found and re.fullmatch(r"[0-9a-f]+", found) else None

    def commit(self, revision: str) -> str:
        """A revision of this clone, or a commit id that it may lack."""
        if found := self.resolve(revision):
            return found
        if re.fullmatch(r"[0-9a-fA-F]{7,64}", revision):
            return revision.lower()
        raise LedgerError(f"git knows no commit {revision!r}. Give a commit id of 7 or more digits, or fetch it first.")

    @cached_property
    def shallow(self) -> bool:
        return self.ask("rev-parse", "--is-shallow-repository") != "false"

    def present(self, names: Iterable[str], kind: str = "commit") -> dict[str, str]:
        """The full ids of those that this clone has."""
        wanted = list(names)
        answers = (
            self.ask("cat-file", "--batch-check", feed="".join(f"{commit}\n" for commit in wanted)) if wanted else ""
        )
        lines = (line.split() for line in (answers or "").splitlines())
        return {commit: line[0] for commit, line in zip(wanted, lines, strict=False) if line[1] == kind}

    def ancestors(self, commit: str, candidates: Collection[str]) -> set[str] | None:
        """Which of these full ids the commit contains, in one walk."""
        beyond = self.ask("rev-list", "--stdin", feed="".join(f"{each}\n" for each in (*candidates, f"^{commit}")))
        return None if beyond is None else set(candidates).difference(beyond.split())

    def changes(self, *but: str, untracked: bool = True) -> list[str]:
        """Paths that differ from HEAD."""
        excluded = [f":(exclude,literal){path}" for path in but]
        status = self.ask(
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            f"--untracked-files={'normal' if untracked else 'no'}",
            "--",
            ":/",
            *excluded,
        )
        if status is None:
            raise LedgerError(f"{self.root} is not a git repository. Run this inside one.")
        return [entry[3:] for entry in status.split("\0") if entry]

    def untracked(self) -> list[str]:
        return (self.ask("ls-files", "-z", "--others", "--exclude-standard") or "").split("\0")
