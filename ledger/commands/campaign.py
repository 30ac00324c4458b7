"""Runs a release campaign on this machine."""

import math
import shlex
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from ledger.commands.campaign_log import crash_inputs, settle
from ledger.commands.placing import is_heads_code
from ledger.commands.record import Recorder
from ledger.commands.result import CommandResult
from ledger.errors import INTERRUPTED, LedgerError
from ledger.logs.engines import crash_input_kind
from ledger.model.causes import Cause
from ledger.model.evidence import CampaignRun
from ledger.output.words.criteria import flaw_words
from ledger.rules.campaigns import SLACK_SECONDS
from ledger.sources.programs import templates
from ledger.sources.programs.checkout import Checkout
from ledger.sources.programs.process import Child
from ledger.store.ledger import Ledger
from ledger.store.workspace import SETTINGS
from ledger.text import digest, duration, slug, some

# A command is stopped once it is this far over its time. It may have had to build the target first.
GRACE_SECONDS = 1800
GRACE_FACTOR = 1.1
_POLL_SECONDS = 0.05

# Gets a target, the seconds that it has run, and the seconds that it is to run.
Progress = Callable[[str, float, int], None]


@dataclass(frozen=True, slots=True)
class Request:
    targets: Sequence[str]  # If empty, the criterion's.
    seconds: int | None  # Likewise.
    jobs: int
    dry_run: bool
    allow_dirty: bool


@dataclass(frozen=True, slots=True)
class _Running:
    target: str
    started: datetime
    log: Path
    child: Child


def _targets_and_seconds(ledger: Ledger, request: Request) -> tuple[list[str], int]:
    targets = request.targets
    seconds = request.seconds
    if criterion := ledger.settings.criteria.campaign:
        targets = targets or criterion.targets
        seconds = seconds or math.ceil(criterion.hours * 3600)
    if not targets or not seconds:
        raise LedgerError(
            f"Give --target and --seconds, or add [criteria.campaign] with hours and targets to {SETTINGS}."
        )
    return list(dict.fromkeys(targets)), seconds


