"""What findings are judged by, and how one fix is looked for in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from ledger.model.evidence import CampaignRun, IssueLink, Replay
from ledger.model.questions import FirstWithFix, HasFix, Question
from ledger.model.settings import Settings
from ledger.rules.graph import CommitGraph
from ledger.rules.records import Run, Target
from ledger.rules.restriction import Restriction
from ledger.rules.rounds import RoundIndex
from ledger.rules.rulings import Rulings


class CleanResult(NamedTuple):
    """A job's result that can prove a fix: on a night of its target that counted, with no crash but waived ones."""

    night: date
    commit: str
    job: tuple[str, str]  # Workflow and name.
    seed_folders: tuple[str, ...]
    max_len: int | None
    in_format_1: bool


@dataclass(slots=True)
class Evidence:
    """All that bears on the findings in hand."""

    settings: Settings
    rulings: Rulings = field(default_factory=Rulings)
    restriction: Restriction = field(default_factory=Restriction)
    graph: CommitGraph = field(default_factory=CommitGraph)
    targets: Mapping[str, Target] = field(default_factory=dict)
    runs: Sequence[Run] = ()  # Those that earn nights, oldest first.
    last_fuzzed: Mapping[str, date] = field(default_factory=dict)  # Each workflow's latest whole run with an engine.
    clean_results: Mapping[str, Sequence[CleanResult]] = field(default_factory=dict)  # By target, oldest first.
    input_sizes: Mapping[str, int] = field(default_factory=dict)  # By blob id, where the input is at hand.
    replays: Mapping[str, Sequence[Replay]] = field(default_factory=dict)  # By finding.
    campaign_runs: Sequence[CampaignRun] = ()
    rounds: RoundIndex = field(default_factory=lambda: RoundIndex((), ()))
    issues: Mapping[str, Sequence[IssueLink]] = field(default_factory=dict)  # By finding.
    contested: frozenset[str] = frozenset()  # Signatures that a split has shown to stand for more than one bug.


class FixInquiry:
    """Says which commits have one fix, and notes what it could not say."""

    def __init__(self, graph: CommitGraph, fixes: tuple[str, ...], *, trusting: bool) -> None:
        """A `trusting` inquiry, for hand-kept notes, takes any commit to have the fix unless it is known not to."""
        self.graph = graph
        self.fixes = fixes
        self.trusting = trusting
        self.questions: list[Question] = []

    def ask(self, commit: str | None) -> bool | None:
        if not commit or not self.fixes:
            return None
        answer = self.graph.has_fix(commit, self.fixes)
        if answer is None:
            self.questions.append(HasFix(self.fixes, commit))
        return answer

    def has_fix(self, commit: str | None) -> bool:
        answer = self.ask(commit)
        if answer is None:
            return self.trusting
        return answer

    def first_with_fix(self, fuzzed: Sequence[CleanResult | Run]) -> int | None:
        """The index of the first whose commit is known to have the fix.

        An earlier one may have it too, which would give nights back. So it asks while the one before is unknown.
        """
        unknown: list[str] = []
        found = None
        for index, each in enumerate(fuzzed):
            answer = self.graph.has_fix(each.commit, self.fixes)
            if answer is False:
                unknown.clear()
                continue
            if answer is None and self.fixes:
                unknown.append(each.commit)
            if answer or self.trusting:
                found = index
                break
        if unknown and found is not None:
            unknown.append(fuzzed[found].commit)
        if unknown:
            self.questions.append(FirstWithFix(self.fixes, tuple(dict.fromkeys(unknown))))
        return found
