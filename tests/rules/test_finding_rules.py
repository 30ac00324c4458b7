"""Rules 4, 8, 12, 13 and 21: what one finding is, what a waiver covers, and what is restricted."""

from dataclasses import replace

import pytest
from support.rules import attempt, commit, crash, decision, family, job, member, on, result, settings, sighting

from ledger.model.base import READERS
from ledger.model.decisions import FindingFile
from ledger.model.evidence import Alias, MovedLine, Visibility
from ledger.model.questions import SameLine
from ledger.model.settings import Fuzzer
from ledger.rules import findings, restriction
from ledger.rules.branches import longest_histories
from ledger.rules.family import Family, covers
from ledger.rules.graph import CommitGraph
from ledger.rules.grouping import Pin, group, new_id, originals
from ledger.rules.inquiry import Evidence
from ledger.rules.readings import carry_over, settle
from ledger.rules.records import Blocker, Target
from ledger.rules.restriction import Restriction
from ledger.text import digest

FIRST = sighting(callers="read", line="88")
WAIVER = decision("upstream")


def waived(*sightings, waiver=WAIVER, facts=(), contested=(), **keys):
    evidence = Evidence(settings(), graph=CommitGraph(facts), contested=frozenset(contested))
    return findings.judge(evidence, family(*sightings, decisions=[waiver], **keys))


@pytest.mark.parametrize(
    ("later", "blocker"),
    [
        ({"callers": "read", "line": "88"}, None),
        ({}, None),
        ({"target": "json"}, Blocker.OTHER_TARGET),
        ({"callers": "stream"}, Blocker.OTHER_CALLER),
        ({"line": "131"}, Blocker.OTHER_LINE),
        ({"has_no_location": True}, Blocker.OTHER_SIGHTING),
        ({"kind": "timeout"}, Blocker.OTHER_SIGHTING),
        ({"kind": "oom"}, Blocker.OTHER_SIGHTING),
        ({"kind": "unexplained"}, Blocker.OTHER_SIGHTING),
        ({"source": "round r1", "target": "dot"}, None),
    ],
)
def test_a_waiver_covers_what_it_was_given_for_and_says_what_differs(later, blocker):
    finding = waived(FIRST, sighting(5, **later)).original
    assert finding.blocker == blocker
    assert (finding.state, finding.comeback, finding.comeback_on) == (
        ("open", "seen5", on(5)) if blocker else ("upstream", None, None)
    )


def test_a_waiver_does_not_depend_on_what_its_logs_did_not_show():
    assert waived(sighting(), sighting(5, callers="stream", line="131")).original.is_waived


@pytest.mark.parametrize("day", [None, -1])
def test_a_waiver_that_knew_no_sighting_is_for_the_first_place_alone(day):
    by_hand = decision("upstream", day, None)
    assert waived(FIRST, sighting(5, callers="read", line="88"), waiver=by_hand).original.is_waived
    assert waived(FIRST, sighting(5, callers="stream"), waiver=by_hand).original.blocker == Blocker.OTHER_CALLER
    assert waived(FIRST, sighting(5, line="131"), waiver=by_hand).original.blocker == Blocker.OTHER_LINE
    assert waived(sighting(5, "json"), waiver=by_hand).original.blocker == Blocker.OTHER_TARGET


def test_a_waiver_covers_every_place_that_was_known():
    second = sighting(1, "json", callers="stream", line="131")
    both = decision("wontfix", covers=("seen0", "seen1"))
    assert waived(FIRST, second, sighting(5, "json", callers="stream", line="88"), waiver=both).original.is_waived
    twin = member(second, name="twin", decisions=[decision("duplicate", covers=("seen1",), original="bug")])
    judgement = waived(FIRST, duplicates=[twin])
    assert judgement.original.is_waived and judgement.original.targets == ("csv", "json")
    assert [(each.state, each.duplicate_of, each.blocks) for each in judgement.duplicates] == [
        ("duplicate", "bug", False)
    ]


