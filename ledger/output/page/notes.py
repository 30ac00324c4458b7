"""People's notes, with their code, lists, emphasis and links, but with no heading, HTML or image to upset the page."""

import re
from collections.abc import Callable
from urllib.parse import quote

from markdown_it.tree import SyntaxTreeNode

from ledger.output.page import markdown
from ledger.store.page import MEANT_AS_MARKER, parser

_MARKS = {"strong": "**", "em": "*", "s": "~~"}
_CONFLICT_MARKER = re.compile(r"<{7}|>{7}")

Quoting = Callable[[str], str]  # How a code span is written, which differs in a table.


def blocks(notes: str) -> list[str]:
    """Each paragraph, list, table and code block, as Markdown."""
    if not notes.strip():
        return []
    return _blocks_in(SyntaxTreeNode(parser().parse(notes)))


def as_cell(notes: str) -> str | None:
    """The notes on one line of a table, or None if they are more than a paragraph."""
    nodes = SyntaxTreeNode(parser().parse(notes)).children
    if [node.type for node in nodes] != ["paragraph"]:
        return None
    return _inline(nodes[0], markdown.name).strip()


def _blocks_in(parent: SyntaxTreeNode) -> list[str]:
    written = (_block(node) for node in parent.children)
    return [block for block in written if block]


def _block(node: SyntaxTreeNode) -> str:
    match node.type:
        case "fence" | "code_block":
            return _code_block(node)
        case "bullet_list" | "ordered_list":
            return _list(node)
        case "table":
            return _table(node)
        case "blockquote":
            quoted = "\n\n".join(_blocks_in(node))
            return "\n".join(f"> {line}".rstrip() for line in quoted.split("\n"))
        case "html_block":
            return markdown.text(node.content.strip())
        case _:
            return _inline(node, markdown.code).strip()


def _code_block(node: SyntaxTreeNode) -> str:
    lines = []
    for line in node.content.split("\n"):
        # At the margin, the next render would take it for one of the page's own markers.
        if MEANT_AS_MARKER.match(line) or _CONFLICT_MARKER.match(line):
            line = f"    {line}"
        lines.append(line)
    language = re.split(r"[^\w+-]", node.info.strip(), flags=re.ASCII)[0]
    return markdown.block("\n".join(lines), language or "text")


def _list(node: SyntaxTreeNode) -> str:
    items = []
    for number, child in enumerate(node.children, 1):
        bullet = "-"
        if node.type == "ordered_list":
            bullet = f"{min(number, 99)}."  # A wider number would need a deeper indent.
        blocks = _blocks_in(child)
        if blocks:
            items.append(markdown.item(with_opening_line(blocks), bullet))
    return "\n".join(items)


def with_opening_line(blocks: list[str]) -> list[str]:
    """For an item of a list: a code block or a table that starts beside the bullet would lose its indent."""
    if "\n" in blocks[0]:
        return ["&#8203;", *blocks]
    return blocks


def _table(node: SyntaxTreeNode) -> str:
    rows = [row for part in node.children for row in part.children]
    cells = [[_inline(cell, markdown.name) for cell in row.children] for row in rows]
    return markdown.table(cells[0], cells[1:])


def _inline(node: SyntaxTreeNode, quoting: Quoting) -> str:
    inner = "".join(_inline(child, quoting) for child in node.children)
    if node.type == "code_inline":
        return quoting(node.content)
    if node.type == "link":
        return _link(inner, str(node.attrs.get("href", "")))
    if mark := _MARKS.get(node.type):
        return f"{mark}{inner}{mark}"
    if node.type in ("softbreak", "hardbreak"):
        return " "
    if node.children:
        return inner
    words = markdown.text(node.content)
    if words.endswith("!") and node.next_sibling:
        # Ahead of a link, it would make an image.
        return words.removesuffix("!") + "&#33;"
    return words


def _link(label: str, url: str) -> str:
    has_scheme = re.match(r"[\w+.-]+:", url)
    if has_scheme:
        return markdown.link(label, url)
    return f"[{label}]({quote(url, safe='/#%')})"
