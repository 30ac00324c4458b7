"""Builds ledgers of a given size, by syncing made-up histories."""

from contextlib import contextmanager

from support.history import History
from support.hub import serving
from support.repo import Repo
from support.world import commit_id

from ledger.model.decisions import Decision
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger
from ledger.store.workspace import Workspace


@contextmanager
def ledger_of(root, nights, targets, findings):
    """Every finding was fixed the next day, and the last 40 nights are clean."""
    history = History(nights, [f"parser_{n}" for n in range(targets)], last=2)
    for n in range(findings):
        ago = nights - n * (nights - 42) // findings
        history.crash(ago, history.targets[n % targets], function=f"function_{n}", data=b"input %d" % n)
    with serving(history.world) as hub:
        repo = Repo.create(root, hub)
        repo.run("sync")
        with Ledger(workspace := Workspace(root)) as ledger:
            changes = Changes(workspace)
            for finding in ledger.standing().findings.values():
                fix = commit_id((workspace.today - finding.found).days - 1)
                decision = Decision(
                    action="fix", date=finding.found, fixes=(fix,), test="tests/seeds.rs", covers=(finding.own[0].key,)
                )
                changes.finding(
                    finding.id, finding.as_file().model_copy(update={"decision": (decision,)}), restricted=False
                )
            changes.write()
        repo.run("sync")
        repo.run("render")
        repo.commit()
        yield history, repo
