"""The readers and the grouping, on the logs in this folder."""

import io
import itertools
import json
import random
from collections import defaultdict
from pathlib import Path

import pytest
from support.history import History, clean, crashed, started
from support.world import Job, Step

from ledger.logs import scan
from ledger.logs.signature import fingerprint, template
from ledger.logs.standalone import read_standalone
from ledger.model.causes import Cause

LOGS = Path(__file__).parent


def cases(path):
    return [json.loads(line) for line in (LOGS / path).read_text().splitlines()]


def read(content):
    return read_standalone(io.BytesIO(content if isinstance(content, bytes) else content.encode()))


def summary(log):
    return log.reading.outcome, [[crash.kind, crash.title] for crash, _ in log.crashes]


WIDGET = cases("widget/truth.jsonl")


def test_outcome_of_every_real_log():
    wrong = {
        case["file"]
        for case in WIDGET
        if read((LOGS / "widget" / case["file"]).read_bytes()).reading.outcome != case["outcome"]
    }
    # Go prints the same after SIGINT as after a full run. In CI, the step's failure tells them apart.
    assert wrong == {"007.log"}


@pytest.mark.parametrize("case", cases("engines/expected.jsonl"), ids=lambda case: case["file"])
def test_engine(case):
    outcome, crashes = summary(read((LOGS / "engines" / case["file"]).read_bytes()))
    assert (outcome, [list(each) for each in dict.fromkeys(map(tuple, crashes))]) == (case["outcome"], case["crashes"])


def test_grouping_of_the_real_logs_through_sync(project):
    right = claimed = true = hidden = found = 0
    for engine in sorted({case["engine"] for case in WIDGET}):
        own = [case for case in WIDGET if case["engine"] == engine]
        history = History(len(own), targets=(), private=True)
        by_run = {run.id: case for run, case in zip(history.nights.values(), own, strict=True)}
        for run in history.nights.values():
            case = by_run[run.id]
            output = (LOGS / "widget" / case["file"]).read_text(errors="replace")
            step = Step("Fuzz", output, case["command"], "failure" if case["exit_code"] else "success", 30)
            run.attempts = [[Job(f"fuzz {case['target'] or 'all'}", [step])]]
        findings = [each for each in project(history).synced()["findings"] if each["kind"] != "unexplained"]
        crashing = {run for each in findings for run in each["runs"]}
        assert crashing == {run for run, case in by_run.items() if case["outcome"] == "crash"}
        found += len(crashing)
        single = {run: case["bugs"][0] for run, case in by_run.items() if len(case["bugs"]) == 1}
        true += sum(a == b for a, b in itertools.combinations(single.values(), 2))
        for bugs in ([single[run] for run in each["runs"] if run in single] for each in findings):
            pairs = [a == b for a, b in itertools.combinations(bugs, 2)]
            right, claimed, hidden = right + sum(pairs), claimed + len(pairs), hidden + max(len(set(bugs)) - 1, 0)
    print(f"crashes {found}, pairwise F1 {2 * right / (claimed + true):.3f}, bugs hidden {hidden}")
    assert (found, hidden) == (117, 0)
    assert 2 * right / (claimed + true) >= 0.9


def signatures(content):
    return [fingerprint(crash, "t", "c", "", "x").signature for crash, _ in read(content).crashes]


def test_grouping_does_not_key_on_the_programs_names():
    groups = defaultdict(set)
    for case in (case for case in WIDGET if case["outcome"] == "crash"):
        content = (LOGS / "widget" / case["file"]).read_bytes()
        renamed = content.replace(b"widget", b"sprocket").replace(b"decode", b"ingest").replace(b"frame.cc", b"unit.cc")
        for before, after in zip(signatures(content), signatures(renamed), strict=True):
            groups[before].add(after)
    assert all(len(after) == 1 for after in groups.values())
    assert len(set.union(*groups.values())) == len(groups)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("bad tag 'a' at 3", "bad tag 'it\\'s \"x\"' at 0x1f", True),
        ("unknown key: abc", "unknown key: d e f", True),
        (
            "called `Result::unwrap()` on an `Err` value: Bad(1)",
            "called `Result::unwrap()` on an `Err` value: Bad(2)",
            True,
        ),
        (
            "called `Result::unwrap()` on an `Err` value: Bad(1)",
            "called `Result::unwrap()` on an `Err` value: Utf8Error",
            False,
        ),
        ("parse failed: bad header", "parse failed: bad trailer", False),
        ("got [1 2 3], want []", "got [], want [7]", True),
        ("attempt to add with overflow", "attempt to subtract with overflow", False),
        ("assertion failed: a < b", "assertion failed: b < c", False),
        ("runtime error: index out of range [3]", "runtime error: slice bounds out of range [:3]", False),
    ],
)
def test_message_keeps_the_authors_words_and_loses_the_inputs(one, other, same):
    assert (template(one) == template(other)) is same


@pytest.mark.parametrize(
    "change",
    [
        lambda log: log.replace(b"\n", b"\r\n"),
        lambda log: b"\xef\xbb\xbf" + log,
        lambda log: b"".join(b"2026-11-02T03:17:05.1234567Z " + line for line in log.splitlines(keepends=True)),
        lambda log: b"".join(
            b"job\tstep\t2026-11-02T03:17:05.1234567Z " + line for line in log.splitlines(keepends=True)
        ),
        lambda log: log.replace(b"\n==", b"\n\x1b[1m\x1b[31m==").replace(b"\nSUMMARY", b"\x1b[0m\nSUMMARY"),
        lambda log: b"\xff\xfe\x00junk\n" + b"x" * 700_000 + b"\n" + log,
    ],
    ids=["crlf", "bom", "timestamps", "gh-columns", "colour", "junk-first"],
)
def test_how_a_log_was_saved_makes_no_difference(change):
    for case in WIDGET[::4]:
        content = (LOGS / "widget" / case["file"]).read_bytes()
        assert summary(read(change(content))) == summary(read(content)), case["file"]


def test_where_chunks_end_makes_no_difference(monkeypatch):
    logs = [
        b"noise\n" * 23_000 + (LOGS / "widget" / case["file"]).read_bytes() + b"noise\n" * 30_000
        for case in WIDGET[::6]
    ]
    whole = [summary(read(log)) for log in logs]
    monkeypatch.setattr(scan, "CHUNK", 1500)
    assert [summary(read(log)) for log in logs] == whole


def test_log_cut_before_its_closing_line_is_never_clean():
    whole = clean("csv").encode()
    assert {read(whole[:length]).reading.outcome for length in range(len(whole) - 1)} == {"unproven", "interrupted"}


def test_junk_is_never_clean():
    noise = random.Random(1).randbytes(2_000_000)
    for junk in (noise, b"", b"\0" * 100, started().encode() + b"a" * 10_000_000, b"Done 5 runs in " * 700_000):
        assert read(junk).reading.outcome in ("unproven", "interrupted")


def test_crash_after_a_ten_megabyte_line_is_found():
    assert read(b"a" * 10_000_000 + crashed().encode().partition(b"\n==7")[2]).reading.outcome == "crash"


def test_log_over_the_limit_is_not_clean(monkeypatch):
    monkeypatch.setattr(scan, "MAX_LOG_BYTES", 100)
    assert read(clean()).reading.cause == Cause.LOG_TOO_LARGE
