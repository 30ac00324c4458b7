"""Rules 5, 6 and 15: which results make a night, and whose night it is."""

import pytest
from support.rules import Judged, attempt, crash, job, nightly, on, result, ruling, settings

from ledger.model.causes import BY_EXIT_STATUS, Cause
from ledger.rules.cadence import cadence, min_seconds
from ledger.rules.readings import crashes_count
from ledger.rules.records import Shortfall
from ledger.rules.rulings import Rulings

CLEAN = result()
UNBUILT = result("not-fuzzed", cause=Cause.DID_NOT_START, seconds=0)
SKIPPED = result("not-fuzzed", cause=Cause.STEP_SKIPPED, seconds=0)


def marks(*results, **keys):
    return Judged(nightly(*results), **keys).marks["csv"]


def lasting(*seconds):
    return [result(seconds=each) for each in seconds]


def test_each_outcome_has_its_mark():
    outcomes = [result(each, seconds=5) for each in ("crash", "interrupted", "not-fuzzed", "unproven")]
    assert marks(CLEAN, *outcomes, None, CLEAN) == "#Xinu.#"


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        ((9, 10), "s#"),
        ((600, 299, 300), "#s#"),
        ((20, 600, 600), "s##"),
        ((300, 600, 600), "###"),
        ((10, 10, 100, 10), "####"),
        ((*[100] * 7, *[900] * 8, 50, 49), "#" * 16 + "s"),
        ((100, 100, 100, 900, 900, 900, 900, 449), "sss####s"),
    ],
)
def test_the_bar_is_half_the_median_of_the_first_seven_and_ten_seconds(seconds, expected):
    assert marks(*lasting(*seconds)) == expected


def test_min_seconds_replaces_the_learned_bar_and_a_targets_own_replaces_that():
    assert marks(*lasting(600, 100, 99), min_seconds=100) == "##s"
    assert marks(*lasting(600, 100, 5), min_seconds=100, targets={"csv": {"min_seconds": 0}}) == "###"
    assert min_seconds(settings(min_seconds=7, targets={"csv": {"every": 2}}), "csv") == 7


def test_a_short_night_says_what_it_was_held_to():
    night = Judged(nightly(*lasting(600, 12))).nights[-1]
    assert night == (on(1), "csv", "s", 1, 1, "fuzz", 12, 300, None, Shortfall.TOO_SHORT, "")


def test_a_crash_that_cut_the_night_short_is_a_gap_and_sets_no_bar():
    assert marks(CLEAN, result("crash", seconds=299), result("crash", seconds=300)) == "#Xx"
    assert marks(result("crash", seconds=9000), CLEAN) == "x#"
    assert marks(result("crash", seconds=20), CLEAN) == "X#"


@pytest.mark.parametrize(("kept", "mark"), [(0, "s"), (1, "s"), (2, "#"), (None, "#")])
def test_an_engine_that_never_kept_a_second_input_earns_nothing(kept, mark):
    assert marks(result(kept=kept)) == mark


@pytest.mark.parametrize(
    ("figure", "usual", "shortfall"),
    [("coverage", 50, Shortfall.COVERAGE_COLLAPSED), ("executions", 1000, Shortfall.EXECUTIONS_COLLAPSED)],
)
def test_a_collapse_earns_nothing_and_never_becomes_the_usual(figure, usual, shortfall):
    def nights(*values):
        return [result(**{figure: value}) for value in values]

    assert marks(*nights(usual, usual, 9)) == "###"
    assert marks(*nights(usual, usual, usual, 10, None)) == "#####"
    assert marks(*nights(usual, usual, usual, *[9] * 9)) == "###" + "s" * 9
    assert marks(*nights(10, 10, usual * 9, 9)) == "####"
    assert marks(*nights(*[usual] * 9, *[10] * 4, 2)) == "#" * 14
    assert marks(*nights(*[usual] * 9, *[10] * 3, 2)) == "#" * 12 + "s"
    assert Judged(nightly(*nights(usual, usual, usual, 9))).nights[-1].shortfall == shortfall


def test_accepting_a_level_gives_its_nights_back_and_guards_the_new_one():
    nights = [result(coverage=value) for value in (1000, 1000, 1000, 100, 100, 100, 100, 100, 10)]
    assert marks(*nights, rulings=[ruling("accept-level", "csv", 5, since=on(4))]) == "###s####s"
    assert marks(*nights, rulings=[ruling("accept-level", "csv", 8, since=on(3))]) == "#" * 9
    assert marks(*nights, rulings=[ruling("accept-level", "csv", 5)]) == "###" + "s" * 6
    assert marks(*nights, rulings=[ruling("accept-level", "json", 5, since=on(3))]) == "###" + "s" * 6


