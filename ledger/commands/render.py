"""Regenerates the docs page, or checks it."""

import difflib
from collections.abc import Callable
from pathlib import Path

from ledger.commands.result import CommandResult
from ledger.errors import LedgerError
from ledger.output.page import layout
from ledger.output.page.sections import Sections
from ledger.sources.files import page_prose
from ledger.store import files
from ledger.store.ledger import Ledger
from ledger.store.page import MAX_PAGE_BYTES, Block, Page, Region
from ledger.store.workspace import Workspace

# Format 1 left a hand-written "None open." on the page, and ended its block with this.
_FORMAT_1_LABEL = "*What follows are earlier hand-written notes. They are not kept up to date.*"


def rendered(page: Page, text_of: Callable[[Block], str]) -> Page:
    """The page with markers where it lacked them, and with `text_of` each block between them."""
    page.refuse_conflicts()
    if _is_first_render(page):
        page = _without_nothing_open(page)
    for block in (Block.FINDINGS, Block.CLOCK):
        if not page.region(block) and (heading := page.heading(block)):
            page = layout.with_markers(page, block, page_prose.end_of_introduction(page, heading, block))
    if not page.region(Block.FINDINGS):
        page = layout.with_findings_section(page)

    def labelled(region: Region) -> str:
        label = layout.NOT_KEPT_UP.get(region.block)
        if label and page_prose.record_follows(page, region):
            return f"{text_of(region.block)}\n\n{label}"
        return text_of(region.block)

    return layout.filled(page, labelled)


def _is_first_render(page: Page) -> bool:
    region = page.region(Block.FINDINGS)
    if not region:
        return True
    generated = page.source(range(region.begin + 1, region.end))
    return not generated or generated.endswith(_FORMAT_1_LABEL)


def _without_nothing_open(page: Page) -> Page:
    heading = page.heading(Block.FINDINGS)
    if not heading:
        return page
    stale = page_prose.nothing_open_lines(page, page.section(heading))
    return page.with_lines(line for index, line in enumerate(page.lines) if index not in stale)


def update_page(workspace: Workspace, file: Path | None, *, check: bool) -> CommandResult:
    path = file.resolve() if file else workspace.inside(workspace.settings.docs, "docs")
    if file and not path.is_file():
        raise LedgerError(f"{file} does not exist. Create it with a Known findings heading, or leave the argument out.")
    name, old = workspace.name(path), files.read_bytes(path, MAX_PAGE_BYTES) if path.exists() else b""
    with Ledger(workspace, saved_only=True) as ledger:
        new = rendered(Page(old or layout.NEW_PAGE, name), Sections(ledger)).content
        did = CommandResult(
            ["What a gate fetched is left out until it is saved by: fuzz-ledger sync"] if ledger.has_unsaved else []
        )
    if new == old:
        did.messages.append(f"{name} is up to date.")
    elif check:
        before, after = (content.decode(errors="replace").splitlines() for content in (old, new))
        did.messages += [
            *difflib.unified_diff(before, after, name, name, lineterm=""),
            f"{name} is out of date. Run: fuzz-ledger render",
        ]
        did.exit_code = 1
    else:
        did.files = files.write_all({path: new}, workspace.scratch)
    return did
