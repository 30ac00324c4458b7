"""ClusterFuzzLite's runner.

It drops timeouts and crashes that do not replay and exits 0, so its verdict is not ours.
"""

import re

from ledger.logs.command_line import CommandLine, positional, program_name
from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines.base import Engine, EngineCommand
from ledger.logs.engines.libfuzzer import wrapped_command
from ledger.logs.line import Line
from ledger.logs.transcript import ANY, EngineRun, Transcript
from ledger.text import vocabulary

reader = Reader("ClusterFuzzLite")


def _named(log: Transcript, line: Line, name: str) -> EngineRun:
    last = log.last
    return last if last and last.target == name else log.begin(reader.name, line, name, ANY)


@reader.on("fuzzers MODE is: ", r"run fuzzers MODE is: ([\w-]+)", alone=True)
def _mode(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.section.upkeep = found[1] in ("prune", "coverage")


@reader.on("Fuzz targets: [", r"Fuzz targets: \[(.*)\]")
def _roster(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.section.expected_targets += map(program_name, re.findall(r"'([^']+)'", found[1]))


@reader.on("Running fuzzer: ", r"Running fuzzer: (\S+)\.$", alone=True)
def _start(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.begin(reader.name, line, found[1], ANY)


@reader.on("Starting fuzzing", r"Starting fuzzing$")
def _corpus_ready(log: Transcript, line: Line, found: re.Match[str]) -> None:
    if current := log.running(reader.name):
        current.began = line.time


@reader.on("Detected bug", r"Fuzzer: (\S+)\. Detected bug")
@reader.on("Not reporting crash", r"Not reporting crash in (\S+) because")
def _bug(log: Transcript, line: Line, found: re.Match[str]) -> None:
    current = _named(log, line, found[1])
    if not current.crashes and not current.spare_input:
        current.add(current.suspect or Crash("crash", "crash", lines=[line.text]))


@reader.on("no crashes discovered", r"Fuzzer (\S+) finished with no crashes discovered")
def _no_crash(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """This means only that no crash was parsed. Whether it fuzzed is for libFuzzer's own lines to show."""
    _named(log, line, found[1]).close(line, "finished")


def _command(line: CommandLine) -> EngineCommand | None:
    if "actions/run_fuzzers" in line.text:
        return EngineCommand(reader.name, None)
    if not line.runs(r"helper\.py run_fuzzer"):
        return None
    # OSS-Fuzz's helper takes the project first.
    names = list(
        positional(line.after("run_fuzzer"), vocabulary("-e --engine --sanitizer --architecture --corpus-dir"))
    )
    if len(names) < 2 or not re.fullmatch(r"[\w.-]+", names[1]):
        return wrapped_command(reader.name, None, line)
    return wrapped_command(reader.name, names[1], line)


ENGINE = Engine(reader, _command, replay="python infra/helper.py reproduce --external . {target} {input}")
