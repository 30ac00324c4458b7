"""Findings as JSON, as a table and one at a time."""

from collections.abc import Sequence

from ledger.model import output
from ledger.output.texts import WITHHELD, Texts
from ledger.output.words.findings import next_step, range_words, replay_words, timeline, why_it_blocks
from ledger.rules.records import Blocker, Finding, Sighting
from ledger.text import one_line, plural, some

MOST_SIGHTINGS = 30


def as_json(finding: Finding, texts: Texts) -> output.Finding:
    return output.Finding(
        id=finding.id,
        state=finding.state,
        kind=finding.kind,
        targets=list(finding.targets),
        runs=list(dict.fromkeys(sighting.run for sighting in texts.sightings(finding) if sighting.run)),
        title=texts.title(finding, public=True),
        restricted=finding.restricted,
        found=finding.found,
        fixes=list(finding.fixes),
        fixed=finding.fixed,
        duplicate_of=finding.duplicate_of,
        replayed=finding.replayed,
        introduced=finding.introduced,
        waits_for=why_it_blocks(finding) if finding.blocks else None,
    )


def all_as_json(findings: Sequence[Finding], texts: Texts) -> list[output.Finding]:
    texts.load(findings)
    return [as_json(finding, texts) for finding in findings]


def state_words(finding: Finding) -> str:
    """Wherever a fix is shown, it says whether it was replayed."""
    if finding.replayed:
        return "fixed, replayed"
    if finding.state == "fixed":
        return "fixed, not replayed"
    return finding.state


def summary(finding: Finding, texts: Texts) -> list[str]:
    lines = [f"{finding.id}  {state_words(finding)}  {texts.headline(finding)}"]
    if finding.blocks and finding.blocker != Blocker.UNDECIDED:
        lines.append(f"  {why_it_blocks(finding)}")
    return lines


def table(findings: Sequence[Finding], texts: Texts) -> str:
    from tabulate import tabulate  # `status` imports this module and has no table.

    if not findings:
        return "No findings."
    texts.load(findings)
    rows = [
        (
            each.id,
            state_words(each),
            each.kind,
            one_line(some(each.targets, 2), 40),
            each.found or "",
            len(texts.sightings(each)),
            one_line(texts.headline(each), 70),
        )
        for each in findings
    ]
    return tabulate(rows, ("id", "state", "kind", "targets", "found", "seen", "title"), disable_numparse=True)


def _sighting_as_json(sighting: Sighting) -> output.Sighting:
    return output.Sighting(
        key=sighting.key,
        date=sighting.date,
        target=sighting.target,
        source=sighting.source,
        commit=sighting.commit,
        run=sighting.run,
        job=sighting.job or None,
        url=sighting.url or None,
    )


def in_full(finding: Finding, texts: Texts) -> output.Shown:
    file = texts.file(finding)
    details = texts.details(finding)
    sightings = texts.sightings(finding)
    where = texts.range(finding)
    input_name = None
    reproduce = None
    if path := texts.input(finding):
        input_name = texts.ledger.workspace.name(path)
        reproduce = texts.reproduce(finding, input_name)
    issue = file.issue
    if not issue and (number := texts.ledger.query.issue_numbers().get(finding.id)):
        issue = f"#{number}"
    return output.Shown(
        **as_json(finding, texts).model_dump(exclude={"title"}),
        title=texts.title(finding),
        severity=file.severity,
        issue=issue,
        labels=list(file.labels),
        seeds=list(file.seeds),
        excerpt=(details and details.excerpt) or None,
        input=input_name,
        reproduce=reproduce,
        notes=texts.notes(finding),
        sightings=list(map(_sighting_as_json, sightings)),
        history=[f"{day or 'no date   '}  {what}" for day, what in timeline(finding, file, sightings)],
        replay=replay_words(finding, file),
        last_clean=where.last_clean,
        first_crash=where.first_crash,
        compare=where.compare,
    )


def _facts(finding: Finding, shown: output.Shown, texts: Texts) -> dict[str, str | None]:
    state: str = shown.state
    if finding.blocks:
        state += f" ({why_it_blocks(finding)})"
    elif finding.duplicate_of:
        state += f" of {finding.duplicate_of}"
    restriction = None
    input_name = shown.input
    if texts.hidden(finding):
        restriction = WITHHELD
    elif finding.restricted:
        restriction = f"yes; to publish it: fuzz-ledger disclose {finding.id}"
    if not input_name and not texts.hidden(finding) and not shown.seeds:
        input_name = "none on this machine"
    return {
        "State": state,
        "Replay": shown.replay,
        "Kind": shown.kind,
        "Targets": ", ".join(shown.targets),
        "Severity": shown.severity,
        "Issue": shown.issue,
        "Labels": ", ".join(shown.labels),
        "Seeds": some(shown.seeds, 12),
        "Restricted": restriction,
        "Began": range_words(finding, texts.range(finding)),
        "Compare": shown.compare,
        "Input": input_name,
        "Reproduce": shown.reproduce,
    }


def _sighting_lines(sightings: list[output.Sighting]) -> list[str]:
    lines = []
    for each in sightings:
        source = each.url or f"{each.source} ({each.key})"
        lines.append(f"{each.date}  {each.target}  {(each.commit or '')[:12]}  {source}")
    if len(lines) > MOST_SIGHTINGS:
        return [*lines[:10], f"... {len(lines) - 20} more, with --json ...", *lines[-10:]]
    return lines


def page(finding: Finding, texts: Texts) -> list[str]:
    shown = in_full(finding, texts)
    lines = [f"{shown.id}: {texts.headline(finding)}", ""]
    lines += (f"{label + ':':12}{value}" for label, value in _facts(finding, shown, texts).items() if value)
    parts = {
        plural(len(shown.sightings), "sighting"): _sighting_lines(shown.sightings),
        "Crash": (shown.excerpt or "").splitlines(),
        "Notes": (shown.notes or "").splitlines(),
        "History": shown.history,
    }
    for heading, body in parts.items():
        if body:
            lines += ["", heading, *(f"  {text}" for text in body)]
    if finding.blocks:
        lines += ["", f"Next: {next_step(finding)}"]
    return lines
