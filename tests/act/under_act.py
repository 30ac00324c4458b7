"""The workflows that `init --ci` writes, run by act on this host against the loopback server: nox -s act

The file's name keeps it out of a plain `pytest`, since each job installs the action's packages afresh.
"""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from support.history import History
from support.hosted import UPDATE, Hosted
from support.hub import REPO, TOKEN
from support.repo import workflow

STAND_IN_FOR_CHECKOUT = Path(__file__).with_name("checkout")
RELEASE = """name: release
on: workflow_dispatch
jobs:
  fuzzing:
    uses: ./.github/workflows/fuzz-ledger-gate.yml
    permissions: {contents: read, actions: read, pull-requests: read}
    with:
      only: ${{ github.event.inputs.only }}
  publish:
    needs: fuzzing
    runs-on: ubuntu-latest
    steps:
      - run: echo "SHIPPED"
"""
RECEIPT = """name: receipt
on: workflow_dispatch
jobs:
  receipt:
    runs-on: ubuntu-latest
    steps:
      - uses: CHECKOUT
      - id: gate
        uses: ./.github/actions/fuzz-ledger
        with: {command: gate, only: findings}
      - env:
          RECEIPT: ${{ steps.gate.outputs.receipt }}
          MET: ${{ steps.gate.outputs.met }}
        run: echo "met is $MET"; sed 's/^/RECEIPT /' "$RECEIPT"
"""


def checkout_action(repo):
    return re.search(r"actions/checkout@\w+", (repo.root / ".github/workflows/fuzz-ledger-gate.yml").read_text())[0]


@pytest.fixture
def host(project):
    def make(history, *options):
        named = workflow().replace("Nightly fuzzing", "\N{BUG} Nightly fuzzing")
        repo = project(history, files={".github/workflows/fuzz.yml": named, ".github/workflows/release.yml": RELEASE})
        repo.run("init", "--ci", *options)
        repo.write(".github/workflows/receipt.yml", RECEIPT.replace("CHECKOUT", checkout_action(repo)))
        return Hosted(repo)

    return make


@pytest.fixture
def act(tool):
    def run(hosted, name, event, *, passes=True, branch="main", **payload):
        clone = hosted.checkout(branch)
        clone.git("remote", "set-url", "origin", f"{hosted.repo.hub.url}/{REPO}")
        home = Path(tempfile.mkdtemp(dir=clone.root.parent))
        (home / "event.json").write_text(json.dumps({"repository": {"default_branch": "main"}, **payload}))
        options = {
            "--workflows": f".github/workflows/{name}.yml",
            "--eventpath": home / "event.json",
            "--platform": "ubuntu-latest=-self-hosted",
            "--container-daemon-socket": "-",
            "--github-instance": urlsplit(hosted.repo.hub.url).netloc,
            "--local-repository": f"{checkout_action(clone)}={STAND_IN_FOR_CHECKOUT}",
            "--secret": f"GITHUB_TOKEN={TOKEN}",
        }
        command = [tool("act"), event, "--no-cache-server", "--no-skip-checkout", "--action-offline-mode"]
        command += [f"{option}={value}" for option, value in options.items()]
        command += [f"--env=GITHUB_API_URL={hosted.repo.hub.url}", f"--env=ORIGIN={hosted.bare.as_uri()}"]
        # pip needs this machine's own settings to find its index.
        env = {key: value for key, value in os.environ.items() if not key.startswith(("GH_", "GITHUB_", "XDG_"))}
        env |= {"HOME": str(home), "ACT_DISABLE_VERSION_CHECK": "1", "DOCKER_HOST": f"unix://{home}/none"}
        done = subprocess.run(command, cwd=clone.root, env=env, capture_output=True, text=True, check=False)
        log = done.stdout + done.stderr
        assert (done.returncode == 0) == passes, log
        return log

    return run


def test_crash_is_proposed_checked_and_holds_a_tag_back(host, act):
    history = History(3)
    history.crash(1)
    hosted = host(history, "--issues")
    act(hosted, "fuzz-ledger-update", "workflow_run", workflow_run={"event": "schedule"})
    (finding,) = hosted.checkout(UPDATE).status().ids
    assert finding in history.world.pulls[0]["title"] and finding in history.world.issues[0]["title"]
    assert "is up to date" in act(hosted, "fuzz-ledger-check", "pull_request", branch=UPDATE)
    history.delete(1)
    assert finding in act(hosted, "fuzz-ledger-gate", "push", passes=False, ref="refs/tags/v1.0")


def test_update_pushes_on_schedule_and_ignores_a_pull_requests_run(host, act):
    hosted = host(History(3), "--push")
    before = hosted.tip("main")
    act(hosted, "fuzz-ledger-update", "workflow_run", workflow_run={"event": "pull_request"})
    assert hosted.tip("main") == before
    act(hosted, "fuzz-ledger-update", "schedule")
    assert hosted.checkout().status().nights == {"csv": 3, "json": 3}


def test_stale_page_fails_in_a_merge_queue(host, act):
    hosted = host(History(3))
    person = hosted.checkout()
    person.run("record", "--target", "csv", "--kind", "panic", "--title", "Not on the page")
    hosted.push(person)
    assert "out of date" in act(hosted, "fuzz-ledger-check", "merge_group", passes=False)


def test_release_waits_for_the_gate_that_it_calls(host, act):
    hosted = host(History(3))
    assert "| SHIPPED" not in act(hosted, "release", "workflow_dispatch", passes=False, inputs={"only": ""})
    assert "| SHIPPED" in act(hosted, "release", "workflow_dispatch", inputs={"only": "findings"})


def test_gate_judges_the_commit_that_it_is_given(host, act):
    hosted = host(History(3))
    earlier = hosted.tip("main")
    hosted.commit("main", {"src/lib.rs": "later"})
    assert earlier[:7] in act(
        hosted, "fuzz-ledger-gate", "workflow_dispatch", inputs={"commit": earlier, "only": "findings"}
    )


def test_later_step_reads_the_receipt(host, act):
    hosted = host(History(3))
    log = act(hosted, "receipt", "workflow_dispatch")
    assert "met is true" in log
    assert re.search(f"RECEIPT .*{hosted.tip('main')[:7]}", log)
