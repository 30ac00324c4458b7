"""Finds the merged pull request that closed a finding's issue, so that `status` can offer it as the fix."""

import re
from contextlib import suppress

from ledger.errors import CannotTell
from ledger.model.evidence import IssueLink
from ledger.sources.github.client import Client
from ledger.store.ledger import Ledger

_CLOSES = re.compile(
    r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +(?:#|([\w.-]+/[\w.-]+)#"
    r"|https?://[^/\s]+/([\w.-]+/[\w.-]+)/issues/)(\d{1,9})\b"
)


def find_closers(ledger: Ledger, client: Client) -> list[IssueLink]:
    """This is only ever a suggestion, so a failure to look does not fail the sync."""
    numbers = ledger.query.issue_numbers()
    waiting = {
        numbers[each.id]: each for each in ledger.assess().blocking if each.state != "verifying" and each.id in numbers
    }
    links = []
    with suppress(CannotTell):
        since = min((each.found for each in waiting.values() if each.found), default=None)
        for page in (
            client.pages("/issues?state=closed" + (f"&since={since}T00:00:00Z" if since else "")) if waiting else ()
        ):
            for pull in (item for item in page if (item.get("pull_request") or {}).get("merged_at")):
                for short, long, number in _CLOSES.findall(f"{pull['title']}\n{pull.get('body') or ''}"):
                    if int(number) in waiting and (short or long or client.repo).lower() == client.repo.lower():
                        links.append(
                            IssueLink(finding=waiting[int(number)].id, number=int(number), closed_by=pull["number"])
                        )
    return links
