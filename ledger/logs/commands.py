"""What a script's commands are for. A script names things; it never proves that they happened."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, lru_cache

from ledger.logs.command_line import CommandLine, positional, seconds_in, specific
from ledger.logs.engines import engine_command
from ledger.logs.engines.base import EngineCommand
from ledger.logs.shell import Command, commands_in
from ledger.logs.titles import says_fuzz
from ledger.text import vocabulary


class Role(Enum):
    ENGINE = auto()  # It starts a known engine in order to fuzz.
    UPKEEP = auto()  # It starts one to merge, minimise, measure or print help.
    TESTS = auto()
    BUILD = auto()
    HOUSEKEEPING = auto()
    UNKNOWN = auto()


_FILE_READERS = vocabulary("cat tail head grep egrep sed awk zcat type Get-Content")
_HOUSEKEEPING = _FILE_READERS | vocabulary(
    "echo printf Write-Host Write-Output tee ts ls cp mv rm ln mkdir rmdir mktemp touch chmod chown tar zip unzip gzip "
    "find wc sort uniq cut tr jq yq du df date sleep wait kill pkill true false : exit return break continue read "
    "shift shopt trap source . ulimit sysctl which command test [ dirname basename realpath pwd nproc seq base64 stat "
    "sha256sum sha1sum xxd hexdump file mapfile git gh curl wget rsync scp aws gsutil gcloud apt apt-get dnf yum apk "
    "brew choco pip pip3 pipx conda rustup ccache sccache llvm-cov llvm-profdata lcov genhtml gcovr fuzz-ledger"
)
_TOOL = r"(?:cargo(?: \+\S+)?|go|npm|pnpm|yarn|uv|poetry|docker|dotnet|swift|zig|forge|bazel\w*|mvnw?|gradlew?)"
# The first that matches, from the start of a word, decides.
_ROLES = (
    (Role.HOUSEKEEPING, rf"{_TOOL} (install|ci|sync|add|mod|fetch|pull|push|login|env|version|list|metadata)"),
    (Role.HOUSEKEEPING, rf"{_TOOL} (fmt|vet|clippy|check|doc|tool|clean|llvm-cov|fuzz (list|fmt|check))|-m pip"),
    (Role.HOUSEKEEPING, r"go test .*-list(=\S*)?|--collect-only|--version|(ba|z)?sh( -\S+)* -\w*c$"),
    (Role.BUILD, rf"{_TOOL} ((afl |h?fuzz |buildx |run )?build|compile|assemble)|--no-run|go test .*-c"),
    (Role.TESTS, rf"{_TOOL}( -\S+)* ((run )?test\S*|nextest|verify)|(make|ninja|meson|just) (\S+ )*(test|check)"),
    (Role.TESTS, r"pytest|unittest|tox|nox|gotestsum|ctest|jest|vitest|mocha|rspec|phpunit"),
    (
        Role.BUILD,
        r"cmake|configure|autogen\.sh|autoreconf|meson|ninja|msbuild|(make|gmake)( -\S+| \d+| \S+=\S*| all)*$",
    ),
    (Role.BUILD, r"^(\S+=\S* )*(\S*/)?(afl-|hfuzz-)?(clang|gcc|g\+\+|cc|c\+\+|rustc|javac|tsc|go-fuzz-build)[\w+.-]*"),
)
_ROLE_PATTERNS = [(role, re.compile(rf"(?<![^\s/])(?:{pattern})(?!\S)")) for role, pattern in _ROLES]
# These keep an engine's output to themselves, at least while all goes well.
_QUIET_RUNNERS = re.compile(r"gotestsum|gradlew?|mvnw?|bazel\w* test")
_TIMEOUT_OPTIONS = vocabulary("-s --signal -k --kill-after")


@dataclass(frozen=True)
class Call:
    command: Command
    line: CommandLine
    role: Role
    engine: EngineCommand | None = None

    @property
    def is_work(self) -> bool:
        """It fuzzes, or for all we know it might."""
        return self.role in (Role.ENGINE, Role.TESTS, Role.UNKNOWN)

    @cached_property
    def goal(self) -> str | None:
        """The target in `make fuzz-csv` or `bazel run //fuzz:csv`."""
        found = re.search(r"\b(?:make|just) .*\bfuzz[-_]([\w-]+)|\bbazel\w* run .*?//\S*:(\w+)", self.line.text)
        if not found or not says_fuzz(self.line.text):
            return None
        return specific(found[1] or found[2])

    @property
    def may_be_fuzzer(self) -> bool:
        """An unknown program of the project's own that is called after fuzzing, or is stopped by `timeout`."""
        program = self.line.program
        if self.role is not Role.UNKNOWN or not re.search(r"[/.]", program):
            return False
        return says_fuzz(program) or self.time_limit is not None

    @property
    def target(self) -> str | None:
        if self.engine:
            return self.engine.target
        return self.goal or self.line.program_target

    @property
    def time_limit(self) -> float | None:
        """What `timeout` allows it. Infinite if only the shell knows."""
        wrapper = next((word for word in self.line.words if re.fullmatch(r"(/\S*/)?g?timeout", word)), "timeout")
        duration = next(positional(self.line.after(wrapper), _TIMEOUT_OPTIONS), "")
        if "$" in duration:
            return float("inf")
        if re.fullmatch(r"\d{1,9}(\.\d+)?[hms]?", duration):
            return seconds_in(duration)
        return None

    @property
    def output_shown(self) -> bool:
        return self.command.output_shown and not _QUIET_RUNNERS.search(self.line.text)


