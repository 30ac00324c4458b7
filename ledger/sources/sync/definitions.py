"""What a run's workflow file said of a job, for the few things that neither the API nor the log tells."""

import re
from collections.abc import Iterator

from ledger.sources.github import commits
from ledger.sources.github.client import Client
from ledger.sources.sync import workflows
from ledger.sources.sync.workflow_file import FOLDER, JobDefinition, Workflow, called_file, parse
from ledger.store.workspace import Workspace


class Definitions:
    def __init__(self, client: Client, workspace: Workspace | None, *, exact: bool = False) -> None:
        """If `exact`, a version of a file that the clone lacks is fetched, at the cost of a request."""
        self._github = client if exact else None
        self._workspace = workspace
        self._sources = [workflows.github_files(client)]
        if workspace:
            self._sources.insert(0, workflows.checkout_files(workspace.root))
        self._at_commit: dict[tuple[str, str], Workflow | None] = {}

    def now(self, file: str) -> Workflow | None:
        return next(filter(None, (workflows.workflow_in(files, file) for files in self._sources)), None)

    def in_git(self, file: str, name: str) -> Workflow | None:
        """`name` is git's name for one version of the file."""
        if self._workspace and (text := self._workspace.git.ask("cat-file", "blob", name)):
            return parse(file, text.encode(errors="replace"))
        return None

    def _on_github(self, file: str, commit: str) -> Workflow | None:
        if self._github and (content := commits.read(self._github, commit, f"{FOLDER}/{file}")):
            return parse(file, content)
        return None

    def at(self, file: str, commit: str | None) -> Workflow | None:
        """Where that version is not to be had, the file as it is now has to do."""
        if commit is None:
            return self.now(file)
        if (file, commit) not in self._at_commit:
            in_git = self.in_git(file, f"{commit}:{FOLDER}/{file}")
            self._at_commit[file, commit] = in_git or self._on_github(file, commit)
        return self._at_commit[file, commit] or self.now(file)

    def _fitting(self, file: str, commit: str | None, name: str) -> Iterator[JobDefinition]:
        """A called workflow's job is shown as "CALLER / CALLED", and either title may have a slash of its own."""
        workflow = self.at(file, commit)
        if not workflow:
            return
        for job in workflow.jobs:
            called = called_file(job)
            if not called and job.fits(name):
                yield job
            for slash in re.finditer(" / ", name):
                if called and job.fits(name[: slash.start()]):
                    yield from self._fitting(called, commit, name[slash.end() :])

    def job(self, file: str, commit: str | None, name: str) -> JobDefinition | None:
        return max(self._fitting(file, commit, name), key=lambda job: job.title.fixed_length, default=None)

    def working_directory(self, file: str, commit: str, job: str, step: str) -> str:
        """Most steps have none, and asking git for each night's file costs a process."""
        if not self._working_directory(file, None, job, step):
            return "."
        return self._working_directory(file, commit, job, step) or "."

    def _working_directory(self, file: str, commit: str | None, job: str, step: str) -> str:
        of_job = self.job(file, commit, job)
        if of_job and (of_step := of_job.step(step)):
            return of_step.working_directory
        return ""
