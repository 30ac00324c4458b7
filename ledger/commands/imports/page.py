"""Turns a hand-kept Known findings section into findings, and takes what it understood off the page."""

from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from ledger.commands.imports.linked_runs import LinkedRuns
from ledger.commands.result import CommandResult, save
from ledger.model.commits import is_pull_request
from ledger.model.decisions import Decision, FindingFile
from ledger.rules.grouping import new_id
from ledger.rules.records import Finding, Sighting
from ledger.sources.commits.scope import is_harness_only
from ledger.sources.files.entry import Entry
from ledger.sources.files.hand_kept import read_hand_kept, without_entries
from ledger.store import files
from ledger.store.changes import Changes
from ledger.store.git import Git
from ledger.store.ledger import Ledger
from ledger.store.page import MAX_PAGE_BYTES, Page
from ledger.text import digest, some

_MOST_WORDS_OF_A_BARE_LABEL = 3  # "Won't be fixed" says no more than the status does.


@dataclass(slots=True)
class _Adopted:
    """One finding, and the entries that tell of it. There are several only if they link runs that saw one bug."""

    file: FindingFile
    restricted: bool = False
    entries: list[Entry] = field(default_factory=list)
    sightings: list[Sighting] = field(default_factory=list)  # In the runs that they link.


def _checked_against_git(entry: Entry, git: Git) -> tuple[Entry, list[str]]:
    """The entry with its fixes' full ids, or as open if git belies them, and what the person should know."""
    commits = [fix for fix in entry.fixes if not is_pull_request(fix)]
    if not commits:
        return entry, []
    full_ids = git.present(commits)
    checked = replace(entry, fixes=tuple(full_ids.get(fix, fix) for fix in entry.fixes))
    as_open = replace(entry, status="open", fixed=None, fixes=())
    if all(fix in full_ids and is_harness_only(git, full_ids[fix]) for fix in entry.fixes):
        advice = "If the bug was the harness's own, close it --as not-a-bug."
        return as_open, [f"Its fix, {some(commits)}, changes only the harness, tests, seeds, docs or CI. {advice}"]
    if full_ids or len(commits) < len(entry.fixes):
        return checked, []
    unknown = f"This clone has no commit {some(commits)}. If its fix was squashed, close it with the merged commit."
    # With a date, a night on a commit that contains the fix has to prove it. Without one, nothing would.
    if entry.fixed:
        return checked, [unknown]
    return as_open, [unknown]


def _label_worth_keeping(entry: Entry) -> str | None:
    if len(entry.label.split()) > _MOST_WORDS_OF_A_BARE_LABEL:
        return entry.label
    return None


def _decision(entry: Entry, sightings: list[Sighting]) -> Decision | None:
    reason = _label_worth_keeping(entry)
    last_seen = max((sighting.date for sighting in sightings), default=None)
    if entry.status == "open":
        return None
    if entry.status == "fixed":
        return Decision(action="adopted", date=entry.fixed or last_seen, fixes=entry.fixes, reason=reason)
    covers = tuple(sighting.key for sighting in sightings) or None
    return Decision(action=entry.status, date=entry.found or last_seen, reason=reason, covers=covers)


def _decided(adopted: _Adopted) -> FindingFile:
    """What someone decided in the ledger stands. Otherwise a finding is open if any of its entries is."""
    decisions = [_decision(entry, adopted.sightings) for entry in adopted.entries]
    if adopted.file.decision or None in decisions:
        return adopted.file
    in_order = sorted(filter(None, decisions), key=lambda decision: decision.date or date.min)
    return adopted.file.model_copy(update={"decision": tuple(in_order)})


def _notes(entry: Entry) -> str:
    label = _label_worth_keeping(entry)
    # An open finding has no decision to give its label to.
    if label and entry.status == "open":
        return f"{entry.notes}\n\nListed under: {label}"
    return entry.notes


def _new_file(entry: Entry, signature: str) -> FindingFile:
    return FindingFile(
        kind=entry.kind,
        targets=entry.targets,
        found=entry.found or entry.fixed,
        signature=signature,
        disclosed=True,  # It was on a committed page, so there is nothing left to withhold.
        title=entry.title or None,
    )


def _understood(entry: Entry) -> str:
    words = f"{entry.status}, {entry.kind} in {some(entry.targets)}, found {entry.found or 'on an unknown date'}"
    if entry.fixes:
        return f"{words}, fix {some(fix[:12] for fix in entry.fixes)}"
    if entry.fixed:
        return f"{words}, fix dated {entry.fixed}"
    return words


