"""Whether each criterion is met, why not, and what would change that."""

import math
import shlex
from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction

from ledger.model.evidence import CampaignRun
from ledger.output.causes import CAUSES
from ledger.output.words.findings import next_step, why_it_blocks
from ledger.output.words.nights import stall_words
from ledger.rules.assessment import Assessment
from ledger.rules.campaigns import Flaw, flaw
from ledger.rules.clock import read_clock
from ledger.rules.criteria import Approval, CampaignResult, ClockResult, CriterionResult, FindingsResult, IdentityResult
from ledger.rules.verdict import Answer, Verdict
from ledger.text import duration, plural, some

ANSWERS = {Answer.MET: "MET", Answer.NOT_MET: "NOT MET", Answer.CANNOT_TELL: "CANNOT TELL"}
MOST_STALLS = 5


@dataclass(frozen=True, slots=True)
class Explained:
    name: str
    met: bool
    summary: str
    details: list[str] = field(default_factory=list)
    remedy: str = ""


def percent(value: Fraction | None) -> str:
    """Rounded down, so that a figure short of the bar never reads as meeting it."""
    if value is None:
        return "n/a"
    return f"{math.floor(value * 100) / 100:.2f}%"


def _waiting_for_a_first_run(assessment: Assessment) -> str:
    settings = assessment.records.settings
    if settings.workflows:
        return "fuzz-ledger sync"
    if "log" in settings.nights_from:
        return "fuzz-ledger night LOG"
    return 'Name a scheduled workflow (fuzz-ledger init --workflow FILE), or set nights_from = ["log"] or weeks = 0.'


def _clock_not_met(result: ClockResult, assessment: Assessment) -> Explained:
    clock = result.clock
    stalls = [stall_words(stall) for stall in result.stalls[:MOST_STALLS]]
    details = [what for what, _ in stalls]
    if not clock.targets:
        summary = "waiting: no night has fuzzed a target yet"
        remedy = _waiting_for_a_first_run(assessment)
    elif clock.state == "waiting":
        summary = f"waiting for a clean night of {some(clock.behind)}"
        remedy = "fuzz-ledger sync   (after the next run)"
    else:
        summary = f"running, {clock.nights} of {clock.required} clean nights since {clock.since}"
        remedy = f"wait; if every night is clean, it is met on {clock.earliest}"
        if clock.nights >= clock.required:
            summary += ", but the last of them is today, which is not over"
        if len(clock.behind) < len(clock.targets):
            details.insert(0, f"furthest behind: {some(clock.behind)}")
    if stalls:
        remedy = stalls[0][1]
    return Explained("clock", False, summary, details, remedy)


def _clock(result: ClockResult, assessment: Assessment) -> Explained:
    clock = result.clock
    if clock.state == "stopped":
        remedy = f"It starts again, for {clock.required} nights, once every blocking finding is fixed or waived."
        return Explained("clock", False, f"stopped by {plural(result.stopped_by, 'finding')}", remedy=remedy)
    if not result.speaks_for_release:
        summary = f"this commit contains none that was fuzzed since {clock.since}, so those nights do not speak for it"
        remedy = "For a maintenance branch, run a campaign on it, or judge it by: fuzz-ledger gate --only findings"
        return Explained("clock", False, summary, remedy=remedy)
    if result.met:
        return Explained(
            "clock", True, f"met on {clock.earliest}; {plural(clock.nights, 'clean night')} since {clock.since}"
        )
    if assessment.known_until < assessment.today:
        known = read_clock(assessment.records, assessment.findings.values(), assessment.known_until)
        progress = f"{known.nights} of {known.required} clean nights"
        summary = f"{progress} before {assessment.known_until}; later ones are not synced"
        return Explained("clock", False, summary, remedy="fuzz-ledger sync")
    return _clock_not_met(result, assessment)


