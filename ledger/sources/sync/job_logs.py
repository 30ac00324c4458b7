"""Gets an attempt's jobs and their logs: two requests, as long as the archive of logs has them all."""

from collections.abc import Callable, Collection
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import IO

from ledger.logs.read import read_log
from ledger.logs.scan import LogTooLarge
from ledger.logs.steps import LogState
from ledger.logs.transcript import Section
from ledger.sources.github import logs, shapes
from ledger.sources.github.client import Client
from ledger.sources.github.runs import executed_jobs


@dataclass(frozen=True, slots=True)
class Output:
    state: LogState = "read"
    sections: list[Section] = field(default_factory=list)  # Of a log that is too large, those before the limit.


def fetch(
    client: Client,
    pool: Executor,
    run: shapes.Run,
    attempt: int,
    patterns: Callable[[shapes.Job], Collection[str]],
    *,
    finished: bool,
) -> list[tuple[shapes.Job, Output]]:
    """Each job that has ended. `patterns` gives those of settings, which are looked for as a job's log is read."""

    def read(job: shapes.Job, stream: IO[bytes]) -> Output:
        try:
            return Output("read", read_log(stream, patterns(job)))
        except LogTooLarge as error:
            return Output("too-large", error.sections)

    def on_its_own(job: shapes.Job) -> Output:
        found = logs.job_log(client, job.id, lambda stream: read(job, stream))
        return Output(found) if isinstance(found, str) else found

    listing = pool.submit(executed_jobs, client, run, attempt)
    archive = logs.fetch_archive(client, run.id, attempt) if finished else None
    outputs: dict[int, Output] = {}
    try:
        jobs = [job for job in listing.result() if finished or job.status == "completed"]
        ran = [job for job in jobs if not job.never_ran]
        if archive == "gone":
            outputs = {job.id: Output("gone") for job in ran}
        elif archive:
            outputs = logs.from_archive(archive, ran, read)
    finally:
        if archive and archive != "gone":
            archive.close()
    rest = [job for job in ran if job.id not in outputs]
    for job, output in zip(rest, pool.map(on_its_own, rest), strict=True):
        outputs[job.id] = output
    return [(job, outputs.get(job.id, Output())) for job in jobs]
