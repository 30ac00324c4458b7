"""What makes two reports one bug, and what tells them apart."""

import io
import json
from pathlib import Path

import pytest

from ledger.logs.read import read_log
from ledger.logs.signature import fingerprint, fingerprints
from ledger.logs.standalone import read_standalone
from ledger.model.evidence import traits_conflict

LOGS = Path(__file__).parent
START = "INFO: Seed: 1\n#2\tINITED cov: 9 ft: 9 corp: 2/2b exec/s: 0 rss: 1Mb\n"
HARNESS = "LLVMFuzzerTestOneInput /src/app/fuzz/target.c:9:3"


def crashes(text):
    return [crash for section in read_log(io.BytesIO(text.encode())) for run in section.runs for crash in run.crashes]


def of(text, target="csv"):
    (crash,) = crashes(text)
    return fingerprint(crash, target, "commit", "occasion", "prefix")


def same_bug(one, other):
    one, other = of(one), of(other)
    related = one.signature in (other.signature, *other.alternatives) or other.signature in one.alternatives
    return related and not traits_conflict(one.traits, other.traits)


def stack(*frames):
    return "".join(f"    #{number} 0x55d1c0 in {frame}\n" for number, frame in enumerate(frames)) + "\n"


def overflow(*frames):
    headline = "==1==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x1\nREAD of size 1 at 0x1 thread T0\n"
    return START + headline + stack(*frames)


def aborted(message, *frames):
    return f"{START}{message}\n==1== ERROR: libFuzzer: deadly signal\n{stack('abort (/lib/libc.so.6+0x1)', *frames)}"


def unwrapped(position, function="app::read"):
    message = f"thread 'main' panicked at src/lib.rs:{position}:\ncalled `Option::unwrap()` on a `None` value"
    return aborted(message, f"{function} /src/app/src/lib.rs:{position}")


def chained(cause, name):
    return (
        f"{START} === Uncaught Python exception: ===\nBad: no\n{cause}Traceback (most recent call last):\n"
        '  File "/src/app/read.py", line 9, in read\n    raise Bad("no") from error\nBad: no\n'
        f"==1== ERROR: libFuzzer: fuzz target exited\nartifact_prefix='./'; Test unit written to ./crash-{name}\n"
    )


def caused_by(kind):
    return (
        'Traceback (most recent call last):\n  File "/src/app/read.py", line 7, in read\n    table[int(text)]\n'
        f"{kind}: 1\n\nThe above exception was the direct cause of the following exception:\n\n"
    )


