"""Applies the rules to the records."""

from dataclasses import dataclass, replace
from datetime import date

from ledger.errors import LedgerError
from ledger.model.evidence import Fingerprint
from ledger.rules import coverage
from ledger.rules.clock import Clock, read_clock
from ledger.rules.findings import Finding, judge
from ledger.rules.grouping import Index, group
from ledger.rules.proof import Prover
from ledger.rules.records import Records
from ledger.text import some


@dataclass(slots=True)
class Standing:
    records: Records
    today: date
    findings: dict[str, Finding]
    clock: Clock
    doubts: list[coverage.Doubt]
    index: Index
    prover: Prover

    @property
    def blocking(self) -> list[Finding]:
        return [finding for finding in self.findings.values() if finding.blocks]

    @property
    def named_targets(self) -> set[str]:
        """Those that a scheduled run, a finding or the campaign criterion names."""
        campaign = self.records.settings.criteria.campaign
        names = {name for finding in self.findings.values() for name in finding.targets}
        return names.union(self.records.history.targets, campaign.targets if campaign else ())

    def match(self, crash: Fingerprint) -> Finding | None:
        return self.findings.get(self.index.find(crash) or "")

    def original(self, finding: Finding) -> Finding:
        if finding.state != "duplicate":
            return finding
        return next(other for other in self.findings.values() if any(each is finding for each in other.duplicates))

    def find(self, prefix: str) -> Finding:
        wanted = prefix.strip().lower()
        names = (
            [wanted]
            if wanted in self.findings
            else [name for name in self.findings if wanted and name.startswith(wanted)]
        )
        if len(names) == 1:
            return self.findings[names[0]]
        if names:
            raise LedgerError(f"{prefix!r} could be {some(names)}. Give more of the id.")
        raise LedgerError(
            f"No finding's id starts with {prefix!r}. See the ids with `fuzz-ledger list`, after `fuzz-ledger "
            "sync` if CI found it."
        )


def _as_of(records: Records, day: date) -> Records:
    """Rule 19, for all but the history of runs, which is built from the runs up to that day."""
    return replace(
        records,
        sightings=[each for each in records.sightings if each.date <= day],
        stints=[each for each in records.stints if each.ended.date() <= day],
        replays=[each for each in records.replays if each.date <= day],
        rounds=[each for each in records.rounds if each.date <= day],
    )


def assess(records: Records, today: date, *, looking_back: bool = False) -> Standing:
    records = _as_of(records, today) if looking_back else records
    (groups, index), prover = group(records), Prover(records)
    findings = judge(records, groups, prover)
    if looking_back:
        findings = {name: finding for name, finding in findings.items() if (finding.found or today) <= today}
    clock = read_clock(records, findings.values(), today)
    return Standing(records, today, findings, clock, coverage.doubts(records, today), index, prover)
