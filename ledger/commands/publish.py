"""The unattended update: sync, render and push, and propose the result when the docs page changes."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC
from pathlib import Path

from ledger.commands.issues import file_issues
from ledger.commands.overview import as_committed
from ledger.commands.render import update_page
from ledger.commands.result import CommandResult, keep_safe
from ledger.commands.sync import Options, connect, sync
from ledger.errors import CannotTell, LedgerError
from ledger.output import update_text
from ledger.output.update_text import Snapshot
from ledger.rules.records import Run
from ledger.sources.github import host, pulls, runs
from ledger.sources.github.client import Refused
from ledger.store.git import token_config
from ledger.store.ledger import Ledger
from ledger.store.plumbing import Plumbing
from ledger.store.safekeeping import save_unsaved
from ledger.store.update_branch import UPDATE_BRANCH, Draft, LostRace, Origin, Proposal, PushRefused
from ledger.store.workspace import Workspace
from ledger.text import some

TRIES = 5
# No push starts a run with one of these, whatever commit it then runs on.
_INDEPENDENT_EVENTS = ("schedule", "workflow_dispatch")


def publish(workspace: Workspace, *, push: bool, issues: bool) -> CommandResult:
    """What could not be done is in the result's errors. None of it keeps what was read from being pushed."""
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
        self.result = CommandResult()
        with Ledger(workspace) as ledger:
            self.client = connect(ledger)
        self.repository = runs.repository(self.client)
        git = Plumbing(workspace.git, token_config(host.web_host(), host.token()))
        self.origin = Origin(git, self.repository.default_branch)
        self.origin.refuse_other_checkout()

    def run(self, unpushed: str | None) -> CommandResult:
        """One try, from the tips that were last fetched. `unpushed` is the commit of a try that lost a race."""
        self.result.errors.clear()
        self.origin.check_out_default()
        # The settings may have changed with the checkout.
        self.workspace = Workspace(self.workspace.root)
        draft = Draft(self.origin, self.workspace)
        on_default = self._snapshot()
        runs_on_default = {run.key for run in self._runs()}

        draft.take_evidence(self.origin.update_tip)
        with _pointing_to_the_update_branch():
            self._check_files()
        draft.take_evidence(unpushed)
        self._read_github()

        is_on_default = self.push and self._push_to_default(draft, on_default, runs_on_default)
        if not is_on_default:
            self._propose(draft, on_default)
        elif self.origin.update_tip:
            # Left behind, the branch and its pull request would go on offering what has been pushed or withdrawn.
            self._propose(draft, self._snapshot())
        return self._outcome()

    def _outcome(self) -> CommandResult:
        """A step that was done twice is told of once."""
        outcome = CommandResult(list(dict.fromkeys(self.result.messages)))
        if self.result.errors:
            outcome.errors = list(dict.fromkeys(self.result.errors))
            outcome.exit_code = CannotTell.exit_code
        return outcome

    def _read_github(self) -> None:
        with Ledger(self.workspace) as ledger:
            with self._going_on_after(CannotTell):
                synced = sync(ledger, self.client, Options(save=True, checks=True))
                self.result.messages += synced.result.messages
                self.result.errors += synced.problems + synced.result.errors
            if self.issues:
                with self._going_on_after(LedgerError):
                    self.result.messages += file_issues(ledger, self.client, dry_run=False).messages
        # A sync that broke off has done neither.
        save_unsaved(self.workspace)
        self._keep_safe()

    def _keep_safe(self) -> None:
        with Ledger(self.workspace) as ledger:
            keep_safe(ledger, self.result)

    def _push_to_default(self, draft: Draft, on_default: Snapshot, runs_on_default: set[str]) -> bool:
        """Whether the default branch now has all the evidence."""
        if self._only_own_runs_are_new(runs_on_default):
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
            self._say(f"There is nothing new for {self.origin.default_branch}.")
        return True

    def _only_own_runs_are_new(self, runs_on_default: set[str]) -> bool:
        """Pushing their evidence would set off another run, and so on for ever."""
        new = [run for run in self._runs() if run.key not in runs_on_default]
        made_at = self.origin.own_commits({run.commit for run in new})
        for run in new:
            if run.event in _INDEPENDENT_EVENTS or run.commit not in made_at:
                return False
            # A workflow that follows a nightly one also runs on our commit, but not on the day that it was pushed.
            if run.night > made_at[run.commit].astimezone(UTC).date():
                return False
        return bool(new)

    def _propose(self, draft: Draft, on_default: Snapshot) -> None:
        after = self._snapshot()
        with draft.with_decisions(self._render_copy) as merge:
            # What people committed there may be broken, which must not cost the night's evidence.
            with self._going_on_after(LedgerError), _pointing_to_the_update_branch():
                self._keep_safe()
                after = self._snapshot()
                update_page(self.workspace, None, check=False)
            title = update_text.title(on_default, after)
            proposal = draft.push_to_update_branch(merge, title)

        if proposal.pushed:
            self._say(f"Pushed {proposal.pushed[:12]} to {UPDATE_BRANCH}.")
        else:
            self._say(f"There is nothing new for {UPDATE_BRANCH}.")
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
        """As the docs page sees it, so that a branch which merely lacks the latest nights shows no stopped clock."""
        with Ledger(self.workspace, committed_only=True) as ledger:
            assessment = as_committed(ledger).assessment
        states = {name: finding.state for name, finding in assessment.findings.items()}
        return Snapshot(states, assessment.clock.state)

    def _runs(self) -> list[Run]:
        with Ledger(self.workspace) as ledger:
            return ledger.assess().records.runs

    def _check_files(self) -> None:
        with Ledger(self.workspace) as ledger:
            ledger.catch_up()

    def _say(self, message: str) -> None:
        self.result.messages.append(message)

    @contextmanager
    def _going_on_after(self, failure: type[LedgerError]) -> Iterator[None]:
        try:
            yield
        except failure as error:
            self.result.errors.append(str(error))


@contextmanager
def _pointing_to_the_update_branch() -> Iterator[None]:
    """Without this, the reader would look for the bad file on the default branch alone."""
    try:
        yield
    except LedgerError as error:
        raise LedgerError(f"{error} If the default branch has no such fault, mend it on {UPDATE_BRANCH}.") from None
