"""What `init --ci` writes: the workflows, the action, its wheel and its pins."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from ruamel.yaml import YAML
from support.history import History
from support.repo import PROJECT, workflow

ACTION = ".github/actions/fuzz-ledger"
PINS = PROJECT / "ledger/commands/templates/requirements.txt"


def written(repo, name):
    return YAML(typ="safe", pure=True).load(repo.root / f".github/workflows/fuzz-ledger-{name}.yml")


def is_gated(patterns, tag):
    """GitHub's filters: the last pattern that matches decides, and ? and + repeat what precedes them."""
    gated = False
    for pattern in patterns:
        expression = re.sub(r"\*+", lambda stars: "[^/]*" if stars[0] == "*" else ".*", pattern.replace(".", r"\."))
        if re.fullmatch(expression.removeprefix("!"), tag):
            gated = not pattern.startswith("!")
    return gated


@pytest.mark.parametrize("options", [(), ("--push", "--issues", "--tags", "v*")])
def test_workflows_pass_actionlint_and_zizmor(project, tool, options):
    repo = project(History(1))
    repo.run("init", "--ci", *options)
    assert written(repo, "update")["on"]["workflow_run"]["workflows"] == ["Nightly fuzzing"]
    assert "merge_group" in written(repo, "check")["on"]
    paths = [*repo.root.glob(".github/workflows/fuzz-ledger-*.yml"), *PROJECT.glob(".github/workflows/*.yml")]
    for command in (
        [tool("actionlint"), *paths],
        [tool("zizmor"), "--offline", *paths, repo.root / ACTION / "action.yml"],
    ):
        done = subprocess.run(command, cwd=repo.root, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr


def test_init_ci_is_repeatable_and_ships_this_repositorys_action(project):
    repo = project(History(1), init=False)
    assert "init --ci" in repo.run("init").out
    repo.run("init", "--ci")
    mine = repo.write(".github/workflows/fuzz-ledger-gate.yml", "name: mine\n")
    before = repo.files()
    repo.write(f"{ACTION}/fuzz_ledger-0.0.1-py3-none-any.whl", "an earlier version")
    repo.run("init", "--ci")
    assert (repo.files(), mine.read_text()) == (before, "name: mine\n")
    assert before[f"{ACTION}/action.yml"] == (PROJECT / "action.yml").read_bytes()


def test_options_are_kept_and_git_takes_the_action_whatever_the_project_ignores(project):
    repo = project(History(1), files={".gitignore": "*.whl\n*.txt\n"})
    repo.run("init", "--ci", "--push", "--issues", "--tags", "**", "--tags", "!nightly-*")
    repo.run("init", "--ci", "--no-issues")
    options = written(repo, "update")["jobs"]["update"]["steps"][-1]["with"]
    assert (options["push"], options["issues"]) == (True, False)
    assert written(repo, "gate")["on"]["push"]["tags"] == ["**", "!nightly-*"]
    assert {Path(name).suffix for name in repo.files() if name.startswith(ACTION)} == {"", ".yml", ".txt", ".whl"}


def test_by_default_every_tag_is_gated_but_a_pre_release(project):
    repo = project(History(1))
    repo.write(
        ".github/workflows/fuzz-ledger-gate.yml",
        '# Written by fuzz-ledger init --ci.\non:\n  push:\n    tags: ["**"]\n',
    )
    repo.run("init", "--ci")
    patterns = written(repo, "gate")["on"]["push"]["tags"]
    releases = ["v1.0", "1.2.3", "v1.2.3+4", "widget-v1.2.3", "arc-2.0", "crates/dev/v1.0.0", "2026-11-02", "1.0.post1"]
    previews = ["v1.2.3-rc.1", "v1.0-rc1", "1.0rc1", "v2.0-beta", "1.2a1", "1.2.0b3", "a/v1.0.0-pre", "1.0.dev4"]
    assert [tag for tag in releases + previews if is_gated(patterns, tag)] == releases


@pytest.mark.parametrize("pattern", ["", "v 1", "${{ x }}", "refs/tags/v*", "^v.*", "!v*-rc*"])
def test_tags_that_would_gate_nothing_are_refused(project, pattern):
    project(History(1)).refuses("init", "--ci", "--tags", pattern, says="--tags")


@pytest.mark.parametrize(
    ("spelled", "followed"),
    [
        ("\N{BUG} fuzz", "\N{BUG} fuzz"),
        ("""'a: "b" # c, {d} << e >>'""", 'a: "b" # c, {d} << e >>'),
        ("C++ [nightly]", r"C\+\+ \[nightly\]"),
        (r'"a\nb\x85\u2028\x7f"', "a\nb\x85\u2028\x7f"),
        ("'true'", "true"),
        ("very long " * 30 + "name", "very long " * 30 + "name"),
    ],
)
def test_update_follows_a_workflow_of_any_name(project, spelled, followed):
    repo = project(History(1), files={".github/workflows/fuzz.yml": workflow().replace("Nightly fuzzing", spelled)})
    repo.run("init", "--ci")
    assert written(repo, "update")["on"]["workflow_run"]["workflows"] == [followed]


def test_workflow_name_with_an_expression_is_refused(project):
    repo = project(
        History(1), files={".github/workflows/fuzz.yml": workflow().replace("Nightly", "a ${{ secrets.X }}")}
    )
    repo.refuses("init", "--ci", says="fuzz.yml: its name holds an expression")


def test_pins_cover_the_dependencies():
    """If this fails, run: nox -s pins"""
    pinned = {}
    for line in PINS.read_text().replace("\\\n", "").splitlines()[1:]:
        pin = re.fullmatch(r"([\w-]+)==([\w.]+)( ; [^-]+)?( +--hash=sha256:[0-9a-f]{64})+", line)
        assert pin, f"neither an index nor a loose version belongs here: {line}"
        pinned.setdefault(pin[1], []).append(pin[2])
    for needed in map(Requirement, tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["dependencies"]):
        versions = pinned.get(canonicalize_name(needed.name))
        assert versions and all(version in needed.specifier for version in versions), needed


def test_wheel_is_one_that_pip_takes(project, tmp_path):
    repo = project(History(1))
    repo.run("init", "--ci")
    (wheel,) = (repo.root / ACTION).glob("*.whl")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index", "--no-compile"]
    subprocess.run([*pip, "--target", tmp_path / "site", wheel], check=True, capture_output=True)
    assert (tmp_path / "site/ledger/commands/templates/requirements.txt").read_bytes() == PINS.read_bytes()
