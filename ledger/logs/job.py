"""Turns one job's steps into one reading per target."""

import re
from collections import defaultdict
from collections.abc import Sequence

from ledger.logs.commands import stem
from ledger.logs.custom import matched_crashes, read_custom, suggest_patterns
from ledger.logs.names import from_variables, job_name, matrix_value, pass_names
from ledger.logs.outcome import Reading, combine, read_pass, unexplained
from ledger.logs.steps import Step, is_chore
from ledger.model.settings import Fuzzer, matches

NO_ENGINE = "the log shows no known engine"
_LOG_STATES = {
    "missing": "GitHub has no log for the job",
    "gone": "the log has expired",
    "too-large": "the log is too large to read",
}


def has_engine(step: Step) -> bool:
    return any(each.engine and each.mode != "upkeep" for each in step.section.passes)


def fuzzing_steps(job: str, steps: list[Step]) -> list[Step]:
    """Output is the best witness, then the command. Names are a last resort: most steps that say "fuzz" do not."""
    steps = [step for step in steps if not step.is_upkeep]
    shown = [step for step in steps if has_engine(step)]
    sure = [step for step in steps if has_engine(step) or step.starts_engine]
    if is_chore(job, job=True):
        return sure
    named = [step for step in steps if step.sounds_like_fuzzing and step not in sure]
    if sure:
        # Beside known engines, a step of this kind is one more target only if it failed or ran for long.
        named = [step for step in named if "fuzz" in step.name.lower() and (step.failed or step.seconds >= 60)]
        named = [step for step in named if step.name not in {other.name for other in sure}]
    elif not named and "fuzz" in job.lower():
        named = sorted((step for step in steps if not is_chore(step.name) and step.section.script), key=_length)[-1:]
        named = [step for step in named if step.seconds >= 60]
    chosen = sure + named
    if any(each.fuzzed for step in shown for each in step.section.passes):
        # A replay step beside real fuzzing is a regression test, which matters only if it crashes.
        chosen = [step for step in chosen if step not in shown or not _only_replays(step)]
    return [step for step in steps if step in chosen]


def _length(step: Step) -> float:
    return step.seconds


def _only_replays(step: Step) -> bool:
    return all(read_pass(step, each).replay for each in step.section.passes if each.mode != "upkeep")


def _fallback_name(job: str, step: Step, several: bool) -> str:
    weak = {command.target for command in step.commands}
    command = weak.pop() if len(weak) == 1 else None
    if several:
        return command or matrix_value(step.name) or job_name(step.name)
    return from_variables(step.section) or matrix_value(job) or command or job_name(job)


def _without_engine(step: Step, log: str) -> Reading:
    if trouble := step.trouble:
        return Reading(*trouble)
    if step.failed:
        return unexplained(step)
    if log != "read":
        return Reading("unproven", _LOG_STATES[log])
    return Reading("unproven", NO_ENGINE, patterns=suggest_patterns(step))


def loose_crashes(step: Step, *, fuzzing: bool) -> Reading | None:
    """A report with no engine around it.

    A bare panic counts only in a fuzzing step, since tests and builds panic too.
    """
    passes = [each for each in step.section.passes if not each.engine]
    crashes = [crash for each in passes for crash in each.crashes]
    if fuzzing and not step.build_failed and not has_engine(step):
        crashes += [each.suspect for each in passes if each.suspect]
    return Reading("crash", crashes=crashes) if crashes else None


def read_engines(step: Step, fallback: str) -> list[Reading]:
    readings, passes = [], step.section.passes
    pairs = [
        (each, name)
        for each, name in zip(passes, pass_names(step.section), strict=True)
        if each.engine and each.mode != "upkeep"
    ]
    files = {each.file for each, _ in pairs if not re.search(r"fuzz-\d+\.log$", each.file)}
    ambiguous = len(pairs) > 1 and (
        any(name for _, name in pairs) or len({command.target for command in step.commands}) > 1
    )
    for each, name in pairs:
        reading = read_pass(step, each)
        name = name or (stem(each.file.rpartition(".")[0].removeprefix("fuzz-")) if len(files) > 1 else None)
        reading.target = name or (each.hint if ambiguous else None) or fallback
        if ambiguous and not (name or each.hint):
            reading.named = "job"
            if reading.outcome == "clean":
                reading.outcome, reading.reason = "unproven", "the log does not say which target each pass fuzzed"
        readings.append(reading)
    for name in dict.fromkeys(step.section.roster):
        if all(reading.target != name for reading in readings):
            readings.append(Reading("not-fuzzed", "the target did not build or never had its turn", target=name))
    explained = step.trouble or any(reading.outcome != "clean" and not reading.replay for reading in readings)
    if step.failed and not explained and readings and any(each.fuzzed for each in passes):
        failure = unexplained(step)
        failure.target, failure.named = readings[-1].target, readings[-1].named
        readings.append(failure)
    return readings


