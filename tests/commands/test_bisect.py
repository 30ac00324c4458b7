"""`bisect` writes `introduced` only when it is certain, since that lets older commits through the gate."""

import signal
import subprocess
import time

import pytest
from support import bugs
from support.repo import Repo
from support.scripted import DOES_NOT_BUILD, PASSES, change, crashes, record, set_up, worktrees

CODE = {
    ".": PASSES,
    "X": crashes(),
    "o": crashes(kind="memory", function="other"),
    "b": DOES_NOT_BUILD,
    "q": "exit 0",
}


def history(repo, letters, prelude=""):
    """A commit for each letter of CODE, and a crash recorded on the last."""
    set_up(repo)
    commits = [change(repo, prelude + CODE[letter]) for letter in letters]
    record(repo)
    return commits


def introduced(repo):
    return repo.status()["findings"][0]["introduced"]


def test_it_skips_what_does_not_build_shows_progress_and_leaves_the_checkout_alone(laptop):
    commits = history(laptop, ".b..XXbXXX")
    laptop.write("src/code", "half an edit")
    ran = laptop.run("bisect", "csv")
    assert introduced(laptop) == commits[4]
    assert f"{commits[3][:12]} runs clean" in ran.err
    assert laptop.git("rev-parse", "HEAD") == commits[-1]
    assert (laptop.root / "src/code").read_text() == "half an edit"
    assert worktrees(laptop) == 1


@pytest.mark.parametrize(
    ("letters", "code", "says"),
    [
        ("bbXXX", 0, "as old as the target"),
        ("qqXXX", 0, "as old as the target"),
        ("..bXX", 3, "one of"),
        ("..oXX", 3, "one of"),
        ("ooXXX", 3, "another crash first"),
        ("..X..", 3, "no crash to bisect"),
        ("..Xbb", 3, "Mend the build"),
    ],
)
def test_an_answer_that_is_not_certain_is_not_written(laptop, letters, code, says):
    history(laptop, letters)
    assert says in laptop.run("bisect", "csv", code=code).text
    assert introduced(laptop) is None
    assert worktrees(laptop) == 1


def test_commit_that_only_lets_the_harness_reach_the_bug_did_not_bring_it_in(laptop):
    set_up(laptop)
    change(laptop, f"if test -e fuzz/deeper.rs; then {crashes()}; fi; {PASSES}")
    laptop.write("fuzz/deeper.rs", "")
    laptop.commit()
    record(laptop)
    assert "only the harness" in laptop.run("bisect", "csv").out
    assert introduced(laptop) is None


def test_one_lucky_pass_does_not_name_a_commit(laptop):
    set_up(laptop)
    luck = laptop.outside("luck", "")
    change(laptop, f"if rm {luck}; then {PASSES}; else {crashes()}; fi 2>/dev/null")
    change(laptop, crashes())
    record(laptop)
    laptop.refuses("bisect", "csv", code=3, says="only some of the time")


def test_shallow_clone_is_refused(laptop):
    history(laptop, ".X")
    laptop.clone("--depth=1").refuses("bisect", "csv", says="git fetch --unshallow")


def test_after_ctrl_c_it_goes_on_where_it_stopped(laptop):
    tested = laptop.outside("tested", "")
    hang_on_the_third = f'git rev-parse HEAD >> {tested}; test "$(wc -l < {tested})" -ne 3 || sleep 600; '
    commits = history(laptop, "..XXXXXX", hang_on_the_third)
    prelude = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    with laptop.spawn("bisect", "csv", prelude=prelude) as process:
        while process.poll() is None and len(tested.read_text().split()) < 3:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "Interrupted" in process.communicate(timeout=60)[0]
    assert (process.returncode, worktrees(laptop), introduced(laptop)) == (130, 1, None)
    laptop.run("bisect", "csv")
    assert introduced(laptop) == commits[2]
    assert tested.read_text().split().count(commits[-2]) == 1


def take_through(repo, source_file, source, bug, fuzz):
    """From a crash that the real engine finds, by way of a bisection and a wrong fix, to a proved one."""
    commits = []
    for number, each in enumerate(("broken", None, bug, bug)):
        repo.write(source_file, source(each, str(number)))
        commits.append(repo.commit())
    name = repo.json("record", *fuzz(), "--commit", "HEAD")["id"]
    assert repo.json("bisect", name)["findings"][0]["introduced"] == commits[2]
    for fix, code, state in ((bug, 1, "regressed"), (None, 0, "fixed")):
        repo.write(source_file, source(fix, "A fix"))
        repo.run("close", name, "--fix", repo.commit())
        assert repo.json("repro", name, code=code)["finding"]["state"] == state
    assert worktrees(repo) == 1


def fuzzing_log(repo, command):
    done = subprocess.run(f"({command}) 2>&1", shell=True, cwd=repo.root, env=repo.env, stdout=subprocess.PIPE)
    return repo.outside("fuzz.log", done.stdout)


def test_a_real_crash_of_libfuzzer(tmp_path, tool):
    tool("clang")
    repo = Repo.create(tmp_path / "repo", files=bugs.c_project(None))
    repo.set(f'[commands]\nrepro = "{bugs.REPLAY}"')

    def fuzz():
        command = "sh fuzz/build.sh header && build/header -seed=1 -runs=1000000 -artifact_prefix=build/"
        return "--target", "header", "--log", fuzzing_log(repo, command)

    take_through(repo, "src/parse.c", bugs.c_source, "memory", fuzz)


def test_a_real_crash_of_go_with_no_settings(tmp_path, tool):
    tool("go")
    repo = Repo.create(tmp_path / "repo", files=bugs.go_project(None))
    repo.env |= bugs.go_environment()

    def fuzz():
        log = fuzzing_log(repo, "go test -fuzz=FuzzParse -fuzztime=120s -parallel=1 ./csv")
        saved = repo.root / repo.git("ls-files", "--others", "csv")
        return "--target", "FuzzParse", "--log", log, "--input", saved.rename(tmp_path / saved.name)

    take_through(repo, "csv/parse.go", bugs.go_source, "panic", fuzz)


def test_uncertain_answer_takes_back_an_earlier_one(laptop):
    commits = history(laptop, "bbXXX")
    (path,) = laptop.root.glob("findings/csv-*.md")
    path.write_text(path.read_text().replace("+++\n", f'+++\nintroduced = "{commits[3]}"\n', 1))
    laptop.run("bisect", "csv")
    assert introduced(laptop) is None


def test_old_commits_are_replayed_under_the_targets_former_name(laptop):
    commits = history(laptop, "..XX", prelude=f'if test "$1" != csv; then {DOES_NOT_BUILD}; fi; ')
    laptop.run("rename", "csv", "table")
    laptop.run("bisect", "csv")
    assert introduced(laptop) == commits[2]
