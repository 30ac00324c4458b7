"""Badly fuzzed targets: what is wrong, since when, and what to do."""

import shlex
from collections.abc import Iterable, Sequence

from ledger.model import output
from ledger.output.causes import CAUSES
from ledger.rules.health import Code, Problem, Unit
from ledger.text import duration, one_line, plural, some

_HEADLINES = {
    Code.STUB: "the engine never keeps a second input",
    Code.JOB_FAILING: "its job has stopped giving results",
    Code.BLOCKED: "one crash ends most nights early",
    Code.COVERAGE_FELL: "its coverage fell",
    Code.CORPUS_LOST: "its corpus was lost",
    Code.SLOWED: "it has slowed down",
    Code.CORPUS_NOT_KEPT: "each night starts without what the last one found",
}


def _figure(value: int, unit: Unit) -> str:
    match unit:
        case Unit.SECONDS:
            return duration(value)
        case Unit.INPUTS:
            return plural(value, "input")
        case Unit.COVERAGE:
            return f"a coverage of {value:,}"
    return f"{value:,} {unit}"


def _figures(problem: Problem) -> str:
    after = _figure(problem.after or 0, problem.unit)
    if problem.before is None:
        return f"now {after}"
    before = _figure(problem.before, problem.unit)
    if problem.code == Code.CORPUS_NOT_KEPT:
        return f"a night ends with {before}, and the next starts with {after}"
    if problem.unit == Unit.SECONDS:
        return f"from {before} a night to {after}"
    if problem.code == Code.COVERAGE_FELL:
        return f"from {problem.before:,} to {problem.after or 0:,}"
    return f"from {before} to {problem.after or 0:,}"


def summary(problem: Problem) -> str:
    headline = _HEADLINES[problem.code]
    if problem.finding:
        headline = f"{problem.finding} ends most nights early"
    if problem.cause:
        headline += f" ({CAUSES[problem.cause]})"
    return f"{headline}: {_figures(problem)}"


def commit_range(problem: Problem) -> str:
    first_bad = problem.first_bad[:12]
    if not problem.last_good:
        return f"from its first night, on {first_bad}"
    if problem.last_good == problem.first_bad:
        return f"on {first_bad}, as was the night before, so no commit caused it"
    return f"in {problem.last_good[:12]}..{first_bad}"


def compare_url(problem: Problem, web: str) -> str | None:
    if not web or problem.last_good in (None, problem.first_bad):
        return None
    return f"{web}/compare/{problem.last_good}...{problem.first_bad}"


def advice(problem: Problem) -> str:
    name = shlex.quote(problem.target)
    accept = f'If it is meant: fuzz-ledger accept --target {name} --reason "WHY"'
    jobs = some(f'"{job}"' for job in problem.jobs)
    return {
        Code.STUB: (
            "Make the harness pass its input to the code, and build that code with coverage instrumentation. "
            f'If it is only a placeholder: fuzz-ledger retire {name} --reason "A stub."'
        ),
        Code.JOB_FAILING: f"Open the latest run of {jobs} and get it fuzzing again, or remove the job.",
        Code.BLOCKED: (
            "Fix that crash, even if it is waived: the fuzzer gets no further. Until then, let the engine carry on "
            "after crashes (libFuzzer: -fork=1 -ignore_crashes=1), and keep the input out of the corpus."
        ),
        Code.COVERAGE_FELL: (
            "Look in those commits for a harness that returns early, a new check that rejects most inputs, or a "
            f"change to the build's flags or the input format. {accept}"
        ),
        Code.CORPUS_LOST: (
            "Check the corpus cache's key and path; GitHub also evicts a cache that is unused for 7 days or over the "
            f"quota. Restore the corpus from an artifact or a backup. {accept}"
        ),
        Code.SLOWED: (
            "Look in those commits for logging, I/O or set-up that now runs for every input, or for a debug build. "
            f"Very large inputs in the corpus do the same: minimise it. {accept}"
        ),
        Code.CORPUS_NOT_KEPT: (
            "Save the corpus folder after each night and restore it before the next. With actions/cache, put the run "
            "id in `key` and give `restore-keys`, since a key that exists is never saved again."
        ),
    }[problem.code]


def as_json(problems: Sequence[Problem], targets: Iterable[str], web: str) -> output.Health:
    by_target: dict[str, list[output.Problem]] = {name: [] for name in targets}
    for problem in problems:
        described = output.Problem(
            code=problem.code.value,
            since=problem.since,
            summary=summary(problem),
            advice=advice(problem),
            jobs=list(problem.jobs),
            unit=problem.unit.value,
            before=problem.before,
            after=problem.after,
            last_good_commit=problem.last_good,
            first_bad_commit=problem.first_bad,
            compare=compare_url(problem, web),
            finding=problem.finding,
        )
        by_target[problem.target].append(described)
    return output.Health(targets={name: output.TargetHealth(problems=own) for name, own in by_target.items()})


def screen(problems: Sequence[Problem], targets: Sequence[str], web: str) -> list[str]:
    if not targets:
        return ["No night has fuzzed a target yet, so there is nothing to judge. To read them: fuzz-ledger sync"]
    lines = []
    for problem in problems:
        lines += [
            f"{one_line(problem.target)}: {problem.code} since {problem.since}",
            f"  What: {summary(problem)}",
            f"  Job: {one_line(some(problem.jobs))}",
            f"  Began: {commit_range(problem)}  {compare_url(problem, web) or ''}".rstrip(),
            f"  To do: {one_line(advice(problem), 600)}",
            "",
        ]
    ailing = {problem.target for problem in problems}
    if not ailing:
        return [f"No problem shows in {plural(len(targets), 'target')}."]
    return [*lines, f"Fuzzed badly: {len(ailing):,} of {plural(len(targets), 'target')}."]


def status_line(problems: Sequence[Problem]) -> str:
    if not problems:
        return "Health: no problem shows"
    named = some((f"{one_line(problem.target, 40)} ({problem.code})" for problem in problems), 3)
    return f"Health: {named}; see fuzz-ledger health"


def summary_lines(problems: Sequence[Problem]) -> list[str]:
    """A line of plain text for each, for the job summary."""
    return [
        f"{problem.target}: {problem.code} since {problem.since}, {commit_range(problem)}; {summary(problem)}. "
        f"{advice(problem)}"
        for problem in problems
    ]
