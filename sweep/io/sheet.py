"""The rows of a data file, or of one sheet of a workbook, under their header."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from sweep.io.cells import Cell, as_cell, key, text
from sweep.model.arrays import IntArray
from sweep.model.errors import InputError, brief, unknown

MOST_BYTES = 50_000_000
MOST_CELLS = 5_000_000
MOST_ROWS = 1_048_576


def check_size(name: object, rows: int, cells: int) -> None:
    if cells > MOST_CELLS or rows > MOST_ROWS:
        raise InputError(f"{name} is past the limit of {MOST_ROWS:,} rows or {MOST_CELLS:,} cells.")


def check_unpacked(name: object, size: int) -> None:
    if size > 4 * MOST_BYTES:
        raise InputError(f"{name} unpacks to more than the limit of {4 * MOST_BYTES // 10**6} MB.")


def letters(column: int) -> str:
    """A column's name in a spreadsheet: A for 0, and AA for 26."""
    return (letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


@dataclass(frozen=True)
class Sheet:
    """Rows differ in length, so their cells lie end to end in one array, from which a whole column is taken at once."""

    name: str
    cells: np.ndarray
    starts: IntArray  # Where each row begins among the cells.
    widths: IntArray  # How many cells it has, up to the last that holds anything.
    lines: IntArray  # Its number in the file.
    header: Sequence[str] = ()
    typed: bool = False  # Whether the format names and types its columns, and so holds nothing but records.
    separator: str = ""  # Of a text file.
    lettered: bool = False  # Whether users know its cells by names such as B3.
    value_labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)  # By column, then code.

    @classmethod
    def of(cls, name: str, rows: Iterable[tuple[int, Sequence[Any]]], **traits: Any) -> Self:
        """From each row's number and values. An empty row is left out, unless it is a record of missing values."""
        lines, ends, values = [], [0], list[Any]()
        for line, row in rows:
            values += row
            lines.append(line)
            ends.append(len(values))
            check_size(name, line, len(values))
        cells = np.fromiter(map(as_cell, values), object, len(values))
        filled, edges = np.append(-1, np.flatnonzero(cells != "")), np.array(ends)
        widths = filled[np.searchsorted(filled, edges[1:]) - 1] + 1 - edges[:-1]
        sheet = cls(name, cells, edges[:-1], widths, np.array(lines, int), **traits)
        return sheet if sheet.typed else sheet[widths > 0]

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        return replace(self, starts=self.starts[rows], widths=self.widths[rows], lines=self.lines[rows])

    def row(self, index: int) -> list[Cell]:
        return self.cells[self.starts[index] :][: self.widths[index]].tolist()

    def column(self, index: int) -> np.ndarray:
        return np.where(index < self.widths, self.cells.take(self.starts + index, mode="clip"), "")

    def find(self, title: str) -> int:
        """The column with this header."""
        found = [i for i, other in enumerate(self.header) if key(other) == key(title)]
        if len(found) > 1:
            raise InputError(f"{self.name}: {len(found)} columns are headed {brief(title)}. Rename all but one.")
        if not found:
            raise InputError(f"{self.name}: " + unknown("column", title, filter(None, self.header)))
        return found[0]

    def fault(self, row: int, fault: str) -> InputError:
        return InputError(f"{self.name}, row {self.lines[row]}: {fault}")

    def fault_of(self, cell: Cell, columns: Sequence[int], fault: str) -> InputError:
        """An error about the first place where this cell stands."""
        row, index = np.argwhere(np.transpose([self.column(i) == cell for i in columns]))[0]
        address = f" (cell {letters(columns[index])}{self.lines[row]})" * self.lettered
        return self.fault(row, f"{brief(text(cell))} in column {brief(self.header[columns[index]])}{address} {fault}.")
