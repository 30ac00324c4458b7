"""Builds index.html and badge.svg."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cache, partial
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from ledger.output import health, rounds
from ledger.output.report import calendars, effort
from ledger.output.report.answer import first_screen, known_clock
from ledger.output.texts import Texts
from ledger.output.words import criteria as criteria_words
from ledger.output.words import findings as finding_words
from ledger.output.words.nights import clock_event
from ledger.rules.clock_events import events
from ledger.rules.criteria import CampaignResult, ClockResult
from ledger.rules.health import Problem
from ledger.rules.records import Finding
from ledger.rules.verdict import Verdict
from ledger.text import duration, plural, printable, some

MOST_BYTES = 1_000_000
MOST_EVENTS = 12
MOST_CAMPAIGN_RUNS = 100


class Room(NamedTuple):
    """How much of each thing the page shows."""

    nights: int  # In the calendar of targets.
    stories: int  # Findings with their title and history. The others get a line.
    problems: int
    findings: int | None = None


# The first with which the page is small enough is used.
_ROOMS = (Room(42, 400, 60), Room(35, 100, 30), Room(29, 30, 15), Room(14, 20, 10, 4000), Room(7, 10, 10, 1000))


def _as_text(value: object) -> object:
    """Escaping does not deal with control characters or direction overrides. Markup is ours, and left alone."""
    if type(value) is str:
        return printable(value)
    return value


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("ledger.output.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_as_text,
    )
    environment.tests["web"] = lambda url: bool(url) and url.startswith(("https://", "http://"))
    environment.filters.update(duration=duration, plural=plural, some=some, number="{:,}".format)
    environment.globals.update(health=health, words=finding_words, criteria_words=criteria_words)
    return environment


def _linked(findings: Collection[str], text: str) -> Markup:
    """The text, with each id of a finding on this page as a link to it."""
    parts = []
    for part in re.split(r"([\w-]+)", printable(text)):
        if part in findings:
            parts.append(Markup('<a href="#finding-{0}">{0}</a>').format(part))
        else:
            parts.append(escape(part))
    return Markup("").join(parts)


def _by_year(findings: Sequence[Finding]) -> dict[str, list[Finding]]:
    years = defaultdict(list)
    for finding in findings:
        years[str(finding.found.year) if finding.found else "Undated"].append(finding)
    return years


def _findings(verdict: Verdict, texts: Texts, room: Room) -> dict[str, object]:
    newest_first = [finding for finding in reversed(verdict.assessment.findings.values()) if not finding.duplicate_of]
    every = sorted(newest_first, key=lambda finding: not finding.blocks)
    shown = every[: room.findings]
    with_story = shown[: room.stories]
    on_page = {finding.id for finding in shown}
    texts.load(with_story)
    return {
        "blocking": [finding for finding in shown if finding.blocks],
        "settled": _by_year([finding for finding in shown if not finding.blocks]),
        "with_story": {finding.id for finding in with_story},
        "left_out": len(every) - len(shown),
        "on_page": on_page,
        "linked": partial(_linked, on_page),
    }


def page(verdict: Verdict, problems: Sequence[Problem], texts: Texts) -> bytes:
    ledger = texts.ledger
    assessment = verdict.assessment
    records = assessment.records
    happened = []
    if records.active and records.settings.weeks:
        happened = events(records, assessment.findings.values(), assessment.known_until, MOST_EVENTS)
    campaign_runs = sorted(ledger.query.campaign_runs(), key=lambda run: run.ended, reverse=True)
    fixed_parts = {
        "name": records.settings.repo or ledger.workspace.root.name,
        "verdict": verdict,
        "today": assessment.today,
        "top": first_screen(verdict),
        "texts": texts,
        "problems": problems,
        "events": [(event.date, clock_event(event)) for event in reversed(happened)],
        "months": calendars.months(ledger),
        "efforts": effort.efforts(ledger, problems),
        "chart": effort,
        "campaign": next((result for result in verdict.criteria if isinstance(result, CampaignResult)), None),
        "campaign_runs": campaign_runs[:MOST_CAMPAIGN_RUNS],
        "rounds": rounds.table(records.rounds),
    }
    template = _templates().get_template("index.html")
    clock = known_clock(verdict)
    content = b""
    for room in _ROOMS:
        recent = calendars.recent(ledger, clock, room.nights)
        content = template.render(**fixed_parts, **_findings(verdict, texts, room), room=room, recent=recent).encode()
        if len(content) < MOST_BYTES:
            break
    return content


def _badge_words(verdict: Verdict) -> tuple[str, str]:
    """Its message and its colour."""
    if verdict.unknowns:
        return "unknown", "#59636e"
    if verdict.met:
        return "met", "#1a7f37"
    if blocking := verdict.assessment.blocking:
        return f"{len(blocking)} blocking", "#cf222e"
    for result in verdict.criteria:
        if isinstance(result, ClockResult) and result.clock.targets and not result.met:
            return f"{result.clock.nights}/{result.clock.required} nights", "#9a6700"
    return "not met", "#9a6700"


def badge(verdict: Verdict) -> bytes:
    message, colour = _badge_words(verdict)
    width = len(message) * 7 + 12
    return _templates().get_template("badge.svg").render(message=message, colour=colour, width=width).encode()
