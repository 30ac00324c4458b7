"""Asks GitHub about what will cost the streak if nobody acts. A check that cannot be made warns of nothing."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future
from datetime import date
from functools import partial

from ledger.errors import CannotTell
from ledger.model.commits import is_pull_request
from ledger.model.settings import Settings
from ledger.rules.assessment import Assessment
from ledger.sources.github import commits
from ledger.sources.github.client import Client
from ledger.sources.github.runs import Listing
from ledger.store.git import Git
from ledger.text import one_line

MOST_FIXES = 10
_DISABLED = {"disabled_inactivity": "disabled after 60 days without activity", "disabled_manually": "disabled by hand"}


def _schedule(client: Client, workflow: str, listing: Listing) -> str | None:
    if not listing.exists:
        return f"GitHub no longer has {workflow}. If it was renamed: fuzz-ledger init --workflow NEW-FILE"
    described = client.find(f"/actions/workflows/{workflow}") or {}
    state = str(described.get("state", "active"))
    if state == "active":
        return None
    return f"{workflow} is {_DISABLED.get(state, one_line(state))}. Run: gh workflow enable {workflow}"


def _apparent_retention(settings: Settings, listings: Iterable[Listing], today: date) -> int | None:
    """Anyone can see that every workflow's first runs are missing."""
    whole = [listing.runs for listing in listings if listing.runs and listing.reach == date.min]
    oldest = [min(runs, key=lambda run: run.run_number) for runs in whole]
    if not oldest or any(run.run_number == 1 for run in oldest):
        return None
    return max((today - run.created_at.date()).days for run in oldest) + settings.every


def _retention(client: Client, settings: Settings, listings: Iterable[Listing], today: date) -> str | None:
    # Only an admin may read the setting.
    setting = client.find("/actions/permissions/artifact-and-log-retention", 403) or {}
    days = setting.get("days") or _apparent_retention(settings, listings, today)
    if not isinstance(days, int) or days >= settings.weeks * 7:
        return None
    return (
        f"GitHub keeps this repository's runs for about {days} days, a retention shorter than the clock. "
        "Sync and commit more often than that, or raise it under Settings > Actions."
    )


def _fix(client: Client, git: Git, finding: str, fix: str) -> str | None:
    """A mistyped fix would leave the clock stopped for ever."""
    if is_pull_request(fix):
        exists = bool(client.find(f"/pulls/{fix[1:]}"))
    else:
        exists = bool(git.present([fix])) or commits.knows(client, fix)
    if exists:
        return None
    return f"GitHub has no {fix}, the fix of {finding}. If that is a typo, close the finding again."


def _quietly(check: Callable[[], str | None]) -> str | None:
    try:
        return check()
    except CannotTell:
        return None


def start_checks(
    pool: Executor, client: Client, git: Git, assessment: Assessment, listings: dict[str, Listing]
) -> list[Future[str | None]]:
    checks = [partial(_schedule, client, workflow, listing) for workflow, listing in listings.items()]
    checks.append(partial(_retention, client, assessment.records.settings, listings.values(), assessment.today))
    verifying = [finding for finding in assessment.blocking if finding.state == "verifying"]
    for finding in verifying[:MOST_FIXES]:
        checks += (partial(_fix, client, git, finding.id, fix) for fix in finding.fixes)
    return [pool.submit(_quietly, check) for check in checks]
