"""Importing a folder of crash inputs, which replays each."""

import sys

import pytest
from support.history import crashed

# Stands for a libFuzzer binary. An input's first letter is the function that it crashes in.
TARGET = f"""import sys
from pathlib import Path
data = Path(sys.argv[1]).read_text()
if data == "broken":
    sys.exit("error: could not compile `widget`")
print("INFO: Seed: 1\\nRunning:", sys.argv[1])
if data == "fine" or Path("src/fix.rs").exists():
    print("Executed", sys.argv[1], "in 1 ms")
else:
    print({crashed(function="NAME", inline=False)!r}.replace("NAME", data[0]))
    sys.exit(77)
"""
FOLDER = "../outside/crashes"


@pytest.fixture
def repo(laptop):
    laptop.set(f'[commands]\nrepro = "{sys.executable} {laptop.outside("target.py", TARGET)} {{input}}"')
    laptop.outside("crashes/csv-0a1b2c", "a1")
    laptop.commit()
    return laptop


def test_inputs_are_replayed_and_grouped_once(repo):
    for name, data in {"csv/crash-1": "a2", "json/timeout-2": "b1", "json/oom-3": "fine", "README.md": "c"}.items():
        repo.outside(f"crashes/{name}", data)
    assert "oom-3: no crash" in repo.run("import", FOLDER).out
    assert [each["targets"] for each in repo.status()["findings"]] == [["csv"], ["json"]]
    assert {b"a1", b"a2", b"b1"} <= set(repo.files().values())
    repo.commit()
    repo.run("import", FOLDER)
    assert not repo.git("status", "--porcelain")


def test_replay_that_proves_nothing_imports_nothing(repo):
    repo.outside("crashes/json-0a1b2c", "broken")
    repo.refuses("import", FOLDER, code=3, says="proves nothing")


def test_known_input_that_crashes_after_its_fix_is_a_regression(repo):
    repo.run("import", FOLDER)
    repo.write("src/other.rs", "fn no_fix() {}\n")
    repo.run("close", "csv", "--fix", repo.commit())
    repo.run("import", FOLDER)
    assert repo.status().states == ["regressed"]


@pytest.mark.parametrize("dirty", [False, True])
def test_crash_is_a_baseline_for_repro_only_in_a_clean_worktree(repo, dirty):
    if dirty:
        repo.write("tests/seeds.rs", "An edit.\n")
    repo.run("import", FOLDER)
    assert bool(list(repo.root.glob("findings/evidence/replays/*"))) is not dirty


def test_crash_in_edited_code_is_no_commits(repo):
    repo.run("import", FOLDER)
    repo.write("src/fix.rs", "fn fixed() {}\n")
    fix = repo.commit()
    repo.run("close", "csv", "--fix", fix, "--unreplayed", "By hand.")
    (repo.root / "src/fix.rs").unlink()
    repo.outside("crashes/csv-0a1b2d", "a2")
    repo.run("import", FOLDER)
    repo.git("checkout", "src")
    repo.run("close", "csv", "--fix", fix)
    assert repo.status().states == ["verifying"]
