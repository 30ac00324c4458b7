"""Derives the rows of runs, results, nights and targets, from the first night that has changed."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import func
from sqlmodel import select

from ledger.model.evidence import Attempt
from ledger.rules import readings
from ledger.rules.history import Hindsight, History
from ledger.rules.ignoring import without_ignored
from ledger.rules.names import TargetResult
from ledger.rules.nights import NightJudge, targets_of
from ledger.rules.records import Mark, Night, Target
from ledger.rules.rulings import Rulings
from ledger.rules.runs import run_of, sightings_of
from ledger.store import rows, tables
from ledger.store.documents import Document
from ledger.store.follow import News
from ledger.store.queries import Queries
from ledger.store.rows import DOCUMENT, MEMO, NIGHT, NULL, RESULT, RUN, SIGHTING, among

# The history is kept after each of these last nights, which re-runs and late logs change, and after each month's
# first. Judging starts again from the latest that is older than the change.
KEPT_HISTORIES = dt.timedelta(days=7)
FIRST_NIGHTS = 14
_HISTORY = "history after "
_HINDSIGHT = "hindsight"


@dataclass(slots=True)
class NightsChanged:
    since: dt.date
    findings: set[str] = field(default_factory=set)  # Those that had sightings on the nights judged again.
    has_sightings: bool = False  # Those nights had any, before or after.
    targets_changed: bool = False  # A target or a job came or went.


@cache
def _json_form(kind: type[Any]) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def first_changed_night(queries: Queries, news: News) -> dt.date | None:
    changed = news.of_kind("runs")
    if not changed:
        return None
    # Another reading of the same attempt may have put it on an earlier night.
    same_attempts = (DOCUMENT.kind == "runs", among(DOCUMENT.key, {document.key for document in changed}))
    earliest = queries.connection.scalar(select(func.min(DOCUMENT.date)).where(*same_attempts))
    return min(filter(None, (earliest, *(document.date for document in changed))))


def _attempts_by_night(queries: Queries, since: dt.date) -> Iterator[tuple[dt.date, list[Attempt]]]:
    """Reads one night's files at a time."""
    settings = queries.settings
    recent = select(DOCUMENT.key).where(DOCUMENT.kind == "runs", DOCUMENT.date >= since)
    by_attempt: dict[str, list[Document]] = defaultdict(list)
    for document in queries.documents(DOCUMENT.kind == "runs", DOCUMENT.key.in_(recent)):
        by_attempt[document.key].append(document)
    by_night: dict[dt.date, list[list[Document]]] = defaultdict(list)
    for own in by_attempt.values():
        by_night[min(document.date or since for document in own)].append(own)
    for night in sorted(night for night in by_night if night >= since):
        settled = [readings.settle(list(map(queries.read_attempt, own)), settings.fuzzer) for own in by_night[night]]
        ours = [without_ignored(attempt, settings) for attempt in settled if readings.crashes_count(attempt, settings)]
        yield night, sorted(ours, key=lambda attempt: (attempt.run, attempt.attempt))


def _result_row(night: str, position: int, each: TargetResult, earns_nights: bool, *, timed: bool) -> tuple[Any, ...]:
    attempt = each.attempt
    job = each.job
    result = each.result
    return (
        night,
        position,
        attempt.run,
        attempt.attempt,
        attempt.workflow,
        each.job_name,
        job.id,
        int(job.ended.timestamp()) if timed else NULL,
        each.target,
        job.commit or attempt.commit,
        int(earns_nights),
        each.outcome,
        result.cause or NULL,
        each.shortfall or NULL,
        int(each.counted),
        int(each.proves),
        result.engine,
        result.seconds,
        result.executions,
        result.coverage,
        result.start_coverage,
        result.loaded,
        result.kept,
        rows.json_list(result.seed_folders),
        NULL if result.max_len is None else result.max_len,
    )


def _night_row(night: str, each: Night) -> tuple[Any, ...]:
    return (
        night,
        each.target,
        str(each.mark),
        each.run,
        each.attempt,
        each.job,
        each.seconds,
        each.min_seconds,
        each.cause or NULL,
        each.shortfall or NULL,
        each.reason,
    )


