"""Go's native fuzzing: go test -fuzz."""

import re
from itertools import pairwise

from ledger.logs.command_line import CommandLine
from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines.base import Engine, EngineCommand
from ledger.logs.frames import Frame, located
from ledger.logs.line import Line
from ledger.logs.transcript import Transcript

reader = Reader("Go", rb"fuzz: elapsed: [\dhms]+, execs")

_END = re.compile(r"^(FAIL|PASS|ok  |exit status|--- |fuzz: elapsed)")
_DEATH = re.compile(r"fuzzing process (?:hung or )?terminated[^:]*: (.*)")


def go_seconds(text: str) -> int:
    units = {"h": 3600, "m": 60, "s": 1}
    return sum(int(number) * units[unit] for number, unit in re.findall(r"(\d{1,9})([hms])", text))


def _frames(lines: list[str]) -> list[Frame]:
    """The first goroutine, from below the last call of panic: what is above that is the recovery."""
    frames: list[Frame] = []
    for call, at in pairwise(lines):
        if frames and re.match(r"\s*(goroutine \d|created by )", call):
            break
        if (place := re.fullmatch(r"\s+(\S+\.go:\d+)( \+0x.*| fp=.*)?", at)) and call.endswith(")"):
            name = call.strip().rpartition("(")[0]
            frame = located(re.sub(r"\[\.\.\.\]|[(*)]|\.func\d+(\.\d+)*$", "", name), place[1])
            # With -trimpath, the standard library is told by a path that starts with its own package.
            standard = "." not in frame.path.partition("/")[0] and not re.match(r"/|\w:", frame.path)
            standard &= frame.path.startswith(("runtime/", "strings/", "bytes/", "encoding/", "slices/", "strconv/"))
            frames = [] if name == "panic" else frames if standard else [*frames, frame]
    return frames


def _crash(lines: list[str]) -> Crash | None:
    text = "\n".join(lines)
    if re.search(r"goroutine stack exceeds|fatal error: stack overflow", text):
        return Crash("stack-overflow", "stack overflow", frames=_frames(lines))
    if panic := re.search(r"(?m)^[ \t]*(?:\S+\.go:\d+: )?(?:panic|fatal error): (.*?)(?: \[recovered.*\])?$", text):
        return Crash("oom" if "out of memory" in panic[1] else "panic", "panic", panic[1], _frames(lines))
    if death := _DEATH.search(text):
        # The worker's output is lost. Its watchdog, after 10 s on one input, exits with status 2.
        if death[1].startswith("exit status 2"):
            return Crash("timeout", "hang")
        return Crash("oom", "killed worker") if "killed" in death[1] else Crash("crash", "dead worker")
    # t.Log writes lines of the same form, and the failure is the last of them.
    if failures := re.findall(r"(?m)^[ \t]+(\S+\.go:\d+): (.*)", text):
        # testify leaves the first line empty and puts the reason further down.
        message = failures[-1][1].strip() or " ".join(re.findall(r"\t(?:Error|Messages):[ \t]+([^:\n]*)", text))
        return Crash("assertion", "test failure", message, site=located("", failures[-1][0]))
    # A known race in the fuzzer's shutdown, which leaves no failing input.
    if "context deadline exceeded" in text and "Failing input" not in text:
        return None
    return Crash("crash", "test failure")


@reader.on("fuzz: elapsed: 0s", r"fuzz: elapsed: 0s, (gathering baseline coverage|testing seed corpus): 0/")
def _start(log: Transcript, line: Line, found: re.Match[str]) -> None:
    current = log.running(reader.name)
    if not current or current.fuzzed or current.mode != "fuzz":
        log.begin(reader.name, line).tells_interruption = False


@reader.on(
    "fuzz: elapsed: ",
    r"fuzz: elapsed: ([\dhms]+), execs: (\d{1,18})(?:.*total: (\d{1,9}))?",
    alone=True,
    latest=True,
)
def _progress(log: Transcript, line: Line, found: re.Match[str]) -> None:
    current = log.current(reader.name, line)
    current.tells_interruption = False
    if int(found[2]):
        current.advance(line, go_seconds(found[1]), int(found[2]))


@reader.on("ok  \t", r"^ok  \t(\S+)")
@reader.on("FAIL\t", r"^FAIL\t(\S+)\t")
def _package(log: Transcript, line: Line, found: re.Match[str]) -> None:
    if log.last and log.last.engine == reader.name and not log.last.scope:
        log.last.scope, log.last.until = found[1], line.offset


@reader.on("PASS", r"^PASS$")
@reader.on("ok  \t", r"^ok  \t")
def _passed(log: Transcript, line: Line, found: re.Match[str]) -> None:
    if current := log.running(reader.name):
        current.close(line, "finished")


@reader.on(": Fuzz", r"^--- PASS: (Fuzz\w*) ", alone=True)
def _seeds_passed(log: Transcript, line: Line, found: re.Match[str]) -> None:
    if not (current := log.running(reader.name)):
        current = log.begin(reader.name, line, found[1])
        current.mode, current.replay_ms = "replay", 0
    current.close(line, "finished")


@reader.on(": Fuzz", r"^--- FAIL: (Fuzz\w*) ", alone=True)
def _failed(log: Transcript, line: Line, found: re.Match[str]) -> None:
    if not (current := log.running(reader.name)):
        current = log.begin(reader.name, line, found[1])
        current.mode = "replay"
    current.target_hint, lines = found[1], line.after(_END, 1000)
    # With -v, a failing seed's message comes before this line.
    earlier = (
        [text for text in line.before(20) if re.match(r"\s+\S+\.go:\d+: ", text)] if current.mode == "replay" else []
    )
    if crash := _crash([*earlier, *lines]):
        crash.lines = [line.text, *lines]
        if written := re.search(r"Failing input written to \S*?(\w+)$", "\n".join(lines), re.MULTILINE):
            crash.input_name = written[1]
        current.add(crash)
    current.end_in_doubt = True
    current.close(line, "stopped")


@reader.on(" fuzz tests to", r"testing: warning: no fuzz tests to fuzz", alone=True)
@reader.on("will not fuzz", r"testing: will not fuzz", alone=True)
@reader.on(" failed]", r"^FAIL\s+(\S+) \[(?:build|setup) failed\]")
def _refused(log: Transcript, line: Line, found: re.Match[str]) -> None:
    refused = log.begin(reader.name, line)
    refused.mode, refused.scope = "refused", found[1] if found.lastindex else ""
    refused.close(line, "finished")


def _command(line: CommandLine) -> EngineCommand | None:
    pattern = line.option(r"-(?:test\.)?fuzz")
    if pattern is None:
        return None
    name = pattern.strip("^$\\")
    packages = [word for word in line.after("test") if re.fullmatch(r"\.(/[\w.-]*\w)*/?", word)]
    return EngineCommand(
        reader.name,
        name if re.fullmatch(r"Fuzz\w+", name) else None,
        budget=line.duration(r"-(?:test\.)?fuzztime"),
        package=line.option("-C") or "".join(packages[:1]),
    )


ENGINE = Engine(
    reader,
    _command,
    # No pattern for its crash inputs: it saves them among the seeds, where nothing tells them apart.
    seed_folder="testdata/fuzz/{target}",
    replay="mkdir -p testdata/fuzz/{target} && cp {input} testdata/fuzz/{target}/ && go test -run={target}",
)
