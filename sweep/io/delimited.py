"""Text files whose cells are parted by commas, semicolons, tabs, bars or spaces."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sweep.io.cells import is_numeric, text
from sweep.io.sheet import Sheet
from sweep.io.textfile import decode
from sweep.model.errors import InputError

_SAMPLE = 200  # Lines that the dialect is judged on.
_CELL, _PADDING = re.compile(r'"[^"]*"|\S+'), re.compile("^ |  ")


def read_delimited(path: Path, content: bytes) -> Sheet:
    whole = decode(content).replace("\0", "")  # Exports of fixed width pad with it.
    separator = _separator([line for line in whole[:50_000].splitlines() if line.strip()][:_SAMPLE])
    sheet = Sheet.of(str(path), _records(path, whole, separator), separator=separator)
    _check_quotes(sheet)
    if separator == " ":
        _check_blanks(sheet, re.split(r"\r\n?|\n", whole))
    return sheet


def _separator(lines: list[str]) -> str:
    from clevercsv import Detector

    # A comma may be a decimal mark, which a detector of dialects does not expect.
    beside_others = any(all(mark in line for line in lines if "," in line) for mark in ";\t")
    dialect = Detector().detect("\n".join(lines), delimiters=";\t|" + "," * (not beside_others) + " ")
    separator = (dialect.delimiter if dialect else ",") or ","
    return ";" if _is_one_column(lines, separator) else separator


def _is_one_column(lines: list[str], separator: str) -> bool:
    """Whether lines such as 1,5 are one number each, because they or their header lack the separator."""
    numbers = [i for i, line in enumerate(lines) if is_numeric(line.strip())]
    if not numbers or 2 * len(numbers) < len(lines) - numbers[0]:
        return False
    header = lines[max(numbers[0] - 1, 0)]
    return separator not in header or not any(separator in lines[i].strip() for i in numbers)


def _records(path: Path, whole: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, with the line on which it starts."""
    reader, line = csv.reader(io.StringIO(whole, newline=""), delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, row {line}: {error}. Is a quotation mark left open?") from None


def _check_blanks(sheet: Sheet, lines: list[str]) -> None:
    """Refuses a blank before a row's last cell, since spaces cannot mark it and the later cells would move left."""

    def line(row: int) -> str:
        return lines[sheet.lines[row] - 1].rstrip()

    def is_data(row: int) -> bool:
        return any(map(is_numeric, sheet.row(row))) and not line(row).startswith("#")

    data = list(filter(is_data, range(len(sheet))[:_SAMPLE]))
    width = max(np.flatnonzero(np.bincount(sheet.widths[data]) > 1), default=0)  # A title can be wider, but is alone.
    full = [line(row) for row in data if sheet.widths[row] == width]
    aligned, reach = any(map(_PADDING.search, full)), np.zeros(width, int)
    for one in full:
        for column, cell in zip(range(width), _CELL.finditer(one), strict=False):
            reach[column] = max(reach[column], cell.end())
    start = next((row for row in data if sheet.widths[row] == width), 0)
    while start - 1 in data:  # Up to the header. Above it there are only titles.
        start -= 1
    for row in np.flatnonzero(sheet.widths < width).tolist():
        if row >= start and _PADDING.search(line(row)) and is_data(row):
            *_, last = _CELL.finditer(line(row))
            if not aligned or last.start() >= reach[sheet.widths[row] - 1]:
                raise sheet.fault(row, "a cell is blank, and spaces do not show which. Write NA in it.")


def _check_quotes(sheet: Sheet) -> None:
    """Refuses a quoted cell that has swallowed rows: its later lines have numbers where the data do."""
    numeric = {i for row in range(len(sheet))[:_SAMPLE] for i, cell in enumerate(sheet.row(row)) if is_numeric(cell)}
    for row in np.flatnonzero(np.diff(sheet.lines, append=0) != 1).tolist():  # The rows that may span several lines.
        for line in (line for cell in sheet.row(row) for line in text(cell).splitlines()[1:]):
            parts = enumerate(line.split(sheet.separator))
            if any(is_numeric(part.strip(' "')) and i in (numeric or [i]) for i, part in parts):
                raise sheet.fault(
                    row, "a quotation mark is left open, and takes in the rows below. Close it or remove it."
                )
