"""The temporary worktree, and the search through history that runs in it."""

import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.repo import Repo

from ledger.sources.programs.bisection import Introduced, Mark, NeverGood, OneOf, bisect, next_probe
from ledger.sources.programs.worktree import temporary_worktree

MARKS = {"g": Mark.GOOD, "b": Mark.BAD, "s": Mark.SKIP}


@pytest.fixture
def repo(tmp_path):
    return Repo.create(tmp_path / "repo", files={"version": "1", ".gitignore": "built\n"}, init=False)


def worktrees(repo):
    return len(repo.git("worktree", "list").splitlines())


def test_users_files_index_and_head_are_untouched_and_no_hook_runs(repo, monkeypatch):
    old = repo.git("rev-parse", "HEAD")
    repo.write("version", "2")
    head = repo.commit()
    repo.write("version", "3")
    repo.git("add", "version")
    repo.write(".git/hooks/post-checkout", f"#!/bin/sh\ntouch {repo.root}/hooked\n").chmod(0o755)
    # As when a hook runs us.
    monkeypatch.setenv("GIT_INDEX_FILE", str(repo.root / ".git/index"))
    monkeypatch.setenv("GIT_DIR", str(repo.root / ".git"))
    with pytest.raises(KeyboardInterrupt), temporary_worktree(repo.root, old) as worktree:
        assert (worktree.top / "version").read_text() == "1"
        assert "GIT_DIR" not in worktree.checkout.environment()
        raise KeyboardInterrupt
    assert not worktree.top.parent.exists()
    assert worktrees(repo) == 1
    assert repo.git("rev-parse", "HEAD") == head
    assert repo.git("status", "--porcelain") == "M  version"


def test_no_build_survives_a_switch(repo):
    with temporary_worktree(repo.root, "HEAD") as worktree:
        (worktree.top / "built").write_text("a binary")
        worktree.switch("HEAD")
        assert not (worktree.top / "built").exists()


def test_only_our_own_stale_worktrees_are_removed(repo, tmp_path):
    stale = tmp_path / "fuzz-ledger-worktree-killed/repo"
    repo.git("worktree", "add", "--detach", stale)
    repo.git("worktree", "add", "--detach", tmp_path / "unmounted")
    shutil.rmtree(tmp_path / "unmounted")
    with temporary_worktree(repo.root, "HEAD") as in_use, temporary_worktree(repo.root, "HEAD"):
        assert in_use.top.exists()
    assert not stale.parent.exists()
    assert worktrees(repo) == 2


def test_submodule_comes_from_the_users_checkout_at_the_commit_of_its_day(repo, tmp_path):
    library = Repo.create(tmp_path / "library", files={"version": "1"}, init=False)
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "vendor/library")
    old = repo.commit()
    shutil.rmtree(library.root)
    repo.write("vendor/library/version", "2")
    repo.git("-C", "vendor/library", "commit", "-qam", "Newer")
    new = repo.commit()
    with temporary_worktree(repo.root, old) as worktree:
        assert (worktree.top / "vendor/library/version").read_text() == "1"
        worktree.switch(new)
        assert (worktree.top / "vendor/library/version").read_text() == "2"
    assert worktrees(repo) == 1
    assert not repo.git("status", "--porcelain")


def search(repo, marks):
    """`marks` maps each commit to its letter. The last is the one that crashed."""
    asked = []

    def test(commit, steps_left):
        asked.append(commit)
        return MARKS[marks.get(commit, "s")]

    with temporary_worktree(repo.root, "HEAD") as worktree:
        conclusion = bisect(worktree, list(marks)[-1], test)
    assert len(asked) == len(set(asked))
    return conclusion


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ("gb", lambda commits: Introduced(commits[1])),
        ("ggsggbbsbbsb", lambda commits: Introduced(commits[5])),
        ("sssgbbbbbbbb", lambda commits: Introduced(commits[4])),
        ("ggssbbb", lambda commits: OneOf((commits[4], commits[3], commits[2]))),
        ("sssgsbbbbbb", lambda commits: OneOf((commits[5], commits[4]))),
        ("sssbbsbbb", lambda commits: NeverGood(commits[3])),
    ],
)
def test_search_skips_what_cannot_be_tested(repo, history, expected):
    commits = [repo.commit() for _ in history]
    assert search(repo, dict(zip(commits, history, strict=True))) == expected(commits)


def test_search_goes_into_a_merged_branch(repo):
    marks = {repo.commit(): "g"}
    repo.git("checkout", "-qb", "topic")
    for number, letter in enumerate("gbb"):
        repo.write("topic", str(number))
        marks[repo.commit()] = letter
    repo.git("checkout", "-q", "main")
    marks[repo.commit()] = "g"
    repo.git("merge", "-q", "--no-edit", "topic")
    marks[repo.git("rev-parse", "HEAD")] = "b"
    assert search(repo, marks) == Introduced(list(marks)[2])


@given(bad=st.integers(1, 3000), good=st.integers(0, 3000), before_the_target=st.integers(0, 3000))
def test_few_probes_find_a_good_commit_if_there_is_one(bad, good, before_the_target):
    line = "b" * bad + "g" * good + "s" * before_the_target
    marks = {0: Mark.BAD}
    while Mark.GOOD not in marks.values() and (distance := next_probe(marks, len(line))) is not None:
        marks[distance] = MARKS[line[distance]]
    assert (Mark.GOOD in marks.values()) == bool(good)
    assert len(marks) < 30
