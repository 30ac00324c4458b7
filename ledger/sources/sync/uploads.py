"""Rule 2: where a step shows no engine's output, or a job has no log, what the job uploaded is read as well.

An artifact names neither its job nor its attempt. A clean run counts only if it is certain whose it is. A crash is kept
even where that is in doubt.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from ledger.logs.command_line import specific
from ledger.logs.crash import Crash
from ledger.logs.engines import may_be_saved_among_seeds
from ledger.logs.job import JobReading
from ledger.logs.names import run_names
from ledger.logs.read import read_log
from ledger.logs.scan import LogTooLarge
from ledger.logs.steps import JobLog, Part, Step
from ledger.logs.transcript import MAX_CRASHES, EngineRun, Section
from ledger.model.base import Kind
from ledger.model.causes import Cause
from ledger.sources.github import shapes
from ledger.sources.github.archives import CORRUPT, Member
from ledger.sources.github.artifacts import Artifacts, sounds_like_bulk
from ledger.sources.sync.inputs import kind_of_new_input, lies_among_old_inputs, mentions

MOST_LOGS = 500  # Of one artifact.
_UNENDED = (Cause.NO_END, Cause.OVERRAN, Cause.STOPPED_EARLY, Cause.TIMED_OUT, Cause.FAILED)
# A number at the end is a worker's, or the process id that a sanitizer adds to its log_path.
_LOG = re.compile(
    r"(?i)(\.(txt|out|err|summary|jsonl?|stacktrace)|(^|[-_.])(log|output|stderr|stdout|report|fuzzer_stats)|san)(\.\d+)?$"
)
# Engines put a hash or a number in an input's name, which "crash-report.png" lacks.
_ENGINES_OWN_NAME = re.compile(r"[0-9a-f]{8}|^id.\d{6}")


def reports_only(runs: Sequence[EngineRun]) -> Step:
    """Crashes with nothing else, as a step to add to a job whose own steps cannot be read."""
    bare = [EngineRun("", target=run.target, target_hint=run.target_hint, crashes=run.crashes) for run in runs]
    return Step("", [Part(Section(runs=[run for run in bare if run.crashes]), "")])


def _score(label: str, words: set[str]) -> int:
    """How much of what tells a job or step from its siblings is in the label."""
    return sum(len(word) for word in words if (specific(word) or word.isdigit()) and mentions(label, word))


def _step_words(step: Step) -> set[str]:
    targets = {target for part in step.parts for target in part.script.targets if target}
    return targets | set(re.findall(r"[\w.]+", step.name))


@dataclass(eq=False)
class Uploader:
    """A job, as the possible source of an artifact."""

    listed: shapes.Job
    log: JobLog
    reading: JobReading
    patterns: frozenset[str]  # From settings, for its output.
    changed: bool = False  # Something was added to `log`, so it has to be read again.

    @property
    def needs_uploads(self) -> bool:
        if not self.reading.readings or self.listed.never_ran:
            return False
        if self.reading.silent or self.log.log != "read":
            return True
        # An engine that never said how it ended may have saved an input all the same.
        return any(reading.engine and reading.cause in _UNENDED for reading in self.reading.readings)

    @property
    def may_fuzz(self) -> bool:
        return self.needs_uploads or any(reading.named != "none" for reading in self.reading.readings)

    @cached_property
    def words(self) -> set[str]:
        targets = {reading.target for reading in self.reading.readings if reading.named == "log"}
        of_steps = (_step_words(step) for step in self.reading.silent)
        return targets.union(re.findall(r"[\w.]+", self.log.name), *of_steps)

    @property
    def reports(self) -> list[Crash]:
        return [crash for step in self.log.steps for run in step.runs for crash in run.crashes]

    def silent_steps(self, label: str) -> list[Step]:
        """Those that the label fits best."""
        scores = {step: _score(label, _step_words(step)) for step in self.reading.silent}
        return [step for step, score in scores.items() if score == max(scores.values())]

    def add_reports(self, label: str, runs: Sequence[EngineRun]) -> None:
        step = reports_only(runs)
        if silent := self.silent_steps(label):
            silent[0].own_parts[-1].section.runs += step.runs
        else:
            self.log.steps.append(step)
        self.changed = True

    def add_output(self, step: Step, sections: Sequence[Section]) -> None:
        parts = [part for part in step.own_parts if part.script.fuzzers] or [max(step.own_parts, key=_seconds)]
        own = parts[0].section
        if runs := [run for section in sections for run in section.runs if run.engine or run.crashes]:
            # What the step itself showed is only the end of one of these files.
            own.runs = [run for run in own.runs if run.file or run.crashes] + runs
        for section in sections:
            for pattern, lines in section.matched_lines.items():
                own.matched_lines.setdefault(pattern, []).extend(lines)
        self.changed = True


def _seconds(part: Part) -> float:
    return part.seconds


class _Uploads:
    def __init__(self, artifacts: Artifacts, jobs: Sequence[Uploader]) -> None:
        self.artifacts = artifacts
        self.jobs = jobs

    def files(self) -> Iterator[tuple[shapes.Artifact, list[Member]]]:
        """Of the artifacts that date from this attempt, and that may come from a job which needs them."""
        times = [moment for job in self.jobs for moment in (job.listed.started_at, job.listed.completed_at) if moment]
        for artifact in self.artifacts.listed:
            created = artifact.created_at
            if not times or not created or not min(times) <= created <= max(times) + timedelta(seconds=5):
                continue
            if any(job.needs_uploads for job in self.senders(artifact)):
                yield artifact, self.artifacts.members(artifact)

    def senders(self, artifact: shapes.Artifact) -> list[Uploader]:
        """The log of an upload gives the artifact's name."""
        by_name = [job for job in self.jobs if artifact.name in job.log.artifact_names]
        return by_name or [job for job in self.jobs if job.may_fuzz]

    def owners(self, artifact: shapes.Artifact, label: str) -> list[Uploader]:
        scores = {job: _score(label, job.words) for job in self.senders(artifact)}
        best = max(scores.values())
        return [job for job, score in scores.items() if score == best]

    def read(self, artifact: shapes.Artifact, member: Member) -> list[Section]:
        patterns = {pattern for job in self.senders(artifact) for pattern in job.patterns}
        try:
            sections = read_log(member.open(), patterns)
        except LogTooLarge as error:
            return [reports_only([run for section in error.sections for run in section.runs]).parts[0].section]
        except CORRUPT:
            raise self.artifacts.damaged(artifact) from None
        for section in sections:
            for run, name in run_names(Part(section, "")).items():
                run.target = name
            for run in section.runs:
                run.file = member.path
                run.forget_times()
        return sections

    def add_log(self, artifact: shapes.Artifact, member: Member) -> None:
        sections = self.read(artifact, member)
        runs = [run for section in sections for run in section.runs if run.engine or run.crashes]
        if not runs and not any(lines for section in sections for lines in section.matched_lines.values()):
            return
        label = " ".join([artifact.name, member.path, *(run.target or "" for run in runs)])
        owners = self.owners(artifact, label)
        steps = owners[0].silent_steps(label)
        # The clean run in a corpus or a coverage report may be of another night, or a mere replay.
        if len(owners) == 1 and len(steps) == 1 and not sounds_like_bulk(artifact):
            owners[0].add_output(steps[0], sections)
            return
        # A sibling's own log may have shown this very crash.
        shown_already = any(job.reports and not job.needs_uploads for job in owners)
        if any(run.crashes for run in runs) and not shown_already:
            _add_reports(owners, label, runs)

    def add_inputs(self, artifact: shapes.Artifact, members: Sequence[Member]) -> None:
        accounted_for = {crash.input_name for job in self.jobs for crash in job.reports}
        unknown = [member for member in members if member.name not in accounted_for]
        no_logs = [job for job in self.senders(artifact) if job.log.log != "read"]
        inputs = [(member, kind) for member in unknown if (kind := _input_kind(artifact, member, bool(no_logs)))]
        for member, kind in inputs[:MAX_CRASHES]:
            label = f"{artifact.name}/{member.path}"
            owners = self.owners(artifact, label)
            # An engine that only counts its crashes does not name their inputs, so these may be those.
            if any(not crash.input_name for job in owners for crash in job.reports):
                continue
            crash = Crash(kind, "an uploaded input that no log accounts for", lines=[label], input_name=member.name)
            _add_reports(owners, label, [EngineRun("", crashes=[crash])])


