"""The docs page."""

import re

import pytest
from markdown_it import MarkdownIt
from support.history import History, day
from support.repo import TEST

BEGIN, END = "[//]: # (fuzz-ledger:begin)", "[//]: # (fuzz-ledger:end)"
NASTY = "<script>x</script> Vec<u8> {a: 1} `tick` | [a](b) ![i](https://e.example/i) @all\x1b[2J\n# Heading\n" + END


@pytest.mark.parametrize(
    "heading",
    ["# Known findings", "#### KNOWN FINDINGS ####", "Known Findings\n---", "## 3. *Known* `findings` {#found}"],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_heading_is_found_in_any_style_and_every_other_byte_stays(laptop, heading, newline):
    decoys = (
        "---\nnote: x\n# Known findings\n---\n\n```\n## Known findings\n"
        + BEGIN
        + "\n```\n\n    # Known findings\n\nform\x0cfeed\n\n"
    )
    before = b"\xef\xbb\xbf" + f"{decoys}{heading}\n- An entry.\n".replace("\n", newline).encode() + b"caf\xe9"
    laptop.page.write_bytes(before)
    laptop.run("render", "--check", code=1)
    assert laptop.page.read_bytes() == before
    laptop.run("render")
    added = f"\n{BEGIN}{END}\n\n- An entry.".replace("\n", newline).encode()
    after = laptop.page.read_bytes()
    head, _, tail = after.rpartition(BEGIN.encode())
    assert head + BEGIN.encode() + tail[tail.index(END.encode()) :] == before.replace(b"- An entry.", added)
    assert b"hand-written entries below" in after
    laptop.run("render", "--check")


def test_page_tells_open_fixed_and_waived_with_notes_and_the_clock(project):
    history = History(20, skip=(8, 7, 6, 5), merged={7: None})
    history.world.merged[7] = history.nights[14].commit
    history.crash(15, kind="timeout")
    history.crash(3, "json", function="theirs")
    repo = project(history)
    slow, theirs = repo.synced().ids
    repo.run("close", slow, "--fix", "#7", *TEST)
    repo.run("close", theirs, "--as", "upstream", "--reason", "In the regex crate.")
    with (repo.root / f"findings/{slow}.md").open("a") as file:
        file.write("\nOnly with **nested** `@import`; see [the notes](https://notes.example/a).\n")
    repo.run("sync")
    repo.run("render")
    page = repo.page.read_text()
    for words in (
        "No finding is open.",
        "pull/7), with test `tests/seeds.rs`",
        "Only with **nested** `@import`; see [the notes](https://notes.example/a).",
        "Upstream's bug: In the regex crate.",
        f"| {day(15)} | stopped by `{slow}`",
        f"| {day(14)} | restarted",
        f"| {day(5)} | reset for `csv`, `json`",
        f"**{repo.status()['clock']['earliest']}**",
    ):
        assert words in page
    assert "hand-written" not in page


def test_page_depends_on_saved_files_alone_and_not_on_each_clean_night(project):
    history = History(6, last=4)
    repo = project(history)
    repo.run("sync")
    repo.run("render")
    history.add(3, 2)
    repo.run("sync")
    history.add(1)
    history.crash(1)
    repo.run("gate", code=1)
    repo.run("render", "--check")
    repo.clone().run("render", "--check")
    repo.run("sync")
    assert "+**Open**" in repo.run("render", "--check", code=1).out


def test_text_from_logs_and_people_stays_text(project):
    history = History(2)
    history.crash(2, message=NASTY.replace("\n", " "))
    repo = project(history)
    repo.run("sync")
    name = repo.json(
        "record", "--target", NASTY, "--kind", "panic", "--title", NASTY, "--issue", "javascript:x", "--severity", NASTY
    )["id"]
    with (repo.root / f"findings/{name}.md").open("a") as file:
        file.write(f"\n{NASTY}\n\n```\n{END}\n")
    repo.run("close", name, "--as", "wontfix", "--reason", NASTY)
    repo.run("retire", "json", "--reason", NASTY)
    repo.run("render")
    repo.run("render", "--check")
    page = repo.page.read_text()
    html = MarkdownIt("commonmark").enable("table").render(page)
    assert not re.search(r"<(script|img|u8)|javascript:x\"|\x1b", html)
    assert len(re.findall("<h[1-6]", html)) == 4
    # MDX reads < and { outside code as JSX.
    assert not re.search(r"<|(?<!\\)\{", re.sub(r"(`+).*?\1(?!`)", "", page.replace("\\`", "")))


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (f"# Known findings\n\n{BEGIN}\n", ("line 3", "without its end")),
        (f"# Known findings\n\n{END}\n", ("line 3", "without its begin")),
        (f"{BEGIN}\n\n{BEGIN}\n\n{END}\n", ("line 1", "without its end")),
        ("[//]: # (fuzz-ledger:begin rnds)\n", "rounds"),
        ("# Known findings\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x\n", ("line 2", "merge-conflict")),
        ("```\nnever closed\n", "code block"),
    ],
)
def test_broken_page_is_refused(laptop, text, says):
    laptop.page.write_text(text)
    laptop.refuses("render", says=says)


def test_missing_page_or_heading_is_added_but_never_outside_the_repository(laptop):
    laptop.page.write_text("# Fuzzing")
    laptop.run("render")
    assert laptop.page.read_text().startswith(f"# Fuzzing\n\n## Known findings\n\n{BEGIN}")
    laptop.page.unlink()
    laptop.run("render", folder="tests")
    assert "waiting" in laptop.page.read_text()
    laptop.write("findings/ledger.toml", 'docs = "../elsewhere.md"')
    laptop.refuses("render", says="out of the repository")


def test_targets_table_goes_where_its_markers_are(project):
    repo = project(
        History(2),
        files={"docs/fuzzing.md": "[//]: # (fuzz-ledger:begin targets)\n[//]: # (fuzz-ledger:end targets)\n"},
    )
    repo.run("sync")
    repo.run("render")
    assert re.search(rf"`csv` +\| {day(2)} +\| nightly", repo.page.read_text())
