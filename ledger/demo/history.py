"""The demo's made-up GitHub: answers the real client's requests in process, from a history that ends on a given day."""

import base64
import hashlib
import io
import json
import re
import zipfile
from datetime import date, timedelta
from typing import Any
from urllib.parse import urlsplit

from requests import PreparedRequest, Response
from requests.adapters import BaseAdapter

API, WEB, REPO = "https://api.github.example", "https://github.example", "example/widget"
TARGETS = ("csv", "markup", "stylesheet")
FIRST, BAD_NIGHT = date(2026, 10, 28), date(2026, 11, 3)
# The first night that fuzzed each pull request's merge commit.
MERGED = {7: date(2026, 11, 4), 8: date(2026, 11, 4)}

_TIMEOUT = """ALARM: working on the last Unit for 11 seconds
{input}==4242== ERROR: libFuzzer: timeout after 11 seconds
    #0 0x55d1c0a1 in widget::style::resolve_import /widget/src/style.rs:212:9
    #1 0x55d1c0b7 in widget::style::parse /widget/src/style.rs:48:17
SUMMARY: libFuzzer: timeout
"""
_PANIC = """thread '<unnamed>' panicked at src/csv.rs:88:21:
index out of bounds: the len is 2 but the index is 2
==4242== ERROR: libFuzzer: deadly signal
    #0 0x55d1c0c3 in widget::csv::quoted_cell /widget/src/csv.rs:88:21
    #1 0x55d1c0d9 in widget::csv::parse /widget/src/csv.rs:31:9
SUMMARY: libFuzzer: deadly signal
{input}"""
_CRASHES = {"stylesheet": (_TIMEOUT, "timeout", b"@import self;"), "csv": (_PANIC, "crash", b'a,"')}


def _commit(night: date) -> str:
    return hashlib.sha1(str(night).encode()).hexdigest()


def _crashes(night: date, attempt: int, target: str) -> bool:
    return night == BAD_NIGHT and attempt == 1 and target in _CRASHES


def _log(night: date, attempt: int, target: str) -> str:
    age = (night - FIRST).days
    speed, coverage = 1500 * (1 + TARGETS.index(target)) + age * 37 % 290, 900 + 60 * len(target) + 9 * age
    text = (
        f"     Running `fuzz/target/release/{target} -artifact_prefix=fuzz/artifacts/{target}/ -max_total_time=600`\n"
    )
    text += "INFO: Seed: 2718281828\n#41\tINITED cov: 900 ft: 3100 corp: 40/9Kb exec/s: 0 rss: 51Mb\n"
    if not _crashes(night, attempt, target):
        return (
            f"{text}#{speed * 601}\tDONE   cov: {coverage} ft: 3300 exec/s: "
            f"{speed}\nDone {speed * 601} runs in 601 second(s)\n"
        )
    report, prefix, data = _CRASHES[target]
    written = f"artifact_prefix='./'; Test unit written to ./{prefix}-{hashlib.sha1(data).hexdigest()}\n"
    return text + report.format(input=f"{written}Base64: {base64.b64encode(data).decode()}\n")


class MadeUpGitHub(BaseAdapter):
    def __init__(self, today: date) -> None:
        super().__init__()
        self.nights = [FIRST + timedelta(days=offset) for offset in range((today - FIRST).days + 1)]

    def _run(self, night: date) -> dict[str, Any]:
        number = self.nights.index(night) + 1
        return {
            "id": 1000 + number, "run_number": number, "run_attempt": 1 + (night == BAD_NIGHT), "event": "schedule",
            "status": "completed", "head_branch": "main", "head_sha": _commit(night), "head_repository": {"id": 1},
            "html_url": f"{WEB}/{REPO}/actions/runs/{1000 + number}", "created_at": f"{night}T01:49:00Z",
        }  # fmt: skip

    def _attempt(self, night: date, attempt: int, wanted: str) -> object:
        # Someone re-ran the csv job until it was green.
        targets = TARGETS if attempt == 1 else ("csv",)
        if wanted == "logs":
            with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
                for target in targets:
                    archive.writestr(
                        f"0_fuzz {target}.txt",
                        f"##[group]Run cargo fuzz run {target}\n##[endgroup]\n{_log(night, attempt, target)}",
                    )
            return buffer.getvalue()
        results = {target: "failure" if _crashes(night, attempt, target) else "success" for target in targets}
        jobs = [
            {
                "id": night.toordinal() * 100 + attempt * 10 + index,
                "name": f"fuzz {target}",
                "status": "completed",
                "conclusion": result,
                "steps": [{"name": "Fuzz", "conclusion": result}],
            }
            for index, (target, result) in enumerate(results.items())
        ]
        return {"total_count": len(jobs), "jobs": jobs}

    def _answer(self, path: str) -> object:
        commits = [_commit(night) for night in self.nights]
        if not path:
            return {"id": 1, "full_name": REPO, "private": False, "default_branch": "main"}
        if path.endswith("/runs"):
            return {
                "total_count": len(self.nights),
                "workflow_runs": [self._run(night) for night in reversed(self.nights)],
            }
        if found := re.fullmatch(r"/actions/runs/(\d+)/attempts/(\d)/(jobs|logs)", path):
            return self._attempt(self.nights[int(found[1]) - 1001], int(found[2]), found[3])
        if (found := re.fullmatch(r"/pulls/(\d+)", path)) and MERGED[int(found[1])] in self.nights:
            return {"merged": True, "merge_commit_sha": _commit(MERGED[int(found[1])])}
        if (found := re.fullmatch(r"/compare/(\w+)\.\.\.(\w+)", path)) and {found[1], found[2]} <= set(commits):
            return {"status": "ahead" if commits.index(found[1]) < commits.index(found[2]) else "behind"}
        return None

    def send(self, request: PreparedRequest, *args: Any, **kwargs: Any) -> Response:
        answer, response = self._answer(urlsplit(request.url or "").path.removeprefix(f"/repos/{REPO}")), Response()
        response.status_code, response.url = 404 if answer is None else 200, request.url or ""
        response.raw = io.BytesIO(
            answer if isinstance(answer, bytes) else json.dumps(answer or {"message": "Not Found"}).encode()
        )
        return response

    def close(self) -> None:
        """There is no connection to close."""
