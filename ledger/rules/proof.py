"""Rule 9: what proves a fix."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

from ledger.model.decisions import FindingFile
from ledger.model.evidence import CampaignRun, Round
from ledger.rules import rounds, stints
from ledger.rules.history import CLEAN, Lane, Sighting, Target, cadence
from ledger.rules.records import Records
from ledger.rules.results import FLOOR_SECONDS, least_seconds

HasFix = Callable[[str | None], bool]


@dataclass(frozen=True, slots=True)
class Proof:
    date: date
    by: str


class Prover:
    def __init__(self, records: Records) -> None:
        self.records, self.active, self.visits = records, records.active, records.history.visits
        self.retired = {name: ruling.date for name, ruling in records.ruled("retire").items()}
        # While a target was retired it may have been a stub, whose nights prove nothing.
        self.stubbed = {name: (day, date.max) for name, day in self.retired.items()}
        self.stubbed |= {name: (each.since or date.min, each.date) for name, each in records.ruled("restore").items()}
        self.nights = [visit.night for visit in self.visits]
        self.last_whole = {
            visit.workflow: index for index, visit in enumerate(self.visits) if visit.earns and visit.fuzzed
        }
        self.engines = rounds.all_engines(records.rounds)
        self.stints: dict[str, list[CampaignRun]] = defaultdict(list)
        wanted = campaign.targets if (campaign := records.settings.criteria.campaign) else ()
        for stint in (*records.stints, *(each for each in records.history.manual if each.target in wanted)):
            self.stints[stint.target].append(stint)

    def _first_clean(self, name: str, lanes: Sequence[Lane], start: int, has_fix: HasFix) -> date | None:
        after, until = self.stubbed.get(name, (date.max, date.max))
        while found := [index for lane in lanes if (index := lane.marks.find(CLEAN, start)) >= 0]:
            if not after < self.nights[min(found)] <= until and has_fix(self.visits[min(found)].commit):
                return self.nights[min(found)]
            start = min(found) + 1
        return None

    def _ended(self, name: str, lane: Lane) -> int | None:
        """The job's last visit, if it no longer runs: its workflow has fuzzed without it, or has itself stopped."""
        last = len(lane.marks.rstrip()) - 1
        silent = (self.nights[-1] - self.nights[last]).days > sum(cadence(self.records.settings, name, {lane.workflow}))
        later = self.last_whole.get(lane.workflow, -1)
        return last if silent or (later > last and self.nights[later] > self.nights[last]) else None

    def night(self, name: str, target: Target, seen: Sequence[Sighting], after: date, has_fix: HasFix) -> date | None:
        """A bug that only one sanitizer or platform shows is not proved fixed by another's clean night."""
        start = bisect_right(self.nights, after)
        jobs = {(sighting.workflow, sighting.job) for sighting in seen if sighting.target == name}
        dates = []
        for lane in (lane for lane in target.lanes if (lane.workflow, lane.job) in jobs):
            found = self._first_clean(name, [lane], start, has_fix)
            if not found and (last := self._ended(name, lane)) is not None:
                found = self._first_clean(name, target.lanes, max(start, last + 1), has_fix)
            if not found:
                return None
            dates.append(found)
        return max(dates) if dates else self._first_clean(name, target.lanes, start, has_fix)

    def _campaign(self, name: str, since: date, has_fix: HasFix) -> date | None:
        settings, recent = (
            self.records.settings,
            [stint for stint in self.stints.get(name, ()) if stint.ended.date() >= since],
        )
        criterion, least = settings.criteria.campaign, least_seconds(settings, name)
        dates = []
        for commit in sorted({stint.commit for stint in recent}):
            runs = stints.counted(recent, name, commit)
            for count in range(1, len(runs) + 1):
                if criterion and name in criterion.targets:
                    enough = not stints.lacking(runs[:count], criterion.hours * 3600)
                else:
                    enough = sum(run.seconds for run in runs[:count]) >= (FLOOR_SECONDS if least is None else least)
                if enough:
                    dates += [runs[count - 1].ended.date()] if has_fix(commit) else []
                    break
        return min(dates, default=None)

    def _passes(self, each: Round, file: FindingFile) -> bool:
        """A round that did not try the finding's seeds is silence."""
        tallies = [each.engines[engine] for engine in rounds.engines_of(file, each, self.engines)]
        if file.seeds:
            agreeing = {seed for tally in tallies for seed in tally.agreeing}
            return agreeing.issuperset(file.seeds) and not any(
                set(file.seeds).intersection(t.differing) for t in tallies
            )
        left = rounds.uncovered(each, self.records.files.values(), self.engines)
        ran = all(name in each.engines and each.engines[name].same and name not in left for name in file.targets)
        return file.kind == "difference" and ran

    def elsewhere(
        self, name: str, file: FindingFile, targets: Sequence[str], since: date, has_fix: HasFix
    ) -> Proof | None:
        """For a finding with no target on a schedule."""
        proofs = [
            Proof(replay.date, "a replay")
            for replay in self.records.replays
            if replay.finding == name and replay.result == "none" and replay.date >= since and has_fix(replay.commit)
        ]
        proofs += [
            Proof(each.date, f"round {each.name}")
            for each in self.records.rounds
            if each.date >= since and self._passes(each, file) and has_fix(each.commit)
        ]
        dates = [self._campaign(target, since, has_fix) for target in targets]
        if all(dates):
            proofs.append(Proof(max(filter(None, dates)), "a campaign"))
        return min(proofs, key=lambda proof: (proof.date, proof.by), default=None)
