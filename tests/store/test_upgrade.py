"""What format 1 stored opens whole. format_1/ was written by fuzz-ledger 0.1.0, from a made-up history."""

import json
import re
import shutil
from pathlib import Path

import pytest
from pyrage import x25519
from support.history import History
from support.repo import Repo
from support.world import commit_id

from ledger.model.base import READERS

STORED = Path(__file__).parent / "format_1"
THEN = ("--at", "2027-01-04")


@pytest.fixture
def old(tmp_path):
    repo = Repo.create(tmp_path / "old", init=False)
    shutil.copytree(STORED / "findings", repo.root / "findings")
    shutil.copytree(STORED / "private", repo.root / "findings/.private")
    repo.write("findings/.gitignore", "/.cache/\n/.private/\n")
    repo.commit()
    return repo


def as_in_format_1(status):
    expected = json.loads((STORED / "status.json").read_text())
    findings = [{key: each[key] for key in expected["findings"][0]} for each in status["findings"]]
    return {"clock": status["clock"], "targets": status["targets"], "findings": findings} == expected


def test_ids_states_nights_notes_and_inputs_are_all_there(old):
    assert as_in_format_1(old.status(*THEN))
    fixed, waived, restricted = (old.json("show", name) for name in old.status().ids)
    assert (fixed["notes"], fixed["replayed"]) == ("A note worth keeping.", False)
    assert any("In the number crate." in line for line in waived["history"])
    assert "copy_tag" in restricted["excerpt"] and "lone_quote" in str(restricted["history"])
    inputs = [(old.root / each["input"]).read_bytes() for each in (fixed, waived, restricted)]
    assert inputs == [b"first", b"second", b"third"]
    assert not old.git("status", "--porcelain")


def test_status_asks_for_a_key_and_init_seals_what_the_private_folder_holds(old):
    warnings = " ".join(old.status(*THEN)["warnings"])
    assert "fuzz-ledger init" in warnings and "repro --all" in warnings
    old.run("init")
    assert not any(b"third" in content or b"copy_tag" in content for content in old.files().values())
    clone = old.clone()
    assert as_in_format_1(clone.status(*THEN)) and "fuzz-ledger init" not in " ".join(clone.status()["warnings"])
    restricted = clone.json("show", clone.status().ids[2])
    assert (clone.root / restricted["input"]).read_bytes() == b"third" and "lone_quote" in str(restricted["history"])


def test_writing_to_an_old_file_keeps_its_fix_but_a_new_fix_needs_a_replay(old):
    fixed, _, restricted = old.status().ids
    old.run("disclose", restricted)
    assert old.status().states == ["fixed", "upstream", "fixed"]
    old.run("close", fixed, "--fix", *old.json("show", fixed)["fixes"])
    assert old.status().states == ["verifying", "upstream", "fixed"]


def test_better_readers_read_again_unasked_and_keep_every_id(project):
    history = History(6)
    history.crash(5, inline=False)
    history.crash(2, "json", function="missed")
    repo = project(history)
    repo.run("sync")
    # As older readers would have it: another signature and key for one crash, and the other not seen at all.
    shutil.rmtree(repo.root / "findings/evidence/crashes")
    shutil.rmtree(repo.root / "findings/inputs")
    for path in repo.root.glob("findings/evidence/runs/*/*.json"):
        attempt = json.loads(path.read_text()) | {"readers": READERS - 1}
        for result in (result for job in attempt["jobs"] for result in job["results"] if "crashes" in result):
            if result["target"] == "json":
                result |= {"outcome": "clean", "seconds": 600, "crashes": []}
            else:
                result["crashes"] = [{"key": f"{attempt['run']}-1-0ld", "kind": "panic", "signature": "0ld51g"}]
        path.write_text(json.dumps(attempt))
    shutil.rmtree(repo.root / "findings/.cache")
    repo.run("close", "csv-0ld51g", "--fix", commit_id(4))
    assert "this version" in repo.status()["unknown"][0]
    status = repo.synced()
    assert (status.ids[0], status.states, status["unknown"]) == ("csv-0ld51g", ["fixed", "open"], [])
    history.run(1, history.nights[5].attempts[0], hour=9)
    assert repo.synced().states == ["regressed", "open"]
    repo.hub.requests.clear()
    repo.clone().run("sync")
    assert not [request for request in repo.hub.requests if re.search("logs", str(request))]


@pytest.mark.parametrize("step", ["init", "seal --add KEY"])
def test_debug_check_that_format_1_published_is_withdrawn_without_its_run(old, step):
    ids = old.status().ids
    key = str(x25519.Identity.generate().to_public())
    path = old.root / "findings/evidence/crashes/9000002-1-0e13013b-5dcd980d.json"
    path.write_text(path.read_text().replace("attempt to add with overflow", "unsafe precondition(s) violated: slice"))
    assert "git history" in old.run(*step.replace("KEY", key).split()).out
    status = old.status(*THEN)
    assert (status.ids, status.states) == (ids, ["fixed", "upstream", "fixed"])
    assert [each["kind"] for each in status["findings"]] == ["memory", "panic", "memory"]
    tracked = old.files().values()
    assert b"first" not in tracked and b"second" in tracked
    assert not any(b"unsafe precondition" in content or b"worth keeping" in content for content in tracked)
    assert old.json("show", ids[0])["notes"] == "A note worth keeping."


def test_text_of_an_unexplained_failure_is_withdrawn_when_a_better_reading_replaces_it(project):
    history = History(2)
    history.crash(2, kind="memory")
    repo = project(history)
    repo.run("sync")
    # As format 1 would have it, had it not understood the report.
    for path in repo.root.glob("findings/evidence/runs/*/*.json"):
        attempt = json.loads(path.read_text()) | {"readers": READERS - 1}
        for result in (result for job in attempt["jobs"] for result in job["results"] if "crashes" in result):
            key = f"{attempt['run']}-1-0ld"
            result["crashes"] = [{"key": key, "kind": "unexplained", "signature": "0ld51g"}]
            details = {"format": 1, "sighting": key, "title": "fuzzing failed", "excerpt": "Invalid write"}
            repo.write(f"findings/evidence/crashes/{key}-00000000.json", json.dumps(details))
        path.write_text(json.dumps(attempt))
    shutil.rmtree(repo.root / "findings/.cache")
    assert "git history" in repo.run("sync").out
    assert [each["kind"] for each in repo.status()["findings"]] == ["memory"]
    assert not any(b"Invalid write" in content for content in repo.files().values())


def test_round_from_format_1_can_be_imported_again_though_the_port_crashed_in_it(laptop):
    results = laptop.outside("r1.jsonl", json.dumps({"seed": 1, "engine": "dot", "outcome": "port_crash"}))
    laptop.run("import", results, "--round", "r1")
    (path,) = laptop.root.glob("findings/evidence/rounds/*.json")
    stored = json.loads(path.read_text()) | {"format": 1}
    del stored["engines"]["dot"]["crashing"]
    path.write_text(json.dumps(stored))
    before = laptop.files()
    laptop.run("import", results, "--round", "r1")
    assert laptop.files() == before


def test_backport_of_an_old_fix_needs_no_replay(old):
    fixed = old.status()["findings"][0]
    old.run("close", fixed["id"], "--fix", fixed["fixes"][0], "--fix", commit_id(500), "--no-seed")
    after = old.status()["findings"][0]
    assert (after["state"], after["fixed"], len(after["fixes"])) == ("fixed", fixed["fixed"], 2)
