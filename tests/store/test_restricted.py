"""Rule 13: what could be an exploit stays private until it is disclosed."""

import shutil

import pytest
from support.history import History, crashed, input_name
from support.repo import TEST
from support.world import commit_id

SECRETS = (
    b"copy_cell",
    b"the exploit",
    b"heap-buffer",
    input_name(b"the exploit").encode(),
    b"::lone_quote",
    b"critical",
)


def leaks(content):
    return [secret for secret in SECRETS if secret in content]


def memory_bug(project, ago=3, **world):
    history = History(ago + 1, **world)
    history.crash(ago, kind="memory", function="copy_cell", data=b"the exploit", inline=False)
    history.nights[ago].artifacts["fuzz-artifacts-csv"] = {input_name(b"the exploit"): b"the exploit"}
    repo = project(history)
    return history, repo, repo.synced().ids[0]


def test_nothing_restricted_is_committed_until_it_is_disclosed(project):
    _, repo, name = memory_bug(project)
    log = repo.outside("again.log", crashed("csv", "memory", "copy_cell", b"the exploit again"))
    repo.run("record", "--target", "csv", "--log", log, "--title", "copy_cell overruns", "--severity", "critical")
    repo.run("close", name, "--as", "upstream", "--reason", "copy_cell is theirs")
    repo.run("close", name, "--fix", commit_id(2), "--test", "tests/seeds.rs::lone_quote")
    repo.run("render")
    repo.run("report", "--out", "site")
    assert not leaks(b"".join(name.encode() + content for name, content in repo.files().items()))
    assert {b"copy_cell", b"::lone_quote", b"critical"} <= set(leaks(repo.run("show", name).out.encode()))
    assert repo.clone().status()["findings"] == repo.status()["findings"]
    repo.run("disclose", name)
    repo.run("render")
    assert leaks(b"".join(repo.files().values())) == list(SECRETS)
    assert "copy_cell is theirs" in repo.clone().run("show", name).out


def test_output_inside_ci_is_restricted_too(project):
    _, repo, name = memory_bug(project)
    repo.env["CI"] = "true"
    log = repo.outside("a.log", crashed("csv", "memory", "copy_cell", b"the exploit"))
    for command in (("show", name), ("list",), ("status",), ("gate",), ("triage", log), ("reopen", name)):
        for options in ((), ("--json",)):
            assert not leaks(repo.run(*command, *options, code=None).text.encode())


def test_private_repository_commits_everything(project):
    _, repo, _ = memory_bug(project, private=True)
    assert b"the exploit" in repo.files().values()


def test_settings_cannot_overrule_github_on_being_public(project):
    history = History(3)
    history.crash(2, kind="memory", function="copy_cell")
    repo = project(history)
    repo.set("private = true")
    repo.run("sync")
    assert not leaks(b"".join(repo.files().values()))


def test_record_that_names_no_kind_is_restricted(laptop):
    laptop.run("record", "--target", "csv", "--title", "copy_cell", "--input", laptop.outside("in", "the exploit"))
    assert laptop.status().kinds == ["crash"]
    assert not leaks(b"".join(laptop.files().values()))
    assert "only copy" in laptop.run("status").out


def test_sync_refills_the_private_folder_on_any_machine(project):
    _, repo, name = memory_bug(project, ago=20)
    clone = repo.clone()
    assert "will expire" in clone.run("status").out
    shutil.rmtree(repo.root / "findings/.private")
    for each in (clone, repo):
        each.run("sync")
        assert (each.root / each.json("show", name)["input"]).read_bytes() == b"the exploit"
        assert not each.git("status", "--porcelain")


def test_status_says_when_the_private_folder_has_the_only_copy(project):
    history, repo, _ = memory_bug(project)
    assert "only copy" not in repo.run("status").out
    history.delete(3)
    assert "only copy" in repo.synced()["warnings"][0]


@pytest.mark.parametrize("folder", ["../vault", "vault"])
def test_private_folder_can_move_and_stays_ignored(laptop, folder):
    laptop.set(f'private_folder = "{folder}"')
    laptop.run("record", "--target", "csv", "--input", laptop.outside("in", "the exploit"))
    assert [path.read_text() for path in (laptop.root / folder / "inputs").iterdir()] == ["the exploit"]
    assert not leaks(b"".join(laptop.files().values()))


@pytest.mark.parametrize("folder", [".", "docs", "findings", "findings/inputs"])
def test_private_folder_cannot_be_one_that_is_committed(laptop, folder):
    laptop.set(f'private_folder = "{folder}"')
    laptop.refuses("record", "--target", "csv", "--title", "x", says="private_folder")


def test_fix_of_a_restricted_finding_is_proved_in_a_clone_without_its_details(project):
    _, repo, name = memory_bug(project)
    clone = repo.clone()
    clone.run("close", name, "--fix", commit_id(2), *TEST)
    assert clone.status("--sync").states == ["fixed"]
