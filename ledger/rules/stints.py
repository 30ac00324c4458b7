"""Adds up campaign time so that nothing counts twice."""

from collections.abc import Iterable

from ledger.model.evidence import CampaignRun

SLACK_SECONDS = 60


def same_commit(one: str | None, other: str | None) -> bool:
    return bool(one and other and (one.startswith(other) or other.startswith(one)))


def fault(stint: CampaignRun) -> str | None:
    """Why a run is only a diagnostic."""
    if stint.dry_run:
        return "a dry run"
    if stint.dirty:
        return "a dirty worktree"
    return None if stint.outcome == "clean" else stint.reason or stint.outcome


def in_words(stint: CampaignRun) -> str:
    return f"does not count: {why}" if (why := fault(stint)) else "clean"


def _same_run(one: CampaignRun, other: CampaignRun) -> bool:
    """Parallel machines overlap in time too, but do not execute the very same number of inputs."""
    if one.source == other.source != "import":
        return (one.host, one.started) == (other.host, other.started)
    return one.started < other.ended and other.started < one.ended and one.executions == other.executions


def counted(stints: Iterable[CampaignRun], target: str, commit: str) -> list[CampaignRun]:
    kept: list[CampaignRun] = []
    mine = (
        stint for stint in stints if stint.target == target and same_commit(stint.commit, commit) and not fault(stint)
    )
    for stint in sorted(mine, key=lambda stint: (stint.started, stint.seconds, stint.source, stint.host)):
        if not any(_same_run(stint, other) for other in kept):
            kept.append(stint)
    return kept


def lacking(stints: list[CampaignRun], seconds: float) -> float:
    """The slack never lets a target through that did not run at all."""
    short = seconds - sum(stint.seconds for stint in stints)
    return 0 if stints and short <= SLACK_SECONDS else short
