"""The ledger as of one day, before any commit is judged."""

from dataclasses import dataclass
from datetime import date

from ledger.errors import LedgerError
from ledger.rules import completeness
from ledger.rules.clock import Clock, read_clock
from ledger.rules.records import DAY, Finding, Records
from ledger.rules.unknowns import AttemptsUnread, NotSynced, Unknown
from ledger.text import some


@dataclass(frozen=True, slots=True)
class Assessment:
    records: Records
    today: date
    findings: dict[str, Finding]  # Oldest first.
    clock: Clock
    unknowns: list[Unknown]

    @property
    def blocking(self) -> list[Finding]:
        return [finding for finding in self.findings.values() if finding.blocks]

    @property
    def named_targets(self) -> set[str]:
        """Those that a night, a finding or the campaign criterion names."""
        names = {name for finding in self.findings.values() for name in finding.targets}
        names.update(self.records.targets)
        if campaign := self.records.settings.criteria.campaign:
            names.update(campaign.targets)
        return names

    @property
    def known_until(self) -> date:
        """Today or, where later nights are merely not synced, the day after the last one that is.

        Shown as of this day, the clock does not pass off missing evidence as a reset.
        """
        for unknown in self.unknowns:
            if isinstance(unknown, NotSynced) and unknown.reach:
                return min(unknown.reach + DAY, self.today)
            if isinstance(unknown, AttemptsUnread):
                return min(each.night for each in unknown.attempts)
        return self.today

    def original(self, finding: Finding) -> Finding:
        return self.findings.get(finding.duplicate_of or finding.id, finding)

    def find(self, prefix: str) -> Finding:
        wanted = prefix.strip().lower()
        if wanted in self.findings:
            return self.findings[wanted]
        names = [name for name in self.findings if wanted and name.startswith(wanted)]
        if len(names) == 1:
            return self.findings[names[0]]
        if names:
            raise LedgerError(f"{prefix!r} could be {some(names)}. Give more of the id.")
        raise LedgerError(
            f"No finding's id starts with {prefix!r}. "
            "See the ids with `fuzz-ledger list`, after `fuzz-ledger sync` if CI found it."
        )


def assess(records: Records, today: date) -> Assessment:
    findings = {finding.id: finding.on(today) for finding in records.findings}
    clock = read_clock(records, findings.values(), today)
    return Assessment(records, today, findings, clock, completeness.missing(records, today))
