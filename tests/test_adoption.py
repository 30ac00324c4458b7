"""Hand-kept pages, as people word them."""

import pytest

from ledger.commands.imports.prose import understand
from ledger.output.page.layout import Page


def read(text):
    page = Page(f"## Known findings\n\n{text}\n".encode(), "page")
    return understand(page, page.heading("findings"), [])


BULLET = "- `csv` (2026-11-03, 0.3.1): a lone quote panics."


@pytest.mark.parametrize(
    ("label", "status"),
    [
        ("Fixed, each with a regression test:", "fixed"),
        ("**Resolved**", "fixed"),
        ("Fixed by updating a dependency:", "fixed"),
        ("Fixed upstream:", "upstream"),
        ("Recorded, but not the parser's own:", "upstream"),
        ("Won't fix:", "wontfix"),
        ("Not fixed yet:", "open"),
        ("These aren't fixed:", "open"),
        ("Must be fixed before 1.0:", "open"),
        ("Partially fixed:", "open"),
        ("Possibly upstream:", "open"),
        ("Open, in dependency resolution:", "open"),
        ("In the fixed-width reader:", "open"),
    ],
)
def test_labels(label, status):
    assert [entry.status for entry in read(f"{label}\n\n<!-- by date -->\n\n{BULLET}").entries] == [status]


@pytest.mark.parametrize("words", ["Reopened in May.", "It still crashes on macOS.", "No fix yet.", "Fix reverted."])
def test_an_entry_outranks_its_label(words):
    assert read(f"Fixed:\n\n{BULLET} {words}").entries[0].status == "open"


def test_a_label_reaches_only_the_list_below_it():
    entries = read(f"Fixed:\n\n{BULLET}\n\nAll of those are fixed.\n\n### Timeout in `json`\n\nIt loops.").entries
    assert [(entry.targets, entry.status) for entry in entries] == [(("csv",), "fixed"), (("json",), "open")]


@pytest.mark.parametrize("words", ["Fixed in 0.3.2 on 2026-11-09.", "The fix landed on 9 Nov 2026."])
def test_the_fix_date_is_not_the_day_it_was_found(words):
    (entry,) = read(f"Fixed:\n\n{BULLET} {words}").entries
    assert (str(entry.found), str(entry.fixed)) == ("2026-11-03", "2026-11-09")


def test_tables():
    rows = ["| a | x | abc1234 | no |", "| b | y | abc1234 | |", "| c | z | abc1234 | #12 |", "| d | p | q | r | s |"]
    result = read("| Target | What | Commit | Fixed |\n|-|-|-|-|\n" + "\n".join(rows))
    assert [(entry.status, entry.fixes) for entry in result.entries] == [
        ("open", ()),
        ("open", ()),
        ("fixed", ("#12",)),
    ]
    assert result.left == [(8, "it has more cells than the table's head")]
