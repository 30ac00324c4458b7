"""findings/ID.md: TOML front matter between +++ lines, then free notes."""

import re
from dataclasses import dataclass
from typing import Any

from ledger.errors import LedgerError
from ledger.model.decisions import FindingFile
from ledger.store.parsing import parse_toml, refuse_conflicts

_LAYOUT = re.compile(r"(\s*\+\+\+[ \t]*\n)(.*?)^(\+\+\+[ \t]*(?:\n|\Z))", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Parts:
    opening: str
    front: str
    closing: str
    notes: str


def _split(text: str, name: str) -> Parts:
    text = re.sub(r"\r\n?", "\n", text)
    refuse_conflicts(text, name)
    if not (found := _LAYOUT.match(text)):
        raise LedgerError(
            f"{name}, line 1: a finding's file starts with TOML between two lines of +++. "
            "Restore them, or move the file out of findings/ if it is not a finding."
        )
    return Parts(found[1], found[2], found[3], text[found.end() :])


def parse(text: str, name: str) -> tuple[FindingFile, str]:
    parts = _split(text, name)
    # The blank lines keep line numbers in messages true.
    return parse_toml("\n" * parts.opening.count("\n") + parts.front, FindingFile, name), parts.notes.strip()


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value


def update(old: bytes | None, file: FindingFile, notes: str = "") -> bytes:
    """The file with this front matter and any further notes. People's comments, notes and line ends stay."""
    import tomlkit  # Only commands that write need it.

    text = old.decode("utf-8-sig") if old else "+++\nformat = 1\n+++\n"
    parts, before = _split(text, ""), parse(text, "")[0] if old else None
    document, decisions = tomlkit.parse(parts.front), tomlkit.aot()
    spelled = {key.lower().replace("-", "_"): key for key in document}
    for key, value in file:
        default = FindingFile.model_fields[key].default
        if key == "decision" or (getattr(before, key) == value if before else value == default and key != "kind"):
            continue
        if value == default and key != "kind":
            document.pop(spelled.get(key, key), None)
        else:
            document[spelled.get(key, key)] = _plain(value)
    kept = len(before.decision) if before and file.decision[: len(before.decision)] == before.decision else 0
    key = spelled.get("decision", "decision")
    if not isinstance(document.get(key), type(decisions)) or not kept:
        kept = 0
        document.pop(key, None)
    front = tomlkit.dumps(document).rstrip("\n") + "\n"
    for decision in file.decision[kept:]:
        table = {name: _plain(value) for name, value in decision.model_dump(exclude_defaults=True).items()}
        front += f"\n[[{key}]]\n{tomlkit.dumps(table)}"
    added = f"\n{notes.strip()}\n" if notes.strip() and notes.strip() not in parts.notes else ""
    body = parts.notes + ("\n" if added and parts.notes and not parts.notes.endswith("\n") else "") + added
    result = parts.opening + front + parts.closing.rstrip("\n") + "\n" + body
    if parse(result, "the new finding file")[0] != file:
        raise LedgerError("This change cannot be written to the finding's file as it is laid out. Make it by hand.")
    bom = "\ufeff" if old and old.startswith(b"\xef\xbb\xbf") else ""
    return (bom + result.replace("\n", "\r\n" if "\r\n" in text else "\n")).encode()
