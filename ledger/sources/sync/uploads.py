"""For steps that send the fuzzer's output to a file: finds that file among the artifacts."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from ledger.logs.commands import specific
from ledger.logs.names import pass_names
from ledger.logs.purpose import fuzzing_steps, starts_engine
from ledger.logs.read import read_log
from ledger.logs.scan import LogTooLarge
from ledger.logs.steps import Step
from ledger.logs.transcript import EngineRun
from ledger.sources.github.archives import CORRUPT
from ledger.sources.github.artifacts import Artifacts, mentions
from ledger.sources.github.shapes import Job

MOST_FILES = 500
_LOG = re.compile(r"(?i)\.(log|txt|out|err)$|(^|[-_.])(log|output|stderr|stdout)$")


@dataclass(frozen=True, slots=True)
class _Fuzzing:
    job: Job
    step: Step

    @property
    def silent(self) -> bool:
        """The end of a log, as `tail` prints it, may leave out a report."""
        return not any(each.has_start for each in self.step.engine_passes)

    def score(self, path: str) -> int:
        """How much of what tells this job from its siblings is in the path."""
        words = {
            *re.findall(r"[\w.]+", f"{self.job.name} {self.step.name}"),
            *(command.target or "" for command in self.step.commands),
        }
        return sum(len(word) for word in words if specific(word) and mentions(path, word))


def _passes(artifacts: Artifacts, jobs: Sequence[Job]) -> list[tuple[str, list[EngineRun]]]:
    """An artifact names neither its job nor its attempt, so it must at least date from this attempt."""
    times = [moment for job in jobs for moment in (job.started_at, job.completed_at) if moment]
    found = []
    for artifact in artifacts.listed:
        if times and artifact.created_at and min(times) <= artifact.created_at <= max(times) + timedelta(seconds=5):
            for member in [member for member in artifacts.members(artifact) if _LOG.search(member.name)][:MOST_FILES]:
                try:
                    with suppress(LogTooLarge):
                        sections = read_log(member.open())
                        passes = []
                        for section in sections:
                            for each, name in zip(section.runs, pass_names(Step(None, section)), strict=True):
                                each.target, each.began, each.file = name, None, member.path
                                passes.append(each)
                        found.append((f"{artifact.name}/{member.path}", passes))
                except CORRUPT:
                    raise artifacts.damaged(artifact) from None
    return [(path, passes) for path, passes in found if any(each.engine or each.crashes for each in passes)]


def add_uploaded_output(artifacts: Artifacts, jobs: Sequence[tuple[Job, list[Step]]], ruled: set[int]) -> None:
    """Gives each fuzzing step that shows no engine the passes in the uploaded logs that are its own.

    Jobs in `ruled` are read as settings say, so their artifacts are not worth downloading.
    """
    fuzzing = [
        _Fuzzing(job, step)
        for job, steps in jobs
        for step in fuzzing_steps(job.name, steps)
        if step.listed and step.listed.conclusion != "skipped"
    ]
    heard = {each.job.id for each in fuzzing if not each.silent}
    silent = [each for each in fuzzing if each.silent and each.step.section.header and not each.step.build_failed]
    if all(each.job.id in ruled and not starts_engine(each.step) for each in silent):
        return
    for path, passes in _passes(artifacts, [job for job, _ in jobs]):
        label = " ".join([path, *(each.target or "" for each in passes)])
        best = max(each.score(label) for each in fuzzing)
        owners = [each for each in fuzzing if each.score(label) == best]
        crashed = [each for each in passes if each.crashes]
        # A crash is kept even if its job is in doubt, unless a sibling's own log may have shown it. A clean pass is
        # not.
        if len(owners) == 1 and owners[0] in silent:
            section = owners[0].step.section
            section.runs = [each for each in section.runs if each.file or each.crashes] + passes
        elif crashed and not any(each.job.id in heard for each in owners):
            next((each for each in owners if each in silent), silent[0]).step.section.runs += crashed
