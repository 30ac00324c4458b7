"""Saves a manifest's triaged causes as findings. Whatever people have since decided or rewritten stands."""

import re
from datetime import date
from pathlib import Path

from ledger.commands.result import CommandResult, save
from ledger.model.decisions import Decision, FindingFile
from ledger.rules.restriction import Restriction
from ledger.rules.rounds import ALL_ENGINES
from ledger.sources.files.manifest import TriagedCause, read_manifest
from ledger.store import files
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger
from ledger.text import digest, plural, printable, slug

_REASONS = {
    "upstream": "The manifest finds the reference program at fault.",
    "wontfix": "The manifest says so.",
    "reopen": "A later manifest withdrew its verdict.",
}


def _with_verdict(file: FindingFile, cause: TriagedCause, today: date) -> FindingFile:
    """A manifest may change its own verdict, never a person's."""
    last = file.last_decision
    if last and last.by != "manifest":
        return file
    action = cause.waiver or "reopen"
    present = last.action if last else "reopen"
    if action == present:
        return file
    return file.with_decision(Decision(action=action, date=today, reason=_REASONS[action], by="manifest"))


def _new_file(cause: TriagedCause, signature: str, today: date) -> FindingFile:
    return FindingFile(
        kind=cause.kind,
        targets=cause.engine or (ALL_ENGINES,),
        found=today,
        signature=signature,
        title=cause.title,
        severity=cause.severity,
        labels=cause.labels,
    )


def _with_news(file: FindingFile, cause: TriagedCause, restriction: Restriction) -> FindingFile:
    """A later manifest may find the cause in further engines, or find it to be of a restricted kind."""
    update: dict[str, object] = {}
    if file.targets != (ALL_ENGINES,):
        update["targets"] = tuple(dict.fromkeys((*file.targets, *cause.engine)))
    if restriction.covers_kind(cause.kind) and not restriction.covers_kind(file.kind):
        update["kind"] = cause.kind
    return file.model_copy(update=update)


def _notes(cause: TriagedCause) -> str:
    paragraphs = [re.sub(r"\r\n?", "\n", cause.body)]
    if cause.case_count:
        paragraphs.append(f"Seen in {plural(cause.case_count, 'case')} when it was triaged.")
    paragraphs += (f"{key}: {value}" for key, value in (cause.model_extra or {}).items())
    return printable("\n\n".join(paragraphs).strip())


def _new_name(cause: TriagedCause, signature: str, taken: set[str]) -> str:
    name = slug(cause.slug, 80)
    if name in taken:
        return f"{name}-{signature[:6]}"
    return name


def import_manifest(ledger: Ledger, path: Path) -> CommandResult:
    causes = read_manifest(files.read_text(path), str(path))
    findings = ledger.assess().findings
    restriction = ledger.restriction()
    by_signature = {pin.signature: pin.finding for pin in ledger.query.pins()}
    taken = {*findings, "readme"}  # findings/README.md is no finding.
    changes = Changes(ledger.workspace)
    result = CommandResult()
    for cause in causes:
        signature = digest("manifest", cause.slug)
        name = by_signature.get(signature) or _new_name(cause, signature, taken)
        if name in findings:
            file = _with_news(ledger.query.whole_file(ledger.query.family(name).original), cause, restriction)
            restricted = findings[name].restricted or (restriction.covers_kind(file.kind) and not file.disclosed)
            notes = ""
        else:
            file = _new_file(cause, signature, ledger.today)
            restricted = restriction.covers_kind(cause.kind)
            notes = _notes(cause)
        if not restricted:
            file = file.model_copy(update={"seeds": tuple(dict.fromkeys((*file.seeds, *cause.seeds)))})
        elif cause.seeds:
            # A seed would reproduce the bug, so it goes with the text that is withheld.
            notes += f"\n\nSeeds: {', '.join(cause.seeds)}"
        changes.finding(name, _with_verdict(file, cause, ledger.today), restricted=restricted, notes=notes)
        taken.add(name)
        result.findings.append(name)
    save(ledger, changes, result)
    return result
