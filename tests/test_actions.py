"""Inside GitHub Actions: the workflows that init writes, the action's own scripts, and what a step reports."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from support.history import History, day
from support.repo import PROJECT, Repo

BRANCH, ACTION = "fuzz-ledger/update", ".github/actions/fuzz-ledger"


class Runner:
    """Runs the shell steps of a generated workflow's action in a fresh clone of a local bare repository."""

    def __init__(self, repo, *options):
        repo.run("init", "--ci", *options)
        repo.run("render")
        repo.commit()
        self.repo, self.bare = repo, repo.root.with_name("origin.git")
        repo.git("clone", "-q", "--bare", ".", self.bare)
        # The install step has a test of its own. The others use what is installed here.
        self.temp = Path(tempfile.mkdtemp(dir=repo.root.parent))
        (self.temp / "fuzz-ledger").symlink_to(Path(sys.executable).parents[1])

    def checkout(self, branch="main"):
        clone = Repo(Path(tempfile.mkdtemp(dir=self.repo.root.parent)), self.repo.hub)
        self.repo.git("clone", "-q", "-b", branch, self.bare, clone.root)
        return clone

    def run(self, name, code=0, install=False):
        clone = self.checkout()
        (job,) = YAML().load(clone.root / f".github/workflows/fuzz-ledger-{name}.yml")["jobs"].values()
        action = YAML().load(clone.root / job["steps"][-1]["uses"] / "action.yml")
        inputs = {key: value.get("default") for key, value in action["inputs"].items()} | dict(job["steps"][-1]["with"])
        inputs["token"], temp = clone.env.pop("GH_TOKEN"), tempfile.mkdtemp(dir=self.temp) if install else self.temp
        env = clone.env | {
            "GITHUB_ACTIONS": "true",
            "RUNNER_TEMP": str(temp),
            "GITHUB_ACTION_PATH": str(clone.root / ACTION),
        }
        for step in action["runs"]["steps"][not install :]:
            assert "${{" not in step["run"]
            own = {
                key: str(inputs[re.search(r"inputs\.(\w+)", value)[1]]).lower()
                for key, value in step.get("env", {}).items()
            }
            # pip needs this machine's own settings to find its index.
            machine = {} if own else {**os.environ, "RUNNER_TEMP": env["RUNNER_TEMP"]}
            done = subprocess.run(
                ["bash", "-eo", "pipefail", "-c", step["run"]],
                cwd=clone.root,
                env=env | own | machine | {"GITHUB_ACTION_PATH": env["GITHUB_ACTION_PATH"]},
                capture_output=True,
                text=True,
                check=False,
            )
            assert done.returncode == (code if own else 0), done.stdout + done.stderr
        return done.stdout

    def tip(self, branch=BRANCH):
        return self.repo.git("--git-dir", self.bare, "rev-parse", branch)

    def squash_merge(self):
        clone = self.checkout()
        clone.git("merge", "-q", "--squash", f"origin/{BRANCH}")
        clone.commit()
        clone.git("push", "-q")
        self.repo.hub.world.pulls.clear()


