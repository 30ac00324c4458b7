"""The night that each run belongs to, by the schedule that its own commit had."""

from collections.abc import Sequence
from datetime import date
from functools import cache

from ledger.rules.schedule import Cron, night_of
from ledger.sources.github.client import Client
from ledger.sources.sync.plan import Task
from ledger.store.workspace import Workspace


def nights(workspace: Workspace, client: Client, tasks: Sequence[Task]) -> dict[str, date]:
    """By task. Where the clone lacks the commit, the schedule as it is now has to do."""
    scheduled = [task for task in tasks if task.run.event == "schedule" and not task.known]
    found = {task.key: task.known.night if task.known else night_of(task.run.created_at, ()) for task in tasks}
    if not scheduled:
        return found
    from ledger.sources.sync import workflows  # YAML is only needed when there is a new run.

    @cache
    def crons(file: str, blob: str | None) -> tuple[Cron, ...]:
        then = (
            workflows.parse(file, (workspace.git.ask("cat-file", "blob", blob) or "").encode(errors="replace"))
            if blob
            else None
        )
        workflow = then or workflows.local(workspace.root, file).get(file) or workflows.remote(client, file)
        return workflow.crons if workflow else ()

    paths = {task.key: f"{task.run.head_sha}:{workflows.FOLDER}/{task.workflow}" for task in scheduled}
    blobs = workspace.git.present(paths.values(), "blob")
    return found | {
        task.key: night_of(task.run.created_at, crons(task.workflow, blobs.get(paths[task.key]))) for task in scheduled
    }
