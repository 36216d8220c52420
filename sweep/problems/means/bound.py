"""The least mean length that a valid interval can have, if it follows a shift and a rescaling of the data.

For any multipliers λ_j ≥ 0 at true shares ξ_j, every valid rule c has

    mean length(c) ≥ min over c of [mean length(c) + Σ λ_j·(tail_j(c) − α)].

The minimum is taken apart at each observed share. The right side is concave in λ, and Newton's method with a
logarithmic barrier climbs it. Every λ on the way gives a true bound, so stopping early only makes it less sharp.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from sweep.engines.resolution import Resolution
from sweep.model.arrays import FloatArray, IntArray
from sweep.model.definitions import Designs
from sweep.numerics import logf
from sweep.numerics.jit import reduction
from sweep.numerics.student import t_quantile, z_quantile
from sweep.numerics.student_tail import table_for, tail_and_density

Span = tuple[float, float]  # The logits of the true share over which the length is averaged.
_GAP = 1e-6  # The climb stops when the bound can rise by no more than this part of itself.


def span(design: Designs, weight: tuple[float, float] | None) -> Span:
    """The logits at the ends of a range of ratios. With no range, they are ±3."""
    low, high = (-3.0, 3.0) if weight is None else design.logits(np.array(weight))[0].round(10).tolist()
    return low, high


@dataclass(frozen=True)
class Bound:
    """The least mean length relative to Hsu's, and the least favourable distribution on logits of the true share."""

    length: float
    logits: FloatArray
    probabilities: FloatArray


@reduction
def _add_outer_products(rows: FloatArray, first: IntArray, band: FloatArray) -> None:
    """Adds each row's outer product, from its `first` column on, to a symmetric matrix held as band[j, k − j]."""
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            target, rest = band[first[i] + j], rows[i, j:]
            for k in range(len(rest)):
                target[k] += rest[0] * rest[k]


