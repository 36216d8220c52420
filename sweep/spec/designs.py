"""The sample sizes of a spec: every pair of `n1` and `n2`, one as a multiple of the other, or a list of `designs`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from sweep.model import values
from sweep.model.arrays import IntArray
from sweep.model.errors import InputError, brief
from sweep.spec import axes
from sweep.spec.document import key_name

Pairs = list[list[int]]
_PAIR = (list, tuple, np.ndarray)


def read_designs(given: Mapping[str, Any]) -> tuple[list[int], list[int], Pairs | None]:
    """The sizes of each group, and the pairs that are asked for, or None for all of them."""
    multiples = [key for key in ("n1", "n2") if _is_multiple(given.get(key))]
    if given.get("designs") is not None:
        if given.get("n1") is not None or given.get("n2") is not None:
            raise InputError("designs stands in place of n1 and n2. Keep either it or them.", "designs")
        with InputError.inside("designs"):
            pairs = _listed(given["designs"])
    elif not multiples:
        return _sizes(given, "n1"), _sizes(given, "n2"), None
    elif len(multiples) == 2:
        raise InputError("n1 and n2 cannot each be a multiple of the other. Give sizes for n1.", "n1")
    else:
        (key,) = multiples
        sizes = _sizes(given, "n2" if key == "n1" else "n1")
        with InputError.inside(key):
            pairs = _multiples(given[key], key, sizes)[:, :: 1 if key == "n2" else -1]
    pairs = np.unique(pairs, axis=0)
    return np.unique(pairs[:, 0]).tolist(), np.unique(pairs[:, 1]).tolist(), pairs.tolist()


def _sizes(given: Mapping[str, Any], key: str) -> list[int]:
    if key not in given:
        raise InputError(f"the spec has no {key}. Add a line like `{key}: [5, 10]`.")
    with InputError.inside(key):
        return axes.read_sizes(given[key], key)


def _is_multiple(typed: Any) -> bool:
    return isinstance(typed, Mapping) and "times" in map(key_name, typed)


def _multiples(typed: Any, key: str, sizes: list[int]) -> IntArray:
    """Each size with each multiple of it, rounded up. In fractions, so that 1.1 times 50 is 55 and not 56."""

    def read(item: Any) -> float:
        if not 0 < (factor := values.number(item, "times")) < math.inf:
            raise InputError(f"times {factor:g} is not a positive number. Write it like {{times: [1, 2]}}.")
        return factor

    given = axes.fields(typed, key, ("times",))
    with InputError.inside("times"):
        factors = [axes.fraction(factor) for factor in axes.read_axis(given["times"], "times", read)]
        if len(factors) * len(sizes) > axes.MOST_VALUES:
            raise InputError(f"times gives more designs than the limit of {axes.MOST_VALUES:,}. Use fewer sizes.")
        for factor, n in ((factors[0], sizes[0]), (factors[-1], sizes[-1])):
            if not 1 < factor * n <= axes.MOST_SIZE:
                raise InputError(f"{float(factor):g} times {n:,} is not a sample size from 2 to {axes.MOST_SIZE:,}.")
    exact = np.array(sizes, object)  # A numerator of 17 digits would overflow NumPy's integers.
    multiples = np.concatenate([-(-exact * factor.numerator // factor.denominator) for factor in factors])
    return np.column_stack([np.tile(sizes, len(factors)), multiples.astype(int)])


def _listed(typed: Any) -> IntArray:
    pairs = axes.items(typed, "designs")
    if len(pairs) == 2 and not any(isinstance(pair, _PAIR) for pair in pairs):
        pairs = [pairs]
    found = []
    for index, pair in enumerate(pairs):
        try:
            if not isinstance(pair, _PAIR) or len(pair) != 2:
                raise InputError(f"design {brief(pair)} is not a pair of sizes. Write designs like [[5, 5], [3, 15]].")
            found.append((axes.size(pair[0], "n1"), axes.size(pair[1], "n2")))
        except InputError as error:
            error.path = (index,)
            raise
    return np.array(found)
