"""What `repro` and `bisect` share: a finding's saved inputs, and whether a crash on one is the finding's own."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ledger.errors import LedgerError
from ledger.logs.crash import Crash
from ledger.logs.signature import fingerprint
from ledger.model.commits import same_id
from ledger.model.replays import Obstacle
from ledger.output.replays import why_inconclusive
from ledger.rules.records import Finding, Sighting
from ledger.sources.programs.checkout import Checkout
from ledger.sources.programs.recipes import find_recipe
from ledger.sources.programs.replay import SLOW_SECONDS, Crashed, Inconclusive, Outcome, Trial, replay
from ledger.store import attachments, files
from ledger.store.ledger import Ledger
from ledger.store.safekeeping import unseal
from ledger.text import blob_id

# The stack of one of these shows only where the engine happened to stop the target.
_KINDS_WITHOUT_A_PLACE = ("timeout", "oom")
# These say only that something went wrong.
_GENERAL_KINDS = ("crash", "unexplained")
_LINES_OF_OUTPUT_SHOWN = 8


@dataclass(frozen=True, slots=True)
class Audience:
    progress: Callable[[str], None]  # Gets a line ahead of each slow step.
    reveal: bool  # This is a person's own terminal, where a restricted finding's text may be shown.


@dataclass(frozen=True, slots=True)
class SavedInput:
    sighting: Sighting  # The first that had it in this target.
    trial: Trial


class NoInput(LedgerError):
    """None was saved, or none can be had on this machine."""


def make_trial(ledger: Ledger, target: str, data: bytes, slow_seconds: float | None = None) -> Trial:
    settings = ledger.settings
    recipe = find_recipe(settings.commands.repro, Checkout(ledger.workspace.root), target)
    described = (rule for rule in settings.fuzzer if rule.target == target and rule.crash and not rule.ignore)
    return Trial(recipe, target, data, settings.commands.repro_seconds, slow_seconds, next(described, None))


def replay_file(ledger: Ledger, target: str, path: Path) -> Outcome:
    """Replays a file that belongs to no finding yet, in the user's checkout."""
    trial = make_trial(ledger, target, files.read_bytes(path, files.MAX_INPUT_BYTES))
    outcome = replay(trial, Checkout(ledger.workspace.root))
    if isinstance(outcome, Crashed):
        for crash in outcome.crashes:
            crash.input_name = path.name
    return outcome


def uncommitted(ledger: Ledger) -> list[str]:
    """What keeps the checkout from being HEAD's code. The ledger, its page and newly planted seeds do not."""
    workspace = ledger.workspace
    inputs = {(size, blob) for _, blob, size in ledger.query.stored_inputs()}
    sizes = {size for size, _ in inputs}
    seeds = []
    for path in Checkout(workspace.root).untracked_files():
        if path.is_relative_to(workspace.findings) or not path.is_file():
            continue
        size = path.stat().st_size
        if size in sizes and (size, blob_id(path.read_bytes())) in inputs:
            seeds.append(workspace.name(path))
    return workspace.git.changes("findings", ledger.settings.docs, *seeds)


