"""Keeps one GitHub issue per blocking finding."""

from collections.abc import Sequence

from ledger.commands.result import CommandResult
from ledger.errors import LedgerError
from ledger.model.evidence import IssueLink
from ledger.output.issue_text import Body, is_our_title, issue_text
from ledger.output.texts import Texts
from ledger.rules.records import BLOCKING, Finding, Sighting
from ledger.sources.github import runs
from ledger.sources.github.client import Client
from ledger.sources.github.issues import Issue, Tracker
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger

_REOPEN = {"state": "open", "state_reason": "reopened"}
_CLOSE_AS_DONE = {"state": "closed", "state_reason": "completed"}
_CLOSE_AS_NOT_PLANNED = {"state": "closed", "state_reason": "not_planned"}
_VERBS = {"open": "reopened", "closed": "closed", None: "updated"}


def file_issues(ledger: Ledger, client: Client, *, dry_run: bool) -> CommandResult:
    assessment = ledger.assess()
    if assessment.records.private and not runs.repository(client).private:
        raise LedgerError(
            f"{client.repo} is public, but the ledger has it as private. Run `fuzz-ledger sync`, then this again."
        )
    keeper = _Keeper(ledger, client, dry_run=dry_run)
    issues = keeper.tracker.by_finding()
    findings = [each for each in assessment.findings.values() if each.blocks or each.id in issues]
    keeper.texts.load(findings)

    result = CommandResult()
    for finding in findings:
        if finding.id in issues:
            news = keeper.update(finding, issues[finding.id])
        else:
            news = keeper.file(finding)
        if news:
            result.messages.append(f"{finding.id}: {news}")
    if not result.messages:
        result.messages.append("The issues are up to date.")
    return result


class _Keeper:
    """Its methods return what there is to say about the issue."""

    def __init__(self, ledger: Ledger, client: Client, *, dry_run: bool) -> None:
        self.ledger = ledger
        self.dry_run = dry_run
        self.texts = Texts(ledger, reveal=False)
        self.knowledge = ledger.query.knowledge()
        linked = {link.number for link in ledger.query.evidence(IssueLink)}
        self.tracker = Tracker(client, linked, _finding_in)

    def file(self, finding: Finding) -> str:
        if self.ledger.query.whole_file(self.texts.family(finding).original).issue:
            return "has an issue of its own already"
        text = issue_text(finding, self.texts, self.knowledge)
        labels = ", ".join(text.labels) or "nothing"
        if self.dry_run:
            return f"would be filed, labelled {labels}"
        issue = self.tracker.create(finding.id, text.title, text.body.markdown, text.labels)
        self._link(finding, issue)
        return f"filed as #{issue.number}, labelled {labels}"

    def update(self, finding: Finding, issue: Issue) -> str | None:
        old = Body.parse(issue.body or "")
        assert old, "the tracker knows an issue by its marker"
        if not self.dry_run:
            self._link(finding, issue)
        text = issue_text(finding, self.texts, self.knowledge)
        if text.body.says_the_same(old):
            if finding.blocks and not issue.is_open and finding.state != "verifying":
                return f"#{issue.number} is closed, but the finding still blocks"
            return None
        if old.knowledge > self.knowledge:
            return f"#{issue.number} left alone, since a ledger that knew more wrote it. Pull and sync first."

        fields = {"body": text.body.in_place_of(old).markdown}
        if issue.title != text.title and is_our_title(issue.title, finding):
            fields["title"] = text.title
        fields |= _change_of_state(finding, self.texts.sightings(finding), issue, old)
        verb = _VERBS[fields.get("state")]
        if self.dry_run:
            return f"#{issue.number} would be {verb}"
        self.tracker.edit(issue, fields, text.labels)
        return f"#{issue.number} {verb}"

    def _link(self, finding: Finding, issue: Issue) -> None:
        """It waits in the cache for the next sync, so that this command changes no tracked file."""
        changes = Changes(self.ledger.workspace, saved=False)
        changes.evidence(IssueLink(finding=finding.id, number=issue.number))
        changes.write()


def _finding_in(markdown: str) -> str | None:
    if body := Body.parse(markdown):
        return body.finding
    return None


def _change_of_state(finding: Finding, sightings: Sequence[Sighting], issue: Issue, old: Body) -> dict[str, str]:
    """An issue that a person closed or reopened stays so, until there is news."""
    was_blocking = old.state in BLOCKING
    if issue.is_open:
        if finding.blocks or not was_blocking:
            return {}
        if finding.state == "fixed":
            return _CLOSE_AS_DONE
        return _CLOSE_AS_NOT_PLANNED
    if not finding.blocks:
        return {}
    if not was_blocking or finding.comeback:
        return _REOPEN
    if issue.closed_at and any(sighting.date > issue.closed_at.date() for sighting in sightings):
        return _REOPEN
    return {}
