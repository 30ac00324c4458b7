"""What cargo-fuzz prints around libFuzzer."""

import re

from ledger.logs.command_line import CommandLine, positional, program_name
from ledger.logs.cues import Reader
from ledger.logs.engines import libfuzzer
from ledger.logs.engines.base import Engine, EngineCommand
from ledger.logs.frames import FramePatterns
from ledger.logs.line import Line
from ledger.logs.transcript import Transcript
from ledger.text import vocabulary

reader = Reader("cargo-fuzz")

_OPTIONS_WITH_VALUES = vocabulary(
    "-s --sanitizer --features --target --target-dir --fuzz-dir -j --jobs -Z --codegen-units"
)


@reader.on("artifact_prefix=", r"^[^`]*Running `([^`]+?) -artifact_prefix=(\S*)", alone=True)
def _running(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = log.begin(reader.name, line, program_name(found[1]), inner_starts=1)
    run.given_max_len = libfuzzer.length_option(line.text)
    if crate := re.search(r"([^/\\]+)[/\\]fuzz[/\\]artifacts[/\\]", found[2]):
        run.scope = crate[1]
    if re.search(r" -(merge|minimize_crash)=1", line.text):
        run.mode = "upkeep"


@reader.on("Failing input:", r"^Failing input:")
def _failing_input(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """In fork mode this is the only place that names the input."""
    paths = [text.strip() for text in line.after(re.compile(r"^Output of|^Reproduce"), 3) if text.strip()]
    if paths:
        libfuzzer.saved(log, line, paths[0])


@reader.on("failed to build fuzz", r'failed to build fuzz script:.*"--bin" "([^"]+)"', alone=True)
def _build_failed(log: Transcript, line: Line, found: re.Match[str]) -> None:
    if found[1] not in log.section.expected_targets:
        log.section.expected_targets.append(found[1])


def cargo_target(line: CommandLine) -> str | None:
    """The target in `cargo SUBCOMMAND run TARGET`."""
    # A launcher such as docker has a "run" of its own.
    from_cargo = CommandLine(line.after("cargo") or line.words)
    name = next(positional(from_cargo.after("run"), _OPTIONS_WITH_VALUES), "")
    return name if re.fullmatch(r"[\w.-]+", name) else None


def built_target(line: CommandLine) -> str | None:
    """The target in `cargo fuzz build TARGET`. Without one, it builds them all."""
    if not line.has(r"fuzz build"):
        return None
    name = next(positional(line.after("build"), _OPTIONS_WITH_VALUES), "")
    return name if re.fullmatch(r"[\w.-]+", name) else None


def _command(line: CommandLine) -> EngineCommand | None:
    if line.runs(r"cargo[ -](\+\S+ )?fuzz (cmin|tmin|coverage)"):
        return EngineCommand(reader.name, None, fuzzes=False)
    if line.runs(r"cargo[ -](\+\S+ )?fuzz run"):
        return libfuzzer.wrapped_command(reader.name, cargo_target(line), line)
    return None


ENGINE = Engine(
    reader,
    _command,
    FramePatterns(
        runtime_function=r"^(libfuzzer_sys::|rust_fuzzer)",
        runtime_path=r"libfuzzer[-_]sys",
        harness_function=r"__libfuzzer_sys_run",
    ),
    replay="cargo fuzz run {target} {input}",
    builds_itself=True,
)
