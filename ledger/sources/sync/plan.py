"""Decides from GitHub's listing what to read, and notices what is no longer there to read. Rules 6 and 20."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise

from ledger.model.evidence import Listed, Lost
from ledger.model.settings import Settings, matches
from ledger.rules import coverage
from ledger.rules.history import Visit
from ledger.rules.records import Records
from ledger.rules.results import attempt_key
from ledger.sources.github.runs import Listing
from ledger.sources.github.shapes import Repository, Run

RERUN_WINDOW = timedelta(days=32)


@dataclass(frozen=True, slots=True)
class Task:
    workflow: str
    run: Run
    attempt: int
    known: Visit | None

    @property
    def key(self) -> str:
        return attempt_key(self.run.id, self.attempt)

    @property
    def finished(self) -> bool:
        return self.attempt < self.run.run_attempt or self.run.status == "completed"

    def listed(self, night: date) -> Listed:
        return Listed(
            workflow=self.workflow, run=self.run.id, attempt=self.attempt, number=self.run.run_number, night=night
        )

    @property
    def is_new(self) -> bool:
        return not (self.known and self.known.finished)


def counts(run: Run, repository: Repository, settings: Settings) -> bool:
    """A fork's pull request carries the fork's branch name, which may well be "main"."""
    ours = run.head_repository is not None and run.head_repository.id == repository.id
    listed = run.head_branch == repository.default_branch or any(
        matches(run.head_branch or "", each) for each in settings.branches
    )
    return ours and listed and not run.event.startswith(("pull_request", "merge_group"))


def back_to(records: Records, workflow: str, wanted: set[str]) -> date:
    """How far the listing must go. Whatever changed since the newest saved run was created within a month before it."""
    visits = [visit for visit in records.history.visits if visit.workflow == workflow]
    if not visits or visits[-1].reading != records.settings.reading:
        return date.min
    dates = [visits[-1].night - RERUN_WINDOW]
    dates += [each.night for each in coverage.unread(records) if each.workflow == workflow]
    dates += [visit.night for visit in visits if visit.key in wanted]
    return min(dates) - timedelta(days=1)


def wanting(records: Records, today: date) -> set[str]:
    """Attempts that were read, but could be read better. A run with no job is believed after a week."""
    gone, reading = set(records.check.exhausted if records.check else ()), records.settings.reading
    return {
        visit.key
        for visit in records.history.visits
        if not visit.finished
        or visit.missing_logs
        or visit.reading != reading
        or (visit.empty and (today - visit.night).days < 7)
    } - gone


def tasks(records: Records, repository: Repository, workflow: str, listing: Listing) -> list[Task]:
    """Every attempt that counts, oldest first, since those are the first to be deleted."""
    known = {visit.key: visit for visit in records.history.visits}
    return [
        Task(workflow, run, attempt, known.get(attempt_key(run.id, attempt)))
        for run in sorted(listing.runs, key=lambda run: (run.created_at, run.id))
        if counts(run, repository, records.settings)
        for attempt in range(1, run.run_attempt + 1)
    ]


def lost(records: Records, workflow: str, listing: Listing, today: date) -> Iterator[Lost]:
    """A hole in the run numbers is the only trace that a deleted run leaves."""
    visits = [visit for visit in records.history.visits if visit.workflow == workflow]
    waiting = [each for each in coverage.unread(records) if each.workflow == workflow]
    listed = {run.run_number: run.created_at.date() for run in listing.runs}
    unfinished = [
        (visit.number, int(visit.key.partition("-")[2]), visit.night) for visit in visits if not visit.finished
    ]
    running = [each for each in coverage.running(records) if each.workflow == workflow]
    for number, attempt, night in (
        *unfinished,
        *((each.number, each.attempt, each.night) for each in waiting + running),
    ):
        if number not in listed and night >= listing.reach:
            yield Lost(workflow=workflow, first=number, last=number, attempt=attempt, start=night, end=night)
    known = [(each.number, each.night) for each in visits] + [(each.number, each.night) for each in waiting]
    known += [(each.last, each.end) for each in records.lost if each.workflow == workflow]
    if records.check and (synced := coverage.synced_on(records)) and records.check.numbers.get(workflow):
        # That sync saw every number up to this one, pull requests included.
        known.append((records.check.numbers[workflow], max((night for _, night in known), default=synced)))
    if known:
        newest = max(known)
        later = sorted(pair for pair in listed.items() if pair[0] > newest[0])
        for (before, start), (after, end) in pairwise([newest, *later]):
            if after > before + 1:
                yield Lost(workflow=workflow, first=before + 1, last=after - 1, start=min(start, today), end=end)
