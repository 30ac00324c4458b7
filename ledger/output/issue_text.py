"""What a finding's GitHub issue says. Crash text only ever stands in code, where nothing is markup or a mention."""

import base64
import re
from dataclasses import dataclass

from ledger.output.page.markdown import block, code, link
from ledger.output.texts import WITHHELD, Texts
from ledger.rules.criteria import why_it_blocks
from ledger.rules.findings import Finding
from ledger.text import one_line, plural, some

END = "<!-- fuzz-ledger:end -->"
MARKER = re.compile(r"<!-- fuzz-ledger:finding ([a-z0-9_-]+) ([a-z-]+)(?: ([0-9]{1,12}))? -->")
INLINE_INPUT_BYTES, MOST_RUNS = 4096, 10


@dataclass(frozen=True, slots=True)
class IssueText:
    title: str
    marker: str
    body: str
    labels: list[str]


def _labels(finding: Finding, texts: Texts) -> list[str]:
    file = texts.file(finding)
    values: dict[str, list[str]] = {
        "{target}": finding.targets[:5],
        "{severity}": [file.severity or ""],
        "{kind}": [finding.kind],
    }
    labels = list(file.labels)
    for template in texts.ledger.settings.issues.labels:
        key = next((key for key in values if key in template), None)
        labels += [template.replace(key, value) for value in values[key] if value] if key else [template]
    # GitHub refuses a label that is long or has a comma.
    return list(
        {label.lower(): label for label in (one_line(each.replace(",", " "), 50) for each in labels) if label}.values()
    )


def _details(finding: Finding, texts: Texts) -> list[str]:
    details, path, parts = texts.details(finding), texts.input(finding), []
    if details and details.excerpt:
        parts.append(block(details.excerpt))
    if path:
        name = f"findings/inputs/{path.name}"
        parts.append(f"Input: {code(name)}")
        if path.stat().st_size <= INLINE_INPUT_BYTES:
            parts += ["In Base64:", block(base64.b64encode(path.read_bytes()).decode())]
        parts += ["To reproduce it:", block(texts.reproduce(finding, name) or "")]
    seeds, notes = texts.file(finding).seeds, texts.notes(finding)
    parts += [f"Seeds: {code(some(seeds, 30))}"] if seeds else []
    return parts + ([block(notes[:20_000])] if notes else [])


def issue_text(finding: Finding, texts: Texts, knowledge: int) -> IssueText:
    title, seen = texts.title(finding), finding.sightings
    state = f"{finding.state}, and {why_it_blocks(finding)}" if finding.blocks else finding.state
    parts = [
        f"Finding {code(finding.id)} ({finding.kind}) in {some(map(code, finding.targets), 10)}. State: {code(state)}.",
    ]
    parts += (
        [f"Its {WITHHELD}."] if finding.restricted else [*([code(title)] if title else []), *_details(finding, texts)]
    )
    if seen:
        parts.append(f"Seen {plural(len(seen), 'time')}" + (", most recently:" if len(seen) > MOST_RUNS else ":"))
        parts.append(
            "\n".join(
                (
                    f"- {each.date} in {code(each.target)}, "
                    f"{link(f'run {each.run}', each.url) if each.run else code(each.source)}"
                )
                for each in seen[-MOST_RUNS:]
            )
        )
    parts += [
        "Once a fix is ready, name it. This issue closes when the fix is proved.",
        block(f"fuzz-ledger close {finding.id} --fix COMMIT --test PATH"),
    ]
    # A title is not Markdown, but it does notify whoever it mentions and link whatever it numbers.
    headline = one_line(f"{finding.id}: {title or finding.kind}", 200).replace("@", "(at)").replace("`", "'")
    return IssueText(
        re.sub(r"#(?=\d)", "no. ", headline).replace("<", "\u2039").replace(">", "\u203a")[:250],
        f"<!-- fuzz-ledger:finding {finding.id} {finding.state} {knowledge} -->",
        # Crash text that imitates a marker would end our part of the body early.
        "".join(f"\n\n{part}" for part in parts).replace("<!-- fuzz-ledger", "<!- - fuzz-ledger") + f"\n\n{END}",
        _labels(finding, texts),
    )
