"""What the bootstrap and permutation intervals share: slices of data sets, and the ranks of their limits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sweep.model.arrays import FloatArray, IntArray
from sweep.model.definitions import Limits, Samples
from sweep.model.tolerances import TIE
from sweep.numerics import resample
from sweep.numerics.moments import row_moments

MOST_RESAMPLES = 1_000_000


@dataclass(frozen=True)
class Slice:
    """A few centred data sets with their seeds, and their d and f on (ratio, 1, data set)."""

    x: FloatArray
    y: FloatArray
    seeds: resample.Seeds
    scales: FloatArray
    estimate: FloatArray
    error: FloatArray
    ties: FloatArray  # On (ratio, data set): a difference of means this small is 0 but for rounding.

    def moments(self, resamples: int) -> tuple[FloatArray, FloatArray]:
        first, second = (np.ascontiguousarray(seeds) for seeds in self.seeds.T)
        return resample.bootstrap_moments(self.x, first, resamples), resample.bootstrap_moments(
            self.y, second, resamples
        )

    def ranks(self, alphas: FloatArray, resamples: int) -> IntArray:
        ranks = rank(alphas, resamples)[:, None]
        return np.broadcast_to(ranks, (2, len(self.scales), len(alphas), len(self.x))).copy()

    def studentised(self, ends: FloatArray, degenerate: np.ndarray | bool = False) -> Limits:
        with np.errstate(invalid="ignore"):
            high, low = self.estimate - np.where(self.error > 0, ends * self.error, 0)
        return Limits(low, high, degenerate)


def rank(alpha: FloatArray | float, resamples: int) -> IntArray:
    """(B + 1)·α/2, rounded down so that the level is kept."""
    return np.floor((resamples + 1) * np.asarray(alpha) / 2 + 1e-9).astype(np.int64)


def resamples_objection(_n: int, alpha: float, *, resamples: int) -> str | None:
    least = math.ceil(2 / alpha - 1 - 1e-6)
    if resamples >= least:
        return None
    return f"{resamples} resamples are too few for level {1 - alpha:.10g}. Use at least {least}"


def slices(samples: Samples, resamples: int) -> Iterator[Slice]:
    (origin1, mean1, sd1), (origin2, mean2, sd2) = row_moments(samples.x), row_moments(samples.y)
    a, c = samples.scales.T[:, :, None, None]
    estimate = (a * origin1 - c * origin2) + (a * mean1 - c * mean2)
    error = np.hypot(a * sd1 / math.sqrt(samples.x.shape[1]), c * sd2 / math.sqrt(samples.y.shape[1]))
    x, y = samples.x - origin1[:, None] - mean1[:, None], samples.y - origin2[:, None] - mean2[:, None]
    ties = (TIE * error + (a + c) * samples.resolution)[:, 0]
    seeds = samples.rng().integers(2**64, size=(len(x), 2), dtype=np.uint64)
    size = max(1, 50_000 // resamples)  # The resamples of one slice stay in the cache.
    for start in range(0, len(x), size):
        rows = slice(start, start + size)
        yield Slice(
            x[rows], y[rows], seeds[rows], samples.scales, estimate[..., rows], error[..., rows], ties[:, rows].copy()
        )
