"""What a command did, for the command line to print."""

from dataclasses import dataclass, field
from pathlib import Path

from ledger.rules.standing import Standing
from ledger.sources.sync import ancestry
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger


@dataclass(slots=True)
class CommandResult:
    messages: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    standing: Standing | None = None
    exit_code: int = 0


def commit(ledger: Ledger, changes: Changes, did: CommandResult) -> Standing:
    """Write the changes, and then whatever git can now say about fixes and commits."""
    did.files += changes.write()
    standing, facts = ledger.standing(), Changes(ledger.workspace)
    facts.evidence(*ancestry.learn(standing, ledger.workspace.git, None)[0])
    learned = facts.write()
    did.files += learned
    did.standing = ledger.standing() if learned else standing
    return did.standing
