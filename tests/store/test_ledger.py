"""The files are the record, the database follows them, and neither a kill nor a full disk loses anything."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from support.docs import blocks
from support.history import History, crashed, day, job
from support.repo import TEST, Repo
from support.world import commit_id

from ledger.store import files
from ledger.store.rows import ROWS_AT_ONCE

# Dies, as if by SIGKILL, just before the nth change that it would make to the disk.
KILL = """
import os, pathlib
left = {}
def fatal(real):
    def call(*args, **kwargs):
        global left
        left -= 1
        return real(*args, **kwargs) if left else os._exit(137)
    return call
pathlib.Path.replace, pathlib.Path.unlink = fatal(pathlib.Path.replace), fatal(pathlib.Path.unlink)
"""
MANIFEST = json.dumps([{"slug": name, "title": name, "engine": "dot", "close_as_wontfix": True} for name in "ab"])


def eventful(nights=3):
    history = History(nights)
    history.crash(3)
    history.crash(3, "json", "memory")
    return history


def comparable(repo):
    """Sealing gives other bytes each time, but the name says what is inside."""
    return {
        name.rpartition("-")[0] if name.endswith(".age") else name: None if name.endswith(".age") else content
        for name, content in repo.files().items()
    }


def copy_of(repo, name):
    return Repo(shutil.copytree(repo.root, repo.root.with_name(name)), repo.hub)


@pytest.mark.parametrize("command", ["sync", "close", "import", "adopt", "render"])
def test_kill_at_any_point_ends_with_the_same_bytes(project, command):
    start = project(
        eventful(), files={"docs/fuzzing.md": "## Known findings\n\nOpen:\n\n- `csv` (2026-01-05): Hangs.\n"}
    )
    start.run("status" if command == "sync" else "sync")
    arguments = {
        "close": ("close", "csv", "json", "--fix", commit_id(2), *TEST),
        "import": ("import", start.outside("manifest.json", MANIFEST)),
        "adopt": ("import", "docs/fuzzing.md"),
    }.get(command, (command,))
    calm = copy_of(start, "calm")
    calm.run(*arguments)
    for step in range(1, 99):
        repo = copy_of(start, f"killed{step}")
        with repo.spawn(*arguments, prelude=KILL.format(step)) as process:
            output = process.communicate()[0]
        if process.returncode != 137:
            break
        assert not [name for name in repo.files() if "draft" in name]
        if command == "sync":
            assert repo.clone().run("gate", "--offline", "--only", "findings", code=None).code in (1, 3)
        repo.run(*arguments)
        assert comparable(repo) == comparable(calm), step
    assert (process.returncode, step > 1) == (0, True), output


@pytest.mark.parametrize(
    "command", [("sync",), ("close", "csv", "json", "--as", "wontfix", "--reason", "No."), ("render",)]
)
def test_full_disk_changes_nothing(project, monkeypatch, command):
    repo = project(eventful())
    repo.run("status" if command == ("sync",) else "sync")
    calm, room = copy_of(repo, "calm"), [None] * (command != ("render",))

    def fsync(descriptor):
        if not room:
            raise OSError(28, "No space left on device")
        room.pop()

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        repo.refuses(*command, says="No space left")
    repo.run(*command)
    calm.run(*command)
    assert comparable(repo) == comparable(calm)


def test_gate_answers_when_not_even_the_cache_can_be_written(project):
    repo = project(eventful())
    repo.run("sync")
    clone = repo.clone()
    limit = (
        "import resource, signal; signal.signal(signal.SIGXFSZ, signal.SIG_IGN); "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    )
    with clone.spawn("gate", "--offline", prelude=limit) as process:
        assert "2 blocking" in process.communicate()[0]
    assert process.returncode == 1


def test_twenty_records_beside_a_sync(project):
    repo = project(eventful(10))
    logs = [repo.outside(f"{n}.log", crashed(function=f"f{n % 10}", data=bytes([n]))) for n in range(20)]
    processes = [repo.spawn("record", "--target", "csv", "--log", log) for log in logs]
    processes.insert(10, repo.spawn("sync"))
    outputs = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0] * 21, outputs
    assert len(repo.status().ids) == len(repo.clone().status().ids) == 12
    assert {bytes([n]) for n in range(20)} <= set(repo.files().values())


def execute(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: shutil.rmtree(path.parent),
        lambda path: path.write_bytes(b"not a database" * 999),
        lambda path: path.write_bytes(path.read_bytes()[:9000]),
        lambda path: execute(path, "PRAGMA user_version = 1"),
        lambda path: execute(path, "DROP TABLE night"),
        lambda path: execute(path, "DELETE FROM document"),
        lambda path: execute(path, "UPDATE memo SET value = 'x'"),
        lambda path: execute(path, "UPDATE finding SET state = 'fixed'"),
        lambda path: path.with_name("check.json").write_text("{"),
    ],
    ids=["deleted", "junk", "cut", "older", "dropped", "emptied", "garbled", "edited", "check"],
)
def test_damaged_cache_gives_the_same_answers(project, damage):
    repo = project(eventful())
    before = repo.synced()
    damage(repo.root / "findings/.cache/ledger.db")
    assert repo.status() == before


def test_any_sqlite_tool_can_query_the_ledger(project):
    repo = project(eventful())
    repo.run("sync")
    path = repo.root / "findings/.cache/ledger.db"
    assert execute(path, "SELECT kind, state FROM finding ORDER BY id") == [("panic", "open"), ("memory", "open")]
    assert execute(path, "SELECT count(*), sum(seconds) FROM result JOIN run USING (run, attempt) WHERE counted") == [
        (4, 2400)
    ]


def test_ledger_follows_branches_and_hand_edits(project):
    repo = project(eventful())
    repo.run("sync")
    repo.commit()
    repo.git("checkout", "-qb", "waive")
    repo.run("close", "csv", "--as", "wontfix", "--reason", "No.")
    repo.commit()
    (path,) = repo.root.glob("findings/csv-*.md")
    path.write_text(path.read_text().replace('"wontfix"', '"upstream"'))
    assert repo.status().states == ["upstream", "open"]
    repo.git("checkout", "-qf", "main")
    assert repo.status().states == ["open", "open"]


def test_two_branches_that_both_synced_and_closed_merge_without_conflict(project):
    history = History(6, last=3)
    history.crash(5, inline=False)
    history.crash(5, "json", function="other", inline=False)
    ours = project(history)
    theirs = ours.clone()
    for repo, name in ((ours, "csv"), (theirs, "json")):
        repo.run("sync")
        repo.run("close", name, "--fix", commit_id(4), *TEST)
        repo.run("record", "--target", "yaml", "--kind", "timeout", "--title", f"Slow on {name}")
        repo.run("sync")
        repo.commit()
        history.add(min(history.nights) - 1)
    ours.git("pull", "-q", "--no-rebase", "--no-edit", theirs.root, "main")
    assert ours.status().states == ["fixed", "fixed", "open", "open"]


def test_sync_with_no_news_changes_nothing_and_evidence_outlives_github(project):
    history = eventful()
    repo = project(history)
    before, written = repo.synced(), repo.files()
    assert not [name for name in written if name.endswith(".md") and name.startswith("findings/")]
    history.delete(3, 2)
    shutil.rmtree(repo.root / "findings/.cache")
    assert repo.synced()["findings"] == before["findings"]
    assert repo.files() == written


def test_windows_line_ends_from_git_leave_inputs_and_answers_alone(project):
    repo = project(eventful())
    repo.run("record", "--target", "csv", "--kind", "panic", "--input", repo.outside("in", b"one\ntwo\n"))
    repo.run("sync")
    repo.run("render")
    clone = repo.clone("-c", "core.autocrlf=true")
    assert b"\r\n" in clone.page.read_bytes()
    assert b"one\ntwo\n" in clone.files().values()
    assert clone.synced()["findings"] == repo.status()["findings"]
    clone.run("render", "--check")
    assert not clone.git("status", "--porcelain")


@pytest.mark.parametrize(
    "name", ["findings/link.md", "findings/evidence", "findings/inputs", "findings/.cache", "findings/.private"]
)
def test_symbolic_links_are_refused(laptop, name):
    outside = laptop.outside("keep", "mine").parent
    shutil.rmtree(laptop.root / name, ignore_errors=True)
    (laptop.root / name).symlink_to(outside)
    laptop.refuses("record", "--target", "csv", "--input", outside / "keep", says="symbolic link")
    assert [path.name for path in outside.iterdir()] == ["keep"]


def test_file_over_the_limit_is_refused_unread(laptop):
    with (path := laptop.outside("huge", "")).open("wb") as file:
        file.truncate(files.MAX_INPUT_BYTES + 1)
    laptop.refuses("record", "--target", "csv", "--input", path, says="32 MB")


def test_the_manuals_queries_run(project):
    repo = project(eventful())
    repo.run("sync")
    repo.run("close", "csv", "--as", "wontfix", "--reason", "No.")
    queries = blocks("docs/formats.md", "sql")
    assert len(queries) == 3
    assert all(execute(repo.root / "findings/.cache/ledger.db", query) for query in queries)


def test_database_from_another_clone_is_not_believed(project):
    repo = project(eventful())
    repo.run("sync")
    path = repo.root / "findings/.cache/ledger.db"
    execute(path, "UPDATE finding SET state = 'fixed'")
    repo.git("add", "--force", "findings/.cache")
    assert repo.clone().status().states == ["open", "open"]


def test_run_whose_file_was_renamed_is_refused(project):
    repo = project(eventful())
    repo.run("sync")
    path = min(repo.root.glob("findings/evidence/runs/*/*.json"))
    path.rename(path.with_name(f"2020{path.name[4:]}"))
    repo.refuses("gate", "--offline", says="does not have the name of the run")


def test_build_that_a_broken_file_stops_leaves_the_database_whole(project):
    repo = project(History(3))
    before = repo.synced()
    newest = max((repo.root / "findings/evidence/runs").rglob("*.json"))
    content = newest.read_bytes()
    newest.write_bytes(content[:-20])
    repo.set("max_gap = 4")
    repo.refuses("status", says=newest.name)
    newest.write_bytes(content)
    assert repo.status().nights == before.nights
    with closing(sqlite3.connect(repo.root / "findings/.cache/ledger.db")) as database:
        assert database.execute("SELECT count(*) FROM sqlite_master WHERE name = 'result_target'").fetchone() == (1,)
        nulls = database.execute("SELECT DISTINCT cause, shortfall, max_len FROM result").fetchall()
        assert nulls == [(None, None, None)]


@pytest.mark.parametrize("missed", [0, 6])
def test_fix_is_proved_by_its_first_clean_night_however_late_that_comes(project, missed):
    history = History(12, targets=["csv"])
    history.crash(12, inline=False)
    for ago in range(10 - missed + 1, 11):
        history.put(ago, job("csv", "error: could not compile `widget`\n", "failure"))
    repo = project(history)
    repo.run("sync")
    (finding,) = repo.close("--fix", commit_id(10))["findings"]
    assert (finding["state"], finding["fixed"]) == ("fixed", str(day(10 - missed)))


def test_every_result_of_a_wide_run_has_its_row(project):
    targets = [f"parser{number}" for number in range(2 * ROWS_AT_ONCE + 3)]
    repo = project(History(1, targets=targets))
    repo.run("sync")
    with closing(sqlite3.connect(repo.root / "findings/.cache/ledger.db")) as database:
        for table in ("result", "night"):
            assert sorted(database.execute(f"SELECT target FROM {table}")) == sorted(zip(targets))