@pytest.mark.parametrize(("clean", "of", "mark"), [(3, 4, "#"), (2, 3, "s"), (6, 8, "#"), (5, 7, "s"), (1, 8, "s")])
def test_three_quarters_of_the_jobs_must_be_clean(clean, of, mark):
    assert marks([CLEAN] * clean + [UNBUILT] * (of - clean)) == mark


def test_jobs_of_one_name_count_one_by_one():
    shards = [job(each, name="shard") for each in (CLEAN, UNBUILT, UNBUILT)]
    assert Judged([attempt(0, *shards)]).nights[0].shortfall == Shortfall.TOO_FEW_JOBS


def test_jobs_of_one_name_that_are_clean_all_count_wherever_they_are_listed():
    shards = [job(each, name="shard") for each in (SKIPPED, UNBUILT, CLEAN, CLEAN, CLEAN)]
    assert Judged([attempt(0, *shards)]).marks == {"csv": "#"}


def test_each_run_of_a_night_needs_its_own_three_quarters():
    def run(number, *results):
        return attempt(0, *(job(each, name=f"{number}-{n}") for n, each in enumerate(results)), run=number)

    assert Judged([run(1, UNBUILT, UNBUILT), run(2, CLEAN)]).marks == {"csv": "#"}
    assert Judged([run(1, CLEAN, CLEAN, UNBUILT), run(2, CLEAN, CLEAN, UNBUILT)]).marks == {"csv": "s"}


def test_a_targets_own_settings_hold_for_its_jobs():
    assert marks(*[[CLEAN, CLEAN, CLEAN, UNBUILT]] * 2, targets={"csv": {"max_gap": 1}}) == "#s"
    judged = Judged(nightly(lasting(600, 100)), targets={"csv": {"min_seconds": 200}})
    assert [each.proves for each in judged.results] == [True, False]
    assert judged.nights[0].min_seconds == 200


def test_only_a_clean_result_that_counted_makes_the_usual():
    usual = [result(coverage=1000)] * 3
    crashes = [result("crash", coverage=200)] * 4
    assert marks(*usual, *crashes, result(coverage=199)) == "###xxxxs"
    assert (
        marks(*usual, *[[result(coverage=200), UNBUILT], result(coverage=1000, seconds=1)] * 4, result(coverage=199))[
            -1
        ]
        == "s"
    )


def test_each_night_says_when_it_was_and_why_it_did_not_count():
    figures = [result(coverage=1000)] * 3
    misses = [result(kept=1), result(coverage=1, seconds=5), UNBUILT, result("crash")]
    pushed = attempt(7, job(result("crash")), event="push")
    nights = Judged([*nightly(*figures, *misses), pushed]).nights
    assert [each.night for each in nights] == [on(day) for day in range(8)]
    assert [each.min_seconds for each in nights] == [10, 300, 300, 0, 300, 0, 300, 0]
    assert [(each.shortfall, each.cause) for each in nights[3:6]] == [
        (Shortfall.STUB, None),
        (Shortfall.TOO_SHORT, None),
        (None, Cause.DID_NOT_START),
    ]


def test_a_target_knows_its_jobs_and_its_nights():
    target = Judged(nightly([CLEAN, CLEAN], [UNBUILT])).targets["csv"]
    assert target.jobs == (("w", "job0", on(1)), ("w", "job1", on(0)))
    assert [target.mark(on(day)) for day in (-1, 0, 1, 2)] == [".", "#", "n", "."]


def test_a_later_level_does_not_take_back_the_nights_of_an_earlier_one():
    nights = [result(coverage=value) for value in (1000, 1000, 1000, 100, 100, 100, 10)]
    levels = [ruling("accept-level", "csv", 4, since=on(3)), ruling("accept-level", "csv", 6, since=on(3))]
    assert marks(*nights, rulings=levels) == "#" * 7


def test_a_job_that_is_absent_or_left_out_is_not_among_them():
    assert marks([CLEAN, CLEAN], *[[CLEAN, SKIPPED]] * 5, [CLEAN, None]) == "#" * 7
    assert marks([CLEAN, result("not-fuzzed", cause=Cause.EARLIER_FAILURE)]) == "s"


