"""`gate` judges the commit being released, with all that the project knows. Rules 6, 11 and 20 to 22."""

import json
import re

import pytest
from support.history import History, clean, crashed, day, job, started
from support.hub import REPO, serving
from support.records import campaign_folder
from support.repo import PAGE, TEST, workflow
from support.upstream import VIEWS, Upstream
from support.world import Job, Step, commit_id

SETTINGS = f'format = 2\nrepo = "{REPO}"\nworkflows = ["fuzz.yml"]\nweeks = 1\n'
CAMPAIGN = '[criteria.campaign]\nhours = 0.1\ntargets = ["csv"]\n'


class Team(Upstream):
    """Ten clean nights of one target, on the first commit."""

    def fuzz(self, commit, since=10):
        for ago, run in self.history.nights.items():
            if ago <= since:
                run.commit = commit

    def only_finding(self):
        (finding,) = self.synced().ids
        return finding

    def record(self):
        self.run("record", "--target", "csv", "--title", "Hangs on a lone quote", "--kind", "timeout")
        return self.status().ids[-1]

    def fix_a_crash(self):
        """Gives the finding and its fix. Nine clean nights follow."""
        self.history.crash(10, inline=False)
        fix = self.edit("Check the length", "read(5)", "checked(5)")
        self.fuzz(fix, since=9)
        finding = self.only_finding()
        self.run("close", finding, "--fix", fix, *TEST)
        assert self.synced().states == ["fixed"]
        self.change("Close the finding")
        return finding, fix

    def run_on(self, ref, output=None, event="push"):
        jobs = [job("csv", output, "failure" if output else "success")]
        return self.history.run(1, jobs, hour=14, event=event, branch=ref, commit=self.git("rev-parse", f"{ref}^{{}}"))


@pytest.fixture
def team(tmp_path):
    history = History(10, targets=["csv"])
    with serving(history.world) as hub:
        project = Team(tmp_path / "team", hub)
        project.history = history
        files = {"findings/ledger.toml": SETTINGS, ".github/workflows/fuzz.yml": workflow(), "docs/fuzzing.md": PAGE}
        project.fuzz(project.start(files | {"tests/seeds.rs": "#[test]\nfn lone_quote() {}\n"}))
        yield project


@pytest.mark.parametrize("view", VIEWS)
def test_crash_that_waits_on_the_update_branch_blocks_after_its_run_is_deleted(team, view):
    team.history.crash(10)
    team.branch("fuzz-ledger/update")
    finding = team.only_finding()
    team.change("Update")
    team.switch("main")
    team.history.delete(10)
    assert finding in team.view(view).run("gate", code=1).out


def test_waiver_on_the_update_branch_frees_nothing_until_it_is_merged(team):
    team.branch("fuzz-ledger/update")
    finding = team.record()
    team.run("close", finding, "--as", "wontfix", "--reason", "Rare.")
    team.change("Waive")
    team.switch("main")
    assert finding in team.view("full").run("gate", code=1).out
    team.git("merge", "fuzz-ledger/update")
    team.view("full").run("gate")


def test_target_retired_on_the_update_branch_still_holds_the_clock(team):
    team.history.put(1, job("json"))
    team.synced()
    team.change("Sync")
    team.branch("fuzz-ledger/update")
    team.run("retire", "json", "--reason", "Too new.")
    team.change("Retire")
    team.switch("main")
    assert "json" in team.view("full").run("gate", code=1).out


@pytest.mark.parametrize("view", VIEWS)
def test_tag_cut_earlier_follows_the_default_branchs_findings_and_waivers(team, view):
    team.git("tag", "v1.0")
    finding = team.record()
    team.change("Record")
    release = team.view(view, "v1.0")
    assert finding in release.run("gate", code=1).out
    assert finding in release.run("gate", "--offline", code=1).out
    team.run("close", finding, "--as", "upstream", "--reason", "In a dependency")
    team.change("Waive")
    release.run("gate")
    assert not release.git("status", "--porcelain")


