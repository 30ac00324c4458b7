"""Which of CI's findings a hand-written entry means by linking a run."""

from ledger.rules.records import Sighting
from ledger.sources.files.entry import Entry
from ledger.store.ledger import Ledger
from ledger.store.rows import SIGHTING


class LinkedRuns:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.assessment = ledger.assess()
        self._claimed: set[str] = set()  # Sightings. Two entries that link one crash are two bugs to their writer.
        records = self.assessment.records
        self._newest_run = max((run.run for run in records.runs if run.event != "log"), default=0)
        synced_today = bool(records.checkpoint and records.checkpoint.date == ledger.today)
        self._has_all_runs = synced_today or not ledger.settings.workflows

    def _sightings(self, run: int) -> list[Sighting]:
        return self.ledger.query.sightings(SIGHTING.run == run)

    def crashed_in(self, run: int) -> set[str] | None:
        """The targets, or None if a sync may yet bring that run. GitHub's ids grow with time."""
        if run > self._newest_run and not self._has_all_runs:
            return None
        return {sighting.target for sighting in self._sightings(run)}

    def _finding_of(self, sighting: Sighting) -> str:
        return self.assessment.original(self.assessment.findings[sighting.finding]).id

    def _meant(self, entry: Entry, run: int) -> list[Sighting]:
        """The run's sightings of one finding, or none if the entry could mean several."""
        records = self.assessment.records
        candidates = [sighting for sighting in self._sightings(run) if sighting.key not in self._claimed]
        targets = set(map(records.rulings.name, entry.targets))
        # An entry may open with the name of a function or a file instead.
        if not targets.isdisjoint(self.assessment.named_targets):
            candidates = [sighting for sighting in candidates if sighting.target in targets]
        if len(set(map(self._finding_of, candidates))) > 1:
            candidates = [sighting for sighting in candidates if sighting.kind == entry.kind]
        if len(set(map(self._finding_of, candidates))) > 1:
            return []
        return candidates

    def claim(self, entry: Entry) -> list[Sighting]:
        """The sightings that the entry tells of, all of one finding: that of the first run which settles it."""
        meant = [sighting for run in entry.runs for sighting in self._meant(entry, run)]
        claimed = [sighting for sighting in meant if self._finding_of(sighting) == self._finding_of(meant[0])]
        self._claimed.update(sighting.key for sighting in claimed)
        return claimed
