"""Puts our markers on a page and text between them. Every other byte stays as it is."""

from collections.abc import Callable

from ledger.errors import LedgerError
from ledger.store.page import Block, Page, Region, begin_marker, end_marker, line_end

NEW_PAGE = b"# Fuzzing\n\n## The release clock\n\n## Known findings\n"

# Ends a block that stands right above what people used to keep by hand.
NOT_KEPT_UP = {
    Block.FINDINGS: "*The hand-written entries below are not kept up to date.*",
    Block.CLOCK: "*The hand-written dates below are not kept up to date.*",
}


def with_markers(page: Page, block: Block, at: int) -> Page:
    """Adds an empty block above the line `at`."""
    return _inserted(page, block, at, [begin_marker(block), "", end_marker(block)])


def with_findings_section(page: Page) -> Page:
    section = ["## Known findings", "", begin_marker(Block.FINDINGS), "", end_marker(Block.FINDINGS)]
    return _inserted(page, Block.FINDINGS, len(page.lines), section)


def _inserted(page: Page, block: Block, at: int, texts: list[str]) -> Page:
    above = page.lines[:at]
    below = page.lines[at:]
    newline = page.newline
    if above:
        if not line_end(above[-1]):
            above[-1] += newline
        # On a page of mixed line ends, a lone CR and an LF after it would read as one.
        newline = line_end(above[-1])
        if above[-1].strip():
            texts = ["", *texts]
    if below and below[0].strip():
        texts = [*texts, ""]
    marked = page.with_lines([*above, *(text + newline for text in texts), *below])
    if not marked.region(block):
        raise LedgerError(
            f"{page.name} ends inside a code block or comment. Close it, or add a Known findings heading."
        )
    return marked


def filled(page: Page, text_of: Callable[[Region], str]) -> Page:
    lines = list(page.lines)
    # From the bottom, so that the line numbers of the others hold.
    for region in reversed(page.regions):
        newline = line_end(page.lines[region.begin])
        texts = ["", *text_of(region).split("\n"), ""]
        lines[region.begin + 1 : region.end] = [text + newline for text in texts]
    return page.with_lines(lines)


def has_findings_heading(content: bytes) -> bool:
    """Whether a page could be the docs page. One whose markers are broken is, so that `render` can say so."""
    if b"findings" not in content.lower():
        return False
    try:
        return Page(content, "").heading(Block.FINDINGS) is not None
    except LedgerError:
        return b"fuzz-ledger:" in content
