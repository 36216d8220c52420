"""The law of √(A/k1)·T_k1 + √(C/k2)·T_k2, which covers the fiducial and Bayesian intervals.

It is t_k times √((A/B + C/(1 − B))/k), with k = k1 + k2 and B ~ Beta(k1/2, k2/2), so its tail is one
integral over B. With γ > 0, k is raised by 2γ and the density of B is multiplied by (B/A + (1 − B)/C)^γ.
That is the posterior when the prior is multiplied by (n1/σ1² + n2/σ2²)^γ.
"""

import math

import numpy as np

from sweep.model.arrays import FloatArray, IntArray
from sweep.numerics.elementary import exp_and_expm1, log1p
from sweep.numerics.jit import helper, kernel, reducing_helper
from sweep.numerics.logf import reach, spacing, weigh
from sweep.numerics.simd import padded
from sweep.numerics.student_tail import in_widths, tail_table, tails

_SMALLEST = 1e-12  # Tails keep their relative accuracy down to here.

Points = tuple[FloatArray, FloatArray, float, FloatArray, float]  # A, C, γ, q and alpha.


@kernel
def _lattice(k1: float, k2: float, alpha: float) -> FloatArray:
    """Rows of weights, B and 1 − B that resolve a tail as small as alpha to about twelve digits."""
    drop = 27 - math.log(alpha)
    step = spacing(k1, k2, 1.65, 2.2, 9.0)
    first, last = -int(reach(k2, k1, drop) / step), int(reach(k1, k2, drop) / step)
    size = padded(last - first + 1)
    u, rows = np.empty(size), np.empty((3, size))
    for j in range(size):
        u[j], rows[2, j] = (first + j) * step, 1.0
    weigh(k1, k2, 0.0, 0.0, u, rows[2], rows[0], rows[1])
    total = 0.0
    for j in range(size):  # Loading a kernel that calls .sum() imports scipy.linalg.
        total += rows[0, j]
    for j in range(len(u)):
        odds = math.exp(min(max(u[j], -600.0), 600.0)) * k1 / k2
        rows[0, j], rows[1, j], rows[2, j] = rows[0, j] / total, odds / (1 + odds), 1 / (1 + odds)
    return rows


@reducing_helper
def _moments(table: FloatArray, work: FloatArray, starts: IntArray, c: float) -> tuple[float, float, float]:
    """The tail at c, c times its derivative, and c² times its second derivative."""
    weight, scale, q, values, slopes, bends = work[0], work[1], work[2], work[3], work[4], work[5]
    for j in range(len(q)):
        q[j] = c * scale[j]
    tails(table, q, starts, (values, slopes, bends))
    value = first = second = 0.0
    for j in range(len(q)):
        widths = in_widths(q[j])
        value += weight[j] * values[j]
        first += weight[j] * widths * slopes[j]
        second += weight[j] * widths * (widths * bends[j])
    return value, first, 2 * second


@helper
def _raise(values: FloatArray, power: float) -> None:
    """Raises positive values to a power, in loops that use SIMD."""
    for j in range(len(values)):
        # log1p is accurate from 1 upwards, and these values are at most 1.
        values[j] = -power * log1p(1 / max(values[j], 1e-300) - 1)
    for j in range(len(values)):
        values[j] = exp_and_expm1(values[j])[0]


@reducing_helper
def _normalise(mass: FloatArray, weight: FloatArray) -> None:
    """Multiplies the weights by the masses, and scales them to sum to 1."""
    total = 0.0
    for j in range(len(weight)):
        total += mass[j] * weight[j]
    for j in range(len(weight)):
        weight[j] *= mass[j] * (1 / total)


@helper
def _solve(table: FloatArray, work: FloatArray, starts: IntArray, alpha: float, c: float) -> float:
    """Halley's method on log tail against log c, kept inside a bracket."""
    low, high = 0.0, np.inf
    for _ in range(200):
        value, first, second = _moments(table, work, starts, c)
        excess = math.log(value / alpha)
        slope = first / value
        bend = slope + second / value - slope * slope
        step = -excess / slope / max(1 - excess * bend / (2 * slope * slope), 0.5)
        if abs(step) < 5e-5:
            return c * math.exp(step)
        if excess > 0:
            low = c
        else:
            high = c
        c *= math.exp(min(max(step, -5.0), 5.0))
        if not low < c < high:
            c = high / 2 if low == 0 else low * 2 if high == np.inf else math.sqrt(low) * math.sqrt(high)
    return np.nan


@helper
def _one_lattice(
    table: FloatArray, rows: FloatArray, df: float, points: Points, work: FloatArray, starts: IntArray, out: FloatArray
) -> None:
    """`evaluate`, for points that share a lattice and a table."""
    a, c, gamma, q, alpha = points
    mass, b, rest, weight, scale = rows[0], rows[1], rows[2], work[0], work[1]
    for i in range(len(q)):
        if math.isnan(q[i] + a[i] + c[i]):
            out[i, 0] = out[i, 1] = np.nan
            continue
        # At ratio 0 or inf, every node of an integral has the same share.
        if i and a[i] == a[i - 1] and c[i] == c[i - 1] and q[i] == q[i - 1]:
            out[i, 0], out[i, 1] = out[i - 1, 0], out[i - 1, 1]
            continue
        own, other = a[i] / df, c[i] / df
        for j in range(len(weight)):  # As one loop, these take twice as long.
            weight[j] = own * rest[j] + other * b[j]
        for j in range(len(weight)):
            scale[j] = math.sqrt(b[j] * rest[j] / weight[j])
        if gamma:
            if gamma != 1:
                _raise(weight, gamma)
            _normalise(mass, weight)
        else:
            for j in range(len(weight)):
                weight[j] = mass[j]
        if math.isnan(alpha):
            at = min(max(q[i], 1e-100), 1e150)
            value, first, _ = _moments(table, work, starts, at)
            out[i, 0], out[i, 1] = min(value, 1.0), -first / at / 2
        else:
            out[i, 0], out[i, 1] = _solve(table, work, starts, alpha, q[i]), np.nan


@kernel
def evaluate(
    a: FloatArray, c: FloatArray, k1: FloatArray, k2: FloatArray, gamma: FloatArray, q: FloatArray, alpha: FloatArray
) -> FloatArray:
    """Two columns. Where alpha is NaN: P(|X| > q) and the density at q. Elsewhere, in the first column: the
    quantile with that tail, searched for from q. Neighbours with equal k1, k2, gamma and alpha share their set-up.
    """
    out, table_df, start = np.empty((len(q), 2)), 0.0, 0
    table: FloatArray = np.empty(0)
    for stop in range(1, len(q) + 1):
        same = stop < len(q) and k1[stop] == k1[start] and k2[stop] == k2[start] and gamma[stop] == gamma[start]
        if same and (alpha[stop] == alpha[start] or (math.isnan(alpha[stop]) and math.isnan(alpha[start]))):
            continue
        df = k1[start] + k2[start] + 2 * gamma[start]
        if df != table_df:
            table, table_df = tail_table(df), df
        rows = _lattice(k1[start], k2[start], _SMALLEST if math.isnan(alpha[start]) else alpha[start])
        work, starts = np.empty((6, rows.shape[1])), np.empty(rows.shape[1], np.int64)
        points = a[start:stop], c[start:stop], gamma[start], q[start:stop], alpha[start]
        _one_lattice(table, rows, df, points, work, starts, out[start:stop])
        start = stop
    return out
