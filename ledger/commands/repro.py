"""Replays saved inputs with the `repro` command from settings."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ledger.commands.record import Recorder, Report
from ledger.commands.result import CommandResult
from ledger.errors import LedgerError
from ledger.logs.crash import Crash
from ledger.model.evidence import Replay
from ledger.output.replays import why_inconclusive
from ledger.rules.findings import Finding
from ledger.sources.programs.checkout import Checkout
from ledger.sources.programs.recipes import find_recipe
from ledger.sources.programs.replay import Crashed, Inconclusive, Outcome, Trial
from ledger.sources.programs.replay import replay as replay_trial
from ledger.store import files
from ledger.store.ledger import Ledger
from ledger.text import some

Result = Literal["same", "other", "none"]
SLOW_SECONDS = 10


@dataclass(slots=True)
class Replayed:
    crashes: list[Crash] = field(default_factory=list)
    engine: str = ""
    failure: str = ""  # Why it proves nothing.
    seconds: float = 0  # In the target, where the engine says.


def replay_file(ledger: Ledger, target: str, path: Path) -> Outcome:
    """Replays a file in the user's checkout."""
    checkout = Checkout(ledger.workspace.root)
    commands = ledger.settings.commands
    data = files.read_bytes(path, files.MAX_INPUT_BYTES)
    recipe = find_recipe(commands.repro, checkout, target)
    outcome = replay_trial(Trial(recipe, target, data, commands.repro_seconds), checkout)
    if isinstance(outcome, Crashed):
        outcome.crashes[-1].data = data
        outcome.crashes[-1].input_name = path.name
    return outcome


def replay(ledger: Ledger, target: str, path: Path) -> Replayed:
    outcome = replay_file(ledger, target, path)
    if isinstance(outcome, Inconclusive):
        return Replayed(failure=why_inconclusive(outcome.obstacle))
    if isinstance(outcome, Crashed):
        return Replayed(outcome.crashes, outcome.engine)
    return Replayed()


def _still_slow(ledger: Ledger, key: str, done: Replayed) -> bool:
    """A replay has no per-input limit unless the template sets one, so a slow input would merely finish."""
    details = ledger.details(key)
    limit = re.search(r"timeout(?:=| after )(\d+)", details.excerpt) if details else None
    return done.seconds >= min(int(limit[1]) / 2 if limit else SLOW_SECONDS, SLOW_SECONDS)


def _is_same(recorder: Recorder, finding: Finding, report: Report) -> bool:
    standing = recorder.standing
    if match := standing.match(report.fingerprint):
        return standing.original(match) is finding
    # Where either side lacks a stack, the input itself is all that there is to go by.
    described = any(
        not each.has_no_location and (details := recorder.ledger.details(each.key)) and details.engine
        for each in finding.sightings
    )
    return not described or (report.crash.has_no_location and report.crash.kind in (finding.kind, "crash"))


def repro(ledger: Ledger, name: str) -> tuple[CommandResult, Result | None, bool]:
    """What happened, the result if there is one, and whether it was recorded."""
    workspace, standing = ledger.workspace, ledger.standing()
    finding, stored = standing.original(standing.find(name)), ledger.stored("input")
    paths = [(each, ledger.path(stored[each.key])) for each in finding.sightings if each.key in stored]
    inputs = {(each.target, path.read_bytes()): (each, path) for each, path in paths}
    if not inputs:
        raise LedgerError(
            f"{finding.id} has no saved input on this machine. "
            "Fetch it with `fuzz-ledger sync`, or add one with `fuzz-ledger record --input`."
        )
    commit, changed = workspace.git.resolve("HEAD"), workspace.git.changes("findings")
    did, reports = CommandResult(findings=[finding.id], standing=standing), list[Report]()
    owners = {each.key: owner for owner in standing.findings.values() for each in owner.own}
    secret, sources = any(owners[each.key].restricted for each, _ in paths), list[Finding]()
    for sighting, path in inputs.values():
        done = replay(ledger, sighting.target, path)
        if done.failure and not reports:
            did.messages.append(
                "The replay proves nothing: " + (done.failure.partition(" Its last")[0] if secret else done.failure)
            )
            did.exit_code = 3
            return did, None, False
        if not done.crashes and finding.kind == "timeout" and _still_slow(ledger, sighting.key, done):
            done.crashes = [
                Crash(
                    "timeout", "timeout", lines=[f"The input still takes {done.seconds:g} s."], data=path.read_bytes()
                )
            ]
        sources += [owners[sighting.key]] * len(done.crashes)
        reports += (
            Report(crash, sighting.target, workspace.today, commit, "repro", engine=done.engine)
            for crash in done.crashes
        )
    with workspace.locked():
        recorder = Recorder(ledger, ledger.standing())
        finding = recorder.standing.findings[finding.id]
        for report, owner in zip(reports, sources, strict=True):
            report.finding = owner.id if _is_same(recorder, finding, report) else None
            # Another crash on a restricted finding's input must not make that input public.
            report.crash.data = None if owner.restricted and not report.finding else report.crash.data
        result: Result = "same" if any(report.finding for report in reports) else "other" if reports else "none"
        did.messages.append({"same": "The same crash.", "other": "Another crash.", "none": "No crash."}[result])
        did.exit_code = int(result != "none")
        if changed or not commit:
            why = f"the worktree is dirty ({some(changed)})" if commit else "there is no commit yet"
            did.messages.append(f"Not recorded, since {why}. Commit, then run this again.")
            return did, result, False
        for report in reports:
            recorder.add(report)
        recorder.changes.evidence(Replay(finding=finding.id, commit=commit, date=workspace.today, result=result))
        recorder.commit(did)
    return did, result, True
