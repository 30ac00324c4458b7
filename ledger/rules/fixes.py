"""Whether a named fix is proved, still to be proved, or undone. Rules 9 and 10."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from ledger.model.commits import is_pull_request
from ledger.model.decisions import Decision
from ledger.model.questions import Question, ScopeOfFix
from ledger.rules import clean_runs, replays
from ledger.rules.clean_runs import CleanRun, ProvingNights
from ledger.rules.family import Family, covers
from ledger.rules.inquiry import Evidence, FixInquiry
from ledger.rules.records import Blocker, Finding, Need, ProvedBy, ReplayState, Sighting


class _FixJudge:
    def __init__(self, evidence: Evidence, family: Family, finding: Finding, fix: Decision) -> None:
        self.evidence = evidence
        self.fix = fix
        self.file = family.original.as_file()
        self.sightings = family.sightings
        self.is_adopted = fix.action == "adopted"
        self.named_in_format_1 = fix is self.file.last_decision and self.file.was_decided_in_format_1
        # Until it is settled, any further night can change it.
        self.finding = replace(finding, fixes=fix.fixes, state="verifying", last_needed=date.max)
        # Hand-kept notes may give no more than a date. Format 1 also took their word for the commit.
        trusting = self.is_adopted and (not fix.fixes or self.named_in_format_1)
        self.inquiry = FixInquiry(evidence.graph, self._fixes_of_code() or fix.fixes, trusting=trusting)
        self.inputs = replays.inputs_to_replay(family, fix)
        self.replays = replays.replays_of(evidence, family)
        self.nights: dict[str, Sequence[ProvingNights]] = {}

    def _fixes_of_code(self) -> tuple[str, ...]:
        return tuple(fix for fix in self.fix.fixes if not self.evidence.graph.is_harness_only(fix))

    def _regressed(self, sighting: Sighting) -> Finding:
        return replace(
            self.finding,
            state="regressed",
            blocker=Blocker.REGRESSED,
            comeback=sighting.key,
            comeback_on=sighting.date,
        )

    def _is_back_after_a_revert(self, sighting: Sighting) -> bool:
        """One that was known when the fix was named is no news: naming the fix again after landing it again holds."""
        if not sighting.commit or not sighting.on_default_branch or covers(self.fix, sighting):
            return False
        return self.evidence.graph.has_reverted(sighting.commit, self.inquiry.fixes)

    def _last_seen(self, placed: Sequence[Sighting]) -> date:
        """Proof must come after this day.

        Running an old crash on an old commit, or on a branch that lacks the fix, says nothing against the fix. So a
        sighting off the default branch counts only if it was known when the fix was first named.
        """
        last = self.finding.found or date.min
        if self.is_adopted and self.fix.date:
            last = self.fix.date
        earlier = [each for each in self.file.decision if set(each.fixes) & set(self.fix.fixes)]
        for sighting in placed:
            was_known = all(covers(decision, sighting) for decision in (self.fix, *earlier))
            if sighting.on_default_branch or (was_known and sighting.source != "repro"):
                last = max(last, sighting.date)
        return last

    def _by_nights(self, after: date) -> CleanRun | None:
        evidence = self.evidence
        known = [name for name in self.finding.targets if name in evidence.targets]
        scheduled = [name for name in known if name not in evidence.rulings.retired]
        # Retiring a target does not undo what its nights had proved by then.
        needed = scheduled or known
        for name in needed:
            if found := clean_runs.proving_nights(
                evidence, evidence.targets[name], self.sightings, after, self.inquiry
            ):
                self.nights[name] = found
        self.finding.waiting = tuple(name for name in scheduled if name not in self.nights)
        if not needed or len(self.nights) < len(needed):
            return None
        firsts = [each.results[0] for found in self.nights.values() for each in found]
        return CleanRun(max(each.night for each in firsts), ProvedBy.NIGHT, all(each.in_format_1 for each in firsts))

    def _by_repro(self, since: date) -> CleanRun | None:
        if self.named_in_format_1:
            for replay in sorted(self.replays, key=lambda replay: replay.date):
                passed = replay.format == 1 and replay.result == "none" and replay.date >= since
                if passed and self.inquiry.has_fix(replay.commit):
                    return CleanRun(replay.date, ProvedBy.REPRO, in_format_1=True)
        if done := replays.replayed(self.evidence, self.inputs, self.replays, {}, since, self.inquiry):
            return CleanRun(done.date, ProvedBy.REPRO, in_format_1=False)
        if self.fix.unreplayed:
            # The excuse is for an input that does not crash on demand, so a pass is all that can be asked.
            for replay in sorted(self.replays, key=lambda replay: replay.date):
                if replay.result == "none" and replay.date >= since and self.inquiry.has_fix(replay.commit):
                    return CleanRun(replay.date, ProvedBy.REPRO, in_format_1=False)
        return None

    def _without_a_schedule(self, since: date) -> CleanRun | None:
        evidence = self.evidence
        targets = self.finding.targets
        runs = [
            self._by_repro(since),
            clean_runs.by_round(evidence, self.file, since, self.inquiry),
            clean_runs.by_campaign(evidence, targets, since, self.inquiry),
        ]
        if self.fix.unreplayed and all(name in evidence.rulings.retired for name in targets):
            runs.append(clean_runs.by_removal(evidence, since, self.fix.date, self.inquiry))
        return min(filter(None, runs), key=lambda run: (run.date, run.by), default=None)

    def _excuse(self, run: CleanRun | None) -> ReplayState | None:
        """Why the fix needs no replay."""
        if self.is_adopted:
            return ReplayState.ADOPTED
        if self.fix.unreplayed:
            return ReplayState.EXCUSED
        if self.named_in_format_1 and run and run.in_format_1:
            return ReplayState.FORMAT_1
        if not self.inputs:
            return ReplayState.NO_INPUT
        return None

    def _replay(self, run: CleanRun | None) -> tuple[ReplayState | None, date]:
        """How it was replayed or is excused, and the last night that this rests on.

        Unlike the clean run, a replay may come before the last sighting: the crash goes on until the fix is merged.
        """
        if run and run.by == ProvedBy.ROUND and self.file.seeds and not self.inputs:
            return ReplayState.ROUND, date.min
        excuse = self._excuse(run)
        # Looking for a seed that is not needed would cost calls to GitHub at every sync.
        nights = {} if excuse else self.nights
        since = self.finding.found or date.min
        if done := replays.replayed(self.evidence, self.inputs, self.replays, nights, since, self.inquiry):
            return done.how, done.date
        return excuse, date.min

    def _scope_is_known(self) -> bool:
        """Every fix is asked about, since any one of them may be the one that the proof rests on."""
        graph = self.evidence.graph
        for fix in self.fix.fixes:
            # Until a pull request is merged, what it changes can still change.
            is_final = not is_pull_request(fix) or fix in graph.merges
            if is_final and graph.is_harness_only(fix) is None:
                self.inquiry.questions.append(ScopeOfFix(fix))
        return any(graph.is_harness_only(fix) is False for fix in self.fix.fixes)

    def _needs(self, run: CleanRun | None, replay: ReplayState | None, *, scope_is_known: bool) -> tuple[Need, ...]:
        needs = []
        if self.finding.waiting:
            needs.append(Need.NIGHT)
        elif not run:
            needs.append(Need.RUN)
        if not replay:
            needs.append(Need.REPLAY)
        if not needs and not scope_is_known:
            needs.append(Need.SCOPE)
        return tuple(needs)

    def _fixed(self, run: CleanRun, replay_night: date) -> Finding:
        last_needed = max(run.date, replay_night)
        rests_on_an_ended_job = any(each.job_has_ended for found in self.nights.values() for each in found)
        if rests_on_an_ended_job or run.by != ProvedBy.NIGHT:
            last_needed = date.max
        return replace(
            self.finding,
            state="fixed",
            blocker=None,
            fixes=self.inquiry.fixes,
            fixed=run.date,
            proved_by=run.by,
            last_needed=last_needed,
        )

    def judge(self) -> Finding:
        if self.is_adopted and not self.fix.date and not self.sightings:
            return replace(self.finding, state="fixed", blocker=None, replay=ReplayState.ADOPTED, last_needed=None)
        placed = []
        unplaced = []
        for sighting in self.sightings:
            has_fix = self.inquiry.ask(sighting.commit)
            if has_fix or self._is_back_after_a_revert(sighting):
                return self._regressed(sighting)
            if has_fix is None and not covers(self.fix, sighting):
                unplaced.append(sighting)
            else:
                placed.append(sighting)
        since = self._last_seen(placed)
        run = self._by_nights(since)
        if not run and not self.finding.waiting:
            run = self._without_a_schedule(since)
        for sighting in unplaced:
            # A crash after the proof, on a commit that nobody can place, cannot be assumed to be an old one.
            if run and sighting.date >= run.date:
                return self._regressed(sighting)
        self.finding.replay, replay_night = self._replay(run)
        is_taken_on_trust = self.is_adopted or bool(self.named_in_format_1 and run and run.in_format_1)
        if not is_taken_on_trust and not self._fixes_of_code():
            return replace(self.finding, blocker=Blocker.HARNESS_ONLY, waiting=())
        needs = self._needs(run, self.finding.replay, scope_is_known=is_taken_on_trust or self._scope_is_known())
        if needs or not run:
            return replace(self.finding, blocker=Blocker.UNPROVED, needs=needs)
        return self._fixed(run, replay_night)


def judge_fix(evidence: Evidence, family: Family, finding: Finding, fix: Decision) -> tuple[Finding, list[Question]]:
    """The finding in its state under this fix, and what the answer may still depend on."""
    judge = _FixJudge(evidence, family, finding, fix)
    return judge.judge(), judge.inquiry.questions
