"""The numbers in some columns of a sheet, which must share one decimal mark and one unit."""

import re
from collections.abc import Sequence
from itertools import repeat, takewhile

import numpy as np

from sweep.io.cells import Unusable, is_missing, is_numeric, key, number, text, unit, which
from sweep.io.sheet import Sheet
from sweep.model.arrays import FloatArray
from sweep.model.errors import InputError, brief

_SUMMARY = re.compile(r"(grand |sub)?(total|sum|mean|average|median|sd|std\.? ?dev)s?:?")


def read_numbers(sheet: Sheet, columns: Sequence[int], decimal: str | None) -> tuple[FloatArray, str]:
    """The columns as rows of an array, with NaN for a missing value; and their percent or currency sign."""
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be . or , and not {brief(decimal)}.")
    cells = np.array([sheet.column(column) for column in columns], object).reshape(len(columns), len(sheet))
    values, present = np.full(cells.shape, np.nan), ~which(is_missing, cells)
    values[present] = _parsed(sheet, columns, cells[present], decimal)
    sign = _unit(sheet, columns, cells[present & (values != 0)])
    if not sheet.typed:
        _check_no_summary(sheet, columns, values)
    return values, sign


def _parsed(sheet: Sheet, columns: Sequence[int], cells: np.ndarray, decimal: str | None) -> FloatArray:
    """Each cell's value, under the one decimal mark that suits them all."""
    readings = {  # Each ends before the first cell that does not suit it.
        mark: np.fromiter(takewhile(lambda value: value is not None, map(number, cells, repeat(mark))), float)
        for mark in decimal or ".,"
    }
    fits = [mark for mark, reading in readings.items() if len(reading) == len(cells)]
    if not fits:
        commoner = min(readings, key=lambda mark: sum(number(cell, mark) is None for cell in cells))
        if isinstance(cell := cells[len(readings[commoner])], Unusable):
            raise sheet.fault_of(cell, columns, cell.fault)
        fault = "does not use the others' decimal mark" if is_numeric(cell) else "is not a number"
        raise sheet.fault_of(cell, columns, f"{fault}. Correct it, or leave the cell empty")
    usual = "," if sheet.separator == ";" else "."
    for cell in cells[readings["."] != readings[","]] if len(fits) > 1 else ():
        if usual not in cell:
            fault = "may hold a decimal mark or a thousands separator"
            raise sheet.fault_of(cell, columns, f"{fault}. Name the decimal mark with the option decimal")
    return readings[usual if usual in fits else fits[0]]


def _unit(sheet: Sheet, columns: Sequence[int], cells: np.ndarray) -> str:
    sign = unit("".join([cell for cell in cells if isinstance(cell, str)]))
    if sign and any(unit(cell) != sign for cell in cells):
        odd = next(cell for cell in cells if unit(cell))
        raise sheet.fault_of(odd, columns, "has a unit that other values lack. Write them all alike")
    return sign


def _check_no_summary(sheet: Sheet, columns: Sequence[int], values: FloatArray) -> None:
    """Refuses a closing row that is labelled as a summary, or that holds the sum of every column."""
    for index in range(len(sheet))[-3:]:
        cells = sheet.row(index)
        for i, cell in enumerate(cells):
            if _SUMMARY.fullmatch(key(cell)) and key(cell) not in map(key, set(sheet[:-3].column(i))):
                raise sheet.fault(index, f"{brief(text(cell))} looks like a summary, not data. Remove the row.")
        labels = (i for i, cell in enumerate(cells) if cell != "" and i not in columns)
        if _is_sum(values[:, index], np.nan_to_num(values[:, :index])) and not any(
            cells[i] in sheet[:index].column(i) for i in labels
        ):
            raise sheet.fault(
                index, "it holds the sum of the rows above. Remove the row, or if it is data, move it up."
            )


def _is_sum(row: FloatArray, above: FloatArray) -> bool:
    """Among few numbers, or numbers that cancel, one is often the sum by chance, so those do not count."""
    stands_out = np.count_nonzero(above) > 4 and np.any(abs(row) > abs(above).max(axis=1))
    return bool(stands_out and np.allclose(row, above.sum(axis=1), rtol=1e-12, atol=0))
