"""Records to rows and back, in bulk. Going through one object a row would be ten times slower."""

import datetime as dt
import json
import math
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from functools import cache
from itertools import chain
from operator import attrgetter
from types import NoneType
from typing import Any

from pydantic_core import to_json
from sqlalchemy import ColumnElement, Connection, Select, Table, func
from sqlmodel import SQLModel, select

from ledger.model.evidence import UnreadStep
from ledger.rules import records
from ledger.store import tables


@cache  # Most rows repeat one of a few lists.
def json_list(values: tuple[Any, ...]) -> str:
    return to_json(values).decode()


sqlite3.register_adapter(tuple, json_list)
sqlite3.register_adapter(dt.date, cache(dt.date.isoformat))
# sqlite3 can store these as they are, but looks for an adapter first, and takes longest if there is none.
sqlite3.register_adapter(bool, int)
sqlite3.register_adapter(NoneType, cache(lambda nothing: nothing))

# SQLite stores this float as NULL. Even an adapter takes longer than storing a value, so the two large tables are given
# plain ints, floats and strings, which need none.
NULL = math.nan
# Starting and ending a statement is a fifth of the cost of a row.
ROWS_AT_ONCE = 20


@cache
def table_of(model: type[SQLModel]) -> Table:
    return SQLModel.metadata.tables[str(model.__tablename__)]


# The columns of each table. Building a query from these does not wake the ORM, which costs more than most queries.
DOCUMENT = table_of(tables.Document).c
FILE = table_of(tables.FindingFile).c
DECISION = table_of(tables.Decision).c
RUN = table_of(tables.Run).c
RESULT = table_of(tables.Result).c
NIGHT = table_of(tables.Night).c
TARGET = table_of(tables.Target).c
SIGHTING = table_of(tables.Sighting).c
FINDING = table_of(tables.Finding).c
MEMO = table_of(tables.Memo).c


def among(column: ColumnElement[Any], values: Collection[str]) -> ColumnElement[bool]:
    """`IN`, for any number of values."""
    listed = func.json_each(json.dumps(list(values))).table_valued("value")
    return column.in_(select(listed.c.value))


@cache
def _insertion(model: type[SQLModel], count: int) -> str:
    table = table_of(model)
    row = "(" + ", ".join("?" * len(table.c)) + ")"
    return f"INSERT OR REPLACE INTO {table.name} VALUES " + ", ".join([row] * count)


def insert(connection: Connection, model: type[SQLModel], rows: Sequence[tuple[Any, ...]]) -> None:
    """Rows are in the order of the table's columns."""
    in_groups = len(rows) - len(rows) % ROWS_AT_ONCE
    groups = [tuple(chain(*rows[start : start + ROWS_AT_ONCE])) for start in range(0, in_groups, ROWS_AT_ONCE)]
    if groups:
        connection.exec_driver_sql(_insertion(model, ROWS_AT_ONCE), groups)
    if rest := list(rows[in_groups:]):
        connection.exec_driver_sql(_insertion(model, 1), rest)


@cache
def _as_row(model: type[SQLModel]) -> "attrgetter[Any]":
    return attrgetter(*(name.replace("sha", "commit") for name in model.model_fields))


def insert_records(connection: Connection, model: type[SQLModel], items: Iterable[object]) -> None:
    insert(connection, model, list(map(_as_row(model), items)))


@contextmanager
def indexed_afterwards(connection: Connection, model: type[SQLModel]) -> Iterator[None]:
    """Sorting a whole table once is three times quicker than keeping an index in order while the table is filled."""
    indexes = table_of(model).indexes
    for index in indexes:
        index.drop(connection)
    yield
    for index in indexes:
        index.create(connection)


def delete(connection: Connection, model: type[SQLModel], *conditions: ColumnElement[bool]) -> None:
    connection.execute(table_of(model).delete().where(*conditions))


def columns_for(model: type[SQLModel], names: Iterable[str]) -> Select[*tuple[Any, ...]]:
    columns = table_of(model).c
    return Select(*(columns[name.replace("commit", "sha")] for name in names))


def _select(model: type[SQLModel], record: Any) -> Select[*tuple[Any, ...]]:
    return columns_for(model, (each.name for each in fields(record)))


def runs(connection: Connection, *conditions: ColumnElement[bool]) -> list[records.Run]:
    """Oldest first."""
    query = _select(tables.Run, records.Run).where(*conditions).order_by(RUN.night, RUN.run, RUN.attempt)
    found = [records.Run(*row) for row in connection.execute(query).all()]
    for run in found:
        if run.unread_logs or run.unread_steps:
            run.unread_logs = tuple(records.UnreadLog(*each) for each in run.unread_logs)
            run.unread_steps = tuple(map(UnreadStep.model_validate, run.unread_steps))
    return found


def targets(connection: Connection, *conditions: ColumnElement[bool]) -> dict[str, records.Target]:
    found = {}
    query = _select(tables.Target, records.Target).where(*conditions).order_by(TARGET.name)
    for name, first, marks, jobs, *rest in connection.execute(query).all():
        own = tuple(records.TargetJob(workflow, job, dt.date.fromisoformat(last)) for workflow, job, last in jobs)
        found[name] = records.Target(name, first, marks, own, *rest)
    return found


def sightings(connection: Connection, *conditions: ColumnElement[bool]) -> list[records.Sighting]:
    """Oldest first."""
    order = (SIGHTING.date, SIGHTING.order, SIGHTING.logged_as, SIGHTING.key)
    query = _select(tables.Sighting, records.Sighting).where(*conditions).order_by(*order)
    return [records.Sighting(*row) for row in connection.execute(query).all()]


def findings(connection: Connection, *conditions: ColumnElement[bool]) -> list[records.Finding]:
    query = _select(tables.Finding, records.Finding).where(*conditions)
    found = [records.Finding(*row) for row in connection.execute(query).all()]
    for finding in found:
        if finding.needs:
            finding.needs = tuple(map(records.Need, finding.needs))
    return found


def memo(connection: Connection, name: str) -> str | None:
    return connection.scalar(select(MEMO.value).where(MEMO.name == name))


def set_memo(connection: Connection, name: str, value: str) -> None:
    insert(connection, tables.Memo, [(name, value)])
