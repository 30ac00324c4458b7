"""A job's steps, each with its output and with how it ended."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Literal

from ledger.logs.commands import Script, read_action, read_script
from ledger.logs.complaints import complaints_in
from ledger.logs.transcript import EngineRun, Section

LogState = Literal["read", "missing", "gone", "too-large"]

_ACTION = re.compile(r"[\w.-]+/[\w./-]+@\S+")
_SHUT_DOWN = re.compile(r"received a shutdown signal|lost communication with the server")
_TIMED_OUT = re.compile(r"The action .*has timed out|The job .*exceeded the maximum execution time")
_EXITED = re.compile(r"Process completed with exit code (-?\d{1,12})")
TIMEOUT_STATUS = 124  # What `timeout` exits with.
_INTERRUPTED_STATUSES = (130, 143)  # After SIGINT and SIGTERM.
_KILLED_STATUS = 137


class Ending(Enum):
    PASSED = auto()
    FAILED = auto()  # In truth: continue-on-error leaves its trace in the log alone.
    TIME_LIMIT = auto()  # The workflow's own: `timeout`, or timeout-minutes on the step or the job.
    SKIPPED = auto()
    CANCELLED = auto()
    RUNNER_LOST = auto()
    STOPPED_FROM_OUTSIDE = auto()
    UNKNOWN = auto()  # A log that is read on its own does not say.


@dataclass(eq=False)
class Part:
    """One script or action with its output. A step has one, unless it is a composite action."""

    section: Section
    # As the API reports the step, for the part that ended it. None if it never ended, and "" if there is no API.
    conclusion: str | None = "success"
    seconds: float = 0
    job_timed_out: bool = False

    @property
    def is_action(self) -> bool:
        section = self.section
        return bool(section.header) and (not section.script or bool(_ACTION.fullmatch(section.script)))

    @cached_property
    def script(self) -> Script:
        section = self.section
        if self.is_action:
            return read_action(section.header, section.env)
        return read_script(section.script, section.shell, section.env)

    @cached_property
    def exit_code(self) -> int | None:
        exits = (_EXITED.match(error) for error in self.section.errors)
        return next((int(found[1]) for found in exits if found), None)

    @cached_property
    def ending(self) -> Ending:
        errors = "\n".join(self.section.errors)
        if self.conclusion == "skipped":
            return Ending.SKIPPED
        if _SHUT_DOWN.search(errors):
            return Ending.STOPPED_FROM_OUTSIDE
        cancelled = self.conclusion == "cancelled" or "The operation was canceled" in errors
        by_runner = _TIMED_OUT.search(errors) or self.conclusion == "timed_out" or (cancelled and self.job_timed_out)
        if by_runner or self._ended_by_timeout():
            return Ending.TIME_LIMIT
        if cancelled:
            return Ending.CANCELLED
        if self.conclusion is None:
            return Ending.RUNNER_LOST
        if self.exit_code in _INTERRUPTED_STATUSES:
            return Ending.STOPPED_FROM_OUTSIDE
        # An action has no exit code in the log. It reports its failure as an error.
        if self.exit_code or self.conclusion == "failure" or (self.is_action and errors):
            return Ending.FAILED
        if not self.conclusion:
            return Ending.UNKNOWN
        return Ending.PASSED

    def _ended_by_timeout(self) -> bool:
        """With --preserve-status or -s KILL the status is a signal's, and only the time tells who sent it."""
        if self.exit_code == TIMEOUT_STATUS:
            return True
        if self.exit_code not in (*_INTERRUPTED_STATUSES, _KILLED_STATUS) or not self.script.time_limit:
            return False
        if self.script.time_limit == float("inf"):
            return self.exit_code != _KILLED_STATUS
        last_start = next((run.began for run in reversed(self.engine_runs) if run.began), None)
        seconds = self.seconds
        # Of several runs in a loop, each has the limit to itself.
        if len(self.engine_runs) > 1 and last_start and self.section.ended:
            seconds = self.section.ended - (self.engine_runs[-2].ended_at or last_start)
        return seconds >= self.script.time_limit * 0.95

    @property
    def engine_runs(self) -> list[EngineRun]:
        """Those that were meant to run inputs, new or old."""
        return [run for run in self.section.runs if run.engine and run.mode != "upkeep"]

    @cached_property
    def complaints(self) -> list[str]:
        """Of something that did not build or start. What came before the first run did not keep that from starting."""
        runs = self.engine_runs
        harmless = {text for run in runs[:1] for text in run.preamble}
        lines = [text for run in runs[1:] for text in run.preamble[-40:]] + self.section.tail
        return complaints_in(text for text in lines if text not in harmless)


@dataclass(eq=False)
class Step:
    name: str
    parts: list[Part]  # Never empty: a step that left no output has one with an empty section.
    seconds: float = 0

    @property
    def ending(self) -> Ending:
        return next((part.ending for part in self.parts if part.ending is not Ending.PASSED), Ending.PASSED)

    @property
    def went_wrong(self) -> bool:
        return self.ending not in (Ending.PASSED, Ending.SKIPPED, Ending.UNKNOWN)

    @property
    def runs(self) -> list[EngineRun]:
        return [run for part in self.parts for run in part.section.runs]

    @property
    def has_output(self) -> bool:
        return bool(self.parts[0].section.header or self.runs)

    @property
    def own_parts(self) -> list[Part]:
        """Without the section that only opens a composite action."""
        if len(self.parts) > 1 and self.parts[0].is_action and not self.parts[0].section.runs:
            return self.parts[1:]
        return self.parts


@dataclass(eq=False)
class JobLog:
    """One job, as the API and its log together tell it."""

    name: str
    conclusion: str | None
    steps: list[Step] = field(default_factory=list)
    log: LogState = "read"
    runner_lost: bool = False
    run_failed: bool = False  # Some job of the run did, which may be why this one was skipped.

    @cached_property
    def artifact_names(self) -> set[str]:
        """Those that its log shows it uploading."""
        sections = (part.section for step in self.steps for part in step.parts)
        return {section.env.get("name", "artifact") for section in sections if "upload-artifact" in section.header}

    def failed_before(self, step: Step) -> bool:
        return any(earlier.went_wrong for earlier in self.steps[: self.steps.index(step)])
