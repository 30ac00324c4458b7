"""The verdict, for `status` and `gate`."""

import textwrap
from collections import defaultdict
from datetime import date, timedelta

from ledger.commands.gate import Verdict
from ledger.model import output
from ledger.output import findings, rounds
from ledger.output.events import clock_event
from ledger.output.nights import LEGEND, Cell, calendar
from ledger.output.texts import Texts
from ledger.output.unreadable import merged, settings_for, unreadable_lines
from ledger.rules import clock, coverage
from ledger.rules.standing import Standing
from ledger.text import one_line, plural, some

WIDTH, MOST_ROWS, MOST_LINES = 100, 10, 6


def word(verdict: Verdict) -> str:
    return "CANNOT TELL" if verdict.doubts else "MET" if verdict.met else "NOT MET"


def headline(verdict: Verdict) -> str:
    return f"{word(verdict)}  {verdict.criteria[0].name}: {verdict.criteria[0].summary}"


def next_command(verdict: Verdict, *, unsaved: bool) -> str | None:
    standing = verdict.standing
    needy = [finding for finding in standing.blocking if finding.state != "verifying"] or standing.blocking
    remedies = [doubt.remedy for doubt in verdict.doubts if doubt.remedy]
    remedies += ["fuzz-ledger sync"] if verdict.doubts else []
    remedies += [findings.command_for(standing, finding) for finding in needy[:1]]
    remedies += (
        ["add the lines above to findings/ledger.toml, then: fuzz-ledger sync"]
        if standing.records.history.unreadable
        else []
    )
    for criterion in (each for each in verdict.criteria if not each.met):
        running = criterion.name == "clock" and standing.clock.state == "running"
        remedies.append("fuzz-ledger sync   (after the next run)" if running else criterion.remedy)
    remedies += ["fuzz-ledger sync   (to save what was fetched)"] if unsaved else []
    return next(iter(remedies), "fuzz-ledger gate")


def as_json(verdict: Verdict, texts: Texts, warnings: list[str]) -> output.Status:
    standing = verdict.standing
    state, records = standing.clock, standing.records
    return output.Status(
        met=verdict.met,
        clock=output.Clock(
            state=state.state,
            since=state.since,
            clean_nights=state.nights,
            required=state.required,
            earliest=state.earliest,
        ),
        targets={
            name: output.Target(
                clean_nights=count.nights,
                proof="exit status" if records.history.targets[name].by_exit_status else "output",
            )
            for name, count in state.targets.items()
        },
        findings=[findings.as_json(finding, texts) for finding in standing.findings.values()],
        rounds=[rounds.as_json(each) for each in records.rounds],
        criteria=[
            output.Criterion(name=c.name, met=c.met, summary=c.summary, details=c.details, remedy=c.remedy)
            for c in verdict.criteria
        ],
        unknown=[doubt.what for doubt in verdict.doubts],
        warnings=[*verdict.notes, *warnings],
        unreadable=[
            output.Unreadable(workflow=u.workflow, job=u.job, step=u.step, settings=settings_for(u))
            for u in merged(records.history.unreadable)
        ],
        next=next_command(verdict, unsaved=False),
    )


def _capped(lines: list[str], most: int | None, rest: str) -> list[str]:
    return (
        lines
        if most is None or len(lines) <= most
        else [*lines[: most - 1], f"  ... {len(lines) - most + 1} more: {rest}"]
    )


def _strips(standing: Standing, rows: dict[str, list[Cell]]) -> list[str]:
    """With many targets, those whose nights are alike share a line."""
    groups: dict[tuple[str, int, str], list[str]] = defaultdict(list)
    for name, cells in rows.items():
        label = one_line(name, 60) + (
            " (by exit status)" if standing.records.history.targets[name].by_exit_status else ""
        )
        groups[
            "".join(cell.mark for cell in cells),
            standing.clock.targets[name].nights,
            name if len(rows) <= MOST_ROWS else "",
        ].append(label)
    cells = next(iter(rows.values()))
    first = f"{cells[0].night:%b %d}" if len(cells) > 12 else ""
    lines = [f"{first:{len(cells) - 6}}{cells[-1].night:%b %d}  nights"]
    for (strip, nights, _), names in sorted(groups.items(), key=lambda item: (item[0][1], -len(item[1]))):
        start = f"{strip}  {nights:>6}  "
        wrapped = textwrap.wrap(
            ", ".join(names), max(WIDTH - len(start), 30), break_long_words=False, break_on_hyphens=False
        ) or [""]
        lines += [start + wrapped[0], *(" " * len(start) + text for text in wrapped[1:])]
    used = {mark for strip, _, _ in groups for mark in strip}
    return [*lines, "  ".join(f"{mark} {meaning}" for mark, meaning in LEGEND.items() if mark in used)]