def test_release_branch_can_neither_loosen_settings_nor_drop_a_finding(team):
    team.change("Stricter", {"findings/ledger.toml": SETTINGS.replace("weeks = 1", "weeks = 2")})
    release = team.view("full")
    release.git("checkout", "-q", "-b", "release")
    release.write("findings/ledger.toml", "format = 2\nweeks = 0\n")
    release.commit()
    said = release.run("gate", code=1).out
    assert "10 of 14" in said
    assert "settings are the default branch's" in said
    finding = team.record()
    team.change("Record")
    assert finding in release.run("gate", "--only", "findings", code=1).out


def test_branch_cut_before_the_ledger_began_is_judged_by_the_default_branchs(team):
    team.branch("old")
    team.git("rm", "-q", "-r", "findings")
    team.change("No ledger here")
    team.switch("main")
    release = team.view("full", "old")
    release.run("gate")
    finding = team.record()
    team.change("Record")
    assert finding in release.run("gate", code=1).out
    assert not release.git("status", "--porcelain")


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("findings/broken.md", "+++\ntargets = \n+++\n", "On the default branch, findings/broken.md"),
        ("findings/newer.md", '+++\nformat = 99\ntargets = "csv"\n+++\n', "On the default branch, findings/newer.md"),
        ("findings/ledger.toml", "format = 99\n", "findings/ledger.toml on the default branch"),
    ],
)
def test_broken_or_newer_ledger_on_the_default_branch_is_an_error(team, name, content, says):
    clone = team.view("full")
    team.change("Break", {name: content})
    clone.refuses("gate", says=says)


def test_remote_that_nobody_can_read_shuts_the_gate(team):
    clone = team.view("api")
    team.hub.fail("/git/trees", 500, times=99)
    assert "Could not read GitHub" in clone.run("gate", code=3).out


def test_without_github_a_remote_that_git_cannot_fetch_shuts_the_gate(laptop):
    laptop.run("gate", "--only", "findings")
    laptop.git("remote", "add", "origin", laptop.root.parent / "nowhere")
    assert "git cannot fetch from origin" in laptop.run("gate", "--only", "findings", code=3).out
    assert "never fetched the default branch" in laptop.run("gate", "--only", "findings", "--offline").out


def test_token_that_cannot_see_the_repository_does_not_make_its_ledger_look_empty(team):
    team.change("A campaign", {"findings/ledger.toml": f'format = 2\nrepo = "example/hidden"\n{CAMPAIGN}'})
    assert "has no repository" in team.view("api").run("gate", "--only", "findings", code=3).out


@pytest.mark.parametrize("view", VIEWS)
def test_reverted_fix_blocks(team, view):
    finding, fix = team.fix_a_crash()
    team.view(view).run("gate")
    team.do("revert", "--no-edit", fix)
    assert f"{finding} is fixed, but" in team.view(view).run("gate", code=1).out


def test_unpushed_revert_is_not_excused_by_what_git_cannot_place(team):
    finding, fix = team.fix_a_crash()
    team.write("findings/other.md", '+++\nformat = 2\ntargets = "csv"\nintroduced = "fffffff"\n+++\n')
    team.change("A finding whose first commit is lost")
    clone = team.view("full")
    clone.git("revert", "--no-edit", fix)
    said = clone.run("gate", "--only", "findings", code=1).out
    assert "judged the default branch" in said
    assert f"{finding} is fixed, but" in said


@pytest.mark.parametrize("view", VIEWS)
def test_maintenance_branch_needs_the_fix_and_cannot_use_the_clock(team, view):
    _, fix = team.fix_a_crash()
    team.branch("release", f"{fix}~")
    lacking = team.change("Bump the version", {"VERSION": "1.0.1"})
    team.do("cherry-pick", fix)
    team.switch("main")
    clone = team.view(view)
    clone.run("gate", "--only", "findings", "--commit", lacking, code=1)
    assert "not judged: clock" in clone.run("gate", "--only", "findings", "--commit", "release").out
    team.git("tag", "before", lacking)
    assert "run a campaign" in clone.run("gate", "--only", "clock", "--commit", "before", code=1).out


