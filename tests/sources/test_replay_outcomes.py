"""What one replay shows."""

import sys

import pytest
from support import bugs
from support.repo import Repo

from ledger.errors import LedgerError
from ledger.model.replays import Obstacle
from ledger.sources.programs.checkout import Checkout
from ledger.sources.programs.recipes import find_recipe
from ledger.sources.programs.replay import Crashed, Inconclusive, RanClean, Trial, replay
from ledger.sources.programs.worktree import temporary_worktree

BANNER = "echo 'INFO: Seed: 1'"
BEGUN = f'{BANNER}; echo "Running: $2"'
FINISHED = f'{BEGUN}; echo "Executed $2 in 3 ms"'


def run(checkout, command=bugs.REPLAY, target="header", data=bugs.CRASHING_INPUT, limit=120, **options):
    return replay(Trial(find_recipe(command, checkout, target), target, data, limit, **options), checkout)


def summary(outcome):
    match outcome:
        case Crashed(crashes):
            return crashes[0].kind
        case Inconclusive(obstacle):
            return obstacle
    return "clean"


@pytest.fixture
def scripted(tmp_path):
    def make(script):
        return Repo.create(tmp_path / "repo", files={"fuzz/replay.sh": script, "plain": "plain"}, init=False)

    return make


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (FINISHED, "clean"),
        (f'{BEGUN}; echo "input:1:2: error: lone quote"; echo "Executed $2 in 3 ms"', "clean"),
        (f"{BANNER}; echo 'Executed /testcase in 3 ms'", "clean"),
        ('case "$2" in /*) ;; *) exit 1 ;; esac', "clean"),
        (f"{BANNER}; echo 'Executed plain in 3 ms'", Obstacle.INPUT_NOT_RUN),
        (BEGUN, Obstacle.INPUT_NOT_RUN),
        (r"printf 'ok  \texample.com/widget\t0.1s\n'", Obstacle.INPUT_NOT_RUN),
        ("echo 'error: could not compile `widget`'", Obstacle.BUILD_FAILED),
        (f"echo 'error: could not compile `widget`'; {FINISHED}", Obstacle.BUILD_FAILED),
        (f"{FINISHED}; exit 1", Obstacle.FAILED),
        ("kill -SEGV $$", "crash"),
        ("exit 134", "crash"),
    ],
)
def test_only_a_command_that_ran_the_input_and_passed_is_clean(scripted, script, expected):
    assert summary(run(Checkout(scripted(script).root))) == expected


@pytest.mark.parametrize(
    ("script", "options", "expected"),
    [
        ("sleep 600", {"limit": 0.3}, Obstacle.OUT_OF_TIME),
        (f"{BEGUN}; sleep 600", {"limit": 1.5}, "timeout"),
        (f"{BEGUN}; sleep 600", {"limit": 600, "slow_seconds": 0.3}, "timeout"),
        (f'{BEGUN}; echo "Executed $2 in 24000 ms"', {"slow_seconds": 10}, "timeout"),
        (f"sleep 0.6; {FINISHED}", {"slow_seconds": 0.3}, "clean"),
    ],
)
def test_a_hang_is_the_inputs_only_once_it_has_begun(scripted, script, options, expected):
    assert summary(run(Checkout(scripted(script).root), **options)) == expected


def test_endless_output_is_cut_off(scripted, monkeypatch):
    monkeypatch.setattr("ledger.sources.programs.replay.MAX_LOG_BYTES", 100)
    assert summary(run(Checkout(scripted("seq 1000; sleep 600").root))) == Obstacle.TOO_MUCH_OUTPUT


def test_copies_of_the_input_are_not_left_for_git_to_take(scripted):
    repo = scripted('mkdir testdata; cp "$2" testdata/copy; echo other > other')
    run(Checkout(repo.root))
    assert repo.git("status", "--porcelain") == "?? other"


def test_crash_under_an_engine_does_not_vouch_for_silence(scripted):
    repo = scripted(f"{BEGUN}; exit 134")
    crashed = run(Checkout(repo.root))
    repo.write("fuzz/replay.sh", FINISHED)
    assert crashed.command in run(Checkout(repo.root)).comparable_commands
    repo.write("fuzz/replay.sh", "exit 0")
    assert crashed.command not in run(Checkout(repo.root)).comparable_commands


