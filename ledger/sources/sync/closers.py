"""Finds the merged pull requests that closed findings' issues. The rules take each for a named fix. Rule 9."""

from datetime import date

from ledger.model.evidence import IssueLink
from ledger.sources.github import pulls
from ledger.sources.github.client import Client
from ledger.sources.github.shapes import Repository
from ledger.store.ledger import Ledger


def find_closers(ledger: Ledger, client: Client, repository: Repository) -> list[IssueLink]:
    """GitHub is asked only while a finding that has an issue waits for a fix to be named."""
    numbers = ledger.query.issue_numbers()
    waiting = [each for each in ledger.assess().blocking if each.lacks_a_fix and each.id in numbers]
    if not waiting:
        return []
    earliest = min(finding.found or date.min for finding in waiting)
    links = []
    for pull in pulls.merged_since(client, repository, earliest):
        closed = pull.closed_issues(repository)
        for finding in waiting:
            # What was merged before the bug was seen did not fix it, even if its text names the issue.
            if numbers[finding.id] in closed and pull.was_merged_since(finding.found or date.min):
                links.append(IssueLink(finding=finding.id, number=numbers[finding.id], closed_by=pull.number))
    return links
