"""Finds the fuzzing commands in a script and their targets. A script names targets; it never proves that they ran."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from ledger.logs.shell import HOUSEKEEPING, statements
from ledger.text import vocabulary

_CARGO = r"cargo[ -](\+\S+ )?h?fuzz run "
_ENGINE = re.compile(
    rf"{_CARGO}|cargo (\+\S+ )?afl fuzz|(?<![\w-])(afl-fuzz|honggfuzz|jazzer|jsfuzz|go-fuzz) |helper\.py run_fuzzer "
    r"|(?<!\S)-(test\.)?fuzz[= ]|(?<!\S)-(max_total_time|runs|fork|jobs|atheris_runs|artifact_prefix)="
    r"|JAZZER_FUZZ=1|actions/run_fuzzers"
)
_NOT_FUZZING = re.compile(
    r" (install|clone|add|--version|--help|--minimize)( |$)|-(merge|set_cover_merge|minimize_crash)=1"
)
_LAUNCHER = re.compile(r"(^|/)(make|docker|bash|sh|bazel\w*|gradlew?|mvnw?|npm|just|cargo|tox|nox)$|\.(sh|ps1)$")
_LEAD_IN = re.compile(r"\w+=.*|[\d.]+[smhd]?|\$\{?\w+\}?[smh]?|(.*/)?(python[\d.]*|node)")
_WRAPPERS = vocabulary("time env nice sudo exec stdbuf timeout xvfb-run xargs uv poetry pipenv run npx pnpm yarn")
_VALUED = vocabulary(
    "-s --sanitizer --features --target --target-dir --fuzz-dir -j --jobs -Z --codegen-units -k --signal --kill-after "
    "-i -e --includes --excludes --timeout -f --engine --architecture --corpus-dir"
)
_GENERIC = vocabulary(
    "fuzz fuzzer fuzzers fuzzing driver harness run runner main target targets test tests bin all ci nightly job "
    "daily weekly scheduled continuous deep extended long quick batch batchfuzzing cargo go afl libfuzzer corpus"
)


@dataclass(frozen=True, slots=True)
class Command:
    target: str | None
    certain: bool  # It starts a known engine, rather than something that might be a fuzzer.
    direct: bool = True  # It is the program itself, rather than a goal of make or the like.


def specific(name: str) -> str | None:
    """The name, unless it is one that any target could have."""
    generic = set(re.findall(r"[a-z0-9]+", name.lower())) <= _GENERIC or name == "a.out"
    return name if re.fullmatch(r"\w[\w.+-]{0,99}", name) and not generic else None


def stem(path: str) -> str | None:
    return specific(re.sub(r"(\.fuzz)?\.(exe|py|[cm]?js|ts)$|-fuzz\.zip$", "", re.split(r"[/\\:]", path)[-1]))


def _positional(words: list[str]) -> Iterator[str]:
    for before, word in zip(["", *words], words, strict=False):
        if word == "--":
            return
        if not word.startswith(("-", "+")) and before not in _VALUED:
            yield word


def _program(words: list[str]) -> str:
    return next((word for word in _positional(words) if word not in _WRAPPERS and not _LEAD_IN.fullmatch(word)), "")


def _target(words: list[str]) -> str | None:
    def after(marker: str) -> list[str]:
        return words[words.index(marker) + 1 :] if marker in words else []

    line, program = " ".join(words), _program(words)
    if re.search(_CARGO, line) or "run_fuzzer" in words[1:]:
        # OSS-Fuzz's helper takes the project first.
        names = list(_positional(after("run")))[:1] or list(_positional(after("run_fuzzer")))[1:2]
        return names[0] if names and re.fullmatch(r"[\w.-]+", names[0]) else None
    if flag := re.search(r"(?<!\S)-(?:test\.)?fuzz[= ]+(\S+)", line):
        return name if re.fullmatch(r"Fuzz\w+", name := flag[1].strip("^$\\")) else None
    if flag := re.search(r"--target_class[= ](?:[\w.]+\.)?(\w+)|-func[= ](\w+)|-bin[= ](\S+)", line):
        return stem(flag[1] or flag[2] or flag[3])
    if re.search(r"afl.fuzz|honggfuzz", line):
        # AFL's own options all take values, so without "--" the program is the last path.
        return stem(next(iter(after("--")), "") or next((word for word in words[::-1] if "/" in word), ""))
    if re.search(r"(jazzer|jsfuzz)$", program):
        return stem(next(_positional(after(program)), ""))
    return None if _LAUNCHER.search(program) else stem(program)


@lru_cache(4096)  # Every night runs the same scripts.
def _command(line: str) -> Command | None:
    certain, limited = bool(_ENGINE.search(line)), line.startswith("timeout ")
    if not (certain or limited or "fuzz" in line.lower()) or HOUSEKEEPING.match(line) or _NOT_FUZZING.search(line):
        return None
    try:
        words = shlex.split(re.sub(r"\\(?=[\w.]{2})", "/", re.split(r" \d?>| &>| <", line)[0]))
    except ValueError:
        words = line.split()
    if certain:
        return Command(_target(words), certain=True)
    if goal := re.search(r"\b(?:make|just) .*\bfuzz[-_]([\w-]+)|\bbazel\w* run .*?//\S*:(\w+)", line):
        return Command(specific(goal[1] or goal[2]), certain=False, direct=False)
    program = _program(words)
    if ("fuzz" in program.lower() or limited) and re.search(r"[/.]", program):
        return Command(_target(words), certain=False, direct=not _LAUNCHER.search(program))
    return None


def fuzz_commands(script: str, env: Mapping[str, str]) -> list[Command]:
    found = [command for line in statements(script, env) if (command := _command(line))]
    return [command for command in found if command.certain] or found
