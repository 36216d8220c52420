"""Given the observed share, the probability that an interval lies between two bounds, or is narrow.

In units of its standard deviation, the estimate is δ + Z and the interval's half-width is q·S, where
S = √(χ²(df)/df). Each probability is a mean over S, by Gauss–Legendre nodes, and is good to about 1e-12.
"""

import math

import numpy as np
from numpy.polynomial import legendre

from sweep.model.arrays import FloatArray
from sweep.numerics.elementary import exp_and_expm1, log1p
from sweep.numerics.jit import helper, kernel, reducing_helper
from sweep.numerics.student_tail import tails

_NODES, _WEIGHTS = legendre.leggauss(40)
_REACH = 7.2  # Z is beyond this with probability 3e-13.


@helper
def stirling(a: float) -> float:
    """log Γ(a) less Stirling's leading terms."""
    if a < 20:
        return math.lgamma(a) - (a - 0.5) * math.log(a) + a - 0.5 * math.log(2 * math.pi)
    s = 1 / (a * a)
    return (1 / 12 - s * (1 / 360 - s * (1 / 1260 - s / 1680))) / a


@helper
def _law(df: float) -> tuple[float, float, float]:
    """The ends of the range that holds all but 1e-12 of S, by Chernoff's bound, and its density at 1."""
    spread = math.sqrt(26 / df)
    peak = math.sqrt(df / math.pi) * math.exp(-stirling(df / 2))
    return max(1 - spread, 0.0), math.sqrt(1 + 2 * spread * (1 + spread)), peak


@helper
def _weigh(df: float, peak: float, low: float, high: float, s: FloatArray, weight: FloatArray) -> None:
    """Fills in the nodes and weights of S from `low` to `high`."""
    half = (high - low) / 2
    for j in range(len(s)):
        s[j] = max(low + half * (1 + _NODES[j]), 1e-15)
        weight[j] = (df - 1) * log1p(s[j] - 1) - df / 2 * (s[j] - 1) * (s[j] + 1)
    for j in range(len(s)):
        weight[j] = half * peak * _WEIGHTS[j] * exp_and_expm1(weight[j])[0]


@reducing_helper
def _mean(weight: FloatArray, room: FloatArray, near: FloatArray, far: FloatArray) -> float:
    """The mean of Φ(room) − far/2, where `near` holds the two-sided normal tail at `room`."""
    total = 0.0
    for j in range(len(weight)):
        total += weight[j] * ((2 - near[j] if room[j] > 0 else near[j]) - far[j])
    return total / 2


@kernel
def between(df: float, below: float, above: float, q: FloatArray, normal: FloatArray, out: FloatArray) -> None:
    """Fills `out` with P(−below < Z − q·S and Z + q·S < above). One of the bounds may be infinite.

    Given S it is Φ(below − qS) + Φ(above − qS) − 1, until that reaches 0 where the interval is as wide
    as the gap. `normal` is the table of the normal tail.
    """
    nearer, further = min(below, above), max(below, above)
    least, most, peak = _law(df)
    work, starts = np.zeros((6, len(_NODES))), np.empty(len(_NODES), np.int64)
    s, weight, room, distance, near, far = work[0], work[1], work[2], work[3], work[4], work[5]
    weighed = (0.0, 0.0)
    for i in range(len(q)):
        sure, hopeless = (nearer - _REACH) / q[i], (nearer + _REACH) / q[i]
        low, high = least, min(most, (below + above) / 2 / q[i])
        out[i] = 1.0 if sure >= most else 0.0
        if sure >= most or min(high, hopeless) <= least:
            continue
        if q[i] * (high - low) > 2 * _REACH:  # Φ falls within a part of the range, which gets the nodes.
            low, high = max(low, sure), min(high, hopeless)
            if low > least:
                _weigh(df, peak, least, low, s, weight)
                out[i], weighed = weight.sum(), (least, low)
        if weighed != (low, high):
            _weigh(df, peak, low, high, s, weight)
            weighed = (low, high)
        for j in range(len(s)):
            room[j] = nearer - q[i] * s[j]
            distance[j] = abs(room[j])
        tails(normal, distance, starts, (near,))
        if further < np.inf:
            for j in range(len(s)):
                distance[j] = abs(further - q[i] * s[j])
            tails(normal, distance, starts, (far,))
        out[i] += _mean(weight, room, near, far)


@kernel
def narrow(df: float, half_width: float, q: FloatArray, out: FloatArray) -> None:
    """Fills `out` with P(q·S < half_width)."""
    least, most, peak = _law(df)
    s, weight = np.empty(len(_NODES)), np.empty(len(_NODES))
    for i in range(len(q)):
        high = half_width / q[i]
        out[i] = 1.0 if high >= most else 0.0
        if least < high < most:
            _weigh(df, peak, least, high, s, weight)
            out[i] = weight.sum()
