"""What a log says happened: its steps, the engine's passes in each, and their crashes. Readers fill it in."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from ledger.logs.crash import Crash
from ledger.logs.frames import own
from ledger.logs.line import Line
from ledger.model.base import Kind

ANY = 1 << 30
MAX_CRASHES, MAX_PASSES, MAX_SECTIONS = 100, 5000, 5000
INPUT_KINDS: dict[str, Kind] = {"crash": "crash", "leak": "leak", "timeout": "timeout", "oom": "oom"}


@dataclass(slots=True, eq=False)
class EngineRun:
    """One start of an engine. A crash report outside any gets a run with no engine."""

    engine: str
    began: float | None = None  # Times are the CI runner's, and None in a log without them.
    preamble: list[str] = field(default_factory=list)  # The lines just before it, which may announce its target.
    target: str | None = None  # As the engine names it on every night.
    target_hint: str | None = None  # A name that only a crash or a replay reveals.
    scope: str = ""  # The package or crate.
    file: str = ""  # The uploaded log that it was read from, if any.

    # "upkeep" is merging, minimising or measuring coverage. "refused" is an engine that would not start.
    mode: Literal["fuzz", "replay", "upkeep", "refused"] = "fuzz"
    has_start: bool = False  # Its start is in the log, and not only its end.
    fuzzed: bool = False  # It tried at least one new input.
    end: Literal["finished", "stopped"] | None = None  # By its own word. "stopped" is by a signal or a failure.
    end_in_doubt: bool = False  # A worker died, or the closing line stands alone, so that line proves nothing.
    tells_interruption: bool = True  # False for an engine that says the same when interrupted as when done.
    exited_with_error: bool = False  # By the word of its wrapper, such as cargo-fuzz.
    progress_at: float | None = None
    ended_at: float | None = None

    # The figures are those of `Result`, and None where the engine does not print them.
    seconds: float = 0
    executions: int | None = None
    coverage: int | None = None
    start_coverage: int | None = None
    loaded: int | None = None
    kept: int | None = None
    corpus_folders: list[str] = field(default_factory=list)  # Those that it says it loaded, as it spells them.
    max_len: int | None = None  # Only if it cut a longer input short.
    replay_ms: int | None = None  # How long the last input that it was given to replay took.

    crashes: list[Crash] = field(default_factory=list)
    suspect: Crash | None = None  # A message, such as a panic's, that is a crash only if the process then dies.

    # The rest is the readers' own state.
    inner_starts: int = 0  # How many further start banners belong to this run.
    workers: int | None = None  # With -jobs: how many have started and are not yet done.
    until: int = 0  # The offset of the last line known to be its own.
    corpus_executions: int | None = None  # Spent on the corpus, before any fuzzing.
    explained: bool = False  # The last crash is described, and the engine has yet to note the death.
    spare_input: Crash | None = None  # An input that was saved ahead of its report, or with none.

    @property
    def ran_input(self) -> bool:
        """It says that it ran, to the end, an input that it was given to replay."""
        return self.replay_ms is not None

    def advance(self, line: Line, seconds: float, executions: int | None, coverage: int | None = None) -> None:
        self.fuzzed, self.suspect, self.progress_at = True, None, line.time
        self.until = line.offset
        self.seconds = max(self.seconds, seconds)
        self.executions, self.coverage = executions or self.executions, coverage or self.coverage

    def close(self, line: Line, end: Literal["finished", "stopped"]) -> None:
        self.end, self.suspect, self.ended_at, self.until = end, None, line.time, line.offset

    def add(self, crash: Crash) -> None:
        if crash.has_no_location and any(
            old.has_no_location and old.what == crash.what and old.token == crash.token for old in self.crashes
        ):
            return
        if len(self.crashes) < MAX_CRASHES:
            self.crashes.append(crash)
        elif len(self.crashes) == MAX_CRASHES:
            self.crashes.append(Crash("crash", "more crash reports than can be read"))

    def count(self, line: Line, counts: dict[Kind, str]) -> None:
        """For engines that only keep a tally."""
        for kind, count in counts.items():
            if count.strip("0"):
                self.add(Crash(kind, kind, lines=[line.text]))


@dataclass(slots=True)
class Section:
    """The output of one step, or of one step inside a composite action."""

    header: str = ""
    script: str = ""
    shell: str = ""
    env: dict[str, str] = field(default_factory=dict)
    began: float | None = None
    ended: float | None = None
    runs: list[EngineRun] = field(default_factory=list)
    tail: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    runs_left_out: int = 0  # Runs without a crash that there was no room for. With any, a clean result is unproven.
    upkeep: bool = False
    expected_targets: list[str] = field(default_factory=list)  # Targets that were meant to run.
    matched_lines: dict[str, list[str]] = field(default_factory=dict)


class Transcript:
    def __init__(self, watched: Iterable[str] = ()) -> None:
        self.sections = [Section()]
        self.watched = [re.compile(pattern, re.MULTILINE) for pattern in watched]
        self.resume = 0  # Cues before this offset are ignored: they are script, or part of a report already read.
        self.overflowed = False
        self._section_start = self._pass_start = 0

    @property
    def section(self) -> Section:
        return self.sections[-1]

    @property
    def last(self) -> EngineRun | None:
        return self.section.runs[-1] if self.section.runs else None

    def end_section(self, line: Line) -> None:
        self.section.tail = line.before(40, self._section_start)
        self.section.ended = line.time or Line(line.data, 0, line.data.rfind(b"\n", 0, line.start - 1) + 1, 0).time

    def open_section(self, line: Line, section: Section, output_at: int) -> None:
        self.end_section(line)
        self.overflowed |= len(self.sections) >= MAX_SECTIONS
        if not self.overflowed:
            self.sections.append(section)
        self.resume = self._section_start = self._pass_start = output_at

    def begin(self, engine: str, line: Line, name: str | None = None, nested: int = 0) -> EngineRun:
        since = max(self._pass_start, self.last.until if self.last else 0)
        # A build may come between the line that announces a target and the engine's first.
        new = EngineRun(
            engine, line.time, line.before(40 if name else 400, since), name, inner_starts=nested, has_start=True
        )
        self.overflowed |= len(self.section.runs) >= MAX_PASSES
        if not self.overflowed:
            self.section.runs.append(new)
        self._pass_start = line.offset
        return new

    def running(self, *engines: str) -> EngineRun | None:
        last = self.last
        return last if last and not last.end and (not engines or last.engine in engines) else None

    def current(self, engine: str, line: Line, *also: str) -> EngineRun:
        """The running pass or, where a script printed only the end of a log, one that has no start."""
        if not (current := self.running(engine, *also)):
            current = self.begin(engine, line)
            current.has_start = False
        return current

    def suspect(self, line: Line, crash: Crash) -> None:
        (self.running() or self.begin("", line)).suspect = crash

    def report(self, line: Line, crash: Crash, *, explains: bool = False) -> None:
        """`explains` is for a language's own report, which the engine follows with a note of the death."""
        into = self.last or self.begin("", line)
        if spare := into.spare_input:
            crash.input_name, crash.data, into.spare_input = spare.input_name, spare.data, None
        into.add(crash)
        into.suspect, into.explained = None, explains

    def died(self, line: Line, crash: Crash) -> None:
        """The process aborted. A message just before says why."""
        last = self.last
        if last and last.explained:
            last.explained = False
            return
        if last and (cause := last.suspect):
            cause.frames = crash.frames if own(crash.frames) else cause.frames
            cause.lines += crash.lines
            crash = cause
        self.report(line, crash)

    def saved(self, line: Line, path: str, data: bytes | None = None) -> None:
        """The engine wrote an input. It does so after most reports, but before a timeout's."""
        name = re.split(r"[/\\]", path)[-1]
        found = re.search(r"(crash|leak|timeout|oom|slow-unit)-[0-9a-f]+$", name)
        if found and found[1] == "slow-unit":
            return
        into, kind = self.last or self.begin("", line), INPUT_KINDS[found[1]] if found else "crash"
        if into.suspect and kind == "crash":
            self.report(line, into.suspect)
        latest = into.crashes[-1] if into.crashes else None
        if latest and not latest.input_name and (kind != "timeout" or latest.kind == kind):
            latest.input_name, latest.data = name, data
        elif all(crash.input_name != name for crash in into.crashes):
            if into.spare_input:
                into.add(into.spare_input)
            into.spare_input = Crash(kind, kind, lines=[*line.before(12), line.text], input_name=name, data=data)

    def hear(self, text: str) -> None:
        """Keep the lines that match patterns from settings."""
        for pattern in self.watched:
            lines = self.section.matched_lines.setdefault(pattern.pattern, [])
            for found in pattern.finditer(text):
                if len(lines) > MAX_CRASHES:
                    break
                start = text.rfind("\n", 0, found.start()) + 1
                lines.append(text[start : start + 500].partition("\n")[0])
