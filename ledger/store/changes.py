"""A set of files to write together."""

import json
from pathlib import Path

from ledger.model.decisions import FindingFile, Ruling
from ledger.model.evidence import Details, Evidence
from ledger.rules.restriction import public_part
from ledger.store import files, finding_file
from ledger.store.workspace import Workspace
from ledger.text import digest, slug

_RULING_FILES = {"accept": "accepted", "retire": "target", "restore": "target", "rename": "renamed"}


def _spelled(value: object) -> str:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n  " + ",\n  ".join(map(json.dumps, value)) + "\n ]"
    return json.dumps(value)


def encode(evidence: Evidence) -> bytes:
    """A line per key and per item of a list, so that a diff can be read."""
    data = {"format": evidence.format} | evidence.model_dump(mode="json", exclude_defaults=True)
    lines = [f' "{key}": {_spelled(value)}' for key, value in data.items()]
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def evidence_name(folder: str, stem: str, content: bytes) -> str:
    return f"evidence/{folder}/{stem}-{digest(content.decode(), size=8)}.json"


def ruling_path(workspace: Workspace, ruling: Ruling) -> Path:
    """A later ruling on the same subject replaces the earlier, except that each accepted level stays."""
    about = _RULING_FILES.get(ruling.action) or f"level-{ruling.date}"
    return workspace.findings / "decisions" / f"{about}-{slug(ruling.subject)}-{digest(ruling.subject, size=6)}.toml"


class Changes:
    """Files appear in the order in which they were added, so what refers to another file is added after it."""

    def __init__(self, workspace: Workspace, *, saved: bool = True) -> None:
        """Evidence that is not `saved` waits in the cache for the next sync."""
        self.workspace = workspace
        self.contents: dict[Path, bytes] = {}
        self.base = workspace.findings if saved else workspace.unsaved

    def _add_evidence(self, item: Evidence, base: Path) -> Path:
        content = encode(item)
        name = evidence_name(item.folder, item.stem(), content)
        path = base / name
        # The name says that the content is the same, even if git has since changed its line ends.
        if not path.exists() and not (self.workspace.findings / name).exists():
            self.contents[path] = content
        return path

    def evidence(self, *items: Evidence) -> list[Path]:
        return [self._add_evidence(item, self.base) for item in items]

    def crash(self, sighting: str, details: Details | None, data: bytes | None) -> None:
        """Text and inputs always wait in the cache, until safekeeping has seen whether they are restricted."""
        if data is not None:
            self.contents[self.workspace.unsaved / "inputs" / sighting] = data
        if details:
            self._add_evidence(details, self.workspace.unsaved)

    def _edit(self, path: Path, file: FindingFile, notes: str) -> None:
        old = self.contents.get(path)
        if old is None and path.exists():
            old = files.read_bytes(path)
        self.contents[path] = finding_file.update(old, file, notes)

    def finding(self, name: str, file: FindingFile, *, restricted: bool, notes: str = "") -> None:
        """`file` is the whole of it. A restricted finding's text goes to the private folder."""
        path = self.workspace.findings / f"{name}.md"
        if not restricted:
            self._edit(path, file, notes)
            return
        public = public_part(file)
        if public != file or notes:
            self._edit(self.workspace.private / path.name, file, notes)
        self._edit(path, public, "")

    def ruling(self, ruling: Ruling) -> None:
        import tomlkit  # Only commands that write need it.

        self.contents[ruling_path(self.workspace, ruling)] = tomlkit.dumps(
            ruling.model_dump(exclude_none=True)
        ).encode()

    def write(self) -> list[Path]:
        return self.workspace.write(self.contents)
