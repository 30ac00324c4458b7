"""Rule 20: which workflows settings have to name."""

from datetime import date

import pytest
from support.history import History
from support.hub import REPO, TOKEN, serving

from ledger.sources.github import runs
from ledger.sources.github.client import Client
from ledger.sources.sync import workflows

FUZZ = "cargo fuzz run csv"
FILE = ".github/workflows/it.yml"


def workflow(step=f"run: {FUZZ}", on="push", job=""):
    return f"on: {on}\njobs:\n  one:\n    runs-on: x\n    {job}\n    steps:\n      - {step}\n"


def caller(on, uses="./.github/workflows/shared.yml"):
    return {
        FILE: f"on: {on}\njobs:\n  one:\n    uses: {uses}\n",
        ".github/workflows/shared.yml": workflow(on="workflow_call"),
    }


MODES = f'case "$1" in\n  test) cargo test;;\n  fuzz) {FUZZ};;\nesac\n'
FUZZES = {
    "directly": {FILE: workflow()},
    "with a tab": {FILE: workflow(f"run: {FUZZ}\t-- -runs=9")},
    "in a file that we cannot parse": {FILE: workflow() + "\t{[\n"},
    "for pull requests and by hand": {FILE: workflow(on="[pull_request, workflow_dispatch]")},
    "unless for a pull request": {FILE: workflow(job="if: github.event_name != 'pull_request'")},
    "with ClusterFuzzLite": {FILE: workflow("uses: google/clusterfuzzlite/actions/run_fuzzers@v1")},
    "in an action's input": {FILE: workflow(f"{{uses: some/retry@v3, with: {{command: {FUZZ}}}}}")},
    "by calling a workflow": caller("workflow_dispatch"),
    "by calling another repository's": caller("push", "org/shared/.github/workflows/fuzz.yml@v1"),
    "in a composite action's script": {
        FILE: workflow("uses: ./ci/act"),
        "ci/act/action.yml": "runs:\n  steps:\n    - run: ${{ github.action_path }}/go.sh\n",
        "ci/act/go.sh": FUZZ,
    },
    "in a script's script": {FILE: workflow("run: cd ci && bash a.sh"), "ci/a.sh": "./b", "ci/b": f"#!/bin/sh\n{FUZZ}"},
    "in the mode of a script that fuzzes": {FILE: workflow("run: ./ci.sh fuzz"), "ci.sh": MODES},
    "through make": {FILE: workflow("run: make night"), "Makefile": f"night: long\nlong:\n\t@{FUZZ}\n"},
    "through npm": {FILE: workflow("run: npm run night"), "package.json": '{"scripts": {"night": "jazzer a.js"}}'},
    "with Atheris": {FILE: workflow("run: python fuzz/a.py"), "fuzz/a.py": "atheris.Fuzz()\n"},
}
DOES_NOT = {
    "tests": {FILE: workflow("run: go test -run=Fuzz ./... && cargo test")},
    "a build": {FILE: workflow("{name: Fuzz, run: cargo fuzz build}")},
    "a replay": {FILE: workflow(f"run: {FUZZ} -- -runs=0")},
    "coverage": {FILE: workflow("{uses: google/clusterfuzzlite/actions/run_fuzzers@v1, with: {mode: coverage}}")},
    "CodeQL": {FILE: workflow("uses: github/codeql-action/analyze@v3")},
    "a mention": {FILE: workflow(f"run: echo {FUZZ}")},
    "pull requests": {FILE: workflow(on="[pull_request, merge_group]")},
    "a job for pull requests": {FILE: workflow(job="if: github.event_name == 'pull_request'")},
    "a caller for pull requests": caller("pull_request"),
    "another mode of a script": {FILE: workflow("run: ./ci.sh test"), "ci.sh": MODES},
    "another goal": {FILE: workflow("run: make night"), "Makefile": f"night:\n\t./tests\n\nfuzz:\n\t{FUZZ}\n"},
    "a script that calls itself": {FILE: workflow("run: ./a.sh"), "a.sh": "./a.sh"},
    "our own": caller("push", "./.github/workflows/fuzz-ledger-gate.yml"),
    "nothing": {FILE: ""},
}


def found_in(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return workflows.fuzzing_workflows(root)


@pytest.mark.parametrize("case", FUZZES)
def test_workflow_fuzzes(tmp_path, case):
    assert found_in(tmp_path, FUZZES[case]) == ["it.yml"]


@pytest.mark.parametrize("case", DOES_NOT)
def test_ordinary_workflow_needs_no_settings(tmp_path, case):
    assert found_in(tmp_path, DOES_NOT[case]) == []


def test_workflows_that_only_github_has():
    with serving(History(0, files=caller("push")).world) as hub:
        client = Client(REPO, hub.url, TOKEN)
        assert workflows.fuzzing_workflows_on_github(client, ["it.yml", "shared.yml"]) == []
        assert len(hub.requests) == 1
        assert workflows.fuzzing_workflows_on_github(client, ["shared.yml"]) == ["it.yml"]


def test_runs_of_a_renamed_workflow_are_still_listed():
    history = History(2, gone_workflows=("fuzz.yml",))
    history.run(1, [], workflow="ci.yml")
    with serving(history.world) as hub:
        listing = runs.list_runs(Client(REPO, hub.url, TOKEN), "fuzz.yml", date.min)
    assert (len(listing.runs), listing.exists) == (2, False)
