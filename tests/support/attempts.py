"""Reads one made-up run through the loopback server, with no ledger around it."""

import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from types import SimpleNamespace

from ledger.model.settings import Settings
from ledger.sources.github import runs
from ledger.sources.github.client import Client
from ledger.sources.sync.attempt import AttemptReader
from support.history import History
from support.hub import REPO, TOKEN, serving


@dataclass
class Night:
    jobs: tuple
    found: list
    requests: list  # Those of the API that reading the run took.

    @property
    def results(self):
        """Without those of jobs in which nothing looked like fuzzing."""
        return [result for job in self.jobs for result in job.results if result.named != "none"]

    @property
    def outcomes(self):
        return {result.target: result.cause or result.outcome for result in self.results}

    @property
    def crashes(self):
        return [(result.target, crash.kind) for result in self.results for crash in result.crashes]

    @property
    def unread(self):
        return [step for job in self.jobs for step in job.unread_steps]


def read_night(*jobs, settings="", artifacts=None, workflow=None, expired=False, faults=()):
    history = History(1, targets=())
    history.nights[1].attempts = [list(jobs)]
    history.nights[1].artifacts = artifacts or {}
    history.nights[1].expired = expired
    if workflow:
        history.world.files[".github/workflows/fuzz.yml"] = workflow
    with serving(history.world) as hub, ThreadPoolExecutor(2) as pool:
        client = Client(REPO, hub.url, TOKEN)
        reader = AttemptReader(client, Settings(**tomllib.loads(settings)), runs.repository(client), pool)
        (run,) = runs.list_runs(client, "fuzz.yml", date.min).runs
        hub.requests.clear()
        for fault in faults:
            hub.fail(*fault)
        task = SimpleNamespace(workflow="fuzz.yml", run=run, attempt=1, key=f"{run.id}-1", finished=True)
        read = reader.read(task, run.created_at.date())
        return Night(read.attempt.jobs, read.found, [line for line in hub.requests if "/download/" not in line])


def part(script, output=""):
    """One of a composite action's own steps, which only the log shows."""
    return f"##[group]Run {script}\n\x1b[36;1m{script}\x1b[0m\nshell: /usr/bin/bash -e {{0}}\n##[endgroup]\n{output}"


def go_log(package="codec", executions=7000):
    return (
        "fuzz: elapsed: 0s, gathering baseline coverage: 0/4 completed\n"
        f"fuzz: elapsed: 10m0s, execs: {executions} (9/sec), new interesting: 1 (total: 5)\n"
        f"PASS\nok  \texample.com/widget/{package}\t600.1s\n"
    )
