"""From the stored readings of an attempt to the one that holds, and which attempts count. Rule 6."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace

from pydantic import TypeAdapter

from ledger.model.causes import BY_EXIT_STATUS
from ledger.model.evidence import Attempt, Fingerprint, Job, Result
from ledger.model.settings import Fuzzer, Settings, matches, table_for_step, tables_of_job

_JOB = TypeAdapter(Job)
_SANITIZERS_KINDS = ("memory", "undefined", "leak")


def attempt_key(run: int, attempt: int) -> str:
    return f"{run}-{attempt}"


def crashes_count(attempt: Attempt, settings: Settings) -> bool:
    if attempt.default_branch or attempt.on_release or attempt.event == "log":
        return True
    return any(matches(attempt.branch, pattern) for pattern in settings.branches)


def earns_nights(attempt: Attempt, settings: Settings) -> bool:
    return attempt.default_branch and attempt.event in settings.nights_from


def _crashes(job: Job) -> list[Fingerprint]:
    return [crash for result in job.results for crash in result.crashes]


def _outlasts(crash: Fingerprint, result: Result, best: Job, tables: Sequence[Fuzzer]) -> bool:
    """Whether a crash of another reading stands, although the best reading of its job lacks it."""
    table = table_for_step(tables_of_job(tables, best.name), result.step)
    if table and table.ignore and best.log == "read":
        # The best reading had every other step's output, so the crash was this step's own.
        return False
    if crash.kind == "unexplained":
        # It was guessed from a step's colour. It gives way to the log, or to another crash that explains it.
        return best.log != "read" and not _crashes(best)
    if result.engine or crash.callers or crash.kind in _SANITIZERS_KINDS:
        return True
    # An uploaded input gives way only to a report. What a pattern in settings matched gives way to a better pattern.
    return bool(crash.input) and all(each.kind == "unexplained" for each in _crashes(best))


def _best_job(versions: list[tuple[Attempt, Job]], tables: Sequence[Fuzzer]) -> Job:
    """The newest reading that had the log. What an engine reported is never unsaid, so its findings keep their ids."""

    def rank(version: tuple[Attempt, Job]) -> tuple[bool, int, int, int, bytes]:
        reading, job = version
        return job.log == "read", reading.readers, reading.revision, len(_crashes(job)), _JOB.dump_json(job)

    best, *others = (job for _, job in sorted(versions, key=rank, reverse=True))
    results = list(best.results)
    known = {crash.key for crash in _crashes(best)}
    for job in others:
        for result in job.results:
            reported = [crash for crash in result.crashes if _outlasts(crash, result, best, tables)]
            if unsaid := tuple(crash for crash in reported if crash.key not in known):
                results.append(replace(result, crashes=unsaid))
                known.update(crash.key for crash in unsaid)
    return replace(best, results=tuple(results))


def settle(readings: Sequence[Attempt], tables: Sequence[Fuzzer] = ()) -> Attempt:
    """One reading from all those of an attempt, whatever the order in which they were made.

    Its format is the oldest of theirs, which tells that format 1 had the attempt.
    """
    if len(readings) == 1:
        return readings[0]
    latest = max(readings, key=lambda each: (each.finished, each.readers, each.revision, each.model_dump_json()))
    versions: dict[int, list[tuple[Attempt, Job]]] = defaultdict(list)
    for reading in readings:
        for job in reading.jobs:
            versions[job.id].append((reading, job))
    return latest.model_copy(
        update={
            "format": min(reading.format for reading in readings),
            "night": min(reading.night for reading in readings),
            "jobs": tuple(_best_job(versions[job], tables) for job in sorted(versions)),
        }
    )


def _same_report(crash: Fingerprint, candidates: list[Fingerprint], *, is_only_one: bool) -> Fingerprint | None:
    """Which of an earlier reading's crashes this is, now that it has another key."""
    for earlier in candidates:
        if earlier.signature == crash.signature:
            return earlier
    for earlier in candidates:
        if earlier.kind == crash.kind:
            return earlier
    if is_only_one and len(candidates) == 1 and candidates[0].kind != "unexplained":
        return candidates[0]
    return None


def _successors(earlier: Job, job: Job) -> dict[str, Fingerprint]:
    before = {crash.key: crash for crash in _crashes(earlier)}
    now = {crash.key: crash for crash in _crashes(job)}
    unmatched = [crash for key, crash in before.items() if key not in now]
    signatures = {crash.signature for crash in unmatched}
    # Those whose signature has not changed choose first.
    new = sorted(
        (crash for key, crash in now.items() if key not in before), key=lambda c: c.signature not in signatures
    )
    successors = {}
    for crash in (*new, *(crash for key, crash in now.items() if key in before)):
        old = before.get(crash.key) or _same_report(crash, unmatched, is_only_one=len(new) == 1)
        if not old:
            continue
        if old in unmatched:
            unmatched.remove(old)
        former: str | None = old.former_signature or old.signature
        if former == crash.signature:
            former = None
        update = {"key": old.key, "former_signature": former, "input": crash.input or old.input}
        successors[crash.key] = crash.model_copy(update=update)
    return successors


def _steps_with_output(job: Job) -> set[str]:
    """Those that were judged by more than their colour."""
    steps = set()
    for result in job.results:
        has_a_report = any(crash.kind != "unexplained" for crash in result.crashes)
        if has_a_report or result.engine not in ("", BY_EXIT_STATUS):
            steps.add(result.step)
    return steps


def _with_what_expired(earlier: Job, job: Job) -> Job:
    """A step that now shows nothing keeps its earlier results."""
    silent = {result.step for result in job.results} - _steps_with_output(job)
    expired = silent & _steps_with_output(earlier)
    if earlier.log != "read" or not expired:
        return job
    results = [result for result in job.results if result.step not in expired]
    results += (result for result in earlier.results if result.step in expired)
    unread_steps = (unread for unread in job.unread_steps if not any(matches(step, unread.step) for step in expired))
    return replace(job, results=tuple(results), unread_steps=tuple(unread_steps))


def keep_uploaded(earlier: Attempt, reading: Attempt, without_uploads: Container[int]) -> Attempt:
    """Uploads expire ahead of logs. A job that is read again without its own keeps what they had shown."""
    earlier_jobs = {job.id: job for job in earlier.jobs if job.id in without_uploads}
    jobs = (_with_what_expired(earlier_jobs[job.id], job) if job.id in earlier_jobs else job for job in reading.jobs)
    return reading.model_copy(update={"jobs": tuple(jobs)})


def carry_over(earlier: Attempt, reading: Attempt) -> tuple[Attempt, dict[str, Fingerprint]]:
    """Rule 8: a report that is read again stays the same sighting, of the same finding, whatever its new signature.

    Also gives what became of each fingerprint, by its key in `reading`.
    """
    earlier_jobs = {job.id: job for job in earlier.jobs}
    successors: dict[str, Fingerprint] = {}
    jobs = []
    for job in reading.jobs:
        if job.id in earlier_jobs:
            successors |= _successors(earlier_jobs[job.id], job)
        results = []
        for result in job.results:
            crashes = tuple(successors.get(crash.key, crash) for crash in result.crashes)
            results.append(replace(result, crashes=crashes))
        jobs.append(replace(job, results=tuple(results)))
    return reading.model_copy(update={"jobs": tuple(jobs)}), successors
