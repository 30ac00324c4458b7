"""Decides from GitHub's listing what to read, and notices what is no longer there to read. Rules 6 and 20."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import pairwise

from ledger.model.evidence import ListedAttempt, Lost
from ledger.model.settings import Settings, matches
from ledger.rules import completeness, records
from ledger.rules.readings import attempt_key
from ledger.rules.records import DAY, Records
from ledger.sources.github.runs import Listing
from ledger.sources.github.shapes import Repository, Run

RERUN_WINDOW = timedelta(days=32)
BELIEVE_NO_JOBS_AFTER = timedelta(days=7)


@dataclass(frozen=True, slots=True)
class Task:
    """An attempt to read."""

    workflow: str
    run: Run
    attempt: int
    known: records.Run | None = None  # What the ledger has of it.
    default_branch: bool = True
    on_release: bool = False
    is_overtaken: bool = False  # A later run of its workflow has finished.

    @property
    def key(self) -> str:
        return attempt_key(self.run.id, self.attempt)

    @property
    def finished(self) -> bool:
        return self.attempt < self.run.run_attempt or self.run.status == "completed"

    @property
    def is_new(self) -> bool:
        return not (self.known and self.known.finished)

    def listed(self, night: date) -> ListedAttempt:
        run = self.run
        return ListedAttempt(
            workflow=self.workflow, run=run.id, attempt=self.attempt, number=run.run_number, night=night
        )


def _is_ours(run: Run, repository: Repository) -> bool:
    """A fork's pull request carries the fork's branch name, and a comment's run that of the default branch."""
    if not run.head_repository or run.head_repository.id != repository.id:
        return False
    return not run.event.startswith(("pull_request", "merge_group")) and not run.event.endswith("_comment")


def _is_listed_branch(run: Run, settings: Settings) -> bool:
    return any(matches(run.head_branch or "", pattern) for pattern in settings.branches)


def counts(run: Run, repository: Repository, settings: Settings) -> bool:
    """By the default branch's present name."""
    is_default = run.event == "schedule" or run.head_branch == repository.default_branch
    return _is_ours(run, repository) and (is_default or _is_listed_branch(run, settings))


class DefaultBranches:
    """A schedule runs on the default branch of its day, which tells what that was called before a rename."""

    def __init__(self, repository: Repository, listings: Iterable[Listing]) -> None:
        self.present = repository.default_branch
        self.until: dict[str | None, datetime] = {}
        scheduled = (run for listing in listings for run in listing.runs if run.event == "schedule")
        for run in sorted(scheduled, key=lambda run: run.created_at):
            self.until[run.head_branch] = run.created_at + DAY

    def include(self, run: Run) -> bool:
        if run.head_branch == self.present:
            return True
        return run.head_branch in self.until and run.created_at <= self.until[run.head_branch]


def tasks(
    stored: Records, repository: Repository, listings: dict[str, Listing], release: Collection[str] = ()
) -> list[Task]:
    """Every attempt that counts, newest first, since those decide the verdict if the rate limit cuts a sync short."""
    known = {run.key: run for run in stored.runs}
    default_branches = DefaultBranches(repository, listings.values())
    found = []
    for workflow, listing in listings.items():
        last_finished = max((run.run_number for run in listing.runs if run.status == "completed"), default=0)
        for run in listing.runs:
            if not _is_ours(run, repository):
                continue
            for attempt in range(1, run.run_attempt + 1):
                earlier = known.get(attempt_key(run.id, attempt))
                is_default = default_branches.include(run) or bool(earlier and earlier.default_branch)
                is_listed = is_default or _is_listed_branch(run, stored.settings)
                if is_listed or earlier or run.head_sha in release:
                    task = Task(
                        workflow,
                        run,
                        attempt,
                        earlier,
                        default_branch=is_default,
                        on_release=not is_listed,
                        is_overtaken=run.run_number < last_finished,
                    )
                    found.append(task)
    return sorted(found, key=lambda task: (task.run.created_at, task.run.id, task.attempt), reverse=True)


def _could_be_read_better(run: records.Run, stored: Records, today: date) -> bool:
    if not run.finished or run.awaits_inputs or not completeness.is_read_as_now(run, stored.settings):
        return True
    if not run.has_jobs:
        return today - run.night < BELIEVE_NO_JOBS_AFTER
    is_accepted = completeness.attempt_subject(run) in stored.rulings.accepted
    return not is_accepted and any(each.log == "missing" for each in run.unread_logs)


def wanting(stored: Records, today: date) -> set[str]:
    """Attempts that were read, and are worth reading again."""
    wanted = {run.key for run in stored.runs if run.event != "log" and _could_be_read_better(run, stored, today)}
    if stored.checkpoint:
        wanted.difference_update(stored.checkpoint.exhausted)
    return wanted


def back_to(stored: Records, workflow: str, wanted: set[str]) -> date:
    """How far the listing must go. Whatever changed since the newest saved run was created within a month before it."""
    runs = [run for run in stored.runs if run.workflow == workflow]
    if not runs or not completeness.is_read_as_now(runs[-1], stored.settings):
        return date.min
    dates = [runs[-1].night - RERUN_WINDOW]
    dates += [each.night for each in completeness.unread(stored) if each.workflow == workflow]
    dates += [run.night for run in runs if run.key in wanted]
    return min(dates) - DAY


def _deleted_while_waiting(stored: Records, workflow: str, listing: Listing) -> Iterator[Lost]:
    numbers = {run.run_number for run in listing.runs}
    waiting: list[ListedAttempt | records.Run] = [run for run in stored.runs if not run.finished]
    waiting += completeness.unread(stored) + completeness.running(stored)
    for each in waiting:
        if each.workflow == workflow and each.number not in numbers and each.night >= listing.reach:
            number = each.number
            yield Lost(
                workflow=workflow, first=number, last=number, attempt=each.attempt, start=each.night, end=each.night
            )


def _newest_number(stored: Records, workflow: str) -> tuple[int, date] | None:
    """The highest run number that is accounted for, and its night."""
    known = [(run.number, run.night) for run in stored.runs if run.workflow == workflow]
    known += [(each.number, each.night) for each in completeness.unread(stored) if each.workflow == workflow]
    known += [(each.last, each.end) for each in stored.lost if each.workflow == workflow]
    checkpoint = stored.checkpoint
    if checkpoint and checkpoint.date and checkpoint.numbers.get(workflow) and completeness.holds_what_it_saw(stored):
        # That sync saw every number up to this one, pull requests included.
        night = max((night for _, night in known), default=checkpoint.date)
        known.append((checkpoint.numbers[workflow], night))
    return max(known, default=None)


def lost(stored: Records, workflow: str, listing: Listing, today: date) -> Iterator[Lost]:
    """A hole in the run numbers is the only trace that a deleted run leaves."""
    yield from _deleted_while_waiting(stored, workflow, listing)
    newest = _newest_number(stored, workflow)
    numbers = sorted((run.run_number, run.created_at.date()) for run in listing.runs)
    # What was deleted before the first sync is history, unless it may have been on a night that the clock needs.
    history_ends = today - timedelta(weeks=stored.settings.weeks)
    if newest:
        numbers = [newest, *(each for each in numbers if each[0] > newest[0])]
        history_ends = date.min
    for (before, start), (after, end) in pairwise(numbers):
        if after > before + 1 and end > history_ends:
            yield Lost(workflow=workflow, first=before + 1, last=after - 1, start=min(start, today), end=end)
