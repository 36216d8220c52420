"""The two-sided quantiles of Student's t at a few nanoseconds a value, from piecewise polynomials."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special

from sweep.model.arrays import FloatArray
from sweep.numerics.jit import inline, kernel
from sweep.numerics.simd import LANES, padded, quintics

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
