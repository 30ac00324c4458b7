"""Rule 6: which commit of this repository a job fuzzed, by what its checkout printed."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from ledger.logs.steps import JobLog
from ledger.logs.transcript import Section

_PRINTED = re.compile(r"git(?:\.exe)?\"? log -1 --format=\S+\n'?([0-9a-f]{40,64})\b")
_ONLY_INPUTS = re.compile(r"(?i)corp(us|ora)|seeds")


@dataclass(frozen=True, slots=True)
class Checkout:
    commit: str | None = None
    path: str = "."  # Within the runner's workspace.


def _checkout(section: Section, repository_names: Collection[str]) -> Checkout | None:
    output = "\n".join(section.tail)
    synced = re.search(r"Syncing repository: (\S+)", output)
    repository = section.env.get("repository") or (synced and synced[1])
    if repository and repository.lower() not in repository_names:
        return None
    path = section.env.get("path", ".").rstrip("/") or "."
    # A branch that only stores a corpus is not what was fuzzed.
    if path != "." and _ONLY_INPUTS.search(f"{path} {section.env.get('ref', '')}"):
        return None
    printed = _PRINTED.search(output)
    return Checkout(printed[1] if printed else None, path)


def checkout_of(job: JobLog, fuzzing_steps: Collection[str], repository_names: Collection[str]) -> Checkout:
    """Of those before the fuzzing, the last into the workspace itself, or else the first. Names are in lower case."""
    found: list[Checkout] = []
    for step in job.steps:
        for part in step.parts:
            if part.section.runs and step.name in fuzzing_steps:
                break
            if "/checkout@" in part.section.header and (checkout := _checkout(part.section, repository_names)):
                found.append(checkout)
        if step.name in fuzzing_steps and step.has_output:
            break
    at_top = [checkout for checkout in found if checkout.path == "."]
    return next(iter(at_top[-1:] or found), Checkout())
