"""The exact engine's inner loops: tail, length and power on a mesh, each with a bound on its error.

The trapezoid rule's error is the integrand's Fourier amplitude at one cycle per node. The amplitude at
0.45 cycles per node can be read off the same nodes, and is larger: far larger for a smooth integrand,
and about as large across a jump. A value is kept only if that amplitude is within tolerance.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from sweep.model.arrays import BoolArray, FloatArray, IntArray
from sweep.numerics.jit import helper, in_place, reduction
from sweep.numerics.logf import weigh
from sweep.numerics.mesh import count_below
from sweep.numerics.noncentral import SERIES_LIMIT, mean_root, rejections
from sweep.numerics.simd import aligned, padded
from sweep.numerics.student_tail import tails
from sweep.numerics.within import between, narrow

EXCLUDES, BETWEEN, NARROW = range(3)  # The kinds of event.

_WAVES = np.array([wave(0.9 * np.pi * np.arange(20)) for wave in (np.cos, np.sin)])  # One period.


@reduction
def normalise(weight: FloatArray, real: FloatArray, imaginary: FloatArray, waves: FloatArray) -> None:
    """Scales `weight` to sum to 1, and fills the two others with the weights that probe the error."""
    total = 0.0
    for j in range(len(weight)):
        total += weight[j]
    cos, sin = waves[0], waves[1]
    for j in range(len(weight)):
        weight[j] *= 1 / total
        real[j], imaginary[j] = weight[j] * cos[j], weight[j] * sin[j]


def waves(size: int) -> FloatArray:
    """The cosine and sine that `normalise` takes."""
    return _WAVES.take(np.arange(size) % _WAVES.shape[1], axis=1)


@reduction
def means_and_errors(
    first: FloatArray, second: FloatArray, weight: FloatArray, real: FloatArray, imaginary: FloatArray
) -> tuple[float, float, float, float]:
    """The mean of `first` and the bound on its error, then the same of `second`."""
    a = b = c = d = e = f = 0.0
    for j in range(len(weight)):
        a, b, c = a + first[j] * weight[j], b + first[j] * real[j], c + first[j] * imaginary[j]
        d, e, f = d + second[j] * weight[j], e + second[j] * real[j], f + second[j] * imaginary[j]
    return a, abs(b) + abs(c), d, abs(e) + abs(f)


@helper
def tail_is_good(tail: float, error: float, slack: float) -> bool:
    """Whether the error is within half of the promised 1e-10, and of the promised 1e-6 of the tail."""
    return error <= min(5e-11 * slack, 5e-7 * max(tail, 1e-12))


@helper
def length_is_good(length: float, error: float, slack: float) -> bool:
    """Whether the error is within half of the promised 1e-9 of the length."""
    return error <= 5e-10 * slack * length < np.inf


@helper
def _given_share(
    kind: int, df: float, shifts: FloatArray, q: FloatArray, central: FloatArray, normal: FloatArray, out: FloatArray
) -> None:
    """Fills `out` with an event's probability at each threshold q. `central` holds P(|t| > q)."""
    if kind == NARROW:
        narrow(df, shifts[0], q, out)
    elif kind == BETWEEN:
        between(df, shifts[0], shifts[1], q, normal, out)
    elif abs(shifts[0]) > SERIES_LIMIT:  # So far out, the interval never lies on the other side.
        between(df, abs(shifts[0]), np.inf, q, normal, out)
    else:
        rejections(df, shifts[0], q, central, out)


class Mesh(NamedTuple):
    """The nodes of many designs end to end, and what `integrate` needs to know of each design."""

    x: FloatArray
    dx: FloatArray
    offsets: IntArray  # Where each design's nodes begin.
    nu: FloatArray  # Both degrees of freedom.
    window: FloatArray  # The range of log F that is integrated over.
    lost: float  # The mass outside it.
    tables: FloatArray  # Of the t tail, end to end.
    table_spans: IntArray  # Where each design's begins and ends.


class Power(NamedTuple):
    """The wanted events, all of one kind: shifts[design, ratio], at `stretch` times the threshold."""

    kind: int
    shifts: FloatArray
    stretch: FloatArray
    normal: FloatArray  # The table of the normal tail.
    insist: bool  # Whether one that misses its tolerance keeps its cell in `todo`.


