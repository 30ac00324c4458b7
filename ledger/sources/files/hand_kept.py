"""A hand-kept Known findings section: which entries it has, under which labels, and the page without them."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from markdown_it.tree import SyntaxTreeNode

from ledger.errors import LedgerError
from ledger.sources.files import entry_shapes, wording
from ledger.sources.files.entry import Entry, Written, interpret
from ledger.store.page import Block, Page, line_end, lines_of, words_of

LISTS = ("bullet_list", "ordered_list")
_CODE = ("fence", "code_block")
_MOST_LABEL_WORDS = 8

# The targets that crashed in a run, or None if the run is still to be synced.
CrashedIn = Callable[[int], Collection[str] | None]


@dataclass(frozen=True, slots=True)
class LeftInPlace:
    line: int  # Counted from 1.
    why: str


@dataclass(slots=True)
class HandKept:
    entries: list[Entry] = field(default_factory=list)  # In the page's order.
    left: list[LeftInPlace] = field(default_factory=list)
    # Labels and table heads with nothing left under them, each with the other sentences of its paragraph.
    spent: dict[range, str] = field(default_factory=dict)


def read_hand_kept(page: Page, targets: Collection[str], crashed_in: CrashedIn) -> HandKept:
    """`targets` are those that the ledger knows."""
    page.refuse_conflicts()
    heading = page.heading(Block.FINDINGS)
    if not heading:
        raise LedgerError(f"{page.name} has no Known findings heading. Put one above the findings to import.")
    section = page.section(heading)
    reader = _Reader(page, targets, crashed_in)
    reader.read([node for node in page.nodes_in(section) if not is_comment(node)], section.stop, "")
    return reader.found


def is_comment(node: SyntaxTreeNode) -> bool:
    return node.type == "html_block" and node.content.lstrip().startswith("<!--")


def label_in(paragraph: str) -> str:
    """Its last sentence, if that gives a status to what follows. One that merely mentions a status does not."""
    last = wording.sentences(paragraph)[-1].strip()
    if not wording.status_in(last) or re.match(r"(?i)\W*(none|no|nothing|there (are|is) no)\b", last):
        return ""
    if _ends_in_colon(last) or (len(last.split()) <= _MOST_LABEL_WORDS and not wording.states_a_rule(last)):
        return last
    return ""


def _ends_in_colon(words: str) -> bool:
    return words.rstrip("*_ ").endswith(":")


def _is_label_heading(title: str) -> bool:
    """As "Fixed in 2026" is, and "`csv`: fixed-width cells" is not."""
    names_a_bug = re.search(r"[`:]", title.rstrip(":")) or wording.has_date(title)
    return bool(wording.status_in(title)) and len(title.split()) <= _MOST_LABEL_WORDS and not names_a_bug


def _next_group(nodes: Sequence[SyntaxTreeNode]) -> list[SyntaxTreeNode]:
    """The first node, and those after it that a label above it would reach."""
    kind = nodes[0].type
    if kind == "heading":
        return list(nodes)
    if kind in LISTS:
        # Other bullets, or a code block at the margin, end a list for Markdown but not for its writer.
        return list(takewhile(lambda node: node.type in (kind, *_CODE), nodes))
    return [nodes[0]]


class _Reader:
    """Each method that returns a bool says whether all that it was given can leave the page."""

    def __init__(self, page: Page, targets: Collection[str], crashed_in: CrashedIn) -> None:
        self.page = page
        self.targets = targets
        self.crashed_in = crashed_in
        self.found = HandKept()

    def read(self, nodes: list[SyntaxTreeNode], end: int, label: str) -> bool:
        """`end` is the line after the last that belongs to these nodes."""
        done = []
        while nodes:
            if own_label := self._label_above(nodes):
                group = _next_group(nodes[1:])
                taken = self._group(group, end, own_label)
                done.append(self._label_paragraph(nodes[0], spent=taken))
                nodes = nodes[1 + len(group) :]
            else:
                group = _next_group(nodes)
                done.append(self._group(group, end, label))
                nodes = nodes[len(group) :]
        return all(done)

    def _label_above(self, nodes: list[SyntaxTreeNode]) -> str:
        """The label that the first node gives to the second, if it does."""
        if len(nodes) < 2 or nodes[0].type != "paragraph":
            return ""
        label = label_in(words_of(nodes[0]))
        below = nodes[1]
        if below.type in (*LISTS, "table"):
            return label
        # A sentence that merely ends above a heading, such as "All of those are fixed.", labels nothing.
        if below.type == "heading" and _ends_in_colon(label):
            return label
        if below.type == "paragraph" and wording.says_nothing_is_open(words_of(below), label=label):
            return label
        return ""

    def _label_paragraph(self, node: SyntaxTreeNode, *, spent: bool) -> bool:
        *others, label = wording.sentences(words_of(node))
        kept = [sentence for sentence in others if not wording.says_nothing_is_open(sentence)]
        if not spent or wording.states_a_rule(label):
            kept.append(label)
        if kept != [*others, label]:
            self.found.spent[lines_of(node)] = "".join(kept).strip()
        return not kept

    def _group(self, group: list[SyntaxTreeNode], end: int, label: str) -> bool:
        first = group[0]
        if first.type == "heading":
            return self._subsections(group, end, label)
        if first.type in LISTS:
            return self._lists(group, label)
        if first.type == "table":
            return self._table(first, label)
        if first.type == "paragraph":
            return self._paragraph(first, label)
        return False

    def _paragraph(self, node: SyntaxTreeNode, label: str) -> bool:
        words = words_of(node)
        if wording.says_nothing_is_open(words, label=label):
            return self._spend(lines_of(node))
        if re.match(r"\s*([-*+\u2022]|#+)\s*`", words):
            return self._leave(lines_of(node), "Markdown does not read it as a bullet or a heading")
        return False

    def _subsections(self, nodes: list[SyntaxTreeNode], end: int, label: str) -> bool:
        done = []
        while nodes:
            heading = nodes[0]
            below = _below(heading, nodes[1:])
            nodes = nodes[1 + len(below) :]
            stop = lines_of(nodes[0]).start if nodes else end
            done.append(self._subsection(heading, below, stop, label))
        return all(done)

    def _subsection(self, heading: SyntaxTreeNode, below: list[SyntaxTreeNode], end: int, label: str) -> bool:
        title = words_of(heading)
        if _is_label_heading(title):
            return bool(below) and self.read(below, end, title) and self._spend(lines_of(heading))
        start = lines_of(heading).start
        # A bug's own section must not swallow generated text that was placed below it.
        end = min([end, *(region.begin for region in self.page.regions if region.begin > start)])
        body = self.page.source(range(lines_of(heading).stop, end)).lstrip("\n")
        return self._take(entry_shapes.from_section(range(start, end), title, body, self.targets), label)

    def _lists(self, group: list[SyntaxTreeNode], label: str) -> bool:
        items: list[tuple[SyntaxTreeNode, list[SyntaxTreeNode]]] = []  # Each with the code blocks below it.
        for node in group:
            if node.type in LISTS:
                items += [(item, []) for item in node.children]
            else:
                _, code_below = items[-1]
                code_below.append(node)
        done = [self._item(item, code_below, label) for item, code_below in items]
        return all(done)

    def _item(self, item: SyntaxTreeNode, code_below: list[SyntaxTreeNode], label: str) -> bool:
        source = self.page.source(lines_of(item))
        text = entry_shapes.item_text(source)
        if not code_below and wording.says_nothing_is_open(text, label=label):
            return self._spend(lines_of(item))
        first_line = text.partition("\n")[0]
        nested = item.children[1:]
        only_lists = nested and all(node.type in LISTS for node in nested)
        if only_lists and "`" not in first_line and wording.status_in(first_line):
            return self._lists([*nested, *code_below], first_line) and self._spend(lines_of(item))
        last = [item, *code_below][-1]
        lines = range(lines_of(item).start, lines_of(last).stop)
        code = [self.page.source(lines_of(node)) for node in code_below]
        written = entry_shapes.from_item(lines, source, code, self.targets)
        is_ticked = entry_shapes.is_ticked(source)
        if is_ticked and not label:
            written = replace(written, status="fixed")
        elif is_ticked is False and wording.status_in(label) == "fixed":
            written = replace(written, status="open")
        return self._take(written, label)

    def _table(self, table: SyntaxTreeNode, label: str) -> bool:
        head, *rows = (row for part in table.children for row in part.children)
        header = [words_of(cell) for cell in head.children]
        done = [self._row(row, header, label) for row in rows]
        return bool(rows) and all(done) and self._spend(lines_of(table))

    def _row(self, row: SyntaxTreeNode, header: list[str], label: str) -> bool:
        lines = lines_of(row)
        # Markdown drops such cells without a word.
        separators = re.findall(r"(?<!\\)\|", self.page.source(lines).strip().strip("|"))
        if len(separators) >= len(header):
            return self._leave(lines, "it has more cells than the table's head")
        return self._take(entry_shapes.from_row(lines, header, [words_of(cell) for cell in row.children]), label)

    def _take(self, written: Written, label: str) -> bool:
        if any(self.page.is_generated(line) for line in written.lines):
            return self._leave(written.lines, "a generated block stands in the middle of it")
        try:
            entry = interpret(replace(written, notes=self._with_link_definitions(written)), label)
        except ValueError as error:
            return self._leave(written.lines, str(error))
        linked = [self.crashed_in(run) for run in entry.runs]
        if None in linked:
            # Imported now, it would stand beside that run's finding.
            return self._leave(written.lines, "it links a run that is not synced yet; sync, and import again")
        if not entry.targets:
            crashed = {target for targets in linked for target in targets or ()}
            if len(crashed) != 1:
                return self._leave(written.lines, "it names no target")
            entry = replace(entry, targets=tuple(crashed))
        self.found.entries.append(entry)
        return True

    def _with_link_definitions(self, written: Written) -> str:
        """A link such as [the run][1] is defined elsewhere on the page, and must work in the finding's file too."""
        upper = " ".join(written.notes.upper().split())
        used = [
            self.page.source(definition.lines).strip()
            for definition in self.page.link_definitions
            if f"[{definition.label}]" in upper and definition.lines.start not in written.lines
        ]
        return "\n\n".join([written.notes, *used])

    def _spend(self, lines: range) -> bool:
        self.found.spent[lines] = ""
        return True

    def _leave(self, lines: range, why: str) -> bool:
        self.found.left.append(LeftInPlace(lines.start + 1, why))
        return False


