"""Rules 11 and 22, in a full clone, in a shallow one that can fetch, and with only the API."""

import pytest
from support.upstream import VIEWS

from ledger.sources.commits.clone import Clone
from ledger.sources.commits.history import History
from ledger.sources.commits.hosted import Hosted
from ledger.sources.commits.release import Landmarks, Placer
from ledger.sources.commits.remote import Remote
from ledger.store.workspace import Workspace


def place_in(clone, client=None, remote=None, is_head=True, **landmarks):
    workspace = Workspace(clone.root)
    history = History(Clone(workspace.git, remote), Hosted(client) if client else None)
    placer = Placer(workspace, history, "docs/fuzzing.md", workspace.git.resolve("HEAD"))
    return placer.place(Landmarks(**landmarks), is_head=is_head)


@pytest.fixture(params=VIEWS)
def place(request, upstream):
    """Places upstream's HEAD. GitHub is there only where git cannot fetch."""

    def placed(**landmarks):
        clone = upstream.view(request.param)
        if request.param == "api":
            return place_in(clone, upstream.client(), **landmarks)
        remote = Remote.of(Workspace(clone.root).git, None)
        remote.fetch_commits([upstream.git("rev-parse", "main")])
        return place_in(clone, remote=remote, **landmarks)

    return placed


@pytest.fixture
def has(place):
    return lambda fix, **more: place(fixes=[(fix,)], **more).has_change[(fix,)]


@pytest.fixture
def fix(upstream):
    commit = upstream.edit("Check the length", "read(5)", "checked(5)")
    upstream.change("Other work", {"src/lib.rs": "x"})
    return commit


def maintenance(upstream, fix):
    upstream.branch("release", f"{fix}~")
    upstream.change("Bump the version", {"VERSION": "1.0.1"})


def test_revert_takes_a_fix_out_and_its_revert_puts_it_back(upstream, has, fix):
    assert has(fix) is True
    revert = upstream.do("revert", "--no-edit", fix)
    assert has(fix) is False
    again = upstream.do("revert", "--no-edit", revert)
    assert has(fix) is True
    upstream.do("revert", "--no-edit", again)
    assert has(fix) is False


def test_revert_without_gits_line_is_known_by_its_patch(upstream, has, fix):
    upstream.edit("Nearby work", "step_5()", "step_five()")
    upstream.edit('Revert "Check the length" (#9)', "checked(5)", "read(5)")
    assert has(fix) is False


def test_git_sees_an_undoing_that_no_message_mentions(upstream, fix):
    upstream.write("src/lib.rs", "faster")
    upstream.edit("Speed up", "checked(5)", "read(5)")
    assert place_in(upstream.view("full"), fixes=[(fix,)]).has_change == {(fix,): False}


def test_fix_that_is_itself_a_revert_stands(upstream, has):
    bug = upstream.edit("Skip a check", "read(5)", "unchecked(5)")
    fix = upstream.do("revert", "--no-edit", bug)
    upstream.change("More")
    assert has(fix) is True


def test_cherry_pick_is_the_fix_until_it_is_reverted(upstream, has, fix):
    maintenance(upstream, fix)
    assert has(fix) is False
    copy = upstream.do("cherry-pick", fix)
    assert has(fix) is True
    upstream.do("revert", "--no-edit", copy)
    assert has(fix) is False


def test_adapted_backport_counts_only_with_gits_line(upstream, has, fix):
    maintenance(upstream, fix)
    upstream.edit("Check the length", "read(5)", "checked_the_old_way(5)")
    assert has(fix) is False
    upstream.do("commit", "--amend", "-m", f"Check the length\n\n(cherry picked from commit {fix})")
    assert has(fix) is True


def test_backport_may_differ_in_its_surroundings_and_lack_the_changelog(upstream, has):
    upstream.write("CHANGELOG.md", "Fixed")
    fix = upstream.edit("Check the length", "read(5)", "checked(5)")
    maintenance(upstream, fix)
    upstream.edit("Old name", "step_5()", "step_five()")
    upstream.edit("[1.0] Check the length", "read(5)", "checked(5)")
    assert has(fix) is True


def test_same_line_added_elsewhere_is_not_the_fix(upstream, has):
    fix = upstream.edit("Check five", "    read(5);\n", "    check();\n    read(5);\n")
    maintenance(upstream, fix)
    upstream.edit("Guard nine", "    read(9);\n", "    check();\n    read(9);\n")
    assert has(fix) is False


def merged_topic(upstream):
    upstream.branch("topic")
    parts = [upstream.edit("First half", "read(1)", "checked(1)"), upstream.edit("Second", "read(9)", "checked(9)")]
    upstream.switch("main")
    return upstream.do("merge", "--no-ff", "--no-edit", "topic"), parts


