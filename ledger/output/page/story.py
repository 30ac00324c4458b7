"""One finding's story, as sentences of Markdown.

A further sighting of a known bug changes none of them, or every such night would open a pull request.
"""

from collections import defaultdict
from functools import cached_property

from ledger.model.commits import is_pull_request
from ledger.model.decisions import Decision
from ledger.model.evidence import IssueLink
from ledger.output.page.markdown import code, link, name, sentence, text
from ledger.output.texts import Range, Texts
from ledger.output.words.findings import PROOF_WORDS, decision_words, replay_words, short, why_it_blocks
from ledger.rules.graph import CommitGraph
from ledger.rules.records import Blocker, Finding, Sighting
from ledger.text import some


def commit_link(web: str, commit: str) -> str:
    """`web` is the repository's address, or empty. `commit` may be a pull request."""
    if is_pull_request(commit):
        return link(commit, f"{web}/pull/{commit[1:]}")
    return link(code(short(commit)), f"{web}/commit/{commit}")


class Stories:
    def __init__(self, texts: Texts) -> None:
        self.texts = texts
        self._query = texts.ledger.query
        self._issues = self._query.issue_numbers()
        self._closing_pulls: dict[str, set[int]] = defaultdict(set)
        for issue in self._query.evidence(IssueLink):
            if issue.closed_by:
                self._closing_pulls[issue.finding].add(issue.closed_by)

    @cached_property
    def _graph(self) -> CommitGraph:
        return self._query.graph()

    def _commit(self, commit: str) -> str:
        return commit_link(self.texts.web, commit)

    def _fixes(self, fixes: tuple[str, ...]) -> str:
        return " or ".join(map(self._commit, fixes))

    # How it began.

    def found_on(self, finding: Finding) -> str:
        """The date, linked to its run."""
        if not finding.found:
            return ""
        for first in self.texts.sightings(finding)[:1]:
            if first.date == finding.found:
                return _day_of(first)
        return str(finding.found)

    def found(self, finding: Finding) -> str:
        where = some(map(code, finding.targets), 6)
        if finding.found:
            return f"Found in {where} on {self.found_on(finding)}."
        return f"Found in {where}."

    def _range(self, finding: Finding) -> Range:
        # The commits that brought in a restricted bug would lead a reader to it.
        if finding.restricted:
            return Range(None, None, None)
        return self.texts.range(finding)

    def origin(self, finding: Finding) -> str:
        if finding.introduced and not finding.restricted:
            return f"Brought in by {self._commit(finding.introduced)}."
        where = self._range(finding)
        if not where.first_crash:
            return ""
        crashed = self._commit(where.first_crash)
        if not where.last_clean or where.last_clean == where.first_crash:
            return f"First crashed on {crashed}, but the bug may be older."
        compare = f" ({link('compare', where.compare)})" if where.compare else ""
        clean = self._commit(where.last_clean)
        return f"Last clean on {clean} and first crashed on {crashed}{compare}, but the bug may be older."

    def origin_in_brief(self, finding: Finding) -> str:
        """For a table's cell."""
        if finding.introduced and not finding.restricted:
            return self._commit(finding.introduced)
        where = self._range(finding)
        if not where.first_crash:
            return ""
        if not where.last_clean or where.last_clean == where.first_crash:
            return f"{self._commit(where.first_crash)} or earlier"
        span = code(f"{where.last_clean[:7]}...{where.first_crash[:7]}")
        return f"perhaps {link(span, where.compare or '')}"

    # What was done about it.

    def _holding(self, finding: Finding) -> Decision | None:
        """The decision behind its state. There is none if a pull request that closed its issue named the fix."""
        last = self.texts.file(finding).last_decision
        if last and finding.fixes and not (last.names_a_fix and set(finding.fixes) <= set(last.fixes)):
            return None
        return last

    def _undone_by(self, finding: Finding, fixes: tuple[str, ...]) -> Sighting | None:
        for sighting in self.texts.sightings(finding):
            if sighting.commit and self._graph.has_fix(sighting.commit, fixes):
                return sighting
        return None

    def _earlier_fix(self, finding: Finding, fixes: tuple[str, ...]) -> str:
        if not fixes:
            return "It was once reported fixed."
        if sighting := self._undone_by(finding, fixes):
            return f"An earlier fix, {self._fixes(fixes)}, did not hold: it was seen again on {_day_of(sighting)}."
        return f"An earlier fix, {self._fixes(fixes)}, was withdrawn."

    def earlier(self, finding: Finding) -> list[str]:
        """The fixes and waivers that no longer hold, oldest first."""
        decisions = list(self.texts.file(finding).decision)
        named = {fix for decision in decisions if decision.names_a_fix for fix in decision.fixes}
        if self._holding(finding):
            decisions.pop()
        pulls = (f"#{number}" for number in sorted(self._closing_pulls.get(finding.id, ())))
        told = [self._earlier_fix(finding, (pull,)) for pull in pulls if pull not in {*named, *finding.fixes}]
        for decision in decisions:
            if not decision.names_a_fix:
                told.append(_dated(decision))
            # The same fix may be named again, with a backport or an excuse for its replay.
            elif not set(decision.fixes) & set(finding.fixes):
                told.append(self._earlier_fix(finding, decision.fixes))
        return list(dict.fromkeys(told))

    def _the_fix(self, finding: Finding) -> str:
        """Hand-kept notes may have named none."""
        words = "fixed"
        if finding.fixes:
            words += f" by {self._fixes(finding.fixes)}"
        decision = self._holding(finding)
        if decision and decision.test:
            words += f", with test {name(decision.test)}"
        return words

    def _fixed(self, finding: Finding) -> str:
        parts = [_capitalised(self._the_fix(finding))]
        if finding.fixed and finding.proved_by:
            parts.append(f"proved on {finding.fixed} by {PROOF_WORDS[finding.proved_by]}")
        if replay := replay_words(finding, self.texts.file(finding)):
            parts.append(text(replay))
        return sentence("; ".join(parts))

    def _verifying(self, finding: Finding) -> str:
        words = f"**Verifying:** said to be {self._the_fix(finding)}; {text(why_it_blocks(finding))}."
        replay = replay_words(finding, self.texts.file(finding))
        if replay:
            return f"{words} {sentence('The fix is ' + text(replay))}"
        return words

    def state(self, finding: Finding) -> str:
        """Where it stands, and what it waits for if it blocks."""
        if finding.state == "fixed":
            return self._fixed(finding)
        if finding.state == "verifying":
            return self._verifying(finding)
        if finding.state == "regressed":
            return f"**Regressed:** seen again on {finding.comeback_on}, after it was {self._the_fix(finding)}."
        decision = self._holding(finding)
        if decision and finding.is_waived:
            return _undated(decision)
        parts = [_dated(decision)] if decision else []
        if finding.blocker != Blocker.UNDECIDED:
            parts.append(f"**Open again:** {text(why_it_blocks(finding))}.")
        return " ".join(parts)

    def references(self, finding: Finding) -> list[str]:
        told = []
        typed = self.texts.file(finding).issue
        if not finding.restricted and (number := self._issues.get(finding.id)):
            told.append(f"Issue {link(f'#{number}', f'{self.texts.web}/issues/{number}')}.")
        elif typed:
            told.append(f"Issue: {link(text(typed), typed)}.")
        if duplicates := self.texts.family(finding).duplicates:
            told.append(f"Also recorded as {some(code(each.id) for each in duplicates)}.")
        return told


def _day_of(sighting: Sighting) -> str:
    return link(str(sighting.date), sighting.url)


def _capitalised(words: str) -> str:
    """Not str.capitalize(), which lowers the rest."""
    return words[0].upper() + words[1:]


def _undated(decision: Decision) -> str:
    return sentence(text(_capitalised(decision_words(decision))))


def _dated(decision: Decision) -> str:
    if decision.date:
        return sentence(f"On {decision.date}, {text(decision_words(decision))}")
    return _undated(decision)
