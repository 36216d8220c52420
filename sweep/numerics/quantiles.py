"""A summary of a distribution that can be merged, from which its median is read.

A summary is the number of values, then their quantiles at `PROBABILITIES`. Between two of them the
distribution function is taken to be linear, and they lie closest together around the median.
"""

import numpy as np

from sweep.model.arrays import FloatArray
from sweep.numerics.jit import helper, inline, kernel

_OFFSETS = np.array([0.0125, 0.025, 0.04, 0.06, 0.1, 0.16, 0.25, 0.35, 0.45, 0.5])
PROBABILITIES = 0.5 + np.concatenate([-_OFFSETS[::-1], [0], _OFFSETS])
_KNOTS = len(PROBABILITIES)
SIZE = 1 + _KNOTS
_MEDIAN = 1 + len(_OFFSETS)


@inline
def _between(low: float, high: float, fraction: float) -> float:
    return low + fraction * (high - low) if fraction > 0 and high > low else low


@helper
def _read_off(values: FloatArray, probabilities: FloatArray, out: FloatArray) -> None:
    """Fills in the quantiles of the distribution function through these ascending points."""
    j = 0
    for k, wanted in enumerate(PROBABILITIES):
        while j < len(values) - 2 and probabilities[j + 1] <= wanted:
            j += 1
        gap = probabilities[j + 1] - probabilities[j]
        fraction = min((wanted - probabilities[j]) / gap, 1.0) if gap > 0 else 0.0
        out[k] = _between(values[j], values[j + 1], fraction)
    out[0], out[-1] = values[0], values[-1]


@kernel
def of_sorted(rows: FloatArray) -> FloatArray:
    """The summary of each row of ascending values."""
    out, size = np.empty((len(rows), SIZE)), rows.shape[1]
    out[:, 0] = size
    for k, wanted in enumerate(PROBABILITIES):
        place = min(max(wanted * size - 0.5, 0.0), size - 1.0)
        if size < 50 and wanted != 0.5:  # Interpolating between so few values would bias the merged median.
            place = np.rint(place + (1e-9 if wanted < 0.5 else -1e-9))
        j = int(place)
        for r in range(len(rows)):
            out[r, 1 + k] = _between(np.float64(rows[r, j]), np.float64(rows[r, min(j + 1, size - 1)]), place - j)
    return out


@kernel
def of_weighted(rows: FloatArray, weights: FloatArray, orders: np.ndarray) -> FloatArray:
    """The summary of each row of two or more values, given their weights and the order that sorts each row."""
    out, size = np.empty((len(rows), SIZE)), rows.shape[1]
    values, probabilities, whole = np.empty(size), np.empty(size), 0.0
    for weight in weights:
        whole += weight
    out[:, 0] = size
    for r in range(len(rows)):
        below = 0.0
        for j, i in enumerate(orders[r]):
            values[j], probabilities[j] = rows[r, i], (below + weights[i] / 2) * (1 / whole)
            below += weights[i]
        _read_off(values, probabilities, out[r, 1:])
    return out


@inline
def _probability(summary: FloatArray, passed: int, value: float) -> float:
    """The distribution function at a value that follows so many of the summary's quantiles."""
    if passed == 0 or passed == _KNOTS:
        return 1.0 * (passed > 0)
    low, high = summary[passed], summary[passed + 1]
    fraction = (value - low) / (high - low) if low < high < np.inf else 0.0
    return PROBABILITIES[passed - 1] + fraction * (PROBABILITIES[passed] - PROBABILITIES[passed - 1])


@helper
def _mix(first: FloatArray, second: FloatArray, room: FloatArray, out: FloatArray) -> None:
    """Reads the quantiles off the mixture of the two distribution functions."""
    values, probabilities, share, i, j = room[0], room[1], first[0] / out[0], 0, 0
    for k in range(2 * _KNOTS):
        if j == _KNOTS or (i < _KNOTS and first[1 + i] <= second[1 + j]):
            values[k], own, other = first[1 + i], PROBABILITIES[i], _probability(second, j, first[1 + i])
            i += 1
        else:
            values[k], own, other = second[1 + j], _probability(first, i, second[1 + j]), PROBABILITIES[j]
            j += 1
        probabilities[k] = share * own + (1 - share) * other
    _read_off(values, probabilities, out[1:])


@helper
def _nudge(first: FloatArray, second: FloatArray, out: FloatArray) -> bool:
    """Moves each quantile by one Newton step. Returns whether they are still finite and distinct.

    Thousands of small moves along the chords of a curve would drift to one side. This slope is the same both ways.
    """
    out[1], out[-1], passed = min(first[1], second[1]), max(first[-1], second[-1]), 0
    for k in range(1, _KNOTS - 1):
        value, wanted = first[1 + k], PROBABILITIES[k]
        while passed < _KNOTS and second[1 + passed] < value:
            passed += 1
        left = (wanted - PROBABILITIES[k - 1]) / (value - first[k])
        right = (PROBABILITIES[k + 1] - wanted) / (first[k + 2] - value)
        out[1 + k] = value + second[0] / out[0] * (wanted - _probability(second, passed, value)) * 2 / (left + right)
        if not (out[k] < out[1 + k] < out[-1] and left + right < np.inf):
            return False
    return True


@kernel
def _merge(firsts: FloatArray, seconds: FloatArray) -> FloatArray:
    out, room = np.empty(firsts.shape), np.empty((2, 2 * _KNOTS))
    for r in range(len(out)):
        first, second = firsts[r], seconds[r]
        out[r, 0] = first[0] + second[0]
        if second[0] == 0:
            for k in range(SIZE):
                out[r, k] = first[k]
        elif first[0] < max(200, 8 * second[0]) or not _nudge(first, second, out[r]):
            _mix(first, second, room, out[r])
    return out


def merge(first: FloatArray, second: FloatArray) -> FloatArray:
    """The summaries of the two sets of values together."""
    return _merge(*(np.ascontiguousarray(one).reshape(-1, SIZE) for one in (first, second))).reshape(first.shape)


def scaled(summaries: FloatArray, factors: FloatArray) -> FloatArray:
    """The summaries of the values times each positive factor, on (summary, factor)."""
    out = summaries[:, None] * factors[:, None]
    out[..., 0] = summaries[:, :1]
    return out


def median(summary: FloatArray) -> FloatArray:
    return summary[..., _MEDIAN]


def median_se(summary: FloatArray) -> FloatArray:
    """1/(2·density·√n), with the density averaged over the middle fifth of the values."""
    low, high = summary[..., _MEDIAN - 5], summary[..., _MEDIAN + 5]
    with np.errstate(invalid="ignore"):
        return np.where(high == np.inf, np.inf, high - low) / (4 * _OFFSETS[4] * np.sqrt(summary[..., 0]))