def test_a_stub_or_a_quick_crash_is_no_clean_job():
    assert marks([CLEAN, result(kept=1)]) == "s"
    assert marks([CLEAN, CLEAN], [CLEAN, result("crash", seconds=5)]) == "#X"
    assert marks([CLEAN] * 3 + [result("crash", seconds=5)]) == "x"


def test_a_rerun_makes_up_for_its_job_and_for_no_other():
    first = attempt(0, job(CLEAN, name="a"), job(UNBUILT, name="b"))
    assert Judged([first, attempt(0, job(CLEAN, name="b"), attempt=2)]).marks == {"csv": "#"}
    assert Judged([first, attempt(0, job(CLEAN, name="a"), attempt=2)]).marks == {"csv": "s"}


def test_a_job_that_stays_dead_spoils_the_night_until_it_is_back():
    limping = [CLEAN, CLEAN, CLEAN, UNBUILT]
    judged = Judged(nightly(*[limping] * 5, [CLEAN] * 4, limping))
    assert judged.marks["csv"] == "###ss##"
    assert (judged.nights[3].shortfall, judged.nights[3].job) == (Shortfall.JOB_DEAD, "job3")
    assert marks(*[limping] * 2, max_gap=1) == "#s"


def test_a_job_with_a_smaller_budget_can_prove_a_fix_unless_settings_set_the_bar():
    def proving(**keys):
        runs = nightly(*[lasting(600, 600, 100)] * 2, lasting(600, 600, 49))
        return [(each.counted, each.proves) for each in Judged(runs, **keys).results if each.job_name == "job2"]

    assert proving() == [(False, True), (False, True), (False, False)]
    assert proving(min_seconds=200) == [(False, False)] * 3


def test_no_result_of_a_spoiled_run_proves_anything():
    assert not any(each.proves or each.counted for each in Judged(nightly([CLEAN, UNBUILT])).results)


@pytest.mark.parametrize("keys", [{"event": "push"}, {"default_branch": False}])
def test_only_the_default_branch_and_the_listed_events_earn_nights(keys):
    assert Judged([attempt(0, job(CLEAN), **keys)]).marks == {}
    assert Judged([attempt(0, job(CLEAN), event="push")], nights_from=["push"]).marks == {"csv": "#"}


def test_a_crash_in_any_run_of_the_default_branch_marks_the_night():
    def with_crash(day, **keys):
        return Judged([*nightly(CLEAN), attempt(day, job(result("crash")), run=99, event="push", **keys)]).marks["csv"]

    assert (with_crash(0), with_crash(1), with_crash(0, default_branch=False)) == ("x", "#X", "#")


@pytest.mark.parametrize(
    ("keys", "counts"),
    [({}, False), ({"branch": "release/1"}, True), ({"on_release": True}, True), ({"event": "log"}, True)],
)
def test_crashes_off_the_default_branch_count_only_where_listed_or_released(keys, counts):
    run = attempt(0, **{"branch": "topic", "default_branch": False} | keys)
    assert crashes_count(run, settings(branches=["release/*"])) is counts


def test_a_target_is_labelled_by_its_latest_proof():
    by_status = result(engine=BY_EXIT_STATUS)
    assert Judged(nightly(CLEAN, by_status, UNBUILT)).targets["csv"].by_exit_status
    assert not Judged(nightly(by_status, CLEAN)).targets["csv"].by_exit_status


def test_a_renamed_target_keeps_its_nights():
    renames = [ruling("rename", "csv", to="table"), ruling("rename", "table", to="grid")]
    assert Judged(nightly(CLEAN, result(target="table"), result(target="grid")), renames).marks == {"grid": "###"}


def test_renames_in_a_circle_rename_nothing():
    rulings = Rulings([ruling("rename", "a", to="b"), ruling("rename", "b", to="a")])
    assert (rulings.name("a"), rulings.name("b")) == ("a", "b")


def test_of_two_rulings_on_a_target_the_later_holds_and_then_the_stricter():
    assert Rulings([ruling("retire", "csv", 2), ruling("restore", "csv", 1)]).retired
    assert not Rulings([ruling("restore", "csv", 1), ruling("retire", "csv", 1)]).retired


def test_nights_while_a_target_was_retired_are_known():
    retired = Rulings([ruling("retire", "csv", 2)])
    restored = Rulings([ruling("restore", "csv", 4, since=on(2))])
    assert [retired.was_retired("csv", on(day)) for day in (2, 3)] == [False, True]
    assert [restored.was_retired("csv", on(day)) for day in (2, 3, 4, 5)] == [False, True, True, False]
    assert not retired.was_retired("json", on(3))


