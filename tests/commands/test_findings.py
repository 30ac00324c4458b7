"""Rules 8 to 12: the life of a finding."""

import os

import pytest
from support.history import History, crashed, day, job, started
from support.repo import TEST
from support.world import commit_id

WAIVE = ("--as", "upstream", "--reason", "In a dependency.")


def crashed_once(project, nights=12, ago=10, **details):
    """No input is saved, so a clean night is all the proof that a fix needs."""
    history = History(nights, **details.pop("history", {}))
    history.crash(ago, inline=False, **details)
    repo = project(history)
    assert repo.synced().states == ["open"]
    return history, repo


def test_one_bug_is_one_finding_across_nights_targets_inputs_and_lines(project):
    history = History(5)
    for ago in (5, 4, 3):
        history.crash(
            ago, "json" if ago == 4 else "csv", data=bytes([ago]), line=ago, message=f"bad tag {ago} in 'x{ago}'"
        )
    history.crash(2, function="row", message="bad tag 2 in 'x'")
    history.crash(1, message="attempt to divide by zero")
    found = project(history).synced()["findings"]
    assert [(len(each["runs"]), each["targets"]) for each in found] == [
        (3, ["csv", "json"]),
        (1, ["csv"]),
        (1, ["csv"]),
    ]


def test_id_stays_when_an_earlier_sighting_turns_up(project):
    history = History(4)
    late = history.put(3, job("json", crashed("json")))
    late.has_log = False
    history.crash(2)
    repo = project(history)
    before = repo.synced().ids
    late.has_log = True
    assert repo.synced().ids == before == repo.clone().status().ids
    assert repo.status()["findings"][0]["targets"] == ["json", "csv"]


def test_silence_closes_nothing_and_neither_does_retiring(project):
    _, repo = crashed_once(project, 40, 39)
    repo.run("retire", "csv", "--reason", "Gone.")
    assert repo.status().states == ["open"]
    # The nights before it was retired are proof all the same.
    assert repo.close("--fix", commit_id(38), *TEST).states == ["fixed"]


def test_fix_is_proved_by_the_first_clean_night_that_contains_it(project):
    _, repo = crashed_once(project, history={"skip": [7]})
    repo.run("close", "csv", "--fix", commit_id(7), *TEST)
    assert repo.status().states == ["verifying"]
    status = repo.synced()
    assert (status["findings"][0]["fixed"], status.clock) == (str(day(6)), ("running", 6))
    assert repo.clone().status() == status


def test_every_target_that_saw_it_must_be_clean(project):
    history, repo = crashed_once(project)
    history.nights[9].attempts.append([job("json", crashed("json", inline=False), "failure")])
    history.nights[8].attempts[0].pop()
    fresh = project(history)
    fresh.run("sync")
    assert fresh.close("--fix", commit_id(8), *TEST)["findings"][0]["fixed"] == str(day(7))
    assert repo.synced()["findings"][0]["targets"] == ["csv", "json"]


@pytest.mark.parametrize(("still_runs", "fixed"), [(True, None), (False, str(day(4)))])
def test_proof_comes_from_the_job_that_saw_it_while_that_job_runs(project, still_runs, fixed):
    history = History(6)
    history.put(5, job("csv", crashed("csv", inline=False), "failure", "msan csv"))
    for ago in (4, 3, 2, 1) if still_runs else ():
        history.put(ago, job("csv", "error: could not compile `widget`\n", "failure", "msan csv"))
    repo = project(history)
    repo.run("sync")
    assert repo.close("--fix", commit_id(4), *TEST)["findings"][0]["fixed"] == fixed


def test_pull_request_stands_for_its_merge_commit_only_once_merged(project):
    history, repo = crashed_once(project, history={"merged": {7: None}})
    assert repo.close("--fix", "#7", *TEST).states == ["verifying"]
    history.world.merged[7] = commit_id(3)
    assert repo.synced().clock == ("running", 3)


def test_squashed_commit_stands_for_its_merge_commit(project):
    world = {
        "merged": {7: commit_id(4)},
        "squashed": {commit_id("pr"): 7},
        "branches": {commit_id("pr"): commit_id(10)},
    }
    _, repo = crashed_once(project, history=world)
    assert repo.close("--fix", commit_id("pr"), *TEST).clock == ("running", 4)


def test_fix_that_nobody_has_proves_nothing_and_costs_few_requests(project):
    _, repo = crashed_once(project)
    repo.hub.requests.clear()
    assert repo.close("--fix", "abcdef1234", *TEST).states == ["verifying"]
    assert len(repo.hub.requests) < 15


