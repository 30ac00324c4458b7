"""Regenerates the docs page, or checks it."""

import difflib
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from ledger.commands.overview import as_committed, campaign_held_by
from ledger.commands.result import CommandResult, keep_safe
from ledger.errors import LedgerError
from ledger.output.page import layout
from ledger.output.page.sections import Sections
from ledger.output.texts import Texts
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


def _path(workspace: Workspace, file: Path | None) -> Path:
    if not file:
        return workspace.inside(workspace.settings.docs, "docs")
    if not file.is_file():
        raise LedgerError(f"{file} does not exist. Create it with a Known findings heading, or leave the argument out.")
    return file.resolve()


def _as_committed(workspace: Workspace, page: Page) -> Page:
    with Ledger(workspace, committed_only=True) as ledger:
        verdict = as_committed(ledger)
        sections = Sections(verdict, Texts(ledger, reveal=False), campaign_held_by(ledger, verdict))
        return rendered(page, sections.text_of)


def _difference(name: str, old: bytes, new: bytes, *, in_ci: bool) -> Iterator[str]:
    """A line that is to go may be about a finding that has become restricted."""
    before = old.decode(errors="replace").splitlines()
    after = new.decode(errors="replace").splitlines()
    lines = difflib.unified_diff(before, after, name, name, lineterm="")
    yield from islice(lines, 2)  # The file's name, twice.
    for line in lines:
        yield "-..." if in_ci and line.startswith("-") else line


def update_page(workspace: Workspace, file: Path | None, *, check: bool, in_ci: bool = False) -> CommandResult:
    path = _path(workspace, file)
    name = workspace.name(path)
    old = files.read_bytes(path, MAX_PAGE_BYTES) if path.exists() else b""
    result = CommandResult()
    with Ledger(workspace) as ledger:
        if not check:
            # Someone may have edited a finding's kind to one that is restricted.
            with ledger.editing():
                keep_safe(ledger, result)
        if ledger.query.has_unsaved():
            result.messages.append("What a gate fetched is left out until it is saved by: fuzz-ledger sync")
    new = _as_committed(workspace, Page(old or layout.NEW_PAGE, name)).content
    if new == old:
        result.messages.append(f"{name} is up to date.")
    elif check:
        result.messages += _difference(name, old, new, in_ci=in_ci)
        result.messages.append(f"{name} is out of date. Run: fuzz-ledger render")
        result.exit_code = 1
    else:
        result.files += files.write_all({path: new}, workspace.scratch)
    return result
