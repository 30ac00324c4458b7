"""Records crashes seen outside CI."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Literal

from ledger.commands.result import CommandResult, save
from ledger.errors import LedgerError
from ledger.logs.crash import Crash, excerpt
from ledger.logs.signature import fingerprint
from ledger.logs.standalone import read_standalone
from ledger.model.base import Kind
from ledger.model.decisions import FindingFile
from ledger.model.evidence import Details, Evidence, Fingerprint, LocalSighting, traits_conflict
from ledger.rules.assessment import Assessment
from ledger.rules.family import Family, Member
from ledger.rules.grouping import new_id
from ledger.rules.records import Finding, Sighting
from ledger.rules.runs import local_sighting
from ledger.store import attachments, files
from ledger.store.changes import Changes
from ledger.store.git import Git
from ledger.store.ledger import Ledger
from ledger.store.rows import DOCUMENT, SIGHTING, among
from ledger.text import blob_id, digest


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
    finding: str | None = None  # It is a sighting of this finding, whatever its signature.

    def _without_a_log(self, input_digest: str, occasion: str) -> Fingerprint:
        title = " ".join((self.title or "").lower().split())
        about = title or input_digest or " ".join(self.seeds) or occasion
        signature = digest("recorded", self.crash.kind, self.target, about)
        return Fingerprint(
            key=f"local-{digest(occasion, signature, size=8)}", kind=self.crash.kind, signature=signature
        )

    @property
    def fingerprint(self) -> Fingerprint:
        data = self.crash.data
        input_digest = "" if data is None else hashlib.sha256(data).hexdigest()
        occasion = f"{self.source} {self.target} {self.commit} {self.date} {input_digest} {self.crash.token}"
        if self.from_log:
            made = fingerprint(self.crash, self.target, input_digest or self.commit or "", occasion, "local")
        else:
            made = self._without_a_log(input_digest, occasion)
        if data is None:
            return made
        return made.with_input(data)


class Recorder:
    """Gathers the files for any number of reports, so that they are written together."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.assessment = ledger.assess()
        self.index = ledger.index()
        self.restriction = ledger.restriction()
        self.changes = Changes(ledger.workspace)
        self.members: dict[str, Member] = {}  # The findings recorded for, as they will be.
        self.sightings: dict[str, LocalSighting] = {}

    def with_input(self, data: bytes | None) -> list[Sighting]:
        """The stored sightings of this very input."""
        if data is None:
            return []
        query = self.ledger.query
        stored = [key for key, _, _ in query.stored_inputs(DOCUMENT.blob == blob_id(data))]
        return query.sightings(among(SIGHTING.key, stored) | (SIGHTING.input == blob_id(data)))

    def holder(self, data: bytes | None, target: str) -> Finding | None:
        """The finding that has this very input for this target."""
        for sighting in self.with_input(data):
            if sighting.target == target:
                return self.assessment.findings[sighting.finding]
        return None

    def match(self, crash: Fingerprint) -> Finding | None:
        return self.assessment.findings.get(self.index.find(crash) or "")

    def _finding_for(self, report: Report, crash: Fingerprint) -> str:
        if name := report.finding or self.index.find(crash):
            return name
        holder = None if report.from_log else self.holder(report.crash.data, report.target)
        if holder and report.kind in (None, holder.kind):
            return holder.id
        return new_id(report.target, crash.signature, {*self.assessment.findings, *self.members}, crash.traits)

    def _member(self, name: str, report: Report, crash: Fingerprint) -> Member:
        if name in self.members:
            return self.members[name]
        if name in self.assessment.findings:
            member = self.ledger.query.family(name).original
            return replace(member, file=self.ledger.query.whole_file(member))
        kind = report.kind or crash.kind
        file = FindingFile(
            kind=kind, targets=(report.target,), found=report.date, signature=crash.signature, traits=crash.traits
        )
        return Member(name, file, [])

    def _with_typed(self, file: FindingFile, report: Report) -> FindingFile:
        typed = {"title": report.title, "severity": report.severity, "issue": report.issue}
        update: dict[str, object] = {key: value for key, value in typed.items() if value}
        update["seeds"] = tuple(dict.fromkeys((*file.seeds, *report.seeds)))
        if report.kind and self.restriction.covers_kind(report.kind) and not self.restriction.covers_kind(file.kind):
            update["kind"] = report.kind
        return file.model_copy(update=update)

    def _is_restricted(self, member: Member) -> bool:
        known = self.assessment.findings.get(member.id)
        return bool(known and known.restricted) or self.restriction.covers(member, Family(member))

    def _details(self, report: Report, key: str) -> Details:
        crash = report.crash
        # The text may be committed, and where the clone lies is nobody else's business.
        root = f"{self.ledger.workspace.root}/"
        path, line = crash.location
        return Details(
            sighting=key,
            title=crash.title if report.from_log else report.title or crash.what,
            excerpt=crash.excerpt.replace(root, ""),
            engine=crash.engine or report.engine,
            input_name=crash.input_name,
            path=path.removeprefix(root),
            line=line,
        )

    def add(self, report: Report) -> str:
        """Gives the id of its finding."""
        crash = report.fingerprint
        if (twin := self.sightings.get(crash.key)) and traits_conflict(twin.crash.traits, crash.traits):
            # Two bugs with one signature, in one log.
            crash = crash.model_copy(update={"key": f"local-{digest(crash.key, *crash.traits, size=8)}"})
        name = self._finding_for(report, crash)
        self.index.add(name, crash.signature, crash.alternatives, crash.traits)
        sighting = LocalSighting(
            source=report.source,
            date=report.date,
            target=report.target,
            commit=report.commit,
            finding=name,
            crash=crash,
        )
        member = self._member(name, report, crash)
        sightings = [*member.sightings, local_sighting(sighting, self.assessment.records.rulings)]
        self.members[name] = Member(name, self._with_typed(member.as_file(), report), sightings)
        if report.seeds and self._is_restricted(self.members[name]):
            raise LedgerError(
                "A restricted finding cannot have seeds, since they would reproduce it. Give --kind difference."
            )
        if crash.key not in self.sightings:
            stored = {each.kind for each in attachments.of_sightings(self.ledger, [crash.key])}
            if "crashes" not in stored:
                self.changes.crash(crash.key, self._details(report, crash.key), None)
            if "input" not in stored:
                self.changes.crash(crash.key, None, report.crash.data)
        self.sightings[crash.key] = sighting
        return name

    def save(self, result: CommandResult, *proof: Evidence) -> Assessment:
        """`proof`, such as a campaign's time, goes last: it must never be there without its crashes."""
        for name, member in self.members.items():
            self.changes.finding(name, member.as_file(), restricted=self._is_restricted(member))
        self.changes.evidence(*self.sightings.values(), *proof)
        result.findings = list(dict.fromkeys((*result.findings, *self.members)))
        return save(self.ledger, self.changes, result)


