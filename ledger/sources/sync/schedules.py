"""The night that each run belongs to, by the schedule that its own commit had."""

from collections.abc import Sequence
from datetime import date
from functools import cache

from ledger.rules.schedule import Cron, night_of
from ledger.sources.github.client import Client
from ledger.sources.sync.attempt import Task
from ledger.sources.sync.definitions import Definitions
from ledger.sources.sync.workflow_file import FOLDER
from ledger.store.workspace import Workspace


def nights(workspace: Workspace, client: Client, tasks: Sequence[Task]) -> dict[str, date]:
    """By task. Where the clone lacks the commit, the schedule as it is now has to do."""
    definitions = Definitions(client, workspace)

    @cache
    def crons(file: str, blob: str | None) -> tuple[Cron, ...]:
        if workflow := (blob and definitions.in_git(file, blob)) or definitions.now(file):
            return workflow.crons
        return ()

    scheduled = [task for task in tasks if task.run.event == "schedule"]
    paths = {task.key: f"{task.run.head_sha}:{FOLDER}/{task.workflow}" for task in scheduled}
    blobs = workspace.git.present(paths.values(), "blob")
    found = {task.key: night_of(task.run.created_at, ()) for task in tasks}
    for task in scheduled:
        found[task.key] = night_of(task.run.created_at, crons(task.workflow, blobs.get(paths[task.key])))
    return found