def test_a_line_that_only_moved_is_the_same_line_once_git_says_so():
    moved = [FIRST, sighting(5, line="90"), sighting(6, line="90")]
    assert waived(*moved).questions == [SameLine("seen0", "seen5", commit(0), commit(5))]
    assert waived(*moved, facts=[MovedLine(earlier="seen0", later="seen5", same=True)]).original.is_waived
    other = waived(*moved, facts=[MovedLine(earlier="seen0", later="seen5", same=False)])
    assert (other.original.blocker, other.questions) == (Blocker.OTHER_LINE, [])
    assert waived(FIRST, sighting(5, line="90", commit=commit(0))).questions == []


def test_a_line_is_followed_from_move_to_move_and_a_yes_outranks_a_no():
    moves = [("seen0", "seen5", True), ("seen0", "seen5", False), ("seen5", "seen6", True)]
    facts = [MovedLine(earlier=earlier, later=later, same=same) for earlier, later, same in moves]
    assert waived(FIRST, sighting(5, line="90"), sighting(6, line="95"), facts=facts).original.is_waived


def test_a_signature_that_was_split_or_a_finding_that_looks_alike_is_not_covered_again():
    assert waived(FIRST, sighting(5), contested=["s"]).original.blocker == Blocker.OTHER_SIGHTING
    assert waived(FIRST, sighting(5), kind="timeout").original.blocker == Blocker.OTHER_SIGHTING


def test_a_date_covers_further_lookalikes_of_the_target_and_then_lapses():
    until = decision("wontfix", until=on(9))
    finding = waived(FIRST, sighting(5, kind="timeout", line="1"), waiver=until).original
    assert (finding.on(on(9)).state, finding.on(on(10)).state) == ("wontfix", "open")
    assert finding.on(on(10)).blocker == Blocker.WAIVER_LAPSED
    assert waived(FIRST, sighting(5, "json", kind="timeout"), waiver=until).original.blocks
    assert waived(FIRST, sighting(5, line="1"), waiver=until).original.blocks


def test_a_decision_that_lists_no_sightings_covers_those_up_to_its_date():
    by_date = decision("wontfix", 3, None)
    assert [covers(by_date, sighting(day)) for day in (3, 4)] == [True, False]
    assert not covers(decision("wontfix", None, None), sighting())
    assert not covers(decision("wontfix", 3, ()), sighting())


def test_the_longer_history_holds_if_it_extends_the_other():
    def file(*actions, **keys):
        return FindingFile(targets=("csv",), decision=tuple(map(decision, actions)), **keys)

    assert longest_histories([file("wontfix"), file("wontfix", "reopen"), file()]) == [file("wontfix", "reopen")]
    assert longest_histories([file("wontfix"), file("fix")]) == [file("wontfix"), file("fix")]
    assert longest_histories([file("fix"), file(introduced="abcdef1")]) == [file("fix", introduced="abcdef1")]
    assert longest_histories([file(introduced="abcdef1"), file(introduced="1234567")]) == [file()]
    assert longest_histories([file("fix", seeds="7"), file("fix", seeds="9")]) == [file("fix", seeds=("7", "9"))]


def test_words_that_one_branch_has_disclosed_do_not_make_its_history_another():
    withheld = FindingFile(targets=("csv",), decision=(decision(),))
    disclosed = FindingFile(targets=("csv",), decision=(decision(test="seeds.rs"), decision("wontfix")))
    assert longest_histories([withheld, disclosed]) == [disclosed]


# Grouping.


def groups(*sightings, pins=(), aliases=(), marks=""):
    targets = {"csv": Target("csv", on(0), marks, (), False, True)}
    found = group(sightings, pins, aliases, targets).findings
    return [found[each.key] for each in sightings]


