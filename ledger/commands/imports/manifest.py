"""A JSON list of triaged causes of differences."""

import json
import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ledger.commands.imports.rounds import seed_text
from ledger.commands.imports.table import column
from ledger.commands.result import CommandResult, commit
from ledger.errors import LedgerError
from ledger.model.base import RESTRICTED_KINDS, AnyCase, Kind, Texts
from ledger.model.decisions import Decision, FindingFile
from ledger.store import files
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger
from ledger.store.parsing import complaint, line_of, refuse_conflicts
from ledger.text import digest, plural, printable, slug

_REASONS = {
    "upstream": "the reference program is at fault",
    "wontfix": "so triaged",
    "reopen": "a later manifest withdrew its verdict",
}


def _listed(value: object) -> list[object]:
    if isinstance(value, str):
        return [word for word in re.split(r"[,;\s]+", value) if word]
    return value if isinstance(value, list) else [value]


def _seeds(value: object) -> list[str]:
    return list(map(seed_text, _listed(value)))


class Cause(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="allow", str_strip_whitespace=True, coerce_numbers_to_str=True)
    slug: Annotated[str, Field(min_length=1)]
    title: Annotated[str, Field(min_length=1)]
    kind: Annotated[Kind, AnyCase] = "difference"
    engine: Annotated[Texts, BeforeValidator(_listed)] = ()
    labels: Texts = ()
    severity: str | None = None
    seeds: Annotated[list[str], BeforeValidator(_seeds)] = []
    case_count: int | None = None
    upstream_c: bool = False
    close_as_wontfix: bool = False
    body: str = ""


def _entries(text: str, path: Path) -> Iterator[tuple[int, object]]:
    """Each entry with the line on which it starts."""
    try:
        if not isinstance(json.loads(text), list):
            raise LedgerError(
                f"{path}, line 1: a manifest is a JSON list of causes. For a round's results, add --round NAME."
            )
    except json.JSONDecodeError as error:
        raise LedgerError(
            f"{path}, line {error.lineno}: not valid JSON ({error.msg}). Correct it; nothing was imported."
        ) from None
    except (ValueError, RecursionError):
        raise LedgerError(
            f"{path}, line 1: nested too deeply, or a number is too long. Correct it; nothing was imported."
        ) from None
    at, line, start = text.index("[") + 1, 1, 0
    while (found := re.compile(r"[^\s,]").search(text, at)) and found[0] != "]":
        line, start = line + line_of(text[start : found.start()], found.start()) - 1, found.start()
        entry, at = json.JSONDecoder().raw_decode(text, start)
        yield line, entry


def read_causes(path: Path) -> list[Cause]:
    text, causes = re.sub(r"\r\n?", "\n", files.read_text(path)), dict[str, Cause]()
    refuse_conflicts(text, path)
    for line, entry in _entries(text, path):
        try:
            spelled = (
                {column(key): value for key, value in entry.items() if value not in (None, "")}
                if isinstance(entry, dict)
                else entry
            )
            cause = Cause.model_validate(spelled)
        except ValidationError as error:
            raise LedgerError(
                f"{path}, line {line}: {complaint(error)[1]}. Correct that cause; nothing was imported."
            ) from None
        if causes.setdefault(cause.slug, cause) != cause:
            raise LedgerError(f"{path}, line {line}: the slug {cause.slug!r} is used twice. Give each cause its own.")
    return list(causes.values())


def _decisions(cause: Cause, file: FindingFile, today: date) -> list[Decision]:
    """A manifest may change its own verdict, never a person's."""
    action = "upstream" if cause.upstream_c else "wontfix" if cause.close_as_wontfix else "reopen"
    last = file.decision[-1] if file.decision else None
    if action == (last.action if last else "reopen") or (last and last.reason not in _REASONS.values()):
        return []
    return [Decision.model_validate({"action": action, "date": today, "reason": _REASONS[action]})]


def import_manifest(ledger: Ledger, path: Path) -> CommandResult:
    causes, standing = read_causes(path), ledger.standing()
    changes, did, today = Changes(ledger.workspace), CommandResult(), ledger.workspace.today
    by_signature = {file.signature: name for name, file in standing.records.files.items()}
    taken = {*standing.findings, "readme"}
    for cause in causes:
        signature, plain = digest("manifest", cause.slug), slug(cause.slug, 80)
        name = by_signature.get(signature) or (f"{plain}-{signature[:6]}" if plain in taken else plain)
        known = standing.findings.get(name)
        # Whatever people have since decided or rewritten stands.
        file = (
            ledger.whole_file(known)
            if known
            else FindingFile(
                kind=cause.kind,
                targets=cause.engine or ("all",),
                found=today,
                signature=signature,
                title=cause.title,
                severity=cause.severity,
                labels=cause.labels,
            )
        )
        restricted = known.restricted if known else cause.kind in RESTRICTED_KINDS and not standing.records.private
        file = file.model_copy(
            update={"seeds": tuple(dict.fromkeys((*file.seeds, *(() if restricted else cause.seeds))))}
        )
        file = file.model_copy(update={"decision": (*file.decision, *_decisions(cause, file, today))})
        notes = [
            printable(re.sub(r"\r\n?", "\n", cause.body)),
            f"Seen in {plural(cause.case_count, 'case')} when it was triaged." if cause.case_count else "",
        ]
        notes += [printable(f"{key}: {value}") for key, value in (cause.model_extra or {}).items()]
        notes += [f"Seeds: {', '.join(cause.seeds)}"] if restricted and cause.seeds else []
        changes.finding(name, file, restricted=restricted, notes="" if known else "\n\n".join(filter(None, notes)))
        taken.add(name)
        did.findings.append(name)
    commit(ledger, changes, did)
    return did
