"""The profile-likelihood interval.

Its multiplier is the maximum of √w·φ1(q1) + √v·φ2(q2) over q1 + q2 = z², with φ(q) = √(ν·(e^(q/n) − 1)).
In y = log(q1/q2), a stationary point has logit w = X(y) = 2·log(φ2'/φ1'). The slope of X has the sign
of a convex function of q1, so X rises, may fall once, and rises again. Maxima lie on the rising
branches, and the multiplier has a kink where the higher one changes.
"""

import math

import numpy as np

from sweep.model.arrays import FloatArray
from sweep.model.definitions import Designs, Points
from sweep.numerics.jit import helper, kernel
from sweep.numerics.student import z_quantile

_FAR = 100.0  # At this |y| the smaller part adds nothing to a float.

Shape = tuple[float, float, float]  # n1, n2 and z²


@helper
def _curve(shape: Shape, y: float) -> tuple[float, float, float, float]:
    """X(y), its slope, φ1² and φ2²."""
    n1, n2, budget = shape
    odds = math.exp(y)
    q2 = budget / (1 + odds)
    q1 = q2 * odds
    e1, e2 = math.expm1(q1 / n1), math.expm1(q2 / n2)
    square1, square2 = (n1 - 1) * e1, (n2 - 1) * e2
    rates = (n2 - 1) * n1 * (1 + e2) / ((n1 - 1) * n2 * (1 + e1))
    slope = ((1 / e1 - 1) / n1 + (1 / e2 - 1) / n2) * q1 * q2 / budget
    return math.log(rates) * 2 + math.log(square1 / square2), slope, square1, square2


@helper
def _folds(shape: Shape) -> tuple[float, float]:
    """The y at which X stops rising and starts again. Both are inf if it never stops."""
    n1, n2, budget = shape
    low, high = 0.0, budget
    if 1 / math.expm1(budget / n1) > 1 and 1 / math.expm1(budget / n2) > 1:
        return np.inf, np.inf
    for _ in range(50):  # The convex function is least where the two sinh terms are equal.
        q1 = (low + high) / 2
        if n1 * math.sinh(q1 / (2 * n1)) < n2 * math.sinh((budget - q1) / (2 * n2)):
            low = q1
        else:
            high = q1
    middle = math.log(low / (budget - low))
    if _curve(shape, middle)[1] >= 0:
        return np.inf, np.inf
    return _turn(shape, middle, -_FAR), _turn(shape, middle, _FAR)


@helper
def _turn(shape: Shape, falling: float, rising: float) -> float:
    for _ in range(45):
        y = (falling + rising) / 2
        if _curve(shape, y)[1] < 0:
            falling = y
        else:
            rising = y
    return rising


@helper
def _branch(shape: Shape, share: float, rest: float, low: float, high: float) -> float:
    """The maximum over low ≤ y ≤ high, where X rises."""
    logit = math.log(share / rest)
    y = min(max(logit, low), high)
    for _ in range(100):
        x, slope, square1, square2 = _curve(shape, y)
        if x < logit:
            low = y
        else:
            high = y
        step = (logit - x) / slope
        if abs(step) < 3e-7 or high - low < 1e-9:  # At a maximum, the value's error is the square.
            break
        y = y + step if low < y + step < high else (low + high) / 2
    return math.sqrt(share * square1) + math.sqrt(rest * square2)


@kernel
def _multipliers(share: FloatArray, rest: FloatArray, n1: FloatArray, n2: FloatArray, z: FloatArray) -> FloatArray:
    out = np.empty(len(share))
    known, first, second = (0.0, 0.0, 0.0), np.inf, np.inf
    for i in range(len(share)):
        shape = (n1[i], n2[i], z[i] * z[i])
        if shape != known:
            known, (first, second) = shape, _folds(shape)
        out[i] = _branch(shape, share[i], rest[i], -_FAR, min(first, _FAR))
        if second < np.inf:
            out[i] = max(out[i], _branch(shape, share[i], rest[i], second, _FAR))
    return out


@kernel
def _kinks(n1: FloatArray, n2: FloatArray, z: float) -> FloatArray:
    out = np.full((len(n1), 1), np.inf)
    for d in range(len(n1)):
        shape = (n1[d], n2[d], z * z)
        first, second = _folds(shape)
        if second == np.inf:
            continue
        low, high = _curve(shape, second)[0], _curve(shape, first)[0]
        for _ in range(40):
            out[d, 0] = x = (low + high) / 2
            share, rest = 1 / (1 + math.exp(-x)), 1 / (1 + math.exp(x))
            if _branch(shape, share, rest, -_FAR, first) > _branch(shape, share, rest, second, _FAR):
                low = x
            else:
                high = x
    return out


def likelihood(at: Points) -> FloatArray:
    """The half-width at which twice the profile log-likelihood has fallen by z²."""
    z = np.full(len(at.share), z_quantile(at.alpha))
    return _multipliers(at.share, at.rest, at.designs.n1, at.designs.n2, z)


def likelihood_breaks(designs: Designs, alpha: float) -> FloatArray:
    return _kinks(designs.n1, designs.n2, float(z_quantile(alpha)))
