"""The sums that rank tests need, for small samples, by comparing pairs in many data sets at once.

It works in single precision, which doubles the width of SIMD. A data set in which that could change a comparison,
or which has ties, is reported as doubtful and left to `ranks.merged_sums`.
"""

import numpy as np

from sweep.model.arrays import BoolArray, FloatArray
from sweep.numerics.jit import inline, kernel

_LANES = 256  # Data sets at a time.


@kernel
def _columns(rows: FloatArray, resolution: float, doubtful: BoolArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each order statistic across the data sets, and the least and the greatest value of each."""
    n = rows.shape[1]
    columns = np.full((n + 3, len(rows)), np.inf, np.float32)  # The spare ones let a loop take four at a time.
    least, greatest = np.full(n, np.inf), np.full(n, -np.inf)
    for lane in range(len(rows)):
        row, tied = rows[lane], False
        for j in range(n):
            columns[j, lane], least[j], greatest[j] = row[j], min(least[j], row[j]), max(greatest[j], row[j])
        for j in range(1, n):
            tied |= row[j] - row[j - 1] <= resolution + 1e-15 * abs(row[j])
        doubtful[lane] |= tied
    return columns, least, greatest


@inline
def _compare(
    values: FloatArray, columns: FloatArray, first: int, last: int, below: np.ndarray, gap: FloatArray
) -> None:
    """Counts the columns below the values, given that those before `first` are, and those from `last` on are not."""
    for lane in range(len(values)):
        below[lane] = first
    for j in range(np.uint64(first), np.uint64(last), np.uint64(4)):
        for lane in range(len(values)):
            value = values[lane]
            a, b = value - columns[j, lane], value - columns[j + 1, lane]
            c, d = value - columns[j + 2, lane], value - columns[j + 3, lane]
            below[lane] += np.int32(a > 0) + np.int32(b > 0) + np.int32(c > 0) + np.int32(d > 0)
            gap[lane] = min(gap[lane], min(min(abs(a), abs(b)), min(abs(c), abs(d))))


@kernel
def paired_sums(
    x: FloatArray, y: FloatArray, slopes: FloatArray, shifts: FloatArray, resolution: float
) -> tuple[FloatArray, BoolArray]:
    """What `merged_sums` gives, and which data sets are doubtful."""
    n1, n2 = x.shape[1], y.shape[1]
    out, doubtful = np.empty((4, len(slopes), len(x))), np.zeros(len(x), np.bool_)
    for start in range(0, len(x), _LANES):
        rows = slice(start, start + _LANES)
        doubts = doubtful[rows]
        xs, least1, greatest1 = _columns(x[rows], resolution, doubts)
        ys, least2, greatest2 = _columns(y[rows], resolution, doubts)
        if doubts.all():
            continue
        lanes, sizes = len(doubts), np.maximum(np.abs(xs[0]), np.abs(xs[n1 - 1]))
        values, gap, largest = np.empty(lanes, np.float32), np.empty(lanes, np.float32), sizes.max()
        below, total = np.empty(lanes, np.int32), np.empty(lanes, np.int32)
        squares, pairs = np.empty(lanes, np.int32), np.empty(lanes, np.int32)
        for k in range(len(slopes)):
            slope, shift, first, last = slopes[k], shifts[k], 0, 0
            # Single precision moves a difference by less than fixed + relative·|x|.
            fixed, relative = (resolution + 1e-30) * (slope + 1) + 4e-7 * abs(shift), 4e-7 * slope + 1e-30
            margin = fixed + relative * largest
            total[:], squares[:], pairs[:], gap[:] = 0, 0, 0, np.inf
            for i in range(n1):
                while first < n2 and greatest2[first] < slope * least1[i] + shift - margin:
                    first += 1
                while last < n2 and least2[last] <= slope * greatest1[i] + shift + margin:
                    last += 1
                for lane in range(lanes):
                    values[lane] = np.float32(slope) * xs[i, lane] + np.float32(shift)
                _compare(values, ys, first, last, below, gap)
                for lane in range(lanes):
                    total[lane] += below[lane]
                    squares[lane] += below[lane] * below[lane]
                    pairs[lane] += below[lane] * np.int32(2 * (n1 - i) - 1)
            u, spread1, spread2 = out[0, k, rows], out[1, k, rows], out[2, k, rows]
            for lane in range(lanes):
                u[lane] = one = float(total[lane])
                spread1[lane], spread2[lane] = squares[lane] - one * one / n1, pairs[lane] - one * one / n2
            for lane in range(lanes):
                doubts[lane] |= (gap[lane] <= fixed + relative * sizes[lane]) | (margin > 1e20)
            out[3, k, rows] = 0.0
    return out, doubtful
