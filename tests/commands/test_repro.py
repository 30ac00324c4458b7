"""`repro`: a fix is proved by its input, and only by a command that crashed without it."""

import signal
import time

import psutil
import pytest
from support.history import History, crashed
from support.scripted import BEGUN, DOES_NOT_BUILD, INPUT, PASSES, change, crashes, record, set_up, worktrees


def closed(repo, fixed=PASSES, buggy=None, seconds=60, **details):
    """A crash, and a commit that is named as its fix."""
    set_up(repo, seconds)
    change(repo, buggy or crashes(**details))
    name = record(repo, **details)
    repo.run("close", name, "--fix", change(repo, fixed))
    return name


def replays(repo):
    return list(repo.root.glob("findings/evidence/replays/*"))


@pytest.mark.parametrize(
    ("code", "exit_code", "result", "states"),
    [
        (PASSES, 0, "none", ["fixed"]),
        (crashes(line=77), 1, "same", ["regressed"]),
        (crashes(function="other", line=90), 1, "other", ["open", "verifying"]),
        (f"{BEGUN}; sleep 600", 1, "other", ["open", "verifying"]),
    ],
)
def test_what_the_fixed_code_does_decides_the_state(laptop, code, exit_code, result, states):
    name = closed(laptop, code, seconds=2)
    assert laptop.json("repro", name, code=exit_code)["result"] == result
    assert sorted(laptop.clone().status().states) == states
    assert worktrees(laptop) == 1


@pytest.mark.parametrize(
    ("fixed", "buggy", "remedy"),
    [
        (DOES_NOT_BUILD, None, "Mend the build"),
        ("echo 'INFO: Seed: 1'", None, "does not say that it ran"),
        ("sleep 600", None, "raise commands.repro_seconds"),
        ("exit 0", None, "here none says so"),
        ("exit 0", "exit 0", "does not crash on"),
        (PASSES, PASSES, "--unreplayed"),
        (PASSES, DOES_NOT_BUILD, "could not compile"),
        (PASSES, crashes(kind="oom"), "another crash"),
    ],
)
def test_replay_that_proves_nothing_says_why_and_records_nothing(laptop, fixed, buggy, remedy):
    name = closed(laptop, fixed, buggy, seconds=1)
    assert remedy in laptop.run("repro", name, code=3).out
    assert laptop.status().states == ["verifying"]
    assert not replays(laptop)
    assert worktrees(laptop) == 1


@pytest.mark.parametrize(("code", "exit_code", "state"), [(PASSES, 0, "fixed"), ("exit 0", 3, "verifying")])
def test_with_no_schedule_an_excused_fix_needs_only_a_run_of_its_input(laptop, code, exit_code, state):
    name = closed(laptop, code, buggy=code)
    laptop.run("close", name, "--fix", "HEAD", "--unreplayed", "It takes a race.")
    finding = laptop.json("repro", name, code=exit_code)["finding"]
    assert (finding["state"], finding["replayed"]) == (state, False)


def test_no_input_no_command_and_no_id_are_refused(laptop):
    without_input = record(laptop, "json", function="other", inline=False)
    laptop.refuses("repro", without_input, says=("no saved input", "--log LOG --input FILE"))
    laptop.refuses("repro", record(laptop), says=("no repro command", "[commands]"))
    laptop.refuses("repro", says="--all")
    laptop.refuses("repro", without_input, "--all", says="--all")


@pytest.mark.parametrize("code", [PASSES, crashes()])
def test_nothing_is_recorded_in_a_dirty_worktree(laptop, code):
    name = closed(laptop, code)
    laptop.write("stray", "")
    assert "dirty (stray)" in laptop.run("repro", name, code=None).out
    assert laptop.status().states == ["verifying"]


def test_nothing_is_recorded_if_the_code_changes_meanwhile(laptop):
    name = closed(laptop, f"{PASSES}; echo >> src/code")
    assert "dirty (src/code)" in laptop.run("repro", name).out
    assert not replays(laptop)


def test_a_new_seed_and_a_rendered_page_are_not_dirt(laptop):
    name = closed(laptop)
    laptop.write("fuzz/seeds/csv/new", INPUT)
    laptop.run("render")
    assert laptop.json("repro", name)["finding"]["replayed"]


def test_replay_without_the_fix_is_no_proof(laptop):
    name = closed(laptop)
    laptop.run("close", name, "--fix", "abcdef123")
    laptop.run("repro", name)
    assert laptop.status().states == ["verifying"]


def test_crash_on_record_spares_the_worktree_but_only_for_the_same_command(laptop):
    set_up(laptop)
    change(laptop, crashes())
    name = record(laptop)
    laptop.run("repro", name, code=1)
    laptop.run("close", name, "--fix", change(laptop, PASSES))
    other = laptop.clone()
    assert "worktree" not in laptop.run("repro", name).err
    assert laptop.status().states == ["fixed"]
    settings = other.root / "findings/ledger.toml"
    settings.write_text(settings.read_text().replace("sh fuzz/replay.sh", "true"))
    other.run("repro", name, code=3)
    assert other.status().states == ["verifying"]


