"""The unattended update: sync, render and push, and propose the result when the docs page changes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC
from pathlib import Path

from ledger.commands.issues import file_issues
from ledger.commands.render import update_page
from ledger.commands.sync import Options, connect, sync
from ledger.errors import CannotTell, LedgerError
from ledger.output import update_text
from ledger.output.update_text import Snapshot
from ledger.sources.github import host, pulls, runs
from ledger.sources.github.client import Refused
from ledger.store.git import token_config
from ledger.store.ledger import Ledger
from ledger.store.plumbing import Plumbing
from ledger.store.saving import save_unsaved
from ledger.store.update_branch import UPDATE_BRANCH, Draft, LostRace, Origin, Proposal, PushRefused
from ledger.store.workspace import Workspace
from ledger.text import some

TRIES = 5
# No push starts a run with one of these, whatever commit it then runs on.
_INDEPENDENT_EVENTS = ("schedule", "workflow_dispatch")


@dataclass(slots=True)
class Published:
    messages: list[str] = field(default_factory=list)
    # What could not be done. None of it keeps what was read from being pushed.
    problems: list[str] = field(default_factory=list)


def publish(workspace: Workspace, *, push: bool, issues: bool) -> Published:
    if changed := workspace.git.changes():
        raise LedgerError(
            f"The worktree has changes ({some(changed)}), and publish commits and pushes. Run it in a fresh checkout."
        )
    update = _Update(workspace, push=push, issues=issues)
    unpushed = None
    for _ in range(TRIES):
        try:
            return update.run(unpushed)
        except LostRace as race:
            unpushed = race.commit
    raise CannotTell(f"Someone else pushed first, {TRIES} times in a row. Run publish again.")


class _Update:
    def __init__(self, workspace: Workspace, *, push: bool, issues: bool) -> None:
        self.workspace = workspace
        self.push = push
        self.issues = issues
        self.published = Published()
        with Ledger(workspace) as ledger:
            self.client = connect(ledger)
        self.repository = runs.repository(self.client)
        git = Plumbing(workspace.git, token_config(host.web_host(), host.token()))
        self.origin = Origin(git, self.repository.default_branch)
        self.origin.refuse_other_checkout()

    def run(self, unpushed: str | None) -> Published:
        """One try, from the tips that were last fetched. `unpushed` is the commit of a try that lost a race."""
        self.published.problems.clear()
        self.origin.check_out_default()
        # The settings may have changed with the checkout.
        self.workspace = Workspace(self.workspace.root)
        draft = Draft(self.origin, self.workspace)
        on_default = self._snapshot()
        attempts_on_default = set(self._attempts())

        draft.take_evidence(self.origin.update_tip)
        with _blaming_the_update_branch():
            self._snapshot()
        draft.take_evidence(unpushed)
        self._read_github()

        if self.push and self._push_to_default(draft, on_default, attempts_on_default):
            self._tidy_pull_request(draft)
        else:
            self._propose(draft, on_default)
        self.published.problems = list(dict.fromkeys(self.published.problems))
        return self.published

    def _read_github(self) -> None:
        with Ledger(self.workspace) as ledger:
            with self._going_on_after(CannotTell):
                self.published.problems += sync(ledger, self.client, Options(save=True, health=True)).problems
            if self.issues:
                with self._going_on_after(LedgerError):
                    self.published.messages += file_issues(ledger, self.client, dry_run=False).messages
        save_unsaved(self.workspace)

    def _push_to_default(self, draft: Draft, on_default: Snapshot, attempts_on_default: set[str]) -> bool:
        """Whether the default branch now has all the evidence."""
        if self._only_own_runs_are_new(attempts_on_default):
            self._say(f"The only new runs were set off by the update's own commit, so they wait on {UPDATE_BRANCH}.")
            return False
        with self._going_on_after(LedgerError):
            update_page(self.workspace, None, check=False)
        try:
            commit = draft.push_to_default(update_text.title(on_default, self._snapshot()))
        except PushRefused as refusal:
            self._say(f"{refusal} The evidence goes to {UPDATE_BRANCH} instead.")
            return False
        if commit:
            self._say(f"Pushed {commit[:12]} to {self.origin.default_branch}.")
        else:
            self._say("There is nothing new to push.")
        return True

    def _only_own_runs_are_new(self, attempts_on_default: set[str]) -> bool:
        """Pushing their evidence would set off another run, and so on for ever."""
        new = [attempt for key, attempt in self._attempts().items() if key not in attempts_on_default]
        made_at = self.origin.own_commits({attempt.commit for attempt in new})
        for attempt in new:
            if attempt.event in _INDEPENDENT_EVENTS or attempt.commit not in made_at:
                return False
            # A workflow that follows a nightly one also runs on our commit, but days after it was pushed.
            if attempt.night > made_at[attempt.commit].astimezone(UTC).date():
                return False
        return bool(new)

    def _tidy_pull_request(self, draft: Draft) -> None:
        """One that an earlier update opened proposes less, or nothing, now that its evidence has been pushed."""
        if not self.origin.update_tip:
            return
        with self._going_on_after(CannotTell):
            pull = pulls.latest(self.client, self.repository, UPDATE_BRANCH)
            if pull and pull.is_open:
                self._propose(draft, self._snapshot())

    def _propose(self, draft: Draft, on_default: Snapshot) -> None:
        after = self._snapshot()
        with draft.with_decisions(self._render_copy) as merge:
            # What people committed there may be broken, which must not cost the night's evidence.
            with self._going_on_after(LedgerError), _blaming_the_update_branch():
                after = self._snapshot()
                update_page(self.workspace, None, check=False)
            title = update_text.title(on_default, after)
            proposal = draft.push_to_update_branch(merge, title)

        if proposal.pushed:
            self._say(f"Pushed {proposal.pushed[:12]} to {UPDATE_BRANCH}.")
        else:
            self._say("There is nothing new to push.")
        if merge.conflicts:
            default = self.origin.default_branch
            self._say(
                f"{UPDATE_BRANCH} conflicts with {default} in {some(merge.conflicts)}. Merge {default} into it by hand."
            )
        with self._going_on_after(CannotTell):
            self._keep_pull_request(proposal, title)

    def _keep_pull_request(self, proposal: Proposal, title: str) -> None:
        pull = pulls.latest(self.client, self.repository, UPDATE_BRANCH)
        if pull and pull.is_open:
            self._update_pull_request(pull, proposal, title)
        elif pull and pull.was_declined and not proposal.page_is_news:
            return
        elif proposal.changes_page:
            self._open_pull_request(title)

    def _update_pull_request(self, pull: pulls.Pull, proposal: Proposal, title: str) -> None:
        if proposal.is_empty:
            pulls.edit(self.client, pull, state="closed")
            self._say(f"Closed pull request #{pull.number}, since {self.origin.default_branch} has all that it held.")
        elif pull.title != title and update_text.is_our_title(pull.title):
            pulls.edit(self.client, pull, title=title)
            self._say(f"Pull request #{pull.number} is now: {title}")

    def _open_pull_request(self, title: str) -> None:
        try:
            pull = pulls.create(self.client, self.repository, UPDATE_BRANCH, title, update_text.BODY)
        except Refused as refusal:
            raise CannotTell(
                f"The evidence is safe on the branch {UPDATE_BRANCH}, but no pull request could be opened. {refusal} "
                f"{update_text.ALLOW_PULL_REQUESTS}"
            ) from None
        self._say(f"Opened pull request #{pull.number}: {title}")

    def _render_copy(self, file: Path) -> None:
        update_page(self.workspace, file, check=False)

    def _snapshot(self) -> Snapshot:
        with Ledger(self.workspace) as ledger:
            standing = ledger.standing()
        return Snapshot({name: finding.state for name, finding in standing.findings.items()}, standing.clock.state)

    def _attempts(self):  # type: ignore[no-untyped-def]
        from ledger.model.evidence import Attempt

        found = {}
        for path in self.workspace.findings.glob("evidence/runs/*/*.json"):
            found[path.name] = Attempt.model_validate_json(path.read_bytes())
        return found

    def _say(self, message: str) -> None:
        self.published.messages.append(message)

    @contextmanager
    def _going_on_after(self, failure: type[LedgerError]) -> Iterator[None]:
        try:
            yield
        except failure as error:
            self.published.problems.append(str(error))


@contextmanager
def _blaming_the_update_branch() -> Iterator[None]:
    """Without this, the reader would look for the bad file on the default branch."""
    try:
        yield
    except LedgerError as error:
        raise LedgerError(f"On {UPDATE_BRANCH}: {error}") from None
