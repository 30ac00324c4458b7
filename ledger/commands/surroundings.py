"""All that the gate looks at beyond this checkout: the remote, GitHub, and other branches' ledgers. Rule 21.

It has no use for the database, so it can wait for the network while that is still being imported.
"""

import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ledger.errors import CannotTell, LedgerError
from ledger.model.settings import Settings
from ledger.sources.commits.clone import Clone
from ledger.sources.commits.elsewhere import Elsewhere, OtherLedgers
from ledger.sources.commits.history import History
from ledger.sources.commits.hosted import Hosted
from ledger.sources.commits.remote import Remote
from ledger.store.workspace import SETTINGS, Workspace, find_root


def _may_have_a_ledger_elsewhere(workspace: Workspace) -> bool:
    """As a branch that was cut before `init` has."""
    remote = Remote.of(workspace.git, None)
    if not remote:
        return False
    if default := remote.tracked_tips().default:
        return bool(workspace.git.present([f"{default}:./{SETTINGS}"], "blob"))
    return workspace.git.shallow


def find_workspace() -> Workspace:
    root = find_root(Path.cwd())
    if root and not (root / SETTINGS).exists() and _may_have_a_ledger_elsewhere(Workspace(root)):
        return Workspace(root)
    return Workspace.here()


class Surroundings:
    def __init__(self, workspace: Workspace, revision: str | None, only: Sequence[str] = (), *, online: bool) -> None:
        """`revision` is the commit to be released, if that is not HEAD. `only` names the criteria, if not all."""
        self.workspace = workspace
        self.revision = None if revision == "HEAD" else revision
        self.only = list(dict.fromkeys(name.strip().lower() for name in only))
        self.online = online
        self.problems: list[str] = []
        self._hosted: Hosted | None = None
        self._has_settings = (workspace.root / SETTINGS).exists()
        self._repo = workspace.settings.repo if self._has_settings else None
        self.local_commit = self.workspace.git.resolve(self.revision or "HEAD")
        self._remote = Remote.of(self.workspace.git, self._repo)
        self.elsewhere = self._other_ledgers()
        self.settings = self._settings()
        if self.settings.repo != self._repo:
            self._repo = self.settings.repo
            self._hosted = None

    def github(self) -> Hosted | None:
        """None offline, and for a project that is not on GitHub."""
        if self.online and self._repo and not self._hosted:
            from ledger.sources.github.client import Client  # requests is slow to import.

            self._hosted = Hosted(Client.connect(self._repo))
        return self._hosted

    @property
    def needs_sync(self) -> bool:
        """Identity is the one criterion that runs in CI have no bearing on."""
        return bool(self.settings.workflows) and self.only != ["identity"]

    def start_listing(self) -> None:
        """For a sync that is to come. That reports any failure."""
        with suppress(CannotTell):
            if self.needs_sync and (hosted := self.github()):
                from ledger.sources.github import runs

                runs.ask_ahead(hosted.client, self.settings.workflows)

    def _github_in_place_of_git(self) -> Hosted | None:
        """Where git cannot fetch, GitHub will be asked about the commit too. Asking now saves the wait."""
        hosted = self.github()
        if hosted and self.local_commit:
            threading.Thread(target=_look_ahead, args=(hosted, self.local_commit), daemon=True).start()
        return hosted

    def _other_ledgers(self) -> Elsewhere:
        if not self._remote:
            return Elsewhere()
        others = OtherLedgers(self.workspace, self._remote)
        if self.online:
            try:
                return others.fetch(self._github_in_place_of_git)
            except CannotTell as error:
                self.problems.append(str(error))
        try:
            return others.recall()
        except CannotTell as error:
            self.problems.append(str(error))
            return Elsewhere()

    def _settings(self) -> Settings:
        if self._has_settings:
            return self.elsewhere.settings or self.workspace.settings
        if self.problems:
            raise CannotTell(self.problems[0])
        if not self.elsewhere.settings:
            raise LedgerError(f"There is no {SETTINGS} here or on the default branch. Start with: fuzz-ledger init")
        self.workspace.settings = self.elsewhere.settings
        return self.elsewhere.settings

    @property
    def fetchable(self) -> Remote | None:
        return self._remote if self.elsewhere.fetched else None

    def find_elsewhere(self, revision: str) -> str | None:
        """The commit that a tag, branch or id names on the remote or on GitHub."""
        if self.fetchable and (commit := self.fetchable.resolve(revision)):
            return commit
        if commit := Clone(self.workspace.git).full_id(revision.lower()):
            return commit
        if (hosted := self.github()) and (described := hosted.describe(revision)):
            return described.id
        return None

    def history(self, commit: str, hosted: Hosted | None) -> History:
        """With the commit fetched, if the clone lacks it. Should that fail, GitHub may still tell."""
        if self.fetchable and commit != self.local_commit:
            with suppress(CannotTell):
                self.fetchable.fetch_commits([commit])
        return History(Clone(self.workspace.git, self.fetchable), hosted)


def _look_ahead(hosted: Hosted, commit: str) -> None:
    # Whoever needs the answer asks again, and reports the failure.
    with suppress(CannotTell):
        next(hosted.ancestors(commit), None)
