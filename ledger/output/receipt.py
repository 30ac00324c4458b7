"""The page that is kept with a release: what was judged, and on what evidence. It holds nothing restricted."""

from collections.abc import Iterable, Sequence

from ledger import __version__
from ledger.model.commits import is_pull_request
from ledger.model.decisions import Ruling
from ledger.output.actions import criteria_table
from ledger.output.page.markdown import code, link, name, table, text
from ledger.output.texts import Texts
from ledger.output.words.criteria import ANSWERS, explain_all, percent, shortfall_words
from ledger.output.words.findings import PROOF_WORDS, WAIVER_WORDS, replay_words, short, why_it_blocks
from ledger.output.words.release import notes
from ledger.output.words.unknowns import unknown_words
from ledger.rules import rounds
from ledger.rules.criteria import CampaignResult, ClockResult, FindingsResult, IdentityResult
from ledger.rules.records import Finding
from ledger.rules.restriction import WITHHELD_REASON
from ledger.rules.verdict import Verdict
from ledger.store.ledger import Ledger

_RULING_WORDS = {
    "accept": "accepted unread",
    "accept-level": "lower level accepted",
    "retire": "retired",
    "restore": "restored",
    "rename": "renamed",
}


def receipt(verdict: Verdict, ledger: Ledger, web_host: str) -> str:
    return _Receipt(verdict, ledger, web_host).page()


