"""Everything that the rules are given."""

from dataclasses import dataclass, field
from datetime import date

from ledger.model.decisions import FindingFile, Ruling
from ledger.model.evidence import (
    Alias,
    CampaignRun,
    IssueLink,
    Listed,
    LocalSighting,
    Lost,
    Replay,
    Round,
    SyncCheckpoint,
    Visibility,
)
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
    stints: list[CampaignRun] = field(default_factory=list)
    replays: list[Replay] = field(default_factory=list)
    rounds: list[Round] = field(default_factory=list)
    issues: list[IssueLink] = field(default_factory=list)
    listed: list[Listed] = field(default_factory=list)
    lost: list[Lost] = field(default_factory=list)
    visibility: list[Visibility] = field(default_factory=list)
    check: SyncCheckpoint | None = None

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
    def _last_said(self) -> Visibility | None:
        return max(self.visibility, key=lambda each: (each.change, not each.private), default=None)

    @property
    def private(self) -> bool:
        """Known to be private. Once GitHub has spoken, settings, which a pull request can edit, can only deny it."""
        if self._last_said or self.history.visits:
            return bool(self._last_said and self._last_said.private) and self.settings.private is not False
        return bool(self.settings.private)

    def visibility_news(self, *, private: bool) -> list[Visibility]:
        last = self._last_said
        news = private != last.private if last else private or self.private
        return [Visibility(change=last.change + 1 if last else 1, private=private)] if news else []
