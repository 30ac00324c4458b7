"""Rules 9 and 10: what proves a fix, and what undoes it. The crash is on day 0, and the fix is merged on day 3."""

from dataclasses import replace

import pytest
from support.rules import (
    FIX,
    Judged,
    campaign_run,
    commit,
    decision,
    family,
    fixed_from,
    member,
    nightly,
    on,
    result,
    round_of,
    ruling,
    sighting,
)

from ledger.model.decisions import FindingFile
from ledger.model.evidence import Ancestry, FixScope, IssueLink, Merge, Replay, Revert, Seeds
from ledger.model.questions import FirstWithFix, FirstWithSeed, HasFix, ScopeOfFix
from ledger.rules import findings
from ledger.rules.clean_runs import likely_proof
from ledger.rules.graph import CommitGraph
from ledger.rules.inquiry import CleanResult, Evidence
from ledger.rules.records import Blocker, Need, ProvedBy, ReplayState, Target, TargetJob
from ledger.rules.rounds import RoundIndex

SEEN = sighting()
WITH_INPUT = sighting(input="blob")
JOB = ("w", "fuzz")
OTHER_JOB = ("w", "other")
WEEKLY = {"targets": {"csv": {"every": 7}}}


def clean(days, job=JOB, folders=("seeds",), max_len=None, in_format_1=False):
    return [CleanResult(on(day), commit(day), job, folders, max_len, in_format_1) for day in days]


def evidence(facts=None, results=None, jobs=((JOB, 9),), rulings=(), settings=None, **keys):
    history = Judged(nightly(*[result()] * 10), rulings, **settings or {})
    own = tuple(TargetJob(*job, on(last)) for job, last in jobs)
    usual = {
        "graph": CommitGraph(fixed_from(3) if facts is None else facts),
        "targets": {name: Target(name, on(0), "#" * 10, own, False, True) for name in ("csv", "json")},
        "clean_results": {"csv": clean(range(1, 10)) if results is None else results},
        "runs": history.records().runs,
        "last_fuzzed": {"w": on(9)},
        "input_sizes": {"blob": 10},
    }
    return Evidence(history.settings, history.rulings, **usual | keys)


def judged(*sightings, within=None, fix=None, **keys):
    keys.setdefault("decisions", [fix or decision()])
    return findings.judge(within or evidence(), family(*sightings, **keys))


def state(*sightings, **keys):
    return judged(*sightings, **keys).original


def seed(day, blob="blob", folder="seeds"):
    return Seeds(commit=commit(day), present={folder: (blob,)})


def replay(outcome, day, **keys):
    usual = {"finding": "bug", "commit": commit(day), "date": on(9), "command": "c", "inputs": ("blob",)}
    return Replay(result=outcome, **usual | keys)


def test_no_decision_leaves_it_open_however_many_nights_are_clean():
    finding = findings.judge(evidence(), family(SEEN)).original
    assert (finding.state, finding.blocker, finding.blocks, finding.found) == ("open", Blocker.UNDECIDED, True, on(0))
    assert state(SEEN, decisions=[decision(), decision("reopen", fixes=(FIX,))]).state == "open"


def test_the_first_clean_night_with_the_fix_proves_it():
    judgement = judged(SEEN, introduced="abcdef1")
    finding = judgement.original
    assert (finding.state, finding.fixed, finding.proved_by, finding.blocker) == ("fixed", on(3), ProvedBy.NIGHT, None)
    assert (finding.replay, finding.replayed, finding.fixes) == (ReplayState.NO_INPUT, False, (FIX,))
    assert (finding.last_needed, finding.has_questions, judgement.questions) == (on(3), False, [])
    assert finding.introduced == "abcdef1"


def test_nights_without_the_fix_or_of_unknown_commits_prove_nothing():
    finding = state(SEEN, within=evidence(fixed_from(99)))
    assert (finding.state, finding.blocker, finding.needs) == ("verifying", Blocker.UNPROVED, (Need.NIGHT,))
    assert (finding.waiting, finding.last_needed > on(999)) == (("csv",), True)

    unknown = judged(SEEN, within=evidence(fixed_from(99, [0, 7])))
    assert (unknown.original.state, unknown.original.has_questions) == ("verifying", True)
    assert unknown.questions == [FirstWithFix((FIX,), (commit(8), commit(9)))]


def test_it_asks_whether_an_earlier_night_had_the_fix_too():
    judgement = judged(SEEN, within=evidence(fixed_from(3, [0, 1, 4])))
    assert judgement.original.fixed == on(4)
    assert judgement.questions == [FirstWithFix((FIX,), (commit(2), commit(3), commit(4)))]


