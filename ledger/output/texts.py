"""What may be said about each finding. Everything that shows a finding's text gets it from here."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sqlmodel import select

from ledger.model.decisions import FindingFile
from ledger.model.evidence import Details
from ledger.rules.family import Family
from ledger.rules.records import Finding, Sighting
from ledger.rules.restriction import public_part, rejoin
from ledger.store import attachments
from ledger.store.ledger import Ledger
from ledger.store.rows import DOCUMENT, FILE, among
from ledger.text import one_line

WITHHELD = "details are withheld until it is disclosed"


@dataclass(frozen=True, slots=True)
class Range:
    """Where a bug showed up. The fuzzer may have missed it before, so it can be older."""

    last_clean: str | None
    first_crash: str | None
    compare: str | None  # A link to the commits between the two.


class Texts:
    """It keeps what it has loaded, so make a new one after a change."""

    def __init__(self, ledger: Ledger, *, reveal: bool) -> None:
        """`reveal` is for a person's own terminal, and nowhere else."""
        self.ledger = ledger
        self.reveal = reveal
        self._families: dict[str, Family] = {}
        self._titles: dict[str, str] = {}  # By sighting.
        self._notes: dict[str, list[str]] = {}
        self._private: dict[str, list[FindingFile]] = {}

    def load(self, findings: Iterable[Finding]) -> None:
        """Saves a few queries for each finding. Call it before going through many."""
        names = [finding.id for finding in findings if finding.id not in self._families]
        if not names:
            return
        query = self.ledger.query
        families = query.families(names)
        self._families |= families
        keys = [sighting.key for family in families.values() for sighting in family.original.sightings]
        titles = select(DOCUMENT.key, DOCUMENT.body).where(DOCUMENT.kind == "crashes", among(DOCUMENT.key, keys))
        self._titles.update(query.connection.execute(titles.where(~DOCUMENT.sealed)).all())
        notes = select(FILE.finding, FILE.notes).where(among(FILE.finding, names), FILE.notes != "")
        if self.reveal:
            self._private |= query.files(among(FILE.finding, names), private=True)
        else:
            notes = notes.where(~FILE.is_private)
        for name, text in query.connection.execute(notes.order_by(FILE.path.desc())).all():
            self._notes.setdefault(name, []).append(text)

    def family(self, finding: Finding) -> Family:
        self.load([finding])
        return self._families[finding.id]

    def sightings(self, finding: Finding) -> list[Sighting]:
        """With those of its duplicates."""
        return self.family(finding).sightings

    def hidden(self, finding: Finding) -> bool:
        return finding.restricted and not self.reveal

    @cached_property
    def _restricted(self) -> set[str]:
        return self.ledger.query.restricted_sightings()

    def _showable(self, finding: Finding, *, public: bool) -> list[Sighting]:
        own = self.family(finding).original.sightings
        if public or not self.reveal:
            return [sighting for sighting in own if sighting.key not in self._restricted]
        return own

    def file(self, finding: Finding) -> FindingFile:
        file = self.family(finding).original.as_file()
        if self.hidden(finding):
            # Seeds reproduce it. They stay in its file, since the verdict needs them and must need no key.
            return public_part(file).model_copy(update={"seeds": ()})
        private = self._private.get(finding.id)
        return rejoin(file, private[0] if private else None)

    def title(self, finding: Finding, *, public: bool = False) -> str | None:
        """`public` gives what anyone may see, even on a person's own terminal."""
        if self.hidden(finding) or (public and finding.restricted):
            return None
        logged = (self._titles.get(sighting.key) for sighting in self._showable(finding, public=public))
        title = self.file(finding).title or next(filter(None, logged), None)
        return one_line(title) if title else None

    def headline(self, finding: Finding) -> str:
        if title := self.title(finding):
            return title
        if finding.restricted:
            return f"{finding.kind}; {WITHHELD}"
        return finding.kind

    def notes(self, finding: Finding) -> str | None:
        self.load([finding])
        if self.hidden(finding):
            return None
        return "\n\n".join(dict.fromkeys(self._notes.get(finding.id, ()))) or None

    def example(self, finding: Finding) -> Sighting | None:
        """The sighting to show: the one that brought it back, or else the first with an input."""

        def rank(sighting: Sighting) -> tuple[bool, bool, bool]:
            return not sighting.input, sighting.key not in self._titles, sighting.key != finding.comeback

        return min(self._showable(finding, public=False), key=rank, default=None)

    def details(self, finding: Finding) -> Details | None:
        example = self.example(finding)
        return attachments.details(self.ledger, example.key) if example else None

    def input(self, finding: Finding) -> Path | None:
        example = self.example(finding)
        return attachments.input_paths(self.ledger, [example.key]).get(example.key) if example else None

    def reproduce(self, finding: Finding, path: str) -> str | None:
        from ledger.logs.engines import replay_template  # `status` has no use for the readers.

        example = self.example(finding)
        if not example:
            return None
        details = self.details(finding)
        template = self.ledger.settings.commands.repro or replay_template(details.engine if details else "")
        return template.replace("{input}", shlex.quote(path)).replace("{target}", shlex.quote(example.target))

    @cached_property
    def web(self) -> str:
        """The repository's address, as its runs give it. Empty with no GitHub."""
        for run in reversed(self.ledger.assess().records.runs):
            if run.event != "log":
                return run.url.partition("/actions/runs/")[0]
        return ""

    def range(self, finding: Finding) -> Range:
        first = next((sighting for sighting in self.sightings(finding) if sighting.commit), None)
        if not first:
            return Range(None, None, None)
        last_clean = self.ledger.query.last_clean_commit(first)
        if self.web and last_clean and last_clean != first.commit:
            return Range(last_clean, first.commit, f"{self.web}/compare/{last_clean}...{first.commit}")
        return Range(last_clean, first.commit, None)
