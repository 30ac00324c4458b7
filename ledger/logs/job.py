"""Turns one job's steps into one reading per target."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ledger.logs.commands import stem
from ledger.logs.custom import matched_crashes, read_custom, suggest_patterns
from ledger.logs.names import from_variables, job_name, matrix_value, pass_names
from ledger.logs.outcome import Reading, combine, read_pass, unexplained
from ledger.logs.purpose import fuzzing_steps, is_upkeep
from ledger.logs.steps import Step
from ledger.model.settings import Fuzzer, matches

NO_ENGINE = "the log shows no known engine"
_LOG_STATES = {
    "missing": "GitHub has no log for the job",
    "gone": "the log has expired",
    "too-large": "the log is too large to read",
}


def _length(step: Step) -> float:
    return step.seconds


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


def loose_crashes(step: Step) -> Reading | None:
    """Reports in a fuzzing step with no engine around them. Build scripts panic too, which is not one."""
    passes = [each for each in step.section.runs if not each.engine]
    crashes = [crash for each in passes for crash in each.crashes]
    if not step.has_engine and not step.build_failed:
        crashes += [each.suspect for each in passes if each.suspect]
    return Reading("crash", crashes=crashes) if crashes else None


def _pass_readings(step: Step, fallback: str) -> list[Reading]:
    names = dict(zip(map(id, step.section.runs), pass_names(step), strict=True))
    passes, readings = step.engine_passes, []
    if len({each.file for each in passes if not re.search(r"fuzz-\d+\.log$", each.file)}) > 1:
        names = {
            id(each): names[id(each)] or stem(each.file.rpartition(".")[0].removeprefix("fuzz-")) for each in passes
        }
    several = len({command.target for command in step.commands}) > 1
    ambiguous = several or (len(passes) > 1 and any(names[id(each)] for each in passes))
    for each in passes:
        reading, name = read_pass(step, each), names[id(each)] or (each.target_hint if ambiguous else None)
        reading.target = name or fallback
        if not name and ambiguous:
            reading.named = "job"
        if reading.outcome == "clean" and not name and (ambiguous or step.build_failed):
            reading.outcome, reading.reason = "unproven", "the log does not say which target each pass fuzzed"
        readings.append(reading)
    # When engines run side by side, their lines mix, and a closing line could be any one's.
    if re.search(r"(?m)(?<![&>])&(?![&>\d])|xargs .*-P|\bparallel ", step.section.script) and any(
        each.crashes for each in readings
    ):
        for reading in (each for each in readings if each.outcome == "clean"):
            reading.outcome, reading.reason = "unproven", "its output is mixed with a crash of another engine"
    return readings


def read_engines(step: Step, fallback: str) -> list[Reading]:
    readings = _pass_readings(step, fallback)
    for name in dict.fromkeys(step.section.expected_targets):
        if all(reading.target != name for reading in readings):
            readings.append(Reading("not-fuzzed", "the target did not build or never had its turn", target=name))
    explained = any(reading.outcome != "clean" and not reading.replay for reading in readings)
    if step.failed and not explained and not step.trouble and any(each.fuzzed for each in step.engine_passes):
        last = readings[-1]
        readings.append(replace(unexplained(step), target=last.target, named=last.named, scope=last.scope))
    return readings


def _read_step(step: Step, rule: Fuzzer | None, fallback: str, log: str) -> list[Reading]:
    loose = loose_crashes(step)
    if step.has_engine or step.section.expected_targets:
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
        if reading.crashes and not any(command.certain for command in step.commands) and log == "read":
            reading.patterns = suggest_patterns(step)
        readings = [reading]
    if rule and rule.target and (not step.has_engine or len({reading.target for reading in readings}) == 1):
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
        elif (
            (crashes := [crash for each in step.section.runs if each.mode != "upkeep" for crash in each.crashes])
            and not is_upkeep(job, step)
            and (readings or step.has_engine)
        ):
            # A step that prints the log again, or replays what the engine saved.
            owner = next((reading for reading in readings if reading.crashes), readings[-1] if readings else None)
            hint = next((each.target or each.target_hint for each in step.engine_passes if each.crashes), None)
            owner = owner or Reading("crash", target=hint or job_name(job), named="aside")
            new = [Reading("crash", crashes=crashes, target=owner.target, named=owner.named, scope=owner.scope)]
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
    grouped: dict[tuple[str, str], list[Reading]] = defaultdict(list)
    for reading in readings:
        scopes = {each.scope for each in readings if each.target == reading.target and each.scope}
        reading.scope = scopes.pop() if len(scopes) == 1 else reading.scope
        grouped[reading.target, reading.scope].append(reading)
    combined = []
    for place, group in enumerate(grouped.values()):
        # A twin step that was skipped, or one that only handles the engine's files, takes nothing from what it showed.
        shown = any(reading.engine for reading in group)
        combined.append(combine([reading for reading in group if reading.engine or reading.crashes or not shown]))
        combined[-1].place = place
    return combined
