"""Which targets are fuzzed badly. This is advice: only rule 5 decides whether a night counts.

Each job of a target is judged by itself, since a sanitizer's job is slower than its siblings and has its own corpus.
A problem is reported only while it lasts.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum
from statistics import median
from typing import NamedTuple

from ledger.model.base import Outcome
from ledger.model.causes import Cause
from ledger.rules.history import BASELINE, FEWEST_FOR_USUAL
from ledger.rules.records import COLLAPSES, Shortfall

WINDOW = 35  # How many of a target's runs are looked at. A level that has held for that long is its usual one.
STREAK = 3  # Fewer nights in a row may be chance.
COVERAGE_FALL = 3 / 4
SPEED_FALL = 1 / 3  # Hosted runners alone differ by a factor of two.
FEWEST_INPUTS = 10  # A smaller corpus is found again in no time.
EARLY_SECONDS = 300  # What "early" means for a job with no clean night to compare with.


class Code(StrEnum):
    """The worst first."""

    STUB = "stub"
    JOB_FAILING = "job-failing"
    BLOCKED = "blocked"
    COVERAGE_FELL = "coverage-fell"
    CORPUS_LOST = "corpus-lost"
    SLOWED = "slowed"
    CORPUS_NOT_KEPT = "corpus-not-kept"


class Unit(StrEnum):
    """Of a problem's figures."""

    COVERAGE = "coverage"
    INPUTS = "inputs"
    SPEED = "executions a second"
    SECONDS = "seconds"


class Sample(NamedTuple):
    """One job's result for one target. The fields are those of `JobResult`."""

    night: date
    workflow: str
    job: str
    commit: str
    outcome: Outcome
    cause: Cause | None
    shortfall: Shortfall | None
    seconds: int
    executions: int | None
    coverage: int | None
    start_coverage: int | None
    loaded: int | None
    kept: int | None


@dataclass(frozen=True, slots=True)
class Problem:
    code: Code
    target: str
    jobs: tuple[str, ...]
    since: date
    unit: Unit
    before: int | None  # None where nothing came before.
    after: int | None
    last_good: str | None  # The commit of the night before it began, and
    first_bad: str  # that of its first night.
    may_be_older: bool  # It goes back as far as the samples do.
    finding: str | None = None  # What blocks.
    cause: Cause | None = None  # Why the job fails.


# The findings that each night's crashes belong to, leaving out unexplained failures.
Crashes = Mapping[date, Collection[str]]
Figure = Callable[[Sample], float | None]


def _problem(code: Code, series: Sequence[Sample], start: int, unit: Unit, *figures: float | None) -> Problem:
    """One that began with `series[start]`. The figures are those before and after."""
    before, after = (None if figure is None else round(figure) for figure in figures)
    first = series[start]
    last_good = series[start - 1].commit if start else None
    return Problem(code, "", (first.job,), first.night, unit, before, after, last_good, first.commit, start == 0)


def _streak_start(series: Sequence[Sample], holds: Callable[[Sample], bool]) -> int:
    """From which index on it holds for every sample."""
    start = len(series)
    while start and holds(series[start - 1]):
        start -= 1
    return start


def _usual(series: Sequence[Sample], figure: Figure) -> float | None:
    """As of the end of the series."""
    known = [value for value in map(figure, series[-BASELINE:]) if value is not None]
    return median(known) if known else None


def speed(sample: Sample) -> float | None:
    if not sample.executions or not sample.seconds:
        return None
    return sample.executions / sample.seconds


def _stub(clean: Sequence[Sample]) -> Problem | None:
    start = _streak_start(clean, lambda sample: sample.shortfall == Shortfall.STUB)
    if start == len(clean):
        return None
    before = _usual(clean[:start], lambda sample: sample.kept)
    return _problem(Code.STUB, clean, start, Unit.INPUTS, before, clean[-1].kept)


def _gave_no_result(sample: Sample) -> bool:
    return sample.outcome not in ("clean", "crash") or sample.cause == Cause.FAILED


