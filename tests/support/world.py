"""A repository's life on GitHub, as plain data that a test may edit at any time."""

import hashlib
import io
import itertools
import zipfile
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

_job_ids = itertools.count(500_000)


def commit_id(label):
    return hashlib.sha1(f"commit {label}".encode()).hexdigest()


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@dataclass
class Step:
    name: str
    output: str = ""
    script: str = "./ci.sh"
    result: str | None = "success"  # None: it never ended.
    seconds: int = 2
    forgiven: bool = False  # continue-on-error
    env: dict = field(default_factory=dict)
    error: str = "Process completed with exit code 1."
    inputs: dict | None = None  # For a `uses:` step, whose `script` is the action.

    def log(self, start):
        lines = [f"##[group]Run {self.script.splitlines()[0]}"]
        if self.inputs is None:
            lines += [f"\x1b[36;1m{line}\x1b[0m" for line in self.script.splitlines()]
            lines.append("shell: /usr/bin/bash -e {0}")
        else:
            lines += ["with:", *(f"  {key}: {value}" for key, value in self.inputs.items())]
        lines += ["env:"] if self.env else []
        lines += [*(f"  {key}: {value}" for key, value in self.env.items()), "##[endgroup]"]
        stamp = "{:%Y-%m-%dT%H:%M:%S.%f}0Z ".format
        text = "".join(f"{stamp(start)}{line}\n" for line in lines)
        ending = {"failure": self.error, "cancelled": "The operation was canceled."}.get(self.result)
        output = self.output.split("\n")[:-1] + ([f"##[error]{ending}"] if ending else [])
        pace = timedelta(seconds=self.seconds) / max(len(output), 1)
        return text + "".join(f"{stamp(start + pace * at)}{line}\n" for at, line in enumerate(output, 1))


@dataclass
class Job:
    name: str
    steps: list
    result: str | None = None  # Default: from the steps.
    has_log: bool = True
    in_archive: bool = True
    id: int = field(default_factory=lambda: next(_job_ids))

    @property
    def conclusion(self):
        results = ["success" if step.forgiven else step.result for step in self.steps]
        return self.result or next((each for each in (None, "failure", "cancelled") if each in results), "success")

    def timed(self, start):
        for step in self.steps:
            end = start + timedelta(seconds=0 if step.result == "skipped" else step.seconds)
            yield step, start, end
            start = end

    def log(self, start):
        steps = "".join(step.log(began) for step, began, _ in self.timed(start) if step.result != "skipped")
        return ("\ufeff" + steps).encode()


@dataclass
class Run:
    created: datetime
    commit: str
    attempts: list  # The jobs that each attempt ran.
    event: str = "schedule"
    branch: str = "main"
    workflow: str = "fuzz.yml"
    fork: bool = False
    expired: bool = False
    artifacts: dict = field(default_factory=dict)  # Name to files, or to the bytes that are served.
    archive: bytes | None = None  # Served in place of the first attempt's real archive.
    id: int = 0
    number: int = 0

    def start(self, attempt):
        return self.created + timedelta(hours=7 * (attempt - 1))

    def listed(self, attempt):
        """Each job with the attempt in which it last ran."""
        latest = {job.name: number for number, jobs in enumerate(self.attempts[:attempt], 1) for job in jobs}
        return [(job, n) for n, jobs in enumerate(self.attempts[:attempt], 1) for job in jobs if latest[job.name] == n]

    @property
    def finished(self):
        return all(job.conclusion for job in self.attempts[-1])


@dataclass
class World:
    runs: list = field(default_factory=list)
    main: list = field(default_factory=list)  # Commits, oldest first.
    branches: dict = field(default_factory=dict)  # A commit off main, to its parent.
    merged: dict = field(default_factory=dict)  # Pull request to its merge commit, or None.
    squashed: dict = field(default_factory=dict)  # Commit to its pull request.
    issues: list = field(default_factory=list)
    pulls: list = field(default_factory=list)
    git: Path | None = None  # A real repository. Commits and files then come from it, not from `main`.
    private: bool = False
    renamed: bool = False
    state: str = "active"
    retention: int | None = None
    files: dict = field(default_factory=dict)  # Text by path, on the default branch.
    gone_workflows: tuple = ()  # Renamed or deleted, so that only the list of all runs has theirs.
    numbers: dict = field(default_factory=dict)

    def add(self, run):
        run.number = self.numbers[run.workflow] = self.numbers.get(run.workflow, 0) + 1
        run.id = 9_000_000 + sum(self.numbers.values())
        self.runs.append(run)
        return run

    def add_pull(self, title, body="", head="topic", base="main", **more):
        pull = {"number": 50 + len(self.pulls), "state": "open", "title": title, "body": body, "merged_at": None}
        pull |= {"head": {"ref": head, "repo": {"id": 1}}, "base": {"ref": base, "repo": {"id": 1}}} | more
        self.pulls.append(pull)
        return pull

    def ancestry(self, commit):
        """Oldest first, and itself last."""
        if commit in self.branches:
            return [*self.ancestry(self.branches[commit]), commit]
        return self.main[: self.main.index(commit) + 1] if commit in self.main else []
