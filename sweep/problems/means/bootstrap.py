"""The bootstrap intervals for a difference of means."""

import numpy as np
from scipy import special

from sweep.model.arrays import FloatArray, IntArray
from sweep.model.definitions import Limits, Samples
from sweep.numerics import resample
from sweep.problems.means.resampling import MOST_RESAMPLES, Slice, slices

BEYOND_THE_RESAMPLES = (
    "bootstrap-bca has no limit for these data: once adjusted for bias and skew, the level lies beyond the last of "
    f"{MOST_RESAMPLES:,} resamples. Use a lower level, or bootstrap-t."
)


def bootstrap_t(samples: Samples, *, resamples: int) -> Limits:
    """d − f times the order statistics of (d* − d)/f*, each group resampled apart (Efron and Tibshirani 1993)."""

    def limits(part: Slice) -> Limits:
        ranks = part.ranks(samples.alphas, resamples)
        ends, degenerate = resample.studentised_ends(*part.moments(resamples), part.scales, ranks, part.ties)
        return part.studentised(ends, degenerate[:, None] | (part.error == 0))

    return Limits.join([limits(part) for part in slices(samples, resamples)])


def bootstrap_percentile(samples: Samples, *, resamples: int) -> Limits:
    """The order statistics of d*."""

    def limits(part: Slice) -> Limits:
        ranks = part.ranks(samples.alphas, resamples)
        low, high = part.estimate + resample.difference_ends(*part.moments(resamples), part.scales, ranks)
        return Limits(low, high, part.error == 0)

    return Limits.join([limits(part) for part in slices(samples, resamples)])


def _bca_ranks(part: Slice, moments: tuple[FloatArray, FloatArray], alphas: FloatArray) -> IntArray:
    """The ranks nearest to Efron's adjusted levels. They can lie beyond the resamples."""
    resamples, z = moments[0].shape[-1], special.ndtri(alphas / 2)[:, None]
    below = resample.fraction_below(*moments, part.scales, part.ties).clip(0.5 / resamples, 1 - 0.5 / resamples)
    a, c = part.scales.T[:, :, None, None]
    x, y = part.x / part.x.shape[1], part.y / part.y.shape[1]
    second = a**2 * (x * x).sum(axis=1) + c**2 * (y * y).sum(axis=1)
    third = a**3 * (x * x * x).sum(axis=1) - c**3 * (y * y * y).sum(axis=1)
    sign = np.array([1.0, -1.0])[:, None, None, None]  # The high end is the mirrored data's low end.
    bias = sign * special.ndtri(below)[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        acceleration = sign * np.nan_to_num(third / (6 * second**1.5))
        adjusted = special.ndtr(bias + (bias + z) / np.maximum(1 - acceleration * (bias + z), 0))
    # Symmetric data can put a level halfway between two ranks, where rounding must not choose.
    return np.floor((resamples + 1) * adjusted + 0.499999).astype(np.int64)


def bootstrap_bca(samples: Samples, *, resamples: int) -> Limits:
    """The order statistics of d* nearest to Efron's (1987) adjusted levels, with the jackknife's
    acceleration. A level beyond the last resample takes that resample, and counts as degenerate.
    """

    def limits(part: Slice) -> Limits:
        moments = part.moments(resamples)
        wanted = _bca_ranks(part, moments, samples.alphas)
        ranks = np.ascontiguousarray(wanted.clip(1, resamples))
        low, high = part.estimate + resample.difference_ends(*moments, part.scales, ranks)
        return Limits(low, high, (ranks != wanted).any(axis=0) | (part.error == 0))

    return Limits.join([limits(part) for part in slices(samples, resamples)])


def bca_on_data(samples: Samples, *, resamples: int) -> Limits:
    """BCa for one data set. A level beyond the last resample gets more resamples, and is NaN if those fail too."""
    (part,) = slices(samples, resamples)
    shape = (2, 1, len(samples.alphas), 1)
    ends, beyond = np.full(shape, np.nan), np.ones(shape, bool)
    while True:
        moments = part.moments(resamples)
        wanted = _bca_ranks(part, moments, samples.alphas)
        ranks = np.ascontiguousarray(np.where(beyond, wanted.clip(1, resamples), 1))
        found = resample.difference_ends(*moments, part.scales, ranks)
        # A limit stays outside the last of the earlier resamples, which keeps the intervals nested.
        ends = np.where(beyond, [np.fmin(ends[0], found[0]), np.fmax(ends[1], found[1])], ends)
        beyond &= wanted < 1
        if not beyond.any() or resamples >= MOST_RESAMPLES:
            return Limits(*(part.estimate + np.where(beyond, np.nan, ends)))
        resamples = min(32 * (resamples + 1) - 1, MOST_RESAMPLES)