def _head_at(git: Git, moment: int) -> str | None:
    """By the reflog, if that goes back so far. Commits' dates say nothing of what was checked out."""
    reflog = git.ask("log", "--walk-reflogs", "--date=unix", "--format=%H %gd", "HEAD") or ""
    for commit, moved in re.findall(r"(?m)^(\w+) HEAD@\{(\d+)\}$", reflog):
        if int(moved) <= moment:
            return str(commit)
    return None


def commit_of_crash(git: Git, day: date | None, log: Path | None) -> str | None:
    """Where nobody names it: HEAD, unless the crash is older than HEAD.

    An old crash taken for HEAD's would read as a regression of its fix.
    """
    head = git.resolve("HEAD")
    if head and day:
        return git.ask("rev-list", "-1", "--first-parent", f"--before={day}T23:59:59Z", "HEAD") or None
    if head and log and log.is_file():
        written = int(log.stat().st_mtime) + 1
        by_date = git.ask("rev-list", "-1", "--first-parent", f"--before=@{written} +0000", "HEAD")
        return _head_at(git, written) or by_date or head
    return head


def _read(log: Path, typed: Report) -> list[Report]:
    with log.open("rb") as stream:
        read = read_standalone(stream)
    if read.crashes:
        return [replace(typed, crash=crash, engine=read.reading.engine) for crash, _ in read.crashes]
    if not typed.title:
        raise LedgerError(
            f"{log} shows no crash (it reads as {read.reading.outcome}). To record it all the same, add --title TEXT."
        )
    typed.crash.lines = excerpt(read.tail[-25:]).splitlines()
    return [replace(typed, from_log=False, engine=read.reading.engine)]


def _give_input(reports: list[Report], input_file: Path) -> None:
    """To the crashes that name it or, failing that, to those on the log's last input."""
    data = files.read_bytes(input_file, files.MAX_INPUT_BYTES)
    crashes = [report.crash for report in reports]
    owners = [crash for crash in crashes if crash.input_name == input_file.name]
    for crash in owners or [crash for crash in crashes if crash.input_name == crashes[-1].input_name]:
        crash.data = data
        crash.input_name = crash.input_name or input_file.name


def record(ledger: Ledger, typed: Report, log: Path | None, input_file: Path | None) -> CommandResult:
    # East of Greenwich it is tomorrow already.
    if typed.date > max(ledger.today, ledger.workspace.now.astimezone().date()):
        raise LedgerError(f"{typed.date} is in the future. Give the day on which the crash was seen.")
    typed = replace(typed, date=min(typed.date, ledger.today))
    reports = _read(log, typed) if log else [replace(typed, from_log=False)]
    if input_file:
        _give_input(reports, input_file)
    recorder = Recorder(ledger)
    recorder.add(reports[0])
    for report in reports[1:]:
        # A title is about one bug.
        recorder.add(replace(report, title=None))
    result = CommandResult()
    records = recorder.assessment.records
    if records.targets and records.rulings.name(typed.target) not in records.targets:
        result.messages.append(f"No night fuzzes {typed.target!r}, so its fix will need a passing repro or campaign.")
    if typed.commit and typed.commit != ledger.workspace.git.resolve("HEAD"):
        result.messages.append(f"Recorded as seen on {typed.commit[:12]}.")
    recorder.save(result)
    return result
