"""What format 1 stored opens whole. format_1/ was written by fuzz-ledger 0.1.0, from a made-up history."""

import json
import re
import shutil
from pathlib import Path

import pytest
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
