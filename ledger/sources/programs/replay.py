"""Replays one input in one checkout, and says what that shows."""

import hashlib
import io
import re
import signal
import tempfile
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ledger.logs.crash import Crash
from ledger.logs.replayed import InputRun, ReplayAccount, read_account
from ledger.logs.standalone import read_standalone
from ledger.model.replays import Obstacle
from ledger.model.settings import Fuzzer
from ledger.sources.programs.checkout import Checkout
from ledger.sources.programs.process import CannotStart, Child
from ledger.sources.programs.recipes import Plan, Recipe, Step, is_installed
from ledger.store import files
from ledger.text import blob_id, digest

MAX_LOG_BYTES = 64 << 20
# An input that keeps a target busy for this long counts as a timeout. It is Go's limit, and a usual one for libFuzzer.
SLOW_SECONDS = 10.0
_POLL_SECONDS = 0.25
_TAIL_LINES = 25
_CRASH_SIGNALS = {getattr(signal, name, None) for name in ("SIGILL", "SIGABRT", "SIGBUS", "SIGFPE", "SIGSEGV")}


@dataclass(frozen=True)
class Crashed:
    crashes: list[Crash]  # Each with the input.
    engine: str
    command: str  # See `_command_digest`.


@dataclass(frozen=True)
class RanClean:
    engine: str  # The engine that says it ran the input. If empty, there is only the exit status to go by.
    command: str
    # A crash under any of these commands shows that this replay could have crashed too.
    comparable_commands: tuple[str, ...]


@dataclass(frozen=True)
class Inconclusive:
    obstacle: Obstacle
    last_lines: tuple[str, ...] = ()  # Of the command's output, which may show a restricted input.


Outcome = Crashed | RanClean | Inconclusive


@dataclass(frozen=True)
class Trial:
    """An input, and all else that stays the same from commit to commit."""

    recipe: Recipe
    target: str
    data: bytes
    limit_seconds: float
    # For an input that once timed out. Engines set no limit in a replay, so it would merely finish late.
    slow_seconds: float | None = None
    fuzzer: Fuzzer | None = None  # Settings that say what a crash looks like, for a fuzzer with no known output.

    @property
    def blob(self) -> str:
        return blob_id(self.data)


@dataclass(frozen=True)
class _Ended:
    status: int | None  # None if we stopped it.
    log: bytes
    quiet_seconds: float  # Since its last output.

    @cached_property
    def text(self) -> str:
        return self.log.decode(errors="replace").replace("\r\n", "\n")

    @property
    def last_lines(self) -> tuple[str, ...]:
        lines = [line for line in self.text[-20_000:].splitlines() if line.strip()]
        return tuple(lines[-_TAIL_LINES:])


def replay(trial: Trial, checkout: Checkout) -> Outcome:
    files_before = checkout.untracked_files()
    try:
        with tempfile.TemporaryDirectory(prefix="fuzz-ledger-replay-") as scratch:
            # A copy, since a tool may minimise or delete what it is given.
            input_file = Path(scratch).resolve() / trial.blob
            input_file.write_bytes(trial.data)
            plan = trial.recipe.plan(checkout, trial.target, input_file)
            if not plan:
                return Inconclusive(Obstacle.NO_SUCH_TARGET)
            return _Replay(trial, checkout, input_file).follow(plan)
    except CannotStart as error:
        return Inconclusive(Obstacle.CANNOT_START, (error.summary,))
    finally:
        _remove_copies(trial.data, checkout.untracked_files() - files_before)


def _remove_copies(data: bytes, new_files: set[Path]) -> None:
    """A script may copy the input to where its engine looks, and Jazzer writes it into a Crash_SHA1.java.

    The input may be restricted, and `git add -A` would publish it.
    """
    sha1 = hashlib.sha1(data, usedforsecurity=False).hexdigest()
    for path in new_files:
        if sha1 in path.name or files.holds(path, data):
            path.unlink()


def _command_digest(recipe: Recipe, engine: str) -> str:
    """The engine is part of it, so a crash under libFuzzer never vouches for a script that has since gone silent."""
    return digest(recipe.description, engine)


