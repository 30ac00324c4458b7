"""Dates, tables, rounds, manifests and folders, as people save them."""

import io
import json
from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from support.records import round_lines

from ledger.dates import AmbiguousDate, parse_date, parse_time
from ledger.errors import LedgerError
from ledger.model.settings import Outcomes
from ledger.sources.files.campaign import read_report
from ledger.sources.files.crashes import read_crash_folder
from ledger.sources.files.manifest import read_manifest
from ledger.sources.files.rounds import read_round
from ledger.sources.files.table import read_table


@given(st.dates(date(1970, 1, 1), date(2199, 1, 1)), st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y"]))
def test_date_is_read_in_any_spelling(day, spelling):
    assert parse_date(day.strftime(spelling)) == day


@given(st.dates(date(1970, 1, 1), date(2199, 1, 1)), st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y"]))
def test_day_and_month_are_never_guessed(day, spelling):
    if day.day <= 12 and day.day != day.month:
        with pytest.raises(AmbiguousDate):
            parse_date(day.strftime(spelling))
    else:
        assert parse_date(day.strftime(spelling)) == day


@pytest.mark.parametrize(
    "text", ["2026-11-02T13:05:00Z", "2 Nov 2026 1:05 PM", "2026/11/02 14:05:00+01:00", "2026-11-02 13:05 UTC"]
)
def test_time_is_read_in_any_spelling(text):
    assert parse_time(text) == datetime(2026, 11, 2, 13, 5, tzinfo=UTC)


@pytest.mark.parametrize("separator", "\t,;|")
def test_table_is_found_under_titles_and_between_blank_rows(separator):
    text = "Results\n\nTarget,Exit Code\n,\ncsv,0\n# A remark\nTarget,Exit Code\njson,1\n".replace(",", separator)
    rows = read_table(text, "t", ["target", "exit_code"])
    assert [(row.line, row.cells["target"], row.cells["exit_code"]) for row in rows] == [
        (5, "csv", "0"),
        (8, "json", "1"),
    ]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "line 1: the header has no column a"),
        ("a,b,b\n", "more than one column b"),
        ("a,b\n1\n", "line 2: 1 cells"),
        ("a,b\n1,2,3\n", "line 2: 3 cells"),
        ("a,b\n<<<<<<< HEAD\n", "line 2: merge-conflict"),
    ],
)
def test_bad_table_is_refused(text, says):
    with pytest.raises(LedgerError, match=says):
        read_table(text, "t", ["a", "b"])


def tally(lines, watched=(), **outcomes):
    return read_round(io.StringIO(lines), "r", Outcomes(**outcomes), watched).engines["dot"]


def test_failures_of_the_port_are_among_the_differences():
    odd = {"svg_diff": [("dot", 1)], "port_crash": [("dot", 2)], "Port Timeout": [("dot", 3)], "c_crash": [("dot", 4)]}
    counted = tally(round_lines(range(6), **odd))
    assert (counted.same, counted.differ, counted.reference) == (2, 3, 1)
    assert (counted.differing, counted.crashing) == (("1", "2", "3"), ("2", "3"))


@pytest.mark.parametrize(
    ("outcomes", "word", "differing", "crashing"),
    [
        ({"differ": ["mismatch", "port_crash"]}, "port_crash", ("0",), ("0",)),
        ({"port_failures": ["segv"]}, "segv", ("0",), ("0",)),
        ({"port_failures": ["segv"]}, "port_timeout", ("0",), ()),
        ({"differ": ["mismatch"], "reference": ["port_timeout"]}, "port_timeout", (), ()),
    ],
)
def test_settings_name_the_ports_failures(outcomes, word, differing, crashing):
    counted = tally(round_lines([0], **{word: [("dot", 0)]}), **outcomes)
    assert (counted.differing, counted.crashing) == (differing, crashing)


def test_a_failure_of_the_port_cannot_also_agree():
    with pytest.raises(ValidationError, match="two lists"):
        Outcomes(same=["ok"], port_failures=["OK"])


def test_seed_agrees_only_if_it_is_watched_and_every_try_agreed():
    flaky = round_lines([1], port_crash=[("dot", 1)]) + round_lines([1], svg_diff=[("dot", 1)])
    counted = tally(round_lines(range(3)) + flaky, watched={"1", "2"})
    assert (counted.agreeing, counted.crashing) == (("2",), ("1",))


def test_manifest_reads_keys_and_lists_as_people_type_them():
    (cause,) = read_manifest(json.dumps([{"Slug": "a", "Title": "A", "seeds": "1, 2", "Upstream C": "yes"}]), "m")
    assert (cause.seeds, cause.waiver) == (["1", "2"], "upstream")


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("{}", "JSON list"),
        ('[\n{"slug": }]', "line 2: not valid JSON"),
        ('[{"slug": "a", "title": "A"},\r\n{"slug": "a", "title": "B"}]', "line 2: the slug 'a' is used twice"),
        ("[" * 100_000, "line 1"),
    ],
    ids=["no list", "broken", "slug twice", "deep"],
)
def test_bad_manifest_is_refused(text, says):
    with pytest.raises(LedgerError, match=says):
        read_manifest(text, "m")


REPORT = "- Commit: `9c1e07b`\n- Worktree: clean\n- **Dirty override:** 0\n- Mode: `execute`\n"


@pytest.mark.parametrize(
    ("text", "says"),
    [(REPORT.replace("Mode", "Mood"), "- Mode:"), (REPORT + "- Worktree: dirty\n", "line 5: a second, different")],
)
def test_campaign_report_is_never_guessed(text, says):
    assert not read_report(REPORT, "r").dirty
    with pytest.raises(LedgerError, match=says):
        read_report(text, "r")


def test_crash_inputs_are_known_by_their_names(tmp_path):
    for name in ("csv/crash-1", "json-oom-2", "yaml-beef.bin", "csv/slow-unit-3", "csv/crash-1.log", ".git/a-beef"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "csv/crash-4").symlink_to(tmp_path / "json-oom-2")
    found = read_crash_folder(tmp_path, None)
    assert [each.target for each in found.inputs] == ["csv", "json", "yaml"]
    assert found.other_files == ["crash-1.log", "slow-unit-3"]
    (tmp_path / "crash-5").touch()
    with pytest.raises(LedgerError, match="--target"):
        read_crash_folder(tmp_path, None)