def _below(heading: SyntaxTreeNode, following: Sequence[SyntaxTreeNode]) -> list[SyntaxTreeNode]:
    return list(takewhile(lambda node: node.type != "heading" or node.tag > heading.tag, following))


def without_entries(page: Page, found: HandKept) -> Page:
    gone = {line for entry in found.entries for line in entry.lines}
    gone.update(line for lines in found.spent for line in lines)
    # Text elsewhere on the page may use a link that is defined under a bug's heading.
    gone.difference_update(line for definition in page.link_definitions for line in definition.lines)
    remainders = {lines.start: text for lines, text in found.spent.items() if text}
    kept: list[str] = []
    for index, line in enumerate(page.lines):
        if index in remainders:
            kept += [text + (line_end(line) or page.newline) for text in remainders[index].split("\n")]
        elif line.strip():
            if index not in gone:
                kept.append(line)
        elif _is_needed(index, gone, kept):
            kept.append(line)
    if len(page.lines) - 1 in gone and kept and not kept[-1].strip():
        kept.pop()
    return page.with_lines(kept)


def _is_needed(blank: int, gone: set[int], kept: list[str]) -> bool:
    """One blank line stays where something was taken out, so that what was above and below does not run together."""
    if blank not in gone and blank - 1 not in gone:
        return True
    is_inside_an_entry = blank in gone and blank + 1 in gone
    return not is_inside_an_entry and bool(kept and kept[-1].strip())
