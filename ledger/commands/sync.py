"""One sync, from listing to saved evidence.

Everything is first written to the cache's unsaved folder, which is all that `gate` does. `sync` then moves it under
findings/. A list of the attempts to be read is written ahead of them, so that no failure can leave a silent hole.
"""

from collections.abc import Collection
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

from sqlalchemy import func
from sqlmodel import select

from ledger.commands.learn import learn
from ledger.commands.result import CommandResult, keep_safe
from ledger.errors import CannotTell, LedgerError
from ledger.model.base import READERS
from ledger.model.evidence import Alias, Evidence, SyncCheckpoint, Unread, Visibility
from ledger.rules import completeness
from ledger.rules.records import DAY
from ledger.rules.restriction import last_said
from ledger.sources.commits import unpublished
from ledger.sources.commits.tags import released_commits
from ledger.sources.github import runs
from ledger.sources.github.client import Client
from ledger.sources.github.runs import Listing
from ledger.sources.github.shapes import Repository
from ledger.sources.sync import plan, schedules, workflows
from ledger.sources.sync.attempt import AttemptReader
from ledger.sources.sync.checks import start_checks
from ledger.sources.sync.closers import find_closers
from ledger.sources.sync.intake import WORKERS, Intake, Progress, lacking_attachments
from ledger.sources.sync.lists import settle_lists
from ledger.sources.sync.plan import Task
from ledger.sources.sync.workflow_file import FOLDER
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger
from ledger.store.rows import SIGHTING, among


@dataclass(frozen=True, slots=True)
class Options:
    save: bool = False
    reread: bool = False
    checks: bool = False  # Also ask about what will cost the streak.
    release: Collection[str] = ()  # Commits being released. Their runs count on any branch or tag.
    release_date: date = date.max  # None of those commits is older, so none of their runs is.
    progress: Progress = lambda done, total: None


@dataclass(slots=True)
class Synced:
    read: int  # How many attempts said something new.
    result: CommandResult  # With the new findings, and the files that were saved.
    problems: list[str]  # What could not be read.


def connect(ledger: Ledger) -> Client:
    if not ledger.settings.repo:
        raise LedgerError("findings/ledger.toml names no GitHub repository. Run: fuzz-ledger init --repo OWNER/NAME")
    return Client.connect(ledger.settings.repo)


def visibility_news(ledger: Ledger, repository: Repository) -> list[Visibility]:
    """Evidence of what GitHub says, unless the ledger takes it to be so already."""
    query = ledger.query
    last = last_said(query.evidence(Visibility))
    if last and last.private != repository.private:
        return [Visibility(change=last.change + 1, private=repository.private)]
    if not last and (repository.private or query.is_private()):
        return [Visibility(change=1, private=repository.private)]
    return []


def _note(ledger: Ledger, *evidence: Evidence) -> list[Path]:
    changes = Changes(ledger.workspace, saved=False)
    changes.evidence(*evidence)
    return changes.write()


def _a_sighting_of_each(ledger: Ledger) -> dict[str, str]:
    query = select(SIGHTING.finding, func.min(SIGHTING.key)).group_by(SIGHTING.finding)
    return dict(ledger.query.connection.execute(query).all())


def _keep_ids(ledger: Ledger, before: dict[str, str]) -> None:
    """An earlier sighting in another target would rename a finding that has no file yet."""
    after = _a_sighting_of_each(ledger)
    vanished = {key: finding for finding, key in before.items() if finding not in after}
    if vanished:
        still_seen = ledger.query.sightings(among(SIGHTING.key, vanished))
        _note(ledger, *(Alias(finding=vanished[each.key], sighting=each.key) for each in still_seen))


