"""Which results make a real night, and what each target's night was. Rules 5 and 15."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, partial

from ledger.model.causes import BY_EXIT_STATUS, Cause
from ledger.model.evidence import Attempt
from ledger.model.settings import Settings
from ledger.rules.cadence import cadence, min_seconds
from ledger.rules.history import Hindsight, History, JobHistory, TargetHistory
from ledger.rules.names import TargetResult, name_results
from ledger.rules.readings import earns_nights
from ledger.rules.records import COLLAPSES, Mark, Night, Shortfall, Target, TargetJob
from ledger.rules.rulings import Rulings

QUORUM = 3 / 4
_LEFT_OUT = (Cause.JOB_SKIPPED, Cause.STEP_SKIPPED)
_PRECEDENCE = {mark: rank for rank, mark in enumerate(Mark)}
_MARKS = {
    "clean": Mark.FELL_SHORT,
    "crash": Mark.CRASH,
    "interrupted": Mark.INTERRUPTED,
    "not-fuzzed": Mark.NOT_FUZZED,
    "unproven": Mark.UNPROVEN,
}


@dataclass(slots=True)
class _Entry:
    """A result of a run that earns nights, with its job's history."""

    each: TargetResult
    job: JobHistory
    did_its_part: bool = False  # It counts as clean among the target's jobs.
    long_enough: bool = False


def _share_of_clean_jobs(entries: list[_Entry]) -> float:
    """A re-run makes up for the job of the same name. Names need not be unique, so jobs are counted by id."""
    ids: dict[tuple[str, int], set[int]] = defaultdict(set)
    clean: dict[str, set[int]] = defaultdict(set)
    for entry in entries:
        each = entry.each
        ids[each.job_name, each.attempt.attempt].add(each.job.id)
        if entry.did_its_part:
            clean[each.job_name].add(each.job.id)
    jobs: Counter[str] = Counter()
    for (name, _), own in ids.items():
        jobs[name] = max(jobs[name], len(own))
    return sum(min(len(clean[name]), count) for name, count in jobs.items()) / jobs.total()


def _former_name_in_use(name: str, results: list[TargetResult]) -> str:
    """One run that fuzzes a target under two names is fuzzing two targets."""
    fuzzed = {(each.attempt.run, each.logged_as) for each in results if each.result.named == "log"}
    return min((former for run, former in fuzzed if former != name and (run, name) in fuzzed), default="")


