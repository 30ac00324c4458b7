"""The unattended update, with real git against a local bare repository."""

import pytest
from support.history import History, day, job
from support.hosted import UPDATE, Hosted
from support.repo import PAGE

WAIVE = ("close", "csv", "--as", "wontfix", "--reason")


@pytest.fixture
def history():
    """Clean from 6 nights ago to 4."""
    return History(6, last=4)


@pytest.fixture
def hosted(project, history):
    """The default branch is up to date."""
    repo = project(history)
    repo.run("sync")
    return Hosted(repo)


def crash(history, ago, target="csv", **details):
    history.add(ago)
    history.crash(ago, target, **details)


def open_pulls(hosted):
    return [pull for pull in hosted.world.pulls if pull["state"] == "open"]


def once_before(hosted, request, action):
    """Acts while `publish` is at work, after it has fetched."""

    def before(line):
        if request in line:
            hosted.repo.hub.before = lambda line: None
            action()

    hosted.repo.hub.before = before


def test_no_news_pushes_nothing(hosted):
    main = hosted.tip("main")
    for options in ((), ("--push",)):
        assert "nothing new" in hosted.publish(*options).out
    assert (hosted.tip(), hosted.tip("main"), hosted.world.pulls) == ("", main, [])


def test_quiet_nights_gather_on_the_branch_with_no_pull_request(hosted, history):
    history.add(3)
    hosted.publish()
    first = hosted.tip()
    hosted.commit("main", {"src/lib.rs": "moved on"})
    hosted.publish()
    assert hosted.tip() == first
    history.delete(3)
    history.add(2)
    hosted.publish()
    assert hosted.git("merge-base", first, UPDATE) == first
    assert hosted.checkout(UPDATE).status().nights == {"csv": 5, "json": 5}
    assert not hosted.world.pulls


def test_one_pull_request_whose_title_follows_what_happened(hosted, history):
    crash(history, 3)
    hosted.publish()
    (pull,) = hosted.world.pulls
    (csv,) = hosted.checkout(UPDATE).status().ids
    assert pull["title"] == f"Fuzzing: new finding {csv}; clock stopped"
    crash(history, 2, "json", function="other", line=90)
    hosted.publish()
    assert hosted.world.pulls == [pull]
    assert all(name in pull["title"] for name in (csv, "json-"))
    pull["title"] = "A person's title"
    crash(history, 1, function="third", line=7)
    hosted.publish()
    assert pull["title"] == "A person's title"


def test_nothing_restricted_is_pushed_or_said(hosted, history):
    crash(history, 3, kind="memory", function="copy_cell", data=b"SECRET-BYTES")
    ran = hosted.publish("--issues")
    everything = ran.text + str(hosted.world.pulls) + str(hosted.world.issues)
    everything += hosted.git("log", f"main..{UPDATE}") + str(hosted.checkout(UPDATE).files())
    assert hosted.world.pulls
    assert not [words for words in ("copy_cell", "heap-buffer", "SECRET-BYTES") if words in everything]


def test_declined_pull_request_comes_back_only_with_news(hosted, history):
    crash(history, 3)
    hosted.publish()
    hosted.world.pulls[0]["state"] = "closed"
    hosted.publish()
    assert not open_pulls(hosted)
    crash(history, 2, "json", function="other", line=90)
    hosted.publish()
    assert len(open_pulls(hosted)) == 1


def test_forks_branch_of_the_same_name_is_not_ours(hosted, history):
    theirs = hosted.world.add_pull("Fuzzing: theirs", head=UPDATE)
    theirs["head"]["repo"] = {"id": 2}
    crash(history, 3)
    hosted.publish()
    assert (len(hosted.world.pulls), theirs["title"]) == (2, "Fuzzing: theirs")


