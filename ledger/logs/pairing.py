"""Joins a log's sections, which have no names, to the steps that the API lists, which have no output.

Position cannot do it: a composite action opens several sections, and a step that cannot start opens none.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ledger.logs.steps import Part, Step
from ledger.logs.transcript import Section

_RUNNERS_OWN = re.compile(r"Set up job|Complete job|(Initialize|Stop) containers|(Pull|Build) \S+[/:]\S+[:@]\S+")


@dataclass(frozen=True, slots=True, eq=False)
class Listed:
    """A step as the API lists it. Its times are cut to whole seconds."""

    name: str
    conclusion: str | None
    started: float | None = None
    ended: float | None = None

    @property
    def ran(self) -> bool:
        return self.conclusion != "skipped" and bool(self.conclusion or self.started)

    @property
    def seconds(self) -> float:
        if not self.started or not self.ended:
            return 0
        return self.ended - self.started

    def distance(self, moment: float | None) -> float:
        """How far the moment lies outside the step, in seconds. 0 where that cannot be told."""
        if moment is None or self.started is None:
            return 0
        if moment < self.started:
            return self.started - moment
        if self.ended is None or moment < self.ended + 1:
            return 0
        return moment - self.ended


def _workflows_own(listed: Sequence[Listed]) -> list[Listed]:
    """The runner adds steps of its own, among them "Pre NAME" and "Post NAME" around an action's."""
    names = {step.name for step in listed}
    around = {f"{word} {name}" for name in names for word in ("Pre", "Post")}
    return [step for step in listed if step.name not in around and not _RUNNERS_OWN.fullmatch(step.name)]


def _middle(section: Section) -> float | None:
    if section.began is None or section.ended is None:
        return section.began
    return (section.began + section.ended) / 2


def _owner(section: Section, candidates: Sequence[Listed], taken: Listed | None) -> Listed:
    """Neighbouring steps share a second. Where the time leaves a choice, the name decides, and then the order."""
    middle = _middle(section)

    def misfit(step: Listed) -> tuple[bool, float, bool, bool]:
        began_elsewhere = step.distance(section.began) > 1
        return began_elsewhere, step.distance(middle), step is taken, step.name != f"Run {section.header}"

    return min(candidates, key=misfit)


def _sections_by_step(sections: Sequence[Section], ran: list[Listed]) -> dict[Listed, list[Section]]:
    owned: dict[Listed, list[Section]] = {}
    current = None
    candidates = ran
    for section in sections:
        current = _owner(section, candidates, current)
        candidates = candidates[candidates.index(current) :]
        owned.setdefault(current, []).append(section)
    # A script opens one section. With more, the first ones are the quick last parts of the composite action before.
    for earlier, step in pairwise(owned):
        own = owned[step]
        while own[1:] and own[0].script and not owned[earlier][0].script and not earlier.distance(own[0].began):
            owned[earlier].append(own.pop(0))
    return owned


def _length(section: Section) -> float:
    if section.began is None or section.ended is None:
        return 0
    return section.ended - section.began


def _step(listed: Listed, sections: list[Section], *, job_timed_out: bool) -> Step:
    seconds = listed.seconds
    if len(sections) == 1:
        (only,) = sections
        return Step(listed.name, [Part(only, listed.conclusion, seconds or _length(only), job_timed_out)], seconds)
    # The step's conclusion belongs to the part that ended it, which need not be the last: some run whatever happens.
    decisive = next((section for section in reversed(sections) if section.errors), sections[-1])
    parts = [Part(section, "success", _length(section), job_timed_out) for section in sections]
    for part in parts:
        if part.section is decisive:
            part.conclusion = listed.conclusion
    return Step(listed.name, parts, seconds)


def _listed_by_log(sections: Sequence[Section], conclusion: str | None) -> list[Listed]:
    """The API may leave the steps out, and then the log alone says which one ended the job."""
    ended_by = next((section for section in reversed(sections) if section.errors), sections[-1])
    listed = []
    for section in sections:
        own_conclusion = conclusion if section is ended_by else "success"
        listed.append(Listed(f"Run {section.header}", own_conclusion, section.began, section.ended))
    return listed


def pair(
    sections: Sequence[Section], listed: Sequence[Listed], conclusion: str | None, *, job_timed_out: bool = False
) -> list[Step]:
    """The workflow's own steps in order, then any output outside them in which an engine or a report shows."""
    headed = [section for section in sections if section.header]
    own = _workflows_own(listed)
    if headed and not any(step.ran for step in own):
        own = _listed_by_log(headed, conclusion)
    owned = _sections_by_step(headed, [step for step in own if step.ran])
    steps = [_step(step, owned.get(step, [Section()]), job_timed_out=job_timed_out) for step in own]
    strays = [Step("", [Part(section, "")]) for section in sections if section.runs and not section.header]
    return steps + strays
