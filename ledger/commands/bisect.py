"""Finds the commit that brought a finding's crash in, by replaying its inputs on older commits."""

import json
from contextlib import suppress
from dataclasses import replace

from ledger.commands.replayer import Audience, Replayer, SavedInput
from ledger.commands.result import CommandResult, save
from ledger.errors import INTERRUPTED, CannotTell, LedgerError
from ledger.output import replays as words
from ledger.sources.commits.scope import is_harness_only
from ledger.sources.programs import bisection
from ledger.sources.programs.bisection import Conclusion, Introduced, Mark, NeverGood, OneOf
from ledger.sources.programs.replay import Crashed, Inconclusive, Outcome, replay
from ledger.sources.programs.worktree import Worktree, temporary_worktree
from ledger.store import files
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger
from ledger.text import digest, plural, some

_MARK_WORDS = {Mark.BAD: "crashes", Mark.GOOD: "runs clean", Mark.SKIP: "cannot be tested; skipped"}


class _Notebook:
    """What each commit did, kept in the cache so that an interrupted search goes on where it stopped."""

    def __init__(self, replayer: Replayer) -> None:
        trials = [saved.trial for saved in replayer.inputs]
        about = digest(replayer.finding.id, [(trial.recipe.description, trial.blob) for trial in trials])
        self._path = replayer.ledger.workspace.scratch / f"bisect-{about}.json"
        self.marks: dict[str, Mark] = {}
        with suppress(OSError, ValueError, AttributeError):
            self.marks = {commit: Mark(mark) for commit, mark in json.loads(self._path.read_bytes()).items()}

    def note(self, commit: str, mark: Mark) -> None:
        # A commit that was skipped may build once the user has mended the command.
        if mark is not Mark.SKIP:
            self.marks[commit] = mark
            files.write_all({self._path: json.dumps(self.marks).encode()})

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)


class _Search:
    def __init__(self, replayer: Replayer, worktree: Worktree) -> None:
        self.replayer = replayer
        self.worktree = worktree
        self.notebook = _Notebook(replayer)
        self.inputs: list[SavedInput] = []  # Those that crash on the first bad commit.
        self.commands: set[str] = set()  # The digests of the commands under which they do.
        self.masked: set[str] = set()  # Commits on which another crash comes first.

    def _replay(self, saved: SavedInput) -> Outcome:
        """An old commit may know the target only by a former name."""
        ledger = self.replayer.ledger
        rulings = ledger.assess().records.rulings
        trial = saved.trial
        outcome = replay(trial, self.worktree.checkout)
        for name in rulings.renamed:
            if isinstance(outcome, Inconclusive) and rulings.name(name) == trial.target:
                outcome = replay(replace(trial, target=name), self.worktree.checkout)
        return outcome

    def first_bad(self, candidates: list[str]) -> str:
        """Nothing is taken from the logs on trust: the crash must show here too."""
        problems = []
        for commit in candidates:
            self.replayer.audience.progress(f"Checking that it crashes on {commit[:12]}")
            self.worktree.switch(commit)
            for saved in self.replayer.inputs:
                outcome = self._replay(saved)
                if isinstance(outcome, Crashed) and self.replayer.shows_own_crash(saved, outcome, commit):
                    self.inputs.append(saved)
                    self.commands.add(outcome.command)
                elif isinstance(outcome, Inconclusive):
                    problems.append(f"on {commit[:12]}, {self.replayer.explain(saved, outcome)}")
                else:
                    problems.append(words.does_not_crash(commit, other_crash=isinstance(outcome, Crashed)))
            if self.inputs:
                return commit
        raise CannotTell(f"There is no crash to bisect: {problems[0]}")

    def mark(self, commit: str, steps_left: int | None) -> Mark:
        mark = self.notebook.marks.get(commit) or self.replay_on(commit)
        self.notebook.note(commit, mark)
        outlook = "looking for a commit without the crash"
        if steps_left is not None:
            outlook = f"about {plural(steps_left, 'step')} left"
        self.replayer.audience.progress(f"{commit[:12]} {_MARK_WORDS[mark]} ({outlook})")
        return mark

    def replay_on(self, commit: str) -> Mark:
        self.worktree.switch(commit)
        mark = Mark.GOOD
        for saved in self.inputs:
            outcome = self._replay(saved)
            if isinstance(outcome, Inconclusive):
                return Mark.SKIP
            if isinstance(outcome, Crashed):
                if self.replayer.shows_own_crash(saved, outcome, commit):
                    return Mark.BAD
                self.masked.add(commit)
                mark = Mark.SKIP
            elif self.commands.isdisjoint(outcome.comparable_commands):
                # An old version of the script may exit 0 for a target that it does not know.
                mark = Mark.SKIP
        return mark

    def run(self, candidates: list[str]) -> Conclusion:
        conclusion = bisection.bisect(self.worktree, self.first_bad(candidates), self.mark)
        is_steady = not isinstance(conclusion, Introduced) or self._is_steady(conclusion.commit)
        self.notebook.discard()
        if not is_steady:
            raise CannotTell(
                "The input crashes only some of the time, so a bisection would blame the wrong commit. "
                "Have commands.repro run it several times over, as libFuzzer's -runs=100 does."
            )
        return conclusion

    def _is_steady(self, commit: str) -> bool:
        """One lucky pass is enough to mislead the search, and a wrong answer lets older commits through the gate."""
        self.replayer.audience.progress(f"Checking once more that it runs clean before {commit[:12]}")
        parent = self.replayer.ledger.workspace.git.resolve(f"{commit}^")
        return not parent or self.replay_on(parent) is not Mark.BAD


