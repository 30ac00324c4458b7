"""Brings the derived rows up to date with the news, and touches no more of them than the news can change."""

import datetime as dt
from collections.abc import Collection

from sqlalchemy import ColumnElement, bindparam, func, or_
from sqlmodel import select

from ledger.model.evidence import Alias, LocalSighting
from ledger.rules import grouping
from ledger.rules.grouping import Grouping
from ledger.rules.records import Finding, Mark, Sighting
from ledger.rules.rulings import Rulings
from ledger.rules.runs import local_sighting
from ledger.store import rows, tables
from ledger.store.clean_results import unwaived_crashes
from ledger.store.derive_nights import NightsChanged, derive_nights, first_changed_night
from ledger.store.follow import News
from ledger.store.judging import Judging
from ledger.store.queries import Queries
from ledger.store.rows import FILE, FINDING, SIGHTING, TARGET, among
from ledger.text import digest

# Evidence of these kinds can change any finding. There is little of it.
_BEARS_ON_ALL = ("ruling", "visibility", "rounds", "campaigns", "merges", "reverts", "fixes", "issues")
# A new fact of these kinds only ever answers a question that some finding had.
_ANSWERS = ("ancestry", "seeds", "lines")
_FROM_ROUNDS = SIGHTING.source.startswith("round ")


def group(queries: Queries) -> tuple[list[Sighting], Grouping]:
    sightings = rows.sightings(queries.connection, ~_FROM_ROUNDS)
    targets = rows.targets(queries.connection, TARGET.is_real)
    return sightings, grouping.group(sightings, queries.pins(), queries.evidence(Alias), targets)


def _regroup(queries: Queries) -> set[str]:
    """Gives the findings that gained or lost a sighting."""
    sightings, grouped = group(queries)
    moved = [sighting for sighting in sightings if sighting.finding != grouped.findings[sighting.key]]
    if moved:
        update = rows.table_of(tables.Sighting).update().where(SIGHTING.key == bindparam("moved"))
        values = [{"moved": sighting.key, "finding": grouped.findings[sighting.key]} for sighting in moved]
        queries.connection.execute(update, values)
    return {name for sighting in moved for name in (sighting.finding, grouped.findings[sighting.key])}


def _has_changed(queries: Queries, memo: str, value: str) -> bool:
    """Since this was last asked."""
    if rows.memo(queries.connection, memo) == value:
        return False
    rows.set_memo(queries.connection, memo, value)
    return True


def _pins_changed(queries: Queries) -> bool:
    """A further decision or a note does not change which sightings a finding's file claims."""
    pin = func.json_array(FILE.finding, FILE.signature, FILE.sightings, FILE.traits)
    pins = queries.connection.scalars(select(pin).where(~FILE.is_private).order_by(FILE.path))
    return _has_changed(queries, "pins", digest(*pins, size=24))


def _replace_local_sightings(queries: Queries, rulings: Rulings) -> set[str]:
    are_local = (SIGHTING.source != "ci", ~_FROM_ROUNDS)
    had_them = set(queries.connection.scalars(select(SIGHTING.finding).where(*are_local)))
    rows.delete(queries.connection, tables.Sighting, *are_local)
    sightings = [local_sighting(each, rulings) for each in queries.evidence(LocalSighting)]
    rows.insert_records(queries.connection, tables.Sighting, sightings)
    return had_them


def _findings(queries: Queries, *conditions: ColumnElement[bool]) -> set[str]:
    return set(queries.connection.scalars(select(FINDING.id).where(*conditions)))


def _every_finding(queries: Queries) -> set[str]:
    names = select(FINDING.id).union(select(FILE.finding), select(SIGHTING.finding))
    return set(queries.connection.scalars(names))


def _judge(queries: Queries, names: Collection[str]) -> set[str]:
    """With them go the families that they have been in. Gives all whose rows were replaced."""
    connection = queries.connection
    were_in = connection.scalars(select(FINDING.duplicate_of).where(among(FINDING.id, names))).all()
    heads = {*names, *filter(None, were_in)}
    stale = heads | _findings(queries, among(FINDING.duplicate_of, heads))
    judged: list[Finding] = []
    from_rounds: list[Sighting] = []
    for family, judgement in Judging(queries).judge(stale):
        judged += (judgement.original, *judgement.duplicates)
        from_rounds += (sighting for sighting in family.sightings if sighting.is_from_a_round)
    stale.update(finding.id for finding in judged)
    rows.delete(connection, tables.Finding, among(FINDING.id, stale))
    rows.insert_records(connection, tables.Finding, judged)
    rows.delete(connection, tables.Sighting, _FROM_ROUNDS, among(SIGHTING.finding, stale))
    rows.insert_records(connection, tables.Sighting, from_rounds)
    return stale


