"""Builds index.html and badge.svg. Both are for publishing, so neither shows anything restricted."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from ledger.commands.gate import Verdict, overview
from ledger.model.base import WAIVERS
from ledger.output import nights, rounds
from ledger.output.events import clock_event, timeline
from ledger.output.report import charts
from ledger.output.status import word
from ledger.output.texts import Texts
from ledger.rules import clock, criteria
from ledger.rules.stints import in_words
from ledger.store import files
from ledger.store.ledger import Ledger
from ledger.text import duration, printable

MOST_NIGHTS, FEWEST_NIGHTS = 56, 14
SYMBOLS = {"#": "\u2713", "X": "\u2715", ".": "\u00b7", "_": "", " ": ""}
STYLES = {
    "#": "clean",
    "=": "covered",
    "X": "crash",
    "w": "waived",
    "?": "unknown",
    "_": "blank",
    " ": "blank",
    ".": "unknown",
}


def _badge(verdict: Verdict) -> tuple[str, str]:
    state = verdict.standing.clock
    if verdict.doubts:
        return "unknown", "#59636e"
    if verdict.met:
        return "met", "#1a7f37"
    if blocking := verdict.standing.blocking:
        return f"{len(blocking)} blocking", "#cf222e"
    return f"{state.nights}/{state.required} nights" if state.targets and state.state != "met" else "not met", "#9a6700"


def _text(value: object) -> object:
    return printable(value) if type(value) is str else value


def write_report(ledger: Ledger, out: Path) -> list[Path]:
    standing, texts = ledger.standing(), Texts(ledger, reveal=False)
    verdict, records = overview(ledger, standing), standing.records
    first = min((target.first for target in records.active.values()), default=standing.today)
    calendar = nights.calendar(standing, max(FEWEST_NIGHTS, min((standing.today - first).days + 1, MOST_NIGHTS)))
    # Those that need attention come first, however many targets there are.
    order = sorted(
        calendar,
        key=lambda name: (standing.clock.targets[name].nights, -sum(cell.missed for cell in calendar[name]), name),
    )
    findings = [each for each in reversed(standing.findings.values()) if each.state != "duplicate"]
    wanted, commit = records.settings.criteria.campaign, criteria.latest_campaign(standing)
    environment = Environment(
        loader=PackageLoader("ledger.output.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_text,
    )
    environment.tests["web"] = lambda url: url.startswith(("https://", "http://"))
    marks = {cell.mark for cells in calendar.values() for cell in cells}
    page = environment.get_template("index.html").render(
        name=records.settings.repo or ledger.workspace.root.name,
        verdict=verdict,
        word=word(verdict).capitalize(),
        standing=standing,
        calendar={name: calendar[name] for name in order},
        legend={mark: meaning for mark, meaning in nights.LEGEND.items() if mark in marks and mark != nights.TONIGHT},
        symbols=SYMBOLS,
        styles=STYLES,
        groups={
            "Blocking": [each for each in findings if each.blocks],
            "Fixed": [each for each in findings if each.state == "fixed"],
            "Waived": [each for each in findings if each.state in WAIVERS],
        },
        texts=texts,
        timeline=lambda finding: timeline(finding, texts.file(finding)),
        events=[
            (event.date, clock_event(event))
            for event in reversed(clock.events(records, standing.findings.values(), standing.today, 20))
        ]
        if calendar
        else [],
        trends=charts.trends(ledger.rows()[1], list(calendar)),
        chart=charts,
        commit=commit,
        approvals=criteria.approvals(standing, wanted, commit, [*records.stints, *ledger.stints(commit)], {})
        if wanted and commit
        else [],
        stints=sorted(records.stints, key=lambda stint: stint.ended, reverse=True)[:100],
        in_words=in_words,
        rounds=rounds.table(records.rounds),
        duration=duration,
    )
    message, colour = _badge(verdict)
    badge = environment.get_template("badge.svg").render(message=message, colour=colour, width=len(message) * 7 + 12)
    contents = {out / "index.html": page.encode(), out / "badge.svg": badge.encode()}
    files.write_all(contents)
    return list(contents)
