"""The groups of values in a data file."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sweep.io.cells import Cell, Unusable, is_missing, is_numeric, key, number, text, which
from sweep.io.datafile import read_table
from sweep.io.numbers import read_numbers
from sweep.io.sheet import Sheet, check_size
from sweep.model.arrays import FloatArray, IntArray
from sweep.model.errors import InputError, brief, listing

_NAME_THEM = "Name the columns with --value and --group, or with --columns."
_LABELS = re.compile(r"(group|grp|arm|condition|subject|participant|patient|sex|gender)([ .]?(id|code|no\.?))?|id|code")


@dataclass(frozen=True)
class Groups:
    values: dict[str, FloatArray]
    skipped: int = 0  # Values that were empty or marked as missing.
    ungrouped: int = 0  # Values whose group was.
    unit: str = ""  # The percent or currency sign that the values carried.


def from_columns(path: Path, names: Sequence[str], count: int | None, sheet: str | None, decimal: str | None) -> Groups:
    """A group a column: those named, or else all, of which there must be `count`."""
    table = read_table(path, names, sheet)
    columns = [table.find(name) for name in names] or _only_columns(table, count, _NAME_THEM)
    titles = [table.header[column] or f"column {column + 1}" for column in columns]
    if len(set(titles)) < len(titles):
        raise InputError(f"{table.name}: two of the columns {listing(titles)} are the same.")
    try:
        numbers, unit = read_numbers(table, columns, decimal)
    except InputError as error:
        raise InputError(
            str(error) if names else f"{error} If a column holds group labels, give --value and --group."
        ) from None
    for index, title in enumerate(titles) if not names else ():
        if _looks_like_codes(title, numbers[index], np.delete(numbers, index, axis=0)):
            raise InputError(
                f"{table.name}: column {brief(title)} looks like row numbers or group codes, not a sample. {_NAME_THEM}"
            )
    # Below the end of a shorter column, nothing is missing.
    kept = [np.flatnonzero(~np.isnan(row)) for row in numbers]
    skipped = sum(int(at.max(initial=-1)) + 1 - len(at) for at in kept)
    return Groups({title: row[at] for title, row, at in zip(titles, numbers, kept, strict=True)}, skipped, unit=unit)


def _only_columns(table: Sheet, count: int | None, advice: str) -> list[int]:
    """The columns that hold anything but the odd remark, if there are just so many."""
    check_size(table.name, len(table), len(table) * len(table.header))
    columns = enumerate(cells[cells != ""] for cells in map(table.column, range(len(table.header))))
    filled = [i for i, cells in columns if 2 * len(cells) > len(table) or any(map(is_numeric, cells))]
    if count not in (None, len(filled)):
        titles = listing([table.header[i] or "(no header)" for i in filled])
        raise InputError(f"{table.name} has the columns {titles}. {advice}")
    return filled


def _looks_like_codes(title: str, column: FloatArray, others: FloatArray) -> bool:
    """Whether a column that the user has not named is unlike a sample, or unlike the samples beside it."""
    column, others = column[~np.isnan(column)], others[~np.isnan(others)]
    distinct = len(np.unique(column))
    if not distinct:
        return False
    numbered = np.all(np.diff(column) == 1) and (column[0] in (0, 1) or distinct > 5)
    finer = len(np.unique(others)) > 2 * distinct or (np.any(others % 1) and not np.any(column % 1))
    repeated = 1 < distinct <= len(column) / 2 and (finer or (distinct == 2 and len(column) > 5))
    return bool(numbered or repeated or _LABELS.fullmatch(key(title)))


def from_labels(
    path: Path, value: str, group: str, chosen: Sequence[str], sheet: str | None, decimal: str | None
) -> Groups:
    """The values of one column, split by the labels of another: those chosen, or else all, in order."""
    table = _below_descriptions(read_table(path, [value, group], sheet), value, group)
    (numbers,), unit = read_numbers(table, [table.find(value)], decimal)
    present = ~np.isnan(numbers)
    if not present.any():
        raise InputError(f"{table.name}: there are no numbers in the column {brief(value)}.")
    labels = _Labels(table, group, present)
    wanted = [labels.find(label) for label in chosen] or labels.recorded()
    codes = labels.codes(wanted)
    order = np.flatnonzero(present & (codes >= 0))
    order = order[np.argsort(codes[order], kind="stable")]
    parts = np.split(numbers[order], np.searchsorted(codes[order], np.arange(1, len(wanted))))
    ungrouped = present & (codes < 0)
    ungrouped[ungrouped] = which(is_missing, labels.cells[ungrouped])
    if 2 * ungrouped.sum() >= present.sum():
        raise table.fault(int(ungrouped.argmax()), f"the value has no {group}, like most. Give every row its {group}.")
    values = {labels.names[label]: part for label, part in zip(wanted, parts, strict=False)}
    return Groups(values, int((~present & (codes >= 0)).sum()), int(ungrouped.sum()), unit)


def from_rows(
    path: Path, column: str | None, where: Mapping[str, Sequence[Any]], sheet: str | None, decimal: str | None
) -> FloatArray:
    """The values of one column, in the rows that have one of the given labels in each column of `where`."""
    table = read_table(path, [*([column] if column else []), *where], sheet)
    for group in where if column else ():
        table = _below_descriptions(table, str(column), group)
    columns = [table.find(column)] if column else _only_columns(table, 1, "Name one, with the key column.")
    (numbers,), _ = read_numbers(table, columns, decimal)
    kept = present = ~np.isnan(numbers)
    for group, chosen in where.items():
        labels = _Labels(table, group, present)
        kept = kept & (labels.codes([labels.find(str(label)) for label in chosen]) >= 0)
    return numbers[kept]


def _below_descriptions(table: Sheet, value: str, group: str) -> Sheet:
    """Drops rows of units or questions under the header. They have no number, and belong to no group."""
    values, labels = table.column(table.find(value)), table.column(table.find(group))
    first = next((i for i, cell in enumerate(values) if is_numeric(cell)), 0)
    groups = set(map(key, set(labels[first:]))) - {""}
    start = next((i for i in range(first) if key(labels[i]) in groups), first)
    return table[start:]


class _Labels:
    """A column of group labels. Spellings of one label, such as Control and control, or 1 and 1.0, are one group."""

    def __init__(self, table: Sheet, column: str, present: np.ndarray) -> None:
        self.table, self.column, index = table, column, table.find(column)
        self.cells = table.column(index)
        counts = Counter(self.cells[present])
        for cell in counts:
            if isinstance(cell, Unusable):
                raise table.fault_of(cell, [index], cell.fault)
        # If spelling is all that tells the groups apart, as with a and A, it counts.
        self.same: Any = _canonical if len({_canonical(cell) for cell in counts if not is_missing(cell)}) > 1 else text
        described = table.value_labels.get(table.header[index], {})
        commonest_last = sorted(counts, key=lambda cell: (counts[cell], -len(text(cell))))
        self.names = {self.same(cell): described.get(cell, text(cell)) for cell in commonest_last if cell != ""}
        if len(set(self.names.values())) < len(self.names):
            self.names = {label: f"{name} ({text(label)})" for label, name in self.names.items()}

    def find(self, typed: str) -> Cell:
        """The group that a user means, by its code or its name."""
        for same in (self.same, _canonical):
            for label, name in self.names.items():
                if same(typed) in (same(label), same(name)):
                    return label
        there = listing([self.names[label] for label in self.recorded()])
        raise InputError(f"{self.table.name}: there is no {self.column} {brief(typed)}. There are: {there}.")

    def recorded(self) -> list[Cell]:
        """The groups in order. NA marks a missing group, unless it is one of only two."""
        labels = [label for label in self.names if not is_missing(label)]
        return sorted(labels if len(labels) > 1 else self.names, key=_natural)

    def codes(self, wanted: Sequence[Cell]) -> IntArray:
        """Each row's place in `wanted`, or −1."""
        places = {label: i for i, label in enumerate(wanted)}
        of_cell = {cell: places.get(self.same(cell), -1) for cell in set(self.cells)}
        return np.fromiter(map(of_cell.get, self.cells), int)


def _canonical(cell: Cell) -> Cell:
    return next((value for mark in ".," if (value := number(cell, mark)) is not None), key(cell).rstrip("."))


def _natural(label: Cell) -> list[Any]:
    """Sorts numbers by value, also within text, so that 5 mg comes before 10 mg."""
    parts = ["", label] if isinstance(label, float) else re.split(r"(\d+(?:\.\d+)?)", text(label))
    return [float(part) if i % 2 else part for i, part in enumerate(parts)]  # type: ignore[arg-type]
