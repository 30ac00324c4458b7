"""What counts as a badly fuzzed target, and what is only noise."""

import random
from datetime import date, timedelta

import pytest

from ledger.model.causes import Cause
from ledger.rules.health import Problem, Sample, Unit, problems
from ledger.rules.records import Shortfall

FIRST = date(2026, 3, 1)


def night(number):
    return FIRST + timedelta(days=number)


def sample(number, loaded=None, start=None, gain=4, speed=2000, **changes):
    """A night of a corpus that grows by `gain` inputs, each with a new edge."""
    loaded = 400 + 4 * number if loaded is None else loaded
    start = 900 + 4 * number if start is None else start
    figures = 600, speed * 600, start + gain, start, loaded, loaded + gain
    return Sample(night(number), "fuzz.yml", "fuzz", f"c{number}", "clean", None, None, *figures)._replace(**changes)


def found(samples, crashes=None, accepted=None):
    return {each.code: (each.since - FIRST).days for each in problems("csv", samples, crashes or {}, accepted)}


def changed_from(first, make, last=20):
    return [sample(number) if number < first else make(number) for number in range(last)]


def crash(number):
    return sample(number, outcome="crash", seconds=9)


BAD_NIGHTS = {
    "corpus-lost": lambda number: sample(number, 3 + 40 * (number - 14), 300 + 40 * (number - 14), gain=40),
    "coverage-fell": lambda number: sample(number, start=500 + 4 * number),
    "slowed": lambda number: sample(number, speed=300),
    "stub": lambda number: sample(number, start=2, gain=0, kept=1, shortfall=Shortfall.STUB),
    "blocked": crash,
    "job-failing": lambda number: sample(number, outcome="not-fuzzed", cause=Cause.DID_NOT_START),
}
ONE_BUG = {night(number): {"csv-1"} for number in range(20)}


@pytest.mark.parametrize("code", BAD_NIGHTS)
def test_problem_has_its_first_night_and_its_commits(code):
    (problem,) = problems("csv", changed_from(14, BAD_NIGHTS[code]), ONE_BUG, None)
    assert (problem.code, problem.since, problem.last_good, problem.first_bad) == (code, night(14), "c13", "c14")


@pytest.mark.parametrize("code", BAD_NIGHTS)
def test_problem_that_is_over_is_not_reported(code):
    assert found([*changed_from(14, BAD_NIGHTS[code]), sample(20), sample(21)], ONE_BUG) == {}


@pytest.mark.parametrize("code", ["coverage-fell", "slowed", "blocked", "job-failing"])
def test_two_bad_nights_may_be_chance(code):
    assert found(changed_from(18, BAD_NIGHTS[code]), ONE_BUG) == {}


def test_fall_that_costs_nights_is_told_at_once_and_however_old():
    def collapsed(number):
        return sample(number, start=20, gain=0, shortfall=Shortfall.COVERAGE_COLLAPSED)

    assert found(changed_from(19, collapsed)) == {"coverage-fell": 19}
    assert found(changed_from(0, collapsed)) == {"coverage-fell": 0}


