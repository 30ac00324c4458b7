"""The campaign criterion, `campaign`, and importing a team's own."""

import os
import signal
import sys
import time

import pytest
from support.history import History, clean, crashed, input_name, job
from support.records import campaign_folder
from support.repo import TEST
from support.world import commit_id

CRITERION = '[criteria.campaign]\nhours = 24\ntargets = ["csv", "json"]'
GATE = ("gate", "--only", "campaign")
# Prints the log that the test left for its target, after waiting as long as that says.
ENGINE = """import os, pathlib, sys, time
home = pathlib.Path(sys.argv[0]).parent
(home / (sys.argv[1] + ".pid")).write_text(str(os.getpid()))
wait, _, log = (home / (sys.argv[1] + ".log")).read_text().partition("\\n")
time.sleep(float(wait))
print(log)
sys.exit("ERROR" in log)
"""


@pytest.fixture
def team(laptop):
    laptop.set(CRITERION)
    return laptop


def test_full_campaign_approves_exactly_its_commit_and_imports_once(team):
    commit = team.commit()
    folder = campaign_folder(team, "c", commit, hours=24 - 59 / 3600)
    team.run("import", folder)
    team.run("gate")
    team.page.write_text("[//]: # (fuzz-ledger:begin campaign)\n[//]: # (fuzz-ledger:end campaign)\n")
    team.run("render")
    assert "is **approved**" in team.page.read_text()
    team.commit()
    team.run("import", folder)
    assert not team.git("status", "--porcelain")
    team.run(*GATE)
    team.write("src/lib.rs", "// Other code.")
    team.commit()
    assert f"--commit {commit[:12]}" in team.run(*GATE, code=1).out
    team.clone().run(*GATE, "--commit", commit)


@pytest.mark.parametrize(
    ("fault", "says"),
    [
        ({"hours": 24 - 61 / 3600}, "lacks 1 min 1 s"),
        ({"targets": ["json"]}, "csv: lacks 24 h"),
        ({"report": {"Worktree": "dirty"}}, "dirty"),
        ({"report": {"Dirty override": 1}}, "dirty"),
        ({"report": {"Mode": "dry-run"}}, "dry run"),
        ({"status": "dry-run"}, "dry run"),
        ({"status": "failed"}, "unaccounted for"),
        ({"exit_code": 77}, "unaccounted for"),
        ({"artifact_count": 1}, "unaccounted for"),
        ({"log": crashed()}, "unaccounted for"),
        ({"log": ""}, "no known engine"),
        ({"log": clean(seconds=5)}, "lacks 23 h 59 min 5"),
        ({"finished_utc": "2026-11-02T01:00:00Z"}, "lacks 23 h"),
    ],
)
def test_the_reports_own_approval_is_ignored(team, fault, says):
    team.run("import", campaign_folder(team, "c", team.commit(), **fault))
    assert says in team.run(*GATE, code=1).out


def test_crash_must_be_accounted_for_even_after_a_clean_campaign(team):
    team.run("import", campaign_folder(team, "first", team.commit(), log=crashed(), status="failed"))
    team.write("src/read.rs", "// The fix.")
    fix = team.commit()
    team.run("import", campaign_folder(team, "second", fix, start=30))
    team.run(*GATE, code=1)
    team.run("close", "csv", "--fix", fix, *TEST)
    assert "repro" in team.run("gate", code=1).out
    team.run("close", "csv", "--fix", fix, "--unreplayed", "The campaign's machine is gone.")
    team.run("gate")


def test_time_adds_up_locally_and_in_ci_and_nothing_counts_twice(project):
    history = History(1, targets=())
    repo = project(history)
    repo.set(CRITERION)
    gate = (*GATE, "--commit", commit_id(1))
    for name, start in (("a", 0), ("copy", 0), ("shifted", 1), ("b", 6)):
        repo.run("import", campaign_folder(repo, name, commit_id(1), hours=6, start=start))
    assert "lacks 12 h" in repo.run(*gate, code=1).out
    six_hours = [job(target, clean(target, 21600)) for target in ("csv", "json")]
    history.run(1, six_hours, event="workflow_dispatch").attempts.append([job("csv", clean("csv", 21600))])
    assert "json: lacks 6 h" in repo.run(*gate, code=1).out
    history.run(1, [job("json", clean("json", 21600))], event="workflow_dispatch")
    repo.run(*gate)


def test_gate_needs_no_network_for_a_local_campaign(project):
    repo = project(History(3))
    repo.set(CRITERION)
    repo.run("import", campaign_folder(repo, "c", repo.commit()))
    repo.hub.requests.clear()
    repo.run(*GATE, "--offline")
    assert not repo.hub.requests


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\t", ";").replace("86400", "86.400"),
        lambda text: "Fuzz campaign\n\n" + text.replace("\t", ",").replace("\n", "\n,,,\n"),
        lambda text: text.replace("elapsed_seconds", "Elapsed Seconds").replace("passed", "PASSED"),
        lambda text: "".join("\t".join(["extra", *line.split("\t")[::-1]]) + "\n" for line in text.splitlines()),
        lambda text: text.replace("2026-11-02T00:00:00Z", "2 Nov 2026 12:00 AM").replace(
            "2026-11-03T00:00:00Z", "2026/11/03 01:00:00+01:00"
        ),
    ],
)
def test_summary_as_people_save_it_is_the_same_campaign(team, save):
    summary = campaign_folder(team, "c", team.commit()) / "summary.tsv"
    team.run("import", summary.parent)
    before = team.files()
    summary.write_bytes(save(summary.read_text()).encode())
    team.run("import", summary.parent)
    assert team.files() == before