def test_shallow_clone_is_told_how_to_get_the_commit_that_crashed(laptop):
    name = closed(laptop)
    assert "git fetch --unshallow" in laptop.clone("--depth=1").run("repro", name, code=3).out


def test_commit_before_the_fix_stands_in_for_one_that_is_gone(laptop):
    set_up(laptop)
    change(laptop, crashes())
    laptop.run("record", "--target", "csv", "--log", laptop.outside("a.log", crashed()), "--commit", "abcdef1234")
    laptop.run("close", "csv", "--fix", change(laptop, PASSES))
    assert laptop.json("repro", "csv")["finding"]["replayed"]


def test_stack_that_this_machine_inlines_otherwise_is_the_same_crash_on_the_same_commit(laptop):
    name = closed(laptop, buggy=crashes(kind="memory", function="inlined"), kind="memory")
    assert laptop.json("repro", name)["finding"]["replayed"]


def test_another_crash_on_the_input_is_no_baseline(laptop):
    set_up(laptop)
    change(laptop, crashes(kind="memory", function="other"))
    name = record(laptop)
    laptop.run("repro", name, code=1)
    laptop.run("close", name, "--fix", change(laptop, PASSES))
    laptop.run("repro", name, code=3)


def test_every_input_must_run_clean(laptop):
    set_up(laptop)
    change(laptop, crashes())
    name = record(laptop)
    record(laptop, data=b"second")
    half_fixed = f'if grep -q second "$2"; then {DOES_NOT_BUILD}; fi; {PASSES}'
    laptop.run("close", name, "--fix", change(laptop, half_fixed))
    laptop.run("repro", name, code=3)
    change(laptop, PASSES)
    assert laptop.json("repro", name)["finding"]["replayed"]


def test_input_that_is_still_slow_has_not_been_fixed(laptop):
    name = closed(laptop, PASSES.replace("3 ms", "24000 ms"), kind="timeout")
    assert laptop.json("repro", name, code=1)["result"] == "same"


def test_replay_does_not_stand_in_for_a_scheduled_targets_night(project):
    repo = project(History(2))
    repo.run("sync")
    repo.run("repro", closed(repo))
    assert repo.status().states == ["verifying"]


def test_merge_is_offered_when_the_replay_has_the_stack_that_the_log_lacked(laptop):
    set_up(laptop)
    change(laptop, crashes())
    known = record(laptop)
    typed = ("--target", "json", "--title", "It died", "--input", laptop.outside("input", "another"))
    bare = laptop.json("record", *typed)["id"]
    assert f"close {bare} --duplicate-of {known}" in laptop.run("repro", bare, code=1).out
    assert laptop.status().states == ["open", "open"]


@pytest.mark.parametrize("code", [f"echo hunter2; {DOES_NOT_BUILD}", crashes(kind="memory", function="hunter2")])
def test_what_a_restricted_input_does_stays_out_of_ci(laptop, code):
    name = closed(laptop, code, kind="memory")
    assert "hunter2" in laptop.run("repro", name, code=None).text
    laptop.env["CI"] = "true"
    assert "hunter2" not in laptop.run("repro", name, code=None).text


def test_all_fails_on_a_crash_and_writes_nothing_on_a_pass(laptop):
    name = closed(laptop)
    laptop.run("repro", name)
    laptop.commit()
    assert "1 ran clean" in laptop.clone("--depth=1").run("repro", "--all").out
    laptop.run("repro", "--all")
    assert not laptop.git("status", "--porcelain")
    for code in (DOES_NOT_BUILD, "exit 0"):
        change(laptop, code)
        laptop.run("repro", "--all", code=3)
    change(laptop, crashes())
    assert [each["result"] for each in laptop.json("repro", "--all", code=1)] == ["same"]
    assert laptop.status().states == ["regressed"]


def test_all_passes_over_an_input_that_is_sealed_to_others(laptop, tmp_path):
    laptop.run("repro", closed(laptop, kind="memory"))
    in_ci = laptop.clone()
    in_ci.env |= {"HOME": str(tmp_path / "nobody"), "CI": "true"}
    assert "Skipped" in in_ci.run("repro", "--all").out


def test_being_told_to_stop_leaves_no_process_or_worktree(laptop):
    pid_file = laptop.outside("pid", "")
    name = closed(laptop, buggy=f"sleep 600 & echo $! > {pid_file}; wait")
    with laptop.spawn("repro", name) as process:
        while process.poll() is None and not pid_file.read_text():
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.communicate(timeout=60)[0]
    assert process.returncode == 130
    assert not psutil.pid_exists(int(pid_file.read_text()))
    assert worktrees(laptop) == 1
    assert not replays(laptop)


def test_input_of_a_finding_that_was_split_off_crashes_as_that_finding(laptop):
    set_up(laptop)
    change(laptop, crashes())
    first = record(laptop)
    known = set(laptop.root.glob("findings/inputs/*"))
    record(laptop, data=b"another")
    (other_input,) = set(laptop.root.glob("findings/inputs/*")) - known
    laptop.run("split", first, "--run", other_input.name)
    (second,) = set(laptop.status().ids) - {first}
    assert laptop.json("repro", second, code=1)["result"] == "same"
