"""What settings now say of evidence that was read under others. GitHub may no longer have its logs to read again."""

from collections.abc import Sequence
from dataclasses import replace

from ledger.model.causes import Cause
from ledger.model.evidence import Attempt, Job, Result, UnreadStep
from ledger.model.settings import Fuzzer, Settings, ignores_job, matches, table_for_step


def _is_ignored(result: Result, tables: Sequence[Fuzzer]) -> bool:
    """A target's result gathers the crashes of all its steps and names only the first, so one with several stays."""
    table = table_for_step(tables, result.step)
    return bool(table and table.ignore and result.step) and len(result.crashes) <= 1


def _is_settled(unread: UnreadStep, tables: Sequence[Fuzzer]) -> bool:
    table = table_for_step([table for table in tables if matches(unread.job, table.job)], unread.step)
    if not table:
        return False
    # A step is also unread if its table has no pattern to stand in for an exit status that is hidden.
    return table.ignore or unread.cause is not Cause.STATUS_HIDDEN


def _job_under(job: Job, tables: Sequence[Fuzzer]) -> Job:
    own = [table for table in tables if matches(job.name, table.job)]
    if not own:
        return job
    if ignores_job(own):
        return replace(job, results=(), unread_steps=())
    if job.log != "read":
        # With no results, it would owe no log.
        return job
    results = tuple(result for result in job.results if not _is_ignored(result, own))
    unread_steps = tuple(unread for unread in job.unread_steps if not _is_settled(unread, own))
    if (results, unread_steps) == (job.results, job.unread_steps):
        return job
    return replace(job, results=results, unread_steps=unread_steps)


def without_ignored(attempt: Attempt, settings: Settings) -> Attempt:
    """Without the jobs and steps that tables ignore, and with no step unread that one now describes."""
    if not settings.fuzzer or attempt.event == "log":
        return attempt
    return attempt.model_copy(update={"jobs": tuple(_job_under(job, settings.fuzzer) for job in attempt.jobs)})