@dataclass(frozen=True)
class _Replay:
    trial: Trial
    checkout: Checkout
    input_file: Path

    def follow(self, plan: Plan) -> Outcome:
        if plan.build:
            built = self._run(plan.build)
            if built.status is None:
                return Inconclusive(Obstacle.OUT_OF_TIME, built.last_lines)
            if built.status:
                return Inconclusive(Obstacle.BUILD_FAILED, built.last_lines)
        ended = self._run(plan.run)
        judged = self._judge(ended, plan.run.folder)
        if isinstance(judged, Obstacle):
            return Inconclusive(judged, ended.last_lines)
        return judged

    def _run(self, step: Step) -> _Ended:
        log_file = self.input_file.with_name("log")
        with log_file.open("wb") as log, Child(step.command, step.folder, log, self.checkout.environment()) as child:
            status = child.wait(_POLL_SECONDS)
            while status is None and self._may_go_on(child, log_file):
                status = child.wait(_POLL_SECONDS)
            # Read before it is stopped: what an engine says as it is killed is not about the input.
            with log_file.open("rb") as written:
                return _Ended(status, written.read(MAX_LOG_BYTES + 1), _quiet_seconds(log_file))

    def _may_go_on(self, child: Child, log_file: Path) -> bool:
        if child.seconds > self.trial.limit_seconds or log_file.stat().st_size > MAX_LOG_BYTES:
            return False
        if self.trial.slow_seconds is None or _quiet_seconds(log_file) < self.trial.slow_seconds:
            return True
        # A build may be silent for long.
        return not read_account(log_file.read_text("utf-8", "replace")).inputs

    def _judge(self, ended: _Ended, folder: Path) -> Crashed | RanClean | Obstacle:
        if len(ended.log) > MAX_LOG_BYTES:
            return Obstacle.TOO_MUCH_OUTPUT
        if self._ran_users_code(ended.text):
            return Obstacle.RAN_USERS_CODE
        account = read_account(ended.text)
        if self._build_failed(ended, account):
            return Obstacle.BUILD_FAILED
        runs = [run for run in account.inputs if self._may_be_the_input(run, folder)]
        if account.is_complete and not runs:
            return Obstacle.INPUT_NOT_RUN
        command = _command_digest(self.trial.recipe, account.engine)
        log = read_standalone(io.BytesIO(ended.log), rule=self.trial.fuzzer)
        crashes = [crash for crash, _ in log.crashes] or self._unreported_crashes(ended, runs)
        for crash in crashes:
            crash.data = self.trial.data
        if crashes:
            return Crashed(crashes, log.reading.engine, command)
        if ended.status is None:
            return Obstacle.OUT_OF_TIME
        if ended.status:
            return Obstacle.FAILED
        if account.engine and not any(run.seconds is not None for run in runs):
            return Obstacle.INPUT_NOT_RUN
        return RanClean(account.engine, command, (command, _command_digest(self.trial.recipe, engine="")))

    def _build_failed(self, ended: _Ended, account: ReplayAccount) -> bool:
        """If an engine started all the same, it was an old binary. A fresh worktree has none."""
        if account.engine and self.checkout.original:
            return False
        # Later lines are the target's, and a parser's complaints look like a compiler's.
        before_the_engine = ended.text[: account.start]
        return read_standalone(io.BytesIO(before_the_engine.encode())).build_failed

    def _may_be_the_input(self, run: InputRun, folder: Path) -> bool:
        """A script or a container may rename it, so only a file that is there to be compared can be ruled out."""
        if self.input_file.name in run.name:
            return True
        candidates = [folder / run.name]
        if run.name.startswith("Fuzz"):
            candidates += folder.glob(f"**/testdata/fuzz/{run.name}")
        existing = [path for path in candidates if path.is_file()]
        return not existing or any(files.holds(path, self.trial.data) for path in existing)

    def _unreported_crashes(self, ended: _Ended, runs: list[InputRun]) -> list[Crash]:
        if number := _fatal_signal(ended.status):
            return [Crash("crash", f"signal {number}", lines=list(ended.last_lines))]
        slow_seconds = self.trial.slow_seconds
        for run in runs:
            # If the build took most of the time, the input has not had its chance.
            waited_enough = ended.quiet_seconds >= min(slow_seconds or SLOW_SECONDS, self.trial.limit_seconds / 2)
            if run.seconds is None and ended.status is None and waited_enough:
                return [Crash("timeout", "timeout", lines=["The input was still running when it was stopped."])]
            if slow_seconds and run.seconds and run.seconds >= slow_seconds:
                return [Crash("timeout", "timeout", lines=[f"The input still takes {run.seconds:g} s."])]
        return []

    def _ran_users_code(self, log: str) -> bool:
        """Engines name their binary, and stacks name the source files that it was built from."""
        original = self.checkout.original
        if not original:
            return False
        for name in set(re.findall(rf"(?<![\w./-]){re.escape(str(original))}/([\w./+@-]{{1,200}})", log)):
            path = original / name
            is_temporary = path.is_relative_to(self.checkout.root) or path.is_relative_to(self.input_file.parent)
            if path.is_file() and not is_temporary and not is_installed(name):
                return True
        return False


def _quiet_seconds(log_file: Path) -> float:
    return time.time() - log_file.stat().st_mtime


def _fatal_signal(status: int | None) -> int | None:
    """Python gives a signal as its negative, and a shell in between as 128 more."""
    if status is None:
        return None
    for number in (-status, status - 128):
        if number in _CRASH_SIGNALS:
            return number
    return None
