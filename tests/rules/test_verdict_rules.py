"""Rules 11 and 20 to 23: what keeps the gate shut."""

import pytest
from support.rules import (
    FIX,
    Judged,
    attempt,
    campaign_run,
    clean_nights,
    commit,
    finding,
    job,
    nightly,
    on,
    result,
    round_of,
    ruling,
    settings,
    sighting,
)

from ledger.errors import LedgerError
from ledger.model.base import READERS
from ledger.model.causes import Cause
from ledger.model.decisions import FindingFile
from ledger.model.evidence import IssueLink, ListedAttempt, Lost, SyncCheckpoint, Tally, UnreadStep
from ledger.model.questions import Release
from ledger.rules import campaigns, completeness, criteria, rounds, unknowns
from ledger.rules.assessment import assess
from ledger.rules.criteria import CampaignEvidence
from ledger.rules.links import issue_numbers
from ledger.rules.records import Blocker, ReplayState
from ledger.rules.verdict import Answer, Case, Caveat, judge
from ledger.text import digest

NIGHTLY = ("clock", "findings")
FIXED = finding(state="fixed", fixes=(FIX,), fixed=on(0))
CAMPAIGN = {"criteria": {"campaign": {"hours": 1, "targets": ["csv"]}}}
STEP = UnreadStep(job="diff", step="Compare", target="diff", cause=Cause.NO_ENGINE)


def release(has_change=None, **keys):
    return Release(commit(5), has_change or {}, **{"was_fuzzed": True} | keys)


def verdict(records=None, today=28, names=NIGHTLY, **case):
    return judge(assess(records or clean_nights(28).records(), on(today)), Case(names, **case))


def missing(records, today=28):
    return assess(records, on(today)).unknowns


def checkpoint(day=28, **keys):
    return SyncCheckpoint(**{"date": on(day), "readers": READERS, "numbers": {"w": 1}} | keys)


def listed(day=3, **keys):
    return ListedAttempt(**{"workflow": "w", "run": 99, "attempt": 1, "number": 99, "night": on(day)} | keys)


def test_the_gate_opens_after_28_nights_and_not_on_the_28th():
    assert (verdict().answer, verdict().met) == (Answer.MET, True)
    assert verdict(today=27).answer == verdict(clean_nights(27).records(), 27).answer == Answer.NOT_MET
    assert verdict(failures=[unknowns.SourceFailed("No answer.")]).answer == Answer.CANNOT_TELL


@pytest.mark.parametrize(
    ("keys", "names"),
    [
        ({}, ["clock", "findings"]),
        ({"weeks": 0}, ["findings"]),
        ({"workflows": []}, ["clock", "findings"]),
        ({"workflows": [], **CAMPAIGN}, ["findings", "campaign"]),
        ({"workflows": [], "nights_from": ["log"], **CAMPAIGN}, ["clock", "findings", "campaign"]),
        ({"criteria": {"identity": {}}}, ["clock", "findings", "identity"]),
    ],
)
def test_the_clock_leaves_the_gate_only_if_turned_off_or_replaced(keys, names):
    assert criteria.configured(settings(**keys)) == names


@pytest.mark.parametrize(
    ("placed", "answer"),
    [
        (release({(FIX,): True}), Answer.MET),
        (release({(FIX,): False}), Answer.NOT_MET),
        (release(), Answer.CANNOT_TELL),
        (release(was_fuzzed=None, unpublished=True), Answer.MET),
        (release({(FIX,): True}, was_fuzzed=False), Answer.NOT_MET),
        (release({(FIX,): True}, was_fuzzed=None), Answer.CANNOT_TELL),
        (None, Answer.MET),
    ],
)
def test_the_release_must_hold_every_fix_and_a_commit_that_was_fuzzed(placed, answer):
    assert verdict(clean_nights(28).records([FIXED]), release=placed).answer == answer


def test_a_finding_does_not_block_a_commit_that_is_known_never_to_have_had_it():
    for bug in (
        finding(introduced="abcdef1"),
        finding(introduced="abcdef1", state="fixed", fixes=(FIX,), fixed=on(20)),
    ):
        records = clean_nights(28).records([bug])
        answers = [
            verdict(records, release=release({("abcdef1",): has, (FIX,): False})).met for has in (False, True, None)
        ]
        assert answers == [True, False, False]


