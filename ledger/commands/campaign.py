"""Runs a release campaign on this machine."""

import math
import shlex
import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from ledger.commands.campaign_log import crash_inputs, settle
from ledger.commands.record import Recorder
from ledger.commands.result import CommandResult
from ledger.errors import LedgerError
from ledger.model.evidence import CampaignRun
from ledger.rules.stints import SLACK_SECONDS, in_words
from ledger.sources.programs import templates
from ledger.sources.programs.process import Child, environment_without_secrets
from ledger.store.ledger import Ledger
from ledger.text import digest, duration, slug, some

# The command may have to build the target first.
GRACE_SECONDS = 1800


@dataclass(frozen=True, slots=True)
class Request:
    targets: Sequence[str]
    seconds: int | None
    jobs: int
    dry_run: bool
    allow_dirty: bool


@dataclass(slots=True)
class _Running:
    target: str
    started: datetime
    log: Path
    child: Child


class _Campaign:
    def __init__(self, ledger: Ledger, request: Request) -> None:
        self.ledger, self.workspace, self.request, self.did = ledger, ledger.workspace, request, CommandResult()
        wanted, git = ledger.settings.criteria.campaign, self.workspace.git
        self.targets = list(dict.fromkeys(request.targets or (wanted.targets if wanted else ())))
        self.seconds = request.seconds or (math.ceil(wanted.hours * 3600) if wanted else 0)
        if not self.targets or not self.seconds:
            raise LedgerError(
                "Give --target and --seconds, or add [criteria.campaign] with hours and targets to "
                "findings/ledger.toml."
            )
        self.commands = {target: self.command(target) for target in self.targets}
        self.commit, self.changed = git.commit("HEAD"), git.changes("findings")
        if self.changed and not (request.allow_dirty or request.dry_run):
            raise LedgerError(
                f"The worktree is dirty ({some(self.changed)}), so the time would count for no commit. "
                "Commit or ignore those, or pass --allow-dirty for a run that approves nothing."
            )
        ledger.standing()

    def artifacts(self, target: str) -> Path:
        return self.workspace.inside(
            self.ledger.settings.commands.artifacts.replace("{target}", target), "commands.artifacts"
        )

    def command(self, target: str) -> list[str]:
        values = {"target": target, "seconds": str(self.seconds), "artifacts": f"{self.artifacts(target)}/"}
        return templates.parse(templates.CAMPAIGN, self.ledger.settings.commands.campaign).fill(values)

    def start(self, target: str) -> _Running:
        now = datetime.now(UTC)
        if "{artifacts}" in (self.ledger.settings.commands.campaign or ""):
            self.artifacts(target).mkdir(parents=True, exist_ok=True)
        # A log may show a memory error, so it is kept with the restricted findings.
        log = (
            self.workspace.open_private()
            / "logs"
            / f"{now:%Y%m%dT%H%M%S%f}-{slug(target)}-{digest(target, size=4)}.log"
        )
        log.parent.mkdir(exist_ok=True)
        with log.open("xb") as file:
            return _Running(
                target, now, log, Child(self.commands[target], self.workspace.root, file, environment_without_secrets())
            )

    def draft(self, target: str, started: datetime, seconds: float) -> CampaignRun:
        git = self.workspace.git
        # A crash may add files, but an edit or a checkout meanwhile means that other code may have been fuzzed.
        moved = git.resolve("HEAD") != self.commit or bool(git.changes("findings", untracked=False))
        return CampaignRun(
            target=target,
            commit=self.commit,
            source="campaign",
            host=socket.gethostname(),
            command=self.ledger.settings.commands.campaign or "",
            dirty=bool(self.changed) or moved,
            dry_run=self.request.dry_run,
            started=started,
            ended=datetime.now(UTC),
            requested=self.seconds,
            seconds=math.ceil(seconds),
            outcome="not-fuzzed",
        )

    def keep(self, stint: CampaignRun, recorder: Recorder, note: str) -> None:
        recorder.changes.evidence(stint)
        recorder.commit(self.did)
        self.did.messages.append(f"{stint.target}: {duration(stint.seconds)}, {in_words(stint)}; {note}")
        self.did.exit_code = self.did.exit_code or int(
            bool(recorder.files) or not (stint.dry_run or stint.outcome == "clean")
        )

    def hide(self, folder: Path) -> None:
        """A crash input may be a restricted one, and `git add -A` would publish it."""
        git, root = self.workspace.git, self.workspace.root
        if folder.resolve() != root.resolve() and not git.ask("ls-files", "--", str(folder)):
            self.workspace.ignore(folder)

    def finish(self, running: _Running) -> None:
        status, seconds, root = running.child.wait(), running.child.seconds, self.workspace.root
        running.child.stop()
        if inputs := crash_inputs(folder := self.artifacts(running.target)):
            self.hide(folder)
        with self.workspace.locked(), running.log.open("rb") as log:
            recorder = Recorder(self.ledger, self.ledger.standing())
            draft = self.draft(running.target, running.started, seconds)
            nearby = [
                *root.glob("*-*"),
                *(root / path for path in self.workspace.git.untracked() if "testdata/fuzz/" in path),
            ]
            stint = settle(
                recorder, draft, log, passed=None if status is None else not status, inputs=inputs, nearby=nearby
            )
            if stint.outcome == "clean" and (
                status is None or stint.seconds < self.seconds - min(SLACK_SECONDS, self.seconds / 2)
            ):
                stint = stint.model_copy(update={"outcome": "interrupted", "reason": "it ended before its time"})
            self.keep(stint, recorder, f"log in {self.workspace.name(running.log)}")

    def run(self, progress: Callable[[str, float, int], None]) -> CommandResult:
        waiting, active = list(self.targets), list[_Running]()
        try:
            while waiting or active:
                while waiting and len(active) < self.request.jobs:
                    active.append(self.start(waiting.pop(0)))
                time.sleep(0.05)
                for running in list(active):
                    progress(running.target, running.child.seconds, self.seconds)
                    if running.child.wait() is not None or running.child.seconds > self.seconds * 1.1 + GRACE_SECONDS:
                        self.finish(running)
                        active.remove(running)
        except KeyboardInterrupt:
            self.did.messages.append("Interrupted. What had finished is kept.")
            self.did.exit_code = 130
        finally:
            try:
                for running in active:
                    self.finish(running)
            finally:
                for running in active:
                    running.child.stop()
        return self.did


def campaign(ledger: Ledger, request: Request, progress: Callable[[str, float, int], None]) -> CommandResult:
    plan = _Campaign(ledger, request)
    if not request.dry_run:
        return plan.run(progress)
    for target, command in plan.commands.items():
        plan.keep(
            plan.draft(target, datetime.now(UTC), 0),
            Recorder(ledger, ledger.standing()),
            f"would run: {shlex.join(command)}",
        )
    return plan.did
