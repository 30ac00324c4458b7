"""People's decisions about findings and targets. Each is checked in full before anything is written."""

import re
from collections.abc import Sequence
from pathlib import Path

from ledger.commands.result import CommandResult, commit
from ledger.errors import LedgerError
from ledger.model.base import Waiver
from ledger.model.decisions import Decision, FindingFile, Ruling
from ledger.rules import coverage
from ledger.rules.findings import Finding
from ledger.rules.grouping import new_id
from ledger.rules.standing import Standing
from ledger.store import files
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger
from ledger.store.saving import publish
from ledger.store.workspace import Workspace
from ledger.text import digest, some


def fix_reference(workspace: Workspace, text: str) -> str:
    text, repo = text.strip(), workspace.settings.repo or ""
    if link := re.fullmatch(
        r"https?://[^/]+/([^/]+/[^/]+)/(?:pulls?/(\d{1,9})|commit/([0-9a-f]{7,64}))(?:[/?#].*)?", text
    ):
        if link[2] and link[1].lower() != repo.lower():
            raise LedgerError(
                f"{text} is not a pull request of this repository. Name the commit that brought the fix in."
            )
        text = link[3] or f"#{link[2]}"
    if pull := re.fullmatch(r"(?i)(?:#|pr ?#?)([0-9]{1,9})|([0-9]{1,6})", text):
        if not repo:
            raise LedgerError(
                f"{text} is a pull request, but settings name no GitHub repository. Name the commit instead."
            )
        return f"#{int(pull[1] or pull[2])}"
    return workspace.git.commit(text)


def test_reference(workspace: Workspace, text: str) -> str:
    typed, separator, name = text.partition("::")
    path = next((each.resolve() for each in (Path(typed), workspace.root / typed) if typed and each.exists()), None)
    root = workspace.root.resolve()
    if not path or not path.is_relative_to(root) or path.relative_to(root).parts[:1] in ((), (".git",)):
        raise LedgerError(
            f"The test {typed!r} does not exist in this repository. Add the regression test or seed first."
        )
    last = re.sub(r"\[.*", "", name.rpartition("::")[2])
    if name and not (
        path.is_file() and re.search(rb"(?<!\w)%s(?!\w)" % re.escape(last.encode()), files.read_bytes(path))
    ):
        raise LedgerError(f"{typed} has no test named {name!r}. Check the name, or give the path alone.")
    return path.relative_to(root).as_posix() + separator + name


def _decide(ledger: Ledger, findings: Sequence[Finding], decision: Decision) -> CommandResult:
    changes, did = (
        Changes(ledger.workspace),
        CommandResult(findings=list(dict.fromkeys(finding.id for finding in findings))),
    )
    for finding in findings:
        file = ledger.whole_file(finding)
        covers = None if decision.action == "reopen" else tuple(sighting.key for sighting in finding.sightings)
        new, last = decision.model_copy(update={"covers": covers}), file.decision[-1] if file.decision else None
        if not last or last.model_copy(update={"date": new.date}) != new:
            changes.finding(
                finding.id, file.model_copy(update={"decision": (*file.decision, new)}), restricted=finding.restricted
            )
        if last and new.fixes and (dropped := [fix for fix in last.fixes if fix not in new.fixes]):
            did.messages.append(
                f"{finding.id}: this replaces the fix {some(dropped)}. For a backport, give --fix for both."
            )
    commit(ledger, changes, did)
    return did


def _originals(standing: Standing, ids: Sequence[str]) -> list[Finding]:
    findings = [standing.find(each) for each in ids]
    for finding in findings:
        if finding.state == "duplicate":
            raise LedgerError(
                f"{finding.id} is a duplicate of {standing.original(finding).id}. "
                "Close that one, or reopen this one first."
            )
    return findings


def close_as_fixed(ledger: Ledger, ids: Sequence[str], fixes: Sequence[str], test: str) -> CommandResult:
    workspace, findings = ledger.workspace, _originals(ledger.standing(), ids)
    named = tuple(dict.fromkeys(fix_reference(workspace, fix) for fix in fixes))
    return _decide(
        ledger,
        findings,
        Decision(action="fix", date=workspace.today, fixes=named, test=test_reference(workspace, test)),
    )


def waive(ledger: Ledger, ids: Sequence[str], waiver: Waiver, reason: str) -> CommandResult:
    return _decide(
        ledger, _originals(ledger.standing(), ids), Decision(action=waiver, date=ledger.workspace.today, reason=reason)
    )


def mark_duplicate(ledger: Ledger, ids: Sequence[str], of: str) -> CommandResult:
    standing = ledger.standing()
    findings, named = [standing.find(each) for each in ids], standing.find(of)
    original = standing.original(named)
    if any(finding is original or finding is named for finding in findings):
        raise LedgerError(f"{original.id} would be a duplicate of itself. Name another finding as the original.")
    did = _decide(ledger, findings, Decision(action="duplicate", date=ledger.workspace.today, original=original.id))
    did.findings.append(original.id)
    return did


def reopen(ledger: Ledger, name: str, reason: str | None) -> CommandResult:
    standing = ledger.standing()
    finding = standing.find(name)
    if finding.state == "open":
        return CommandResult([f"{finding.id} is open already."], findings=[finding.id], standing=standing)
    return _decide(ledger, [finding], Decision(action="reopen", date=ledger.workspace.today, reason=reason))


