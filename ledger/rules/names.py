"""Which target each result is about, given what earlier nights said of the same job."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta

from ledger.model.base import Outcome
from ledger.model.evidence import Attempt, Fingerprint, Job, Result
from ledger.model.settings import matches
from ledger.rules.records import Shortfall

# A skipped matrix stands for the jobs that it had this recently. Monthly jobs are within it.
MATRIX_MEMORY = timedelta(days=35)


@dataclass(slots=True)
class TargetResult:
    """What one job's result means for one target."""

    attempt: Attempt
    job: Job
    result: Result
    job_name: str  # For a skipped matrix, that of a job which it stands for.
    logged_as: str  # The target's name before any rename. Findings' ids start with it.
    outcome: Outcome
    crashes: tuple[Fingerprint, ...]
    guessed: bool = False  # No log has named this job's target yet.
    # The rest is filled in by the rules for nights.
    target: str = ""
    min_seconds: float = 0  # The bar that its length was held to.
    shortfall: Shortfall | None = None
    counted: bool = False  # It earned its night.
    proves: bool = False  # It can prove a fix. That includes a job with a smaller budget than its siblings.


@dataclass(slots=True)
class KnownJob:
    """A job, as of the latest night on which its log named a target."""

    night: date
    targets_by_step: dict[str, list[str]]


@dataclass(slots=True)
class KnownNames:
    jobs: dict[str, dict[str, KnownJob]] = field(default_factory=dict)  # By workflow and job.
    # The packages that one run showed to have a target of the same name, by that name.
    packages: dict[str, list[str]] = field(default_factory=dict)


def _qualified(result: Result, packages: Mapping[str, list[str]]) -> str | None:
    """The name that the log gives. Where packages share it, the package goes in front, and the log must give that."""
    if result.named != "log":
        return None
    sharing = packages.get(result.target)
    if not sharing:
        return result.target
    if not result.scope:
        return None
    last_parts = {package.rpartition("/")[2] for package in sharing}
    if result.scope in sharing and len(last_parts) == len(sharing):
        return f"{result.scope.rpartition('/')[2]}/{result.target}"
    return f"{result.scope}/{result.target}"


def _learn_packages(known: KnownNames, attempt: Attempt) -> None:
    scoped = [result for job in attempt.jobs for result in job.results if result.scope]
    if len({result.scope for result in scoped}) < 2:
        return
    packages: dict[str, set[str]] = defaultdict(set)
    for result in scoped:
        packages[result.target].add(result.scope)
    for target, sharing in packages.items():
        if len(sharing) > 1:
            known.packages[target] = sorted(sharing.union(known.packages.get(target, ())))


def _learn_job(jobs: dict[str, KnownJob], job: Job, named: list[TargetResult], night: date) -> None:
    targets_by_step: dict[str, list[str]] = {}
    for each in named:
        targets_by_step.setdefault(each.result.step, []).append(each.logged_as)
    if len(named) < len(job.results) and job.name in jobs:
        # A step that named nothing tonight keeps what it was known for.
        earlier = jobs[job.name].targets_by_step
        for result in job.results:
            if result.step in earlier:
                targets_by_step.setdefault(result.step, earlier[result.step])
    jobs[job.name] = KnownJob(night, targets_by_step)


def _targets_of(job: KnownJob) -> set[str]:
    return {target for targets in job.targets_by_step.values() for target in targets}


def _skipped_matrix(jobs: Mapping[str, KnownJob], attempt: Attempt, job: Job, result: Result) -> Iterator[TargetResult]:
    """GitHub lists a matrix that it skipped as one job, under its name as the workflow spells it."""
    stem = re.sub(r"\$\{\{.*?\}\}", "*", job.name)
    patterns = (stem, f"{stem} (*)", f"{stem} / *")
    listed = {each.name for each in attempt.jobs}
    for name, known in jobs.items():
        if name in listed or attempt.night - known.night > MATRIX_MEMORY:
            continue
        if any(matches(name, pattern) for pattern in patterns):
            for target in sorted(_targets_of(known)):
                yield TargetResult(attempt, job, result, name, target, result.outcome, ())


def _stands_for(known: KnownJob | None, result: Result, named: Iterable[TargetResult]) -> list[str]:
    if not known:
        return []
    if of_step := known.targets_by_step.get(result.step):
        of_that_name = [name for name in of_step if name.rpartition("/")[2] == result.target]
        return sorted(set(of_that_name or of_step))
    targets = _targets_of(known)
    if result.target in targets:
        return [result.target]
    unheard = sorted(targets.difference(each.logged_as for each in named))
    if not unheard and result.named == "aside":
        return sorted(targets)[:1]
    return unheard


def _unnamed(
    jobs: Mapping[str, KnownJob], attempt: Attempt, job: Job, result: Result, named: list[TargetResult]
) -> Iterator[TargetResult]:
    """A result whose log names no target stands for those that its job is known for, rather than for a new one."""
    known = jobs.get(job.name)
    outcome = result.outcome
    crashes = result.crashes
    if result.named == "none" and not (known and result.step in known.targets_by_step):
        # Rule 4: only a fuzzing step's failure is a finding. A report is one wherever it stands.
        crashes = tuple(crash for crash in crashes if crash.kind != "unexplained")
        if result.crashes and not crashes:
            outcome = "not-fuzzed"
    if result.named == "none" and not result.step:
        yield from _skipped_matrix(jobs, attempt, job, result)
    targets = _stands_for(known, result, named)
    guessed = not targets
    if guessed and (crashes or result.named != "none"):
        targets = [result.target]
    for target in targets:
        each = TargetResult(attempt, job, result, job.name, target, outcome, crashes, guessed)
        if outcome == "clean" and (guessed or len(targets) > 1):
            each.outcome = "unproven"
            each.shortfall = Shortfall.TARGET_UNCLEAR
        yield each
        if crashes:
            # One failure is one finding, however many targets it kept from running.
            crashes = ()
            outcome = "not-fuzzed"


def name_results(attempt: Attempt, known: KnownNames, packages: Mapping[str, list[str]]) -> list[TargetResult]:
    """Adds what the attempt shows to `known`. `packages` is what the whole history shows."""
    _learn_packages(known, attempt)
    jobs = known.jobs.setdefault(attempt.workflow, {})
    results = []
    for job in attempt.jobs:
        named = []
        unnamed = []
        for result in job.results:
            if name := _qualified(result, packages):
                named.append(TargetResult(attempt, job, result, job.name, name, result.outcome, result.crashes))
            else:
                unnamed.append(result)
        if named:
            _learn_job(jobs, job, named, attempt.night)
        results += named
        for result in unnamed:
            results += _unnamed(jobs, attempt, job, result, named)
    return results
