"""The cells of a data file, and what the text in one means."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from math import isfinite, isnan
from typing import Any

import numpy as np

from sweep.model.arrays import BoolArray


@dataclass(frozen=True)
class Unusable:
    """A cell that is not data, whatever it shows. `fault` completes the sentence that refuses it."""

    text: str
    fault: str

    def __str__(self) -> str:
        return self.text


Cell = float | str | Unusable  # An empty cell is "".

_NUMBERS = (float, int, Decimal)
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "#null!", "."}
_SIGNS = "%‰$€£¥"
_UNIT = re.compile(rf"\s*[{_SIGNS}]\s*")
_NUMERIC = re.compile(r"[+\-−]?[$€£¥]?\s?-?[.,]?\d[\d.,'’\s]*(e[+\-−]?\d+)?[%‰$€£¥]?", re.IGNORECASE)
_STYLES = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{other}'’\s]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?", re.IGNORECASE
    )
    for mark, other in (".,", ",.")
}
_PLAIN = {mark: re.compile(rf"-?[0-9]{{1,30}}(?:[{mark}][0-9]+)?") for mark in ".,"}
_SEPARATORS = {mark: re.compile(rf"[^\d{mark}eE+-]") for mark in ".,"}


def as_cell(value: Any) -> Cell:
    """From the value that a library has read."""
    if isinstance(value, str):
        return value.strip().strip("\u200b\ufeff\x1a")
    if type(value) in _NUMBERS:
        return float(value) if isfinite(value) else "" if isnan(value) else str(value)
    return value if isinstance(value, Unusable) else "" if value is None else str(value)


def which(test: Callable[[Any], object], cells: np.ndarray) -> BoolArray:
    """Whether each of an array of cells passes the test."""
    return np.fromiter(map(test, cells.flat), bool, cells.size).reshape(cells.shape)


def text(cell: Cell) -> str:
    """The cell as its user sees it."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def key(cell: Cell) -> str:
    """What two spellings of one header or group have in common."""
    return " ".join(unicodedata.normalize("NFKC", text(cell)).replace("_", " ").casefold().split())


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.lower() in _MISSING


def is_numeric(cell: Cell) -> bool:
    """Whether the cell is a number, or text that looks like one."""
    return not isinstance(cell, str) or bool(_NUMERIC.fullmatch(cell))


def unit(cell: Cell) -> str:
    """The percent or currency sign on a number."""
    return next((sign for sign in _SIGNS if sign in cell), "") if isinstance(cell, str) else ""


def number(cell: Cell, mark: str) -> float | None:
    """The cell's value if `mark` is the decimal mark. A unit is dropped, so 12.5% is 12.5."""
    if not isinstance(cell, str):
        return cell if isinstance(cell, float) else None
    if _PLAIN[mark].fullmatch(cell):  # Most cells, at a quarter of the cost.
        return float(cell.replace(",", "."))
    bare = _UNIT.sub("", cell, count=1) if _NUMERIC.fullmatch(cell) else cell
    if not _STYLES[mark].fullmatch(bare := bare.replace("−", "-")):
        return None
    value = float(_SEPARATORS[mark].sub("", bare).replace(mark, "."))
    return value if isfinite(value) else None
