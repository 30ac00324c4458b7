"""Rule 6: a run on a version's tag is a run on a commit being released."""

import re
from collections.abc import Collection
from contextlib import suppress

from ledger.errors import CannotTell
from ledger.sources.commits.remote import Remote
from ledger.store.git import Git

_VERSION = re.compile(r"\d\.\d|(^|[/-])v\d")


def released_commits(git: Git, repo: str | None, refs: Collection[str]) -> set[str]:
    """The commits of those of these names that are tags of versions. A run does not say if its ref was a tag."""
    versions = {ref for ref in refs if _VERSION.search(ref)}
    found = git.present(f"refs/tags/{version}^{{commit}}" for version in versions)
    commits = set(found.values())
    if len(found) < len(versions) and (remote := Remote.of(git, repo)):
        # The gate reads the runs on its own commit in any case, so a failure here loses only their saving.
        with suppress(CannotTell):
            commits.update(commit for tag, commit in remote.tags().items() if tag in versions)
    return commits
