"""findings/ID.md: TOML front matter between +++ lines, then free notes."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ledger.errors import LedgerError
from ledger.model.base import FORMAT
from ledger.model.decisions import Decision, FindingFile
from ledger.store.parsing import model_spelling, parse_toml, refuse_conflicts

if TYPE_CHECKING:
    from tomlkit import TOMLDocument

_LAYOUT = re.compile(r"(\s*\+\+\+[ \t]*\n)(.*?)^(\+\+\+[ \t]*(?:\n|\Z))", re.DOTALL | re.MULTILINE)
_EMPTY = f"+++\nformat = {FORMAT}\n+++\n"
_ALWAYS_WRITTEN = ("format", "kind")


@dataclass(frozen=True, slots=True)
class _Parts:
    opening: str
    front: str
    closing: str
    notes: str


def _split(text: str, name: str) -> _Parts:
    text = re.sub(r"\r\n?", "\n", text)
    refuse_conflicts(text, name)
    found = _LAYOUT.match(text)
    if not found:
        raise LedgerError(
            f"{name}, line 1: a finding's file starts with TOML between two lines of +++. "
            "Restore them, or move the file out of findings/ if it is not a finding."
        )
    return _Parts(found[1], found[2], found[3], text[found.end() :])


def parse(text: str, name: str) -> tuple[FindingFile, str]:
    """The front matter and the notes."""
    parts = _split(text, name)
    # The blank lines keep line numbers in messages true.
    padding = "\n" * parts.opening.count("\n")
    return parse_toml(padding + parts.front, FindingFile, name), parts.notes.strip()


def _as_toml(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(value)
    return value


def _in_the_present_format(file: FindingFile, before: FindingFile | None) -> FindingFile:
    """What was decided under format 1 is still known as such afterwards."""
    update: dict[str, int] = {"format": FORMAT}
    if before and before.format == 1 and any(decision.names_a_fix for decision in before.decision):
        update["format_1_decisions"] = max(len(before.decision), file.format_1_decisions)
    return file.model_copy(update=update)


def _set_keys(document: "TOMLDocument", file: FindingFile, before: FindingFile | None) -> None:
    typed = {model_spelling(key): key for key in document}
    for key, value in file:
        if key == "decision" or (before and getattr(before, key) == value):
            continue
        if value == FindingFile.model_fields[key].default and key not in _ALWAYS_WRITTEN:
            document.pop(typed.get(key, key), None)
        else:
            document[typed.get(key, key)] = _as_toml(value)


def _with_decisions(document: "TOMLDocument", decisions: Sequence[Decision], before: Sequence[Decision]) -> str:
    """Those that stand in the file already stay as they were typed."""
    import tomlkit

    key = next((key for key in document if model_spelling(key) == "decision"), "decision")
    kept = len(before)
    if decisions[:kept] != before or not isinstance(document.get(key), tomlkit.items.AoT):
        kept = 0
        document.pop(key, None)
    front = tomlkit.dumps(document).rstrip("\n") + "\n"
    for decision in decisions[kept:]:
        table = {name: _as_toml(value) for name, value in decision.model_dump(exclude_defaults=True).items()}
        front += f"\n[[{key}]]\n{tomlkit.dumps(table)}"
    return front


def _with_notes(old: str, further: str) -> str:
    further = further.strip()
    if further in old:
        return old
    if old and not old.endswith("\n"):
        old += "\n"
    return f"{old}\n{further}\n"


def update(old: bytes | None, file: FindingFile, notes: str = "") -> bytes:
    """The file with this front matter and any further notes. People's comments, notes and line ends stay."""
    import tomlkit  # Only commands that write need it.

    text = _EMPTY
    before = None
    if old:
        text = old.decode("utf-8-sig")
        before, _ = parse(text, "")
    parts = _split(text, "")
    file = _in_the_present_format(file, before)
    document = tomlkit.parse(parts.front)
    _set_keys(document, file, before)
    front = _with_decisions(document, file.decision, before.decision if before else ())
    result = parts.opening + front + parts.closing.rstrip("\n") + "\n" + _with_notes(parts.notes, notes)
    if parse(result, "the new finding file")[0] != file:
        raise LedgerError("This change cannot be written to the finding's file as it is laid out. Make it by hand.")
    if "\r\n" in text:
        result = result.replace("\n", "\r\n")
    if old and old.startswith(codecs.BOM_UTF8):
        return codecs.BOM_UTF8 + result.encode()
    return result.encode()


def afresh(before: FindingFile, file: FindingFile) -> bytes:
    """The file with this front matter, and none of the comments or notes that it had."""
    return update(None, _in_the_present_format(file, before))
