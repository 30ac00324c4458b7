"""Each finding's state, derived from decisions and evidence. Rules 9 to 13."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

from ledger.model.base import WAIVERS
from ledger.model.decisions import Decision
from ledger.model.questions import Question
from ledger.rules.family import Family, Member, agreed_introduced
from ledger.rules.fixes import judge_fix
from ledger.rules.inquiry import Evidence
from ledger.rules.records import Finding
from ledger.rules.waivers import first_uncovered


@dataclass(frozen=True, slots=True)
class Judgement:
    original: Finding
    duplicates: list[Finding]
    questions: list[Question]


def _named_targets(evidence: Evidence, family: Family) -> list[str]:
    return [evidence.rulings.name(name) for member in family.members if member.file for name in member.file.targets]


def targets_of(evidence: Evidence, family: Family) -> tuple[str, ...]:
    names = [*_named_targets(evidence, family), *(sighting.target for sighting in family.sightings)]
    return tuple(dict.fromkeys(names))


def _undecided(evidence: Evidence, member: Member, own: Family, whole: Family) -> Finding:
    """`own` is what counts towards this finding: the whole family for its original, and for a duplicate only itself."""
    finding = Finding(
        id=member.id,
        kind=member.kind,
        targets=targets_of(evidence, own),
        found=own.found,
        restricted=evidence.restriction.covers(member, whole),
    )
    if member.file and member.file.introduced:
        finding.introduced = agreed_introduced(each.file for each in own.members)
    return finding


def _by_decision(evidence: Evidence, family: Family, finding: Finding) -> tuple[Finding, list[Question]]:
    decision = family.original.decision
    questions: list[Question] = []
    if decision and decision.names_a_fix:
        return judge_fix(evidence, family, finding, decision)
    for waiver in WAIVERS:
        if not decision or decision.action != waiver:
            continue
        named = set(_named_targets(evidence, family))
        uncovered = first_uncovered(family, decision, named, evidence.contested, evidence.graph, questions)
        if uncovered:
            sighting, difference = uncovered
            return replace(finding, blocker=difference, comeback=sighting.key, comeback_on=sighting.date), questions
        return replace(finding, state=waiver, blocker=None, until=decision.until), questions
    return finding, questions


def closing_pulls(evidence: Evidence, family: Family) -> list[str]:
    """Merged pull requests that closed its issue, newest first, but for those that a decision has dealt with."""
    numbers = {link.closed_by for link in evidence.issues.get(family.original.id, ()) if link.closed_by}
    dealt_with = {fix for decision in family.original.as_file().decision for fix in decision.fixes}
    return [f"#{number}" for number in sorted(numbers, reverse=True) if f"#{number}" not in dealt_with]


def _awaits_a_fix(evidence: Evidence, finding: Finding) -> bool:
    """Findings are judged without today's date, so the latest night tells whether a waiver has lapsed."""
    has_lapsed = bool(finding.until and evidence.runs and evidence.runs[-1].night > finding.until)
    return has_lapsed or finding.lacks_a_fix


def judge(evidence: Evidence, family: Family) -> Judgement:
    undecided = _undecided(evidence, family.original, family, family)
    finding, questions = _by_decision(evidence, family, undecided)
    if family.original.id in evidence.issues:
        for pull in closing_pulls(evidence, family):
            if finding.until:
                # Any further night may be the one that it lapses by.
                finding.last_needed = date.max
            if not _awaits_a_fix(evidence, finding):
                break
            finding, more = judge_fix(evidence, family, undecided, Decision(action="fix", fixes=(pull,)))
            questions += more
    finding.has_questions = bool(questions)
    duplicates = []
    for member in family.duplicates:
        duplicate = _undecided(evidence, member, Family(member), family)
        duplicates.append(replace(duplicate, state="duplicate", blocker=None, duplicate_of=finding.id))
    return Judgement(finding, duplicates, questions)


def stricter(judgements: list[Judgement]) -> Judgement:
    """Rule 21: of two branches' histories of decisions, the one that blocks.

    Failing that, the one that restarts the clock later, and then the one whose waiver lapses sooner.
    """

    def severity(judgement: Judgement) -> tuple[bool, date, timedelta]:
        finding = judgement.original
        lapses_sooner_by = date.max - (finding.until or date.max)
        return finding.blocks, finding.fixed or date.min, lapses_sooner_by

    if len(judgements) == 1:
        return judgements[0]
    chosen = max(judgements, key=severity)
    questions = [question for judgement in judgements for question in judgement.questions]
    return Judgement(replace(chosen.original, has_questions=bool(questions)), chosen.duplicates, questions)
