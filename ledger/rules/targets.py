"""Which target each result is about, given what all the other nights say."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ledger.model.base import Outcome
from ledger.model.evidence import Attempt, Fingerprint, Job, Result
from ledger.model.settings import matches


@dataclass(slots=True)
class Row:
    attempt: Attempt
    job: Job
    result: Result
    lane: str  # The job's name or, for a skipped matrix, that of a job which it stands for.
    target: str
    outcome: Outcome
    reason: str
    crashes: tuple[Fingerprint, ...]
    guessed: bool = False
    counted: bool = False
    proves: bool = False


def _results(attempts: list[Attempt]) -> Iterator[tuple[Attempt, Job, Result]]:
    return ((attempt, job, result) for attempt in attempts for job in attempt.jobs for result in job.results)


def _qualified(attempts: list[Attempt]) -> dict[tuple[str, str], str]:
    """Packages may each have a target of one name. If one run shows that, each gets its package in front."""
    together: dict[tuple[int, str], set[str]] = defaultdict(set)
    for attempt, _, result in _results(attempts):
        if result.scope:
            together[attempt.run, result.target].add(result.scope)
    scopes: dict[str, set[str]] = defaultdict(set)
    for (_, target), own in together.items():
        scopes[target] |= own if len(own) > 1 else set()
    names: dict[tuple[str, str], str] = {}
    for target, own in scopes.items():
        short = {scope: scope.rpartition("/")[2] for scope in own}
        unique = len(set(short.values())) == len(own)
        names |= {(target, scope): f"{short[scope] if unique else scope}/{target}" for scope in own}
    return names


class _Known:
    """The targets that each job and step is known to fuzz."""

    def __init__(self, attempts: list[Attempt]) -> None:
        self.qualified = _qualified(attempts)
        self.shared = {target for target, _ in self.qualified}
        self.by_step: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        self.by_job: dict[tuple[str, str], set[str]] = defaultdict(set)
        for attempt, job, result in _results(attempts):
            if name := self.name(result):
                self.by_step[attempt.workflow, job.name, result.step].add(name)
                self.by_job[attempt.workflow, job.name].add(name)
        self.all = set[str]().union(*self.by_job.values())

    def name(self, result: Result) -> str | None:
        if result.named != "log":
            return None
        if result.target not in self.shared:
            return result.target
        return (
            self.qualified.get((result.target, result.scope), f"{result.scope}/{result.target}")
            if result.scope
            else None
        )

    def skipped_matrix(self, workflow: str, job: str) -> Iterator[tuple[str, str]]:
        """GitHub lists a matrix that it skipped as one job, under its name as the workflow spells it."""
        stem = re.sub(r"\$\{\{.*?\}\}", "*", job)
        for (own, name), targets in self.by_job.items():
            if own == workflow and any(matches(name, pattern) for pattern in (stem, f"{stem} (*)", f"{stem} / *")):
                yield from ((name, target) for target in sorted(targets))


def _unnamed(known: _Known, attempt: Attempt, job: Job, result: Result) -> Iterator[Row]:
    """A job with no usable log stands for the targets that it fuzzed on other nights, rather than for a new one."""
    outcome, reason, crashes = result.outcome, result.reason, result.crashes
    of_step = known.by_step.get((attempt.workflow, job.name, result.step), set())
    targets = {name for name in of_step if name.rpartition("/")[2] == result.target} or of_step
    targets = targets or {result.target} & known.all
    if not targets and not (result.named == "job" and result.patterns is not None):
        targets = known.by_job.get((attempt.workflow, job.name), set())
    if result.named == "none" and crashes and not of_step:
        outcome, reason, crashes = "not-fuzzed", "a step other than the fuzzing failed", ()
    if outcome == "clean" and len(targets) != 1:
        outcome, reason = "unproven", "several packages have a target of this name, and the log does not say which"
    if result.named == "none" and not result.step:
        for lane, target in known.skipped_matrix(attempt.workflow, job.name):
            yield Row(attempt, job, result, lane, target, outcome, reason, ())
    if not targets and result.named != "none":
        yield Row(attempt, job, result, job.name, result.target, outcome, reason, crashes, guessed=True)
    for index, target in enumerate(sorted(targets)):
        # One failure is one finding, however many targets it kept from running.
        mine = () if index else crashes
        yield Row(
            attempt, job, result, job.name, target, "not-fuzzed" if crashes and not mine else outcome, reason, mine
        )


def named_rows(attempts: list[Attempt]) -> Iterator[Row]:
    known = _Known(attempts)
    for attempt, job, result in _results(attempts):
        if name := known.name(result):
            yield Row(attempt, job, result, job.name, name, result.outcome, result.reason, result.crashes)
        else:
            yield from {(row.lane, row.target): row for row in _unnamed(known, attempt, job, result)}.values()