def _starting_points(replayer: Replayer) -> list[str]:
    """The earliest first: a bug that came back after a fix was brought in before that fix."""
    git = replayer.ledger.workspace.git
    crashed = [sighting.commit for sighting in replayer.family.sightings if sighting.commit]
    present = list(git.present(crashed).values())
    head = git.resolve("HEAD")
    if not head:
        raise LedgerError("There is no commit yet, so there is nothing to bisect.")
    return list(dict.fromkeys([*present[:1], *present[-1:], head]))


def _write_introduced(ledger: Ledger, name: str, commit: str | None, result: CommandResult) -> None:
    with ledger.editing():
        file = ledger.query.whole_file(ledger.query.family(name).original)
        if file.introduced == commit:
            return
        restricted = ledger.assess().findings[name].restricted
        changes = Changes(ledger.workspace)
        changes.finding(name, file.model_copy(update={"introduced": commit}), restricted=restricted)
        save(ledger, changes, result)


def _conclude(ledger: Ledger, name: str, conclusion: Conclusion, *, masked: bool) -> CommandResult:
    """`introduced` lets every commit that lacks it through the gate, so only a certain answer is written."""
    result = CommandResult(findings=[name])
    match conclusion:
        case Introduced(commit) if is_harness_only(ledger.workspace.git, commit):
            result.messages.append(words.harness_reached_it(commit))
            _write_introduced(ledger, name, None, result)
        case Introduced(commit):
            result.messages.append(f"The crash came in with {commit}.")
            _write_introduced(ledger, name, commit, result)
        case OneOf(commits):
            result.messages.append(words.one_of(name, some((commit[:12] for commit in commits), 10)))
            result.exit_code = CannotTell.exit_code
        case NeverGood(oldest_bad) if masked:
            result.messages.append(words.hidden_by_another_crash(oldest_bad))
            result.exit_code = CannotTell.exit_code
        case NeverGood(oldest_bad):
            result.messages.append(words.as_old_as_the_target(oldest_bad))
            _write_introduced(ledger, name, None, result)
    return result


def bisect(ledger: Ledger, name: str, audience: Audience) -> CommandResult:
    assessment = ledger.assess()
    finding = assessment.original(assessment.find(name))
    replayer = Replayer(ledger, finding, audience)
    candidates = _starting_points(replayer)
    if ledger.workspace.git.shallow:
        raise LedgerError("This clone is shallow, so it has no history to bisect. First run: git fetch --unshallow")
    try:
        with temporary_worktree(ledger.workspace.root, candidates[0]) as worktree:
            search = _Search(replayer, worktree)
            conclusion = search.run(candidates)
    except KeyboardInterrupt:
        message = f"Interrupted. To go on from where it stopped: fuzz-ledger bisect {finding.id}"
        return CommandResult([message], exit_code=INTERRUPTED)
    return _conclude(ledger, finding.id, conclusion, masked=bool(search.masked))
