"""Writes Markdown that reads the same on GitHub, in MkDocs and in MDX, and in which other people's text stays text."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from ledger.text import printable

# Python-Markdown does not honour a backslash before these, so they become entities.
_ENTITIES = {
    "&": "&amp;",
    "<": "&lt;",
    ">": "&gt;",
    "|": "&#124;",
    "~": "&#126;",
    "$": "&#36;",
    "@": "&#64;",
    "=": "&#61;",
}
_SPECIAL = re.compile(
    r"""
      [\\`*\[\]{}<>|~$@]
    | &(?=[#\w])                                 # It would start an entity.
    | (?<![^\W_])_ | _(?![^\W_])                 # Inside a word, an underscore is no emphasis.
    | ^[#+=-]                                    # A heading, a bullet or an underline.
    | (?:(?<=^\d)|(?<=^\d\d)) [.)] (?!\S)        # A numbered item.
    """,
    re.VERBOSE,
)


def _one_line(words: str) -> str:
    if words.isprintable() and "  " not in words:
        return words
    return printable(re.sub(r"\s+", " ", words))


def _escaped(found: re.Match[str]) -> str:
    return _ENTITIES.get(found[0], "\\" + found[0])


def text(words: str) -> str:
    return _SPECIAL.sub(_escaped, _one_line(words))


def sentence(words: str) -> str:
    """`words` is Markdown already, and may or may not end as a sentence does."""
    if words.rstrip().endswith((".", "!", "?")):
        return words.rstrip()
    return f"{words.rstrip()}."


def _backticks(words: str, least: int) -> str:
    """More of them than stand in a row anywhere in `words`."""
    longest = max(map(len, re.findall("`+", words)), default=0)
    return "`" * max(least, longest + 1)


def code(words: str) -> str:
    words = _one_line(words).strip() or "?"
    # Jekyll and MkDocs macros read {{ and {% even inside code.
    words = re.sub(r"\{(?=[{%])", "{ ", words)
    ticks = _backticks(words, 1)
    if words.startswith("`") or words.endswith("`"):
        return f"{ticks} {words} {ticks}"
    return f"{ticks}{words}{ticks}"


def name(words: str) -> str:
    """As `code`, but safe in a table too. Renderers disagree on a pipe in code there."""
    if "|" in words:
        return text(words)
    return code(words)


def block(lines: str, language: str = "text") -> str:
    fence = _backticks(lines, 3)
    return f"{fence}{language}\n{printable(lines).rstrip()}\n{fence}"


def link(label: str, url: str) -> str:
    """`label` is Markdown already. Without a web address, it is all that is left."""
    if not re.match(r"https?://", url):
        return label
    return f"[{label}]({quote(url, safe=':/?=&%#+,;@')})"


def item(blocks: Sequence[str], bullet: str = "-") -> str:
    """One item of a list. Python-Markdown needs its further blocks indented by four."""
    first, _, rest = "\n\n".join(blocks).partition("\n")
    if not rest:
        return f"{bullet} {first}"
    return f"{bullet} {first}\n{textwrap.indent(rest, '    ')}"


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Cells are Markdown already, and use `name` rather than `code`.

    They are not padded, so that a new row is one line of a diff whatever its width.
    """
    rule = ["---"] * len(headers)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (headers, rule, *rows))
