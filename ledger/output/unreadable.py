"""Names each step that could not be read, with the lines of settings that would settle it."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ledger.rules.history import Unreadable

_TO_WRITE = "# The script hides the exit status, so also add: clean = 'WORDS THAT ONLY A CLEAN RUN PRINTS'"


def merged(steps: Sequence[Unreadable]) -> list[Unreadable]:
    """One entry for all jobs of a matrix that share a target."""
    groups: dict[tuple[str, ...], list[Unreadable]] = defaultdict(list)
    for each in steps:
        groups[each.workflow, re.sub(r"\(.*\)$", "(*)", each.job), each.step, each.target].append(each)
    return [group[0] if len(group) == 1 else replace(group[0], job=key[1]) for key, group in groups.items()]


def settings_for(step: Unreadable) -> str:
    values = {"job": step.job, "step": step.step, "target": step.target}
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in values.items() if value]
    lines += [
        f"{key} = '{pattern}'" if pattern else _TO_WRITE
        for key, pattern in zip(("clean", "crash"), step.patterns, strict=False)
    ]
    return "\n".join(["[[fuzzer]]", *lines])


def unreadable_lines(steps: Sequence[Unreadable]) -> list[str]:
    lines = []
    for each in merged(steps):
        lines += ["", f'Could not read step "{each.step}" of job "{each.job}" in {each.workflow}: {each.reason}.']
        lines += ["Add these lines to the end of findings/ledger.toml, then sync:", "", settings_for(each)]
    return [*lines, "", "If a step does not fuzz, write ignore = true in place of its target."] if lines else []
