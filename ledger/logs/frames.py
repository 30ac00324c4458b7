"""Stack frames, and telling those that could be to blame from the runtime's."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from ledger.logs.command_line import file_name
from ledger.model.base import Kind

# "runtime" is whatever cannot be to blame: the engine, the standard library, and code that only reports the failure.
Role = Literal["project", "harness", "dependency", "runtime"]


@dataclass(frozen=True, slots=True)
class Frame:
    function: str  # Empty if the frame was not symbolised.
    path: str = ""
    line: str = ""  # In a frame that was not symbolised, its offset in the binary.
    column: str = ""
    source: str = ""  # The statement itself, where the runtime prints it.
    mangled: str = ""  # The function as the log spells it, if that had to be decoded.
    role: Role = "project"

    @property
    def file(self) -> str:
        return file_name(self.path)


def located(function: str, location: str) -> Frame:
    """From "path", "path:line" or "path:line:column"."""
    found = re.fullmatch(r"(.*?)(?::([0-9]+))?(?::([0-9]+))?", location[:1000])
    if not found:
        return Frame(function)
    return Frame(function, found[1], found[2] or "", found[3] or "")


@dataclass(frozen=True, slots=True)
class FramePatterns:
    """How to tell one engine's or runtime's frames. Each is searched for in a function's name or in a path."""

    runtime_function: str = ""
    runtime_path: str = ""
    # The runtime's, unless a source file shows that the project wrote it, as with a trait for a standard type.
    standard_function: str = ""
    # Sources in which `runtime_function` means nothing: a script's own function may well be called main or free.
    script_path: str = ""
    dependency_function: str = ""
    dependency_path: str = ""
    harness_function: str = ""
    # Starts the handling of a failure, so what it calls is a hook or a handler, even if the project wrote that.
    raising_function: str = ""
    # Functions on the stack of an abort that say why it happened.
    causes: Mapping[Kind, str] = field(default_factory=dict)


# Helpers that only give up, or only allocate: the bug is in whoever called them.
_GIVES_UP = re.compile(
    r"(?i)(^|::|[._])(die|fatal(_?error|f)?|panic(f|_fmt)?|abort|bail|unreachable|x(malloc|calloc|realloc|strdup)|must"
    r"|(assert|check|verify|require|expect|ensure|invariant|precondition)(ion)?_?(fail(ed|ure)?|violat(ed|ion))"
    r"(_?(handler|impl))?|assert(ion)?(_?(handler|impl|internal))?|(report|on)_?assert(ion)?(_?failure)?)$|LogMessage"
)
# Where a stack shows several causes, the first of these holds. Those that are restricted come first.
_CAUSE_ORDER: tuple[Kind, ...] = ("memory", "crash", "oom", "assertion", "panic", "exception")


class _AnyOf:
    def __init__(self, patterns: Iterable[str]) -> None:
        self.patterns = [pattern for pattern in patterns if pattern]

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile("|".join(f"(?:{pattern})" for pattern in self.patterns))

    def finds(self, text: str) -> bool:
        return bool(self.patterns and self._compiled.search(text))


class FrameRules:
    """All engines' patterns together, since one stack passes through several: libFuzzer, Rust and libc, say."""

    def __init__(self, every: Sequence[FramePatterns]) -> None:
        self._runtime_function = _AnyOf(each.runtime_function for each in every)
        self._runtime_path = _AnyOf(each.runtime_path for each in every)
        self._standard_function = _AnyOf(each.standard_function for each in every)
        self._script_path = _AnyOf(each.script_path for each in every)
        self._dependency_function = _AnyOf(each.dependency_function for each in every)
        self._dependency_path = _AnyOf(each.dependency_path for each in every)
        self._harness_function = _AnyOf(each.harness_function for each in every)
        self._raising_function = _AnyOf(each.raising_function for each in every)
        self._causes = {kind: _AnyOf(each.causes.get(kind, "") for each in every) for kind in _CAUSE_ORDER}

    def role(self, frame: Frame) -> Role:
        if self._runtime_path.finds(frame.path):
            return "runtime"
        if self._runtime_function.finds(frame.function) and not self._script_path.finds(frame.path):
            return "runtime"
        if self._standard_function.finds(frame.function) and not (frame.line and frame.path.endswith(".rs")):
            return "runtime"
        if self._harness_function.finds(frame.function):
            return "harness"
        if self._dependency_path.finds(frame.path) or self._dependency_function.finds(frame.function):
            return "dependency"
        return "project"

    def cause(self, frames: Sequence[Frame]) -> Kind | None:
        for kind, functions in self._causes.items():
            if any(functions.finds(frame.function) for frame in frames):
                return kind
        return None

    def with_roles(self, frames: Sequence[Frame], site: Frame | None) -> list[Frame]:
        """`frames` are innermost first, and `site` is where the report's message says that it happened."""
        frames = [replace(frame, role=self.role(frame)) for frame in frames]
        first = self._first_to_blame(frames, site)
        return [replace(frame, role="runtime") for frame in frames[:first]] + frames[first:]

    def _first_to_blame(self, frames: list[Frame], site: Frame | None) -> int:
        """The frames before this index only report the failure."""
        suspects = [index for index, frame in enumerate(frames) if frame.function and frame.role != "runtime"]
        raising = [index for index, frame in enumerate(frames) if self._raising_function.finds(frame.function)]
        if raising:
            suspects = [index for index in suspects if index > raising[-1]]
        if not suspects:
            return len(frames)
        if site:
            in_file = [index for index in suspects if frames[index].file == site.file]
            on_line = [index for index in in_file if frames[index].line == site.line]
            if on_line:
                return on_line[0]
            # A statement of several lines may be given one line in the message, and another in the stack.
            near = [index for index in in_file if _lines_apart(frames[index], site) <= 10]
            suspects = [index for index in suspects if index >= min(near, default=0)]
        return next((index for index in suspects if not _GIVES_UP.search(frames[index].function)), suspects[-1])


def _lines_apart(one: Frame, other: Frame) -> float:
    if not (one.line.isdecimal() and other.line.isdecimal()):
        return float("inf")
    return abs(int(one.line[:9]) - int(other.line[:9]))
