"""The clock's history, and each finding's, in words."""

from collections.abc import Callable
from datetime import date

from ledger.model.decisions import Decision, FindingFile
from ledger.rules.clock import Event
from ledger.rules.findings import Finding
from ledger.text import plural, some

WAIVER_WORDS = {"upstream": "upstream's bug", "wontfix": "will not be fixed", "not-a-bug": "not a bug"}


def clock_event(event: Event, quoted: Callable[[str], str] = str) -> str:
    names = some(map(quoted, event.subjects))
    return {
        "started": "started with the first clean night",
        "joined": f"{names} joined, counting from 0",
        "stopped": f"stopped by {names}",
        "restarted": f"restarted once {names} {'was' if len(event.subjects) == 1 else 'were'} proved fixed",
        "reset": f"reset for {names}, after too many nights without a clean run",
    }[event.what]


def short(fix: str) -> str:
    return fix[:12]


def _decision(decision: Decision) -> str:
    if decision.action in ("fix", "adopted"):
        named = f"fix named: {', '.join(map(short, decision.fixes))}" if decision.fixes else "reported fixed"
        return named + (f", with test {decision.test}" if decision.test else "")
    words = WAIVER_WORDS.get(decision.action) or (
        f"duplicate of {decision.original}" if decision.original else "reopened"
    )
    return words + (f": {decision.reason}" if decision.reason else "")


def timeline(finding: Finding, file: FindingFile) -> list[tuple[date | None, str]]:
    seen, entries = finding.sightings, list[tuple[date | None, str]]()
    entries.append((finding.found, f"found in {seen[0].target if seen else some(finding.targets)}"))
    if len(seen) > 1 and seen[-1] is not finding.comeback:
        entries.append((seen[-1].date, f"last seen, after {plural(len(seen), 'sighting')}"))
    entries += [(decision.date, _decision(decision)) for decision in file.decision]
    if finding.comeback:
        entries.append(
            (
                finding.comeback.date,
                "seen again after its fix"
                if finding.state == "regressed"
                else "seen again, which its waiver does not cover",
            )
        )
    if finding.proof:
        entries.append((finding.proof.date, f"proved fixed by {finding.proof.by}"))
    return sorted(entries, key=lambda entry: entry[0] or date.min)
