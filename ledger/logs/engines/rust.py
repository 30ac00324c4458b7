"""Rust panics, and what cargo-fuzz prints around libFuzzer."""

import re

from ledger.logs.command_line import CommandLine, positional, program_name
from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines.base import Engine, EngineCommand
from ledger.logs.engines.libfuzzer import wrapped_command
from ledger.logs.frames import Frame, function_name, located
from ledger.logs.line import Line
from ledger.logs.transcript import Transcript
from ledger.text import vocabulary

reader = Reader("cargo-fuzz", rb" +Compiling ")

_END = re.compile(r"ERROR: \w+: |^thread '|^#\d+\t|^note: |Sanitizer:DEADLYSIGNAL")


def _backtrace(lines: list[str]) -> list[Frame]:
    frames: list[Frame] = []
    for text in lines:
        if call := re.match(r" +\d+: +(?:0x[0-9a-f]+ - )?(.+)", text):
            frames.append(Frame(function_name(call[1])))
        elif frames and (at := re.match(r" +at (\S+)$", text)):
            frames[-1] = located(frames[-1].function, at[1])
    return frames


@reader.on(
    "panicked at ", r"^(?>.*?thread ')[^']{0,200}' (?:\(\d+\) )?panicked at (?:'(.*)', )?(\S+:\d+:\d+):?$", alone=True
)
@reader.on("panicked at ", r"^(?>.*?thread ')[^']{0,200}' panicked at '((?!.*', \S+:\d+:\d+$).*)()$", alone=True)
def _panic(log: Transcript, line: Line, found: re.Match[str]) -> None:
    lines = line.after(_END, 2000)
    message = found[1] or (lines[0] if lines else "")
    # Unwinding out of the first panic may cause a second, which says nothing new.
    if log.last and log.last.suspect and re.match(r"panic in a (function that cannot|destructor)", message):
        return
    cut = lines.index("stack backtrace:") if "stack backtrace:" in lines else len(lines)
    site = located("", found[2]) if found[2] else None
    shown = [line.text, *lines[: min(cut, 6)]]
    crash = Crash("panic", "panic", message or "panic", _backtrace(lines[cut:]), site, shown)
    if message.startswith("assertion "):
        crash.kind = "assertion"
    log.suspect(line, crash)


@reader.on("memory allocation of ", r"^memory allocation of \d+ bytes failed")
def _allocation(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.suspect(line, Crash("oom", "out-of-memory", lines=[line.text]))


@reader.on("has overflowed its stack", r"^thread '.*has overflowed its stack")
def _overflow(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.suspect(line, Crash("stack-overflow", "stack-overflow", lines=[line.text]))


@reader.on("artifact_prefix=", r"^[^`]*Running `([^`]+?) -artifact_prefix=(\S*)", alone=True)
def _running(log: Transcript, line: Line, found: re.Match[str]) -> None:
    started = log.begin(reader.name, line, program_name(found[1]), nested=1)
    crate = re.search(r"([^/\\]+)[/\\]fuzz[/\\]artifacts[/\\]", found[2])
    started.scope = crate[1] if crate else ""
    if re.search(r" -(merge|minimize_crash)=1", line.text):
        started.mode = "upkeep"


@reader.on("Failing input:", r"^Failing input:")
def _failing_input(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """In fork mode this is the only place that names the input."""
    if path := next((text.strip() for text in line.after(_END, 3) if text.strip()), None):
        log.saved(line, path)


@reader.on("failed to build fuzz", r'failed to build fuzz script:.*"--bin" "([^"]+)"', alone=True)
def _build_failed(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.section.expected_targets.append(found[1])


_OPTIONS_WITH_VALUES = vocabulary(
    "-s --sanitizer --features --target --target-dir --fuzz-dir -j --jobs -Z --codegen-units"
)


def cargo_target(line: CommandLine) -> str | None:
    """The target in `cargo SUBCOMMAND run TARGET`."""
    name = next(positional(line.after("run"), _OPTIONS_WITH_VALUES), "")
    return name if re.fullmatch(r"[\w.-]+", name) else None


def _command(line: CommandLine) -> EngineCommand | None:
    if line.runs(r"cargo[ -](\+\S+ )?fuzz (cmin|tmin|coverage)"):
        return EngineCommand(reader.name, None, fuzzes=False)
    if line.runs(r"cargo[ -](\+\S+ )?fuzz run"):
        return wrapped_command(reader.name, cargo_target(line), line)
    return None


ENGINE = Engine(reader, _command, replay="cargo fuzz run {target} {input}")
