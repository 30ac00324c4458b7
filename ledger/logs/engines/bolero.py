"""bolero. It catches a panic itself and prints it with the input, then lets libFuzzer or the test fail."""

import re

from ledger.logs.command_line import CommandLine, positional, specific
from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines import rust
from ledger.logs.engines.base import Engine, EngineCommand
from ledger.logs.frames import FramePatterns
from ledger.logs.line import Line
from ledger.logs.transcript import Transcript
from ledger.text import vocabulary

reader = Reader("bolero")

_END = re.compile(r"^={60,}$|ERROR: \w+: ")
_OPTIONS_WITH_VALUES = vocabulary(
    "-p --package -e --engine -s --sanitizer -T --time -t --timeout -r --runs -j --jobs -S --seed "
    "-l --max-input-length "
    "-E --engine-args --features --profile --target --target-dir --toolchain --manifest-path --corpus-dir --crashes-dir"
)


def _error(lines: list[str]) -> Crash:
    for index, text in enumerate(lines):
        if found := re.search(rust.PANIC, text[:1000]):
            return rust.panic(found, lines[index + 1 :])
    # The test returned false or an error.
    return Crash("assertion", "test failure", "".join(lines[:1]))


@reader.on("= Test Failure =", r"^={24} Test Failure ={24}$", alone=True)
def _failure(log: Transcript, line: Line, found: re.Match[str]) -> None:
    # The input comes first, with a line for each of its bytes.
    lines = line.after(_END, 20_000)
    start = next((index for index, text in enumerate(lines) if text.rstrip() == "Error:"), len(lines))
    crash = _error(lines[start + 1 :])
    crash.lines = [line.text, *lines[:start][:12], *lines[start:]]
    crash.engine = reader.name
    log.report(line, crash, explains=True)
    log.skip(line, len(lines))


@reader.on("panicked at ", r"panicked at (?:'.*', )?\S*/bolero[\w-]*-\d")
def _gave_up(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """Its own panic, by which it fails the test, says nothing new."""
    if log.last and any(run.crashes for run in log.section.runs):
        log.last.suspect = None


@reader.on(
    " | iterations/s: ",
    r"test (\S+) \.\.\.\trun time: (\d{1,9})[.\d]*s \|.* rng inputs: (\d{1,18}).*max duration \([^ )]+\) exceeded",
    alone=True,
)
def _random_engine_done(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """Only with a duration that someone chose. The default of a second is that of any `cargo test`."""
    run = log.begin(reader.name, line, _target(found[1]))
    run.advance(line, int(found[2]), int(found[3]))
    run.close(line, "finished")


def _target(test: str) -> str | None:
    return specific(test.replace("::", "."))


def _command(line: CommandLine) -> EngineCommand | None:
    if line.runs(r"cargo[ -](\+\S+ )?bolero reduce"):
        return EngineCommand(reader.name, None, fuzzes=False)
    if not line.runs(r"cargo[ -](\+\S+ )?bolero (test|fuzz)") or line.option("-e|--engine") == "kani":
        return None
    test = next(positional(line.after("test") or line.after("fuzz"), _OPTIONS_WITH_VALUES), "")
    return EngineCommand(reader.name, _target(test), budget=line.duration("-T|--time"))


ENGINE = Engine(
    reader,
    _command,
    FramePatterns(runtime_function=r"^bolero(_\w+)?::", runtime_path=r"/bolero[\w-]*-\d"),
    replay="cargo test {target}  # with {input} in the test's __fuzz__/*/corpus folder",
)
