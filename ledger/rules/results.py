"""From readings of runs to one result per attempt, job and target. Rules 5 and 6."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import median

from ledger.model.base import Outcome
from ledger.model.evidence import Attempt, Job, Result, Seen
from ledger.model.settings import Settings

FLOOR_SECONDS, BASELINE = 10, 7


@dataclass(slots=True)
class Row:
    attempt: Attempt
    job: Job
    result: Result
    target: str
    outcome: Outcome
    reason: str
    crashes: tuple[Seen, ...]
    guessed: bool = False
    counted: bool = False


def attempt_key(run: int, attempt: int) -> str:
    return f"{run}-{attempt}"


def earns(attempt: Attempt) -> bool:
    return attempt.event == "schedule" and attempt.default_branch


def _best(versions: list[tuple[int, Job]]) -> Job:
    """The newest reading that had the log. What an engine reported is never unsaid, so its findings keep their ids."""

    def rank(version: tuple[int, Job]) -> tuple[bool, int, int, str]:
        revision, job = version
        return job.log == "read", revision, sum(len(result.crashes) for result in job.results), job.model_dump_json()

    best, *others = (job for _, job in sorted(versions, key=rank, reverse=True))
    results = list(best.results)
    for result in (result for job in others for result in job.results if result.engine):
        known = {crash.key for kept in results for crash in kept.crashes}
        if dropped := tuple(
            crash for crash in result.crashes if crash.kind != "unexplained" and crash.key not in known
        ):
            results.append(result.model_copy(update={"crashes": dropped}))
    return best.model_copy(update={"results": tuple(results)})


def settle(readings: Iterable[Attempt]) -> list[Attempt]:
    """One reading per attempt, oldest first, whatever the order in which they were made."""
    grouped: dict[tuple[int, int], list[Attempt]] = defaultdict(list)
    for reading in readings:
        grouped[reading.run, reading.attempt].append(reading)
    settled = []
    for group in grouped.values():
        latest = group[0]
        if len(group) > 1:
            latest = max(group, key=lambda reading: (reading.finished, reading.revision, reading.model_dump_json()))
            jobs: dict[int, list[tuple[int, Job]]] = defaultdict(list)
            for reading in group:
                for job in reading.jobs:
                    jobs[job.id].append((reading.revision, job))
            latest = latest.model_copy(update={"jobs": tuple(_best(jobs[number]) for number in sorted(jobs))})
        settled.append(latest)
    return sorted(settled, key=lambda attempt: (attempt.night, attempt.run, attempt.attempt))


def _results(attempts: list[Attempt]) -> Iterator[tuple[Attempt, Job, Result]]:
    return ((attempt, job, result) for attempt in attempts for job in attempt.jobs for result in job.results)


def _named(attempts: list[Attempt]) -> Iterator[Row]:
    """A job with no usable log stands for the targets that it fuzzed on other nights, rather than for a new one."""
    by_step: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    by_job: dict[tuple[str, str], set[str]] = defaultdict(set)
    for attempt, job, result in _results(attempts):
        if result.named == "log":
            by_step[attempt.workflow, job.name, result.step].add(result.target)
            by_job[attempt.workflow, job.name].add(result.target)
    known = set[str]().union(*by_job.values())
    for attempt, job, result in _results(attempts):
        outcome, reason, crashes = result.outcome, result.reason, result.crashes
        if result.named == "log":
            yield Row(attempt, job, result, result.target, outcome, reason, crashes)
            continue
        of_step = by_step.get((attempt.workflow, job.name, result.step))
        targets = of_step or {result.target} & known
        if not targets and not (result.named == "job" and result.patterns is not None):
            targets = by_job.get((attempt.workflow, job.name), set())
        if result.named == "none" and crashes and not of_step:
            outcome, reason, crashes = "not-fuzzed", "a step other than the fuzzing failed", ()
        if not targets and result.named == "job":
            yield Row(attempt, job, result, result.target, outcome, reason, crashes, guessed=True)
        for index, target in enumerate(sorted(targets, key=lambda name: (name != result.target, name))):
            # One failure is one finding, however many targets it kept from running.
            mine = () if index else crashes
            yield Row(attempt, job, result, target, "not-fuzzed" if crashes and not mine else outcome, reason, mine)


def least_seconds(settings: Settings, target: str) -> float | None:
    own = settings.targets.get(target)
    return own.min_seconds if own and own.min_seconds is not None else settings.min_seconds


def rows(attempts: list[Attempt], settings: Settings) -> list[Row]:
    named = list(_named(attempts))
    earning: dict[str, list[Row]] = defaultdict(list)
    for row in named:
        if row.outcome == "clean" and earns(row.attempt):
            earning[row.target].append(row)
    for target, clean in earning.items():
        least = least_seconds(settings, target)
        if least is None:
            first = [row.result.seconds for row in clean if row.result.seconds >= FLOOR_SECONDS][:BASELINE]
            least = max(FLOOR_SECONDS, median(first or [0]) / 2)
        for row in clean:
            row.counted = row.result.seconds >= least
            if not row.counted:
                row.reason = f"too short: {row.result.seconds} s, under min_seconds ({least:g})"
    return named
