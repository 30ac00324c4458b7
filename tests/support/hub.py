"""GitHub's API and its storage host on two loopback ports, with faults to order."""

import base64
import json
import re
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from support.git_api import GitApi
from support.world import zipped

REPO, TOKEN, WEB = "example/widget", "secret-test-token", "https://github.example/example/widget"
NOT_FOUND = 404, {"message": "Not Found"}


def changes_to_code(name):
    return [{"filename": "src/lib.rs", "status": "modified", "sha": "1" * 40, "patch": f"@@ -1 +1 @@\n-old\n+{name}"}]


def iso(moment):
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


@dataclass
class Fault:
    pattern: str
    kind: object  # A status, "drop", "lost", "truncate", "hang", "corrupt", "secondary" or "primary".
    times: int
    skip: int


class Api:
    """The routes. Each returns JSON, bytes to be downloaded, or a status with JSON."""

    def __init__(self, world, base, path, query, body):
        self.world, self.base, self.path, self.query, self.body, self.headers = world, base, path, query, body, {}

    def paged(self, items, shape, key=None):
        size, page = int(self.query.get("per_page", 30)), int(self.query.get("page", 1))
        if page * size < len(items):
            rest = "".join(f"&{name}={value}" for name, value in self.query.items() if name != "page")
            self.headers["Link"] = f'<{self.base}/repositories/1{self.path}?page={page + 1}{rest}>; rel="next"'
        shown = list(map(shape, items[(page - 1) * size : page * size]))
        return {"total_count": len(items), key: shown} if key else shown

    def run_json(self, run, attempt=0):
        attempt = attempt or len(run.attempts)
        return {
            "id": run.id, "run_number": run.number, "run_attempt": attempt, "event": run.event,
            "status": "completed" if run.finished else "in_progress", "head_branch": run.branch,
            "head_sha": run.commit, "head_repository": {"id": 1 + run.fork}, "created_at": iso(run.created),
            "run_started_at": iso(run.start(attempt)), "html_url": f"{WEB}/actions/runs/{run.id}",
            "path": f".github/workflows/{run.workflow}",
        }  # fmt: skip

    def runs(self, workflow):
        assert self.query.keys() <= {"page", "per_page"}, "filtered listings can be stale"
        if workflow in self.world.gone_workflows:
            return NOT_FOUND
        chosen = [run for run in self.world.runs if workflow in (None, run.workflow)]
        return self.paged(sorted(chosen, key=lambda run: run.created, reverse=True), self.run_json, "workflow_runs")

    def attempt(self, run, number, part):
        run, number = next((each for each in self.world.runs if each.id == int(run)), None), int(number)
        if not run:
            return NOT_FOUND

        def job_json(pair):
            job, start = pair[0], run.start(pair[1])
            steps = [
                {"name": step.name, "conclusion": "success" if step.forgiven else step.result,
                 "started_at": iso(began), "completed_at": step.result and iso(ended)}
                for step, began, ended in job.timed(start)
            ]  # fmt: skip
            end = start + timedelta(seconds=sum(step.seconds for step in job.steps))
            return {
                "id": job.id, "name": job.name, "status": "completed" if job.conclusion else "in_progress",
                "conclusion": job.conclusion, "started_at": iso(start), "completed_at": job.conclusion and iso(end),
                "steps": steps,
            }  # fmt: skip

        if part != "/logs":
            return self.paged(run.listed(number), job_json, "jobs") if part else self.run_json(run, number)
        if run.expired:
            return 410, {"message": "Gone"}
        if run.archive and number == 1:
            return run.archive
        jobs = [job for job in run.attempts[number - 1] if job.has_log and job.in_archive and job.steps]
        names = (f"{index}_{job.name.replace('/', '_').replace(':', '')[:90]}.txt" for index, job in enumerate(jobs))
        return zipped({name: job.log(run.start(number)) for name, job in zip(names, jobs, strict=True)})

    def job_log(self, wanted):
        for run in self.world.runs:
            for number, jobs in enumerate(run.attempts, 1):
                for job in (job for job in jobs if job.id == int(wanted) and job.has_log):
                    return (410, {"message": "Gone"}) if run.expired else job.log(run.start(number))
        return NOT_FOUND

    def artifacts(self, wanted):
        run = next(each for each in self.world.runs if each.id == int(wanted))
        times = {"created_at": iso(run.created + timedelta(seconds=1)), "expires_at": iso(run.created + timedelta(30))}
        listed = list(enumerate(run.artifacts))
        return self.paged(listed, lambda pair: {"id": run.id * 100 + pair[0], "name": pair[1], **times}, "artifacts")

    def artifact(self, wanted):
        run = next(each for each in self.world.runs if each.id == int(wanted) // 100)
        content = list(run.artifacts.values())[int(wanted) % 100]
        return content if isinstance(content, bytes) else zipped(content)

    def contents(self, path):
        if path in self.world.files:
            content = base64.b64encode(self.world.files[path].encode()).decode()
            return {"sha": "", "encoding": "base64", "content": content}
        inside = [name.removeprefix(f"{path}/") for name in self.world.files if name.startswith(f"{path}/")]
        return [{"name": name} for name in inside] or NOT_FOUND

    def compare(self, base, head):
        if not (self.world.ancestry(base) and self.world.ancestry(head)):
            return NOT_FOUND
        ahead, behind = base in self.world.ancestry(head), head in self.world.ancestry(base)
        status = "identical" if ahead and behind else "ahead" if ahead else "behind" if behind else "diverged"
        added = [commit for commit in self.world.ancestry(head) if commit not in self.world.ancestry(base)]
        return {"status": status, "total_commits": len(added), "commits": self.paged(added, self.revision)}

    def pull(self, number):
        if int(number) not in self.world.merged:
            return NOT_FOUND
        merged = self.world.merged[int(number)]
        # Until it is merged, GitHub gives a test merge, which here is as misleading as it could be.
        return {"merged_at": merged and "2026-01-01T00:00:00Z", "merge_commit_sha": merged or self.world.main[-3]}

    def commit(self, commit, pulls):
        if commit == "main" and self.world.main:
            commit = self.world.main[-1]
        if not self.world.ancestry(commit):
            return 422, {"message": "No commit found"}
        squashed = self.world.squashed.get(commit)
        if pulls:
            return [self.pull(squashed)] if squashed else []
        return self.revision(commit) | {"files": changes_to_code(commit)}

    def revision(self, commit):
        parents = self.world.ancestry(commit)[-2:-1]
        return {"sha": commit, "parents": [{"sha": parent} for parent in parents], "commit": {"message": commit}}

    def commits(self):
        return self.paged(self.world.ancestry(self.query["sha"])[::-1], self.revision) or NOT_FOUND

    def issue(self, number, labels):
        if number is None:
            user = {"login": "maintainer", "type": "User"}
            self.world.issues.append({"number": len(self.world.issues) + 100, "state": "open", "user": user})
        issue = next(each for each in self.world.issues if each["number"] == int(number or len(self.world.issues) + 99))
        added = [{"name": name} for name in self.body.pop("labels", ())]
        issue |= self.body | {"labels": issue.get("labels", []) + added}
        return issue["labels"] if labels else issue

    def pulls(self):
        owner, _, head = self.query.get("head", "").rpartition(":")
        chosen = [pull for pull in self.world.pulls if self.query.get("state", "open") in ("all", pull["state"])]
        chosen = [pull for pull in chosen if not owner or pull["head"]["ref"] == head]
        return self.paged(chosen[::-1], dict)

    def open_pull(self):
        return self.world.add_pull(**self.body)

    def edit_pull(self, number):
        pull = next(each for each in self.world.pulls if each["number"] == int(number))
        pull |= self.body
        return pull

    def answer(self, method):
        world = self.world
        routes = {
            "GET ": lambda: {"id": 1, "full_name": REPO, "private": world.private, "default_branch": "main"},
            "GET /actions/workflows": lambda: {"total_count": 0, "workflows": []},
            r"GET /actions(?:/workflows/([^/]+))?/runs": self.runs,
            r"GET /actions/workflows/[^/]+": lambda: {"state": world.state},
            r"GET /actions/permissions/.*": lambda: {"days": world.retention} if world.retention else (403, {}),
            r"GET /actions/runs/(\d+)/attempts/(\d+)(/jobs|/logs)?": self.attempt,
            r"GET /contents/(.+)": self.contents,
            r"GET /actions/jobs/(\d+)/logs": self.job_log,
            r"GET /actions/runs/(\d+)/artifacts": self.artifacts,
            r"GET /actions/artifacts/(\d+)/zip": self.artifact,
            r"GET /compare/(\w+)\.\.\.(\w+)": self.compare,
            r"GET /commits/(\w+)(/pulls)?": self.commit,
            "GET /commits": self.commits,
            r"GET /pulls/(\d+)": self.pull,
            r"GET /pulls/(\d+)/files": changes_to_code,
            "GET /pulls": self.pulls,
            r"PATCH /pulls/(\d+)": self.edit_pull,
            "POST /pulls": self.open_pull,
            r"GET /collaborators/(.+)/permission": lambda who: {
                "permission": "write" if who == "maintainer" else "read"
            },
            "GET /issues": lambda: self.paged(
                [i for i in world.issues if self.query["state"] in ("all", i["state"])], dict
            ),
            r"(?:POST|PATCH) /issues(?:/(\d+)(/labels)?)?": self.issue,
        }
        if world.git:
            routes = GitApi(self).routes() | {key: route for key, route in routes.items() if not GitApi.replaces(key)}
        for pattern, route in routes.items():
            if found := re.fullmatch(pattern, f"{method} {self.path}"):
                return route(*found.groups())
        return NOT_FOUND


class Hub:
    def __init__(self, world, latency=0):
        self.world, self.latency, self.url, self.storage = world, latency, "", ""
        self.requests, self.faults, self.errors, self.downloads = [], [], [], {}
        self.lock, self.busy, self.most_at_once = threading.Lock(), 0, 0
        self.budget = None  # Requests left in the hour.
        self.before = lambda line: None
        self.closing = threading.Event()

    def fail(self, pattern, kind, times=1, skip=0):
        self.faults.append(Fault(pattern, kind, times, skip))

    def fault_for(self, line):
        for fault in self.faults:
            if fault.times and re.search(fault.pattern, line):
                fault.skip -= 1
                if fault.skip < 0:
                    fault.times -= 1
                    return fault.kind
        return None

    def reply(self, method, target, headers, body, fault):
        """Status, headers and body."""
        path, query = unquote(target.path).removeprefix("/api/v3"), dict(parse_qsl(target.query))
        if isinstance(fault, int):
            return fault, {}, b"<html>Trouble</html>"
        if path.startswith("/download/"):
            assert "Authorization" not in headers, "the token went to the storage host"
            content = self.downloads.pop(path)
            return 200, {}, content[:40] + bytes(len(content) - 80) + content[-40:] if fault == "corrupt" else content
        if headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, {}, {"message": "Bad credentials"}
        if fault == "secondary":
            return 403, {"Retry-After": "1"}, {"message": "You have exceeded a secondary rate limit."}
        if fault == "primary" or self.budget == 0:
            reset = str(int(time.time()) + (0 if fault else 3000))
            return 403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": reset}, {"message": "Limit exceeded."}
        self.budget = self.budget and self.budget - 1
        if not (found := re.fullmatch(rf"/(repos/{REPO}|repositories/1)(.*)", path)):
            return 404, {}, NOT_FOUND[1]
        if self.world.renamed and found[1] != "repositories/1":
            return 301 if method == "GET" else 307, {"Location": f"/repositories/1{found[2]}?{target.query}"}, {}
        api = Api(self.world, self.url, found[2], query, json.loads(body or "{}"))
        answer = api.answer(method)
        if isinstance(answer, bytes):
            self.downloads[name := f"/download/{len(self.requests)}{found[2]}"] = answer
            return 302, {"Location": self.storage + name}, b""
        return (answer[0], {}, answer[1]) if isinstance(answer, tuple) else (200, api.headers, answer)


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *arguments):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def serve(self):
        hub, line = self.server.hub, f"{self.command} {self.path}"
        body, counted = self.rfile.read(int(self.headers.get("Content-Length", 0))), "/download/" not in line
        with hub.lock:
            hub.busy += counted
            hub.most_at_once = max(hub.most_at_once, hub.busy)
        time.sleep(hub.latency)
        with hub.lock:
            hub.busy -= counted
            hub.requests.append(line)
            hub.before(line)
            fault = hub.fault_for(line)
            if fault not in ("drop", "hang"):
                try:
                    status, headers, content = hub.reply(self.command, urlsplit(self.path), self.headers, body, fault)
                except Exception as error:
                    hub.errors.append(error)
                    raise
                content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.close_connection = fault in ("drop", "hang", "lost", "truncate")
        if fault in ("drop", "hang", "lost"):
            hub.closing.wait(60 if fault == "hang" else 0)
            return
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if fault == "truncate" else content)

    do_GET = do_POST = do_PATCH = serve


class Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def serving(world, latency=0):
    hub, servers = Hub(world, latency), [Server(("127.0.0.1", 0), Handler) for _ in range(2)]
    hub.url, hub.storage = (f"http://127.0.0.1:{server.server_port}" for server in servers)
    for server in servers:
        server.hub = hub
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield hub
    finally:
        hub.closing.set()
        for server in servers:
            server.shutdown()
            server.server_close()
    assert not hub.errors, hub.errors
