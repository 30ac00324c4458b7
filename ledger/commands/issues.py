"""Keeps one GitHub issue per blocking finding."""

import time
from collections.abc import Sized
from functools import cached_property
from typing import Any
from urllib.parse import quote

from ledger.commands.result import CommandResult
from ledger.errors import CannotTell, LedgerError
from ledger.model.evidence import IssueLink
from ledger.output.issue_text import END, MARKER, IssueText, issue_text
from ledger.output.texts import Texts
from ledger.rules.findings import BLOCKING, Finding
from ledger.rules.records import Records
from ledger.sources.github import runs
from ledger.sources.github.client import Client, Halted, Json, Refused
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger

# GitHub allows 80 writes a minute, and asks for a second between them. A few at once stay far below that.
FREE_WRITES, WRITE_PAUSE = 10, 1.0


class _Tracker:
    def __init__(self, client: Client, known: set[int], *, dry_run: bool) -> None:
        self.client, self.known, self.dry_run, self.writes = client, known, dry_run, 0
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
                and (found := MARKER.search(issue.get("body") or ""))
                and self._trusted(issue)
            ):
                marked[issue["number"]] = found[1], issue
        return dict(marked[number] for number in sorted(marked, key=lambda number: (number in self.known, -number)))

    def write(self, method: str, path: str, body: Json) -> Any:
        self.writes += 1
        time.sleep(WRITE_PAUSE * (self.writes > FREE_WRITES))
        return self.client.send(method, path, body)

    def create(self, finding: Finding, text: IssueText) -> Json:
        """There is no idempotency key, so after a lost reply we look before posting again."""
        for tries_left in (2, 1, 0):
            try:
                body = {"title": text.title, "body": text.marker + text.body, "labels": text.labels}
                return dict(self.write("POST", "/issues", body))
            except (Refused, Halted):
                raise
            except CannotTell:
                time.sleep(WRITE_PAUSE)
                if made := self.ours().get(finding.id):
                    return made
                if not tries_left:
                    raise
        raise AssertionError


def _knowledge(records: Records) -> int:
    """Grows with every sync and decision, so that a clone which is behind can tell."""
    evidence: tuple[Sized, ...] = (
        records.history.visits,
        records.sightings,
        records.replays,
        records.stints,
        records.rounds,
    )
    return sum(map(len, evidence)) + sum(len(file.decision) for file in records.files.values())


def _edit(finding: Finding, issue: Json, text: IssueText) -> Json:
    """What has to change. Whatever people wrote around our text stays, and so does an issue that they closed."""
    above, _, said, _, rest = MARKER.split(issue["body"].replace("\r\n", "\n"), maxsplit=1)
    ours, _, below = rest.partition(END)
    same = ours + END == text.body and said == finding.state
    edit: Json = {} if same else {"body": above + text.marker + text.body + below}
    if edit and issue["title"] != text.title and issue["title"].startswith(f"{finding.id}: "):
        edit["title"] = text.title
    was_blocking = said in BLOCKING
    seen_since = any(str(each.date) > (issue.get("closed_at") or "9999") for each in finding.sightings)
    if finding.blocks and issue["state"] == "closed":
        if not was_blocking or (edit and (finding.comeback or seen_since)):
            edit |= {"state": "open", "state_reason": "reopened"}
    elif not finding.blocks and issue["state"] == "open" and was_blocking:
        edit |= {"state": "closed", "state_reason": "completed" if finding.state == "fixed" else "not_planned"}
    return edit


def _update(tracker: _Tracker, finding: Finding, issue: Json, text: IssueText, knowledge: int) -> str | None:
    number, edit = issue["number"], _edit(finding, issue, text)
    if edit and int(MARKER.findall(issue["body"])[0][2] or 0) > knowledge:
        return f"#{number} left alone, since a ledger that knew more wrote it. Pull and sync first."
    if not edit:
        return (
            f"#{number} is closed, but the finding still blocks"
            if finding.blocks and issue["state"] != "open"
            else None
        )
    if not tracker.dry_run:
        tracker.write("PATCH", f"/issues/{number}", edit)
        present = {label["name"].lower() for label in issue.get("labels", ())}
        if added := [label for label in text.labels if label.lower() not in present]:
            tracker.write("POST", f"/issues/{number}/labels", {"labels": added})
    verb = {"open": "reopened", "closed": "closed"}.get(edit.get("state", ""), "updated")
    return f"#{number} {'would be ' * tracker.dry_run}{verb}"


def file_issues(ledger: Ledger, client: Client, *, dry_run: bool) -> CommandResult:
    standing, texts = ledger.standing(), Texts(ledger, reveal=False)
    if standing.records.private and not runs.repository(client).private:
        raise LedgerError(
            f"{client.repo} is public, but the ledger has it as private. Run `fuzz-ledger sync`, then this again."
        )
    tracker = _Tracker(client, {link.number for link in standing.records.issues}, dry_run=dry_run)
    existing, did, knowledge = tracker.ours(), CommandResult(standing=standing), _knowledge(standing.records)
    for finding in standing.findings.values():
        issue = existing.get(finding.id)
        if not issue and finding.blocks and ledger.whole_file(finding).issue:
            did.messages.append(f"{finding.id}: has an issue of its own already")
        elif not issue and finding.blocks:
            text = issue_text(finding, texts, knowledge)
            issue = None if dry_run else tracker.create(finding, text)
            filed = f"filed as #{issue['number']}" if issue else "would be filed"
            did.messages.append(f"{finding.id}: {filed}, labelled {', '.join(text.labels) or 'nothing'}")
        elif issue and (news := _update(tracker, finding, issue, issue_text(finding, texts, knowledge), knowledge)):
            did.messages.append(f"{finding.id}: {news}")
        if issue and not dry_run:
            changes = Changes(ledger.workspace, saved=False)
            changes.evidence(IssueLink(finding=finding.id, number=issue["number"]))
            changes.write()
    did.messages = did.messages or ["The issues are up to date."]
    return did
