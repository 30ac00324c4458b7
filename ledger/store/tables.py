"""The tables of findings/.cache/ledger.db. `document` mirrors the files; the rest is derived from it."""

import datetime as dt

from sqlmodel import Field, SQLModel


class Document(SQLModel, table=True):
    """One file, validated."""

    path: str = Field(primary_key=True)
    stamp: str
    place: str  # "saved", "unsaved" or "private".
    kind: str = Field(index=True)
    key: str = Field(index=True)
    label: str
    body: str


class Derived(SQLModel, table=True):
    """Which files the derived tables were built from, and the history of runs in its compact form."""

    name: str = Field(primary_key=True)
    source: str
    body: str


class Run(SQLModel, table=True):
    run: int = Field(primary_key=True)
    attempt: int = Field(primary_key=True)
    workflow: str
    night: dt.date
    event: str
    branch: str
    sha: str
    url: str


class Result(SQLModel, table=True):
    id: int | None = Field(default=None, primary_key=True)
    run: int
    attempt: int
    night: dt.date
    job: str
    target: str
    outcome: str
    counted: bool
    reason: str
    engine: str
    seconds: int
    executions: int | None
    coverage: int | None


class Finding(SQLModel, table=True):
    id: str = Field(primary_key=True)
    state: str
    kind: str
    targets: str
    found: dt.date | None
    fixed: dt.date | None
    restricted: bool


class Sighting(SQLModel, table=True):
    key: str = Field(primary_key=True)
    finding: str
    date: dt.date
    target: str
    source: str
    run: int | None
    sha: str | None