def test_the_likely_proof_lies_between_the_last_night_without_the_fix_and_a_few_after_the_first_with_it():
    fixed = family(SEEN, decisions=[decision()])
    assert likely_proof(evidence(fixed_from(3)), fixed) == (on(2), on(6))
    assert likely_proof(evidence(fixed_from(5, [1, 5])), fixed) == (on(1), on(8))
    assert likely_proof(evidence(fixed_from(1, [1])), fixed) == (on(0), on(4))
    assert likely_proof(evidence(fixed_from(99)), fixed) is None
    assert likely_proof(evidence(), family(SEEN, decisions=[decision("adopted", fixes=(FIX,))])) is None
    # A run's commit then says nothing of what its jobs fuzzed.
    runs = [replace(run, has_other_refs=run.night == on(1)) for run in evidence().runs]
    assert likely_proof(evidence(runs=runs), fixed) is None


def test_the_night_must_come_after_the_last_sighting():
    assert state(SEEN, sighting(5, commit=commit(1))).fixed == on(6)
    assert state(SEEN, sighting(9, commit=commit(1))).state == "verifying"


def test_an_old_crash_run_again_elsewhere_costs_nothing_unless_it_was_known_at_the_fix():
    local = sighting(7, commit=commit(1), on_default_branch=False, source="record")
    both = ("seen0", "seen7")
    assert state(SEEN, local).fixed == on(3)
    assert state(SEEN, local, fix=decision(covers=both)).fixed == on(8)
    assert state(SEEN, local, decisions=[decision(), decision(covers=both)]).fixed == on(3)
    assert state(SEEN, replace(local, source="repro"), fix=decision(covers=both)).fixed == on(3)


def test_every_active_target_needs_its_own_night():
    within = evidence()
    assert state(SEEN, sighting(target="json"), within=within).waiting == ("json",)
    within.clean_results["json"] = clean([6])
    assert state(SEEN, within=within, targets=("json",)).fixed == on(6)
    assert state(SEEN, within=evidence(rulings=[ruling("retire", "json")]), targets=("json",)).fixed == on(3)


def test_only_the_job_that_saw_it_proves_it_while_that_job_runs():
    def within(last, **keys):
        return evidence(results=clean(range(1, 10), OTHER_JOB), jobs=[(JOB, last), (OTHER_JOB, 9)], **keys)

    assert state(SEEN, within=within(9)).state == "verifying"
    ended = state(SEEN, within=within(5))
    assert (ended.fixed, ended.last_needed > on(999)) == (on(6), True)
    assert state(SEEN, within=within(5, last_fuzzed={})).state == "verifying"
    assert state(SEEN, within=within(4, last_fuzzed={})).fixed == on(5)
    assert state(sighting(job="on push"), within=within(9)).fixed == on(3)


def test_two_jobs_that_saw_it_must_both_be_clean():
    within = evidence(results=clean([3]) + clean([5], OTHER_JOB), jobs=[(JOB, 9), (OTHER_JOB, 9)])
    assert state(SEEN, sighting(job="other"), within=within).fixed == on(5)
    within.clean_results["csv"].pop()
    assert state(SEEN, sighting(job="other"), within=within).state == "verifying"


def test_a_sighting_with_the_fix_is_a_regression_even_if_it_was_known():
    finding = state(SEEN, sighting(5), fix=decision(covers=("seen0", "seen5")))
    assert (finding.state, finding.blocker) == ("regressed", Blocker.REGRESSED)
    assert (finding.comeback, finding.comeback_on, finding.fixed) == ("seen5", on(5), None)
    assert state(SEEN, duplicates=[member(sighting(5), name="twin")]).state == "regressed"


@pytest.mark.parametrize("where", [None, "e" * 40])
def test_a_sighting_that_nobody_can_place_is_a_regression_only_after_the_proof(where):
    assert state(SEEN, sighting(3, commit=where)).state == "regressed"
    judgement = judged(SEEN, sighting(2, commit=where))
    assert judgement.original.state == "fixed"
    assert judgement.questions == ([HasFix((FIX,), where)] if where else [])


