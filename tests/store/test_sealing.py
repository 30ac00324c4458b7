"""Rule 13: what is restricted is committed sealed, and opens only with a key."""

import re
import stat
import subprocess

import pyrage
import pytest
from support.history import History, input_name

INPUT = b"the exploit"


def memory_bug(project):
    history = History(3)
    history.crash(2, kind="memory", function="copy_cell", data=INPUT, inline=False)
    history.nights[2].artifacts["crashes"] = {input_name(INPUT): INPUT}
    return history, project(history)


def key_of(repo):
    return repo.root.parent / ".config/fuzz-ledger/key.txt"


def elsewhere(repo, name, **env):
    """A clone on another machine."""
    clone = repo.clone()
    clone.env |= {"HOME": str(repo.root.parent / name), **env}
    return clone


def sealed(repo, folder="*"):
    return sorted(repo.root.glob(f"findings/sealed/{folder}/*.age"))


def in_clear(repo):
    return [name for name, content in repo.files().items() if INPUT in content or b"copy_cell" in content]


def shown_input(repo):
    return (repo.root / repo.json("show", "csv")["input"]).read_bytes()


def synced_in_ci(project):
    """Only CI ever saw the run, and GitHub has deleted it."""
    history, repo = memory_bug(project)
    runner = elsewhere(repo, "runner", CI="true")
    runner.run("sync")
    history.delete(3, 2)
    return elsewhere(runner, "", HOME=repo.env["HOME"], CI="")


def test_init_makes_one_private_key_outside_the_repository(laptop):
    assert stat.S_IMODE(key_of(laptop).stat().st_mode) == 0o600
    before = key_of(laptop).read_bytes(), laptop.files()
    laptop.run("init")
    assert (key_of(laptop).read_bytes(), laptop.files()) == before
    assert not any(b"AGE-SECRET" in content for content in laptop.files().values())


def test_key_is_never_made_inside_the_repository_or_on_a_runner(laptop):
    laptop.write("findings/ledger.toml", "format = 1\n")
    laptop.env["FUZZ_LEDGER_KEY_FILE"] = str(laptop.root / "key.txt")
    laptop.refuses("seal", says="inside the repository")
    runner = elsewhere(laptop, "runner", CI="true", FUZZ_LEDGER_KEY_FILE="")
    assert "No key was made" in runner.run("seal").out
    assert not (laptop.root.parent / "runner").exists()


def test_what_only_ci_saw_outlives_github_and_opens_with_the_key_or_with_age(project, tool):
    repo = synced_in_ci(project)
    assert not in_clear(repo)
    assert shown_input(repo) == INPUT and "copy_cell" in repo.run("show", "csv").out
    assert not repo.git("status", "--porcelain")
    command = [tool("age"), "--decrypt", "--identity", key_of(repo), *sealed(repo, "inputs")]
    assert subprocess.run(command, check=True, capture_output=True).stdout == INPUT


def damage(repo, how):
    (path,) = sealed(repo, "inputs")
    if how == "no key":
        key_of(repo).unlink()
    elif how == "wrong key":
        key_of(repo).write_text(f"{pyrage.x25519.Identity.generate()}\n")
    elif how == "malformed key":
        key_of(repo).write_text("AGE-SECRET-KEY-1NOPE\n")
    elif how == "cut":
        path.write_bytes(path.read_bytes()[:-5])
    elif how == "swapped":
        path.write_bytes(sealed(repo, "crashes")[0].read_bytes())


@pytest.mark.parametrize(
    ("how", "says"),
    [
        ("no key", "holds the key of age1"),
        ("wrong key", "holds the key of age1"),
        ("malformed key", "line 1: not an age key"),
        ("cut", "damaged"),
        ("swapped", "damaged"),
    ],
)
def test_what_cannot_be_opened_says_why_and_changes_nothing(project, how, says):
    repo = synced_in_ci(project)
    verdict = repo.json("gate", "--offline", code=None)
    damage(repo, how)
    repo.commit()
    repo.refuses("disclose", "csv", says=says)
    shown = repo.run("show", "csv")
    assert says in shown.err and "NOPE" not in shown.text
    assert repo.json("gate", "--offline", code=None)["criteria"] == verdict["criteria"]


@pytest.mark.parametrize("recipient", ["age1nope", "AGE-SECRET-KEY-1NOPE"])
def test_malformed_recipient_is_an_error_that_neither_leaks_nor_loses(project, recipient):
    _, repo = memory_bug(project)
    path = repo.root / "findings/ledger.toml"
    good = path.read_text()
    path.write_text(re.sub(r"age1\w+", recipient, good))
    said = repo.run("sync", code=2)
    assert "ledger.toml: recipients" in said.err and "NOPE" not in said.text
    assert (in_clear(repo), sealed(repo), shown_input(repo)) == ([], [], INPUT)
    repo.run("gate", code=1)
    path.write_text(good)
    assert "only copy" in repo.run("status").out
    repo.run("seal")
    assert shown_input(repo.clone()) == INPUT


def test_one_step_adds_a_maintainer_with_an_ssh_key_and_nothing_else_seals_to_them(project, tool):
    repo = synced_in_ci(project)
    repo.run("close", "csv", "--as", "upstream", "--reason", "copy_cell is theirs")
    key = repo.outside("../second/.ssh/config", "").with_name("id_ed25519")
    subprocess.run([tool("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-C", "second@example", "-f", key], check=True)
    public = key.with_suffix(".pub")
    repo.refuses("seal", "--add", key, says="secret key")

    edited = repo.clone()
    settings = edited.root / "findings/ledger.toml"
    settings.write_text(settings.read_text().replace('["age1', f'["{public.read_text().strip()}", "age1'))
    edited.run("sync")
    elsewhere(edited, "second").refuses("disclose", "csv", says="sealed before the recipients became second@example")

    repo.run("seal", "--add", public)
    assert len(sealed(repo)) == 3
    second = elsewhere(repo, "second")
    assert shown_input(second) == shown_input(repo.clone()) == INPUT
    assert "copy_cell is theirs" in second.run("show", "csv").out
    before = repo.files()
    repo.run("seal")
    assert repo.files() == before


def test_two_maintainers_words_merge_and_opening_them_is_no_edit(project):
    ours = synced_in_ci(project)
    ours.run("close", "csv", "--as", "upstream", "--reason", "copy_cell is theirs")
    theirs = ours.clone()
    theirs.run("show", "csv")
    for repo, note in ((ours, "Our note."), (theirs, "Their note.")):
        (path,) = repo.root.glob("findings/.private/csv-*.md")
        path.write_text(f"{path.read_text()}\n{note}\n")
        repo.run("seal")
        assert len(sealed(repo, "findings")) == 1
        repo.commit()
    ours.git("pull", "-q", "--no-rebase", "--no-edit", theirs.root, "main")
    for repo in (ours, ours.clone()):
        shown = repo.run("show", "csv").out
        assert all(words in shown for words in ("Our note.", "Their note.", "copy_cell is theirs"))
        repo.run("sync")
        assert not repo.git("status", "--porcelain") and not in_clear(repo)


def test_sealed_files_survive_gits_line_ends_and_are_not_fetched_again(project):
    _, repo = memory_bug(project)
    repo.run("sync")
    assert shown_input(repo.clone("-c", "core.autocrlf=true")) == INPUT
    runner = elsewhere(repo, "runner", CI="true")
    repo.hub.requests.clear()
    runner.run("sync")
    assert not [request for request in repo.hub.requests if re.search("logs|artifacts/", str(request))]
