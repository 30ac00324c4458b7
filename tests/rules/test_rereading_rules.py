"""What stands of a job when it is read again with less to go on, or under other settings."""

import pytest
from support.rules import attempt, crash, job, result, settings

from ledger.model.causes import BY_EXIT_STATUS, Cause
from ledger.model.evidence import UnreadStep
from ledger.model.settings import Fuzzer
from ledger.rules.ignoring import without_ignored
from ledger.rules.readings import keep_uploaded, settle

SILENT = result("unproven", engine="", cause=Cause.NO_ENGINE)
UNREAD = UnreadStep(job="fuzz", step="Fuz*", target="csv", cause=Cause.NO_ENGINE)
OTHER_UNREAD = UnreadStep(job="fuzz", step="Compare", target="csv", cause=Cause.NO_ENGINE)


def reading(*results, revision=0, **keys):
    return attempt(0, job(*results, id=1, **keys), revision=revision)


def kept(earlier, now, without_uploads=(1,)):
    return keep_uploaded(earlier, now, without_uploads).jobs[0]


def crashes_after(*readings, tables=()):
    return [each for one in settle(readings, tables).jobs[0].results for each in one.crashes]


@pytest.mark.parametrize("shown", [result(), result("crash", engine="")])
def test_a_step_that_now_shows_nothing_keeps_its_results_and_the_others_are_read_anew(shown):
    other = result(target="json", step="Other")
    earlier = reading(shown, result(target="json", step="Other", seconds=1), result(target="xml", step="Gone"))
    now = reading(SILENT, other, unread_steps=(UNREAD, OTHER_UNREAD))
    assert kept(earlier, now).results == (other, shown)
    assert kept(earlier, now).unread_steps == (OTHER_UNREAD,)
    assert kept(earlier, now, without_uploads=()) == now.jobs[0]


@pytest.mark.parametrize(
    "earlier",
    [
        reading(result(engine=BY_EXIT_STATUS)),
        reading(result("crash", engine="", crashes=(crash(kind="unexplained"),))),
        reading(result(), log="missing"),
    ],
)
def test_what_no_upload_can_have_shown_gives_way(earlier):
    assert kept(earlier, reading(SILENT)).results == (SILENT,)


def test_a_failure_gives_way_only_to_its_log_or_to_a_crash():
    failure = crash(kind="unexplained")
    first = reading(result("crash", engine="", crashes=(failure,)), log="missing")
    assert crashes_after(first, reading(SILENT, log="gone", revision=1)) == [failure]
    assert crashes_after(first, reading(SILENT, revision=1)) == []
    told = result("crash", crashes=(crash("told"),))
    assert crashes_after(first, reading(told, log="gone", revision=1)) == [crash("told")]


@pytest.mark.parametrize("report", [crash(kind="memory"), crash(callers="read")])
def test_a_report_with_no_engine_stands_unless_its_step_is_ignored_and_the_log_was_read_again(report):
    reported = result("crash", engine="", crashes=(report,))
    ignoring = [Fuzzer(job="fuzz", step="Fuzz", ignore=True)]
    assert crashes_after(reading(reported), reading(SILENT, revision=1)) == [report]
    assert crashes_after(reading(reported), reading(SILENT, revision=1), tables=ignoring) == []
    without_logs = (reading(reported, log="gone"), reading(SILENT, log="gone", revision=1))
    assert crashes_after(*without_logs, tables=ignoring) == [report]
    described = [Fuzzer(job="fuzz", step="Fuzz", target="csv")]
    assert crashes_after(reading(reported), reading(SILENT, revision=1), tables=described) == [report]


def test_an_ignored_job_says_nothing_but_a_log_from_elsewhere_does():
    tables = settings(fuzzer=[{"job": "fuzz", "ignore": True}])
    crashed = job(result("crash"), unread_steps=(UNREAD,))
    other = job(result("crash"), name="other")
    ignored, untouched = without_ignored(attempt(0, crashed, other), tables).jobs
    assert (ignored.results, ignored.unread_steps, untouched) == ((), (), other)
    assert without_ignored(attempt(0, crashed, event="log"), tables).jobs == (crashed,)


@pytest.mark.parametrize(
    ("table", "cause", "is_unread"),
    [
        ({"target": "csv"}, Cause.NO_ENGINE, False),
        ({"target": "csv"}, Cause.STATUS_HIDDEN, True),
        ({"ignore": True}, Cause.STATUS_HIDDEN, False),
        ({"ignore": True, "step": "Fuzz"}, Cause.NO_ENGINE, True),
        ({"ignore": True, "job": "other"}, Cause.NO_ENGINE, True),
    ],
)
def test_a_table_for_all_that_an_unread_step_stands_for_settles_it(table, cause, is_unread):
    unread = UNREAD.model_copy(update={"cause": cause})
    tables = settings(fuzzer=[{"job": "fuzz", "step": "Fuz*"} | table])
    (settled,) = without_ignored(reading(SILENT, unread_steps=(unread,)), tables).jobs
    assert (settled.unread_steps, settled.results) == ((unread,) if is_unread else (), (SILENT,))