@pytest.mark.parametrize(
    ("fault", "says"),
    [
        ({"status": "ok"}, ("summary.tsv, line 2", "status")),
        ({"elapsed_seconds": "a day"}, ("line 2", "elapsed_seconds")),
        ({"started_utc": "02/11/2026 00:00"}, ("line 2", "day first")),
        ({"report": {"Worktree": "fine"}}, ("report.md, line 4", "clean or dirty")),
    ],
)
def test_bad_campaign_is_refused_whole(team, fault, says):
    team.refuses("import", campaign_folder(team, "c", team.commit(), **fault), says=says)


@pytest.fixture
def runner(laptop):
    engine = laptop.outside("engine.py", ENGINE)
    laptop.set(
        '[criteria.campaign]\nhours = 0.0002\ntargets = ["csv", "json"]\n[commands]\ncampaign = '
        f'"{sys.executable} {engine} {{target}} {{seconds}}"'
    )
    for target in ("csv", "json"):
        laptop.outside(f"{target}.log", f"0\n{clean(seconds=1)}")
    laptop.write(".gitignore", "fuzz/artifacts/\n")
    laptop.commit()
    return laptop


def test_dry_dirty_and_partial_runs_approve_nothing(runner):
    assert "would run" in runner.run("campaign", "--dry-run").out
    stray = runner.write("notes.txt", "")
    runner.refuses("campaign", says=("dirty", "notes.txt"))
    runner.run("campaign", "--allow-dirty")
    stray.unlink()
    runner.run("campaign", "--target", "csv")
    runner.run("campaign", "--target", "json", "--seconds", "900", code=1)
    out = runner.run(*GATE, code=1).out
    assert "csv:" not in out and all(why in out for why in ("dry run", "dirty", "ended before its time"))
    runner.run("campaign", "--jobs", "2")
    runner.run("gate")
    assert len(list(runner.root.glob("findings/.private/logs/*.log"))) == 6


def test_leftover_input_is_a_restricted_finding(runner):
    runner.write("fuzz/artifacts/csv/crash-0a1b", "left behind")
    runner.run("campaign", code=1)
    runner.run(*GATE, code=1)
    assert b"left behind" not in runner.files().values()
    runner.run("close", "csv", "--as", "not-a-bug", "--reason", "From an experiment.")
    runner.run("campaign")
    runner.run("gate")


def test_ctrl_c_stops_the_children_and_keeps_what_finished(runner):
    started = runner.outside("json.log", "600\n").with_name("json.pid")
    with runner.spawn(
        "campaign", prelude="import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    ) as process:
        while process.poll() is None and not (started.exists() and started.read_text()):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "Interrupted" in process.communicate(timeout=60)[0]
    with pytest.raises(ProcessLookupError):
        os.kill(int(started.read_text()), 0)
    assert "1 of 2 targets" in runner.run(*GATE, code=1).out


def test_template_is_never_given_to_a_shell_and_only_campaign_runs_it(runner):
    target = "x; touch pwned $(touch pwned)"
    runner.outside(f"{target}.log", f"0\n{clean(seconds=1)}")
    for command in ("sync", "status", "gate", "render"):
        runner.run(*command.split(), code=None)
    assert not list(runner.root.parent.glob("outside/*.pid"))
    runner.commit()
    runner.run("campaign", "--target", target)
    assert not (runner.root / "pwned").exists()
    runner.refuses("campaign", "--target=-rf", says="option")


@pytest.mark.parametrize("name", ["crash-0a1b2c3d", "out/csv-0a1b2c3d", "yaml.log", "logs/yaml.log"])
def test_a_crash_that_the_summary_leaves_out_blocks(team, name):
    folder = team.root / campaign_folder(team, "c", team.commit())
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(crashed("yaml"))
    team.run("import", folder)
    team.run("import", folder)
    assert team.status().states == ["open"]
    team.run("gate", code=1)


def test_input_of_a_target_that_the_summary_leaves_out_goes_to_that_target(team):
    folder = campaign_folder(team, "c", team.commit())
    (folder / "yaml.log").write_text(crashed("yaml", data=b"boom", inline=False))
    (folder / "yaml").mkdir()
    (folder / "yaml" / input_name(b"boom")).write_text("boom")
    team.run("import", folder)
    assert [each["targets"] for each in team.status()["findings"]] == [["yaml"]]
    assert b"boom" in team.files().values()


def test_input_that_the_log_names_is_saved_from_any_ignored_folder(runner):
    runner.write(".gitignore", "out/\n")
    runner.commit()
    runner.write(f"out/{input_name(b'boom')}", "boom")
    runner.outside("csv.log", f"0\n{crashed('csv', data=b'boom', inline=False)}")
    runner.run("campaign", "--target", "csv", code=1)
    assert b"boom" in runner.files().values()


def test_folder_that_targets_share_does_not_give_one_the_crash_of_another(runner):
    settings = (runner.root / "findings/ledger.toml").read_text()
    runner.write("findings/ledger.toml", settings.replace("[commands]\n", '[commands]\nartifacts = "fuzz/artifacts"\n'))
    runner.write(f"fuzz/artifacts/{input_name(b'boom')}", "boom")
    runner.outside("csv.log", f"0\n{crashed('csv', data=b'boom', inline=False)}")
    runner.run("campaign", code=1)
    assert [each["targets"] for each in runner.status()["findings"]] == [["csv"]]


@pytest.mark.parametrize(("path", "code"), [("findings/README.md", 0), ("src.rs", 1)])
def test_commit_during_a_campaign_voids_it_only_if_it_changes_code(runner, path, code):
    committing = f"import os; os.system('echo more >> {path}; git add -A; git commit -qm Meanwhile')\n"
    runner.outside("engine.py", committing + ENGINE)
    runner.run("campaign")
    runner.run(*GATE, code=code)