def test_crash_on_a_commit_with_the_fix_is_a_regression_until_a_new_fix(project):
    history, repo = crashed_once(project, history={"last": 4})
    assert repo.close("--fix", commit_id(9), *TEST).states == ["fixed"]
    history.add(3, 2, 1)
    history.crash(3, line=99, inline=False)
    assert repo.synced().states == ["regressed"]
    assert repo.close("--fix", commit_id(9), *TEST).states == ["regressed"]
    assert repo.close("--fix", commit_id(2), *TEST).clock == ("running", 2)


@pytest.mark.parametrize(("commit", "state"), [(11, "fixed"), (2, "regressed"), ("unknown", "regressed")])
def test_local_sighting_is_a_regression_unless_its_commit_is_known_to_be_older(project, commit, state):
    _, repo = crashed_once(project)
    repo.close("--fix", commit_id(9), *TEST)
    log = repo.outside("again.log", crashed("csv", data=b"other", inline=False))
    repo.run("record", "--target", "csv", "--log", log, "--commit", commit_id(commit))
    assert repo.synced().states == [state]


@pytest.mark.parametrize("waiver", ["upstream", "wontfix", "not-a-bug"])
def test_night_that_a_waived_crash_cut_short_is_a_gap(project, waiver):
    history = History(12)
    for ago in range(3, 9):
        history.crash(ago)
    repo = project(history)
    repo.run("sync")
    status = repo.close("--as", waiver, "--reason", "Looked at.")
    assert (status.states, status.nights) == ([waiver], {"csv": 2, "json": 12})


@pytest.mark.parametrize(("kind", "state"), [("timeout", "open"), ("oom", "open"), ("panic", "upstream")])
def test_waiver_of_a_lookalike_covers_only_the_sightings_it_was_given_for(project, kind, state):
    history, repo = crashed_once(project, kind=kind, history={"last": 2})
    assert repo.close(*WAIVE).states == ["upstream"]
    history.add(1)
    history.crash(1, kind=kind)
    assert repo.synced().states == [state]


def test_duplicate_adds_its_sightings_to_the_original_until_reopened(project):
    history = History(9)
    history.crash(8, inline=False)
    history.crash(3, "json", function="other")
    repo = project(history)
    first, second = repo.synced().ids
    repo.run("close", first, "--fix", commit_id(7), *TEST)
    repo.run("close", second, "--duplicate-of", first)
    status = repo.synced()
    assert (status.states, len(status["findings"][0]["runs"])) == (["regressed", "duplicate"], 2)
    repo.refuses("close", first, "--duplicate-of", second, says="itself")
    repo.run("reopen", second)
    assert repo.synced().states == ["fixed", "open"]


def test_duplicates_in_a_circle_or_of_nothing_stay_open(laptop):
    for name, original in (("a", "b"), ("b", "a"), ("c", "missing")):
        laptop.write(
            f"findings/{name}.md",
            f'+++\ntargets = "csv"\n[[decision]]\naction = "duplicate"\noriginal = "{original}"\n+++\n',
        )
    assert laptop.status().states == ["open"] * 3


def test_split_gives_a_run_its_own_finding_and_keeps_the_id(project):
    history = History(5)
    for ago in (4, 3, 2):
        history.crash(ago)
    repo = project(history)
    (name,) = repo.synced().ids
    repo.run("split", name, "--run", history.nights[4].id)
    runs = {finding["id"]: finding["runs"] for finding in repo.clone().status()["findings"]}
    assert runs.pop(name) == [history.nights[3].id, history.nights[2].id]
    assert list(runs.values()) == [[history.nights[4].id]]
    repo.refuses("split", name, "--run", "5", says="did not see")


def test_gate_blocks_a_commit_that_lacks_the_fix_until_it_is_backported(project):
    branches = {commit_id("release"): commit_id(35), commit_id("backport"): commit_id("release")}
    _, repo = crashed_once(project, 36, 35, history={"branches": branches})
    repo.close("--fix", commit_id(34), *TEST)
    assert "judged the default branch" in repo.run("gate").out
    repo.run("gate", "--commit", commit_id(1))
    assert "does not contain its fix" in repo.run("gate", "--commit", commit_id("backport"), code=1).out
    repo.run("close", "csv", "--fix", commit_id(34), "--fix", commit_id("backport"), *TEST)
    repo.run("gate", "--only", "findings", "--commit", commit_id("backport"))
    repo.run("gate", "--only", "findings", "--commit", commit_id("release"), code=1)
    repo.run("gate", "--commit", commit_id("unknown"), code=3)
    repo.hub.fail("compare|commits", 500, 99)
    repo.run("gate", "--commit", commit_id(0), code=3)


def test_git_alone_proves_a_fix_and_places_head(project):
    history = History(31)
    repo = project(history)
    before, fix = repo.commit(), repo.commit()
    for ago, run in history.nights.items():
        run.commit = before if ago > 29 else fix
    history.crash(30, inline=False)
    repo.run("sync")
    repo.hub.requests.clear()
    repo.run("close", "csv", "--fix", "HEAD", *TEST)
    repo.run("gate", "--offline")
    repo.git("checkout", "-q", before)
    assert "does not contain its fix" in repo.run("gate", "--offline", code=1).out
    assert not repo.hub.requests