def test_one_signature_is_one_finding_named_after_its_first_sighting():
    assert groups(sighting(2), sighting(1, "json"), sighting(3, signature="t")) == ["json-s", "json-s", "csv-t"]
    assert groups(sighting(target="table", logged_as="csv")) == ["csv-s"]


def test_more_or_less_detail_of_one_place_is_one_finding_in_either_order():
    detailed = {"signature": "deep", "alternatives": ("s",)}
    assert len(set(groups(sighting(0), sighting(1, **detailed)))) == 1
    assert len(set(groups(sighting(0, **detailed), sighting(1)))) == 1
    assert len(set(groups(sighting(0, **detailed), sighting(1, signature="other", alternatives=("s",))))) == 2


def test_ids_in_use_stay_and_what_people_said_holds():
    assert groups(sighting(), pins=[Pin("mine", "s", ())]) == ["mine"]
    assert groups(sighting(0, "json"), sighting(1), aliases=[Alias(finding="csv-s", sighting="seen1")]) == ["csv-s"] * 2
    assert groups(sighting(0), sighting(1), sighting(2), pins=[Pin("off", None, ("seen1",))]) == [
        "csv-s",
        "off",
        "csv-s",
    ]
    assert groups(sighting(0), sighting(1, recorded_for="mine")) == ["csv-s", "mine"]
    assert groups(sighting(signature="abcdef123"), pins=[Pin("csv-abcdef", "other", ())]) == ["csv-abcdef12"]
    assert groups(sighting(signature="abcdef123"), pins=[Pin("csv-abcdef", None, ())]) == ["csv-abcdef12"]
    assert groups(sighting(signature="t", alternatives=("s",)), pins=[Pin("mine", "s", ())]) == ["mine"]
    assert new_id("A b", "s", {"a-b-s"}) == "a-b-s-2"


@pytest.mark.parametrize("pins", [[], [Pin("csv-old", "old", ())]])
def test_a_new_signature_never_orphans_a_finding(pins):
    reread = sighting(1, signature="new", former_signature="old")
    assert groups(reread, sighting(2, signature="new"), sighting(3, signature="old"), pins=pins) == ["csv-old"] * 3


@pytest.mark.parametrize(("marks", "count"), [("XnX", 1), ("X#X", 2), ("#.#", 1)])
def test_unexplained_failures_are_one_finding_until_a_clean_night(marks, count):
    failures = [sighting(day, kind="unexplained", signature=f"u{day}") for day in (0, 2)]
    assert len(set(groups(*failures, marks=marks))) == count
    assert len(set(groups(failures[0], sighting(2, "json", kind="unexplained"), marks=marks))) == 2


def test_with_no_nights_to_part_them_unexplained_failures_are_one_finding():
    failures = [sighting(day, "json", kind="unexplained", signature=f"u{day}") for day in (0, 2)]
    assert len(set(groups(*failures))) == 1
    before_the_first_night = [sighting(day, kind="unexplained", signature=f"u{day}") for day in (-3, -2, 1)]
    assert groups(*before_the_first_night, marks="#X") == ["csv-u-3", "csv-u-3", "csv-u1"]


def with_traits(*every, **keys):
    return [sighting(day, traits=tuple(traits.split()), **keys) for day, traits in enumerate(every)]


@pytest.mark.parametrize(
    ("every", "first_of_its_finding"),
    [
        (("a:1", "a:2", "a:3", "a:2", "a:1"), [0, 1, 2, 1, 0]),
        (("a:1", "", "b:1", "a:1 b:1"), [0, 0, 0, 0]),
        (("a:1", "b:1", "b:2"), [0, 0, 2]),
        (("a:1", "a:2 b:1", "b:1"), [0, 1, 1]),
    ],
)
def test_one_signature_is_two_bugs_where_a_trait_differs(every, first_of_its_finding):
    names = groups(*with_traits(*every))
    assert [names.index(name) for name in names] == first_of_its_finding