def test_peoples_work_on_the_branch_stays_but_is_never_obeyed(hosted, history):
    crash(history, 3)
    hosted.publish()
    person = hosted.checkout(UPDATE)
    person.run(*WAIVE, "Decided on the branch.")
    person.set('docs = "README.md"')
    person.write("findings/.gitattributes", "* filter=theirs\n")
    person.write("tests/header.rs", "a test")
    person.page.write_text(person.page.read_text() + "Written on the branch.\n")
    theirs = hosted.push(person)
    hosted.commit("main", {"docs/fuzzing.md": "Written on main.\n\n" + hosted.checkout().page.read_text()})
    history.add(2)
    runner = hosted.checkout()
    untouched = ("findings/ledger.toml", "findings/.gitattributes", "tests/header.rs")
    # During the push, the runner's checkout has the most of the branch that it ever has.
    hosted.hook("pre-receive", f"cd {runner.root} && ! grep -qsE 'README.md|theirs|a test' {' '.join(untouched)}")
    runner.run("publish")
    assert not hosted.git("diff", theirs, UPDATE, "--", *untouched)
    assert hosted.git("merge-base", theirs, UPDATE) == theirs
    hosted.merge()
    page = hosted.checkout().page.read_text()
    assert all(words in page for words in ("Decided on the branch", "Written on the branch", "Written on main"))


def test_direct_push_takes_only_new_evidence_from_the_branch(hosted, history):
    crash(history, 3)
    hosted.publish()
    history.delete(3)
    person = hosted.checkout(UPDATE)
    person.run(*WAIVE, "Nobody reviewed this.")
    first, second, *_ = hosted.git("ls-tree", "-r", "--name-only", "main", "findings/evidence/runs").split()
    person.git("rm", "-q", first, second)
    person.write(f"{second}/in-its-place.json", "{}")
    (person.root / "findings/inputs/link").symlink_to("../ledger.toml")
    hosted.push(person)
    main = hosted.tip("main")
    hosted.publish("--push", code=None)
    assert hosted.checkout().status().states == ["open"]
    assert not hosted.git("diff", "--name-only", "--diff-filter=D", main, "main")
    assert "findings/inputs/link" not in hosted.checkout().files()


@pytest.mark.parametrize("how", ["--squash", "--no-ff", "--ff-only"])
@pytest.mark.parametrize("deleted", [False, True])
def test_update_goes_on_after_a_merge(hosted, history, how, deleted):
    crash(history, 3)
    hosted.publish()
    hosted.merge(how)
    if deleted:
        hosted.git("branch", "-D", UPDATE)
    assert "nothing new" in hosted.publish().out
    maintainer = hosted.checkout()
    maintainer.run(*WAIVE, "Decided on main.")
    maintainer.run("render")
    hosted.push(maintainer)
    crash(history, 2, "json", function="other", line=90)
    hosted.publish()
    (pull,) = open_pulls(hosted)
    assert "json-" in pull["title"] and "csv-" not in pull["title"]
    hosted.merge(how.replace("ff-only", "no-ff"))
    hosted.checkout().run("render", "--check")


def test_file_removed_after_a_squash_does_not_come_back(hosted, history):
    crash(history, 3)
    hosted.publish()
    hosted.commit(UPDATE, {"findings/inputs/secret": "to be taken out"})
    hosted.merge()
    maintainer = hosted.checkout()
    maintainer.git("rm", "-q", "findings/inputs/secret")
    hosted.push(maintainer)
    history.add(2)
    hosted.publish()
    assert "findings/inputs/secret" not in hosted.checkout(UPDATE).files()


def test_conflict_is_left_to_people_and_costs_no_evidence(hosted, history):
    history.add(3)
    hosted.publish()
    hosted.commit(UPDATE, {"docs/fuzzing.md": hosted.checkout(UPDATE).page.read_text().replace("The end", "Theirs")})
    hosted.commit("main", {"docs/fuzzing.md": hosted.checkout().page.read_text().replace("The end", "Ours")})
    history.add(2)
    assert "conflicts with main in docs/fuzzing.md" in hosted.publish().out
    waiting = hosted.checkout(UPDATE)
    assert waiting.status().nights["csv"] == 5
    assert "Theirs" in waiting.page.read_text()


