"""The records of an attempt and of its crashes keep what the evidence says."""

from dataclasses import asdict

import pytest
from support.rules import Judged, attempt, commit, crash, job, on, result, ruling

from ledger.model.causes import Cause
from ledger.model.evidence import LocalSighting, UnreadStep
from ledger.rules.records import Run, UnreadLog
from ledger.rules.rulings import Rulings
from ledger.rules.runs import local_sighting, sightings_of

RENAME = ruling("rename", "csv", to="table")
CRASH = crash(
    former_signature="old",
    alternatives=("outer",),
    traits=("column:1",),
    has_no_location=True,
    callers="callers",
    line="line",
    input="blob",
)


def run_of_last(*attempts):
    return Judged(attempts).records().runs[-1]


def test_a_run_keeps_the_facts_of_its_attempt():
    unread = job(result("unproven", engine=""), id=7, name="deep", log="missing")
    read = attempt(3, job(result()), unread, attempt=2, awaits_inputs=True, reading="digest", revision=5)
    as_in_the_evidence = read.model_dump(exclude={"jobs", "on_release"})
    derived = {"earns_nights": True, "fuzzed": True, "has_jobs": True, "has_logs": True, "unread_steps": ()}
    derived |= {"cut_short": False, "has_other_refs": False}
    assert run_of_last(read) == Run(**as_in_the_evidence, **derived, unread_logs=(UnreadLog(7, "deep", "missing"),))


@pytest.mark.parametrize(
    ("step", "cause", "is_unread"),
    [("Fuzz*", Cause.FAILED, False), ("Fuzz*", Cause.NO_ENGINE, True), ("Compare", Cause.FAILED, True)],
)
def test_a_step_that_failed_is_not_unread_if_it_has_shown_an_engine_before(step, cause, is_unread):
    unread = UnreadStep(job="fuzz", step=step, target="csv", cause=cause)
    failed = attempt(1, job(unread_steps=(unread,)))
    assert bool(run_of_last(attempt(0, job(result())), failed).unread_steps) is is_unread
    assert run_of_last(failed).unread_steps == (unread,)


@pytest.mark.parametrize(("checked_out", "expected"), [(None, commit(3)), ("abcdef1", "abcdef1")])
def test_a_sighting_in_ci_keeps_its_fingerprint_and_the_commit_that_its_job_checked_out(checked_out, expected):
    crashed = job(result("crash", crashes=(CRASH,)), commit=checked_out)
    (each,) = Judged([attempt(3, crashed, attempt=2)], [RENAME]).results
    (seen,) = sightings_of(each)
    assert asdict(seen).items() >= CRASH.model_dump().items()
    assert (seen.date, seen.target, seen.logged_as, seen.commit, seen.source) == (on(3), "table", "csv", expected, "ci")
    assert (seen.run, seen.attempt, seen.workflow, seen.job, seen.url) == (3, 2, "w", "fuzz", "u3")
    assert (seen.order, seen.on_default_branch) == (crashed.ended.isoformat(), True)


def test_a_local_sighting_stays_with_the_finding_that_it_was_recorded_for():
    local = LocalSighting(source="repro", date=on(3), target="csv", commit=commit(3), finding="bug", crash=CRASH)
    seen = local_sighting(local, Rulings([RENAME]))
    assert (seen.key, seen.date, seen.target, seen.logged_as, seen.commit) == ("k", on(3), "table", "csv", commit(3))
    assert (seen.source, seen.recorded_for, seen.on_default_branch) == ("repro", "bug", False)