def _read_step(step: Step, rule: Fuzzer | None, fallback: str, log: str) -> list[Reading]:
    loose = loose_crashes(step, fuzzing=True)
    if has_engine(step) or step.section.roster:
        readings = read_engines(step, fallback)
        extra = [*(loose.crashes if loose else []), *(matched_crashes(step, rule) if rule else [])]
        readings += [Reading("crash", crashes=extra, target=readings[0].target)] if extra else []
    elif rule:
        readings = [loose or read_custom(step, rule, has_log=log == "read")]
    else:
        reading = loose or _without_engine(step, log)
        names = {command.target for command in step.commands if command.certain}
        name = names.pop() if len(names) == 1 else None
        reading.target, reading.named = name or fallback, "log" if name else "job"
        if reading.crashes and not name and log == "read":
            reading.patterns = suggest_patterns(step)
        readings = [reading]
    if rule and rule.target and (not has_engine(step) or len({reading.target for reading in readings}) == 1):
        for reading in readings:
            reading.target, reading.named = rule.target, "log"
    return readings


def _idle(job: str, steps: list[Step], conclusion: str | None, log: str) -> Reading:
    """Nothing looked like fuzzing. If other nights show that this job fuzzes, this says why it did not tonight."""
    step = next((step for step in steps if step.failed or step.cut_off), None) or max(steps, key=_length, default=None)
    if conclusion == "skipped" or not step:
        reading = (
            Reading("not-fuzzed", "the job was skipped")
            if conclusion == "skipped"
            else Reading("interrupted", "no runner took the job")
        )
    else:
        reading = _without_engine(step, log)
        reading.step = step.name
    reading.target, reading.named = job_name(job), "none"
    return reading


def read_job(
    job: str, conclusion: str | None, steps: list[Step], rules: Sequence[Fuzzer], log: str = "read"
) -> list[Reading]:
    rules = [rule for rule in rules if matches(job, rule.job)]
    if any(rule.ignore and not rule.step for rule in rules):
        return []
    ruled = {
        id(step): rule for rule in reversed(rules) for step in steps if rule.step and matches(step.name, rule.step)
    }
    found = fuzzing_steps(job, steps)
    if whole := next((rule for rule in rules if not rule.step), None):
        ruled = {id(step): whole for step in found or sorted(steps, key=_length)[-1:]} | ruled
    steps = [step for step in steps if not (id(step) in ruled and ruled[id(step)].ignore)]
    chosen = [step for step in steps if step in found or id(step) in ruled]
    several = len({step.name for step in chosen if step.section.header or step.passed}) > 1
    readings: list[Reading] = []
    for step in steps:
        if step in chosen:
            new = _read_step(step, ruled.get(id(step)), _fallback_name(job, step, several), log)
        elif readings and not step.is_upkeep and (loose := loose_crashes(step, fuzzing=False)):
            # A later step that replays what the engine saved.
            owner = next((reading for reading in readings if reading.crashes), readings[-1])
            loose.target, loose.named, new = owner.target, owner.named, [loose]
        else:
            continue
        for reading in new:
            reading.step = step.name
            if step.listed and step.listed.conclusion == "skipped" and not reading.crashes:
                # A target that never builds must show up at zero nights. One that a condition leaves out need not.
                if conclusion == "success":
                    reading.named = "none"
                elif any(other.failed for other in steps):
                    reading.reason = "a step before the fuzzing failed"
                else:
                    reading.outcome, reading.reason = "interrupted", "the job ended before the fuzzing"
        readings += new
    return _per_target(readings) or [_idle(job, steps, conclusion, log)]


def _per_target(readings: list[Reading]) -> list[Reading]:
    grouped: dict[str, list[Reading]] = defaultdict(list)
    for reading in readings:
        grouped[reading.target].append(reading)
    combined = []
    for place, group in enumerate(grouped.values()):
        # A twin step that was skipped, or one that only handles the engine's files, takes nothing from what it showed.
        shown = any(reading.engine for reading in group)
        combined.append(combine([reading for reading in group if reading.engine or reading.crashes or not shown]))
        combined[-1].place = place
    return combined