@pytest.mark.parametrize("options", [(), ("--push", "--issues")])
def test_workflows_pass_actionlint_and_zizmor(project, tool, options):
    repo = project(History(1))
    repo.run("init", "--ci", *options)
    assert "Nightly fuzzing" in (repo.root / ".github/workflows/fuzz-ledger-update.yml").read_text()
    written = [*repo.root.glob(".github/workflows/fuzz-ledger-*.yml"), *PROJECT.glob(".github/workflows/*.yml")]
    for command in (
        [tool("actionlint"), *written],
        [Path(sys.executable).with_name("zizmor"), "--offline", *written, PROJECT / "action.yml"],
    ):
        done = subprocess.run(command, cwd=repo.root, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr


def test_init_ci_is_repeatable_and_ships_this_repositorys_action(project):
    repo = project(History(1), init=False)
    assert "init --ci" in repo.run("init").out
    repo.run("init", "--ci")
    mine = repo.write(".github/workflows/fuzz-ledger-gate.yml", "name: mine\n")
    before = repo.files()
    repo.run("init", "--ci")
    assert (repo.files(), mine.read_text()) == (before, "name: mine\n")
    assert before[f"{ACTION}/action.yml"] == (PROJECT / "action.yml").read_bytes()


def test_action_installs_the_wheel_beside_it_and_gates(project):
    assert "MET" in Runner(project(History(28))).run("gate", install=True)


def test_one_pull_request_keeps_its_evidence_after_github_deletes_the_runs(project):
    history = History(6, last=4)
    history.crash(5)
    runner, pulls = Runner(project(history)), history.world.pulls
    main = runner.tip("main")
    runner.run("update")
    first = runner.tip()
    runner.run("update")
    assert runner.tip() == first
    waiting = runner.checkout(BRANCH)
    waiting.run("close", "csv", "--as", "wontfix", "--reason", "Decided on the branch.")
    waiting.set("weeks = 1")
    waiting.write("evil.sh", "")
    waiting.commit()
    waiting.git("push", "-q")
    history.delete(6, 5, 4)
    history.add(3, 2)
    runner.run("update")
    proposed = runner.checkout(BRANCH)
    assert (len(pulls), runner.tip("main")) == (1, main)
    assert (proposed.status().nights, proposed.status()["clock"]["required"]) == ({"csv": 4, "json": 5}, 28)
    assert "Decided on the branch" in proposed.page.read_text() and "evil.sh" not in proposed.files()
    runner.squash_merge()
    runner.run("check")
    assert "nothing new" in runner.run("update")
    history.add(1)
    runner.run("update")
    assert (len(pulls), runner.checkout(BRANCH).status().nights["json"]) == (1, 6)
    runner.run("gate", code=1)


def test_what_was_read_is_pushed_even_if_the_sync_or_the_pull_request_fails(project):
    history = History(3)
    runner = Runner(project(history))
    runner.repo.hub.fail(f"{history.nights[1].id}/attempts/1/jobs", 404, 9)
    runner.repo.hub.fail("POST", 403)
    runner.run("update", code=3)
    assert runner.checkout(BRANCH).status().nights == {"csv": 2, "json": 2}


def test_direct_push_with_issues(project):
    history = History(3)
    history.crash(1)
    runner = Runner(project(history), "--push", "--issues")
    runner.run("update")
    assert (len(history.world.issues), history.world.pulls) == (1, [])
    assert "issues/100" in runner.checkout().page.read_text()
    runner.run("check")


@pytest.mark.parametrize("command", ["gate", "sync"])
def test_outputs_summary_and_annotations(project, command):
    history = History(20, targets=[f"t{n}" for n in range(15)])
    for n in range(14):
        history.crash(2, f"t{n}", function=f"f{n}", message="100% ##[error]x <b>")
    history.crash(2, "t14", "memory", function="copy_cell")
    repo = project(history)
    output, summary = repo.outside("output", ""), repo.outside("summary", "")
    repo.env |= {"GITHUB_ACTIONS": "true", "GITHUB_OUTPUT": str(output), "GITHUB_STEP_SUMMARY": str(summary)}
    ran = repo.run(command, code=int(command == "gate"))
    assert output.read_text() == "met=false\nclean-nights=0\nearliest=\nblocking=15\n"
    assert "stopped by 15 findings" in summary.read_text()
    annotations = [line for line in ran.out.splitlines() if line.startswith("::")]
    assert len(annotations) == 10 and "100%25" in annotations[-1]
    assert "##[" not in ran.text and "copy_cell" not in ran.text + summary.read_text()


def test_outputs_of_a_passing_gate_with_json_alone_on_stdout(project):
    repo = project(History(30, last=2))
    output = repo.outside("output", "")
    repo.env |= {"GITHUB_ACTIONS": "true", "GITHUB_OUTPUT": str(output)}
    ran = repo.run("gate", "--json")
    assert ran.out.startswith("{") and "::warning title=fuzz-ledger::csv, json: stalled" in ran.err
    assert output.read_text() == f"met=true\nclean-nights=29\nearliest={day(2)}\nblocking=0\n"


def test_init_ci_keeps_its_options_and_commits_a_wheel_that_the_project_ignores(project):
    repo = project(History(1), files={".gitignore": "*.whl\n"})
    repo.run("init", "--ci", "--push", "--issues")
    repo.run("init", "--ci", "--no-issues")
    files = repo.files()
    assert b"push: true\n          issues: false" in files[".github/workflows/fuzz-ledger-update.yml"]
    assert any(name.endswith(".whl") for name in files)