def test_reverting_a_merge_takes_out_what_it_brought(upstream, has):
    merge, parts = merged_topic(upstream)
    upstream.do("revert", "--no-edit", "-m", "1", merge)
    assert has(parts[0]) is False
    assert has("#7", merges={"#7": [merge]}) is False


def test_reverting_part_of_a_merged_pull_request_takes_it_out(upstream, has):
    merge, parts = merged_topic(upstream)
    upstream.do("revert", "--no-edit", parts[0])
    assert has("#7", merges={"#7": [merge]}) is False


def test_backport_of_a_pull_request_needs_each_of_its_commits(upstream, has):
    merge, parts = merged_topic(upstream)
    maintenance(upstream, merge)
    upstream.do("cherry-pick", parts[0])
    assert has("#7", merges={"#7": [merge]}) is False
    upstream.do("cherry-pick", parts[1])
    assert has("#7", merges={"#7": [merge]}) is True


def test_last_commit_of_a_rebased_pull_request_is_not_all_of_it(upstream):
    first = upstream.edit("First half", "read(1)", "checked(1)")
    last = upstream.edit("Second half", "read(9)", "checked(9)", seconds=0)
    upstream.hub.world.merged[7] = last
    upstream.hub.world.squashed |= {first: 7, last: 7}

    def has_it():
        release = place_in(upstream.view("full"), upstream.client(), fixes=[("#7",)], merges={"#7": [last]})
        return release.has_change[("#7",)]

    upstream.do("revert", "--no-edit", first)
    assert has_it() is False
    maintenance(upstream, first)
    upstream.do("cherry-pick", last)
    assert has_it() is False
    upstream.do("cherry-pick", first)
    assert has_it() is True


def test_bug_is_in_a_branch_that_picked_it(upstream, place):
    bug = upstream.edit("Skip a check", "read(5)", "unchecked(5)")
    maintenance(upstream, bug)
    assert place(introduced={bug: ()}).has_change == {(bug,): False}
    upstream.do("cherry-pick", bug)
    assert place(introduced={bug: ()}).has_change == {(bug,): True}


def test_commit_that_nobody_knows_is_not_known_to_be_lacking(place):
    assert place(introduced={"f" * 40: ()}).has_change == {("f" * 40,): None}


def test_commits_on_top_of_the_last_fuzzed_one_are_counted(upstream, place):
    older, fuzzed = upstream.pile_up(2)
    upstream.pile_up(130)
    release = place(fuzzed=[fuzzed, older])
    assert (release.was_fuzzed, release.last_fuzzed, release.never_fuzzed) == (True, fuzzed, 130)


def test_updates_of_the_ledger_are_the_same_code_on_either_side(upstream, place):
    code = upstream.head()
    update = upstream.change("Update", {"findings/evidence/a.json": "{}", "docs/fuzzing.md": "Clean"})
    release = place(fuzzed=[code], campaigns=[code])
    assert (release.never_fuzzed, release.same_code) == (0, {code, update})
    upstream.branch("release", code)
    upstream.change("Bump the version", {"docs/other.md": "1.0"})
    release = place(fuzzed=[update], campaigns=[code])
    assert (release.was_fuzzed, release.never_fuzzed, release.same_code) == (True, 1, {upstream.head()})


def test_side_branch_for_which_github_lists_no_file_is_no_update_of_the_ledger(upstream):
    upstream.branch("side")
    side = upstream.change("Nothing")
    upstream.switch("main")
    assert place_in(upstream.view("api"), upstream.client(), fuzzed=[side]).was_fuzzed is True
    upstream.change("Other work", {"src/lib.rs": "x"})
    assert place_in(upstream.view("api"), upstream.client(), fuzzed=[side]).was_fuzzed is False


def test_commit_older_than_all_that_was_fuzzed(upstream, place, fix):
    fuzzed = upstream.head()
    maintenance(upstream, fix)
    assert place(fuzzed=[fuzzed, fix]).was_fuzzed is False


def test_unrelated_commit_is_not_compared_with_every_night(upstream, place):
    fuzzed = upstream.pile_up(50)
    upstream.git("checkout", "-q", "--orphan", "rewrite")
    upstream.change("Written afresh", {"src/parse.rs": "new"})
    assert place(fuzzed=fuzzed[::-1]).was_fuzzed is False
    assert len(upstream.hub.requests) <= 4


def test_old_fix_beyond_the_first_pages_is_placed_in_few_requests(upstream, fix):
    upstream.pile_up(150)
    upstream.do("revert", "--no-edit", fix)
    upstream.pile_up(250)
    assert place_in(upstream.view("api"), upstream.client(), fixes=[(fix,)]).has_change == {(fix,): False}
    assert len(upstream.hub.requests) <= 12


