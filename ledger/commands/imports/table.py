"""Reads a table as scripts and spreadsheets save it: any separator, letter case, title lines and blank rows."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from ledger.errors import LedgerError
from ledger.store import files
from ledger.store.parsing import refuse_conflicts

Row = tuple[int, dict[str, str]]


def column(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def _rows(text: str, separator: str, path: Path) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=separator != "\t")
    try:
        return [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise LedgerError(f"{path}, line {reader.line_num}: {error}. Correct that line.") from None


def read_table(path: Path, required: Sequence[str]) -> list[Row]:
    """Each row by column, with its line number. The header is the row that names most of the required columns."""
    text = files.decode(files.read_bytes(path, 4 << 20), path)
    refuse_conflicts(text, path)

    def named(row: tuple[int, list[str]]) -> int:
        return len(set(map(column, row[1])) & set(required))

    rows = max(
        (_rows(text, separator, path) for separator in "\t,;|"), key=lambda rows: max(map(named, rows[:50]), default=0)
    )
    line, cells = max(rows[:50], key=named, default=(1, []))
    header = list(map(column, cells))
    for name in required:
        if header.count(name) != 1:
            raise LedgerError(
                f"{path}, line {line}: the header has {'no' if name not in header else 'more than one'} column "
                f"{name}. It needs one each of: {', '.join(required)}."
            )
    width = max(header.index(name) for name in required) + 1
    table = []
    for number, row in rows:
        if (
            number <= line
            or not any(row)
            or list(map(column, row)) == header
            or (row[0].startswith("#") and not any(row[1:]))
        ):
            continue
        if len(row) < width or any(row[len(header) :]):
            raise LedgerError(
                f"{path}, line {number}: {len(row)} cells under a header of {len(header)}. Correct or remove that line."
            )
        table.append((number, dict(zip(header, row, strict=False))))
    return table
