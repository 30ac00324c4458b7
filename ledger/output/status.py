"""The verdict, for `status`, `sync` and `gate`."""

from collections.abc import Sequence

from ledger.model import output
from ledger.model.evidence import UnreadStep
from ledger.output import findings, health, rounds
from ledger.output.nights import Calendar
from ledger.output.strips import miss_lines, strip_lines
from ledger.output.texts import Texts
from ledger.output.unreadable import settings_table, unreadable_lines
from ledger.output.warnings import MAKE_A_KEY, lacks_a_key
from ledger.output.words.criteria import ANSWERS, explain_all
from ledger.output.words.findings import next_step
from ledger.output.words.nights import clock_event
from ledger.output.words.release import notes
from ledger.output.words.unknowns import SYNC, unknown_words
from ledger.rules import completeness
from ledger.rules.clock import read_clock
from ledger.rules.clock_events import events
from ledger.rules.criteria import ClockResult
from ledger.rules.health import Problem
from ledger.rules.unknowns import StepsUnread
from ledger.rules.verdict import Answer, Verdict
from ledger.text import plural

MOST_LINES = 6
MOST_DETAILS = 20
_ADVICE = {
    Answer.MET: "The release may go ahead.",
    Answer.NOT_MET: "Do not release yet.",
    Answer.CANNOT_TELL: "Do not release on this evidence.",
}


def headline(verdict: Verdict) -> str:
    explained = explain_all(verdict)
    first = next((each for each in explained if not each.met), explained[0])
    return f"{ANSWERS[verdict.answer]}  {first.name}: {first.summary}"


def next_command(verdict: Verdict, *, unsaved: bool = False) -> str:
    assessment = verdict.assessment
    if verdict.unknowns:
        return next(filter(None, (unknown_words(each).remedy for each in verdict.unknowns)), SYNC)
    if lacks_a_key(assessment) and any(finding.restricted for finding in assessment.findings.values()):
        return MAKE_A_KEY
    if blocking := [finding for finding in verdict.blocking if finding.blocks]:
        undecided = [finding for finding in blocking if finding.state != "verifying"]
        return next_step((undecided or blocking)[0])
    for result, explained in zip(verdict.criteria, explain_all(verdict), strict=True):
        if isinstance(result, ClockResult) and result.clock.state == "running" and not result.stalls:
            continue
        if not result.met:
            return explained.remedy
    if not verdict.met:
        return f"{SYNC}   (after the next run)"
    if unsaved:
        return f"{SYNC}   (to save what was fetched)"
    return "fuzz-ledger gate"


def _unread_steps(verdict: Verdict) -> list[tuple[str, UnreadStep]]:
    return [step for unknown in verdict.unknowns if isinstance(unknown, StepsUnread) for step in unknown.steps]


def _release_as_json(verdict: Verdict) -> output.Release | None:
    release = verdict.release
    if not release or release.unpublished:
        return None
    return output.Release(commit=release.commit, last_fuzzed=release.last_fuzzed, never_fuzzed=release.never_fuzzed)


def as_json(verdict: Verdict, texts: Texts, warnings: Sequence[str]) -> output.Status:
    assessment = verdict.assessment
    clock = verdict.clock
    records = assessment.records
    targets = {}
    for name, count in clock.targets.items():
        by_exit_status = records.targets[name].by_exit_status
        targets[name] = output.Target(clean_nights=count.nights, proof="exit status" if by_exit_status else "output")
    return output.Status(
        met=verdict.met,
        clock=output.Clock(
            state=clock.state,
            since=clock.since,
            clean_nights=clock.nights,
            required=clock.required,
            earliest=clock.earliest,
        ),
        targets=targets,
        findings=findings.all_as_json(list(assessment.findings.values()), texts),
        rounds=[rounds.as_json(each) for each in records.rounds],
        criteria=[
            output.Criterion(
                name=each.name, met=each.met, summary=each.summary, details=each.details, remedy=each.remedy
            )
            for each in explain_all(verdict)
        ],
        unknown=[unknown_words(each).what for each in verdict.unknowns],
        warnings=list(warnings),
        unreadable=[
            output.Unreadable(workflow=workflow, job=step.job, step=step.step, settings=settings_table(step))
            for workflow, step in _unread_steps(verdict)
        ],
        next=next_command(verdict),
        release=_release_as_json(verdict),
        notes=notes(verdict),
    )


def _capped(lines: list[str], most: int | None, where_the_rest_is: str) -> list[str]:
    if most is None or len(lines) <= most:
        return lines
    return [*lines[: most - 1], f"  ... {len(lines) - most + 1} more: {where_the_rest_is}"]


def unknown_lines(verdict: Verdict) -> list[str]:
    lines = []
    for what, remedy in map(unknown_words, verdict.unknowns):
        lines.append(f"Unknown: {what}")
        if remedy:
            lines.append(f"  To settle it: {remedy}")
    return lines + unreadable_lines(_unread_steps(verdict))


