"""One sync, from listing to saved evidence.

Everything is first written to the cache's unsaved folder, which is all that `gate` does. `sync` then moves it under
findings/. A list of the attempts to be read is written ahead of them, so that no failure can leave a silent hole.
"""

from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from ledger.errors import LedgerError
from ledger.model.evidence import Alias, Evidence, SyncCheckpoint, Unread
from ledger.rules import coverage
from ledger.rules.standing import Standing
from ledger.sources.github import runs
from ledger.sources.github.client import Client
from ledger.sources.sync import ancestry, health, plan, schedules
from ledger.sources.sync.attempt import AttemptReader
from ledger.sources.sync.closers import find_closers
from ledger.sources.sync.intake import WORKERS, Intake
from ledger.sources.sync.lists import settle_lists
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger
from ledger.store.saving import publish


@dataclass(slots=True)
class Synced:
    standing: Standing
    read: int
    new_findings: list[str]
    saved: list[Path]
    problems: list[str]


@dataclass(slots=True)
class Options:
    save: bool = False
    reread: bool = False
    health: bool = False
    progress: Callable[[int, int], None] = lambda done, total: None


def _keep_ids(ledger: Ledger, before: Standing) -> Standing:
    """An earlier sighting in another target would rename a finding that has no file yet."""
    after, changes = ledger.standing(), Changes(ledger.workspace, saved=False)
    seen = {each.key for finding in after.findings.values() for each in finding.own}
    for name, finding in before.findings.items():
        if name not in after.findings and finding.own and finding.own[0].key in seen:
            changes.evidence(Alias(finding=name, sighting=finding.own[0].key))
    return ledger.standing() if changes.write() else after


def _note(ledger: Ledger, *evidence: Evidence) -> list[Path]:
    changes = Changes(ledger.workspace, saved=False)
    changes.evidence(*evidence)
    return changes.write()


def _read_runs(
    ledger: Ledger, client: Client, options: Options, before: Standing, pool: Executor
) -> tuple[dict[str, runs.Listing], Intake]:
    workspace, records, settings, today = ledger.workspace, before.records, ledger.settings, before.today
    intake = Intake(ledger, before, reread=options.reread)
    wanted = plan.wanting(records, today) | (intake.lacking() if options.save else set())
    reach = {name: date.min if options.reread else plan.back_to(records, name, wanted) for name in settings.workflows}
    asked = {name: pool.submit(runs.list_runs, client, name, back_to) for name, back_to in reach.items()}
    repository = runs.repository(client)
    listings = {name: future.result() for name, future in asked.items()}
    checks = health.ask(pool, client, settings, list(listings.values()), today) if options.health else []
    checks += health.ask_about_fixes(pool, client, workspace.git, before) if options.health else []

    every = [task for name, listing in listings.items() for task in plan.tasks(records, repository, name, listing)]
    every.sort(key=lambda task: task.run.created_at)
    todo = [task for task in every if task.is_new or task.key in wanted or options.reread]
    nights, accepted = schedules.nights(workspace, client, todo), records.ruled("accept")
    new = {task.key: task.listed(nights[task.key]) for task in todo if task.is_new and task.finished}
    skipped = {key for key, listed in new.items() if coverage.unread_subject(listed) in accepted}
    lost = [each for name, listing in listings.items() for each in plan.lost(records, name, listing, today)]
    unread = [Unread(attempts=tuple(new.values()))] if new else []
    _note(ledger, *records.visibility_news(private=repository.private), *lost, *unread)
    reader = AttemptReader(client, settings, repository, pool)
    intake.read_all(reader, [task for task in todo if task.key not in skipped], nights, options.progress)

    keys, last = {task.key for task in every}, records.check or SyncCheckpoint()
    check = SyncCheckpoint(
        date=last.date if intake.problems else today,
        reading=settings.reading,
        reach=max(listing.reach for listing in listings.values()),
        attempts=tuple(task.key for task in every if task.finished and task.key not in skipped),
        running=tuple(task.listed(nights[task.key]) for task in todo if not task.finished),
        numbers={name: max((run.run_number for run in each.runs), default=0) for name, each in listings.items()},
        exhausted=tuple(sorted((intake.exhausted | wanted) - keys)),
        warnings=tuple(filter(None, (each.result() for each in checks))) if checks else last.warnings,
    )
    workspace.write({workspace.cache / "check.json": check.model_dump_json().encode()})
    return listings, intake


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
    before = ledger.standing()
    with ThreadPoolExecutor(WORKERS) as pool:
        listings, intake = _read_runs(ledger, client, options, before, pool)
    after = _keep_ids(ledger, before)
    learned, problems = ancestry.learn(after, ledger.workspace.git, client)
    _note(ledger, *learned, *(find_closers(after, client) if options.save else ()))
    saved = settle_lists(ledger, after.records, listings, save=options.save)
    standing = ledger.standing()
    saved += publish(ledger, standing) if options.save else []
    new = [name for name in standing.findings if name not in before.findings]
    return Synced(standing, intake.count, new, saved, list(dict.fromkeys(intake.problems + problems)))
