"""Student's t at a few nanoseconds a value: piecewise polynomials for its tail and its quantile.

Every probability here is two-sided, but for that of `survival`.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special

from sweep.model.arrays import FloatArray, IntArray
from sweep.numerics.jit import inline, kernel
from sweep.numerics.simd import LANES, quintics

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


@inline
def padded(size: int) -> int:
    """The length of the arrays that `tails` needs for this many values."""
    return (size + LANES - 1) & -LANES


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


_PIECES = 192  # Of 1/df, from 0 to 1.
_ORDERS = 12  # Terms in logit alpha, on pieces of width 1.


@lru_cache(maxsize=32)
def _quantile_surface(floor: int) -> FloatArray:
    """On (piece, power of logit alpha, power of 1/df): polynomials that interpolate the quantile to 1e-13.

    They hold for logit alpha from `floor` to `floor` + 1, so that many levels share the cost of one.
    """
    across, coarse, fine = chebyshev.chebpts1(_ORDERS), chebyshev.chebpts1(48), chebyshev.chebpts1(6)
    alpha, df = special.expit(floor + (across[:, None] + 1) / 2), 2 / (coarse + 1)
    values = -special.stdtrit(df, alpha / 2)
    # Older SciPy stops its search at about eleven digits.
    density = np.exp(-(df + 1) / 2 * np.log1p(values * values / df) - special.betaln(df / 2, 0.5)) / np.sqrt(df)
    values += (special.stdtr(df, -values) - alpha / 2) / density
    # The logarithm is so smooth in 1/df that the barycentric formula gives it at every piece's nodes.
    wanted = 2 * (np.arange(_PIECES) + (fine[:, None] + 1) / 2) / _PIECES - 1
    weights = (-1.0) ** np.arange(len(coarse)) * np.sqrt(1 - coarse**2) / (wanted[..., None] - coarse)
    values = np.exp(np.einsum("npj,aj->nap", weights, np.log(values)) / weights.sum(axis=2)[:, None])
    by_df = np.linalg.solve(np.vander(fine, increasing=True), values.reshape(6, -1)).reshape(values.shape)
    by_both = np.linalg.solve(np.vander(across, increasing=True), by_df)
    return np.ascontiguousarray(by_both.T)


@inline
def _quintic_at(polynomials: FloatArray, place: float, out: FloatArray) -> None:
    """Fills `out` with a piece's six coefficients in 1/df, at a place from −1 to 1 along logit alpha."""
    a = b = c = d = e = f = 0.0
    for order in range(_ORDERS - 1, -1, -1):
        row = polynomials[order]
        a, b, c = a * place + row[0], b * place + row[1], c * place + row[2]
        d, e, f = d * place + row[3], e * place + row[4], f * place + row[5]
    out[0], out[1], out[2], out[3], out[4], out[5] = a, b, c, d, e, f


@kernel
def _table_at(surface: FloatArray, place: float) -> FloatArray:
    out = np.empty((_PIECES, 6))
    for piece in range(_PIECES):
        _quintic_at(surface[piece], place, out[piece])
    return out


@lru_cache(maxsize=1024)
def _quantile_table(alpha: float) -> FloatArray:
    floor = math.floor(logit := special.logit(alpha))
    return _table_at(_quantile_surface(floor), 2 * (logit - floor) - 1).ravel()


@inline
def _piece(df: float) -> tuple[Any, float]:
    scaled = _PIECES / df
    piece = np.int32(scaled if 0 <= scaled < _PIECES - 1 else _PIECES - 1)
    return piece, 2 * (scaled - piece) - 1


@kernel
def _interpolate(table: FloatArray, df: FloatArray) -> FloatArray:
    out, starts = np.empty(padded(len(df))), np.empty(512, np.int64)
    out[len(df) :], starts[:] = 0.0, 0
    for first in range(0, len(df), 512):  # A block at a time, which stays in the cache.
        some, part = df[first : first + 512], out[first : first + 512]
        for i in range(len(some)):
            piece, part[i] = _piece(some[i])
            starts[i] = 6 * piece
        for j in range(0, len(part), LANES):
            quintics(table, starts, (part,), j)
    return out[: len(df)]


@kernel
def _interpolate_each(surface: FloatArray, places: FloatArray, df: FloatArray) -> FloatArray:
    """As `_interpolate`, with a place along logit alpha for each df."""
    out, starts = np.zeros(padded(len(df))), np.zeros(padded(len(df)), np.int64)
    table, rows, last = np.empty((len(df), 6)), 0, (-1, 0.0)
    for i in range(len(df)):
        piece, out[i] = _piece(df[i])
        if piece != last[0] or places[i] != last[1]:
            _quintic_at(surface[piece], places[i], table[rows])
            rows, last = rows + 1, (int(piece), places[i])
        starts[i] = 6 * (rows - 1)
    flat = table.reshape(-1)
    for j in range(0, len(out), LANES):
        quintics(flat, starts, (out,), j)
    return out[: len(df)]


def t_quantile(df: FloatArray, alpha: float | FloatArray) -> FloatArray:
    """The q with P(|t_df| > q) = alpha, for a vector of df ≥ 1. One alpha and a vector of them give the same bits."""
    if isinstance(alpha, float):
        return _interpolate(_quantile_table(alpha), df) if 1e-7 < alpha < 0.99 else -special.stdtrit(df, alpha / 2)
    df, alpha = np.broadcast_arrays(df, alpha)
    out, inside = np.empty(df.shape), (alpha > 1e-7) & (alpha < 0.99)
    out[~inside] = -special.stdtrit(df[~inside], alpha[~inside] / 2)
    logits = special.logit(alpha)
    floors = np.where(inside, np.floor(logits), np.nan)
    for floor in range(int(floors.min(initial=5, where=inside)), int(floors.max(initial=-17, where=inside)) + 1):
        if (at := floors == floor).any():
            out[at] = _interpolate_each(_quantile_surface(floor), 2 * (logits[at] - floor) - 1, df[at])
    return out


def z_quantile(alpha: float | FloatArray) -> FloatArray:
    """The z with P(|Z| > z) = alpha."""
    return -special.ndtri(alpha / 2)
