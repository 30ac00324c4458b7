"""Sanitizer reports, and what C and C++ print before they abort."""

import re

from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines.base import Engine
from ledger.logs.frames import Frame, first_stack, located, own
from ledger.logs.line import Line
from ledger.logs.transcript import Transcript
from ledger.model.base import Kind

reader = Reader("sanitizers")

_END = re.compile(
    r"^SUMMARY: |^MS: \d|ERROR: \w+: |WARNING: \w+Sanitizer|: runtime error: |^#\d+[\t:]|^INFO: |^Shadow bytes"
    r"|artifact_prefix="
)
_KINDS: list[tuple[str, Kind]] = [
    (r"stack-overflow", "stack-overflow"),
    (r"detected memory leaks", "leak"),
    (r"out.of.memory|allocation.size|failed to allocate|rss limit|requested allocation", "oom"),
    (r"data race|lock-order|thread leak", "undefined"),
    (r"^(ABRT|ILL|FPE|TRAP|CHECK failed)", "crash"),
]


def report_lines(line: Line) -> list[str]:
    return [line.text, *line.after(_END)]


@reader.on("Sanitizer", r"(?:ERROR|WARNING): ([A-Z]\w+)Sanitizer: ?(\S.*)", alone=True)
def _report(log: Transcript, line: Line, found: re.Match[str]) -> None:
    # Under the address and memory sanitizers' names the runtime also prints mere advice.
    if "WARNING" in found[0] and not re.match(r"use-of-uninit|data race|lock-order|heap-use|thread leak", found[2]):
        return
    what = re.split(r" (?:on|at|in|0x|\(|of) ?|[:(]", found[2])[0].strip()[:60]
    kind: Kind = next((kind for pattern, kind in _KINDS if re.search(pattern, found[2])), "memory")
    lines = report_lines(line)
    names = {"leak": "memory leak", "oom": "out-of-memory"}
    crash = Crash(kind, names.get(kind, "abort" if what == "ABRT" else what), frames=first_stack(lines), lines=lines)
    access = re.match(r"(READ|WRITE) of size", lines[1]) if lines[1:] else None
    crash.access = access[1] if access else ""
    if kind == "crash":
        log.died(line, crash)
        return
    # UBSan may warn of the very access that then faults.
    top, earlier = next(iter(own(crash.frames)), None), log.last.crashes if log.last else []
    if top and earlier and (site := earlier[-1].site) and (site.file, site.line) == (top.file, top.line):
        crash.lines[:0] = earlier.pop().lines if earlier[-1].kind == "undefined" else []
    log.report(line, crash)


@reader.on("Sanitizer", r"^SUMMARY: [A-Z]\w+Sanitizer: (\S+)", alone=True)
def _summary(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """All that is left of a report whose start was cut off."""
    if not (log.last and log.last.crashes):
        log.report(line, Crash("crash", "sanitizer report", lines=[*line.before(20), line.text]))


@reader.on(
    "runtime error: ", r"(?<!\S)(\S+:\d+(?::\d+)?|\(\S+\+0x[0-9a-f]+\)|<unknown>): runtime error: (.*)", alone=True
)
def _undefined(log: Transcript, line: Line, found: re.Match[str]) -> None:
    site, known = located("", found[1]), log.last.crashes if log.last else []
    if not site.path.endswith(".go") and all(crash.site != site for crash in known):
        lines = report_lines(line)
        # The operation says more than the category: "N * N cannot be represented" is not "N + N".
        message = found[2].replace(": ", ", ")
        log.report(line, Crash("undefined", "undefined behaviour", message, first_stack(lines), site, lines))


@reader.on("Assertion ", r"^(?>.*?(?<!\S)(\S+):(\d+): )(?>.*?Assertion [`'])(.*)' failed", alone=True)
def _assert(log: Transcript, line: Line, found: re.Match[str]) -> None:
    # The condition is source text, so all of it identifies the bug.
    log.suspect(
        line,
        Crash(
            "assertion", f"assertion `{found[3][:200]}` failed", site=Frame("", found[1], found[2]), lines=[line.text]
        ),
    )


@reader.on("terminat", r"terminate called after throwing an instance of '(.+)'|uncaught exception of type ([\w:]+)")
def _exception(log: Transcript, line: Line, found: re.Match[str]) -> None:
    what = (found[1] or found[2]).rstrip(":")[:100]
    lines = [line.text, *(text for text in line.after(_END, 1) if "what():" in text)]
    log.suspect(line, Crash("oom" if what == "std::bad_alloc" else "exception", what, lines=lines))


ENGINE = Engine(reader)