class _Campaign:
    def __init__(self, ledger: Ledger, request: Request) -> None:
        """Everything that can be refused is refused here, before any fuzzing."""
        self.ledger = ledger
        self.workspace = ledger.workspace
        self.request = request
        self.result = CommandResult()
        self.targets, self.seconds = _targets_and_seconds(ledger, request)
        self.template = templates.parse(templates.CAMPAIGN, ledger.settings.commands.campaign)
        self.commands = {target: self._command(target) for target in self.targets}
        self.commit = self.workspace.git.commit("HEAD")
        self.changed = self._changes(untracked=True)
        if self.changed and not request.allow_dirty and not request.dry_run:
            raise LedgerError(
                f"The worktree is dirty ({some(self.changed)}), so the time would count for no commit. "
                "Commit or ignore those, or pass --allow-dirty for a run that approves nothing."
            )
        # A bad file under findings/ should show now, and not after a day's fuzzing.
        ledger.assess()

    def _changes(self, *, untracked: bool) -> list[str]:
        return self.workspace.git.changes("findings", self.ledger.settings.docs, untracked=untracked)

    def _artifacts(self, target: str) -> Path:
        folder = self.ledger.settings.commands.artifacts.replace("{target}", target)
        return self.workspace.inside(folder, "commands.artifacts")

    def _command(self, target: str) -> list[str]:
        values = {"target": target, "seconds": str(self.seconds), "artifacts": f"{self._artifacts(target)}/"}
        return self.template.fill(values)

    def _start(self, target: str, children: ExitStack) -> _Running:
        now = datetime.now(UTC)
        if self.template.uses("artifacts"):
            self._artifacts(target).mkdir(parents=True, exist_ok=True)
        # A log may show a memory error, so it is kept with the restricted findings.
        logs = self.workspace.open_private() / "logs"
        logs.mkdir(exist_ok=True)
        log = logs / f"{now:%Y%m%dT%H%M%S%f}-{slug(target)}-{digest(target, size=4)}.log"
        checkout = Checkout(self.workspace.root)
        with log.open("xb") as file:
            child = children.enter_context(Child(self.commands[target], checkout.root, file, checkout.environment()))
        return _Running(target, now, log, child)

    def _draft(self, target: str, started: datetime, seconds: float) -> CampaignRun:
        # A crash may add files, but an edit or a checkout meanwhile means that other code may have been fuzzed.
        has_moved = not is_heads_code(self.ledger, self.commit) or bool(self._changes(untracked=False))
        return CampaignRun(
            target=target,
            commit=self.commit,
            source="campaign",
            host=socket.gethostname(),
            command=self.ledger.settings.commands.campaign or "",
            dirty=bool(self.changed) or has_moved,
            dry_run=self.request.dry_run,
            started=started,
            ended=datetime.now(UTC),
            requested=self.seconds,
            seconds=math.ceil(seconds),
            outcome="not-fuzzed",
        )

    def _keep(self, run: CampaignRun, recorder: Recorder, note: str) -> None:
        recorder.save(self.result, run)
        self.result.messages.append(f"{run.target}: {duration(run.seconds)}, {flaw_words(run) or 'clean'}; {note}")
        fell_short = run.outcome != "clean" and not run.dry_run
        if recorder.members or fell_short:
            self.result.exit_code = self.result.exit_code or 1

    def _hide(self, folder: Path) -> None:
        """A crash input may be a restricted one, and `git add -A` would publish it."""
        is_root = folder.resolve() == self.workspace.root.resolve()
        if not is_root and not self.workspace.git.ask("ls-files", "--", str(folder)):
            self.workspace.ignore(folder)

    def _nearby_files(self) -> list[Path]:
        """Where engines put an input: libFuzzer right here, Go among its seeds, or where a script tells them to."""
        root = self.workspace.root
        checkout = Checkout(root)
        ignored = (path for path in checkout.ignored_files() if crash_input_kind(path.name) and not path.is_symlink())
        return [*ignored, *root.glob("*-*"), *checkout.untracked_files()]

    def _finish(self, running: _Running) -> None:
        status = running.child.wait()
        seconds = running.child.seconds
        running.child.stop()
        passed = None if status is None else status == 0
        folder = self._artifacts(running.target)
        inputs = crash_inputs(folder)
        if inputs:
            self._hide(folder)
        with self.ledger.editing(), running.log.open("rb") as log:
            recorder = Recorder(self.ledger)
            draft = self._draft(running.target, running.started, seconds)
            run = settle(recorder, draft, log, passed=passed, inputs=inputs, nearby=self._nearby_files())
            enough_seconds = self.seconds - min(SLACK_SECONDS, self.seconds / 2)
            if run.outcome == "clean" and (status is None or run.seconds < enough_seconds):
                run = run.model_copy(update={"outcome": "interrupted", "cause": Cause.ENDED_EARLY})
            self._keep(run, recorder, f"log in {self.workspace.name(running.log)}")

    def _is_over(self, running: _Running) -> bool:
        return running.child.wait() is not None or running.child.seconds > self.seconds * GRACE_FACTOR + GRACE_SECONDS

    def _fuzz(self, active: list[_Running], children: ExitStack, progress: Progress) -> None:
        waiting = list(self.targets)
        while waiting or active:
            while waiting and len(active) < self.request.jobs:
                active.append(self._start(waiting.pop(0), children))
            time.sleep(_POLL_SECONDS)
            for running in list(active):
                progress(running.target, running.child.seconds, self.seconds)
                if self._is_over(running):
                    self._finish(running)
                    active.remove(running)

    def run(self, progress: Progress) -> None:
        active: list[_Running] = []
        with ExitStack() as children:
            try:
                self._fuzz(active, children, progress)
            except KeyboardInterrupt:
                self.result.messages.append("Interrupted. What had finished is kept.")
                self.result.exit_code = INTERRUPTED
            finally:
                # Their time counts for nothing, but their logs may hold a crash.
                for running in active:
                    self._finish(running)

    def rehearse(self) -> None:
        for target, command in self.commands.items():
            draft = self._draft(target, datetime.now(UTC), 0)
            self._keep(draft, Recorder(self.ledger), f"would run: {shlex.join(command)}")


def campaign(ledger: Ledger, request: Request, progress: Progress) -> CommandResult:
    plan = _Campaign(ledger, request)
    if request.dry_run:
        plan.rehearse()
    else:
        plan.run(progress)
    return plan.result
