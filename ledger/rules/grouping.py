"""One bug is one finding with many sightings. Rules 4 and 8."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from ledger.model.evidence import Alias, Fingerprint, traits_conflict
from ledger.rules.records import Mark, Sighting, Target
from ledger.text import digest, slug


class Pin(NamedTuple):
    """What a finding's file says about which sightings are its own."""

    finding: str
    signature: str | None
    sightings: tuple[str, ...]
    traits: tuple[str, ...] = ()


def new_id(target: str, signature: str, taken: Container[str], traits: Sequence[str] = ()) -> str:
    if traits and f"{slug(target)}-{signature[:6]}" in taken:
        # A second bug with this signature.
        signature = digest(signature, *traits)
    for size in (6, 8, 12):
        name = f"{slug(target)}-{signature[:size]}"
        if name not in taken:
            return name
    return f"{slug(target)}-{signature}-2"


# The findings with one signature, oldest first, each with the traits that its sightings have shown.
_Claims = dict[str, tuple[str, ...]]


def _claim(claims: _Claims, finding: str, traits: tuple[str, ...]) -> None:
    known = claims.setdefault(finding, traits)
    if known != traits and not traits_conflict(known, traits):
        claims[finding] = tuple(dict.fromkeys((*known, *traits)))


def _best_claim(claims: _Claims, traits: tuple[str, ...]) -> str | None:
    """Of the findings that the traits do not rule out, the first that shares the most."""
    possible = [name for name, known in claims.items() if known == traits or not traits_conflict(known, traits)]
    if len(possible) == 1:
        return possible[0]
    return max(possible, key=lambda name: len(set(claims[name]).intersection(traits)), default=None)


class Index:
    """Finds the finding that a crash belongs to.

    A crash matches one with its own signature, or one that shows the same place with more or less detail: a timeout
    caught deeper inside the same loop, or the same warning with and without a stack. It never matches one from which
    it differs in a trait.
    """

    def __init__(self) -> None:
        self._by_signature: dict[str, _Claims] = {}
        self._by_alternative: dict[str, _Claims] = {}

    def add(self, finding: str, signature: str, alternatives: Iterable[str] = (), traits: tuple[str, ...] = ()) -> None:
        _claim(self._by_signature.setdefault(signature, {}), finding, traits)
        for alternative in alternatives:
            _claim(self._by_alternative.setdefault(alternative, {}), finding, traits)

    def find(self, crash: Fingerprint | Sighting) -> str | None:
        for signature in (crash.former_signature, crash.signature, *crash.alternatives):
            claims = self._by_signature.get(signature or "")
            if claims and (finding := _best_claim(claims, crash.traits)):
                return finding
        return _best_claim(self._by_alternative.get(crash.signature, {}), crash.traits)


@dataclass(frozen=True, slots=True)
class Grouping:
    findings: dict[str, str]  # By the sighting's key.
    index: Index


def in_order(sightings: Iterable[Sighting]) -> list[Sighting]:
    return sorted(sightings, key=lambda sighting: (sighting.date, sighting.order, sighting.logged_as, sighting.key))


def _first_signature(sighting: Sighting) -> str:
    """The one that stored findings know it by."""
    return sighting.former_signature or sighting.signature


def _pinned(sightings: Sequence[Sighting], pins: Sequence[Pin], aliases: Iterable[Alias]) -> tuple[Index, set[str]]:
    """Ids that people or pages already use come first, so they stay put whatever turns up later."""
    by_key = {sighting.key: sighting for sighting in sightings}
    first_with = {_first_signature(sighting): sighting for sighting in reversed(sightings)}
    claims = [(pin.finding, pin.signature, pin.traits) for pin in pins if pin.signature]
    for finding, key in sorted((alias.finding, alias.sighting) for alias in aliases if alias.sighting in by_key):
        claims.append((finding, _first_signature(by_key[key]), by_key[key].traits))
    index = Index()
    for finding, signature, traits in claims:
        index.add(finding, signature, traits=traits)
    for finding, signature, traits in claims:
        if first := first_with.get(signature):
            index.add(finding, first.signature, first.alternatives, traits)
    return index, {pin.finding for pin in pins} | {finding for finding, _, _ in claims}


def _was_clean_between(target: Target | None, start: date, end: date) -> bool:
    if not target:
        return False
    after_start = max((start - target.first).days + 1, 0)
    before_end = max((end - target.first).days, 0)
    return Mark.CLEAN in target.marks[after_start:before_end]


def group(
    sightings: Iterable[Sighting], pins: Sequence[Pin], aliases: Iterable[Alias], targets: Mapping[str, Target]
) -> Grouping:
    """The result depends on the evidence alone, not on when it arrived."""
    ordered = in_order(sightings)
    index, taken = _pinned(ordered, pins, aliases)
    split_off = {key: pin.finding for pin in pins for key in pin.sightings}
    findings: dict[str, str] = {}
    last_unexplained: dict[str, Sighting] = {}
    for sighting in ordered:
        if sighting.key in split_off:
            findings[sighting.key] = split_off[sighting.key]
            continue
        finding = sighting.recorded_for or index.find(sighting)
        if sighting.kind == "unexplained" and sighting.source == "ci":
            # Rule 4: one per target until its next clean night.
            last = last_unexplained.get(sighting.target)
            if last and not finding and not _was_clean_between(targets.get(sighting.target), last.date, sighting.date):
                finding = findings[last.key]
            last_unexplained[sighting.target] = sighting
        finding = finding or new_id(sighting.logged_as, _first_signature(sighting), taken, sighting.traits)
        taken.add(finding)
        findings[sighting.key] = finding
        index.add(finding, sighting.signature, sighting.alternatives, sighting.traits)
        if sighting.former_signature:
            index.add(finding, sighting.former_signature, traits=sighting.traits)
    return Grouping(findings, index)


def originals(duplicate_of: Mapping[str, str], findings: Container[str]) -> dict[str, str]:
    """The finding at the end of each chain of duplicates.

    A duplicate of something missing, or of itself, is left out and so stays open: it must not vanish.
    """
    found = {}
    for name in duplicate_of:
        chain = [name]
        while (following := duplicate_of.get(chain[-1])) and following in findings and following not in chain:
            chain.append(following)
        leads_in_a_circle = duplicate_of.get(chain[-1]) in chain
        if len(chain) > 1 and not leads_in_a_circle:
            found[name] = chain[-1]
    return found