class _Dual:
    """The right side. Observed and true shares lie on one lattice of logits, so each meets only its neighbours."""

    def __init__(self, design: Designs, alpha: float, span: Span) -> None:
        self.alpha, self.df = alpha, design.nu1[0] + design.nu2[0]
        self.table, self.design = table_for(self.df), design
        self.step = min(1.6 * Resolution.at(design, 0).step[0], 0.125)
        low, high = logf.windows(design.nu1, design.nu2, 18 - np.log(alpha))[0] / self.step
        self.offsets = np.arange(np.floor(low), high + 1).astype(int)
        hsu = t_quantile(np.minimum(design.nu1, design.nu2), alpha)[0]
        ticks, price = self._prices(span)
        self.price = price / hsu
        # Leaving out a true share only lowers the bound, and those further out than this do not bind.
        # A miss comes with a sample variance that is too small by about (t/z)².
        margin = min(9.0, 6 * np.sqrt(2 / design.nu1[0] + 2 / design.nu2[0])) + 2 * np.log(hsu / z_quantile(alpha))
        true = np.arange(np.floor((span[0] - margin) / self.step), (span[1] + margin) / self.step + 1).astype(int)
        self.logits = true * self.step
        weight, root = self._nodes(self.logits)[1:]
        # On (observed share, neighbour): the true shares from `first` on.
        width = min(len(true), len(self.offsets))
        self.first = (ticks - self.offsets[-1] - true[0]).clip(0, len(true) - width)
        self.columns = self.first[:, None] + np.arange(width)
        places = ticks[:, None] - true[self.columns] - self.offsets[0]
        inside = places.clip(0, len(self.offsets) - 1)
        self.weight, self.root = weight[self.columns, inside] * (places == inside), root[self.columns, inside]
        self.c = np.ones(len(ticks))

    def _nodes(self, logits: FloatArray) -> tuple[IntArray, FloatArray, FloatArray]:
        ticks = np.round(logits / self.step).astype(int)[:, None] + self.offsets
        weight, root = logf.weigh_rows(self.design.nu1[0], self.design.nu2[0], logits, ticks * self.step)
        return ticks, weight, root

    def _prices(self, span: Span) -> tuple[IntArray, FloatArray]:
        """The observed shares that matter, and what a unit of c at each adds to the mean length over that of c = 1."""
        points, weights = special.roots_legendre(4)
        edges = np.linspace(*span, 2 + int((span[1] - span[0]) / self.step / 2))
        ticks, weight, root = self._nodes((edges[:-1, None] + np.diff(edges)[:, None] * (points + 1) / 2).ravel())
        weight *= root
        weight *= (np.resize(weights, len(weight)) / weight.sum(axis=1))[:, None]
        price = np.bincount((ticks - ticks.min()).ravel(), weight.ravel())
        # Every observed share adds something to the minimum, so leaving out the least likely keeps it a bound.
        kept = np.flatnonzero(price > 1e-10 * price.max())
        return ticks.min() + kept, price[kept] / price.sum()

    def at(self, multipliers: FloatArray) -> tuple[float, FloatArray, FloatArray]:
        """The value, its gradient tail − α, and rows whose outer products add up to minus its Hessian."""
        pull = multipliers[self.columns] * self.weight * self.root
        self._minimise(pull)
        q = self.c[:, None] * self.root
        tail, density = tail_and_density(self.table, q)
        excess = np.bincount(self.columns.ravel(), (self.weight * tail).ravel(), len(multipliers)) - self.alpha
        bend = np.einsum("ij,ij->i", pull * density, self._decay(q)) / self.c
        with np.errstate(divide="ignore", invalid="ignore"):
            scale = np.where((self.c > 1e-6) & (bend > 0), bend**-0.5, 0.0)
        value = (self.price * self.c).sum() + (multipliers * excess).sum()
        return value, excess, self.weight * self.root * density * scale[:, None]

    def _decay(self, q: FloatArray) -> FloatArray:
        """Minus the slope of the log of Student's density against log q."""
        square = q * q
        return (self.df + 1) * square / (self.df + square)

    def _minimise(self, pull: FloatArray) -> None:
        """Sets each c to where its price equals the fall in Σ λ·tail, or to about 0 if the price is always higher."""
        wanted = pull.sum(axis=1) * tail_and_density(self.table, np.array([1e-9]))[1] > self.price
        self.c = np.where(wanted, np.maximum(self.c, 0.1), 1e-9)
        live, low, high = np.flatnonzero(wanted), np.zeros(len(self.c)), np.full(len(self.c), np.inf)
        for _ in range(100):
            c = self.c[live]
            q = c[:, None] * self.root[live]
            falls = pull[live] * tail_and_density(self.table, q)[1]
            fall = falls.sum(axis=1)
            small = fall > self.price[live]
            low[live], high[live] = np.where(small, c, low[live]), np.where(small, high[live], c)
            with np.errstate(divide="ignore", invalid="ignore"):
                step = np.log(fall / self.price[live]) * fall / np.einsum("ij,ij->i", falls, self._decay(q))
            trial = c * np.exp(step.clip(-2, 2))
            self.c[live] = np.where((low[live] <= trial) & (trial <= high[live]), trial, (low + high)[live] / 2)
            live = live[~(abs(step) < 1e-5)]
            if not len(live):
                break


@lru_cache(maxsize=256)
def least_length(n1: int, n2: int, alpha: float, span: Span = (-3.0, 3.0)) -> Bound:
    """The bound for lengths averaged over true shares whose logit is uniform on `span`."""
    from scipy.linalg import solveh_banded

    dual = _Dual(Designs.one(n1, n2), alpha, span)
    count = len(dual.logits)
    multipliers, spare = np.full(count, 0.5 / alpha / count), np.full(count, alpha)
    value, excess, rows = dual.at(multipliers)
    barrier = 0.1 / count
    for _ in range(300):
        band = np.zeros((count, rows.shape[1]))
        _add_outer_products(rows, dual.first, band)
        band[:, 0] = band[:, 0] * (1 + 1e-12) + spare / multipliers
        slope = excess + barrier / multipliers
        step = solveh_banded(band.T, slope, lower=True)
        gain = (slope * step).sum()
        size = min(1.0, 0.99 / max((-step / multipliers).max(), 1e-9))
        for _ in range(30):
            trial = multipliers + size * step
            found = dual.at(trial)
            if found[0] - value + barrier * np.log(trial / multipliers).sum() >= 0.01 * size * gain - 1e-12:
                break
            size /= 2
        spare = (barrier - spare * step) / multipliers
        multipliers, (value, excess, rows) = trial, found
        spare = spare.clip(0.05 * barrier / multipliers, 20 * barrier / multipliers)
        if gain < 0.3 * barrier * count:
            if barrier * count < _GAP * value:
                break
            barrier /= 5
    return Bound(value, dual.logits, multipliers / multipliers.sum())
