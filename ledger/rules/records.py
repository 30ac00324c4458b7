"""Everything that the rules are given."""

from dataclasses import dataclass, field
from datetime import date

from ledger.model.decisions import FindingFile, Ruling
from ledger.model.evidence import Alias, Check, IssueLink, Listed, LocalSighting, Lost, Replay, Round, Stint
from ledger.model.settings import Settings
from ledger.rules.facts import Facts
from ledger.rules.history import History, Target


@dataclass(slots=True)
class Records:
    settings: Settings
    history: History = field(default_factory=History)
    files: dict[str, FindingFile] = field(default_factory=dict)
    rulings: list[Ruling] = field(default_factory=list)
    sightings: list[LocalSighting] = field(default_factory=list)
    aliases: list[Alias] = field(default_factory=list)
    facts: Facts = field(default_factory=Facts)
    stints: list[Stint] = field(default_factory=list)
    replays: list[Replay] = field(default_factory=list)
    rounds: list[Round] = field(default_factory=list)
    issues: list[IssueLink] = field(default_factory=list)
    listed: list[Listed] = field(default_factory=list)
    lost: list[Lost] = field(default_factory=list)
    check: Check | None = None

    def ruled(self, action: str) -> dict[str, Ruling]:
        return {ruling.subject: ruling for ruling in self.rulings if ruling.action == action}

    @property
    def active(self) -> dict[str, Target]:
        retired = self.ruled("retire")
        return {name: target for name, target in self.history.targets.items() if name not in retired}

    @property
    def restored(self) -> dict[str, date]:
        return {name: ruling.date for name, ruling in self.ruled("restore").items()}

    @property
    def private(self) -> bool:
        """Known to be private. Any one of settings, the newest run and the last sync can say that it is not."""
        said = {self.settings.private, self.history.private, self.check.private if self.check else None}
        return True in said and False not in said