def test_shallow_clone_alone_places_nothing_beyond_its_cut(upstream, fix):
    release = place_in(upstream.view("api"), fixes=[(fix,)], fuzzed=[fix])
    assert (release.has_change, release.was_fuzzed, release.unpublished) == ({(fix,): None}, None, False)


def test_revert_beyond_a_shallow_clones_cut_is_not_taken_for_none(upstream):
    fix = upstream.edit("Check the length", "read(5)", "checked(5)")
    upstream.branch("topic")
    upstream.do("revert", "--no-edit", fix)
    upstream.change("More")
    upstream.switch("main")
    upstream.do("merge", "--no-ff", "--no-edit", "topic")
    clone = upstream.view("shallow")
    clone.git("fetch", "-q", "--depth=2")
    assert place_in(clone, fixes=[(fix,)]).has_change == {(fix,): None}


def test_head_that_github_never_saw_is_remembered_until_it_is_pushed(upstream, fix):
    clone = upstream.view("api")
    clone.commit()
    assert not place_in(clone, fuzzed=[fix]).unpublished
    assert not place_in(clone, upstream.client(), is_head=False, fuzzed=[fix]).unpublished
    assert place_in(clone, upstream.client(), fuzzed=[fix]).unpublished
    clone.commit()
    assert place_in(clone, fuzzed=[fix]).unpublished
    clone.git("push", "-q", upstream.root, "HEAD:refs/heads/pushed")
    assert not place_in(clone, upstream.client(), fuzzed=["f" * 40]).unpublished
    assert not place_in(clone, fuzzed=[fix]).unpublished


def test_same_line_taken_out_elsewhere_reverts_neither_a_bug_nor_a_fix(upstream, place):
    upstream.edit("Tidy up", "    read(9);\n", "    read(9);\n    release();\n")
    change = upstream.edit("Release the buffer", "    read(2);\n", "    read(2);\n    release();\n")
    upstream.edit("Keep the buffer", "    read(9);\n    release();\n", "    read(9);\n")
    assert place(introduced={change: ()}).has_change == {(change,): True}
    assert place(fixes=[(change,)]).has_change == {(change,): True}


def test_silent_undoing_in_changed_surroundings_takes_out_a_fix_but_not_a_bug(upstream, fix):
    upstream.edit("Nearby work", "step_5()", "step_five()")
    upstream.edit("Speed up", "checked(5)", "read(5)")
    clone = upstream.view("full")
    assert place_in(clone, fixes=[(fix,)]).has_change == {(fix,): False}
    assert place_in(clone, introduced={fix: ()}).has_change == {(fix,): True}


def test_branch_that_crashed_has_the_bug_unless_that_was_before_it_was_brought_back(upstream, place):
    long_ago = upstream.head()
    upstream.change("Other work", {"src/lib.rs": "x"})
    bug = upstream.edit("Skip a check", "read(5)", "unchecked(5)")
    maintenance(upstream, bug)
    backport = upstream.edit("The same, written anew", "read(5)", "fast(5)")
    assert place(introduced={bug: [long_ago, bug]}).has_change == {(bug,): False}
    assert place(introduced={bug: [backport]}).has_change == {(bug,): True}


def test_backport_may_lack_a_sample_in_the_projects_own_language(upstream, has):
    upstream.write("corpus/crash.py", "x")
    fix = upstream.edit("Check the length", "read(5)", "checked(5)")
    maintenance(upstream, fix)
    upstream.edit("Check the length", "read(5)", "checked(5)")
    assert has(fix) is True


@pytest.mark.parametrize("new", ["unchecked(5)", ""], ids=["a line is changed", "a line is cut"])
def test_bug_that_was_squashed_with_other_work_is_in_the_branch_that_took_it(upstream, new):
    upstream.change("Other work", {"src/lib.rs": "x"})
    upstream.branch("topic")
    bug = upstream.edit("Skip a check", "read(5);", new)
    upstream.edit("Tidy up", "step_9()", "step_nine()")
    upstream.switch("main")
    upstream.edit("More work", "step_1()", "step_one()")
    assert place_in(upstream.view("full"), introduced={bug: ()}).has_change == {(bug,): False}
    upstream.git("merge", "--squash", "topic")
    upstream.change("A feature (#5)")
    assert place_in(upstream.view("full"), introduced={bug: ()}).has_change == {(bug,): True}
    assert place_in(upstream.view("api"), upstream.client(), introduced={bug: ()}).has_change == {(bug,): True}
