"""jsfuzz. It has no time limit of its own, so only the workflow's ends a clean run."""

import re

from ledger.logs.command_line import CommandLine, positional, target_in_path
from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines.base import Engine, EngineCommand
from ledger.logs.engines.jazzer import thrown
from ledger.logs.line import Line
from ledger.logs.transcript import Transcript
from ledger.text import vocabulary

reader = Reader("jsfuzz")


@reader.on("#0 READ units", r"^#0 READ units: \d", alone=True)
def _start(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.begin(reader.name, line)


@reader.on("     cov: ", r"^#(\d{1,18}) (?:NEW|PULSE) +cov: (\d{1,18}) corp: \d+ exec/s: [1-9]", latest=True)
def _progress(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """A stalled worker goes on printing pulses, at 0 executions a second."""
    if current := log.running(reader.name):
        current.advance(line, 0, int(found[1]), int(found[2]))


@reader.on("timeout reached. ", r"^timeout reached\. testcase took")
@reader.on("MEMORY OOM: ", r"^MEMORY OOM: exceeded")
def _limit(log: Transcript, line: Line, found: re.Match[str]) -> None:
    crash = Crash("oom", "out-of-memory") if "OOM" in line.text else Crash("timeout", "timeout")
    crash.lines = [line.text]
    log.report(line, crash)


@reader.on("crash was written to ", r"^crash was written to (\S+)")
def _written(log: Transcript, line: Line, found: re.Match[str]) -> None:
    before = line.before(200)
    rules = [index for index, text in enumerate(before[:-1]) if text.startswith("=" * 20)]
    if rules and not (log.last and log.last.crashes):
        log.report(line, thrown(before[rules[-1] + 1], before[rules[-1] + 2 :]))
    following = next(line.following(), None)
    spelled = re.fullmatch(r"crash\(hex\)=((?:[0-9a-f]{2})*)", following.text) if following else None
    log.saved(line, found[1], bytes.fromhex(spelled[1]) if spelled else None)


def _command(line: CommandLine) -> EngineCommand | None:
    if not line.runs("jsfuzz"):
        return None
    script = next(positional(line.after(line.program), vocabulary("--timeout")), "")
    return EngineCommand(reader.name, target_in_path(script))


ENGINE = Engine(reader, _command)
