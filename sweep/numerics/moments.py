"""Means and standard deviations of rows, at any scale and offset."""

import math

import numpy as np

from sweep.model.arrays import FloatArray
from sweep.numerics.jit import inline, reducing_helper, reduction


@reduction
def row_moments(x: FloatArray) -> FloatArray:
    """Three rows: each data set's first value, its mean less that value, and its standard deviation.

    Measuring from the first value keeps the digits of data far from 0, and gives constant data a
    deviation of exactly 0. Rescaling by a power of two keeps squares from overflow and underflow.
    """
    rows, n = x.shape
    out = np.empty((3, rows))
    for i in range(rows):
        origin, total, size = x[i, 0], 0.0, 0.0
        for j in range(n):
            offset = x[i, j] - origin
            total += offset
            size += abs(offset)
        unit = 1.0 if 1e-100 < size < 1e100 else math.ldexp(1.0, max(min(-math.frexp(size)[1], 1000), -1000))
        out[0, i], out[1, i] = origin, total / n
        out[2, i] = math.sqrt(_squares(x[i], origin, total / n, unit) / (n - 1)) / unit
    return out


@reducing_helper
def _squares(row: FloatArray, origin: float, mean: float, unit: float) -> float:
    total = 0.0
    for j in range(len(row)):
        total += _deviation(row[j], origin, mean, unit) ** 2
    return total


@inline
def _deviation(value: float, origin: float, mean: float, unit: float) -> float:
    # Compiled apart from the sum, so that these two subtractions keep their order.
    return ((value - origin) - mean) * unit
