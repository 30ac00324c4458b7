"""Rule 13: what could be an exploit stays private until it is disclosed."""

import pytest
from support.history import History, crashed, input_name, job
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
    clone.env["HOME"] = str(clone.root.parent / "another-home")
    clone.run("close", name, "--fix", commit_id(2), *TEST, "--unreplayed", "copy_cell is gone")
    assert clone.status("--sync").states == ["fixed"]
    assert not leaks(b"".join(clone.files().values()))


def test_input_of_a_plain_panic_is_restricted_if_it_is_a_memory_error_elsewhere(project):
    history = History(2, targets=["csv"])
    history.crash(2, data=b"the exploit")
    repo = project(history)
    repo.run("sync")
    repo.write("fuzz/seeds/csv/kept", b"the exploit")
    repo.commit()
    history.run(1, [job("csv", crashed("csv", "memory", "copy_cell", b"the exploit"), "failure")], hour=9)
    said = repo.run("sync").out
    assert "git history still has it" in said and "fuzz/seeds/csv/kept" in said
    assert [name for name, content in repo.files().items() if leaks(content)] == ["fuzz/seeds/csv/kept"]
    panic, memory = repo.status().ids
    assert "stays sealed" in repo.run("disclose", panic).out
    repo.run("disclose", memory)
    assert list(repo.files().values()).count(b"the exploit") == 3


@pytest.mark.parametrize(("panic", "memory"), [(2, 1), (1, 2)])
def test_input_is_restricted_by_a_memory_error_whose_log_only_names_it(project, panic, memory):
    history = History(2, targets=["csv"])
    history.crash(panic, data=b"the exploit")
    history.crash(memory, kind="memory", function="copy_cell", data=b"the exploit", inline=False)
    repo = project(history)
    repo.run("sync")
    assert not any(map(leaks, repo.files().values()))
    (restricted,) = (each["id"] for each in repo.status()["findings"] if each["restricted"])
    repo.run("disclose", restricted)
    assert b"the exploit" in repo.files().values()


def test_input_recorded_by_hand_is_restricted_by_a_memory_error_that_names_it(project):
    history = History(1, targets=["csv"])
    history.crash(1, kind="memory", data=b"the exploit", inline=False)
    repo = project(history)
    repo.run("sync")
    path = repo.outside("input", "the exploit")
    repo.run("record", "--target", "json", "--kind", "panic", "--title", "Panics", "--input", path)
    assert not any(map(leaks, repo.files().values()))


@pytest.mark.parametrize("command", ["sync", "render", "seal"])
def test_change_of_kind_takes_input_and_words_out_of_the_tree_and_loses_none(laptop, command):
    typed = ("--title", "copy_cell", "--input", laptop.outside("in", "the exploit"))
    laptop.run("record", "--target", "csv", "--kind", "panic", *typed)
    (path,) = laptop.root.glob("findings/csv-*.md")
    path.write_text(path.read_text().replace('"panic"', '"memory"') + "It is critical.\n")
    assert "stands in clear" in laptop.run("status").out
    laptop.run(command)
    assert not leaks(b"".join(laptop.files().values()))
    assert "stands in clear" not in laptop.run("status").out
    clone = laptop.clone()
    clone.run("disclose", "csv")
    assert set(leaks(b"".join(clone.files().values()))) == {b"copy_cell", b"the exploit", b"critical"}
    assert not [name for name in clone.files() if name.endswith(".age")]


def test_settings_can_restrict_further_kinds(laptop):
    laptop.set('restrict = "timeout"')
    laptop.run("record", "--target", "csv", "--kind", "timeout", "--title", "copy_cell")
    assert not leaks(b"".join(laptop.files().values()))


