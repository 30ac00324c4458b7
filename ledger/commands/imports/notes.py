"""Turns a hand-kept Known findings section into findings, and takes what it understood off the page."""

import re
from pathlib import Path

from ledger.commands.imports.prose import Entry, Understood, understand
from ledger.commands.render import MAX_PAGE_BYTES
from ledger.commands.result import CommandResult, commit
from ledger.errors import LedgerError
from ledger.model.decisions import Decision, FindingFile
from ledger.output.page.layout import Page
from ledger.rules.grouping import new_id
from ledger.rules.standing import Standing
from ledger.store import files
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger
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


def _without(page: Page, understood: Understood) -> Page:
    gone = {line for lines in (*(entry.lines for entry in understood.entries), *understood.spent) for line in lines}
    # Text elsewhere on the page may use a link that is defined under a bug's heading.
    gone = {line for line in gone if not re.match(r" {0,3}\[[^]]+\]:\s+\S", page.lines[line])}
    kept: list[str] = []
    for index, line in enumerate(page.lines):
        if index not in gone and (line.strip() or index - 1 not in gone or (kept and kept[-1].strip())):
            # An item takes the blank line after it along, which the next block still needs.
            kept += (
                [page.newline]
                if index - 1 in gone
                and not page.lines[index - 1].strip()
                and kept
                and kept[-1].strip()
                and line.strip()
                else []
            )
            kept.append(line)
        elif index not in gone:
            gone.add(index)
    return page.with_lines(kept)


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
    page.refuse_conflicts()
    if not (heading := page.heading("findings")):
        raise LedgerError(f"{path} has no Known findings heading. Put one above the findings to import.")
    understood = understand(page, heading, sorted(standing.records.history.targets))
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
    did.messages += [f"line {line}: left in place, since {why}" for line, why in understood.left]
    if not understood.entries:
        did.messages.append(f"{path} has no hand-written finding to import.")
    elif not dry_run:
        # The page goes last, so that no word is ever in neither place.
        changes.contents[path.resolve()] = _without(page, understood).content
        commit(ledger, changes, did)
        did.messages.append("They are off the page now. To put them back as generated text, run: fuzz-ledger render")
    return did
