"""The rules' questions get the same evidence from git and from GitHub, in few requests."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.upstream import SOURCE

from ledger.model.evidence import Ancestry, FixScope, Merge, MovedLine, Revert, Seeds
from ledger.model.questions import FirstWithFix, FirstWithSeed, HasFix, SameLine, ScopeOfFix
from ledger.sources.commits.answers import Answerer
from ledger.sources.commits.scope import is_harness_only
from ledger.sources.commits.search import first_that_has
from ledger.store.git import Git
from ledger.text import blob_id

HARNESS = "int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {\n  return 0;\n}\n"


def answerer(upstream, view, locate=None, merges=None):
    client = None if view == "full" else upstream.client()
    return Answerer(upstream.workspace(view), client, merges or {}, locate)


def agreed(upstream, *questions, **options):
    """What git alone answers, after checking that GitHub answers the same."""
    upstream.change("So that a shallow clone has none of the others")
    from_git = answerer(upstream, "full", **options).answer(questions)
    from_github = answerer(upstream, "api", **options).answer(questions)
    assert sorted(map(repr, from_git)) == sorted(map(repr, from_github))
    return from_git


def has(fix, commit, contains=True):
    return Ancestry(fix=fix, commit=commit, contains=contains)


def test_commits_before_and_after_a_fix(upstream):
    before, fix, after = upstream.pile_up(3)
    questions = [HasFix((fix,), commit) for commit in (before, fix, after)]
    assert agreed(upstream, *questions) == [has(fix, before, False), has(fix, after)]


def test_first_night_with_each_fix_takes_a_few_requests(upstream):
    nights = upstream.pile_up(600)
    fixes = {nights[index]: index for index in range(30, 600, 60)}
    fuzzed = tuple(nights[::2])
    evidence = agreed(upstream, *(FirstWithFix((fix,), fuzzed) for fix in fixes))
    assert evidence == [has(fix, nights[index - 2], False) for fix, index in fixes.items()]
    assert len(upstream.hub.requests) <= 3 * len(fixes)


def test_nights_on_which_the_fix_was_reverted_are_passed_over(upstream):
    before = upstream.head()
    fix = upstream.edit("Check the length", "read(5)", "checked(5)")
    revert = upstream.do("revert", "--no-edit", fix)
    other = upstream.change("Other work", {"src/lib.rs": "x"})
    again = upstream.do("revert", "--no-edit", revert)
    evidence = agreed(upstream, FirstWithFix((fix,), (before, revert, other, again, upstream.change("More"))))
    reverts = [Revert(fix=fix, commit=commit) for commit in (revert, other)]
    assert evidence == [*reverts, has(fix, before, False), has(fix, revert), has(fix, other), has(fix, again)]


def test_many_sightings_are_placed_by_listing(upstream):
    commits = upstream.pile_up(401)
    fix = commits[200]
    evidence = agreed(upstream, *(HasFix((fix,), commit) for commit in commits))
    assert [each.contains for each in evidence] == [False] * 200 + [True] * 200
    assert len(upstream.hub.requests) <= 10


def test_nothing_is_saved_while_no_night_has_the_fix(upstream):
    *nights, fix = upstream.pile_up(30)
    assert agreed(upstream, FirstWithFix((fix,), tuple(nights))) == []
    assert len(upstream.hub.requests) <= 2


def test_fix_from_a_rewritten_history_is_not_tried_against_every_night(upstream):
    upstream.git("checkout", "-q", "--orphan", "old")
    fix = upstream.change("Before the rewrite", {"src/parse.rs": "old"})
    upstream.switch("main")
    assert agreed(upstream, FirstWithFix((fix,), tuple(upstream.pile_up(50)))) == []
    assert len(upstream.hub.requests) <= 8


def test_dates_decide_nothing(upstream):
    upstream.branch("side")
    upstream.switch("main")
    fix = upstream.edit("Fix", "read(1)", "checked(1)")
    upstream.switch("side")
    later = upstream.change("Later, but without the fix", {"VERSION": "2"})
    upstream.switch("main")
    assert agreed(upstream, HasFix((fix,), later)) == [has(fix, later, False)]


def test_rebased_copy_stands_for_the_fix(upstream):
    upstream.branch("topic")
    fix = upstream.edit("Check the length", "read(1)", "checked(1)")
    upstream.switch("main")
    before = upstream.change("Other work", {"src/lib.rs": "x"})
    copy = upstream.do("cherry-pick", fix)
    night = upstream.change("More work", {"src/lib.rs": "y"})
    evidence = agreed(upstream, FirstWithFix((fix,), (before, night)))
    assert Merge(fix=fix, commit=copy) in evidence
    assert {has(copy, night), has(copy, before, False), has(fix, before, False)} <= set(evidence)


def test_squashed_commit_and_pull_request_stand_for_their_merge(upstream):
    upstream.branch("topic")
    fix = upstream.edit("Try", "read(1)", "checked(1)")
    upstream.switch("main")
    squashed = upstream.edit("Check the length (#7)", "read(1)", "checked_twice(1)")
    night = upstream.change("More")
    upstream.hub.world.merged[7] = squashed
    upstream.hub.world.squashed[fix] = 7
    for name in (fix, "#7"):
        evidence = answerer(upstream, "api").answer([HasFix((name,), night)])
        assert {Merge(fix=name, commit=squashed), has(squashed, night)} <= set(evidence)


def test_unmerged_pull_request_gets_no_answer(upstream):
    upstream.hub.world.main = upstream.pile_up(4)
    upstream.hub.world.merged[7] = None
    assert answerer(upstream, "api").answer([HasFix(("#7",), upstream.head()), ScopeOfFix("#7")]) == []


def test_pull_request_merged_into_a_fork_does_not_count(upstream, monkeypatch):
    merge, night = upstream.pile_up(2)
    theirs = {"merged_at": "2026-01-01T00:00:00Z", "merge_commit_sha": merge}
    theirs["base"] = {"ref": "main", "repo": {"id": 2, "full_name": "stranger/widget"}}
    monkeypatch.setattr("support.hub.Api.pull", lambda *_: theirs)
    assert answerer(upstream, "api").answer([HasFix(("#7",), night)]) == []


def test_failure_leaves_no_half_answer_about_a_fix(upstream):
    fix, crash, other_fix, night, _ = upstream.pile_up(5)
    upstream.hub.fail(f"compare/{fix}...{night}", 500, times=99)
    asking = answerer(upstream, "api")
    evidence = asking.answer([HasFix((fix,), night), HasFix((fix,), crash), HasFix((other_fix,), night)])
    assert evidence == [has(other_fix, night)]
    assert len(asking.problems) == 1
    assert asking.answer([HasFix((fix,), crash)]) == []


def test_failure_withholds_the_fixs_answers_from_other_findings_too(upstream):
    fix, night, backport, crash, _ = upstream.pile_up(5)
    upstream.hub.fail(f"compare/{backport}...{crash}", 500, times=99)
    assert answerer(upstream, "api").answer([HasFix((fix,), night), HasFix((fix, backport), crash)]) == []


def test_shallow_clone_alone_does_not_say_that_a_fix_is_lacking(upstream):
    fix, head = upstream.pile_up(2)
    assert Answerer(upstream.workspace("api"), None, {}, None).answer([HasFix((fix,), head)]) == []


def test_evidence_is_given_once(upstream):
    fix, night = upstream.pile_up(2)
    asking = answerer(upstream, "full")
    assert asking.answer([HasFix((fix,), night)])
    assert not asking.answer([HasFix((fix,), night)])


@given(st.lists(st.sampled_from([True, False, None]), max_size=40))
def test_search_never_names_an_item_that_lacks_it(row):
    found = first_that_has(row, has=lambda item: item, known_to_have=lambda _: None)
    assert found is None or row[found] is True


@given(st.integers(0, 300), st.integers(0, 300))
def test_search_finds_the_first_in_few_probes(lacking, having):
    probes = []
    row = range(lacking + having)
    found = first_that_has(row, lambda item: probes.append(item) or item >= lacking, lambda _: None)
    assert found == (lacking if having else None)
    assert len(probes) <= 13


def test_seed_is_found_by_its_bytes_at_any_depth(upstream):
    blob = blob_id(b"boom")
    empty = upstream.change("No folder yet")
    wrong = upstream.change("Other bytes", {"seeds/csv/boom": "boom\n", "elsewhere/boom": "boom"})
    right = upstream.change("The seed", {"seeds/csv/deep/any-name": "boom"})
    places = tuple((commit, ("seeds/csv",)) for commit in (empty, wrong, right, upstream.change("More")))
    assert agreed(upstream, FirstWithSeed(blob, places)) == [
        Seeds(commit=wrong, absent={"seeds/csv": (blob,)}),
        Seeds(commit=right, present={"seeds/csv": (blob,)}),
    ]


def test_go_loads_no_seed_from_a_subfolder(upstream):
    folder = "csv/testdata/fuzz/FuzzParse"
    commit = upstream.change("Seeds", {f"{folder}/old/boom": "boom", f"{folder}/plain": "plain"})
    assert agreed(upstream, FirstWithSeed(blob_id(b"boom"), ((commit, (folder,)),))) == []
    assert agreed(upstream, FirstWithSeed(blob_id(b"plain"), ((commit, (folder,)),)))


def test_link_is_no_seed_and_a_folder_outside_holds_none(upstream):
    upstream.write("seeds/plain", "x")
    (upstream.root / "seeds/link").symlink_to("boom")
    commit = upstream.change("A link whose target is spelled like the input")
    assert agreed(upstream, FirstWithSeed(blob_id(b"boom"), ((commit, ("seeds", "../seeds", "/tmp")),))) == []


def test_one_listing_serves_many_seeds(upstream):
    commit = upstream.change("Seeds", {f"seeds/{number}": str(number) for number in range(40)})
    questions = [FirstWithSeed(blob_id(b"%d" % number), ((commit, ("seeds",)),)) for number in range(40)]
    assert len(agreed(upstream, *questions)) == 40
    assert len(upstream.hub.requests) == 1


@pytest.mark.parametrize(
    ("files", "harness_only"),
    [
        ({"fuzz/fuzz_targets/csv.rs": "x", "fuzz/corpus/csv/a": "x", "README.md": "x", ".github/ci.yml": "x"}, True),
        ({"parse_test.go": "x", "testdata/fuzz/FuzzParse/a": "x", "tests/seeds.rs": "x"}, True),
        ({"src/csv_fuzzer.cc": HARNESS, "tools/driver.c": HARNESS}, True),
        ({"fuzz/Cargo.toml": '[[bin]]\nname = "csv"\n'}, True),
        ({"fuzz/fuzz_targets/csv.rs": "x", "src/parse.rs": "x"}, False),
        ({"src/fuzz/mutate.rs": "fn mutate() {}"}, False),
        ({"fuzzer/loop.cc": "int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);"}, False),
        ({"parse.c": f"int parse();\n#ifdef FUZZING\n{HARNESS}#endif\n"}, False),
        ({"src/corpus/reader.py": "x"}, False),
        ({"fuzz/Cargo.lock": "x"}, False),
        ({"fuzz/Cargo.toml": '[dependencies]\nnumber = "1.2.4"\n'}, False),
        ({"words/corpus/reader.py": "x", "words/corpus/__init__.py": ""}, False),
        ({"doc/parse.go": "package doc\n"}, False),
        ({"corpus/loop.py": "x", "seeds/loop.go": "package main\n", "docs/conf.py": "x"}, True),
        ({"fuzz/csv.c": "x", "changelog.d/12.bugfix": "x", "RELEASE_NOTES.txt": "x"}, True),
        ({"widget/fuzz/csv.c": "x", "widget/findings/evidence/runs/a.json": "{}"}, True),
        ({"src/findings/evidence/decode.py": "x"}, False),
        ({"src/changelogs/parser.rs": "x"}, False),
        ({"doc/doc.go": "package doc\n"}, True),
        ({"Makefile": "FUZZ_FLAGS = -fsanitize=fuzzer\n"}, True),
        ({"Makefile": "FUZZ_FLAGS = -fsanitize=fuzzer\nCFLAGS += -fwrapv\n"}, False),
        ({}, False),
    ],
)
def test_scope_of_a_fix(upstream, files, harness_only):
    fix = upstream.change("Fix", files)
    assert agreed(upstream, ScopeOfFix(fix)) == [FixScope(fix=fix, harness_only=harness_only)]


def test_merge_commit_is_all_that_it_brought(upstream):
    upstream.branch("topic")
    upstream.edit("Fix", "read(1)", "checked(1)")
    upstream.change("Test", {"tests/seeds.rs": "x"})
    upstream.switch("main")
    merge = upstream.do("merge", "--no-ff", "--no-edit", "topic")
    assert is_harness_only(Git(upstream.root), merge) is False
    assert is_harness_only(Git(upstream.root), "topic") is None


def test_rebased_pull_request_is_more_than_its_last_commit(upstream):
    code = upstream.edit("Fix", "read(1)", "checked(1)")
    test = upstream.change("Test", {"tests/seeds.rs": "x"})
    upstream.hub.world.merged[7] = test
    upstream.hub.world.squashed |= {code: 7, test: 7}
    merges = {"#7": [test]}
    assert answerer(upstream, "full", merges=merges).answer([ScopeOfFix("#7")]) == []
    assert answerer(upstream, "api", merges=merges).answer([ScopeOfFix("#7")]) == [
        FixScope(fix="#7", harness_only=False)
    ]


def test_commit_whose_parent_is_cut_off_has_no_scope(upstream):
    fix = upstream.change("Weaken", {"fuzz/csv.rs": "x"})
    assert is_harness_only(upstream.workspace("api").git, fix) is None


@pytest.mark.parametrize(
    ("source", "line", "same"),
    [
        ("// One\n// Two\n" + SOURCE, 8, True),
        ("// One\n// Two\n" + SOURCE, 12, False),
        (SOURCE.replace("    read(1);\n", "") + "    read(1);\n", 48, True),
        ("\n" + SOURCE.replace("read(1)", "read(-1)"), 7, False),
    ],
)
def test_line_that_only_moved(upstream, source, line, same):
    earlier = upstream.head()
    later = upstream.change("Edit", {"src/parse.rs": source})
    places = {"a": ("/home/runner/work/widget/widget/src/parse.rs", 6), "b": ("src/parse.rs", line)}
    evidence = agreed(upstream, SameLine("a", "b", earlier, later), locate=places.get)
    assert evidence == [MovedLine(earlier="a", later="b", same=same)]
