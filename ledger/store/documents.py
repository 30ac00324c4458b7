"""Turns each of the ledger's files into rows."""

import datetime as dt
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ledger.errors import LedgerError
from ledger.model.decisions import ID, Decision, FindingFile, Ruling
from ledger.model.evidence import EVIDENCE, CampaignRun, Details, Evidence, LocalSighting, Replay, Round
from ledger.store import files, finding_file
from ledger.store.parsing import parse_evidence, parse_toml
from ledger.text import blob_id

_RUN_NAME = re.compile(r"evidence/runs/.*/(\d{4}-\d\d-\d\d)-(\d+-\d+)-[0-9a-f]+\.json")
# What is inside, whom it is sealed to, and a random part, so that two clones that seal one file can merge.
SEALED_NAME = re.compile(
    rf"sealed/(?P<folder>inputs|crashes|findings)/(?P<key>{ID})\.(?P<blob>[0-9a-f]{{40}})"
    r"\.(?P<recipients>[0-9a-f]{6})-[0-9a-f]+\.age"
)
SEALED_KINDS = {"inputs": "input", "crashes": "crashes", "findings": "finding"}
_IN_COLUMNS = {"subject", "action", "date", "reason"}
# The place of the update branch's files. Nobody has reviewed them, so a decision among them never opens the gate.
WAITING = "waiting"


class Source(NamedTuple):
    """A file that may be the ledger's."""

    place: str
    path: str  # As in the table.
    location: str  # On disk.
    shown: str  # In messages.
    stamp: int

    @property
    def name(self) -> str:
        return self.path.partition("/")[2]


class Document(NamedTuple):
    """A row of the `document` table."""

    path: str
    stamp: int
    place: str
    kind: str
    key: str = ""
    date: dt.date | None = None
    sealed: bool = False
    blob: str = ""
    size: int | None = None
    body: str = ""

    @property
    def name(self) -> str:
        """Its path from findings/, or from a folder that is laid out like it."""
        return self.path.partition("/")[2]


@dataclass(slots=True)
class Rows:
    documents: list[Document] = field(default_factory=list)
    finding_files: list[tuple[Any, ...]] = field(default_factory=list)
    decisions: list[tuple[Any, ...]] = field(default_factory=list)


def _kind(name: str) -> str:
    """Empty for a file that is not the ledger's, such as an editor's backup."""
    folder, _, rest = name.partition("/")
    lower = name.lower()
    if folder == "inputs":
        return "input"
    if lower.endswith((".md", ".markdown")) and lower != "readme.md":
        return "attachment" if rest else "finding"
    if folder == "evidence" and lower.endswith(".json"):
        return rest.partition("/")[0]
    if folder == "decisions" and lower.endswith(".toml"):
        return "ruling"
    return ""


def _decision_row(path: str, position: int, finding: str | None, each: Decision | Ruling) -> tuple[Any, ...]:
    subject = each.subject if isinstance(each, Ruling) else None
    particulars = each.model_dump_json(exclude=_IN_COLUMNS, exclude_defaults=True)
    return path, position, finding, subject, each.action, each.date, each.reason, particulars


def _add_finding_file(rows: Rows, source: Source, finding: str, file: FindingFile, notes: str) -> None:
    last = file.last_decision
    duplicate_of = last.original if last and last.action == "duplicate" else None
    rows.finding_files.append(
        (
            source.path,
            finding,
            source.place == "private",
            file.signature,
            file.traits,
            file.sightings,
            duplicate_of,
            bool(file.seeds),
            file.disclosed,
            file.title,
            file.issue,
            file.model_dump_json(exclude={"decision"}, exclude_defaults=True),
            notes,
        )
    )
    for position, decision in enumerate(file.decision):
        rows.decisions.append(_decision_row(source.path, position, finding, decision))


def _can_only_block(file: FindingFile) -> bool:
    last = file.last_decision
    return last is None or last.action == "reopen"


def _finding(rows: Rows, source: Source, document: Document, text: str) -> Document:
    file, notes = finding_file.parse(text, source.shown)
    finding = source.name.removesuffix(".md")
    if not re.fullmatch(ID, finding):
        raise LedgerError(
            f"{source.shown}: the name is the finding's id, so rename it with lower-case letters, digits, - and _ "
            "only, ending in .md."
        )
    if source.place == WAITING:
        if not _can_only_block(file):
            return document._replace(kind="")
        # It would free the commits that lack it.
        file = file.model_copy(update={"introduced": None})
    _add_finding_file(rows, source, finding, file, notes)
    return document._replace(key=finding)


def renamed(shown: str) -> LedgerError:
    return LedgerError(f"{shown} does not have the name of the run in it. Restore it from git, or delete it and sync.")


def _run(source: Source, document: Document) -> Document:
    """Only its name is read here. The file is parsed when its night is judged."""
    if found := _RUN_NAME.fullmatch(source.name):
        with suppress(ValueError):
            return document._replace(key=found[2], date=dt.date.fromisoformat(found[1]))
    raise renamed(source.shown)


def _date_of(evidence: Evidence) -> dt.date | None:
    if isinstance(evidence, LocalSighting | Replay | Round):
        return evidence.date
    if isinstance(evidence, CampaignRun):
        return evidence.ended.date()
    return None


def _evidence(source: Source, document: Document, text: str) -> Document:
    if document.kind not in EVIDENCE:
        raise LedgerError(
            f"{source.shown} is evidence of a kind that this fuzz-ledger does not know. "
            "Upgrade fuzz-ledger, or remove the file."
        )
    evidence = parse_evidence(text, EVIDENCE[document.kind], source.shown)
    if isinstance(evidence, Details):
        return document._replace(key=evidence.sighting, body=evidence.title)
    key = evidence.finding if isinstance(evidence, Replay) else ""
    return document._replace(key=key, date=_date_of(evidence), body=text)


def _load(rows: Rows, source: Source) -> Document:
    document = Document(source.path, source.stamp, source.place, _kind(source.name))
    if sealed := SEALED_NAME.fullmatch(source.name):
        # It is never opened for a verdict, so neither a missing key nor damage can change one.
        return document._replace(
            kind=SEALED_KINDS[sealed["folder"]], key=sealed["key"], sealed=True, blob=sealed["blob"]
        )
    if not document.kind:
        return document
    content = files.read_bytes(source.location)
    document = document._replace(blob=blob_id(content), size=len(content))
    if document.kind == "input":
        return document._replace(key=source.name.rpartition("/")[2])
    if document.kind == "runs":
        return _run(source, document)
    text = files.decode(content, source.shown)
    if document.kind == "attachment":
        # Ignoring an open finding would let the gate pass.
        if text.lstrip().startswith("+++"):
            raise LedgerError(
                f"{source.shown} looks like a finding's file, but is in a folder. Move it into findings/ itself."
            )
        return document
    if document.kind == "finding":
        return _finding(rows, source, document, text)
    if document.kind == "ruling":
        ruling = parse_toml(text, Ruling, source.shown)
        if source.place == WAITING:
            return document._replace(kind="")
        rows.decisions.append(_decision_row(source.path, 0, None, ruling))
        return document
    return _evidence(source, document, text)


def load(sources: list[Source]) -> Rows:
    """A file that cannot be read raises, so that it never lets the gate pass."""
    rows = Rows()
    for source in sources:
        rows.documents.append(_load(rows, source))
    return rows
