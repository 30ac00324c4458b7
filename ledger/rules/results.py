"""From readings of runs to one result per attempt, job and target. Rules 5 and 6."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import median

from ledger.model.evidence import Attempt, Job
from ledger.model.settings import Settings, matches
from ledger.rules.targets import Row, named_rows

FLOOR_SECONDS, BASELINE = 10, 7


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


def least_seconds(settings: Settings, target: str) -> float | None:
    own = settings.targets.get(target)
    return own.min_seconds if own and own.min_seconds is not None else settings.min_seconds


def _usual_least(clean: list[Row]) -> float:
    """Half the median of the first seven that count, each judged by those before it."""
    first, least = list[int](), float(FLOOR_SECONDS)
    for row in clean:
        if row.result.seconds >= least:
            first.append(row.result.seconds)
            least = max(FLOOR_SECONDS, median(first) / 2)
        if len(first) == BASELINE:
            break
    return least


def is_ours(attempt: Attempt, settings: Settings) -> bool:
    return attempt.default_branch or any(matches(attempt.branch, pattern) for pattern in settings.branches)


def rows(attempts: list[Attempt], settings: Settings) -> list[Row]:
    named = list(named_rows(attempts))
    earning: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in named:
        if row.outcome == "clean" and earns(row.attempt):
            earning[row.target][""].append(row)
            earning[row.target][row.lane].append(row)
    for target, lanes in earning.items():
        chosen = least_seconds(settings, target)
        least = {lane: _usual_least(own) if chosen is None else chosen for lane, own in lanes.items()}
        for row in lanes[""]:
            row.counted = row.result.seconds >= least[""]
            # A slow sanitizer's job may have a smaller budget than its siblings, and must still be able to prove a fix.
            row.proves = row.counted or row.result.seconds >= least[row.lane]
            if not row.counted:
                row.reason = f"too short: {row.result.seconds} s, under min_seconds ({least['']:g})"
    return named
