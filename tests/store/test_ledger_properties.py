"""Properties, on seeded random histories, pages and text."""

import io
import tempfile
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from ledger.rules.standing import assess
from support.history import History, crashed
from support.hub import serving
from support.repo import Repo

from ledger.logs.standalone import read_standalone
from ledger.model.decisions import Decision, FindingFile
from ledger.model.evidence import Attempt, Fingerprint, Job, Result
from ledger.model.settings import Settings
from ledger.rules import history, results
from ledger.rules.records import Records
from ledger.store import finding_file

START, DAY = date(2026, 1, 1), timedelta(days=1)
OUTCOMES = {"c": "clean", "n": "not-fuzzed", "w": "crash", "x": "crash"}
WAIVED = FindingFile(kind="panic", targets=("a",), signature="w", decision=(Decision(action="upstream"),))
NIGHTS = st.lists(st.sampled_from(["c", "c", "ccccc", "n", "-", "---", "w"]), max_size=25).map("".join)
TEXT = st.lists(
    st.sampled_from(
        [*"`*_[]()<>{}|\\#!&~$@-+=.:\"' \n\r\t\x1b\u202ea1\u00e9", "```", "<b>", "&amp;", "[//]: # (fuzz-ledger:end)"]
    ),
    max_size=20,
).map("".join)


def attempts(marks):
    """One run a night. A mark is clean, not fuzzed, a waived crash, another crash, or no result."""
    for night in range(max(map(len, marks.values()))):
        jobs = []
        for name, own in marks.items():
            if (mark := own[night : night + 1]) in OUTCOMES:
                crashes = (Fingerprint(key=f"{name}{night}", kind="panic", signature=mark),) if mark in "wx" else ()
                result = Result(target=name, outcome=OUTCOMES[mark], seconds=600, engine="e", crashes=crashes)
                jobs.append(Job(id=len(jobs), name=name, ended=datetime(2026, 1, 1, tzinfo=UTC), results=(result,)))
        yield Attempt(
            workflow="w",
            run=night,
            attempt=1,
            number=night,
            url="",
            event="schedule",
            branch="main",
            commit="a" * 40,
            night=START + night * DAY,
            jobs=tuple(jobs),
        )


def clock_of(marks, today, every=1, max_gap=3):
    chosen = Settings(weeks=2, every=every, max_gap=max_gap)
    settled = results.settle(attempts(marks))
    records = Records(chosen, history.build(settled, results.rows(settled, chosen), chosen), {"waived": WAIVED})
    return assess(records, START + today * DAY).clock


def naive(marks, today, every, max_gap):
    """The covered nights that count, found by walking one night at a time."""
    counted, gap = [], 0
    for night in range(today + 1):
        recent = marks[max(night - every + 1, 0) : night + 1]
        if marks[night : night + 1] == "w":
            continue
        if "c" in recent:
            counted, gap = [*counted, night], 0
        elif "w" not in recent and night < today and (gap := gap + 1) > max_gap:
            counted = []
    return counted


@settings(max_examples=300)
@given(NIGHTS, NIGHTS, st.integers(-1, 5), st.integers(1, 7), st.integers(0, 7))
def test_clock_agrees_with_a_night_by_night_model(a, b, later, every, max_gap):
    marks = {"a": "c" + a, "b": "n" + b}
    today = max(map(len, marks.values())) + later
    clock, counted = (
        clock_of(marks, today, every, max_gap),
        [naive(own, today, every, max_gap) for own in marks.values()],
    )
    hopeful = [own.ljust(today + 1, "-") for own in marks.values()]
    hopeful = [own[:today] + ("w" if own[today] == "w" else "c") + "c" * 14 for own in hopeful]
    earliest = START + (1 + max(naive(own, today + 14, every, max_gap)[13] for own in hopeful)) * DAY
    assert [count.nights for count in clock.targets.values()] == list(map(len, counted))
    assert clock.since == (START + max(own[0] for own in counted) * DAY if all(counted) else None)
    assert clock.earliest == earliest
    assert clock.state == ("waiting" if not all(counted) else "met" if earliest <= START + today * DAY else "running")


@given(NIGHTS, st.integers(0, 200), st.integers(1, 7))
def test_adding_a_crash_never_opens_the_gate(nights, at, every):
    marks = nights + "c" * 15
    at %= len(marks)
    assert clock_of({"a": f"{marks[:at]}x{marks[at + 1 :]}"}, len(marks), every).state == "stopped"


@settings(max_examples=8)
@given(st.lists(st.sampled_from(["clean", "csv", "json", "timeout", "memory"]), min_size=3, max_size=6), st.randoms())
def test_order_and_batching_of_syncs_do_not_matter(nights, random):
    story = History(len(nights))
    for ago, what in enumerate(nights, 1):
        if what != "clean":
            story.crash(ago, *((what, "panic") if what in story.targets else ("csv", what)), function=what)
    with tempfile.TemporaryDirectory() as home, serving(story.world) as hub:
        at_once, piecemeal, runs = (
            Repo.create(Path(home, "a"), hub),
            Repo.create(Path(home, "b"), hub),
            story.world.runs,
        )
        expected = at_once.synced()
        random.shuffle(runs)
        for count in sorted({random.randint(1, len(runs)), random.randint(1, len(runs)), len(runs)}):
            story.world.runs = runs[:count]
            piecemeal.run("sync")
        assert (piecemeal.status(), piecemeal.files()) == (expected, at_once.files())


@settings(max_examples=6)
@given(st.from_regex(r"zq[a-z]{8}", fullmatch=True), st.sampled_from(["sync", "record"]), st.booleans())
def test_no_restricted_text_leaves_the_private_folder(secret, source, duplicate):
    story, details = History(3), {"kind": "memory", "function": secret, "data": secret.encode()}
    story.crash(3, "json")
    if source == "sync":
        story.crash(2, **details)
    with tempfile.TemporaryDirectory() as home, serving(story.world) as hub:
        repo = Repo.create(Path(home, "a"), hub)
        repo.env |= {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(repo.root / "summary.md")}
        record = (
            "record",
            "--target",
            "csv",
            "--log",
            repo.outside("log", crashed("csv", **details)),
            "--title",
            secret,
            "--issue",
            secret,
        )
        decide = ("close", "csv", "--duplicate-of", "json") if duplicate else ("reopen", "csv", "--reason", secret)
        steps = [
            *([record] if source == "record" else []),
            ("sync",),
            ("issues",),
            decide,
            ("issues",),
            ("gate",),
            ("render",),
        ]
        said = "".join(
            repo.run(*step, code=None).text
            for step in (*steps, ("report", "--out", "site"), ("show", "csv"), ("show", "json"))
        )
        assert secret not in f"{said} {story.world.issues} {repo.files()}"
        assert any(secret.encode() == path.read_bytes() for path in repo.root.glob("findings/.private/inputs/*"))


@given(TEXT, TEXT, st.lists(TEXT, min_size=1, max_size=3))
def test_finding_file_round_trips(title, reason, targets):
    file = FindingFile(targets=tuple(targets), title=title)
    decided = file.model_copy(update={"decision": (Decision(action="wontfix", reason=reason),)})
    content = finding_file.update(finding_file.update(None, file, "Notes."), decided)
    assert finding_file.parse(content.decode(), "file") == (decided, "Notes.")


@given(st.binary(max_size=300), st.binary(max_size=300))
def test_crash_is_found_whatever_surrounds_it(before, after):
    assert read_standalone(io.BytesIO(before + b"\n" + crashed().encode() + after)).reading.outcome == "crash"
