"""The first half of rule 9: a clean run with the fix, after the last sighting."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from ledger.model.decisions import FindingFile
from ledger.model.evidence import CampaignRun
from ledger.rules import campaigns
from ledger.rules.cadence import cadence, min_seconds
from ledger.rules.family import Family
from ledger.rules.history import FLOOR_SECONDS
from ledger.rules.inquiry import CleanResult, Evidence, FixInquiry
from ledger.rules.records import ProvedBy, Sighting, Target, TargetJob

# A fix is nearly always proved this soon after the first night that has it.
LIKELY_DELAY = timedelta(days=3)


@dataclass(frozen=True, slots=True)
class CleanRun:
    date: date
    by: ProvedBy
    in_format_1: bool  # Format 1 had this proof.


@dataclass(frozen=True, slots=True)
class ProvingNights:
    """One job's clean nights with the fix."""

    job: tuple[str, str] | None  # The job that saw the crash, or None if it is not one that earns nights.
    results: Sequence[CleanResult]  # The first is known to have the fix.
    job_has_ended: bool = False  # So these are other jobs' nights, and its return would change the proof.


def _has_ended(evidence: Evidence, target: Target, job: TargetJob) -> bool:
    """Its workflow has fuzzed without it, or has itself stopped."""
    if evidence.last_fuzzed.get(job.workflow, date.min) > job.last:
        return True
    silent_for = (evidence.runs[-1].night - job.last).days
    return silent_for > sum(cadence(evidence.settings, target.name, [job.workflow]))


def _from_first_with_fix(results: Sequence[CleanResult], inquiry: FixInquiry) -> Sequence[CleanResult]:
    index = inquiry.first_with_fix(results)
    if index is None:
        return ()
    return results[index:]


def proving_nights(
    evidence: Evidence, target: Target, sightings: Sequence[Sighting], after: date, inquiry: FixInquiry
) -> list[ProvingNights] | None:
    """For each job that saw the crash in this target. None while any of them lacks a night.

    A bug that only one sanitizer or platform shows is not proved fixed by another's clean night.
    """
    every = evidence.clean_results.get(target.name, ())
    later = every[bisect_right(every, after, key=lambda result: result.night) :]
    seen_by = {(sighting.workflow, sighting.job) for sighting in sightings if sighting.target == target.name}
    proofs = []
    for job in target.jobs:
        name = (job.workflow, job.name)
        if name not in seen_by:
            continue
        own = later
        if len(target.jobs) > 1:
            own = [result for result in later if result.job == name]
        proof = ProvingNights(name, _from_first_with_fix(own, inquiry))
        if not proof.results and _has_ended(evidence, target, job):
            others = [result for result in later if result.night > job.last]
            proof = ProvingNights(name, _from_first_with_fix(others, inquiry), job_has_ended=True)
        proofs.append(proof)
    if not proofs:
        proofs.append(ProvingNights(None, _from_first_with_fix(later, inquiry)))
    if all(proof.results for proof in proofs):
        return proofs
    return None


def likely_proof(evidence: Evidence, family: Family) -> tuple[date, date] | None:
    """The nights from the last that is known to lack its fix to a few after the first that is known to have it.

    No earlier night can prove the fix. A later one may have to.
    """
    decision = family.original.decision
    if not decision or decision.action != "fix" or not family.found:
        return None
    runs = evidence.runs
    first = family.found
    for run in runs[bisect_right(runs, first, key=lambda run: run.night) :]:
        if run.has_other_refs:
            return None
        has_fix = evidence.graph.has_fix(run.commit, decision.fixes)
        if has_fix:
            return first, run.night + LIKELY_DELAY
        if has_fix is False:
            first = run.night
    return None


def _is_long_enough(evidence: Evidence, target: str, runs: list[CampaignRun]) -> bool:
    criterion = evidence.settings.criteria.campaign
    if criterion and target in map(evidence.rulings.name, criterion.targets):
        return not campaigns.lacking(runs, criterion.hours * 3600)
    bar = min_seconds(evidence.settings, target)
    if bar is None:
        bar = FLOOR_SECONDS
    return sum(run.seconds for run in runs) >= bar


def _campaign_of(evidence: Evidence, target: str, since: date, inquiry: FixInquiry) -> CleanRun | None:
    recent = [run for run in evidence.campaign_runs if run.target == target and run.ended.date() >= since]
    passed = []
    for commit in sorted({run.commit for run in recent}):
        runs = campaigns.counted(campaigns.runs_on(recent, target, [commit]))
        counts = range(1, len(runs) + 1)
        last = next((runs[count - 1] for count in counts if _is_long_enough(evidence, target, runs[:count])), None)
        if last and inquiry.has_fix(commit):
            passed.append(CleanRun(last.ended.date(), ProvedBy.CAMPAIGN, last.format == 1))
    return min(passed, key=lambda each: each.date, default=None)


def by_campaign(evidence: Evidence, targets: Sequence[str], since: date, inquiry: FixInquiry) -> CleanRun | None:
    passed = []
    for target in targets:
        run = _campaign_of(evidence, target, since, inquiry)
        if not run:
            return None
        passed.append(run)
    return max(passed, key=lambda each: each.date)


def by_round(evidence: Evidence, file: FindingFile, since: date, inquiry: FixInquiry) -> CleanRun | None:
    for each in evidence.rounds.rounds:
        if each.date >= since and evidence.rounds.passes(each, file) and inquiry.has_fix(each.commit):
            return CleanRun(each.date, ProvedBy.ROUND, each.format == 1)
    return None


def by_removal(evidence: Evidence, after: date, decided: date | None, inquiry: FixInquiry) -> CleanRun | None:
    """Nothing can run code that is gone. The first night that has the removal shows that it was merged."""
    if not evidence.runs:
        return CleanRun(decided or after, ProvedBy.REMOVAL, in_format_1=False)
    later = [run for run in evidence.runs if run.night > after and run.fuzzed]
    index = inquiry.first_with_fix(later)
    if index is None:
        return None
    return CleanRun(later[index].night, ProvedBy.REMOVAL, in_format_1=False)
