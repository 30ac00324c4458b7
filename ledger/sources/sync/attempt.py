"""Reads one attempt of a run into evidence."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from typing import Protocol

from ledger.errors import CannotTell
from ledger.logs.checkout import checkout_of
from ledger.logs.custom import patterns_of
from ledger.logs.job import read_job
from ledger.logs.outcome import Reading
from ledger.logs.pairing import Listed, pair
from ledger.logs.seeds import in_repository
from ledger.logs.siblings import name_repeated_reports, show_lone_replays
from ledger.logs.sightings import Found, result_of, sightings
from ledger.logs.steps import JobLog
from ledger.logs.unread import widened, with_wildcards
from ledger.model.base import READERS
from ledger.model.causes import Cause
from ledger.model.evidence import Attempt, Job, UnreadStep
from ledger.model.settings import Settings, tables_of_job
from ledger.sources.github import shapes
from ledger.sources.github.artifacts import Artifacts
from ledger.sources.github.client import Client
from ledger.sources.sync import job_logs
from ledger.sources.sync.definitions import Definitions
from ledger.sources.sync.inputs import Input, named_input, unnamed_input
from ledger.sources.sync.uploads import Uploader, add_uploaded, reports_only
from ledger.store.workspace import Workspace

ARCHIVING = timedelta(minutes=15)  # How long after a job's end GitHub may still be storing its log.
SHORTEST_TIME_LIMIT = timedelta(minutes=1)
LEEWAY = timedelta(seconds=2)  # GitHub gives a job's times to the second.
_FAILED = ("failure", "cancelled", "timed_out")


class Task(Protocol):
    """An attempt to read."""

    @property
    def workflow(self) -> str: ...
    @property
    def run(self) -> shapes.Run: ...
    @property
    def attempt(self) -> int: ...
    @property
    def key(self) -> str: ...
    @property
    def finished(self) -> bool: ...


@dataclass(slots=True)
class Read:
    attempt: Attempt
    found: list[Found] = field(default_factory=list)
    problem: str | None = None  # An input could not be fetched this time.
    final: bool = False  # Asking GitHub again would bring nothing more.
    without_uploads: set[int] = field(default_factory=set)  # Jobs whose output may be in uploads, and none had any.


def _timestamp(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None


def _listed(step: shapes.Step) -> Listed:
    return Listed(step.name, step.conclusion, _timestamp(step.started_at), _timestamp(step.completed_at))


def _wait_for_logs(run: shapes.Run, outputs: Sequence[tuple[shapes.Job, job_logs.Output]]) -> None:
    """Green can hide a crash, and in a few minutes the log will say."""
    for job, output in outputs:
        age = datetime.now(UTC) - (job.completed_at or run.created_at)
        if output.state == "missing" and job.conclusion == "success" and timedelta(0) <= age < ARCHIVING:
            raise CannotTell(f"GitHub has not stored the logs of run {run.id} yet. Try again in a few minutes.")


def _input_of(artifacts: Artifacts, found: Found, everything: Sequence[Found]) -> Input | None:
    kind = found.fingerprint.kind
    if kind == "unexplained":
        return None
    if found.details.input_name:
        return named_input(artifacts, found.details.input_name, found.target)
    # With several crashes and no names, there is no telling which file is whose.
    alike = [other for other in everything if other.target == found.target and other.fingerprint.kind == kind]
    if len(alike) > 1:
        return None
    alone = all(other.target == found.target for other in everything)
    return unnamed_input(artifacts, kind, found.target, alone=alone)


def _fetch_inputs(artifacts: Artifacts, everything: Sequence[Found]) -> str | None:
    """What kept an input from being fetched, if anything did. The crash is evidence all the same."""
    try:
        for found in everything:
            if fetched := _input_of(artifacts, found, everything):
                found.keep(fetched.data)
    except CannotTell as error:
        if any(found.data is None for found in everything):
            return str(error)
    return None


def _not_meant_by(unread: UnreadStep, own: Uploader, jobs: Sequence[Uploader]) -> list[tuple[str, str]]:
    """The jobs and steps that a table for this step must leave alone."""
    others = [(own.log.name, step.name) for step in own.log.steps if step.name != unread.step]
    for job in jobs:
        alike = {each.step for each in job.reading.unread if each.target == unread.target}
        different = {each.step for each in job.reading.unread} | {each.step for each in job.reading.readings}
        others += [(job.log.name, step) for step in different - alike if step]
    return others


class AttemptReader:
    def __init__(
        self,
        client: Client,
        settings: Settings,
        repository: shapes.Repository,
        pool: Executor,
        workspace: Workspace | None = None,
    ) -> None:
        """`pool` runs single downloads, and so must not be the one that runs `read`."""
        self.client = client
        self.settings = settings
        self.repository = repository
        self.pool = pool
        self.definitions = Definitions(client, workspace)
        self.exact_definitions = Definitions(client, workspace, exact=True)

    def read(self, task: Task, night: date) -> Read:
        run = task.run
        outputs = job_logs.fetch(self.client, self.pool, run, task.attempt, self._patterns, finished=task.finished)
        _wait_for_logs(run, outputs)
        run_failed = any(job.conclusion in _FAILED for job, _ in outputs)
        jobs = [self._first_reading(task, job, output, run_failed=run_failed) for job, output in outputs]
        with Artifacts(self.client, run.id) as artifacts:
            add_uploaded(artifacts, jobs)
            for job in jobs:
                if job.changed:
                    job.reading = read_job(job.log, self.settings.fuzzer, self.repository.full_name)
            readings = [reading for job in jobs for reading in job.reading.readings]
            name_repeated_reports(readings)
            if task.attempt == 1:
                show_lone_replays(readings)
            found_by_job = {job: self._sightings(task, job) for job in jobs}
            everything = [found for of_job in found_by_job.values() for own in of_job for found in own]
            problem = _fetch_inputs(artifacts, everything)
        attempt = Attempt(
            workflow=task.workflow,
            run=run.id,
            attempt=task.attempt,
            number=run.run_number,
            url=run.url_of(task.attempt),
            event=run.event,
            branch=run.head_branch or "",
            default_branch=run.head_branch == self.repository.default_branch,
            commit=run.head_sha,
            night=night,
            finished=task.finished,
            readers=READERS,
            reading=self.settings.reading,
            jobs=tuple(self._evidence(task, job, found_by_job[job], jobs) for job in jobs),
        )
        more_may_come = problem or artifacts.withheld or any(job.log == "missing" for job in attempt.jobs)
        without_uploads = {job.listed.id for job in jobs if job.reading.may_rest_on_uploads and not job.changed}
        return Read(attempt, everything, problem, task.finished and not more_may_come, without_uploads)

    def _patterns(self, job: shapes.Job) -> frozenset[str]:
        return patterns_of(tables_of_job(self.settings.fuzzer, job.name))

    def _timed_out(self, task: Task, job: shapes.Job) -> bool:
        """A job over its timeout-minutes ends as "cancelled", and its log may not say why."""
        if job.conclusion != "cancelled" or job.never_ran or not job.started_at or not job.completed_at:
            return False
        lasted = job.completed_at - job.started_at
        if lasted < SHORTEST_TIME_LIMIT - LEEWAY:
            return False
        # The limit may have been raised since. That costs a request, so it is asked last.
        for definitions in (self.definitions, self.exact_definitions):
            defined = definitions.job(task.workflow, task.run.head_sha, job.name)
            if defined and defined.timeout_minutes and lasted >= timedelta(minutes=defined.timeout_minutes) - LEEWAY:
                return True
        return False

    def _first_reading(self, task: Task, job: shapes.Job, output: job_logs.Output, *, run_failed: bool) -> Uploader:
        listed = [_listed(step) for step in job.steps or ()]
        if output.state == "read":
            steps = pair(output.sections, listed, job.conclusion, job_timed_out=self._timed_out(task, job))
        else:
            runs = [run for section in output.sections for run in section.runs]
            steps = [*pair([], listed, job.conclusion), reports_only(runs)]
        log = JobLog(job.name, job.conclusion, steps, output.state, job.runner_lost, run_failed)
        return Uploader(job, log, read_job(log, self.settings.fuzzer, self.repository.full_name), self._patterns(job))

    @staticmethod
    def _sightings(task: Task, job: Uploader) -> list[list[Found]]:
        """For each of the job's readings."""
        return [sightings(reading, job.listed.id, task.run.head_sha, task.key) for reading in job.reading.readings]

    def _evidence(self, task: Task, job: Uploader, found: list[list[Found]], jobs: Sequence[Uploader]) -> Job:
        readings = job.reading.readings
        fuzzing_steps = {reading.step for reading in readings if reading.engine}
        checkout = checkout_of(job.log, fuzzing_steps, {self.repository.full_name.lower(), self.client.repo.lower()})
        results = [
            result_of(reading, own, self._seed_folders(task, job, reading, checkout.path))
            for reading, own in zip(readings, found, strict=True)
        ]
        return Job(
            id=job.listed.id,
            name=job.listed.name,
            ended=job.listed.completed_at or task.run.created_at,
            log=job.log.log,
            runner_lost=job.log.runner_lost,
            commit=checkout.commit if checkout.commit != task.run.head_sha else None,
            results=tuple(results),
            unread_steps=tuple(self._lasting(task, unread, job, jobs) for unread in job.reading.unread),
        )

    def _seed_folders(self, task: Task, job: Uploader, reading: Reading, checkout: str) -> tuple[str, ...]:
        if not reading.seed_folders:
            return ()
        start = self.definitions.working_directory(task.workflow, task.run.head_sha, job.log.name, reading.step)
        return in_repository(reading.seed_folders, start, checkout)

    def _lasting(self, task: Task, unread: UnreadStep, job: Uploader, jobs: Sequence[Uploader]) -> UnreadStep:
        """With wildcards for what varies, as far as they take in no other step."""
        if unread.cause is Cause.STATUS_HIDDEN:
            return unread  # It has the patterns of the table that it is to replace.
        job_title = unread.job
        step_title = unread.step
        if defined := self.definitions.job(task.workflow, task.run.head_sha, job_title):
            job_title = defined.title.steady(job_title)
            if step := defined.step(step_title):
                step_title = step.title.steady(step_title)
        choices = [
            (with_wildcards(job_title), with_wildcards(step_title)),
            (job_title, with_wildcards(step_title)),
            (with_wildcards(job_title), step_title),
            (job_title, step_title),
        ]
        return widened(unread, choices, _not_meant_by(unread, job, jobs))
