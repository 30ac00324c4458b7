"""Lists a repository's runs and their jobs."""

from dataclasses import dataclass
from datetime import date
from urllib.parse import quote

from ledger.errors import CannotTell
from ledger.sources.github.client import Client, Json, Refused
from ledger.sources.github.shapes import Job, Repository, Run, shaped

SEARCH_CAP = 1000


@dataclass(frozen=True, slots=True)
class Listing:
    runs: list[Run]
    reach: date  # Every run created on or after this date is in it.


def repository(client: Client) -> Repository:
    if (found := client.find("")) is None:
        raise Refused(
            404,
            f"GitHub has no repository {client.repo} that this token can see. "
            "Check the name (repo in findings/ledger.toml) and the token.",
        )
    return shaped(Repository, found)


def list_runs(client: Client, workflow: str, back_to: date) -> Listing:
    """Filtered listings come from a search index and can be gappy or stale, so nothing is filtered on GitHub's side."""
    reach = date.min

    def enough(page: list[Json]) -> bool:
        nonlocal reach
        reach = back_to if shaped(Run, page[-1]).created_at.date() < back_to and len(page) == 100 else date.min
        return reach != date.min

    try:
        items, total = client.listing(f"/actions/workflows/{quote(workflow, safe='')}/runs", "workflow_runs", enough)
    except Refused as error:
        if error.status != 404:
            raise
        raise CannotTell(
            f"{client.repo} has no workflow {workflow} on GitHub. "
            "Push it, or correct workflows in findings/ledger.toml."
        ) from None
    runs = [shaped(Run, item) for item in items]
    if reach == date.min and len(runs) == SEARCH_CAP and total >= SEARCH_CAP:
        # Naming the workflow may itself count as a search.
        everything = (shaped(Run, item) for item in client.listing("/actions/runs", "workflow_runs", enough)[0])
        runs = [run for run in everything if run.path.partition("@")[0].rpartition("/")[2] == workflow]
    return Listing(runs, reach)


def executed_jobs(client: Client, run: Run, attempt: int) -> list[Job]:
    """A partial re-run also lists the jobs that it carried over, with their old times."""
    path = f"/actions/runs/{run.id}/attempts/{attempt}"
    items, total = client.listing(f"{path}/jobs", "jobs")
    if len(items) < total:
        raise CannotTell(f"GitHub listed only {len(items)} of the {total} jobs of run {run.id}. Try again later.")
    jobs = sorted((shaped(Job, item) for item in items), key=lambda job: job.id)
    if attempt == 1:
        return jobs
    began = (run if attempt == run.run_attempt else shaped(Run, client.get(path))).run_started_at
    return [job for job in jobs if not (began and job.started_at and job.started_at < began)]