def test_an_adopted_fix_blocks_only_where_it_is_known_to_be_lacking():
    records = clean_nights(28).records([finding(state="fixed", fixes=(FIX,), replay=ReplayState.ADOPTED)])
    assert verdict(records, release=release()).met
    assert not verdict(records, release=release({(FIX,): False})).met


def test_each_finding_that_matters_to_the_release_is_listed_with_why():
    waived = finding("waived", state="wontfix")
    blocking = finding("blocking")
    lacking = finding("lacking", state="fixed", fixes=(FIX,), fixed=on(0))
    unplaced = finding("unplaced", state="fixed", fixes=("#7",), fixed=on(0))
    later = finding("later", introduced="abcdef1")
    records = clean_nights(28).records([waived, blocking, lacking, unplaced, later])
    placed = release({(FIX,): False, ("abcdef1",): False})
    judged = verdict(records, names=["findings"], release=placed, caveats=[Caveat.OTHER_BRANCHES])
    assert judged.criteria == [criteria.FindingsResult([blocking], [lacking], [unplaced], [later])]
    assert judged.unknowns == [unknowns.CommitUnplaced(commit(5), ("unplaced",))]
    assert (judged.assessment.records, judged.release, judged.caveats) == (records, placed, [Caveat.OTHER_BRANCHES])


def test_a_blocking_finding_or_a_lacking_fix_alone_fails_the_findings():
    assert not verdict(clean_nights(28).records([finding()]), names=["findings"]).met
    assert verdict(clean_nights(28).records([finding(state="wontfix")]), release=release()).met


def test_a_waiver_lapses_by_the_day_of_the_verdict():
    answers = [verdict(clean_nights(28).records([finding(state="wontfix", until=on(day))])).met for day in (27, 28)]
    assert answers == [False, True]


def test_whether_the_release_was_fuzzed_matters_only_to_a_clock_that_is_met():
    unplaced = release(was_fuzzed=None)
    assert verdict(release=unplaced).unknowns == [unknowns.CommitUnplaced(commit(5))]
    assert verdict(release=unplaced, names=["findings"]).met
    assert verdict(release=unplaced, today=27).answer == Answer.NOT_MET


def test_only_the_criteria_that_were_asked_for_are_judged():
    records = clean_nights(28, criteria={"identity": {}, **CAMPAIGN["criteria"]}).records()
    clock, findings = verdict(records).criteria
    assert (clock.name, clock.stalls, findings.name) == ("clock", [], "findings")


# What is unaccounted for.


def test_nights_that_are_not_synced_are_unknown_and_no_reset():
    stale = assess(clean_nights(28).records(), on(40))
    assert (stale.unknowns, stale.known_until) == ([unknowns.NotSynced(on(27))], on(28))
    assert missing(clean_nights(28).records(), 29) == [unknowns.NotSynced(on(27))]
    assert missing(clean_nights(0).records()) == [unknowns.NotSynced(None)]
    assert missing(clean_nights(28).records(checkpoint=checkpoint(40)), 40) == []
    assert missing(clean_nights(28, every=7).records(), 34) == []
    assert missing(clean_nights(28, every=7).records(), 35) != []
    assert missing(clean_nights(0, workflows=[]).records()) == []


@pytest.mark.parametrize(
    "keys", [{"date": on(39)}, {"readers": 1}, {"reading": "other"}, {"numbers": {}}, {"attempts": ("99-1",)}]
)
def test_a_sync_vouches_only_for_its_day_its_settings_and_its_branch(keys):
    assert missing(clean_nights(28).records(checkpoint=checkpoint(40, **keys)), 40)


def test_a_sync_accounts_for_the_nights_before_its_own_day():
    assert missing(clean_nights(28).records(checkpoint=checkpoint(35)), 40) == [unknowns.NotSynced(on(34))]


def test_an_attempt_of_today_is_owed_and_one_of_a_later_day_is_not():
    records = clean_nights(28).records(listed=[listed(28), listed(29, run=100)])
    assert missing(records) == [unknowns.AttemptsUnread((listed(28),))]
    assert completeness.running(records) == []


def test_a_run_that_is_unfinished_or_from_elsewhere_does_not_cover_yesterday():
    for keys in ({"finished": False}, {"event": "push"}, {"event": "log", "workflow": "log"}):
        runs = [*nightly(result()), attempt(1, job(result()), **keys)]
        assert missing(Judged(runs, nights_from=["schedule", "log"]).records(), 2)


