"""A run's artifacts, downloaded at most once each and only when something in them is wanted."""

import re
from contextlib import ExitStack
from functools import partial

from ledger.errors import CannotTell
from ledger.sources.github.archives import CORRUPT, Member, rewound, with_inner_members, zip_members
from ledger.sources.github.client import Client, Refused, TooLarge
from ledger.sources.github.shapes import Artifact, shaped

MAX_ARTIFACT_BYTES = 512 << 20
MAX_BULK_BYTES = 16 << 20
_BULK = re.compile(r"(?i)corp(us|ora)|coverage|cifuzz-build|^(build|bin)\b")
_TELLING = re.compile(r"(?i)crash|artifact|fail|finding|log|output|repro")
_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")


def sounds_telling(artifact: Artifact) -> bool:
    return bool(_TELLING.search(artifact.name))


def sounds_like_bulk(artifact: Artifact) -> bool:
    """A corpus, a build or a coverage report, by its name."""
    return bool(_BULK.search(artifact.name)) and not sounds_telling(artifact)


def _worth_downloading(artifact: Artifact) -> bool:
    if artifact.expired:
        return False
    if sounds_like_bulk(artifact):
        return artifact.size_in_bytes <= MAX_BULK_BYTES
    return artifact.size_in_bytes <= MAX_ARTIFACT_BYTES


class Artifacts(ExitStack):
    def __init__(self, client: Client, run: int) -> None:
        super().__init__()
        self.client = client
        self.run = run
        self.withheld = False  # One was listed, but could not be had yet.
        self._members: dict[int, list[Member]] = {}
        self._listed: list[Artifact] | None = None

    @property
    def listed(self) -> list[Artifact]:
        # Not a cached_property: on Python 3.11 that holds one lock for all instances, and runs are read side by side.
        if self._listed is None:
            self._listed = self._list()
        return self._listed

    def _list(self) -> list[Artifact]:
        try:
            items, _ = self.client.listing(f"/actions/runs/{self.run}/artifacts", "artifacts")
        except Refused as error:
            if error.status not in (404, 410):
                raise
            return []
        every = sorted((shaped(Artifact, item) for item in items), key=lambda artifact: (artifact.name, artifact.id))
        return [artifact for artifact in every if _worth_downloading(artifact)]

    def members(self, artifact: Artifact) -> list[Member]:
        if artifact.id not in self._members:
            self._members[artifact.id] = with_inner_members(self._download(artifact), self)
        return self._members[artifact.id]

    def content(self, artifact: Artifact, member: Member) -> bytes:
        try:
            return member.open().read()
        except CORRUPT:
            raise self.damaged(artifact) from None

    def damaged(self, artifact: Artifact) -> CannotTell:
        return CannotTell(f"Artifact {artifact.name} of run {self.run} arrived damaged. Try again later.")

    def _download(self, artifact: Artifact) -> list[Member]:
        try:
            file = self.enter_context(self.client.download(f"/actions/artifacts/{artifact.id}/zip", MAX_ARTIFACT_BYTES))
        except TooLarge:
            return []
        except Refused as error:
            if error.status not in (404, 410):
                raise
            if error.status == 404:
                self.withheld = True
            return []
        # An upload may skip the archive, and is then served as the file itself.
        if file.read(4) not in _ZIP_STARTS:
            return [Member(artifact.name, file.seek(0, 2), partial(rewound, file))]
        try:
            return zip_members(file, self)
        except CORRUPT:
            raise self.damaged(artifact) from None