def test_finding_does_not_block_a_commit_that_never_had_it(team):
    before = team.head()
    bug = team.edit("Skip a check", "read(5)", "unchecked(5)")
    team.write("findings/quote.md", f'+++\nformat = 2\ntargets = "csv"\nintroduced = "{bug}"\n+++\n')
    team.run("gate", code=1)
    assert "never had" in team.run("gate", "--commit", before).out
    team.git("checkout", "-q", "--orphan", "rewrite")
    team.change("Written afresh", {"src/parse.rs": "new"})
    assert "contains none that was fuzzed" in team.run("gate", code=1).out


def test_revert_clears_a_finding_only_if_it_has_not_crashed_since(team):
    bug = team.edit("Skip a check", "read(5)", "unchecked(5)")
    record = ("record", "--target", "csv", "--kind", "panic", "--title", "Quote")
    path = team.root / f"findings/{team.json(*record)['id']}.md"
    path.write_text(path.read_text().replace("+++\n", f'+++\nintroduced = "{bug}"\n', 1))
    team.do("revert", "--no-edit", bug)
    team.run("gate", "--only", "findings")
    team.run(*record)
    team.run("gate", "--only", "findings", code=1)


def test_offline_shallow_clone_cannot_place_a_fix(team):
    team.fix_a_crash()
    clone = team.view("shallow")
    assert "contains the fix of" in clone.run("gate", "--offline", code=3).out
    clone.run("gate")
    clone.run("gate", "--offline")


def test_offline_shallow_clone_cannot_say_that_it_was_fuzzed(team):
    team.synced()
    team.change("Update")
    assert "contains a commit that was fuzzed" in team.view("shallow").run("gate", "--offline", code=3).out


@pytest.mark.parametrize("revision", ["v9.9", "f" * 40, "--help"])
def test_unknown_commit_never_passes(team, revision):
    for options in ((), ("--only", "findings"), ("--offline",)):
        assert f"can place {revision}" in team.view("full").run("gate", f"--commit={revision}", *options, code=3).out


def test_sync_lets_an_offline_gate_judge_a_head_that_github_never_saw(project):
    repo = project(History(30))
    repo.run("sync")
    assert "judged the default branch" in repo.run("gate", "--offline").out
    repo.run("gate", "--offline", "--commit", repo.git("rev-parse", "HEAD"), code=3)


@pytest.mark.parametrize(("pinned", "code"), [("5" * 40, 1), (commit_id(33), 0)])
def test_default_branch_that_stands_in_for_head_must_contain_what_jobs_checked_out(project, pinned, code):
    history = History(30, targets=("csv",), branches={"5" * 40: commit_id(33)})
    printed = f"[command]/usr/bin/git log -1 --format=%H\n{pinned}\n"
    for run in history.nights.values():
        run.attempts[0][0].steps.insert(0, Step("Check out", printed, "actions/checkout@v7"))
    repo = project(history)
    repo.run("sync")
    assert "judged the default branch" in repo.run("gate", code=code).out
    repo.run("gate", "--offline", code=3)


@pytest.mark.parametrize(("files_found", "state"), [(1, "fixed"), (0, "verifying")])
def test_night_that_found_no_file_replays_no_seed(team, files_found, state):
    team.history.crash(10, data=b"boom")
    log = clean("csv").replace("#12\t", f"INFO: {files_found} files found in seeds\n#12\t")
    for ago in range(1, 10):
        team.history.put(ago, job("csv", log))
    fix = team.change("Check the length", {"src/parse.rs": "checked\n", "seeds/boom": "boom"})
    team.fuzz(fix, since=9)
    team.run("close", team.only_finding(), "--fix", fix)
    assert team.synced().states == [state]


