"""Hand-kept pages, as people word them."""

import pytest

from ledger.sources.files.hand_kept import LeftInPlace, read_hand_kept, without_entries
from ledger.store.page import Page

HEADING = "## Known findings\n\n"


def page_of(text):
    return Page(f"{HEADING}{text}\n".encode(), "page")


def read(text, crashed=None):
    return read_hand_kept(page_of(text), [], lambda run: (crashed or {}).get(run, ()))


def left_over(text):
    return without_entries(page_of(text), read(text)).content.decode().removeprefix(HEADING)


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
        ("Bugs in the fixed point code:", "open"),
        ("Crashes in dependency resolution:", "open"),
        ("Bugs in dependencies:", "upstream"),
        ("Fixed, but not merged yet:", "open"),
        ("Nearly fixed:", "open"),
        ("Waiting for upstream:", "open"),
        ("Fixed crashes:", "fixed"),
        ("### Fixed\n\nNew this week:", "open"),
    ],
)
def test_labels(label, status):
    assert [entry.status for entry in read(f"{label}\n\n<!-- by date -->\n\n{BULLET}").entries] == [status]


def test_an_empty_box_outranks_a_label_that_says_fixed():
    entries = read("Fixed:\n\n- [ ] `csv`: panics.\n- [x] `json`: hangs.\n- `yaml`: leaks.").entries
    assert [entry.status for entry in entries] == ["open", "fixed", "fixed"]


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
    assert result.left == [LeftInPlace(8, "it has more cells than the table's head")]


def test_a_row_reads_as_a_bullet_would():
    (entry,) = read("| Date | Target | What | Owner |\n|-|-|-|-|\n| 2026-10-30 | `csv` | It hangs. | ann |").entries
    assert entry.notes == "`csv` (2026-10-30): It hangs. Owner: ann."


@pytest.mark.parametrize(
    "rule", ["A finding is closed when its fix is merged.", "We list here what the fuzzers found and what we fixed."]
)
def test_prose_that_mentions_a_status_is_no_label_and_stays(rule):
    assert read(f"{rule}\n\n{BULLET}").entries[0].status == "open"
    assert left_over(f"{rule}\n\n{BULLET}") == f"{rule}\n"


@pytest.mark.parametrize(
    ("words", "fixes"),
    [
        ("Fixed in [#7](https://github.com/a/b/pull/7).", ("#7",)),
        ("Fixed by https://github.com/a/b/pull/7.", ("#7",)),
        ("Fixed in [`9C1E07B`](https://github.com/a/b/commit/9c1e07b).", ("9c1e07b",)),
        ("Fixed in `1234567`.", ("1234567",)),
        ("Fixed by 1000000 more checks, fixed by defaced code.", ()),
    ],
)
def test_fixes_that_an_entry_names(words, fixes):
    assert read(f"{BULLET} {words}").entries[0].fixes == fixes


LOG = "```text\nFixed in 2020-01-01\n\n    at  <main>\n[1]: x\n```"


@pytest.mark.parametrize("indent", ["", "  "])
def test_code_block_belongs_whole_to_the_entry_above_and_is_not_its_words(indent):
    block = "\n".join(indent + line for line in LOG.split("\n"))
    text = f"{BULLET} It wraps\nlazily.\n\n{block}\n\n- `json`: hangs."
    first, second = read(text).entries
    assert first.notes.endswith(f"lazily.\n\n{LOG}")
    assert (first.status, str(first.found), first.title) == ("open", "2026-11-03", "a lone quote panics.")
    assert second.targets == ("json",)
    assert not left_over(text).replace("## Known findings", "").strip()


def test_label_reaches_past_a_code_block_at_the_margin():
    assert [entry.status for entry in read(f"Fixed:\n\n{BULLET}\n\n{LOG}\n\n{BULLET}").entries] == ["fixed"] * 2


def test_link_that_is_defined_elsewhere_goes_along_and_stays_too():
    definition = "[run]: https://github.com/a/b/actions/runs/41"
    text = f"{BULLET} See [the run][run].\n\n{definition}"
    (entry,) = read(text).entries
    assert (entry.runs, entry.notes.endswith(definition)) == ((41,), True)
    assert left_over(text) == f"{definition}\n"


def test_entry_without_a_target_takes_the_one_that_crashed_in_the_run_it_links():
    text = "- A hang, in [this run](https://github.com/a/b/actions/runs/41)."
    assert read(text, {41: ["csv"]}).entries[0].targets == ("csv",)
    assert read(text, {41: ["csv", "json"]}).left == [LeftInPlace(3, "it names no target")]


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        (f"None open. Fixed, each with a test:\n\n{BULLET}", ""),
        (f"We fuzz nightly.\nFixed:\n\n{BULLET}", "We fuzz nightly.\n\n"),
        (f"### Open\n\nNone.\n\n### Fixed\n\n{BULLET}", ""),
        (f"Open:\n\n- None\n\nFixed:\n\n{BULLET}\n\n{BULLET}", ""),
        (f"Fixed:\n\n{BULLET}\n- Something vague.", "Fixed:\n\n- Something vague.\n\n"),
        (f"Fixed:\n\n- Something vague.\n{BULLET}", "Fixed:\n\n- Something vague.\n\n"),
        ("- `csv` (03/11/2026): hangs.", "- `csv` (03/11/2026): hangs.\n\n"),
    ],
)
def test_only_what_was_understood_leaves_the_page(text, rest):
    assert left_over(f"{text}\n\n## Later") == f"{rest}## Later\n"


def test_a_bugs_section_ends_at_generated_text():
    markers = "[//]: # (fuzz-ledger:begin)\n\nOurs.\n\n[//]: # (fuzz-ledger:end)\n"
    assert left_over(f"### `csv`: hangs\n\nOften.\n\n{markers}") == f"{markers}\n"
