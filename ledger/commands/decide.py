"""People's decisions about findings. Each is checked in full before anything is written."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from ledger.commands.references import fix_reference, test_reference
from ledger.commands.result import CommandResult, save
from ledger.errors import LedgerError
from ledger.model.base import Waiver
from ledger.model.commits import is_pull_request
from ledger.model.decisions import Decision, FindingFile
from ledger.rules.family import Family, Member
from ledger.rules.grouping import new_id
from ledger.rules.records import Finding, Sighting
from ledger.rules.replays import inputs_to_replay
from ledger.store import attachments
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger
from ledger.store.safekeeping import unseal
from ledger.text import digest, some


@dataclass(frozen=True, slots=True)
class Fix:
    """What `close --fix` is given, as typed."""

    fixes: Sequence[str]
    test: str | None = None
    plant_seed: bool = True
    unreplayed: str | None = None


def _families(ledger: Ledger, findings: Sequence[Finding]) -> dict[str, Family]:
    families = ledger.query.families([finding.id for finding in findings])
    for finding in findings:
        if finding.restricted:
            # With no key, what is written now is sealed beside what others wrote, and nothing is lost.
            with suppress(LedgerError):
                unseal(ledger, families[finding.id])
    return families


def _add_decision(ledger: Ledger, changes: Changes, finding: Finding, family: Family, decision: Decision) -> list[str]:
    """Gives what the person should know. Taking the same decision again changes nothing."""
    file = ledger.query.whole_file(family.original)
    if decision.action != "reopen":
        decision = decision.model_copy(update={"covers": tuple(sighting.key for sighting in family.sightings)})
    last = file.last_decision
    if not last or last.model_copy(update={"date": decision.date}) != decision:
        changes.finding(finding.id, file.with_decision(decision), restricted=finding.restricted)
    dropped = [fix for fix in finding.fixes if fix not in decision.fixes]
    if decision.names_a_fix and dropped:
        return [
            f"{finding.id}: this replaces the fix {some(dropped)}. "
            "Give --fix for both only if either alone fixes it, as with a backport."
        ]
    return []


def _decide(ledger: Ledger, findings: Sequence[Finding], decision: Decision) -> CommandResult:
    changes = Changes(ledger.workspace)
    result = CommandResult(findings=[finding.id for finding in findings])
    families = _families(ledger, findings)
    for finding in findings:
        result.messages += _add_decision(ledger, changes, finding, families[finding.id], decision)
    save(ledger, changes, result)
    return result


def _named(ledger: Ledger, ids: Sequence[str]) -> list[Finding]:
    assessment = ledger.assess()
    return list({finding.id: finding for finding in map(assessment.find, ids)}.values())


def _originals(ledger: Ledger, ids: Sequence[str]) -> list[Finding]:
    findings = _named(ledger, ids)
    for finding in findings:
        if finding.duplicate_of:
            raise LedgerError(
                f"{finding.id} is a duplicate of {finding.duplicate_of}. Close that one, or reopen this one first."
            )
    return findings


def _refuse_harness_only(ledger: Ledger, finding: Finding, fixes: Sequence[str]) -> None:
    from ledger.sources.commits.scope import is_harness_only  # Only a fix needs it.

    if all(not is_pull_request(fix) and is_harness_only(ledger.workspace.git, fix) for fix in fixes):
        raise LedgerError(
            f"{some(fix[:12] for fix in fixes)} changes only the harness, tests, seeds, docs or CI, "
            "so it proves nothing. Name the commit that changes the code. If the bug was the harness's own: "
            f'fuzz-ledger close {finding.id} --as not-a-bug --reason "WHY"'
        )


def _with_seeds(ledger: Ledger, changes: Changes, family: Family, fix: Decision, result: CommandResult) -> Decision:
    """Adds the finding's seeds to the changes. With no other test, the first is the fix's."""
    from ledger.commands.seeds import plan_seeds  # Only a fix needs it.

    planting = plan_seeds(ledger, family.original.id, inputs_to_replay(family, fix))
    changes.contents |= planting.new
    if planting.new or not fix.unreplayed:
        result.messages += planting.messages
    if fix.test or not planting.seeds:
        return fix
    test = Path(os.path.relpath(planting.seeds[0], ledger.workspace.root.resolve()))
    return fix.model_copy(update={"test": test.as_posix()})


def _with_backport(ledger: Ledger, finding: Finding, member: Member, decision: Decision) -> FindingFile | None:
    """If the decision only adds to a fix that stands. It is still that fix, so what proved or excused it holds."""
    if finding.state not in ("verifying", "fixed"):
        return None
    file = ledger.query.whole_file(member)
    last = file.last_decision
    if not last or not last.names_a_fix or not last.fixes or not set(decision.fixes) > set(last.fixes):
        return None
    update = {
        "fixes": decision.fixes,
        "test": decision.test or last.test,
        "unreplayed": decision.unreplayed or last.unreplayed,
    }
    amended = file.with_decision(last.model_copy(update=update))
    if file.was_decided_in_format_1:
        return amended.model_copy(update={"format_1_decisions": len(amended.decision)})
    return amended


def close_as_fixed(ledger: Ledger, ids: Sequence[str], fix: Fix) -> CommandResult:
    workspace = ledger.workspace
    findings = _originals(ledger, ids)
    fixes = tuple(dict.fromkeys(fix_reference(workspace, each) for each in fix.fixes))
    _refuse_harness_only(ledger, findings[0], fixes)
    test = test_reference(workspace, fix.test) if fix.test else None
    decision = Decision(action="fix", date=ledger.today, fixes=fixes, test=test, unreplayed=fix.unreplayed)
    changes = Changes(workspace)
    result = CommandResult(findings=[finding.id for finding in findings])
    families = _families(ledger, findings)
    for finding in findings:
        family = families[finding.id]
        if amended := _with_backport(ledger, finding, family.original, decision):
            changes.finding(finding.id, amended, restricted=finding.restricted)
            continue
        own = decision
        if fix.plant_seed:
            own = _with_seeds(ledger, changes, family, decision, result)
        result.messages += _add_decision(ledger, changes, finding, family, own)
    save(ledger, changes, result)
    return result


def waive(ledger: Ledger, ids: Sequence[str], waiver: Waiver, reason: str, until: date | None = None) -> CommandResult:
    if until and until < ledger.today:
        raise LedgerError(f"{until} is in the past, so the waiver would have lapsed already. Give a later date.")
    decision = Decision(action=waiver, date=ledger.today, reason=reason, until=until)
    return _decide(ledger, _originals(ledger, ids), decision)


def mark_duplicate(ledger: Ledger, ids: Sequence[str], of: str) -> CommandResult:
    assessment = ledger.assess()
    findings = _named(ledger, ids)
    named = assessment.find(of)
    original = assessment.original(named)
    if any(finding.id in (original.id, named.id) for finding in findings):
        raise LedgerError(f"{original.id} would be a duplicate of itself. Name another finding as the original.")
    result = _decide(ledger, findings, Decision(action="duplicate", date=ledger.today, original=original.id))
    result.findings.append(original.id)
    return result


def reopen(ledger: Ledger, name: str, reason: str | None) -> CommandResult:
    finding = ledger.assess().find(name)
    if finding.state == "open":
        return CommandResult([f"{finding.id} is open already."], findings=[finding.id])
    # Naming the fix keeps a pull request that closed its issue from being taken for the fix again.
    return _decide(ledger, [finding], Decision(action="reopen", date=ledger.today, reason=reason, fixes=finding.fixes))


def _without(
    file: FindingFile, taken: list[Sighting], rest: list[Sighting], moved_signature: str | None
) -> FindingFile:
    gone = {sighting.target for sighting in taken} - {sighting.target for sighting in rest}
    keys = {sighting.key for sighting in taken}
    update: dict[str, object] = {
        "sightings": tuple(key for key in file.sightings if key not in keys),
        "introduced": None,  # It may be the other bug's.
        "targets": tuple(target for target in file.targets if target not in gone) or (rest[0].target,),
    }
    if moved_signature and file.signature == moved_signature:
        update["signature"] = rest[0].signature
        update["traits"] = rest[0].traits
    if file.found == taken[0].date:
        update["found"] = rest[0].date
    return file.model_copy(update=update)


def _seen_in(member: Member, run: str) -> list[Sighting]:
    return [sighting for sighting in member.sightings if run in (str(sighting.run), sighting.key)]


def split(ledger: Ledger, name: str, run: str) -> CommandResult:
    assessment = ledger.assess()
    whole = assessment.find(name)
    family = _families(ledger, [whole])[whole.id]
    member = next((member for member in family.members if _seen_in(member, run)), None)
    if not member:
        raise LedgerError(f"Run {run} did not see {whole.id}. See its sightings with: fuzz-ledger show {whole.id}")
    taken = _seen_in(member, run)
    rest = [sighting for sighting in member.sightings if sighting not in taken]
    if not rest and member is not family.original:
        return reopen(ledger, member.id, None)
    if not rest:
        raise LedgerError(f"Run {run} is all that saw {member.id}, so there is nothing to split it from.")
    # Crashes that look like the one split off follow it, unless they look just as much like those that stay.
    first = taken[0]
    signature: str | None = first.signature
    if any(sighting.signature == signature for sighting in rest):
        signature = None
    keys = tuple(sighting.key for sighting in taken)
    file = ledger.query.whole_file(member)
    restricted = assessment.findings[member.id].restricted
    new = FindingFile(
        # A kind that a person gave goes along, so that splitting discloses nothing.
        kind=file.kind if ledger.restriction().covers_kind(file.kind) else first.kind,
        targets=(first.target,),
        found=first.date,
        signature=signature,
        traits=first.traits,
        sightings=keys,
        disclosed=file.disclosed,
    )
    new_name = new_id(first.target, digest(*keys), assessment.findings)
    changes = Changes(ledger.workspace)
    changes.finding(member.id, _without(file, taken, rest, signature), restricted=restricted)
    changes.finding(new_name, new, restricted=restricted)
    result = CommandResult(findings=[new_name, member.id])
    save(ledger, changes, result)
    return result


def disclose(ledger: Ledger, name: str) -> CommandResult:
    finding = ledger.assess().find(name)
    member = ledger.query.family(finding.id).original
    family = Family(member)
    unseal(ledger, family)
    changes = Changes(ledger.workspace)
    own_keys = {sighting.key for sighting in family.sightings}
    if finding.restricted or own_keys & ledger.query.restricted_sightings():
        whole = ledger.query.family(ledger.assess().original(finding).id)
        for each in (member, *ledger.restriction().disclosed_with(member, whole)):
            changes.finding(each.id, each.as_file().model_copy(update={"disclosed": True}), restricted=False)
    result = CommandResult(findings=[finding.id])
    save(ledger, changes, result)
    keys = {sighting.key for sighting in family.sightings if sighting.run}
    if keys - {each.sighting for each in attachments.of_sightings(ledger, keys)}:
        result.messages.append("Some of its text and inputs are not on this machine. To fetch them: fuzz-ledger sync")
    if own_keys & ledger.query.restricted_sightings():
        result.messages.append("An input of it stays sealed, since it also causes a finding that is still restricted.")
    return result


def attach(ledger: Ledger, name: str, seeds: Sequence[str]) -> CommandResult:
    finding = ledger.assess().find(name)
    if finding.restricted:
        raise LedgerError(
            f"{finding.id} is restricted, and a seed would reproduce it. First run: fuzz-ledger disclose {finding.id}"
        )
    file = ledger.query.family(finding.id).original.as_file()
    every = tuple(dict.fromkeys((*file.seeds, *seeds)))
    changes = Changes(ledger.workspace)
    changes.finding(finding.id, file.model_copy(update={"seeds": every}), restricted=False)
    result = CommandResult(findings=[finding.id])
    save(ledger, changes, result)
    return result
