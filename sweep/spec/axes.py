"""Axes: a value, a list, a range, or a list that mixes them."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from sweep.model import values
from sweep.model.arrays import FloatArray
from sweep.model.errors import InputError, brief, unknown
from sweep.spec.document import key_name

MOST_VALUES = 1_000_000
MOST_SIZE = 10_000_000


def size(typed: Any, what: str) -> int:
    """A sample size."""
    return typed if type(typed) is int and 2 <= typed <= MOST_SIZE else values.whole(typed, what, 2, MOST_SIZE)


def sizes(typed: Any, what: str) -> FloatArray:
    """A sample size, or an array of them."""
    return values.each(typed, lambda item: size(item, what))


def fields(typed: Any, what: str, known: Sequence[str] | None = None) -> dict[str, Any]:
    """A mapping, with its keys in standard spelling."""
    if not isinstance(typed, Mapping):
        raise InputError(f"{what} must hold keys with values, like key: value, not {brief(typed)}.")
    out = {key_name(key): value for key, value in typed.items()}
    if len(out) < len(typed):
        raise InputError(f"{what} has a duplicate key. Keep one.")
    for key in out:
        if known is not None and key not in known:
            advice = " Put a space after the colon." if ":" in key else ""
            raise InputError(unknown("key", key, known) + advice, key)
    return out


def fields_or_name(typed: Any, what: str) -> dict[str, Any]:
    """A method or a population. A lone name or function stands for {use: it}."""
    return fields(typed, what) if isinstance(typed, Mapping) else {"use": typed}


def items(typed: Any, what: str) -> list[Any]:
    """A list, from a list, a lone value, or values typed without their brackets."""
    if isinstance(typed, str):
        typed = re.split(r",\s+|\s*;\s*|,(?=[^\d\s])", typed.strip().rstrip(",;"))
    elif isinstance(typed, Mapping) or not isinstance(typed, Iterable) or getattr(typed, "ndim", 1) == 0:
        typed = [typed.item() if hasattr(typed, "item") else typed]
    if hasattr(typed, "__len__") and len(typed) > MOST_VALUES:
        raise _too_long(what, len(typed))
    listed = np.asarray(typed).tolist() if hasattr(typed, "ndim") else list(typed)
    if not listed or (len(listed) == 1 and listed[0] is None):
        raise InputError(f"{what} is empty. Give it at least one value.")
    return listed


def _too_long(what: str, count: float) -> InputError:
    many = f"{count:,.0f}" if count < 1e15 else "countless"
    return InputError(
        f"{what} has {many} values, past the limit of {MOST_VALUES:,}. Use fewer points or a larger step."
    )


def fraction(value: float) -> Fraction:
    """The number as it was typed, such as 0.1 or 1/3, in place of the nearest float."""
    if len(repr(value)) > 15 and float(simple := Fraction(value).limit_denominator(10**6)) == value:
        return simple
    return Fraction(repr(value))


def read_sd_ratios(typed: Any) -> list[float]:
    """Their squares, which are ratios of variances."""

    def read(item: Any) -> float:
        value = values.number(item, "sd_ratio")
        if value < 0 or 1e150 < value < math.inf:
            raise InputError(f"sd_ratio {value:g} is not between 0 and 1e150, nor inf. It is σ1/σ2.")
        return value

    return sorted({sd if sd == math.inf else float(fraction(sd) ** 2) for sd in read_axis(typed, "sd_ratio", read)})


def read_axis(typed: Any, what: str, read: Callable[[Any], Any]) -> list[Any]:
    """Sorted, distinct values. `read` checks one of them."""
    found: set[Any] = set()
    total = 0
    for index, item in enumerate(items(typed, what)):
        try:
            if type(item) is not float and isinstance(item, Mapping | range | np.ndarray):
                more = _range(item, what, read) if isinstance(item, Mapping) else read_axis(item, what, read)
            else:
                more = [read(item)]
        except InputError as error:
            error.path = (index, *error.path)
            raise
        found.update(more)
        if (total := total + len(more)) > MOST_VALUES:
            raise _too_long(what, total)
    return sorted(found)


def read_sizes(typed: Any, what: str) -> list[int]:
    return read_axis(typed, what, lambda item: size(item, what))


def _range(typed: Mapping[str, Any], what: str, read: Callable[[Any], Any]) -> Sequence[Any]:
    if misplaced := {"each": "an option of a method or population", "times": "the whole of n1 or n2"}.get(
        next(map(key_name, typed), "")
    ):
        raise InputError(f"{next(iter(typed))} stands only for {misplaced}. List the values of {what} plainly.")
    given = fields(typed, "a range", ("from", "to", "step", "points", "spacing"))
    if not {"from", "to"} <= set(given) or {"step", "points"} <= set(given):
        raise InputError("a range takes from, to, and either step or points, like {from: 2, to: 50}.")
    low, high = read(given["from"]), read(given["to"])
    if math.isinf(low) or math.isinf(high):
        raise InputError(f"a range of {what} must have finite ends. List inf beside it.")
    if low > high:
        raise InputError(f"the range of {what} runs backwards, from {low:g} to {high:g}. Swap from and to.")
    spacing = values.name(given.get("spacing", "linear"))
    if spacing not in ("linear", "log"):
        raise InputError(unknown("spacing", spacing, ("linear", "log")), "spacing")
    if spacing == "log" and (low <= 0 or "points" not in given):
        raise InputError("a log range needs points, and must start above 0. List 0 beside it.")
    if "points" in given:
        points = values.whole(given["points"], "points", 1 if low == high else 2, MOST_VALUES)
        grid = np.geomspace(low, high, points) if spacing == "log" else np.linspace(low, high, points)
    else:
        if "step" not in given and not isinstance(low, int):
            raise InputError(
                f"a range of {what} needs points or step, like {{from: {low:g}, to: {high:g}, points: 21}}."
            )
        step = (
            values.whole(given.get("step", 1), "step", 1, MOST_SIZE)
            if isinstance(low, int)
            else values.number(given["step"], "step")
        )
        if not 0 < step < math.inf:
            raise InputError(f"step {step:g} is not a positive number.", "step")
        count = (Decimal(repr(high)) - Decimal(repr(low))) / Decimal(repr(step)) + 1
        if count > MOST_VALUES:
            raise _too_long(what, float(count))
        grid = low + step * np.arange(int(count))
    if isinstance(low, int):
        return np.rint(grid).astype(int).tolist()
    if low < 0 < high:
        grid[abs(grid) < 1e-13 * (high - low)] = 0.0
    return [read(float(f"{value:.12g}")) for value in grid.tolist()]  # Rounding can take a level to 1.
