"""Replays a finding's saved inputs in the user's checkout, and records what that proves."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from ledger.commands.baseline import Baselines
from ledger.commands.record import Recorder, Report
from ledger.commands.replayer import Audience, NoInput, Replayer, SavedInput, uncommitted
from ledger.commands.result import CommandResult
from ledger.errors import CannotTell, LedgerError
from ledger.model.evidence import Replay
from ledger.output import replays as words
from ledger.rules.records import Finding, Need, ReplayState
from ledger.rules.replays import inputs_to_replay
from ledger.sources.programs.checkout import Checkout
from ledger.sources.programs.replay import Crashed, Inconclusive, RanClean, replay
from ledger.store.ledger import Ledger
from ledger.text import plural, some

Result = Literal["same", "other", "none"]


@dataclass(slots=True)
class Reproduced:
    finding: str
    told: CommandResult
    result: Result | None = None  # None if the replay proves nothing.
    recorded: bool = False


class _Repro:
    def __init__(self, ledger: Ledger, finding: Finding, audience: Audience) -> None:
        self.ledger = ledger
        self.finding = finding
        self.replayer = Replayer(ledger, finding, audience)
        self.done = Reproduced(finding.id, CommandResult(findings=[finding.id]))
        self.head = ledger.workspace.git.resolve("HEAD")

    def run(self) -> Reproduced:
        changed = uncommitted(self.ledger)
        crashed = []
        passed = []
        problems = []
        for saved in self.replayer.inputs:
            outcome = replay(saved.trial, Checkout(self.ledger.workspace.root))
            if isinstance(outcome, Crashed):
                crashed.append((saved, outcome))
            elif isinstance(outcome, RanClean):
                passed.append((saved, outcome))
            else:
                problems.append(self.replayer.explain(saved, outcome))
                if _stops_the_rest(outcome, self.replayer.inputs):
                    break
        if crashed:
            self._report_crashes(crashed, changed)
        elif problems:
            self._proves_nothing(problems[0])
        else:
            self._report_pass(passed, changed)
        return self.done

    def _say(self, message: str) -> None:
        self.done.told.messages.append(message)

    def _proves_nothing(self, problem: str) -> None:
        self._say(f"The replay proves nothing: {problem}")
        self.done.result = None
        self.done.told.exit_code = CannotTell.exit_code

    def _commit_replayed(self, changed_before: list[str]) -> str | None:
        """None, with the reason said, if what was run is no commit's code."""
        workspace = self.ledger.workspace
        changed = changed_before or workspace.git.changes("findings", self.ledger.settings.docs, untracked=False)
        if not self.head:
            why = "there is no commit yet"
        elif changed:
            why = f"the worktree is dirty ({some(changed)})"
        elif workspace.git.resolve("HEAD") != self.head:
            why = "HEAD moved meanwhile"
        else:
            return self.head
        self._say(f"Not recorded, since {why}. Commit, then run this again.")
        return None

    def _evidence(self, commit: str, result: Result, command: str, blobs: list[str]) -> Replay:
        return Replay(
            finding=self.finding.id,
            commit=commit,
            date=self.ledger.today,
            result=result,
            command=command,
            inputs=tuple(sorted(set(blobs))),
        )

    def _save(self, reports: list[Report], replays: list[Replay]) -> None:
        with self.ledger.editing():
            recorder = Recorder(self.ledger)
            for report in reports:
                recorder.add(report)
            recorder.save(self.done.told, *replays)
        self.done.recorded = True

    def _report_crashes(self, crashed: list[tuple[SavedInput, Crashed]], changed: list[str]) -> None:
        """Each becomes a sighting, which is what makes a wrong fix `regressed`."""
        reports = []
        lookalikes = {}
        blobs: dict[tuple[Result, str], list[str]] = defaultdict(list)
        for saved, outcome in crashed:
            result: Result = "other"
            for crash in outcome.crashes:
                report = Report(crash, saved.trial.target, self.ledger.today, self.head, "repro", engine=outcome.engine)
                reports.append(report)
                if not self.replayer.is_own(saved, crash):
                    continue
                result = "same"
                report.finding = saved.sighting.finding
                match = self.replayer.matching_finding(saved, crash)
                if match and match.id != self.finding.id and not crash.has_no_location:
                    lookalikes[match.id] = words.merge_offer(self.finding.id, match.id)
            blobs[result, outcome.command].append(saved.trial.blob)
        self.done.result = "same" if any(report.finding for report in reports) else "other"
        self.done.told.exit_code = 1
        self._say(words.RESULTS[self.done.result])
        if self.replayer.audience.reveal:
            # This may be the first stack that anyone has seen of it.
            self.done.told.messages += dict.fromkeys(f"The replay shows: {report.crash.title}" for report in reports)
        self.done.told.messages += lookalikes.values()
        if commit := self._commit_replayed(changed):
            replays = [self._evidence(commit, result, command, own) for (result, command), own in blobs.items()]
            self._save(reports, replays)

    def _report_pass(self, passed: list[tuple[SavedInput, RanClean]], changed: list[str]) -> None:
        self.done.result = "none"
        self._say(words.RESULTS["none"])
        engine_vouches = all(clean.engine for _, clean in passed)
        is_excused = self.finding.replay == ReplayState.EXCUSED
        is_settled = self.finding.replayed or (is_excused and Need.RUN not in self.finding.needs)
        if is_settled and engine_vouches:
            return
        commit = self._commit_replayed(changed)
        if not commit:
            return
        if is_excused and engine_vouches:
            # With no night to wait for, this run stands in for one.
            runs = [self._evidence(commit, "none", clean.command, [saved.trial.blob]) for saved, clean in passed]
            self._save([], runs)
            return
        needed = self._needed_inputs()
        passed = [(saved, clean) for saved, clean in passed if saved.trial.blob in needed]
        baselines = Baselines(self.replayer, commit)
        baselines.make(passed)
        if len({saved.trial.blob for saved, _ in passed}) < len(needed):
            baselines.problems.append(words.INPUT_ELSEWHERE)
        if baselines.problems:
            self._report_no_baseline(baselines.problems[0], engine_vouches=engine_vouches)
        elif baselines.made or not is_settled:
            self._save_proof(commit, passed, baselines)

    def _needed_inputs(self) -> set[str]:
        family = self.replayer.family
        decision = family.original.decision
        if decision and decision.names_a_fix:
            return {sighting.input for sighting in inputs_to_replay(family, decision)}
        return {sighting.input for sighting in family.sightings if sighting.input}

    def _report_no_baseline(self, problem: str, *, engine_vouches: bool) -> None:
        awaits_proof = Need.REPLAY in self.finding.needs
        if engine_vouches and not awaits_proof:
            self._say(f"That is not recorded as proof of a fix: {problem}")
        else:
            self._proves_nothing(problem)
        if awaits_proof:
            self._say(words.excuse_offer(self.finding.id, self.finding.fixes))

    def _save_proof(self, commit: str, passed: list[tuple[SavedInput, RanClean]], baselines: Baselines) -> None:
        blobs = defaultdict(list)
        crashed_on = set()
        for saved, clean in passed:
            if baseline := baselines.find(saved, clean):
                blobs[baseline.command].append(saved.trial.blob)
                crashed_on.add(baseline.commit[:12])
        self._say(f"The same command crashed on {some(sorted(crashed_on))}.")
        replays = [self._evidence(commit, "none", command, own) for command, own in blobs.items()]
        self._save([], [*baselines.made, *replays])


