"""A finding with its duplicates, which are judged together."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from ledger.model.base import Kind
from ledger.model.commits import same_id
from ledger.model.decisions import Decision, FindingFile
from ledger.rules.records import Sighting


@dataclass(frozen=True, slots=True)
class Member:
    """What is stored about one finding. It has a file, or a sighting, or both."""

    id: str
    file: FindingFile | None
    sightings: list[Sighting]  # Its own, oldest first.
    has_withheld_notes: bool = False  # Sealed, or in the private folder.

    @property
    def kind(self) -> Kind:
        if self.file:
            return self.file.kind
        return self.sightings[0].kind

    @property
    def decision(self) -> Decision | None:
        if self.file:
            return self.file.last_decision
        return None

    @property
    def is_disclosed(self) -> bool:
        return bool(self.file and self.file.disclosed)

    def as_file(self) -> FindingFile:
        """Its file, or the one that it gets when someone first decides on it."""
        if self.file:
            return self.file
        first = self.sightings[0]
        signature = first.former_signature or first.signature
        return FindingFile(
            kind=first.kind, targets=(first.target,), found=first.date, signature=signature, traits=first.traits
        )


@dataclass(frozen=True, slots=True)
class Family:
    original: Member
    duplicates: tuple[Member, ...] = ()

    @property
    def members(self) -> tuple[Member, ...]:
        return (self.original, *self.duplicates)

    @property
    def sightings(self) -> list[Sighting]:
        """Oldest first."""
        if not self.duplicates:
            return self.original.sightings
        every = [sighting for member in self.members for sighting in member.sightings]
        return sorted(every, key=lambda sighting: sighting.date)

    @property
    def found(self) -> date | None:
        dates = [member.file.found for member in self.members if member.file and member.file.found]
        dates += [member.sightings[0].date for member in self.members if member.sightings]
        return min(dates, default=None)


def covers(decision: Decision, sighting: Sighting) -> bool:
    """Whether the sighting was known when the decision was taken."""
    if decision.covers is not None:
        return sighting.key in decision.covers
    return decision.date is not None and sighting.date <= decision.date


def agreed_introduced(files: Iterable[FindingFile | None]) -> str | None:
    """The commit that brought a bug in. The gate lets through what lacks it, so if the files differ it is unknown."""
    commits = [file.introduced for file in files if file and file.introduced]
    if commits and all(same_id(commit, commits[0]) for commit in commits):
        return commits[0]
    return None