def test_default_branch_written_anew_keeps_what_waited(hosted, history):
    crash(history, 3)
    hosted.publish()
    history.delete(3)
    hosted.git("update-ref", "refs/heads/main", hosted.git("commit-tree", "-m", "Anew", "main^{tree}"))
    hosted.publish("--push")
    assert hosted.checkout().status().states == ["open"]


@pytest.mark.parametrize(("branch", "options"), [("main", ["--push"]), (UPDATE, [])])
def test_lost_race_is_tried_again_with_what_was_read(hosted, history, branch, options):
    history.add(3)
    hosted.publish()
    history.add(2)
    person = hosted.checkout(branch)
    person.write("theirs.txt", "first")
    theirs = person.commit()

    def race():
        person.git("push", "-q")
        # The second try cannot read the run again.
        hosted.repo.hub.fail("/jobs", 404, times=99, skip=1)

    once_before(hosted, f"{history.nights[2].id}/attempts/1/logs", race)
    hosted.publish(*options)
    assert hosted.git("merge-base", theirs, branch) == theirs
    result = hosted.checkout(branch)
    assert (result.status().nights["csv"], result.files()["theirs.txt"]) == (5, b"first")


def test_refused_push_waits_on_the_branch_until_one_gets_through(hosted, history):
    protection = hosted.protect()
    crash(history, 3)
    assert "GH006" in hosted.publish("--push").out
    assert hosted.checkout(UPDATE).status().states == ["open"]
    assert len(open_pulls(hosted)) == 1
    history.delete(3)
    protection.unlink()
    hosted.publish("--push")
    assert hosted.checkout().status().states == ["open"]
    assert not open_pulls(hosted)


def test_refusal_of_the_update_branch_is_a_failure(hosted, history):
    hosted.protect(UPDATE)
    history.add(3)
    assert "GH006" in hosted.publish(code=3).err


@pytest.mark.parametrize("event", ["push", "workflow_run"])
def test_run_that_our_own_commit_set_off_waits_for_the_next_night(hosted, history, event):
    history.add(3)
    hosted.publish("--push")
    own = hosted.tip("main")
    assert "skip" not in hosted.git("log", "-1", "--format=%B", "main").lower()
    run = history.run(3, [job("csv")], hour=5, event=event, commit=own)
    for _ in range(2):
        hosted.publish("--push")
        assert hosted.tip("main") == own
    assert str(run.id) in hosted.git("ls-tree", "-r", UPDATE)
    history.world.runs.remove(run)
    history.add(2)
    history.nights[2].commit = own
    hosted.publish("--push")
    assert str(run.id) in hosted.git("ls-tree", "-r", "main")


def test_run_on_our_commit_days_later_was_not_set_off_by_it(hosted, history):
    history.add(3)
    runner = hosted.checkout()
    runner.env["GIT_COMMITTER_DATE"] = f"{day(3)}T05:00:00Z"
    runner.run("publish", "--push")
    own = hosted.tip("main")
    history.run(2, [job("csv")], event="workflow_run", commit=own)
    hosted.publish("--push")
    assert hosted.git("rev-parse", "main~") == own


def test_run_that_a_persons_push_set_off_is_pushed(hosted, history):
    theirs = hosted.commit("main", {"src/lib.rs": "new"})
    history.run(3, [job("csv")], event="push", commit=theirs)
    hosted.publish("--push")
    assert hosted.git("rev-parse", "main~") == theirs


def test_what_was_read_is_pushed_even_if_the_sync_or_the_pull_request_fails(hosted, history):
    history.add(3)
    crash(history, 2)
    hosted.repo.hub.fail(f"{history.nights[3].id}/attempts/1/jobs", 404, 9)
    hosted.repo.hub.fail("POST", 403)
    assert "Allow GitHub Actions" in hosted.publish(code=3).err
    assert hosted.checkout(UPDATE).status().states == ["open"]
    hosted.publish(code=None)
    assert len(open_pulls(hosted)) == 1


@pytest.mark.parametrize(
    "broken", [{"findings/csv-123456.md": "+++\nnot toml"}, {"docs/fuzzing.md": PAGE.encode("utf-16") + b"\xff"}]
)
def test_broken_file_on_the_branch_costs_no_evidence(hosted, history, broken):
    history.add(3)
    hosted.publish()
    hosted.commit(UPDATE, broken)
    history.add(2)
    assert UPDATE in hosted.publish(code=3).text
    assert str(history.nights[2].id) in hosted.git("ls-tree", "-r", UPDATE)


