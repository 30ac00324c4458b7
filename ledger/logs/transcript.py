"""What a log says happened: its steps, the engine's runs in each, and their crashes. Readers fill it in."""

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from ledger.logs.command_line import file_name
from ledger.logs.crash import Crash
from ledger.logs.frames import FrameRules
from ledger.logs.line import Line
from ledger.model.base import Kind

ANY = 1 << 30  # For `EngineRun.inner_starts`.
# These bound the memory that one log can take. Past them, only what shows a new crash is kept.
MAX_CRASHES = 100  # In one run.
MAX_RUNS = 5000
MAX_SECTIONS = 5000
MAX_LATE_CRASHES = 1000  # Different ones, in the runs and sections past those limits.
MAX_MATCHED_LINES = 100


def _too_many() -> Crash:
    return Crash("crash", "more crash reports than can be read")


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

    crashes: list[Crash] = field(default_factory=list)
    suspect: Crash | None = None  # A message, such as a panic's, that is a crash only if the process then dies.

    # The rest is the readers' own state.
    inner_starts: int = 0  # How many further start banners belong to this run.
    workers: int | None = None  # With -jobs: how many have started and are not yet done.
    until: int = 0  # The offset of the last line known to be its own.
    corpus_executions: int | None = None  # Spent on the corpus, before any fuzzing.
    explained: bool = False  # The last crash is described, and the engine has yet to note the death.
    given_max_len: int | None = None  # From its command. Any other limit grows with the seeds.
    length_limit: int | None = None  # It ran inputs up to this length whole, and may have cut longer ones short.
    longest_seed: int | None = None
    recent: list[Crash] = field(default_factory=list)  # Reported since the engine last showed that it was alive.
    spare_input: Crash | None = None  # An input that was saved ahead of its report, or with none.

    @property
    def max_len(self) -> int | None:
        """The length to which it cuts inputs short. One that it was not given counts only if a seed was longer."""
        if self.given_max_len:
            return max(self.given_max_len, self.length_limit or 0)
        if self.length_limit is None or (self.longest_seed is not None and self.longest_seed <= self.length_limit):
            return None
        return self.length_limit

    def forget_times(self) -> None:
        """For output that was printed or uploaded afterwards, whose times say nothing of the run."""
        self.began = self.ended_at = self.progress_at = None

    def advance(self, line: Line, seconds: float, executions: int | None, coverage: int | None = None) -> None:
        """It says that it has tried new inputs, so it outlived whatever it printed before."""
        self.fuzzed = True
        self.suspect = None
        self.recent = []
        self.progress_at = line.time
        self.until = line.offset
        self.seconds = max(self.seconds, seconds)
        self.executions = executions or self.executions
        self.coverage = coverage or self.coverage

    def close(self, line: Line, end: Literal["finished", "stopped"]) -> None:
        self.end = end
        self.suspect = None
        self.recent = []
        self.ended_at = line.time
        self.until = line.offset

    def has(self, crash: Crash) -> bool:
        likeness = crash.likeness
        return any(other.likeness == likeness for other in self.crashes)

    def add(self, crash: Crash) -> None:
        """For a crash with no stack. Others go through the transcript, which knows whose frames are whose."""
        if crash.has_no_location and self.has(crash):
            return
        if len(self.crashes) == MAX_CRASHES:
            first_reports = {each.likeness: each for each in reversed(self.crashes)}
            self.crashes = [each for each in self.crashes if first_reports[each.likeness] is each]
        if len(self.crashes) < MAX_CRASHES:
            self.crashes.append(crash)
        elif len(self.crashes) == MAX_CRASHES and not self.has(crash):
            self.crashes.append(_too_many())

    def tally(self, line: Line, counts: Mapping[Kind, str]) -> None:
        """For engines that only print how many crashes they saved."""
        for kind, count in counts.items():
            if count.strip("0"):
                self.add(Crash(kind, kind, lines=[line.text]))

    def settle_spare_input(self) -> None:
        """An input that no report has claimed is a crash by itself."""
        if self.spare_input:
            self.add(self.spare_input)
            self.spare_input = None