def test_a_pull_request_or_a_copy_stands_for_its_commit():
    merged = [*fixed_from(3), Merge(fix="#7", commit=FIX), FixScope(fix="#7", harness_only=False)]
    assert state(SEEN, within=evidence(merged), fix=decision(fixes=("#7",))).fixed == on(3)
    unmerged = judged(SEEN, fix=decision(fixes=("#7",)))
    assert unmerged.original.state == "verifying" and ScopeOfFix("#7") not in unmerged.questions
    copied = [*fixed_from(99), *fixed_from(5, fix="d" * 40), Merge(fix=FIX, commit="d" * 40)]
    assert state(SEEN, within=evidence(copied)).fixed == on(5)


def test_a_commit_has_itself_and_a_yes_outranks_a_no():
    facts = [Ancestry(fix=FIX, commit=commit(1), contains=answer) for answer in (True, False)]
    assert CommitGraph(facts).has_fix(commit(1), (FIX,)) is CommitGraph().has_fix(commit(1), (commit(1)[:9],)) is True
    assert CommitGraph(fixed_from(3)).has_fix(commit(1), (FIX, "d" * 40)) is None
    scopes = [FixScope(fix=FIX, harness_only=answer) for answer in (False, True)]
    assert CommitGraph(scopes).is_harness_only(FIX) is False


def test_a_fix_of_the_harness_alone_proves_nothing_and_neither_does_one_of_unknown_scope():
    ancestry = fixed_from(3)[:-1]
    harness = [*ancestry, FixScope(fix=FIX, harness_only=True)]
    weakened = state(SEEN, within=evidence(harness))
    assert (weakened.state, weakened.blocker) == ("verifying", Blocker.HARNESS_ONLY)
    beside_code = state(
        SEEN, within=evidence(harness + fixed_from(6, fix="d" * 40)), fix=decision(fixes=(FIX, "d" * 40))
    )
    assert (beside_code.fixed, beside_code.fixes) == (on(6), ("d" * 40,))
    unknown = judged(SEEN, within=evidence(ancestry))
    assert (unknown.original.needs, unknown.questions) == ((Need.SCOPE,), [ScopeOfFix(FIX)])


# Replays.


def test_quiet_nights_without_the_input_prove_nothing():
    judgement = judged(WITH_INPUT)
    assert (judgement.original.state, judgement.original.needs) == ("verifying", (Need.REPLAY,))
    places = tuple((commit(day), ("seeds",)) for day in (3, 4, 5, 7, 8, 9))
    assert judgement.questions == [FirstWithSeed("blob", places)]


def test_a_late_seed_proves_it_and_costs_no_nights():
    finding = state(WITH_INPUT, within=evidence([*fixed_from(3), seed(7)]))
    assert (finding.fixed, finding.replay, finding.replayed, finding.last_needed) == (
        on(3),
        ReplayState.SEED,
        True,
        on(7),
    )


@pytest.mark.parametrize(
    ("fact", "results"),
    [
        (seed(2), clean(range(1, 10))),
        (seed(7, blob="other"), clean(range(1, 10))),
        (seed(7, folder="unloaded"), clean(range(1, 10))),
        (seed(7), clean(range(1, 10), folders=())),
        (seed(7), clean(range(1, 10), max_len=9)),
        (seed(7), clean([3, 8])),
        (seed(12), clean([3, 12])),
    ],
    ids=["before the fix", "other bytes", "other folder", "no folder", "cut short", "no clean night", "fix unknown"],
)
def test_a_seed_that_no_night_ran_whole_with_the_fix_proves_nothing(fact, results):
    assert state(WITH_INPUT, within=evidence([*fixed_from(3), fact], results)).state == "verifying"


def test_a_seed_must_be_known_to_fit_max_len():
    within = evidence([*fixed_from(3), seed(3)], clean([3], max_len=10))
    assert state(WITH_INPUT, within=within).state == "fixed"
    assert state(WITH_INPUT, within=replace(within, input_sizes={})).state == "verifying"


def test_the_seed_must_be_loaded_by_the_job_that_crashed_on_it():
    results = clean([3], folders=()) + clean([3], OTHER_JOB)
    within = evidence([*fixed_from(3), seed(3)], results, [(JOB, 9), (OTHER_JOB, 9)])
    assert state(WITH_INPUT, sighting(job="other"), within=within).state == "verifying"
    assert state(SEEN, sighting(job="other", input="blob"), within=within).state == "fixed"


