"""Joins a log's sections to the steps that the API lists, and says how each step ended."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

from ledger.logs.commands import Command, fuzz_commands
from ledger.logs.shell import time_limit
from ledger.logs.transcript import EngineRun, Section

_RUNNERS_OWN = re.compile(r"(Set up job|Complete job|Initialize containers|Stop containers)$|(Pre|Post|Pull) ")
_DID_NOT_START = re.compile(
    "|".join(
        (
            # Compilers and build tools.
            r"could not compile|failed to (build|download|run custom build|load manifest|parse manifest|get `)",
            r"errors? generated\.|linker command failed|undefined reference to|CMake Error|No rule to make target",
            r"\[(build|setup) failed\]|^\S+:\d+:\d+: (fatal )?error: |^error\[E\d+\]|(?i:compilation (failed|error))",
            # Programs, modules and targets that are not there.
            r"command not found|: (No such file or directory|Permission denied|not found)$|failed to run command",
            r"^(ModuleNotFound|Import|Syntax|Indentation)Error|can't open file|Cannot find module|Missing script:",
            r"no bin target named|no such (sub)?command|error while loading shared libraries|no tests to run",
            r"Could not find or load main class|No fuzz targets were found|BAD BUILD|The required directory ",
            # Set-up in the same step.
            r"^E: (Failed to fetch|Unable to)|^go: .*(requires|cannot find|not found|dial tcp|timeout)|^curl: \(\d",
            r"^ERROR: (Could not|No matching distribution)|^npm (error|ERR!) (code E|network)|^--- FAIL: Test",
        )
    ),
    re.MULTILINE,
)
_MACHINE_TROUBLE = re.compile(r"No space left on device|failed to push some refs|fatal: unable to access")
_RUNNER_TROUBLE = re.compile(
    r"received a shutdown signal|lost communication with the server|The operation was canceled"
    r"|exceeded the maximum execution time|exit code (130|143)\b"
)


@dataclass(frozen=True, slots=True)
class Listed:
    """A step as the API lists it."""

    name: str
    conclusion: str | None
    started: float | None = None
    ended: float | None = None


@dataclass(eq=False)
class Step:
    """A step with its output. `listed` is None for a log read on its own, where nothing says how it ended."""

    listed: Listed | None
    section: Section
    cancelled_job: bool = False

    @property
    def name(self) -> str:
        return self.listed.name if self.listed else ""

    @property
    def seconds(self) -> float:
        listed = self.listed
        return listed.ended - listed.started if listed and listed.started and listed.ended else 0

    @cached_property
    def commands(self) -> list[Command]:
        return fuzz_commands(self.section.script or self.section.header, self.section.env)

    @cached_property
    def limit(self) -> float | None:
        return time_limit(self.section.script, self.section.env)

    @property
    def passed(self) -> bool:
        """As the workflow sees it, which forgives a failure under continue-on-error."""
        return bool(self.listed and self.listed.conclusion == "success")

    @property
    def failed(self) -> bool:
        """In truth: continue-on-error leaves its trace in the log alone."""
        exited = any(
            re.match(r"Process completed with exit code|The action .* timed out", e) for e in self.section.errors
        )
        return exited or bool(self.listed and self.listed.conclusion in ("failure", "timed_out"))

    @property
    def timed_out(self) -> bool:
        return any(re.search(r"has timed out after|exit code 124\b", error) for error in self.section.errors)

    @property
    def cut_off(self) -> bool:
        return bool(self.listed and self.listed.conclusion in (None, "cancelled"))

    @property
    def complaints(self) -> list[str]:
        """Lines, around the passes, which say that something did not build or start."""
        lines = [*(text for each in self.section.runs for text in each.preamble[-40:]), *self.section.tail]
        return [text for text in dict.fromkeys(lines) if _DID_NOT_START.search(text[:500])]

    @property
    def build_failed(self) -> bool:
        """What was said before the first pass did not keep the engine from starting."""
        early = self.section.runs[0].preamble if self.has_engine else []
        return any(text not in early for text in self.complaints)

    @property
    def trouble(self) -> tuple[Literal["interrupted", "not-fuzzed"], str] | None:
        """A recognised reason why the step did not see its fuzzing through."""
        if self.listed and self.listed.conclusion == "skipped":
            return "not-fuzzed", "the step was skipped"
        if self.cut_off:
            return "interrupted", "the job was cancelled" if self.cancelled_job else "the runner was lost"
        if self.timed_out:
            return "interrupted", "a time limit failed the step"
        said, noted = "\n".join(self.section.tail[-12:]), "\n".join(self.section.errors)
        if self.failed and (_MACHINE_TROUBLE.search(said) or _RUNNER_TROUBLE.search(noted)):
            return "interrupted", "the step was stopped from outside"
        if self.build_failed and not any(each.fuzzed and not each.end for each in self.section.runs):
            return "not-fuzzed", "the target did not build or start"
        return None

    @property
    def engine_passes(self) -> list[EngineRun]:
        return [each for each in self.section.runs if each.engine and each.mode != "upkeep"]

    @property
    def has_engine(self) -> bool:
        return bool(self.engine_passes)


def _owner(section: Section, listed: list[Listed]) -> Listed | None:
    """Neighbouring steps share a second, so the middle of the section decides, and then the name."""
    if section.began is None:
        return None
    middle = (section.began + (section.ended or section.began)) / 2
    near = [step for step in listed if step.started and step.started <= middle < (step.ended or middle) + 1]
    failed = bool(section.errors)
    return max(
        near,
        key=lambda step: (
            step.name == f"Run {section.header}",
            failed == (step.conclusion != "success"),
            (step.ended or middle) - (step.started or 0),
        ),
        default=None,
    )


def align(sections: list[Section], listed: list[Listed], conclusion: str | None) -> list[Step]:
    """Every section, and every step of the workflow's own that left none."""
    cancelled = conclusion in ("cancelled", "timed_out")
    own = [step for step in listed if not _RUNNERS_OWN.match(step.name)]
    ran = [step for step in own if step.conclusion != "skipped" and (step.conclusion or step.started)]
    headed = [section for section in sections if section.header]
    in_order = dict(zip(map(id, headed), ran, strict=True)) if len(headed) == len(ran) else {}
    steps = []
    for section in sections:
        if section.header or section.runs:
            owner = in_order.get(id(section)) or _owner(section, ran)
            if not listed and section.header:
                # The API may leave the steps out, and then the log alone says which one ended the job.
                owner = Listed(
                    f"Run {section.header}", conclusion if section.errors or section is sections[-1] else "success"
                )
            steps.append(Step(owner, section, cancelled))
    # In a composite action, a later part's failure is not this part's.
    for step, following in pairwise(steps):
        if step.listed and step.listed is following.listed and not step.section.errors:
            step.listed = Listed(step.listed.name, "success", step.section.began, step.section.ended)
    placed = {step.name for step in steps}
    return steps + [Step(step, Section(), cancelled) for step in own if step.name not in placed]
