"""Adopting a hand-kept page, and how it reads after the first render."""

import pytest
from markdown_it import MarkdownIt
from support.history import History, day
from support.world import commit_id


def adopt(repo, text):
    """Gives what the import said."""
    repo.page.write_text(f"# Fuzzing\n\n## Known findings\n\n{text}\n")
    said = repo.run("import", repo.page).out
    repo.run("render")
    repo.run("render", "--check")
    return said


def link(history, ago):
    return f"[the run](https://github.com/acme/widget/actions/runs/{history.nights[ago].id})"


@pytest.mark.parametrize("days", [(3, 4, 5), (5, 4, 3), (4, 3, 5), range(10, 25)], ids=str)
def test_entries_keep_their_order_and_say_nothing_twice(laptop, days):
    entries = "".join(f"- `t{each}` (2026-11-{each:02}, 0.3.1): bug {each}x hangs. More {each}y.\n" for each in days)
    adopt(laptop, f"None open. Won't fix:\n\n{entries}")
    page = laptop.page.read_text()
    places = [page.index(f"bug {each}x") for each in days]
    assert places == sorted(places)
    for each in days:
        assert [page.count(words) for words in (f"{each}x", f"{each}y", f"2026-11-{each:02}", f"`t{each}`")] == [1] * 4
    assert page.count("0.3.1") == len(days)
    assert "None open" not in page and "hand-written" not in page


def test_code_block_comes_back_intact(laptop):
    code = 'fn main() {\n    let a: Vec<u8> = b"`\\x00".to_vec();\n\n    parse(&a);\n}\n'
    indented = "".join(f"  {line}" for line in f"```rust\n{code}```\n".splitlines(keepends=True))
    adopt(laptop, f"- `csv` (2026-11-03): it panics on:\n\n{indented}\n  And only there.")
    assert laptop.page.read_text().count("it panics on") == 1
    tokens = MarkdownIt("commonmark").parse(laptop.page.read_text())
    assert [(token.info, token.content) for token in tokens if token.type == "fence"] == [("rust", code)]


def test_dry_run_changes_nothing(laptop):
    laptop.page.write_text("## Known findings\n\n- `csv`: it hangs.\n")
    before = laptop.files()
    assert "open, timeout in csv" in laptop.run("import", laptop.page, "--dry-run").out
    assert laptop.files() == before


def test_importing_the_same_page_again_adds_nothing(laptop):
    adopt(laptop, "Upstream:\n\n- `csv`: it hangs.")
    before = laptop.files()
    adopt(laptop, "Upstream:\n\n- `csv`: it hangs.")
    assert laptop.files() == before


def test_entry_that_links_a_run_joins_that_runs_finding(project):
    history = History(6)
    history.crash(5)
    history.crash(5, "json", function="number")
    repo = project(history)
    ids = repo.synced().ids
    adopt(
        repo, f"Fixed:\n\n- `csv`: a lone quote panics, in {link(history, 5)}. Fixed in `{commit_id(3)}` on {day(3)}."
    )
    status = repo.synced()
    assert (status.ids, status.states) == (ids, ["fixed", "open"])
    repo.run("render")
    page = repo.page.read_text()
    assert page.count("a lone quote") == 1
    assert "not replayed, since it is from hand-kept notes" in page


@pytest.mark.parametrize(
    ("entries", "states"),
    [
        ("- `json`: another target, in {run}.", ["open", "upstream"]),
        ("- `csv`: one bug, in {run}.\n- `csv`: another, in {run}.", ["upstream", "upstream"]),
        ("- `read_cell()`: no target's name, in {run}.", ["upstream"]),
        ("- It names nothing, in {run}.", ["upstream"]),
        ("- `csv`: once, in {run}.\n\nOpen:\n\n- `csv`: and again, in {later}.", ["open"]),
    ],
)
def test_link_merges_only_what_is_one_bug(project, entries, states):
    history = History(4)
    history.crash(3)
    history.crash(2)
    repo = project(history)
    repo.run("sync")
    adopt(repo, "Upstream:\n\n" + entries.format(run=link(history, 3), later=link(history, 2)))
    assert sorted(repo.status().states) == states


def test_entry_waits_for_the_run_that_it_links_to_be_synced(project):
    history = History(3)
    history.crash(2)
    repo = project(history)
    assert "sync, and import again" in adopt(repo, f"- `csv`: it panics, in {link(history, 2)}.")
    repo.run("sync")
    repo.run("import", repo.page)
    assert repo.status().states == ["open"]
    assert "it panics" in repo.run("show", "csv").out


def test_joining_neither_discloses_nor_overrules(project):
    history = History(3)
    history.crash(2, kind="memory", function="copy_cell")
    repo = project(history)
    repo.run("sync")
    repo.run("close", "csv", "--as", "wontfix", "--reason", "Rare.")
    said = adopt(repo, f"Upstream:\n\n- `csv`: it overruns, in {link(history, 2)}.")
    assert "fuzz-ledger disclose" in said
    assert repo.status().states == ["wontfix"]
    assert b"copy_cell" not in b"".join(repo.files().values())
    assert "it overruns" in repo.run("show", "csv").out


@pytest.mark.parametrize(
    ("changed", "state", "says"),
    [("src/csv.rs", "fixed", ""), ("docs/more.md", "open", "not-a-bug"), (None, "open", "no commit")],
)
def test_adopted_fix_is_checked_against_git(laptop, changed, state, says):
    fix = "9c1e07b"
    if changed:
        laptop.write(changed, "A change.\n")
        fix = laptop.commit()
    assert says in adopt(laptop, f"- `csv`: it hangs. Fixed in `{fix[:8]}`.")
    (finding,) = laptop.status()["findings"]
    assert (finding["state"], finding["replayed"]) == (state, False)


def test_dated_fix_is_not_proved_by_nights_that_lack_its_commit(project):
    repo = project(History(6))
    repo.run("sync")
    adopt(repo, f"- `csv` ({day(5)}): it hangs. Fixed in `9c1e07b` on {day(4)}.")
    assert repo.synced().states == ["verifying"]
