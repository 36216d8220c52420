"""The laws of two independent χ² variables: of the first one's part B of their total W, and of S = √(W/ν)."""

import math
from functools import lru_cache

import numpy as np
from scipy import special

from sweep.model.arrays import FloatArray
from sweep.numerics import hermite
from sweep.numerics.jit import kernel

_NODES, _OFFSETS = 14, 64  # The nodes leave out 1e-12 of S at each end, which is the least error that we claim.


def mean_scale(df: float) -> float:
    """The mean of S."""
    return math.sqrt(2 / df) * float(special.poch(df / 2, 0.5))


def _scale_quantiles(df: float, scores: FloatArray) -> FloatArray:
    """The quantiles of S at normal scores, each from its nearer tail."""
    tails = special.ndtr(-abs(scores))
    halves = np.where(scores < 0, special.gammaincinv(df / 2, tails), special.gammainccinv(df / 2, tails))
    return np.sqrt(2 * halves / df)


@lru_cache(maxsize=64)
def scale_rules(df: float) -> FloatArray:
    """Trapezoid rules for a mean over S, in its normal score: values, then weights, on (node, rule).

    The rules differ by an offset, and together they make one with a step of 1/64.
    """
    scores = np.arange(_NODES)[:, None] - _NODES / 2 + (np.arange(_OFFSETS) + 0.5) / _OFFSETS
    return np.stack([_scale_quantiles(df, scores), special.softmax(-(scores**2) / 2, axis=0)])


@lru_cache(maxsize=64)
def part_logits(df1: float, df2: float) -> hermite.Table:
    """The logit of B as a function of its normal score."""

    def logits(scores: FloatArray) -> tuple[FloatArray, FloatArray]:
        near, far = np.where(scores < 0, [[df1 / 2], [df2 / 2]], [[df2 / 2], [df1 / 2]])
        part = special.betaincinv(near, far, special.ndtr(-abs(scores)))
        log_density = near * np.log(part) + far * np.log1p(-part) - special.betaln(near, far)
        slopes = np.exp(-(scores**2) / 2 - log_density) / math.sqrt(2 * math.pi)
        return np.where(scores < 0, 1, -1) * special.logit(part), slopes

    return hermite.tabulate(logits, -8.0, 8.0)


@lru_cache(maxsize=1024)
def log_scale_cdf(df: float) -> hermite.Table:
    """The distribution function of log S."""

    def cdf(logs: FloatArray) -> tuple[FloatArray, FloatArray]:
        half = df / 2 * np.exp(2 * logs)
        return special.gammainc(df / 2, half), 2 * np.exp(df / 2 * np.log(half) - half - special.gammaln(df / 2))

    low, high = np.log(_scale_quantiles(df, np.array([-6.5, 6.5])))
    return hermite.tabulate(cdf, low, high, 512)


@kernel
def log_median(cdf: hermite.Table, logs: FloatArray, weights: FloatArray, guess: float) -> tuple[float, float]:
    """The median of log S plus an independent variable that takes the values `logs`, by bracketed Newton steps.

    The second result is how far it would move if every other value were dropped.
    """
    low, high, at, half = -np.inf, np.inf, guess, 0.0
    for weight in weights:
        half += weight / 2
    for _ in range(200):
        excess, density, alternating = -half, 0.0, 0.0
        for j in range(len(logs)):
            value, slope = hermite.value_and_slope(cdf, at - logs[j])
            excess, density = excess + weights[j] * value, density + weights[j] * slope
            alternating = weights[j] * (value - 0.5) - alternating
        step = min(max(-excess / density, -2.0), 2.0) if density > 0 else -math.copysign(2.0, excess)
        if abs(step) < 1e-9:
            return at + step, abs(alternating) / density
        low, high = (low, at) if excess > 0 else (at, high)
        at = at + step if low < at + step < high else (low + high) / 2
    return at, np.inf
