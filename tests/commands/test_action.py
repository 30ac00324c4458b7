"""The action's own shell steps. tests/act runs the whole workflows."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from support.history import History
from support.repo import PROJECT

ACTION = YAML().load(PROJECT / "action.yml")
INSTALL, RUN = ACTION["runs"]["steps"]


class Job:
    def __init__(self, repo):
        self.repo = repo
        self.temp = Path(tempfile.mkdtemp(dir=repo.root.parent))
        self.output = self.temp / "output"

    def step(self, step, env):
        assert "${{" not in step["run"]
        env |= {"RUNNER_TEMP": str(self.temp), "GITHUB_OUTPUT": str(self.output), "GITHUB_ACTIONS": "true"}
        command = ["bash", "-eo", "pipefail", "-c", step["run"]]
        return subprocess.run(command, cwd=self.repo.root, env=env, capture_output=True, text=True, check=False)

    def install(self, action_path, **env):
        """pip needs this machine's own settings to find its index."""
        env = {**os.environ, "PATH": self.repo.env["PATH"], "GITHUB_ACTION_PATH": str(action_path), **env}
        return self.step(INSTALL, env)

    def borrow_installation(self):
        (self.temp / "fuzz-ledger").symlink_to(sys.prefix)
        return self

    def run(self, **inputs):
        values = {name: each.get("default") for name, each in ACTION["inputs"].items()}
        values |= {"token": self.repo.env["GH_TOKEN"], **inputs}
        env = {name: values[expression.split()[1].removeprefix("inputs.")] for name, expression in RUN["env"].items()}
        self.output.write_text("")
        return self.step(RUN, self.repo.env | env)

    @property
    def outputs(self):
        return dict(line.split("=", 1) for line in self.output.read_text().splitlines())


@pytest.mark.parametrize("copied", [True, False], ids=["in a project", "in its own repository"])
def test_action_installs_itself_and_imports_nothing_from_the_checkout(project, copied):
    repo = project(History(1))
    repo.run("init", "--ci")
    repo.run("render")
    for name in ("pip", "venv", "zipfile", "ledger", "typer"):
        repo.write(f"{name}.py", "raise SystemExit('imported from the checkout')")
    job = Job(repo)
    installed = job.install(repo.root / ".github/actions/fuzz-ledger" if copied else PROJECT)
    assert installed.returncode == 0, installed.stderr
    checked = job.run(command="check")
    assert checked.returncode == 0, checked.stderr


def test_package_with_another_hash_is_not_installed(project):
    repo = project(History(1))
    repo.run("init", "--ci")
    action = repo.root / ".github/actions/fuzz-ledger"
    (action / "requirements.txt").write_text(f"mdurl==0.1.2 --hash=sha256:{'0' * 64}\n")
    installed = Job(repo).install(action)
    assert installed.returncode and "DO NOT MATCH THE HASHES" in installed.stderr


def test_runner_with_a_mirror_installs_from_that_alone(project, tmp_path):
    repo = project(History(1))
    repo.run("init", "--ci")
    action = repo.root / ".github/actions/fuzz-ledger"
    (action / "requirements.txt").write_text("")
    job = Job(repo)
    installed = job.install(action, PIP_INDEX_URL=tmp_path.as_uri())
    assert installed.returncode == 0 and not re.search(r"\buv\b", installed.stderr), installed.stderr
    assert not (job.temp / "fuzz-ledger/bin/uv").exists()


def test_gate_takes_only_and_commit_and_gives_its_receipt(laptop):
    first = laptop.git("rev-parse", "HEAD")
    laptop.write("src/lib.rs", "later")
    laptop.commit()
    job = Job(laptop).borrow_installation()
    assert job.run(command="gate", only="findings", commit=first).returncode == 0
    assert first[:7] in Path(job.outputs["receipt"]).read_text()
    assert job.run(command="gate", only="findings,\nclock").returncode == 1
    assert job.outputs["met"] == "false" and Path(job.outputs["receipt"]).exists()


@pytest.mark.parametrize(
    "inputs", [{"command": "ship"}, {"only": "--offline"}, {"only": "find*"}, {"commit": "$(touch made) --offline"}]
)
def test_bad_input_fails_and_stays_text(laptop, inputs):
    job = Job(laptop).borrow_installation()
    assert job.run(**{"command": "gate"} | inputs).returncode in (2, 3)
    assert job.outputs.get("met") != "true" and not (laptop.root / "made").exists()
