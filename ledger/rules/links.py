"""Findings and their GitHub issues."""

import re
from collections.abc import Iterable, Mapping

from ledger.model.evidence import IssueLink


def issue_numbers(links: Iterable[IssueLink], typed: Mapping[str, str], repo: str | None) -> dict[str, int]:
    """By finding: the issue of this repository that a person typed into its file, or else the first that was filed."""
    numbers = {link.finding: link.number for link in sorted(links, key=lambda link: -link.number)}
    ours = re.compile(rf"(?i)(?:#?|https://[^/]+/{re.escape(repo or '')}/issues/)([0-9]{{1,9}})")
    for finding, issue in typed.items():
        if found := ours.fullmatch(issue):
            numbers[finding] = int(found[1])
    return numbers
