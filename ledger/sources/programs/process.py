"""Starts the project's own programs, and sees to it that nothing they started outlives them."""

import ctypes
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import IO, Self

import psutil

from ledger.errors import LedgerError

# How long a program gets to say how far it came, between being asked to stop and being killed.
FAREWELL_SECONDS = 3

_SECRET_NAME = re.compile(
    r"(^|_)(TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|PAT|AUTH|IDENTITY)(_|$)|KEYS?(_FILE|_ID)?$",
    re.IGNORECASE,
)
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_PR_SET_CHILD_SUBREAPER = 36  # From linux/prctl.h.

# The process ids of the children that are running. Each is also the id of that child's session.
_running: set[int] = set()


class CannotStart(LedgerError):
    def __init__(self, program: str, reason: str) -> None:
        super().__init__(f"Could not start {program}: {reason}. Build it, or correct [commands] in the settings.")
        self.summary = f"{program}: {reason}"


def environment_without_secrets() -> dict[str, str]:
    """Code under test is run on hostile input, and a bisection runs commits that nobody has looked at for years."""
    return {name: value for name, value in os.environ.items() if not _SECRET_NAME.search(name)}


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds back Ctrl-C and SIGTERM until the block is done, so that a second one cannot cut a clean-up short."""
    received: list[int] = []
    names = [name for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    previous = {name: signal.signal(getattr(signal, name), lambda number, _: received.append(number)) for name in names}
    try:
        yield
    finally:
        for name, handler in previous.items():
            signal.signal(getattr(signal, name), handler)
    if received:
        signal.raise_signal(received[0])


class Child:
    """A running command. Use it in a `with` block, or call `stop` whatever happens."""

    def __init__(self, command: Sequence[str], folder: Path, log: IO[bytes], environment: Mapping[str, str]) -> None:
        assigned, arguments = _split_assignments(command)
        _adopt_orphans()
        try:
            self._process = subprocess.Popen(
                arguments,
                cwd=folder,
                env={**environment, "PWD": str(folder), **assigned},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        except OSError as error:
            raise CannotStart(arguments[0], error.strerror or str(error)) from None
        except ValueError as error:
            raise CannotStart(arguments[0], str(error)) from None
        _running.add(self._process.pid)
        self._began = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self.stop()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def wait(self, seconds: float = 0) -> int | None:
        """The exit status, or None if it is still running after that long."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode

    def stop(self) -> None:
        if self._process.pid not in _running:
            return
        with uninterrupted():
            asked = self._family()
            for process in asked:
                with suppress(psutil.Error):
                    process.terminate()
            self.wait(FAREWELL_SECONDS)
            self._kill(asked)
            _running.remove(self._process.pid)

    def _kill(self, known: list[psutil.Process]) -> None:
        if sys.platform != "win32":
            # Where orphans cannot be adopted, their process group is the only trace of them.
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.wait()
        # A process may start another just before it is killed, so look again until none is left.
        remaining = known + self._family()
        while remaining:
            for process in remaining:
                with suppress(psutil.Error):
                    process.kill()
            _, unkillable = psutil.wait_procs(remaining, timeout=FAREWELL_SECONDS)
            remaining = [process for process in self._family() if process not in unkillable]

    def _family(self) -> list[psutil.Process]:
        """Not only its process group: `timeout` and `setsid` both leave that."""
        family = []
        for child in psutil.Process().children():
            with suppress(psutil.Error, OSError):
                if child.pid == self._process.pid or self._has_orphaned(child.pid):
                    family += [child, *child.children(recursive=True)]
        return family

    def _has_orphaned(self, pid: int) -> bool:
        if sys.platform != "linux":
            return False
        other_sessions = {os.getsid(0), *_running} - {self._process.pid}
        return os.getsid(pid) not in other_sessions


def _adopt_orphans() -> None:
    """Has Linux make a process our child when its parent exits, so that we can still find it."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _split_assignments(command: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """As in a shell, NAME=value ahead of the program sets its environment."""
    assigned = {}
    arguments = list(command)
    while len(arguments) > 1 and (assignment := _ASSIGNMENT.fullmatch(arguments[0])):
        assigned[assignment[1]] = assignment[2]
        del arguments[0]
    return assigned, arguments
