"""Names each step that could not be read, with the lines of settings that would settle it."""

import json
from collections.abc import Sequence

from ledger.model.causes import Cause
from ledger.model.evidence import UnreadStep
from ledger.output.causes import CAUSES

_TO_WRITE = (
    "# A failure would not show in this step's exit status, so add: clean = 'WORDS THAT ONLY A CLEAN RUN PRINTS'"
)


def _shown(character: str) -> str:
    if character.isprintable():
        return character
    return f"\\U{ord(character):08x}"


def _quoted(text: str) -> str:
    """JSON's escapes are TOML's too. Whatever else a terminal would not show is escaped as well."""
    return "".join(map(_shown, json.dumps(text, ensure_ascii=False)))


def settings_table(step: UnreadStep) -> str:
    lines = ["[[fuzzer]]", f"job = {_quoted(step.job)}"]
    if step.step:
        lines.append(f"step = {_quoted(step.step)}")
    lines.append(f"target = {_quoted(step.target)}")
    if step.clean:
        lines.append(f"clean = '{step.clean}'")
    elif step.clean is not None:
        lines.append(_TO_WRITE)
    if step.crash:
        lines.append(f"crash = '{step.crash}'")
    return "\n".join(lines)


def unreadable_lines(steps: Sequence[tuple[str, UnreadStep]]) -> list[str]:
    """Each step comes with its workflow. The shards of a matrix share one table, which is printed once."""
    by_table = {(workflow, step.job, step.step): step for workflow, step in reversed(steps)}
    lines = []
    for (workflow, _, _), step in reversed(by_table.items()):
        why = CAUSES[Cause.NO_ENGINE if step.cause is Cause.FAILED else step.cause]
        lines += [
            "",
            f'Could not read step "{step.step}" of job "{step.job}" in {workflow}: {why}.',
            "Add these lines to the end of findings/ledger.toml, then sync:",
            "",
            settings_table(step),
        ]
    if lines:
        lines += ["", "If a step does not fuzz, write ignore = true in place of its target."]
    return lines
