"""Finds the table in a data file: below any title, and on the right sheet."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sweep.io.cells import is_missing, is_numeric, key, text, which
from sweep.io.columnar import read_parquet, read_statistical
from sweep.io.delimited import read_delimited
from sweep.io.sheet import MOST_BYTES, Sheet
from sweep.io.textfile import read_bytes
from sweep.io.workbooks import read_workbook
from sweep.model.errors import InputError, brief, listing

# Each format, by how its files begin. Any other file is text.
_FORMATS = {
    rb"PK\x03\x04": "xlsx or ods",
    rb"\xd0\xcf\x11\xe0": "xls",
    rb"PAR1[\x00-\x1f]": "Parquet",
    rb"\$FL[23]": "SPSS",
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": "Stata",
    rb"\x00{12}\xc2\xea\x81\x60": "SAS",
    rb"HEADER RECORD\*{7}LIB": "SAS transport",
}
_PYREADSTAT = {"SPSS": "read_sav", "Stata": "read_dta", "SAS": "read_sas7bdat", "SAS transport": "read_xport"}


def read_table(path: Path, names: Sequence[str] = (), sheet: str | None = None) -> Sheet:
    """The table whose header has these column names, or with none given, the file's only table."""
    tables = [table for each in _sheets(path, names, sheet) if (table := _under_header(each, names)) is not None]
    found = [table for table in tables if set(map(key, names)) <= set(map(key, table.header))]
    if len(found) > 1:
        raise InputError(
            f"{listing([table.name for table in found])} could each be meant. Name one with the option sheet."
        )
    if not tables:
        raise InputError(
            f"{path}: there are no numbers in the file, or none in a form that can be read. "
            "Save it as CSV, a workbook, Parquet, or a file of SPSS, Stata or SAS."
        )
    table = (found or tables)[0]
    for name in names:
        table.find(name)
    return _without_row_names(table)


def _sheets(path: Path, names: Sequence[str], sheet: str | None) -> list[Sheet]:
    content = read_bytes(path, MOST_BYTES)
    kind = next((kind for start, kind in _FORMATS.items() if re.match(start, content)), "text")
    try:
        if kind == "text":
            return [read_delimited(path, content)]
        if kind == "Parquet":
            return [read_parquet(path, content, names)]
        if kind in _PYREADSTAT:
            return [read_statistical(_PYREADSTAT[kind], path, names)]
        return read_workbook(path, content, sheet)
    except InputError:
        raise
    except Exception as error:  # Each library has errors of its own, and lets its parsers' through.
        raise InputError(
            f"{path}: cannot read it as {kind} ({brief(str(error))}). Save it again with no password, or as CSV."
        ) from None


def _under_header(sheet: Sheet, names: Sequence[str]) -> Sheet | None:
    """Passes over titles and notes above the header, and over repeats of the header below it."""
    if sheet.typed:
        return sheet
    rows, wanted = range(len(sheet)), set(map(key, names))
    at = next((i for i in rows[:1000] if wanted and wanted <= set(map(key, sheet.row(i)))), None)
    if at is None:
        if (first := next((i for i in rows if any(map(is_numeric, sheet.row(i)))), None)) is None:
            return None
        at = first - 1
        while at >= 0 and all(map(is_missing, sheet.row(at))):
            at -= 1
        while at > 0 and _may_be_data(sheet, at):
            at -= 1
    elif at + 1 in rows and wanted <= set(map(key, sheet.row(at + 1))):
        at += 1  # That was a title with the column's name.
    if at < 0:
        whole = (all(text(cell).isdigit() for cell in sheet.row(i)) for i in rows)
        if not names and len(rows) > 3 and next(whole) and not any(whole):
            raise sheet.fault(0, "these numbers may be headers or data. Name the columns.")
        return replace(sheet, header=[f"column {i + 1}" for i in range(sheet.widths.max())])
    header, body = sheet.row(at), sheet[at + 1 :]
    if len(body) > 1 and any(text(cell).startswith('{"ImportId"') for cell in body.row(1)):
        body = body[2:]  # Qualtrics puts the questions and their codes under the header.
    repeats = body.widths == len(header)
    for i, title in enumerate(header):
        repeats[repeats] = body[repeats].column(i) == title
    remarks = which(lambda cell: isinstance(cell, str) and cell.startswith(("# ", "```")), body.column(0))
    remarks[remarks] = [not any(map(is_numeric, body.row(i))) for i in np.flatnonzero(remarks).tolist()]
    return replace(body[~repeats & ~remarks], header=list(map(text, header)))


def _may_be_data(sheet: Sheet, at: int) -> bool:
    """Whether a row of text could be a faulty first value under the header above it, and not the header."""
    cells, above = sheet.row(at), sheet.row(at - 1)
    if sheet.lines[at] != sheet.lines[at - 1] + 1 or len(cells) != len(above):
        return False
    odd = re.search(r"\d|^\W|^inf", text(cells[0]), re.IGNORECASE)
    return len(cells) > 1 or " " not in text(above[0]) or bool(odd)


def _without_row_names(table: Sheet) -> Sheet:
    """Drops the names that R and pandas put before each row. Any other cell with no header is refused."""
    width, firsts = len(table.header), table.column(0)
    if table.header[:1] == [""] and all(text(cell).isdigit() for cell in firsts) and len(set(firsts)) == len(table):
        table.cells[table.starts] = ""
        return table
    longer = table.widths > width
    if not (table.separator and longer.any()):
        return table
    # Between commas, a cell too many is more likely half of a decimal number.
    if table.separator != "," and (table.widths == width + 1).all() and len(set(firsts)) == len(table):
        return replace(table, starts=table.starts + 1, widths=table.widths - 1)
    row = int(longer.argmax())
    raise table.fault(
        row,
        f"it has {table.widths[row]} cells under {width} headers. "
        "Is a decimal comma read as a separator, or a header missing?",
    )
