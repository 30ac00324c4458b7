"""A manifest: a JSON list of the triaged causes of differences."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ledger.errors import LedgerError
from ledger.model.base import AnyCase, Kind, Texts
from ledger.sources.files.rounds import seed_text
from ledger.sources.files.table import key_of
from ledger.store.parsing import complaint, refuse_conflicts

_NEXT_ENTRY = re.compile(r"[^\s,]")


def _listed(value: object) -> list[object]:
    """A list may be written as one value, or as "1, 2"."""
    if isinstance(value, list):
        return value
    if isinstance(value, str):
        return re.findall(r"[^,;\s]+", value)
    return [value]


def _seeds(value: object) -> list[str]:
    return [seed_text(seed) for seed in _listed(value)]


class TriagedCause(BaseModel):
    # Keys that we do not know are kept, and go into the finding's notes.
    model_config = ConfigDict(defer_build=True, extra="allow", str_strip_whitespace=True, coerce_numbers_to_str=True)

    slug: Annotated[str, Field(min_length=1)]  # The same in every manifest that has this cause.
    title: Annotated[str, Field(min_length=1)]
    kind: Annotated[Kind, AnyCase] = "difference"
    engine: Annotated[Texts, BeforeValidator(_listed)] = ()  # None named: every engine.
    labels: Texts = ()
    severity: str | None = None
    seeds: Annotated[list[str], BeforeValidator(_seeds)] = []
    case_count: int | None = None
    upstream_c: bool = False  # The reference program is at fault.
    close_as_wontfix: bool = False
    body: str = ""

    @property
    def waiver(self) -> Literal["upstream", "wontfix"] | None:
        if self.upstream_c:
            return "upstream"
        if self.close_as_wontfix:
            return "wontfix"
        return None


def read_manifest(text: str, name: str) -> list[TriagedCause]:
    text = re.sub(r"\r\n?", "\n", text)
    refuse_conflicts(text, name)
    _refuse_all_but_a_list(text, name)
    causes: dict[str, TriagedCause] = {}
    for line, entry in _entries(text):
        try:
            cause = TriagedCause.model_validate(_respelt(entry))
        except ValidationError as error:
            _, problem = complaint(error)
            raise LedgerError(f"{name}, line {line}: {problem}. Correct that cause; nothing was imported.") from None
        if causes.setdefault(cause.slug, cause) != cause:
            raise LedgerError(f"{name}, line {line}: the slug {cause.slug!r} is used twice. Give each cause its own.")
    return list(causes.values())


def _refuse_all_but_a_list(text: str, name: str) -> None:
    remedy = "Correct it; nothing was imported."
    try:
        whole = json.loads(text)
    except json.JSONDecodeError as error:
        raise LedgerError(f"{name}, line {error.lineno}: not valid JSON ({error.msg}). {remedy}") from None
    except (ValueError, RecursionError):
        raise LedgerError(f"{name}, line 1: nested too deeply, or a number is too long. {remedy}") from None
    if not isinstance(whole, list):
        raise LedgerError(
            f"{name}, line 1: a manifest is a JSON list of causes. For a round's results, add --round NAME."
        )


def _entries(text: str) -> Iterator[tuple[int, object]]:
    """Each entry of a valid JSON list, with the line on which it starts, which `json.loads` does not tell."""
    decoder = json.JSONDecoder()
    line = 1
    start = 0
    end = text.index("[") + 1
    while (found := _NEXT_ENTRY.search(text, end)) and found[0] != "]":
        line += text.count("\n", start, found.start())
        start = found.start()
        entry, end = decoder.raw_decode(text, start)
        yield line, entry


def _respelt(entry: object) -> object:
    """Keys in our spelling. An empty value is the same as none."""
    if not isinstance(entry, dict):
        return entry
    return {key_of(key): value for key, value in entry.items() if value not in (None, "")}
