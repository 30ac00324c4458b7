"""Why a night did not count, and what happened to the clock."""

import json
import shlex
from collections.abc import Callable

from ledger.output.causes import CAUSES
from ledger.rules.clock_events import Event
from ledger.rules.records import COLLAPSES, Night, Shortfall
from ledger.rules.stalls import Stall, Stalled
from ledger.text import some

_SHORTFALLS = {
    Shortfall.TOO_FEW_JOBS: "under three quarters of its jobs were clean",
    Shortfall.STUB: "the engine never kept a second input, as with a stub",
    Shortfall.COVERAGE_COLLAPSED: "its coverage was under a fifth of the usual",
    Shortfall.EXECUTIONS_COLLAPSED: "it ran under a hundredth of its usual inputs",
    Shortfall.TARGET_UNCLEAR: "the log does not say which target it fuzzed",
}


def night_reason(night: Night) -> str:
    if night.shortfall == Shortfall.TOO_SHORT:
        return f"too short: {night.seconds} s, under min_seconds ({night.min_seconds:g})"
    if night.shortfall == Shortfall.JOB_DEAD:
        return f'its job "{night.job}" had not been clean for over max_gap nights'
    if night.shortfall:
        return _SHORTFALLS[night.shortfall]
    if night.cause:
        return CAUSES[night.cause]
    return night.reason


def _setting(target: str, lines: str) -> str:
    return f"add to findings/ledger.toml:\n[targets.{json.dumps(target, ensure_ascii=False)}]\n{lines}"


def _after_a_miss(target: str, night: Night) -> str:
    name = shlex.quote(target)
    if night.shortfall == Shortfall.TOO_SHORT:
        bar = night.seconds * 9 // 10
        return f"If {night.seconds} s a night is meant, {_setting(target, f'min_seconds = {bar}')}"
    if night.shortfall in COLLAPSES:
        return f'Restore the harness or, if the fall is meant: fuzz-ledger accept --target {name} --reason "WHY"'
    if night.shortfall == Shortfall.STUB:
        return f'Make its harness run the code, or: fuzz-ledger retire {name} --reason "A stub."'
    return f'Get the job "{night.job}" fuzzing again; see run {night.run}.'


def stall_words(stall: Stall) -> tuple[str, str]:
    """What is wrong, and the remedy."""
    target = stall.target
    name = shlex.quote(target)
    retire = f'fuzz-ledger retire {name} --reason "WHY"'
    if stall.night:
        return f"{target}: {night_reason(stall.night) or 'its last night crashed'}", _after_a_miss(target, stall.night)
    match stall.why:
        case Stalled.RUNS_RARELY:
            lines = f"every = {stall.interval}\nmax_gap = {stall.interval}"
            return f"{target} runs only every {stall.interval} nights", f"If that is meant, {_setting(target, lines)}"
        case Stalled.RENAMED:
            remedy = (
                f"If it was renamed: fuzz-ledger rename {name} {shlex.quote(stall.other)}   (if it is gone: {retire})"
            )
            return f"{target} has had no run since {stall.other} began", remedy
        case Stalled.OTHER_EVENT:
            line = f'nights_from = ["schedule", "{stall.other}"]'
            return (
                f"runs on {stall.other} earn no nights",
                f"To let them, add to the top of findings/ledger.toml:\n{line}",
            )
    return f"{target} has stopped running", f"Get it fuzzing again, set `every` if it runs rarely, or: {retire}"


def clock_event(event: Event, quoted: Callable[[str], str] = str) -> str:
    names = some(map(quoted, event.subjects))
    were = "was" if len(event.subjects) == 1 else "were"
    return {
        "started": "started with the first clean night",
        "joined": f"{names} joined, counting from 0",
        "stopped": f"stopped by {names}",
        "restarted": f"restarted once {names} {were} proved fixed",
        "reset": f"reset for {names}, after too many nights without a clean run",
    }[event.what]
