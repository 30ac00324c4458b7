"""The pull request that proposes a branch of this repository."""

from urllib.parse import quote

from ledger.sources.github.client import Client
from ledger.sources.github.shapes import Reference, Repository, Shape, shaped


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
    merged_at: str | None = None

    @property
    def is_open(self) -> bool:
        return self.state == "open"

    @property
    def was_declined(self) -> bool:
        return not self.is_open and self.merged_at is None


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