def split(ledger: Ledger, name: str, run: str) -> CommandResult:
    standing = ledger.standing()
    whole = standing.find(name)
    holders = (
        each for each in (whole, *whole.duplicates) if any(run in (str(seen.run), seen.key) for seen in each.own)
    )
    if not (finding := next(holders, None)):
        raise LedgerError(f"Run {run} did not see {whole.id}. See its sightings with: fuzz-ledger show {whole.id}")
    taken = [sighting for sighting in finding.own if run in (str(sighting.run), sighting.key)]
    rest = [sighting for sighting in finding.own if sighting not in taken]
    if not rest and finding is not whole:
        return reopen(ledger, finding.id, None)
    if not rest:
        raise LedgerError(f"Run {run} is all that saw {finding.id}, so there is nothing to split it from.")
    # Crashes that look like the one split off follow it, unless they look just as much like those that stay.
    signature = taken[0].signature if all(sighting.signature != taken[0].signature for sighting in rest) else None
    keys, file = tuple(sighting.key for sighting in taken), ledger.whole_file(finding)
    new = FindingFile(
        kind=taken[0].kind,
        targets=(taken[0].target,),
        found=taken[0].date,
        signature=signature,
        sightings=keys,
        disclosed=file.disclosed,
    )
    gone = {sighting.target for sighting in taken} - {sighting.target for sighting in rest}
    file = file.model_copy(
        update={
            "signature": rest[0].signature if signature and file.signature == signature else file.signature,
            "sightings": tuple(key for key in file.sightings if key not in keys),
            "targets": tuple(target for target in file.targets if target not in gone) or (rest[0].target,),
            "found": rest[0].date if file.found == taken[0].date else file.found,
        }
    )
    new_name = new_id(taken[0].target, digest(*keys), standing.findings)
    changes, did = Changes(ledger.workspace), CommandResult(findings=[new_name, finding.id])
    changes.finding(finding.id, file, restricted=finding.restricted)
    changes.finding(new_name, new, restricted=finding.restricted)
    commit(ledger, changes, did)
    return did


def disclose(ledger: Ledger, name: str) -> CommandResult:
    standing = ledger.standing()
    finding = standing.find(name)
    changes, did = Changes(ledger.workspace), CommandResult(findings=[finding.id])
    # Someone else may have disclosed it, without the words that only this machine has.
    whole = ledger.whole_file(finding).model_copy(update={"disclosed": True} if finding.restricted else {})
    notes = ledger.notes(private=True).get(finding.id, "").replace(ledger.notes().get(finding.id, ""), "")
    if whole != finding.as_file() or notes.strip():
        changes.finding(finding.id, whole, restricted=False, notes=notes)
    did.files += publish(ledger, commit(ledger, changes, did))
    did.standing, texts = ledger.standing(), ledger.stored("crashes")
    if any(sighting.run and sighting.key not in texts for sighting in finding.own):
        did.messages.append("Some of its text and inputs are not on this machine. To fetch them, run: fuzz-ledger sync")
    return did


def attach(ledger: Ledger, name: str, seeds: Sequence[str]) -> CommandResult:
    finding = ledger.standing().find(name)
    if finding.restricted:
        raise LedgerError(
            f"{finding.id} is restricted, and a seed would reproduce it. First run: fuzz-ledger disclose {finding.id}"
        )
    changes, did, file = Changes(ledger.workspace), CommandResult(findings=[finding.id]), finding.as_file()
    changes.finding(
        finding.id, file.model_copy(update={"seeds": tuple(dict.fromkeys((*file.seeds, *seeds)))}), restricted=False
    )
    commit(ledger, changes, did)
    return did


def retire(ledger: Ledger, target: str, reason: str, *, undo: bool) -> CommandResult:
    standing = ledger.standing()
    records, changes = standing.records, Changes(ledger.workspace)
    known = {*standing.named_targets, *records.ruled("retire"), *(stint.target for stint in records.stints)}
    if undo and target not in records.ruled("retire"):
        raise LedgerError(f"{target!r} is not retired. Leave out --undo to retire it.")
    # Without GitHub, the ledger has no list of targets to check the name against.
    if target not in known and records.history.targets:
        raise LedgerError(f"The ledger knows no target {target!r}. Its targets are {some(sorted(known), 30)}.")
    old = records.ruled("retire").get(target)
    if undo or not old or old.reason != reason:
        changes.ruling(
            Ruling(
                action="restore" if undo else "retire",
                subject=target,
                date=ledger.workspace.today,
                reason=reason,
                since=old.date if old and undo else None,
            )
        )
    did = CommandResult(
        [f"{target} counts again from its next clean night." if undo else f"{target} is retired and no longer counts."]
    )
    did.findings = [finding.id for finding in commit(ledger, changes, did).blocking if target in finding.targets]
    did.messages += ["Retiring closes no finding. These still block:"] if did.findings and not undo else []
    return did


def accept(ledger: Ledger, reason: str, run: int | None) -> CommandResult:
    records, changes = ledger.standing().records, Changes(ledger.workspace)
    if run:
        subjects = [coverage.unread_subject(each) for each in coverage.unread(records) if each.run == run]
    else:
        subjects = [coverage.lost_subject(each) for each in coverage.lost(records)]
    if not subjects:
        raise LedgerError(
            "There is nothing of that kind to accept. See what is unknown with: fuzz-ledger status --sync"
        )
    for subject in subjects:
        changes.ruling(Ruling(action="accept", subject=subject, date=ledger.workspace.today, reason=reason))
    did = CommandResult([f"Accepted without reading: {subject}" for subject in subjects])
    commit(ledger, changes, did)
    return did