def _job_failing(series: Sequence[Sample], clean: Sequence[Sample]) -> Problem | None:
    start = _streak_start(series, _gave_no_result)
    if len(series) - start < STREAK:
        return None
    before = _usual(clean, lambda sample: sample.seconds)
    problem = _problem(Code.JOB_FAILING, series, start, Unit.SECONDS, before, series[-1].seconds)
    return replace(problem, cause=series[-1].cause)


def _blocked(series: Sequence[Sample], clean: Sequence[Sample], crashes: Crashes) -> Problem | None:
    """One crash has ended most of the latest nights early."""
    if all(sample.outcome != "crash" for sample in series[-2:]):
        return None
    usual = _usual(clean, lambda sample: sample.seconds)
    early = usual / 2 if usual else EARLY_SECONDS
    ended_by = [
        crashes.get(sample.night, ()) if sample.outcome == "crash" and sample.seconds < early else ()
        for sample in series
    ]
    counts = Counter(finding for findings in ended_by[-BASELINE:] for finding in sorted(findings))
    for finding, count in counts.most_common(1):
        hits = [index for index, findings in enumerate(ended_by) if finding in findings]
        start = hits[-1]
        for index in reversed(hits):
            if start - index > STREAK:
                break
            start = index
        nights = min(len(series) - start, BASELINE)
        if count >= STREAK and count > nights / 2 and hits[-1] >= len(series) - 2:
            after = median(series[index].seconds for index in hits[-BASELINE:])
            problem = _problem(Code.BLOCKED, series, start, Unit.SECONDS, usual, after)
            return replace(problem, finding=finding, may_be_older=start < STREAK)
    return None


def _fall_start(values: Sequence[float], share: float) -> int | None:
    """The first index from which every value is under that share of what was usual before it."""
    start = None
    highest_since = 0.0
    ceiling = share * max(values, default=0)
    for index in range(len(values) - 1, FEWEST_FOR_USUAL - 1, -1):
        highest_since = max(highest_since, values[index])
        if highest_since >= ceiling:
            break
        if highest_since < share * median(values[max(index - BASELINE, 0) : index]):
            start = index
    return start


def _fall(code: Code, clean: Sequence[Sample], unit: Unit, figure: Figure, share: float) -> Problem | None:
    series = [sample for sample in clean if figure(sample) is not None]
    if not series:
        return None
    values = [figure(sample) or 0 for sample in series]
    own_collapse = Shortfall.COVERAGE_COLLAPSED if code == Code.COVERAGE_FELL else Shortfall.EXECUTIONS_COLLAPSED
    # A fall that costs nights is told at once, and for as long as it does.
    costs_nights = series[-1].shortfall == own_collapse
    start = _fall_start(values, share)
    if start is None and costs_nights:
        start = _streak_start(series, lambda sample: sample.shortfall in COLLAPSES)
    if start is None or (len(series) - start < STREAK and not costs_nights):
        return None
    problem = _problem(code, series, start, unit, _usual(series[:start], figure), _usual(series[start:], figure))
    return replace(problem, may_be_older=start <= FEWEST_FOR_USUAL)


def _since_accepted(clean: Sequence[Sample], accepted: date | None) -> Sequence[Sample]:
    """The last night before someone accepted the level stands for all that was usual."""
    earlier = [sample for sample in clean if accepted and sample.night <= accepted]
    if not earlier:
        return clean
    return [earlier[-1]._replace(shortfall=None)] * BASELINE + list(clean[len(earlier) :])


def _start_level(sample: Sample) -> int | None:
    """The best measure of what a night started from. Minimising a corpus leaves its coverage as it was."""
    return sample.start_coverage or sample.coverage


def _lost_between(before: Sample, after: Sample) -> bool:
    if before.loaded is None or after.loaded is None or before.loaded < FEWEST_INPUTS:
        return False
    if after.loaded * 2 > before.loaded:
        return False
    old_level = _start_level(before)
    new_level = _start_level(after)
    return not (old_level and new_level) or new_level < 0.95 * old_level


def _has_regrown(before: Sample, now: Sample) -> bool:
    old_level = _start_level(before)
    new_level = _start_level(now)
    if old_level and new_level:
        return new_level >= 0.95 * old_level
    return (now.loaded or 0) >= 0.8 * (before.loaded or 0)