@pytest.mark.parametrize("ending", ["cancelled", "set-up failed"])
def test_night_that_never_reached_an_unread_step_does_not_open_the_gate(team, ending):
    compare = Step("Compare", "48000 layouts\n", "./tools/compare", seconds=600)
    for ago in range(2, 11):
        team.history.put(ago, Job("differential", [compare]))
    first = Step("Install", "", "pip install x", "cancelled" if ending == "cancelled" else "failure")
    team.history.put(1, Job("differential", [first, Step("Compare", result="skipped")]))
    assert "Compare" in team.run("gate", code=3).out


def test_crash_in_a_run_on_the_tag_blocks_it_and_outlives_the_run(team):
    team.change("Bump the version", {"VERSION": "1.0"})
    team.git("tag", "-a", "-m", "One", "v1.0")
    run = team.run_on("v1.0", crashed("csv"))
    team.view("shallow", "v1.0").run("gate", code=1)
    runner = team.view("shallow")
    runner.git("update-ref", "-d", "refs/tags/v1.0")
    runner.run("sync")
    team.hub.world.runs.remove(run)
    runner.run("gate", "--commit", "v1.0", code=1)


def test_crash_on_another_branch_counts_only_for_its_own_code(team):
    team.branch("try-1.2")
    team.change("Experiment", {"src/lib.rs": "x"})
    team.run_on("try-1.2", crashed("csv"))
    team.change("Only the ledger", {"docs/fuzzing.md": PAGE + "More\n"})
    team.switch("main")
    clone = team.view("full")
    assert clone.synced().ids == []
    clone.run("gate")
    clone.run("gate", "--commit", "try-1.2", code=1)


def test_campaign_in_ci_survives_its_evidence_and_answers_for_unread_runs(team):
    team.branch("release")
    team.change("Bump the version", {"VERSION": "1.0"})
    team.switch("main")
    team.change("A campaign", {"findings/ledger.toml": SETTINGS + CAMPAIGN})
    release = team.view("full", "release")
    release.run("gate", "--only", "campaign", code=1)
    team.run_on("release", event="workflow_dispatch")
    release.write("findings/README.txt", "x")
    release.commit()
    release.run("gate", "--only", "campaign")
    team.hub.fail("/actions/workflows/.*/runs", 500, times=99)
    release.run("gate", "--only", "campaign", code=3)


@pytest.mark.parametrize("view", ["shallow", "api"])
def test_shallow_checkout_of_a_campaigns_evidence_is_approved_online_and_unknown_offline(team, view):
    settings = SETTINGS.replace("workflows", "ignore_workflows").replace("weeks = 1", "weeks = 0")
    fuzzed = team.change("A campaign", {"findings/ledger.toml": settings + CAMPAIGN})
    team.run("import", campaign_folder(team, "campaign", fuzzed, ["csv"]))
    team.change("Record the campaign")
    clone = team.view(view)
    clone.run("gate", "--offline", code=3)
    clone.run("gate")
    clone.refuses("gate", "--only", "clock", says="weeks = 0")
    team.change("Bump the version", {"VERSION": "1.0"})
    team.view(view).run("gate", code=1)


def test_pass_says_in_one_line_what_it_rests_on(team):
    _, fix = team.fix_a_crash()
    head = team.pile_up(3)[-1]
    (line,) = [line for line in team.run("gate").out.splitlines() if "rests on" in line]
    assert line == (
        f"This pass of {head[:12]} rests on: 9 clean nights of 1 target, 3 commits on top of {fix[:12]} never fuzzed; "
        "1 finding fixed (0 replayed)."
    )
    assert team.json("gate")["release"] == {"commit": head, "last_fuzzed": fix, "never_fuzzed": 3}


