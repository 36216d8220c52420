"""The interval that the permutation test of Welch's statistic keeps, and that test's p-values."""

import itertools
import math
from functools import lru_cache

import numpy as np
from scipy import special

from sweep.model.arrays import FloatArray, IntArray
from sweep.model.definitions import Limits, Samples
from sweep.numerics.permutation import kept_ends, one_sided_pvalues
from sweep.problems.means.resampling import Slice, rank, slices


@lru_cache(maxsize=8)
def _splits(n1: int, n2: int, resamples: int) -> IntArray:
    """Every other smaller group if there are few enough. If not, `resamples` empty rows: draw at random."""
    if min(n1, n2) > 30 or math.comb(n1 + n2, n1) > resamples + 1:
        return np.empty((resamples, 0), np.int64)
    return np.array(list(itertools.combinations(range(n1 + n2), min(n1, n2)))[1:])


def _smaller_first(part: Slice) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Drawing the smaller group is cheaper. Negating both keeps the sign of d."""
    if part.x.shape[1] <= part.y.shape[1]:
        return part.x, part.y, part.scales
    return -part.y, -part.x, part.scales[:, ::-1].copy()


def permutation(samples: Samples, *, resamples: int) -> Limits:
    """The least and greatest δ that the equal-tailed permutation test of Welch's statistic keeps (Janssen 1997)."""
    splits = _splits(samples.x.shape[1], samples.y.shape[1], resamples)
    ranks = rank(samples.alphas, len(splits))
    cut = -0.8 * special.ndtri(min(samples.alphas.max() / 2, 0.5))  # Most ends lie beyond it.

    def limits(part: Slice) -> Limits:
        ends = kept_ends(*_smaller_first(part), ranks, cut, part.seeds[:, 0].copy(), splits)
        return part.studentised(ends, part.error == 0)

    return Limits.join([limits(part) for part in slices(samples, resamples)])


def permutation_pvalues(samples: Samples, nulls: FloatArray, *, resamples: int) -> FloatArray:
    """For one data set, that test's p-value of each null against "less", then against "greater"."""
    (part,) = slices(samples, resamples)
    x, y, _ = _smaller_first(part)
    splits = _splits(x.shape[1], y.shape[1], resamples)
    statistics = ((part.estimate.item() - nulls) / part.error.item()).clip(-1e100, 1e100)
    return one_sided_pvalues(x[0], y[0], part.seeds[0, 0], splits, statistics, (part.ties / part.error).item())
