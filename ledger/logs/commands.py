"""Reads shell scripts for what they say about fuzzing. A script names targets; it never proves that they ran."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

_ENGINE = re.compile(
    r"cargo (\+\S+ )?(fuzz run|hfuzz run|afl fuzz)|cargo-fuzz run|(?<![\w-])(afl-fuzz|honggfuzz|jazzer|jsfuzz|go-fuzz) "
    r"|(?<!\S)-(test\.)?fuzz[= ]|(?<!\S)-(max_total_time|runs|fork|jobs|atheris_runs|artifact_prefix)=|JAZZER_FUZZ=1"
    r"|actions/run_fuzzers"
)
_NOT_A_RUN = re.compile(
    r"(echo|printf|gh|cat|grep|which|export|command -v|#)|.*\b(install|clone|add|--version|--help)\b"
)
_UPKEEP = re.compile(r"-(merge|set_cover_merge|minimize_crash)=1|--minimize")
_WRAPPERS = frozenset(
    [
        "if",
        "then",
        "else",
        "do",
        "!",
        "time",
        "env",
        "nice",
        "sudo",
        "exec",
        "stdbuf",
        "timeout",
        "xvfb-run",
        "uv",
        "poetry",
        "pipenv",
        "run",
        "npx",
        "pnpm",
        "yarn",
    ]
)
_VALUED = frozenset(
    [
        "-s",
        "--sanitizer",
        "--features",
        "--target",
        "--target-dir",
        "--fuzz-dir",
        "-j",
        "--jobs",
        "-Z",
        "--codegen-units",
        "-k",
        "--signal",
        "--kill-after",
        "-i",
        "-e",
        "--includes",
        "--excludes",
        "--timeout",
        "-f",
    ]
)
_GENERIC = frozenset(
    [
        "fuzz",
        "fuzzer",
        "fuzzers",
        "fuzzing",
        "driver",
        "harness",
        "run",
        "runner",
        "main",
        "target",
        "targets",
        "test",
        "tests",
        "bin",
        "a",
        "out",
        "all",
        "ci",
        "nightly",
        "job",
        "daily",
        "weekly",
        "scheduled",
        "continuous",
        "deep",
        "extended",
        "long",
        "quick",
        "batch",
        "batchfuzzing",
        "cargo",
        "go",
        "afl",
        "libfuzzer",
        "corpus",
    ]
)


@dataclass(frozen=True, slots=True)
class Command:
    target: str | None
    certain: bool  # It starts a known engine, rather than something with "fuzz" in its name.


def specific(name: str) -> str | None:
    """The name, unless it is one that any target could have."""
    words = set(re.findall(r"[a-z0-9]+", name.lower()))
    return name if re.fullmatch(r"\w[\w.+-]{0,99}", name) and not words <= _GENERIC else None


def stem(path: str) -> str | None:
    return specific(re.sub(r"(\.fuzz)?\.(exe|py|[cm]?js|ts)$|-fuzz\.zip$", "", re.split(r"[/\\:]", path)[-1]))


def _positional(words: list[str]) -> Iterator[str]:
    for before, word in zip(["", *words], words, strict=False):
        if word == "--":
            return
        if not word.startswith(("-", "+")) and before not in _VALUED:
            yield word


def _program(words: list[str]) -> str:
    for word in _positional(words):
        if not (
            word in _WRAPPERS or re.fullmatch(r"\w+=.*|[\d.]+[smhd]?|\$\{?\w+\}?[smh]?|(.*/)?(python[\d.]*|node)", word)
        ):
            return word
    return ""


def _target(line: str, words: list[str]) -> str | None:
    def after(marker: str) -> list[str]:
        return words[words.index(marker) + 1 :] if marker in words else []

    if re.search(r"fuzz run ", line):
        name = next(_positional(after("run")), "")
        return name if re.fullmatch(r"[\w.-]+", name) else None
    if flag := re.search(r"(?<!\S)-(?:test\.)?fuzz[= ]+(\S+)", " ".join(words)):
        name = flag[1].strip("^$\\")
        return name if re.fullmatch(r"Fuzz\w+", name) else None
    if flag := re.search(r"--target_class[= ](?:[\w.]+\.)?(\w+)|-func[= ](\w+)|-bin[= ](\S+)", " ".join(words)):
        return stem(flag[1] or flag[2] or flag[3])
    if re.search(r"afl.fuzz|honggfuzz", line):
        # AFL's own options all take values, so without "--" the program is the last path.
        return stem(next(iter(after("--")), "") or next((word for word in words[::-1] if "/" in word), ""))
    program = _program(words)
    if re.search(r"(jazzer|jsfuzz)$", program):
        return stem(next(_positional(after(program)), ""))
    return (
        None
        if re.search(r"(^|/)(make|docker|bash|sh|bazel\w*|gradlew?|mvnw?|npm|just)$|\.(sh|ps1)$", program)
        else stem(program)
    )


def _command(line: str) -> Command | None:
    certain = bool(_ENGINE.search(line))
    if not (certain or "fuzz" in line.lower()) or _NOT_A_RUN.match(line) or _UPKEEP.search(line):
        return None
    try:
        words = shlex.split(re.sub(r"\\(?=[\w.]{2})", "/", re.split(r" \d?>| &>| <", line)[0]))
    except ValueError:
        words = line.split()
    if certain:
        return Command(_target(line, words), True)
    program = _program(words)
    if found := re.search(r"\b(?:make|just) .*\bfuzz[-_]([\w-]+)|\bbazel\w* run .*?//\S*:(\w+)", line):
        return Command(specific(found[1] or found[2]), False)
    if "fuzz" in program.lower() and ("/" in program or "." in program) and "=" not in program:
        return Command(_target(line, words), False)
    return None


def expand(text: str, values: Mapping[str, str]) -> str:
    return re.sub(
        r"\$(?:\{(\w+)\}|(?:env:)?(\w+))", lambda found: values.get(found[1] or found[2], found[0])[:500], text
    )


def statements(script: str, env: Mapping[str, str]) -> Iterator[str]:
    """The script's simple commands in order, with what is known of its variables filled in and plain loops unrolled."""
    values, loops = dict(env), list[tuple[str, list[str], list[str]]]()
    for text in re.split(r"\n|;|&&|\|\|?", re.sub(r"[\\`]\n\s*", " ", script[:50_000])):
        text = re.sub(r"^(?:\++|then|else|do|if|!|\(|\{)\s+", "", expand(text[:2000], values).strip())
        lines = [text]
        if loop := re.match(r"(?:for (\w+) in (.*)|while |until |for )", text):
            items = loop[2].replace('"', "").split() if loop[2] and not re.search(r"[$*`]", loop[2]) else []
            values.pop(loop[1], None)
            loops.append((loop[1] or "", items, []))
            continue
        if text.startswith("done") and loops:
            name, items, body = loops.pop()
            lines = [expand(line, {name: item}) for item in items for line in body][:2000] or body
        elif not loops and (assigned := re.fullmatch(r"(?:export )?(\w+)=[\"']?([^\"'$`]*)[\"']?", text)):
            values[assigned[1]] = assigned[2]
        if loops:
            loops[-1][2].extend(lines)
        else:
            yield from lines


