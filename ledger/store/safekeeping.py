"""Puts every text and input where rule 13 says: in clear in git, or sealed in git and in clear in the private folder.

Nothing else writes them where git would take them. A copy is removed only once another has been written.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import or_
from sqlmodel import select

from ledger.errors import LedgerError
from ledger.rules.family import Family
from ledger.store import attachments, files, ignored
from ledger.store.attachments import Attachment
from ledger.store.documents import Document
from ledger.store.ledger import Ledger
from ledger.store.private_notes import PrivateNotes
from ledger.store.rows import DOCUMENT, FILE, FINDING, SIGHTING, among
from ledger.store.vault import Vault
from ledger.store.workspace import Workspace

# Whatever point saving stops at, the saved runs have no hole that no saved file tells of: runs go last, oldest first.
_SAVING_ORDER = {"evidence/unread": 0, "evidence/lost": 0, "evidence/runs": 2}


@dataclass(slots=True)
class Kept:
    files: list[Path] = field(default_factory=list)  # Written.
    withdrawn: list[Path] = field(default_factory=list)  # They stood in clear where git takes them.
    withdrawn_inputs: set[str] = field(default_factory=set)  # Their blob ids.
    problem: LedgerError | None = None  # Why something could not be sealed. It is safe in the private folder.


def _saving_rank(name: str) -> tuple[int, str]:
    folder = "/".join(name.split("/")[:2])
    return _SAVING_ORDER.get(folder, 1), name


def save_unsaved(workspace: Workspace) -> list[Path]:
    """Moves what a gate fetched under findings/, all but texts and inputs."""
    with workspace.locked():
        written = workspace.prepare(workspace.findings / name for name in ignored.EXAMPLES)
        waiting = [name for name, _ in files.walk(str(workspace.unsaved))]
        names = [name for name in waiting if not name.startswith(("inputs/", "evidence/crashes/"))]
        names.sort(key=_saving_rank)
        return written + workspace.move({workspace.unsaved / name: workspace.findings / name for name in names})


class _Keeper:
    def __init__(self, ledger: Ledger, *, seal_again: bool) -> None:
        self.ledger = ledger
        self.workspace = ledger.workspace
        self.vault = Vault(ledger)
        self.seal_again = seal_again
        self.kept = Kept()
        self.contents: dict[Path, bytes] = {}
        self.moves: dict[Path, Path] = {}
        self.stale: list[Path] = []

    def _locations(self, copies: list[Document]) -> list[Path]:
        return [self.ledger.folders.location(copy.path) for copy in copies]

    def _seal(self, attachment: Attachment) -> None:
        sealed = attachment.sealed("saved")
        is_current = any(map(self.vault.is_sealed_to_all, sealed))
        if not self.vault.recipients or is_current or (sealed and not self.seal_again):
            return
        try:
            content = attachments.content_of(self.vault, attachment)
            self.contents |= self.vault.sealed(attachment.kind, attachment.sighting, content)
        except LedgerError as error:
            self.kept.problem = error
        else:
            self.stale += self._locations(sealed)

    def _hold_back(self, attachment: Attachment) -> None:
        loose = attachment.in_clear("saved", "unsaved")
        if loose and not attachment.in_clear("private"):
            self.contents[self.workspace.private / loose[0].name] = attachments.content_of(self.vault, attachment)
        self.stale += self._locations(loose)
        for copy in attachment.in_clear("saved"):
            self.kept.withdrawn += self._locations([copy])
            if copy.kind == "input":
                self.kept.withdrawn_inputs.add(copy.blob)
        self._seal(attachment)

    def _publish(self, attachment: Attachment) -> None:
        if waiting := attachment.in_clear("unsaved"):
            self.moves[self._locations(waiting)[0]] = self.workspace.findings / waiting[0].name
        elif not attachment.in_clear("saved"):
            try:
                content = attachments.content_of(self.vault, attachment)
            except LedgerError:
                # It stays sealed until someone with a key syncs.
                return
            self.contents[self.workspace.findings / attachment.name(content)] = content
        self.stale += self._locations(attachment.sealed("saved"))

    def _superseded_in_clear(self) -> set[str]:
        """Format 1 published the text of unexplained failures. A better reading drops their sightings, but not that."""
        query = self.ledger.query
        in_clear = (DOCUMENT.kind.in_(attachments.KINDS), DOCUMENT.place == "saved", ~DOCUMENT.sealed)
        without_sighting = select(DOCUMENT.key).where(*in_clear, DOCUMENT.key.not_in(select(SIGHTING.key)))
        keys = set(query.connection.scalars(without_sighting))
        if not keys:
            return keys
        # A key starts with that of its attempt.
        attempts = {key.rpartition("-")[0] for key in keys}
        jobs = (job for attempt in attempts for reading in query.readings(attempt) for job in reading.jobs)
        crashes = (crash for job in jobs for result in job.results for crash in result.crashes)
        restriction = self.ledger.restriction()
        return keys.intersection(crash.key for crash in crashes if restriction.covers_kind(crash.kind))

    def keep_attachments(self) -> None:
        query = self.ledger.query
        restricted = query.restricted_sightings() | self._superseded_in_clear()
        not_plainly_saved = or_(DOCUMENT.place != "saved", DOCUMENT.sealed)
        misplaced = select(DOCUMENT.key).where(DOCUMENT.kind.in_(attachments.KINDS), not_plainly_saved)
        # What belongs to no sighting, as after a switch of branches, stays where it is.
        sightings = select(SIGHTING.key).where(SIGHTING.key.in_(misplaced))
        for attachment in attachments.of_sightings(self.ledger, {*query.connection.scalars(sightings), *restricted}):
            if attachment.sighting in restricted:
                self._hold_back(attachment)
            else:
                self._publish(attachment)
        self.kept.files += self.workspace.write(self.contents)
        self.kept.files += self.workspace.move(self.moves)
        self.workspace.remove(self.stale)

    def _hold_notes_back(self, notes: PrivateNotes) -> None:
        if notes.withdraw():
            self.kept.withdrawn.append(notes.committed)
        try:
            if self.seal_again:
                notes.open()
            if self.vault.recipients:
                self.kept.files += notes.seal(again=self.seal_again)
        except LedgerError as error:
            self.kept.problem = error

    def keep_notes(self) -> None:
        connection = self.ledger.query.connection
        apart = select(DOCUMENT.key).where(
            DOCUMENT.kind == "finding", or_(DOCUMENT.place == "private", DOCUMENT.sealed)
        )
        has_a_file = FINDING.id.in_(select(FILE.finding))
        query = select(FINDING.id, FINDING.restricted).where(has_a_file, or_(FINDING.restricted, FINDING.id.in_(apart)))
        for finding, is_restricted in connection.execute(query).all():
            notes = PrivateNotes(self.vault, finding)
            if is_restricted:
                self._hold_notes_back(notes)
                continue
            with suppress(LedgerError):
                notes.open()
            self.kept.files += notes.publish()


def safekeep(ledger: Ledger, *, seal_again: bool = False) -> Kept:
    """Only `seal_again` seals old files to new recipients. A pull request can edit those, so it is never automatic."""
    with ledger.workspace.locked():
        keeper = _Keeper(ledger, seal_again=seal_again)
        keeper.keep_attachments()
        keeper.keep_notes()
    return keeper.kept


def unseal(ledger: Ledger, family: Family) -> None:
    """Opens into the private folder what is sealed of a finding. Raises CannotOpen, which says who can."""
    vault = Vault(ledger)
    contents = {}
    for attachment in attachments.of_sightings(ledger, [sighting.key for sighting in family.sightings]):
        if not attachment.in_clear():
            content = vault.open(attachment.sealed())
            contents[ledger.workspace.private / attachment.name(content)] = content
    if contents:
        ledger.workspace.write(contents)
    sealed = (DOCUMENT.kind == "finding", DOCUMENT.sealed, among(DOCUMENT.key, [each.id for each in family.members]))
    for finding in {document.key for document in ledger.query.documents(*sealed)}:
        PrivateNotes(vault, finding).open()
