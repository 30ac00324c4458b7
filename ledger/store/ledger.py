"""The SQLite ledger: every command's one way to the records. It follows the files by itself."""

import datetime as dt
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from pydantic import ValidationError
from sqlalchemy import Connection, func
from sqlalchemy.exc import DBAPIError
from sqlmodel import select

from ledger.errors import CannotTell
from ledger.model.evidence import Lost, SyncCheckpoint, Unread
from ledger.model.questions import Question
from ledger.model.settings import Settings
from ledger.rules.assessment import Assessment, assess
from ledger.rules.grouping import Index
from ledger.rules.records import Finding, Records
from ledger.rules.restriction import Restriction
from ledger.store import derive, follow, rows
from ledger.store.database import DatabaseFile
from ledger.store.folders import Folders
from ledger.store.judging import Judging
from ledger.store.queries import Queries
from ledger.store.rows import DOCUMENT, FINDING, TARGET, among
from ledger.store.workspace import Workspace

CHECKPOINT = "check.json"


class Ledger:
    """By default it sees all that this clone has. Any other view works on a copy of the database.

    - `committed_only`: just what git can see, so no evidence that a gate fetched and nothing private.
    - `until`: as of that day, with today's decisions.
    - `elsewhere`: further folders laid out like findings/, from other branches. `settings` may be one of theirs.
    - `read_only`: it writes nothing at all.
    """

    def __init__(
        self,
        workspace: Workspace,
        *,
        committed_only: bool = False,
        until: dt.date | None = None,
        elsewhere: Sequence[Path] = (),
        settings: Settings | None = None,
        read_only: bool = False,
    ) -> None:
        self.workspace = workspace
        self.settings = settings or workspace.settings
        self.today = until or workspace.today
        self.folders = Folders(workspace, committed_only=committed_only, elsewhere=elsewhere)
        self.committed_only = committed_only
        self._until = until
        self._read_only = read_only
        self._is_a_copy = bool(committed_only or until or elsewhere or read_only or self.settings != workspace.settings)
        self._file = DatabaseFile(workspace.cache)
        self._stamp = ""  # Of the database, when this ledger last left it.
        self._connection: Connection | None = None
        self._touches_seen: int | None = None  # How many of the workspace's. None: any file may have changed.
        self._assessment: Assessment | None = None
        # A command may assess several times, and loading thousands of findings is most of that.
        self._findings: dict[str, Finding] | None = None
        self._judged_since: set[str] = set()  # Those whose rows have been replaced since they were loaded.

    def close(self) -> None:
        if self._connection:
            with suppress(DBAPIError):
                self._connection.close()
        self._connection = None
        self._touches_seen = None
        self._findings = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self.close()
        if isinstance(error, DBAPIError):
            self._file.distrust()
            raise CannotTell(f"SQLite failed: {error.orig}. Run the command again, which rebuilds its file.") from None

    @contextmanager
    def editing(self) -> Iterator[None]:
        """No other command changes a file meanwhile, and what any has changed is seen."""
        with self.workspace.locked():
            self._touches_seen = None
            yield

    def _follow(self, connection: Connection) -> None:
        touched = self.workspace.touched
        if self._touches_seen is None:
            stamps = follow.changed_stamps(connection, self.folders)
        else:
            stamps = self.folders.stamps_of(dict.fromkeys(touched[self._touches_seen :]))
        queries = Queries(connection, self.folders, self.settings)
        try:
            self._judged_since |= derive.derive(queries, follow.follow(connection, self.folders, stamps))
            if self._until:
                later = follow.dated_after(connection, self._until)
                self._judged_since |= derive.derive(queries, follow.follow(connection, self.folders, later))
            connection.commit()
        except BaseException:
            connection.rollback()
            raise
        self._touches_seen = len(touched)
        self._assessment = None

    def _follow_in_the_file(self) -> Connection:
        with self.workspace.locked():
            if not self._connection or self._file.stamp() != self._stamp:
                self.close()
                self._connection = self._file.open()
            try:
                self._follow(self._connection)
            except DBAPIError:
                self._file.distrust()
                raise
            except BaseException:
                # It was rolled back, so a mistake in one file does not cost a rebuild.
                self._file.vouch()
                raise
            self._file.vouch()
            self._stamp = self._file.stamp()
            return self._connection

    def _open_a_copy(self) -> Connection:
        if self._read_only:
            return self._file.open_copy()
        # What the copy would have to derive anyway is better kept.
        with Ledger(self.workspace) as whole:
            whole.catch_up()
        return self._file.open_copy()

    def catch_up(self) -> Connection:
        if self._connection and self._touches_seen == len(self.workspace.touched):
            return self._connection
        try:
            if not self._is_a_copy:
                return self._follow_in_the_file()
            self._connection = self._connection or self._open_a_copy()
            self._follow(self._connection)
        except (DBAPIError, OSError):
            # Where nothing can be written, as on a full disk, a database in memory gives the answers.
            self.close()
            self._is_a_copy = True
            self._connection = self._file.open_copy(in_memory=True)
            self._follow(self._connection)
        return self._connection

    @property
    def query(self) -> Queries:
        """The rows, as of whatever has been written through the workspace."""
        return Queries(self.catch_up(), self.folders, self.settings)

    def _checkpoint(self) -> SyncCheckpoint | None:
        if not self.committed_only:
            with suppress(OSError, ValidationError):
                return SyncCheckpoint.model_validate_json((self.workspace.cache / CHECKPOINT).read_bytes())
        return None

    def save_checkpoint(self, checkpoint: SyncCheckpoint) -> None:
        self.workspace.write({self.workspace.cache / CHECKPOINT: checkpoint.model_dump_json().encode()})

    def _load_findings(self, connection: Connection) -> list[Finding]:
        """Oldest first."""
        if self._findings is None:
            self._findings = {finding.id: finding for finding in rows.findings(connection)}
        elif self._judged_since:
            kept = {name: each for name, each in self._findings.items() if name not in self._judged_since}
            judged = rows.findings(connection, among(FINDING.id, self._judged_since))
            self._findings = kept | {finding.id: finding for finding in judged}
        self._judged_since = set()
        return sorted(self._findings.values(), key=lambda finding: (finding.found or dt.date.min, finding.id))

    def _records(self, query: Queries) -> Records:
        connection = query.connection
        findings = self._load_findings(connection)
        if self._until:
            findings = [finding for finding in findings if (finding.found or self._until) <= self._until]
        targets = rows.targets(connection, TARGET.is_real)
        dated = DOCUMENT.kind.in_(("sightings", "campaigns", "replays", "rounds"))
        return Records(
            settings=self.settings,
            rulings=query.rulings(),
            runs=rows.runs(connection),
            targets=targets,
            last_misses=query.last_misses(targets.values()),
            findings=findings,
            rounds=query.rounds(),
            listed=[attempt for unread in query.evidence(Unread) for attempt in unread.attempts],
            lost=query.evidence(Lost),
            newest_local=connection.scalar(select(func.max(DOCUMENT.date)).where(dated)),
            checkpoint=self._checkpoint(),
            private=query.is_private(),
        )

    def assess(self) -> Assessment:
        query = self.query
        if not self._assessment:
            self._assessment = assess(self._records(query), self.today)
        return self._assessment

    def restriction(self) -> Restriction:
        return Restriction.of(self.settings, private=self.query.is_private())

    def index(self) -> Index:
        """Finds the finding that a crash belongs to. It is the caller's own, to add to."""
        return derive.group(self.query)[1].index

    def questions(self) -> list[Question]:
        """What the rules would still like to know about commits."""
        query = self.query
        unsettled = query.connection.scalars(select(FINDING.id).where(FINDING.has_questions)).all()
        if not unsettled:
            return []
        asked = (question for _, judgement in Judging(query).judge(unsettled) for question in judgement.questions)
        return list(dict.fromkeys(asked))
