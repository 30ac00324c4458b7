"""Reads one attempt of a run into evidence."""

from concurrent.futures import Executor
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from typing import IO

from ledger.errors import CannotTell
from ledger.logs.crash import Crash
from ledger.logs.job import read_job
from ledger.logs.outcome import Reading
from ledger.logs.read import read_log
from ledger.logs.signature import fingerprint
from ledger.logs.steps import Listed, Step, align
from ledger.logs.transcript import Section
from ledger.model.evidence import Attempt, Details, Expiry, Fingerprint, Job, Result
from ledger.model.settings import Settings, matches
from ledger.sources.github import logs, shapes
from ledger.sources.github.artifacts import Artifacts
from ledger.sources.github.client import Client, Halted
from ledger.sources.github.runs import executed_jobs
from ledger.sources.sync.plan import Task
from ledger.sources.sync.uploads import add_uploaded_output

ARCHIVING = timedelta(minutes=15)


@dataclass(slots=True)
class Found:
    seen: Fingerprint
    target: str
    details: Details
    data: bytes | None = None
    expiry: Expiry | None = None


@dataclass(slots=True)
class Read:
    attempt: Attempt
    found: list[Found] = field(default_factory=list)
    problem: str | None = None  # An input could not be fetched this time.
    final: bool = False  # Asking GitHub again would bring nothing more.


def _steps(job: shapes.Job, sections: list[Section]) -> list[Step]:
    listed = [
        Listed(
            step.name,
            step.conclusion,
            *(moment.timestamp() if moment else None for moment in (step.started_at, step.completed_at)),
        )
        for step in job.steps or ()
    ]
    return align(sections, listed, job.conclusion)


def fetch_inputs(artifacts: Artifacts, found: list[Found]) -> None:
    alone = len({each.target for each in found}) == 1
    for each in (each for each in found if each.seen.kind != "unexplained"):
        if name := each.details.input_name:
            match = artifacts.named_input(name, each.target)
        else:
            # With several crashes and no names, there is no telling which file is whose.
            only = sum(other.target == each.target and other.seen.kind == each.seen.kind for other in found) == 1
            match = artifacts.unnamed_input(each.seen.kind, each.target, alone=alone) if only else None
        if match:
            each.data, expires = match[0], match[1].expires_at
            each.expiry = Expiry(sighting=each.seen.key, expires=expires.date()) if expires else None


class AttemptReader:
    def __init__(self, client: Client, settings: Settings, repository: shapes.Repository, pool: Executor) -> None:
        """`pool` runs single downloads, and so must not be the one that runs `read`."""
        self.client, self.settings, self.repository, self.pool = client, settings, repository, pool

    def _read_log(self, job: shapes.Job, stream: IO[bytes]) -> list[Section]:
        rules = (rule for rule in self.settings.fuzzer if matches(job.name, rule.job))
        return read_log(stream, {pattern for rule in rules for pattern in (rule.clean, rule.crash) if pattern})

    def _logs(self, task: Task) -> list[tuple[shapes.Job, list[Section] | logs.Absent]]:
        listing = self.pool.submit(executed_jobs, self.client, task.run, task.attempt)
        archive = logs.fetch_archive(self.client, task.run.id, task.attempt) if task.finished else None
        found: dict[int, list[Section] | logs.Absent] = {}
        try:
            every = listing.result()
            jobs = [job for job in every if job.status == "completed" or task.finished]
            ran = [job for job in jobs if job.conclusion != "skipped" and (job.steps or job.conclusion != "cancelled")]
            if archive == "gone":
                found = dict.fromkeys((job.id for job in ran), "gone")
            elif archive and ran:
                found.update(logs.from_archive(archive, ran, self._read_log))
        finally:
            if archive and archive != "gone":
                archive.close()

        def single(job: shapes.Job) -> list[Section] | logs.Absent:
            return logs.job_log(self.client, job.id, lambda stream: self._read_log(job, stream))

        rest = [job for job in ran if job.id not in found]
        found.update(zip((job.id for job in rest), self.pool.map(single, rest), strict=True))
        return [(job, found.get(job.id, [])) for job in jobs]

    def _result(self, task: Task, job: shapes.Job, reading: Reading, found: dict[str, Found]) -> Result:
        def sighting(crash: Crash) -> Fingerprint:
            occasion = (
                f"{job.id} {reading.step} {reading.target}"
                if crash.kind == "unexplained"
                else f"{job.id} {reading.place}"
            )
            each = fingerprint(crash, reading.target, task.run.head_sha, occasion, task.key)
            if reading.named != "none":
                details = Details(
                    sighting=each.key,
                    title=crash.title,
                    excerpt=crash.excerpt,
                    engine=crash.engine or reading.engine,
                    input_name=crash.input_name,
                )
                found.setdefault(each.key, Found(each, reading.target, details, crash.data))
            return each

        crashes = {each.key: each for each in map(sighting, reading.crashes)}
        return Result(
            target=reading.target,
            outcome=reading.outcome,
            named=reading.named,
            scope=reading.scope,
            step=reading.step,
            engine=reading.engine,
            reason=reading.reason,
            seconds=int(reading.seconds),
            executions=reading.executions,
            coverage=reading.coverage,
            crashes=tuple(crashes.values()),
            patterns=reading.patterns,
        )

    def read(self, task: Task, night: date) -> Read:
        run, found, jobs = task.run, dict[str, Found](), []
        logged = self._logs(task)
        for job, log in logged:
            age = datetime.now(UTC) - (job.completed_at or run.created_at)
            # Green can hide a crash, and in a few minutes the log will say.
            if log == "missing" and job.conclusion == "success" and timedelta(0) <= age < ARCHIVING:
                raise CannotTell(f"GitHub has not stored the logs of run {run.id} yet. Try again in a few minutes.")
        steps = [(job, _steps(job, [] if isinstance(log, str) else log)) for job, log in logged]
        with Artifacts(self.client, run.id) as artifacts:
            ruled = {job.id for job, _ in steps if any(matches(job.name, rule.job) for rule in self.settings.fuzzer)}
            add_uploaded_output(artifacts, steps, ruled)
            for (job, log), (_, own) in zip(logged, steps, strict=True):
                state = log if isinstance(log, str) else "read"
                readings = read_job(job.name, job.conclusion, own, self.settings.fuzzer, state)
                results = tuple(self._result(task, job, reading, found) for reading in readings)
                jobs.append(
                    Job(id=job.id, name=job.name, ended=job.completed_at or run.created_at, log=state, results=results)
                )
            attempt = Attempt(
                workflow=task.workflow,
                run=run.id,
                attempt=task.attempt,
                number=run.run_number,
                url=run.html_url + (f"/attempts/{task.attempt}" if task.attempt > 1 else ""),
                event=run.event,
                branch=run.head_branch or "",
                default_branch=run.head_branch == self.repository.default_branch,
                commit=run.head_sha,
                night=night,
                finished=task.finished,
                reading=self.settings.reading,
                revision=task.known.revision if task.known else 0,
                jobs=tuple(jobs),
            )
            read = Read(attempt, list(found.values()))
            try:
                fetch_inputs(artifacts, read.found)
                read.final = task.finished and not artifacts.withheld and all(job.log != "missing" for job in jobs)
            except Halted:
                raise
            except CannotTell as error:
                read.problem = None if all(each.data is not None for each in read.found) else str(error)
            return read
