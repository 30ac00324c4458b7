"""Adds up campaign time so that nothing counts twice."""

from collections.abc import Collection, Iterable
from enum import StrEnum

from ledger.model.evidence import CampaignRun
from ledger.rules.graph import same_commit

SLACK_SECONDS = 60


class Flaw(StrEnum):
    """Why a run is only a diagnostic."""

    DRY_RUN = "dry-run"
    DIRTY = "dirty"
    NOT_CLEAN = "not-clean"


def flaw(run: CampaignRun) -> Flaw | None:
    if run.dry_run:
        return Flaw.DRY_RUN
    if run.dirty:
        return Flaw.DIRTY
    if run.outcome != "clean":
        return Flaw.NOT_CLEAN
    return None


def _is_same_run(one: CampaignRun, other: CampaignRun) -> bool:
    """Parallel machines overlap in time too, but do not execute the very same number of inputs."""
    if one.source == other.source != "import":
        return (one.host, one.started) == (other.host, other.started)
    overlap = one.started < other.ended and other.started < one.ended
    return overlap and one.executions == other.executions


def runs_on(runs: Iterable[CampaignRun], target: str, commits: Collection[str]) -> list[CampaignRun]:
    return [run for run in runs if run.target == target and any(same_commit(run.commit, each) for each in commits)]


def counted(runs: Iterable[CampaignRun]) -> list[CampaignRun]:
    """Of one target's runs on one piece of code, those that count, oldest first."""
    kept: list[CampaignRun] = []
    for run in sorted(runs, key=lambda run: (run.started, run.seconds, run.source, run.host)):
        if not flaw(run) and not any(_is_same_run(run, other) for other in kept):
            kept.append(run)
    return kept


def lacking(runs: list[CampaignRun], seconds: float) -> float:
    """The slack never lets a target through that did not run at all."""
    short = seconds - sum(run.seconds for run in runs)
    if runs and short <= SLACK_SECONDS:
        return 0
    return short


def latest_campaign(runs: Iterable[CampaignRun]) -> str | None:
    """The commit that was last given a real campaign."""
    real = [run for run in runs if not run.dry_run and not run.dirty]
    if not real:
        return None
    return max(real, key=lambda run: (run.ended, run.commit)).commit