def test_waived_crash_after_a_whole_night_counts_and_can_prove_another_fix(project):
    history, repo = crashed_once(project, 6, 6, history={"last": 4})
    history.add(3, 2, 1)
    for ago in (3, 2, 1):
        late = started("csv", progress=290) + crashed(function="late").rpartition("CopyPart-\n")[2]
        history.put(ago, job("csv", late, "failure"))
    first, second = repo.synced().ids
    repo.run("close", first, "--fix", commit_id(3))
    assert repo.synced().states == ["verifying", "open"]
    repo.run("close", second, *WAIVE)
    status = repo.synced()
    assert (status.states, status.clock) == (["fixed", "upstream"], ("running", 3))
    repo.run("reopen", second)
    assert repo.status().states == ["verifying", "open"]


def test_waiver_with_a_date_lapses_and_one_in_the_past_is_refused(project):
    _, repo = crashed_once(project)
    repo.refuses("close", "csv", *WAIVE, "--until", day(1), says="in the past")
    repo.run("close", "csv", *WAIVE, "--until", day(-3))
    assert [repo.status("--at", day(ago)).states for ago in (-3, -4)] == [["upstream"], ["open"]]


def test_fix_of_the_harness_alone_is_refused(laptop):
    laptop.run("record", "--target", "csv", "--kind", "panic", "--title", "Panics")
    laptop.write("fuzz/fuzz_targets/csv.rs", "fuzz_target!(|data: &[u8]| {});\n")
    laptop.refuses("close", "csv", "--fix", laptop.commit(), says="--as not-a-bug")


@pytest.mark.parametrize(("told_by", "state"), [("date", "verifying"), ("file", "verifying"), ("nothing", "regressed")])
def test_old_crash_recorded_after_its_fix_is_no_regression(laptop, told_by, state):
    laptop.env["GIT_COMMITTER_DATE"] = f"{day(9)}T00:00:00Z"
    laptop.git("commit", "-q", "--amend", "--no-edit")
    del laptop.env["GIT_COMMITTER_DATE"]
    laptop.run("record", "--target", "csv", "--log", laptop.outside("first.log", crashed()))
    laptop.write("src/read.rs", "fixed\n")
    laptop.run("close", "csv", "--fix", laptop.commit())
    log = laptop.outside("old.log", crashed(data=b"another"))
    if told_by == "file":
        os.utime(log, (0, log.stat().st_mtime - 86400))
    options = ("--date", day(5)) if told_by == "date" else ()
    laptop.run("record", "--target", "csv", "--log", log, *options)
    assert laptop.status().states == [state]


def test_show_gives_the_range_as_a_hint(project):
    _, repo = crashed_once(project)
    shown = repo.run("show", "csv").out
    assert f"/compare/{commit_id(11)}...{commit_id(10)}" in shown and "may be older" in shown


def test_list_says_when_it_knows_no_such_target(project):
    _, repo = crashed_once(project)
    assert repo.json("list", "--target", "json") == []
    repo.refuses("list", "--target", "jsn", says="csv, json")


def test_log_is_of_the_commit_that_was_checked_out_when_it_was_written(laptop):
    def commit_at(ago, *arguments):
        laptop.env["GIT_COMMITTER_DATE"] = f"{day(ago)}T00:00:00Z"
        laptop.git(*arguments)
        return laptop.git("rev-parse", "HEAD")

    commit_at(9, "commit", "--amend", "--no-edit")
    commit_at(8, "checkout", "-b", "topic")
    on_the_branch = commit_at(7, "commit", "--allow-empty", "-m", "Half a fix")
    commit_at(3, "checkout", "main")
    commit_at(3, "merge", "--no-ff", "--no-edit", "topic")
    log = laptop.outside("old.log", crashed())
    os.utime(log, (0, log.stat().st_mtime - 5 * 86400))
    assert on_the_branch[:12] in laptop.run("record", "--target", "csv", "--log", log).out


def test_split_forgets_which_commit_brought_the_bug_in(project):
    history = History(3)
    history.crash(3)
    history.crash(2)
    repo = project(history)
    (name,) = repo.synced().ids
    repo.run("close", name, "--as", "wontfix", "--reason", "No.")
    path = repo.root / f"findings/{name}.md"
    path.write_text(path.read_text().replace("+++\n", f'+++\nintroduced = "{commit_id(3)}"\n', 1))
    repo.run("split", name, "--run", history.nights[2].id)
    assert [each["introduced"] for each in repo.status()["findings"]] == [None, None]
