"""Remembers a HEAD that GitHub has never seen, so that rule 11's exception holds offline too."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING

from ledger.errors import CannotTell
from ledger.sources.github import commits
from ledger.store import files
from ledger.store.workspace import Workspace

if TYPE_CHECKING:
    from ledger.sources.github.client import Client

_FILE = "unpublished"


def remember(workspace: Workspace, head: str, *, is_unpublished: bool) -> None:
    path = workspace.scratch / _FILE
    files.refuse_link(path)
    if is_unpublished:
        files.write_all({path: head.encode()})
    else:
        path.unlink(missing_ok=True)


def ask_ahead(workspace: Workspace, client: "Client", last_fuzzed: Collection[str]) -> None:
    """During a sync, for an offline gate that may follow. A clone that has what was fuzzed will not need it."""
    git = workspace.git
    if not last_fuzzed or git.present(last_fuzzed):
        return
    if head := git.resolve("HEAD"):
        with suppress(CannotTell):
            remember(workspace, head, is_unpublished=not commits.knows(client, head))


def was_unpublished(workspace: Workspace, head: str) -> bool:
    """GitHub cannot have seen a commit whose ancestor it had not."""
    path = workspace.cache / _FILE
    if not path.is_file():
        return False
    commit = files.read_bytes(path).decode(errors="replace")
    if not re.fullmatch(r"[0-9a-f]{40,64}", commit):
        return False
    return workspace.git.ask("merge-base", "--is-ancestor", commit, head) is not None
