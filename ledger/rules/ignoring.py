"""What settings now say of evidence that was read under others. GitHub may no longer have its logs to read again."""

from collections.abc import Sequence
from dataclasses import replace

from ledger.model.causes import Cause
from ledger.model.evidence import Attempt, Job, UnreadStep
from ledger.model.settings import Fuzzer, Settings, ignores_job, table_for_step, tables_of_job


def _is_settled(unread: UnreadStep, tables: Sequence[Fuzzer]) -> bool:
    table = table_for_step(tables_of_job(tables, unread.job), unread.step)
    if not table:
        return False
    # A step is also unread if its table has no pattern to stand in for an exit status that is hidden.
    return table.ignore or unread.cause is not Cause.STATUS_HIDDEN


def _job_under(job: Job, tables: Sequence[Fuzzer]) -> Job:
    if ignores_job(tables_of_job(tables, job.name)):
        return replace(job, results=(), unread_steps=())
    if not job.unread_steps:
        return job
    return replace(job, unread_steps=tuple(unread for unread in job.unread_steps if not _is_settled(unread, tables)))


def without_ignored(attempt: Attempt, settings: Settings) -> Attempt:
    """Without the jobs that tables ignore, and with no step unread that one now describes.

    An ignored step's results stay until its log is read again, since a target's result takes in all its steps.
    """
    if not settings.fuzzer or attempt.event == "log":
        return attempt
    return attempt.model_copy(update={"jobs": tuple(_job_under(job, settings.fuzzer) for job in attempt.jobs)})
