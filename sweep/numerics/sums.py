"""The sums that are kept of one quantity over a batch of replicates. Those of several batches add up.

Replicates 2j and 2j + 1 of a simulation are a pair. In a stratified batch a pair is a stratum, so the
square of its difference estimates the variance that it adds to the total. The differences themselves are
summed in `GROUPS` groups, from which two methods' covariance is estimated later.
"""

import numpy as np

from sweep.model.arrays import BoolArray, FloatArray
from sweep.model.sketch import GROUPS
from sweep.numerics.jit import reducing_helper, reduction

# The replicates, and those in no stratum. The weighted values and squares. The strata's squared differences.
COUNT, UNSTRATIFIED, TOTAL, SQUARES, WITHIN, DIFFERENCES = range(6)
SIZE = DIFFERENCES + GROUPS


@reducing_helper
def by_group(values: FloatArray, start: int, slots: FloatArray, out: FloatArray) -> float:
    """Fills in the groups' differences for the replicates from number `start` on. Returns the values' sum."""
    width = 2 * GROUPS
    slots[:] = 0.0
    head = min(-start % width, len(values))
    rounds = (len(values) - head) // width
    for i in range(head):
        slots[start % width + i] = values[i]
    for one in range(rounds):
        first = np.uint64(head + one * width)
        for k in range(np.uint64(len(slots))):
            slots[k] += values[first + k]
    for k in range(len(values) - head - rounds * width):
        slots[k] += values[head + rounds * width + k]
    total = 0.0
    for k in range(GROUPS):
        out[DIFFERENCES + k] = slots[2 * k] - slots[2 * k + 1]
        total += slots[2 * k] + slots[2 * k + 1]
    if total == np.inf:  # No error is estimated then, and infinities of both signs would not add up.
        out[DIFFERENCES:] = 0.0
    return total


@reduction
def add_up(rows: FloatArray | BoolArray, weights: FloatArray, pairs: int, start: int) -> FloatArray:
    """The sums of each row, whose first `pairs` pairs are strata."""
    out, weighted, slots = np.zeros((len(rows), SIZE)), np.empty(rows.shape[1]), np.empty(2 * GROUPS)
    for r in range(len(rows)):
        squares = within = 0.0
        for i in range(len(weighted)):
            weighted[i] = weights[i] * rows[r, i]
            squares += weighted[i] * rows[r, i]
        for j in range(pairs):
            within += (weighted[2 * j] - weighted[2 * j + 1]) ** 2
        out[r, COUNT], out[r, UNSTRATIFIED] = len(weighted), len(weighted) - 2 * pairs
        out[r, TOTAL], out[r, SQUARES], out[r, WITHIN] = by_group(weighted, start, slots, out[r]), squares, within
    return out


@reduction
def count(
    low: FloatArray,
    high: FloatArray,
    degenerate: BoolArray,
    target: FloatArray,
    ties: FloatArray,
    unit: FloatArray,
    start: int,
) -> tuple[FloatArray, FloatArray, np.ndarray]:
    """Judges intervals on (ratio, replicate), which must come within `ties` of `target`, in one pass over them.

    Returns the sums of the lower misses, upper misses, all misses and lengths; the failures; and the lengths.
    """
    size = low.shape[1]
    out, failures, lengths = np.zeros((4, len(low), SIZE)), np.empty(len(low)), np.empty(low.shape, np.float32)
    missed, length, slots = np.empty(size), np.empty(size), np.empty(2 * GROUPS)
    out[:, :, COUNT] = out[:, :, UNSTRATIFIED] = size
    for r in range(len(low)):
        least, most, scale = target[r] - ties[r], target[r] + ties[r], 1 / unit[r]
        lows, highs, flags = low[r], high[r], degenerate[r]
        lower = squares = failed = 0.0
        for i in range(size):
            width = (highs[i] - lows[i]) * scale
            above = (1.0 if lows[i] > most else 0.0) if width >= 0 else 0.5
            missed[i] = (1.0 if highs[i] < least else above) if width >= 0 else 1.0
            length[i] = width = width if width >= 0 else np.inf
            lower, squares = lower + above, squares + width * width
        for i in range(size):
            lengths[r, i] = length[i]
            failed += 1.0 if (length[i] == np.inf) | flags[i] else 0.0
        misses, failures[r] = by_group(missed, start, slots, out[2, r]), failed
        for k, total in enumerate((lower, misses - lower, misses)):
            out[k, r, TOTAL] = out[k, r, SQUARES] = total
        out[3, r, TOTAL], out[3, r, SQUARES] = by_group(length, start, slots, out[3, r]), squares
    return out, failures, lengths
