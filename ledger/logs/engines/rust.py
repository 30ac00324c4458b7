"""Rust's panics and aborts, under any engine."""

import re

from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines.base import Engine
from ledger.logs.frames import Frame, FramePatterns, located
from ledger.logs.line import Line
from ledger.logs.stacks import function_name
from ledger.logs.transcript import Transcript

reader = Reader("Rust", rb" +Compiling ")

PANIC = r"panicked at (?:(?P<quoted>'.*)|(?P<site>\S+:\d+:\d+)(?::? ?(?P<rest>.*)))$"
_END = re.compile(r"ERROR: \w+: |^thread '|^#\d+\t|^note: |Sanitizer:DEADLYSIGNAL")
# Checks that only a debug build makes. Without them, the program would have gone on to misuse memory.
_MEMORY_CHECK = re.compile(
    r"unsafe precondition\(s\) violated|misaligned pointer dereference|null pointer dereference"
    r"|attempted to (leave|zero-initialize) type|trying to construct an enum from an invalid value"
)
# Unwinding out of one panic may cause another, which says nothing new.
_AFTERMATH = re.compile(r"panic in a (function that cannot|destructor)")


def _backtrace(lines: list[str]) -> list[Frame]:
    frames: list[Frame] = []
    for text in lines:
        if call := re.match(r" +\d+: +(?:0x[0-9a-f]+ - )?(.+)", text):
            frames.append(Frame(function_name(call[1])))
        elif frames and (at := re.match(r" +at (\S+)$", text)):
            frames[-1] = located(frames[-1].function, at[1])
    return frames


def _quoted_message(lines: list[str]) -> tuple[str, Frame | None]:
    """Before Rust 1.73 the message came first, in quotes and on any number of lines, and then its place."""
    first = lines[0].removeprefix("'")
    for index, text in enumerate([first, *lines[1:]]):
        if end := re.search(r"', (\S+:\d+(?::\d+)?)$", text):
            return first if index else first[: end.start()], located("", end[1])
    return first, None


def panic(found: re.Match[str], lines: list[str]) -> Crash:
    """From a match of PANIC and the lines that follow it."""
    cut = lines.index("stack backtrace:") if "stack backtrace:" in lines else len(lines)
    site: Frame | None
    if found["quoted"]:
        message, site = _quoted_message([found["quoted"], *lines[:cut]])
    else:
        message = found["rest"] or "".join(lines[:1])
        site = located("", found["site"])
    shown = [found.string, *lines[: min(cut, 6)]]
    crash = Crash("panic", "panic", message or "panic", _backtrace(lines[cut:]), site, shown)
    if message.startswith("assertion "):
        crash.kind = "assertion"
    if _MEMORY_CHECK.match(message):
        crash.turns_out("memory")
    return crash


@reader.on("panicked at ", PANIC, alone=True)
def _panic(log: Transcript, line: Line, found: re.Match[str]) -> None:
    crash = panic(found, line.after(_END, 2000))
    if not (log.last and log.last.suspect and _AFTERMATH.match(crash.message)):
        log.suspect(line, crash)


@reader.on("The application panicked", r"^The application panicked \(crashed\)", alone=True)
def _hooked_panic(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """The hook of color-eyre and color-backtrace."""
    lines = line.after(_END, 12)
    fields = dict(re.findall(r"(?m)^(Message|Location): +(.*)", "\n".join(lines)))
    crash = Crash("panic", "panic", fields.get("Message", "panic"), lines=[line.text, *lines])
    if "Location" in fields:
        crash.site = located("", fields["Location"])
    if _MEMORY_CHECK.match(crash.message):
        crash.turns_out("memory")
    log.suspect(line, crash)


@reader.on("memory allocation of ", r"^memory allocation of \d+ bytes failed", alone=True)
def _allocation(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.suspect(line, Crash("oom", "out-of-memory", lines=[line.text]))


@reader.on("has overflowed its stack", r"^thread '.*has overflowed its stack", alone=True)
def _overflow(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.suspect(line, Crash("stack-overflow", "stack-overflow", lines=[line.text]))


ENGINE = Engine(
    reader,
    frames=FramePatterns(
        runtime_function=r"^rust_(begin|panic|oom)",
        runtime_path=(
            r"^/rustc/|/rustlib/|^(/checkout/)?(src/)?lib(core|std|alloc|panic_\w+)/|^library/(core|std|alloc)/"
            r"|^/rust/deps/|/backtrace-\d"
        ),
        standard_function=r"^(std|core|alloc|[iu](8|16|32|64|128|size)|f32|f64|str|char|[A-Z])::",
        dependency_path=r"[/.]cargo/(registry|git)/",
        raising_function=r"(^|::)(rust_begin_unwind|rust_panic_with_hook|panic_with_hook|begin_panic(_handler)?)$",
        causes={
            "memory": r"::precondition_check$|::panic_(misaligned|null)_pointer_dereference$",
            # With its message lost, this may be a check of memory as well.
            "crash": r"::panic_nounwind",
            "oom": r"::handle_alloc_error$",
            "panic": r"(^|::)(rust_begin_unwind|rust_panic_with_hook|panic_with_hook|begin_panic|panic_fmt)$",
        },
    ),
)
