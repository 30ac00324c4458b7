"""Rule 9: a clean replay means something only if the same command crashed on that input without the fix."""

from collections.abc import Sequence

from ledger.commands.replayer import Replayer, SavedInput
from ledger.model.commits import is_pull_request
from ledger.model.evidence import Replay
from ledger.output import replays as words
from ledger.sources.programs.replay import Crashed, Inconclusive, RanClean, replay
from ledger.sources.programs.worktree import temporary_worktree

# Each costs a build.
MOST_COMMITS_TRIED = 3


class Baselines:
    """Finds such a crash on record or, failing that, brings it about in a temporary worktree."""

    def __init__(self, replayer: Replayer, head: str) -> None:
        self._replayer = replayer
        self._ledger = replayer.ledger
        self._head = head
        self._graph = self._ledger.query.graph()
        members = {member.id for member in replayer.family.members}
        self._stored = [each for each in self._ledger.query.evidence(Replay) if each.finding in members]
        self.made: list[Replay] = []
        self.problems: list[str] = []

    def find(self, saved: SavedInput, clean: RanClean) -> Replay | None:
        for each in (*self._stored, *self.made):
            is_comparable = saved.trial.blob in each.inputs and each.command in clean.comparable_commands
            if each.result == "same" and is_comparable and self._may_lack_the_fix(each.commit):
                return each
        return None

    def make(self, passed: Sequence[tuple[SavedInput, RanClean]]) -> None:
        """For those of these inputs that have none. All that crashed on one commit share its build."""
        commits = {saved.sighting.key: self._commits_to_try(saved) for saved, _ in passed}
        problems: dict[str, str] = {}  # By sighting: what went wrong on the first commit that was tried.
        for commit in dict.fromkeys(commit for own in commits.values() for commit in own):
            lacking = [pair for pair in passed if commit in commits[pair[0].sighting.key] and not self.find(*pair)]
            if lacking:
                problems = self._try(commit, lacking) | problems
        for saved, clean in passed:
            if not self.find(saved, clean):
                problem = problems.get(saved.sighting.key) or self._why_no_commit(saved)
                self.problems.append(problem)

    def _may_lack_the_fix(self, commit: str) -> bool:
        if commit == self._head:
            return False
        has_fix = self._graph.has_fix(commit, self._replayer.finding.fixes)
        if has_fix is None:
            # git will be asked once the replay is saved, but it can only place a commit that it has.
            return self._ledger.workspace.git.resolve(commit) is not None
        return not has_fix

    def _commits_to_try(self, saved: SavedInput) -> list[str]:
        """The commit that crashed may be gone, or too old for today's command. The one before the fix does as well."""
        before_the_fix = []
        for fix in self._replayer.finding.fixes:
            merges = self._graph.merges.get(fix, [])
            fix_commits = merges if is_pull_request(fix) else [fix, *merges]
            before_the_fix += [f"{commit}^" for commit in fix_commits]
        crashed = self._replayer.commits_that_crashed(saved)
        present = self._ledger.workspace.git.present([*crashed[:1], *before_the_fix, *crashed[1:]])
        usable = [commit for commit in dict.fromkeys(present.values()) if self._may_lack_the_fix(commit)]
        return usable[:MOST_COMMITS_TRIED]

    def _why_no_commit(self, saved: SavedInput) -> str:
        git = self._ledger.workspace.git
        for commit in self._replayer.commits_that_crashed(saved):
            if not git.resolve(commit):
                return words.lacks_commit(commit, shallow=git.shallow)
        return words.NO_COMMIT_WITHOUT_THE_FIX

    def _try(self, commit: str, lacking: Sequence[tuple[SavedInput, RanClean]]) -> dict[str, str]:
        """Gives what went wrong, by sighting."""
        self._replayer.audience.progress(f"Checking that it crashes on {commit[:12]}, in a temporary worktree")
        problems = {}
        with temporary_worktree(self._ledger.workspace.root, commit) as worktree:
            for saved, clean in lacking:
                outcome = replay(saved.trial, worktree.checkout)
                key = saved.sighting.key
                if isinstance(outcome, Inconclusive):
                    problems[key] = f"on {commit[:12]}, {self._replayer.explain(saved, outcome)}"
                elif isinstance(outcome, RanClean) or not self._replayer.shows_own_crash(saved, outcome, commit):
                    problems[key] = words.does_not_crash(commit, other_crash=isinstance(outcome, Crashed))
                elif outcome.command not in clean.comparable_commands:
                    problems[key] = words.engine_went_silent(commit)
                else:
                    self.made.append(self._evidence(commit, saved, outcome))
        return problems

    def _evidence(self, commit: str, saved: SavedInput, outcome: Crashed) -> Replay:
        return Replay(
            finding=self._replayer.finding.id,
            commit=commit,
            date=self._ledger.today,
            result="same",
            command=outcome.command,
            inputs=(saved.trial.blob,),
        )
