"""A run's artifacts, downloaded at most once each and only when something in them is wanted."""

import hashlib
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from typing import IO

from ledger.errors import CannotTell
from ledger.sources.github.archives import CORRUPT, members
from ledger.sources.github.client import Client, Refused, TooLarge
from ledger.sources.github.shapes import Artifact, shaped
from ledger.store.files import MAX_INPUT_BYTES

MAX_ARTIFACT_BYTES = 512 << 20
_BULK = re.compile(r"corp(us|ora)|coverage|cifuzz-build|^(build|bin)\b")
_TELLING = re.compile(r"crash|artifact|fail|finding|log|output")
_SAVED_AS = {
    "timeout": r"(^|/)(hangs/id|timeout-)",
    "oom": r"(^|/)oom-",
    "crash": r"(^|/)(crashes/id|crash-|crashers/[0-9a-f]+$)|^id.0",
}
_NOTES = (".summary", ".txt", ".log")


def mentions(path: str, word: str) -> bool:
    return bool(re.search(rf"(?i)(?<![^\W_]){re.escape(word)}(?![^\W_])", path))


@dataclass(frozen=True, slots=True)
class Member:
    path: str
    size: int
    open: Callable[[], IO[bytes]]

    @property
    def name(self) -> str:
        return re.split(r"[/\\]", self.path)[-1]


def _comparable(name: str) -> str:
    """Uploads refuse characters such as the colons in AFL's and honggfuzz's file names, so scripts replace them."""
    return re.sub(r"[\W_]", "", name)


class Artifacts(ExitStack):
    def __init__(self, client: Client, run: int) -> None:
        super().__init__()
        self.client, self.run, self._members = client, run, dict[int, list[Member]]()
        self.withheld = False  # One was listed, but could not be had yet.

    @cached_property
    def listed(self) -> list[Artifact]:
        try:
            items = self.client.listing(f"/actions/runs/{self.run}/artifacts", "artifacts")[0]
        except Refused as error:
            if error.status not in (404, 410):
                raise
            return []
        every = sorted((shaped(Artifact, item) for item in items), key=lambda artifact: (artifact.name, artifact.id))
        return [
            each
            for each in every
            if not each.expired
            and each.size_in_bytes <= MAX_ARTIFACT_BYTES
            and (_TELLING.search(each.name.lower()) or not _BULK.search(each.name.lower()))
        ]

    def _download(self, artifact: Artifact) -> list[Member]:
        try:
            file = self.enter_context(self.client.download(f"/actions/artifacts/{artifact.id}/zip", MAX_ARTIFACT_BYTES))
        except TooLarge:
            return []
        except Refused as error:
            if error.status not in (404, 410):
                raise
            self.withheld |= error.status == 404
            return []
        if file.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
            # An upload may skip the archive, and is then served as the file itself.
            def rewound() -> IO[bytes]:
                file.seek(0)
                return file

            return [Member(artifact.name, file.seek(0, 2), rewound)]
        try:
            archive = self.enter_context(zipfile.ZipFile(file))
        except CORRUPT:
            raise self.damaged(artifact) from None
        return [Member(member.filename, member.file_size, partial(archive.open, member)) for member in members(archive)]

    def damaged(self, artifact: Artifact) -> CannotTell:
        return CannotTell(f"Artifact {artifact.name} of run {self.run} arrived damaged. Try again later.")

    def members(self, artifact: Artifact) -> list[Member]:
        if artifact.id not in self._members:
            self._members[artifact.id] = self._download(artifact)
        return self._members[artifact.id]

    def _candidates(self, target: str) -> Iterator[tuple[Artifact, Member]]:
        for artifact in sorted(
            self.listed, key=lambda each: (target not in each.name, not _TELLING.search(each.name.lower()))
        ):
            yield from ((artifact, member) for member in self.members(artifact) if member.size <= MAX_INPUT_BYTES)

    def _read(self, artifact: Artifact, member: Member) -> bytes:
        try:
            return member.open().read()
        except CORRUPT:
            raise self.damaged(artifact) from None

    def named_input(self, name: str, target: str) -> tuple[bytes, Artifact] | None:
        """By the name in the log or, for a file that a script renamed, by the hash in that name."""
        for artifact, member in self._candidates(target):
            if _comparable(member.name) == _comparable(name):
                return self._read(artifact, member), artifact
        for artifact, member in self._candidates(target) if re.search(r"-[0-9a-f]{40}$", name) else ():
            if name.endswith(hashlib.sha1(content := self._read(artifact, member)).hexdigest()):
                return content, artifact
        return None

    def unnamed_input(self, kind: str, target: str, *, alone: bool) -> tuple[bytes, Artifact] | None:
        """By where the engine saves such inputs. Unless only one target crashed, the path must also name the target."""
        for artifact, member in self._candidates(target):
            ours = alone or mentions(f"{artifact.name}/{member.path}", target)
            if (
                ours
                and re.search(_SAVED_AS.get(kind, _SAVED_AS["crash"]), member.path)
                and not member.name.endswith(_NOTES)
            ):
                return self._read(artifact, member), artifact
        return None
