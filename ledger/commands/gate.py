"""Judges the exit criteria, asking git and GitHub only what they need."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import quote

from ledger.errors import CannotTell, LedgerError
from ledger.rules import coverage, criteria
from ledger.rules.coverage import Doubt
from ledger.rules.criteria import Criterion
from ledger.rules.standing import Standing
from ledger.rules.stints import same_commit
from ledger.sources.sync.ancestry import place
from ledger.store.ledger import Ledger

if TYPE_CHECKING:
    from ledger.sources.github.client import Client

Progress = Callable[[int, int], None]


@dataclass(slots=True)
class Verdict:
    standing: Standing
    criteria: list[Criterion]
    doubts: list[Doubt]
    notes: list[str] = field(default_factory=list)

    @property
    def met(self) -> bool:
        return not self.doubts and all(criterion.met for criterion in self.criteria)

    @property
    def exit_code(self) -> int:
        return 3 if self.doubts else int(not self.met)


def _judge(
    ledger: Ledger, standing: Standing, names: Sequence[str], commit: str | None, contained: dict[str, bool | None]
) -> list[Criterion]:
    wanted, judged = ledger.settings.criteria, list[Criterion]()
    if "clock" in names:
        judged.append(criteria.clock(standing))
    if "findings" in names:
        judged.append(criteria.findings(standing, contained))
    if "campaign" in names and wanted.campaign:
        runs = [
            *standing.records.stints,
            *(run for run in (ledger.stints(commit) if commit else ()) if run.ended.date() <= standing.today),
        ]
        table = criteria.approvals(standing, wanted.campaign, commit or "no commit", runs, contained)
        judged.append(criteria.campaign(standing, wanted.campaign, commit or "no commit", table))
    if "identity" in names and wanted.identity:
        judged.append(criteria.identity(standing, wanted.identity.percent))
    return judged


def overview(ledger: Ledger, standing: Standing, problems: Sequence[str] = ()) -> Verdict:
    """The criteria for the default branch, as far as the ledger knows. A campaign is judged on HEAD."""
    names = criteria.configured(ledger.settings)
    commit = ledger.workspace.git.resolve("HEAD") if "campaign" in names else None
    doubts = [*map(Doubt, problems), *standing.doubts]
    return Verdict(standing, _judge(ledger, standing, names, commit, {}), doubts)


def fetch_news(
    ledger: Ledger, progress: Progress, *, health: bool = False
) -> tuple["Client | None", Standing | None, list[str]]:
    """A sync that leaves the worktree as it is. There is no client if GitHub is not in use or could not be reached."""
    if not ledger.settings.workflows:
        return None, None, []
    from ledger.commands import sync as run  # requests is slow to import, and offline commands have no use for it.

    try:
        client = run.connect(ledger)
        synced = run.sync(ledger, client, run.Options(health=health, progress=progress))
    except CannotTell as error:
        return None, None, [str(error)]
    return client, synced.standing, synced.problems


class Gate:
    def __init__(
        self,
        ledger: Ledger,
        only: Sequence[str],
        revision: str | None,
        progress: Progress | None,
        *,
        health: bool = False,
    ) -> None:
        """Without `progress`, it is offline."""
        self.ledger, self.git, self.progress, self.health = ledger, ledger.workspace.git, progress, health
        self.revision = None if revision == "HEAD" else revision
        self.names = [name.lower() for name in only] or criteria.configured(ledger.settings)
        for name in self.names:
            if name not in criteria.NAMES:
                raise LedgerError(f"There is no criterion {name!r}. Choose from {', '.join(criteria.NAMES)}.")
            if name not in ("clock", *criteria.configured(ledger.settings)):
                raise LedgerError(
                    f"The {name} criterion is not configured. Add [criteria.{name}] to findings/ledger.toml."
                )
        self.standing, self.problems, self.notes = ledger.standing(), list[Doubt](), list[str]()
        self.client: Client | None = None

    def fetch(self) -> list[Doubt]:
        if not self.progress:
            late = [each for each in coverage.running(self.standing.records) if each.night < self.standing.today]
            return [Doubt(f"run {each.run} had not finished at the last sync", "fuzz-ledger sync") for each in late]
        self.client, standing, problems = fetch_news(self.ledger, self.progress, health=self.health)
        self.standing = standing or self.standing
        return list(map(Doubt, problems))

    def resolve(self) -> str | None:
        """A named commit that nobody can place is a doubt. Only the campaign can do without placing it."""
        if found := self.git.resolve(self.revision or "HEAD"):
            return found
        if not self.revision:
            return None
        records = self.standing.records
        known = {visit.commit for visit in records.history.visits} | {stint.commit for stint in records.stints}
        if matches := [
            commit for commit in known if len(self.revision) >= 7 and same_commit(commit, self.revision.lower())
        ]:
            return max(matches, key=len)
        if self.client and (remote := self.client.find(f"/commits/{quote(self.revision, safe='')}?per_page=1")):
            return str(remote["sha"])
        if "findings" in self.names:
            self.problems.append(
                Doubt(f"neither git nor GitHub can place {self.revision}", f"check its spelling, or: {self._fetch}")
            )
            return None
        return self.git.commit(self.revision) if "campaign" in self.names else None

    def place(self, commit: str | None) -> dict[str, bool | None]:
        contained = place(self.standing, self.git, self.client, commit) if commit else {}
        fixed = (
            each
            for each in self.standing.findings.values()
            if each.state == "fixed" and each.decision and each.decision.action == "fix"
        )
        if "findings" in self.names and any(contained.get(each.id) is None for each in fixed):
            if not self.revision:
                self.notes.append("Neither git nor GitHub can place HEAD, so this judged the default branch.")
            elif commit:
                self.problems.append(
                    Doubt(
                        f"neither git nor GitHub can tell whether {self.revision} contains the fixes",
                        self._fetch,
                    )
                )
        return contained

    @property
    def _fetch(self) -> str:
        return "git fetch --tags" + " --unshallow" * self.ledger.workspace.git.shallow

    def judge(self) -> Verdict:
        needs_runs = bool({"clock", "findings"} & set(self.names))
        self.problems += self.fetch() if needs_runs else []
        commit, contained = None, dict[str, bool | None]()
        try:
            if {"findings", "campaign"} & set(self.names):
                commit = self.resolve()
                if "campaign" in self.names and not needs_runs:
                    # CI matters if it has fuzzed this commit, or may have the time that is lacking.
                    needs_runs = any(
                        same_commit(visit.commit, commit) for visit in self.standing.records.history.visits
                    )
                    if needs_runs or not _judge(self.ledger, self.standing, ["campaign"], commit, {})[0].met:
                        problems = self.fetch()
                        self.problems += problems if needs_runs else []
                        self.notes += [
                            f"Time in CI was not counted: {problem.what}" for problem in problems if not needs_runs
                        ]
                contained = self.place(commit)
        except CannotTell as error:
            self.problems.append(Doubt(str(error)))
        doubts = self.problems + (self.standing.doubts if needs_runs else [])
        return Verdict(
            self.standing, _judge(self.ledger, self.standing, self.names, commit, contained), doubts, self.notes
        )