@pytest.mark.parametrize("seed", range(30))
def test_noise_growth_minimising_and_the_odd_failure_raise_nothing(seed):
    chance = random.Random(seed)
    samples = []
    loaded, start = 50, 300
    for number in range(60):
        gain = chance.choice([0, 0, 3, 40])
        samples.append(sample(number, loaded, start, gain, int(2000 * chance.uniform(0.55, 1.4))))
        loaded += gain
        start += gain
        if chance.random() < 0.1:
            loaded = max(loaded // 3, 20)
        if number % 9 == 0:
            samples[-1] = samples[-1]._replace(outcome="interrupted")
        assert found(samples) == {}


def test_corpus_that_is_never_kept_with_or_without_coverage_figures():
    forgetful = [sample(number, 3, 100, gain=300) for number in range(5)]
    assert found(forgetful) == {"corpus-not-kept": 0}
    assert found([each._replace(coverage=None, start_coverage=None) for each in forgetful]) == {"corpus-not-kept": 0}
    assert found(forgetful[:3]) == {}


def test_cache_that_broke_is_both_lost_and_not_kept():
    samples = changed_from(14, lambda number: sample(number, 3, 100, gain=750))
    assert found(samples) == {"corpus-lost": 14, "corpus-not-kept": 14}


def test_crashes_that_differ_or_come_late_do_not_block():
    assert found(changed_from(14, crash), {night(number): {f"csv-{number}"} for number in range(20)}) == {}
    assert found(changed_from(14, lambda number: sample(number, outcome="crash", seconds=590)), ONE_BUG) == {}


def test_accepted_level_is_the_usual_one_and_can_fall_again():
    samples = changed_from(14, BAD_NIGHTS["coverage-fell"])
    assert found(samples, accepted=night(19)) == {}
    samples += [sample(number, start=200) for number in range(20, 23)]
    assert found(samples, accepted=night(19)) == {"coverage-fell": 20}


def test_jobs_are_judged_apart_and_only_while_they_run():
    def with_sibling(make, last=20):
        sibling = [each._replace(job="msan") for each in changed_from(14, make, last)]
        return sorted([*changed_from(20, sample), *sibling], key=lambda each: each.night)

    slow = [sample(number, speed=50, job="msan") for number in range(14, 20)]
    assert found(sorted([*changed_from(20, sample), *slow], key=lambda each: each.night)) == {}
    assert found(with_sibling(BAD_NIGHTS["job-failing"])) == {"job-failing": 14}
    assert found(with_sibling(BAD_NIGHTS["job-failing"], last=19)) == {}
    assert found(with_sibling(lambda number: sample(number, outcome="not-fuzzed", cause=Cause.JOB_SKIPPED))) == {}


@pytest.mark.parametrize(
    ("code", "unit", "before", "after", "more"),
    [
        ("corpus-lost", Unit.INPUTS, 452, 3, {}),
        ("coverage-fell", Unit.COVERAGE, 944, 570, {}),
        ("slowed", Unit.SPEED, 2000, 300, {}),
        ("stub", Unit.INPUTS, 444, 1, {}),
        ("blocked", Unit.SECONDS, 600, 9, {"finding": "csv-1"}),
        ("job-failing", Unit.SECONDS, 600, 600, {"cause": Cause.DID_NOT_START}),
    ],
)
def test_problem_has_its_figures_before_and_after(code, unit, before, after, more):
    expected = Problem(code, "csv", ("fuzz",), night(14), unit, before, after, "c13", "c14", False, **more)
    assert problems("csv", changed_from(14, BAD_NIGHTS[code]), ONE_BUG, None) == [expected]


@pytest.mark.parametrize("code", ["stub", "blocked", "job-failing"])
def test_problem_as_old_as_the_samples_has_nothing_before_it(code):
    (problem,) = problems("csv", changed_from(0, BAD_NIGHTS[code]), ONE_BUG, None)
    assert (problem.before, problem.last_good, problem.may_be_older) == (None, None, True)


@pytest.mark.parametrize("code", ["coverage-fell", "slowed", "blocked", "job-failing"])
def test_three_bad_nights_are_a_problem(code):
    assert found(changed_from(17, BAD_NIGHTS[code]), ONE_BUG) == {code: 17}


def test_corpus_that_is_not_kept_compares_the_last_end_with_the_last_start():
    def figures(samples):
        (problem,) = problems("csv", samples, {}, None)
        return problem.unit, problem.before, problem.after

    forgetful = [sample(number, 3 + number, 100 + number, gain=300) for number in range(5)]
    assert figures(forgetful) == (Unit.COVERAGE, 403, 104)
    assert figures([each._replace(start_coverage=None) for each in forgetful]) == (Unit.INPUTS, 306, 7)


@pytest.mark.parametrize(
    ("loaded", "is_lost"),
    [
        ((10, 5), True),
        ((9, 1), False),
        ((100, 51), False),
        ((100, 5, 79), True),
        ((100, 5, 80), False),
        ((100, None, 5), False),
    ],
)
def test_without_coverage_a_corpus_is_lost_from_half_its_size_until_it_has_four_fifths(loaded, is_lost):
    unmeasured = {"coverage": None, "start_coverage": None, "kept": None}
    samples = [sample(number, **unmeasured)._replace(loaded=count) for number, count in enumerate(loaded)]
    assert found(samples) == ({"corpus-lost": 1} if is_lost else {})


@pytest.mark.parametrize(("start", "is_lost"), [(949, True), (950, False)])
def test_a_small_corpus_with_the_old_coverage_is_not_lost(start, is_lost):
    full = sample(0, 400, 1000)
    assert bool(found([full, sample(1, 20, start)])) is is_lost
    assert bool(found([full, sample(1, 3, 100), sample(2, 20, start)])) is is_lost


def test_a_clean_rerun_stands_for_its_night_in_either_order():
    failed = changed_from(14, BAD_NIGHTS["job-failing"])
    clean = changed_from(20, sample)
    for attempts in (failed + clean, clean + failed):
        assert found(sorted(attempts, key=lambda each: each.night)) == {}


def test_one_problem_of_two_jobs_dates_from_the_first():
    late = changed_from(16, BAD_NIGHTS["slowed"])
    early = [each._replace(job="msan") for each in changed_from(14, BAD_NIGHTS["slowed"])]
    (problem,) = problems("csv", sorted(late + early, key=lambda each: each.night), {}, None)
    assert (problem.since, problem.jobs) == (night(14), ("fuzz", "msan"))
