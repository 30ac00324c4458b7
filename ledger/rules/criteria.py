"""The exit criteria: whether each is met, why not, and what would change that."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from ledger.model.base import WAIVERS
from ledger.model.evidence import CampaignRun
from ledger.model.settings import CampaignCriterion, Settings
from ledger.rules import rounds, stints
from ledger.rules.findings import Finding
from ledger.rules.standing import Standing
from ledger.text import duration, plural, some

NAMES = ("clock", "findings", "campaign", "identity")


@dataclass(slots=True)
class Criterion:
    name: str
    met: bool
    summary: str
    details: list[str] = field(default_factory=list)
    remedy: str = ""


@dataclass(slots=True)
class Approval:
    """One target's line in a campaign."""

    target: str
    seconds: int
    lacking: float
    unaccounted: list[str]
    diagnostics: list[str]

    @property
    def approved(self) -> bool:
        return not self.lacking and not self.unaccounted

    @property
    def shortfall(self) -> str:
        parts = [f"lacks {duration(max(self.lacking, 1))}"] if self.lacking else []
        parts += [f"unaccounted for: {some(self.unaccounted)}"] if self.unaccounted else []
        return "; ".join(
            parts + ([f"not counted: {some(self.diagnostics)}"] if self.lacking and self.diagnostics else [])
        )


def configured(settings: Settings) -> list[str]:
    """A project with no nightly workflow has no clock, but only if another criterion stands in its place."""
    extra = [name for name in ("campaign", "identity") if getattr(settings.criteria, name)]
    return [*(["clock"] if settings.workflows or not extra else []), "findings", *extra]


def next_step(finding: Finding) -> str:
    if finding.state != "verifying":
        return f"fuzz-ledger close {finding.id} --fix COMMIT --test PATH"
    if finding.waiting:
        return "fuzz-ledger sync"
    if finding.kind == "difference":
        return "fuzz-ledger import results.jsonl --round NAME"
    if finding.sightings:
        return f"fuzz-ledger repro {finding.id}"
    adopted = finding.decision and finding.decision.action == "adopted"
    trust = f"   (or, to take the old notes' word, remove the decision's date in findings/{finding.id}.md)"
    return f"fuzz-ledger campaign --target {shlex.quote(finding.targets[0])}{trust if adopted else ''}"


def why_it_blocks(finding: Finding) -> str:
    decision, comeback = finding.decision, finding.comeback
    if finding.state == "verifying" and decision:
        fix = (
            f"a commit that contains {' or '.join(fix[:12] for fix in decision.fixes)}"
            if decision.fixes
            else "a later commit"
        )
        need = f"a clean night of {some(finding.waiting)}" if finding.waiting else "a passing repro, campaign or round"
        return f"needs {need} on {fix}"
    if comeback:
        return f"seen again on {comeback.date}, after its {'fix' if finding.state == 'regressed' else 'waiver'}"
    return "needs a fix or a waiver"


def clock(standing: Standing) -> Criterion:
    state = standing.clock
    progress = f"{state.nights} of {state.required} clean nights"
    if state.state == "met":
        return Criterion(
            "clock", True, f"met on {state.earliest}; {plural(state.nights, 'clean night')} since {state.since}"
        )
    if state.state == "stopped":
        remedy = f"It starts again, for {state.required} nights, once every blocking finding is fixed or waived."
        return Criterion("clock", False, f"stopped by {plural(len(standing.blocking), 'finding')}", remedy=remedy)
    if not state.targets:
        listed = standing.records.settings.workflows
        remedy = "fuzz-ledger sync" if listed else "Name a scheduled fuzzing workflow: fuzz-ledger init --workflow FILE"
        return Criterion("clock", False, "waiting: no scheduled run has fuzzed a target yet", remedy=remedy)
    behind = [name for name, count in state.targets.items() if count.nights == state.nights]
    if state.state == "waiting":
        remedy = f'Get it fuzzing again, or: fuzz-ledger retire {shlex.quote(behind[0])} --reason "WHY"'
        return Criterion("clock", False, f"waiting for a clean night of {some(behind)}", remedy=remedy)
    details = [f"furthest behind: {some(behind)}"] if len(behind) < len(state.targets) else []
    return Criterion(
        "clock",
        False,
        f"running, {progress} since {state.since}",
        details,
        f"wait; if every night is clean, it is met on {state.earliest}",
    )


