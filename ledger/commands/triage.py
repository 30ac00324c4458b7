"""Says of each crash in some logs whether it is new, known or back. It writes nothing."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ledger.errors import LedgerError
from ledger.logs.crash import Crash
from ledger.logs.signature import fingerprint
from ledger.logs.standalone import Log, read_standalone
from ledger.model import output
from ledger.model.evidence import Fingerprint
from ledger.output.causes import CAUSES
from ledger.rules.grouping import Index
from ledger.rules.records import Finding
from ledger.rules.restriction import Restriction
from ledger.store.workspace import SETTINGS, Workspace, find_root
from ledger.text import digest

_LOG_SUFFIXES = (".log", ".txt", ".out")


def _read(path: Path) -> Log:
    with path.open("rb") as stream:
        return read_standalone(stream)


def _logs_in(folder: Path) -> Iterator[tuple[str, Log]]:
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if is_hidden or not path.is_file():
            continue
        log = _read(path)
        # A folder holds inputs and corpora too, which are not worth a line each.
        if log.runs or log.build_failed or path.suffix.lower() in _LOG_SUFFIXES:
            yield str(path), log


def _logs(names: Sequence[str]) -> Iterator[tuple[str, Log]]:
    for name in names:
        path = Path(name)
        if name == "-":
            yield name, read_standalone(sys.stdin.buffer)
        elif path.is_dir():
            yield from _logs_in(path)
        elif path.exists():
            yield name, _read(path)
        else:
            raise LedgerError(f"{name} does not exist. Give a log, a folder of logs, or - for standard input.")


def _fingerprint(crash: Crash, target: str) -> Fingerprint:
    return fingerprint(crash, target, "", "", "triage")


@dataclass(slots=True)
class _Known:
    """What the ledger knows. Outside a project, nothing."""

    index: Index = field(default_factory=Index)
    findings: dict[str, Finding] = field(default_factory=dict)
    restriction: Restriction = field(default_factory=Restriction)
    with_restricted_input: set[str] = field(default_factory=set)  # Findings whose titles may quote one.
    head_has_fix: dict[tuple[str, ...], bool | None] = field(default_factory=dict)


def _ask_the_ledger(root: Path, crashes: Sequence[Fingerprint]) -> _Known:
    # Without a crash to look up, importing these would be most of the time taken.
    from ledger.commands.placing import has_fixes_offline
    from ledger.store.ledger import Ledger
    from ledger.store.rows import SIGHTING, among

    workspace = Workspace(root)
    with Ledger(workspace, read_only=True) as ledger:
        assessment = ledger.assess()
        restricted = ledger.query.sightings(among(SIGHTING.key, ledger.query.restricted_sightings()))
        known = _Known(ledger.index(), assessment.findings, ledger.restriction(), {each.finding for each in restricted})
        names = {known.index.find(crash) or "" for crash in crashes} & known.findings.keys()
        fixes = {assessment.original(known.findings[name]).fixes for name in names} - {()}
        head = workspace.git.resolve("HEAD")
        if not (head and fixes):
            return known
        has_change = has_fixes_offline(ledger, head, fixes)
        merges = ledger.query.merges()
    for own in fixes:
        commits = [commit for fix in own for commit in (fix, *merges.get(fix, ()))]
        # A clone that has not even fetched the fix says nothing about where the logs came from.
        if has_change.get(own) or any(map(workspace.git.resolve, commits)):
            known.head_has_fix[own] = has_change.get(own)
    return known


class _Triage:
    def __init__(self, known: _Known, *, in_ci: bool) -> None:
        self.known = known
        self.in_ci = in_ci
        self._bugs = Index()  # Of the crashes in these logs, grouped as the ledger would group them.
        self._labels: set[str] = set()

    def _label(self, crash: Fingerprint) -> str:
        """The signature of the first crash of this bug, made unique where two bugs share one."""
        label = self._bugs.find(crash)
        if not label:
            label = crash.signature
            if label in self._labels:
                label = digest(label, *crash.traits)
        self._labels.add(label)
        self._bugs.add(label, crash.signature, crash.alternatives, crash.traits)
        return label

    def _verdict(self, finding: Finding | None) -> Literal["new", "known", "regressed"]:
        """The logs are taken to be of HEAD."""
        if not finding:
            return "new"
        has_fix = self.known.head_has_fix.get(finding.fixes)
        if has_fix or finding.state == "regressed" or (finding.state == "fixed" and has_fix is None):
            return "regressed"
        return "known"

    def _is_hidden(self, crash: Fingerprint, finding: Finding | None) -> bool:
        if not self.in_ci:
            return False
        if finding and finding.id in self.known.with_restricted_input:
            return True
        # A check of memory may now be told from the plain panic that its finding was taken for.
        if finding and (finding.restricted or finding.kind == crash.kind):
            return finding.restricted
        return self.known.restriction.covers_kind(crash.kind)

    def crash(self, crash: Crash, target: str) -> output.Crash:
        found = _fingerprint(crash, target)
        findings = self.known.findings
        match = findings.get(self.known.index.find(found) or "")
        original = findings.get(match.duplicate_of or match.id) if match else None
        return output.Crash(
            kind=crash.kind,
            verdict=self._verdict(original),
            finding=original.id if original else None,
            signature=self._label(found),
            target=target or None,
            title=None if self._is_hidden(found, match) else crash.title,
        )

    def log(self, name: str, log: Log, target: str | None) -> output.Triaged:
        judged = [(crash, self.crash(crash, target or named)) for crash, named in log.crashes]
        # A title may quote the input, which is restricted if any crash that it causes is.
        secret_inputs = {crash.input_name for crash, each in judged if each.title is None} - {""}
        bugs: dict[str, output.Crash] = {}
        for crash, each in judged:
            title = None if crash.input_name in secret_inputs else each.title
            bugs.setdefault(each.signature, each.model_copy(update={"title": title}))
        cause = log.reading.cause
        reason = CAUSES[cause] if cause else ""
        return output.Triaged(file=name, outcome=log.reading.outcome, reason=reason, crashes=list(bugs.values()))


def triage(paths: Sequence[str], target: str | None, *, in_ci: bool) -> list[output.Triaged]:
    logs = list(_logs(paths))
    root = find_root(Path.cwd())
    known = _Known()
    crashes = [_fingerprint(crash, target or named) for _, log in logs for crash, named in log.crashes]
    if crashes and root and (root / SETTINGS).exists():
        known = _ask_the_ledger(root, crashes)
    judging = _Triage(known, in_ci=in_ci)
    return [judging.log(name, log, target) for name, log in logs]
