"""honggfuzz without its screen. It carries on after crashes and timeouts, and exits 0."""

import re

from ledger.logs.command_line import CommandLine, file_name, program_name
from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines.afl import program_under_test
from ledger.logs.engines.base import Engine, EngineCommand
from ledger.logs.engines.cargo_fuzz import cargo_target
from ledger.logs.line import Line
from ledger.logs.transcript import Transcript
from ledger.model.base import Kind

reader = Reader("honggfuzz", rb"Sz:\d|Size:\d")

_KINDS: dict[str, Kind] = {"SIGSEGV": "memory", "SIGBUS": "memory", "SIGVTALRM": "timeout"}
# Coverage is printed in whole percent, so below this a step of one would look like a fall.
_LEAST_PERCENT = 10


@reader.on("Start time:'", r"Start time:'[^']*' bin:'([^']+)'", alone=True)
def _start(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = log.begin(reader.name, line, program_name(found[1]))
    if "minimize:true" in line.text:
        run.mode = "upkeep"


@reader.on("Crash: saved as '", r"Crash: saved as '(.+)'", alone=True)
@reader.on("Crash (dup): '", r"Crash \(dup\): '(.+)' already", alone=True)
def _crash(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """The input's name holds the signal and a hash of the stack."""
    crash = Crash("crash", "crash", lines=[line.text], input_name=file_name(found[1]))
    if signal := re.match(r"(SIG[A-Z]+)\.", crash.input_name):
        crash.what = signal[1]
        crash.kind = _KINDS.get(signal[1], "crash")
    if stack := re.search(r"\.STACK\.(\w+)", crash.input_name):
        crash.token = stack[1]
    log.current(reader.name, line).add(crash)


@reader.on(
    "Summary iterations:",
    r"Summary iterations:(\d{1,18}) time:(\d{1,9}) speed:\d+(?: crashes_count:(\d+) timeout_count:(\d+))?",
    alone=True,
)
def _summary(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = log.current(reader.name, line)
    if int(found[1]):
        run.advance(line, int(found[2]), int(found[1]))
    covered = re.search(r"guard_nb:(\d{1,18}) branch_coverage_percent:(\d{1,3})", line.text)
    if covered and int(covered[2]) >= _LEAST_PERCENT:
        run.coverage = int(covered[1]) * int(covered[2]) // 100
    run.tally(line, {"crash": found[3] or "", "timeout": found[4] or ""})
    interrupted = any(re.search(r"Signal \d+ \(.*\) received", text) for text in line.before(40))
    run.close(line, "stopped" if interrupted else "finished")


def _command(line: CommandLine) -> EngineCommand | None:
    if line.runs(r"cargo[ -](\+\S+ )?hfuzz run"):
        target = cargo_target(line)
    elif line.runs("honggfuzz"):
        target = program_under_test(line)
    else:
        return None
    return EngineCommand(
        reader.name,
        target,
        not line.has("--minimize|-M"),
        line.duration("--run_time"),
        seeds=line.option("-i|--input") or "",
    )


ENGINE = Engine(
    reader,
    _command,
    crash_inputs={r"(^|/)SIGVTALRM\.PC\.[^/]+$": "timeout", r"(^|/)SIG[A-Z]+\.PC\.[^/]+$": "crash"},
    passes_after_crash=True,
)