def _clock_lines(verdict: Verdict) -> list[str]:
    assessment = verdict.assessment
    records = assessment.records
    if not assessment.clock.targets or not records.settings.weeks:
        return []
    day = assessment.known_until
    clock = assessment.clock
    if day != assessment.today:
        clock = read_clock(records, assessment.findings.values(), day)
    earliest = clock.earliest or f"{clock.required} nights after every blocking finding is fixed or waived"
    latest = events(records, assessment.findings.values(), day, 1)
    return [f"Earliest release: {earliest}", *(f"Clock: {event.date}, {clock_event(event)}" for event in latest)]


def _night_lines(verdict: Verdict, texts: Texts, nights: int | None) -> list[str]:
    assessment = verdict.assessment
    active = assessment.records.active.values()
    if not active:
        return []
    age = (assessment.today - min(target.first for target in active)).days + 1
    whole_count = max(assessment.clock.required + 1, 7)
    calendar = Calendar(texts.ledger, assessment, nights or max(14, min(age, whole_count, 43)))
    strips = dict(calendar.strips())
    lines = ["", *strip_lines(assessment, calendar, strips)]
    if misses := miss_lines(strips):
        shown = _capped(misses, None if nights else MOST_LINES, f"fuzz-ledger status --nights {whole_count}")
        lines += ["", "Nights that did not count", *shown]
    return lines


def _finding_lines(verdict: Verdict, texts: Texts, *, in_full: bool) -> list[str]:
    lines = []
    if blocking := verdict.assessment.blocking:
        shown = blocking if in_full else blocking[: MOST_LINES - 1]
        texts.load(shown)
        lines += ["", f"Blocking: {plural(len(blocking), 'finding')}"]
        lines += (f"  {text}" for finding in shown for text in findings.summary(finding, texts))
        if len(shown) < len(blocking):
            lines.append("  ... all of them: fuzz-ledger list --blocking")
    if fixed := [finding for finding in verdict.assessment.findings.values() if finding.state == "fixed"]:
        replayed = sum(finding.replayed for finding in fixed)
        lines += [
            "",
            f"Fixed: {plural(len(fixed), 'finding')}; {replayed:,} replayed, {len(fixed) - replayed:,} not replayed",
        ]
    return lines


def _round_lines(verdict: Verdict, texts: Texts) -> list[str]:
    every = verdict.assessment.records.rounds
    if not every:
        return []
    uncovered = rounds.uncovered_lines(texts.ledger, every[-1], 5)
    if not uncovered:
        return []
    return ["", f"Round {every[-1].name}", *(f"  {text}" for text in uncovered)]


def _warning_lines(warnings: Sequence[str]) -> list[str]:
    return [f"Warning: {text}" for text in warnings]


def screen(
    verdict: Verdict,
    texts: Texts,
    warnings: Sequence[str],
    nights: int | None = None,
    problems: Sequence[Problem] | None = None,
) -> list[str]:
    """`nights` asks for that many, and for every line rather than the first few."""
    assessment = verdict.assessment
    has_unsaved = texts.ledger.query.has_unsaved()
    lines = [headline(verdict)]
    for each in explain_all(verdict):
        if each.name in ("campaign", "identity") and not lines[0].endswith(each.summary):
            lines.append(f"  {each.name}: {'met' if each.met else 'not met'}; {each.summary}")
    lines += _clock_lines(verdict)
    if reach := completeness.reach(assessment.records):
        lines.append(f"Evidence reaches {min(reach, assessment.today)}")
        if has_unsaved:
            lines[-1] += "; part of it is fetched but not saved"
    if problems is not None and assessment.records.active:
        lines.append(health.status_line(problems))
    lines += _night_lines(verdict, texts, nights)
    lines += _finding_lines(verdict, texts, in_full=bool(nights))
    lines += _round_lines(verdict, texts)
    lines.append("")
    lines += unknown_lines(verdict)
    return [*lines, *_warning_lines(warnings), f"Next: {next_command(verdict, unsaved=has_unsaved)}"]


def gate_report(verdict: Verdict, warnings: Sequence[str]) -> list[str]:
    lines = [f"{ANSWERS[verdict.answer]}  {_ADVICE[verdict.answer]}"]
    for each in explain_all(verdict):
        lines.append(f"  {'pass' if each.met else 'FAIL'}  {each.name}: {each.summary}")
        most = MOST_DETAILS if each.name == "findings" else None
        details = _capped([f"  {text}" for text in each.details], most, "fuzz-ledger list --blocking")
        lines += (f"      {text}" for text in details)
        if each.remedy:
            lines.append(f"        To change that: {each.remedy}")
    return [*lines, *notes(verdict), *unknown_lines(verdict), *_warning_lines(warnings)]


def after_sync(verdict: Verdict, warnings: Sequence[str], *, saved: bool) -> list[str]:
    step = next_command(verdict)
    if saved and not verdict.unknowns:
        step = "fuzz-ledger render, then commit"
    return [headline(verdict), *unknown_lines(verdict), *_warning_lines(warnings), f"Next: {step}"]
