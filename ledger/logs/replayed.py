"""Which input files an engine says that it ran, in the log of a replay."""

import re
from dataclasses import dataclass

GO = "Go"


@dataclass(frozen=True)
class InputRun:
    name: str  # libFuzzer gives a path. Go gives FuzzName/file, which lies under its package's testdata/fuzz.
    seconds: float | None  # None if it was begun and never finished.


@dataclass(frozen=True)
class ReplayAccount:
    engine: str  # Empty if no engine that gives such an account spoke.
    start: int  # Where in the log the engine began. What comes before is the build.
    inputs: tuple[InputRun, ...] = ()


@dataclass(frozen=True)
class _Dialect:
    engine: str
    present: re.Pattern[str]
    begun: re.Pattern[str]
    finished: re.Pattern[str]
    seconds_per_unit: float


_DIALECTS = (
    _Dialect(
        "libFuzzer",
        present=re.compile(
            r"INFO: Seed: \d|: Running \d+ inputs|ERROR: libFuzzer|^Executed .* in \d+ ms", re.MULTILINE
        ),
        begun=re.compile(r"^Running: (.+)$", re.MULTILINE),
        # Not from the start of a line, since the target's own output may lack a final newline.
        finished=re.compile(r"Executed (.{1,4096}) in (\d{1,9}) ms$", re.MULTILINE),
        seconds_per_unit=0.001,
    ),
    # Names with a # are the seeds given to f.Add. Harnesses call t.Skip for an input that the code rejects.
    _Dialect(
        GO,
        present=re.compile(r"^(?:=== RUN +Fuzz|--- \w+: Fuzz|ok  \t\S+\t|testing: warning: no )", re.MULTILINE),
        begun=re.compile(r"^(?:=== RUN| +--- FAIL:) +(Fuzz\w*/[^\s#]+)(?!\S)", re.MULTILINE),
        finished=re.compile(r"^ +--- (?:PASS|SKIP): (Fuzz\w*/[^\s#]+) \((\d{1,9}\.\d+)s\)", re.MULTILINE),
        seconds_per_unit=1,
    ),
)


def read_account(log: str) -> ReplayAccount:
    for dialect in _DIALECTS:
        first_line = dialect.present.search(log)
        if not first_line:
            continue
        seconds: dict[str, float | None] = dict.fromkeys(dialect.begun.findall(log))
        for name, time in dialect.finished.findall(log):
            seconds[name] = float(time) * dialect.seconds_per_unit
        inputs = tuple(InputRun(name, taken) for name, taken in seconds.items())
        return ReplayAccount(dialect.engine, first_line.start(), inputs)
    return ReplayAccount("", len(log))
