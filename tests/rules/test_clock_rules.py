"""Rules 15 to 18, and why the clock is not moving."""

from hypothesis import given, settings
from hypothesis import strategies as st
from support.rules import Judged, attempt, clean_nights, finding, job, nightly, on, result, ruling

from ledger.rules.clock import Clock, Count, read_clock
from ledger.rules.clock_events import Event, events
from ledger.rules.stalls import Stall, Stalled, stalls

RESULTS = {"#": {}, "n": {"outcome": "not-fuzzed"}, "x": {"outcome": "crash"}, "X": {"outcome": "crash", "seconds": 1}}
NIGHTS = st.lists(st.sampled_from(["#", "#", "#####", "n", ".", "...", "x", "X"]), max_size=25).map("".join)


def records(marks, rulings=(), **keys):
    """`marks` are by target. One that starts with blanks begins later."""
    attempts = []
    for day in range(max(map(len, marks.values()))):
        tonight = {name: own[day] for name, own in marks.items() if own[day : day + 1] in RESULTS}
        jobs = [job(result(target=name, **RESULTS[mark]), name=name) for name, mark in tonight.items()]
        attempts.append(attempt(day, *jobs))
    return Judged(attempts, rulings, **keys).records()


def fixed(day, found=0, name="bug"):
    return finding(name, state="fixed", found=on(found), fixed=on(day))


def naive(marks, today, every, max_gap):
    """The covered nights that count, found by walking one night at a time."""
    counted = []
    gap = 0
    for night in range(today + 1):
        if {"#", "x"} & set(marks[max(night - every + 1, 0) : night + 1]):
            counted.append(night)
            gap = 0
        elif night < today:
            gap += 1
            if gap > max_gap:
                counted = []
    return counted


@settings(max_examples=150)
@given(NIGHTS, NIGHTS, st.integers(-1, 5), st.integers(1, 7), st.integers(0, 7))
def test_clock_agrees_with_a_night_by_night_model(a, b, later, every, max_gap):
    marks = {"a": "#" + a, "b": "n" + b}
    today = max(map(len, marks.values())) + later
    clock = read_clock(records(marks, weeks=2, every=every, max_gap=max_gap), [], on(today))
    counted = [naive(own, today, every, max_gap) for own in marks.values()]
    padded = [own.ljust(today + 1, ".") for own in marks.values()]
    hopeful = [own[:today] + ("X" if own[today] == "X" else "#") + "#" * 15 for own in padded]
    assert [count.nights for count in clock.targets.values()] == list(map(len, counted))
    assert clock.nights == min(map(len, counted))
    assert clock.since == (on(max(own[0] for own in counted)) if all(counted) else None)
    if "X" not in (own[today] for own in padded):
        assert clock.earliest == on(1 + max(naive(own, today + 15, every, max_gap)[13] for own in hopeful))
    assert clock.state == ("waiting" if not all(counted) else "met" if clock.earliest <= on(today) else "running")


def test_a_crash_today_leaves_today_no_chance():
    assert read_clock(records({"a": "##X"}, weeks=1), [], on(2)).earliest == on(8)
    assert read_clock(records({"a": "##n"}, weeks=1), [], on(2)).earliest == on(7)


@given(NIGHTS, st.sampled_from(["open", "verifying", "regressed"]))
def test_no_nights_meet_the_clock_while_a_finding_blocks(nights, state):
    clock = read_clock(records({"a": nights + "#" * 30}), [fixed(0), finding(state=state)], on(len(nights) + 30))
    assert (clock.state, clock.nights, clock.earliest, clock.required) == ("stopped", 0, None, 28)


def test_the_latest_fix_restarts_every_target_and_a_waiver_does_not():
    history = records({"a": "#" * 10, "b": "#" * 10})
    clock = read_clock(history, [fixed(6), fixed(3), finding(state="wontfix")], on(10))
    assert (clock.nights, clock.since, clock.earliest) == (4, on(6), on(34))


def test_a_retired_target_does_not_count_and_a_restored_one_starts_again():
    marks = {"a": "#" * 6, "b": "#" * 6, "c": "n"}
    clock = read_clock(records(marks, [ruling("retire", "c"), ruling("restore", "b", 3)]), [], on(6))
    assert {name: count.nights for name, count in clock.targets.items()} == {"a": 6, "b": 2}
    assert clock.behind == ["b"]


