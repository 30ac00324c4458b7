"""The demo's made-up GitHub. It answers the real client's requests in process."""

import base64
import hashlib
import io
import json
import re
import zipfile
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any
from urllib.parse import urlsplit

from requests import PreparedRequest, Response
from requests.adapters import BaseAdapter

from ledger.demo.project import BUGS, REPO, TARGETS, Project, seed_folder

API = "https://api.github.example"
FIRST_NIGHT = date(2026, 10, 28)
# The only night on which the fuzzer finds the bugs by itself.
LUCKY_NIGHT = date(2026, 11, 3)
_SECONDS = 601
_FIRST_RUN_ID = 1001


@dataclass(frozen=True)
class _Job:
    target: str
    crashed: bool
    log: str


class MadeUpGitHub(BaseAdapter):
    def __init__(self, project: Project, today: date) -> None:
        super().__init__()
        self._project = project
        self._nights = [FIRST_NIGHT + timedelta(days=age) for age in range((today - FIRST_NIGHT).days + 1)]

    def send(self, request: PreparedRequest, *args: Any, **kwargs: Any) -> Response:
        response = Response()
        response.url = request.url or ""
        response.status_code = 200
        answer = self._answer(urlsplit(response.url).path.removeprefix(f"/repos/{REPO}"))
        if answer is None:
            response.status_code = 404
            answer = {"message": "Not Found"}
        if not isinstance(answer, bytes):
            answer = json.dumps(answer).encode()
        response.raw = io.BytesIO(answer)
        return response

    def close(self) -> None:
        """There is no connection to close."""

    def _answer(self, path: str) -> object:
        if not path:
            return {"id": 1, "full_name": REPO, "private": True, "default_branch": "main"}
        if path.endswith("/runs"):
            runs = [self._run(night) for night in reversed(self._nights)]
            return {"total_count": len(runs), "workflow_runs": runs}
        if path.endswith("/artifacts"):
            return {"total_count": 0, "artifacts": []}
        found = re.fullmatch(r"/actions/runs/(\d+)/attempts/(\d)/(jobs|logs)", path)
        if not found:
            return None
        run_id = int(found[1])
        attempt = int(found[2])
        jobs = self._jobs(self._nights[run_id - _FIRST_RUN_ID], attempt)
        if found[3] == "logs":
            return _archive(jobs)
        return _listing(jobs, first_id=run_id * 100 + attempt * 10)

    def _run(self, night: date) -> dict[str, Any]:
        index = self._nights.index(night)
        return {
            "id": _FIRST_RUN_ID + index,
            "run_number": index + 1,
            "run_attempt": 2 if night == LUCKY_NIGHT else 1,
            "event": "schedule",
            "status": "completed",
            "head_branch": "main",
            "head_sha": self._project.fuzzed_on(night),
            "head_repository": {"id": 1},
            "html_url": f"https://github.example/{REPO}/actions/runs/{_FIRST_RUN_ID + index}",
            "created_at": f"{night}T01:49:00Z",
        }

    def _jobs(self, night: date, attempt: int) -> list[_Job]:
        if attempt > 1:
            # Someone re-ran the csv job, and it had no luck the second time.
            return [self._job(night, "csv", lucky=False)]
        return [self._job(night, target, lucky=night == LUCKY_NIGHT) for target in TARGETS]

    def _job(self, night: date, target: str, *, lucky: bool) -> _Job:
        commit = self._project.fuzzed_on(night)
        opening = _opening(target, seeds=len(self._project.seeds(commit, target)))
        if self._project.has_crashing_seed(commit, target):
            return _Job(target, True, opening + _crash(target))
        age = (night - FIRST_NIGHT).days
        opening += f"#{41 + age}\tINITED cov: {_coverage(target, age - 1)} ft: 3100 corp: {40 + age}/9Kb exec/s: 0\n"
        if lucky and self._project.has_bug(commit, target):
            return _Job(target, True, opening + _crash(target))
        return _Job(target, False, opening + _clean_end(target, age))


def _coverage(target: str, age: int) -> int:
    return 900 + 60 * len(target) + 9 * age


def _opening(target: str, seeds: int) -> str:
    return (
        f"##[group]Run cargo fuzz run {target} {seed_folder(target)} -- -max_total_time=600\n##[endgroup]\n"
        f"     Running `fuzz/target/release/{target} -artifact_prefix=fuzz/artifacts/{target}/ -max_total_time=600`\n"
        "INFO: Seed: 2718281828\n"
        f"INFO: {seeds:8} files found in {seed_folder(target)}\n"
    )


def _clean_end(target: str, age: int) -> str:
    speed = 1500 * (1 + TARGETS.index(target)) + age * 37 % 290
    executions = speed * _SECONDS
    return (
        f"#{executions}\tDONE   cov: {_coverage(target, age)} ft: 3300 corp: {41 + age}/9Kb exec/s: {speed}\n"
        f"Done {executions} runs in {_SECONDS} second(s)\n"
    )


def _crash(target: str) -> str:
    bug = BUGS[target]
    name = f"{bug.input_prefix}-{hashlib.sha1(bug.input, usedforsecurity=False).hexdigest()}"
    saved = f"artifact_prefix='./'; Test unit written to ./{name}\nBase64: {base64.b64encode(bug.input).decode()}\n"
    return bug.report.format(saved=saved)


def _archive(jobs: list[_Job]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for job in jobs:
            archive.writestr(f"0_fuzz {job.target}.txt", job.log)
    return buffer.getvalue()


def _listing(jobs: list[_Job], first_id: int) -> dict[str, Any]:
    listed = []
    for job_id, job in enumerate(jobs, first_id):
        conclusion = "failure" if job.crashed else "success"
        listed.append(
            {
                "id": job_id,
                "name": f"fuzz {job.target}",
                "status": "completed",
                "conclusion": conclusion,
                "steps": [{"name": "Fuzz", "conclusion": conclusion}],
            }
        )
    return {"total_count": len(listed), "jobs": listed}
