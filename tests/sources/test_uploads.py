"""Rule 2: what a job uploaded is read where its own output shows no engine."""

import gzip
import io
import tarfile

import pytest
from support.attempts import read_night
from support.history import clean, crashed, input_name, job, started
from support.world import Job, Step, zipped

from ledger.model.causes import Cause
from ledger.sources.sync.uploads import MOST_LOGS
from ledger.text import blob_id

DATA = b"boom"


def tarred(files, mode="w:gz"):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=mode) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def silent(target, **more):
    return job(target, "", script=f"cargo fuzz run {target} > fuzz.log 2>&1 || true", **more)


def without_log(target):
    return Job(f"fuzz {target}", job(target).steps, has_log=False)


PACKED = {
    "tar": lambda files: {"all.tar": tarred(files, "w")},
    "tar.gz": lambda files: {"all.tar.gz": tarred(files)},
    "zip": lambda files: {"all.zip": zipped(files)},
    "tar.gz in zip": lambda files: {"all.zip": zipped({"inner.tgz": tarred(files)})},
    "gz": lambda files: {f"{name}.gz": gzip.compress(content) for name, content in files.items()},
}


@pytest.mark.parametrize("packing", PACKED)
def test_log_and_input_are_taken_out_of_archives(packing):
    files = {"fuzz.log": crashed(data=DATA, inline=False).encode(), input_name(DATA): DATA}
    read = read_night(silent("csv"), artifacts={"results": PACKED[packing](files)})
    assert (read.crashes, read.results[0].crashes[0].input) == ([("csv", "panic")], blob_id(DATA))


def test_file_that_only_looks_like_an_archive_hides_nothing_else():
    read = read_night(silent("csv"), artifacts={"results": {"a.zip": b"no", "b.tar.gz": b"\x1f\x8b", "c.log": clean()}})
    assert read.outcomes == {"csv": "clean"}


def test_log_that_could_be_anyones_proves_nothing_and_its_crash_is_kept():
    jobs = silent("csv"), silent("json")
    assert set(read_night(*jobs, artifacts={"logs": {"a.log": clean()}}).outcomes.values()) == {Cause.NO_ENGINE}
    assert len(read_night(*jobs, artifacts={"logs": {"a.log": crashed()}}).crashes) == 1


def test_loops_logs_are_known_by_their_names_and_not_by_their_order():
    loop = Step("Fuzz", "", "for t in zip csv; do ./out/$t -max_total_time=600 > $t.log 2>&1 || true; done")
    read = read_night(Job("all", [loop]), artifacts={"logs": {"csv.log": clean(), "zip.log": crashed()}})
    assert read.outcomes == {"csv": "clean", "zip": "crash"}


def test_upload_step_says_whose_an_artifact_is():
    jobs = silent("csv"), silent("json")
    jobs[1].steps.append(Step("Keep", script="actions/upload-artifact@v5", inputs={"name": "second"}))
    read = read_night(*jobs, artifacts={"second": {"a.log": clean()}})
    assert read.outcomes == {"csv": Cause.NO_ENGINE, "json": "clean"}


@pytest.mark.parametrize("unheard", [silent, without_log])
def test_uploaded_input_is_a_crash(unheard):
    read = read_night(unheard("csv"), job("json"), artifacts={"found": {input_name(DATA): DATA}})
    assert (read.crashes, read.found[0].data) == ([("csv", "crash")], DATA)


def test_input_counts_if_the_engine_fell_silent_and_not_if_it_never_built():
    artifacts = {"found": {input_name(DATA): DATA}}
    assert read_night(job("csv", started("csv"), "failure"), artifacts=artifacts).crashes == [("csv", "crash")]
    assert read_night(job("csv", "error: could not compile `a`\n", "failure"), artifacts=artifacts).crashes == []


def test_go_input_is_a_crash_when_the_log_is_missing():
    read = read_night(without_log("FuzzA"), artifacts={"crashers": {"FuzzA/5d41402abc4b2a76": DATA}})
    assert read.crashes == [("FuzzA", "crash")]


@pytest.mark.parametrize(
    "artifacts",
    [
        {"found": {f"corpus/{input_name(DATA)}": DATA, "crash-report.png": DATA}},
        {"corpus-csv": {input_name(DATA): DATA}},
        {"found-json": {input_name(b"other"): DATA}},
    ],
)
def test_old_inputs_and_other_jobs_files_are_no_crash(artifacts):
    assert read_night(without_log("csv"), job("json"), artifacts=artifacts).crashes == []


def test_input_of_a_crash_that_a_sibling_reported_is_not_a_second_one():
    jobs = without_log("csv"), job("json", crashed("json", data=DATA), "failure")
    assert read_night(*jobs, artifacts={"found": {input_name(DATA): DATA}}).crashes == [("json", "panic")]


def test_described_steps_uploaded_log_is_read():
    failing = Job("soak", [Step("Soak", "--- FAIL: TestSoak (9s)\n", "go test ./soak", "failure", 99)])
    table = '[[fuzzer]]\njob = "soak"\ntarget = "soak"\ncrash = "^MISMATCH"'
    report = crashed(kind="memory").rpartition("CopyPart-\n")[2]
    assert read_night(failing, settings=table, artifacts={"out": {"a.log": report}}).crashes == [("soak", "memory")]
    assert read_night(failing, settings=table, artifacts={"out": {"a.log": "MISMATCH 7"}}).crashes == [
        ("soak", "crash")
    ]


@pytest.mark.parametrize("name", ["asan.4711", "fuzz.log.4711", "report.4711", "events.jsonl"])
def test_report_is_read_under_the_names_that_tools_give_it(name):
    read = read_night(silent("csv"), artifacts={"results": {name: crashed(kind="memory")}})
    assert read.crashes == [("csv", "memory")]


def test_seeds_do_not_crowd_out_a_log():
    files = {f"{number}.txt": "a seed" for number in range(MOST_LOGS)} | {"fuzz.log": crashed()}
    assert read_night(silent("csv"), artifacts={"results": files}).crashes == [("csv", "panic")]


@pytest.mark.parametrize("name", ["corpus-csv", "build-results", "coverage"])
def test_artifacts_name_hides_no_crash_and_its_log_proves_no_night(name):
    assert read_night(silent("csv"), artifacts={name: {"fuzz.log": crashed()}}).crashes == [("csv", "panic")]
    saved = {f"artifacts/csv/{input_name(DATA)}": DATA}
    assert read_night(silent("csv"), artifacts={name: saved}).crashes == [("csv", "crash")]
    assert read_night(silent("csv"), artifacts={name: {"fuzz.log": clean()}}).outcomes == {"csv": Cause.NO_ENGINE}
