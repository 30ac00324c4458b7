"""Rule 3: after a build that failed, the binary that is fuzzed may be an old one from a cache."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from ledger.logs.commands import Role
from ledger.logs.complaints import says_build_failed, says_built, says_make_failed
from ledger.logs.engines import engine_called
from ledger.logs.engines.cargo_fuzz import built_target
from ledger.logs.outcome import Reading
from ledger.logs.steps import Ending, Part, Step
from ledger.logs.transcript import EngineRun
from ledger.model.causes import Cause

_BUILDS = re.compile(r"(?i)(?<![a-z])(re)?(build|compil)")
_SOMETHING_ELSE = re.compile(r"(?i)\b(docs?|documentation|coverage|lint|clippy|report|summary|tests|examples)\b")


@dataclass(frozen=True, slots=True)
class Build:
    failed: bool
    words: frozenset[str]  # Of the lines or commands that may say which targets it is about.
    goals: frozenset[str] = frozenset()  # Its step's build commands, without their options.
    only_those_named: bool = False  # Its commands each took one target's name.

    def concerns(self, target: str, all_targets: Collection[str]) -> bool:
        """A build that names none of the job's targets may be of code that they all share."""
        if target in self.words:
            return True
        return self.words.isdisjoint(all_targets) and not self.only_those_named

    def makes_up_for(self, failure: "Build", target: str, all_targets: Collection[str]) -> bool:
        """Whether this success built the target: by name, or by asking for no less than the failure did."""
        if target in self.words:
            return True
        if target in failure.words and len(all_targets) > 1 and not self.goals:
            return False  # In a loop, the next turn's success says nothing of this one.
        return self.goals <= failure.goals


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[\w.+-]+", text))


def _in_output(lines: Sequence[str], *, make_builds: bool) -> Iterator[Build]:
    """In order. The lines of one failure come together, and only the last of them may name its target."""
    complaint: list[str] = []
    for text in lines:
        if says_build_failed(text) or (says_make_failed(text) and (complaint or make_builds)):
            complaint.append(text)
        elif says_built(text):
            if complaint:
                yield Build(failed=True, words=_words(" ".join(complaint)))
                complaint = []
            yield Build(failed=False, words=_words(text))
    if complaint:
        yield Build(failed=True, words=_words(" ".join(complaint)))


def _is_build(step: Step, part: Part) -> bool:
    if _SOMETHING_ELSE.search(step.name) and "fuzz" not in step.name.lower():
        return False
    if Role.BUILD in part.script.roles:
        return True
    programs = " ".join(call.line.program for call in part.script.work)
    return bool(programs and (_BUILDS.search(f"{step.name} {programs}") or "make" in programs.split()))


def _of_step(step: Step, part: Part) -> list[Build]:
    """For a part that does not fuzz itself."""
    if part.ending is Ending.SKIPPED or not _is_build(step, part):
        return []
    lines = [call.line for call in part.script.calls if call.role is not Role.HOUSEKEEPING]
    named = [built_target(line) for line in lines]
    whole = Build(
        failed=part.ending is not Ending.PASSED,
        words=_words(" ".join(line.text for line in lines)),
        goals=frozenset(word for line in lines for word in line.words if not word.startswith("-")),
        only_those_named=all(named),
    )
    shown = list(_in_output(part.section.tail, make_builds=True))
    if not any(build.failed for build in shown):
        return [whole]
    # Of a single target's build, the command says which failed. Of a loop over targets, the output does.
    if len(named) == 1 and whole.only_those_named:
        return [replace(whole, failed=build.failed) for build in shown]
    builds = [replace(build, goals=whole.goals) if build.failed else build for build in shown]
    if whole.failed and not shown[-1].failed:
        builds.append(whole)
    return builds


def _is_stale(target: str, builds: Sequence[Build], all_targets: Collection[str]) -> bool:
    failure = None
    for build in builds:
        if not build.concerns(target, all_targets):
            continue
        if build.failed:
            failure = build
        elif failure and build.makes_up_for(failure, target, all_targets):
            failure = None
    return failure is not None


class Builds:
    """Is told of a job's builds, and of what then used their binaries, in the order of the log."""

    def __init__(self) -> None:
        self._builds: list[Build] = []
        self._uses: list[tuple[Reading, int]] = []  # Each with the number of builds before it.

    def note_step(self, step: Step, part: Part) -> None:
        self._builds += _of_step(step, part)

    def note_run(self, part: Part, run: EngineRun, reading: Reading) -> None:
        engines = {run.engine}
        engines.update(
            call.engine.engine for call in part.script.engine_calls if call.engine and call.target == reading.target
        )
        if not any(engine_called(name).builds_itself for name in engines):
            # Where make is what starts the fuzzers, its failure is an earlier one's crash.
            make_builds = not part.script.roles.isdisjoint((Role.BUILD, Role.ENGINE))
            self._builds += _in_output(run.preamble, make_builds=make_builds)
            self.note_use(reading)

    def note_use(self, reading: Reading) -> None:
        self._uses.append((reading, len(self._builds)))

    def refuse_stale(self, all_targets: Collection[str]) -> None:
        """Takes the night from each clean reading whose binary may be old."""
        for reading, count in self._uses:
            if reading.outcome == "clean" and _is_stale(reading.target, self._builds[:count], all_targets):
                reading.outcome = "not-fuzzed"
                reading.cause = Cause.STALE_BINARY
