"""One sync, from listing to saved evidence.

Everything is first written to the cache's unsaved folder, which is all that `gate` does. `sync` then moves it under
findings/. A list of the attempts to be read is written ahead of them, so that no failure can leave a silent hole.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from pathlib import Path

from ledger.errors import CannotTell, LedgerError
from ledger.github import logs, runs
from ledger.github.client import MOST_AT_ONCE, Client
from ledger.model.base import RESTRICTED_KINDS
from ledger.model.evidence import Alias, Attempt, Check, Listed, Lost, Unread
from ledger.rules import coverage, results
from ledger.rules.schedule import Cron, night_of
from ledger.rules.standing import Standing
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger
from ledger.store.saving import publish, save_unsaved
from ledger.sync import ancestry, health, plan
from ledger.sync.attempt import AttemptReader, Read
from ledger.sync.closers import find_closers
from ledger.sync.plan import Task


@dataclass(slots=True)
class Synced:
    standing: Standing
    read: int = 0
    new_findings: list[str] = field(default_factory=list)
    saved: list[Path] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Options:
    save: bool = False
    reread: bool = False
    health: bool = False
    progress: Callable[[int, int], None] = lambda done, total: None


class _Sync:
    def __init__(self, ledger: Ledger, client: Client, options: Options) -> None:
        self.ledger, self.workspace, self.client, self.options = ledger, ledger.workspace, client, options
        self.before = ledger.standing()
        self.records, self.result = self.before.records, Synced(self.before)
        self.exhausted = set(self.records.check.exhausted if self.records.check and not options.reread else ())
        self.details, self.inputs = ledger.stored("crashes"), ledger.stored("input")
        self.crons: Callable[[str], tuple[Cron, ...]] = cache(self._crons)

    def _crons(self, workflow: str) -> tuple[Cron, ...]:
        from ledger.sync import workflows  # YAML is only needed when there is a new run.

        found = workflows.local(self.workspace.root, workflow).get(workflow) or workflows.remote(self.client, workflow)
        return found.crons if found else ()

    def night(self, task: Task) -> date:
        if task.known:
            return task.known.night
        return night_of(task.run.created_at, self.crons(task.workflow) if task.run.event == "schedule" else ())

    def lacking(self) -> set[str]:
        """Attempts with a sighting whose text or input is not on this machine."""
        if not self.options.save:
            return set()
        absent = (each for each in self.records.history.sightings if self.absent(each.key, each.kind) - self.exhausted)
        return {results.attempt_key(each.run or 0, each.attempt) for each in absent} - self.exhausted

    def absent(self, key: str, kind: str) -> set[str]:
        text = set() if key in self.details else {f"{key} text"}
        return text if key in self.inputs or kind == "unexplained" else text | {f"{key} input"}

    def keep(self, task: Task, read: Read) -> None:
        changes, attempt = Changes(self.workspace, saved=False), read.attempt
        for each in read.found:
            key = each.seen.key
            changes.crash(
                each.seen, None if key in self.details else each.details, None if key in self.inputs else each.data
            )
            self.details.setdefault(key, "")
            self.inputs |= {key: ""} if each.data is not None else {}
            if each.expiry and each.seen.kind in RESTRICTED_KINDS and not attempt.private:
                changes.evidence(each.expiry)
        if task.is_new:
            if attempt.finished or any(result.named != "none" for job in attempt.jobs for result in job.results):
                changes.evidence(attempt)
                self.result.read += 1
        elif revised := self.revised(attempt):
            changes.evidence(revised)
            self.result.read += 1
        changes.write()
        self.result.problems += [read.problem] if read.problem else []
        if read.final:
            known = (each for each in self.records.history.sightings if each.key.startswith(f"{task.key}-"))
            for key, kind in (
                *((each.key, each.kind) for each in known),
                *((each.seen.key, each.seen.kind) for each in read.found),
            ):
                self.exhausted |= self.absent(key, kind)

    def revised(self, attempt: Attempt) -> Attempt | None:
        """A further reading, if it says anything new."""
        earlier = [
            each
            for each in self.ledger.load(Attempt, "runs", attempt.commit)
            if (each.run, each.attempt) == (attempt.run, attempt.attempt)
        ]
        revised = attempt.model_copy(update={"revision": attempt.revision + 1})
        (old,), (new,) = results.settle(earlier), results.settle([*earlier, revised])
        return revised if (old.jobs, old.reading) != (new.jobs, new.reading) else None

    def read_all(self, reader: AttemptReader, tasks: list[Task], lacking: set[str]) -> None:
        def read(task: Task, night: date) -> Read | None:
            known = task.known
            only_missing = known and not (
                task.is_new
                or self.options.reread
                or task.key in lacking
                or known.reading != self.records.settings.reading
            )
            if (
                known
                and only_missing
                and all(logs.job_log(self.client, job, lambda _: None) == "missing" for job in known.missing_logs)
            ):
                return None
            return reader.read(task, night)

        # Downloads from the storage host do not count against the API's limit, so more attempts than that are in hand.
        pool = ThreadPoolExecutor(MOST_AT_ONCE + 4)
        try:
            futures = {pool.submit(read, task, self.night(task)): task for task in tasks}
            for done, future in enumerate(as_completed(futures), 1):
                try:
                    if found := future.result():
                        self.keep(futures[future], found)
                except CannotTell as error:
                    self.result.problems.append(str(error))
                self.options.progress(done, len(tasks))
        except BaseException:
            self.client.halt("The sync was interrupted.")
            raise
        finally:
            pool.shutdown(cancel_futures=True)

    def settle_lists(self, standing: Standing, listings: dict[str, runs.Listing]) -> None:
        """Lists of unread and lost runs are notes to self, not evidence: they go when they are no longer true."""
        with self.workspace.locked():
            changes, waiting = Changes(self.workspace, saved=False), coverage.unread(standing.records)
            current = {path.name for path in changes.evidence(Unread(attempts=tuple(waiting)))} if waiting else set()
            changes.write()
            # Another sync may have written a list since, and that one must stay.
            lists = zip(self.ledger.paths("unread"), self.ledger.load(Unread, "unread"), strict=True)
            stale = [
                path
                for path, each in lists
                if path.name not in current and set(each.attempts) <= set(standing.records.listed)
            ]
            for path, lost in zip(self.ledger.paths("lost"), self.ledger.load(Lost, "lost"), strict=True):
                numbers = (
                    {run.run_number for run in listings[lost.workflow].runs} if lost.workflow in listings else set()
                )
                stale += [path] if all(number in numbers for number in range(lost.first, lost.last + 1)) else []
            for path in stale:
                self.workspace.unsaved.joinpath(*path.parts[-3:]).unlink(missing_ok=True)
            if self.options.save:
                self.result.saved += save_unsaved(self.workspace)
                for path in stale:
                    path.unlink(missing_ok=True)

    def keep_ids(self, after: Standing) -> bool:
        """An earlier sighting in another target would rename a finding that has no file yet."""
        changes, seen = (
            Changes(self.workspace, saved=False),
            {each.key for finding in after.findings.values() for each in finding.own},
        )
        for name, finding in self.before.findings.items():
            if name not in after.findings and finding.own and finding.own[0].key in seen:
                changes.evidence(Alias(finding=name, sighting=finding.own[0].key))
        return bool(changes.write())

    def run(self, pool: ThreadPoolExecutor) -> Synced:
        settings, result, today = self.records.settings, self.result, self.workspace.today
        lacking = self.lacking()
        wanted = lacking | plan.wanting(self.records)
        asked = {
            name: pool.submit(
                runs.list_runs,
                self.client,
                name,
                date.min if self.options.reread else plan.back_to(self.records, name, wanted),
            )
            for name in settings.workflows
        }
        repository = runs.repository(self.client)
        listings = {name: future.result() for name, future in asked.items()}
        checks = [
            pool.submit(health.schedule_warning, self.client, name)
            for name in settings.workflows
            if self.options.health
        ]
        checks += (
            [pool.submit(health.retention_warning, self.client, settings, list(listings.values()), today)]
            if checks
            else []
        )
        listed = {name: plan.tasks(self.records, repository, name, listing) for name, listing in listings.items()}
        every = sorted((task for own in listed.values() for task in own), key=lambda task: task.run.created_at)
        accepted = self.records.ruled("accept")
        todo = [task for task in every if task.is_new or task.key in wanted or self.options.reread]
        new = {
            task.key: Listed(
                workflow=task.workflow,
                run=task.run.id,
                attempt=task.attempt,
                number=task.run.run_number,
                night=self.night(task),
            )
            for task in todo
            if task.is_new and task.finished
        }
        todo = [task for task in todo if task.key not in new or coverage.unread_subject(new[task.key]) not in accepted]
        changes = Changes(self.workspace, saved=False)
        changes.evidence(
            *(lost for name, listing in listings.items() for lost in plan.lost(self.records, name, listing, today))
        )
        changes.evidence(*([Unread(attempts=tuple(new.values()))] if new else []))
        changes.write()
        self.read_all(AttemptReader(self.client, settings, repository, pool), todo, lacking)

        keys, last = {task.key for task in every}, self.records.check
        skipped = new.keys() - {task.key for task in todo}
        check = Check(
            date=(last.date if last else date.min) if result.problems else today,
            private=repository.private,
            reach=max(listing.reach for listing in listings.values()),
            attempts=tuple(task.key for task in every if task.finished and task.key not in skipped),
            numbers={name: plan.seen_up_to(listing, listed[name]) for name, listing in listings.items()},
            exhausted=tuple(sorted((self.exhausted - keys) | (wanted - keys))),
            warnings=tuple(filter(None, (check.result() for check in checks)))
            if checks
            else last.warnings
            if last
            else (),
        )
        self.workspace.write({self.workspace.cache / "check.json": check.model_dump_json().encode()})
        after = self.ledger.standing()
        after = self.ledger.standing() if self.keep_ids(after) else after
        learned, problems = ancestry.learn(after, self.workspace.git, self.client)
        changes = Changes(self.workspace, saved=False)
        changes.evidence(*learned, *(find_closers(after, self.client) if self.options.save else ()))
        changes.write()
        self.settle_lists(after, listings)
        result.standing = self.ledger.standing()
        if self.options.save:
            result.saved += publish(self.ledger, result.standing)
        result.problems = list(dict.fromkeys(result.problems + problems))
        result.new_findings = [name for name in result.standing.findings if name not in self.before.findings]
        return result


def connect(ledger: Ledger) -> Client:
    if not ledger.settings.repo:
        raise LedgerError("findings/ledger.toml names no GitHub repository. Run: fuzz-ledger init --repo OWNER/NAME")
    return Client.connect(ledger.settings.repo)


def sync(ledger: Ledger, client: Client, options: Options) -> Synced:
    """Raises CannotTell if GitHub's runs cannot even be listed.

    Later failures are in the result, with all that was read.
    """
    if not ledger.settings.workflows:
        raise LedgerError("findings/ledger.toml lists no workflow to read. Run: fuzz-ledger init --workflow FILE")
    with ThreadPoolExecutor(MOST_AT_ONCE + 4) as pool:
        return _Sync(ledger, client, options).run(pool)