@pytest.mark.parametrize("keys", [{"readers": 1}, {"reading": "other"}])
def test_runs_must_be_read_again_by_better_readers_or_other_settings(keys):
    history = Judged([attempt(27, job(result()), **keys)])
    assert missing(history.records()) == [unknowns.NotReadAsNow(("w",))]
    assert missing(history.records(checkpoint=checkpoint())) == []
    assert missing(clean_nights(28, workflows=["w", "new"]).records()) == [unknowns.NotReadAsNow(("new",))]


def test_an_attempt_that_was_listed_is_unknown_until_read_lost_or_accepted():
    waiting = assess(clean_nights(28).records(listed=[listed(), listed(run=3)]), on(28))
    assert (waiting.unknowns, waiting.known_until) == ([unknowns.AttemptsUnread((listed(),))], on(3))
    assert missing(clean_nights(28, rulings=[ruling("accept", "run 99, attempt 1")]).records(listed=[listed()])) == []
    lost = Lost(workflow="w", first=99, last=99, start=on(3), end=on(3))
    assert missing(clean_nights(28).records(listed=[listed()], lost=[lost])) == [unknowns.RunsLost(lost)]


@pytest.mark.parametrize(
    ("keys", "subject"),
    [
        ({"first": 28, "last": 29}, "w runs #28 to #29"),
        ({"first": 29, "last": 29}, "w run #29"),
        ({"first": 5, "last": 5, "attempt": 2}, "w run #5, attempt 2"),
    ],
)
def test_runs_deleted_unread_are_unknown_until_accepted_or_supplied(keys, subject):
    lost = Lost(workflow="w", start=on(28), end=on(28), **keys)
    assert missing(clean_nights(28).records(lost=[lost])) == [unknowns.RunsLost(lost)]
    assert missing(clean_nights(28, rulings=[ruling("accept", subject)]).records(lost=[lost])) == []
    assert missing(clean_nights(29).records(lost=[lost.model_copy(update={"attempt": 1})]), 29) == []


def test_a_run_that_was_going_at_the_last_sync_is_known_as_such_until_it_is_read():
    last = checkpoint(running=(listed(), listed(run=3)))
    assert completeness.running(clean_nights(28).records(checkpoint=last)) == [listed()]


def without_logs(*states, rulings=(), readers=READERS, outcome="unproven", **keys):
    jobs = [job(result()) if state == "read" else job(result(outcome), log=state, **keys) for state in states]
    runs = [attempt(day, each, readers=readers) for day, each in enumerate(jobs)]
    return [run.run for run in completeness.with_unread_logs(Judged(runs, rulings).records())]


def test_a_log_that_cannot_be_read_is_unknown_unless_it_is_history_or_never_owed():
    assert without_logs("gone", "gone", "read", "gone", "missing", "too-large") == [3, 4, 5]
    assert without_logs("missing", "read") == [0]
    assert without_logs("missing", runner_lost=True) == without_logs("missing", results=()) == []
    assert without_logs("missing", rulings=[ruling("accept", "run 0, attempt 1")]) == []
    assert without_logs("missing", outcome="interrupted", readers=1) == []
    assert without_logs("missing", outcome="interrupted") == without_logs("missing", readers=1) == [0]
    records = Judged([attempt(27, job(result("unproven"), log="missing"))]).records()
    assert missing(records) == [unknowns.LogsUnread(tuple(records.runs))]


def test_an_unread_step_of_the_latest_run_or_night_is_unknown():
    unread = attempt(27, job(result(), unread_steps=(STEP,)))
    assert missing(Judged([unread]).records()) == [unknowns.StepsUnread((("w", STEP),))]
    assert not missing(Judged([unread, attempt(28, job(result()))]).records())
    for keys in ({"event": "push"}, {"attempt": 2}, {"finished": False}):
        assert missing(Judged([unread, attempt(28, job(result()), **keys)]).records())
    assert missing(Judged([unread, attempt(28)]).records())
    assert not completeness.unread_steps(Judged([unread], workflows=["other"]).records())
    assert not completeness.unread_steps(Judged([unread], branches=["new"]).records())


def test_evidence_from_after_today_is_unknown():
    assert missing(clean_nights(30).records()) == [unknowns.DatedAfterToday(on(29))]
    assert unknowns.DatedAfterToday(on(29)) in missing(Judged([attempt(29)]).records())
    assert missing(clean_nights(28).records(newest_local=on(29))) == [unknowns.DatedAfterToday(on(29))]
    assert missing(clean_nights(29).records(newest_local=on(28))) == []