def test_a_second_bugs_id_comes_from_its_signature_and_its_traits():
    second = f"csv-{digest('abcdef123', 'a:2')[:6]}"
    assert groups(*with_traits("a:1", "a:2", signature="abcdef123")) == ["csv-abcdef", second]
    assert new_id("csv", "abcdef1234567890", {"csv-abcdef", "csv-abcdef12"}) == "csv-abcdef123456"
    assert groups(sighting(0, signature="abcdef1"), sighting(1, signature="abcdef2")) == ["csv-abcdef", "csv-abcdef2"]


def test_a_findings_file_claims_no_crash_that_differs_in_a_trait():
    pins = [Pin("mine", "s", (), ("a:1",))]
    assert groups(*with_traits("a:2", "a:1"), pins=pins) == ["csv-s", "mine"]
    reread = sighting(signature="new", former_signature="s", traits=("a:2",))
    assert groups(reread, pins=pins) == ["csv-s"]
    assert len(set(groups(reread, sighting(1, traits=("a:1",))))) == 2


def test_a_findings_file_claims_what_its_first_sighting_is_now_known_by():
    reread = sighting(5, signature="new", former_signature="old", alternatives=("outer",))
    earlier = [sighting(0, signature="new"), sighting(1, signature="outer")]
    assert groups(*earlier, reread, pins=[Pin("mine", "old", ())]) == ["mine"] * 3


def test_the_index_knows_the_crashes_that_were_grouped_and_no_other():
    index = group([sighting()], (), (), {}).index
    assert (index.find(crash()), index.find(crash(signature="t"))) == ("csv-s", None)


def test_a_findings_first_file_keeps_the_signature_that_its_id_came_from():
    first = sighting(2, "json", kind="leak", signature="new", former_signature="old", traits=("a:1",))
    expected = FindingFile(kind="leak", targets=("json",), found=on(2), signature="old", traits=("a:1",))
    assert member(first, sighting(3)).as_file() == expected


def test_a_duplicate_of_nothing_or_in_a_circle_is_no_duplicate():
    chains = {"a": "b", "b": "c", "d": "missing", "e": "f", "f": "e", "g": "e", "h": "d", "i": "i"}
    assert originals(chains, {*chains, "c"}) == {"a": "c", "b": "c", "h": "d"}


# Readings of one attempt.


def reading(*crashes, engine="libFuzzer", log="read", **keys):
    outcome = "crash" if crashes else "clean"
    return attempt(0, job(result(outcome, crashes=crashes, engine=engine), id=1, log=log), **keys)


def crashes_of(settled):
    return [each for one in settled.jobs[0].results for each in one.crashes]


def test_a_later_reading_never_unsays_an_engines_report():
    assert crashes_of(settle([reading(crash()), reading(revision=1), reading(crash(), revision=0)])) == [crash()]
    assert crashes_of(settle([reading(crash(kind="unexplained")), reading(revision=1)])) == []
    assert crashes_of(settle([reading(crash(), engine=""), reading(revision=1)])) == []


@pytest.mark.parametrize("log", ["read", "gone"])
def test_a_crash_from_an_upload_outlasts_the_upload(log):
    uploaded = crash(input="blob")
    first = reading(uploaded, engine="", log=log)
    assert crashes_of(settle([first, reading(engine="", log=log, revision=1)])) == [uploaded]
    assert crashes_of(settle([first, reading(crash("told"), revision=1)])) == [crash("told")]


def test_a_crash_from_an_upload_does_not_give_way_to_an_unexplained_failure():
    uploaded = crash(input="blob")
    failed = reading(crash("failed", "unexplained"), revision=1)
    assert uploaded in crashes_of(settle([reading(uploaded, engine=""), failed]))


