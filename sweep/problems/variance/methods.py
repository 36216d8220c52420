"""Intervals for the between-group variance φ, from k groups of n.

The mean squares a (among, ν1 = k − 1) and b (within, ν2 = k(n − 1)) enter as x = log(a/b). Limits are
in units of (a + b)/n, and are cut at 0.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special

from sweep.engines.breaks import find_breaks
from sweep.model.arrays import FloatArray
from sweep.model.records import Entry
from sweep.numerics import logf

Pair = tuple[FloatArray, FloatArray]


@dataclass(frozen=True)
class Bounds:
    """`function(x, ν1, ν2, alpha)` gives both limits, and `breaks(ν1, ν2, alpha)` the x of their kinks."""

    function: Callable[[FloatArray, float, float, float], Pair]
    breaks: Callable[[float, float, float], FloatArray]
    endless: bool = False  # The mean length is infinite at every finite ratio.
    cost: float = 1e-6
    setup: float = 0.02
    objection: None = None


def _zeros(nu1: float, nu2: float, alpha: float) -> FloatArray:
    """The x below which the upper, then the lower, limit is 0: where the F test stops rejecting."""
    return np.log([special.fdtri(nu1, nu2, alpha / 2), 1 / special.fdtri(nu2, nu1, alpha / 2)])


def _over_chi2(nu: float | FloatArray, alpha: float) -> Pair:
    """The equal-tailed limits of ν/χ²(ν)."""
    return nu / 2 / special.gammainccinv(nu / 2, alpha / 2), nu / 2 / special.gammaincinv(nu / 2, alpha / 2)


def _fiducial_limit(x: FloatArray, nu1: float, nu2: float, alpha: float, upper: bool) -> FloatArray:
    """Solves for one limit. Given χ²(ν2), which is the narrower of the two, its tail is a χ²(ν1) probability."""
    from scipy.optimize.elementwise import find_root

    step, drop = 1 / np.sqrt(nu1 + nu2 + 16), 32 - np.log(alpha)
    s = np.arange(-logf.reach(1e12, nu2, drop), logf.reach(nu2, 1e12, drop) + step, step)
    weight = np.exp(nu2 / 2 * (s - np.expm1(s)))
    probability = special.gammainc if upper else special.gammaincc

    def excess(y: FloatArray, a: FloatArray, b: FloatArray) -> FloatArray:
        tails = probability(nu1 / 2, nu1 / 2 * a[:, None] / (y[:, None] + b[:, None] * np.exp(-s)))
        return np.log((tails * weight).sum(axis=1) / weight.sum() / (alpha / 2) + 1e-300)

    a, b = special.expit(x), special.expit(-x)
    result = find_root(
        excess, (0.0, 1.001 * a * _over_chi2(nu1, alpha)[upper]), args=(a, b), tolerances={"fatol": 1e-14}
    )
    return np.where(result.success, result.x, 0.0)


@lru_cache(maxsize=4096)
def _fiducial_panels(nu1: float, nu2: float, alpha: float, upper: bool) -> Pair:
    """The edges and Chebyshev coefficients of panels that give one limit to twelve digits."""
    nodes = chebyshev.chebpts1(16)
    edges = _zeros(nu1, nu2, alpha)[1 - upper] + np.array([0, 0.25, 1, 2, 4, 8, 16, 32, 64])
    low, high, done = edges[:-1], edges[1:], []
    while len(low):
        x = (low + high) / 2 + nodes[:, None] * (high - low) / 2
        values = _fiducial_limit(x.ravel(), nu1, nu2, alpha, upper).reshape(x.shape)
        series = np.linalg.solve(chebyshev.chebvander(nodes, 15), values)
        good = (abs(series[-2:]).sum(axis=0) <= 3e-12 * series[0]) | (high - low < 1e-2 / np.sqrt(nu1))
        done.append(np.vstack([low, series])[:, good])
        middle = (low + high)[~good] / 2
        low, high = np.append(low[~good], middle), np.append(middle, high[~good])
    panels = np.hstack(done)
    panels = panels[:, np.argsort(panels[0])]
    return np.append(panels[0], edges[-1]), panels[1:]


def fiducial(x: FloatArray, nu1: float, nu2: float, alpha: float) -> Pair:
    """The equal-tailed quantiles of a·ν1/χ²(ν1) − b·ν2/χ²(ν2) (Fisher 1935)."""

    def limit(upper: bool) -> FloatArray:
        edges, series = _fiducial_panels(nu1, nu2, alpha, upper)
        inside = x.clip(edges[0], edges[-1])
        panel = np.searchsorted(edges[1:-1], inside)
        place = 2 * (inside - edges[panel]) / np.diff(edges)[panel] - 1
        return np.where(x <= edges[0], 0.0, np.maximum(chebyshev.chebval(place, series[:, panel], tensor=False), 0))

    return limit(False), limit(True)


def satterthwaite(x: FloatArray, nu1: float, nu2: float, alpha: float) -> Pair:
    """Takes a − b as a scaled χ² with matching variance (Satterthwaite 1946). It is [0, 0] if a ≤ b.

    As a falls to b the degrees of freedom vanish and both limits explode.
    """
    estimate = np.maximum(np.tanh(x / 2), 0)
    df = np.maximum(estimate**2 / (special.expit(x) ** 2 / nu1 + special.expit(-x) ** 2 / nu2), 1e-200)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        low, high = (np.where(x > 0, estimate * factor, 0.0) for factor in _over_chi2(df, alpha))
    return np.minimum(low, 1e300), high


def _satterthwaite_breaks(nu1: float, nu2: float, alpha: float) -> FloatArray:
    """The jump at a = b, and the stretch where the lower limit explodes, as the df fall from α/3 to α/30."""
    return np.sqrt(alpha * np.array([0, 1 / 30, 1 / 10, 1 / 3]) * (1 / nu1 + 1 / nu2))


def _mls_squares(x: FloatArray, nu1: float, nu2: float, alpha: float) -> Pair:
    (low1, high1), (low2, high2) = _over_chi2(nu1, alpha), _over_chi2(nu2, alpha)
    a, b = special.expit(x), special.expit(-x)

    def square(first: FloatArray, second: FloatArray, f: float) -> FloatArray:
        # The cross term makes the limit 0 exactly at a/b = f.
        return (first * a) ** 2 + (second * b) ** 2 + ((f - 1) ** 2 - (first * f) ** 2 - second**2) / f * a * b

    small, large = np.exp(_zeros(nu1, nu2, alpha))
    return square(1 - low1, high2 - 1, large), square(high1 - 1, 1 - low2, small)


def mls(x: FloatArray, nu1: float, nu2: float, alpha: float) -> Pair:
    """The modified large-sample interval of Ting, Burdick, Graybill, Jeyaratnam and Lu (1990)."""
    below, above = np.sqrt(np.maximum(_mls_squares(x, nu1, nu2, alpha), 0))
    return np.maximum(np.tanh(x / 2) - below, 0), np.maximum(np.tanh(x / 2) + above, 0)


@lru_cache(maxsize=4096)
def _mls_breaks(nu1: float, nu2: float, alpha: float) -> FloatArray:
    """The two zeros, and the further kinks that few degrees of freedom or a low level can bring."""
    known = _zeros(nu1, nu2, alpha)
    lower = find_breaks(lambda x: 1 + mls(x, nu1, nu2, alpha)[0])
    found = np.append(lower, find_breaks(lambda x: 1 + mls(x, nu1, nu2, alpha)[1]))
    return np.sort(np.append(known, found[abs(found[:, None] - known).min(axis=1, initial=np.inf) > 1e-4]))


METHODS = (
    Entry(
        "fiducial",
        lambda: Bounds(fiducial, _zeros, setup=0.15),
        "quantiles of (a·ν1/χ²(ν1) − b·ν2/χ²(ν2))/n, cut at 0",
        "Fisher 1935",
    ),
    Entry(
        "mls",
        lambda: Bounds(mls, _mls_breaks),
        "(a − b ∓ √(a quadratic form in a and b))/n, cut at 0",
        "Ting, Burdick, Graybill, Jeyaratnam and Lu 1990",
        aliases=("modified-large-sample",),
    ),
    Entry(
        "satterthwaite",
        lambda: Bounds(satterthwaite, _satterthwaite_breaks, endless=True),
        "(a − b)/n·k/χ²(k), k = (a − b)²/(a²/ν1 + b²/ν2)",
        "Satterthwaite 1946",
    ),
)
