"""ClusterFuzzLite's runner, and OSS-Fuzz's helper.

The runner drops timeouts and crashes that do not replay and exits 0, so its verdict is not ours.
"""

import re

from ledger.logs.command_line import CommandLine, positional, program_name
from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines import libfuzzer
from ledger.logs.engines.base import Engine, EngineCommand
from ledger.logs.line import Line
from ledger.logs.transcript import ANY, EngineRun, Transcript
from ledger.text import vocabulary

reader = Reader("ClusterFuzzLite")

_OPTIONS_WITH_VALUES = vocabulary("-e --engine --sanitizer --architecture --corpus-dir")


def _run_of(log: Transcript, line: Line, target: str) -> EngineRun:
    if log.last and log.last.target == target:
        return log.last
    return log.begin(reader.name, line, target, inner_starts=ANY)


@reader.on("fuzzers MODE is: ", r"run fuzzers MODE is: ([\w-]+)", alone=True)
def _mode(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.section.upkeep = found[1] in ("prune", "coverage")


@reader.on("Fuzz targets: [", r"Fuzz targets: \[(.*)\]", alone=True)
def _targets(log: Transcript, line: Line, found: re.Match[str]) -> None:
    paths = re.findall(r"'([^']+)'", found[1])
    log.section.expected_targets += map(program_name, paths)


@reader.on("Running fuzzer: ", r"Running fuzzer: (\S+)\.$", alone=True)
def _start(log: Transcript, line: Line, found: re.Match[str]) -> None:
    # It starts libFuzzer again for each attempt to reproduce a crash.
    log.begin(reader.name, line, found[1], inner_starts=ANY)


@reader.on("Starting fuzzing", r"Starting fuzzing$")
def _corpus_downloaded(log: Transcript, line: Line, found: re.Match[str]) -> None:
    if run := log.running(reader.name):
        run.began = line.time


@reader.on("Detected bug", r"Fuzzer: (\S+)\. Detected bug", alone=True)
@reader.on("Not reporting crash", r"Not reporting crash in (\S+) because", alone=True)
def _bug(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = _run_of(log, line, found[1])
    if not run.crashes and not run.spare_input:
        run.add(run.suspect or Crash("crash", "crash", lines=[line.text]))


@reader.on("no crashes discovered", r"Fuzzer (\S+) finished with no crashes discovered")
def _no_crash(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """This means only that no crash was parsed. Whether it fuzzed is for libFuzzer's own lines to show."""
    _run_of(log, line, found[1]).close(line, "finished")


def _command(line: CommandLine) -> EngineCommand | None:
    if "actions/run_fuzzers" in line.text:
        return EngineCommand(reader.name, None)
    if not line.runs(r"helper\.py run_fuzzer"):
        return None
    # The helper takes the project first.
    names = list(positional(line.after("run_fuzzer"), _OPTIONS_WITH_VALUES))
    if len(names) < 2 or not re.fullmatch(r"[\w.-]+", names[1]):
        return libfuzzer.wrapped_command(reader.name, None, line)
    return libfuzzer.wrapped_command(reader.name, names[1], line)


ENGINE = Engine(
    reader, _command, replay="python infra/helper.py reproduce --external . {target} {input}", passes_after_crash=True
)
