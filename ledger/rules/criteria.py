"""The exit criteria. Each result holds what an output needs in order to say why, and no words."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar

from ledger.model.decisions import FindingFile
from ledger.model.evidence import CampaignRun, Round
from ledger.model.questions import Release
from ledger.model.settings import CampaignCriterion, IdentityCriterion, Settings
from ledger.rules import campaigns, rounds
from ledger.rules.assessment import Assessment
from ledger.rules.clock import Clock, read_clock
from ledger.rules.graph import same_commit
from ledger.rules.records import Blocker, Finding, ReplayState, Sighting
from ledger.rules.stalls import Stall, stalls

NAMES = ("clock", "findings", "campaign", "identity")


def configured(settings: Settings) -> list[str]:
    """A project with no source of nights has no clock, but only if another criterion stands in its place."""
    further = []
    if settings.criteria.campaign:
        further.append("campaign")
    if settings.criteria.identity:
        further.append("identity")
    has_nights = bool(settings.workflows) or "log" in settings.nights_from
    if settings.weeks and (has_nights or not further):
        return ["clock", "findings", *further]
    return ["findings", *further]


def never_had(release: Release | None, finding: Finding) -> bool:
    """Rule 11: the release lacks the commit that brought the bug in."""
    return bool(release and finding.introduced and release.has_change.get((finding.introduced,)) is False)


@dataclass(frozen=True, slots=True)
class ClockResult:
    name: ClassVar[str] = "clock"
    clock: Clock
    speaks_for_release: bool  # False if the release contains no commit of the present count. Rule 22.
    stopped_by: int  # How many findings.
    stalls: list[Stall]  # Of the targets that are furthest behind.

    @property
    def met(self) -> bool:
        return self.clock.state == "met" and self.speaks_for_release


def clock_for(assessment: Assessment, release: Release | None) -> Clock:
    """The clock without the findings that the release never had."""
    findings = [finding for finding in assessment.findings.values() if not never_had(release, finding)]
    if len(findings) == len(assessment.findings):
        return assessment.clock
    return read_clock(assessment.records, findings, assessment.today)


def clock(assessment: Assessment, release: Release | None) -> ClockResult:
    reading = clock_for(assessment, release)
    speaks_for_release = not release or release.was_fuzzed is not False
    stopped_by = sum(not never_had(release, finding) for finding in assessment.blocking)
    behind = stalls(assessment.records, reading, assessment.known_until)
    return ClockResult(reading, speaks_for_release, stopped_by, behind)


@dataclass(frozen=True, slots=True)
class FindingsResult:
    name: ClassVar[str] = "findings"
    blocking: list[Finding]
    lacking_fix: list[Finding]  # Fixed, but not in the release.
    unplaced: list[Finding]  # Fixed, and nobody can say whether in the release.
    never_had: list[Finding]  # They would block, had the release ever had them.

    @property
    def met(self) -> bool:
        return not self.blocking and not self.lacking_fix


def _has_fix(release: Release, finding: Finding) -> bool | None:
    """Rule 11's exception stands in only for what is not known. What git does show of an unpublished HEAD holds."""
    has_fix = release.has_change.get(finding.fixes)
    if has_fix is None and release.unpublished:
        return True
    return has_fix


def findings(assessment: Assessment, release: Release | None) -> FindingsResult:
    result = FindingsResult([], [], [], [])
    for finding in assessment.findings.values():
        has_fix: bool | None = True
        if release and finding.state == "fixed" and finding.fixes:
            has_fix = _has_fix(release, finding)
        if has_fix and not finding.blocks:
            continue
        if never_had(release, finding):
            result.never_had.append(finding)
        elif finding.blocks:
            result.blocking.append(finding)
        elif has_fix is False:
            result.lacking_fix.append(finding)
        # Hand-kept notes may name a commit from a history that nobody has any more.
        elif finding.replay != ReplayState.ADOPTED:
            result.unplaced.append(finding)
    return result


