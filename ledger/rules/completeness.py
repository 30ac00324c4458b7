"""How far the evidence reaches, and what may be missing from it. Rule 20."""

from collections.abc import Iterable
from datetime import date

from ledger.model.base import READERS
from ledger.model.evidence import ListedAttempt, Lost, UnreadStep
from ledger.model.settings import Settings
from ledger.rules import unknowns
from ledger.rules.cadence import cadence
from ledger.rules.readings import attempt_key
from ledger.rules.records import DAY, Records, Run
from ledger.rules.unknowns import Unknown


def is_read_as_now(run: Run, settings: Settings) -> bool:
    return run.readers >= READERS and run.reading == settings.reading


def _read_keys(records: Records) -> set[str]:
    return {run.key for run in records.runs if run.finished}


def running(records: Records) -> list[ListedAttempt]:
    """Attempts that had not finished at the last sync."""
    if not records.checkpoint or not records.checkpoint.running:
        return []
    read = _read_keys(records)
    return [each for each in records.checkpoint.running if attempt_key(each.run, each.attempt) not in read]


def holds_what_it_saw(records: Records) -> bool:
    """Whether the runs of the last sync are here. After a switch of branches they may not be."""
    return bool(records.checkpoint and _read_keys(records).issuperset(records.checkpoint.attempts))


def synced_on(records: Records) -> date | None:
    """The last complete sync, unless settings, an upgrade or a switch of branches have changed what it had to read."""
    last = records.checkpoint
    settings = records.settings
    if not last or (last.readers, last.reading) != (READERS, settings.reading):
        return None
    if last.numbers.keys() >= set(settings.workflows) and holds_what_it_saw(records):
        return last.date
    return None


def _newest_nights(records: Records) -> dict[str, date]:
    return {run.workflow: run.night for run in records.runs if run.finished and run.earns_nights}


def reach(records: Records) -> date | None:
    """The last night known to be accounted for."""
    nights = list(_newest_nights(records).values())
    if synced := synced_on(records):
        nights.append(synced - DAY)
    return max(nights, default=None)


def _covers_yesterday(records: Records, today: date) -> bool:
    """A run of yesterday was saved by a sync of all workflows. Failing that, each one's last run must reach so far."""
    settings = records.settings
    newest = {name: night for name, night in _newest_nights(records).items() if name in settings.workflows}
    if max(synced_on(records) or date.min, max(newest.values(), default=date.min) + DAY) >= today:
        return True
    ends = [night + cadence(settings, "", [name]).every * DAY for name, night in newest.items()]
    return min(ends, default=date.min) >= today


def attempt_subject(attempt: ListedAttempt | Run) -> str:
    """What a ruling that accepts it is about."""
    return f"run {attempt.run}, attempt {attempt.attempt}"


def lost_subject(lost: Lost) -> str:
    subject = f"{lost.workflow} runs #{lost.first} to #{lost.last}"
    if lost.first == lost.last:
        subject = f"{lost.workflow} run #{lost.first}"
    if lost.attempt > 1:
        return f"{subject}, attempt {lost.attempt}"
    return subject


def unread(records: Records) -> list[ListedAttempt]:
    """Attempts that GitHub listed, and that have been neither read, lost nor accepted."""
    if not records.listed:
        return []
    read = _read_keys(records)
    gone = {(lost.workflow, lost.first, lost.attempt) for lost in records.lost}
    listed = {attempt_key(each.run, each.attempt): each for each in records.listed}
    waiting = []
    for key, each in sorted(listed.items()):
        is_accepted = attempt_subject(each) in records.rulings.accepted
        is_set_aside = is_accepted or records.settings.ignores_workflow(each.workflow)
        if key not in read and not is_set_aside and (each.workflow, each.number, each.attempt) not in gone:
            waiting.append(each)
    return waiting