def findings(standing: Standing, contained: Mapping[str, bool | None]) -> Criterion:
    """`contained` says, per finding, whether the commit to be released contains one of its fixes."""
    lacking = [
        finding
        for finding in standing.findings.values()
        if finding.state == "fixed" and contained.get(finding.id) is False
    ]
    details = [f"{finding.id} is {finding.state}: {why_it_blocks(finding)}" for finding in standing.blocking]
    details += [f"{finding.id} is fixed, but this commit does not contain its fix" for finding in lacking]
    if not details:
        return Criterion("findings", True, "none blocks")
    remedy = (
        next_step(standing.blocking[0])
        if standing.blocking
        else (
            f"Backport it, then name both fixes: fuzz-ledger close {lacking[0].id} --fix FIX --fix BACKPORT --test PATH"
        )
    )
    return Criterion("findings", False, f"{len(details)} blocking", details, remedy)


def approvals(
    standing: Standing,
    wanted: CampaignCriterion,
    commit: str,
    runs: Sequence[CampaignRun],
    contained: Mapping[str, bool | None],
) -> list[Approval]:
    unaccounted: dict[str, dict[str, None]] = {}
    for finding in standing.findings.values():
        if finding.state not in (*WAIVERS, "duplicate"):
            fixed_here = (
                finding.state in ("fixed", "verifying")
                and contained.get(finding.id) is not False
                and (finding.state == "fixed" or contained.get(finding.id))
            )
            for sighting in finding.sightings:
                in_campaign = sighting.source in ("campaign", "import") and not fixed_here
                if in_campaign or stints.same_commit(sighting.commit, commit):
                    unaccounted.setdefault(sighting.target, {})[finding.id] = None
    table = []
    for target in wanted.targets:
        counted = stints.counted(runs, target, commit)
        mine = (run for run in runs if run.target == target and stints.same_commit(run.commit, commit))
        faults = Counter(filter(None, map(stints.fault, mine)))
        lacking = stints.lacking(counted, wanted.hours * 3600)
        notes = [fault if times == 1 else f"{fault} ({times} times)" for fault, times in faults.items()]
        table.append(
            Approval(target, sum(run.seconds for run in counted), lacking, list(unaccounted.get(target, ())), notes)
        )
    return table


def latest_campaign(standing: Standing) -> str | None:
    """The commit that was last given a real campaign."""
    runs = [
        run for run in (*standing.records.stints, *standing.records.history.manual) if not run.dry_run and not run.dirty
    ]
    return max(runs, key=lambda run: (run.ended, run.commit)).commit if runs else None


def campaign(standing: Standing, wanted: CampaignCriterion, commit: str, table: list[Approval]) -> Criterion:
    short = [line for line in table if not line.approved]
    summary = f"{wanted.hours:g} h on {commit[:12]} for {len(table) - len(short)} of {plural(len(table), 'target')}"
    remedy = (
        "fuzz-ledger campaign"
        if any(line.lacking for line in short)
        else "Fix or waive each finding with: fuzz-ledger close"
    )
    if (latest := latest_campaign(standing)) and not stints.same_commit(latest, commit):
        remedy += f"   (the last campaign was on {latest[:12]}; to judge that commit, pass --commit {latest[:12]})"
    return Criterion(
        "campaign", not short, summary, [f"{line.target}: {line.shortfall}" for line in short], remedy if short else ""
    )


def identity(standing: Standing, percent: float) -> Criterion:
    remedy = "fuzz-ledger import results.jsonl --round NAME"
    if not standing.records.rounds:
        return Criterion("identity", False, "no round has been imported", remedy=remedy)
    latest = standing.records.rounds[-1]
    value = rounds.identity(latest.engines.values())
    met = value is not None and value >= Fraction(str(percent))
    summary = f"round {latest.name} is {rounds.percent(value)} identical; {percent:g}% is required"
    return Criterion(
        "identity", met, summary, remedy="" if met else f"Fix differences, then import a new round: {remedy}"
    )
