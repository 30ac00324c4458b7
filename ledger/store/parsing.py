"""Text to models, with errors that give the file, the line and the remedy."""

import difflib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar, get_args

import tomli
from pydantic import BaseModel, ValidationError

from ledger.errors import LedgerError
from ledger.model.base import FORMAT

M = TypeVar("M", bound=BaseModel)
KeyPath = tuple[int | str, ...]
_CONFLICT = re.compile(r"^(<{7}|>{7})( .*)?\r?$", re.MULTILINE)


def line_of(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def refuse_conflicts(text: str, name: object) -> None:
    if "<<<<<<<" not in text and ">>>>>>>" not in text:
        return
    if found := _CONFLICT.search(text):
        line = line_of(text, found.start())
        raise LedgerError(f"{name}, line {line}: merge-conflict markers. Resolve the conflict first.")


def _refuse_newer(data: object, name: object) -> None:
    if not isinstance(data, dict):
        return
    version = data.get("format")
    if isinstance(version, int) and version > FORMAT:
        raise LedgerError(
            f"{name} has format {version}, and this fuzz-ledger reads up to format {FORMAT}. Upgrade fuzz-ledger."
        )


def model_spelling(key: str) -> str:
    """Letter case and hyphens make no difference."""
    return key.lower().replace("-", "_")


def _models(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _models(inner)


@cache  # Thousands of files ask the same few times each.
def _inner_models(model: type[BaseModel]) -> dict[str, type[BaseModel] | None]:
    """By key, the model of its table or tables, if it has any."""
    return {key: next(_models(field.annotation), None) for key, field in model.model_fields.items()}


def _keys(model: type[BaseModel], table: str = "") -> Iterator[tuple[str, str]]:
    """Every key that may appear anywhere, with its table."""
    for key, field in model.model_fields.items():
        yield key, table
        for inner in _models(field.annotation):
            yield from _keys(inner, f"{table}.{key}".lstrip("."))


@dataclass
class _BadKey(Exception):
    typed: str
    table: str
    is_repeated: bool


def _respelled_tables(value: Any, annotation: Any, inner: type[BaseModel], table: str) -> Any:
    if isinstance(value, dict) and str in get_args(annotation):
        # These keys are the user's own names, as of targets.
        return {name: _respelled(item, inner, table) for name, item in value.items()}
    if isinstance(value, dict) and ... in get_args(annotation):
        # [fuzzer] for [[fuzzer]] can only mean a list of one.
        value = [value]
    return _respelled(value, inner, table)


def _respelled(data: Any, model: type[BaseModel], table: str = "") -> Any:
    if isinstance(data, list):
        return [_respelled(item, model, table) for item in data]
    if not isinstance(data, dict):
        return data
    inner_models = _inner_models(model)
    result = {}
    for typed, value in data.items():
        key = model_spelling(typed)
        if key not in inner_models or key in result:
            raise _BadKey(typed, table, is_repeated=key in result)
        if inner := inner_models[key]:
            value = _respelled_tables(value, model.model_fields[key].annotation, inner, f"{table}.{key}".lstrip("."))
        result[key] = value
    return result


def _about_key(model: type[BaseModel], bad: _BadKey) -> str:
    if bad.is_repeated:
        return f"{bad.typed} is set twice. Keep one"
    key = model_spelling(bad.typed)
    known = list(_keys(model))
    for name, table in known:
        if name == key and table:
            return f"{bad.typed} is in the wrong place. Move it into [{table}]"
        if name == key:
            return f"{bad.typed} is in the wrong place. Move it above the first [table]"
    here = [name for name, table in known if table == bad.table]
    for names in (here, [name for name, _ in known]):
        if close := difflib.get_close_matches(key, names, 1):
            return f"unknown key {bad.typed}. Did you mean {close[0]}? Correct or remove it"
    return f"unknown key {bad.typed}. The keys here are {', '.join(here)}"


def _where(text: str, name: object, path: KeyPath) -> str:
    """The line of the innermost key on the path that can be found."""
    offset = 0
    for part, following in zip(path, [*path[1:], None], strict=False):
        if not isinstance(part, str):
            continue
        key = re.escape(part).replace("_", "[-_]")
        pattern = re.compile(rf"(?im)^[^#\n]*?(?<![\w-])[\"']?{key}[\"']?\s*[=.\]]")
        for index, found in enumerate(pattern.finditer(text, offset)):
            offset = found.start()
            is_an_earlier_table = isinstance(following, int) and index != following and "[[" in found[0]
            if not is_an_earlier_table:
                break
    return f"{name}, line {line_of(text, offset)}"


def complaint(error: ValidationError) -> tuple[KeyPath, str]:
    first = error.errors()[0]
    message = first["msg"].removeprefix("Value error, ")
    if first["type"] == "missing":
        message = "it is missing"
    if keys := ".".join(part for part in first["loc"] if isinstance(part, str)):
        message = f"{keys}: {message}"
    return first["loc"], message


def _not_toml(text: str, name: object, error: tomli.TOMLDecodeError) -> LedgerError:
    line = line_of(text, len(text.rstrip()))
    if found := re.search(r"at line (\d+)", str(error)):
        line = int(found[1])
    cause = str(error).partition(" (at ")[0]
    if re.search("=\\s*\\[?[\u201c\u2018]", text):
        cause = "curly quotes; use straight ones"
    return LedgerError(f"{name}, line {line}: not valid TOML: {cause}. Correct that line.")


def parse_toml(text: str, model: type[M], name: object) -> M:
    text = re.sub(r"\r\n?", "\n", text)
    if not text.strip():
        # Read as all defaults, settings that were cut to nothing would drop every criterion.
        raise LedgerError(f"{name}, line 1: the TOML is empty. Restore it from git.")
    refuse_conflicts(text, name)
    try:
        data = tomli.loads(text)
        _refuse_newer(data, name)
        return model.model_validate(_respelled(data, model))
    except tomli.TOMLDecodeError as error:
        raise _not_toml(text, name, error) from None
    except _BadKey as bad:
        path = (*filter(None, bad.table.split(".")), bad.typed)
        raise LedgerError(f"{_where(text, name, path)}: {_about_key(model, bad)}.") from None
    except ValidationError as error:
        where, message = complaint(error)
        raise LedgerError(f"{_where(text, name, where)}: {message}. Correct it and try again.") from None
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