class Replayer:
    def __init__(self, ledger: Ledger, finding: Finding, audience: Audience) -> None:
        self.ledger = ledger
        self.finding = finding
        self.audience = audience
        self.family = ledger.query.family(finding.id)
        self.inputs = self._saved_inputs()
        self._index = ledger.index()
        # What this machine's build makes of the crash, where its stack differs from CI's.
        self._local_signatures: set[str] = set()

    def _saved_inputs(self) -> list[SavedInput]:
        name = self.finding.id
        cannot_open = None
        try:
            unseal(self.ledger, self.family)
        except LedgerError as error:
            cannot_open = error
        paths = attachments.input_paths(self.ledger, [sighting.key for sighting in self.family.sightings])
        saved: dict[tuple[str, str], SavedInput] = {}
        for sighting in self.family.sightings:
            if sighting.key in paths and (sighting.target, sighting.input) not in saved:
                data = files.read_bytes(paths[sighting.key], files.MAX_INPUT_BYTES)
                trial = make_trial(self.ledger, sighting.target, data, self._slow_seconds(sighting))
                saved[sighting.target, sighting.input] = SavedInput(sighting, trial)
        if saved:
            return list(saved.values())
        if cannot_open:
            raise NoInput(f"{name} cannot be replayed. {cannot_open}")
        raise NoInput(
            f"{name} has no saved input on this machine. Fetch it with `fuzz-ledger sync`, or give it with its log: "
            "fuzz-ledger record --target T --log LOG --input FILE"
        )

    def _slow_seconds(self, sighting: Sighting) -> float | None:
        """Half the limit that it broke, since this machine may be faster than CI's."""
        if sighting.kind != "timeout":
            return None
        details = attachments.details(self.ledger, sighting.key)
        limit = details and re.search(r"timeout(?:=| after )([1-9]\d{0,8})", details.excerpt)
        if limit:
            return min(int(limit[1]) / 2, SLOW_SECONDS)
        return SLOW_SECONDS

    def commits_that_crashed(self, saved: SavedInput) -> list[str]:
        """Oldest first, as the sightings spell them."""
        own = (each for each in self.family.sightings if each.input == saved.sighting.input)
        return list(dict.fromkeys(sighting.commit for sighting in own if sighting.commit))

    def matching_finding(self, saved: SavedInput, crash: Crash) -> Finding | None:
        """The finding that a night would file this crash under."""
        assessment = self.ledger.assess()
        name = self._index.find(fingerprint(crash, saved.trial.target, "", "", "replay"))
        if name not in assessment.findings:
            return None
        return assessment.original(assessment.findings[name])

    def is_own(self, saved: SavedInput, crash: Crash) -> bool:
        match = self.matching_finding(saved, crash)
        # After a split, its own signature may lead to another finding.
        own_signatures = {saved.sighting.signature, *self._local_signatures}
        if (match and match.id == self.finding.id) or _signature(saved, crash) in own_signatures:
            return True
        kind = saved.sighting.kind
        if crash.kind in _KINDS_WITHOUT_A_PLACE:
            return kind in (crash.kind, *_GENERAL_KINDS)
        # Where either side lacks a stack, the input is all that there is to go by.
        if not self._is_located(saved.sighting):
            return True
        return crash.has_no_location and crash.kind in (kind, "crash")

    def _is_located(self, sighting: Sighting) -> bool:
        """False too for a crash that a person recorded with no log."""
        details = attachments.details(self.ledger, sighting.key)
        has_a_report = bool(sighting.run or sighting.callers or sighting.line or (details and details.engine))
        return has_a_report and not sighting.has_no_location and sighting.kind != "unexplained"

    def shows_own_crash(self, saved: SavedInput, outcome: Crashed, commit: str) -> bool:
        """For a replay on an old commit."""
        if any(same_id(commit, crashed) for crashed in self.commits_that_crashed(saved)):
            # The same input, code and kind of crash. Only the compiler's inlining can have changed the stack.
            alike = (crash for crash in outcome.crashes if crash.kind == saved.sighting.kind)
            self._local_signatures.update(_signature(saved, crash) for crash in alike)
        return any(self.is_own(saved, crash) for crash in outcome.crashes)

    def explain(self, saved: SavedInput, outcome: Inconclusive) -> str:
        """The cause, the remedy and, where it gives nothing away, the end of the command's output."""
        words = why_inconclusive(outcome.obstacle)
        if not self.audience.reveal:
            never_ran = outcome.obstacle in (Obstacle.CANNOT_START, Obstacle.BUILD_FAILED)
            if not never_ran or saved.sighting.key in self.ledger.query.restricted_sightings():
                return words
        shown = [f"    | {line[:200]}" for line in outcome.last_lines[-_LINES_OF_OUTPUT_SHOWN:]]
        return "\n".join([words, *shown])


def _signature(saved: SavedInput, crash: Crash) -> str:
    return fingerprint(crash, saved.trial.target, "", "", "replay").signature