def test_every_input_known_at_the_fix_is_needed_and_later_ones_are_not():
    second = sighting(1, input="second")
    within = evidence([*fixed_from(3), seed(3)])
    assert state(WITH_INPUT, second, within=within).state == "fixed"
    assert state(WITH_INPUT, second, within=within, fix=decision(covers=("seen0", "seen1"))).state == "verifying"
    assert state(SEEN, second, within=within).state == "verifying"
    twin = member(second, name="twin", decisions=[decision("duplicate", covers=("seen1",), original="bug")])
    assert state(WITH_INPUT, duplicates=[twin], within=within).state == "verifying"


def test_repro_proves_it_by_a_command_that_crashed_without_the_fix():
    finding = state(WITH_INPUT, within=evidence(replays={"bug": [replay("same", 0), replay("none", 9)]}))
    assert (finding.fixed, finding.replay, finding.replayed) == (on(3), ReplayState.REPRO, True)


@pytest.mark.parametrize(
    "replays",
    [
        [replay("none", 9)],
        [replay("none", 0), replay("none", 9)],
        [replay("other", 0), replay("none", 9)],
        [replay("same", 0), replay("other", 9)],
        [replay("same", 0, command="another"), replay("none", 9)],
        [replay("same", 0, inputs=("other",)), replay("none", 9)],
        [replay("same", 0), replay("none", 9, inputs=("other",))],
        [replay("same", 0), replay("none", 2)],
        [replay("same", 0), replay("none", 20)],
        [replay("same", 20), replay("none", 9)],
        [replay("same", 0), replay("none", 9, date=on(-1))],
    ],
)
def test_any_other_repro_proves_nothing(replays):
    assert state(WITH_INPUT, within=evidence(replays={"bug": replays})).needs == (Need.REPLAY,)


def test_an_excuse_stands_for_the_replay_and_not_for_the_night():
    judgement = judged(WITH_INPUT, fix=decision(unreplayed="Flaky."))
    assert (judgement.original.state, judgement.original.replay, judgement.questions) == (
        "fixed",
        ReplayState.EXCUSED,
        [],
    )
    assert state(WITH_INPUT, fix=decision(unreplayed="Flaky."), within=evidence(fixed_from(99))).state == "verifying"


@pytest.mark.parametrize(
    ("file", "night_in_format_1", "expected"),
    [
        ({"format": 1}, True, ReplayState.FORMAT_1),
        ({"format_1_decisions": 1}, True, ReplayState.FORMAT_1),
        ({"format": 1}, False, None),
        ({}, True, None),
    ],
)
def test_only_what_format_1_had_proved_needs_no_replay(file, night_in_format_1, expected):
    within = evidence(fixed_from(3)[:-1], clean([3], in_format_1=night_in_format_1))
    finding = state(WITH_INPUT, within=within, **file)
    assert (finding.replay, finding.state == "fixed", finding.replayed) == (expected, bool(expected), False)


# With no target on a schedule.


def unscheduled(**keys):
    return evidence(targets={}, **keys)


def test_with_no_schedule_silence_proves_nothing_and_a_repro_does():
    assert state(SEEN, within=unscheduled()).needs == (Need.RUN,)
    finding = state(WITH_INPUT, within=unscheduled(replays={"bug": [replay("same", 0), replay("none", 9)]}))
    assert (finding.fixed, finding.proved_by, finding.replayed) == (on(9), ProvedBy.REPRO, True)


def test_a_replay_of_format_1_proves_only_a_fix_of_format_1():
    within = unscheduled(replays={"bug": [replay("none", 9, format=1, inputs=())]})
    assert state(WITH_INPUT, within=within, format=1).replay == ReplayState.FORMAT_1
    assert state(WITH_INPUT, within=within).state == "verifying"
    for wrong in (replay("none", 9), replay("same", 9, format=1), replay("none", 1, format=1)):
        assert state(WITH_INPUT, within=unscheduled(replays={"bug": [wrong]}), format=1).state == "verifying"


@pytest.mark.parametrize(
    ("runs", "settings", "fixed"),
    [
        ([campaign_run(seconds=10)], {}, on(5)),
        ([campaign_run(seconds=9)], {}, None),
        ([campaign_run(seconds=99)], {"min_seconds": 100}, None),
        ([campaign_run(2)], {}, None),
        ([campaign_run(-1, commit=commit(5))], {}, None),
        ([campaign_run(dirty=True)], {}, None),
        ([campaign_run(target="json")], {}, None),
        ([campaign_run()], {"criteria": {"campaign": {"hours": 2, "targets": ["csv"]}}}, None),
        (
            [campaign_run(), campaign_run(6, commit=commit(5))],
            {"criteria": {"campaign": {"hours": 2, "targets": ["csv"]}}},
            on(6),
        ),
    ],
)
def test_a_campaign_stands_in_only_if_it_is_whole_and_has_the_fix(runs, settings, fixed):
    assert state(SEEN, within=unscheduled(campaign_runs=runs, settings=settings)).fixed == fixed


