"""Finds a crash's input among a run's artifacts."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ledger.logs.engines import crash_input_kind
from ledger.model.base import Kind
from ledger.sources.github.archives import Member
from ledger.sources.github.artifacts import Artifacts, sounds_like_bulk, sounds_telling
from ledger.sources.github.shapes import Artifact
from ledger.store.files import MAX_INPUT_BYTES

_OLD_INPUTS = re.compile(r"(?i)(^|/)[^/]*(corpus|corpora|seeds|regressions?|queue|resources)/")
_NEW_INPUTS = re.compile(r"(?i)(^|/)(artifacts|crashes|crashers|findings|hangs)/")


@dataclass(frozen=True, slots=True)
class Input:
    data: bytes
    artifact: Artifact


def mentions(path: str, word: str) -> bool:
    return bool(re.search(rf"(?i)(?<![^\W_]){re.escape(word)}(?![^\W_])", path))


def lies_among_old_inputs(member: Member) -> bool:
    return bool(_OLD_INPUTS.search(member.path))


def kind_of_new_input(artifact: Artifact, member: Member) -> Kind | None:
    """If it is named as an engine names a crash's input, and does not lie among inputs that are kept from before."""
    if member.size > MAX_INPUT_BYTES or member.is_archive:
        return None
    if lies_among_old_inputs(member):
        return None
    # An artifact that is called a corpus may hold the engine's folder of crashes too.
    if sounds_like_bulk(artifact) and not _NEW_INPUTS.search(member.path):
        return None
    return crash_input_kind(member.path)


def _comparable(name: str) -> str:
    """Uploads refuse characters such as the colons in AFL's and honggfuzz's file names, so scripts replace them."""
    return re.sub(r"[\W_]", "", name)


def _candidates(artifacts: Artifacts, target: str) -> Iterator[tuple[Artifact, Member]]:
    """The likeliest first, so that the rest need not be downloaded."""

    def unlikeliness(artifact: Artifact) -> tuple[bool, bool, bool]:
        return sounds_like_bulk(artifact), target not in artifact.name, not sounds_telling(artifact)

    for artifact in sorted(artifacts.listed, key=unlikeliness):
        for member in artifacts.members(artifact):
            if member.size <= MAX_INPUT_BYTES:
                yield artifact, member


def named_input(artifacts: Artifacts, name: str, target: str) -> Input | None:
    """By the name in the log or, for a file that a script renamed, by the hash in that name."""
    wanted = _comparable(name)
    for artifact, member in _candidates(artifacts, target):
        if _comparable(member.name) == wanted:
            return Input(artifacts.content(artifact, member), artifact)
    if not re.search(r"-[0-9a-f]{40}$", name):
        return None
    for artifact, member in _candidates(artifacts, target):
        data = artifacts.content(artifact, member)
        if name.endswith(hashlib.sha1(data, usedforsecurity=False).hexdigest()):
            return Input(data, artifact)
    return None


def unnamed_input(artifacts: Artifacts, kind: Kind, target: str, *, alone: bool) -> Input | None:
    """By where the engine saves such inputs. Unless one target `alone` crashed, the path must also name the target."""
    wanted = kind if kind in ("timeout", "oom", "leak") else "crash"
    for artifact, member in _candidates(artifacts, target):
        is_targets = alone or mentions(f"{artifact.name}/{member.path}", target)
        if is_targets and kind_of_new_input(artifact, member) == wanted:
            return Input(artifacts.content(artifact, member), artifact)
    return None
