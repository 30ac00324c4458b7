"""Writes Markdown that reads the same on GitHub, in MkDocs and in MDX, and in which other people's text stays text."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.front_matter import front_matter_plugin
from tabulate import tabulate

from ledger.text import printable

# Entities, because Python-Markdown does not honour a backslash before these.
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "|": "&#124;", "~": "&#126;", "$": "&#36;", "@": "&#64;"}
_SPECIAL = re.compile(
    r"[\\`*\[\]{}<>|~$@]|&(?=[#\w])|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|(?:(?<=^\d)|(?<=^\d\d))[.)](?!\S)"
)


@cache
def parser(*, inline: bool = True) -> MarkdownIt:
    return MarkdownIt("commonmark").enable("table").use(front_matter_plugin).disable([] if inline else ["inline"])


def _flat(words: str) -> str:
    return words if words.isprintable() and "  " not in words else printable(re.sub(r"\s+", " ", words))


def text(words: str) -> str:
    return _SPECIAL.sub(
        lambda found: _ENTITIES.get(found[0], f"&#{ord(found[0])};" if found[0] == "=" else "\\" + found[0]),
        _flat(words),
    )


def _ticks(words: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", words))] if "`" in words else [least])


def _untemplated(words: str) -> str:
    """Jekyll and MkDocs macros read {{ and {% even inside code."""
    return re.sub(r"\{(?=[{%])", "{ ", words) if "{" in words else words


def code(words: str) -> str:
    words = _untemplated(_flat(words).strip()) or "?"
    ticks, pad = _ticks(words, 1), " " * ("`" in (words[0], words[-1]))
    return f"{ticks}{pad}{words}{pad}{ticks}"


def block(lines: str) -> str:
    fence = _ticks(lines, 3)
    return f"{fence}text\n{printable(lines).rstrip()}\n{fence}"


def link(label: str, url: str) -> str:
    """`label` is Markdown already."""
    return f"[{label}]({quote(url, safe=':/?=&%#+,;@')})" if re.match(r"https?://", url) else label


def table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Cells are Markdown already, and must use `text` rather than `code` for anything that may hold a pipe."""
    return tabulate(rows, headers, tablefmt="github", disable_numparse=True)


def name(words: str) -> str:
    """A target's name, safe in a table too."""
    return text(words) if "|" in words else code(words)


def _inline(node: SyntaxTreeNode) -> str:
    inner = "".join(map(_inline, node.children))
    if node.type == "code_inline":
        return code(node.content)
    if node.type == "link":
        url = str(node.attrs.get("href", ""))
        return (
            link(inner, url)
            if url.startswith("http") or re.match(r"\w+:", url)
            else f"[{inner}]({quote(url, safe='/#%')})"
        )
    if node.type in ("strong", "em"):
        mark = "**" if node.type == "strong" else "*"
        return f"{mark}{inner}{mark}"
    return (
        " "
        if node.type.endswith("break")
        else inner
        if node.children
        else text(node.content).replace("!", "&#33;" if node.content.endswith("!") and node.next_sibling else "!")
    )


def _paragraphs(node: SyntaxTreeNode) -> Iterator[str]:
    if node.type == "inline":
        yield _inline(node)
    elif node.type == "tr":
        yield "; ".join(filter(None, (paragraph for cell in node.children for paragraph in _paragraphs(cell))))
    elif node.type in ("fence", "code_block"):
        yield "  \n".join(code(line) for line in node.content.splitlines() if line.strip())
    elif node.type in ("html_block", "front_matter"):
        yield text(node.content)
    else:
        for child in node.children:
            yield from _paragraphs(child)


def paragraphs(notes: str) -> list[str]:
    """People's notes with their code, emphasis and links, but with no heading, HTML or image to upset the page."""
    return [paragraph.strip() for paragraph in _paragraphs(SyntaxTreeNode(parser().parse(notes))) if paragraph.strip()]
