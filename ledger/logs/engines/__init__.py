"""One module per engine or runtime. To add one, describe it in a module, list it here and add logs to tests/logs/."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ledger.logs.command_line import CommandLine
from ledger.logs.crash import Crash
from ledger.logs.engines import (
    afl,
    atheris,
    bolero,
    cargo_fuzz,
    clusterfuzzlite,
    echidna,
    foundry,
    go,
    gofuzz,
    honggfuzz,
    hypothesis,
    jazzer,
    jazzerjs,
    jsfuzz,
    libafl,
    libfuzzer,
    native,
    python,
    rust,
    sanitizers,
    valgrind,
)
from ledger.logs.engines.base import Engine, EngineCommand
from ledger.logs.frames import FrameRules
from ledger.logs.stacks import first_stack
from ledger.model.base import Kind

# Where two read one line, the earlier goes first. Where two know one command or path, the later has the say, so an
# engine comes after the one that it wraps.
ENGINES: tuple[Engine, ...] = (
    libfuzzer.ENGINE,
    sanitizers.ENGINE,
    native.ENGINE,
    valgrind.ENGINE,
    rust.ENGINE,
    cargo_fuzz.ENGINE,
    bolero.ENGINE,
    python.ENGINE,
    atheris.ENGINE,
    hypothesis.ENGINE,
    jazzerjs.ENGINE,
    jazzer.ENGINE,
    clusterfuzzlite.ENGINE,
    go.ENGINE,
    afl.ENGINE,
    honggfuzz.ENGINE,
    jsfuzz.ENGINE,
    gofuzz.ENGINE,
    libafl.ENGINE,
    foundry.ENGINE,
    echidna.ENGINE,
)
FRAME_RULES = FrameRules([engine.frames for engine in ENGINES])
_BY_NAME = {engine.name: engine for engine in ENGINES}
# What scripts write beside an input, under the same name.
_NOTES = (".summary", ".log", ".txt", ".md", ".json", ".xml", ".html", ".metadata")


def engine_command(words: Sequence[str]) -> EngineCommand | None:
    """What a simple command asks of a known engine, if it starts one. `words` are unquoted, without redirections."""
    line = CommandLine(tuple(words))
    # As in "cargo install honggfuzz --locked", which only names an engine.
    if not {"install", "clone", "add"}.isdisjoint(words[:4]):
        return None
    for engine in reversed(ENGINES):
        if command := engine.command(line):
            own_options = words[: len(words) - len(line.after("--"))]
            asks_for_help = not {"-h", "-hh", "--help", "--version"}.isdisjoint(own_options)
            return replace(command, fuzzes=command.fuzzes and not asks_for_help)
    return None


def crash_input_kind(path: str) -> Kind | None:
    """The kind of crash that a file stands for, if it is named as some engine names the inputs that it saves."""
    path = path.replace("\\", "/")
    if path.endswith(_NOTES):
        return None
    for engine in reversed(ENGINES):
        for pattern, kind in engine.crash_inputs.items():
            if re.search(pattern, path):
                return kind
    return None


def engine_called(name: str) -> Engine:
    """One that has no module of its own takes after libFuzzer."""
    return _BY_NAME.get(name, libfuzzer.ENGINE)


def may_be_saved_among_seeds(path: str) -> bool:
    return any(re.search(engine.inputs_among_seeds, path) for engine in ENGINES if engine.inputs_among_seeds)


def implicit_seed_folder(engine: str, target: str) -> str | None:
    """A folder whose files the engine runs without being told to, counted from the target's package."""
    if engine not in _BY_NAME:
        return None
    return _BY_NAME[engine].seed_folder.format(target=target) or None


def replay_template(engine: str) -> str:
    """How a person runs {target} on {input}."""
    return _BY_NAME.get(engine, libfuzzer.ENGINE).replay or libfuzzer.ENGINE.replay


def partial_report(lines: list[str]) -> Crash | None:
    """What is left of a report that a script filtered. It may be a memory error's, so it gets a restricted kind."""
    frames = first_stack(lines)
    if not frames and not any(re.match(r"Base64: |(READ|WRITE) of size", text) for text in lines):
        return None
    crash = Crash("crash", "crash", frames=frames, lines=lines)
    crash.apportion_blame(FRAME_RULES)
    return crash