class _Reading:
    """Lists the runs and reads those that are wanted."""

    def __init__(self, ledger: Ledger, client: Client, options: Options, pool: Executor) -> None:
        self.ledger = ledger
        self.client = client
        self.options = options
        self.pool = pool
        self.before = ledger.assess()
        self.records = self.before.records
        self.last = self.records.checkpoint or SyncCheckpoint()
        self.lacking: set[str] = set()
        if options.save:
            self.lacking = lacking_attachments(ledger).difference(self.last.exhausted)
        self.wanted = plan.wanting(self.records, self.before.today) | self.lacking
        self.listings: dict[str, Listing] = {}

    @cached_property
    def repository(self) -> Repository:
        return runs.repository(self.client)

    def _back_to(self, workflow: str) -> date:
        if self.options.reread:
            return date.min
        return min(plan.back_to(self.records, workflow, self.wanted), self.options.release_date - DAY)

    def _list(self) -> Repository:
        names = self.ledger.settings.workflows
        asked = {name: self.pool.submit(runs.list_runs, self.client, name, self._back_to(name)) for name in names}
        repository = self.repository
        self.listings = {name: future.result() for name, future in asked.items()}
        has_had_runs = {run.workflow for run in self.records.runs}
        for name, listing in self.listings.items():
            if not listing.exists and not listing.runs and name not in has_had_runs:
                raise CannotTell(
                    f"{self.client.repo} has no workflow {name} on GitHub. "
                    "Push it, or correct workflows in findings/ledger.toml."
                )
        return repository

    def _released(self) -> set[str]:
        """What is saved also takes in the runs on versions' tags, so that a crash there outlives its run."""
        commits = set(self.options.release)
        if self.options.save:
            known = {run.run for run in self.records.runs}
            listed = (run for listing in self.listings.values() for run in listing.runs)
            refs = {run.head_branch for run in listed if run.head_branch and run.id not in known}
            commits |= released_commits(self.ledger.workspace.git, self.ledger.settings.repo, refs)
        return commits

    def _nights(self, tasks: list[Task]) -> dict[str, date]:
        nights = {task.key: task.known.night for task in tasks if task.known}
        return nights | schedules.nights(self.ledger.workspace, self.client, [each for each in tasks if not each.known])

    def _is_accepted_unread(self, task: Task) -> bool:
        subject = completeness.attempt_subject(task.listed(date.min))
        return task.is_new and task.finished and subject in self.records.rulings.accepted

    def _note_ahead(self, repository: Repository, tasks: list[Task], nights: dict[str, date]) -> None:
        evidence: list[Evidence] = [*visibility_news(self.ledger, repository)]
        for name, listing in self.listings.items():
            evidence += plan.lost(self.records, name, listing, self.before.today)
        if new := [task.listed(nights[task.key]) for task in reversed(tasks) if task.is_new and task.finished]:
            evidence.append(Unread(attempts=tuple(new)))
        _note(self.ledger, *evidence)

    def _checkpoint(self, every: list[Task], nights: dict[str, date], intake: Intake) -> SyncCheckpoint:
        no_longer_listed = self.wanted.difference(task.key for task in every)
        exhausted = no_longer_listed | (intake.exhausted & self.lacking)
        if not self.options.reread:
            exhausted.update(self.last.exhausted)
        numbers = {name: [run.run_number for run in listing.runs] for name, listing in self.listings.items()}
        return SyncCheckpoint(
            date=self.last.date if intake.problems else self.before.today,
            readers=self.last.readers if intake.problems else READERS,
            reading=self.last.reading if intake.problems else self.ledger.settings.reading,
            reach=max(listing.reach for listing in self.listings.values()),
            attempts=tuple(task.key for task in every if task.finished),
            running=tuple(task.listed(nights[task.key]) for task in every if not task.finished and task.key in nights),
            numbers={name: max(own, default=0) for name, own in numbers.items()},
            exhausted=tuple(sorted(exhausted)),
            warnings=self.last.warnings,
        )

    def read(self) -> Intake:
        ledger = self.ledger
        settings = ledger.settings
        in_checkout = (path.name for path in (ledger.workspace.root / FOLDER).glob("*"))
        known_files = {*settings.workflows, *settings.ignore_workflows, *in_checkout}
        on_github = self.pool.submit(workflows.fuzzing_workflows_on_github, self.client, known_files)
        repository = self._list()
        checks = []
        if self.options.checks:
            checks = start_checks(self.pool, self.client, ledger.workspace.git, self.before, self.listings)
        every = plan.tasks(self.records, repository, self.listings, self._released())
        every = [task for task in every if not self._is_accepted_unread(task)]
        tasks = [task for task in every if task.is_new]
        tasks += [task for task in every if not task.is_new and (task.key in self.wanted or self.options.reread)]
        nights = self._nights(tasks)
        about_head = None
        if self.options.save:
            newest = [task.run.head_sha for task in every[:1]]
            about_head = self.pool.submit(unpublished.ask_ahead, ledger.workspace, self.client, newest)
        must_read = {task.key for task in tasks if self.options.reread} | self.lacking
        reader = AttemptReader(self.client, settings, repository, self.pool, ledger.workspace)
        intake = Intake(ledger, reader, tasks, must_read=must_read)
        self._note_ahead(repository, tasks, nights)
        intake.read_all(nights, self.options.progress)
        update: dict[str, tuple[str, ...]] = {"fuzzing_workflows": self.last.fuzzing_workflows}
        try:
            update["fuzzing_workflows"] = tuple(on_github.result())
        except CannotTell as error:
            intake.problems.append(str(error))
        if checks:
            update["warnings"] = tuple(filter(None, (check.result() for check in checks)))
        if about_head:
            about_head.result()
        ledger.save_checkpoint(self._checkpoint(every, nights, intake).model_copy(update=update))
        return intake


def sync(ledger: Ledger, client: Client, options: Options) -> Synced:
    """Raises CannotTell if GitHub's runs cannot even be listed. Later failures are in the result."""
    if not ledger.settings.workflows:
        raise LedgerError("findings/ledger.toml lists no workflow to read. Run: fuzz-ledger init --workflow FILE")
    sightings_before = _a_sighting_of_each(ledger)
    with ThreadPoolExecutor(WORKERS) as pool:
        reading = _Reading(ledger, client, options, pool)
        intake = reading.read()
    if intake.count:
        _keep_ids(ledger, sightings_before)
    # Without them a finding only stays open, and the next sync looks again.
    with suppress(CannotTell):
        _note(ledger, *find_closers(ledger, client, reading.repository))
    learned = learn(ledger, client, saved=False)
    result = CommandResult(files=settle_lists(ledger, reading.listings, save=options.save))
    if options.save:
        keep_safe(ledger, result)
    result.findings = [name for name in ledger.assess().findings if name not in reading.before.findings]
    return Synced(intake.count, result, list(dict.fromkeys(intake.problems + learned.problems)))
