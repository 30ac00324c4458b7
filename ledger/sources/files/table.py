"""A table as scripts and spreadsheets save it: any separator, letter case, title lines and blank rows."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ledger.errors import LedgerError
from ledger.store.parsing import refuse_conflicts

_SEPARATORS = "\t,;|"
_MOST_TITLE_LINES = 50


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[str, str]  # By `key_of` the column's name.


@dataclass(frozen=True, slots=True)
class _Line:
    number: int
    cells: list[str]

    @property
    def keys(self) -> list[str]:
        return [key_of(cell) for cell in self.cells]

    @property
    def is_blank_or_comment(self) -> bool:
        first = "".join(self.cells[:1])
        return not any(self.cells[1:]) and (not first or first.startswith("#"))


def key_of(name: str) -> str:
    """One spelling for "Exit Code", "exit-code" and "exit_code"."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def read_table(text: str, name: str, required: Sequence[str]) -> list[Row]:
    refuse_conflicts(text, name)
    header, body = _header_and_body(text, name, required)
    keys = header.keys
    for key in required:
        if keys.count(key) != 1:
            how_many = "more than one" if key in keys else "no"
            raise LedgerError(
                f"{name}, line {header.number}: the header has {how_many} column {key}. "
                f"It needs one each of: {', '.join(required)}."
            )
    least_cells = max(keys.index(key) for key in required) + 1
    rows = []
    for line in body:
        # Tables that were joined with `cat` repeat their header.
        if line.is_blank_or_comment or line.keys == keys:
            continue
        if len(line.cells) < least_cells or any(line.cells[len(keys) :]):
            raise LedgerError(
                f"{name}, line {line.number}: {len(line.cells)} cells under a header of {len(keys)}. "
                "Correct or remove that line."
            )
        rows.append(Row(line.number, dict(zip(keys, line.cells, strict=False))))
    return rows


def _header_and_body(text: str, name: str, required: Sequence[str]) -> tuple[_Line, list[_Line]]:
    """The header is the line that, under some separator, names most of the required columns."""
    header = _Line(1, [])
    body: list[_Line] = []
    most_named = 0
    for separator in _SEPARATORS:
        lines = _split(text, name, separator)
        for index, line in enumerate(lines[:_MOST_TITLE_LINES]):
            named = len(set(line.keys).intersection(required))
            if named > most_named:
                header = line
                body = lines[index + 1 :]
                most_named = named
    return header, body


def _split(text: str, name: str, separator: str) -> list[_Line]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=separator != "\t")
    try:
        return [_Line(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise LedgerError(f"{name}, line {reader.line_num}: {error}. Correct that line.") from None
