"""Lists, files and edits a repository's issues."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import quote

from pydantic import AwareDatetime

from ledger.errors import CannotTell
from ledger.sources.github.client import Client, Halted, Refused
from ledger.sources.github.shapes import Shape, shaped

# GitHub allows 80 writes a minute, and asks for a second between them. A few at once stay far below that.
FREE_WRITES = 10
WRITE_PAUSE = 1.0
_TRIES = 3
_MAY_WRITE = ("admin", "maintain", "write")
_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")


class User(Shape):
    login: str = ""
    type: str = "User"


class Label(Shape):
    name: str


class Issue(Shape):
    number: int
    state: str
    title: str
    body: str | None = None
    user: User | None = None  # None once the account is deleted.
    author_association: str | None = None
    labels: tuple[Label, ...] = ()
    closed_at: AwareDatetime | None = None

    @property
    def is_open(self) -> bool:
        return self.state == "open"


class Tracker:
    def __init__(self, client: Client, linked: Collection[int], finding_of: Callable[[str], str | None]) -> None:
        """`linked` are the issues that the ledger knows for its own. `finding_of` reads the marker in a body."""
        self._client = client
        self._linked = linked
        self._finding_of = finding_of
        self._writes = 0
        self._may_write: dict[str, bool | None] = {}

    def by_finding(self) -> dict[str, Issue]:
        """Of several issues for one finding, the linked one counts, and failing that the oldest."""
        ours: dict[str, Issue] = {}
        for issue in sorted(self._all(), key=lambda issue: (issue.number not in self._linked, issue.number)):
            finding = self._finding_of(issue.body or "")
            if finding and finding not in ours and self._is_trusted(issue):
                ours[finding] = issue
        return ours

    def create(self, finding: str, title: str, body: str, labels: Sequence[str]) -> Issue:
        """There is no idempotency key, so after a lost reply this looks before it posts again."""
        tries_left = _TRIES
        while True:
            try:
                return shaped(Issue, self._write("POST", "/issues", {"title": title, "body": body, "labels": labels}))
            except (Refused, Halted):
                raise
            except CannotTell:
                time.sleep(WRITE_PAUSE)
                if made := self.by_finding().get(finding):
                    return made
                tries_left -= 1
                if not tries_left:
                    raise

    def edit(self, issue: Issue, fields: Mapping[str, str], labels: Sequence[str]) -> None:
        """Labels are only ever added: setting them would drop those that people put on."""
        self._write("PATCH", f"/issues/{issue.number}", fields)
        present = {label.name.lower() for label in issue.labels}
        if missing := [label for label in labels if label.lower() not in present]:
            self._write("POST", f"/issues/{issue.number}/labels", {"labels": missing})

    def _all(self) -> list[Issue]:
        """Unfiltered, since a listing by label can miss a new issue."""
        issues = []
        for page in self._client.pages("/issues?state=all"):
            issues += [shaped(Issue, item) for item in page if "pull_request" not in item]
        return issues

    def _write(self, method: str, path: str, fields: Mapping[str, Any]) -> Any:
        self._writes += 1
        if self._writes > FREE_WRITES:
            time.sleep(WRITE_PAUSE)
        return self._client.send(method, path, dict(fields))

    def _is_trusted(self, issue: Issue) -> bool:
        """Anyone can open an issue with our marker in it. It counts only from an author who could have run us."""
        if issue.number in self._linked:
            return True
        if issue.user is None:
            return False
        if issue.user.type == "Bot":
            return True
        may_write = self._has_write_access(issue.user.login)
        if may_write or issue.user.login == self._own_login:
            return True
        # The token may not ask. But only those with access to the repository can put labels on an issue.
        return may_write is None and issue.author_association in _INSIDERS and bool(issue.labels)

    def _has_write_access(self, login: str) -> bool | None:
        """None if GitHub will not say."""
        if login not in self._may_write:
            answer = self._client.find(f"/collaborators/{quote(login, safe='')}/permission", 403)
            self._may_write[login] = answer["permission"] in _MAY_WRITE if answer else None
        return self._may_write[login]

    @cached_property
    def _own_login(self) -> str | None:
        """A workflow's token has none."""
        return (self._client.find("//user", 403) or {}).get("login")