def test_signatures_of_the_first_release_stay():
    """Stored findings are tied to them."""
    for name, released in json.loads((LOGS / "widget/signatures.json").read_text()).items():
        log = read_standalone(io.BytesIO((LOGS / "widget" / name).read_bytes()))
        now = [fingerprint(crash, target, "", "", "x") for crash, target in log.crashes]
        located = {each.signature for each in now if not each.has_no_location}
        assert located <= set(released), name


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (unwrapped("10:21"), unwrapped("14:9")),
        (overflow("get /src/app/src/a.c:10:5", HARNESS), overflow("get /src/app/src/a.c:14:22", HARNESS)),
        (overflow("get /src/app/png/read.c:10:5", HARNESS), overflow("get /src/app/gif/read.c:10:5", HARNESS)),
        (chained(caused_by("KeyError"), "a1"), chained(caused_by("ValueError"), "a1")),
        (chained("", "a1"), chained("", "b2")),
        (
            aborted("F0102 03:04:05.6 77 pool.cc:12] Check failed: size > limit (1 vs. 2)", "take pool.cc:12"),
            aborted("F0102 03:04:05.6 77 pool.cc:15] Check failed: next != nullptr", "take pool.cc:15"),
        ),
        (
            aborted("REQUIRE(n) assertion failed at a.c:3", "stop util.c:8", "one a.c:3"),
            aborted("REQUIRE(n) assertion failed at a.c:90", "stop util.c:8", "two a.c:90"),
        ),
        (
            aborted("a.cc:3 Add: Assertion `ok' failed.", "checked (/out/fuzz+0x1)", "Add (/out/fuzz+0x2)"),
            aborted("b.cc:9 Drop: Assertion `ok' failed.", "checked (/out/fuzz+0x1)", "Drop (/out/fuzz+0x3)"),
        ),
    ],
    ids=["unwraps", "reads", "folders", "causes", "hidden-causes", "conditions", "own-helper", "no-lines"],
)
def test_two_bugs(one, other):
    assert not same_bug(one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (unwrapped("10:21"), unwrapped("14:21")),
        (unwrapped("10:21"), unwrapped("10:21", "app::read::_$u7b$$u7b$closure$u7d$$u7d$::h0123456789abcdef")),
        (unwrapped("10:21"), aborted("", "app::read /src/app/src/lib.rs:10:21")),
        (
            overflow("get /src/app/a.c:10:5", HARNESS),
            overflow("get /b/main/a.c:10:5", HARNESS.replace("src/app", "b/main")),
        ),
        (overflow("get /src/z-1.2/a.c:10:5", HARNESS), overflow("get /src/z-1.3/a.c:12:5", HARNESS)),
        (overflow("get /src/app/src/a.c:10:5", HARNESS), overflow("get a.c:10", HARNESS)),
        (overflow("get /src/a.c:10:5"), "SUMMARY: AddressSanitizer: heap-buffer-overflow /src/a.c:10:5 in get\n"),
        (chained(caused_by("KeyError"), "a1"), chained(caused_by("KeyError"), "b2")),
        (
            aborted("F0102 03:04:05.6 77 pool.cc:12] Check failed: size > limit (1 vs. 2)", "take pool.cc:12"),
            aborted("F0305 01:02:03.4 9 pool.cc:14] Check failed: size > limit (0 vs. 7)", "take pool.cc:14"),
        ),
    ],
    ids=["moved", "mangled", "muted", "checkouts", "versions", "no-column", "tail", "one-cause", "values"],
)
def test_one_bug(one, other):
    assert same_bug(one, other)


def test_race_is_the_same_whichever_access_came_first():
    def race(first, second):
        return (
            f"WARNING: ThreadSanitizer: data race (pid=1)\n  Read of size 8 at 0x1 by main thread:\n"
            f"    #0 {first}() /src/a.cc:1:2 (fuzz+0x1)\n\n  Previous write of size 8 at 0x1 by thread T2:\n"
            f"    #0 {second}() /src/a.cc:3:4 (fuzz+0x2)\n"
        )

    assert same_bug(race("get", "put"), race("put", "get"))
    assert not same_bug(race("get", "put"), race("get", "wipe"))


def test_two_bugs_with_one_signature_in_one_log_get_a_key_each():
    found = fingerprints(crashes(unwrapped("10:21") + unwrapped("14:9") + unwrapped("10:21")), "csv", "", "", "x")
    assert len({each.key for _, each in found}) == len(found) == 2


def test_callers_leave_out_lines_the_harness_and_the_depth_of_a_recursion():
    def callers(*frames):
        return of(overflow("get a.c:1", *frames)).callers

    usual = callers("list a.c:5", "value a.c:9", HARNESS)
    assert callers("list a.c:6", "value a.c:7", "list a.c:6", "value a.c:9", HARNESS, "other b.c:1") == usual
    assert callers("map a.c:5", "value a.c:9", HARNESS) != usual
    assert callers(HARNESS) not in ("", usual)
    assert of(START + "==1== ERROR: libFuzzer: deadly signal\n").callers == ""


def test_line_is_that_of_the_frame_to_blame():
    log = overflow("memcpy (/lib/libc.so.6+0x1)", "get /src/app/a.c:10:5")
    assert crashes(log)[0].location == ("/src/app/a.c", 10)
    assert of(log).line == of(overflow("get /elsewhere/a.c:10:7")).line != of(overflow("get /src/app/a.c:11:5")).line
