"""The reports of AddressSanitizer and its relatives."""

import re

from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines import native
from ledger.logs.engines.base import Engine
from ledger.logs.frames import Frame, FramePatterns, located
from ledger.logs.line import Line
from ledger.logs.stacks import first_stack, native_stacks, symbolised
from ledger.logs.transcript import Transcript
from ledger.model.base import Kind

reader = Reader("sanitizers")

_END = re.compile(
    r"SUMMARY: |^MS: \d|ERROR: \w+: |WARNING: \w+Sanitizer|: runtime error: |^#\d+[\t:]|^INFO: |^Shadow bytes"
    r"|artifact_prefix="
)
# Under "WARNING" the runtime also prints mere advice, which is none of these.
_WARNINGS = r"use-of-uninit|data race|lock-order|heap-use|thread leak|double lock|(unlock|destroy) of an?|signal-unsafe"
_KINDS: list[tuple[str, Kind]] = [
    (r"stack-overflow", "stack-overflow"),
    (r"detected memory leaks|byte\(s\) leaked", "leak"),
    (r"out.of.memory|allocation.size|failed to allocate|rss limit|requested allocation", "oom"),
    (
        r"data race|lock-order|thread leak|double lock|(unlock|destroy) of an?|signal-unsafe|undefined-behav",
        "undefined",
    ),
    (r"^(ABRT|ILL|FPE|TRAP|CHECK failed)", "crash"),
]


def report_lines(line: Line) -> list[str]:
    return [line.text, *line.after(_END)]


def _from_headline(headline: str) -> Crash:
    """From what follows the sanitizer's name."""
    kind: Kind = next((kind for pattern, kind in _KINDS if re.search(pattern, headline)), "memory")
    what = re.split(r" (?:on|at|in|0x|\(|of) ?|[:(]", headline)[0].strip()[:60]
    if kind == "leak":
        what = "memory leak"
    elif kind == "oom":
        what = "out-of-memory"
    elif what == "ABRT":
        what = "abort"
    return Crash(kind, what)


def race(log: Transcript, stacks: list[list[Frame]], lines: list[str]) -> Crash:
    """Either of the two accesses may come first, so their order must not matter."""
    sides = [Crash("undefined", "data race", frames=frames, lines=lines) for frames in stacks[:2] or [[]]]
    for side in sides:
        side.apportion_blame(log.frame_rules)
    known = sorted((side for side in sides if side.blamed), key=lambda side: side.blamed[0].function)
    if len(known) == 2:
        known[0].detail = known[1].blamed[0].function
    return (known or sides)[0]


def _leaks(log: Transcript, lines: list[str]) -> list[Crash]:
    """One for each place that lost memory. An indirect leak is only what a lost object pointed to."""
    starts = [index for index, text in enumerate(lines) if re.search(r"(Direct|Indirect) leak of ", text)]
    blocks = [lines[start:end] for start, end in zip(starts, [*starts[1:], len(lines)], strict=False)]
    direct = [block for block in blocks if "Direct" in block[0]]
    leaks: dict[str, Crash] = {}
    for block in direct or blocks[:1] or [lines[1:]]:
        leak = Crash("leak", "memory leak", frames=first_stack(block), lines=[lines[0], *block])
        leak.apportion_blame(log.frame_rules)
        leaks.setdefault("".join(frame.function for frame in leak.blamed[:1]), leak)
    return [leak for function, leak in leaks.items() if function] or list(leaks.values())


def _absorb_warning(log: Transcript, crash: Crash) -> None:
    """UBSan may warn of the very access that then faults."""
    crash.apportion_blame(log.frame_rules)
    if not (log.last and log.last.crashes and crash.blamed):
        return
    warning = log.last.crashes[-1]
    top = crash.blamed[0]
    if warning.kind == "undefined" and warning.site and (warning.site.file, warning.site.line) == (top.file, top.line):
        log.last.crashes.pop()
        crash.lines = warning.lines + crash.lines


@reader.on("Sanitizer", r"ERROR: [A-Z]\w+Sanitizer: ?(\S.*)", alone=True)
@reader.on("Sanitizer", rf"WARNING: [A-Z]\w+Sanitizer: ?((?:{_WARNINGS}).*)")
def _report(log: Transcript, line: Line, found: re.Match[str]) -> None:
    crash = _from_headline(found[1])
    lines = report_lines(line)
    if crash.kind == "leak":
        for leak in _leaks(log, lines):
            log.report(line, leak)
        return
    if crash.what.startswith("data race"):
        accesses = re.split(r"\n.*(?:Location is|Mutex M\d+|Thread T\d+) ", "\n".join(lines))[0]
        log.report(line, race(log, native_stacks(accesses.split("\n")), lines))
        return
    crash.lines = lines
    crash.frames = first_stack(lines)
    if access := re.search(r"(READ|WRITE) of size", "".join(lines[1:2])):
        crash.access = access[1]
    if crash.kind == "crash":
        native.died(log, line, crash)
    else:
        _absorb_warning(log, crash)
        log.report(line, crash)


@reader.on(
    "Sanitizer", r"SUMMARY: [A-Z]\w+Sanitizer: (\S.*?)(?: (\S*[/\\.(]\S*)(?: \(BuildId: \w+\))?(?: in ?(.*))?)?$"
)
def _summary(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """All that is left of a report whose start was cut off."""
    if log.last and log.last.crashes:
        return
    crash = _from_headline(found[1])
    crash.lines = [*line.before(20), line.text]
    if found[3]:
        crash.frames = [symbolised(f"{found[3]} {found[2]}")]
    elif found[2] and re.search(r":\d+$", found[2]):
        crash.site = located("", found[2])
    log.report(line, crash)


@reader.on("Sanitizer", r"LeakSanitizer has encountered a fatal error")
def _cannot_run(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """As under ptrace, or in some containers. libFuzzer then saves an empty input, which is no crash's."""
    log.report(line, Crash("unexplained", "fuzzing failed", "LeakSanitizer could not run", lines=report_lines(line)))


@reader.on(
    "runtime error: ", r"(?<!\S)(\S+:\d+(?::\d+)?|\(\S+\+0x[0-9a-f]+\)|<unknown>): runtime error: (.*)", alone=True
)
def _undefined(log: Transcript, line: Line, found: re.Match[str]) -> None:
    site = located("", found[1])
    # Go has runtime errors too.
    if site.path.endswith(".go"):
        return
    lines = report_lines(line)
    # The operation says more than the category: "N * N cannot be represented" is not "N + N".
    message = found[2].replace(": ", ", ")
    crash = Crash("undefined", "undefined behaviour", message, first_stack(lines), site, lines)
    crash.apportion_blame(log.frame_rules)
    # Each worker and each replay warns of the same place again.
    earlier = [each for each in log.last.crashes if each.site == crash.site] if log.last else []
    if not earlier:
        log.report(line, crash)


ENGINE = Engine(
    reader,
    frames=FramePatterns(
        runtime_function=r"^((print|scan)f_common|\w+InterceptorCommon)$",
        runtime_path=r"compiler-rt|(^|/)lib[almt]san[-.\d]*\.so|/libubsan[-.\d]*\.so|clang_rt\.|/libsanitizer/",
    ),
)
