"""Which input files an engine says that it ran, in the log of a replay."""

import re
from dataclasses import dataclass

from ledger.logs.engines import ENGINES


@dataclass(frozen=True)
class InputRun:
    name: str  # libFuzzer gives a path. Go gives FuzzName/file, which lies under its package's testdata/fuzz.
    seconds: float | None  # None if it was begun and never finished.


@dataclass(frozen=True)
class ReplayAccount:
    engine: str  # Empty if no engine that gives such an account spoke.
    start: int  # Where in the log the engine began. What comes before is the build.
    inputs: tuple[InputRun, ...] = ()
    is_complete: bool = False  # An input that is not among them was not run, even if there was a crash.


def read_account(log: str) -> ReplayAccount:
    for engine in ENGINES:
        lines = engine.replay_lines
        if not lines:
            continue
        first_line = re.search(lines.present, log, re.MULTILINE)
        if not first_line:
            continue
        seconds: dict[str, float | None] = dict.fromkeys(re.findall(lines.begun, log, re.MULTILINE))
        for name, time in re.findall(lines.finished, log, re.MULTILINE):
            seconds[name] = float(time) * lines.seconds_per_unit
        inputs = tuple(InputRun(name, taken) for name, taken in seconds.items())
        return ReplayAccount(engine.name, first_line.start(), inputs, lines.names_every_input or bool(inputs))
    return ReplayAccount("", len(log))