@dataclass(frozen=True, slots=True)
class Approval:
    """One target's line in a campaign."""

    target: str
    seconds: int
    lacking: float
    unaccounted: list[str]  # Findings.
    counted: list[CampaignRun]
    diagnostics: list[CampaignRun]  # Runs on this code that do not count.

    @property
    def approved(self) -> bool:
        return not self.lacking and not self.unaccounted


@dataclass(frozen=True, slots=True)
class CampaignEvidence:
    runs: Sequence[CampaignRun] = ()  # All local and imported ones, and time in CI on the code being released.
    sightings: Sequence[Sighting] = ()  # From any campaign, or on that code.
    latest: str | None = None  # The commit that was last given a campaign.


@dataclass(frozen=True, slots=True)
class CampaignResult:
    name: ClassVar[str] = "campaign"
    hours: float
    commit: str | None
    approvals: list[Approval]
    latest_elsewhere: str | None  # The last campaign's commit, if that is other code.

    @property
    def met(self) -> bool:
        return all(approval.approved for approval in self.approvals)


def _is_accounted_for(finding: Finding, sighting: Sighting, release: Release | None, commits: set[str]) -> bool:
    if finding.is_waived:
        return True
    if any(same_commit(sighting.commit, commit) for commit in commits):
        return False
    if never_had(release, finding):
        return True
    has_named_fix = finding.state in ("fixed", "verifying") and finding.blocker != Blocker.HARNESS_ONLY
    return has_named_fix and bool(release and release.has_change.get(finding.fixes))


def campaign(
    assessment: Assessment, wanted: CampaignCriterion, release: Release | None, evidence: CampaignEvidence
) -> CampaignResult:
    commit = None
    commits: set[str] = set()
    if release:
        commit = release.commit
        commits = {release.commit, *release.same_code}
    unaccounted: dict[str, dict[str, None]] = {}
    for sighting in evidence.sightings:
        finding = assessment.original(assessment.findings[sighting.finding])
        if not _is_accounted_for(finding, sighting, release, commits):
            unaccounted.setdefault(sighting.target, {})[finding.id] = None
    approvals = []
    for target in map(assessment.records.rulings.name, wanted.targets):
        own = campaigns.runs_on(evidence.runs, target, commits)
        counted = campaigns.counted(own)
        approval = Approval(
            target=target,
            seconds=sum(run.seconds for run in counted),
            lacking=campaigns.lacking(counted, wanted.hours * 3600),
            unaccounted=list(unaccounted.get(target, ())),
            counted=counted,
            diagnostics=[run for run in own if campaigns.flaw(run)],
        )
        approvals.append(approval)
    elsewhere = evidence.latest
    if any(same_commit(elsewhere, each) for each in commits):
        elsewhere = None
    return CampaignResult(wanted.hours, commit, approvals, elsewhere)


@dataclass(frozen=True, slots=True)
class IdentityResult:
    name: ClassVar[str] = "identity"
    required: float
    round: Round | None  # The latest that is no recheck.
    identity: Fraction | None
    rechecks: list[Round]  # Those imported since.
    port_failures: list[tuple[str, str]]  # Engine and seed.
    # The reference failed on so many cases that under half of a full round was compared.
    compared_too_few: bool = False

    @property
    def met(self) -> bool:
        reaches_bar = self.identity is not None and self.identity >= Fraction(str(self.required))
        return reaches_bar and not self.port_failures and not self.compared_too_few


def identity(every: Sequence[Round], wanted: IdentityCriterion, files: Sequence[FindingFile]) -> IdentityResult:
    full = rounds.full_rounds(every, wanted.min_cases)
    failures = rounds.port_failures(every, files)
    if not full:
        return IdentityResult(wanted.percent, None, None, list(every), failures)
    latest = full[-1]
    index = every.index(latest)
    rechecks = list(every[index + 1 :])
    too_few = rounds.compared(latest) < rounds.bar_after(every[:index], wanted.min_cases) / 2
    return IdentityResult(wanted.percent, latest, rounds.identity(latest.engines.values()), rechecks, failures, too_few)


CriterionResult = ClockResult | FindingsResult | CampaignResult | IdentityResult
