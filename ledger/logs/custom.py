"""Rule 7: fuzzers whose output is not a known engine's."""

import re

from ledger.logs.crash import Crash
from ledger.logs.outcome import Reading, unexplained
from ledger.logs.shell import hides_status
from ledger.logs.steps import Step
from ledger.model.settings import Fuzzer

_BAD = r"(?:finding|crash|crashe|crasher|failure|mismatch|mismatche|divergence|difference|bug|error)s?|failed|failing"


def suggest_patterns(step: Step) -> tuple[str, ...]:
    """`clean` and `crash` patterns from a closing tally, for a step whose exit status cannot serve.

    With no tally, one empty pattern says that a person has to write it.
    """
    if hides_status(step.section.script, step.section.shell):
        for text in reversed(step.section.tail):
            if found := re.search(rf"(?i)\b({_BAD})(\s*[:=]\s*)\d+\b", text):
                label = rf"\b{found[1]}\s*[:=]\s*"
                return rf"{label}0\b", rf"{label}[1-9]"
            if found := re.search(rf"(?i)\b(?:\d+|no) ((?:new |unique )?(?:{_BAD}))\b", text):
                noun = re.sub(r"(?<=h)es$|s$", "", found[1])
                return rf"\b(0|[Nn]o) {noun}", rf"\b[1-9]\d* {noun}"
        return ("",)
    return ()


def matched_crashes(step: Step, rule: Fuzzer) -> list[Crash]:
    lines = step.section.matched_lines.get(rule.crash or "", [])
    return [Crash("crash", "reported by the fuzzer", text, lines=[text]) for text in dict.fromkeys(lines)]


def read_custom(step: Step, rule: Fuzzer, *, has_log: bool) -> Reading:
    if crashes := matched_crashes(step, rule):
        return Reading("crash", crashes=crashes)
    stopped_by_limit = step.timed_out and step.passed
    if (
        (trouble := step.trouble)
        and not stopped_by_limit
        and (not step.passed or not step.section.matched_lines.get(rule.clean or ""))
    ):
        return Reading(*trouble)
    if step.failed and not stopped_by_limit:
        return unexplained(step)
    if not has_log:
        return Reading("unproven", "the log is gone, and with it the step's true exit status")
    if rule.clean:
        if step.section.matched_lines.get(rule.clean):
            return Reading("clean", engine="pattern", seconds=step.seconds)
        return Reading("unproven", "the `clean` pattern did not match")
    if stopped_by_limit or hides_status(step.section.script, step.section.shell):
        reason = "the script hides the fuzzer's exit status; settings need a `clean` pattern"
        return Reading("unproven", reason, patterns=suggest_patterns(step) or ("",))
    return Reading("clean", engine="exit status", seconds=step.seconds)