@pytest.mark.parametrize("pattern", ["runs/", "crashes/", "inputs/", "*.json", "*.age", "*.md", "evidence", ".*"])
def test_git_takes_the_ledger_whatever_the_project_ignores(project, pattern):
    history = History(3)
    history.crash(2, data=b"boom")
    history.crash(2, "json", "memory")
    repo = project(history)
    repo.write("findings/.gitignore", "/.cache/\n")
    repo.write(".gitignore", f"{pattern}\n")
    repo.run("sync")
    repo.run("close", "csv", "--as", "wontfix", "--reason", "Rare.")
    ignored = repo.git("ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "findings")
    assert {name.split("/")[1] for name in ignored.split()} == {".cache", ".private"}


def test_rule_that_git_lets_nothing_overrule_is_named(project):
    repo = project(History(3))
    repo.write(".gitignore", "target\nfindings/\n")
    repo.refuses("sync", says="the rule findings/ in .gitignore, line 2")


def test_what_was_sealed_stays_sealed_where_the_reason_is_out_of_view(project):
    history = History(2)
    history.crash(1, function="copy_cell", data=b"the exploit")
    repo = project(history)
    settings = (repo.root / "findings/ledger.toml").read_text()
    repo.set('restrict = ["panic"]')
    (name,) = repo.synced().ids
    repo.write("findings/ledger.toml", settings)
    history.add(0)
    history.crash(0, function="copy_cell", data=b"the exploit, again")
    for clone in (repo, repo.clone()):
        clone.run("sync")
        clone.run("render")
        assert not leaks(b"".join(clone.files().values()))
    repo.run("disclose", name)
    assert {b"copy_cell", b"the exploit"} <= set(leaks(b"".join(repo.files().values())))


def test_private_notes_are_not_published_by_a_branch_from_before_the_finding_was_restricted(laptop):
    name = laptop.json("record", "--target", "csv", "--kind", "panic", "--title", "Overflows")["id"]
    before = laptop.commit()
    path = laptop.root / f"findings/{name}.md"
    path.write_text(path.read_text().replace('"panic"', '"memory"'))
    laptop.run("seal")
    with (laptop.root / f"findings/.private/{name}.md").open("a") as notes:
        notes.write("\nHere is the exploit.\n")
    laptop.run("seal")
    laptop.commit()
    laptop.git("checkout", "-q", before)
    laptop.run("render")
    assert not leaks(b"".join(laptop.files().values()))
    assert "the exploit" in laptop.run("show", name).out
    laptop.run("disclose", name)
    assert leaks(path.read_bytes()) == [b"the exploit"]


def test_triage_in_ci_does_not_quote_an_input_that_another_finding_restricts(project):
    history, repo, _ = memory_bug(project)
    quoting = {"data": b"the exploit", "message": "bad cell: the exploit"}
    history.add(0)
    history.crash(0, "json", **quoting)
    repo.run("sync")
    log = repo.outside("a.log", crashed("json", **quoting))
    assert leaks(repo.run("triage", log).out.encode())
    repo.env["CI"] = "true"
    assert not leaks(repo.run("triage", log).out.encode())


def test_ci_shows_neither_seeds_nor_the_pages_old_lines_of_a_finding_that_became_restricted(laptop):
    public = laptop.json(
        "record", "--target", "dot", "--kind", "difference", "--title", "copy_cell", "--seed", "987654"
    )
    laptop.run("render")
    secret = laptop.json("record", "--target", "dot", "--kind", "memory", "--title", "Overruns")
    laptop.run("close", public["id"], "--duplicate-of", secret["id"])
    assert "copy_cell" in laptop.run("render", "--check", code=1).out
    laptop.env["CI"] = "true"
    assert "copy_cell" not in laptop.run("render", "--check", code=1).out
    assert "987654" not in laptop.run("show", public["id"]).out


def test_merging_into_a_disclosed_finding_discloses_nothing(project):
    history = History(2)
    history.crash(2, "json", function="number")
    history.crash(1, function="copy_cell", data=b"the exploit")
    repo = project(history)
    settings = (repo.root / "findings/ledger.toml").read_text()
    repo.set('restrict = ["panic"]')
    public, secret = repo.synced().ids
    repo.run("disclose", public)
    repo.write("findings/ledger.toml", settings)
    repo.run("close", secret, "--duplicate-of", public)
    assert not leaks(b"".join(repo.files().values()))


def test_duplicate_that_was_restricted_only_by_a_merge_is_disclosed_with_its_original(project):
    history, repo, name = memory_bug(project)
    history.add(0)
    history.crash(0, "json", function="number", data=b"a harmless input")
    duplicate = repo.synced().ids[1]
    repo.run("close", duplicate, "--as", "wontfix", "--reason", "Words of its own.")
    repo.run("close", duplicate, "--duplicate-of", name)
    assert b"a harmless input" not in repo.files().values()
    repo.run("disclose", name)
    assert b"a harmless input" in repo.files().values()
    assert [finding["restricted"] for finding in repo.status()["findings"]] == [False, False]