def test_cadence_is_the_targets_own_or_its_strictest_listed_workflows():
    chosen = settings(
        workflows=["w", "weekly"], cadence={"weekly": {"every": 7, "max_gap": 8}}, targets={"slow": {"every": 2}}
    )
    assert cadence(chosen, "csv", ["weekly"]) == cadence(chosen, "csv", ["weekly", "unlisted"]) == (7, 8)
    assert cadence(chosen, "csv", ["weekly", "w"]) == cadence(chosen, "csv", []) == (1, 3)
    assert cadence(chosen, "slow", ["weekly"]) == (2, 8)


# Results whose log names no target.


def guess(outcome="not-fuzzed", named="job", target="guess", **keys):
    return result(outcome, target, named=named, **keys)


def test_a_job_with_no_usable_log_stands_for_its_last_targets():
    loop = job(CLEAN, result(target="json"))
    assert Judged([attempt(0, loop), attempt(1, job(guess()))]).marks == {"csv": "#n", "json": "#n"}
    assert Judged([attempt(0, loop), attempt(1, job(guess(target="json", step="Other")))]).marks == {
        "csv": "#",
        "json": "#n",
    }


def test_a_step_stands_for_its_own_target_and_never_for_one_that_was_heard():
    first = attempt(0, job(result(step="A"), result(target="json", step="B")))
    by_step = attempt(1, job(result(step="A"), guess(step="B")))
    assert Judged([first, by_step, by_step.model_copy(update={"night": on(2)})]).marks == {"csv": "###", "json": "#nn"}
    assert Judged([first, attempt(1, job(result(step="A"), guess(step="C")))]).marks["csv"] == "##"


def test_a_guessed_name_is_a_target_only_while_its_job_runs_and_names_none():
    others = [attempt(day, job(CLEAN, name="other")) for day in range(1, 5)]
    assert "guess" in Judged([attempt(0, job(guess())), *others[:3]]).targets
    assert "guess" not in Judged([attempt(0, job(guess())), *others]).targets
    assert list(Judged(nightly(guess(), CLEAN)).targets) == ["csv"]
    assert not Judged(nightly(guess("crash", "aside"))).targets
    assert not Judged(nightly(guess(named="none"))).results


def test_a_clean_result_that_could_be_any_targets_proves_nothing():
    loop = attempt(0, job(CLEAN, result(target="json")))
    assert Judged([loop, attempt(1, job(guess("clean")))]).marks == {"csv": "#u", "json": "#u"}
    assert Judged(nightly(guess("clean"))).marks == {"guess": "u"}
    assert marks(CLEAN, guess("clean")) == "##"


def test_one_failure_is_one_finding_and_only_a_fuzzing_steps():
    failure = (crash(kind="unexplained"),)
    loop = attempt(0, job(CLEAN, result(target="json")))

    def after(step, crashes):
        failed = attempt(1, job(guess("crash", "none", step=step, crashes=crashes)))
        return [(each.outcome, each.crashes) for each in Judged([loop, failed]).results[2:]]

    assert after("Fuzz", failure) == [("crash", failure), ("not-fuzzed", ())]
    assert after("Upload", failure) == [("not-fuzzed", ())] * 2
    assert after("Upload", (crash(),))[0] == ("crash", (crash(),))


def test_a_report_is_kept_whatever_its_job_is_for():
    assert [each.crashes for each in Judged(nightly(guess("crash", "none", crashes=(crash(),)))).results] == [
        (crash(),)
    ]
    beside = Judged([attempt(0, job(CLEAN, guess("crash", "aside", step="Merge")))])
    assert beside.marks == {"csv": "x"}


def test_a_skipped_matrix_stands_for_its_recent_jobs():
    def after(day):
        skipped = guess(named="none", step="", cause=Cause.EARLIER_FAILURE)
        first = attempt(0, job(CLEAN, name="asan (csv)"), job(result(target="json"), name="other"))
        return Judged([first, attempt(day, job(skipped, name="asan (${{ matrix.target }})"))]).marks

    assert after(35) == {"csv": "#" + "." * 34 + "n", "json": "#"}
    assert after(36) == {"csv": "#", "json": "#"}