def _misses(rows: dict[str, list[Cell]]) -> list[str]:
    """Newest first, with nights in a row that failed alike on one line."""
    targets: dict[tuple[date, str], list[str]] = defaultdict(list)
    for name, cells in rows.items():
        for cell in (cell for cell in cells if cell.missed):
            targets[cell.night, cell.why].append(name)
    spans: dict[tuple[date, str, tuple[str, ...]], date] = {}
    for (night, why), names in sorted(targets.items()):
        spans[night, why, tuple(names)] = spans.pop((night - timedelta(days=1), why, tuple(names)), night)
    lines = []
    for (last, why, who), first in sorted(spans.items(), reverse=True):
        whom = "all targets" if len(who) == len(rows) > 1 else some(who, 3)
        lines.append(f"  {first}{f' to {last}' if last != first else ''}  {one_line(whom)}: {why}")
    return lines


def _doubts(verdict: Verdict) -> list[str]:
    return [
        f"Unknown: {doubt.what}" + (f"\n  To settle it: {doubt.remedy}" if doubt.remedy else "")
        for doubt in verdict.doubts
    ]


def screen(verdict: Verdict, texts: Texts, warnings: list[str], nights: int | None) -> list[str]:
    """`nights` asks for that many, and for every line rather than the first few."""
    standing, most = verdict.standing, None if nights else MOST_LINES
    state, records, others, lines = standing.clock, standing.records, verdict.criteria[1:], [headline(verdict)]
    lines += [
        f"  {each.name}: {'met' if each.met else 'not met'}; {each.summary}"
        for each in others
        if each.name != "findings"
    ]
    if state.targets:
        earliest = state.earliest or f"{state.required} nights after every blocking finding is fixed or waived"
        lines.append(f"Earliest release: {earliest}")
    lines += [
        f"Clock: {event.date}, {clock_event(event)}"
        for event in clock.events(records, standing.findings.values(), standing.today, 1)
        if state.targets
    ]
    if reach := coverage.reach(records):
        lines.append(
            f"Evidence reaches {min(reach, standing.today)}"
            + ("; part of it is fetched but not saved" if texts.ledger.has_unsaved else "")
        )
    lines += _doubts(verdict)
    if state.targets:
        age = (standing.today - min(target.first for target in records.active.values())).days + 1
        rows = calendar(standing, nights or max(14, min(age, state.required + 1, 43)))
        lines += ["", *_strips(standing, rows)]
        lines += (
            [
                "",
                "Nights that did not count",
                *_capped(misses, most, f"fuzz-ledger status --nights {state.required + 1}"),
            ]
            if (misses := _misses(rows))
            else []
        )
    if blocking := standing.blocking:
        listed = [f"  {text}" for finding in blocking[: most and most + 1] for text in findings.summary(finding, texts)]
        lines += [
            "",
            f"Blocking: {plural(len(blocking), 'finding')}",
            *(
                listed
                if most is None or len(listed) <= most
                else [*listed[: most - 1], "  ... all of them: fuzz-ledger list --blocking"]
            ),
        ]
    for latest in records.rounds[-1:]:
        lines += (
            ["", f"Round {latest.name}", *(f"  {text}" for text in left)]
            if (left := rounds.uncovered_lines(records, latest, 5))
            else []
        )
    lines += unreadable_lines(records.history.unreadable)
    return [
        *lines,
        "",
        *(f"Warning: {text}" for text in warnings),
        f"Next: {next_command(verdict, unsaved=texts.ledger.has_unsaved)}",
    ]


def gate_report(verdict: Verdict, warnings: list[str]) -> list[str]:
    lines = [
        f"{word(verdict)}  "
        + {"MET": "The release may go ahead.", "NOT MET": "Do not release yet."}.get(
            word(verdict), "Do not release on this evidence."
        )
    ]
    for criterion in verdict.criteria:
        lines.append(f"  {'pass' if criterion.met else 'FAIL'}  {criterion.name}: {criterion.summary}")
        details = _capped(
            [f"  {text}" for text in criterion.details],
            None if criterion.name == "campaign" else 20,
            "fuzz-ledger list --blocking",
        )
        lines += [f"      {text}" for text in details] + (
            [f"        To change that: {criterion.remedy}"] if criterion.remedy else []
        )
    return [*lines, *_doubts(verdict), *verdict.notes, *(f"Warning: {text}" for text in warnings)]


def after_sync(verdict: Verdict, warnings: list[str], *, saved: bool) -> list[str]:
    standing = verdict.standing
    step = "fuzz-ledger render, then commit" if saved and not verdict.doubts else next_command(verdict, unsaved=False)
    lines = [headline(verdict), *(f"Unknown: {doubt.what}" for doubt in standing.doubts)]
    lines += unreadable_lines(standing.records.history.unreadable)
    return [*lines, *(f"Warning: {text}" for text in warnings), f"Next: {step}"]
