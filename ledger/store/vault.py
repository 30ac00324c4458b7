"""Seals files with age, and opens them. The stock `age` program opens them too."""

import secrets
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from ledger.errors import LedgerError
from ledger.store import files
from ledger.store.documents import SEALED_KINDS, SEALED_NAME, Document
from ledger.store.ledger import Ledger
from ledger.text import blob_id, digest, one_line, some

_FOLDERS = {kind: folder for folder, kind in SEALED_KINDS.items()}
_ATTRIBUTES = b"# git must not change the line ends in these.\n*.age binary\n"


class CannotOpen(LedgerError):
    """There is no key on this machine that fits, or the file is damaged."""


def _owner(key: str) -> str:
    """An SSH key is best known by the comment after it."""
    words = key.split(maxsplit=2)
    return one_line(words[2] if len(words) == 3 else key, 70)


class Vault:
    """pyrage is imported only once there is something to seal or open."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.folder = ledger.workspace.findings / "sealed"
        self.recipients = ledger.settings.recipients
        self._recipients_digest = digest(*sorted(self.recipients), size=6)

    @cached_property
    def _public_keys(self) -> list[Any]:
        from ledger.store import keys

        return keys.recipients(self.recipients)

    @cached_property
    def _identities(self) -> list[Any]:
        from ledger.store import keys

        return keys.identities()

    def is_sealed_to_all(self, document: Document) -> bool:
        name = SEALED_NAME.fullmatch(document.name)
        return bool(name and name["recipients"] == self._recipients_digest)

    def _who_can_open(self, document: Document) -> str:
        owners = some(list(map(_owner, self.recipients))) or "none"
        if self.is_sealed_to_all(document):
            return f"whoever holds the key of {owners} can open it"
        return f"it was sealed before the recipients became {owners}, and opens for those listed at that time"

    def sealed(self, kind: str, key: str, content: bytes) -> dict[Path, bytes]:
        """The files to write."""
        import pyrage

        name = f"{key}.{blob_id(content)}.{self._recipients_digest}-{secrets.token_hex(3)}.age"
        sealed = pyrage.encrypt(content, self._public_keys)
        return {self.folder / ".gitattributes": _ATTRIBUTES, self.folder / _FOLDERS[kind] / name: sealed}

    def _open_one(self, document: Document) -> bytes:
        import pyrage

        from ledger.store.keys import KEY_VARIABLE, key_file

        path = self.ledger.folders.location(document.path)
        shown = self.ledger.workspace.name(path)
        if not self._identities:
            raise CannotOpen(
                f"{shown} is sealed, and there is no key at {key_file()}: {self._who_can_open(document)}. "
                f"If your key is elsewhere, set {KEY_VARIABLE}."
            )
        try:
            content: bytes = pyrage.decrypt(files.read_bytes(path), self._identities)
        except (pyrage.DecryptError, OSError) as error:
            raise CannotOpen(
                f"{shown} could not be opened ({one_line(str(error), 80)}). Either it is damaged, and must be restored "
                f"from git, or the key on this machine does not fit: {self._who_can_open(document)}."
            ) from None
        if blob_id(content) != document.blob:
            raise CannotOpen(f"{shown} is damaged: it does not hold what its name says. Restore it from git.")
        return content

    def open(self, copies: Sequence[Document]) -> bytes:
        """Any one of these copies of one file. Two clones may each have sealed it."""
        for document in copies[:-1]:
            try:
                return self._open_one(document)
            except CannotOpen:
                continue
        return self._open_one(copies[-1])
