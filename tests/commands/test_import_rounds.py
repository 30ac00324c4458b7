"""Differential rounds and manifests."""

import json

import pytest
from support.records import round_lines
from support.repo import TEST

CAUSES = [
    {
        "slug": "splines",
        "title": "Splines",
        "engine": "dot",
        "severity": "high",
        "labels": ["layout"],
        "seeds": [1, 2],
        "body": "Off by *one*.",
        "owner": "?",
    },
    {
        "slug": "their-crash",
        "title": "Theirs",
        "engine": "dot",
        "seeds": [3],
        "upstream_c": True,
        "close_as_wontfix": True,
    },
    {"slug": "rounding", "title": "Rounding", "engine": None, "seeds": [], "case_count": 9, "close_as_wontfix": True},
]


def imported(repo, name, lines):
    return repo.run("import", repo.outside(f"{name}.jsonl", lines), "--round", name)


def test_identity_leaves_out_the_references_failures_and_judges_the_latest_round(laptop):
    laptop.set("[criteria.identity]\npercent = 99.5")
    laptop.run("gate", code=1)
    odd = {"svg_diff": [("dot", 1), ("dot", 2)], "port_crash": [("dot", 3)], "c_timeout": [("dot", 4), ("neato", 4)]}
    imported(laptop, "z", round_lines(range(201), ("dot", "neato"), **odd))
    assert laptop.status()["rounds"] == [
        {"name": "z", "cases": 402, "identity": 99.25, "engines": {"dot": 98.5, "neato": 100}}
    ]
    laptop.run("gate", code=1)
    imported(laptop, "a", round_lines(range(400), svg_diff=[("dot", 1), ("dot", 2)]))
    laptop.run("gate")
    imported(laptop, "b", round_lines(range(300), c_crash=[("dot", seed) for seed in range(300)]))
    laptop.run("gate", code=1)
    laptop.page.write_text("[//]: # (fuzz-ledger:begin rounds)\n[//]: # (fuzz-ledger:end rounds)\n")
    laptop.run("render")
    assert "98.50%" in laptop.page.read_text()
    assert "Identity is **not met**" in laptop.page.read_text()


def test_same_round_however_saved_changes_nothing_and_another_needs_a_new_name(laptop):
    lines = round_lines(range(5), svg_diff=[("dot", 1)])
    imported(laptop, "r", lines)
    laptop.commit()
    imported(
        laptop, "r", "\ufeff" + lines.replace("\n", "\r\n\r\n").replace("outcome", "Outcome").replace("same", "SAME")
    )
    assert not laptop.git("status", "--porcelain")
    laptop.refuses("import", laptop.outside("other.jsonl", round_lines([1])), "--round", "r", says="new name")


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ('{"seed": 1, "engine": "dot", "outcome": "odd"}', "unknown outcome 'odd'"),
        ('{"seed": 1, "engine": "dot"}', "no outcome"),
        ('{"seed": null, "engine": "dot", "outcome": "same"}', "seed"),
        ('{"seed": 1, "engine": "do', "not valid JSON"),
        ("[]", "not a JSON object"),
    ],
)
def test_bad_round_is_refused_whole(laptop, line, says):
    laptop.refuses(
        "import", laptop.outside("r.jsonl", round_lines(range(2)) + line), "--round", "r", says=("line 3", says)
    )


def test_settings_rename_the_outcomes(laptop):
    laptop.set('[outcomes]\ndiffer = ["mismatch"]')
    assert "50.00%" in imported(laptop, "r", round_lines(range(2), mismatch=[("dot", 1)])).out


def test_manifest_becomes_findings_that_cover_their_seeds(laptop):
    imported(
        laptop,
        "r",
        round_lines(range(9), ("dot", "neato"), svg_diff=[("dot", 1), ("dot", 3), ("dot", 5), ("neato", 1)]),
    )
    manifest = laptop.outside("manifest.json", json.dumps(CAUSES, indent=1))
    laptop.run("import", manifest)
    assert dict(zip(laptop.status().ids, laptop.status().states, strict=True)) == {
        "splines": "open",
        "their-crash": "upstream",
        "rounding": "wontfix",
    }
    assert laptop.json("rounds")[0]["uncovered"] == {"dot": ["5"], "neato": ["1"]}
    shown = laptop.json("show", "splines")
    assert (shown["severity"], shown["labels"], shown["notes"]) == ("high", ["layout"], "Off by *one*.\n\nowner: ?")
    laptop.run("reopen", "rounding")
    laptop.commit()
    laptop.run("import", manifest)
    assert not laptop.git("status", "--porcelain")


def test_bad_manifest_is_refused_whole(laptop):
    text = "[\n" + ",\n".join(map(json.dumps, [*CAUSES, {"slug": "x"}])) + "]"
    laptop.refuses("import", laptop.outside("m.json", text), says=("line 5", "title"))


