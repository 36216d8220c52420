"""The law of u = log F(ν1, ν2), over which every exact figure is an integral."""

import math
from typing import Any

import numpy as np

from sweep.model.arrays import FloatArray
from sweep.numerics.elementary import exp_and_expm1, log1p
from sweep.numerics.jit import helper, kernel


@kernel
def reach(nu1: float, nu2: float, drop: float) -> float:
    """The u > 0 at which the log density lies `drop` below its peak. Swap the ν for the other side."""
    b = nu1 / (nu1 + nu2)
    u = math.sqrt(4 * drop * (1 / nu1 + 1 / nu2))
    for _ in range(50):
        rest = (1 - b) * math.expm1(-u)
        fall = nu2 / 2 * u + (nu1 + nu2) / 2 * math.log1p(rest)
        step = (fall - drop) / (nu2 / 2 - nu2 / 2 * math.exp(-u) / (1 + rest))
        u -= step
        if abs(step) < 1e-3 * u:
            break
    return u


@helper
def spacing(nu1: Any, nu2: Any, per_variance: float, even: float, lopsided: float) -> Any:
    """A trapezoid step. 1/step² has a term for the width of the law, one for the integrand's own
    singularities, and one for the law's steep side when the ν differ. Callers fit the three factors.
    """
    return 1 / np.sqrt(per_variance / (2 / nu1 + 2 / nu2) + even + lopsided * ((nu1 - nu2) / (nu1 + nu2)) ** 2)


@kernel
def windows(nu1: FloatArray, nu2: FloatArray, drop: float) -> FloatArray:
    """Each design's lowest and highest u. Less than e^−drop of the mass lies outside."""
    out = np.empty((len(nu1), 2))
    for d in range(len(nu1)):
        out[d, 0], out[d, 1] = -reach(nu2[d], nu1[d], drop), reach(nu1[d], nu2[d], drop)
    return out


@kernel
def weigh(
    nu1: float,
    nu2: float,
    logit: float,
    centre: float,
    x: FloatArray,
    dx: FloatArray,
    weight: FloatArray,
    root: FloatArray,
) -> None:
    """At u = x − centre, fills `weight` with the unnormalised density times dx, and `root` with √g.

    g = ν(ξF + 1 − ξ)/(ν1·F + ν2) is the squared ratio of the estimated to the true standard error,
    less its χ²(ν)/ν factor. `logit` is that of the true share ξ.
    """
    # Seen from the smaller sample, no two large terms cancel.
    sign = 1.0 if nu1 <= nu2 else -1.0
    small, total = min(nu1, nu2), nu1 + nu2
    own, other = 1 / (1 + math.exp(-sign * logit)), 1 / (1 + math.exp(sign * logit))
    # Three short loops keep more of the processor busy than one long chain of dependent steps.
    for j in range(len(x)):
        f, excess = exp_and_expm1(sign * (x[j] - centre))
        weight[j] = excess * (small / total)
        root[j] = (own * f + other) / (1 + weight[j])
    for j in range(len(x)):
        weight[j] = sign * small / 2 * (x[j] - centre) - total / 2 * log1p(weight[j])
    for j in range(len(x)):
        weight[j] = dx[j] * exp_and_expm1(weight[j])[0]
        root[j] = math.sqrt(root[j])


@kernel
def weigh_rows(nu1: float, nu2: float, logits: FloatArray, x: FloatArray) -> FloatArray:
    """For each true share and its row of equally spaced x: the trapezoid rule's weights, which sum to 1, and √g."""
    out, ones = np.empty((2, *x.shape)), np.empty(x.shape[1])
    ones[:] = 1.0
    for j in range(len(logits)):
        weights, total = out[0, j], 0.0
        weigh(nu1, nu2, logits[j], logits[j], x[j], ones, weights, out[1, j])
        for weight in weights:
            total += weight
        for k in range(len(weights)):
            weights[k] /= total
    return out