def test_a_renamed_target_still_owes_the_whole_campaign():
    criteria = {"criteria": {"campaign": {"hours": 2, "targets": ["old"]}}}
    within = unscheduled(campaign_runs=[campaign_run()], settings=criteria, rulings=[ruling("rename", "old", to="csv")])
    assert state(SEEN, within=within).state == "verifying"


def test_a_campaign_stands_in_neither_for_a_schedule_nor_for_the_replay():
    assert state(SEEN, within=evidence(results=[], campaign_runs=[campaign_run()])).state == "verifying"
    assert state(WITH_INPUT, within=unscheduled(campaign_runs=[campaign_run()])).needs == (Need.REPLAY,)
    assert state(SEEN, within=unscheduled(campaign_runs=[campaign_run()]), targets=("json",)).state == "verifying"


@pytest.mark.parametrize(
    ("each", "file", "replay_state"),
    [
        (round_of(same=2, agreeing=("1", "2")), {"seeds": ("1", "2")}, ReplayState.ROUND),
        (round_of(same=2, agreeing=("1",)), {"seeds": ("1", "2")}, None),
        (round_of(same=2, agreeing=("1",), differing=("1",)), {"seeds": ("1",)}, None),
        (round_of(day=2, same=2, agreeing=("1",)), {"seeds": ("1",)}, None),
        (round_of(same=2), {"kind": "difference"}, ReplayState.NO_INPUT),
        (round_of(same=2, differing=("9",)), {"kind": "difference"}, None),
        (round_of(same=0), {"kind": "difference"}, None),
        (round_of(same=2), {"kind": "panic"}, None),
    ],
)
def test_a_round_stands_in_only_if_it_tried_the_finding(each, file, replay_state):
    finding = state(SEEN, within=unscheduled(rounds=RoundIndex([each], [])), **file)
    assert (finding.replay if finding.state == "fixed" else None) == replay_state


def test_removed_code_is_fixed_from_the_first_night_without_it_and_retiring_alone_is_not():
    gone = evidence(results=[], rulings=[ruling("retire", "csv")])
    removal = decision(unreplayed="The parser is gone.")
    assert state(WITH_INPUT, within=gone).state == "verifying"
    finding = state(WITH_INPUT, within=gone, fix=removal)
    assert (finding.fixed, finding.proved_by) == (on(3), ProvedBy.REMOVAL)
    assert state(WITH_INPUT, within=replace(gone, graph=CommitGraph(fixed_from(99))), fix=removal).state == "verifying"
    assert state(WITH_INPUT, within=replace(gone, runs=[], targets={}), fix=removal).fixed == on(1)
    assert state(WITH_INPUT, within=unscheduled(), fix=removal).state == "verifying"


def test_an_adopted_fix_is_taken_at_its_date_and_checked_where_it_names_a_commit():
    undated = state(fix=decision("adopted", None))
    assert (undated.state, undated.fixed, undated.replay) == ("fixed", None, ReplayState.ADOPTED)
    assert state(fix=decision("adopted", 4)).fixed == on(5)
    assert state(fix=decision("adopted", 1, fixes=(FIX,))).fixed == on(3)
    assert state(fix=decision("adopted", 1, fixes=("d" * 40,))).state == "verifying"
    assert state(fix=decision("adopted", 1, fixes=("d" * 40,)), format=1).fixed == on(2)
    assert state(sighting(7), fix=decision("adopted", 4)).state == "regressed"


def test_a_pull_request_that_closed_its_issue_names_the_fix_until_someone_takes_it_back():
    facts = [*fixed_from(3), Merge(fix="#7", commit=FIX), FixScope(fix="#7", harness_only=False)]
    links = [IssueLink(finding="bug", number=1), IssueLink(finding="bug", number=1, closed_by=7)]
    within = evidence(facts, issues={"bug": links})
    finding = state(SEEN, within=within, decisions=[])
    assert (finding.state, finding.fixes) == ("fixed", ("#7",))
    assert state(SEEN, within=within, fix=decision("reopen", fixes=("#7",))).state == "open"
    assert state(SEEN, within=within, fix=decision("wontfix")).state == "wontfix"
    assert state(SEEN, within=within, fix=decision(fixes=(commit(0),))).fixes == ("#7",)