def lost(records: Records) -> list[Lost]:
    """Stretches that nobody has accepted, and that no other clone has since supplied."""
    if not records.lost:
        return []
    read = {(run.workflow, run.number, run.attempt) for run in records.runs if run.finished}
    stretches = []
    for subject, each in {lost_subject(each): each for each in records.lost}.items():
        numbers = range(each.first, each.last + 1)
        is_supplied = all((each.workflow, number, each.attempt) in read for number in numbers)
        is_set_aside = subject in records.rulings.accepted or records.settings.ignores_workflow(each.workflow)
        if not is_set_aside and not is_supplied:
            stretches.append(each)
    return stretches


def with_unread_logs(records: Records) -> list[Run]:
    """Attempts with a job that finished and whose log cannot be read.

    Logs that had expired ahead of all of their workflow's readable ones are from before the ledger.
    """
    found = []
    begun: set[str] = set()
    for run in records.runs:
        is_history = run.workflow not in begun and all(each.log == "gone" for each in run.unread_logs)
        if run.unread_logs and not is_history and attempt_subject(run) not in records.rulings.accepted:
            found.append(run)
        if run.has_logs:
            begun.add(run.workflow)
    return found


def unread_steps(records: Records) -> list[tuple[str, UnreadStep]]:
    """Of each listed workflow's latest run.

    Its latest night is looked at too, since other events may run less, and so is the latest that was not cut short.
    """
    settings = records.settings
    latest: dict[tuple[str, str], Run] = {}
    for run in records.runs:
        if run.workflow in settings.workflows and run.finished and run.attempt == 1 and run.has_logs:
            latest[run.workflow, "run"] = run
            if run.earns_nights:
                latest[run.workflow, "night"] = run
            if run.earns_nights and not run.cut_short:
                latest[run.workflow, "whole night"] = run
    # A run that was read with other settings is read again, and says nothing of the present ones until then.
    current = [run for run in latest.values() if run.reading == settings.reading]
    return list(dict.fromkeys((run.workflow, step) for run in current for step in run.unread_steps))


def unlisted_workflows(records: Records, in_checkout: Iterable[str]) -> list[str]:
    """Of the workflows that fuzz, those that settings say nothing about."""
    settings = records.settings
    if not settings.repo:
        return []
    fuzzing = set(in_checkout)
    # A sync cannot read what was left unread of a workflow that is no longer listed.
    fuzzing.update(each.workflow for each in unread(records))
    if records.checkpoint:
        fuzzing.update(records.checkpoint.fuzzing_workflows)
    return sorted(fuzzing.difference(settings.workflows, settings.ignore_workflows))


def _not_synced(records: Records, today: date) -> Unknown | None:
    settings = records.settings
    if waiting := tuple(each for each in unread(records) if each.night <= today):
        return unknowns.AttemptsUnread(waiting)
    if not settings.workflows:
        return None
    if not _covers_yesterday(records, today):
        return unknowns.NotSynced(reach(records))
    if synced_on(records):
        return None
    latest = {run.workflow: run for run in records.runs}
    stale = [name for name in settings.workflows if name not in latest or not is_read_as_now(latest[name], settings)]
    if stale:
        return unknowns.NotReadAsNow(tuple(stale))
    return None


def missing(records: Records, today: date) -> list[Unknown]:
    """What the ledger itself shows to be unaccounted for."""
    found: list[Unknown] = [unknowns.RunsLost(each) for each in lost(records) if each.start <= today]
    if not_synced := _not_synced(records, today):
        found.append(not_synced)
    if runs := with_unread_logs(records):
        found.append(unknowns.LogsUnread(tuple(runs)))
    if steps := unread_steps(records):
        found.append(unknowns.StepsUnread(tuple(steps)))
    for target in records.active.values():
        if target.former_name_in_use:
            found.append(unknowns.NameReused(target.former_name_in_use, target.name))
    newest = max([records.newest_local or date.min, *(run.night for run in records.runs[-1:])])
    if newest > today:
        found.append(unknowns.DatedAfterToday(newest))
    return found
