"""For one design and level, the shortest valid rule that is never longer than Banerjee's.

    c(w) = banerjee(w) − (banerjee(w) − t_ν)·Σ γ_k·B_k(logit w),    0 ≤ γ_k ≤ 1

The B_k are boxes smoothed by a normal kernel. They sum to at most 1, which keeps c between t_ν and
Banerjee's, and they are analytic, which keeps the quadrature fast. Length is linear in γ and the tail
is convex, so the problem has one optimum.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np
from scipy import special

from sweep.engines import exact, worst
from sweep.engines.resolution import Resolution
from sweep.model.arrays import FloatArray
from sweep.model.definitions import Designs, Points, Rule
from sweep.numerics import logf
from sweep.numerics.elementary import shares
from sweep.numerics.jit import kernel
from sweep.numerics.student import t_quantile
from sweep.numerics.student_tail import table_for, tail_and_density
from sweep.problems.means.bound import Span
from sweep.problems.means.classical import banerjee

DETAIL = 3
BOXES = 26
_MARGIN = 2e-4  # The part of Banerjee's spare coverage left unspent, for the gaps between constraints.
_SMOOTHING = 2e-3  # The price of a squared step in γ. It picks the calmest of near-equal solutions.


@dataclass(frozen=True)
class Family:
    """The rules among which one design's is chosen."""

    design: Designs
    alpha: float
    span: Span

    @cached_property
    def _edges(self) -> tuple[FloatArray, FloatArray]:
        """Where the boxes meet, and the standard deviation of the smoothing there."""
        middle, half = (self.span[0] + self.span[1]) / 2, (self.span[1] - self.span[0]) / 2
        edges = middle + max(3.0, half) * np.sinh(np.linspace(-1.9, 1.9, BOXES + 1))
        return edges, 0.6 * np.gradient(edges)

    def parts(self, share: FloatArray, rest: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Banerjee's multiplier at each share, and on (share, box) how far each box can lower it."""
        at = Points(share, rest, self.design.repeat(len(share)), self.alpha)
        cap, floor = banerjee(at), t_quantile(self.design.nu1 + self.design.nu2, self.alpha)
        return cap, _boxes(at.logit, *self._edges, cap - floor)

    def depth(self, gamma: FloatArray, logits: FloatArray) -> FloatArray:
        """How much of the way from Banerjee's multiplier to t_ν the rule goes. The level does not enter."""
        return (_boxes(logits, *self._edges, np.ones(len(logits))) * gamma).sum(axis=1)

    def multiplier(self, gamma: FloatArray, at: Points) -> FloatArray:
        cap, cuts = self.parts(at.share, at.rest)
        return cap - (cuts * gamma).sum(axis=1)

    def violations(self, gamma: FloatArray) -> FloatArray:
        """The logits of the true shares at which the tail peaks above α. NaN if it cannot be computed."""
        rule = Rule(partial(self.multiplier, gamma), detail=DETAIL)
        points = worst.scan_points(rule, self.design, self.alpha)
        _, logits, tails = worst.peaks(worst.tails(rule, self.design, self.alpha), points, self.alpha)
        return np.where(np.isnan(tails), np.nan, logits)[~(tails <= self.alpha + _tolerance(self.alpha))]


@kernel
def _boxes(x: FloatArray, edges: FloatArray, widths: FloatArray, heights: FloatArray) -> FloatArray:
    out = np.empty((len(x), len(edges) - 1))
    for i in range(len(x)):
        before = 0.0
        for k in range(len(edges)):
            z = (edges[k] - x[i]) / (widths[k] * math.sqrt(2))
            step = math.erfc(z) / 2 if abs(z) < 6 else 1.0 * (z < 0)
            if k:
                out[i, k - 1] = (before - step) * heights[i]
            before = step
    return out


class _Programme:
    """The optimisation, with its constraints at a growing set of true shares."""

    def __init__(self, family: Family) -> None:
        self.family = family
        design, alpha = family.design, family.alpha
        self.df = design.nu1[0] + design.nu2[0]
        self.table = table_for(self.df)
        step = 1.6 * Resolution.at(design, 0).step[0]
        low, high = logf.windows(design.nu1, design.nu2, 22 - np.log(alpha))[0]
        self.step, self.u = step, np.arange(np.floor(low / step) - 1, high / step + 1)
        self.rows: list[tuple[FloatArray, ...]] = []
        self.gain = self._gain()

    def _nodes(self, logits: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        """On (share, node): the weights, √g, Banerjee's multiplier, and with a last axis the cuts."""
        design = self.family.design
        ticks = np.round(logits / self.step)[:, None] + self.u
        distinct, index = np.unique(ticks, return_inverse=True)
        cap, cuts = self.family.parts(*shares(distinct * self.step))
        weight, root = logf.weigh_rows(design.nu1[0], design.nu2[0], logits, ticks * self.step)
        return weight, root, cap[index], cuts[index]

    def _gain(self) -> FloatArray:
        """What each box takes off the mean length relative to a constant multiplier's, scaled to sum to 1."""
        points, weights = special.roots_legendre(24)
        low, high = self.family.span
        weight, root, _, cuts = self._nodes((low + high) / 2 + points * (high - low) / 2)
        weight *= root
        gain = np.einsum("i,ij,ijk->k", weights / weight.sum(axis=1), weight, cuts)
        return gain / gain.sum()

    def constrain(self, logits: FloatArray) -> None:
        """Adds the constraints at these true shares, each in units of Banerjee's spare coverage there."""
        family, logits = self.family, np.sort(logits)
        weight, root, cap, cuts = self._nodes(logits)
        tail = exact.integrate([(Rule(banerjee), family.alpha)], family.design, logits[None], depth=1)[0, :, 0, 0]
        weight /= (np.maximum(family.alpha - tail, 0) + _tolerance(family.alpha) / 4)[:, None]
        base = tail_and_density(self.table, cap * root)[0]
        self.rows.append((weight, cap * root, cuts * root[..., None], base))

    def solve(self, start: FloatArray) -> FloatArray:
        from scipy.optimize import minimize

        weight, top, cuts, base = map(np.concatenate, zip(*self.rows, strict=True))

        @lru_cache(maxsize=1)
        def tails(gamma: bytes) -> tuple[FloatArray, FloatArray]:
            # einsum, since BLAS rounds differently with its number of threads.
            return tail_and_density(self.table, top - np.einsum("ijk,k->ij", cuts, np.frombuffer(gamma)))

        def spare(gamma: FloatArray) -> FloatArray:
            return 1 - _MARGIN - np.einsum("ij,ij->i", weight, tails(gamma.tobytes())[0] - base)

        def slopes(gamma: FloatArray) -> FloatArray:
            return -np.einsum("ij,ijk->ik", weight * tails(gamma.tobytes())[1], cuts)

        def cost(gamma: FloatArray) -> tuple[float, FloatArray]:
            steps = np.diff(gamma)
            value = _SMOOTHING * (steps**2).sum() - (self.gain * gamma).sum()
            slope = -2 * _SMOOTHING * np.diff(steps, prepend=0, append=0) - self.gain
            return 30 * value, 30 * slope  # SLSQP starts from a unit Hessian; this scale suits it.

        gamma = minimize(
            cost,
            start,
            jac=True,
            method="SLSQP",
            bounds=[(0, 1)] * BOXES,
            constraints={"type": "ineq", "fun": spare, "jac": slopes},
            options={"ftol": 1e-5, "maxiter": 200},
        ).x.clip(0, 1)
        # The tail is convex in γ, so scaling towards Banerjee's rule repairs what the solver left.
        return gamma / max(1.0, (1 - _MARGIN - spare(gamma).min()) / (1 - _MARGIN / 2))


def _tolerance(alpha: float) -> float:
    return min(5e-10, 1e-7 * alpha)


@lru_cache(maxsize=65536)
def calibrate(n1: int, n2: int, alpha: float, span: Span) -> FloatArray:
    """A design's γ, which has passed the worst-case search. NaN if none did."""
    family = Family(Designs.one(n1, n2), alpha, span)
    programme = _Programme(family)
    middle = (span[0] + span[1]) / 2
    programme.constrain(middle + max(3.0, (span[1] - span[0]) / 2) * np.sinh(np.linspace(-3.1, 3.1, 71)))
    gamma: FloatArray = np.zeros(BOXES)
    for _ in range(25):
        gamma = programme.solve(gamma)
        if n1 == n2 and middle == 0:
            gamma = (gamma + gamma[::-1]) / 2
        violated = family.violations(gamma)
        if not len(violated):
            return gamma
        if np.isnan(violated).any():
            break
        programme.constrain((violated[:, None] + [-0.04, 0, 0.04]).ravel())
    return np.full(BOXES, np.nan)