def test_a_workflow_that_fuzzes_must_be_listed_or_ignored():
    found = ["w", "deep.yml"]
    assert verdict(fuzzing_workflows=found).unknowns == [unknowns.WorkflowsUnlisted(("deep.yml",))]
    assert verdict(clean_nights(28, ignore_workflows=["deep.yml"]).records(), fuzzing_workflows=found).met
    assert not verdict(clean_nights(28).records(checkpoint=checkpoint(fuzzing_workflows=("deep.yml",)))).met
    assert not verdict(clean_nights(28, repo=None, workflows=[]).records(), fuzzing_workflows=found).unknowns


def test_the_runs_matter_to_the_clock_and_the_findings_and_otherwise_only_when_asked():
    stale = clean_nights(1, criteria={"identity": {}}).records()
    assert verdict(stale, names=["clock"]).unknowns and verdict(stale, names=["findings"]).unknowns
    assert not verdict(stale, names=["identity"]).unknowns
    assert verdict(stale, names=["identity"], needs_runs=True).unknowns


def test_a_target_is_known_from_a_night_a_finding_or_the_campaign():
    records = clean_nights(1, criteria={"campaign": {"targets": ["dot"]}}).records([finding(targets=("json",))])
    assert assess(records, on(1)).named_targets == {"csv", "json", "dot"}


def test_an_id_may_be_cut_to_any_unique_start():
    assessment = assess(clean_nights(1).records([finding("csv"), finding("csv-1"), finding("json-1")]), on(1))
    assert (assessment.find("csv").id, assessment.find(" J").id) == ("csv", "json-1")
    for prefix, message in (("cs", "csv-1"), ("x", "`fuzz-ledger list`"), ("", "No finding")):
        with pytest.raises(LedgerError, match=message):
            assessment.find(prefix)


# Campaigns.


def campaign(runs, findings=(), sightings=(), placed=None):
    records = clean_nights(28, **CAMPAIGN).records(findings)
    evidence = CampaignEvidence(runs, sightings, campaigns.latest_campaign(runs))
    return verdict(records, names=["campaign"], release=placed or release(), campaign=evidence).criteria[0]


@pytest.mark.parametrize(
    ("runs", "lacking"),
    [
        ([campaign_run(seconds=3540)], 0),
        ([campaign_run(seconds=3539)], 61),
        ([], 3600),
        ([campaign_run(seconds=1800), campaign_run(seconds=1800, hour=1)], 0),
        ([campaign_run(seconds=1800), campaign_run(seconds=1800, host="other")], 0),
        ([campaign_run(seconds=1800)] * 2, 1800),
        ([campaign_run(seconds=1800), campaign_run(seconds=1800, source="import")], 1800),
        ([campaign_run(seconds=1800), campaign_run(seconds=1800, source="import", executions=6)], 0),
        ([campaign_run(seconds=1800, source="import", hour=hour) for hour in (0, 1)], 0),
        ([campaign_run(seconds=1800, source="import", host=host) for host in "ab"], 1800),
        ([campaign_run(seconds=1800, hour=1), campaign_run(seconds=3600, source="import")], 0),
        ([campaign_run(dirty=True)], 3600),
        ([campaign_run(dry_run=True)], 3600),
        ([campaign_run(outcome="interrupted")], 3600),
        ([campaign_run(4)], 3600),
        ([campaign_run(target="json")], 3600),
    ],
)
def test_campaign_time_counts_once_and_only_if_clean_and_on_this_code(runs, lacking):
    judged = campaign(runs)
    assert (judged.approvals[0].lacking, judged.met) == (lacking, not lacking)


def test_a_campaign_speaks_for_the_same_code_and_points_to_other_code():
    assert campaign([campaign_run(4)], placed=release(same_code=frozenset([commit(4)]))).met
    assert campaign([campaign_run(4), campaign_run(6, dirty=True)]).latest_elsewhere == commit(4)
    assert campaign([campaign_run(4), campaign_run(5)]).latest_elsewhere is None
    assert campaigns.lacking([], 30) == 30


