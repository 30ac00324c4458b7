"""Each finding's state, derived from decisions and evidence. Rules 9 to 13."""

from dataclasses import dataclass, field
from datetime import date

from ledger.model.base import RESTRICTED_KINDS, WAIVERS, Kind, State
from ledger.model.decisions import Decision, FindingFile
from ledger.rules import rounds
from ledger.rules.facts import Facts
from ledger.rules.history import Sighting
from ledger.rules.proof import Proof, Prover
from ledger.rules.records import Records
from ledger.text import digest

BLOCKING = frozenset({"open", "verifying", "regressed"})
# Reports of these kinds look alike whatever their cause, so a waiver cannot reach into the future.
ALIKE = frozenset({"timeout", "oom", "unexplained"})


@dataclass(slots=True)
class Finding:
    id: str
    kind: Kind
    own: list[Sighting]
    file: FindingFile | None
    restricted: bool
    sightings: list[Sighting]  # With those of its duplicates.
    targets: list[str] = field(default_factory=list)
    found: date | None = None
    duplicates: list["Finding"] = field(default_factory=list)
    state: State = "open"
    proof: Proof | None = None
    waiting: list[str] = field(default_factory=list)  # Scheduled targets whose clean night is still to come.
    comeback: Sighting | None = None  # The sighting that undid a fix or a waiver.
    unsettled: bool = False  # More facts about commits could change the state.

    @property
    def decision(self) -> Decision | None:
        return self.file.decision[-1] if self.file and self.file.decision else None

    @property
    def blocks(self) -> bool:
        return self.state in BLOCKING

    @property
    def runs(self) -> list[int]:
        return list(dict.fromkeys(sighting.run for sighting in self.sightings if sighting.run))

    def as_file(self) -> FindingFile:
        if self.file:
            return self.file
        first = self.own[0]
        return FindingFile(kind=self.kind, targets=(first.target,), found=first.date, signature=first.signature)


def _covers(decision: Decision, sighting: Sighting) -> bool:
    if decision.covers is not None:
        return sighting.key in decision.covers
    return decision.date is not None and sighting.date <= decision.date


def _judge_waiver(finding: Finding, decision: Decision, waiver: State, contested: set[str]) -> None:
    decisions = [decision, *(duplicate.decision for duplicate in finding.duplicates if duplicate.decision)]
    for sighting in finding.sightings:
        alike = (
            sighting.has_no_location
            or sighting.signature in contested
            or sighting.kind in ALIKE
            or finding.kind in ALIKE
        )
        if alike and not any(_covers(each, sighting) for each in decisions):
            finding.comeback = sighting
            return
    finding.state = waiver


def judge_fix(finding: Finding, prover: Prover, facts: Facts) -> None:
    decision, file = finding.decision, finding.file
    assert decision and file
    adopted, finding.unsettled = decision.action == "adopted", False

    def holds(commit: str | None) -> bool | None:
        answer = facts.holds(commit, decision.fixes) if decision.fixes else None
        finding.unsettled |= answer is None and commit is not None and bool(decision.fixes)
        return answer

    def has_fix(commit: str | None) -> bool:
        return holds(commit) is not False if adopted else bool(holds(commit))

    last, unplaced = (decision.date if adopted else None) or finding.found or date.min, []
    naming = [each for each in file.decision if each is decision or set(each.fixes) & set(decision.fixes)]
    for index, sighting in enumerate(finding.sightings):
        answer = holds(sighting.commit)
        if answer:
            finding.state, finding.comeback = "regressed", sighting
            return
        if answer is None and not _covers(decision, sighting):
            unplaced.append(sighting)
        # Reproducing an old crash on an old commit, or on a branch that lacks the fix, says nothing against the fix.
        elif sighting.mainline or not index or all(_covers(each, sighting) for each in naming):
            last = max(last, sighting.date)
    known = prover.records.history.targets
    scheduled = [name for name in finding.targets if name in prover.active]
    # Retiring a target does not undo what its nights had proved by then.
    proving = scheduled or [name for name in finding.targets if name in known]
    nights = {name: prover.night(name, known[name], finding.sightings, last, has_fix) for name in proving}
    finding.waiting = [name for name in scheduled if not nights[name]]
    proof = Proof(max(filter(None, nights.values())), "a clean night") if nights and all(nights.values()) else None
    if not scheduled and not proof:
        proof = prover.elsewhere(finding.id, file, finding.targets, last, has_fix)
    undated = adopted and not decision.date and not finding.sightings
    # A crash after the proof, on a commit that nobody can place, cannot be assumed to be an old one.
    finding.comeback = next((sighting for sighting in unplaced if proof and sighting.date >= proof.date), None)
    finding.state = "regressed" if finding.comeback else "fixed" if proof or undated else "verifying"
    finding.proof = proof if finding.state == "fixed" and not undated else None


