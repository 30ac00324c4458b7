"""One bug is one finding with many sightings. Rules 4 and 8."""

from collections import defaultdict
from collections.abc import Container, Iterable
from datetime import date

from ledger.model.evidence import Fingerprint
from ledger.rules.history import CLEAN, Sighting
from ledger.rules.records import Records
from ledger.text import slug


def new_id(target: str, signature: str, taken: Container[str]) -> str:
    names = (f"{slug(target)}-{signature[:size]}" for size in (6, 8, 12))
    return next((name for name in names if name not in taken), f"{slug(target)}-{signature}-2")


class Index:
    """Finds the finding that a crash belongs to.

    A crash matches one with its own signature, or one that shows the same place with more or less detail: a timeout
    caught deeper inside the same loop, or the same warning with and without a stack.
    """

    def __init__(self) -> None:
        self.exact: dict[str, str] = {}
        self.under: dict[str, str] = {}

    def add(self, finding: str, signature: str, under: Iterable[str]) -> None:
        self.exact.setdefault(signature, finding)
        for wider in under:
            self.under.setdefault(wider, finding)

    def find(self, crash: Fingerprint | Sighting) -> str | None:
        for signature in (crash.signature, *crash.alternatives):
            if signature in self.exact:
                return self.exact[signature]
        return self.under.get(crash.signature)


def sightings(records: Records) -> list[Sighting]:
    every = {sighting.key: sighting for sighting in records.history.sightings}
    for local in records.sightings:
        every[local.crash.key] = sighting = Sighting.of(local.crash, local.date, local.target, local.commit)
        sighting.source, sighting.finding, sighting.order = local.source, local.finding, "~"
    return sorted(every.values(), key=lambda sighting: (sighting.date, sighting.order, sighting.target, sighting.key))


def _clean_between(records: Records, name: str, start: date, end: date) -> bool:
    target = records.history.targets.get(name)
    if not target:
        return False
    return CLEAN in target.marks[max((start - target.first).days + 1, 0) : max((end - target.first).days, 0)]


def group(records: Records) -> tuple[dict[str, list[Sighting]], Index]:
    """Sightings by finding, oldest first. The result depends on the evidence alone, not on when it arrived."""
    every, index = sightings(records), Index()
    by_key = {sighting.key: sighting for sighting in every}
    first_with = {sighting.signature: sighting for sighting in reversed(every)}
    groups: dict[str, list[Sighting]] = defaultdict(list, {name: [] for name in sorted(records.files)})
    split = {key: name for name, file in sorted(records.files.items()) for key in file.sightings}
    # Ids that people or pages already use come first, so they stay put whatever turns up later.
    pins = [(name, file.signature) for name, file in sorted(records.files.items()) if file.signature]
    pins += sorted(
        (alias.finding, by_key[alias.sighting].signature) for alias in records.aliases if alias.sighting in by_key
    )
    for name, signature in pins:
        index.add(name, signature, first_with[signature].alternatives if signature in first_with else ())
    taken = {*groups, *(name for name, _ in pins)}
    episodes: dict[str, tuple[str, date]] = {}
    for sighting in every:
        if sighting.key in split:
            groups[split[sighting.key]].append(sighting)
            continue
        found = sighting.finding or index.find(sighting)
        if sighting.kind == "unexplained" and not found and (episode := episodes.get(sighting.target)):
            found = None if _clean_between(records, sighting.target, episode[1], sighting.date) else episode[0]
        found = found or new_id(sighting.target, sighting.signature, taken)
        if sighting.kind == "unexplained" and sighting.source == "ci":
            episodes[sighting.target] = found, sighting.date
        taken.add(found)
        groups[found].append(sighting)
        index.add(found, sighting.signature, sighting.alternatives)
    return groups, index
