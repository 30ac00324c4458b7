"""Whatever a command starts is gone afterwards, and it sees no secret."""

import os
import signal
import sys

import psutil
import pytest

from ledger.errors import LedgerError
from ledger.sources.programs import templates
from ledger.sources.programs.process import Child, environment_without_secrets, uninterrupted

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs setsid, and a way to adopt orphans")
WORKER = "sh -c 'echo $$ > pid; exec sleep 600'"
AWAIT_WORKER = "until test -s pid; do sleep 0.02; done; touch ready"


def start(folder, script):
    with (folder / "log").open("wb") as log:
        child = Child(["sh", "-c", script], folder, log, environment_without_secrets())
    while child.wait(0.02) is None and not (folder / "ready").exists():
        pass
    return child


def worker_runs(folder):
    return psutil.pid_exists(int((folder / "pid").read_text()))


@linux_only
@pytest.mark.parametrize("launcher", ["", "timeout 600", "setsid", "trap '' TERM;"])
@pytest.mark.parametrize("then", ["exit 0", "wait"])
def test_grandchildren_are_gone(tmp_path, monkeypatch, launcher, then):
    monkeypatch.setattr("ledger.sources.programs.process.FAREWELL_SECONDS", 0.3)
    with start(tmp_path, f"{launcher} {WORKER} & {AWAIT_WORKER}; {then}"):
        assert worker_runs(tmp_path)
    assert not worker_runs(tmp_path)


@linux_only
def test_stopping_one_command_spares_the_workers_of_another(tmp_path):
    (tmp_path / "other").mkdir()
    with start(tmp_path, f"({WORKER} &); {AWAIT_WORKER}; sleep 600"):
        start(tmp_path / "other", "true").stop()
        assert worker_runs(tmp_path)


def test_ctrl_c_waits_for_the_clean_up():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    steps = []
    with pytest.raises(KeyboardInterrupt), uninterrupted():
        os.kill(os.getpid(), signal.SIGINT)
        steps.append("cleaned up")
    signal.signal(signal.SIGINT, previous)
    assert steps == ["cleaned up"]


def test_tokens_and_keys_stay_out(tmp_path, monkeypatch):
    secrets = [
        "GH_TOKEN",
        "GITHUB_ENTERPRISE_TOKEN",
        "ACTIONS_RUNTIME_TOKEN",
        "FUZZ_LEDGER_KEY_FILE",
        "AWS_SECRET_ACCESS_KEY",
    ]
    for name in secrets:
        monkeypatch.setenv(name, "hunter2")
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    start(tmp_path, "env").stop()
    printed = (tmp_path / "log").read_text()
    assert "hunter2" not in printed
    assert "ASAN_OPTIONS=detect_leaks=0" in printed


@pytest.mark.parametrize(
    ("template", "says"),
    [
        (" ", "no repro command"),
        ("run '{input}", "Close the quote"),
        ("run {file}", "may use: target, input"),
        ("run {target}", "must use {input}"),
        ("make && run {input}", "no shell"),
    ],
)
def test_bad_template_is_refused(template, says):
    with pytest.raises(LedgerError, match=says):
        templates.parse(templates.REPRO, template)


def test_a_value_is_one_argument_and_never_an_option():
    template = templates.parse(templates.REPRO, "run {target} {input}")
    assert template.fill({"target": "a b; c", "input": "{target}"}) == ["run", "a b; c", "{target}"]
    for target in ("-rf", "../x", "/bin/x"):
        with pytest.raises(LedgerError, match="option or a path"):
            template.fill({"target": target, "input": "x"})