def test_round_proves_a_fix_only_by_running_its_seeds_on_a_commit_with_the_fix(laptop):
    before = laptop.commit()
    laptop.run("import", laptop.outside("m.json", json.dumps(CAUSES[:1])))
    laptop.write("src/splines.rs", "fn round() {}\n")
    laptop.run("close", "splines", "--fix", laptop.commit(), *TEST)
    laptop.run("import", laptop.outside("old.jsonl", round_lines(range(5))), "--round", "old", "--commit", before)
    imported(laptop, "other seeds", round_lines(range(2, 9)))
    assert laptop.status().states == ["verifying"]
    imported(laptop, "passing", round_lines(range(9)))
    assert laptop.status().states == ["fixed"]
    imported(laptop, "back", round_lines(range(9), exit_diff=[("dot", 2)]))
    assert laptop.status().states == ["regressed"]


def test_crash_of_the_port_blocks_until_a_later_round_shows_its_seed_agreeing(laptop):
    laptop.set("[criteria.identity]\npercent = 90")
    said = imported(laptop, "full", round_lines(range(100), port_crash=[("dot", 7)])).out
    assert "the port crashed or timed out on 7" in said
    assert "recheck" in imported(laptop, "other seeds", round_lines(range(5))).out
    laptop.run("gate", code=1)
    imported(laptop, "that seed", round_lines([7], engines=("DOT",)))
    laptop.run("gate")


def test_rounds_name_cannot_hide_that_a_difference_became_a_crash(laptop):
    imported(laptop, "r", round_lines(range(3), svg_diff=[("dot", 1)]))
    worse = laptop.outside("worse.jsonl", round_lines(range(3), port_crash=[("dot", 1)]))
    laptop.refuses("import", worse, "--round", "r", says="new name")


@pytest.mark.parametrize(
    ("arguments", "says"),
    [(("r.jsonl",), "needs a name"), (("r.jsonl", "--round", "r", "--dry-run"), "--dry-run does not apply")],
)
def test_options_must_fit_the_file(laptop, arguments, says):
    laptop.write("r.jsonl", round_lines([1]))
    laptop.refuses("import", *arguments, says=says)


def import_cause(repo, **cause):
    repo.run("import", repo.outside("m.json", json.dumps([{"slug": "a", "title": "A", **cause}])))
    return repo.status().states


def test_manifest_changes_its_own_verdict_however_that_is_reworded(laptop):
    assert import_cause(laptop, close_as_wontfix=True) == ["wontfix"]
    file = laptop.root / "findings/a.md"
    file.write_text(file.read_text().replace("The manifest says so.", "Too rare."))
    assert import_cause(laptop) == ["open"]
    assert import_cause(laptop, upstream_c=True) == ["upstream"]


@pytest.mark.parametrize("reason", ["The manifest says so.", "so triaged"])
def test_manifest_never_changes_a_persons_verdict_however_that_is_worded(laptop, reason):
    import_cause(laptop)
    laptop.run("close", "a", "--as", "wontfix", "--reason", reason)
    assert import_cause(laptop) == ["wontfix"]


def test_manifest_can_withdraw_the_waiver_that_it_gave_under_format_1(laptop):
    import_cause(laptop)
    file = laptop.root / "findings/a.md"
    waiver = '[[decision]]\naction = "wontfix"\ndate = 2026-11-03\nreason = "so triaged"\n+++\n'
    file.write_text(file.read_text().replace("format = 2", "format = 1").removesuffix("+++\n") + waiver)
    assert laptop.status().states == ["wontfix"]
    assert import_cause(laptop) == ["open"]


def test_restricted_cause_commits_neither_its_text_nor_its_seeds(laptop):
    import_cause(laptop, kind="memory", seeds=["the-seed"], body="The details.")
    import_cause(laptop, kind="memory", seeds=["the-seed", "later-seed"])
    committed = b"".join(laptop.files().values())
    assert not [words for words in (b"the-seed", b"later-seed", b"The details") if words in committed]
    assert "later-seed" in laptop.run("show", "a").out


def test_later_manifest_adds_engines_and_can_restrict_its_cause(laptop):
    import_cause(laptop, engine="dot", seeds=[5])
    import_cause(laptop, engine=["dot", "neato"], seeds=[5, 7])
    assert laptop.status()["findings"][0]["targets"] == ["dot", "neato"]
    import_cause(laptop, kind="memory", seeds=["later-seed"])
    assert laptop.status().kinds == ["memory"]
    assert b"later-seed" not in b"".join(laptop.files().values())


@pytest.mark.parametrize("engine", ["dot", None])
def test_cause_with_no_seeds_is_proved_only_by_a_full_round(laptop, engine):
    imported(laptop, "r1", round_lines(range(100), svg_diff=[("dot", 5)]))
    import_cause(laptop, engine=engine, seeds=[])
    laptop.write("src/fix.rs", "fixed")
    laptop.run("close", "a", "--fix", laptop.commit())
    imported(laptop, "r2", round_lines(range(1)))
    assert laptop.status().states == ["verifying"]
    imported(laptop, "r3", round_lines(range(100)))
    assert laptop.status().states == ["fixed"]