def _findings(result: FindingsResult) -> Explained:
    details = [f"{finding.id} is {finding.state}: {why_it_blocks(finding)}" for finding in result.blocking]
    details += (f"{finding.id} is fixed, but this commit does not contain its fix" for finding in result.lacking_fix)
    count = len(details)
    details += (f"{finding.id} does not block, since this commit never had the bug" for finding in result.never_had)
    if result.met:
        return Explained("findings", True, "none blocks", details)
    if result.blocking:
        undecided = [finding for finding in result.blocking if finding.state != "verifying"]
        remedy = next_step((undecided or result.blocking)[0])
    else:
        name = result.lacking_fix[0].id
        remedy = (
            "Cherry-pick the fix. For a backport written anew, run on the default branch: "
            f"fuzz-ledger close {name} --fix FIX --fix BACKPORT"
        )
    return Explained("findings", False, f"{count} blocking", details, remedy)


def flaw_words(run: CampaignRun) -> str | None:
    """Why a campaign's run is only a diagnostic."""
    match flaw(run):
        case Flaw.DRY_RUN:
            return "a dry run"
        case Flaw.DIRTY:
            return "a dirty worktree"
        case Flaw.NOT_CLEAN if run.cause:
            return CAUSES[run.cause]
        case Flaw.NOT_CLEAN:
            return run.reason or run.outcome
    return None


def shortfall_words(approval: Approval) -> str:
    parts = []
    if approval.lacking:
        parts.append(f"lacks {duration(max(approval.lacking, 1))}")
    if approval.unaccounted:
        parts.append(f"unaccounted for: {some(approval.unaccounted)}")
    if approval.lacking and approval.diagnostics:
        flaws = Counter(map(flaw_words, approval.diagnostics))
        counted = [words if times == 1 else f"{words} ({times} times)" for words, times in flaws.items()]
        parts.append(f"not counted: {some(counted)}")
    return "; ".join(parts)


def _campaign(result: CampaignResult) -> Explained:
    short = [approval for approval in result.approvals if not approval.approved]
    approved = len(result.approvals) - len(short)
    commit = (result.commit or "no commit")[:12]
    summary = f"{result.hours:g} h on {commit} for {approved} of {plural(len(result.approvals), 'target')}"
    if result.met:
        return Explained("campaign", True, summary)
    remedy = "Fix or waive each finding with: fuzz-ledger close"
    if any(approval.lacking for approval in short):
        remedy = "fuzz-ledger campaign"
    if result.latest_elsewhere:
        latest = result.latest_elsewhere[:12]
        remedy += f"   (the last campaign was on {latest}; to judge that commit, pass --commit {latest})"
    return Explained("campaign", False, summary, [f"{each.target}: {shortfall_words(each)}" for each in short], remedy)


def _identity(result: IdentityResult) -> Explained:
    remedy = "fuzz-ledger import results.jsonl --round NAME"
    details = [f"round {each.name} is a recheck: it has too few cases to prove identity" for each in result.rechecks]
    if not result.round:
        return Explained("identity", False, "no full round has been imported", details, remedy)
    summary = f"round {result.round.name} is {percent(result.identity)} identical; {result.required:g}% is required"
    if result.met:
        return Explained("identity", True, summary, details)
    if result.compared_too_few:
        summary = f"round {result.round.name} compared too few cases, since the reference failed on most"
        return Explained("identity", False, summary, details, f"Mend the reference, then import a new round: {remedy}")
    remedy = f"Fix differences, then import a new round: {remedy}"
    if result.port_failures:
        seeds = some(f"{seed} ({engine})" for engine, seed in result.port_failures)
        details.insert(0, f"the port crashed or timed out, and no finding covers it, on seed {seeds}")
        engine, seed = map(shlex.quote, result.port_failures[0])
        remedy = f'fuzz-ledger record --target {engine} --seed {seed} --title "WHAT HAPPENS"'
    return Explained("identity", False, summary, details, remedy)


def explain(result: CriterionResult, assessment: Assessment) -> Explained:
    match result:
        case ClockResult():
            return _clock(result, assessment)
        case FindingsResult():
            return _findings(result)
        case CampaignResult():
            return _campaign(result)
        case IdentityResult():
            return _identity(result)


def explain_all(verdict: Verdict) -> list[Explained]:
    return [explain(result, verdict.assessment) for result in verdict.criteria]
