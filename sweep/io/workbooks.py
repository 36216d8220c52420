"""Workbooks in xlsx, xls and ods. Calamine reads the values; hidden rows and formulas are looked up beside it."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any
from xml.etree import ElementTree

from sweep.io.cells import Unusable, key, text
from sweep.io.sheet import Sheet, check_size, check_unpacked, letters
from sweep.model.errors import InputError, unknown

_HIDDEN = "is in a hidden row. Show the row to count it, or delete the row"
_UNCOMPUTED = "is a formula with no saved result. Open the workbook in a spreadsheet program and save it again"
_SUMMARY = "summarises its column, so it is not data. Remove the row"

_RANGE = re.compile(r"\$?([A-Z]{1,3})\$?(\d+):\.?\$?\1\$?(?!\2\b)\d+")  # Several rows of one column.
_TABLE, _OFFICE = (f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "office"))


@dataclass
class _Marks:
    """What a sheet's values do not show. Rows count from 1, and columns from 0."""

    hidden: set[int] = field(default_factory=set)
    formulas: dict[tuple[int, int], Unusable] = field(default_factory=dict)

    def add_formula(self, row: int, column: int, formula: str, computed: bool) -> None:
        # A range on another sheet follows an exclamation mark, or in ods a sheet's name and a point.
        here = re.sub(r"![$A-Z\d:]+|\[[^.\]][^\]]*\]", "", formula)
        if "SUBTOTAL(" in formula or any(found[1] == letters(column) for found in _RANGE.finditer(here)):
            self.formulas[row, column] = Unusable(formula, _SUMMARY)
        elif not computed:
            self.formulas[row, column] = Unusable(formula, _UNCOMPUTED)


def read_workbook(path: Path, content: bytes, wanted: str | None) -> list[Sheet]:
    """The sheet with this name, or else all."""
    import python_calamine as calamine

    def is_wanted(title: str) -> bool:
        return wanted is None or key(title) == key(wanted)

    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        check_unpacked(path, sum(item.file_size for item in archive.infolist()))
        is_ods = "content.xml" in archive.namelist()
        marks = dict(_ods_marks(path, archive) if is_ods else _xlsx_marks(path, archive, is_wanted))
    else:
        is_ods, marks = False, dict(_xls_marks(content))
    book, sheets = calamine.load_workbook(io.BytesIO(content)), []
    titles = [about.name for about in book.sheets_metadata if about.typ == calamine.SheetTypeEnum.WorkSheet]
    if wanted is not None and not any(map(is_wanted, titles)):
        raise InputError(f"{path}: " + unknown("sheet", wanted, titles))
    for title in filter(is_wanted, titles):
        sheet = book.get_sheet_by_name(title, load_merged_cells=not is_ods)
        grid = [
            [cell.value if isinstance(cell, calamine.CellError) else cell for cell in row]
            for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
        ]
        _apply(grid, marks[title], [] if is_ods else sheet.merged_cell_ranges)
        sheets.append(Sheet.of(f"{path}, sheet {title}", enumerate(grid, 1), lettered=True))
    return sheets


def _apply(grid: list[list[Any]], marks: _Marks, merged: list[Any]) -> None:
    for (top, left), (bottom, _) in merged:  # A label that is merged down its group's rows belongs to each.
        for row in grid[top + 1 : bottom + 1]:
            if left < len(row) and isinstance(grid[top][left], str):
                row[left] = grid[top][left]
    for (line, column), cell in marks.formulas.items():
        grid.extend([] for _ in range(line - len(grid)))
        grid[line - 1].extend([""] * (column + 1 - len(grid[line - 1])))
        grid[line - 1][column] = cell
    for line in marks.hidden:
        if line <= len(grid):
            grid[line - 1] = [cell if cell == "" else Unusable(text(cell), _HIDDEN) for cell in grid[line - 1]]


def _elements(archive: zipfile.ZipFile, part: str, *names: str) -> Iterator[ElementTree.Element]:
    """The elements with these names, one at a time, so that a large sheet is never held whole."""
    endings = tuple("}" + name for name in names)
    with archive.open(part) as file:
        for _, element in ElementTree.iterparse(file):
            if element.tag.endswith(endings):
                yield element
                element.clear()


def _xlsx_marks(path: Path, archive: zipfile.ZipFile, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, _Marks]]:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    parts = {r.get("Id"): r.attrib["Target"] for r in _elements(archive, "xl/_rels/workbook.xml.rels", "Relationship")}
    # Programs that cannot compute a formula ask for this, and save no result or a result of 0.
    stale = any(settings.get("fullCalcOnLoad") in ("1", "true") for settings in book.iterfind("{*}calcPr"))
    for sheet in (sheet for sheet in book.iterfind("{*}sheets/{*}sheet") if is_wanted(sheet.attrib["name"])):
        part = parts[next(value for name, value in sheet.items() if name.endswith("}id"))]
        marks, line, width, shared = _Marks(), 0, 0, dict[str | None, tuple[str, int]]()
        for row in _elements(archive, str(PurePosixPath("/xl", part))[1:], "row"):
            line, column = int(row.get("r", line + 1)), -1
            if row.get("hidden") in ("1", "true"):
                marks.hidden.add(line)
            for cell in row:
                column = _column(name) if (name := cell.get("r", "").rstrip("0123456789")) else column + 1
                if len(cell):  # Calamine allocates the whole rectangle that the values span.
                    check_size(path, line, line * (width := max(width, column + 1)))
                if len(cell) and (formula := cell[0]).tag.endswith("}f"):
                    if formula.text:
                        shared[formula.get("si")] = formula.text, column
                    source, home = shared.get(formula.get("si"), ("", column))  # A copy names its original.
                    source = re.sub(rf"\b{letters(home)}(?=\$?\d)", letters(column), source)
                    result = cell.findtext("{*}v") or ""
                    computed = cell.get("t") == "str" or (result != "" and not (stale and result == "0"))
                    marks.add_formula(line, column, "=" + source, computed)
        yield sheet.attrib["name"], marks


@lru_cache(maxsize=16_384)
def _column(name: str) -> int:
    """The inverse of `letters`."""
    return 26 * (_column(name[:-1]) + 1) + ord(name[-1]) - ord("A") if name else -1


def _ods_marks(path: Path, archive: zipfile.ZipFile) -> Iterator[tuple[str, _Marks]]:
    marks, line, width = _Marks(), 0, 0
    for element in _elements(archive, "content.xml", "table-row", "table"):
        if element.tag == _TABLE + "table":
            yield element.get(_TABLE + "name", ""), marks
            marks, line, width = _Marks(), 0, 0
            continue
        first, column = line + 1, 0
        line += int(element.get(_TABLE + "number-rows-repeated", 1))
        for cell in element:
            formula, computed = cell.get(_TABLE + "formula"), _OFFICE + "value-type" in cell.attrib
            if formula:
                marks.add_formula(first, column, formula.removeprefix("of:"), computed)
            column += int(cell.get(_TABLE + "number-columns-repeated", 1))
            if computed or formula:
                check_size(path, line, line * (width := max(width, column)))
                if element.get(_TABLE + "visibility", "visible") != "visible":
                    marks.hidden.update(range(first, line + 1))


def _xls_marks(content: bytes) -> Iterator[tuple[str, _Marks]]:
    import xlrd

    for sheet in xlrd.open_workbook(file_contents=content, formatting_info=True, logfile=io.StringIO()).sheets():
        yield sheet.name, _Marks({index + 1 for index, row in sheet.rowinfo_map.items() if row.hidden})
