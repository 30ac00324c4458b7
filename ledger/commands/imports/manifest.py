"""A JSON list of triaged causes of differences."""

import re
from datetime import date
from pathlib import Path

from ledger.commands.result import CommandResult, commit
from ledger.model.base import RESTRICTED_KINDS
from ledger.model.decisions import Decision, FindingFile
from ledger.sources.files.manifest import TriagedCause, read_manifest
from ledger.store import files
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger
from ledger.text import digest, plural, printable, slug

_REASONS = {
    "upstream": "the reference program is at fault",
    "wontfix": "so triaged",
    "reopen": "a later manifest withdrew its verdict",
}


def _decisions(cause: TriagedCause, file: FindingFile, today: date) -> list[Decision]:
    """A manifest may change its own verdict, never a person's."""
    action = "upstream" if cause.upstream_c else "wontfix" if cause.close_as_wontfix else "reopen"
    last = file.decision[-1] if file.decision else None
    if action == (last.action if last else "reopen") or (last and last.reason not in _REASONS.values()):
        return []
    return [Decision.model_validate({"action": action, "date": today, "reason": _REASONS[action]})]


def import_manifest(ledger: Ledger, path: Path) -> CommandResult:
    causes, standing = read_manifest(files.read_text(path), str(path)), ledger.standing()
    changes, did, today = Changes(ledger.workspace), CommandResult(), ledger.workspace.today
    by_signature = {file.signature: name for name, file in standing.records.files.items()}
    taken = {*standing.findings, "readme"}
    for cause in causes:
        signature, plain = digest("manifest", cause.slug), slug(cause.slug, 80)
        name = by_signature.get(signature) or (f"{plain}-{signature[:6]}" if plain in taken else plain)
        known = standing.findings.get(name)
        # Whatever people have since decided or rewritten stands.
        file = (
            ledger.whole_file(known)
            if known
            else FindingFile(
                kind=cause.kind,
                targets=cause.engine or ("all",),
                found=today,
                signature=signature,
                title=cause.title,
                severity=cause.severity,
                labels=cause.labels,
            )
        )
        restricted = known.restricted if known else cause.kind in RESTRICTED_KINDS and not standing.records.private
        file = file.model_copy(
            update={"seeds": tuple(dict.fromkeys((*file.seeds, *(() if restricted else cause.seeds))))}
        )
        file = file.model_copy(update={"decision": (*file.decision, *_decisions(cause, file, today))})
        notes = [
            printable(re.sub(r"\r\n?", "\n", cause.body)),
            f"Seen in {plural(cause.case_count, 'case')} when it was triaged." if cause.case_count else "",
        ]
        notes += [printable(f"{key}: {value}") for key, value in (cause.model_extra or {}).items()]
        notes += [f"Seeds: {', '.join(cause.seeds)}"] if restricted and cause.seeds else []
        changes.finding(name, file, restricted=restricted, notes="" if known else "\n\n".join(filter(None, notes)))
        taken.add(name)
        did.findings.append(name)
    commit(ledger, changes, did)
    return did
