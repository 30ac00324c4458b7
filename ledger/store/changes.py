"""A set of files to write together, and the one place that decides what may be committed. Rule 13."""

import json
from pathlib import Path

from ledger.model.base import RESTRICTED_KINDS
from ledger.model.decisions import PRIVATE_DECISION_KEYS, PRIVATE_KEYS, FindingFile, Ruling
from ledger.model.evidence import Details, Evidence, Fingerprint
from ledger.store import files, finding_file
from ledger.store.workspace import Workspace
from ledger.text import digest, slug


def encode(evidence: Evidence) -> bytes:
    """A line per key and per item of a list, so that a diff can be read."""
    data = {"format": evidence.format} | evidence.model_dump(mode="json", exclude_defaults=True)

    def spelled(value: object) -> str:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return "[\n  " + ",\n  ".join(map(json.dumps, value)) + "\n ]"
        return json.dumps(value)

    return ("{\n" + ",\n".join(f' "{key}": {spelled(value)}' for key, value in data.items()) + "\n}\n").encode()


def evidence_name(evidence: Evidence, content: bytes) -> str:
    return f"evidence/{evidence.folder}/{evidence.stem()}-{digest(content.decode(), size=8)}.json"


def public_part(file: FindingFile) -> FindingFile:
    bare = tuple(decision.model_copy(update=dict.fromkeys(PRIVATE_DECISION_KEYS)) for decision in file.decision)
    return file.model_copy(
        update={key: FindingFile.model_fields[key].default for key in PRIVATE_KEYS} | {"decision": bare}
    )


def rejoin(public: FindingFile, private: FindingFile | None) -> FindingFile:
    """The committed file has the last word on decisions. The private one adds back their text."""
    if not private:
        return public
    texts = dict(zip(public_part(private).decision, private.decision, strict=True))
    update = {key: getattr(public, key) or getattr(private, key) for key in PRIVATE_KEYS}
    return public.model_copy(
        update=update | {"decision": tuple(texts.get(decision, decision) for decision in public.decision)}
    )


class Changes:
    """Files appear in the order in which they were added, so what refers to another file is added after it."""

    def __init__(self, workspace: Workspace, *, saved: bool = True) -> None:
        self.workspace, self.contents = workspace, dict[Path, bytes]()
        self.base = workspace.findings if saved else workspace.unsaved

    def evidence(self, *items: Evidence, base: Path | None = None) -> list[Path]:
        paths = []
        for item in items:
            content = encode(item)
            name = evidence_name(item, content)
            paths.append((base or self.base) / name)
            # The name says that the content is the same, even if git has since changed its line ends.
            if not paths[-1].exists() and (base or not (self.workspace.findings / name).exists()):
                self.contents[paths[-1]] = content
        return paths

    def crash(self, seen: Fingerprint, details: Details | None, data: bytes | None, *, sensitive: bool = False) -> None:
        """A restricted kind always goes to the private folder.

        `publish` brings it out once that is known to be safe.
        """
        private = self.workspace.private if sensitive or seen.kind in RESTRICTED_KINDS else None
        if data is not None:
            self.contents[(private or self.base) / "inputs" / seen.key] = data
        if details:
            self.evidence(details, base=private)

    def _edit(self, path: Path, file: FindingFile, notes: str) -> None:
        old = self.contents.get(path) or (files.read_bytes(path) if path.exists() else None)
        self.contents[path] = finding_file.update(old, file, notes)

    def finding(self, name: str, file: FindingFile, *, restricted: bool, notes: str = "") -> None:
        path = self.workspace.findings / f"{name}.md"
        if restricted:
            public = public_part(file)
            if public != file or notes:
                self._edit(self.workspace.private / path.name, file, notes)
            # What a person typed into the committed file is theirs to keep there.
            typed = finding_file.parse(files.read_text(path), path.name)[0] if path.exists() else None
            if typed:
                kept = {key: getattr(typed, key) for key in PRIVATE_KEYS}
                public = public.model_copy(
                    update=kept | {"decision": typed.decision + public.decision[len(typed.decision) :]}
                )
            file, notes = public, ""
        self._edit(path, file, notes)

    def ruling(self, ruling: Ruling) -> None:
        import tomlkit  # Only commands that write need it.

        about = "accepted" if ruling.action == "accept" else "target"
        path = (
            self.workspace.findings
            / "decisions"
            / f"{about}-{slug(ruling.subject)}-{digest(ruling.subject, size=6)}.toml"
        )
        self.contents[path] = tomlkit.dumps(ruling.model_dump(exclude_none=True)).encode()

    def write(self) -> list[Path]:
        return self.workspace.write(self.contents)
