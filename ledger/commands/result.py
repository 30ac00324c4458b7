"""What a command did, for the command line to print, and the last step of every command that writes."""

from dataclasses import dataclass, field
from pathlib import Path

from ledger.commands.learn import learn
from ledger.rules.assessment import Assessment
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger
from ledger.store.safekeeping import Kept, safekeep
from ledger.text import some


@dataclass(slots=True)
class CommandResult:
    messages: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)  # Written.
    findings: list[str] = field(default_factory=list)  # Ids of those to show.
    exit_code: int = 0
    errors: list[str] = field(default_factory=list)  # What went wrong without stopping it.


def _other_copies(ledger: Ledger, blobs: set[str]) -> list[str]:
    """Tracked files outside the ledger with one of these contents, such as a seed."""
    if not blobs:
        return []
    listing = ledger.workspace.git.ask("ls-files", "--stage", "-z") or ""
    entries = (entry.partition("\t") for entry in listing.split("\0") if entry)
    return [path for facts, _, path in entries if facts.split()[1] in blobs and not path.startswith("findings/")]


def _about_withdrawal(ledger: Ledger, kept: Kept) -> list[str]:
    names = some(map(ledger.workspace.name, kept.withdrawn))
    lines = [
        f"Now restricted, and taken out of the tree: the text or input in {names}.",
        "If that was ever committed, git history still has it, and so may the docs page until: fuzz-ledger render",
    ]
    if copies := _other_copies(ledger, kept.withdrawn_inputs):
        lines.append(f"The same input is also in {some(copies)}. Remove that by hand.")
    return lines


def keep_safe(ledger: Ledger, result: CommandResult, *, seal_again: bool = False) -> None:
    kept = safekeep(ledger, seal_again=seal_again)
    result.files += kept.files
    if kept.withdrawn:
        result.messages += _about_withdrawal(ledger, kept)
    if kept.problem:
        result.errors.append(f"{kept.problem} Whatever was not sealed stays where it was.")
        result.exit_code = result.exit_code or kept.problem.exit_code


def save(ledger: Ledger, changes: Changes, result: CommandResult) -> Assessment:
    """Writes the changes, puts texts and inputs where they belong, and notes what git can now say about fixes."""
    result.files += changes.write()
    keep_safe(ledger, result)
    result.files += learn(ledger, None, saved=True).files
    return ledger.assess()