def _corpus_lost(fuzzed: Sequence[Sample]) -> Problem | None:
    for index in range(1, len(fuzzed)):
        before = fuzzed[index - 1]
        if _lost_between(before, fuzzed[index]) and not any(_has_regrown(before, now) for now in fuzzed[index + 1 :]):
            return _problem(Code.CORPUS_LOST, fuzzed, index, Unit.INPUTS, before.loaded, fuzzed[index].loaded)
    return None


def _thrown_away(night: Sample, next_night: Sample) -> bool:
    """The night found something worth having, and the next one started where it had."""
    if night.loaded is None or next_night.loaded is None or night.kept is None:
        return False
    if abs(next_night.loaded - night.loaded) > max(2, night.loaded / 50):
        return False
    found_inputs = night.kept >= 1.1 * night.loaded + 5
    if not (night.start_coverage and night.coverage and next_night.start_coverage):
        return found_inputs
    gain = night.coverage - night.start_coverage
    worth_having = gain >= night.start_coverage / 50 or (found_inputs and gain > 0)
    return worth_having and next_night.start_coverage < night.start_coverage + gain / 2


def _corpus_not_kept(fuzzed: Sequence[Sample]) -> Problem | None:
    start = len(fuzzed) - 1
    while start > 0 and _thrown_away(fuzzed[start - 1], fuzzed[start]):
        start -= 1
    if len(fuzzed) - start <= STREAK:
        return None
    ended = fuzzed[-2]
    if ended.start_coverage and ended.coverage:
        return _problem(Code.CORPUS_NOT_KEPT, fuzzed, start, Unit.COVERAGE, ended.coverage, fuzzed[-1].start_coverage)
    return _problem(Code.CORPUS_NOT_KEPT, fuzzed, start, Unit.INPUTS, ended.kept, fuzzed[-1].loaded)


def _job_problems(series: Sequence[Sample], crashes: Crashes, accepted: date | None) -> Iterator[Problem | None]:
    clean = [sample for sample in series if sample.outcome == "clean"]
    # Until these are put right, the other figures are old or mean nothing.
    if worst := _job_failing(series, clean) or _blocked(series, clean, crashes) or _stub(clean):
        yield worst
        return
    level = _since_accepted(clean, accepted)
    lost = _corpus_lost(level)
    fell = _fall(Code.COVERAGE_FELL, level, Unit.COVERAGE, lambda sample: sample.coverage, COVERAGE_FALL)
    yield lost
    if fell and not (lost and lost.since == fell.since):
        yield fell
    yield _fall(Code.SLOWED, level, Unit.SPEED, speed, SPEED_FALL)
    yield _corpus_not_kept(clean)


def _series(samples: Iterable[Sample]) -> list[list[Sample]]:
    """A sample a night for each job that still runs. A clean one, as after a re-run, stands for its night."""
    jobs: dict[tuple[str, str], dict[date, Sample]] = defaultdict(dict)
    latest: dict[str, date] = {}
    for sample in samples:
        latest[sample.workflow] = sample.night
        if sample.cause in (Cause.JOB_SKIPPED, Cause.STEP_SKIPPED):
            continue
        nights = jobs[sample.workflow, sample.job]
        if sample.night not in nights or nights[sample.night].outcome != "clean":
            nights[sample.night] = sample
    return [list(nights.values()) for (workflow, _), nights in jobs.items() if latest[workflow] in nights]


def problems(target: str, samples: Iterable[Sample], crashes: Crashes, accepted: date | None) -> list[Problem]:
    """The worst first, and each code once. `samples` are oldest first; `accepted` is when its level last was."""
    found: dict[Code, list[Problem]] = defaultdict(list)
    for series in _series(samples):
        for problem in filter(None, _job_problems(series, crashes, accepted)):
            found[problem.code].append(problem)
    merged = []
    for code in (code for code in Code if code in found):
        oldest = min(found[code], key=lambda problem: problem.since)
        jobs = sorted({job for problem in found[code] for job in problem.jobs})
        merged.append(replace(oldest, target=target, jobs=tuple(jobs)))
    return merged
