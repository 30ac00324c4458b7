"""A folder of crash inputs, replayed and grouped."""

import re
from pathlib import Path

from ledger.commands.record import Recorder, Report
from ledger.commands.repro import replay
from ledger.commands.result import CommandResult
from ledger.errors import CannotTell, LedgerError
from ledger.store.ledger import Ledger
from ledger.text import plural, some

MOST_INPUTS = 10_000
_SAVED = re.compile(r"(?:(.+?)-)??(?:crash|timeout|oom|leak|minimized-from)-.+|id[:_]\d.*")
_HASHED = re.compile(r"(.+)-[0-9a-f]{4,64}(?:\.\w+)?", re.IGNORECASE)


def _target(folder: Path, path: Path, given: str | None) -> str | None:
    """None for a file that is not a crash input."""
    parts = path.relative_to(folder).parts
    if path.suffix.lower() in (".log", ".md", ".summary") or re.search("slow-unit-|^README", path.name):
        return None
    saved, hashed = _SAVED.fullmatch(path.name), _HASHED.fullmatch(path.name)
    if not saved:
        return given or hashed[1] if hashed else None
    if not (target := given or saved[1] or (parts[0] if parts[1:] else None)):
        raise LedgerError(
            f"{path} does not say which target it is for. Give --target, or put it in a folder named after its target."
        )
    return target


def import_crashes(ledger: Ledger, folder: Path, given: str | None) -> CommandResult:
    workspace, did = ledger.workspace, CommandResult()
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    named = {
        path: _target(folder, path, given)
        for path in paths
        if not any(part[0] == "." for part in path.relative_to(folder).parts)
    }
    inputs = [(path, target) for path, target in named.items() if target]
    if skipped := [path.name for path, target in named.items() if not target]:
        did.messages.append(f"Skipped, since they are not named as crash inputs: {some(skipped)}")
    if not inputs or len(inputs) > MOST_INPUTS:
        raise LedgerError(
            f"{folder} holds {plural(len(inputs), 'crash input')}. "
            f"Give a folder with 1 to {MOST_INPUTS:,} files named TARGET-HASH or TARGET/crash-HASH, or a "
            "campaign's folder."
        )
    retired = ledger.standing().records.ruled("retire")
    commit, reports = workspace.git.resolve("HEAD"), list[tuple[str, Report]]()
    for path, target in inputs:
        if target in retired:
            did.messages.append(f"{path.name}: skipped, since {target} is retired")
            continue
        name, done = path.relative_to(folder).as_posix(), replay(ledger, target, path)
        if done.failure:
            raise CannotTell(f"Nothing was imported. The replay of {path} proves nothing: {done.failure}")
        did.messages += [] if done.crashes else [f"{name}: no crash, so not recorded"]
        reports += (
            (name, Report(crash, target, workspace.today, commit, "import", engine=done.engine))
            for crash in done.crashes
        )
    with workspace.locked():
        recorder = Recorder(ledger, ledger.standing())
        standing = recorder.standing
        for name, report in reports:
            match = standing.match(report.fingerprint)
            known = standing.original(match) if match else None
            fixed = (
                known
                and known.state in ("fixed", "verifying")
                and all(each.commit != commit for each in known.sightings)
            )
            if match and not fixed and (report.crash.data is None or recorder.holder(report.crash.data, report.target)):
                did.messages.append(f"{name}: already in {match.id}")
            else:
                new = not standing.index.find(report.fingerprint)
                did.messages.append(f"{name}: {'new' if new else 'known'}, {recorder.add(report)}")
        recorder.commit(did)
    return did