def _in_rounds(
    name: str, file: FindingFile, records: Records, differing: dict[tuple[int, str], set[str]]
) -> list[Sighting]:
    """A round in which one of the finding's seeds differs has seen it."""
    found, engines = [], rounds.all_engines(records.rounds)
    for each in records.rounds:
        for engine in rounds.engines_of(file, each, engines):
            if not differing[id(each), engine].isdisjoint(file.seeds):
                key = f"round-{digest(each.digest, each.name, name, engine, size=8)}"
                found.append(
                    Sighting(key, "difference", key, (), False, each.date, engine, each.commit, f"round {each.name}")
                )
    return found


def _original(finding: Finding, findings: dict[str, Finding]) -> Finding | None:
    """A duplicate of something missing, or of itself, stays open: it must not vanish."""
    passed = {finding.id}
    current = finding
    while current.decision and current.decision.action == "duplicate":
        following = findings.get(current.decision.original or "")
        if not following:
            break
        if following.id in passed:
            return None
        passed.add(following.id)
        current = following
    return None if current is finding else current


def judge(records: Records, groups: dict[str, list[Sighting]], prover: Prover) -> dict[str, Finding]:
    findings, private = dict[str, Finding](), records.private
    differing = {
        (id(each), engine): set(tally.differing) for each in records.rounds for engine, tally in each.engines.items()
    }
    for name, own in groups.items():
        file = records.files.get(name)
        kind = file.kind if file else own[0].kind
        sensitive = kind in RESTRICTED_KINDS or any(sighting.kind in RESTRICTED_KINDS for sighting in own)
        own += _in_rounds(name, file, records, differing) if file and file.seeds else []
        findings[name] = Finding(
            name, kind, own, file, sensitive and not private and not (file and file.disclosed), list(own)
        )
    # A split says that crashes with one signature can be different bugs.
    contested = {
        each.signature
        for name, file in records.files.items()
        if file.sightings and not file.signature
        for each in groups[name]
    }
    for finding in findings.values():
        if original := _original(finding, findings):
            finding.state = "duplicate"
            original.duplicates.append(finding)
            original.sightings += finding.own
    for finding in findings.values():
        files = [each.file for each in (finding, *finding.duplicates) if each.file]
        if finding.duplicates or (finding.file and finding.file.seeds):
            finding.sightings.sort(key=lambda sighting: sighting.date)
        names = [
            *(name for file in files for name in file.targets),
            *(sighting.target for sighting in finding.sightings),
        ]
        finding.targets = list(dict.fromkeys(names))
        dates = [*(file.found for file in files if file.found), *(sighting.date for sighting in finding.sightings[:1])]
        finding.found = min(dates, default=None)
        if not (decision := finding.decision):
            continue
        if decision.action in ("fix", "adopted"):
            judge_fix(finding, prover, records.facts)
        elif waiver := next((waiver for waiver in WAIVERS if waiver == decision.action), None):
            _judge_waiver(finding, decision, waiver, contested)
    return dict(sorted(findings.items(), key=lambda item: (item[1].found or date.min, item[0])))