def test_old_commit_is_lent_the_script_and_keeps_the_users_interpreter(tmp_path):
    repo = Repo.create(tmp_path / "repo", files={".gitignore": ".venv\n"}, init=False)
    old = repo.git("rev-parse", "HEAD")
    repo.write("replay.py", "")
    repo.commit()
    (repo.root / ".venv").mkdir()
    (repo.root / ".venv/python").symlink_to(sys.executable)
    with temporary_worktree(repo.root, old) as worktree:
        for python in (".venv/python", repo.root / ".venv/python"):
            assert summary(run(worktree.checkout, f"{python} replay.py {{input}}")) == "clean"


def test_libfuzzer_and_the_users_own_binary(tmp_path, tool):
    tool("clang")
    repo = Repo.create(tmp_path / "repo", files=bugs.c_project(None), init=False)
    sound = repo.git("rev-parse", "HEAD")
    repo.write("src/parse.c", bugs.c_source("assert"))
    repo.commit()
    assert summary(run(Checkout(repo.root))) == "assertion"
    wrapper = repo.outside("wrapper.sh", f'exec {repo.root}/build/header "$1"')
    with temporary_worktree(repo.root, sound) as worktree:
        for binary in ("build/header", repo.root / "build/header"):
            assert summary(run(worktree.checkout, f"{binary} {{input}}")) == Obstacle.CANNOT_START
        assert summary(run(worktree.checkout, f"sh {wrapper} {{input}}")) == Obstacle.RAN_USERS_CODE
        outcome = run(worktree.checkout)
    assert isinstance(outcome, RanClean)
    assert outcome.engine == "libFuzzer"


def test_go_needs_no_settings_and_its_input_never_enters_the_checkout(tmp_path, tool, monkeypatch):
    tool("go")
    for name, value in bugs.go_environment().items():
        monkeypatch.setenv(name, value)
    repo = Repo.create(tmp_path / "repo", files=bugs.go_project("panic"), init=False)
    corpus = repo.root / "csv/testdata/fuzz/FuzzParse"
    untouched = corpus.stat().st_mtime_ns
    checkout = Checkout(repo.root)
    assert summary(run(checkout, None, "FuzzParse", bugs.GO_INPUT)) == "panic"
    assert summary(run(checkout, None, "FuzzParse", b"not in Go's format")) == Obstacle.INPUT_NOT_RUN
    for bug, expected in ((None, "clean"), ("broken", Obstacle.BUILD_FAILED)):
        repo.write("csv/parse.go", bugs.go_source(bug))
        assert summary(run(checkout, None, "FuzzParse", bugs.GO_INPUT)) == expected
    assert corpus.stat().st_mtime_ns == untouched


def test_default_commands_find_the_package_or_ask_for_settings(tmp_path):
    manifest = '[package.metadata]\ncargo-fuzz = true\n[[bin]]\nname = "{}"\n'
    files = {
        "a/x_test.go": "func FuzzRead(f *testing.F) {}\n",
        "b/x_test.go": "func FuzzRead(f *testing.F) {}\n",
        "fuzz/Cargo.toml": manifest.format("json"),
        "crates/csv/fuzzing/Cargo.toml": manifest.format("csv"),
    }
    checkout = Checkout(Repo.create(tmp_path / "repo", files=files, init=False).root)

    def plan(target):
        scratch = tmp_path / target.replace("/", "-")
        scratch.mkdir()
        (scratch / "input").touch()
        return find_recipe(None, checkout, target).plan(checkout, target, scratch / "input")

    assert plan("b/FuzzRead").build.folder == checkout.root / "b"
    assert plan("json").run.command[1:-1] == ["cargo", "fuzz", "run", "json"]
    assert str(checkout.root / "crates/csv/fuzzing") in plan("csv").run.command
    for target in ("FuzzRead", "yaml", "Fuzz.*"):
        with pytest.raises(LedgerError, match="no repro command"):
            plan(target)
