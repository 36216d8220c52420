"""Numbers and names as people type them."""

import math
import numbers
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sweep.model.arrays import FloatArray
from sweep.model.errors import InputError, brief

_NUMBER = re.compile(r"[+-]?((\d+(_\d+)*\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)")


def name(typed: Any) -> str:
    """A method's or distribution's name, in lower case and with plain hyphens."""
    return re.sub(r"[\s_‐-―-]+", "-", str(typed).strip().lower())


def number(typed: Any, what: str) -> float:
    """A real number or infinity, from a number or from text such as 95%, 1e-3, 1/4 or inf."""
    if type(typed) is float and typed == typed:  # The common case, on axes of a million values.
        return typed
    if getattr(typed, "ndim", None) == 0:  # As a selection from a dataset is.
        typed = np.asarray(typed).item()
    if isinstance(typed, str):
        text = typed.strip().lower().replace("−", "-").replace("∞", "inf").replace(".inf", "inf")
        top, slash, bottom = (part.strip() for part in text.removesuffix("%").partition("/"))
        if _NUMBER.fullmatch(top) and (not slash or (_NUMBER.fullmatch(bottom) and float(bottom))):
            value = float(top) / float(bottom or 1)
            if not math.isnan(value):
                return float(f"{value / 100:.15g}") if text.endswith("%") else value
        if re.fullmatch(r"[\d.]+(,[\d.]+)+%?", text):
            raise InputError(
                f"{what} {brief(typed)} has a comma. Write decimals with a point, large numbers with no "
                "separator, and several values as a list, like [1, 2]."
            )
    elif isinstance(typed, numbers.Real) and not isinstance(typed, bool) and typed == typed:
        if isinstance(typed, int) and abs(typed) > 1e308:
            raise InputError(f"{what} is too large to be a number.")
        return float(typed)
    raise InputError(f"{what} {brief(typed)} is not a number. Write one like 5, 0.25 or 1e-3.")


def whole(typed: Any, what: str, low: int, high: int) -> int:
    """A whole number from `low` to `high`."""
    value = number(typed, what)
    if value < low:
        raise InputError(f"{what} {value:g} is too small. It must be at least {low:,}.")
    if value > high:
        raise InputError(f"{what} {value:.12g} is past the limit of {high:,}. Use a smaller value.")
    if not value.is_integer():
        raise InputError(f"{what} {value:g} is not a whole number. Did you mean {round(value)}?")
    return int(typed) if isinstance(typed, numbers.Integral) else int(value)


def level(typed: Any, what: str = "level") -> float:
    """A probability strictly between 0 and 1."""
    value = number(typed, what)
    if 0 < value < 1:
        return value
    advice = f"Did you mean {value / 100:.12g}?" if 1 < value < 100 else "Write one like 0.95 or 95%."
    raise InputError(f"{what} {value:g} is not between 0 and 1. {advice}")


def ratio(typed: Any) -> float:
    """A ratio of variances, from 0 to inf."""
    value = number(typed, "ratio")
    if value < 0:
        raise InputError(f"ratio {value:g} is negative. It is σ1²/σ2², from 0 to inf. Did you mean {-value:g}?")
    return value + 0.0  # Turns −0 into 0.


def ratio_range(typed: Any) -> tuple[float, float]:
    """The two ends of a range of ratios, from a pair, from LOW:HIGH or from a single ratio."""
    ends = typed.split(":") if isinstance(typed, str) else list(typed) if np.iterable(typed) else [typed]
    if len(ends) not in (1, 2) or ratio(ends[0]) > ratio(ends[-1]):
        raise InputError(f"{brief(typed)} is not a range of ratios. Give its low and high end, like 0.25:4.")
    return ratio(ends[0]), ratio(ends[-1])


def centre(typed: Any, what: str) -> float:
    """The trim at each end that gives the mean (0), a trimmed mean, or the median (0.5)."""
    text = typed
    if isinstance(typed, Mapping) and [name(key) for key in typed] == ["trim"]:
        text = f"trim {next(iter(typed.values()))}"
    text = " ".join(str(text).lower().split())
    if text.removesuffix("s") in ("mean", "median"):
        return 0.5 * text.startswith("median")
    if not (found := re.fullmatch(r"trim(?:med[ -]mean)?:? (.+)", text)):
        raise InputError(f"{what} {brief(typed)} is not mean, median or a trimmed mean like {{trim: 0.2}}.")
    if not 0 <= (trim := number(found[1], "trim")) <= 0.5:
        raise InputError(f"trim {trim:g} is not between 0 and 0.5. It is the part cut from each end, like 0.2.")
    return trim + 0.0


def flag(typed: Any, what: str) -> bool:
    """True or false."""
    text = str(typed).strip().lower()
    if text not in ("true", "false", "yes", "no", "on", "off"):
        raise InputError(f"{what} {brief(typed)} is neither true nor false.")
    return text in ("true", "yes", "on")


def array(typed: Any, what: str) -> FloatArray:
    """Real numbers of any shape. None is NaN."""
    try:
        found = np.asarray(typed)
        if found.dtype.kind in "biufO":
            return found.astype(float, copy=False)
    except (ValueError, TypeError):
        pass
    raise InputError(f"{what} must be numbers, in rows of equal length, not {brief(typed)}.")


def each(typed: Any, read: Callable[[Any], float]) -> FloatArray:
    """A value or an array of them, with every distinct one checked by `read`."""
    if isinstance(typed, str) or np.ndim(typed) == 0:
        return np.array(read(typed.item() if hasattr(typed, "item") else typed), float)
    distinct, index = np.unique(typed, return_inverse=True)
    return np.array([read(item) for item in distinct.tolist()], float)[index]
