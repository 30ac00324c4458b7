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
    imported(laptop, "a", round_lines(range(200), svg_diff=[("dot", 1)]))
    laptop.run("gate")
    imported(laptop, "b", round_lines([1], c_crash=[("dot", 1)]))
    laptop.run("gate", code=1)
    laptop.page.write_text("[//]: # (fuzz-ledger:begin rounds)\n[//]: # (fuzz-ledger:end rounds)\n")
    laptop.run("render")
    assert "98.50%" in laptop.page.read_text()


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
    laptop.run("close", "splines", "--fix", laptop.commit(), *TEST)
    laptop.run("import", laptop.outside("old.jsonl", round_lines(range(5))), "--round", "old", "--commit", before)
    imported(laptop, "other seeds", round_lines(range(2, 9)))
    assert laptop.status().states == ["verifying"]
    imported(laptop, "passing", round_lines(range(9)))
    assert laptop.status().states == ["fixed"]
    imported(laptop, "back", round_lines(range(9), exit_diff=[("dot", 2)]))
    assert laptop.status().states == ["regressed"]
