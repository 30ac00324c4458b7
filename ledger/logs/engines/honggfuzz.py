"""honggfuzz without its screen. It carries on after crashes and timeouts, and exits 0."""

import re

from ledger.logs.command_line import CommandLine, program_name
from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines.afl import program_under_test
from ledger.logs.engines.base import Engine, EngineCommand
from ledger.logs.engines.rust import cargo_target
from ledger.logs.line import Line
from ledger.logs.transcript import Transcript
from ledger.model.base import Kind

reader = Reader("honggfuzz", rb"Sz:\d|Size:\d")

_KINDS: dict[str, Kind] = {"SIGSEGV": "memory", "SIGBUS": "memory", "SIGVTALRM": "timeout"}


@reader.on("Start time:'", r"Start time:'[^']*' bin:'([^']+)'", alone=True)
def _start(log: Transcript, line: Line, found: re.Match[str]) -> None:
    started = log.begin(reader.name, line, program_name(found[1]))
    if "minimize:true" in line.text:
        started.mode = "upkeep"


@reader.on("Crash: saved as '", r"Crash: saved as '(.+)'", alone=True)
@reader.on("Crash (dup): '", r"Crash \(dup\): '(.+)' already")
def _crash(log: Transcript, line: Line, found: re.Match[str]) -> None:
    name = found[1].rpartition("/")[2]
    signal = name.partition(".")[0] if re.match(r"SIG[A-Z]+\.", name) else "crash"
    stack = re.search(r"\.STACK\.(\w+)", name)
    crash = Crash(
        _KINDS.get(signal, "crash"), signal, lines=[line.text], input_name=name, token=stack[1] if stack else ""
    )
    log.current(reader.name, line).add(crash)


@reader.on(
    "Summary iterations:",
    r"Summary iterations:(\d{1,18}) time:(\d{1,9}) speed:\d+(?: crashes_count:(\d+) timeout_count:(\d+))?",
    alone=True,
)
def _summary(log: Transcript, line: Line, found: re.Match[str]) -> None:
    current = log.current(reader.name, line)
    if int(found[1]):
        current.advance(line, int(found[2]), int(found[1]))
    current.count(line, {"crash": found[3] or "", "timeout": found[4] or ""})
    signalled = any(re.search(r"Signal \d+ \(.*\) received", text) for text in line.before(40))
    current.close(line, "stopped" if signalled else "finished")


def _command(line: CommandLine) -> EngineCommand | None:
    if line.runs(r"cargo[ -](\+\S+ )?hfuzz run"):
        target = cargo_target(line)
    elif line.runs("honggfuzz"):
        target = program_under_test(line)
    else:
        return None
    return EngineCommand(reader.name, target, not line.has("--minimize|-M"), line.duration("--run_time"))


ENGINE = Engine(
    reader,
    _command,
    crash_inputs={r"(^|/)SIGVTALRM\.PC\.[^/]+$": "timeout", r"(^|/)SIG[A-Z]+\.PC\.[^/]+$": "crash"},
)
