"""HTTP for the GitHub API: retries, both rate limits, redirects and paging."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from tempfile import SpooledTemporaryFile
from typing import IO, Any, TypeVar
from urllib.parse import urljoin, urlsplit

import requests
from requests.adapters import HTTPAdapter

from ledger import __version__
from ledger.errors import CannotTell
from ledger.sources.github import host
from ledger.text import one_line

T = TypeVar("T")
Json = dict[str, Any]

MOST_AT_ONCE, TRIES, FIRST_PAUSE = 10, 5, 0.2
# GitHub itself gives up on a request after 10 s.
TIMEOUT_SECONDS, LONGEST_WAIT = 15, 90


class Refused(CannotTell):
    """GitHub answered, and asking again would not change the answer."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Halted(CannotTell):
    """No other request can succeed either: the token is bad, the limit is spent or the server is not there."""


class TooLarge(Exception):
    pass


class _Again(Exception):
    pass


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme, parts.netloc.lower()


class Client:
    def __init__(self, repo: str, api: str, token: str) -> None:
        self.repo, self.api, self._token = repo, api, token
        self.session = requests.Session()
        for scheme in ("http://", "https://"):
            self.session.mount(scheme, HTTPAdapter(pool_maxsize=3 * MOST_AT_ONCE))
        self.session.headers.update(
            {
                "User-Agent": f"fuzz-ledger/{__version__}",
                "Accept": "application/vnd.github+json",
                "X-GitHub-Api-Version": "2022-11-28",
            }
        )
        self._slots, self._pause_until = threading.Semaphore(MOST_AT_ONCE), 0.0
        self._halted: str | None = None
        self._failures_in_a_row = 0
        self._environment: dict[tuple[str, str], Any] = {}

    @classmethod
    def connect(cls, repo: str) -> "Client":
        return cls(repo, host.api_url(), host.token())

    def url(self, path: str) -> str:
        """A path that starts with // is from the root of the API, any other from the repository."""
        return self.api + path[1:] if path.startswith("//") else f"{self.api}/repos/{self.repo}{path}"

    def halt(self, why: str) -> Halted:
        self._halted = self._halted or why
        return Halted(self._halted)

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """Given as `auth` for every request, which also keeps ~/.netrc out of it."""
        if _origin(request.url or "") == _origin(self.api):
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _send(self, method: str, url: str, body: Json | None) -> requests.Response:
        request = self.session.prepare_request(requests.Request(method, url, json=body, auth=self._authorise))
        if _origin(url) not in self._environment:
            # Looking up proxies reads the whole environment, which costs more than the rest of a request.
            self._environment[_origin(url)] = self.session.merge_environment_settings(url, {}, True, None, None)
        options = self._environment[_origin(url)] | {"timeout": TIMEOUT_SECONDS}
        adapter = self.session.get_adapter(url)
        if _origin(url) != _origin(self.api):
            return adapter.send(request, **options)
        with self._slots:
            time.sleep(max(self._pause_until - time.monotonic(), 0))
            if self._halted:
                raise Halted(self._halted)
            return adapter.send(request, **options)

    def _check(self, response: requests.Response, path: str) -> None:
        status, headers = response.status_code, response.headers
        if status < 300:
            return
        from_storage = _origin(response.url) != _origin(self.api)
        if status >= 500 or status == 408 or (from_storage and status not in (404, 410)):
            raise _Again(f"it answered {status}")
        if from_storage:
            # Only the API can say that something has expired for good.
            raise Refused(404, "GitHub's storage does not have the file yet.")
        try:
            said = one_line(str(response.json()["message"])).replace(self._token, "***")
        except (ValueError, KeyError, TypeError):
            said = response.reason
        spent = headers.get("x-ratelimit-remaining") == "0"
        if status == 429 or (status == 403 and (spent or "retry-after" in headers or "rate limit" in said.lower())):
            after, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
            wait = int(after) if after.isdigit() else int(reset) - time.time() + 1 if spent and reset.isdigit() else 60
            if wait > LONGEST_WAIT:
                when = datetime.fromtimestamp(time.time() + min(wait, 86400) + 59, UTC)
                raise self.halt(
                    f"GitHub's rate limit is used up. Run the command again after {when:%H:%M} UTC; it goes on "
                    "from here."
                )
            self._pause_until = max(self._pause_until, time.monotonic() + wait)
            raise _Again("it asked for a pause", "not carried out")
        if status == 401:
            raise self.halt(f"GitHub refused the token ({said}). Set GH_TOKEN to a valid one, or run: gh auth login")
        usual = "issues: write" if path.startswith("/issues") else "actions, contents and pull-requests"
        needs = one_line(headers.get("x-accepted-github-permissions", "")) or usual
        advice = f" The token may lack a permission: {needs}." if status == 403 else ""
        raise Refused(status, f"GitHub answered {status} ({said}) to {path.partition('?')[0] or self.repo}.{advice}")

    def _once(self, method: str, url: str, body: Json | None, consume: Callable[[requests.Response], T]) -> T:
        path = url.removeprefix(self.url(""))
        for _ in range(6):
            with self._send(method, url, body) as response:
                if not response.is_redirect:
                    self._check(response, path)
                    return consume(response)
                # Reading the body to its end lets the connection be used again.
                _ = response.content
                url = urljoin(url, response.headers["location"])
        raise _Again("it redirects without end")

    def call(self, method: str, url: str, consume: Callable[[requests.Response], T], body: Json | None = None) -> T:
        """Each try starts at the API, since a download link lasts a minute.

        A POST that may have arrived is not repeated.
        """
        timeouts, unreachable = 0, False
        for attempt in range(TRIES):
            try:
                result = self._once(method, url, body, consume)
            except (_Again, requests.RequestException) as error:
                # The text of a requests error can hold a signed link, so only its kind is reported.
                timeouts += isinstance(error, requests.Timeout)
                unreachable = not isinstance(error, _Again)
                why = (
                    "no answer in time"
                    if timeouts
                    else error.args[0]
                    if isinstance(error, _Again)
                    else type(error).__name__
                )
                if (
                    timeouts == 2
                    or attempt == TRIES - 1
                    or (method == "POST" and error.args[1:] != ("not carried out",))
                ):
                    break
                time.sleep(FIRST_PAUSE * 2**attempt)
            else:
                self._failures_in_a_row = 0
                return result
        self._failures_in_a_row += 1
        message = (
            f"Could not {'read' if method == 'GET' else 'write to'} GitHub at {urlsplit(self.api).hostname}: {why}. "
            "Try again later."
        )
        if self._failures_in_a_row >= (MOST_AT_ONCE if unreachable else 4 * MOST_AT_ONCE):
            raise self.halt(message)
        raise CannotTell(message)

    def get(self, path: str) -> Any:
        return self.call("GET", self.url(path), _parsed)

    def find(self, path: str, *absent: int) -> Any:
        """None where GitHub has no such thing."""
        try:
            return self.get(path)
        except Refused as error:
            if error.status in (404, 410, 422, *absent):
                return None
            raise

    def send(self, method: str, path: str, body: Json) -> Any:
        return self.call(method, self.url(path), _parsed, body)

    def pages(self, path: str) -> Iterator[Any]:
        url: str | None = f"{self.url(path)}{'&' if '?' in path else '?'}per_page=100"
        seen = set()
        while url:
            if _origin(url) != _origin(self.api) or url in seen:
                raise CannotTell("GitHub's listing leads to another host, or in a circle. Check GITHUB_API_URL.")
            seen.add(url)
            page, url = self.call(
                "GET", url, lambda response: (_parsed(response), response.links.get("next", {}).get("url"))
            )
            yield page

    def listing(
        self, path: str, key: str, enough: Callable[[list[Json]], bool] = lambda _: False
    ) -> tuple[list[Json], int]:
        """Items, each once, and how many there are in all.

        Pages are offsets, so a deletion meanwhile would skip one.
        """
        for _ in range(TRIES):
            items, total = dict[int, Json](), 0
            for page in self.pages(path):
                if page["total_count"] < total:
                    break
                total = page["total_count"]
                items |= {item["id"]: item for item in page[key]}
                if page[key] and enough(page[key]):
                    return list(items.values()), total
            else:
                return list(items.values()), total
        raise CannotTell("GitHub's listing kept changing while it was read. Try again in a minute.")

    def download(self, path: str, limit: int) -> IO[bytes]:
        def consume(response: requests.Response) -> IO[bytes]:
            if int(response.headers.get("content-length") or 0) > limit:
                raise TooLarge
            file = SpooledTemporaryFile(2 << 20)  # noqa: SIM115 - the caller closes it.
            try:
                for chunk in response.iter_content(1 << 18):
                    if file.write(chunk) and file.tell() > limit:
                        raise TooLarge
            except BaseException:
                file.close()
                raise
            file.seek(0)
            return file

        return self.call("GET", self.url(path), consume)


def _parsed(response: requests.Response) -> Any:
    try:
        return json.loads(response.content)
    except ValueError:
        raise _Again("its answer is not JSON") from None
