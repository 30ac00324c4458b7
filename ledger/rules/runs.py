"""The records of an attempt and of its crashes."""

from collections.abc import Iterator
from datetime import date

from ledger.model.causes import Cause
from ledger.model.evidence import Attempt, Fingerprint, Job, LocalSighting, UnreadStep
from ledger.model.settings import Settings, matches
from ledger.rules.names import KnownNames, TargetResult
from ledger.rules.readings import earns_nights
from ledger.rules.records import Run, Sighting, UnreadLog
from ledger.rules.rulings import Rulings

_CUT_SHORT = (Cause.EARLIER_FAILURE, Cause.CANCELLED, Cause.NO_RUNNER, Cause.RUNNER_LOST)


def _owes_a_log(job: Job, attempt: Attempt) -> bool:
    """Rule 20. A job that settings ignore has no results, and a lost runner's log never comes."""
    if job.log == "read" or job.runner_lost or not job.results:
        return False
    # Format 1's readers said that a runner was lost only through the outcome.
    return not (attempt.readers == 1 and all(result.outcome == "interrupted" for result in job.results))


def _unread_steps(attempt: Attempt, names: KnownNames) -> Iterator[UnreadStep]:
    """A step that failed before it showed an engine is not unread if it showed one on an earlier night."""
    known_jobs = names.jobs.get(attempt.workflow, {})
    for job in attempt.jobs:
        for step in job.unread_steps:
            known = known_jobs.get(job.name)
            has_fuzzed = known and any(matches(name, step.step) for name in known.targets_by_step)
            if not (has_fuzzed and step.cause is Cause.FAILED):
                yield step


def run_of(attempt: Attempt, settings: Settings, names: KnownNames) -> Run:
    jobs = attempt.jobs
    results = [result for job in jobs for result in job.results]
    return Run(
        run=attempt.run,
        attempt=attempt.attempt,
        workflow=attempt.workflow,
        number=attempt.number,
        night=attempt.night,
        event=attempt.event,
        branch=attempt.branch,
        commit=attempt.commit,
        url=attempt.url,
        default_branch=attempt.default_branch,
        earns_nights=earns_nights(attempt, settings),
        finished=attempt.finished,
        fuzzed=any(result.engine for result in results),
        has_jobs=bool(jobs),
        has_other_refs=any(job.commit for job in jobs),
        has_logs=any(job.log == "read" and result.step for job in jobs for result in job.results),
        cut_short=any(result.cause in _CUT_SHORT for result in results if result.cause),
        awaits_inputs=attempt.awaits_inputs,
        format=attempt.format,
        readers=attempt.readers,
        reading=attempt.reading,
        revision=attempt.revision,
        unread_logs=tuple(UnreadLog(job.id, job.name, job.log) for job in jobs if _owes_a_log(job, attempt)),
        unread_steps=tuple(dict.fromkeys(_unread_steps(attempt, names))),
    )


def _sighting(crash: Fingerprint, day: date, target: str, logged_as: str, commit: str | None) -> Sighting:
    return Sighting(
        key=crash.key,
        date=day,
        target=target,
        logged_as=logged_as,
        commit=commit,
        source="ci",
        kind=crash.kind,
        signature=crash.signature,
        former_signature=crash.former_signature,
        alternatives=crash.alternatives,
        traits=crash.traits,
        has_no_location=crash.has_no_location,
        callers=crash.callers,
        line=crash.line,
        input=crash.input,
        input_hash=crash.input_hash,
    )


def sightings_of(each: TargetResult) -> Iterator[Sighting]:
    attempt = each.attempt
    for crash in each.crashes:
        sighting = _sighting(crash, attempt.night, each.target, each.logged_as, each.job.commit or attempt.commit)
        sighting.order = each.job.ended.isoformat()
        sighting.run = attempt.run
        sighting.attempt = attempt.attempt
        sighting.workflow = attempt.workflow
        sighting.job = each.job.name
        sighting.url = attempt.url
        sighting.on_default_branch = attempt.default_branch
        yield sighting


def local_sighting(local: LocalSighting, rulings: Rulings) -> Sighting:
    sighting = _sighting(local.crash, local.date, rulings.name(local.target), local.target, local.commit)
    sighting.source = local.source
    sighting.recorded_for = local.finding
    return sighting
