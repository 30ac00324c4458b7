"""Lists a repository's runs and their jobs."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from urllib.parse import quote

from ledger.errors import CannotTell
from ledger.sources.github.client import PAGE_SIZE, Client, Json, Overloaded, Refused, first_page
from ledger.sources.github.shapes import Job, Repository, Run, shaped

WORKFLOW_FILES = "/contents/.github/workflows"
SEARCH_CAP = 1000  # A query that counts as a search yields no more runs than this.


@dataclass(frozen=True, slots=True)
class Listing:
    runs: list[Run]
    reach: date  # Every run created on or after this date is in it.
    exists: bool = True  # False if GitHub no longer has a workflow of this name, or does not have it yet.


def _runs_path(workflow: str) -> str:
    return f"/actions/workflows/{quote(workflow, safe='')}/runs"


def ask_ahead(client: Client, workflows: Iterable[str]) -> None:
    """Sends the requests that every sync begins with."""
    client.ask_ahead(["", WORKFLOW_FILES, *(first_page(_runs_path(workflow)) for workflow in workflows)])


def repository(client: Client) -> Repository:
    found = client.find("")
    if found is None:
        raise Refused(
            404,
            f"GitHub has no repository {client.repo} that this token can see. "
            "Check the name (repo in findings/ledger.toml) and the token.",
        )
    return shaped(Repository, found)


def _runs_at(client: Client, path: str, back_to: date) -> Listing:
    def reaches_back(page: list[Json]) -> bool:
        return shaped(Run, page[-1]).created_at.date() < back_to

    items, total = client.listing(path, "workflow_runs", reaches_back)
    runs = [shaped(Run, item) for item in items]
    if items and len(items) < total and reaches_back(items):
        return Listing(runs, back_to)
    return Listing(runs, date.min)


def _among_all_runs(client: Client, workflow: str, back_to: date, *, exists: bool) -> Listing:
    everything = _runs_at(client, "/actions/runs", back_to)
    return Listing([run for run in everything.runs if run.workflow == workflow], everything.reach, exists)


def list_runs(client: Client, workflow: str, back_to: date) -> Listing:
    """Filtered listings come from a search index and can be gappy or stale, so nothing is filtered on GitHub's side."""
    try:
        listing = _runs_at(client, _runs_path(workflow), back_to)
    except Refused as error:
        if error.status != 404:
            raise
        # The runs of a workflow that was renamed or deleted stay, and may hold a crash.
        return _among_all_runs(client, workflow, back_to, exists=False)
    if listing.reach == date.min and len(listing.runs) == SEARCH_CAP:
        # Naming the workflow may itself count as a search.
        return _among_all_runs(client, workflow, back_to, exists=True)
    return listing


def _job_items(client: Client, path: str) -> tuple[list[Json], int]:
    """A page of jobs with many steps can take GitHub longer than it allows itself."""
    for size in (PAGE_SIZE, 30):
        with suppress(Overloaded):
            return client.listing(path, "jobs", size=size)
    return client.listing(path, "jobs", size=10)


def executed_jobs(client: Client, run: Run, attempt: int) -> list[Job]:
    """A partial re-run also lists the jobs that it carried over, with their old times."""
    path = f"/actions/runs/{run.id}/attempts/{attempt}"
    items, total = _job_items(client, f"{path}/jobs")
    if len(items) < total:
        raise CannotTell(f"GitHub listed only {len(items)} of the {total} jobs of run {run.id}. Try again later.")
    jobs = sorted((shaped(Job, item) for item in items), key=lambda job: job.id)
    if attempt == 1:
        return jobs
    if attempt != run.run_attempt:
        run = shaped(Run, client.get(path))
    began = run.run_started_at
    return [job for job in jobs if not (began and job.started_at and job.started_at < began)]
