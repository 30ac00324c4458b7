"""Turns one target's campaign log into its time and its findings, whether we ran it or a team's script did."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from ledger.commands.record import Recorder, Report
from ledger.logs.crash import Crash
from ledger.logs.engines import crash_input_kind
from ledger.logs.outcome import Reading
from ledger.logs.standalone import read_standalone
from ledger.model.base import Kind
from ledger.model.causes import Cause
from ledger.model.evidence import CampaignRun
from ledger.store import files


def crash_inputs(folder: Path, targets: Sequence[str] = ()) -> list[Path]:
    """Files named as engines name them, or TARGET-HASH for one of `targets`."""
    found = []
    for path in sorted(folder.rglob("*")):
        is_named_as_one = _kind_by_name(path) or any(_is_named_for(target, path) for target in targets)
        if is_named_as_one and path.is_file() and not path.is_symlink():
            found.append(path)
    return found


def _kind_by_name(path: Path) -> Kind | None:
    return crash_input_kind(f"{path.parent.name}/{path.name}")


def _is_named_for(target: str, path: Path) -> bool:
    return bool(re.fullmatch(rf"{re.escape(target)}-(?:(?:crash|leak|timeout|oom)-)?[0-9a-f]{{6,64}}", path.name))


def _leftover(path: Path) -> Crash:
    """Until it is replayed it might be a memory error, so it gets a restricted kind unless its name says otherwise."""
    return Crash(
        _kind_by_name(path) or "crash",
        "a crash input that no log accounts for",
        input_name=path.name,
        data=files.read_bytes(path, files.MAX_INPUT_BYTES),
    )


def _read(recorder: Recorder, draft: CampaignRun, log: IO[bytes] | None, passed: bool | None) -> Reading:
    if not log:
        return Reading("unproven", Cause.NO_LOG)
    rules = (rule for rule in recorder.ledger.settings.fuzzer if rule.target == draft.target and not rule.ignore)
    return read_standalone(log, passed=passed, seconds=draft.seconds, rule=next(rules, None)).reading


def _give_inputs(crashes: Sequence[Crash], inputs: Sequence[Path], nearby: Sequence[Path]) -> list[Path]:
    """Gives each crash the file that it names. Returns the inputs that none names."""
    by_name = {path.name: path for path in (*nearby, *inputs)}
    for crash in crashes:
        if path := by_name.get(crash.input_name):
            crash.data = files.read_bytes(path, files.MAX_INPUT_BYTES)
    named = {crash.input_name for crash in crashes}
    return [path for path in inputs if path.name not in named]


def _says_only_that_it_failed(crash: Crash) -> bool:
    return crash.kind == "unexplained" or (crash.has_no_location and crash.data is None)


def _record(recorder: Recorder, draft: CampaignRun, crash: Crash, engine: str, *, from_log: bool) -> None:
    if crash.kind == "unexplained":
        # Each failed run is a finding of its own.
        crash.token = draft.started.isoformat()
    report = Report(crash, draft.target, draft.ended.date(), draft.commit, "campaign", from_log, engine)
    if draft.source == "import":
        report.source = "import"
    recorder.add(report)


def _record_leftovers(recorder: Recorder, draft: CampaignRun, paths: Sequence[Path], engine: str) -> bool:
    """Whether one of them is this commit's. One from an earlier commit's crash stands for nothing here."""
    found_here = False
    shares_its_folder = draft.source == "campaign" and "{target}" not in recorder.ledger.settings.commands.artifacts
    for leftover in map(_leftover, paths):
        in_any_target = recorder.with_input(leftover.data)
        known = [sighting for sighting in in_any_target if sighting.target == draft.target]
        if shares_its_folder and in_any_target and not known:
            continue
        if not known:
            _record(recorder, draft, leftover, engine, from_log=False)
        if not known or any(sighting.commit == draft.commit for sighting in known):
            found_here = True
    return found_here


def settle(
    recorder: Recorder,
    draft: CampaignRun,
    log: IO[bytes] | None,
    *,
    passed: bool | None,
    inputs: list[Path],
    nearby: Sequence[Path] = (),
    claimed_inputs: int = 0,
) -> CampaignRun:
    """`draft.seconds` is the time on the wall. What counts is the part of it that the engine's own output shows.

    All of `inputs` are crash inputs. One of `nearby` is only if the log names it.
    """
    reading = _read(recorder, draft, log, passed)
    crashes = list(reading.crashes)
    unnamed = _give_inputs(crashes, inputs, nearby)
    if not draft.dry_run:
        if _record_leftovers(recorder, draft, unnamed, reading.engine):
            # An input stands for the failure that left it.
            crashes = [crash for crash in crashes if not _says_only_that_it_failed(crash)]
        lacks_inputs = claimed_inputs > max(len(inputs), len(crashes))
        failed_without_a_trace = passed is False and not log and not inputs
        if lacks_inputs or failed_without_a_trace:
            what = "the campaign's summary reports a failure or a crash input"
            crashes.append(Crash("unexplained", what, "no log shows the cause"))
    for crash in crashes:
        _record(recorder, draft, crash, reading.engine, from_log=True)
    if reading.outcome == "clean" and passed is False:
        reading = Reading("interrupted", Cause.FAILED_AFTERWARDS, seconds=reading.seconds)
    facts = {
        "seconds": min(draft.seconds, math.ceil(reading.seconds)),
        "executions": reading.executions,
        "outcome": reading.outcome,
        "cause": reading.cause,
    }
    return draft.model_copy(update=facts)
