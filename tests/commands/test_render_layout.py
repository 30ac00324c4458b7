"""Where the generated blocks go on a hand-kept page, and what stays as it is."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.markdown import TEXT

from ledger.commands.render import rendered
from ledger.errors import LedgerError
from ledger.output.page import markdown, notes
from ledger.store.page import Page

BEGIN = "[//]: # (fuzz-ledger:begin)"
END = "[//]: # (fuzz-ledger:end)"
HEADING = "## Known findings\n\n"
CRITERION = "We release 1.0 once every target has run for four weeks\nwith no open finding."
ENTRIES = "Fixed:\n\n- `csv` (2026-11-03): a lone quote panics.\n"


def render(text):
    return rendered(Page(text.encode(), "page"), lambda block: f"OUR {block.upper()}").content.decode()


@pytest.mark.parametrize(
    "line",
    [
        "None open.",
        "None.",
        "_None so far._",
        "**No open findings.**",
        "There are currently no open findings.",
        "No findings are open at the moment.",
        "No known issues",
        "Nothing is open right now!",
        "**Open:** none.",
        "- None yet",
        "> No outstanding crashes.",
    ],
)
def test_first_render_removes_a_line_that_only_says_that_nothing_is_open(line):
    assert render(f"{HEADING}{line}\n\n{ENTRIES}") == render(f"{HEADING}\n{ENTRIES}")


@pytest.mark.parametrize(
    "text",
    [
        "None open. The last one took a month to fix.",
        "None open in `csv`.",
        "None open?",
        "A release needs four weeks with\nno open findings.",
        "No open findings\nmeans little without coverage.",
        "### Won't fix\n\nNone.",
        "Fixed:\n\nNone yet.",
        "```\nNone open.\n```",
        "- `csv`: hangs. Workarounds:\n\n  None.",
        "Prose.\n\n## Questions\n\nNone open.",
    ],
)
def test_and_nothing_else(text):
    rest = iter(render(f"{HEADING}{text}\n").splitlines())
    assert all(line in rest for line in text.splitlines())


def test_later_renders_remove_nothing():
    page = render(HEADING) + "None open.\n"
    assert render(page).endswith("None open.\n")


@pytest.mark.parametrize(
    "inside", ["", "\nOld.\n\n*What follows are earlier hand-written notes. They are not kept up to date.*\n\n"]
)
def test_line_goes_too_beside_markers_that_a_person_or_format_1_placed(inside):
    assert "None open" not in render(f"{HEADING}None open.\n\n{BEGIN}\n{inside}{END}\n")


@pytest.mark.parametrize(
    "introduction",
    [
        CRITERION,
        "Since 2026-10-28 a release needs four clean weeks.",
        "A finding stays open until:\n\n- its fix is merged\n- the target runs clean on its input",
        "Each entry names its target.",
    ],
)
@pytest.mark.parametrize("heading", ["Known findings", "The clock"])
def test_introduction_stays_above_and_only_the_records_are_labelled(heading, introduction):
    page = render(f"## {heading}\n\n{introduction}\n\n{ENTRIES}")
    assert page.startswith(f"## {heading}\n\n{introduction}\n\n[//]: # (fuzz-ledger:begin")
    assert re.search(r"not kept up to date\.\*\n\n\[//\].*\n\nFixed:", page)
    assert "hand-written" not in render(f"## {heading}\n\n{introduction}\n")


def test_criterion_below_markers_is_not_labelled():
    assert "hand-written" not in render(f"{HEADING}{BEGIN}\n{END}\n\n{CRITERION}\n\n{ENTRIES}")


def test_example_markers_hide_nothing_between_them():
    page = f"```\n{BEGIN}\n```\n\n{HEADING}```\n{END}\n```\n"
    assert render(page).count("## Known findings") == 1


LINES = ["# Known findings", "known findings", "---", "===", "## The clock", "```", "", "", "text", "- item"]
LINES += ["    code", "> quote", "<div>", "<!--", "-->", "+++", "\x0c", "Fixed:", "On 2026-11-03."]
PAGES = st.lists(st.tuples(st.sampled_from(LINES), st.sampled_from(["\n", "\n", "\r\n", "\r"])), max_size=10)


@settings(max_examples=300)
@given(PAGES, st.sampled_from(["", "\ufeff"]), TEXT, TEXT)
def test_render_is_idempotent_and_changes_nothing_outside_its_markers(lines, bom, first, second):
    page = (bom + "".join(line + end for line, end in lines)).encode()

    def with_text(content, words):
        body = "\n\n".join([f"{markdown.code(words)} {markdown.text(words)}", *notes.blocks(words)])
        return rendered(Page(content, "page"), lambda block: body).content

    try:
        once = with_text(page, first)
    except LedgerError as error:
        assert re.search(rb"```|<!--|\+\+\+|---", page), error
        return
    assert with_text(once, first) == once
    assert with_text(with_text(once, second), first) == once
    kept = iter(once.removeprefix(bom.encode()).splitlines(keepends=True))
    assert all(line in kept for line in page.removeprefix(bom.encode()).splitlines(keepends=True))
