"""The three shapes of a hand-written finding: a bullet, a table's row, and a heading with text below it."""

import re
from collections.abc import Collection, Sequence

from ledger.sources.files import wording
from ledger.sources.files.entry import Written
from ledger.sources.files.table import key_of

_BULLET = re.compile(r"(?P<bullet>\s*(?:[-*+]|\d+[.)])[ \t]*)(?:\[(?P<box>[ xX])\] )?")
_NAME = r"(?:\*\*|__)?`[^`\n]+`(?:\*\*|__)?|\*\*[\w./-]+\*\*"
# As in: `csv`, `json` (2026-11-03, 0.3.1): a lone quote panics.
_OPENING = re.compile(
    rf"""
    (?P<names> (?:{_NAME}) (?: (?:,|,?\ and|,?\ &|\ ?/) \s* (?:{_NAME}) )* | [\w./-]+(?=\ \() )
    \s* (?: \( (?P<aside> (?:[^()]|\([^()]*\))* ) \) )?
    \s* (?P<separator> : | [-\u2013\u2014]+\s | , )?
    """,
    re.VERBOSE,
)
# In "Timeout: ..." and "OOM: ...", the first word is English rather than a target.
_TARGETS_IN_TITLE = (
    r"^`([^`]+)`",
    r"^(?![A-Z][a-z]+\b|OOM\b)([\w./-]+)(?::| \(| [-\u2013\u2014])",
    r"\b(?:in|of|for) `([^`]+)`",
)
# What a column, or a line such as "Status: fixed", may be called.
_TARGET = r"(?:fuzz_?)?(?:targets?|fuzzers?|harness|engine)"
_FOUND = r"date|found|first_seen|seen|when|reported|discovered|date_found|found_on"
_STATUS = r"status|state"
_FIX = r"fix|fixed|fixed_(?:in|by|on)|fix_commit|pr|resolution"


def _mentioned(words: str, known: Collection[str]) -> tuple[str, ...]:
    return tuple(name for name in known if f"`{name}`" in words)


def item_text(source: str) -> str:
    """What a list's item holds, as if it stood alone. Code blocks keep their own indentation."""
    first, *rest = source.split("\n")
    opening = _BULLET.match(first)
    if not opening:
        return source
    margin = len(opening["bullet"].expandtabs(4))
    indent = re.compile(rf" {{0,3}}\t| {{0,{margin}}}")
    unindented = [indent.sub("", line, count=1) for line in rest]
    return "\n".join([first[opening.end() :], *unindented]).strip()


def from_item(lines: range, source: str, code_below: Sequence[str], known: Collection[str]) -> Written:
    """`code_below` is the code blocks that follow it at the margin, which Markdown does not count as the item's."""
    notes = "\n\n".join([item_text(source), *code_below])
    opening = _OPENING.match(notes[:20_000])
    if opening:
        targets = _names(opening["names"])
        if opening["aside"] or opening["separator"] or targets[0] in known:
            aside = opening["aside"] or ""
            found = aside if wording.has_date(aside) else ""
            return Written(lines, targets, notes, notes[opening.end() :].strip(), found=found)
    return Written(lines, _mentioned(notes, known), notes, notes)


def is_ticked(source: str) -> bool | None:
    """None for a bullet with no box."""
    opening = _BULLET.match(source)
    if not opening or not opening["box"]:
        return None
    return opening["box"] in ("x", "X")


def _names(words: str) -> tuple[str, ...]:
    names = []
    for name in re.findall(_NAME, words) or [words]:
        if "`" in name:
            names.append(name.split("`")[1])
        else:
            names.append(name.strip("*"))
    return tuple(names)


def from_row(lines: range, header: Sequence[str], cells: Sequence[str]) -> Written:
    """The notes read as a bullet would: the target, the date, what happened, and then the other cells by name."""
    left = dict(enumerate(cells))

    def column(names: str) -> int:
        return next((index for index, name in enumerate(header) if re.fullmatch(names, key_of(name))), -1)

    status = left.get(column(_STATUS), "")
    fix = left.get(column(_FIX), "")
    target = left.pop(column(_TARGET), "")
    found = left.pop(column(_FOUND), "")
    free = [index for index in left if index not in (column(_STATUS), column(_FIX))]
    longest = max(free, key=lambda index: len(wording.plain(left[index])), default=-1)
    description = left.pop(longest, "")
    opening = f"{target} ({found})" if found else target
    parts = [f"{opening}: {description}".strip(": ")]
    parts += [f"{header[index]}: {cell}" for index, cell in left.items() if cell]
    notes = " ".join(_as_sentence(part) for part in parts if part)
    targets = tuple(name for name in re.split(r"[,\s]+", wording.plain(target)) if name.strip("-"))
    return Written(lines, targets, notes, description, found=found, status=status, fix=fix)


def _as_sentence(words: str) -> str:
    if words.endswith((".", "!", "?")):
        return words
    return f"{words}."


def from_section(lines: range, title: str, body: str, known: Collection[str]) -> Written:
    statuses = (aside for aside in re.findall(r"[(\[](.*?)[)\]]", title) if wording.status_in(aside))
    found = _stated(_FOUND, body)
    if not found and wording.has_date(title):
        found = title
    return Written(
        lines,
        targets=_targets_of_section(title, body, known),
        notes=f"{title}\n\n{body}".strip(),
        description=f"{_as_sentence(title)}\n\n{body}",
        found=found,
        status=_stated(_STATUS, body) or next(statuses, ""),
        fix=_stated(_FIX, body),
    )


def _stated(names: str, body: str) -> str:
    """The rest of a line such as "- **Status:** fixed"."""
    if found := re.search(rf"(?im)^[ \t*_+-]*(?:{names.replace('_', '.')})[*_]*:[*_]*\s*(.*)", body):
        return found[1]
    return ""


def _targets_of_section(title: str, body: str, known: Collection[str]) -> tuple[str, ...]:
    stated = wording.plain(_stated(_TARGET, body)).replace(" and ", " ")
    if targets := re.findall(r"[\w./-]*\w", stated) or _mentioned(title, known):
        return tuple(targets)
    for pattern in _TARGETS_IN_TITLE:
        if found := re.search(pattern, title):
            return (found[1],)
    return _mentioned(body, known)
