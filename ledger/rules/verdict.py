"""The one verdict. Every output presents it, and none decides anything."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto

from ledger.model.decisions import FindingFile
from ledger.model.questions import Release
from ledger.rules import completeness, criteria, unknowns
from ledger.rules.assessment import Assessment
from ledger.rules.clock import Clock
from ledger.rules.criteria import CampaignEvidence, CampaignResult, ClockResult, CriterionResult, FindingsResult
from ledger.rules.records import Finding
from ledger.rules.unknowns import Unknown


class Answer(IntEnum):
    """The values are the gate's exit codes."""

    MET = 0
    NOT_MET = 1
    CANNOT_TELL = 3


class Caveat(Enum):
    """How the gate's view differed from the plain one. It is said, and changes no answer."""

    OTHER_BRANCHES = auto()
    DEFAULT_SETTINGS = auto()
    DEFAULT_UNSEEN = auto()
    CI_UNREAD = auto()


@dataclass(frozen=True, slots=True)
class Case:
    """What is to be judged, and what was found out for it beyond the records."""

    criteria: Sequence[str]
    release: Release | None = None  # Without one, the default branch is judged, which has every proved fix.
    campaign: CampaignEvidence = field(default_factory=CampaignEvidence)
    files_with_seeds: Sequence[FindingFile] = ()
    fuzzing_workflows: Sequence[str] = ()  # Those in the checkout.
    failures: Sequence[Unknown] = ()  # What went wrong in finding out.
    needs_runs: bool = False  # The runs matter although neither the clock nor the findings are judged.
    caveats: Sequence[Caveat] = ()


@dataclass(frozen=True, slots=True)
class Verdict:
    assessment: Assessment
    release: Release | None
    criteria: list[CriterionResult]
    unknowns: list[Unknown]
    caveats: Sequence[Caveat] = ()

    @property
    def answer(self) -> Answer:
        if self.unknowns:
            return Answer.CANNOT_TELL
        if all(criterion.met for criterion in self.criteria):
            return Answer.MET
        return Answer.NOT_MET

    @property
    def met(self) -> bool:
        return self.answer == Answer.MET

    @property
    def clock(self) -> Clock:
        """That of the commit that was judged, even where the clock is no criterion."""
        return criteria.clock_for(self.assessment, self.release)

    @property
    def blocking(self) -> list[Finding]:
        """Those that block the commit that was judged, which may lack a fix, or never have had a bug."""
        result = criteria.findings(self.assessment, self.release)
        return result.blocking + result.lacking_fix


def _results(assessment: Assessment, case: Case) -> list[CriterionResult]:
    records = assessment.records
    wanted = records.settings.criteria
    results: list[CriterionResult] = []
    if "clock" in case.criteria:
        results.append(criteria.clock(assessment, case.release))
    if "findings" in case.criteria:
        results.append(criteria.findings(assessment, case.release))
    if "campaign" in case.criteria and wanted.campaign:
        results.append(criteria.campaign(assessment, wanted.campaign, case.release, case.campaign))
    if "identity" in case.criteria and wanted.identity:
        results.append(criteria.identity(records.rounds, wanted.identity, case.files_with_seeds))
    return results


def _unplaced(release: Release, results: list[CriterionResult]) -> Unknown | None:
    for result in results:
        if isinstance(result, FindingsResult) and result.unplaced:
            return unknowns.CommitUnplaced(release.commit, tuple(finding.id for finding in result.unplaced))
        if isinstance(result, CampaignResult) and not result.met and release.campaign_is_unplaced:
            return unknowns.CommitUnplaced(release.commit)
    clock_is_met = any(isinstance(result, ClockResult) and result.met for result in results)
    if clock_is_met and release.was_fuzzed is None and not release.unpublished:
        return unknowns.CommitUnplaced(release.commit)
    return None


def judge(assessment: Assessment, case: Case) -> Verdict:
    results = _results(assessment, case)
    not_known = list(case.failures)
    if case.needs_runs or "clock" in case.criteria or "findings" in case.criteria:
        not_known += assessment.unknowns
        if unlisted := completeness.unlisted_workflows(assessment.records, case.fuzzing_workflows):
            not_known.append(unknowns.WorkflowsUnlisted(tuple(unlisted)))
    if case.release and (unplaced := _unplaced(case.release, results)):
        not_known.append(unplaced)
    return Verdict(assessment, case.release, results, not_known, case.caveats)
