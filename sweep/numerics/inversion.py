"""Draws from any distribution at a few nanoseconds each, by tabulating its quantile function."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from sweep.model.arrays import FloatArray
from sweep.numerics.jit import kernel
from sweep.numerics.simd import LANES, padded, quintics

# Each tail's probabilities, from 2^−54 to 1/2, are cut into 16 pieces an octave.
_BITS, _PIECES = 4, 53 * 16
_FIRST = (1023 - 54) << 52
_MANTISSA, _ONE = (1 << 52) - 1, 1023 << 52

Quantiles = Callable[[FloatArray], FloatArray]


def tabulate(lower: Quantiles, upper: Quantiles) -> FloatArray | None:
    """Quintics for the quantiles at each lower and upper tail probability of a law with variance 1.

    None if they miss a quantile, as at a kink, by more than 1e-8 over the root of its probability.
    """
    edges = (_FIRST + (np.arange(_PIECES + 1) << (52 - _BITS))).view(np.float64)
    places = np.append(chebyshev.chebpts1(6), [-0.999, 0.001, 0.999]) / 2
    probabilities = edges[:-1] + (places[:, None] + 0.5) * np.diff(edges)
    powers, values = (np.vander(places, 6, increasing=True), np.hstack([lower(probabilities), upper(probabilities)]))
    if not np.isfinite(values).all():
        return None
    table = np.einsum("kj,jp->pk", np.linalg.inv(powers[:6]), values[:6])
    errors = (np.einsum("jk,pk->jp", powers[6:], table) - values[6:]) * np.tile(np.sqrt(edges[1:]), 2)
    return table.ravel() if abs(errors).max() < 1e-8 else None


@kernel
def invert(table: FloatArray, uniforms: FloatArray) -> FloatArray:
    """The quantiles at a vector of NumPy's uniforms, which are multiples of 2^−53."""
    out, starts = np.zeros(padded(len(uniforms))), np.zeros(padded(len(uniforms)), np.int64)
    for i in range(len(uniforms)):
        upper = uniforms[i] >= 0.5
        tail = (1 - uniforms[i]) - 2.0**-54 if upper else uniforms[i] + 2.0**-54
        bits = np.float64(tail).view(np.int64)
        starts[i] = 6 * (np.int64(np.uint64(bits - _FIRST) >> np.uint64(52 - _BITS)) + _PIECES * upper)
        out[i] = np.int64(((bits << _BITS) & _MANTISSA) | _ONE).view(np.float64) - 1.5
    for j in range(0, len(out), LANES):
        quintics(table, starts, (out,), j)
    return out[: len(uniforms)]