class _Deriver:
    def __init__(self, queries: Queries, rulings: Rulings) -> None:
        self.queries = queries
        self.connection = queries.connection
        self.rulings = rulings
        self.newest = self.connection.scalar(select(func.max(DOCUMENT.date)).where(DOCUMENT.kind == "runs"))

    def _resume(self, before: dt.date) -> tuple[History, dt.date]:
        """The latest history from before that night, and the night from which it goes on."""
        is_history = MEMO.name.startswith(_HISTORY)
        rows.delete(self.connection, tables.Memo, is_history, MEMO.name >= f"{_HISTORY}{before}")
        query = select(MEMO.name, MEMO.value).where(is_history).order_by(MEMO.name.desc()).limit(1)
        for name, value in self.connection.execute(query).all():
            night = dt.date.fromisoformat(name.removeprefix(_HISTORY))
            return _json_form(History).validate_json(value), night + dt.timedelta(days=1)
        return History(), dt.date.min

    def _keep(self, night: dt.date, history: History) -> None:
        if night.day == 1 or self.newest - night <= KEPT_HISTORIES:
            rows.set_memo(self.connection, f"{_HISTORY}{night}", _json_form(History).dump_json(history).decode())

    def _prune(self) -> None:
        if self.newest:
            is_old = MEMO.name.between(_HISTORY, f"{_HISTORY}{self.newest - 2 * KEPT_HISTORIES}")
            rows.delete(self.connection, tables.Memo, is_old, ~MEMO.name.endswith("-01"))

    def _forget(self, since: dt.date, changed: NightsChanged) -> None:
        in_ci = (SIGHTING.source == "ci", SIGHTING.date >= since)
        changed.findings.update(self.connection.scalars(select(SIGHTING.finding).where(*in_ci)))
        changed.has_sightings |= bool(changed.findings)
        rows.delete(self.connection, tables.Sighting, *in_ci)
        rows.delete(self.connection, tables.Run, RUN.night >= since)
        rows.delete(self.connection, tables.Result, RESULT.night >= since)
        rows.delete(self.connection, tables.Night, NIGHT.night >= since)

    def _judge_night(
        self,
        judge: NightJudge,
        night: dt.date,
        attempts: list[Attempt],
        marks: dict[str, str],
        changed: NightsChanged,
    ) -> None:
        results, nights = judge.judge(night, attempts)
        runs = {id(attempt): run_of(attempt, self.queries.settings, judge.history.names) for attempt in attempts}
        day = night.isoformat()
        timed = bool(self.queries.settings.criteria.campaign)
        result_rows = [
            _result_row(day, position, each, runs[id(each.attempt)].earns_nights, timed=timed)
            for position, each in enumerate(results)
        ]
        sightings = [sighting for each in results if each.crashes for sighting in sightings_of(each)]
        rows.insert_records(self.connection, tables.Run, runs.values())
        rows.insert(self.connection, tables.Result, result_rows)
        # In the order of their key, they are quicker to insert.
        rows.insert(self.connection, tables.Night, sorted(_night_row(day, each) for each in nights))
        rows.insert_records(self.connection, tables.Sighting, sightings)
        changed.has_sightings |= bool(sightings)
        for each in nights:
            index = (night - judge.history.targets[each.target].first).days
            marks[each.target] = marks.get(each.target, "").ljust(index, Mark.NO_RESULT) + each.mark

    def derive(self, changed: NightsChanged, hindsight: Hindsight) -> Hindsight:
        """Gives what the nights, once judged, show in hindsight."""
        history, since = self._resume(changed.since)
        changed.since = since
        self._forget(since, changed)
        before = rows.targets(self.connection)
        marks = {}
        for name in history.targets:
            kept = (since - before[name].first).days
            marks[name] = before[name].marks[:kept].rstrip(Mark.NO_RESULT)
        judge = NightJudge(self.queries.settings, self.rulings, history, hindsight)
        is_afresh = since == dt.date.min
        with rows.indexed_afterwards(self.connection, tables.Result) if is_afresh else nullcontext():
            for night, attempts in _attempts_by_night(self.queries, since):
                self._judge_night(judge, night, attempts, marks, changed)
                self._keep(night, history)
        self._prune()
        targets = targets_of(self.queries.settings, history, marks)
        changed.targets_changed |= _roster(targets) != _roster(list(before.values()))
        rows.delete(self.connection, tables.Target)
        rows.insert_records(self.connection, tables.Target, targets)
        return history.hindsight()


def _roster(targets: list[Target]) -> set[tuple[str, str, str]]:
    return {(target.name, job.workflow, job.name) for target in targets if target.is_real for job in target.jobs}


def _likely_hindsight(queries: Queries, rulings: Rulings) -> Hindsight:
    """What it was last time. Failing that, the first weeks nearly always show it, which saves judging years twice."""
    if kept := rows.memo(queries.connection, _HINDSIGHT):
        return TypeAdapter(Hindsight).validate_json(kept)
    judge = NightJudge(queries.settings, rulings, History(), Hindsight())
    for night, attempts in islice(_attempts_by_night(queries, dt.date.min), FIRST_NIGHTS):
        judge.judge(night, attempts)
    return judge.history.hindsight()


def derive_nights(queries: Queries, rulings: Rulings, since: dt.date) -> NightsChanged:
    deriver = _Deriver(queries, rulings)
    changed = NightsChanged(since)
    hindsight = _likely_hindsight(queries, rulings)
    # Names can change the bars, but nothing changes the names, so a third time settles it.
    for _ in range(3):
        shown = deriver.derive(changed, hindsight)
        if shown == hindsight:
            break
        hindsight = shown
        changed.since = dt.date.min
    rows.set_memo(queries.connection, _HINDSIGHT, _json_form(Hindsight).dump_json(hindsight).decode())
    return changed