def _hours(seconds: float) -> str:
    return f"{seconds / 3600:,.2f}"


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _section(title: str, headers: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    if not rows:
        return []
    return [f"## {title}", table(headers, rows)]


class _Receipt:
    def __init__(self, verdict: Verdict, ledger: Ledger, web_host: str) -> None:
        self.verdict = verdict
        self.assessment = verdict.assessment
        self.records = verdict.assessment.records
        self.query = ledger.query
        # Even on the maintainer's own machine, since the page is made to be handed out.
        self.texts = Texts(ledger, reveal=False)
        self.texts.load(self.assessment.findings.values())
        # The repository's address. A team that only runs campaigns has no run to take it from.
        self.web = self.texts.web
        if not self.web and ledger.settings.repo:
            self.web = f"https://{web_host}/{ledger.settings.repo}"

    def page(self) -> str:
        blocks = self._opening()
        for result in self.verdict.criteria:
            if isinstance(result, ClockResult):
                blocks += self._nights(result)
            elif isinstance(result, CampaignResult):
                blocks += self._campaign(result)
            elif isinstance(result, IdentityResult):
                blocks += self._rounds(result)
        blocks += [*self._findings(), *self._waivers(), *self._rulings(), *self._runs()]
        return "\n\n".join(filter(None, blocks)) + "\n"

    def _web(self, label: str, path: str) -> str:
        return link(label, f"{self.web}/{path}")

    def _commit(self, commit: str) -> str:
        if is_pull_request(commit):
            return self._web(code(commit), f"pull/{commit[1:]}")
        return self._web(code(short(commit)), f"commit/{commit}")

    def _facts(self) -> list[str]:
        release = self.verdict.release
        facts = []
        if repo := self.records.settings.repo:
            facts.append(f"Repository: {link(code(repo), self.web)}")
        if release:
            facts.append(f"Commit: {self._web(code(release.commit), f'commit/{release.commit}')}")
        facts.append(f"Judged on {self.assessment.today} (UTC) by fuzz-ledger {__version__}")
        if release and release.last_fuzzed:
            facts.append(f"Last fuzzed commit that it contains: {self._commit(release.last_fuzzed)}")
            count = "not known" if release.never_fuzzed is None else f"{release.never_fuzzed:,}"
            between = self._web(count, f"compare/{release.last_fuzzed}...{release.commit}")
            facts.append(f"Commits on top of that one, which were never fuzzed: {between}")
        return facts

    def _opening(self) -> list[str]:
        verdict = self.verdict
        remarks = [f"Unknown: {unknown_words(unknown).what}" for unknown in verdict.unknowns]
        remarks += [detail for each in explain_all(verdict) if each.name != "findings" for detail in each.details]
        return [
            f"# Fuzzing receipt: {ANSWERS[verdict.answer].lower()}",
            _bullets(self._facts()),
            *map(text, notes(verdict)),
            "## Criteria",
            criteria_table(verdict),
            _bullets(map(text, remarks)),
        ]

    def _nights(self, result: ClockResult) -> list[str]:
        counts = result.clock.targets
        seconds = self.query.seconds_fuzzed({target: count.since for target, count in counts.items() if count.since})
        rows = []
        for target, count in counts.items():
            proof = "exit status" if self.records.targets[target].by_exit_status else "the fuzzer's output"
            nights = f"{count.nights} of {result.clock.required}"
            rows.append([name(target), nights, str(count.since or ""), _hours(seconds.get(target, 0)), proof])
        return _section("Nights", ["Target", "Clean nights", "Since", "Hours", "Shown by"], rows)

    def _campaign(self, result: CampaignResult) -> list[str]:
        links = {run.run: run.url for run in self.records.runs}
        commits = self.verdict.release.same_code if self.verdict.release else ()
        in_ci = self.query.clean_runs_on(commits)
        rows = []
        for approval in result.approvals:
            state = "approved" if approval.approved else text(shortfall_words(approval))
            runs = [f"{run.started:%Y-%m-%d} on {self._commit(run.commit)} ({run.source})" for run in approval.counted]
            runs += [link(f"run {run}", links[run]) for run in in_ci.get(approval.target, ())]
            rows.append([name(approval.target), _hours(approval.seconds), state, ", ".join(dict.fromkeys(runs))])
        return _section(f"Campaign of {result.hours:g} hours", ["Target", "Hours", "Result", "Runs"], rows)

    def _rounds(self, result: IdentityResult) -> list[str]:
        rows = []
        for each in filter(None, (result.round, *result.rechecks)):
            kind = "full" if each is result.round else "recheck"
            commit = self._commit(each.commit) if each.commit else ""
            identity = percent(rounds.identity(each.engines.values()))
            rows.append([name(each.name), kind, str(each.date), commit, f"{rounds.cases(each):,}", identity])
        return _section("Differential rounds", ["Round", "Kind", "Date", "Commit", "Cases", "Identical"], rows)

    def _identity_of(self, finding: Finding) -> list[str]:
        """The cells that every finding's row starts with."""
        seen = next((each for each in self.texts.sightings(finding) if each.url), None)
        found = link(str(finding.found or ""), seen.url if seen else "")
        return [code(finding.id), name(self.texts.headline(finding)), ", ".join(map(name, finding.targets)), found]

    def _in_this_commit(self) -> dict[str, str]:
        """By finding, where the release is not as the default branch is."""
        words: dict[str, str] = {}
        for result in self.verdict.criteria:
            if isinstance(result, FindingsResult):
                words |= {finding.id: "this commit lacks the fix" for finding in result.lacking_fix}
                words |= {finding.id: "not known whether this commit has the fix" for finding in result.unplaced}
                words |= {finding.id: "this commit never had the bug" for finding in result.never_had}
        return words

    def _state(self, finding: Finding) -> str:
        if finding.duplicate_of:
            return f"duplicate of {code(finding.duplicate_of)}"
        if finding.blocks:
            return f"**{finding.state}**: {text(why_it_blocks(finding))}"
        if finding.fixed and finding.proved_by:
            return f"fixed, proved by {PROOF_WORDS[finding.proved_by]} on {finding.fixed}"
        return finding.state

    def _findings(self) -> list[str]:
        in_this_commit = self._in_this_commit()
        rows = []
        for finding in self.assessment.findings.values():
            if finding.is_waived:
                continue
            state = "; ".join(filter(None, (self._state(finding), in_this_commit.get(finding.id))))
            fixes = ", ".join(map(self._commit, finding.fixes))
            replay = text(replay_words(finding, self.texts.file(finding)) or "")
            rows.append([*self._identity_of(finding), state, fixes, replay])
        if not self.assessment.findings:
            return ["## Findings", "None."]
        return _section("Findings", ["Finding", "What", "Targets", "Found", "State", "Fix", "Replay"], rows)

    def _waivers(self) -> list[str]:
        rows = []
        for finding in self.assessment.findings.values():
            if not finding.is_waived:
                continue
            waiver = WAIVER_WORDS[finding.state]
            if finding.until:
                waiver += f", until {finding.until}"
            decision = self.texts.file(finding).last_decision
            reason = decision.reason if decision else None
            if finding.restricted or reason == WITHHELD_REASON:
                reason = "withheld until it is disclosed"
            rows.append([*self._identity_of(finding), waiver, text(reason or "")])
        return _section("Waivers", ["Finding", "What", "Targets", "Found", "Waiver", "Reason"], rows)

    def _rulings(self) -> list[str]:
        def row(ruling: Ruling) -> list[str]:
            decision = _RULING_WORDS[ruling.action]
            if ruling.to:
                decision += f" to {name(ruling.to)}"
            return [str(ruling.date), name(ruling.subject), decision, text(ruling.reason)]

        rows = [row(ruling) for ruling in self.records.rulings.all]
        return _section("Acceptances and other decisions", ["Date", "Of", "Decision", "Reason"], rows)

    def _runs(self) -> list[str]:
        """Those of the present count, from the target that started first."""
        clocks = [result.clock for result in self.verdict.criteria if isinstance(result, ClockResult)]
        starts = [count.since for clock in clocks for count in clock.targets.values() if count.since]
        rows = []
        for run in self.records.runs:
            if starts and run.earns_nights and run.night >= min(starts):
                label = f"run {run.run}" if run.attempt == 1 else f"run {run.run}, attempt {run.attempt}"
                rows.append([str(run.night), name(run.workflow), link(label, run.url), self._commit(run.commit)])
        return _section("Runs", ["Night", "Workflow", "Run", "Commit"], rows)
