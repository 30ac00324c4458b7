"""`close --fix` plants the input where the target's nights load it, or says why it cannot."""

import pytest
from support.history import History, clean, crashed, job
from support.world import Job, Step, commit_id

INPUT = b"a,\r\n"
FIX = ("--fix", commit_id(1))
SEEDS = "fuzz/seeds/csv"


def loading(log, folders, options):
    found = "".join(f"INFO:        3 files found in {folder}\n" for folder in folders)
    return log.replace("csv/`", f"csv/{options}`").replace("INFO: Seed: 31337\n", f"INFO: Seed: 31337\n{found}")


@pytest.fixture
def synced(project):
    def make(folders=("fuzz/corpus/csv", SEEDS), files=None, options="", kind="panic"):
        history = History(3, targets=("csv",), last=2)
        history.put(3, job("csv", loading(clean("csv"), folders, options)))
        history.put(2, job("csv", loading(crashed("csv", kind, data=INPUT), folders, options), "failure"))
        repo = project(history, files={f"{SEEDS}/plain": "plain"} | (files or {}))
        repo.run("sync")
        return repo

    return make


def copies(repo, data=INPUT):
    """Outside the ledger, ignored or not."""
    paths = (path for path in repo.root.rglob("*") if path.is_file() and path.read_bytes() == data)
    names = (path.relative_to(repo.root).as_posix() for path in paths)
    return [name for name in names if not name.startswith("findings/")]


def test_seed_goes_into_the_tracked_folder_once_and_is_the_test(synced):
    repo = synced(files={".gitignore": "crash-*\n"})
    repo.run("close", "csv", *FIX)
    (seed,) = copies(repo)
    assert seed.startswith(f"{SEEDS}/")
    assert seed in repo.run("show", "csv").out
    before = repo.files()
    repo.run("close", "csv", *FIX)
    assert repo.files() == before


def test_seed_that_the_user_added_is_not_added_again(synced):
    repo = synced()
    repo.write(f"{SEEDS}/lone-comma", INPUT)
    repo.run("close", "csv", *FIX)
    assert copies(repo) == [f"{SEEDS}/lone-comma"]


def test_no_seed_is_planted_when_asked_or_when_close_is_refused(synced):
    repo = synced()
    repo.refuses("close", "csv", *FIX, "--test", "missing.rs", says="does not exist")
    repo.run("close", "csv", *FIX, "--no-seed")
    assert not copies(repo)


@pytest.mark.parametrize(
    ("how", "says"),
    [
        ({"kind": "memory"}, "restricted"),
        ({"folders": ()}, "no night of its target loads"),
        ({"folders": ("../outside", "/tmp/corpus")}, "no night of its target loads"),
        ({"folders": ("fuzz/corpus/csv",)}, "git tracks nothing in fuzz/corpus/csv"),
        ({"folders": ("findings",)}, "git tracks nothing"),
        ({"files": {".gitignore": f"{SEEDS}/*\n!plain\n"}}, "git ignores"),
        ({"files": {".gitattributes": "* text=auto\n"}}, ".gitattributes"),
        ({"options": " -max_len=3"}, "-max_len"),
    ],
)
def test_it_says_why_there_is_no_seed_and_what_to_do_instead(synced, how, says):
    repo = synced(**how)
    out = repo.run("close", "csv", *FIX).out
    assert says in out
    assert "fuzz-ledger repro" in out
    assert not copies(repo)


def test_seed_does_not_follow_a_link_out_of_the_repository(synced):
    repo = synced()
    (repo.root / SEEDS).rename(repo.root.parent / "elsewhere")
    (repo.root / SEEDS).symlink_to(repo.root.parent / "elsewhere")
    repo.run("close", "csv", *FIX)
    assert len(list((repo.root.parent / "elsewhere").iterdir())) == 1


def test_input_that_also_causes_a_restricted_finding_is_no_seed(synced):
    repo = synced()
    log = repo.outside("a.log", crashed(kind="memory", function="copy", data=INPUT))
    repo.run("record", "--target", "json", "--log", log)
    assert "restricted" in repo.run("close", "csv", *FIX).out
    assert not copies(repo)


def nightly(project, step, target, files):
    """One clean night, and a crash that was recorded by hand."""
    history = History(2, targets=())
    history.nights[2].attempts[0].append(Job("fuzz", [step]))
    history.delete(1)
    repo = project(history, files=files)
    repo.run("sync")
    repo.run("record", "--target", target, "--log", repo.outside("a.log", crashed(data=INPUT)))
    repo.run("close", target.lower(), *FIX)
    return repo


def test_gos_seed_folder_is_made_if_need_be(project):
    log = (
        "fuzz: elapsed: 0s, gathering baseline coverage: 0/3 completed\n"
        "fuzz: elapsed: 10m0s, execs: 900000 (1500/sec), new interesting: 9 (total: 12)\n"
        "PASS\nok  \texample.com/widget/csv\t600.1s\n"
    )
    step = Step("Fuzz", log, "go test -fuzz=FuzzParse -fuzztime=10m ./csv", seconds=600)
    repo = nightly(project, step, "FuzzParse", {"csv/parse_test.go": "func FuzzParse(f *testing.F) {}\n"})
    (seed,) = copies(repo)
    assert seed.startswith("csv/testdata/fuzz/FuzzParse/")


def test_clusterfuzzlites_seed_goes_where_its_build_takes_the_seed_corpus_from(project):
    log = (
        "+ zip -j /out/csv_seed_corpus.zip /src/widget/samples/csv/plain\n"
        f"2026-11-02 INFO - Running fuzzer: csv.\n{clean()}"
        "2026-11-02 INFO - Fuzzer csv finished with no crashes discovered.\n"
    )
    step = Step("Fuzz", log, "google/clusterfuzzlite/actions/run_fuzzers@v1", seconds=600, inputs={"mode": "batch"})
    (seed,) = copies(nightly(project, step, "csv", {"samples/csv/plain": "plain"}))
    assert seed.startswith("samples/csv/")
