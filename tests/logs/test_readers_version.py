"""Ledgers read their runs again only when READERS goes up, so it must whenever a reading changes."""

import json
from pathlib import Path

from ledger.logs.read import read_log
from ledger.logs.signature import fingerprints
from ledger.logs.standalone import read_standalone
from ledger.model.base import READERS
from ledger.text import digest

LOGS = Path(__file__).parent
RECORD = LOGS / "readings.json"
FIGURES = "engine target mode end fuzzed seconds executions coverage start_coverage loaded kept corpus_folders max_len"


def reading(path):
    with path.open("rb") as stream:
        log = read_standalone(stream)
        stream.seek(0)
        runs = [run for section in read_log(stream) for run in section.runs]
    crashes = fingerprints([crash for crash, _ in log.crashes], "target", "commit", "occasion", "prefix")
    return digest(
        log.reading.outcome,
        [[getattr(run, name) for name in FIGURES.split()] for run in runs],
        [(crash.title, crash.input_name, found.model_dump_json(exclude_defaults=True)) for crash, found in crashes],
        size=8,
    )


def readings():
    return {path.relative_to(LOGS).as_posix(): reading(path) for path in sorted(LOGS.glob("*/*.log"))}


def changed(record):
    now = readings()
    return [name for name, before in record["logs"].items() if now.get(name, before) != before]


def test_readings_change_only_with_the_version():
    record = json.loads(RECORD.read_text())
    assert changed(record) == [], "Raise READERS in ledger/model/base.py, then run this file with python."
    assert record["readers"] == READERS, "Run this file with python."


if __name__ == "__main__":
    recorded = json.loads(RECORD.read_text())
    if recorded["readers"] == READERS and changed(recorded):
        raise SystemExit("Readings have changed. Raise READERS in ledger/model/base.py first.")
    RECORD.write_text(json.dumps({"readers": READERS, "logs": readings()}, indent=0) + "\n")