def test_a_crash_from_an_upload_is_set_aside_with_its_step():
    without_the_step = attempt(0, job(result(step="Other"), id=1), revision=1)
    readings = [reading(crash(input="blob"), engine=""), without_the_step]
    assert crashes_of(settle(readings, [Fuzzer(job="fuzz", step="Fuzz", ignore=True)])) == []
    assert crashes_of(settle(readings, [Fuzzer(job="fuzz", step="Other", ignore=True)])) == [crash(input="blob")]


def test_only_the_report_that_a_later_reading_lacks_is_added_to_it():
    assert crashes_of(settle([reading(crash("a"), crash("b")), reading(crash("a"), revision=1)])) == [
        crash("a"),
        crash("b"),
    ]
    assert settle([reading()]) == reading()


def test_every_jobs_crashes_keep_their_keys_and_inputs_when_read_again():
    def two_jobs(first, second):
        return attempt(0, job(result("crash", crashes=first), id=1), job(result("crash", crashes=second), id=2))

    before = two_jobs((crash("a", input="i"),), (crash("b"),))
    _, successors = carry_over(before, two_jobs((crash("new", "leak", "t"), crash("a")), (crash("x"),)))
    assert successors == {"a": crash("a", input="i"), "x": crash("b")}


def test_a_reading_with_the_log_outranks_a_later_one_without():
    settled = settle([reading(format=1, readers=1), reading(log="gone", revision=1, night=on(1))])
    assert (settled.jobs[0].log, settled.format, settled.readers, settled.night) == ("read", 1, READERS, on(0))
    assert settle([reading(finished=False, revision=5), reading()]).finished


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        ([crash("a", input="i")], [crash("x", signature="t")], [("a", "s", "i")]),
        ([crash("a")], [crash("x", "memory", "t")], [("a", "s", "")]),
        ([crash("a")], [crash("x")], [("a", None, "")]),
        ([crash("a", signature="t", former_signature="s")], [crash("x", signature="u")], [("a", "s", "")]),
        ([crash("a")], [crash("x", signature="t"), crash("y")], [("x", None, ""), ("a", None, "")]),
        ([crash("a")], [crash("a"), crash("x", signature="t")], [("a", None, ""), ("x", None, "")]),
        ([crash("a", "unexplained")], [crash("x", "memory", "t")], [("x", None, "")]),
        ([crash("a")], [crash("x", "leak", "t"), crash("y", "oom", "u")], [("x", None, ""), ("y", None, "")]),
    ],
)
def test_a_report_that_is_read_again_stays_the_same_sighting(before, now, expected):
    revised, _ = carry_over(reading(*before), reading(*now))
    assert [(each.key, each.former_signature, each.input) for each in crashes_of(revised)] == expected


# Restriction.


def restricted(whole, rule=None):
    judgement = findings.judge(Evidence(settings(), restriction=rule or Restriction()), whole)
    return [each.restricted for each in (judgement.original, *judgement.duplicates)]


@pytest.mark.parametrize("kind", ["memory", "undefined", "crash", "unexplained"])
def test_these_kinds_are_restricted_until_disclosed_whether_a_log_or_a_person_says_so(kind):
    assert restricted(family(sighting(kind=kind))) == restricted(family(sighting(), kind=kind)) == [True]
    assert restricted(family(sighting(), sighting(1, kind=kind), kind="panic")) == [True]
    assert restricted(family(sighting(kind=kind), disclosed=True)) == [False]
    assert restricted(family(sighting(kind=kind)), Restriction.of(settings(), private=True)) == [False]


def test_settings_can_add_kinds_and_take_none_away():
    assert restricted(family(sighting())) == [False]
    stricter = Restriction.of(settings(restrict=["panic"]), private=False)
    assert [stricter.covers_kind(kind) for kind in ("panic", "memory", "timeout")] == [True, True, False]
    assert not Restriction.of(settings(restrict=["panic"]), private=True).covers_kind("panic")


def test_merging_never_discloses():
    memory = sighting(1, kind="memory")
    assert restricted(family(memory, duplicates=[member(sighting(), name="twin")])) == [True, True]
    assert restricted(family(sighting(), duplicates=[member(memory, name="twin")])) == [True, True]
    assert restricted(family(sighting(), disclosed=True, duplicates=[member(memory, name="twin")])) == [False, True]


