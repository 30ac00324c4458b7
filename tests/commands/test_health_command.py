"""The `health` command, and health in `status` and the job summary."""

from support.history import History, clean, day, job
from support.world import commit_id

from ledger.rules.health import WINDOW


def slowed(nights, since):
    history = History(nights)
    for ago in range(since, 0, -1):
        history.put(ago, job("csv", clean("csv").replace("1500013", "150000")))
    return history


def test_problem_shows_everywhere_and_leaves_the_gate_alone(project, tmp_path):
    repo = project(slowed(30, since=4))
    repo.run("sync")
    targets = repo.json("health")["targets"]
    (problem,) = targets["csv"]["problems"]
    assert targets["json"] == {"problems": []}
    assert (problem["code"], problem["since"], problem["before"], problem["after"]) == (
        "slowed",
        str(day(4)),
        2500,
        250,
    )
    assert problem["compare"].endswith(f"/compare/{commit_id(5)}...{commit_id(4)}")
    assert "from 2,500 executions a second to 250" in repo.run("health").out
    assert "Health: csv (slowed); see fuzz-ledger health" in repo.run("status").out
    repo.env |= {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md")}
    repo.run("gate")
    assert "### Health" in (tmp_path / "summary.md").read_text()


def test_accepting_the_level_ends_the_problem(project):
    repo = project(slowed(10, since=4))
    repo.run("sync")
    repo.run("accept", "--target", "csv", "--reason", "It checks more now.")
    assert repo.run("health").out == "No problem shows in 2 targets.\n"


def test_long_problem_is_traced_back_to_its_first_night(project):
    history = History(WINDOW + 8)
    for ago in range(WINDOW + 4, 0, -1):
        history.put(ago, job("csv", "error: could not compile `widget`\n", "failure"))
    repo = project(history)
    repo.run("sync")
    (problem,) = repo.json("health")["targets"]["csv"]["problems"]
    assert (problem["code"], problem["since"]) == ("job-failing", str(day(WINDOW + 4)))


def test_waived_crash_that_ends_every_night_is_named(project):
    history = History(10)
    for ago in (3, 2, 1):
        history.crash(ago)
    repo = project(history)
    (name,) = repo.synced().ids
    repo.run("close", name, "--as", "wontfix", "--reason", "Harmless.")
    (problem,) = repo.json("health")["targets"]["csv"]["problems"]
    assert (problem["code"], problem["finding"]) == ("blocked", name)


def test_without_nights_there_is_nothing_to_judge(laptop):
    assert "No night" in laptop.run("health").out
    assert laptop.json("health") == {"targets": {}}
