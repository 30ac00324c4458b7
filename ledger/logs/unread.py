"""Rule 20: the `[[fuzzer]]` table that would describe a step which could not be read."""

import re
from collections.abc import Sequence

from ledger.logs.custom import status_proves_nothing
from ledger.logs.names import VARIANT, guessed_name
from ledger.logs.steps import Step
from ledger.model.causes import Cause
from ledger.model.evidence import UnreadStep
from ledger.model.settings import matches

_BAD = r"(?:finding|crash|crashe|crasher|failure|mismatch|mismatche|divergence|difference|bug|error)s?|failed|failing"
_LABELLED_TALLY = re.compile(rf"(?i)\b({_BAD})\s*[:=]\s*\d+\b")
_COUNTED_TALLY = re.compile(rf"(?i)\b(?:\d+|no) ((?:new |unique )?(?:{_BAD}))\b")
_ALL_PASSED = re.compile(r"(?i)\b\d+ (?:\w+ )?(?:passed|passing)\b")
# Dates, times, seeds, commits and shard numbers. Digits within a word, as in sha256, are part of a name.
_CHANGING = re.compile(
    r"(?i)\b(?=[a-f]*\d)[0-9a-f]{7,64}\b|(?<![a-z\d])(?<!x86_)\d+(?:[.:/T_-]\d+)*|\b(?:mon|tues|wednes|thurs|fri|satur|sun)day\b"
    r"|(?:(?<=shard)|(?<=part)|(?<=batch)|(?<=group)|(?<=worker)|(?<=seed)|(?<=round))\d+"
)
_NUMBERED = re.compile(
    r"(?i)[\s_-]*(?:\b(?:from|of|for|at|on|shards?|part|batch|group|worker|seeds?|round)[\s_#-]*)*\*\w*"
)


def _matrix_value_pattern(value: str) -> str:
    if VARIANT.fullmatch(value) and " " not in value:
        return "*"
    return value


def with_wildcards(title: str) -> str:
    """A pattern that also matches tomorrow's title, and those of the other shards, sanitizers and platforms."""

    def matrix_patterns(values: re.Match[str]) -> str:
        return ", ".join(map(_matrix_value_pattern, values[0].split(", ")))

    return _CHANGING.sub("*", re.sub(r"(?<=\()[^()]*(?=\))", matrix_patterns, title))


def _without_wildcards(pattern: str) -> str:
    return _NUMBERED.sub("", re.sub(r"\*, |, \*", "", pattern)).replace("()", "").strip()


def _patterns(step: Step) -> tuple[str, str | None]:
    """`clean` and `crash` from the step's closing tally. With no tally, a person has to write `clean`."""
    for part in reversed(step.parts):
        for text in reversed(part.section.tail):
            if text.strip() in part.section.script:
                continue
            if labelled := _LABELLED_TALLY.search(text[:500]):
                label = rf"\b{labelled[1]}\s*[:=]\s*"
                return rf"{label}0\b", rf"{label}[1-9]"
            if counted := _COUNTED_TALLY.search(text[:500]):
                noun = re.sub(r"(?<=h)es$|s$", "", counted[1])
                return rf"\b(0|[Nn]o) {noun}", rf"\b[1-9]\d* {noun}"
            if _ALL_PASSED.search(text[:500]):
                return r"\b[1-9]\d* (\w+ )?pass(ed|ing)\b", r"\b[1-9]\d* (\w+ )?fail(ed|ing)\b"
    return "", None


def steady_name(job: str, step: Step, *, among_others: bool) -> str:
    """A name for the step's target that is the same for every shard, and tomorrow."""
    steady_job = _without_wildcards(with_wildcards(job))
    steady_step = _without_wildcards(with_wildcards(step.name))
    return guessed_name(steady_job, steady_step, step.own_parts[-1], among_others=among_others)


def unread_step(job_pattern: str, step_pattern: str, step: Step, target: str, cause: Cause) -> UnreadStep:
    if not status_proves_nothing(step):
        return UnreadStep(job=job_pattern, step=step_pattern, target=target, cause=cause)
    clean, crash = _patterns(step)
    return UnreadStep(job=job_pattern, step=step_pattern, target=target, cause=cause, clean=clean, crash=crash)


def widened(unread: UnreadStep, choices: Sequence[tuple[str, str]], others: Sequence[tuple[str, str]]) -> UnreadStep:
    """With the first of the patterns for job and step that takes in none of the `others`, which are different."""
    for job, step in choices:
        if not any(matches(other_job, job) and matches(other_step, step) for other_job, other_step in others):
            return unread.model_copy(update={"job": job, "step": step})
    return unread
