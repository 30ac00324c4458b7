"""Says of each crash in some logs whether it is new, known or back."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from ledger.errors import LedgerError
from ledger.logs.signature import fingerprint
from ledger.logs.standalone import Log, read_standalone
from ledger.model import output
from ledger.model.base import RESTRICTED_KINDS
from ledger.output.causes import CAUSES
from ledger.store.workspace import SETTINGS, Workspace, find_root


def _logs(paths: Sequence[str]) -> Iterator[tuple[str, Log]]:
    for name in paths:
        if name == "-":
            yield name, read_standalone(sys.stdin.buffer)
            continue
        if not (path := Path(name)).exists():
            raise LedgerError(f"{name} does not exist. Give a log, a folder of logs, or - for standard input.")
        inside = sorted(
            each
            for each in path.rglob("*")
            if each.is_file() and not any(part[0] == "." for part in each.relative_to(path).parts)
        )
        for file in inside if path.is_dir() else [path]:
            with file.open("rb") as stream:
                log = read_standalone(stream)
            # A folder holds inputs and corpora too, which are not worth a line each.
            if file is path or log.runs or log.build_failed or file.suffix.lower() in (".log", ".txt", ".out"):
                yield name if file is path else str(file), log


def triage(paths: Sequence[str], target: str | None, *, in_ci: bool) -> list[output.Triaged]:
    logs, root = list(_logs(paths)), find_root(Path.cwd())
    standing, contained = None, dict[str, bool | None]()
    if root and (root / SETTINGS).exists() and any(log.crashes for _, log in logs):
        # Without a crash to look up, the database's start-up would be most of the time taken.
        from ledger.sources.sync.ancestry import place
        from ledger.store.ledger import Ledger

        with Ledger(workspace := Workspace(root), read_only=True) as ledger:
            standing = ledger.standing()
        contained = place(standing, workspace.git, None, head) if (head := workspace.git.resolve("HEAD")) else {}

    def judged(log: Log) -> Iterator[output.Crash]:
        for crash, named in log.crashes:
            sighting = fingerprint(crash, target or named, "", "", "triage")
            known = standing.original(match) if standing and (match := standing.match(sighting)) else None
            back = known and (
                known.state == "regressed"
                or (known.state == "fixed" and contained.get(known.id) is not False)
                or contained.get(known.id)
            )
            sensitive = crash.kind in RESTRICTED_KINDS and not (standing and standing.records.private)
            hidden = in_ci and (match.restricted if standing and known and match else sensitive)
            yield output.Crash(
                kind=crash.kind,
                verdict="regressed" if back else "known" if known else "new",
                finding=known.id if known else None,
                signature=sighting.signature,
                target=target or named or None,
                title=None if hidden else crash.title,
            )

    return [
        output.Triaged(
            file=name,
            outcome=log.reading.outcome,
            reason=CAUSES[log.reading.cause] if log.reading.cause else "",
            crashes=list({each.signature: each for each in judged(log)}.values()),
        )
        for name, log in logs
    ]
