"""Why a job or a step shows no fuzzing at all."""

from dataclasses import replace

from ledger.logs import purpose
from ledger.logs.layout import Layout
from ledger.logs.names import title_name
from ledger.logs.outcome import Reading, cut_short, only_replayed, unexplained
from ledger.logs.steps import Ending, JobLog, Step
from ledger.logs.titles import Activity, activity, says_replay
from ledger.model.causes import Cause

_LOG_CAUSES = {"missing": Cause.LOG_MISSING, "gone": Cause.LOG_GONE, "too-large": Cause.LOG_TOO_LARGE}


def _interruption(job: JobLog) -> Reading | None:
    for step in job.steps:
        if step.ending in (Ending.CANCELLED, Ending.RUNNER_LOST, Ending.STOPPED_FROM_OUTSIDE):
            return cut_short(step.ending)
    return None


def _without_output(job: JobLog, step: Step) -> Reading:
    if step.ending is Ending.SKIPPED and job.failed_before(step):
        return _interruption(job) or Reading("not-fuzzed", Cause.EARLIER_FAILURE)
    if reading := cut_short(step.ending):
        return reading
    if job.log == "read":
        return Reading("not-fuzzed", Cause.DID_NOT_START)
    # An expired log is either history or a hole that a person has to accept. Any other may yet explain the failure.
    if step.ending is Ending.FAILED and job.log != "gone":
        return unexplained(step.parts[0])
    return Reading("unproven", _LOG_CAUSES[job.log])


def read_unseen(layout: Layout, step: Step) -> list[Reading]:
    """For a step that left no output, so that only a table or its title can say that it fuzzes."""
    job = layout.job
    table = layout.described.get(step)
    if not table and (activity(step.name) is not Activity.FUZZING or purpose.only_reports(job.name)):
        return []
    reading = _without_output(job, step)
    if reading.cause is Cause.STEP_SKIPPED:
        return []
    if table and table.target:
        return [replace(reading, target=table.target)]
    reading.target = layout.guess(step, step.parts[0])
    # A target that never builds must show up, at no nights.
    failed = reading.cause in (Cause.EARLIER_FAILURE, Cause.FAILED) and job.log != "gone"
    if failed and not layout.known and not says_replay(job.name):
        return [replace(reading, named="job")]
    return [replace(reading, named="none")]


def _fuzzing_was_skipped(layout: Layout) -> bool:
    activities = {step: purpose.step_activity(layout.job.name, step) for step in layout.steps}
    sure = [step for step in layout.steps if step in layout.described or activities[step] is Activity.FUZZING]
    candidates = sure or [step for step in layout.steps if activities[step] in (Activity.TESTING, Activity.UNKNOWN)]
    return bool(candidates) and all(step.ending is Ending.SKIPPED for step in candidates)


def _never_ran(job: JobLog) -> Reading | None:
    if job.conclusion == "skipped" and job.run_failed:
        return Reading("not-fuzzed", Cause.EARLIER_FAILURE)
    if job.conclusion == "skipped":
        return Reading("not-fuzzed", Cause.JOB_SKIPPED)
    if job.runner_lost and not any(step.name for step in job.steps):
        return Reading("interrupted", Cause.NO_RUNNER)
    return None


def _why_idle(layout: Layout) -> Reading:
    job = layout.job
    if never_ran := _never_ran(job):
        return never_ran
    if job.runner_lost:
        return Reading("interrupted", Cause.RUNNER_LOST)
    if interruption := _interruption(job):
        return interruption
    if job.log != "read":
        return Reading("unproven", _LOG_CAUSES[job.log])
    if any(step.went_wrong for step in job.steps):
        return Reading("not-fuzzed", Cause.EARLIER_FAILURE)
    if _fuzzing_was_skipped(layout):
        return Reading("not-fuzzed", Cause.STEP_SKIPPED)
    if any(only_replayed(run) for step in layout.steps for run in step.runs):
        return Reading("not-fuzzed", Cause.REPLAY_ONLY)
    return Reading("unproven", Cause.NO_ENGINE)


def read_idle(layout: Layout) -> Reading:
    """Nothing looked like fuzzing. If other nights show that this job fuzzes, this says why it did not tonight."""
    return replace(_why_idle(layout), target=title_name(layout.job.name), named="none")
