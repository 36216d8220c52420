"""The tail of Student's t at a nanosecond a value, from piecewise polynomials.

Every probability here is two-sided, but for that of `survival`.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from sweep.model.arrays import FloatArray, IntArray
from sweep.numerics.jit import inline, kernel
from sweep.numerics.simd import LANES, padded, quintics

_BITS = 7  # Each octave of 1 + q has 2^7 pieces, which the float's leading bits index.
_ONE = 1023 << 52
_MANTISSA = (1 << 52) - 1
_TERMS = 11


def _economiser() -> FloatArray:
    """Row k holds the near-best quintic for t^k on [−1/2, 1/2]."""
    rows = np.zeros((_TERMS, 6))
    for k in range(_TERMS):
        coefficients = chebyshev.cheb2poly(chebyshev.poly2cheb([0] * k + [0.5**k])[:6])  # In powers of 2t.
        rows[k, : len(coefficients)] = coefficients
    return rows * 2.0 ** np.arange(6)


_ECONOMISER = _economiser()


@inline
def _locate(z: float) -> tuple[Any, float]:
    """The piece that holds z ≥ 1, and z's place in it, from −1/2 to 1/2."""
    bits = np.float64(z).view(np.int64)
    place = np.int64(((bits << _BITS) & _MANTISSA) | _ONE).view(np.float64) - 1.5
    return np.int64(np.uint64(bits - _ONE) >> np.uint64(52 - _BITS)), place


@inline
def _start(piece: int) -> float:
    return np.int64(_ONE + (piece << (52 - _BITS))).view(np.float64)


@kernel
def tail_table(df: float) -> FloatArray:
    """Six coefficients a piece for P(|t| > q), down to 1e-24; a last piece of zeros covers the rest.

    The density obeys (df + q²)f' = −(df + 1)qf, which gives its Taylor series on each piece.
    Adding the pieces from the far end inwards keeps the digits of small tails.
    """
    pieces = _locate(1 + math.sqrt(df * math.expm1(min(110 / df, 690.0))))[0] + 1
    table = np.zeros(6 * (pieces + 1))
    q = _start(pieces) - 1
    beyond = math.exp(-(df + 1) / 2 * math.log1p(q * q / df) + math.log(1 / q + q / df))
    for piece in range(pieces - 1, -1, -1):
        width = _start(piece + 1) - _start(piece)
        q = _start(piece) - 1 + width / 2
        linear, square = q * width / (df + q * q), width * width / (df + q * q)
        previous, term = 0.0, math.exp(math.log(width) - (df + 1) / 2 * math.log1p(q * q / df))
        upper, lower, half = 0.0, 0.0, 1.0
        for k in range(1, _TERMS):
            integral = term * (1 / k)
            half /= 2
            upper += integral * half
            lower += integral * (half if k % 2 else -half)
            for i in range(6):
                table[6 * piece + i] -= integral * _ECONOMISER[k, i]
            following = -((2 * k - 1 + df) * linear * term + (k - 1 + df) * square * previous) * (1 / k)
            previous, term = term, following
        table[6 * piece] += beyond + upper
        beyond += upper + lower
    for i in range(len(table)):
        table[i] *= 1 / beyond
    return table


@lru_cache(maxsize=1024)
def table_for(df: float) -> FloatArray:
    """`tail_table`, remembered. With infinite df it is the normal law's."""
    return tail_table(min(float(df), 1e18))


@inline
def tails(table: FloatArray, q: FloatArray, starts: IntArray, outputs: tuple[FloatArray, ...]) -> None:
    """Fills outputs[0] with P(|t| > q), and outputs[k] with its k-th Taylor coefficient in units of
    a piece's width. `starts` is scratch space. The length of q is `padded`.
    """
    last, places = len(table) // 6 - 1, outputs[0]
    for j in range(len(q)):
        piece, places[j] = _locate(1 + q[j])
        starts[j] = min(piece, last) * 6  # A negative or NaN q also lands on the last piece.
    for j in range(0, len(q), LANES):
        quintics(table, starts, outputs, j)


@inline
def in_widths(q: float) -> float:
    """q over the width of the piece that holds it."""
    exponent = np.float64(1 + q).view(np.int64) & ~_MANTISSA
    return q * np.int64(2 * _ONE + (_BITS << 52) - exponent).view(np.float64)


@kernel
def _tail_and_density(table: FloatArray, q: FloatArray) -> tuple[FloatArray, FloatArray]:
    values, slopes = np.empty(len(q)), np.empty(len(q))
    tails(table, q, np.empty(len(q), np.int64), (values, slopes))
    for j in range(len(q)):
        slopes[j] *= -in_widths(q[j]) / q[j]
    return values, slopes


def tail_and_density(table: FloatArray, q: FloatArray) -> tuple[FloatArray, FloatArray]:
    """P(|t| > q) and the density of |t|, at an array of q > 0."""
    flat = np.ones(padded(q.size))
    flat[: q.size] = q.ravel()
    values, slopes = _tail_and_density(table, flat)
    return values[: q.size].reshape(q.shape), slopes[: q.size].reshape(q.shape)


@kernel
def _survival(table: FloatArray, q: FloatArray) -> FloatArray:
    out, sizes, starts = np.empty(padded(len(q))), np.zeros(512), np.empty(512, np.int64)
    for first in range(0, len(q), 512):
        signed, part = q[first : first + 512], out[first : first + 512]
        for j in range(len(signed)):
            sizes[j] = abs(signed[j])
        tails(table, sizes[: len(part)], starts, (part,))
        for j in range(len(signed)):
            part[j] = part[j] / 2 if signed[j] >= 0 else 1 - part[j] / 2
    return out


def survival(table: FloatArray, q: FloatArray) -> FloatArray:
    """The one-sided P(t > q), at an array of q of either sign."""
    return _survival(table, q.ravel())[: q.size].reshape(q.shape)
