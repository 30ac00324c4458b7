"""Judges the commit being released, with all that the project knows."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, date, datetime

from ledger.commands.overview import case_for, fuzzing_workflows
from ledger.commands.placing import place
from ledger.commands.surroundings import Surroundings
from ledger.errors import CannotTell, LedgerError
from ledger.model.commits import same_id
from ledger.model.questions import Release
from ledger.model.settings import Settings
from ledger.rules import completeness, criteria
from ledger.rules.unknowns import CommitUnknown, RunUnfinished, SourceFailed, Unknown
from ledger.rules.verdict import Caveat, Verdict, judge
from ledger.sources.commits.elsewhere import named_by_branch
from ledger.sources.commits.history import History
from ledger.sources.commits.hosted import Hosted
from ledger.sources.commits.release import Placer
from ledger.store.ledger import Ledger

Progress = Callable[[int, int], None]
SHORTEST_ID = 7


def _chosen_criteria(settings: Settings, names: list[str]) -> list[str]:
    configured = criteria.configured(settings)
    for name in names:
        if name not in criteria.NAMES:
            raise LedgerError(f"There is no criterion {name!r}. Choose from {', '.join(criteria.NAMES)}.")
        if name == "clock" and not settings.weeks:
            raise LedgerError("The clock is turned off, by weeks = 0 in findings/ledger.toml. Judge another criterion.")
        if name not in ("clock", *configured):
            raise LedgerError(f"The {name} criterion is not configured. Add [criteria.{name}] to findings/ledger.toml.")
    return names or configured


@contextmanager
def whole_ledger(surroundings: Surroundings) -> Iterator[Ledger]:
    """This checkout's ledger, with what other branches add to it."""
    workspace = surroundings.workspace
    try:
        with Ledger(workspace, elsewhere=surroundings.elsewhere.folders, settings=surroundings.settings) as ledger:
            yield ledger
    except LedgerError as error:
        raise type(error)(named_by_branch(str(error))) from None


def _oldest_date(history: History, commits: Sequence[str]) -> date:
    """Of those that anyone knows, and at the latest today."""
    # `describe` passes over a shallow clone's last commit, and would ask GitHub about it.
    known = history.clone.log(commits, "--no-walk") or filter(None, map(history.describe, commits))
    oldest = min([time.time(), *(commit.committed for commit in known)])
    return datetime.fromtimestamp(oldest, UTC).date()


class Gate:
    def __init__(self, ledger: Ledger, surroundings: Surroundings) -> None:
        self._ledger = ledger
        self._surroundings = surroundings
        self._names = _chosen_criteria(ledger.settings, surroundings.only)
        self._failures: list[Unknown] = [SourceFailed(problem) for problem in surroundings.problems]
        # These matter only to a verdict that rests on runs.
        self._sync_failures: list[Unknown] = []
        self._hosted: Hosted | None = None  # Once it has answered.

    def _connect(self) -> None:
        """GitHub's answers are believed only if the token can see the repository. A sync checks that by itself."""
        surroundings = self._surroundings
        try:
            hosted = surroundings.github()
            if hosted and not surroundings.needs_sync:
                hosted.default_branch()
        except CannotTell as error:
            failures = self._failures if surroundings.elsewhere.from_api else self._sync_failures
            failures.append(SourceFailed(str(error)))
        else:
            self._hosted = hosted

    def _recorded_commit(self, revision: str) -> str | None:
        """One that was fuzzed exists, even if only on the machine that ran the campaign."""
        if len(revision) < SHORTEST_ID:
            return None
        recorded = {run.commit for run in self._ledger.assess().records.runs}
        recorded.update(run.commit for run in self._ledger.query.campaign_runs())
        return max((commit for commit in recorded if same_id(commit, revision.lower())), key=len, default=None)

    def _commit(self) -> str | None:
        surroundings = self._surroundings
        revision = surroundings.revision
        if surroundings.local_commit or not revision:
            return surroundings.local_commit
        commit = self._recorded_commit(revision) or surroundings.find_elsewhere(revision)
        if not commit:
            self._failures.append(CommitUnknown(revision))
        return commit

    def _sync(self, release: Sequence[str], release_date: date, progress: Progress, *, checks: bool) -> None:
        """It leaves the worktree as it is."""
        ledger = self._ledger
        if not self._surroundings.online:
            running = completeness.running(ledger.assess().records)
            self._sync_failures += (RunUnfinished(each.run) for each in running if each.night < ledger.today)
        if not self._hosted or not self._surroundings.needs_sync:
            return
        from ledger.commands import sync  # Slow to import, and of no use offline.

        options = sync.Options(checks=checks, release=release, release_date=release_date, progress=progress)
        try:
            synced = sync.sync(ledger, self._hosted.client, options)
        except CannotTell as error:
            self._sync_failures.append(SourceFailed(str(error)))
            self._hosted = None
        else:
            self._sync_failures += map(SourceFailed, synced.problems)

    def _gather(self, progress: Progress, *, checks: bool) -> Release | None:
        ledger = self._ledger
        self._connect()
        commit = self._commit()
        if not commit:
            self._sync([], date.max, progress, checks=checks)
            return None
        history = self._surroundings.history(commit, self._hosted)
        placer = Placer(ledger.workspace, history, ledger.settings.docs, commit)
        same_code = placer.with_the_same_code_before()
        self._sync(same_code, _oldest_date(history, same_code), progress, checks=checks)
        history.hosted = self._hosted
        return place(ledger, placer, self._names, is_head=not self._surroundings.revision)

    def _rests_on_runs(self, release: Release | None) -> bool:
        """A campaign needs nothing of CI, unless CI has fuzzed that code too and may have seen it crash."""
        if "clock" in self._names or "findings" in self._names:
            return True
        if "campaign" not in self._names or not release:
            return False
        return any(run.commit in release.same_code for run in self._ledger.assess().records.runs)

    def _caveats(self, *, rests_on_runs: bool) -> list[Caveat]:
        elsewhere = self._surroundings.elsewhere
        applies = {
            Caveat.OTHER_BRANCHES: bool(elsewhere.folders),
            Caveat.DEFAULT_SETTINGS: elsewhere.settings is not None,
            Caveat.DEFAULT_UNSEEN: elsewhere.default_is_unseen,
            Caveat.CI_UNREAD: self._surroundings.needs_sync and bool(self._sync_failures) and not rests_on_runs,
        }
        return [caveat for caveat, holds in applies.items() if holds]

    def judge(self, progress: Progress = lambda done, total: None, *, checks: bool = False) -> Verdict:
        """`checks` also asks GitHub about what will cost the streak."""
        ledger = self._ledger
        release = None
        try:
            release = self._gather(progress, checks=checks)
        except CannotTell as error:
            self._failures.append(SourceFailed(str(error)))
        rests_on_runs = self._rests_on_runs(release)
        failures = self._failures
        if rests_on_runs and ledger.settings.workflows:
            failures = [*self._sync_failures, *failures]
        workflows = fuzzing_workflows(ledger.workspace, afresh=True)
        case = case_for(ledger, self._names, release, dict.fromkeys(failures), workflows)
        caveats = self._caveats(rests_on_runs=rests_on_runs)
        return judge(ledger.assess(), replace(case, needs_runs=rests_on_runs, caveats=caveats))
