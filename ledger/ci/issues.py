"""Keeps one GitHub issue per blocking finding."""

import time
from functools import cached_property
from urllib.parse import quote

from ledger.ci.issue_text import END, MARKER, IssueText, issue_text
from ledger.errors import CannotTell
from ledger.github.client import Client, Halted, Json, Refused
from ledger.local.did import Did
from ledger.model.evidence import IssueLink
from ledger.rules.findings import Finding
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger
from ledger.views.texts import Texts

# GitHub allows 80 writes a minute, and asks for a second between them. A few at once stay far below that.
FREE_WRITES, WRITE_PAUSE = 10, 1.0


class _Tracker:
    def __init__(self, client: Client, known: set[int]) -> None:
        self.client, self.known, self.writes = client, known, 0
        self._writers: dict[str, bool | None] = {}

    @cached_property
    def _me(self) -> str | None:
        return (self.client.find("//user", 403) or {}).get("login")

    def _trusted(self, issue: Json) -> bool:
        """Anyone can open an issue with our marker in it. It counts only from an author who could have run us."""
        user = issue.get("user") or {}
        if issue["number"] in self.known or user.get("type") == "Bot":
            return True
        login = str(user.get("login", ""))
        if login not in self._writers:
            found = self.client.find(f"/collaborators/{quote(login, safe='')}/permission", 403)
            self._writers[login] = found["permission"] in ("admin", "maintain", "write") if found else None
        if self._writers[login] or login == self._me:
            return True
        # A token may not be allowed to ask. Only those with access to the repository can put labels on an issue.
        member = issue.get("author_association") in ("OWNER", "MEMBER", "COLLABORATOR")
        return self._writers[login] is None and member and bool(issue.get("labels"))

    def ours(self) -> dict[str, Json]:
        """By finding. The listing is unfiltered, since a filtered one can miss a new issue."""
        marked = {}
        for issue in (issue for page in self.client.pages("/issues?state=all") for issue in page):
            if (
                "pull_request" not in issue
                and (found := MARKER.match(issue.get("body") or ""))
                and self._trusted(issue)
            ):
                marked[issue["number"]] = found[1], issue
        return dict(marked[number] for number in sorted(marked, key=lambda number: (number in self.known, -number)))

    def write(self, method: str, path: str, body: Json) -> Json:
        self.writes += 1
        time.sleep(WRITE_PAUSE * (self.writes > FREE_WRITES))
        return dict(self.client.send(method, path, body))

    def create(self, finding: Finding, text: IssueText) -> Json:
        """There is no idempotency key, so after a lost reply we look before posting again."""
        for tries_left in (2, 1, 0):
            try:
                return self.write("POST", "/issues", {"title": text.title, "body": text.body, "labels": text.labels})
            except (Refused, Halted):
                raise
            except CannotTell:
                time.sleep(WRITE_PAUSE)
                if made := self.ours().get(finding.id):
                    return made
                if not tries_left:
                    raise
        raise AssertionError


def _edit(finding: Finding, issue: Json, text: IssueText) -> Json:
    """What has to change. Whatever people wrote below our text stays, and so does an issue that they closed."""
    old = (issue.get("body") or "").replace("\r\n", "\n")
    said = found[2] if (found := MARKER.match(old)) else ""
    ours, _, theirs = old.partition(END)
    edit: Json = {} if ours + END == text.body else {"body": text.body + theirs}
    if edit and issue["title"] != text.title and issue["title"].startswith(f"{finding.id}: "):
        edit["title"] = text.title
    was_blocking = said in ("open", "verifying", "regressed")
    if finding.blocks and issue["state"] == "closed" and (not was_blocking or (finding.comeback and edit)):
        edit |= {"state": "open", "state_reason": "reopened"}
    elif not finding.blocks and issue["state"] == "open" and was_blocking:
        edit |= {"state": "closed", "state_reason": "completed" if finding.state == "fixed" else "not_planned"}
    return edit


def file_issues(ledger: Ledger, client: Client, *, dry_run: bool) -> Did:
    standing, texts = ledger.standing(), Texts(ledger, reveal=False)
    tracker = _Tracker(client, {link.number for link in standing.records.issues})
    existing, did, would = tracker.ours(), Did(standing=standing), "would be " if dry_run else ""
    for finding in standing.findings.values():
        issue = existing.get(finding.id)
        if not issue and finding.blocks and ledger.whole_file(finding).issue:
            did.messages.append(f"{finding.id}: has an issue of its own already")
        elif not issue and finding.blocks:
            text = issue_text(finding, texts)
            issue = None if dry_run else tracker.create(finding, text)
            filed = f"filed as #{issue['number']}" if issue else "would be filed"
            did.messages.append(f"{finding.id}: {filed}, labelled {', '.join(text.labels) or 'nothing'}")
        elif issue and (edit := _edit(finding, issue, text := issue_text(finding, texts))):
            present = {label["name"].lower() for label in issue.get("labels", ())}
            if not dry_run:
                tracker.write("PATCH", f"/issues/{issue['number']}", edit)
                if added := [label for label in text.labels if label.lower() not in present]:
                    tracker.write("POST", f"/issues/{issue['number']}/labels", {"labels": added})
            verb = {"open": "reopened", "closed": "closed"}.get(edit.get("state", ""), "updated")
            did.messages.append(f"{finding.id}: #{issue['number']} {would}{verb}")
        if issue and not dry_run:
            changes = Changes(ledger.workspace, saved=False)
            changes.evidence(IssueLink(finding=finding.id, number=issue["number"]))
            changes.write()
    did.messages = did.messages or ["The issues are up to date."]
    return did