def _add_reports(owners: Sequence[Uploader], label: str, runs: Sequence[EngineRun]) -> None:
    if owner := next((job for job in owners if job.needs_uploads), None):
        owner.add_reports(label, runs)


def _input_kind(artifact: shapes.Artifact, member: Member, some_log_lacks: bool) -> Kind | None:
    if not _ENGINES_OWN_NAME.search(member.name):
        return None
    # Only the artifact's name tells such an input from the seeds around it, which is too weak to set against a log.
    if some_log_lacks and may_be_saved_among_seeds(member.path) and re.search(r"(?i)crash|fail|repro", artifact.name):
        return "crash"
    return kind_of_new_input(artifact, member)


def _logs_among(members: Sequence[Member]) -> list[Member]:
    """Seeds may be named as logs are, and must not crowd those out."""

    def may_be_a_seed(member: Member) -> tuple[bool, bool]:
        return member.name.endswith((".txt", ".json")), lies_among_old_inputs(member)

    logs = [member for member in members if _LOG.search(member.name)]
    return sorted(logs, key=may_be_a_seed)[:MOST_LOGS]


def add_uploaded(artifacts: Artifacts, jobs: Sequence[Uploader]) -> None:
    """Adds to each job's log what its uploads show. It costs no request while every fuzzing step shows its engine."""
    if not any(job.needs_uploads for job in jobs):
        return
    uploads = _Uploads(artifacts, jobs)
    files = list(uploads.files())
    for artifact, members in files:
        for member in _logs_among(members):
            uploads.add_log(artifact, member)
    for artifact, members in files:
        uploads.add_inputs(artifact, members)
