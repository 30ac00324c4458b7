"""Valgrind's Memcheck, which scripts run on a target or on its corpus."""

import re

from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines.base import Engine
from ledger.logs.frames import Frame, FramePatterns, located
from ledger.logs.line import Line
from ledger.logs.stacks import function_name
from ledger.logs.transcript import Transcript

reader = Reader("Valgrind")

_END = re.compile(r"^(?!==\d+==  )")
_FRAME = re.compile(r"==\d+== +(at|by) 0x[0-9A-F]+: (.*?)(?: \((?:in )?([^()]*)\))?$")


def _frames(lines: list[str]) -> list[Frame]:
    """The first stack. A later one says where the block was allocated or freed."""
    frames: list[Frame] = []
    for text in lines:
        found = _FRAME.match(text[:2000])
        if not found or (frames and found[1] == "at"):
            break
        frames.append(located(function_name(found[2].replace("???", "")), found[3] or ""))
    return frames


def _record(log: Transcript, line: Line, crash: Crash) -> None:
    lines = line.after(_END, 100)
    crash.frames = _frames(lines)
    crash.lines = [line.text, *lines]
    crash.apportion_blame(log.frame_rules)
    if not (log.last and log.last.has(crash)):
        log.report(line, crash)


@reader.on("== Invalid ", r"^==\d+== (Invalid (?:read|write|free))", alone=True)
@reader.on("== Mismatched ", r"^==\d+== (Mismatched free)", alone=True)
@reader.on("== Conditional jump", r"^==\d+== (Conditional jump or move depends on uninitialised value)", alone=True)
@reader.on("== Use of uninit", r"^==\d+== (Use of uninitialised value)", alone=True)
@reader.on("== Syscall param", r"^==\d+== (Syscall param) .* (?:uninitialised|unaddressable) ", alone=True)
@reader.on("== Source and dest", r"^==\d+== (Source and destination overlap)", alone=True)
@reader.on("== Jump to the invalid", r"^==\d+== (Jump to the invalid address)", alone=True)
def _error(log: Transcript, line: Line, found: re.Match[str]) -> None:
    _record(log, line, Crash("memory", found[1].lower()))


@reader.on("definitely lost in loss", r"^==\d+== .* blocks are definitely lost in loss record", alone=True)
def _leak(log: Transcript, line: Line, found: re.Match[str]) -> None:
    _record(log, line, Crash("leak", "memory leak"))


@reader.on("== ERROR SUMMARY: ", r"^==\d+== ERROR SUMMARY: ([\d,]+) errors", alone=True)
def _summary(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """For reports that were cut off, or of a kind not listed above."""
    if found[1] != "0" and not (log.last and log.last.crashes):
        log.report(line, Crash("memory", "error under Valgrind", lines=[*line.before(30), line.text]))


ENGINE = Engine(reader, frames=FramePatterns(runtime_path=r"vgpreload_|^vg_replace_"))
