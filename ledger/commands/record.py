"""Records crashes seen outside CI."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

from ledger.commands.result import CommandResult, commit
from ledger.errors import LedgerError
from ledger.logs.crash import Crash, excerpt
from ledger.logs.signature import fingerprint
from ledger.logs.standalone import read_standalone
from ledger.model.base import RESTRICTED_KINDS, Kind
from ledger.model.decisions import FindingFile
from ledger.model.evidence import Details, Fingerprint, LocalSighting
from ledger.rules.findings import Finding
from ledger.rules.grouping import new_id
from ledger.rules.standing import Standing
from ledger.store import files
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger
from ledger.store.saving import publish
from ledger.text import digest


@dataclass(slots=True)
class Report:
    """A crash, and what a person adds to it. Without a log, `crash` holds only the kind and the input."""

    crash: Crash
    target: str
    date: date
    commit: str | None
    source: Literal["record", "campaign", "repro", "import"]
    from_log: bool = True
    engine: str = ""
    kind: Kind | None = None
    title: str | None = None
    severity: str | None = None
    issue: str | None = None
    seeds: Sequence[str] = ()
    finding: str | None = None

    @property
    def fingerprint(self) -> Fingerprint:
        data = "" if self.crash.data is None else hashlib.sha256(self.crash.data).hexdigest()
        occasion = f"{self.source} {self.target} {self.commit} {self.date} {data} {self.crash.token}"
        if self.from_log:
            return fingerprint(self.crash, self.target, data or self.commit or "", occasion, "local")
        about = " ".join((self.title or "").lower().split()) or data or " ".join(self.seeds) or occasion
        signature = digest("recorded", self.crash.kind, self.target, about)
        return Fingerprint(
            key=f"local-{digest(occasion, signature, size=8)}", kind=self.crash.kind, signature=signature
        )


class Recorder:
    """Gathers the files for any number of reports, so that they are written together."""

    def __init__(self, ledger: Ledger, standing: Standing) -> None:
        self.ledger, self.standing, self.changes = ledger, standing, Changes(ledger.workspace)
        self.files: dict[str, tuple[FindingFile, bool]] = {}
        self.sightings: dict[str, LocalSighting] = {}
        self.titles: set[str] = set()
        self.inputs = ledger.stored("input")
        self.details = ledger.stored("crashes")

    def holder(self, data: bytes | None, target: str) -> Finding | None:
        """The finding that has this very input for this target."""
        for finding in self.standing.findings.values() if data is not None else ():
            for sighting in finding.own:
                stored = sighting.target == target and self.inputs.get(sighting.key)
                if (
                    stored
                    and (path := self.ledger.path(stored)).stat().st_size == len(data or b"")
                    and path.read_bytes() == data
                ):
                    return finding
        return None

    def add(self, report: Report) -> str:
        standing, crash = self.standing, report.fingerprint
        self.titles.add(report.crash.title)
        name = report.finding or standing.index.find(crash)
        if not name and not report.from_log and (holder := self.holder(report.crash.data, report.target)):
            name = holder.id if report.kind in (None, holder.kind) else None
        name = name or new_id(report.target, crash.signature, {*standing.findings, *self.files})
        standing.index.add(name, crash.signature, crash.alternatives)
        known = standing.findings.get(name)
        fresh = FindingFile(
            kind=report.kind or crash.kind, targets=(report.target,), found=report.date, signature=crash.signature
        )
        file = self.files[name][0] if name in self.files else self.ledger.whole_file(known) if known else fresh
        if report.kind in RESTRICTED_KINDS and file.kind not in RESTRICTED_KINDS:
            file = file.model_copy(update={"kind": report.kind})
        sensitive = bool(known and known.restricted) or bool({file.kind, crash.kind} & RESTRICTED_KINDS)
        restricted = sensitive and not file.disclosed and not standing.records.private
        if restricted and report.seeds:
            raise LedgerError(
                "A restricted finding cannot have seeds, since they would reproduce it. Give --kind difference."
            )
        typed = {"title": report.title, "severity": report.severity, "issue": report.issue}
        update = {key: value for key, value in typed.items() if value} | {
            "seeds": tuple(dict.fromkeys((*file.seeds, *report.seeds)))
        }
        self.files[name] = file.model_copy(update=update), restricted
        text = Details(
            sighting=crash.key,
            title=report.crash.title if report.from_log else report.title or report.crash.what,
            # The excerpt is committed, and where the clone lies is nobody else's business.
            excerpt=report.crash.excerpt.replace(f"{self.ledger.workspace.root}/", ""),
            engine=report.crash.engine or report.engine,
            input_name=report.crash.input_name,
        )
        self.changes.crash(
            crash,
            None if crash.key in self.details or crash.key in self.sightings else text,
            report.crash.data,
            sensitive=restricted,
        )
        self.sightings[crash.key] = LocalSighting(
            source=report.source,
            date=report.date,
            target=report.target,
            commit=report.commit,
            finding=name,
            crash=crash,
        )
        return name

    def commit(self, did: CommandResult) -> Standing:
        # Evidence that a campaign added goes last: its time must never be there without its crashes.
        later = {
            path: self.changes.contents.pop(path)
            for path in list(self.changes.contents)
            if path.parent.name in ("campaigns", "replays")
        }
        for name, (file, restricted) in self.files.items():
            self.changes.finding(name, file, restricted=restricted)
        self.changes.evidence(*self.sightings.values())
        self.changes.contents |= later
        did.findings = list(dict.fromkeys((*did.findings, *self.files)))
        standing = commit(self.ledger, self.changes, did)
        did.files += publish(self.ledger, standing)
        return standing


def _crashes_in(log: Path, typed: Report) -> tuple[list[Crash], str]:
    with log.open("rb") as stream:
        read = read_standalone(stream)
    if not read.crashes and not typed.title:
        raise LedgerError(
            f"{log} shows no crash (it reads as {read.reading.outcome}). To record it all the same, add --title TEXT."
        )
    typed.crash.lines = excerpt(read.tail[-25:]).splitlines()
    return [crash for crash, _ in read.crashes], read.reading.engine


def record(ledger: Ledger, typed: Report, log: Path | None, input_file: Path | None) -> CommandResult:
    if typed.date > ledger.workspace.today and typed.date > ledger.workspace.now.astimezone().date():
        raise LedgerError(f"{typed.date} is in the future. Give the day on which the crash was seen.")
    typed.date = min(typed.date, ledger.workspace.today)
    crashes, typed.engine = _crashes_in(log, typed) if log else ([], "")
    typed.from_log, crashes = bool(crashes), crashes or [typed.crash]
    if input_file:
        owner = next((crash for crash in crashes if crash.input_name == input_file.name), crashes[-1])
        owner.data, owner.input_name = (
            files.read_bytes(input_file, files.MAX_INPUT_BYTES),
            owner.input_name or input_file.name,
        )
    standing = ledger.standing()
    recorder, did = Recorder(ledger, standing), CommandResult()
    for crash in crashes:
        typed.crash = crash
        recorder.add(typed)
        # A title is about one bug.
        typed.title = None
    known = standing.records.history.targets
    if known and typed.target not in known:
        did.messages.append(
            f"No scheduled run fuzzes {typed.target!r}, so its fix will need a passing repro or campaign."
        )
    recorder.commit(did)
    return did
