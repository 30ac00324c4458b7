"""The text of each generated block. It depends on committed files alone, and a quiet night changes none of it."""

from collections.abc import Sequence
from typing import TypeVar

from ledger.output import rounds
from ledger.output.page import markdown
from ledger.output.page.findings import FindingsBlock
from ledger.output.page.markdown import code, name, sentence, text
from ledger.output.page.story import commit_link
from ledger.output.texts import Texts
from ledger.output.words.criteria import explain, shortfall_words
from ledger.output.words.nights import clock_event
from ledger.rules import clock_events
from ledger.rules.cadence import cadence
from ledger.rules.clock import Clock
from ledger.rules.criteria import Approval, CampaignResult, ClockResult, IdentityResult
from ledger.rules.verdict import Verdict
from ledger.store.page import Block
from ledger.text import duration, plural, some

MOST_EVENTS = 20
R = TypeVar("R")


class Sections:
    def __init__(self, verdict: Verdict, texts: Texts, campaign_held_by: Sequence[str]) -> None:
        """`campaign_held_by` names the criteria that the commit of the latest campaign is not shown to meet."""
        self.verdict = verdict
        self.assessment = verdict.assessment
        self.records = verdict.assessment.records
        self.texts = texts
        self.campaign_held_by = campaign_held_by

    def text_of(self, block: Block) -> str:
        match block:
            case Block.FINDINGS:
                return FindingsBlock(self.assessment, self.texts).text()
            case Block.CLOCK:
                return self._clock()
            case Block.TARGETS:
                return self._targets()
            case Block.ROUNDS:
                return self._rounds()
            case Block.CAMPAIGN:
                return self._campaign()

    def _result(self, kind: type[R]) -> R | None:
        """None if settings do not ask for that criterion."""
        return next((result for result in self.verdict.criteria if isinstance(result, kind)), None)

    def _clock(self) -> str:
        result = self._result(ClockResult)
        if not result:
            return "No count of clean nights is required. `fuzz-ledger gate` gives the verdict for today."
        need = f"A release needs {result.clock.required} clean nights of every target, with no open finding."
        parts = [f"{need} {self._clock_state(result.clock)} `fuzz-ledger gate` gives the verdict for today."]
        if rows := self._clock_history():
            parts.append(markdown.table(["Date", "The clock"], rows))
        rulings = self.records.rulings
        for target, ruling in sorted(rulings.retired.items()):
            parts.append(f"- {code(target)} was retired on {ruling.date}: {sentence(text(ruling.reason))}")
        parts += (f"- {code(old)} is now called {code(new)}." for old, new in sorted(rulings.renamed.items()))
        return "\n\n".join(parts)

    def _clock_state(self, clock: Clock) -> str:
        """With no count of nights, which would change every night."""
        if clock.state == "stopped":
            return f"The clock is **stopped** by {some(code(finding.id) for finding in self.assessment.blocking)}."
        if not clock.targets:
            return "The clock is **waiting** for the first scheduled run."
        if clock.state == "waiting":
            return f"The clock is **waiting** for a clean night of {some(map(code, clock.behind))}."
        return f"The count began on {clock.since}, which makes the earliest release date **{clock.earliest}**."

    def _clock_history(self) -> list[list[str]]:
        if not self.records.targets:
            return []
        events = clock_events.events(
            self.records, self.assessment.findings.values(), self.assessment.today, MOST_EVENTS
        )
        return [[str(event.date), clock_event(event, name)] for event in reversed(events)]

    def _targets(self) -> str:
        targets = sorted({*self.records.targets, *self.records.rulings.retired})
        if not targets:
            return "No scheduled run has fuzzed a target yet."
        return markdown.table(["Target", "First night", "Runs"], map(self._target_row, targets))

    def _target_row(self, target_name: str) -> list[str]:
        target = self.records.targets.get(target_name)
        first = str(target.first) if target else ""
        retired = self.records.rulings.retired.get(target_name)
        if retired:
            return [name(target_name), first, f"retired on {retired.date}: {text(retired.reason)}"]
        target = self.records.targets[target_name]
        every = cadence(self.records.settings, target_name, target.workflows).every
        runs = "nightly" if every == 1 else f"every {every} nights"
        if target.by_exit_status:
            runs += ", judged by exit status"
        return [name(target_name), first, runs]

    def _rounds(self) -> str:
        headers, rows = rounds.table(self.records.rounds)
        if not rows:
            return "No round has been imported yet."
        parts = [markdown.table(list(map(text, headers)), (list(map(text, row)) for row in rows))]
        if result := self._result(IdentityResult):
            identity = explain(result, self.assessment)
            answer = "met" if identity.met else "not met"
            reasons = (sentence(text(words)) for words in (identity.summary, *identity.details))
            parts.insert(0, f"Identity is **{answer}**. {' '.join(reasons)}")
        return "\n\n".join(parts)

    def _campaign(self) -> str:
        result = self._result(CampaignResult)
        if not result or not result.commit:
            return "No campaign has run yet."
        commit = commit_link(self.texts.web, result.commit)
        if not self.campaign_held_by:
            answer = f"Commit {commit} is **approved**."
        elif result.met:
            answer = (
                f"Commit {commit} had its campaign, but is **not approved**: see the {some(self.campaign_held_by)}."
            )
        else:
            answer = f"Commit {commit} is **not approved**."
        need = f"It needs {result.hours:g} h of clean fuzzing for each of {plural(len(result.approvals), 'target')}."
        rows = (_approval_row(approval, result.hours) for approval in result.approvals)
        return f"{answer} {need}\n\n{markdown.table(['Target', 'Clean time', 'Result'], rows)}"


def _approval_row(approval: Approval, hours: float) -> list[str]:
    # Later nights on the same commit add time, which is no news once there is enough.
    time = duration(approval.seconds) if approval.lacking else f"the full {hours:g} h"
    outcome = "complete" if approval.approved else text(shortfall_words(approval))
    return [name(approval.target), time, outcome]
