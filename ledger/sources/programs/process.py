"""Runs the command templates from settings. They are split into arguments and never given to a shell."""

import os
import re
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

from ledger.errors import LedgerError
from ledger.store.workspace import SETTINGS

_EXAMPLES = {
    "campaign": "cargo fuzz run {target} -- -max_total_time={seconds}",
    "repro": "cargo fuzz run {target} {input}",
}
_NEEDS = {"campaign": "seconds", "repro": "input"}
_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")


def arguments(name: str, template: str | None, values: Mapping[str, str]) -> list[str]:
    """Values are filled in after splitting, so none can become a second argument."""
    if not template or not template.strip():
        raise LedgerError(
            f'{SETTINGS} has no {name} command. Add one, such as:\n\n[commands]\n{name} = "{_EXAMPLES[name]}"'
        )
    try:
        words = shlex.split(template.replace("\\", "\\\\") if sys.platform == "win32" else template)
    except ValueError as error:
        raise LedgerError(
            f"{SETTINGS}: the {name} command cannot be split into arguments: {error}. Close the quote."
        ) from None
    used = set(re.findall(r"(?<!\$)\{(\w+)\}", template))
    if unknown := used - values.keys():
        raise LedgerError(f"{SETTINGS}: the {name} command has {{{min(unknown)}}}. It may use: {', '.join(values)}.")
    if _NEEDS[name] not in used:
        raise LedgerError(f'{SETTINGS}: the {name} command must use {{{_NEEDS[name]}}}, as in "{_EXAMPLES[name]}".')
    if shell := next((word for word in words if re.fullmatch(r"&&?|\|\|?|;|\d?>>?|<|2>&1", word)), None):
        raise LedgerError(
            f"{SETTINGS}: the {name} command has {shell}, but no shell runs it. Put that part in a script."
        )
    if (
        values["target"].startswith("-")
        or ".." in re.split(r"[/\\]", values["target"])
        or Path(values["target"]).is_absolute()
    ):
        raise LedgerError(f"The target {values['target']!r} would be taken for an option or a path. Rename it.")
    return [re.sub(r"(?<!\$)\{(\w+)\}", lambda found: values[found[1]], word) for word in words]


class Child:
    """A command in a process group of its own, so that its workers stop with it."""

    def __init__(self, command: list[str], folder: Path, log: IO[bytes]) -> None:
        env = {key: value for key, value in os.environ.items() if key not in _TOKENS}
        # As in a shell, NAME=value ahead of the program sets its environment.
        while command[1:] and (setting := re.fullmatch(r"([A-Za-z_]\w*)=(.*)", command[0])):
            env[setting[1]], command = setting[2], command[1:]
        try:
            self.process = subprocess.Popen(
                command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        except (OSError, ValueError) as error:
            raise LedgerError(
                f"Could not start {command[0]}: {getattr(error, 'strerror', error)}. "
                f"Build it, or correct [commands] in {SETTINGS}."
            ) from None
        self.began = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    def _signal(self, *, kill: bool) -> None:
        with suppress(OSError):
            if sys.platform == "win32":
                self.process.kill()
            else:
                os.killpg(self.process.pid, signal.SIGKILL if kill else signal.SIGTERM)

    def stop(self) -> None:
        """Asks first, so that the engine can say how far it got."""
        try:
            self._signal(kill=False)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(3)
        finally:
            self._signal(kill=True)
            self.process.wait()