def test_one_new_night_takes_few_requests_in_a_shallow_clone(team):
    team.fix_a_crash()
    team.history.add(0)
    team.fuzz(team.head(), since=0)
    clone = team.view("shallow")
    team.hub.requests.clear()
    clone.run("gate")
    assert len([line for line in team.hub.requests if "/download/" not in line]) <= 6


def test_receipt_has_the_evidence_and_nothing_restricted(team):
    fixed, fix = team.fix_a_crash()
    team.history.crash(3, function="footer", line=90, data=b"other", message="a | <b>")
    team.history.crash(2, kind="memory", function="copy_cell", data=b"SECRET")
    team.run("sync", "--reread")
    kinds = {finding["kind"]: finding["id"] for finding in team.json("list", "--blocking")}
    team.run("close", kinds["panic"], "--as", "upstream", "--reason", "Guarded | <b>in</b> the caller")
    team.run("close", kinds["memory"], "--as", "upstream", "--reason", "Their allocator overruns")
    head = team.change("Waive")
    summary = team.outside("summary", "")
    path = team.root.parent / "new/receipt.md"
    team.run("gate", "--receipt", path)
    page = path.read_text()
    assert page.startswith("# Fuzzing receipt: met\n")
    assert f"/commit/{head})" in page
    assert f"/actions/runs/{team.history.nights[1].id})" in page
    assert re.search(rf"\| `csv` \| 7 of 7 \| {day(9)} \| 1\.17 \|", page)
    assert re.search(rf"`{fixed}`.*{fix[:12]}.*not replayed", page)
    assert "Guarded &#124; &lt;b&gt;in&lt;/b&gt; the caller" in page
    assert kinds["memory"] in page
    assert not re.search("copy_cell|heap-buffer|allocator|SECRET", page)
    team.env |= {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary)}
    team.run("gate", "--receipt", path, "--json")
    assert page in summary.read_text()


def test_receipt_of_a_gate_that_is_not_met_says_so_and_lists_acceptances(team):
    team.history.nights[4].attempts[0][0].has_log = False
    team.synced()
    team.run("accept", "--reason", "The runner's disk failed")
    finding = team.record()
    path = team.root.parent / "receipt.md"
    assert json.loads(team.run("gate", "--receipt", path, "--json", code=1).out)["met"] is False
    page = path.read_text()
    assert page.startswith("# Fuzzing receipt: not met\n")
    assert re.search(rf"`{finding}`.*\*\*open\*\*", page)
    assert "accepted unread | The runner's disk failed" in page


@pytest.mark.parametrize("path", ["src", "findings/receipt.md", "docs/fuzzing.md", "src/parse.rs/receipt.md"])
def test_receipt_that_cannot_be_written_is_no_pass(team, path):
    team.refuses("gate", "--receipt", path)


def test_fix_that_was_reverted_before_any_night_ran_it_is_not_proved(team):
    team.history.crash(10, inline=False)
    fix = team.edit("Check the length", "read(5)", "checked(5)")
    revert = team.do("revert", "--no-edit", fix)
    team.fuzz(revert, since=9)
    team.run("close", team.only_finding(), "--fix", fix)
    again = team.do("revert", "--no-edit", revert)
    assert team.synced().states == ["verifying"]
    team.run("gate", code=1)
    team.history.add(0)
    team.fuzz(again, since=0)
    assert team.synced().states == ["fixed"]


def test_naming_a_backport_keeps_the_fixs_excuse_and_test(team):
    team.history.crash(10)
    team.branch("release")
    backport = team.edit("The old way", "read(5)", "bounded(5)")
    team.switch("main")
    fix = team.edit("Check the length", "read(5)", "checked(5)")
    team.fuzz(fix, since=9)
    finding = team.only_finding()
    team.run("close", finding, "--fix", fix, *TEST, "--no-seed", "--unreplayed", "Needs a device.")
    assert "on the default branch" in team.run("gate", "--commit", backport, "--only", "findings", code=1).out
    team.run("close", finding, "--fix", fix, "--fix", backport)
    team.run("gate")
    team.run("gate", "--commit", backport, "--only", "findings")
    assert (team.root / f"findings/{finding}.md").read_text().count(TEST[1]) == 2


