"""The tables of findings/.cache/ledger.db. `document` lists the files, and all the rest is derived from them.

Columns are named after the fields of rules/records.py, which says what each means. There, `sha` is `commit`.
"""

import datetime as dt
import json
from enum import StrEnum
from functools import cache
from typing import Any

from sqlalchemy import Dialect, Enum, Index, String, TypeDecorator
from sqlmodel import Field, SQLModel

from ledger.model.causes import Cause
from ledger.rules.records import Blocker, Mark, ProvedBy, ReplayState, Shortfall


@cache  # Most rows repeat one of a few lists.
def _as_tuple(text: str) -> tuple[Any, ...]:
    return tuple(json.loads(text))


class _JsonList(TypeDecorator[tuple[Any, ...]]):
    impl = String
    cache_ok = True

    def process_result_value(self, value: str | None, dialect: Dialect) -> tuple[Any, ...] | None:
        if value is None:
            return None
        return _as_tuple(value)


def _list() -> Any:
    return Field(sa_type=_JsonList)


def _choice(choices: type[StrEnum]) -> Any:
    """Stored as its value, which is what the manual and the evidence call it."""
    column_type: Any = Enum(choices, native_enum=False, values_callable=lambda members: list(map(str, members)))
    return Field(sa_type=column_type)


class Document(SQLModel, table=True):
    """One file."""

    path: str = Field(primary_key=True)  # Its folder's label, a slash, and its name in there.
    stamp: int  # Changes when the file does.
    place: str  # "saved", "unsaved", "private" or "elsewhere".
    kind: str  # An evidence folder, or "finding", "ruling" or "input".
    key: str  # The attempt, sighting or finding that it is about.
    date: dt.date | None  # Of what it records, where `--at` could leave that out.
    sealed: bool
    blob: str  # The git blob id of its content or, for a sealed file, of what is inside.
    size: int | None  # Unknown for a sealed file.
    body: str  # A crash's title, or small evidence as it stands. Empty for what has rows of its own.

    __table_args__ = (Index("document_kind", "kind", "key"),)


class FindingFile(SQLModel, table=True):
    """A finding's file, but for its decisions. A restricted finding has two, and other branches may add more."""

    __tablename__ = "finding_file"
    path: str = Field(primary_key=True)
    finding: str = Field(index=True)
    is_private: bool
    signature: str | None
    traits: tuple[str, ...] = _list()
    sightings: tuple[str, ...] = _list()
    duplicate_of: str | None  # What its last decision says.
    has_seeds: bool
    disclosed: bool
    title: str | None
    issue: str | None
    front_matter: str  # JSON.
    notes: str


class Decision(SQLModel, table=True):
    """A decision in a finding's file, or a ruling under findings/decisions/."""

    path: str = Field(primary_key=True)
    position: int = Field(primary_key=True)
    finding: str | None = Field(index=True)  # Null for a ruling.
    subject: str | None  # Null for a finding's.
    action: str
    date: dt.date | None
    reason: str | None
    particulars: str  # Its other keys, as JSON.


class Run(SQLModel, table=True):
    run: int = Field(primary_key=True)
    attempt: int = Field(primary_key=True)
    workflow: str
    number: int
    night: dt.date = Field(index=True)
    event: str
    branch: str
    sha: str
    url: str
    default_branch: bool
    earns_nights: bool
    finished: bool
    fuzzed: bool
    has_jobs: bool
    has_other_refs: bool
    has_logs: bool
    cut_short: bool
    awaits_inputs: bool
    format: int
    readers: int
    reading: str
    revision: int
    unread_logs: tuple[Any, ...] = _list()
    unread_steps: tuple[Any, ...] = _list()


class Result(SQLModel, table=True):
    night: dt.date = Field(primary_key=True)
    position: int = Field(primary_key=True)  # Within its night.
    run: int
    attempt: int
    workflow: str
    job: str
    job_id: int
    # Seconds since 1970. Only a campaign needs it and it is slow to work out, so without that criterion it is null.
    ended: int | None
    target: str
    sha: str
    earns_nights: bool
    outcome: str
    cause: Cause | None = _choice(Cause)
    shortfall: Shortfall | None = _choice(Shortfall)
    counted: bool
    proves: bool
    engine: str
    seconds: int
    executions: int | None
    coverage: int | None
    start_coverage: int | None
    loaded: int | None
    kept: int | None
    seed_folders: tuple[str, ...] = _list()
    max_len: int | None

    __table_args__ = (Index("result_target", "target"), {"sqlite_with_rowid": False})


class Night(SQLModel, table=True):
    night: dt.date = Field(primary_key=True)
    target: str = Field(primary_key=True)
    mark: Mark = _choice(Mark)
    run: int
    attempt: int
    job: str
    seconds: int
    min_seconds: float
    cause: Cause | None = _choice(Cause)
    shortfall: Shortfall | None = _choice(Shortfall)
    reason: str

    __table_args__ = ({"sqlite_with_rowid": False},)


class Target(SQLModel, table=True):
    name: str = Field(primary_key=True)
    first: dt.date
    marks: str
    jobs: tuple[Any, ...] = _list()
    by_exit_status: bool
    is_real: bool
    former_name_in_use: str


class Sighting(SQLModel, table=True):
    key: str = Field(primary_key=True)
    date: dt.date = Field(index=True)
    target: str
    logged_as: str
    sha: str | None
    source: str
    kind: str
    signature: str
    former_signature: str | None
    alternatives: tuple[str, ...] = _list()
    traits: tuple[str, ...] = _list()
    has_no_location: bool
    callers: str
    line: str
    input: str
    input_hash: str
    order: str
    recorded_for: str | None
    run: int | None
    attempt: int
    workflow: str
    job: str
    url: str
    on_default_branch: bool
    finding: str = Field(index=True)


class Finding(SQLModel, table=True):
    id: str = Field(primary_key=True)
    kind: str
    targets: tuple[str, ...] = _list()
    found: dt.date | None
    restricted: bool
    state: str
    duplicate_of: str | None
    introduced: str | None
    fixes: tuple[str, ...] = _list()
    fixed: dt.date | None
    proved_by: ProvedBy | None = _choice(ProvedBy)
    replay: ReplayState | None = _choice(ReplayState)
    blocker: Blocker | None = _choice(Blocker)
    needs: tuple[str, ...] = _list()
    waiting: tuple[str, ...] = _list()
    comeback: str | None
    comeback_on: dt.date | None
    until: dt.date | None
    last_needed: dt.date | None
    has_questions: bool


class Memo(SQLModel, table=True):
    """What the derived rows were made under, and what the rules for nights remembered after recent ones."""

    name: str = Field(primary_key=True)
    value: str
