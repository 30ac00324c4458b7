"""Text to models, with errors that give the file, the line and the remedy."""

import difflib
import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from ledger.errors import LedgerError
from ledger.model.base import FORMAT

M = TypeVar("M", bound=BaseModel)
_CONFLICT = re.compile(r"^(<{7}|>{7})( .*)?\r?$", re.MULTILINE)


def line_of(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def refuse_conflicts(text: str, name: object) -> None:
    if ("<<<<<<<" in text or ">>>>>>>" in text) and (found := _CONFLICT.search(text)):
        raise LedgerError(
            f"{name}, line {line_of(text, found.start())}: merge-conflict markers. Resolve the conflict first."
        )


def _refuse_newer(data: object, name: object) -> None:
    version = data.get("format") if isinstance(data, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise LedgerError(
            f"{name} has format {version}, and this fuzz-ledger reads format {FORMAT}. Upgrade fuzz-ledger."
        )


def _models(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _models(inner)


def _keys(model: type[BaseModel], table: str = "") -> Iterator[tuple[str, str]]:
    """Every key that may appear anywhere, with its table."""
    for key, field in model.model_fields.items():
        yield key, table
        for inner in _models(field.annotation):
            yield from _keys(inner, f"{table}.{key}".lstrip("."))


class _UnknownKey(Exception):
    pass


def _spelled(data: Any, model: type[BaseModel], table: str = "") -> Any:
    """Keys in the models' spelling: letter case and hyphens make no difference."""
    if isinstance(data, list):
        return [_spelled(item, model, table) for item in data]
    if not isinstance(data, dict):
        return data
    result = {}
    for typed, value in data.items():
        key = typed.lower().replace("-", "_")
        if key not in model.model_fields or key in result:
            raise _UnknownKey(typed, table, key in result)
        annotation, inside = model.model_fields[key].annotation, f"{table}.{key}".lstrip(".")
        if isinstance(value, dict | list) and (inner := next(_models(annotation), None)):
            if isinstance(value, dict) and str in get_args(annotation):
                value = {name: _spelled(item, inner, inside) for name, item in value.items()}
            else:
                # [fuzzer] for [[fuzzer]] can only mean a list of one.
                value = _spelled(
                    [value] if isinstance(value, dict) and ... in get_args(annotation) else value, inner, inside
                )
        result[key] = value
    return result


def _unknown_key(model: type[BaseModel], typed: str, table: str, repeated: bool) -> str:
    if repeated:
        return f"{typed} is set twice. Keep one"
    key, known = typed.lower().replace("-", "_"), list(_keys(model))
    here = [name for name, where in known if where == table]
    if elsewhere := [where for name, where in known if name == key]:
        place = f"in [{elsewhere[0]}]" if elsewhere[0] else "above the first [table]"
        return f"{typed} is in the wrong place. Move it {place.replace('in [', 'into [')}"
    if close := difflib.get_close_matches(key, here, 1) or difflib.get_close_matches(
        key, [name for name, _ in known], 1
    ):
        return f"unknown key {typed}. Did you mean {close[0]}? Correct or remove it"
    return f"unknown key {typed}. The keys here are {', '.join(here)}"


def _where(text: str, name: object, path: tuple[int | str, ...]) -> str:
    """The line of the innermost key on the path that can be found."""
    offset = found_at = 0
    for part, following in zip(path, [*path[1:], None], strict=False):
        if isinstance(part, str):
            key = re.escape(part).replace("_", "[-_]")
            for index, found in enumerate(
                re.compile(rf"(?im)^[^#\n]*?(?<![\w-])[\"']?{key}[\"']?\s*[=.\]]").finditer(text, offset)
            ):
                offset = found_at = found.start()
                if not isinstance(following, int) or index == following or "[[" not in found[0]:
                    break
    return f"{name}, line {line_of(text, found_at)}"


def complaint(error: ValidationError) -> tuple[tuple[int | str, ...], str]:
    first = error.errors()[0]
    keys = ".".join(part for part in first["loc"] if isinstance(part, str))
    message = "it is missing" if first["type"] == "missing" else first["msg"].removeprefix("Value error, ")
    return first["loc"], f"{keys}: {message}" if keys else message


def parse_toml(text: str, model: type[M], name: object) -> M:
    if not (text := re.sub(r"\r\n?", "\n", text)).strip():
        # Read as all defaults, settings that were cut to nothing would drop every criterion.
        raise LedgerError(f"{name}, line 1: the TOML is empty. Restore it from git.")
    refuse_conflicts(text, name)
    try:
        data = tomllib.loads(text)
        _refuse_newer(data, name)
        return model.model_validate(_spelled(data, model))
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"at line (\d+)", str(error))
        cause = (
            "curly quotes; use straight ones"
            if re.search("=\\s*\\[?[\u201c\u2018]", text)
            else str(error).partition(" (at ")[0]
        )
        raise LedgerError(
            f"{name}, line {line[1] if line else line_of(text, len(text.rstrip()))}: not valid TOML: {cause}. "
            "Correct that line."
        ) from None
    except _UnknownKey as unknown:
        typed, table, repeated = unknown.args
        path = (*filter(None, table.split(".")), typed)
        raise LedgerError(f"{_where(text, name, path)}: {_unknown_key(model, typed, table, repeated)}.") from None
    except ValidationError as error:
        path, message = complaint(error)
        raise LedgerError(f"{_where(text, name, path)}: {message}. Correct it and try again.") from None
    except (RecursionError, ValueError):
        raise LedgerError(f"{name}: nested too deeply, or a number is too long. Restore the file from git.") from None


def parse_evidence(text: str, model: type[M], name: object) -> M:
    try:
        return model.model_validate_json(text)
    except ValidationError as error:
        refuse_conflicts(text, name)
        if error.errors()[0]["type"] != "json_invalid":
            _refuse_newer(json.loads(text), name)
        raise LedgerError(
            f"{name}: {complaint(error)[1]}. Evidence is not meant to be edited: "
            "restore the file from git, or delete it and sync."
        ) from None
