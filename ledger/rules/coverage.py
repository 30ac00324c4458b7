"""Rule 20: how far the evidence reaches, and what may be missing from it."""

from dataclasses import dataclass
from datetime import date, timedelta

from ledger.model.evidence import Listed, Lost
from ledger.rules.history import cadence
from ledger.rules.records import Records
from ledger.rules.results import attempt_key
from ledger.text import plural, some

DAY = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class Doubt:
    what: str
    remedy: str = ""


def read_keys(records: Records) -> set[str]:
    return {visit.key for visit in records.history.visits if visit.finished}


def running(records: Records) -> list[Listed]:
    """Attempts that had not finished at the last sync."""
    done = read_keys(records) if records.check and records.check.running else set()
    return [
        each
        for each in (records.check.running if records.check else ())
        if attempt_key(each.run, each.attempt) not in done
    ]


def synced_on(records: Records) -> date | None:
    """The last complete sync, unless settings or a switch of branches have since changed what it had to read."""
    check, settings = records.check, records.settings
    same_job = check and check.numbers.keys() >= set(settings.workflows) and check.reading == settings.reading
    return check.date if check and same_job and read_keys(records).issuperset(check.attempts) else None


def reach(records: Records) -> date | None:
    """The last night known to be accounted for."""
    synced = synced_on(records)
    nights = [visit.night for visit in records.history.visits if visit.finished and visit.earns][-1:]
    return max([*nights, *([synced - DAY] if synced else [])], default=None)


def _never_read(records: Records) -> list[str]:
    """Workflows that no sync has read under the present settings."""
    latest = {visit.workflow: visit.reading for visit in records.history.visits}
    return [name for name in records.settings.workflows if latest.get(name) != records.settings.reading]


def _covers_yesterday(records: Records, today: date) -> bool:
    """Any run of yesterday was saved by a sync of all workflows.

    Failing that, each one's last run must reach so far.
    """
    settings = records.settings
    newest = {visit.workflow: visit.night for visit in records.history.visits if visit.finished and visit.earns}
    ends = (newest[name] + cadence(settings, "", {name})[0] * DAY for name in settings.workflows if name in newest)
    return (reach(records) or date.min) >= today - DAY or min(ends, default=date.min) >= today


def unread_subject(listed: Listed) -> str:
    return f"run {listed.run}, attempt {listed.attempt}"


def unread(records: Records) -> list[Listed]:
    done, accepted = read_keys(records), records.ruled("accept")
    gone = {(lost.workflow, lost.first, lost.attempt) for lost in records.lost}
    waiting = {attempt_key(each.run, each.attempt): each for each in records.listed}
    return [
        each
        for key, each in sorted(waiting.items())
        if key not in done
        and unread_subject(each) not in accepted
        and (each.workflow, each.number, each.attempt) not in gone
    ]


def lost_subject(lost: Lost) -> str:
    numbers = f"run #{lost.first}" if lost.first == lost.last else f"runs #{lost.first} to #{lost.last}"
    return f"{lost.workflow} {numbers}" + (f", attempt {lost.attempt}" if lost.attempt > 1 else "")


def lost(records: Records) -> list[Lost]:
    """Stretches that nobody has accepted, and that no other clone has since supplied."""
    if not records.lost:
        return []
    read = {
        (visit.workflow, visit.number, visit.key.partition("-")[2])
        for visit in records.history.visits
        if visit.finished
    }
    accepted = records.ruled("accept")
    return [
        each
        for each in {lost_subject(each): each for each in records.lost}.values()
        if lost_subject(each) not in accepted
        and any((each.workflow, number, str(each.attempt)) not in read for number in range(each.first, each.last + 1))
    ]


def doubts(records: Records, today: date) -> list[Doubt]:
    """Each of these keeps the gate from passing."""
    found = [
        Doubt(
            f"GitHub deleted {lost_subject(each)} ({each.start} to {each.end}) unread, so a crash may be lost",
            'fuzz-ledger accept --reason "WHY NO CRASH WAS LOST"',
        )
        for each in lost(records)
        if each.start <= today
    ]
    if waiting := [each for each in unread(records) if each.night <= today]:
        runs = some(dict.fromkeys(each.run for each in waiting))
        found.append(Doubt(f"{plural(len(waiting), 'attempt')} could not be read yet (run {runs})", "fuzz-ledger sync"))
    elif records.settings.workflows and (synced := synced_on(records) or date.min) < today:
        if not (last := reach(records)):
            found.append(Doubt("nothing is synced yet", "fuzz-ledger sync"))
        elif not _covers_yesterday(records, today):
            found.append(Doubt(f"nights after {last} are not synced", "fuzz-ledger sync"))
        elif synced == date.min and (names := _never_read(records)):
            found.append(Doubt(f"{some(names)} has not been read with these settings", "fuzz-ledger sync"))
    return found
