"""Lists, opens and edits a repository's pull requests."""

import re
from collections.abc import Iterator
from datetime import date
from urllib.parse import quote

from pydantic import AwareDatetime

from ledger.sources.github.client import Client
from ledger.sources.github.shapes import Reference, Repository, Shape, shaped

# GitHub's closing keywords, before #12, owner/name#12 or the issue's address.
_CLOSES = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?[ \t]+"
    r"(?:#|GH-|(?P<repo>[\w.-]+/[\w.-]+)#|https?://[^/\s]+/(?P<repo_in_url>[\w.-]+/[\w.-]+)/issues/)"
    r"(?P<number>\d{1,9})\b",
    re.IGNORECASE,
)


class Side(Shape):
    ref: str
    repo: Reference | None = None  # None once a fork is deleted.

    def is_branch(self, repository: Repository, branch: str) -> bool:
        """A fork can have a branch of any name."""
        return self.ref == branch and self.repo is not None and self.repo.id == repository.id


class Pull(Shape):
    number: int
    state: str
    title: str
    body: str | None = None
    head: Side
    base: Side
    merged_at: AwareDatetime | None = None
    updated_at: AwareDatetime | None = None

    @property
    def is_open(self) -> bool:
        return self.state == "open"

    @property
    def was_declined(self) -> bool:
        return not self.is_open and self.merged_at is None

    def was_merged_since(self, day: date) -> bool:
        return self.merged_at is not None and self.merged_at.date() >= day

    def closed_issues(self, repository: Repository) -> set[int]:
        """The issues of that repository which merging it closes. A squash puts the title in the commit."""
        numbers = set()
        for found in _CLOSES.finditer(f"{self.title}\n{_prose(self.body or '')}"):
            named = found["repo"] or found["repo_in_url"] or repository.full_name
            if named.lower() == repository.full_name.lower():
                numbers.add(int(found["number"]))
        return numbers


def _prose(markdown: str) -> str:
    """GitHub acts on no keyword in code or in a comment, where templates keep examples such as "Fixes #123"."""
    return re.sub(r"(?s)<!--.*?(?:-->|\Z)|```.*?(?:```|\Z)|`[^`\n]*`", "\n", markdown)


def merged_since(client: Client, repository: Repository, day: date) -> Iterator[Pull]:
    """Those merged into the repository's default branch on that day or later."""
    base = quote(repository.default_branch, safe="")
    for page in client.pages(f"/pulls?state=closed&base={base}&sort=updated&direction=desc"):
        listed = [shaped(Pull, item) for item in page]
        for pull in listed:
            if pull.was_merged_since(day) and pull.base.is_branch(repository, repository.default_branch):
                yield pull
        if any(pull.updated_at and pull.updated_at.date() < day for pull in listed):
            return


def latest(client: Client, repository: Repository, branch: str) -> Pull | None:
    """The open one, or else the last that was closed."""
    owner = repository.full_name.partition("/")[0]
    head = quote(f"{owner}:{branch}", safe="")
    listed = [shaped(Pull, item) for item in client.get(f"/pulls?state=all&head={head}&per_page=100")]
    ours = [pull for pull in listed if pull.head.is_branch(repository, branch)]
    return max(ours, key=lambda pull: (pull.is_open, pull.number), default=None)


def create(client: Client, repository: Repository, branch: str, title: str, body: str) -> Pull:
    fields = {"title": title, "body": body, "head": branch, "base": repository.default_branch}
    return shaped(Pull, client.send("POST", "/pulls", fields))


def edit(client: Client, pull: Pull, **fields: str) -> None:
    client.send("PATCH", f"/pulls/{pull.number}", fields)
