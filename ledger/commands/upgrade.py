"""What a ledger from format 1 needs beyond reading its runs again."""

import io

from ledger.commands.result import CommandResult
from ledger.logs.standalone import read_standalone
from ledger.rules.records import Sighting
from ledger.rules.restriction import RESTRICTED_KINDS
from ledger.store import attachments
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger
from ledger.text import some


def _was_a_memory_error(ledger: Ledger, sighting: Sighting) -> bool:
    if sighting.kind in RESTRICTED_KINDS:
        return False
    details = attachments.details(ledger, sighting.key)
    if not details or details.format != 1:
        return False
    log = read_standalone(io.BytesIO(f"{details.excerpt}\n".encode()))
    return any(crash.kind == "memory" for crash, _ in log.crashes)


def reclassify_memory_errors(ledger: Ledger, result: CommandResult) -> None:
    """Format 1 took a debug check that caught a memory error for a plain panic or assertion, and published it.

    Its run may be gone, or it may never have had one, so this goes by the saved excerpt.
    """
    query = ledger.query
    names = {sighting.finding for sighting in query.sightings() if _was_a_memory_error(ledger, sighting)}
    members = [family.original for family in query.families(sorted(names)).values()]
    misnamed = [member for member in members if member.kind not in RESTRICTED_KINDS]
    if not misnamed:
        return
    changes = Changes(ledger.workspace)
    for member in misnamed:
        # Safekeeping takes its text out of the file afterwards, and tells the user so.
        changes.finding(member.id, member.as_file().model_copy(update={"kind": "memory"}), restricted=False)
    result.files += changes.write()
    result.messages.append(
        f"Now of kind memory, since a debug check caught a memory error: {some(member.id for member in misnamed)}."
    )
