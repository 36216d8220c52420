"""Order statistics at both ends of an array, without sorting it."""

import math
from typing import Any

import numpy as np

from sweep.model.arrays import FloatArray, IntArray
from sweep.numerics.jit import helper, inline, kernel

_PROBE = 64


@inline
def _partition(values: FloatArray, low: int, high: int, pivot: float) -> Any:
    """Moves the values below the pivot to the front, with no branch to mispredict."""
    front = np.uint64(low)
    for j in range(np.uint64(low), np.uint64(high)):
        value = values[j]
        values[j], values[front] = values[front], value
        front += np.uint64(value < pivot)
    return np.int64(front)


@helper
def select(values: FloatArray, size: int, rank: int) -> float:
    """The rank-th smallest of values[:size], which it reorders."""
    low, high = 0, size
    while high - low > 1:
        a, b, c = values[low], values[(low + high) >> 1], values[high - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        split = _partition(values, low, high, pivot)
        if split == low:  # The pivot is the least value: set its ties aside.
            split = _partition(values, low, high, np.nextafter(pivot, np.inf))
            if rank <= split or split == low:
                return pivot
        low, high = (low, split) if rank <= split else (split, high)
    return values[low]


@helper
def _probe(values: FloatArray, sign: float, deepest: int, work: FloatArray) -> float:
    """From the first few values, a cut below which most likely lie the `deepest` least of sign·values."""
    probed = min(_PROBE, len(values))
    expected = probed * max(deepest, 1) / max(len(values), 1)
    rank = int(expected + 2.2 * math.sqrt(expected) + 1.5)
    for j in range(probed):
        work[j] = sign * values[j]
    return select(work, probed, rank) if rank <= probed else np.inf


@inline
def _sift(values: FloatArray, low: float, high: float, flags: np.ndarray, work: FloatArray) -> tuple[Any, Any]:
    """Copies the values up to `low` to work[0], and those from `high` on, negated, to work[1]. Returns both counts."""
    for j in range(len(values)):
        flags[j] = (values[j] <= low) | (values[j] >= high)
    size, lows, highs = np.uint64(0), np.uint64(0), np.uint64(0)
    for j in range(len(values)):
        work[2, size] = values[j]
        size += np.uint64(flags[j])
    for j in range(size):
        work[0, lows], work[1, highs] = work[2, j], -work[2, j]
        lows += np.uint64(work[2, j] <= low)
        highs += np.uint64(work[2, j] >= high)
    return np.int64(lows), np.int64(highs)


@kernel
def make_room(size: int) -> tuple[FloatArray, np.ndarray, FloatArray]:
    """Scratch space for `pick`, and its guesses."""
    guesses = np.empty(2)
    guesses[:] = np.nan
    return np.empty((3, size + 1)), np.empty(size, np.uint8), guesses


@kernel
def pick(
    values: FloatArray, ranks: IntArray, skip: int, room: tuple[FloatArray, np.ndarray, FloatArray], out: FloatArray
) -> None:
    """Fills out[end, level] with the values at ranks[end, level] − skip, counted from 1 at the low end (0)
    and the high end (1). Before rank 1 lies infinity.

    Only the values beyond two cuts are searched. The cuts are first guessed from the last call, which is
    usually for a neighbouring ratio, and widened if they keep too few. They never change the result.
    """
    work, flags, guesses = room
    deepest_low = deepest_high = 0
    for level in range(ranks.shape[1]):
        deepest_low, deepest_high = (
            max(deepest_low, ranks[0, level] - skip),
            max(deepest_high, ranks[1, level] - skip),
        )
    low, high = 0.72 * guesses[0], 0.72 * guesses[1]
    for attempt in range(3):
        lows, highs = _sift(values, low, -high, flags, work) if low == low else (-1, -1)
        if (lows >= deepest_low and highs >= deepest_high) or attempt == 2:
            break
        if lows < deepest_low:
            low = np.inf if attempt else _probe(values, 1.0, deepest_low, work[0])
        if highs < deepest_high:
            high = np.inf if attempt else _probe(values, -1.0, deepest_high, work[0])
    for end in range(2):
        size, guesses[end] = highs if end else lows, -np.inf
        for level in range(ranks.shape[1]):
            rank = ranks[end, level] - skip
            found = -np.inf if rank < 1 else np.inf if rank > size else select(work[end], size, rank)
            out[end, level], guesses[end] = -found if end else found, max(guesses[end], found)
