"""What must stay out of git, pages and CI output. Rule 13 is decided here and nowhere else.

What was once withheld stays so until it is disclosed, even where nothing in view says why: the reason may be on another
branch, or in a commit that this clone has not pulled.
"""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass

from ledger.model.base import Kind
from ledger.model.decisions import Decision, FindingFile
from ledger.model.evidence import Visibility
from ledger.model.settings import Settings
from ledger.rules.family import Family, Member

RESTRICTED_KINDS: frozenset[Kind] = frozenset({"memory", "undefined", "crash", "unexplained"})
PRIVATE_KEYS = ("title", "severity", "issue", "labels")
# Stands for the reason of `unreplayed` in a committed file. That there is one decides the state, so it must show.
WITHHELD_REASON = "withheld"


def last_said(visibility: Iterable[Visibility]) -> Visibility | None:
    """What GitHub last said of the repository. If two clones heard different things, "public" holds."""
    return max(visibility, key=lambda each: (each.change, not each.private), default=None)


def is_private(settings: Settings, visibility: Iterable[Visibility], *, has_github_runs: bool) -> bool:
    """Once GitHub has spoken, settings, which a pull request can edit, can only deny that it is private."""
    said = last_said(visibility)
    if not said and not has_github_runs:
        return bool(settings.private)
    return bool(said and said.private) and settings.private is not False


@dataclass(frozen=True, slots=True)
class Restriction:
    kinds: frozenset[Kind] = RESTRICTED_KINDS

    @classmethod
    def of(cls, settings: Settings, *, private: bool) -> "Restriction":
        if private:
            return cls(frozenset())
        return cls(RESTRICTED_KINDS.union(settings.restrict))

    @property
    def applies(self) -> bool:
        """False in a private repository."""
        return bool(self.kinds)

    def covers_kind(self, kind: Kind) -> bool:
        """For a crash that is no finding yet."""
        return kind in self.kinds

    def _is_sensitive(self, member: Member) -> bool:
        """Editing the kind in its file can restrict a finding, but cannot lift what a log showed."""
        if member.is_disclosed:
            return False
        return member.kind in self.kinds or any(sighting.kind in self.kinds for sighting in member.sightings)

    def covers(self, member: Member, family: Family) -> bool:
        """Duplicates are one bug, so each would give the others away."""
        if member.is_disclosed or not self.applies:
            return False
        return member.has_withheld_notes or any(map(self._is_sensitive, family.members))

    def disclosed_with(self, member: Member, family: Family) -> list[Member]:
        """The others of its family, if they are restricted only for its sake."""
        others = [other for other in family.members if other.id != member.id and not other.is_disclosed]
        if not self._is_sensitive(member) or any(map(self._is_sensitive, others)):
            return []
        return others


def _with_same_inputs(sightings: Sequence[tuple[str, str, str]], found: set[str]) -> set[str]:
    keys: set[str] = set()
    while found:
        keys |= found
        inputs = {known_as for key, _, known_as in sightings if known_as and key in found}
        found = {key for key, _, known_as in sightings if known_as in inputs} - keys
    return keys


def restricted_sightings(
    sightings: Sequence[tuple[str, str, str]],
    restricted: Container[str],
    withheld: Container[str] = (),
    disclosed: Container[str] = (),
) -> set[str]:
    """From each sighting's key, finding and input, the keys of those whose text and input are restricted.

    An input is restricted if any finding that it causes is. So is the text of every crash on it, which may quote it.
    A sighting comes once for each way in which its input is known: by its content, or by the hash in its name.
    A key that is `withheld` for no reason in view restricts all its finding's, until that finding, or one with the
    same input, is `disclosed`.
    """

    def of_findings(findings: Container[str]) -> set[str]:
        return _with_same_inputs(sightings, {key for key, finding, _ in sightings if finding in findings})

    keys = of_findings(restricted)
    explained = keys | of_findings(disclosed)
    return keys | of_findings({finding for key, finding, _ in sightings if key in withheld and key not in explained})


def public_decision(decision: Decision) -> Decision:
    update: dict[str, str | None] = {"test": None, "reason": None}
    if decision.unreplayed:
        update["unreplayed"] = WITHHELD_REASON
    return decision.model_copy(update=update)


def public_part(file: FindingFile) -> FindingFile:
    """What a restricted finding's committed file may hold."""
    update = {key: FindingFile.model_fields[key].default for key in PRIVATE_KEYS}
    update["decision"] = tuple(map(public_decision, file.decision))
    return file.model_copy(update=update)


def rejoin(public: FindingFile, private: FindingFile | None) -> FindingFile:
    """The committed file has the last word on decisions. The private one adds back their text."""
    if not private:
        return public
    with_text = {public_decision(each): each for each in private.decision if each != public_decision(each)}
    update = {key: getattr(public, key) or getattr(private, key) for key in PRIVATE_KEYS}
    update["decision"] = tuple(with_text.get(decision, decision) for decision in public.decision)
    return public.model_copy(update=update)
