"""What people wrote around a generated block: an introduction that stays true, or records that will go stale."""

import re
from collections.abc import Sequence

from markdown_it.tree import SyntaxTreeNode

from ledger.sources.files import entry_shapes, wording
from ledger.sources.files.hand_kept import LISTS, is_comment, label_in
from ledger.store.page import Block, Heading, Page, Region, lines_of, words_of


def _nodes(page: Page, lines: range) -> list[SyntaxTreeNode]:
    return [node for node in page.nodes_in(lines) if not is_comment(node)]


def nothing_open_lines(page: Page, section: range) -> set[int]:
    """The lines that only say that nothing is open, such as "None open."."""
    found: set[int] = set()
    heading = ""
    above = ""  # What a bare "None." would be the answer to.
    for node in _nodes(page, section):
        if node.type == "heading":
            heading = words_of(node)
            above = heading
        elif node.type == "paragraph":
            found.update(_in_paragraph(page, node, above))
            above = words_of(node) if _leads_in(node) else heading
        else:
            if _is_one_line_item_or_quote(page, node) and wording.says_nothing_is_open(_text(page, node), label=above):
                found.add(lines_of(node).start)
            above = heading
    return found


def _in_paragraph(page: Page, paragraph: SyntaxTreeNode, label: str) -> list[int]:
    """A line that is only part of a wrapped sentence says something else."""
    lines = lines_of(paragraph)
    found = []
    for index in lines:
        starts_a_sentence = index == lines.start or _ends_a_sentence(page.lines[index - 1])
        ends_it = index == lines[-1] or _ends_a_sentence(page.lines[index])
        if starts_a_sentence and ends_it and wording.says_nothing_is_open(page.lines[index], label=label):
            found.append(index)
        label = page.lines[index]
    return found


def _ends_a_sentence(line: str) -> bool:
    return line.rstrip().rstrip("*_").endswith((".", "!"))


def _text(page: Page, node: SyntaxTreeNode) -> str:
    return page.source(lines_of(node))


def _is_one_line_item_or_quote(page: Page, node: SyntaxTreeNode) -> bool:
    return node.type in ("bullet_list", "blockquote") and "\n" not in _text(page, node)


def end_of_introduction(page: Page, heading: Heading, block: Block) -> int:
    """Where a new block goes: below the prose that opens the section, and above the first hand-kept record."""
    section = page.section(heading)
    nodes = _nodes(page, section)
    end = section.start
    while nodes and nodes[0].type != "heading":
        passage = _first_passage(nodes)
        if _is_record(page, passage, block):
            break
        end = lines_of(passage[-1]).stop
        nodes = nodes[len(passage) :]
    # A list's lines include the blank ones after it.
    while end > section.start and not page.lines[end - 1].strip():
        end -= 1
    return end


def record_follows(page: Page, region: Region) -> bool:
    """Whether the next thing below a block is something that people used to keep up by hand."""
    above = [heading for heading in page.headings if heading.lines.start < region.begin]
    if not above:
        return False
    nodes = _nodes(page, range(region.end, page.section(above[-1]).stop))
    if not nodes:
        return False
    if nodes[0].type == "heading":
        # A section below the clock's may be about anything.
        return region.block is Block.FINDINGS and _is_about_findings(words_of(nodes[0]))
    return _is_record(page, _first_passage(nodes), region.block)


def _is_about_findings(title: str) -> bool:
    if wording.states_a_rule(title):
        return False
    return bool(wording.status_in(title) or wording.has_date(title) or "`" in title)


def _leads_in(node: SyntaxTreeNode) -> bool:
    if node.type != "paragraph":
        return False
    words = words_of(node)
    return words.rstrip("*_ ").endswith(":") or bool(label_in(words) or re.fullmatch(r"\*\*[^*.]+\*\*", words))


def _first_passage(nodes: Sequence[SyntaxTreeNode]) -> Sequence[SyntaxTreeNode]:
    """A paragraph that leads into a list or a table is never parted from it."""
    if len(nodes) > 1 and _leads_in(nodes[0]) and nodes[1].type in (*LISTS, "table"):
        return nodes[:2]
    return nodes[:1]


def _is_record(page: Page, passage: Sequence[SyntaxTreeNode], block: Block) -> bool:
    first = passage[0]
    last = passage[-1]
    if first.type in ("paragraph", "blockquote") and wording.states_a_rule(_text(page, first)):
        return False
    if any(wording.has_date(_text(page, node)) for node in passage):
        return True
    if block is not Block.FINDINGS:
        return False
    if last.type in LISTS:
        return not any(wording.states_a_rule(entry_shapes.item_text(_text(page, item))) for item in last.children)
    if last.type == "paragraph":
        words = words_of(last)
        return bool(label_in(words)) or any(map(wording.says_nothing_is_open, wording.sentences(words)))
    return last.type == "table"