def test_each_target_counts_by_its_own_cadence():
    clock = read_clock(records({"a": "#", "b": "#"}, targets={"a": {"every": 7}}), [], on(6))
    assert {name: count.nights for name, count in clock.targets.items()} == {"a": 7, "b": 0}
    assert (clock.required, clock.targets["b"].since) == (28, None)


def test_with_no_target_the_clock_waits_and_a_stopped_one_keeps_its_targets():
    assert read_clock(clean_nights(0).records(), [], on(30)) == Clock("waiting", 28, {})
    assert read_clock(records({"a": "##"}), [finding()], on(2)).targets == {"a": Count()}


def test_a_night_after_today_does_not_count():
    assert read_clock(records({"a": "###"}), [fixed(2)], on(1)).nights == 0


def test_the_present_gap_is_known():
    assert [read_clock(records({"a": "##"}), [], on(day)).targets["a"].gap for day in (1, 2, 3, 9)] == [0, 0, 1, 7]


def test_events_tell_the_story_in_order():
    history = records({"a": "#" * 20, "b": "  ##....." + "#" * 11})
    findings = [fixed(13, 10, "x"), fixed(14, 13, "y"), finding("z", found=on(18)), finding("w", state="upstream")]
    story = [
        Event(on(0), "started"),
        Event(on(2), "joined", ("b",)),
        Event(on(7), "reset", ("b",)),
        Event(on(10), "stopped", ("x", "y")),
        Event(on(14), "restarted", ("x", "y")),
        Event(on(18), "stopped", ("z",)),
    ]
    for most in range(1, 8):
        assert events(history, findings, on(20), most) == story[-most:]


def test_nothing_happens_to_the_count_on_the_day_that_it_stops():
    history = records({"a": "##", "b": "  #"})
    assert events(history, [finding(found=on(2))], on(3), 5) == [
        Event(on(0), "started"),
        Event(on(2), "stopped", ("bug",)),
    ]
    assert events(history, [], on(2), 5) == [Event(on(0), "started"), Event(on(2), "joined", ("b",))]
    assert events(records({"a": "n"}), [], on(1), 5) == []


def test_a_finding_with_no_date_has_no_event():
    assert events(records({"a": "##"}), [finding(found=None)], on(2), 5) == []


def stalled(history, today, findings=()):
    return stalls(history, read_clock(history, findings, on(today)), on(today))


def test_a_clock_that_moves_or_is_stopped_has_no_stall():
    assert stalled(clean_nights(3).records(), 3) == stalled(records({"a": "#x"}), 2) == []
    assert stalled(records({"a": "#n"}), 2, [finding()]) == []
    assert stalled(records({"a": "#" * 7 + "n"}, weeks=1), 8) == []


def test_each_stall_is_told_apart():
    missed = records({"a": "##n", "b": "###"})
    assert stalled(missed, 3) == [Stall(Stalled.MISSED, "a", missed.last_misses["a"])]
    assert stalled(records({"a": "#.#.#"}), 6) == [Stall(Stalled.RUNS_RARELY, "a", interval=2)]
    assert stalled(records({"a": "#.#.#"}, every=2), 6) == []
    assert stalled(records({"a": "#.#.#"}, targets={"a": {"every": 2}}), 6) == []
    assert stalled(records({"a": "###.#.#"}), 8) == [Stall(Stalled.RUNS_RARELY, "a", interval=2)]
    assert stalled(records({"a": "#.#.#"}), 7) == stalled(records({"a": "###"}), 4) == [Stall(Stalled.VANISHED, "a")]
    assert stalled(records({"a": "##", "b": "  ###"}), 5) == [Stall(Stalled.RENAMED, "a", other="b")]
    assert stalled(records({"a": "##", "b": "   ###"}), 6) == [Stall(Stalled.VANISHED, "a")]


def test_fuzzing_that_earns_no_nights_is_pointed_out():
    pushes = [each.model_copy(update={"event": "push"}) for each in nightly(result(), result())]
    assert stalled(Judged(pushes).records(), 2) == [Stall(Stalled.OTHER_EVENT, other="push")]


def test_only_the_commonest_event_that_fuzzes_on_the_default_branch_is_pointed_out():
    def runs(count, *jobs, **keys):
        return [attempt(0, *jobs, **keys)] * count

    fuzz = job(result())
    others = runs(1, fuzz, event="release") + runs(3, event="issues") + runs(3, fuzz, default_branch=False)
    history = Judged(runs(2, fuzz, event="push") + others).records()
    assert stalled(history, 1) == [Stall(Stalled.OTHER_EVENT, other="push")]
