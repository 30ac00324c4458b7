"""Warns of what will cost the streak if nobody acts."""

from concurrent.futures import Executor, Future
from datetime import date

from ledger.errors import CannotTell
from ledger.model.settings import Settings
from ledger.rules.standing import Standing
from ledger.sources.github import commits
from ledger.sources.github.client import Client
from ledger.sources.github.runs import Listing
from ledger.store.git import Git
from ledger.text import one_line

MOST_FIXES = 10


def _schedule(client: Client, workflow: str) -> str | None:
    try:
        state = str((client.find(f"/actions/workflows/{workflow}") or {}).get("state", "active"))
    except CannotTell:
        return None
    why = {"disabled_inactivity": "disabled after 60 days without activity", "disabled_manually": "disabled by hand"}
    return (
        None
        if state == "active"
        else f"{workflow} is {why.get(state, one_line(state))}. Run: gh workflow enable {workflow}"
    )


def _retention(client: Client, settings: Settings, listings: list[Listing], today: date) -> str | None:
    """Only an admin may read the setting. Anyone can see that a workflow's first runs are missing."""
    try:
        days = (client.find("/actions/permissions/artifact-and-log-retention", 403) or {}).get("days")
    except CannotTell:
        return None
    if days is None:
        oldest = [
            min(each.runs, key=lambda run: run.run_number) for each in listings if each.runs and each.reach == date.min
        ]
        ages = [((today - run.created_at.date()).days + settings.every, run.run_number) for run in oldest]
        days = max(ages)[0] if ages and all(number > 1 for _, number in ages) else None
    if isinstance(days, int) and days < settings.weeks * 7:
        return (
            f"GitHub keeps this repository's runs for about {days} days, a retention shorter than the clock. "
            "Sync and commit more often than that, or raise it under Settings > Actions."
        )
    return None


def ask(
    pool: Executor, client: Client, settings: Settings, listings: list[Listing], today: date
) -> list[Future[str | None]]:
    schedules = [pool.submit(_schedule, client, name) for name in settings.workflows]
    return [*schedules, pool.submit(_retention, client, settings, listings, today)]


def _fix(client: Client, git: Git, finding: str, fix: str) -> str | None:
    try:
        exists = client.find(f"/pulls/{fix[1:]}") if fix[0] == "#" else git.present([fix]) or commits.knows(client, fix)
    except CannotTell:
        return None
    return None if exists else f"GitHub has no {fix}, the fix of {finding}. If that is a typo, close the finding again."


def ask_about_fixes(pool: Executor, client: Client, git: Git, standing: Standing) -> list[Future[str | None]]:
    """A mistyped fix would leave the clock stopped for ever."""
    waiting = [each for each in standing.blocking if each.state == "verifying"][:MOST_FIXES]
    return [
        pool.submit(_fix, client, git, each.id, fix) for each in waiting if each.decision for fix in each.decision.fixes
    ]
