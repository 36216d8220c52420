"""P(|t'| > q) for the noncentral t, to about 1e-12 at any df and q."""

import math

import numpy as np

from sweep.model.arrays import FloatArray
from sweep.numerics.elementary import exp_and_expm1, log1p
from sweep.numerics.jit import helper, kernel
from sweep.numerics.within import stirling

SERIES_LIMIT = 20.0  # The largest noncentrality for which the series is used.


@helper
def mean_root(df: float) -> float:
    """E√(χ²(df)/df), without the cancellation of two large log-gammas."""
    a = df / 2
    return math.exp(a * math.log1p(0.5 / a) - 0.5 + stirling(a + 0.5) - stirling(a))


@kernel
def rejections(df: float, shift: float, q: FloatArray, central: FloatArray, out: FloatArray) -> None:
    """Fills `out` with P(|t'_df(shift)| > q). `central` holds P(|t_df| > q).

    t'² is a Poisson(shift²/2) mixture of F ratios, whose tails differ by positive terms
    T_j = y^a·x^(j+1/2)/((j+1/2)·B(a, j+1/2)), with a = df/2, x = q²/(df + q²), y = 1 − x.
    So the result is P(|t| > q) + Σ T_j·P(Poisson > j), in which nothing cancels.
    """
    a, mean = df / 2, shift * shift / 2
    terms = int(mean + 8 * math.sqrt(mean)) + 14
    mass = np.empty(terms + 1)
    mass[0] = math.exp(-mean)
    for j in range(terms):
        mass[j + 1] = mass[j] * mean / (j + 1)
    x = np.empty(len(q))
    for i in range(len(q)):
        x[i] = 1 / (1 + df / (q[i] * q[i]))
        out[i] = 0.0
    above = 0.0
    for j in range(terms - 1, -1, -1):
        above += mass[j + 1]
        ratio = (a + j + 0.5) / (j + 1.5)
        for i in range(len(q)):
            out[i] = above + ratio * x[i] * out[i]
    front = 2 * mean_root(df) * math.sqrt(a / math.pi)
    for i in range(len(q)):
        exponent = -a * log1p(min(q[i] * q[i] / df, 1e300))
        series = front * math.sqrt(x[i]) * exp_and_expm1(exponent)[0] * out[i]
        out[i] = central[i] + (series if exponent > -690 else 0.0)
