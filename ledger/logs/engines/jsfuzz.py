"""jsfuzz. It has no time limit of its own, so only the workflow's ends a clean run."""

import re

from ledger.logs.command_line import CommandLine, positional, target_in_path
from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines import jazzer, libfuzzer
from ledger.logs.engines.base import Engine, EngineCommand
from ledger.logs.frames import FramePatterns
from ledger.logs.line import Line
from ledger.logs.transcript import Transcript
from ledger.text import vocabulary

reader = Reader("jsfuzz")


@reader.on("#0 READ units", r"^#0 READ units: (\d{1,9})", alone=True)
def _start(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.begin(reader.name, line).loaded = int(found[1])


@reader.on("     cov: ", r"^#(\d{1,18}) (?:NEW|PULSE) +cov: (\d{1,18}) corp: (\d{1,9}) exec/s: [1-9]", latest=True)
def _progress(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """A stalled worker goes on printing pulses, at 0 executions a second."""
    if run := log.running(reader.name):
        run.advance(line, 0, int(found[1]), int(found[2]))
        run.kept = int(found[3])


@reader.on("timeout reached. ", r"^timeout reached\. testcase took", alone=True)
def _timeout(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.report(line, Crash("timeout", "timeout", lines=[line.text]))


@reader.on("MEMORY OOM: ", r"^MEMORY OOM: exceeded", alone=True)
def _out_of_memory(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.report(line, Crash("oom", "out-of-memory", lines=[line.text]))


@reader.on("crash was written to ", r"^crash was written to (\S+)", alone=True)
def _input(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """An exception has no cue of its own, and comes before this line, below a rule."""
    before = line.before(200)
    rules = [index for index, text in enumerate(before[:-1]) if text.startswith("=" * 20)]
    if rules and not (log.last and log.last.crashes):
        headline, *stack = before[rules[-1] + 1 :]
        log.report(line, jazzer.thrown(headline, stack))
    data = None
    if spelled := re.fullmatch(r"crash\(hex\)=((?:[0-9a-f]{2})*)", line.next_text()):
        data = bytes.fromhex(spelled[1])
    libfuzzer.saved(log, line, found[1], data)


def _command(line: CommandLine) -> EngineCommand | None:
    if not line.runs("jsfuzz"):
        return None
    script = next(positional(line.after(line.program), vocabulary("--timeout")), "")
    return EngineCommand(reader.name, target_in_path(script))


ENGINE = Engine(reader, _command, FramePatterns(runtime_path=r"/node_modules/jsfuzz"))