@pytest.mark.parametrize(
    ("bug", "day", "has_fix", "met"),
    [
        (finding(state="wontfix"), 5, None, True),
        (FIXED, 5, True, False),
        (FIXED, 1, True, True),
        (FIXED, 1, False, False),
        (FIXED, 1, None, False),
        (finding(state="verifying", fixes=(FIX,)), 1, True, True),
        (finding(state="verifying", fixes=(FIX,), blocker=Blocker.HARNESS_ONLY), 1, True, False),
        (finding(state="regressed", fixes=(FIX,)), 1, True, False),
        (finding(introduced="abcdef1"), 1, None, True),
    ],
)
def test_every_campaign_crash_must_be_waived_or_fixed_in_this_code(bug, day, has_fix, met):
    placed = release({(FIX,): has_fix, ("abcdef1",): False})
    assert campaign([campaign_run()], [bug], [sighting(day, source="campaign")], placed).met is met


def test_a_campaigns_result_shows_what_counted_and_what_did_not():
    runs = [campaign_run(), campaign_run(hour=1, source="import"), campaign_run(dirty=True)]
    twin = finding("twin", state="duplicate", duplicate_of="bug")
    judged = campaign(runs, [finding(), twin], [sighting(1, finding="twin")])
    approval = criteria.Approval("csv", 7200, 0, ["bug"], runs[:2], runs[2:])
    assert judged == criteria.CampaignResult(1, commit(5), [approval], None)


def test_no_campaign_speaks_for_no_commit():
    records = clean_nights(28, **CAMPAIGN).records()
    (judged,) = verdict(records, names=["campaign"], campaign=CampaignEvidence([campaign_run()])).criteria
    assert (judged.commit, judged.met) == (None, False)


@pytest.mark.parametrize(
    ("runs", "is_unplaced", "unknown"), [([], True, True), ([], False, False), ([campaign_run()], True, False)]
)
def test_a_campaign_that_cannot_be_placed_is_unknown_unless_another_suffices(runs, is_unplaced, unknown):
    records = clean_nights(28, **CAMPAIGN).records()
    placed = release(campaign_is_unplaced=is_unplaced)
    judged = verdict(records, names=["campaign"], release=placed, campaign=CampaignEvidence(runs))
    assert judged.unknowns == ([unknowns.CommitUnplaced(commit(5))] if unknown else [])


# Rounds.


def identity(*every, files=(), **criterion):
    records = clean_nights(28, criteria={"identity": criterion}).records(rounds=list(every))
    return verdict(records, names=["identity"], files_with_seeds=files).criteria[0]


def test_identity_is_of_the_cases_that_could_be_compared():
    assert identity(round_of(same=995, differ=5, reference=50)).met
    assert not identity(round_of(same=994, differ=5)).met
    assert not identity(round_of(reference=5)).met
    assert not identity().met


def test_identity_adds_up_every_engine():
    assert rounds.identity([Tally(same=1, differ=2), Tally(same=1)]) == 50


def test_identity_names_the_full_round_and_the_rechecks_since():
    every = [round_of(same=9), round_of("r2", same=9), round_of("r3", differ=1, crashing=("7",))]
    failures = [("csv", "7")]
    assert identity(*every) == criteria.IdentityResult(99.5, every[1], 100, every[2:], failures)
    assert identity(*every, min_cases=10) == criteria.IdentityResult(99.5, None, None, every, failures)


def test_each_round_engine_and_finding_has_its_own_sighting():
    tally = Tally(differing=("7",))
    both = round_of().model_copy(update={"engines": {"csv": tally, "dot": tally}})
    file = FindingFile(targets=("all",), seeds=("7",))
    index = rounds.RoundIndex([both, both.model_copy(update={"name": "r2"})], [file])
    seen = index.sightings("a", file) + index.sightings("b", file)
    assert len({each.key for each in seen}) == len({each.signature for each in seen}) == 8
    # Decisions store these keys.
    assert (seen[0].key, seen[0].logged_as) == (f"round-{digest('r1', 'r1', 'a', 'csv', size=8)}", "csv")


def test_a_difference_with_no_seeds_passes_once_other_findings_have_every_differing_seed():
    each = round_of(same=1, differing=("7",))
    index = rounds.RoundIndex([each], [FindingFile(targets=("csv",), seeds=("7",))])
    assert index.passes(each, FindingFile(kind="difference", targets=("csv",)))


def test_a_recheck_does_not_prove_identity():
    full = round_of(same=300, differ=50, reference=50)
    recheck = round_of("r2", same=199)
    assert (identity(full, recheck).met, identity(full, recheck).rechecks) == (False, [recheck])
    assert not identity(full, recheck, round_of("r3", same=199)).met
    assert identity(full, round_of("r2", same=200)).met
    assert identity(full, recheck, min_cases=199).met
    assert not identity(recheck, min_cases=200).met


