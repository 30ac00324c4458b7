"""The words that people write about a restricted finding: in clear in the private folder, and sealed in git.

Unlike evidence they are edited, perhaps by several people. Each edit is sealed under a new name and replaces the
versions that it was made from. Versions made side by side are joined when they are opened.
"""

from collections import defaultdict
from pathlib import Path

from ledger.model.decisions import FindingFile
from ledger.rules.restriction import PRIVATE_KEYS, public_decision, public_part, rejoin
from ledger.store import files, finding_file
from ledger.store.documents import Document
from ledger.store.rows import DOCUMENT
from ledger.store.vault import Vault
from ledger.text import blob_id


def _parse(content: bytes, name: str) -> tuple[FindingFile, str]:
    return finding_file.parse(files.decode(content, name), name)


def _joined(ours: bytes | None, theirs: bytes, name: str) -> bytes:
    """Nothing that either says is lost, but where both have a title, theirs holds."""
    if ours is None:
        return theirs
    file, _ = _parse(ours, name)
    other, notes = _parse(theirs, name)
    update = {key: getattr(other, key) or getattr(file, key) for key in PRIVATE_KEYS}
    further = [each for each in other.decision if each != public_decision(each) and each not in file.decision]
    update["decision"] = (*file.decision, *further)
    return finding_file.update(ours, file.model_copy(update=update), notes)


class PrivateNotes:
    def __init__(self, vault: Vault, finding: str) -> None:
        self.vault = vault
        self.ledger = vault.ledger
        self.workspace = vault.ledger.workspace
        self.finding = finding
        self.name = f"{finding}.md"
        self.committed = self.workspace.findings / self.name
        self.path = self.workspace.private / self.name
        # The blob ids of the versions that the private file has taken in, or has itself been.
        self._seen_path = self.workspace.private / ".seen" / finding

    def _read(self, path: Path) -> bytes | None:
        if path.exists():
            return files.read_bytes(path)
        return None

    def _seen(self) -> set[str]:
        if not self.path.exists():
            return set()
        return set((self._read(self._seen_path) or b"").decode().split())

    def _remember(self, blobs: set[str]) -> dict[Path, bytes]:
        return {self._seen_path: "\n".join(sorted(self._seen() | blobs)).encode()}

    def _versions(self) -> dict[str, list[Document]]:
        versions = defaultdict(list)
        in_git = (DOCUMENT.kind == "finding", DOCUMENT.key == self.finding, DOCUMENT.sealed, DOCUMENT.place == "saved")
        for document in self.ledger.query.documents(*in_git):
            versions[document.blob].append(document)
        return dict(versions)

    def _remove(self, versions: dict[str, list[Document]], blobs: set[str]) -> None:
        stale = [document for blob in blobs & versions.keys() for document in versions[blob]]
        self.workspace.remove(self.ledger.folders.location(document.path) for document in stale)

    def open(self) -> None:
        """Brings into the private file what others have sealed. Raises CannotOpen, having changed nothing."""
        versions = self._versions()
        seen = self._seen()
        unseen = sorted(versions.keys() - seen)
        if not unseen:
            return
        content = self._read(self.path)
        is_unedited = content is None or blob_id(content) in seen
        for blob in unseen:
            content = _joined(content, self.vault.open(versions[blob]), self.name)
        if content is not None:
            taken_in = set(unseen)
            if is_unedited:
                # Opening is no edit, so it seals nothing again.
                taken_in.add(blob_id(content))
            self.workspace.write({self.path: content, **self._remember(taken_in)})

    def withdraw(self) -> bool:
        """Moves any text out of the committed file, and says whether there was some."""
        content = self._read(self.committed)
        if content is None:
            return False
        file, notes = _parse(content, self.name)
        if file == public_part(file) and not notes:
            return False
        private = _joined(self._read(self.path), content, self.name)
        self.workspace.write({self.path: private, self.committed: finding_file.afresh(file, public_part(file))})
        return True

    def seal(self, *, again: bool = False) -> list[Path]:
        """Seals the private file if it has been edited or, with `again`, if the recipients have changed."""
        content = self._read(self.path)
        if content is None:
            return []
        versions = self._versions()
        seen = self._seen()
        blob = blob_id(content)
        is_sealed = blob in versions or (blob in seen and bool(versions))
        copies = [document for own in versions.values() for document in own]
        if is_sealed and (not again or all(map(self.vault.is_sealed_to_all, copies))):
            return []
        written = self.workspace.write(
            {**self.vault.sealed("finding", self.finding, content), **self._remember({blob})}
        )
        self._remove(versions, seen | {blob})
        return written

    def publish(self) -> list[Path]:
        """Puts the text back into the committed file. What could not be opened stays sealed."""
        content = self._read(self.path)
        public = self._read(self.committed)
        if content is None or public is None:
            return []
        private, notes = _parse(content, self.name)
        whole = rejoin(_parse(public, self.name)[0], private)
        written = self.workspace.write({self.committed: finding_file.update(public, whole, notes)})
        self._remove(self._versions(), self._seen() | {blob_id(content)})
        self.workspace.remove([self.path, self._seen_path])
        return written