def fuzz_commands(script: str, env: Mapping[str, str]) -> list[Command]:
    found = [command for line in statements(script, env) if (command := _command(line))]
    return [command for command in found if command.certain] or found


def time_limit(script: str, env: Mapping[str, str]) -> float | None:
    """The shortest `timeout` in the script; infinite if its value is unknown, and None if there is none."""
    limits = []
    for line in statements(script, env):
        if found := re.search(
            r"(?<![\w-])timeout((?: +(?:-[sk] +\S+|--signal +\S+|--kill-after +\S+|-\S+))*) +(\S+)", line
        ):
            number = re.fullmatch(r"(\d{1,9}(?:\.\d+)?)([smhd]?)", found[2].replace('"', ""))
            units = {"m": 60, "h": 3600, "d": 86400}
            if number or "$" in found[2]:
                limits.append(float(number[1]) * units.get(number[2], 1) if number else float("inf"))
    return min(limits, default=None)


def hides_status(script: str, shell: str) -> bool:
    """Whether the step can pass although its fuzzer failed."""
    lines = re.sub(r"\\\n", " ", script).strip().splitlines()
    main = "\n".join([line for line in lines if re.search(r"(?i)fuzz|timeout ", line)] or lines[-1:])
    piped = re.search(r"[^|]\| *(tee|tail|head|grep)", main) and "pipefail" not in script + shell
    swallowed = re.search(r"\|\| *(true|:|echo|exit 0|\w+=)", main) or re.search(r"set \+e", script)
    passed_on = re.search(r"\bexit +[\"']?(\$|[1-9])", script) and (not piped or "PIPESTATUS" in script)
    return bool((piped or swallowed) and not passed_on)