def test_every_output_gives_the_clock_of_a_commit_that_never_had_the_bug(team):
    before = team.head()
    bug = team.edit("Skip a check", "read(5)", "unchecked(5)")
    team.write("findings/quote.md", f'+++\nformat = 2\ntargets = "csv"\nintroduced = "{bug}"\n+++\n')
    outputs = team.outside("outputs", "")
    team.env |= {"GITHUB_ACTIONS": "true", "GITHUB_OUTPUT": str(outputs)}
    answer = team.json("gate", "--commit", before)
    assert (answer["clock"]["state"], answer["clock"]["clean_nights"]) == ("met", 10)
    assert "close" not in answer["next"]
    assert {"clean-nights=10", "blocking=0"} <= set(outputs.read_text().split())


def test_finding_that_is_reopened_on_the_update_branch_blocks_whatever_it_says_brought_it_in(team):
    finding = team.record()
    team.run("close", finding, "--as", "wontfix", "--reason", "Rare.")
    team.change("Waive")
    team.branch("fuzz-ledger/update")
    elsewhere = team.edit("Unmerged", "read(5)", "unchecked(5)")
    team.run("reopen", finding)
    path = team.root / f"findings/{finding}.md"
    path.write_text(path.read_text().replace("+++\n", f'+++\nintroduced = "{elsewhere}"\n', 1))
    team.change("Reopen")
    team.switch("main")
    assert finding in team.view("full").run("gate", "--only", "findings", code=1).out


def test_crash_on_an_old_release_is_found_behind_pages_of_newer_runs(team):
    team.branch("release")
    old = team.edit("For the release", "read(5)", "fast(5)")
    team.switch("main")
    team.history.run(55, [job("csv", crashed("csv"), "failure")], event="push", branch="release", commit=old)
    for ago in range(54, 10, -1):
        for hour in range(3, 8):
            team.history.run(ago, [], hour=hour, event="pull_request", branch="topic")
    assert not team.synced().ids
    team.run("gate", "--commit", old, "--only", "findings", code=1)


def test_job_is_held_to_the_time_limit_of_its_own_commit(team):
    def limited(minutes):
        return {
            ".github/workflows/fuzz.yml": workflow().replace(
                "    runs-on", f"    timeout-minutes: {minutes}\n    runs-on"
            )
        }

    team.fuzz(team.change("Ten minutes", limited(10)))
    for ago in team.history.nights:
        team.history.put(ago, job("csv", started("csv"), "cancelled", "fuzz", script="./out/csv"), "fuzz csv")
    team.change("Twenty minutes", limited(20))
    assert team.view("api").synced().nights == {"csv": 10}


def test_seed_that_ran_only_after_the_fix_was_reverted_is_no_replay(team):
    team.history.crash(10, data=b"boom")
    for ago in range(1, 10):
        team.history.put(ago, job("csv", clean("csv").replace("#12\t", "INFO: 9 files found in seeds\n#12\t")))
    fix = team.edit("Check the length", "read(5)", "checked(5)")
    team.fuzz(fix, since=9)
    revert = team.do("revert", "--no-edit", fix)
    team.fuzz(team.change("The seed", {"seeds/boom": "boom"}), since=8)
    team.run("close", team.only_finding(), "--fix", fix, "--no-seed")
    assert team.synced().states == ["verifying"]
    team.history.add(0)
    team.history.put(0, job("csv", clean("csv").replace("#12\t", "INFO: 9 files found in seeds\n#12\t")))
    team.fuzz(team.do("revert", "--no-edit", revert), since=0)
    assert team.synced().states == ["fixed"]
