"""Files as people save them work. Anything else gets one message with cause and remedy, and changes nothing."""

import pytest
from support.history import History
from support.repo import TEST

FINDING = '+++\nformat = 1\nkind = "timeout"\ntargets = ["csv"]\nfound = 2026-11-03\n# Mine.\n+++\n\nMy *notes*.\n'
CONFLICT = "<<<<<<< HEAD\na = 1\n=======\na = 2\n>>>>>>> theirs\n"
SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "  \n\n"),
    "no last newline": str.rstrip,
    "capitals": lambda text: text.replace("kind", "Kind").replace("timeout", "Timeout").replace("max_gap", "Max-Gap"),
    "one value for a list": lambda text: text.replace('["csv"]', '"csv"'),
    "date in words": lambda text: text.replace("2026-11-03", '"3 Nov 2026"'),
    "date with slashes": lambda text: text.replace("2026-11-03", '"2026/11/03"'),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_file_as_people_save_it_reads_the_same_and_keeps_their_words(laptop, how):
    laptop.write("findings/ledger.toml", SAVED_AS[how]("weeks = 2\nmax_gap = 5\n"))
    path = laptop.write("findings/slow.md", SAVED_AS[how](FINDING))
    status = laptop.status()
    assert (status["clock"]["required"], status.kinds, status["findings"][0]["found"]) == (
        14,
        ["timeout"],
        "2026-11-03",
    )
    laptop.run("close", "slow", "--as", "wontfix", "--reason", 'A "quote",\n+++\nand more.')
    content = path.read_bytes()
    assert laptop.status().states == ["wontfix"]
    assert b"# Mine." in content and b"My *notes*." in content
    assert content.count(b"\r\n") == (content.count(b"\n") if how == "crlf" else 0)
    assert content.startswith(b"\xef\xbb\xbf") is (how == "bom")


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("format = 1\nmax_gaps = 5\n", ("line 2", "Did you mean max_gap?")),
        ("[criteria.campaign]\ntargets = ['a']\nhour = 1\n", ("line 3", "Did you mean hours?")),
        ("[criteria.campain]\n", ("line 1", "Did you mean campaign?")),
        ("[criteria.identity]\nweeks = 1\n", ("line 2", "above the first [table]")),
        ("\nweeks = -1\n", ("line 2", "weeks")),
        ("weeks = true\n", ("line 1", "weeks")),
        ("weeks = \n", ("line 1", "not valid TOML")),
        ("docs = \u201cdocs/a.md\u201d\n", "curly quotes"),
        ("format = 3\nnew_key = 1\n", "Upgrade fuzz-ledger"),
        ("\n" + CONFLICT, ("line 2", "merge-conflict")),
        (
            "[[fuzzer]]\njob = 'a'\ntarget = 'a'\n[[fuzzer]]\njob = 'b'\ntarget = 'b'\nclean = '('\n",
            ("line 7", "regular expression"),
        ),
        ("[[fuzzer]]\njob = 'a'\ntarget = 'a'\nclean = '.*'\n", "matches any log"),
        ("api_url = 'https://elsewhere.example'\n", "unknown key api_url"),
        ("# caf\xe9\n".encode("latin-1"), "not UTF-8"),
    ],
)
def test_broken_settings(laptop, text, says):
    laptop.write("findings/ledger.toml", text)
    for command in ("gate", "status", "init"):
        laptop.refuses(command, says=says)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "line 1"),
        (FINDING.replace("+++\n\n", ""), "+++"),
        (FINDING.replace("timeout", "slow"), ("line 3", "kind")),
        (FINDING.replace("targets", "target"), ("line 4", "Did you mean targets?")),
        (FINDING.replace("2026-11-03", '"03/11/2026"'), ("line 5", "day first or month first")),
        (FINDING.replace("# Mine.", 'state = "fixed"'), ("line 6", "unknown key state")),
        (FINDING.replace("# Mine.", '[[decision]]\naction = "fix"'), "fixes ="),
        (FINDING.replace("format = 1", "format = 3"), "Upgrade fuzz-ledger"),
        (FINDING + CONFLICT, ("line 10", "merge-conflict")),
    ],
)
def test_unreadable_finding_never_lets_the_gate_pass(laptop, text, says):
    laptop.run("gate", "--only", "findings")
    laptop.write("findings/slow.md", text)
    for command in (("gate", "--only", "findings"), ("render",), ("record", "--target", "a", "--title", "b")):
        laptop.refuses(*command, says=says)


@pytest.mark.parametrize(
    ("content", "says"), [(CONFLICT, "merge-conflict"), ('{"format": 3}', "Upgrade"), ("{", "restore the file")]
)
def test_unreadable_evidence_never_lets_the_gate_pass(project, content, says):
    repo = project(History(28))
    repo.run("sync")
    next(repo.root.glob("findings/evidence/runs/*/*.json")).write_text(content)
    repo.refuses("gate", says=says)


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (("show", "nope"), "fuzz-ledger list"),
        (("show", "slow"), "Give more of the id"),
        (("close", "slow-a", "nope", "--as", "wontfix", "--reason", "x"), "nope"),
        (("close", "slow-a", *TEST), "three ways"),
        (("close", "slow-a", "--fix", "HEAD", "--until", "2100-01-01"), "three ways"),
        (("close", "slow-a", "--fix", "HEAD", "--unreplayed", " "), "--unreplayed is empty"),
        (("accept", "--reason", "x"), "nothing of that kind"),
        (("accept", "--target", "nope", "--reason", "x"), "no target"),
        (("rename", "nope", "csv"), "no target"),
        (("close", "slow-a", "--as", "wontfix"), "--as with --reason"),
        (("close", "slow-a", "--as", "fixed", "--reason", "x"), "upstream"),
        (("close", "slow-a", "--fix", "HEAD", "--test", "tests/absent.rs"), "does not exist"),
        (("close", "slow-a", "--fix", "HEAD", "--test", "tests/seeds.rs::lone"), "no test named"),
        (("close", "slow-a", "--fix=--all", *TEST), "no commit"),
        (("close", "slow-a", "--fix", "#7", *TEST), "no GitHub repository"),
        (("record", "--target", "a", "--kind", "bad"), "Choose from"),
        (("record", "--target", "a", "--date", "2199-01-01"), "future"),
        (("record", "--target", "a", "--log", "absent.log"), "absent.log"),
        (("record", "--target", "a", "--log", "docs/fuzzing.md"), "shows no crash"),
        (("status", "--at", "soon"), "YYYY-MM-DD"),
        (("gate", "--only", "campaign"), "[criteria.campaign]"),
        (("gate", "--only", "speed"), "Choose from"),
        (("import", "tests/seeds.rs"), "can be imported"),
        (("init", "--workflow", "absent.yml"), "no workflow"),
    ],
)
def test_bad_usage(laptop, arguments, says):
    for name in ("slow-a", "slow-b"):
        laptop.write(f"findings/{name}.md", FINDING)
    laptop.write("src/lib.rs", "// The fix.\n")
    laptop.commit()
    laptop.refuses(*arguments, says=says)


def test_no_ledger(laptop):
    (laptop.root / "findings/ledger.toml").unlink()
    laptop.refuses("status", says="fuzz-ledger init")
