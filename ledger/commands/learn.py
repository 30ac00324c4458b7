"""Has git and GitHub answer what the rules ask about commits, until they ask nothing that can be answered."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.model.questions import HasFix, Question
from ledger.rules.campaigns import latest_campaign
from ledger.store import attachments
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger

if TYPE_CHECKING:
    from ledger.sources.github.client import Client


@dataclass(slots=True)
class Learned:
    files: list[Path] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def _source_line(ledger: Ledger, sighting: str) -> tuple[str, int] | None:
    details = attachments.details(ledger, sighting)
    if details and details.path and details.line:
        return details.path, details.line
    return None


def _about_the_latest_campaign(ledger: Ledger) -> list[Question]:
    """The docs page approves a campaign by saved facts alone."""
    if not ledger.settings.criteria.campaign:
        return []
    query = ledger.query
    commit = latest_campaign(query.campaign_runs())
    if not commit:
        return []
    graph = query.graph()
    named = dict.fromkeys(finding.fixes for finding in ledger.assess().findings.values() if finding.fixes)
    return [HasFix(fixes, commit) for fixes in named if graph.has_fix(commit, fixes) is None]


def _questions(ledger: Ledger) -> list[Question]:
    return ledger.questions() + _about_the_latest_campaign(ledger)


def learn(ledger: Ledger, client: "Client | None", *, saved: bool) -> Learned:
    """With no client, git alone is asked."""
    learned = Learned()
    questions = _questions(ledger)
    if not questions:
        return learned
    from ledger.sources.commits.answers import Answerer  # Most commands have no question.

    answerer = Answerer(ledger.workspace, client, ledger.query.merges(), partial(_source_line, ledger))
    while questions and (facts := answerer.answer(questions)):
        changes = Changes(ledger.workspace, saved=saved)
        changes.evidence(*facts)
        learned.files += changes.write()
        questions = _questions(ledger)
    learned.problems = answerer.problems
    return learned
