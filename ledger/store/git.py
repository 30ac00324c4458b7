"""Runs git. Nothing here runs a hook, or anything else from the repository."""

import base64
import os
import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from ledger.errors import CannotTell, LedgerError

Config = Sequence[tuple[str, str]]

# git must not wait for a password, take the index's lock, or go to the network unasked.
_UNATTENDED = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0"}
NO_HOOKS: Config = [("core.hooksPath", os.devnull)]


def token_config(web_host: str, token: str) -> Config:
    """Settings with which git sends the token to that host, over HTTPS, and nowhere else."""
    key = f"http.https://{web_host}/.extraheader"
    secret = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    # The empty value drops the header that actions/checkout leaves behind. GitHub refuses a request that has two.
    return [(key, ""), (key, f"Authorization: basic {secret}")]


def config_environment(config: Config) -> dict[str, str]:
    """Variables that give git these settings, so that they are in no file and on no command line."""
    inherited = os.environ.get("GIT_CONFIG_COUNT", "")
    first = int(inherited) if inherited.isdecimal() else 0
    variables = {"GIT_CONFIG_COUNT": str(first + len(config))}
    for index, (key, value) in enumerate(config, first):
        variables[f"GIT_CONFIG_KEY_{index}"] = key
        variables[f"GIT_CONFIG_VALUE_{index}"] = value
    return variables


def as_lines(items: Iterable[str]) -> str:
    return "".join(f"{item}\n" for item in items)


def _text(output: bytes) -> str:
    return output.decode(errors="surrogateescape")


class Git:
    def __init__(self, root: Path, env: Mapping[str, str] | None = None) -> None:
        self.root = root
        self.env = dict(env or {})  # Added to the environment of every call.

    def call_for_bytes(
        self, *arguments: str, feed: str = "", env: Mapping[str, str] | None = None, timeout: float | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        """Give a `timeout` to a call that goes to the network. It then has no terminal, so ssh cannot prompt."""
        try:
            return subprocess.run(
                ["git", *arguments],
                cwd=self.root,
                env={**os.environ, **_UNATTENDED, **self.env, **(env or {})},
                input=feed.encode(errors="surrogateescape"),
                capture_output=True,
                timeout=timeout,
                start_new_session=timeout is not None,
                check=False,
            )
        except FileNotFoundError:
            raise LedgerError("git was not found. Install it and put it on PATH.") from None
        except subprocess.TimeoutExpired:
            raise CannotTell(f"git {arguments[0]} had no answer in {timeout:g} s. Try again later.") from None

    def call(
        self, *arguments: str, feed: str = "", env: Mapping[str, str] | None = None, timeout: float | None = None
    ) -> subprocess.CompletedProcess[str]:
        done = self.call_for_bytes(*arguments, feed=feed, env=env, timeout=timeout)
        return subprocess.CompletedProcess(done.args, done.returncode, _text(done.stdout), _text(done.stderr))

    def ask(self, *arguments: str, feed: str = "") -> str | None:
        """What git prints, or None if it fails."""
        done = self.call(*arguments, feed=feed)
        if done.returncode:
            return None
        return done.stdout.rstrip("\n")

    def resolve(self, revision: str) -> str | None:
        found = self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        if found and re.fullmatch(r"[0-9a-f]+", found):
            return found
        return None

    def commit(self, revision: str) -> str:
        """A revision of this clone, or a commit id that it may lack."""
        if found := self.resolve(revision):
            return found
        if re.fullmatch(r"[0-9a-fA-F]{7,64}", revision):
            return revision.lower()
        raise LedgerError(f"git knows no commit {revision!r}. Give a commit id of 7 or more digits, or fetch it first.")

    def branch(self) -> str | None:
        """The branch that is checked out, unless HEAD is detached."""
        ref = self.ask("symbolic-ref", "--quiet", "HEAD")
        return ref and ref.removeprefix("refs/heads/")

    @cached_property
    def shallow(self) -> bool:
        return self.ask("rev-parse", "--is-shallow-repository") != "false"

    @cached_property
    def prefix(self) -> str:
        """The way from the top of the repository to `root`: empty, or ending in a slash."""
        return self.ask("rev-parse", "--show-prefix") or ""

    def present(self, names: Iterable[str], kind: str = "commit") -> dict[str, str]:
        """The full ids of those that this clone has."""
        wanted = [name for name in names if "\n" not in name]
        if not wanted:
            return {}
        answers = self.call("cat-file", "--batch-check=%(objectname) %(objecttype)", feed=as_lines(wanted)).stdout
        found = {}
        for name, answer in zip(wanted, answers.split("\n"), strict=False):
            full_id, _, found_kind = answer.rpartition(" ")
            if found_kind == kind:
                found[name] = full_id
        return found

    def blobs(self, names: Iterable[str]) -> dict[str, bytes]:
        """The content of those that this clone has."""
        ids = self.present(names, "blob")
        if not ids:
            return {}
        output = self.call_for_bytes("cat-file", "--batch=%(objectsize)", feed=as_lines(ids.values())).stdout
        contents = {}
        position = 0
        for name in ids:
            start = output.index(b"\n", position) + 1
            end = start + int(output[position:start])
            contents[name] = output[start:end]
            position = end + 1
        return contents

    def changes(self, *but: str, untracked: bool = True) -> list[str]:
        """Paths that differ from HEAD."""
        excluded = [f":(exclude,literal){path}" for path in but]
        listing = "--untracked-files=normal" if untracked else "--untracked-files=no"
        status = self.ask("status", "--porcelain", "-z", "--no-renames", listing, "--", ":/", *excluded)
        if status is None:
            raise LedgerError(f"{self.root} is not a git repository. Run this inside one.")
        return [entry[3:] for entry in status.split("\0") if entry]

    def untracked(self) -> list[str]:
        return (self.ask("ls-files", "-z", "--others", "--exclude-standard") or "").split("\0")