def test_packages_that_share_a_targets_name_are_told_apart_from_the_first_night():
    def go(scope):
        return job(result(target="Fuzz", scope=scope), name=scope or "bare")

    both = attempt(1, go("m/a"), go("m/b"))
    assert Judged([attempt(0, go("m/a")), both]).marks == {"a/Fuzz": "##", "b/Fuzz": "#"}
    assert list(Judged([attempt(0, go("x/a"), go("y/a"))]).marks) == ["x/a/Fuzz", "y/a/Fuzz"]
    assert Judged([attempt(0, go("m/a")), attempt(1, go("m/b"))]).marks == {"Fuzz": "##"}
    assert Judged([both, attempt(2, go(""))]).marks["Fuzz"] == "u"


def test_a_package_is_known_by_its_last_part_and_by_every_run():
    def go(day, *scopes):
        return attempt(day, *(job(result(target="Fuzz", scope=f"host/m/{each}"), name=each) for each in scopes))

    assert list(Judged([go(0, "a", "b"), go(1, "b", "c")]).marks) == ["a/Fuzz", "b/Fuzz", "c/Fuzz"]


def test_a_guess_narrows_a_steps_targets_to_those_of_its_name():
    scoped = [result(target="Fuzz", scope=scope) for scope in ("x/a", "y/a")]
    judged = Judged([attempt(0, job(CLEAN, *scoped)), attempt(1, job(guess(target="Fuzz")))])
    assert judged.marks == {"csv": "#", "x/a/Fuzz": "#n", "y/a/Fuzz": "#n"}


def test_a_clean_step_with_no_name_counts_only_for_the_target_of_that_step():
    first = attempt(0, job(result(step="A"), result(target="json", step="B")))
    assert Judged([first, attempt(1, job(guess("clean", step="B")))]).marks == {"csv": "#", "json": "##"}
    unclear = Judged([first, attempt(1, job(guess("clean", step="C")))]).nights[-1]
    assert (unclear.mark, unclear.shortfall) == ("u", Shortfall.TARGET_UNCLEAR)


def test_a_further_clean_step_with_no_name_earns_nothing_for_a_target_that_was_heard():
    assert Judged([attempt(0, job(UNBUILT, guess("clean", step="Other")))]).marks["csv"] == "n"


def test_a_report_beside_the_fuzzing_marks_one_target():
    loop = job(CLEAN, result(target="json"), guess("crash", "aside", step="Merge"))
    assert [each.target for each in Judged([attempt(0, loop)]).results] == ["csv", "json", "csv"]


def test_a_skipped_matrix_takes_the_names_of_its_jobs_and_only_a_whole_job_is_one():
    first = attempt(0, job(result(target="json"), name="other"), job(CLEAN, name="asan (csv)"))

    def after(**keys):
        tonight = attempt(1, job(name="other"), job(guess(**keys), name="asan"))
        return [(each.job_name, each.target, each.crashes) for each in Judged([first, tonight]).results[2:]]

    assert after(named="none", step="") == [("asan (csv)", "csv", ())]
    assert after(step="") == [("asan", "guess", ())]


def test_a_target_that_a_log_named_stays_though_another_job_only_guesses_it():
    guessed = attempt(1, job(guess(target="csv"), name="new"))
    assert "csv" in Judged([*nightly(CLEAN), guessed, attempt(9, job(result(target="json")))]).targets


def test_a_guessed_target_lapses_by_its_own_cadence_and_only_by_nights_with_jobs():
    first = attempt(0, job(guess()))
    other = job(CLEAN, name="other")
    assert "guess" in Judged([first, attempt(9), attempt(10, other, event="push")]).targets
    assert "guess" in Judged([first, attempt(9, other)], targets={"guess": {"every": 7}}).targets


def test_a_night_names_the_job_that_spoiled_it_and_that_jobs_own_fault():
    night = Judged(nightly([CLEAN, UNBUILT])).nights[0]
    assert (night.shortfall, night.job) == (Shortfall.TOO_FEW_JOBS, "job1")
    usual = result(coverage=900)
    night = Judged(nightly(*[[usual, usual]] * 3, [usual, result(coverage=9)])).nights[3]
    assert (night.shortfall, night.job) == (Shortfall.COVERAGE_COLLAPSED, "job1")


def test_a_former_name_is_in_use_while_one_run_fuzzes_it_beside_the_new_one():
    def in_use(*attempts):
        return Judged(attempts, [ruling("rename", "csv", to="table")]).targets["table"].former_name_in_use

    table = result(target="table")
    both = attempt(1, job(CLEAN), job(table, name="new"))
    assert in_use(both) == "csv"
    assert in_use(both, attempt(2, job(table))) == ""
    assert in_use(attempt(1, job(CLEAN)), attempt(1, job(table), run=9)) == ""
