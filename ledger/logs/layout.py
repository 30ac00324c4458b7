"""Sorts a job's steps: those that settings describe, those of a known engine, and those that may be other fuzzers."""

from collections.abc import Sequence

from ledger.logs import purpose
from ledger.logs.names import guessed_name
from ledger.logs.steps import Ending, JobLog, Part, Step
from ledger.logs.titles import Activity
from ledger.model.settings import Fuzzer, best_table, table_for_step


def _is_known_engines(job: JobLog, step: Step) -> bool:
    return any(purpose.shows_fuzzing(job.name, step, part) or purpose.is_silent(step, part) for part in step.parts)


def _main_steps(job: JobLog) -> list[Step]:
    """Those that a table which names no step speaks of."""
    if known := [step for step in job.steps if _is_known_engines(job, step)]:
        return known
    activities = {step: purpose.step_activity(job.name, step) for step in job.steps}
    if titled := [step for step in job.steps if activities[step] is Activity.FUZZING]:
        return titled
    possible = [step for step in job.steps if activities[step] is not Activity.CHORE]
    working = [step for step in possible if purpose.does_real_work(job.name, step)]
    kept_from_running = [step for step in possible if step.ending is Ending.SKIPPED and job.failed_before(step)]
    return sorted(working or kept_from_running or possible, key=lambda step: step.seconds)[-1:]


def _tables_by_step(job: JobLog, tables: Sequence[Fuzzer]) -> dict[Step, Fuzzer]:
    found = {}
    if whole_job := best_table([table for table in tables if not table.step]):
        found = dict.fromkeys(_main_steps(job), whole_job)
    for step in job.steps:
        if own := table_for_step(tables, step.name):
            found[step] = own
    return found


def _give_back(printer: Part, writers: Sequence[Part]) -> None:
    silent = [part for part in writers if not part.engine_runs]
    for run in printer.engine_runs:
        owners = [part for part in silent if run.target and run.target in part.script.targets] or silent
        if len(owners) == 1:
            run.forget_times()
            printer.section.runs.remove(run)
            owners[0].section.runs.append(run)


class Layout:
    def __init__(self, job: JobLog, tables: Sequence[Fuzzer]) -> None:
        """`tables` are those that match the job's name."""
        self.job = job
        by_step = _tables_by_step(job, tables)
        self.described = {step: table for step, table in by_step.items() if not table.ignore}
        self.steps = [step for step in job.steps if step in self.described or step not in by_step]
        self._move_reprinted_output()
        self.known = [step for step in self.steps if _is_known_engines(job, step)]
        rest = [step for step in self.steps if step not in self.known and step not in self.described]
        self.unknown = [step for step in rest if purpose.does_real_work(job.name, step)]

    def _move_reprinted_output(self) -> None:
        """Output that a step sent to a file, and a later one printed, is the first step's."""
        writers: list[Part] = []
        for step in self.steps:
            for part in step.own_parts:
                if purpose.reprints(step, part):
                    _give_back(part, writers)
                elif not part.engine_runs and self._may_write_a_log(step, part):
                    writers.append(part)

    def _may_write_a_log(self, step: Step, part: Part) -> bool:
        if purpose.starts_engine(step, part):
            return True
        if not part.script.work:
            return False
        if step in self.described or purpose.step_activity(self.job.name, step) is Activity.FUZZING:
            return True
        return part.script.hides_output and purpose.does_real_work(self.job.name, step)

    def guess(self, step: Step, part: Part) -> str:
        """A name for the part's target, where nothing states one."""
        titles = {each.name for each in (*self.known, *self.described, step)}
        return guessed_name(self.job.name, step.name, part, among_others=len(titles) > 1)

    @property
    def has_several(self) -> bool:
        return len({*self.known, *self.described, *self.unknown}) > 1

    def _is_read_by_its_own_output(self, step: Step) -> bool:
        if step not in self.described:
            return False
        if not any(part.script.hides_output for part in step.parts):
            return True
        # It may print the end of the file that it wrote.
        return not self.job.artifact_names and any(part.section.tail for part in step.parts)

    @property
    def may_rest_on_uploads(self) -> bool:
        return not all(map(self._is_read_by_its_own_output, self.silent))

    @property
    def silent(self) -> list[Step]:
        """Steps that fuzz, or may, and show no engine's start. The end of a log, from `tail`, may lack a report."""
        return [
            step
            for step in self.steps
            if step.has_output
            and (step in self.known or step in self.described or step in self.unknown)
            and not any(run.has_start for part in step.parts for run in part.engine_runs)
            and (step in self.described or not all(part.complaints for part in step.own_parts))
        ]