@dataclass(slots=True)
class Section:
    """The output of one step, or of one step inside a composite action."""

    header: str = ""  # What follows "Run " where the runner opens the step.
    script: str = ""
    shell: str = ""
    env: dict[str, str] = field(default_factory=dict)  # Its variables, and an action's inputs.
    began: float | None = None
    ended: float | None = None
    runs: list[EngineRun] = field(default_factory=list)
    runs_left_out: int = 0  # Runs without a new crash that there was no room for. With any, nothing is proven clean.
    tail: list[str] = field(default_factory=list)  # Its last lines.
    errors: list[str] = field(default_factory=list)  # What the runner marked as errors.
    upkeep: bool = False  # The engine says that the whole step only prunes a corpus or measures coverage.
    expected_targets: list[str] = field(default_factory=list)  # Those that the output says were meant to run.
    matched_lines: dict[str, list[str]] = field(default_factory=dict)  # By the pattern from settings that matched.


class Transcript:
    def __init__(self, frame_rules: FrameRules, watched: Iterable[str] = ()) -> None:
        self.frame_rules = frame_rules
        self.watched = [re.compile(pattern, re.MULTILINE) for pattern in watched]
        self.sections = [Section()]
        self.resume = 0  # Cues before this offset are ignored: they are script, or part of a report already read.
        self.notes: dict[str, str] = {}  # What a reader must remember between two cues, under its own name.
        self._section_start = 0
        self._run_start = 0
        self._run_count = 0
        self._late_crashes: set[Hashable] = set()

    @property
    def section(self) -> Section:
        return self.sections[-1]

    @property
    def last(self) -> EngineRun | None:
        return self.section.runs[-1] if self.section.runs else None

    # Sections.

    def end_section(self, line: Line) -> None:
        self.section.tail = line.before(40, self._section_start)
        self.section.ended = line.time or line.previous().time

    def open_section(self, line: Line, section: Section, output_at: int) -> None:
        self.end_section(line)
        if self._run_count > MAX_RUNS:
            self._drop_last_run_unless_new()
        if len(self.sections) > MAX_SECTIONS:
            self._drop_last_section_unless_new()
        self.sections.append(section)
        self.resume = output_at
        self._section_start = output_at
        self._run_start = output_at

    def match_watched(self, text: str) -> None:
        for pattern in self.watched:
            lines = self.section.matched_lines.setdefault(pattern.pattern, [])
            for found in pattern.finditer(text):
                if len(lines) > MAX_MATCHED_LINES:
                    break
                start = text.rfind("\n", 0, found.start()) + 1
                lines.append(text[start : start + 500].partition("\n")[0])

    def skip(self, line: Line, count: int) -> None:
        """The `count` lines after this one belong to the report just read, and are no other reader's cues."""
        self.resume = line.offset_after(count)

    def finish(self) -> None:
        for section in self.sections:
            for run in section.runs:
                run.settle_spare_input()

    # Runs.

    def begin(self, engine: str, line: Line, target: str | None = None, inner_starts: int = 0) -> EngineRun:
        since = self._run_start
        if self.last:
            since = max(since, self.last.until)
        # A whole build may come between the line that announces a target and the engine's first.
        preamble = line.before(40 if target else 400, since)
        if self._run_count > MAX_RUNS:
            self._drop_last_run_unless_new()
        run = EngineRun(engine, line.time, preamble, target, has_start=True, inner_starts=inner_starts)
        self.section.runs.append(run)
        self._run_count += 1
        self._run_start = line.offset
        return run

    def running(self, *engines: str) -> EngineRun | None:
        """The last run, if it has not ended and is of one of these engines. With none given, of any."""
        last = self.last
        if not last or last.end or (engines and last.engine not in engines):
            return None
        return last

    def current(self, engine: str, line: Line, *also: str) -> EngineRun:
        """The running run or, where a script printed only the end of a log, a new one that has no start."""
        if run := self.running(engine, *also):
            return run
        run = self.begin(engine, line)
        run.has_start = False
        return run

    def current_by_clock(self, engine: str, line: Line, seconds: float) -> EngineRun:
        """For an engine with no banner, where only its clock going back shows that it was started again."""
        run = self.current(engine, line)
        if seconds < run.seconds:
            return self.begin(engine, line)
        return run

    # Past the limits. Runs and sections are judged once they are over, so the newest always has room.

    def _shows_new_crash(self, run: EngineRun) -> bool:
        run.settle_spare_input()
        crashes = [*run.crashes, *filter(None, [run.suspect])]
        new = {(run.target, crash.likeness) for crash in crashes} - self._late_crashes
        if not new:
            return False
        if len(self._late_crashes) >= MAX_LATE_CRASHES:
            kept = next(each for section in reversed(self.sections) for each in section.runs if each is not run)
            kept.add(_too_many())
            return False
        self._late_crashes |= new
        return True

    def _drop_last_run_unless_new(self) -> None:
        if self.last and not self._shows_new_crash(self.last):
            self.section.runs.pop()
            self.section.runs_left_out += 1

    def _drop_last_section_unless_new(self) -> None:
        section = self.section
        has_crash = any(run.crashes or run.suspect or run.spare_input for run in section.runs)
        matched = {(pattern, text) for pattern, lines in section.matched_lines.items() for text in lines[:1]}
        if matched - self._late_crashes and len(self._late_crashes) < MAX_LATE_CRASHES:
            # A pattern from settings may be one for crashes.
            self._late_crashes |= matched
        elif not has_crash:
            self.sections.pop()
            self.section.runs_left_out += 1 + section.runs_left_out

    # Crashes.

    def suspect(self, line: Line, crash: Crash) -> None:
        """A message that is a crash only if the process then dies."""
        run = self.running() or self.begin("", line)
        crash.apportion_blame(self.frame_rules)
        # What follows a memory error is only its consequence.
        if not (run.suspect and run.suspect.kind == "memory"):
            run.suspect = crash

    def report(self, line: Line, crash: Crash, *, explains: bool = False) -> None:
        """`explains` is for a language's own report, which the engine follows with a note of the death."""
        run = self.last or self.begin("", line)
        crash.apportion_blame(self.frame_rules)
        crashes = [crash]
        if run.suspect and run.suspect is not crash and run.suspect.kind == "memory" != crash.kind:
            # As when glibc finds its heap damaged, and the handler of its abort then hangs.
            crashes.insert(0, run.suspect)
        for each in crashes:
            if run.spare_input:
                each.input_name = run.spare_input.input_name
                each.data = run.spare_input.data
            run.add(each)
        run.recent = [*run.recent[-MAX_CRASHES:], *crashes]
        run.spare_input = None
        run.suspect = None
        run.explained = explains

    def died(self, line: Line, death: Crash) -> None:
        """The process was ended by a signal. A message just before, or else its stack, may say why."""
        run = self.last
        if run and run.explained:
            run.explained = False
            return
        death.apportion_blame(self.frame_rules)
        cause = self.frame_rules.cause(death.frames)
        crash = death
        if run and run.suspect:
            crash = run.suspect
            crash.aborted = True
            crash.lines += death.lines
            if death.blamed:
                crash.frames = death.frames
        if cause == "memory" or (cause and crash.kind == "crash"):
            crash.turns_out(cause)
        self.report(line, crash)

    def saved(self, line: Line, path: str, kind: Kind, data: bytes | None = None) -> None:
        """The engine wrote an input. It does so after most reports, but before a timeout's."""
        name = file_name(path)
        run = self.last or self.begin("", line)
        if run.suspect and kind == "crash":
            self.report(line, run.suspect)
        latest = next(reversed(run.crashes), None)
        explained = latest and not latest.input_name and (kind != "timeout" or latest.kind == kind)
        # One input may give several reports: undefined behaviour and then an assertion, say, or two leaks.
        owners = list(run.recent)
        if latest and explained:
            owners.append(latest)
        elif all(crash.input_name != name for crash in run.crashes):
            run.settle_spare_input()
            run.spare_input = Crash(kind, kind, lines=[*line.before(12), line.text], input_name=name, data=data)
            run.spare_input.apportion_blame(self.frame_rules)
        for crash in owners:
            if not crash.input_name:
                crash.input_name = name
                crash.data = data
        run.recent = []
