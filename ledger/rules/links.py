"""Findings and their GitHub issues."""

import re

from ledger.rules.findings import Finding
from ledger.rules.standing import Standing


def issue_numbers(standing: Standing) -> dict[str, int]:
    """The issue that `issues` filed, or one of this repository that a person named."""
    numbers = {link.finding: link.number for link in sorted(standing.records.issues, key=lambda link: -link.number)}
    ours = re.compile(
        rf"(?i)(?:#?|https://[^/]+/{re.escape(standing.records.settings.repo or '')}/issues/)([0-9]{{1,9}})"
    )
    for name, file in standing.records.files.items():
        if file.issue and (found := ours.fullmatch(file.issue)):
            numbers[name] = int(found[1])
    return numbers


def closed_by(standing: Standing, finding: Finding) -> str | None:
    """The merged pull request that closed the finding's issue, unless it has been tried as the fix already."""
    tried = {fix for decision in (finding.file.decision if finding.file else ()) for fix in decision.fixes}
    pulls = [link.closed_by for link in standing.records.issues if link.finding == finding.id and link.closed_by]
    return next((f"#{number}" for number in sorted(pulls, reverse=True) if f"#{number}" not in tried), None)