@helper
def _powers(
    power: Power, d: int, r: int, df: float, table: FloatArray, work: Any, starts: IntArray, slack: float, out: Any
) -> bool:
    """Fills in the NaNs of one cell's powers. Returns whether it must be tried again."""
    weight, real, imaginary, q, misses, hits = work
    stretch, again = power.stretch[d, r], False
    for j in range(len(q)):
        if not q[j] < np.inf:
            return False
        q[j] *= stretch
    if stretch != 1:
        tails(table, q, starts, (misses,))
    for e in range(len(out)):
        if math.isnan(out[e]):
            _given_share(power.kind, df, power.shifts[d, r, e], q, misses, power.normal, hits)
            value, error, _, _ = means_and_errors(hits, hits, weight, real, imaginary)
            if error <= 5e-10 * min(slack, 100.0):
                out[e] = min(max(value, 0.0), 1.0)
            else:
                again = power.insist
    return again


@in_place
def _integrate(
    mesh: Mesh,
    logits: FloatArray,
    centres: FloatArray,
    multipliers: FloatArray,
    slack: FloatArray,
    power: Power | None,
    todo: BoolArray,
    out: FloatArray,
    scratch: FloatArray,
    starts: IntArray,
) -> None:
    x, dx, offsets, nu, window, lost, tables, table_spans = mesh
    for d in range(len(nu)):
        df = nu[d, 0] + nu[d, 1]
        table = tables[table_spans[d, 0] : table_spans[d, 1]]
        to_length = 2 * mean_root(df)
        nodes = x[offsets[d] : offsets[d + 1]]
        for r in range(logits.shape[1]):
            centre = centres[d, r]
            if math.isnan(centre):
                continue
            first = offsets[d] + count_below(nodes, centre + window[d, 0], False)
            last = offsets[d] + count_below(nodes, centre + window[d, 1], True)
            size, full = last - first, padded(last - first)
            weight, real, imaginary = scratch[0, :full], scratch[1, :full], scratch[2, :full]
            root, q, misses, hits = scratch[3, :full], scratch[4, :full], scratch[5, :full], scratch[6, :full]
            for j in range(full):  # Padded with nodes of no weight, the SIMD loops have no remainders.
                at = np.uint64(min(first + j, last - 1))
                real[j], imaginary[j], q[j] = x[at], dx[at] * (j < size), 0.0
            weigh(nu[d, 0], nu[d, 1], logits[d, r], centre, real, imaginary, weight, root)
            normalise(weight, real, imaginary, scratch[7:])
            # The density falls at least as fast as e^(−|u|/2) beyond the window's ends.
            below, above = 4 * weight[0] / dx[first], 4 * weight[size - 1] / dx[last - 1]
            for k in range(len(multipliers)):
                if not todo[d, r, k]:
                    continue
                for j in range(size):
                    q[j] = multipliers[k, np.uint64(first + j)] * root[j]
                tails(table, q, starts, (misses,))
                if math.isnan(out[d, r, k, 0]):
                    tail, error, mean, spread = means_and_errors(misses, q, weight, real, imaginary)
                    todo[d, r, k] = mean < np.inf  # No finer step mends a multiplier that is not finite.
                    spread += below * q[0] + above * q[size - 1]
                    if not (tail_is_good(tail, error + lost, slack[k]) and length_is_good(mean, spread, slack[k])):
                        continue
                    out[d, r, k, 0], out[d, r, k, 1] = min(tail, 1.0), mean * to_length
                todo[d, r, k] = False
                if power is not None:
                    work = weight, real, imaginary, q, misses, hits
                    todo[d, r, k] = _powers(power, d, r, df, table, work, starts, slack[k], out[d, r, k, 2:])


def integrate(
    mesh: Mesh,
    logits: FloatArray,
    centres: FloatArray,
    multipliers: FloatArray,
    slack: FloatArray,
    power: Power | None,
    todo: BoolArray,
    out: FloatArray,
) -> None:
    """Fills the NaNs of out[design, ratio, curve] = (tail, length, power...) that meet their tolerance,
    and clears `todo` where none is left.

    Row k of `multipliers` is curve k's c at the nodes. With no `power`, its code is not compiled.
    """
    longest = padded(1 + int((mesh.offsets[1:] - mesh.offsets[:-1]).max()))
    scratch = aligned(10, longest)
    scratch[7:9] = waves(longest)
    _integrate(mesh, logits, centres, multipliers, slack, power, todo, out, scratch, scratch[9].view(np.int64))