def _waived_nights(queries: Queries) -> set[tuple[str, dt.date]]:
    """Nights that had a crash and can prove a fix all the same."""
    targets = rows.targets(queries.connection, TARGET.marks.regexp_match(Mark.FUZZED_AND_CRASHED))
    crashed = {
        (name, target.first + dt.timedelta(days=index))
        for name, target in targets.items()
        for index, mark in enumerate(target.marks)
        if mark == Mark.FUZZED_AND_CRASHED
    }
    if not crashed:
        return set()
    return crashed - unwaived_crashes(queries)


def _basis(queries: Queries, rulings: Rulings) -> str:
    """What every night depends on."""
    about_nights = [each.model_dump_json() for each in rulings.all if each.action in ("rename", "accept-level")]
    return digest(queries.settings.model_dump_json(), *about_nights, size=24)


def _touched_by(queries: Queries, news: News, nights: NightsChanged | None) -> set[str]:
    """Findings that the news bears on other than through their sightings."""
    names = {document.key for document in news.of_kind("finding", "replays")}
    if inputs := {document.key for document in news.of_kind("input")}:
        names.update(queries.connection.scalars(select(SIGHTING.finding).where(among(SIGHTING.key, inputs))))
    if nights:
        names |= _findings(queries, FINDING.last_needed >= nights.since)
    if news.of_kind(*_ANSWERS):
        names |= _findings(queries, or_(FINDING.has_questions, FINDING.state == "verifying"))
    return names


def _touched_by_others(queries: Queries) -> set[str]:
    """Findings that a change in other findings' files or sightings can bear on."""
    connection = queries.connection
    judging = Judging(queries)
    # An original may have come or gone.
    merged = connection.execute(select(FINDING.id, FINDING.duplicate_of).where(FINDING.duplicate_of.is_not(None)))
    names = {name for name, _ in set(map(tuple, merged)) ^ judging.originals.items()}
    # A split makes waivers stricter.
    if _has_changed(queries, "contested", digest(*sorted(judging.contested))):
        names |= _every_finding(queries)
    # One finding's seeds can leave a round with no difference that another's could be.
    without_seeds = FINDING.id.in_(select(FILE.finding).where(~FILE.has_seeds))
    return names | _findings(queries, FINDING.kind == "difference", without_seeds)


def _bears_on_all(news: News, nights: NightsChanged | None) -> bool:
    lost_a_fact = any(document.kind in _ANSWERS for document in news.removed)
    return bool(news.of_kind(*_BEARS_ON_ALL) or lost_a_fact or (nights and nights.targets_changed))


def derive(queries: Queries, news: News) -> set[str]:
    """Gives the findings whose rows may have changed."""
    rulings = queries.rulings()
    from_scratch = _has_changed(queries, "basis", _basis(queries, rulings))
    if not from_scratch and not news.added and not news.removed:
        return set()
    waived_nights = _waived_nights(queries)
    was_private = queries.is_private()

    since = dt.date.min if from_scratch else first_changed_night(queries, news)
    nights = None
    stale: set[str] = set()
    if since:
        nights = derive_nights(queries, rulings, since)
        stale |= nights.findings
    if from_scratch or news.of_kind("sightings"):
        stale |= _replace_local_sightings(queries, rulings)
    has_other_sightings = from_scratch or news.of_kind("sightings", "ids") or (nights and nights.has_sightings)
    if has_other_sightings or news.of_kind("finding"):
        if _pins_changed(queries) or has_other_sightings:
            stale |= _regroup(queries)
        stale |= _touched_by_others(queries)

    if from_scratch or _bears_on_all(news, nights) or was_private != queries.is_private():
        stale |= _every_finding(queries)
    stale |= _touched_by(queries, news, nights)
    if not stale:
        return stale
    judged = _judge(queries, stale)
    # Giving or losing a waiver decides whether a crash's night can prove another finding's fix.
    if changed := waived_nights ^ _waived_nights(queries):
        judged |= _judge(queries, _findings(queries, FINDING.last_needed >= min(night for _, night in changed)))
    return judged
