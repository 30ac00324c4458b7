"""The docs page."""

import re

import pytest
from markdown_it import MarkdownIt
from support.history import History, day
from support.records import campaign_folder
from support.repo import TEST
from support.world import commit_id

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
    history = History(20, skip=(8, 7, 6, 5))
    history.crash(15, kind="timeout")
    history.crash(3, "json", function="theirs")
    repo = project(history)
    slow, theirs = repo.synced().ids
    repo.run("close", slow, "--fix", commit_id(14), *TEST, "--unreplayed", "It needs a slow disk.")
    repo.run("close", theirs, "--as", "upstream", "--reason", "In the regex crate.")
    with (repo.root / f"findings/{slow}.md").open("a") as file:
        file.write("\nOnly with **nested** `@import`; see [the notes](https://notes.example/a).\n")
    repo.run("sync")
    repo.run("render")
    page = repo.page.read_text()
    for words in (
        "No finding is open.",
        f"commit/{commit_id(14)}), with test `tests/seeds.rs`",
        "not replayed: It needs a slow disk.",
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


def rendered(repo):
    repo.run("render")
    return repo.page.read_text()


def test_another_night_of_a_known_crash_leaves_the_page_alone(project):
    history = History(5, last=2)
    history.crash(3)
    history.crash(3, "json", function="theirs")
    repo = project(history)
    repo.run("sync")
    repo.run("close", "json", "--as", "upstream", "--reason", "Theirs.")
    repo.run("render")
    history.add(1)
    history.crash(1)
    history.crash(1, "json", function="theirs")
    repo.run("sync")
    repo.run("render", "--check")


def test_finding_shows_its_range_as_a_hint_until_its_commit_is_known(project):
    history = History(4)
    history.crash(2)
    repo = project(history)
    (name,) = repo.synced().ids
    assert f"/compare/{commit_id(3)}...{commit_id(2)})), but the bug may be older" in rendered(repo)
    repo.run("close", name, "--as", "wontfix", "--reason", "Rare.")
    file = repo.root / f"findings/{name}.md"
    file.write_text(file.read_text().replace("+++\n", f'+++\nintroduced = "{commit_id(6)}"\n', 1))
    assert f"Brought in by [`{commit_id(6)[:12]}`]" in rendered(repo)
    assert "may be older" not in rendered(repo)


def test_restricted_finding_shows_neither_text_nor_range(project):
    history = History(4)
    history.crash(2, kind="memory", function="copy_cell")
    repo = project(history)
    repo.run("sync")
    repo.run("close", "csv", "--as", "wontfix", "--reason", "Only past the guard page.")
    page = rendered(repo)
    assert "withheld" in page
    assert not [words for words in ("copy_cell", "guard page", commit_id(2)[:7]) if words in page]


def test_first_fix_that_failed_stays_in_the_story_and_the_next_says_what_it_waits_for(project):
    history = History(8)
    history.crash(7)
    history.crash(4)
    repo = project(history)
    repo.run("sync")
    repo.run("close", "csv", "--fix", commit_id(6))
    repo.run("sync")
    assert f"**Regressed:** seen again on {day(4)}" in rendered(repo)
    repo.run("close", "csv", "--fix", commit_id(0))
    repo.run("sync")
    page = rendered(repo)
    assert re.search(rf"An earlier fix, \[`{commit_id(6)[:12]}`\S+ did not hold: it was seen again on \[{day(4)}", page)
    assert re.search(r"\*\*Verifying:\*\*.*needs a clean night of csv.*a replay of its input", page)


def test_dozens_of_closed_findings_become_a_table_that_keeps_peoples_words(laptop):
    front = '+++\nformat = 2\nkind = "panic"\ntargets = ["a|b"]\ntitle = "Bug {0}"\n{1}+++\n\n{2}\n'
    waiver = '[[decision]]\naction = "wontfix"\nreason = "Reason | {0}"\n'
    for number in range(24):
        notes = f"Note `{number}|`." if number else "Long note:\n\n```\nlet a;\n```"
        laptop.write(f"findings/bug-{number}.md", front.format(number, waiver.format(number), notes))
    laptop.write("findings/blocker.md", front.format("that blocks", "", "Its note."))
    page = rendered(laptop)
    html = MarkdownIt("commonmark").enable("table").render(page)
    assert (html.count("<td><code>bug-"), html.count("<li>")) == (24, 2)
    for words in ("Bug 7.", "Note 7|.", "Reason | 7.</td>", "let a;\n</code>", "Bug that blocks", "Its note."):
        assert words in html


def test_acceptances_are_shown_with_their_reasons(laptop):
    ruling = 'format = 2\naction = "{}"\nsubject = "{}"\ndate = 2026-11-03\nreason = "{}"\n'
    laptop.write("findings/decisions/a.toml", ruling.format("accept", "fuzz.yml 4-6", "The runners were down."))
    laptop.write("findings/decisions/b.toml", ruling.format("accept-level", "csv", "Each input is a whole page."))
    page = rendered(laptop)
    assert "(fuzz.yml 4-6), accepted on 2026-11-03: The runners were down." in page
    assert "for `csv`, accepted on 2026-11-03: Each input is a whole page." in page


def test_campaign_is_approved_only_where_the_gate_is_met(laptop):
    def approved():
        return "is **approved**" in rendered(laptop)

    laptop.set('[criteria.campaign]\ntargets = ["csv", "json"]')
    laptop.page.write_text("[//]: # (fuzz-ledger:begin campaign)\n[//]: # (fuzz-ledger:end campaign)\n")
    fuzzed = laptop.commit()
    laptop.run("import", campaign_folder(laptop, "short", fuzzed, hours=12))
    assert not approved()
    laptop.run("import", campaign_folder(laptop, "rest", fuzzed, hours=12, start=13))
    assert approved()
    laptop.run("gate")

    # A bug that the campaign missed, and whose fix its commit lacks.
    laptop.write("findings/late.md", '+++\nformat = 2\nkind = "panic"\ntargets = ["yaml"]\n+++\n')
    assert not approved()
    laptop.write("src/yaml.rs", "fn parse() {}\n")
    decision = f'[[decision]]\naction = "adopted"\nfixes = ["{laptop.commit()}"]\n'
    laptop.write("findings/late.md", f'+++\nformat = 2\nkind = "panic"\ntargets = ["yaml"]\n{decision}+++\n')
    laptop.run("import", campaign_folder(laptop, "rest", fuzzed, hours=12, start=13))
    assert laptop.status().states == ["fixed"]
    laptop.run("gate", "--commit", fuzzed, code=1)
    assert not approved()


def test_render_takes_out_the_input_of_a_finding_whose_kind_was_edited_to_a_restricted_one(project):
    history = History(2)
    history.crash(1, data=b"the exploit")
    repo = project(history)
    (name,) = repo.synced().ids
    repo.run("close", name, "--as", "wontfix", "--reason", "Rare.")
    file = repo.root / f"findings/{name}.md"
    file.write_text(file.read_text().replace('"panic"', '"memory"'))
    assert "overflow" not in rendered(repo)
    assert b"the exploit" not in repo.files().values()