def _stops_the_rest(outcome: Inconclusive, inputs: list[SavedInput]) -> bool:
    """What does not build for one input will not for the next, and waiting for it again could take hours."""
    return outcome.obstacle.is_before_the_input and len({saved.trial.target for saved in inputs}) == 1


def repro(ledger: Ledger, name: str, audience: Audience) -> Reproduced:
    assessment = ledger.assess()
    return _Repro(ledger, assessment.original(assessment.find(name)), audience).run()


def _repro_fixed(ledger: Ledger, finding: Finding, audience: Audience) -> Reproduced:
    try:
        done = _Repro(ledger, finding, audience).run()
    except NoInput as error:
        # CI has no key to a sealed input, and should need none.
        return Reproduced(finding.id, CommandResult([f"Skipped. {error}"]))
    except LedgerError as error:
        done = Reproduced(finding.id, CommandResult([str(error)], exit_code=error.exit_code))
    if done.result is None and finding.replay == ReplayState.EXCUSED:
        # Its code may be gone, and somebody has said why.
        done.told.exit_code = 0
    return done


def repro_all(ledger: Ledger, audience: Audience) -> list[Reproduced]:
    """One finding that cannot be replayed does not keep the others from it."""
    names = [finding.id for finding in ledger.assess().findings.values() if finding.state == "fixed"]
    every = []
    for number, name in enumerate(names, 1):
        audience.progress(f"Replaying {name} ({number} of {len(names)})")
        every.append(_repro_fixed(ledger, ledger.assess().findings[name], audience))
    return every


def all_told(every: list[Reproduced]) -> CommandResult:
    """A crash outranks a replay that could not be made."""
    told = CommandResult()
    for done in every:
        told.messages += (f"{done.finding}: {message}" for message in done.told.messages)
        told.files += done.told.files
        told.errors += done.told.errors
    crashed = [done for done in every if done.result in ("same", "other")]
    clean = [done for done in every if done.result == "none"]
    told.findings = [name for done in crashed for name in done.told.findings]
    told.exit_code = 1 if crashed else max((done.told.exit_code for done in every), default=0)
    told.messages.append(
        f"{plural(len(every), 'fixed finding')}: {len(clean)} ran clean, {len(crashed)} crashed, "
        f"{len(every) - len(clean) - len(crashed)} not replayed."
    )
    return told
