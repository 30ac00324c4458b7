"""Loads the results that can prove a fix."""

import datetime as dt
import json
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import func
from sqlmodel import select

from ledger.model.base import WAIVERS
from ledger.rules.inquiry import CleanResult, Evidence
from ledger.rules.records import Mark
from ledger.store import rows, tables
from ledger.store.queries import Queries
from ledger.store.rows import FINDING, RESULT, SIGHTING


class Stretch(NamedTuple):
    """Some nights of one target, both ends included."""

    target: str
    first: dt.date
    last: dt.date


def unwaived_crashes(queries: Queries) -> set[tuple[str, dt.date]]:
    """Each target and night on which the default branch had a crash that is not waived."""
    waived = select(FINDING.id).where(FINDING.state.in_(WAIVERS)).correlate(None)
    merged_into_waived = select(FINDING.id).where(FINDING.duplicate_of.in_(waived))
    not_waived = (SIGHTING.finding.not_in(waived), SIGHTING.finding.not_in(merged_into_waived))
    query = select(SIGHTING.target, SIGHTING.date).where(SIGHTING.on_default_branch, *not_waived)
    return {(target, night) for target, night in queries.connection.execute(query).all()}


class CleanResults:
    """Holds what it has loaded, so it serves only until the rows change."""

    def __init__(self, queries: Queries, evidence: Evidence) -> None:
        self._queries = queries
        self._evidence = evidence
        self._in_format_1 = {(run.run, run.attempt) for run in evidence.runs if run.format == 1}

    @cached_property
    def _unwaived(self) -> set[tuple[str, dt.date]]:
        return unwaived_crashes(self._queries)

    def _night_counts(self, target: str, night: dt.date) -> bool:
        # While a target was retired it may have been a stub, whose nights prove nothing.
        if self._evidence.rulings.was_retired(target, night):
            return False
        mark = self._evidence.targets[target].mark(night)
        return mark == Mark.CLEAN or (mark == Mark.FUZZED_AND_CRASHED and (target, night) not in self._unwaived)

    def load(self, wanted: Collection[Stretch]) -> dict[Stretch, list[CleanResult]]:
        """Oldest first."""
        found: dict[Stretch, list[CleanResult]] = {stretch: [] for stretch in wanted}
        if not found:
            return found
        stretches = list(found)
        listed = func.json_each(json.dumps(stretches, default=str)).table_valued("key", "value")
        target, first, last = (func.json_extract(listed.c.value, f"$[{index}]") for index in range(3))
        columns = ("night", "commit", "workflow", "job", "seed_folders", "loaded", "max_len", "run", "attempt")
        query = rows.columns_for(tables.Result, columns).add_columns(listed.c.key).select_from(listed)
        query = query.join(rows.table_of(tables.Result), (target == RESULT.target) & RESULT.night.between(first, last))
        query = query.where(RESULT.proves).order_by(listed.c.key, RESULT.night, RESULT.position)
        for row in self._queries.connection.execute(query):
            night, commit, workflow, job, folders, loaded, max_len, run, attempt, index = row
            stretch = stretches[index]
            if self._night_counts(stretch.target, night):
                in_format_1 = (run, attempt) in self._in_format_1
                # An engine that found no file ran no seed, whatever the commit holds in its folders.
                run_folders = () if loaded == 0 else folders
                found[stretch].append(CleanResult(night, commit, (workflow, job), run_folders, max_len, in_format_1))
        return found
