"""Turns a hand-kept Known findings section into findings, and takes what it understood off the page."""

import re
from pathlib import Path

from ledger.commands.result import CommandResult, commit
from ledger.model.decisions import Decision, FindingFile
from ledger.rules.grouping import new_id
from ledger.rules.standing import Standing
from ledger.sources.files.entry import Entry
from ledger.sources.files.hand_kept import read_hand_kept, without_entries
from ledger.store import files
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger
from ledger.store.page import MAX_PAGE_BYTES, Page
from ledger.text import digest, some


def _file(entry: Entry, signature: str) -> FindingFile:
    label = " ".join(re.sub(r"[*_]{2}", "", entry.label).split()).strip(" :") or None
    decisions = {
        "open": (),
        "fixed": (Decision(action="adopted", date=entry.fixed, fixes=entry.fixes, reason=label),),
    }.get(entry.status)
    if decisions is None:
        decisions = (Decision.model_validate({"action": entry.status, "date": entry.found, "reason": label}),)
    # It was on a committed page, so there is nothing left to withhold.
    return FindingFile(
        kind=entry.kind,
        targets=entry.targets,
        found=entry.found or entry.fixed,
        signature=signature,
        disclosed=True,
        title=entry.title or None,
        decision=decisions,
    )


def _twins(standing: Standing, name: str, entry: Entry) -> list[str]:
    """Merging is a person's call, since two bugs in one target on one day are not rare."""
    same_day = (
        each
        for each in standing.blocking
        if each.id != name and each.runs and entry.found and each.found and abs((each.found - entry.found).days) <= 1
    )
    return [
        f"  CI's {each.id} may be the same bug. If so: fuzz-ledger close {each.id} --duplicate-of {name}"
        for each in same_day
        if set(each.targets) & set(entry.targets)
    ]


def import_notes(ledger: Ledger, path: Path, *, dry_run: bool) -> CommandResult:
    content, standing = files.read_bytes(path, MAX_PAGE_BYTES), ledger.standing()
    files.decode(content, path)
    page = Page(content, str(path))
    understood = read_hand_kept(page, sorted(standing.records.history.targets), lambda run: ())
    changes, did, taken = Changes(ledger.workspace), CommandResult(), set(standing.findings)
    names = {file.signature: name for name, file in standing.records.files.items()}
    for entry in understood.entries:
        signature = digest("adopted", entry.status, *entry.targets, *entry.notes.split())
        name = names.get(signature) or new_id(entry.targets[0], signature, taken)
        if name not in taken:
            label = f"{entry.label}\n\n" if entry.status == "open" and len(entry.label.split()) > 3 else ""
            changes.finding(name, _file(entry, signature), restricted=False, notes=label + entry.notes)
        names[signature] = name
        taken.add(name)
        fix = f", fix {some(entry.fixes)}" if entry.fixes else f", fix dated {entry.fixed}" if entry.fixed else ""
        did.messages.append(
            f"line {entry.lines.start + 1}: {name}: {entry.status}, {entry.kind} in {some(entry.targets)}, found "
            f"{entry.found or 'on an unknown date'}{fix}"
        )
        did.messages += _twins(standing, name, entry)
    did.messages += [f"line {left.line}: left in place, since {left.why}" for left in understood.left]
    if not understood.entries:
        did.messages.append(f"{path} has no hand-written finding to import.")
    elif not dry_run:
        # The page goes last, so that no word is ever in neither place.
        changes.contents[path.resolve()] = without_entries(page, understood).content
        commit(ledger, changes, did)
        did.messages.append("They are off the page now. To put them back as generated text, run: fuzz-ledger render")
    return did
