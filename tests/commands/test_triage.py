"""The `triage` command."""

import json
from pathlib import Path

import pytest
from support.history import History, crashed, job
from support.repo import TEST
from support.world import commit_id

FORMATS = Path(__file__).parent.parent / "logs" / "formats"


def test_triage_says_new_known_or_regressed_and_writes_nothing(project):
    history = History(6)
    history.crash(5)
    history.crash(5, "json", function="still_open")
    repo = project(history)
    repo.run("close", repo.synced().ids[0], "--fix", commit_id(4), *TEST, "--unreplayed", "Made up.")
    repo.run("sync")
    for name in ("cell", "still_open", "unheard_of"):
        log = repo.outside(f"logs/{name}.log", crashed(function=name, line=7))
    repo.outside("logs/corpus/seed", "not a log")
    before = {path: path.read_bytes() for path in repo.root.rglob("*") if path.is_file()}
    assert [each["crashes"][0]["verdict"] for each in repo.json("triage", log.parent)] == ["regressed", "known", "new"]
    assert {path: path.read_bytes() for path in repo.root.rglob("*") if path.is_file()} == before


def test_triage_needs_no_ledger_and_reads_standard_input(laptop):
    assert "new" in laptop.run("triage", "-", folder="..", stdin=crashed().encode()).out
    laptop.refuses("triage", "absent.log", says="does not exist")


def test_logs_in_the_shapes_of_public_reports_get_their_outcome_kind_and_bug(laptop):
    cases = {case["log"]: case for case in map(json.loads, (FORMATS / "truth.jsonl").read_text().splitlines())}
    bugs = {}
    for log in laptop.json("triage", FORMATS):
        case = cases.pop(Path(log["file"]).name)
        assert log["outcome"] in case["outcome"].split(" or "), case
        assert {crash["kind"] for crash in log["crashes"]} <= set(case["kinds"]), case
        if case["bug"]:
            signatures = {crash["signature"] for crash in log["crashes"]}
            assert len(signatures) == case.get("count", 1), case
            assert bugs.setdefault(case["bug"], signatures) == signatures, case
    assert not cases
    assert sum(map(len, bugs.values())) == len(set.union(*bugs.values()))


def test_in_ci_no_title_is_shown_for_an_input_that_is_restricted(laptop):
    warning = "a.c:6:1: runtime error: index 9 out of bounds for type 'char[8]'\nthread"
    log = laptop.outside("fuzz.log", crashed().replace("thread", warning))
    assert all(crash["title"] for crash in laptop.json("triage", log)[0]["crashes"])
    laptop.env["CI"] = "true"
    hidden = laptop.json("triage", log)[0]["crashes"]
    assert [(crash["kind"], crash["title"]) for crash in hidden] == [("undefined", None), ("panic", None)]


@pytest.mark.parametrize("closed", [0, 1])
def test_two_bugs_with_one_signature_keep_their_ids_whichever_is_decided(project, closed):
    history = History(4)
    for ago, column in ((4, 9), (3, 30), (2, 9), (1, 30)):
        history.put(ago, job("csv", crashed("csv").replace(":40:9", f":40:{column}"), "failure"))
    repo = project(history)
    before = {each["id"]: each["runs"] for each in repo.synced()["findings"]}
    assert [len(runs) for runs in before.values()] == [2, 2]
    repo.run("close", list(before)[closed], "--as", "wontfix", "--reason", "Harmless.")
    assert {each["id"]: each["runs"] for each in repo.synced()["findings"]} == before
