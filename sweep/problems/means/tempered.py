"""The posterior under Jeffreys's prior times (n1/σ1² + n2/σ2²)^γ: `fiducial` at γ = 0, and `ghosh-kim` at γ = 1.

Every γ gives an exact interval at both ends of the range of ratios. As γ grows the interval shortens, and it first
under-covers right beside the end where the smaller sample holds all the variance. docs/open-questions.md derives
the γ at which that starts.
"""

from functools import lru_cache, partial
from typing import Literal

import numpy as np

from sweep.engines import worst
from sweep.model.arrays import FloatArray
from sweep.model.definitions import Designs, Points, Rule
from sweep.numerics.student import t_quantile
from sweep.problems.means.laws import TwoStudents

UNIFORM_ALPHA = 0.01  # The uniform γ is valid at every level up to 1 minus this.
Gamma = float | Literal["uniform"] | None


def posterior(at: Points, gamma: float | FloatArray) -> TwoStudents:
    """The law of (δ − d)/f."""
    nu1, nu2 = at.designs.nu1, at.designs.nu2
    return TwoStudents(at.share * nu1, at.rest * nu2, nu1, nu2, gamma)


def boundary_gamma(designs: Designs, alpha: float | FloatArray) -> FloatArray:
    """The γ at which the tail leaves the boundary with slope 0. A larger one under-covers, unless n1 = n2 = 2."""
    small, large = np.minimum(designs.nu1, designs.nu2), np.maximum(designs.nu1, designs.nu2)
    return 1 / (1 + t_quantile(small, alpha) ** 2 * large / (small * (small + large - 1)))


def _is_valid(design: Designs, alpha: float, gamma: float) -> bool:
    rule = Rule(partial(posterior, gamma=gamma), detail=2)
    tails = worst.peaks(worst.tails(rule, design, alpha), worst.scan_points(rule, design, alpha), alpha)[2]
    return bool(np.all(tails <= alpha * (1 + 1e-10)))


@lru_cache(maxsize=65536)
def largest_gamma(small: int, large: int, alpha: float) -> float:
    """The largest γ that passes the worst-case search and does not under-cover beside the boundary.

    The search alone would allow too much: at (3, 3) and level 0.95, γ = 0.15 under-covers by less than 1e-12.
    """
    design = Designs.one(small, large)
    low, high = 0.0, 1.0 if large == 2 else boundary_gamma(design, alpha).item()
    if _is_valid(design, alpha, high):
        return high
    for _ in range(12):
        middle = (low + high) / 2
        low, high = (middle, high) if _is_valid(design, alpha, middle) else (low, middle)
    return low


def _at_largest_gamma(at: Points) -> FloatArray:
    gamma = np.empty(len(at.share))
    for run, n1, n2, alpha in at.runs():
        gamma[run] = largest_gamma(min(n1, n2), max(n1, n2), alpha)
    return posterior(at, gamma).quantile(at.alpha)


def _at_boundary_gamma(at: Points) -> TwoStudents:
    """The rule before the search has confirmed its γ, which the search can only lower."""
    return posterior(at, np.where(at.designs.n1 + at.designs.n2 == 4, 1.0, boundary_gamma(at.designs, at.alpha)))


def _at_uniform_gamma(at: Points) -> TwoStudents:
    return posterior(at, boundary_gamma(at.designs, UNIFORM_ALPHA))


def tempered(gamma: Gamma) -> Rule:
    """With no `gamma`, the prior changes with the level, so the rule has no one posterior to give a p-value."""
    if gamma is None:
        return Rule(
            _at_largest_gamma, nested=False, cost=1e-6, symmetric=True, setup=5e-3, lower_bound=_at_boundary_gamma
        )
    return Rule(_at_uniform_gamma if gamma == "uniform" else partial(posterior, gamma=gamma), cost=1e-6, symmetric=True)