def test_withheld_notes_restrict_their_finding_until_it_is_disclosed_or_the_repository_is_private():
    def withheld(**keys):
        return Family(replace(member(sighting(), kind="panic", **keys), has_withheld_notes=True))

    assert restricted(withheld()) == [True]
    assert restricted(withheld(disclosed=True)) == [False]
    assert restricted(withheld(), Restriction.of(settings(), private=True)) == [False]


def test_disclosing_a_finding_frees_those_that_only_it_restricted():
    memory = member(sighting(kind="memory"), name="memory")
    plain = member(sighting(), name="plain")
    public = member(sighting(kind="memory"), name="public", disclosed=True)
    further = member(sighting(kind="memory"), name="further")
    assert Restriction().disclosed_with(memory, Family(plain, (memory, public))) == [plain]
    assert Restriction().disclosed_with(memory, Family(plain, (memory, further))) == []
    assert Restriction().disclosed_with(plain, Family(plain, (member(sighting(), name="twin"),))) == []


def test_a_sighting_that_is_withheld_for_no_reason_in_view_restricts_its_findings_others():
    seen = [("a", "secret", "x"), ("b", "plain", "x"), ("c", "plain", "y"), ("d", "other", "y"), ("e", "last", "z")]
    assert restriction.restricted_sightings(seen, {"secret"}, {"a", "b"}) == {"a", "b"}
    assert restriction.restricted_sightings(seen, (), {"b"}) == {"a", "b", "c", "d"}
    assert restriction.restricted_sightings(seen, (), {"b"}, {"secret"}) == set()
    assert restriction.restricted_sightings(seen, (), {"b", "e"}, {"plain"}) == {"e"}


def test_an_input_is_restricted_if_any_finding_that_it_causes_is():
    seen = [("a", "secret", "x"), ("b", "plain", "x"), ("c", "plain", "y"), ("d", "secret", ""), ("e", "plain", "")]
    assert restriction.restricted_sightings(seen, {"secret"}) == {"a", "b", "d"}


@pytest.mark.parametrize(
    ("setting", "said", "has_runs", "private"),
    [
        (None, [], False, False),
        (True, [], False, True),
        (True, [], True, False),
        (True, [(1, False)], False, False),
        (None, [(1, True)], True, True),
        (False, [(1, True)], True, False),
        (None, [(2, False), (1, True)], True, False),
        (None, [(1, True), (1, False)], True, False),
        (None, [(1, False), (2, True)], True, True),
    ],
)
def test_only_github_can_say_that_its_repository_is_private(setting, said, has_runs, private):
    visibility = [Visibility(change=change, private=answer) for change, answer in said]
    assert restriction.is_private(settings(private=setting), visibility, has_github_runs=has_runs) is private


def test_the_public_part_has_none_of_the_words_and_the_private_part_gives_them_back():
    words = dict.fromkeys(("test", "reason", "unreplayed"), "SECRET")
    typed = dict.fromkeys(("title", "severity", "issue"), "SECRET") | {"labels": ("SECRET",)}
    whole = FindingFile(targets=("csv",), decision=(decision(**words),), **typed)
    public = restriction.public_part(whole)
    assert "SECRET" not in public.model_dump_json() and public.decision[0].unreplayed
    assert restriction.rejoin(public, whole) == whole
    assert restriction.rejoin(public.with_decision(WAIVER), whole) == whole.with_decision(WAIVER)
    assert restriction.rejoin(public, None) == public


def test_a_duplicate_of_a_disclosed_finding_is_as_open_as_its_own_kind():
    disclosed = family(sighting(kind="memory"), disclosed=True, duplicates=[member(sighting(1), name="twin")])
    assert restricted(disclosed) == [False, False]
