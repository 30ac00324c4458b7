"""The text of each generated section. It depends on saved files alone, never on today's date."""

import re
from datetime import date, timedelta

from ledger.model.base import WAIVERS
from ledger.output import rounds
from ledger.output.events import WAIVER_WORDS, clock_event, short
from ledger.output.page import markdown
from ledger.output.page.markdown import code, link, text
from ledger.output.page.notes import blocks
from ledger.output.texts import WITHHELD, Texts
from ledger.rules import clock, criteria
from ledger.rules.findings import Finding
from ledger.rules.history import cadence
from ledger.rules.links import issue_numbers
from ledger.rules.standing import Standing
from ledger.store.ledger import Ledger
from ledger.text import duration, plural, some

MOST_EVENTS = 100


def _letters(words: str) -> str:
    return re.sub(r"[\W_]", "", words).lower()


class Sections:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.texts = ledger, Texts(ledger, reveal=False)
        self.standing: Standing = ledger.standing()
        self.records, self.issues = self.standing.records, issue_numbers(self.standing)
        visits = self.records.history.visits
        self.web = visits[-1].url.partition("/actions/runs/")[0] if visits else ""

    def __call__(self, block: str) -> str:
        return {
            "findings": self.findings,
            "clock": self.clock,
            "targets": self.targets,
            "rounds": self.rounds,
            "campaign": self.campaign,
        }[block]()

    def _fix(self, fix: str) -> str:
        return (
            link(fix, f"{self.web}/pull/{fix[1:]}")
            if fix.startswith("#")
            else link(code(short(fix)), f"{self.web}/commit/{fix}")
        )

    def _seen(self, finding: Finding) -> str:
        where, seen = some(map(code, finding.targets), 6), finding.sightings
        first = (
            f" on {link(str(finding.found), seen[0].url if seen and seen[0].date == finding.found else '')}"
            if finding.found
            else ""
        )
        again = f", and seen {len(seen)} times up to {link(str(seen[-1].date), seen[-1].url)}" if len(seen) > 1 else ""
        return f"Found in {where}{first}{again}."

    def _fate(self, finding: Finding) -> str:
        file = self.texts.file(finding)
        decision = file.decision[-1] if file.decision else None
        if not decision or finding.state == "open":
            return (
                f"Seen again on {finding.comeback.date}, which its waiver does not cover." if finding.comeback else ""
            )
        if finding.state in WAIVERS:
            reason = f": {text(decision.reason.strip().rstrip('.'))}" if decision.reason else ""
            return f"{WAIVER_WORDS[finding.state].capitalize()}{reason}."
        fix = f"by {' and '.join(map(self._fix, decision.fixes))}" if decision.fixes else "according to earlier notes"
        test = f", with test {code(decision.test)}" if decision.test else ""
        if finding.comeback:
            return f"**Regressed:** seen again on {finding.comeback.date}, after it was fixed {fix}."
        if finding.state == "verifying":
            return f"**Verifying:** to be fixed {fix}{test}; not proved yet."
        return f"Fixed {fix}{test}" + (
            f"; proved on {finding.proof.date} by {text(finding.proof.by)}." if finding.proof else "."
        )

    def _item(self, finding: Finding) -> str:
        file, title, notes = self.texts.file(finding), self.texts.title(finding), self.texts.notes(finding) or ""
        parts = [f"**{code(finding.id)}** ({finding.kind}{', ' + text(file.severity) if file.severity else ''})"]
        if finding.restricted:
            parts[0] += f": {WITHHELD}"
        elif title and not (file.title and _letters(title.removesuffix("...")) in _letters(notes)):
            parts[0] += f": {text(title.rstrip('.')) if file.title else code(title)}"
        parts = [parts[0] + ".", self._seen(finding), self._fate(finding)]
        if number := self.issues.get(finding.id) if not finding.restricted else None:
            parts.append(f"Issue {link(f'#{number}', f'{self.web}/issues/{number}')}.")
        elif file.issue:
            parts.append(f"Issue: {link(text(file.issue), file.issue)}.")
        parts += (
            [f"Also recorded as {some(code(each.id) for each in finding.duplicates)}."] if finding.duplicates else []
        )
        notes = "\n\n".join(
            [notes, *(self.texts.notes(each) or "" for each in finding.duplicates if not finding.restricted)]
        )
        more = (paragraph.replace("\n", "\n    ") for paragraph in blocks(notes)) if notes.strip() else ()
        return "\n\n    ".join(["- " + " ".join(filter(None, parts)), *more])

    def findings(self) -> str:
        every = list(self.standing.findings.values())[::-1]
        groups = {
            "Open": [each for each in every if each.blocks],
            "Fixed": [each for each in every if each.state == "fixed"],
            "Recorded, but not ours to fix": [each for each in every if each.state in WAIVERS],
        }
        parts = [] if groups["Open"] else ["No finding is open."]
        for label, findings in groups.items():
            parts += [f"**{label}**", *map(self._item, findings)] if findings else []
        if accepted := self.records.ruled("accept").values():
            parts.append("**Runs that were never read**")
            parts += [f"- {text(each.subject)}: accepted on {each.date}. {text(each.reason)}" for each in accepted]
        return "\n\n".join(parts)

    def clock(self) -> str:
        records, findings = self.records, self.standing.findings.values()
        nights = [visit.night for visit in records.history.visits if visit.earns and visit.finished][-1:]
        # The day after the newest night stands in for today.
        dates = [
            *(night + timedelta(days=1) for night in nights),
            *(each.proof.date for each in findings if each.proof),
        ]
        day = max(dates, default=date.min + timedelta(days=1))
        state = clock.read_clock(records, findings, day)
        need = f"A release needs {state.required} clean nights of every target, with no open finding."
        if state.state == "stopped":
            now = f"The clock is **stopped** by {some(code(each.id) for each in self.standing.blocking)}."
        elif state.state == "waiting":
            idle = some(code(name) for name, count in state.targets.items() if not count.nights)
            now = f"The clock is **waiting** for {'a clean night of ' + idle if idle else 'the first scheduled run'}."
        else:
            now = f"The count began on {state.since}, which makes the earliest release date **{state.earliest}**."
        events = clock.events(records, findings, day, MOST_EVENTS) if records.history.targets else []
        rows = [[str(event.date), clock_event(event, markdown.name)] for event in reversed(events)]
        parts = [
            f"{need} {now} `fuzz-ledger gate` gives the verdict for today.",
            *([markdown.table(["Date", "The clock"], rows)] if rows else []),
        ]
        parts += [
            f"- {code(name)} was retired on {each.date}: {text(each.reason)}"
            for name, each in sorted(records.ruled("retire").items())
        ]
        return "\n\n".join(parts)

    def targets(self) -> str:
        records, rows, retired = self.records, [], self.records.ruled("retire")
        for name in sorted({*records.history.targets, *retired}):
            target = records.history.targets.get(name)
            every = cadence(records.settings, name, {lane.workflow for lane in target.lanes} if target else set())[0]
            pace = ("nightly" if every == 1 else f"every {every} nights") + (
                ", judged by exit status" if target and target.by_exit_status else ""
            )
            status = f"retired on {retired[name].date}: {text(retired[name].reason)}" if name in retired else pace
            rows.append([markdown.name(name), str(target.first) if target else "", status])
        return (
            markdown.table(["Target", "First night", "Runs"], rows)
            if rows
            else "No scheduled run has fuzzed a target yet."
        )

    def rounds(self) -> str:
        headers, rows = rounds.table(self.records.rounds)
        return (
            markdown.table(list(map(text, headers)), [list(map(text, row)) for row in rows])
            if rows
            else "No round has been imported yet."
        )

    def campaign(self) -> str:
        wanted, commit = self.records.settings.criteria.campaign, criteria.latest_campaign(self.standing)
        if not wanted or not commit:
            return "No campaign has run yet."
        table = criteria.approvals(
            self.standing, wanted, commit, [*self.records.stints, *self.ledger.stints(commit)], {}
        )
        rows = [
            [markdown.name(line.target), duration(line.seconds), "approved" if line.approved else text(line.shortfall)]
            for line in table
        ]
        verdict = "approved" if all(line.approved for line in table) else "not approved"
        summary = (
            f"Commit {self._fix(commit)} is **{verdict}**. It needs {wanted.hours:g} h of clean fuzzing for each of "
            f"{plural(len(table), 'target')}."
        )
        return f"{summary}\n\n{markdown.table(['Target', 'Clean time', 'Result'], rows)}"
