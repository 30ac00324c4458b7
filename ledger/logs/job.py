"""Turns one job's steps into one reading per target, and names the steps that could not be read.

Every report in a step's output ends up in a reading, whatever the step is for. Scripts and titles only say whose it is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ledger.logs import purpose
from ledger.logs.builds import Builds
from ledger.logs.custom import matched_crashes, read_described, status_proves_nothing
from ledger.logs.fuzzing import SHORTEST_NIGHT, beyond_runs, last_words, read_runs, read_silent, read_unknown
from ledger.logs.idle import read_idle, read_unseen
from ledger.logs.layout import Layout
from ledger.logs.outcome import Reading, per_target
from ledger.logs.seeds import loaded_folders
from ledger.logs.steps import Ending, JobLog, Part, Step
from ledger.logs.titles import Activity
from ledger.logs.transcript import EngineRun
from ledger.logs.unread import steady_name, unread_step
from ledger.model.causes import Cause
from ledger.model.evidence import UnreadStep
from ledger.model.settings import Fuzzer, ignores_job, tables_of_job


@dataclass(frozen=True, slots=True)
class JobReading:
    readings: list[Reading] = field(default_factory=list)  # Empty only if settings ignore the job.
    unread: list[UnreadStep] = field(default_factory=list)
    silent: list[Step] = field(default_factory=list)  # Steps whose output may be in what the job uploaded.
    may_rest_on_uploads: bool = False  # Without them, some step shows nothing of how it went.


class _JobReader:
    def __init__(self, layout: Layout, repository: str) -> None:
        self.layout = layout
        self.job = layout.job
        self.repository = repository
        self.builds = Builds()
        self.readings: list[Reading] = []
        self.unread: list[UnreadStep] = []

    def read(self) -> JobReading:
        for step in self.layout.steps:
            self._add(step, self._read_step(step))
            self._add(step, self._other_reports(step))
        self.builds.refuse_stale({reading.target for reading in self.readings})
        # What may be no fuzzer's stays apart, even where its guessed name is a real target's.
        readings = per_target([reading for reading in self.readings if reading.named != "none"])
        readings += [reading for reading in self.readings if reading.named == "none"]
        layout = self.layout
        return JobReading(readings or [read_idle(layout)], self.unread, layout.silent, layout.may_rest_on_uploads)

    def _add(self, step: Step, readings: list[Reading]) -> None:
        for reading in readings:
            reading.step = step.name
        self.readings += readings

    def _read_step(self, step: Step) -> list[Reading]:
        if not step.has_output:
            return read_unseen(self.layout, step)
        if table := self.layout.described.get(step):
            return self._described_step(step, table)
        if step in self.layout.unknown:
            return self._unknown_step(step)
        return self._read_parts(step)

    def _read_parts(self, step: Step) -> list[Reading]:
        readings = []
        for part in step.parts:
            if purpose.shows_fuzzing(self.job.name, step, part):
                readings += self._shown_part(step, part)
            elif purpose.is_silent(step, part):
                readings.append(self._silent_part(step, part))
            else:
                self.builds.note_step(step, part)
        return readings

    def _shown_part(self, step: Step, part: Part) -> list[Reading]:
        by_run = read_runs(part, self.layout.guess(step, part))
        for run, reading in by_run.items():
            self.builds.note_run(part, run, reading)
            if run.fuzzed:
                reading.seed_folders = loaded_folders(run, reading.target, part, self.job.steps, self.repository)
        readings = list(by_run.values())
        return readings + beyond_runs(part, readings)

    def _silent_part(self, step: Step, part: Part) -> Reading:
        reading = read_silent(part)
        target = part.script.sole_target
        may_have_fuzzed = part.script.hides_output or part.seconds >= SHORTEST_NIGHT
        if reading.cause is Cause.NO_ENGINE and may_have_fuzzed:
            self._note_unread(step, Cause.NO_ENGINE, target)
        if target:
            return replace(reading, target=target)
        return replace(reading, target=self.layout.guess(step, part), named="job")

    def _unknown_step(self, step: Step) -> list[Reading]:
        """It becomes no target by itself, since it may be no fuzzer."""
        for part in step.parts:
            self.builds.note_step(step, part)
        self._note_unread(step, Cause.NO_ENGINE if step.ending is Ending.PASSED else Cause.FAILED)
        if any(run.crashes for run in step.runs):
            return []
        part = next((part for part in step.own_parts if part.ending is not Ending.PASSED), step.own_parts[-1])
        guess = self.layout.guess(step, part)
        says_it_fuzzes = purpose.step_activity(self.job.name, step) is Activity.FUZZING
        if says_it_fuzzes and part.ending is Ending.FAILED and (crashes := last_words(part)):
            return [Reading("crash", crashes=crashes, target=guess, named="aside")]
        reading = replace(read_unknown(part), target=guess, named="none")
        # Beside a known engine's step, a test runner is no reason to doubt that engine's targets.
        if self.layout.known and not says_it_fuzzes and not reading.crashes:
            return []
        return [reading]

    def _described_step(self, step: Step, table: Fuzzer) -> list[Reading]:
        target = table.target or ""
        crashes = matched_crashes(step, table)
        if any(purpose.is_engines_own(self.job.name, step, part) for part in step.parts):
            readings = _renamed(self._read_parts(step), target)
            if crashes:
                readings.append(Reading("crash", crashes=crashes, target=readings[0].target))
            return readings
        crashes += [crash for run in step.runs for crash in run.crashes]
        # A fuzzer that passes has caught whatever panicked in it.
        if step.ending is not Ending.PASSED or status_proves_nothing(step):
            crashes += [crash for part in step.parts for crash in last_words(part)]
        if crashes:
            return [Reading("crash", crashes=crashes, target=target, seconds=step.seconds)]
        reading = replace(read_described(step, table), target=target)
        self.builds.note_use(reading)
        if reading.cause is Cause.STATUS_HIDDEN:
            self.unread.append(unread_step(table.job, table.step or step.name, step, target, reading.cause))
        return [reading]

    def _note_unread(self, step: Step, cause: Cause, target: str | None = None) -> None:
        target = target or steady_name(self.job.name, step, among_others=self.layout.has_several)
        self.unread.append(unread_step(self.job.name, step.name, step, target, cause))

    def _other_reports(self, step: Step) -> list[Reading]:
        """Every report of the step that no reading holds yet."""
        held = {id(crash) for reading in self.readings for crash in reading.crashes}
        readings = []
        for part in step.parts:
            for run in part.section.runs:
                if crashes := [crash for crash in run.crashes if id(crash) not in held]:
                    readings.append(replace(self._owner(step, part, run), crashes=crashes))
        return readings

    def _owner(self, step: Step, part: Part, run: EngineRun) -> Reading:
        """Whose a report outside the fuzzing is. A step may replay, minimise or print again what an engine found."""
        in_commands = [call.target for call in part.script.calls if call.engine and call.target]
        name = run.target or run.target_hint
        if not name and len(set(in_commands)) == 1:
            name = in_commands[0]
        fuzzed = [reading for reading in self.readings if reading.named != "none"]
        of_that_name = [reading for reading in fuzzed if reading.target == name]
        crashed = [reading for reading in fuzzed if reading.crashes]
        if owners := of_that_name or crashed or fuzzed[-1:]:
            return Reading("crash", target=owners[0].target, named=owners[0].named, scope=owners[0].scope)
        return Reading("crash", target=name or self.layout.guess(step, part), named="aside")


def _renamed(readings: list[Reading], target: str) -> list[Reading]:
    """For a known engine a table only gives the name, and only if the step has one target.

    An engine that shows itself only when a test fails names the tests, of which clean nights know nothing.
    """
    if len({reading.target for reading in readings}) == 1 or all(reading.crashes for reading in readings):
        for reading in readings:
            reading.target = target
            reading.named = "log"
    return readings


def read_job(job: JobLog, tables: Sequence[Fuzzer] = (), repository: str = "") -> JobReading:
    """`repository` is OWNER/NAME, which tells where in an import path the repository's own folders begin."""
    own = tables_of_job(tables, job.name)
    if ignores_job(own):
        return JobReading()
    return _JobReader(Layout(job, own), repository).read()
