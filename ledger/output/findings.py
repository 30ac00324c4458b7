"""Findings as JSON, as a table and one at a time."""

from collections.abc import Iterable

from ledger.model import output
from ledger.output.events import timeline
from ledger.output.texts import WITHHELD, Texts
from ledger.rules.criteria import next_step, why_it_blocks
from ledger.rules.findings import Finding
from ledger.rules.links import closed_by, issue_numbers
from ledger.rules.standing import Standing
from ledger.text import one_line, plural, some


def as_json(finding: Finding, texts: Texts) -> output.Finding:
    decision = finding.decision
    return output.Finding(
        id=finding.id,
        state=finding.state,
        kind=finding.kind,
        targets=finding.targets,
        runs=finding.runs,
        title=None if finding.restricted else texts.title(finding),
        restricted=finding.restricted,
        found=finding.found,
        fixes=list(decision.fixes) if decision else [],
        fixed=finding.proof.date if finding.proof else None,
        duplicate_of=decision.original if decision and finding.state == "duplicate" else None,
    )


def command_for(standing: Standing, finding: Finding) -> str:
    pull = closed_by(standing, finding) if finding.state != "verifying" else None
    return f"fuzz-ledger close {finding.id} --fix '{pull}' --test PATH" if pull else next_step(finding)


def summary(finding: Finding, texts: Texts) -> list[str]:
    line = f"{finding.id}  {finding.state}  {texts.headline(finding)}"
    return (
        [line, f"  {why_it_blocks(finding)}"]
        if finding.blocks and (finding.state != "open" or finding.comeback)
        else [line]
    )


def table(findings: Iterable[Finding], texts: Texts) -> str:
    from tabulate import tabulate  # `status` imports this module and has no table.

    rows = [
        (
            each.id,
            each.state,
            each.kind,
            one_line(some(each.targets, 2), 40),
            each.found or "",
            len(each.sightings),
            one_line(texts.headline(each), 70),
        )
        for each in findings
    ]
    return (
        tabulate(rows, ("id", "state", "kind", "targets", "found", "seen", "title"), disable_numparse=True)
        if rows
        else "No findings."
    )


def in_full(standing: Standing, finding: Finding, texts: Texts) -> output.Shown:
    file, details, path = texts.file(finding), texts.details(finding), texts.input(finding)
    name, number = texts.ledger.workspace.name(path) if path else None, issue_numbers(standing).get(finding.id)
    return output.Shown(
        **as_json(finding, texts).model_dump(exclude={"title"}),
        title=texts.title(finding),
        severity=file.severity,
        issue=file.issue or (f"#{number}" if number else None),
        labels=list(file.labels),
        seeds=list(file.seeds),
        excerpt=details.excerpt or None if details else None,
        input=name,
        reproduce=texts.reproduce(finding, name) if name else None,
        notes=texts.notes(finding),
        sightings=[
            output.Sighting(
                key=each.key,
                date=each.date,
                target=each.target,
                source=each.source,
                commit=each.commit,
                run=each.run,
                job=each.job or None,
                url=each.url or None,
            )
            for each in finding.sightings
        ],
        history=[f"{day or 'no date   '}  {what}" for day, what in timeline(finding, file)],
    )


def page(standing: Standing, finding: Finding, texts: Texts) -> list[str]:
    shown = in_full(standing, finding, texts)
    restriction = WITHHELD if texts.hidden(finding) else f"yes; to publish it: fuzz-ledger disclose {finding.id}"
    facts = {
        "State": shown.state
        + (
            f" ({why_it_blocks(finding)})"
            if finding.blocks
            else f" of {shown.duplicate_of}"
            if shown.duplicate_of
            else ""
        ),
        "Kind": shown.kind,
        "Targets": ", ".join(shown.targets),
        "Severity": shown.severity,
        "Issue": shown.issue,
        "Labels": ", ".join(shown.labels),
        "Seeds": some(shown.seeds, 12),
        "Restricted": restriction if shown.restricted else None,
        "Input": shown.input or (None if texts.hidden(finding) or shown.seeds else "none saved on this machine"),
        "Reproduce": shown.reproduce,
    }
    lines = [
        f"{shown.id}: {texts.headline(finding)}",
        "",
        *(f"{key + ':':12}{value}" for key, value in facts.items() if value),
    ]
    seen = [
        f"{each.date}  {each.target}  {(each.commit or '')[:12]}  {each.url or f'{each.source} ({each.key})'}"
        for each in shown.sightings
    ]
    seen = seen if len(seen) <= 30 else [*seen[:10], f"... {len(seen) - 20} more, with --json ...", *seen[-10:]]
    parts = {
        plural(len(shown.sightings), "sighting"): seen,
        "Crash": (shown.excerpt or "").splitlines(),
        "Notes": (shown.notes or "").splitlines(),
        "History": shown.history,
    }
    for heading, body in parts.items():
        lines += ["", heading, *(f"  {text}" for text in body)] if body else []
    return [*lines, "", f"Next: {command_for(standing, finding)}"] if finding.blocks else lines
