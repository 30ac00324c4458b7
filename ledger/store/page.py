"""A Markdown page as it is stored: its lines byte for byte, its headings, and the regions between our markers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.front_matter import front_matter_plugin

from ledger.errors import LedgerError
from ledger.store.parsing import refuse_conflicts

MAX_PAGE_BYTES = 16 << 20


class Block(StrEnum):
    """What a pair of markers holds."""

    FINDINGS = "findings"
    CLOCK = "clock"
    TARGETS = "targets"
    ROUNDS = "rounds"
    CAMPAIGN = "campaign"


# The blocks that find their place by a heading. People place the others.
HEADING_WORDS = {Block.FINDINGS: r"\bknown[\W_]+findings\b", Block.CLOCK: r"\bclock\b"}

# A marker is a link definition, the one kind of comment that GitHub, MkDocs and MDX all hide.
_MARKER = re.compile(
    r" {0,3}\[//\]: # \(fuzz-ledger:(?:(?P<before>[\w-]+):)?(?P<edge>begin|end)(?:[ :]+(?P<after>[\w-]+))?\)\s*",
    re.IGNORECASE,
)
MEANT_AS_MARKER = re.compile(r" {0,3}\[//\]:\s*#\s*\(\s*fuzz-ledger:", re.IGNORECASE)
# Not splitlines(): it also breaks at form feeds and the like, which the parser's line numbers do not count.
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_TOML_FRONT_MATTER = re.compile(r"\+\+\+[ \t]*[\r\n].*?[\r\n]\+\+\+", re.DOTALL)
_VERBATIM = ("fence", "code_block", "front_matter", "html_block")


@cache
def parser() -> MarkdownIt:
    return MarkdownIt("commonmark").enable(["table", "strikethrough"])


@cache
def _block_parser() -> MarkdownIt:
    return MarkdownIt("commonmark").enable("table").use(front_matter_plugin).disable("inline")


def begin_marker(block: Block) -> str:
    return _marker("begin", block)


def end_marker(block: Block) -> str:
    return _marker("end", block)


def _marker(edge: str, block: Block) -> str:
    if block is Block.FINDINGS:
        return f"[//]: # (fuzz-ledger:{edge})"
    return f"[//]: # (fuzz-ledger:{edge} {block})"


def line_end(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def lines_of(node: SyntaxTreeNode | Token) -> range:
    start, stop = node.map or (0, 0)
    return range(start, stop)


def words_of(node: SyntaxTreeNode) -> str:
    """The Markdown inside a paragraph, a heading or a table's cell."""
    return node.children[0].content


@dataclass(frozen=True, slots=True)
class Heading:
    level: int
    title: str  # Without Markdown.
    lines: range  # Two or more if it is underlined.


@dataclass(frozen=True, slots=True)
class Region:
    block: Block
    begin: int  # The index of the begin marker's line.
    end: int  # Likewise the end marker's.


@dataclass(frozen=True, slots=True)
class LinkDefinition:
    label: str  # In upper case.
    lines: range


@dataclass(frozen=True, slots=True)
class _Parsed:
    tokens: list[Token]
    definitions: list[LinkDefinition]

    def lines_in(self, kinds: Iterable[str]) -> set[int]:
        return {line for token in self.tokens if token.type in kinds for line in lines_of(token)}


