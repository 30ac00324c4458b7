"""Finds our markers and the headings that they belong under, and changes nothing but what lies between markers."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from markdown_it.token import Token

from ledger.errors import LedgerError
from ledger.output.page.markdown import parser
from ledger.store.parsing import refuse_conflicts

BLOCKS = ("findings", "clock", "targets", "rounds", "campaign")
NEW_PAGE = b"# Fuzzing\n\n## The release clock\n\n## Known findings\n"
EARLIER_NOTES = "*What follows are earlier hand-written notes. They are not kept up to date.*"

_MARKER = re.compile(r" {0,3}\[//\]: # \(fuzz-ledger:(?:([\w-]+):)?(begin|end)(?:[ :]+([\w-]+))?\)\s*", re.IGNORECASE)
_MEANT = re.compile(r" {0,3}\[//\]:\s*#\s*\(\s*fuzz-ledger:", re.IGNORECASE)
_OUR_BULLETS = re.compile(
    r"(?m)^\[//\]: # \(fuzz-ledger:begin[ a-z]*\)\r?\n\r?\n(?:(?!\[//\]).*\n)*+(?=\[//\]: # \(fuzz-ledger:end)"
)
_HEADINGS = {"findings": r"\bknown[\W_]+findings\b", "clock": r"\bclock\b"}


def _blank_bullets(found: re.Match[str]) -> str:
    """Only a bullet with nothing indented below it, and that ends no HTML block, leaves the rest as it is."""
    return re.sub(r"(?m)^- [^\r\n>]*(?=\r?\n(?:\r?\n)?- )", "", found[0])


def marker(edge: str, block: str) -> str:
    return f"[//]: # (fuzz-ledger:{edge}{'' if block == 'findings' else ' ' + block})"


@dataclass(frozen=True, slots=True)
class Heading:
    level: int
    title: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Region:
    block: str
    begin: int
    end: int


class Page:
    def __init__(self, content: bytes, name: str) -> None:
        if b"\0" in content:
            raise LedgerError(f"{name} is not UTF-8 text. Save it as UTF-8.")
        # Bytes that are not UTF-8 come through unchanged.
        text = content.decode(errors="surrogateescape")
        self.name, self.bom, self.text = name, "\ufeff" * text.startswith("\ufeff"), text.removeprefix("\ufeff")
        # Not splitlines(): it also breaks at form feeds and the like, which the parser's line numbers do not count.
        self.lines: list[str] = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", self.text)
        self.newline = found[0] if (found := re.search(r"\r\n|\r|\n", self.text)) else "\n"

    def with_lines(self, lines: list[str]) -> "Page":
        return Page((self.bom + "".join(lines)).encode(errors="surrogateescape"), self.name)

    @property
    def content(self) -> bytes:
        return (self.bom + self.text).encode(errors="surrogateescape")

    @cached_property
    def tokens(self) -> list[Token]:
        # Hugo's front matter is TOML, where every comment would read as a heading.
        toml = re.match(r"\+\+\+[ \t]*[\r\n].*?[\r\n]\+\+\+", self.text, re.DOTALL)
        blanked = re.sub(r"[^\r\n]", " ", toml[0]) + self.text[toml.end() :] if toml else self.text
        # Blocks only, and not the bullets that we wrote ourselves: on a long page they would take most of the time.
        return parser(inline=False).parse(_OUR_BULLETS.sub(_blank_bullets, blanked))

    @cached_property
    def regions(self) -> list[Region]:
        verbatim = [
            token.map
            for token in self.tokens
            if token.map and token.type in ("fence", "code_block", "front_matter", "html_block")
        ]
        regions, opened = list[Region](), None
        for index, line in enumerate(self.lines):
            if not _MEANT.match(line) or any(start <= index < end for start, end in verbatim):
                continue
            if not (found := _MARKER.fullmatch(line)):
                raise LedgerError(
                    f"{self.name}, line {index + 1}: this marker is misspelt. "
                    f"Write it as {marker('begin', 'clock')} or {marker('end', 'clock')}, with its block's name."
                )
            edge, named = found[2].lower(), found[1] or found[3]
            block = (named or "findings").lower()
            if block not in BLOCKS:
                raise LedgerError(
                    f"{self.name}, line {index + 1}: there is no block called {block}. Use one of: {', '.join(BLOCKS)}."
                )
            if edge == "begin" and not opened:
                opened = block, index
            elif edge == "end" and opened and (block == opened[0] or not named):
                regions.append(Region(*opened, index))
                opened = None
            elif not opened:
                raise LedgerError(
                    f"{self.name}, line {index + 1}: an end marker without its begin marker. "
                    f"Add {marker('begin', block)} above it, or remove it."
                )
            else:
                break
        if opened:
            raise LedgerError(
                f"{self.name}, line {opened[1] + 1}: a begin marker without its end marker. "
                f"Add {marker('end', opened[0])} after a blank line where the generated text ends."
            )
        return regions

    def refuse_conflicts(self) -> None:
        """A page may show a conflict as an example, in a code block."""
        examples = [token.map for token in self.tokens if token.map and token.type == "fence"]
        lines = [
            "\n" if line[:1] in "<>" and any(start < index < end - 1 for start, end in examples) else line
            for index, line in enumerate(self.lines)
        ]
        refuse_conflicts("".join(lines), self.name)

    def generated(self, line: int) -> bool:
        return any(region.begin <= line <= region.end for region in self.regions)

    @cached_property
    def headings(self) -> list[Heading]:
        found = []
        for token, inline in zip(self.tokens, self.tokens[1:], strict=False):
            if token.type == "heading_open" and token.level == 0 and token.map and not self.generated(token.map[0]):
                words = "".join(
                    child.content or " " * child.type.endswith("break")
                    for child in parser().parseInline(inline.content)[0].children or ()
                    if child.type != "html_inline"
                )
                found.append(Heading(int(token.tag[1]), words, *token.map[:2]))
        return found

    def heading(self, block: str) -> Heading | None:
        """An exact title beats one that merely contains the words, and a section beats the page's own title."""
        named = [heading for heading in self.headings if re.search(_HEADINGS[block], heading.title, re.IGNORECASE)]
        return min(
            named,
            key=lambda heading: (
                not re.fullmatch(_HEADINGS[block], heading.title.strip(), re.IGNORECASE),
                heading.level == 1,
            ),
            default=None,
        )

    def section_end(self, heading: Heading) -> int:
        return next(
            (other.start for other in self.headings if other.start > heading.start and other.level <= heading.level),
            len(self.lines),
        )

    def _has_notes(self, region: Region) -> bool:
        above = [heading for heading in self.headings if heading.start < region.begin]
        if not above or region.block not in _HEADINGS:
            return False
        # Sections below the clock's may be about anything, while those below the findings' are more of the old
        # findings.
        following = (
            heading.start for heading in self.headings if heading.start > region.end and region.block == "clock"
        )
        end = next(following, self.section_end(above[-1]))
        return any(self.lines[index].strip() and not self.generated(index) for index in range(region.end, end))

    def _inserted(self, at: int, texts: list[str]) -> "Page":
        before, after = self.lines[:at], self.lines[at:]
        if before and not before[-1].endswith(("\r", "\n")):
            before[-1] += self.newline
        # A lone CR and the LF after it would read as one line end.
        end = before[-1][len(before[-1].rstrip("\r\n")) :] if before else self.newline
        new = ["", *texts] if before and before[-1].strip() else list(texts)
        new += [""] if after and after[0].strip() else []
        return self.with_lines([*before, *(text + end for text in new), *after])

    def with_markers(self) -> "Page":
        page = self
        for block in _HEADINGS:
            if all(region.block != block for region in page.regions):
                pair, heading = [marker("begin", block), "", marker("end", block)], page.heading(block)
                if heading or block == "findings":
                    page = (
                        page._inserted(heading.end, pair)
                        if heading
                        else page._inserted(len(page.lines), ["## Known findings", "", *pair])
                    )
                    if all(region.block != block for region in page.regions):
                        raise LedgerError(
                            f"{self.name} ends inside a code block or comment. "
                            "Close it, or add a Known findings heading."
                        )
        return page

    def filled(self, body: Callable[[str], str]) -> "Page":
        lines = list(self.lines)
        for region in reversed(self.regions):
            text = body(region.block) + (f"\n\n{EARLIER_NOTES}" if self._has_notes(region) else "")
            begin = self.lines[region.begin]
            end = begin[len(begin.rstrip("\r\n")) :]
            lines[region.begin + 1 : region.end] = [line + end for line in ("", *text.split("\n"), "")]
        return self.with_lines(lines)


def render(content: bytes, name: str, body: Callable[[str], str]) -> bytes:
    page = Page(content, name)
    page.refuse_conflicts()
    return page.with_markers().filled(body).content


def has_findings_heading(content: bytes) -> bool:
    try:
        return b"findings" in content.lower() and Page(content, "").heading("findings") is not None
    except LedgerError:
        return b"fuzz-ledger:" in content