class _Adoption:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.assessment = ledger.assess()
        self.runs = LinkedRuns(ledger)
        self.adopted: dict[str, _Adopted] = {}  # In the page's order.
        self._by_signature = {pin.signature: pin.finding for pin in ledger.query.pins()}

    def add(self, written: Entry) -> list[str]:
        """Gives what was made of it."""
        entry, remarks = _checked_against_git(written, self.ledger.workspace.git)
        if sightings := self.runs.claim(entry):
            finding = self.assessment.original(self.assessment.findings[sightings[0].finding])
            name = finding.id
            self._stored(finding).sightings += sightings
            remarks += self._about_joining(finding)
        else:
            name = self._own_finding(entry)
            remarks += self._twins(name, entry)
        self.adopted[name].entries.append(entry)
        return [f"line {entry.lines.start + 1}: {name}: {_understood(entry)}", *(f"  {each}" for each in remarks)]

    def _stored(self, finding: Finding) -> _Adopted:
        if finding.id not in self.adopted:
            query = self.ledger.query
            self.adopted[finding.id] = _Adopted(query.whole_file(query.family(finding.id).original), finding.restricted)
        return self.adopted[finding.id]

    def _about_joining(self, finding: Finding) -> list[str]:
        remarks = ["It joins the finding of the run that it links."]
        if self.adopted[finding.id].file.decision:
            remarks.append(f"That has been decided on already, and stays {finding.state}.")
        if finding.restricted:
            remarks.append(
                f"That is restricted, so these words leave the page until: fuzz-ledger disclose {finding.id}"
            )
        return remarks

    def _own_finding(self, entry: Entry) -> str:
        """The same entry gets the same finding, should an import have stopped before it changed the page."""
        signature = digest("adopted", entry.status, *entry.targets, *entry.notes.split())
        findings = self.assessment.findings
        name = self._by_signature.get(signature) or new_id(entry.targets[0], signature, {*findings, *self.adopted})
        self._by_signature[signature] = name
        if name in findings:
            self._stored(findings[name])
        else:
            self.adopted.setdefault(name, _Adopted(_new_file(entry, signature)))
        return name

    def _twins(self, name: str, entry: Entry) -> list[str]:
        """Merging is a person's call, since two bugs in one target on one day are not rare."""
        remarks = []
        for finding in self.assessment.blocking:
            if finding.id == name or not finding.found or not entry.found:
                continue
            is_alike = abs((finding.found - entry.found).days) <= 1 and set(finding.targets) & set(entry.targets)
            if is_alike and any(sighting.run for sighting in self.ledger.query.family(finding.id).sightings):
                merge = f"fuzz-ledger close {finding.id} --duplicate-of {name}"
                remarks.append(f"CI's {finding.id} may be the same bug. If so: {merge}")
        return remarks

    def changes(self) -> Changes:
        stored = (file for versions in self.ledger.query.files().values() for file in versions)
        first_free = max((file.position or 0 for file in stored), default=0) + 1
        changes = Changes(self.ledger.workspace)
        for position, (name, adopted) in enumerate(self.adopted.items(), first_free):
            file = _decided(adopted).model_copy(update={"position": adopted.file.position or position})
            notes = "\n\n".join(dict.fromkeys(map(_notes, adopted.entries)))
            changes.finding(name, file, restricted=adopted.restricted, notes=notes)
        return changes


def import_page(ledger: Ledger, path: Path, *, dry_run: bool) -> CommandResult:
    content = files.read_bytes(path, MAX_PAGE_BYTES)
    # `render` passes any bytes through, but these are to become a finding's text.
    files.decode(content, path)
    page = Page(content, str(path))
    adoption = _Adoption(ledger)
    found = read_hand_kept(page, sorted(adoption.assessment.records.targets), adoption.runs.crashed_in)
    result = CommandResult()
    for entry in found.entries:
        result.messages += adoption.add(entry)
    result.messages += (f"line {left.line}: left in place, since {left.why}" for left in found.left)
    if not found.entries:
        result.messages.append(f"{path} has no hand-written finding to import.")
    elif not dry_run:
        save(ledger, adoption.changes(), result)
        # The page goes last, so that no word is ever in neither place.
        rest = without_entries(page, found).content
        result.files += files.write_all({path.resolve(): rest}, ledger.workspace.scratch)
        result.messages.append("They are off the page now. To put them back as generated text, run: fuzz-ledger render")
    return result
