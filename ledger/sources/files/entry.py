"""One hand-written finding: its words, and what we make of them."""

import re
from dataclasses import dataclass
from datetime import date

from ledger.model.base import Kind
from ledger.sources.files import wording
from ledger.sources.files.wording import Status
from ledger.store.page import parser

_MOST_TITLE = 200


@dataclass(frozen=True, slots=True)
class Written:
    """A bullet, a table's row or a heading's section, taken apart. All but `lines` and `targets` is Markdown."""

    lines: range
    targets: tuple[str, ...]
    notes: str  # Every word of it.
    description: str  # What happened, without the target and date ahead of that.
    # What a column, or a line such as "Status: fixed", gives.
    found: str = ""
    status: str = ""
    fix: str = ""


@dataclass(frozen=True, slots=True)
class Entry:
    lines: range
    targets: tuple[str, ...]
    status: Status
    kind: Kind
    title: str
    notes: str
    label: str  # The words above it that gave its status, such as "Fixed, each with a test".
    runs: tuple[int, ...]  # The workflow runs that it links.
    found: date | None
    fixed: date | None  # None unless its status is fixed.
    fixes: tuple[str, ...]  # Likewise empty.


def interpret(written: Written, label: str) -> Entry:
    """Raises ValueError for a date that cannot be read with certainty."""
    prose = " ".join(_paragraphs(written.notes))
    status = _status(written, prose, label)
    found = wording.found_date_in(written.found or prose)
    fixed = None
    fixes: tuple[str, ...] = ()
    if status == "fixed":
        fixed = wording.date_in(written.fix) or wording.date_in(written.status) or wording.fix_date_in(prose) or found
        fixes = wording.fixes_in(f"{prose}. Fixed in {written.fix}")
    return Entry(
        lines=written.lines,
        targets=written.targets,
        status=status,
        kind=wording.kind_in(written.description),
        title=_title(written.description),
        notes=written.notes,
        label=wording.plain(label).strip(" :*_"),
        runs=wording.runs_in(written.notes),
        found=found,
        fixed=fixed,
        fixes=fixes,
    )


def _paragraphs(notes: str) -> list[str]:
    """Each on one line. Code blocks are left out: a date or the word "Fixed" in a pasted log is not the writer's."""
    return [" ".join(token.content.split()) for token in parser().parse(notes) if token.type == "inline"]


def _title(description: str) -> str:
    first_paragraph = "".join(_paragraphs(description)[:1])
    return wording.first_sentence(first_paragraph)[:_MOST_TITLE].rstrip(":")


def _status(written: Written, prose: str, label: str) -> Status:
    """A status of its own outranks the label, and words that take a fix back outrank both."""
    status = wording.status_in(written.status or label)
    if not status and not written.status and (_names_a_fix(written.fix) or wording.says_fixed(prose)):
        status = "fixed"
    if status == "fixed" and (wording.says_undone(prose) or _denies_a_fix(written.fix)):
        return "open"
    return status or "open"


def _names_a_fix(cell: str) -> bool:
    yes_or_version = re.match(r"(?i)\W*(yes\b|v?\d+\.\d)", cell)
    return bool(yes_or_version or wording.has_date(cell) or wording.fixes_in(f"fixed in {cell}"))


def _denies_a_fix(cell: str) -> bool:
    return bool(re.match(r"(?i)\W*(no|not|planned|pending|tbd|todo)\b", cell))
