"""The findings block: full detail for those that block and, once there are many, a table of the rest."""

import re
from collections.abc import Iterable, Sequence

from ledger.dates import DATE
from ledger.output.page import markdown, notes
from ledger.output.page.markdown import code, name, sentence, text
from ledger.output.page.story import Stories
from ledger.output.texts import WITHHELD, Texts
from ledger.rules.assessment import Assessment
from ledger.rules.records import Finding
from ledger.rules.rulings import Rulings
from ledger.text import some

MOST_CLOSED_IN_FULL = 10
_COLUMNS = ("Finding", "Target", "Found", "What", "Came in", "Outcome")
# How a hand-kept entry tends to open, as in "`csv` (2026-11-03, 0.3.1): ". A table has columns for that.
_TARGET_AND_DATE = re.compile(rf"`[^`]+` \({DATE}(?:, (?P<more>[^()]+))?\): ")


def _letters(words: str) -> str:
    """Without Markdown, spaces and punctuation."""
    unlinked = re.sub(r"\](\([^()]*\)|\[[^][]*\])", "", words)
    return re.sub(r"[\W_]", "", unlinked).lower()


class FindingsBlock:
    def __init__(self, assessment: Assessment, texts: Texts) -> None:
        self.assessment = assessment
        self.texts = texts
        texts.load(assessment.findings.values())
        self.stories = Stories(texts)

    def text(self) -> str:
        every = self._in_order([finding for finding in self.assessment.findings.values() if not finding.duplicate_of])
        blocking = [finding for finding in every if finding.blocks]
        closed = {
            "Fixed": [finding for finding in every if finding.state == "fixed"],
            "Waived": [finding for finding in every if finding.is_waived],
        }
        is_compact = len(every) - len(blocking) > MOST_CLOSED_IN_FULL
        parts = _under("Open", map(self._in_detail, blocking)) or ["No finding is open."]
        for label, findings in closed.items():
            blocks = self._as_table(findings) if is_compact else map(self._in_brief, findings)
            parts += _under(label, [*blocks, *self._old_labels(findings)])
        parts += _under("Accepted", _acceptances(self.assessment.records.rulings))
        return "\n\n".join(parts)

    def _in_order(self, oldest_first: Sequence[Finding]) -> list[Finding]:
        """Entries of a hand-kept page keep their order. Others go at its newer end, which by default is the top."""
        positions = {finding.id: self.texts.file(finding).position for finding in oldest_first}
        adopted = [finding for finding in oldest_first if positions[finding.id] is not None]
        adopted.sort(key=lambda finding: positions[finding.id] or 0)
        others = [finding for finding in oldest_first if positions[finding.id] is None]
        dates = [finding.found for finding in adopted if finding.found]
        if dates and dates[0] < dates[-1]:
            return adopted + others
        return others[::-1] + adopted

    # What people and logs said.

    def _notes(self, finding: Finding) -> str:
        """With those of its duplicates."""
        if finding.restricted:
            return ""
        members = (self.assessment.findings[member.id] for member in self.texts.family(finding).members)
        return "\n\n".join(filter(None, map(self.texts.notes, members)))

    def _is_adopted(self, finding: Finding) -> bool:
        """Whether its notes are an entry of a hand-kept page, which says itself what happened, where and when."""
        return self.texts.file(finding).position is not None and bool(self.texts.notes(finding))

    def _old_labels(self, findings: Sequence[Finding]) -> list[str]:
        """What a hand-kept page said of several fixes at once is said once here too."""
        labelled: dict[str, list[str]] = {}
        for finding in findings:
            decision = self.texts.file(finding).last_decision
            if decision and decision.action == "adopted" and decision.reason:
                labelled.setdefault(decision.reason, []).append(code(finding.id))
        return [f"{text(label)}: {some(names)}." for label, names in labelled.items()]

    def _title(self, finding: Finding) -> str:
        """Empty if the notes say the same."""
        if finding.restricted:
            return WITHHELD
        title = self.texts.title(finding)
        if not title:
            return ""
        if not self.texts.file(finding).title:
            return name(title)
        written = self.texts.notes(finding)
        if written and _letters(title) in _letters(written):
            return ""
        return text(title.rstrip("."))

    def _kind(self, finding: Finding) -> str:
        if severity := self.texts.file(finding).severity:
            return f"{finding.kind}, {text(severity)}"
        return finding.kind

    # As an item of a list.

    def _headline(self, finding: Finding) -> str:
        opening = f"**{code(finding.id)}** ({self._kind(finding)})"
        if title := self._title(finding):
            return sentence(f"{opening}: {title}")
        return f"{opening}."

    def _facts(self, finding: Finding) -> list[str]:
        stories = self.stories
        facts = [stories.origin(finding), *stories.earlier(finding), stories.state(finding)]
        entry_says_where = self._is_adopted(finding) and finding.targets == self.texts.file(finding).targets
        if not entry_says_where:
            facts.insert(0, stories.found(finding))
        return [fact for fact in (*facts, *stories.references(finding)) if fact]

    def _item(self, finding: Finding, ours: list[str]) -> str:
        written = notes.blocks(self._notes(finding))
        if written and self._is_adopted(finding):
            return markdown.item([*notes.with_opening_line(written), *ours])
        return markdown.item([*ours, *written])

    def _in_detail(self, finding: Finding) -> str:
        facts = self._facts(finding)
        if len(facts) < 2:
            return self._in_brief(finding)
        return self._item(finding, [self._headline(finding), "\n".join(f"- {fact}" for fact in facts)])

    def _in_brief(self, finding: Finding) -> str:
        return self._item(finding, [" ".join([self._headline(finding), *self._facts(finding)])])

    # As a row of a table.

    def _as_table(self, findings: Sequence[Finding]) -> list[str]:
        """Notes that no cell can hold follow the table."""
        if not findings:
            return []
        rows = []
        below = []
        for finding in findings:
            cell = self._notes_as_cell(finding)
            if cell is None:
                cell = "See its notes below."
                below.append(markdown.item([f"Notes on {code(finding.id)}:", *notes.blocks(self._notes(finding))]))
            rows.append(self._row(finding, cell))
        return [_without_empty_columns(rows), *below]

    def _notes_as_cell(self, finding: Finding) -> str | None:
        written = self._notes(finding)
        if not written:
            return ""
        if self._is_adopted(finding) and (opening := _TARGET_AND_DATE.match(written)):
            written = written[opening.end() :]
            if opening["more"]:
                written = f"({opening['more']}) {written}"
        return notes.as_cell(written)

    def _row(self, finding: Finding, written: str) -> list[str]:
        stories = self.stories
        title = self._title(finding)
        told = [sentence(title), written] if title else [written]
        what = ": ".join(filter(None, [self._kind(finding), " ".join(told).strip()]))
        outcome = [*stories.earlier(finding), stories.state(finding), *stories.references(finding)]
        return [
            code(finding.id),
            some(map(name, finding.targets)),
            stories.found_on(finding),
            what,
            stories.origin_in_brief(finding),
            " ".join(outcome),
        ]


def _under(label: str, blocks: Iterable[str]) -> list[str]:
    """A bold line rather than a heading, which would have to fit the page's levels and would enter its contents."""
    if listed := list(blocks):
        return [f"**{label}**", *listed]
    return []


def _without_empty_columns(rows: list[list[str]]) -> str:
    used = [index for index in range(len(_COLUMNS)) if any(row[index] for row in rows)]
    return markdown.table([_COLUMNS[index] for index in used], ([row[index] for index in used] for row in rows))


def _acceptances(rulings: Rulings) -> list[str]:
    accepted = [(each, f"Runs that were never read ({text(each.subject)})") for each in rulings.accepted.values()]
    for target, levels in sorted(rulings.levels.items()):
        accepted += [(each, f"A lower level of coverage or speed for {code(target)}") for each in levels]
    return [f"- {what}, accepted on {ruling.date}: {sentence(text(ruling.reason))}" for ruling, what in accepted]
