"""Rule 20: steps that do real work and could not be read, and the tables that are printed for them."""

import tomllib

import pytest
from support.attempts import read_night
from support.history import job
from support.world import Job, Step

from ledger.model.causes import Cause
from ledger.model.evidence import UnreadStep
from ledger.output.unreadable import settings_table, unreadable_lines


@pytest.mark.parametrize(
    "step",
    [
        Step("Long mutation rounds", script="python3 - <<PY\npass\nPY", seconds=400),
        Step("Compare", script="./tools/compare", seconds=600),
        Step("Compare", script="./tools/compare", seconds=20, result="failure"),
        Step("Check the invariants", seconds=900),
        Step("Build", script="cmake --build b && ctest", seconds=900),
        Step("Run the store fuzzer", script="./run.sh", seconds=900),
        Step("Cache", script="./out/cache_fuzzer --minutes 15", seconds=900),
        Step("Run mkdir out", script="mkdir out\n./tools/merge-sweep", seconds=90),
        Step("Seeds", script="gotestsum -- ./compare", seconds=30),
        Step("Fuzz", script="./fuzz.sh", seconds=1),
        Step("In a VM", script="some/vm-action@v1", seconds=900, inputs={}),
    ],
    ids=lambda step: step.name,
)
def test_real_work_is_named_and_is_no_target(step):
    read = read_night(job("csv"), Job("other", [step]))
    assert ([each.step for each in read.unread], read.outcomes) == ([step.name], {"csv": "clean"})


@pytest.mark.parametrize(
    "step",
    [
        Step("Run ./ci/build-fuzzers.sh", script="./ci/build-fuzzers.sh", seconds=900),
        Step("Everything", script="./ci/install-deps.sh\nmake -j8", seconds=900),
        Step("Fuzz coverage", script="cargo fuzz coverage csv", seconds=900),
        Step("Coverage", script="cargo test", seconds=900),
        Step("Lint", script="cargo clippy", seconds=200, result="failure"),
        Step("Corpus", script="actions/cache@v5", seconds=200, inputs={}),
        Step("Rust", script="dtolnay/rust-toolchain@nightly", seconds=200, inputs={}),
        Step("Check the fuzz cache", script="./ci/fuzz-cache-check.sh"),
        Step("Reproduce the crash", script="cargo fuzz run csv crash-1 > log"),
        Step("Generate the seed corpus", seconds=900),
        Step("Run make fuzz-coverage", script="make fuzz-coverage", seconds=900),
        Step("Go", script="python3 ci/build_fuzzers.py", seconds=900),
        Step("Targets", script="python3 ci/list_fuzz_targets.py"),
        Step(
            "Smoke test", "INFO: Seed: 1\n#9\tINITED cov: 9\nDone 9 runs in 0 second(s)\n", "./csv -runs=9", seconds=30
        ),
        Step("Say hello", seconds=5),
    ],
    ids=lambda step: step.name,
)
def test_chores_cost_nothing(step):
    read = read_night(job("csv"), Job("other", [step]))
    assert (read.unread, read.outcomes, len(read.requests)) == ([], {"csv": "clean"}, 2)


def shards(day):
    title = f"Compare seeds {day}000 to {day}999 on 2031-03-{day}"
    return [Job(f"differential (address, {number})", [Step(title, seconds=600)]) for number in range(3)]


def test_one_table_serves_every_shard_and_holds_tomorrow():
    steps = [("fuzz.yml", step) for step in read_night(*shards(11)).unread]
    (table,) = (line for line in unreadable_lines(steps) if line.startswith("[[fuzzer]]"))
    tomorrow = read_night(*shards(12), settings=table)
    assert (tomorrow.unread, [result.outcome for result in tomorrow.results]) == ([], ["clean"] * 3)
    assert tomorrow.outcomes == {"differential": "clean"}


def test_workflow_says_which_words_vary():
    workflow = "jobs:\n  other:\n    steps:\n      - name: Soak ${{ matrix.mode }} on ${{ needs.pick.outputs.set }}\n"
    (unread,) = read_night(Job("other", [Step("Soak fast on novels", seconds=99)]), workflow=workflow).unread
    assert unread.step == "Soak fast on *"


def test_wildcard_takes_in_no_step_that_was_read():
    (unread,) = read_night(job("csv", name="fuzz (1)"), Job("fuzz (2)", [Step("Fuzz", seconds=600)])).unread
    assert unread.job == "fuzz (2)"


@pytest.mark.parametrize(
    ("good", "bad"),
    [("findings: 0", "findings: 2"), ("900 cases, no mismatches", "3 mismatches"), ("12 passing", "1 failing")],
)
def test_table_for_a_hidden_status_has_patterns_from_the_tally(good, bad):
    def night(line, settings):
        return read_night(Job("soak", [Step("Soak", f"{line}\n", "./soak | tee log", seconds=99)]), settings=settings)

    by_hand = '[[fuzzer]]\njob = "soak"\nstep = "Soak"\ntarget = "mine"\n'
    (unread,) = night(good, by_hand).unread
    pasted = by_hand + settings_table(unread)
    assert (night(good, pasted).outcomes, night(bad, pasted).crashes) == ({"mine": "clean"}, [("mine", "crash")])


def test_any_title_survives_as_toml():
    title = 'a "b" \\ \x1b[2J \x7f \u202e \U0001f41b'
    table = settings_table(UnreadStep(job=title, step=title, target="t", cause=Cause.NO_ENGINE, clean=""))
    assert tomllib.loads(table)["fuzzer"] == [{"job": title, "step": title, "target": "t"}]
    assert table.replace("\n", "").isprintable()
