"""Joins a log's sections to the steps that the API lists, and says what each step is for and how it ended."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

from ledger.logs.commands import Command, fuzz_commands, time_limit
from ledger.logs.transcript import Section

_RUNNERS_OWN = re.compile(r"(Set up job|Complete job|Initialize containers|Stop containers)$|(Pre|Post|Pull) ")
_CHORES = frozenset(
    [
        "install",
        "installing",
        "build",
        "building",
        "compile",
        "upload",
        "download",
        "cache",
        "restore",
        "save",
        "persist",
        "report",
        "reports",
        "summary",
        "summarise",
        "summarize",
        "setup",
        "set",
        "checkout",
        "minimise",
        "minimize",
        "cmin",
        "tmin",
        "prune",
        "merge",
        "coverage",
        "archive",
        "store",
        "extract",
        "list",
        "discover",
        "notify",
        "issue",
        "create",
        "executable",
        "fail",
        "check",
        "verify",
        "locate",
        "prepare",
        "clean",
        "cleanup",
        "lint",
        "regression",
        "replay",
        "read",
        "find",
        "get",
        "determine",
        "generate",
        "collect",
        "enumerate",
        "select",
        "compute",
        "resolve",
        "detect",
        "publish",
        "push",
        "commit",
        "fetch",
        "update",
        "copy",
        "show",
        "print",
        "open",
        "comment",
        "dependencies",
        "configure",
        "reproduce",
    ]
)
_JOB_CHORES = frozenset(
    [
        "build",
        "report",
        "notify",
        "list",
        "discover",
        "prune",
        "coverage",
        "cmin",
        "minimise",
        "minimize",
        "issue",
        "fail",
        "failure",
        "failures",
        "fix",
        "lint",
        "verify",
        "setup",
        "prepare",
        "matrix",
        "plan",
        "summary",
        "publish",
        "merge",
    ]
)
_BUILD_FAILED = re.compile(
    r"could not compile|failed to (build|download|run custom build|load manifest|parse manifest|get `)"
    r"|errors? generated\."
    r"|\[(build|setup) failed\]|^(ModuleNotFound|Import|Syntax|Indentation)Error|No rule to make target"
    r"|command not found"
    r"|: (line \d+: )?\S+: (No such file or directory|Permission denied|not found)$|Cannot find module"
    r"|no bin target named"
    r"|no such (sub)?command|linker command failed|undefined reference to|CMake Error|(?i:compilation (failed|error))"
    r"|error while loading shared libraries|No fuzz targets were found|can't open file|BAD BUILD|Missing script:"
    r"|^\S+:\d+:\d+: (fatal )?error: |^error\[E\d+\]|Could not find or load main class|did NOT complete successfully"
    r"|failed to run command|The required directory .* does not exist|no tests to run|^go: .*(requires"
    r"|cannot find|not found)",
    re.MULTILINE,
)
_OUTSIDE = re.compile(
    r"No space left on device|Could not resolve host|failed to push some refs|fatal: unable to access"
    r"|Connection reset by"
    r"|runner has received a shutdown signal|lost communication with the server|The operation was canceled"
    r"|exceeded the maximum execution time|exit code (124|130|143)\b"
)


@dataclass(frozen=True, slots=True)
class Listed:
    """A step as the API lists it."""

    name: str
    conclusion: str | None
    started: float | None = None
    ended: float | None = None


def is_chore(name: str, *, job: bool = False) -> bool:
    words = set(re.findall(r"\w+" if job else r"[\w/-]+", name.lower().replace("coverage-guided", "")))
    return bool(words & (_JOB_CHORES if job else _CHORES)) and not re.search(r"(?i)(and|&|\+) (run|fuzz)", name)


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
        return time_limit(self.section.script, self.section.env) if "timeout" in self.section.script else None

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
    def build_failed(self) -> bool:
        lines = [*(text for each in self.section.passes[1:] for text in each.preamble), *self.section.tail]
        return bool(_BUILD_FAILED.search("\n".join(text[:500] for text in lines)))

    @property
    def trouble(self) -> tuple[Literal["interrupted", "not-fuzzed"], str] | None:
        """A recognised reason why the step did not see its fuzzing through."""
        if self.listed and self.listed.conclusion == "skipped":
            return "not-fuzzed", "the step was skipped"
        if self.cut_off:
            return "interrupted", "the job was cancelled" if self.cancelled_job else "the runner was lost"
        if self.timed_out:
            return "interrupted", "a time limit failed the step"
        if self.failed and _OUTSIDE.search("\n".join([*self.section.tail[-12:], *self.section.errors])):
            return "interrupted", "the step was stopped from outside"
        if self.build_failed and not any(each.fuzzed and not each.end for each in self.section.passes):
            return "not-fuzzed", "the target did not build or start"
        return None

    @property
    def is_upkeep(self) -> bool:
        """Pruning, coverage and ClusterFuzzLite's build check all start engines, but not in order to find bugs."""
        section, passes = self.section, self.section.passes
        if section.upkeep or section.env.get("mode") in ("prune", "coverage") or "build_fuzzers" in section.header:
            return True
        if passes and all(each.mode == "upkeep" for each in passes):
            return True
        named = re.search(r"(?i)\b(coverage(?!.guided)|minimi[sz]\w+|prune|cmin|tmin)\b", self.name)
        return bool(
            named and is_chore(self.name) and not any(each.fuzzed for each in passes) and not self.is_named_target
        )

    @property
    def is_named_target(self) -> bool:
        return any(command.certain and command.target and command.target in self.name for command in self.commands)

    @property
    def starts_engine(self) -> bool:
        return any(command.certain for command in self.commands) and (not is_chore(self.name) or self.is_named_target)

    @property
    def sounds_like_fuzzing(self) -> bool:
        action = re.match(r"Run [\w.-]+/[\w./-]+@", self.name)
        return not action and not is_chore(self.name) and ("fuzz" in self.name.lower() or bool(self.commands))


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
        if section.header or section.passes:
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
