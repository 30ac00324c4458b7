"""The words of one simple command, and the names of targets in them. Each engine knows its own options."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ledger.text import vocabulary

# What may stand before the program: variables, a wrapper's duration, an interpreter.
_LEAD_IN = re.compile(r"\w+=.*|[\d.]+[smhd]?|\$\{?\w+\}?[smh]?|(.*/)?(python[\d.]*|node)", re.DOTALL)
_WRAPPERS = vocabulary("time env nice sudo exec stdbuf timeout xvfb-run xargs uv poetry pipenv run npx pnpm yarn")
_WRAPPER_OPTIONS = vocabulary("-s --signal -k --kill-after -i -e")
_LAUNCHER = re.compile(r"(^|/)(make|docker|bash|sh|bazel\w*|gradlew?|mvnw?|npm|just|cargo|tox|nox)$|\.(sh|ps1)$")
_GENERIC = vocabulary(
    "fuzz fuzzer fuzzers fuzzing driver harness run runner main target targets test tests bin all ci nightly job "
    "daily weekly scheduled continuous deep extended long quick batch batchfuzzing cargo go afl libfuzzer corpus"
)
_SECONDS = {"h": 3600, "m": 60, "s": 1, "": 1}


def file_name(path: str) -> str:
    """The last part of a path from any system."""
    return re.split(r"[/\\]", path)[-1]


def program_name(path: str) -> str:
    return file_name(path).removesuffix(".exe").removesuffix(".py")


def specific(name: str) -> str | None:
    """The name, unless it is one that any target could have."""
    if name == "a.out" or not re.fullmatch(r"\w[\w.+-]{0,99}", name):
        return None
    if set(re.findall(r"[a-z0-9]+", name.lower())) <= _GENERIC:
        return None
    return name


def target_in_path(path: str) -> str | None:
    """The target that a program's path, or a Bazel label, names."""
    name = file_name(path).rpartition(":")[2]
    return specific(re.sub(r"(\.fuzz)?\.(exe|py|[cm]?js|ts)$|-fuzz\.zip$", "", name))


def seconds_in(duration: str) -> int:
    """Of "600", "10m" or "1h2m3s"."""
    return sum(int(number) * _SECONDS[unit] for number, unit in re.findall(r"(\d{1,9})(?:\.\d+)?([hms]?)", duration))


def positional(words: Sequence[str], options_with_values: frozenset[str] = frozenset()) -> Iterator[str]:
    """The words before any "--" that are neither options nor their values."""
    before = ""
    for word in words:
        if word == "--":
            return
        if not word.startswith(("-", "+")) and before not in options_with_values:
            yield word
        before = word


@dataclass(frozen=True)
class CommandLine:
    words: tuple[str, ...]  # Unquoted, without redirections.

    @cached_property
    def text(self) -> str:
        return " ".join(self.words)

    @cached_property
    def program(self) -> str:
        """What is run, past wrappers such as `timeout 600` and interpreters."""
        for word in positional(self.words, _WRAPPER_OPTIONS):
            if word not in _WRAPPERS and not _LEAD_IN.fullmatch(word):
                return word
        return ""

    @property
    def is_launcher(self) -> bool:
        """The program only starts others, as make does, so its name is no target's."""
        return bool(_LAUNCHER.search(self.program))

    @property
    def program_target(self) -> str | None:
        """The target, for a program that is the target's own binary or script."""
        if self.is_launcher:
            return None
        return target_in_path(self.program)

    def after(self, word: str) -> tuple[str, ...]:
        if word not in self.words:
            return ()
        return self.words[self.words.index(word) + 1 :]

    def has(self, pattern: str) -> bool:
        """Whether whole words match, one or several in a row."""
        return bool(re.search(rf"(?<!\S)(?:{pattern})(?!\S)", self.text))

    def runs(self, program: str) -> bool:
        """Whether a program whose name matches is given arguments, from any folder and behind any launcher."""
        return self.has(rf"(?:\S*[/\\])?(?:{program})(?:\.exe)? \S+")

    def option(self, name: str) -> str | None:
        """The value in `NAME=value` or `NAME value`. `name` is a pattern, dashes included."""
        found = re.search(rf"(?<!\S)(?:{name})[= ]+(?P<value>\S+)", self.text)
        return found["value"] if found else None

    def duration(self, name: str) -> float | None:
        """An option's value in seconds. Infinite if only the shell knows it; None if it is absent, 0 or no time."""
        value = (self.option(name) or "").strip("\"'")
        if "$" in value:
            return float("inf")
        if not re.fullmatch(r"(\d{1,9}(\.\d+)?[hms]?)+?", value[:12]):
            return None
        return seconds_in(value) or None