class NightJudge:
    """Takes nights in order. It works on the history that it is given, and on nothing else.

    A crash is judged as if it were waived, since otherwise the clock is stopped and counts nothing.
    """

    def __init__(self, settings: Settings, rulings: Rulings, history: History, hindsight: Hindsight) -> None:
        self.settings = settings
        self.rulings = rulings
        self.history = history
        self.hindsight = hindsight
        self._chosen_bar = cache(partial(min_seconds, settings))

    def judge(self, night: date, attempts: Sequence[Attempt]) -> tuple[list[TargetResult], list[Night]]:
        results: list[TargetResult] = []
        earning: dict[str, list[TargetResult]] = defaultdict(list)
        crashed: dict[str, TargetResult] = {}
        for attempt in attempts:
            earns = earns_nights(attempt, self.settings)
            if earns and attempt.jobs:
                self.history.latest[attempt.workflow] = night
            for each in name_results(attempt, self.history.names, self.hindsight.packages):
                each.target = self.rulings.name(each.logged_as)
                results.append(each)
                if earns:
                    earning[each.target].append(each)
                if each.crashes and attempt.default_branch:
                    crashed.setdefault(each.target, each)
        nights = [self._night(night, name, own, crashed.get(name)) for name, own in earning.items()]
        for name, each in crashed.items():
            if name in self.history.targets and name not in earning:
                nights.append(_night_of(night, Mark.CRASH, each))
        return results, nights

    def _entry(self, night: date, target: TargetHistory, each: TargetResult) -> _Entry:
        key = f"{each.attempt.workflow}/{each.job_name}"
        job = target.jobs.get(key)
        if not job:
            job = target.jobs[key] = JobHistory(each.attempt.workflow, each.job_name, night)
        job.last = night
        job.guessed = each.guessed and each.result.named == "job"
        target.named |= not each.guessed
        return _Entry(each, job)

    def _is_accepted(self, night: date, name: str, job: JobHistory) -> bool:
        """Whether someone has accepted this night's level. What was usual before it no longer is."""
        accepted = False
        for ruling in self.rulings.levels[name]:
            if ruling.since and ruling.since <= night:
                job.start_level(ruling.since)
                accepted |= night <= ruling.date
        return accepted

    def _check_result(self, night: date, target: TargetHistory, entry: _Entry) -> None:
        """The parts of rule 5 that one result can fail by itself."""
        each = entry.each
        result = each.result
        if each.outcome not in ("clean", "crash"):
            return
        is_clean = each.outcome == "clean"
        is_accepted = each.target in self.rulings.levels and self._is_accepted(night, each.target, entry.job)
        if result.kept is not None and result.kept <= 1:
            each.shortfall = Shortfall.STUB
            return
        collapse = entry.job.collapse(result)
        each.min_seconds = self._bar(each.target, target)
        is_short = result.seconds < each.min_seconds
        if collapse and not is_accepted:
            each.shortfall = Shortfall.TOO_SHORT if is_short else collapse
            return
        entry.did_its_part = is_clean or not is_short
        entry.long_enough = not is_short
        if is_short:
            each.shortfall = Shortfall.TOO_SHORT
            # A slow sanitizer's job may have a smaller budget than its siblings, and must still be able to prove a fix.
            bar_is_learned = self._chosen_bar(each.target) is None
            entry.long_enough = is_clean and bar_is_learned and result.seconds >= entry.job.bar.seconds
        target.bar.learn(result.seconds, clean=is_clean)
        entry.job.bar.learn(result.seconds, clean=is_clean)

    def _dead_job(self, night: date, entries: list[_Entry]) -> JobHistory | None:
        for entry in entries:
            job = entry.job
            if job.failing_since:
                max_gap = cadence(self.settings, entry.each.target, [job.workflow]).max_gap
                if (night - job.failing_since).days + 1 > max_gap:
                    return job
        return None

    def _check_run(self, night: date, entries: list[_Entry]) -> JobHistory | None:
        """The parts of rule 5 that are about all of a target's jobs in one run. Gives a job that spoiled it."""
        shortfall = None
        spoiler = None
        if failing := [entry.job for entry in entries if not entry.did_its_part]:
            if spoiler := self._dead_job(night, entries):
                shortfall = Shortfall.JOB_DEAD
            elif _share_of_clean_jobs(entries) < QUORUM:
                shortfall = Shortfall.TOO_FEW_JOBS
                spoiler = failing[0]
        for entry in entries:
            each = entry.each
            if not entry.did_its_part:
                continue
            each.shortfall = each.shortfall or shortfall
            each.counted = not each.shortfall
            each.proves = entry.long_enough and not shortfall
            if each.proves and each.outcome == "clean":
                entry.job.count(each.result)
        return spoiler

    def _bar(self, name: str, target: TargetHistory) -> float:
        chosen = self._chosen_bar(name)
        if chosen is not None:
            return chosen
        if name in self.hindsight.bars:
            return max(target.bar.seconds, self.hindsight.bars[name])
        return target.bar.seconds

    def _night(self, night: date, name: str, results: list[TargetResult], crash: TargetResult | None) -> Night:
        target = self.history.targets.get(name)
        if not target:
            target = self.history.targets[name] = TargetHistory(night)
        if self.rulings.renamed:
            target.former_name_in_use = _former_name_in_use(name, results)
        runs: dict[int, list[_Entry]] = {}
        for each in results:
            entry = self._entry(night, target, each)
            if each.result.cause in _LEFT_OUT:
                continue
            self._check_result(night, target, entry)
            entry.job.failing_since = entry.job.failing_since or night
            runs.setdefault(each.attempt.run, []).append(entry)
        for entries in runs.values():
            for entry in entries:
                if entry.did_its_part:
                    entry.job.failing_since = None
        spoiler = None
        for entries in runs.values():
            spoiler = self._check_run(night, entries) or spoiler
        return _decide(night, target, results, crash, spoiler)


def _night_of(night: date, mark: Mark, each: TargetResult) -> Night:
    result = each.result
    attempt = each.attempt
    return Night(
        night,
        each.target,
        mark,
        attempt.run,
        attempt.attempt,
        each.job_name,
        result.seconds,
        each.min_seconds,
        result.cause,
        each.shortfall,
        result.reason,
    )


def _how_telling(each: TargetResult) -> tuple[int, bool]:
    """The most telling sorts first. A job that collapsed says more than the siblings that it left in the minority."""
    return _PRECEDENCE[_MARKS[each.outcome]], each.shortfall not in (*COLLAPSES, Shortfall.STUB)


def _decide(
    night: date,
    target: TargetHistory,
    results: list[TargetResult],
    crash: TargetResult | None,
    spoiler: JobHistory | None,
) -> Night:
    for each in results:
        if not each.counted:
            continue
        if crash:
            return _night_of(night, Mark.FUZZED_AND_CRASHED, crash)
        target.by_exit_status = each.result.engine == BY_EXIT_STATUS
        return _night_of(night, Mark.CLEAN, each)
    telling = crash or min(results, key=_how_telling)
    decided = _night_of(night, _MARKS[telling.outcome], telling)
    if spoiler and decided.shortfall in (Shortfall.JOB_DEAD, Shortfall.TOO_FEW_JOBS):
        return decided._replace(job=spoiler.name)
    return decided


def _is_real(settings: Settings, history: History, name: str, target: TargetHistory) -> bool:
    """A name guessed from a job is a target only while that job runs, and has named no target of its own."""
    if target.named:
        return True
    for job in target.jobs.values():
        has_named_one = job.name in history.names.jobs.get(job.workflow, {})
        silent_for = (history.latest[job.workflow] - job.last).days
        if job.guessed and not has_named_one and silent_for < sum(cadence(settings, name, [job.workflow])):
            return True
    return False


def targets_of(settings: Settings, history: History, marks: dict[str, str]) -> list[Target]:
    targets = []
    for name, target in sorted(history.targets.items()):
        jobs = tuple(sorted(TargetJob(job.workflow, job.name, job.last) for job in target.jobs.values()))
        is_real = _is_real(settings, history, name, target)
        former = target.former_name_in_use
        targets.append(Target(name, target.first, marks[name], jobs, target.by_exit_status, is_real, former))
    return targets