def test_a_later_pull_request_takes_the_place_of_one_that_changed_only_the_harness():
    facts = [*fixed_from(3), Merge(fix="#9", commit=FIX), FixScope(fix="#9", harness_only=False)]
    links = [IssueLink(finding="bug", number=1, closed_by=9)]
    within = evidence([*facts, FixScope(fix="#7", harness_only=True)], issues={"bug": links})
    assert state(SEEN, within=within, fix=decision(fixes=("#7",))).fixes == ("#9",)


def test_a_pull_request_names_the_fix_once_a_waiver_has_lapsed():
    facts = [*fixed_from(3), Merge(fix="#7", commit=FIX), FixScope(fix="#7", harness_only=False)]
    within = evidence(facts, issues={"bug": [IssueLink(finding="bug", number=1, closed_by=7)]})
    assert state(SEEN, within=within, fix=decision("wontfix", until=on(8))).state == "fixed"
    holding = state(SEEN, within=within, fix=decision("wontfix", until=on(9)))
    assert (holding.state, holding.last_needed > on(999)) == ("wontfix", True)


def test_a_night_on_which_the_fix_was_reverted_proves_nothing_and_a_new_crash_there_is_a_regression():
    within = evidence([*fixed_from(3), *(Revert(fix=FIX, commit=commit(day)) for day in (3, 4))])
    assert state(SEEN, within=within).fixed == on(5)
    again = sighting(4, commit=commit(4))
    assert state(SEEN, again, within=within).state == "regressed"
    assert state(SEEN, again, within=within, fix=decision(covers=(SEEN.key, again.key))).fixed == on(5)
    assert state(SEEN, replace(again, on_default_branch=False), within=within).fixed == on(5)


def test_of_two_branches_judgements_the_one_that_blocks_or_restarts_later_holds():
    waived = judged(SEEN, fix=decision("wontfix"))
    fixed = judged(SEEN)
    verifying = judged(WITH_INPUT)
    assert findings.stricter([waived, verifying, fixed]).original.state == "verifying"
    assert (
        findings.stricter([waived, fixed]).original.state
        == findings.stricter([fixed, waived]).original.state
        == "fixed"
    )
    regressed = judged(SEEN, sighting(5))
    assert findings.stricter([regressed, verifying]).original.has_questions


def test_a_repro_before_the_merge_holds_though_the_crash_goes_on_until_then():
    early = [replay("same", 0, date=on(1)), replay("none", 3, date=on(1))]
    finding = state(WITH_INPUT, sighting(2), within=evidence(replays={"bug": early}))
    assert (finding.state, finding.fixed, finding.replay) == ("fixed", on(3), ReplayState.REPRO)
    assert state(WITH_INPUT, sighting(2), within=unscheduled(replays={"bug": early})).needs == (Need.RUN,)


def test_a_fix_of_the_code_does_not_vouch_for_the_scope_of_another():
    unmerged = "d" * 40
    facts = [*fixed_from(3)[:-1], *fixed_from(99, fix=unmerged)]
    both = decision(fixes=(unmerged, FIX))
    assert judged(SEEN, within=evidence(facts), fix=both).questions == [ScopeOfFix(FIX)]
    answered = evidence([*facts, FixScope(fix=FIX, harness_only=True)])
    assert state(SEEN, within=answered, fix=both).state == "verifying"


@pytest.mark.parametrize("targets", [("all",), ("csv", "dot")])
def test_a_seed_must_agree_in_the_engine_in_which_it_differed(targets):
    file = FindingFile(targets=targets, seeds=("7",))
    first = round_of(engine="dot", differing=("7",))
    elsewhere = round_of("r2", agreeing=("7",))
    there = round_of("r3", engine="dot", agreeing=("7",))
    index = RoundIndex([first, elsewhere, there], [file])
    assert [index.passes(each, file) for each in index.rounds] == [False, False, True]


def test_of_two_branches_waivers_the_one_that_lapses_first_holds():
    waivers = [judged(SEEN, fix=decision("wontfix", until=until)) for until in (None, on(50), on(5))]
    assert findings.stricter(waivers).original.until == findings.stricter(waivers[::-1]).original.until == on(5)


def test_a_duplicate_that_came_in_with_another_commit_leaves_the_start_unknown():
    def introduced(**keys):
        return state(SEEN, introduced="abcdef1", duplicates=[member(sighting(1), name="twin", **keys)]).introduced

    assert introduced() == introduced(introduced="abcdef123") == "abcdef1"
    assert introduced(introduced="1234567") is None
    assert state(SEEN, duplicates=[member(sighting(1), name="twin", introduced="1234567")]).introduced is None


