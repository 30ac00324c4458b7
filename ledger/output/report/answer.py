"""The first screen: can we ship, what blocks, what to do next, and when at the earliest."""

from dataclasses import dataclass

from ledger.output.status import next_command
from ledger.output.words.criteria import Explained, explain_all
from ledger.output.words.unknowns import unknown_words
from ledger.rules.clock import Clock, read_clock
from ledger.rules.criteria import ClockResult, FindingsResult
from ledger.rules.records import Finding
from ledger.rules.verdict import Answer, Verdict
from ledger.text import plural

_HEADINGS = {
    Answer.MET: "Ready to ship",
    Answer.NOT_MET: "Not ready to ship",
    Answer.CANNOT_TELL: "Cannot tell whether it is ready",
}
_STILL_NEEDED = {"campaign": "the campaign is approved", "identity": "a round reaches the required identity"}


@dataclass(frozen=True, slots=True)
class FirstScreen:
    heading: str
    blocking: list[Finding]  # The one that the next step is about comes first.
    obstacles: list[str]  # Whatever else stands in the way.
    next_step: str
    earliest: str
    clock: Clock | None  # None for a project without one.
    criteria: list[Explained]


def known_clock(verdict: Verdict) -> Clock:
    """Nights that are merely not synced must not look like a reset."""
    assessment = verdict.assessment
    if assessment.known_until == assessment.today:
        return assessment.clock
    return read_clock(assessment.records, assessment.findings.values(), assessment.known_until)


def _clock_condition(verdict: Verdict, clock: Clock) -> str:
    assessment = verdict.assessment
    nights = plural(clock.required, "clean night")
    if clock.state == "stopped":
        return f"{nights} after the last blocking finding is fixed"
    if not clock.earliest:
        return f"{nights} after fuzzing starts"
    if assessment.known_until < assessment.today:
        if clock.earliest <= assessment.today:
            return "Now, if the nights that are not synced were clean"
        return f"{clock.earliest}, if the nights that are not synced and those to come are clean"
    return f"{clock.earliest}, if every night until then is clean"


def _earliest(verdict: Verdict, clock: Clock) -> str:
    """A date alone would mislead while another criterion is unmet."""
    if verdict.met:
        return "Now"
    unmet = [result for result in verdict.criteria if not result.met]
    conditions = [_STILL_NEEDED[result.name] for result in unmet if result.name in _STILL_NEEDED]
    if any(isinstance(result, ClockResult) for result in unmet):
        return ", and once ".join([_clock_condition(verdict, clock), *conditions])
    if any(isinstance(result, FindingsResult) for result in unmet):
        conditions.insert(0, "every blocking finding is fixed or waived")
    if verdict.unknowns:
        conditions.append("what is unknown is settled")
    return f"Once {' and '.join(conditions)}"


def first_screen(verdict: Verdict) -> FirstScreen:
    explained = explain_all(verdict)
    blocking = sorted(verdict.assessment.blocking, key=lambda finding: finding.state == "verifying")
    obstacles = [f"Unknown: {unknown_words(unknown).what}" for unknown in verdict.unknowns]
    for each in explained:
        # Blocking findings are named, and that they stop the clock goes without saying.
        if not each.met and not (blocking and each.name in ("clock", "findings")):
            obstacles.append(f"{each.name.capitalize()}: {each.summary}")
    clock = known_clock(verdict)
    has_clock = any(isinstance(result, ClockResult) for result in verdict.criteria)
    return FirstScreen(
        heading=_HEADINGS[verdict.answer],
        blocking=blocking,
        obstacles=obstacles,
        next_step=next_command(verdict),
        earliest=_earliest(verdict, clock),
        clock=clock if has_clock else None,
        criteria=explained,
    )
