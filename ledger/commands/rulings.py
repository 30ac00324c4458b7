"""People's rulings on targets and on runs that could not be read."""

from datetime import date

from ledger.commands.result import CommandResult, save
from ledger.errors import LedgerError
from ledger.model.decisions import Ruling
from ledger.model.evidence import CampaignRun, ListedAttempt
from ledger.rules import completeness
from ledger.rules.records import COLLAPSES, Mark, Run, Target
from ledger.store.changes import Changes, ruling_path
from ledger.store.ledger import Ledger
from ledger.store.rows import RESULT
from ledger.text import some


def _rule(ledger: Ledger, rulings: list[Ruling], messages: list[str]) -> CommandResult:
    changes = Changes(ledger.workspace)
    for ruling in rulings:
        changes.ruling(ruling)
    result = CommandResult(messages)
    save(ledger, changes, result)
    return result


def known_targets(ledger: Ledger) -> set[str]:
    assessment = ledger.assess()
    campaigned = (run.target for run in ledger.query.evidence(CampaignRun))
    return {*assessment.named_targets, *assessment.records.rulings.retired, *campaigned}


def refuse_unknown_target(ledger: Ledger, target: str) -> None:
    known = known_targets(ledger)
    if target not in known:
        raise LedgerError(
            f"The ledger knows no target {target!r}. Its targets are: {some(sorted(known), 30) or 'none'}."
        )


def retire(ledger: Ledger, target: str, reason: str) -> CommandResult:
    records = ledger.assess().records
    # With no nights, the ledger has no list of targets to check the name against.
    if records.targets:
        refuse_unknown_target(ledger, target)
    earlier = records.rulings.retired.get(target)
    rulings = []
    if not earlier or earlier.reason != reason:
        rulings.append(Ruling(action="retire", subject=target, date=ledger.today, reason=reason))
    result = _rule(ledger, rulings, [f"{target} is retired and no longer counts."])
    result.findings = [finding.id for finding in ledger.assess().blocking if target in finding.targets]
    if result.findings:
        result.messages.append("Retiring closes no finding. These still block:")
    return result


def restore(ledger: Ledger, target: str, reason: str) -> CommandResult:
    retired = ledger.assess().records.rulings.retired.get(target)
    if not retired:
        raise LedgerError(f"{target!r} is not retired. Leave out --undo to retire it.")
    ruling = Ruling(action="restore", subject=target, date=ledger.today, reason=reason, since=retired.date)
    return _rule(ledger, [ruling], [f"{target} counts again from its next clean night."])


def _fuzzed_nights(target: Target) -> set[int]:
    fuzzed = (Mark.CLEAN, Mark.CRASH, Mark.FUZZED_AND_CRASHED, Mark.FELL_SHORT)
    return {target.first.toordinal() + index for index, mark in enumerate(target.marks) if mark in fuzzed}


def _is_live_beside(old: Target, new: Target) -> bool:
    """A renamed target takes over from the old one. The two may share the night of the change."""
    return new.first <= old.first or len(_fuzzed_nights(old) & _fuzzed_nights(new)) > 1


def rename(ledger: Ledger, old: str, new: str) -> CommandResult:
    records = ledger.assess().records
    rulings = records.rulings
    if rulings.renamed.get(old) == new:
        return CommandResult([f"{old} is called {new} already."])
    refuse_unknown_target(ledger, old)
    if old == new:
        raise LedgerError(f"{old} has that name already. Give its new one.")
    if new in rulings.retired:
        raise LedgerError(f"{new} is a retired target, and {old} would be retired with it. Choose another name.")
    if (
        old in records.targets
        and new in records.targets
        and _is_live_beside(records.targets[old], records.targets[new])
    ):
        raise LedgerError(
            f"{new} is a live target of its own, fuzzed on the same nights as {old}. "
            f'To take {old} out of the clock: fuzz-ledger retire {old} --reason "WHY"'
        )
    if rulings.name(new) not in (new, old):
        raise LedgerError(f"{new} is a former name of {rulings.name(new)}. Choose another name.")
    # Going back to a former name takes that rename back.
    undone = [each for each in rulings.all if each.action == "rename" and each.subject == new]
    ledger.workspace.remove(ruling_path(ledger.workspace, each) for each in undone)
    ruling = Ruling(action="rename", subject=old, to=new, date=ledger.today, reason="renamed")
    messages = [f"{old} keeps its nights and findings as {new}."]
    if old in ledger.settings.targets:
        messages.append(f"Rename [targets.{old}] in findings/ledger.toml too.")
    return _rule(ledger, [ruling], messages)


def _start_of_collapse(ledger: Ledger, target: str) -> date | None:
    """The first night of the latest unbroken fall in any of its jobs."""
    began: dict[tuple[str, str], date] = {}
    falling = set()
    for result in ledger.query.results(RESULT.target == target, RESULT.earns_nights):
        job = (result.workflow, result.job)
        if result.shortfall in COLLAPSES and job not in falling:
            falling.add(job)
            began[job] = result.night
        elif result.counted:
            falling.discard(job)
    return min((began[job] for job in falling), default=max(began.values(), default=None))


def accept_level(ledger: Ledger, target: str, reason: str) -> CommandResult:
    refuse_unknown_target(ledger, target)
    since = _start_of_collapse(ledger, target)
    for earlier in ledger.assess().records.rulings.levels.get(target, ()):
        # This ruling takes the place of one from earlier today.
        if earlier.date == ledger.today and earlier.since:
            since = min(earlier.since, since or earlier.since)
    message = f"{target}'s present coverage and speed are its new level."
    if since:
        message += f" Its nights from {since} on count again."
    ruling = Ruling(action="accept-level", subject=target, date=ledger.today, since=since, reason=reason)
    return _rule(ledger, [ruling], [message])


def accept_unread(ledger: Ledger, reason: str, run: int | None) -> CommandResult:
    """One run, or all that GitHub no longer has: the runs that it deleted and the logs that it lacks."""
    records = ledger.assess().records
    without_logs = completeness.with_unread_logs(records)
    if run:
        attempts: list[Run | ListedAttempt] = [*without_logs, *completeness.unread(records)]
        subjects = [completeness.attempt_subject(each) for each in attempts if each.run == run]
    else:
        subjects = [completeness.lost_subject(each) for each in completeness.lost(records)]
        subjects += map(completeness.attempt_subject, without_logs)
    if not subjects:
        raise LedgerError(
            "There is nothing of that kind to accept. See what is unknown with: fuzz-ledger status --sync"
        )
    rulings = [Ruling(action="accept", subject=subject, date=ledger.today, reason=reason) for subject in subjects]
    return _rule(ledger, rulings, [f"Accepted without reading: {subject}" for subject in subjects])
