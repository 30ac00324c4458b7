"""What a waiver covers. Rule 12."""

from collections.abc import Container
from dataclasses import dataclass, field

from ledger.model.decisions import Decision
from ledger.model.questions import Question, SameLine
from ledger.rules.family import Family, covers
from ledger.rules.graph import CommitGraph
from ledger.rules.records import Blocker, Sighting

# Reports of these kinds look alike whatever their cause, so nothing can show that a new one is the old bug.
LOOK_ALIKE = frozenset({"timeout", "oom", "unexplained"})


@dataclass(slots=True)
class _Given:
    """What a waiver was given for. Where the logs showed no callers or no lines, it does not depend on them."""

    targets: set[str]
    callers: set[str] = field(default_factory=set)
    lines: dict[str, Sighting] = field(default_factory=dict)  # The latest sighting at each.

    def add(self, sighting: Sighting) -> None:
        self.targets.add(sighting.target)
        self.add_place(sighting)

    def add_place(self, sighting: Sighting) -> None:
        if sighting.callers:
            self.callers.add(sighting.callers)
        if sighting.line:
            self.lines[sighting.line] = sighting


def _line_only_moved(given: _Given, sighting: Sighting, graph: CommitGraph, questions: list[Question]) -> bool:
    answers = [(earlier, graph.is_same_line(earlier.key, sighting.key)) for earlier in given.lines.values()]
    if any(answer for _, answer in answers):
        return True
    for earlier, answer in answers:
        if answer is None and earlier.commit and sighting.commit and earlier.commit != sighting.commit:
            questions.append(SameLine(earlier.key, sighting.key, earlier.commit, sighting.commit))
    return False


def _other_place(given: _Given, sighting: Sighting, graph: CommitGraph, questions: list[Question]) -> Blocker | None:
    if sighting.callers and given.callers and sighting.callers not in given.callers:
        return Blocker.OTHER_CALLER
    if sighting.line and given.lines and sighting.line not in given.lines:
        if not _line_only_moved(given, sighting, graph, questions):
            return Blocker.OTHER_LINE
        given.lines[sighting.line] = sighting
    return None


def first_uncovered(
    family: Family,
    waiver: Decision,
    named_targets: set[str],
    contested: Container[str],
    graph: CommitGraph,
    questions: list[Question],
) -> tuple[Sighting, Blocker] | None:
    """The sighting that reopens a waived finding, and what differs. Adds to `questions` what could excuse it.

    `contested` are signatures that a split has shown to stand for more than one bug.
    """
    # Merging a finding into a waived one waives what it had been seen for by then.
    decisions = [waiver, *(member.decision for member in family.duplicates if member.decision)]
    given = _Given(set(named_targets))
    knew_a_sighting = False
    further = []
    for sighting in family.sightings:
        if any(covers(decision, sighting) for decision in decisions):
            given.add(sighting)
            knew_a_sighting = True
        # A round sees a finding only through the seeds that a person gave it.
        elif not sighting.is_from_a_round:
            further.append(sighting)
    if further and not knew_a_sighting:
        # A waiver from hand-kept notes is taken to be for the first place seen, rather than for every place.
        given.add_place(further[0])
    for sighting in further:
        if sighting.target not in given.targets:
            return sighting, Blocker.OTHER_TARGET
        kinds = {sighting.kind, family.original.kind}
        looks_alike = sighting.has_no_location or sighting.signature in contested or kinds & LOOK_ALIKE
        if looks_alike and not waiver.until:
            return sighting, Blocker.OTHER_SIGHTING
        # A timer or an allocation limit strikes anywhere, so the place of such a crash says nothing.
        if not looks_alike and (difference := _other_place(given, sighting, graph, questions)):
            return sighting, difference
    return None