def test_a_waiting_or_adopted_fix_says_only_what_holds():
    assert state(WITH_INPUT).fixes == (FIX,)
    adopted = state(fix=decision("adopted", None))
    assert (adopted.blocker, adopted.last_needed) == (None, None)
    weakened = state(SEEN, within=evidence([*fixed_from(99)[:-1], FixScope(fix=FIX, harness_only=True)]))
    assert (weakened.blocker, weakened.waiting) == (Blocker.HARNESS_ONLY, ())


def test_proof_comes_after_the_day_it_was_found_but_may_come_before_the_fix_is_named():
    assert state(found=on(5)).fixed == on(6)
    assert state(SEEN, fix=decision(day=8)).fixed == on(3)


def test_a_sighting_since_another_fix_was_named_is_known_at_this_one():
    local = sighting(7, commit=commit(1), on_default_branch=False, source="record")
    decisions = [decision(fixes=("d" * 40,)), decision(covers=("seen0", "seen7"))]
    assert state(SEEN, local, decisions=decisions).fixed == on(8)


def test_only_a_fix_and_a_night_that_are_both_of_format_1_need_no_scope():
    unknown_scope = fixed_from(3)[:-1]
    assert state(SEEN, within=evidence(unknown_scope, clean([3], in_format_1=True))).needs == (Need.SCOPE,)
    assert state(SEEN, within=evidence(unknown_scope), format=1).needs == (Need.SCOPE,)


@pytest.mark.parametrize(
    ("proof", "proved_by"),
    [
        (lambda format: {"campaign_runs": [campaign_run(format=format)]}, ProvedBy.CAMPAIGN),
        (
            lambda format: {"rounds": RoundIndex([round_of(same=1).model_copy(update={"format": format})], [])},
            ProvedBy.ROUND,
        ),
        (lambda format: {"replays": {"bug": [replay("none", 9, format=format)] * 2}}, ProvedBy.REPRO),
    ],
)
def test_a_stand_in_of_format_1_needs_no_replay_and_a_later_one_does(proof, proved_by):
    file = {"kind": "difference", "format": 1}
    assert state(WITH_INPUT, within=unscheduled(**proof(1)), **file).proved_by == proved_by
    assert state(WITH_INPUT, within=unscheduled(**proof(2)), **file).state == "verifying"


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        ({"replays": {"bug": [replay("same", 0), replay("none", 9)]}}, decision()),
        ({"replays": {"bug": [replay("none", 9)]}}, decision(unreplayed="Flaky.")),
        ({"rulings": [ruling("retire", "csv")]}, decision(unreplayed="Gone.")),
        ({"rulings": [ruling("retire", "csv")], "runs": []}, decision(unreplayed="Gone.")),
    ],
)
def test_a_new_proof_of_an_old_fix_still_needs_its_scope(keys, fix):
    within = unscheduled(facts=fixed_from(3)[:-1], **keys)
    assert state(WITH_INPUT, within=within, fix=fix, format=1).needs == (Need.SCOPE,)


@pytest.mark.parametrize(
    ("replays", "fixed"),
    [
        ([replay("none", 9), replay("none", 4, date=on(4))], on(4)),
        ([replay("other", 9)], None),
        ([replay("none", 2)], None),
        ([replay("none", 20)], None),
        ([replay("none", 9, date=on(-1))], None),
    ],
)
def test_with_an_excuse_and_no_schedule_a_repro_must_still_pass_with_the_fix(replays, fixed):
    finding = state(WITH_INPUT, within=unscheduled(replays={"bug": replays}), fix=decision(unreplayed="Flaky."))
    assert (finding.fixed, finding.proved_by) == (fixed, fixed and ProvedBy.REPRO)


def test_a_stand_in_may_be_of_the_day_of_the_crash():
    seen = sighting(5, commit=commit(0), input="blob")
    passed = replay("none", 9, date=on(5))
    excused = decision(unreplayed="Flaky.")
    assert state(seen, within=unscheduled(replays={"bug": [replay("same", 0), passed]})).fixed == on(5)
    assert state(seen, within=unscheduled(replays={"bug": [passed]}), fix=excused).fixed == on(5)
    assert state(seen, within=unscheduled(campaign_runs=[campaign_run(5)]), fix=excused).fixed == on(5)
    by_round = unscheduled(rounds=RoundIndex([round_of(same=1)], []))
    assert state(seen, within=by_round, fix=excused, kind="difference").fixed == on(5)
    in_format_1 = unscheduled(replays={"bug": [replay("none", 9, date=on(5), format=1)]})
    assert state(seen, within=in_format_1, format=1).fixed == on(5)


