"""What a finding's GitHub issue says. Crash text only ever stands in code, where nothing is markup or a mention."""

import base64
import re
from dataclasses import dataclass, replace

from ledger.output.page.markdown import block, code, link
from ledger.output.texts import WITHHELD, Texts
from ledger.output.words.findings import next_step, range_words, replay_words, why_it_blocks
from ledger.rules.records import Finding, Sighting
from ledger.text import one_line, plural, some

_BEGIN = re.compile(r"<!-- fuzz-ledger:finding ([a-z0-9_-]+) ([a-z-]+)(?: ([0-9]{1,12}))? -->")
_END = "<!-- fuzz-ledger:end -->"
_MOST_INLINE_BYTES = 4096
_MOST_SIGHTINGS = 10
_MOST_TARGET_LABELS = 5
# GitHub takes 65,536 characters in a body, 256 in a title and 50 in a label.
_LONGEST_BLOCK = 20_000
_LONGEST_TITLE = 250
_LONGEST_LABEL = 50


@dataclass(frozen=True, slots=True)
class Body:
    """An issue's body: our text between two markers, and whatever people wrote around it."""

    finding: str
    state: str  # The finding's, when this was written.
    knowledge: int  # How much the ledger that wrote it knew, so that one which is behind can tell.
    text: str
    above: str = ""
    below: str = ""

    @classmethod
    def parse(cls, markdown: str) -> "Body | None":
        """None if it has no marker of ours."""
        # An edit in the browser changes the line ends.
        markdown = markdown.replace("\r\n", "\n")
        begin = _BEGIN.search(markdown)
        if not begin:
            return None
        text, _, below = markdown[begin.end() :].partition(_END)
        return cls(begin[1], begin[2], int(begin[3] or 0), text.strip(), markdown[: begin.start()], below)

    def says_the_same(self, other: "Body") -> bool:
        return self.state == other.state and self.text == other.text

    def in_place_of(self, old: "Body") -> "Body":
        return replace(self, above=old.above, below=old.below)

    @property
    def markdown(self) -> str:
        begin = f"<!-- fuzz-ledger:finding {self.finding} {self.state} {self.knowledge} -->"
        return f"{self.above}{begin}\n\n{self.text}\n\n{_END}{self.below}"


@dataclass(frozen=True, slots=True)
class IssueText:
    title: str
    body: Body
    labels: list[str]


def issue_text(finding: Finding, texts: Texts, knowledge: int) -> IssueText:
    paragraphs = [_summary(finding, texts)]
    if finding.restricted:
        paragraphs.append(f"Its {WITHHELD}.")
    else:
        paragraphs += _crash(finding, texts)
        paragraphs += _input(finding, texts)
        paragraphs += _notes(finding, texts)
        paragraphs += _range(finding, texts)
    paragraphs += _sightings(texts.sightings(finding))
    paragraphs += _what_to_do(finding)
    # Crash text that imitates a marker would end our part of the body early.
    text = "\n\n".join(paragraphs).replace("<!-- fuzz-ledger", "<!- - fuzz-ledger")
    return IssueText(_title(finding, texts), Body(finding.id, finding.state, knowledge, text), _labels(finding, texts))


def is_our_title(title: str, finding: Finding) -> bool:
    """Any other was written by a person, and stays."""
    return title.startswith(f"{finding.id}: ")


def _title(finding: Finding, texts: Texts) -> str:
    """A title is not Markdown, but it does notify whoever it mentions and link whatever it numbers."""
    title = one_line(f"{finding.id}: {texts.title(finding) or finding.kind}")
    title = title.translate(str.maketrans({"@": "(at)", "`": "'", "<": "\u2039", ">": "\u203a"}))
    return re.sub(r"#(?=\d)", "no. ", title)[:_LONGEST_TITLE]


def _summary(finding: Finding, texts: Texts) -> str:
    state: str = finding.state
    if finding.blocks:
        state += f": {why_it_blocks(finding)}"
    elif finding.duplicate_of:
        state += f" of {finding.duplicate_of}"
    elif replayed := replay_words(finding, texts.file(finding)):
        state += f": {replayed}"
    targets = some(map(code, finding.targets), 10)
    return f"Finding {code(finding.id)} ({finding.kind}) in {targets}. State: {code(state)}."


def _crash(finding: Finding, texts: Texts) -> list[str]:
    paragraphs = []
    if title := texts.title(finding):
        paragraphs.append(code(title))
    details = texts.details(finding)
    if details and details.excerpt:
        paragraphs.append(block(details.excerpt[:_LONGEST_BLOCK]))
    return paragraphs


def _input(finding: Finding, texts: Texts) -> list[str]:
    path = texts.input(finding)
    if not path:
        return []
    name = f"findings/inputs/{path.name}"
    paragraphs = [f"Input: {code(name)}"]
    if 0 < path.stat().st_size <= _MOST_INLINE_BYTES:
        paragraphs += ["In Base64:", block(base64.b64encode(path.read_bytes()).decode())]
    if command := texts.reproduce(finding, name):
        paragraphs += ["To reproduce it:", block(command)]
    return paragraphs


def _notes(finding: Finding, texts: Texts) -> list[str]:
    paragraphs = []
    if seeds := texts.file(finding).seeds:
        paragraphs.append(f"Seeds: {code(some(seeds, 30))}")
    if notes := texts.notes(finding):
        paragraphs.append(block(notes[:_LONGEST_BLOCK]))
    return paragraphs


def _range(finding: Finding, texts: Texts) -> list[str]:
    where = texts.range(finding)
    words = range_words(finding, where)
    if not words:
        return []
    if where.compare and not finding.introduced:
        words += f" ({link('compare', where.compare)})"
    return [f"When it started: {words}."]


def _sightings(sightings: list[Sighting]) -> list[str]:
    if not sightings:
        return []
    heading = f"Seen {plural(len(sightings), 'time')}"
    if len(sightings) > _MOST_SIGHTINGS:
        heading += ", most recently"
    items = []
    for sighting in sightings[-_MOST_SIGHTINGS:]:
        source = code(sighting.source)
        if sighting.run:
            source = link(f"run {sighting.run}", sighting.url)
        items.append(f"- {sighting.date} in {code(sighting.target)}, {source}")
    return [f"{heading}:", "\n".join(items)]


def _what_to_do(finding: Finding) -> list[str]:
    if not finding.blocks:
        return []
    if finding.state == "verifying":
        return ["A fix is named, and the finding blocks until that is proved. Next:", block(next_step(finding))]
    return [
        "A merged pull request that closes this issue names the fix. Or name it yourself, in any clone:",
        block(next_step(finding)),
        "Either way, the finding blocks until the fix is proved.",
    ]


def _labels(finding: Finding, texts: Texts) -> list[str]:
    file = texts.file(finding)
    placeholders = {
        "{target}": finding.targets[:_MOST_TARGET_LABELS],
        "{severity}": (file.severity or "",),
        "{kind}": (finding.kind,),
    }
    names = list(file.labels)
    for template in texts.ledger.settings.issues.labels:
        names += _filled(template, placeholders)
    # GitHub refuses a label with a comma, and takes two that differ in case for one.
    labels = [one_line(name.replace(",", " "), _LONGEST_LABEL) for name in names]
    return list({label.lower(): label for label in labels if label}.values())


def _filled(template: str, placeholders: dict[str, tuple[str, ...]]) -> list[str]:
    """A label for each value, and so none where the finding has no value."""
    labels = [template]
    for placeholder, values in placeholders.items():
        if placeholder in template:
            labels = [label.replace(placeholder, value) for label in labels for value in values if value]
    return labels
