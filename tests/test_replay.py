"""`repro`, and importing a folder of crash inputs."""

import sys

import pytest
from support.history import History, crashed
from support.repo import TEST

RUNNING = "INFO: Seed: 1\n./csv: Running 1 inputs 1 time(s) each.\nRunning: input\n"
PASSES = RUNNING + "Executed input in 3 ms\n"
# Runs the Python that the test left for it, with the input as `data`.
ENGINE = (
    "import pathlib, sys, time\ndata = "
    "pathlib.Path(sys.argv[1]).read_text()\nexec(pathlib.Path(sys.argv[0]).with_name('does').read_text())"
)


def replays(repo, output, then="pass"):
    repo.outside("does", f"print({output!r}, flush=True)\n{then}")


def set_up(repo, kind="panic"):
    repo.set(f'[commands]\nrepro = "{sys.executable} {repo.outside("engine.py", ENGINE)} {{input}}"\nrepro_seconds = 3')
    repo.run("record", "--target", "csv", "--log", repo.outside("a.log", crashed(kind=kind)))
    repo.run("close", "csv", "--fix", repo.commit(), *TEST)
    return repo


@pytest.mark.parametrize(
    ("output", "then", "code", "result", "states"),
    [
        (PASSES, "pass", 0, "none", ["fixed"]),
        (crashed(line=77), "exit(77)", 1, "same", ["regressed"]),
        (crashed(function="other"), "exit(77)", 1, "other", ["open", "verifying"]),
        ("error: could not compile `widget`", "exit(101)", 3, None, ["verifying"]),
        ("error: could not compile `widget`", "exit(0)", 3, None, ["verifying"]),
        ("INFO: Seed: 1", "exit(0)", 3, None, ["verifying"]),
        ("Compiling", "time.sleep(60)", 3, None, ["verifying"]),
        (RUNNING, "time.sleep(60)", 1, "other", ["open", "verifying"]),
    ],
)
def test_only_a_replay_that_ran_and_passed_is_proof(laptop, output, then, code, result, states):
    replays(set_up(laptop), output, then)
    assert laptop.json("repro", "csv", code=code)["result"] == result
    assert sorted(laptop.clone().status().states) == states


def test_replay_in_a_dirty_worktree_or_without_the_fix_is_no_proof(laptop):
    replays(set_up(laptop), PASSES)
    stray = laptop.write("stray", "")
    assert "dirty" in laptop.run("repro", "csv").out
    stray.unlink()
    laptop.run("close", "csv", "--fix", "abcdef123", *TEST)
    laptop.run("repro", "csv")
    assert laptop.status().states == ["verifying"]


def test_input_that_is_still_slow_has_not_been_fixed(laptop):
    replays(set_up(laptop, "timeout"), PASSES.replace("3 ms", "24000 ms"))
    assert laptop.json("repro", "csv", code=1)["result"] == "same"


def test_replay_does_not_stand_in_for_a_scheduled_targets_night(project):
    repo = project(History(2))
    repo.run("sync")
    replays(set_up(repo), PASSES)
    repo.run("repro", "csv")
    assert repo.status().states == ["verifying"]


def test_folder_of_inputs_is_replayed_and_grouped_once(laptop):
    laptop.set(f'[commands]\nrepro = "{sys.executable} {laptop.outside("engine.py", ENGINE)} {{input}}"')
    laptop.outside(
        "does",
        f"print({PASSES!r} if data == 'fine' else {crashed(function='NAME', inline=False)!r}.replace('NAME', data[0]))",
    )
    for name, data in {
        "csv-0a1b2c": "a1",
        "csv/crash-1": "a2",
        "json/timeout-2": "b1",
        "json/oom-3": "fine",
        "README.md": "c",
    }.items():
        laptop.outside(f"crashes/{name}", data)
    assert "oom-3: no crash" in laptop.run("import", "../outside/crashes").out
    assert [each["targets"] for each in laptop.status()["findings"]] == [["csv"], ["json"]]
    assert {b"a1", b"a2", b"b1"} <= set(laptop.files().values())
    laptop.commit()
    laptop.run("import", "../outside/crashes")
    assert not laptop.git("status", "--porcelain")
    laptop.outside("does", "exit(2)")
    laptop.refuses("import", "../outside/crashes", code=3, says="proves nothing")
