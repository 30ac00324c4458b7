"""Fuzzers built on LibAFL, by the lines of its stock monitors.

They count "objectives", which are crashes or timeouts, and most run until the workflow's time limit stops them.
"""

import re

from ledger.logs.command_line import seconds_in
from ledger.logs.cues import Reader
from ledger.logs.engines.base import Engine
from ledger.logs.frames import FramePatterns
from ledger.logs.line import Line
from ledger.logs.transcript import Transcript

reader = Reader("LibAFL")


@reader.on(
    ", objectives: ",
    r"(?:run time: (?:(?P<days>\d{1,5})days?-)?(?P<time>[-\dhms]+), )?clients: \d+, corpus: (?P<corpus>\d{1,9}), "
    r"objectives: (?P<objectives>\d+), executions: (?P<executions>\d{1,18})",
    alone=True,
)
def _progress(log: Transcript, line: Line, found: re.Match[str]) -> None:
    seconds = int(found["days"] or 0) * 86400 + seconds_in(found["time"] or "")
    run = log.current_by_clock(reader.name, line, seconds)
    run.has_start = True
    if run.suspect and found["objectives"] != "0":
        # It restarts after a panic, so here progress does not mean that the panic was survived.
        log.report(line, run.suspect)
    if not run.crashes:
        run.tally(line, {"crash": found["objectives"]})
    run.kept = int(found["corpus"])
    executions = int(found["executions"])
    # Loading the seeds takes an execution each. A fuzzer that has stalled goes on printing the same number.
    if executions > max(run.executions or 0, run.kept):
        edges = re.search(r"\bedges: (\d{1,18})/", line.text)
        run.advance(line, seconds, executions, int(edges[1]) if edges else None)


@reader.on("Fuzzing stopped by user", r"^Fuzzing stopped by user")
def _stopped(log: Transcript, line: Line, found: re.Match[str]) -> None:
    if run := log.running(reader.name):
        run.close(line, "stopped")


ENGINE = Engine(
    reader,
    frames=FramePatterns(runtime_function=r"^libafl(_\w+)?::", runtime_path=r"/libafl\w*-\d"),
    crash_inputs={r"(^|/)(crashes|solutions|objectives)/[0-9a-f]{16}(-\d+)?$": "crash"},
)
