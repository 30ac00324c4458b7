"""HTTP for the GitHub API: retries, both rate limits, redirects and paging."""

import json
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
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

MOST_AT_ONCE = 10
TRIES = 5
FIRST_PAUSE = 0.2
MOST_REDIRECTS = 5
TIMEOUT_SECONDS = 15  # GitHub itself gives up on a request after 10 s.
LONGEST_WAIT = 90  # For a rate limit. Beyond it, the user is told when to come back.
PAGE_SIZE = 100


class Refused(CannotTell):
    """GitHub answered, and asking again would not change the answer."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Halted(CannotTell):
    """No other request can succeed either: the token is bad, the limit is spent or the server is not there."""


class Overloaded(CannotTell):
    """GitHub kept giving up on the request, as it does when an answer takes too long to put together."""


class TooLarge(Exception):
    pass


class _Transient(Exception):
    """A failure that another try may not meet. Its text completes "Could not read GitHub: ..."."""


class _GaveUp(_Transient):
    """A 502 or a 504."""


class _Paused(_Transient):
    """A rate limit, which means that the request was not carried out."""


class _Unreachable(_Transient):
    pass


class _TimedOut(_Unreachable):
    pass


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme, parts.netloc.lower()


def first_page(path: str, size: int = PAGE_SIZE) -> str:
    separator = "&" if "?" in path else "?"
    return f"{path}{separator}per_page={size}"


def _parsed(response: requests.Response) -> Any:
    try:
        return json.loads(response.content)
    except ValueError:
        raise _Transient("its answer is not JSON") from None


def _page_and_next(response: requests.Response) -> tuple[Any, str | None]:
    return _parsed(response), response.links.get("next", {}).get("url")


def _spooled(response: requests.Response, limit: int) -> IO[bytes]:
    if int(response.headers.get("content-length") or 0) > limit:
        raise TooLarge
    file = SpooledTemporaryFile(2 << 20)  # noqa: SIM115 - the caller closes it.
    try:
        for chunk in response.iter_content(1 << 18):
            file.write(chunk)
            if file.tell() > limit:
                raise TooLarge
    except BaseException:
        file.close()
        raise
    file.seek(0)
    return file


def _wait_asked_for(response: requests.Response, said: str) -> float | None:
    """In seconds, if the answer is one of the two rate limits. A 403 may also be a missing permission."""
    if response.status_code not in (403, 429):
        return None
    retry_after = response.headers.get("retry-after", "")
    if retry_after.isdigit():
        return int(retry_after)
    spent = response.headers.get("x-ratelimit-remaining") == "0"
    reset = response.headers.get("x-ratelimit-reset", "")
    if spent and reset.isdigit():
        return int(reset) - time.time() + 1
    if response.status_code == 429 or spent or retry_after or "rate limit" in said.lower():
        return 60
    return None


def _permission_needed(response: requests.Response, path: str) -> str:
    if named := one_line(response.headers.get("x-accepted-github-permissions", "")):
        return named
    if path.startswith("/issues"):
        return "issues: write"
    return "actions, contents and pull-requests"


def _worth_another_try(method: str, failures: list[_Transient]) -> bool:
    if len(failures) == TRIES or sum(isinstance(failure, _TimedOut) for failure in failures) == 2:
        return False
    # A POST that may have arrived would be carried out twice.
    return method != "POST" or isinstance(failures[-1], _Paused)


class Client:
    """One repository's part of the API. Threads may share it."""

    def __init__(self, repo: str, api: str, token: str) -> None:
        self.repo = repo
        self.api = api
        self._token = token
        self.session = requests.Session()
        for scheme in ("http://", "https://"):
            self.session.mount(scheme, HTTPAdapter(pool_maxsize=3 * MOST_AT_ONCE))
        self.session.headers["User-Agent"] = f"fuzz-ledger/{__version__}"
        self.session.headers["Accept"] = "application/vnd.github+json"
        self.session.headers["X-GitHub-Api-Version"] = "2022-11-28"
        self._slots = threading.Semaphore(MOST_AT_ONCE)
        self._pause_until = 0.0
        self._halted: str | None = None
        self._failures_in_a_row = 0
        self._options_by_origin: dict[tuple[str, str], Any] = {}
        self._asked_ahead: dict[str, Future[tuple[Any, str | None]]] = {}  # By URL.

    @classmethod
    def connect(cls, repo: str) -> "Client":
        return cls(repo, host.api_url(), host.token())

    def url(self, path: str) -> str:
        """A path that starts with // is from the root of the API, any other from the repository."""
        if path.startswith("//"):
            return self.api + path[1:]
        return f"{self.api}/repos/{self.repo}{path}"

    def halt(self, why: str) -> Halted:
        """Makes every further request fail at once, with the first reason given."""
        self._halted = self._halted or why
        return Halted(self._halted)

    def ask_ahead(self, paths: Iterable[str]) -> None:
        """The next request for each of these gets the answer, or the failure, of one that is sent now."""
        pool = ThreadPoolExecutor(MOST_AT_ONCE)
        for url in map(self.url, paths):
            self._asked_ahead[url] = pool.submit(self.call, "GET", url, _page_and_next)
        pool.shutdown(wait=False)

    def _page(self, url: str) -> tuple[Any, str | None]:
        if asked := self._asked_ahead.pop(url, None):
            return asked.result()
        return self.call("GET", url, _page_and_next)

    def get(self, path: str) -> Any:
        return self._page(self.url(path))[0]

    def find(self, path: str, *absent: int) -> Any:
        """None where GitHub has no such thing. `absent` are further statuses that say so."""
        try:
            return self.get(path)
        except Refused as error:
            if error.status in (404, 410, 422, *absent):
                return None
            raise

    def send(self, method: str, path: str, body: Json) -> Any:
        return self.call(method, self.url(path), _parsed, body)

    def download(self, path: str, limit: int) -> IO[bytes]:
        return self.call("GET", self.url(path), lambda response: _spooled(response, limit))

    def pages(self, path: str, size: int = PAGE_SIZE) -> Iterator[Any]:
        url: str | None = self.url(first_page(path, size))
        asked = set()
        while url:
            if not self._is_api(url) or url in asked:
                raise CannotTell("GitHub's listing leads to another host, or in a circle. Check GITHUB_API_URL.")
            asked.add(url)
            page, url = self._page(url)
            yield page

    def listing(
        self, path: str, key: str, enough: Callable[[list[Json]], bool] = lambda _: False, size: int = PAGE_SIZE
    ) -> tuple[list[Json], int]:
        """Items, each once, and how many there are in all. It ends early with a page that is `enough`."""
        for _ in range(TRIES):
            items: dict[int, Json] = {}
            total = 0
            for page in self.pages(path, size):
                # Pages are offsets, so a deletion meanwhile has made this one skip an item.
                if page["total_count"] < total:
                    break
                total = page["total_count"]
                items.update((item["id"], item) for item in page[key])
                if page[key] and enough(page[key]):
                    return list(items.values()), total
            else:
                return list(items.values()), total
        raise CannotTell("GitHub's listing kept changing while it was read. Try again in a minute.")

    def call(self, method: str, url: str, consume: Callable[[requests.Response], T], body: Json | None = None) -> T:
        """Each try starts at the API, since a download link lasts a minute."""
        failures: list[_Transient] = []
        while True:
            try:
                result = self._try(method, url, body, consume)
            except _Transient as failure:
                failures.append(failure)
            else:
                self._failures_in_a_row = 0
                return result
            if not _worth_another_try(method, failures):
                raise self._giving_up(method, failures[-1])
            time.sleep(FIRST_PAUSE * 2 ** (len(failures) - 1))

    def _giving_up(self, method: str, failure: _Transient) -> CannotTell:
        verb = "read" if method == "GET" else "write to"
        message = f"Could not {verb} GitHub at {urlsplit(self.api).hostname}: {failure}. Try again later."
        self._failures_in_a_row += 1
        if isinstance(failure, _Unreachable) and self._failures_in_a_row >= MOST_AT_ONCE:
            return self.halt(message)
        # A server that answers may only be failing on some runs, so it gets more patience.
        if self._failures_in_a_row >= 4 * MOST_AT_ONCE:
            return self.halt(message)
        if isinstance(failure, _GaveUp):
            return Overloaded(message)
        return CannotTell(message)

    def _try(self, method: str, url: str, body: Json | None, consume: Callable[[requests.Response], T]) -> T:
        path = url.removeprefix(self.url(""))
        try:
            for _ in range(MOST_REDIRECTS + 1):
                with self._send(method, url, body) as response:
                    if not response.is_redirect:
                        self._check(response, path)
                        return consume(response)
                    # Reading the body to its end lets the connection be used again.
                    _body = response.content
                    url = urljoin(url, response.headers["location"])
        except requests.Timeout:
            raise _TimedOut("no answer in time") from None
        except requests.RequestException as error:
            # The error's text can hold a signed link, so only its kind is reported.
            raise _Unreachable(type(error).__name__) from None
        raise _Transient("it redirects without end")

    def _is_api(self, url: str) -> bool:
        return _origin(url) == _origin(self.api)

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """Given as `auth` for every request, which also keeps ~/.netrc out of it."""
        if self._is_api(request.url or ""):
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _options(self, url: str) -> Any:
        """Looking up proxies reads the whole environment, which costs more than the rest of a request."""
        origin = _origin(url)
        if origin not in self._options_by_origin:
            options = self.session.merge_environment_settings(url, {}, True, None, None)
            self._options_by_origin[origin] = options
        return self._options_by_origin[origin] | {"timeout": TIMEOUT_SECONDS}

    def _send(self, method: str, url: str, body: Json | None) -> requests.Response:
        request = self.session.prepare_request(requests.Request(method, url, json=body, auth=self._authorise))
        adapter = self.session.get_adapter(url)
        # Downloads come from a storage host, where the API's limits do not apply.
        if not self._is_api(url):
            return adapter.send(request, **self._options(url))
        with self._slots:
            time.sleep(max(self._pause_until - time.monotonic(), 0))
            if self._halted:
                raise Halted(self._halted)
            return adapter.send(request, **self._options(url))

    def _check(self, response: requests.Response, path: str) -> None:
        status = response.status_code
        if status < 300:
            return
        if status in (502, 504):
            raise _GaveUp(f"it answered {status}")
        if status >= 500 or status == 408:
            raise _Transient(f"it answered {status}")
        if self._is_api(response.url):
            raise self._refusal(response, path)
        # Only the API can say that something has expired for good.
        if status in (404, 410):
            raise Refused(404, "GitHub's storage does not have the file yet.")
        raise _Transient(f"it answered {status}")

    def _refusal(self, response: requests.Response, path: str) -> Exception:
        try:
            said = one_line(str(response.json()["message"])).replace(self._token, "***")
        except (ValueError, KeyError, TypeError):
            said = response.reason
        if (wait := _wait_asked_for(response, said)) is not None:
            return self._rate_limit(wait)
        status = response.status_code
        if status == 401:
            return self.halt(f"GitHub refused the token ({said}). Set GH_TOKEN to a valid one, or run: gh auth login")
        message = f"GitHub answered {status} ({said}) to {path.partition('?')[0] or self.repo}."
        if status == 403:
            message += f" The token may lack a permission: {_permission_needed(response, path)}."
        return Refused(status, message)

    def _rate_limit(self, wait: float) -> Exception:
        if wait <= LONGEST_WAIT:
            self._pause_until = max(self._pause_until, time.monotonic() + wait)
            return _Paused("it asked for a pause")
        next_minute = datetime.fromtimestamp(time.time() + min(wait, 86400) + 59, UTC)
        return self.halt(
            f"GitHub's rate limit is used up. Run the command again after {next_minute:%H:%M} UTC; "
            "it goes on from here."
        )