def test_the_earliest_stand_in_holds_once_every_target_has_one():
    runs = [campaign_run(4), campaign_run(8), campaign_run(6, target="json")]
    within = unscheduled(campaign_runs=runs, replays={"bug": [replay("same", 0), replay("none", 9)]})
    finding = state(WITH_INPUT, within=within, targets=("csv", "json"))
    assert (finding.fixed, finding.proved_by) == (on(6), ProvedBy.CAMPAIGN)


@pytest.mark.parametrize(
    ("seconds", "settings", "is_fixed"),
    [
        (7140, {"criteria": {"campaign": {"hours": 2, "targets": ["csv"]}}}, True),
        (99, {"targets": {"csv": {"min_seconds": 100}}}, False),
    ],
)
def test_a_campaign_is_held_to_its_targets_own_length(seconds, settings, is_fixed):
    within = unscheduled(campaign_runs=[campaign_run(seconds=seconds)], settings=settings)
    assert state(SEEN, within=within).blocks is not is_fixed


def test_a_removal_is_proved_by_a_night_that_fuzzed_after_the_last_sighting():
    gone = evidence(results=[], rulings=[ruling("retire", "csv")])
    removal = decision(unreplayed="The parser is gone.")
    assert state(sighting(5, commit=commit(0)), within=gone, fix=removal).fixed == on(6)
    idle = [replace(run, fuzzed=False) for run in gone.runs]
    assert state(SEEN, within=replace(gone, runs=idle), fix=removal).state == "verifying"
    assert state(SEEN, within=replace(gone, runs=[], targets={}), fix=removal).proved_by == ProvedBy.REMOVAL


def test_a_job_that_ran_last_night_or_within_its_targets_cadence_has_not_ended():
    jobs = [(OTHER_JOB, 9), (JOB, 4)]
    others = clean(range(1, 10), OTHER_JOB)
    assert state(SEEN, within=evidence(results=others, jobs=jobs, last_fuzzed={"w": on(4)}, settings=WEEKLY)).blocks
    assert not state(SEEN, within=evidence(results=others, jobs=jobs, settings=WEEKLY)).blocks


def test_an_ended_jobs_input_is_replayed_by_the_nights_that_stand_in_for_that_job():
    third = ("w", "third")
    results = clean([6], third) + clean([7], OTHER_JOB, folders=())
    within = evidence([*fixed_from(3), seed(6)], results, [(JOB, 4), (OTHER_JOB, 9), (third, 9)])
    assert state(WITH_INPUT, sighting(job="other"), within=within).replayed


def test_only_nights_that_could_run_the_seed_whole_are_asked_about():
    results = clean([3], folders=()) + clean([4], max_len=9) + clean(range(5, 12), max_len=10)
    places = tuple((commit(day), ("seeds",)) for day in (5, 6, 7, 9, 10, 11))
    assert judged(WITH_INPUT, within=evidence(results=results)).questions == [FirstWithSeed("blob", places)]


def test_one_input_may_be_replayed_by_repro_and_another_as_a_seed():
    within = evidence([*fixed_from(3), seed(3, "second")], replays={"bug": [replay("same", 0), replay("none", 9)]})
    both = decision(covers=("seen0", "seen1"))
    assert state(WITH_INPUT, sighting(1, input="second"), within=within, fix=both).replayed


def test_the_newest_closing_pull_request_is_tried_first_and_no_question_is_lost():
    links = [IssueLink(finding="bug", number=1, closed_by=number) for number in (7, 9)]
    unknown = sighting(1, commit="e" * 40)
    judgement = judged(unknown, sighting(5), within=evidence(issues={"bug": links}))
    assert judgement.original.fixes == ("#9",)
    assert {HasFix((FIX,), "e" * 40), HasFix(("#9",), "e" * 40)} <= set(judgement.questions)


def test_the_stricter_judgement_keeps_its_duplicates_and_every_question():
    verifying = judged(WITH_INPUT, duplicates=[member(sighting(1), name="twin")])
    chosen = findings.stricter([judged(SEEN), verifying])
    assert chosen == findings.stricter([verifying]) == verifying
    assert [(each.kind, each.blocker) for each in chosen.duplicates] == [("panic", None)]