class Page:
    def __init__(self, content: bytes, name: str) -> None:
        if b"\0" in content:
            raise LedgerError(f"{name} is not UTF-8 text. Save it as UTF-8.")
        self.content = content
        self.name = name
        # Bytes that are not UTF-8 come through unchanged.
        whole = content.decode(errors="surrogateescape")
        text = whole.removeprefix("\ufeff")
        self._bom = whole[: len(whole) - len(text)]
        self.lines: list[str] = _LINE.findall(text)

    @property
    def newline(self) -> str:
        return line_end("".join(self.lines[:1])) or "\n"

    def with_lines(self, lines: Iterable[str]) -> "Page":
        return Page((self._bom + "".join(lines)).encode(errors="surrogateescape"), self.name)

    def source(self, lines: range) -> str:
        """These lines as text, with \\n between them."""
        return "\n".join(line.rstrip("\r\n") for line in self.lines[lines.start : lines.stop]).rstrip()

    def refuse_conflicts(self) -> None:
        """A page may show a conflict as an example, in a code block."""
        examples = self._parsed.lines_in(["fence"])
        lines = list(self.lines)
        for index in examples:
            lines[index] = "\n"
        refuse_conflicts("".join(lines), self.name)

    # Structure.

    @cached_property
    def _marker_lines(self) -> list[int]:
        """Lines that look like markers, examples in code blocks included."""
        return [index for index, line in enumerate(self.lines) if MEANT_AS_MARKER.match(line)]

    @cached_property
    def _parsed(self) -> _Parsed:
        """Generated text is left out, since on a long page it would take most of the time."""
        generated = [
            range(begin + 1, end)
            for begin, end in pairwise(self._marker_lines)
            if _edge(self.lines[begin]) == "begin" and _edge(self.lines[end]) == "end"
        ]
        parsed = self._parse_without(generated)
        verbatim = parsed.lines_in(_VERBATIM)
        real = [lines for lines in generated if lines.start - 1 not in verbatim]
        if real == generated:
            return parsed
        # Some markers were only an example, so what lies between them is the page's own text.
        return self._parse_without([])

    def _parse_without(self, gaps: list[range]) -> _Parsed:
        lines = [line.rstrip("\r\n") for line in self.lines]
        for gap in gaps:
            lines[gap.start : gap.stop] = [""] * len(gap)
        text = "\n".join(lines)
        # Hugo's front matter is TOML, where every comment would read as a heading.
        if front := _TOML_FRONT_MATTER.match(text):
            text = "\n" * front[0].count("\n") + text[front.end() :]
        found: dict[str, Any] = {}
        tokens = _block_parser().parse(text, found)
        references = found.get("references", {})
        return _Parsed(tokens, [LinkDefinition(label, range(*each["map"])) for label, each in references.items()])

    @property
    def link_definitions(self) -> list[LinkDefinition]:
        return [each for each in self._parsed.definitions if each.label != "//"]

    @cached_property
    def _nodes(self) -> list[SyntaxTreeNode]:
        top_level = SyntaxTreeNode(self._parsed.tokens).children
        return [node for node in top_level if not self.is_generated(lines_of(node).start)]

    def nodes_in(self, lines: range) -> list[SyntaxTreeNode]:
        """The hand-written paragraphs, lists, tables, headings and so on that start on these lines."""
        return [node for node in self._nodes if lines_of(node).start in lines]

    # Headings.

    @cached_property
    def headings(self) -> list[Heading]:
        return [
            Heading(int(node.tag[1]), _without_markdown(words_of(node)), lines_of(node))
            for node in self._nodes
            if node.type == "heading"
        ]

    def heading(self, block: Block) -> Heading | None:
        """An exact title beats one that merely contains the words, and a section beats the page's own title."""
        words = re.compile(HEADING_WORDS[block], re.IGNORECASE)
        candidates = [heading for heading in self.headings if words.search(heading.title)]
        return min(candidates, key=lambda each: (not words.fullmatch(each.title), each.level == 1), default=None)

    def section(self, heading: Heading) -> range:
        """The lines below a heading, with its subsections."""
        for other in self.headings:
            if other.lines.start > heading.lines.start and other.level <= heading.level:
                return range(heading.lines.stop, other.lines.start)
        return range(heading.lines.stop, len(self.lines))

    # Markers.

    @cached_property
    def regions(self) -> list[Region]:
        verbatim = self._parsed.lines_in(_VERBATIM)
        markers = iter(index for index in self._marker_lines if index not in verbatim)
        regions = []
        for begin in markers:
            block = self._block_named(begin) or Block.FINDINGS
            if _edge(self.lines[begin]) != "begin":
                remedy = f"Add {begin_marker(block)} above it, or remove it."
                raise self._error(begin, f"an end marker without its begin marker. {remedy}")
            end = next(markers, None)
            if end is None or self._block_named(end) not in (block, None) or _edge(self.lines[end]) != "end":
                remedy = f"Add {end_marker(block)} after a blank line where the generated text ends."
                raise self._error(begin, f"a begin marker without its end marker. {remedy}")
            regions.append(Region(block, begin, end))
        return regions

    def _block_named(self, index: int) -> Block | None:
        found = _MARKER.fullmatch(self.lines[index])
        if not found:
            spelling = f"{begin_marker(Block.CLOCK)} or {end_marker(Block.CLOCK)}"
            raise self._error(index, f"this marker is misspelt. Write it as {spelling}, with its block's name.")
        name = found["before"] or found["after"]
        if not name:
            return None
        try:
            return Block(name.lower())
        except ValueError:
            raise self._error(index, f"there is no block called {name}. Use one of: {', '.join(Block)}.") from None

    def _error(self, index: int, message: str) -> LedgerError:
        return LedgerError(f"{self.name}, line {index + 1}: {message}")

    def region(self, block: Block) -> Region | None:
        return next((region for region in self.regions if region.block is block), None)

    def is_generated(self, line: int) -> bool:
        return any(region.begin <= line <= region.end for region in self.regions)


def _edge(line: str) -> str | None:
    if found := _MARKER.fullmatch(line):
        return found["edge"].lower()
    return None


def _without_markdown(words: str) -> str:
    pieces = []
    for token in parser().parseInline(words)[0].children or ():
        if token.type in ("softbreak", "hardbreak"):
            pieces.append(" ")
        elif token.type != "html_inline":
            pieces.append(token.content)
    return "".join(pieces).strip()