@lru_cache(4096)
def call_of(command: Command) -> Call:
    line = CommandLine(command.words)
    # With -exec, find starts a program for each file.
    if not _HOUSEKEEPING.isdisjoint((line.words[0], line.program)) and "-exec" not in line.words:
        return Call(command, line, Role.HOUSEKEEPING)
    if engine := engine_command(command.words):
        return Call(command, line, Role.ENGINE if engine.fuzzes else Role.UPKEEP, engine)
    role = next((role for role, pattern in _ROLE_PATTERNS if pattern.search(line.text[:1000])), Role.UNKNOWN)
    return Call(command, line, role)


class Script:
    def __init__(self, calls: list[Call]) -> None:
        self.calls = calls
        self.roles = {call.role for call in calls}
        self.work = [call for call in calls if call.is_work]
        self.engine_calls = [call for call in calls if call.role is Role.ENGINE]

    @cached_property
    def fuzzers(self) -> list[Call]:
        """The commands that start a known engine or, failing those, that look as if they start a fuzzer."""
        return self.engine_calls or [call for call in self.work if call.goal or call.may_be_fuzzer]

    @cached_property
    def targets(self) -> set[str | None]:
        """None stands for a command that does not name its target."""
        return {call.target for call in self.fuzzers}

    @property
    def sole_target(self) -> str | None:
        if len(self.targets) != 1:
            return None
        return next(iter(self.targets))

    @cached_property
    def time_limit(self) -> float | None:
        return max((call.time_limit for call in self.calls if call.time_limit and self._may_fuzz(call)), default=None)

    @staticmethod
    def _may_fuzz(call: Call) -> bool:
        return call.is_work or call.line.is_launcher

    @cached_property
    def budget(self) -> float | None:
        """After how long the engine was told to stop by itself."""
        budgets = [call.engine.budget for call in self.engine_calls if call.engine and call.engine.budget]
        return max(budgets, default=None)

    @property
    def hides_status(self) -> bool:
        """The step could pass although its fuzzer failed."""
        return not all(call.command.fails_script for call in self.engine_calls or self.work)

    @property
    def hides_output(self) -> bool:
        return not all(call.output_shown for call in self.fuzzers or self.work)

    @property
    def runs_side_by_side(self) -> bool:
        return any(call.command.in_background or call.line.has(r"xargs .*-P\S*|parallel") for call in self.work)

    @property
    def only_prints_files(self) -> bool:
        return not self.work and any(call.line.words[0] in _FILE_READERS for call in self.calls)


@lru_cache(4096)  # Every night runs the same scripts.
def _script(text: str, shell: str, values: tuple[tuple[str, str], ...]) -> Script:
    return Script([call_of(command) for command in commands_in(text, shell, dict(values))])


def read_script(text: str, shell: str = "", env: Mapping[str, str] | None = None) -> Script:
    used = tuple((name, value) for name, value in (env or {}).items() if name in text)
    return _script(text, shell, used)


def read_action(action: str, inputs: Mapping[str, str]) -> Script:
    """A `uses:` step. Those that retry a command, or run one in a virtual machine, take it as an input."""
    for name in ("run", "command", "cmd"):
        if name in inputs:
            return read_script(inputs[name], env=inputs)
    call = call_of(Command((action,)))
    if call.engine and inputs.get("mode") in ("prune", "coverage"):
        return Script([Call(call.command, call.line, Role.UPKEEP)])
    if re.match(r"(actions|docker|github)/|.*fuzz-ledger", action):
        return Script([Call(call.command, call.line, Role.HOUSEKEEPING)])
    return Script([call])