def test_a_round_that_the_references_failures_fill_proves_no_identity():
    full = round_of(same=400)
    assert not identity(full, round_of("r2", same=99, reference=301)).met
    assert identity(full, round_of("r2", same=100, reference=300)).met
    assert identity(round_of(same=397, reference=3), min_cases=400).met


def test_a_crash_of_the_port_fails_identity_until_it_is_covered_or_agrees():
    crashed = round_of(same=999, differ=1, differing=("7",), crashing=("7",))
    assert identity(crashed, round_of("r2", same=1000)).port_failures == [("csv", "7")]
    assert not identity(crashed).met
    assert identity(crashed, round_of("r2", same=1, agreeing=("7",))).met
    assert identity(crashed, files=[FindingFile(targets=("all",), seeds=("7",))]).met
    other = round_of("r2", engine="dot", same=1000, agreeing=("7",))
    assert not identity(crashed, other, files=[FindingFile(targets=("dot",), seeds=("7",))]).met


def test_a_round_in_which_a_seed_differs_has_seen_its_finding():
    every = [round_of(differing=("7", "8")), round_of("r2", 6, differing=("8",))]
    file = FindingFile(targets=("csv",), seeds=("7",))
    (seen,) = rounds.RoundIndex(every, [file]).sightings("bug", file)
    assert (seen.date, seen.target, seen.commit, seen.kind, seen.finding) == (
        on(5),
        "csv",
        commit(5),
        "difference",
        "bug",
    )
    assert seen.is_from_a_round
    assert rounds.uncovered(every[0], [file], {"csv"}) == {"csv": ["8"]}


def test_rounds_are_in_the_order_of_their_import():
    every = [round_of("r10"), round_of("r9"), round_of("a", sequence=2), round_of("early", 1)]
    assert [each.name for each in rounds.in_order(every)] == ["early", "r9", "r10", "a"]


def test_a_finding_has_the_issue_that_was_typed_or_else_first_filed():
    links = [IssueLink(finding=name, number=number) for name, number in (("a", 3), ("a", 5), ("b", 4))]
    typed = {"b": "#9", "c": "https://github.com/A/b/issues/2", "d": "https://github.com/x/y/issues/2"}
    assert issue_numbers(links, typed, "a/b") == {"a": 3, "b": 9, "c": 2}


def test_a_former_name_in_use_is_unknown():
    both = attempt(27, job(result()), job(result(target="table"), name="new"))
    records = Judged([both], [ruling("rename", "csv", to="table")]).records()
    assert missing(records) == [unknowns.NameReused("csv", "table")]


def test_what_is_missing_of_a_workflow_is_owed_until_that_is_ignored():
    lost = [Lost(workflow="trial", first=2, last=2, start=on(3), end=on(4))]
    waiting = [listed(run=99, workflow="trial")]
    unlisted = clean_nights(28).records(lost=lost, listed=waiting)
    assert [type(each) for each in missing(unlisted)] == [unknowns.RunsLost, unknowns.AttemptsUnread]
    assert completeness.unlisted_workflows(unlisted, ()) == ["trial"]
    assert missing(clean_nights(28, ignore_workflows=["trial"]).records(lost=lost, listed=waiting)) == []


def test_the_verdicts_clock_and_findings_are_those_of_its_commit():
    records = clean_nights(28).records([finding(introduced="abcdef1"), finding("other")])
    judged = verdict(records, release=release({("abcdef1",): False}))
    assert ([each.id for each in judged.blocking], judged.criteria[0].stopped_by) == (["other"], 1)
    records = clean_nights(28).records([finding(introduced="abcdef1")])
    assert verdict(records, release=release({("abcdef1",): False})).clock.state == "met"
    assert verdict(records).clock.state == "stopped"


def test_a_difference_with_no_seeds_needs_a_full_round_and_all_stands_for_every_engine():
    every = [round_of(same=100), round_of("r2", same=49), round_of("r3", same=50)]
    file = FindingFile(kind="difference", targets=("all",))
    assert [rounds.RoundIndex(every, []).passes(each, file) for each in every] == [True, False, True]
    assert rounds.RoundIndex(every, [], 49).passes(every[1], file)
