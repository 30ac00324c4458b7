"""The SQLite ledger: every command's one way to the records."""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError
from sqlmodel import col, select

from ledger.model import evidence
from ledger.model.decisions import FindingFile, Ruling
from ledger.rules import history, results, rounds
from ledger.rules.facts import Facts
from ledger.rules.findings import Finding
from ledger.rules.records import Records
from ledger.rules.standing import Standing, assess
from ledger.rules.targets import Row
from ledger.store import database, tables
from ledger.store.changes import rejoin
from ledger.store.tables import Derived, Document
from ledger.store.workspace import Workspace
from ledger.text import digest

M = TypeVar("M", bound=BaseModel)
T = TypeVar("T")
_BULKY = ("runs", "crashes", "input", "expiry")


@cache
def _history_format() -> TypeAdapter[history.History]:
    return TypeAdapter(history.History)


class Ledger:
    """With `saved_only`, it sees just what git can: no evidence that a gate fetched, and nothing private."""

    def __init__(self, workspace: Workspace, *, saved_only: bool = False, read_only: bool = False) -> None:
        self.workspace, self.settings, self.saved_only = workspace, workspace.settings, saved_only
        self.places = ("saved",) if saved_only else ("saved", "unsaved")
        self.stamps: dict[str, str] = {}
        self._connection: Connection | None = None
        self._busy, self._in_memory = False, read_only

    def close(self) -> None:
        if self._connection:
            with suppress(DBAPIError):
                self._connection.close()
        self._connection = None

    def __enter__(self) -> "Ledger":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _use(self, work: Callable[[Connection], T], *, follow: bool = False) -> T:
        """A damaged cache is rebuilt. Where none can be written, as on a full disk, one in memory gives the answers."""

        def attempt(*, afresh: bool) -> T:
            if opened := not self._connection:
                self._connection = database.connect(self.workspace, afresh=afresh, in_memory=self._in_memory)
            assert self._connection
            if opened or follow:
                self.stamps = database.follow(self._connection, self.workspace)
            return work(self._connection)

        def attempts() -> T:
            with suppress(DBAPIError, ValidationError):
                return attempt(afresh=False)
            self.close()
            return attempt(afresh=True)

        if self._busy and self._connection:
            return work(self._connection)
        self._busy = True
        try:
            if not self._in_memory:
                with suppress(DBAPIError, OSError), self.workspace.locked():
                    return attempts()
                self.close()
                self._in_memory = True
            return attempts()
        finally:
            self._busy = False

    def _select(self, *columns: Any, kind: str, key: str | None = None, private: bool = False) -> list[Any]:
        places = (*self.places, "private") if private and not self.saved_only else self.places
        query = select(*columns).where(Document.kind == kind, col(Document.place).in_(places)).order_by(Document.path)
        query = query if key is None else query.where(col(Document.key).between(key, key + "~"))
        return self._use(lambda connection: list(connection.execute(query)))

    def load(self, model: type[M], kind: str, key: str | None = None) -> list[M]:
        return [model.model_validate_json(body) for (body,) in self._select(Document.body, kind=kind, key=key)]

    def paths(self, kind: str) -> list[Path]:
        return [self.path(path) for (path,) in self._select(Document.path, kind=kind)]

    def path(self, stored: str) -> Path:
        place, _, name = stored.partition("/")
        workspace = self.workspace
        return {"saved": workspace.findings, "unsaved": workspace.unsaved, "private": workspace.private}[place] / name

    @property
    def has_unsaved(self) -> bool:
        return any(path.startswith("unsaved/") for path in self.stamps)

    def rows(
        self, *, until: dt.date | None = None, commit: str | None = None
    ) -> tuple[list[evidence.Attempt], list[Row]]:
        readings = self.load(evidence.Attempt, "runs", commit)
        ours = (reading for reading in readings if results.is_ours(reading, self.settings))
        attempts = results.settle(reading for reading in ours if not until or reading.night <= until)
        return attempts, results.rows(attempts, self.settings)

    def stints(self, commit: str) -> list[evidence.CampaignRun]:
        """Time on one commit in CI."""
        return [history.stint(row) for row in self.rows(commit=commit)[1] if row.outcome == "clean"]

    def _source(self, marks: Iterable[str]) -> str:
        return digest(self.settings.model_dump_json(), "".join(sorted(marks)), size=24)

    def _derived(self, connection: Connection, name: str, source: str) -> str | None:
        """None unless it was built from these very files and is undamaged."""
        row = connection.execute(select(Derived.source, Derived.body).where(Derived.name == name)).first()
        return str(row[1]) if row and row[0] == digest(source, row[1]) else None

    def _history(self, connection: Connection, until: dt.date | None) -> history.History:
        # By content, so that saving a run or switching branches does not rebuild it.
        source = self._source(label for (label,) in self._select(Document.label, kind="runs"))
        if not until and (body := self._derived(connection, "history", source)):
            return _history_format().validate_json(body)
        attempts, rows = self.rows(until=until)
        built = history.build(attempts, rows, self.settings)
        if not until and not (self.saved_only and self.has_unsaved):
            runs = [(a.run, a.attempt, a.workflow, str(a.night), a.event, a.branch, a.commit, a.url) for a in attempts]
            database.insert(connection, tables.Run, runs, replace_all=True)
            database.insert(connection, tables.Result, [_result_row(row) for row in rows], replace_all=True)
            body = _history_format().dump_json(built).decode()
            database.insert(connection, Derived, [("history", digest(source, body), body)])
            connection.commit()
        return built

    def _records(self, connection: Connection, until: dt.date | None) -> Records:
        query = select(Document.kind, Document.key, Document.body).order_by(Document.path)
        query = query.where(col(Document.kind).not_in(_BULKY), col(Document.place).in_(self.places))
        bodies: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for kind, key, body in connection.execute(query).all():
            bodies[kind].append((key, body))

        def every(model: type[M], kind: str = "") -> list[M]:
            return [model.model_validate_json(body) for _, body in bodies[kind or getattr(model, "folder", "")]]

        return Records(
            settings=self.settings,
            history=self._history(connection, until),
            files=dict(zip((key for key, _ in bodies["finding"]), every(FindingFile, "finding"), strict=True)),
            rulings=every(Ruling, "ruling"),
            sightings=every(evidence.LocalSighting),
            aliases=every(evidence.Alias),
            facts=Facts(every(evidence.Ancestry), every(evidence.Merge)),
            stints=every(evidence.CampaignRun),
            replays=every(evidence.Replay),
            rounds=rounds.in_order(every(evidence.Round)),
            issues=every(evidence.IssueLink),
            listed=[each for unread in every(evidence.Unread) for each in unread.attempts],
            lost=every(evidence.Lost),
            visibility=every(evidence.Visibility),
            check=None if self.saved_only else self._check(),
        )

    def _check(self) -> evidence.SyncCheckpoint | None:
        with suppress(OSError, ValidationError):
            return evidence.SyncCheckpoint.model_validate_json((self.workspace.cache / "check.json").read_bytes())
        return None

    def _standing(self, connection: Connection, at: dt.date | None) -> Standing:
        records = self._records(connection, at)
        standing = assess(records, at or self.workspace.today, looking_back=bool(at))
        if not at and not self.saved_only:
            source = digest(self._source(map(" ".join, self.stamps.items())), records.private)
            if self._derived(connection, "findings", source) is None:
                findings = standing.findings.values()
                states = [
                    (
                        f.id,
                        f.state,
                        f.kind,
                        ",".join(f.targets),
                        f.found and str(f.found),
                        f.proof and str(f.proof.date),
                        f.restricted,
                    )
                    for f in findings
                ]
                seen = [
                    (s.key, f.id, str(s.date), s.target, s.source, s.run, s.commit) for f in findings for s in f.own
                ]
                database.insert(connection, tables.Finding, states, replace_all=True)
                database.insert(connection, tables.Sighting, seen, replace_all=True)
                database.insert(connection, Derived, [("findings", digest(source, ""), "")])
                connection.commit()
        return standing

    def standing(self, at: dt.date | None = None) -> Standing:
        """Catches up with the files, then applies the rules."""
        return self._use(lambda connection: self._standing(connection, at), follow=True)

    def titles(self) -> dict[str, str]:
        """By sighting."""
        return dict(self._select(Document.key, Document.label, kind="crashes", private=True))

    def stored(self, kind: str) -> dict[str, str]:
        """Where each sighting's details or input are. A saved copy outranks the others."""
        found = self._select(Document.key, Document.path, kind=kind, private=True)
        return dict(sorted(found, key=lambda row: row[1].startswith("saved/")))

    def details(self, sighting: str) -> evidence.Details | None:
        found = self._select(Document.body, kind="crashes", key=sighting, private=True)
        return evidence.Details.model_validate_json(found[0][0]) if found else None

    def notes(self, *, private: bool = False) -> dict[str, str]:
        notes: dict[str, str] = {}
        for key, text in self._select(Document.key, Document.label, kind="finding", private=private):
            if text and text not in notes.get(key, ""):
                notes[key] = f"{notes.get(key, '')}\n\n{text}".strip()
        return notes

    def private_files(self, key: str | None = None) -> dict[str, FindingFile]:
        query = select(Document.key, Document.body).where(Document.kind == "finding", Document.place == "private")
        query = query if key is None else query.where(Document.key == key)
        found = [] if self.saved_only else self._use(lambda connection: list(connection.execute(query)))
        return {key: FindingFile.model_validate_json(body) for key, body in found}

    def whole_file(self, finding: Finding) -> FindingFile:
        """With the text that a restricted finding keeps in the private folder."""
        return rejoin(finding.as_file(), self.private_files(finding.id).get(finding.id))


def _result_row(row: Row) -> tuple[object, ...]:
    attempt, result = row.attempt, row.result
    return (
        None, attempt.run, attempt.attempt, str(attempt.night), row.job.name, row.target, row.outcome, row.counted,
        row.reason, result.engine, result.seconds, result.executions, result.coverage,
    )  # fmt: skip
