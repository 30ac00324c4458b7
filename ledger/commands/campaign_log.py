"""Turns one target's campaign log into its time and its findings, whether we ran it or a team's script did."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Literal

from ledger.commands.record import Recorder, Report
from ledger.logs.crash import Crash
from ledger.logs.outcome import Reading
from ledger.logs.standalone import read_standalone
from ledger.logs.transcript import INPUT_KINDS
from ledger.model.evidence import CampaignRun
from ledger.store import files

_INPUT = re.compile(r"(?:^|/)(?:(crash|leak|timeout|oom)-[^/]+|(?:crashes|hangs)/id[^/]+)$")


def crash_inputs(folder: Path, targets: Sequence[str] = ()) -> list[Path]:
    """Files named as engines name them, or TARGET-HASH for one of `targets`."""
    hashed = re.compile(
        f"(?:{'|'.join(map(re.escape, targets)) or '/'})-(?:(?:crash|leak|timeout|oom)-)?[0-9a-f]{{6,64}}"
    )
    found = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return sorted(
        path
        for path in found
        if (_INPUT.search(path.as_posix()) or hashed.fullmatch(path.name))
        and path.suffix not in (".summary", ".log", ".txt", ".md", ".json")
    )


def _leftover(path: Path) -> Crash:
    """Until it is replayed, it might be a memory error, so it gets a restricted kind unless its name says otherwise."""
    named = _INPUT.search(path.as_posix())
    kind = INPUT_KINDS[named[1]] if named and named[1] else "timeout" if path.parent.name == "hangs" else "crash"
    return Crash(
        kind,
        "a crash input that no log accounts for",
        input_name=path.name,
        data=files.read_bytes(path, files.MAX_INPUT_BYTES),
    )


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
    rule = next(
        (rule for rule in recorder.ledger.settings.fuzzer if rule.target == draft.target and not rule.ignore), None
    )
    read = read_standalone(log, passed=passed, seconds=draft.seconds, rule=rule) if log else None
    reading = read.reading if read else Reading("unproven", "there is no log")
    source: Literal["import", "campaign"] = "import" if draft.source == "import" else "campaign"
    crashes, by_name, leftovers = list(reading.crashes), {path.name: path for path in inputs}, list[Crash]()
    for crash in crashes:
        if path := by_name.pop(crash.input_name, None) or next(
            (each for each in nearby if each.name == crash.input_name), None
        ):
            crash.data = files.read_bytes(path, files.MAX_INPUT_BYTES)
    if not draft.dry_run:
        held = [(each, recorder.holder(each.data, draft.target)) for each in map(_leftover, by_name.values())]
        leftovers = [each for each, holder in held if not holder]
        # An input stands for the failure that left it. One from an earlier commit's crash stands for nothing here.
        if any(not holder or any(each.commit == draft.commit for each in holder.own) for _, holder in held):
            crashes = [
                crash
                for crash in crashes
                if not (crash.has_no_location and crash.data is None) and crash.kind != "unexplained"
            ]
        if claimed_inputs > max(len(inputs), len(crashes)) or (passed is False and not (log or inputs)):
            crashes += [
                Crash(
                    "unexplained", "the campaign's summary reports a failure or a crash input", "no log shows the cause"
                )
            ]
    for crash in (*crashes, *leftovers):
        crash.token = draft.started.isoformat() if crash.kind == "unexplained" else crash.token
        from_log = all(crash is not each for each in leftovers)
        recorder.add(Report(crash, draft.target, draft.ended.date(), draft.commit, source, from_log, reading.engine))
    if reading.outcome == "clean" and passed is False:
        reading = Reading("interrupted", "the command failed after the fuzzing", seconds=reading.seconds)
    return draft.model_copy(
        update={
            "seconds": min(draft.seconds, math.ceil(reading.seconds)),
            "executions": reading.executions,
            "outcome": reading.outcome,
            "reason": "" if reading.outcome == "clean" else reading.reason or "a crash",
        }
    )