def test_direct_push_with_issues(hosted, history):
    crash(history, 3)
    hosted.publish("--push", "--issues")
    assert (len(history.world.issues), history.world.pulls) == (1, [])
    assert "issues/100" in hosted.checkout().page.read_text()
    hosted.checkout().run("render", "--check")


def test_shallow_checkout_that_is_behind_catches_up_and_runs_no_hook(hosted, history):
    history.add(3)
    hosted.publish()
    runner = hosted.checkout("main", "--depth=1")
    runner.write(".git/hooks/pre-push", "#!/bin/sh\nexit 1\n").chmod(0o755)
    theirs = hosted.commit("main", {"src/lib.rs": "new"})
    history.delete(3)
    runner.run("publish", "--push")
    assert hosted.git("rev-parse", "main~") == theirs
    assert hosted.checkout().status().nights["csv"] == 4


def test_checkout_with_work_of_its_own_is_refused(hosted):
    clone = hosted.checkout()
    clone.write("draft.txt", "mine")
    clone.refuses("publish", says="The worktree has changes")
    clone.commit()
    clone.refuses("publish", says="commits that main on origin lacks")
    clone.git("checkout", "-q", "-b", "topic", "origin/main")
    clone.refuses("publish", says="Check out main")


def test_broken_evidence_is_said_to_be_on_the_branch(hosted, history):
    history.add(3)
    hosted.publish()
    hosted.commit(UPDATE, {"findings/evidence/runs/2026-01/broken.json": "{"})
    complaint = hosted.publish(code=2).err
    assert "broken.json" in complaint and f"mend it on {UPDATE}" in complaint


def holding(hosted, branch, content):
    return [name for name, each in hosted.checkout(branch).files().items() if content in each]


@pytest.mark.parametrize("options", [(), ("--push",)])
def test_input_that_becomes_restricted_leaves_both_branches(hosted, history, options):
    crash(history, 3, data=b"SECRET-BYTES")
    hosted.publish()
    assert holding(hosted, UPDATE, b"SECRET-BYTES")
    crash(history, 2, "json", kind="memory", function="copy_cell", data=b"SECRET-BYTES")
    assert "git history still has it" in hosted.publish(*options).out
    assert not holding(hosted, UPDATE, b"SECRET-BYTES") + holding(hosted, "main", b"SECRET-BYTES")
    tip = hosted.tip()
    hosted.publish(*options)
    assert hosted.tip() == tip


def test_input_restricted_on_the_default_branch_is_not_pushed_there_when_the_sync_fails(hosted, history):
    crash(history, 3, data=b"SECRET-BYTES")
    hosted.publish()
    maintainer = hosted.checkout()
    saved = maintainer.outside("input", "SECRET-BYTES")
    maintainer.run("record", "--target", "json", "--kind", "memory", "--title", "An overrun", "--input", saved)
    hosted.push(maintainer)
    hosted.repo.hub.fail("/runs", 403, times=99)
    assert "Now restricted" in hosted.publish("--push", code=3).out
    assert not holding(hosted, "main", b"SECRET-BYTES")


def test_input_that_a_decision_on_the_branch_restricts_stays_there_sealed(hosted, history):
    crash(history, 3, data=b"SECRET-BYTES")
    history.crash(3, "json", "memory", function="copy_cell")
    hosted.publish("--push")
    hosted.git("branch", UPDATE, "main")
    person = hosted.checkout(UPDATE)
    person.run("close", "csv", "--duplicate-of", "json")
    hosted.push(person)
    sealed = hosted.git("ls-tree", "-r", UPDATE, "findings/sealed")
    history.add(2)
    hosted.publish()
    assert not holding(hosted, UPDATE, b"SECRET-BYTES")
    assert hosted.git("ls-tree", "-r", UPDATE, "findings/sealed") == sealed
