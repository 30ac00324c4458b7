"""What GitHub knows about commits and pull requests."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ledger.sources.github.client import Client


def knows(client: Client, commit: str) -> bool:
    return client.find(f"/commits/{commit}?per_page=1") is not None


def contains(client: Client, commit: str, fix: str) -> bool | None:
    found = client.find(f"/compare/{fix}...{commit}?per_page=1") or {}
    return {"ahead": True, "identical": True, "behind": False, "diverged": False}.get(found.get("status", ""))


def merged_as(client: Client, fix: str) -> list[str]:
    """Until a pull request is merged, its merge_commit_sha is a throwaway test merge."""
    pulls = [client.find(f"/pulls/{fix[1:]}")] if fix.startswith("#") else client.find(f"/commits/{fix}/pulls") or []
    commits = {pull.get("merge_commit_sha") for pull in pulls if pull and (pull.get("merged") or pull.get("merged_at"))}
    return sorted(commit for commit in commits if commit and not commit.startswith(fix))
