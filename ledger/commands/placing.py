"""Finds out what a commit contains, of all that the verdict will ask."""

from dataclasses import replace

from ledger.model.questions import Release
from ledger.rules import criteria
from ledger.sources.commits.clone import Clone
from ledger.sources.commits.history import History
from ledger.sources.commits.release import Landmarks, Placer
from ledger.store.ledger import Ledger


def landmarks(ledger: Ledger) -> Landmarks:
    query = ledger.query
    assessment = ledger.assess()
    findings = assessment.findings.values()
    fixes = {finding.fixes for finding in findings if finding.fixes}
    campaigns = sorted(query.campaign_runs(), key=lambda run: run.ended, reverse=True)
    found = Landmarks(
        fixes=fixes,
        introduced={finding.introduced for finding in findings if finding.introduced},
        merges=query.merges(),
        campaigns=list(dict.fromkeys(run.commit for run in campaigns)),
    )
    if "clock" not in criteria.configured(ledger.settings) or not assessment.clock.since:
        return found
    return replace(found, fuzzed=query.fuzzed_commits(assessment.clock.since)[::-1])


def place_offline(ledger: Ledger, commit: str) -> Release:
    history = History(Clone(ledger.workspace.git), None)
    return Placer(ledger.workspace, history, ledger.settings.docs, commit).place(landmarks(ledger), is_head=True)
