"""Builds ledgers of a given size, by syncing made-up histories."""

from contextlib import contextmanager
from datetime import date

from support.history import History, day
from support.hub import serving
from support.repo import TEST, Repo
from support.world import commit_id

FIXES = 10


@contextmanager
def ledger_of(root, nights, targets, findings):
    """Ten commits fixed every finding between them, and the last 40 nights are clean. Last night is still to come."""
    history = History(nights, [f"parser_{n}" for n in range(targets)], last=2)
    for n in range(findings):
        ago = nights - n * (nights - 42) // findings
        history.crash(ago, history.targets[n % targets], function=f"function_{n}", inline=False)
    with serving(history.world) as hub:
        repo = Repo.create(root, hub)
        found = sorted(repo.synced()["findings"], key=lambda finding: finding["found"])
        size = findings // FIXES
        for start in range(0, findings, size):
            batch = found[start : start + size]
            ago = (day(0) - date.fromisoformat(batch[-1]["found"])).days
            repo.run("close", *(finding["id"] for finding in batch), "--fix", commit_id(ago - 1), *TEST)
        repo.run("sync")
        repo.run("render")
        repo.commit()
        yield history, repo
