"""What a verdict on a release rests on, and what it leaves out."""

from ledger.model.evidence import Round
from ledger.output.words.findings import short
from ledger.rules import criteria
from ledger.rules.criteria import CampaignResult, ClockResult, CriterionResult, FindingsResult, IdentityResult
from ledger.rules.verdict import Caveat, Verdict
from ledger.text import plural

_CAVEATS = {
    Caveat.OTHER_BRANCHES: "This takes in what the default branch or the update branch has, and this checkout lacks.",
    Caveat.DEFAULT_SETTINGS: "The settings are the default branch's, not this checkout's, so change them there.",
    Caveat.DEFAULT_UNSEEN: "This clone has never fetched the default branch, so its ledger was left out.",
    Caveat.CI_UNREAD: "GitHub could not be read, so time and crashes in CI were left out.",
}


def never_fuzzed_words(verdict: Verdict) -> str | None:
    """Rule 22."""
    release = verdict.release
    if not release or not release.last_fuzzed:
        return None
    last = short(release.last_fuzzed)
    if release.never_fuzzed is None:
        return f"the commits on top of {last} were never fuzzed, and this clone cannot count them"
    if release.never_fuzzed == 0:
        return f"this very code was fuzzed, as {last}"
    return f"{plural(release.never_fuzzed, 'commit')} on top of {last} never fuzzed"


def _findings_ground(result: FindingsResult, verdict: Verdict) -> str:
    findings = verdict.assessment.findings.values()
    never_had = {finding.id for finding in result.never_had}
    fixed = [finding for finding in findings if finding.state == "fixed" and finding.id not in never_had]
    waived = sum(finding.is_waived for finding in findings)
    parts = []
    if fixed:
        parts.append(f"{plural(len(fixed), 'finding')} fixed ({sum(each.replayed for each in fixed):,} replayed)")
    if waived:
        parts.append(f"{plural(waived, 'finding')} waived")
    if result.never_had:
        parts.append(f"{plural(len(result.never_had), 'finding')} that this commit never had")
    return ", ".join(parts) or "no finding on record"


def _round_ground(judged: Round | None) -> str:
    if not judged:
        return "no round"
    if not judged.commit:
        return f"round {judged.name}"
    return f"round {judged.name}, run on {short(judged.commit)}"


def _ground(result: CriterionResult, verdict: Verdict) -> str:
    match result:
        case ClockResult(clock=clock):
            nights = f"{plural(clock.nights, 'clean night')} of {plural(len(clock.targets), 'target')}"
            return ", ".join(filter(None, (nights, never_fuzzed_words(verdict))))
        case FindingsResult():
            return _findings_ground(result, verdict)
        case CampaignResult():
            return f"a campaign of {result.hours:g} h for {plural(len(result.approvals), 'target')} on this code"
        case IdentityResult():
            return _round_ground(result.round)


def rests_on(verdict: Verdict) -> str:
    """One line, for a verdict that is met."""
    records = verdict.assessment.records
    grounds = [_ground(result, verdict) for result in verdict.criteria]
    if accepted := len(records.rulings.accepted):
        grounds.append(f"{plural(accepted, 'acceptance')} of runs that were never read")
    judged = {result.name for result in verdict.criteria}
    if left_out := [name for name in criteria.configured(records.settings) if name not in judged]:
        grounds.append(f"not judged: {', '.join(left_out)}")
    subject = "This pass"
    if verdict.release and not verdict.release.unpublished:
        subject = f"This pass of {short(verdict.release.commit)}"
    return f"{subject} rests on: {'; '.join(grounds)}."


def notes(verdict: Verdict) -> list[str]:
    """What a reader should know about how the verdict was reached."""
    found = []
    if verdict.met and verdict.release:
        found.append(rests_on(verdict))
    elif verdict.release and verdict.release.last_fuzzed and verdict.release.never_fuzzed != 0:
        found.append(f"Note: {never_fuzzed_words(verdict)}.")
    if verdict.release and verdict.release.unpublished:
        found.append("git cannot place HEAD and GitHub has never seen it, so this judged the default branch.")
    return found + [_CAVEATS[caveat] for caveat in verdict.caveats]
