"""The permutation test of Welch's statistic, and its inverse.

Let t = (d − δ)/f be the observed statistic once δ is taken from the first sample. The statistic of another
split of those data is (n0 + n1·t)/√(q0 + 2·q1·t + q2·t²), where the five terms do not depend on δ. It is at
least t where g(t) = n0 + n1·t − t·√(q0 + 2·q1·t + q2·t²) is at least 0. The function g falls from +∞ to −∞,
and is convex up to one point and concave beyond it, so it has one root or three.
"""

import math

import numpy as np

from sweep.model.arrays import FloatArray, IntArray
from sweep.numerics.jit import helper, inline, kernel
from sweep.numerics.resample import Seeds, random_word
from sweep.numerics.selection import select


@kernel
def _subset_sums(pool: FloatArray, n1: int, seed: np.uint64, subsets: IntArray, out: FloatArray) -> int:
    """For each new first group: how many of its values were x's, their sum and squares, then the y's.

    The groups are the rows of `subsets`, or random if those are empty. One that is the old group
    is left out. Returns how many are kept.
    """
    size, kept = len(pool), 0
    order, places, parts = np.arange(size).astype(np.uint32), np.empty(n1 * 64, np.uint32), np.zeros((size, 4))
    for j in range(size):
        parts[j, 2 * (j >= n1)], parts[j, 2 * (j >= n1) + 1] = pool[j], pool[j] * pool[j]
    for first in range(0, out.shape[1], 64):
        for j in range(0 if subsets.shape[1] else n1):
            for b in range(64):
                word = random_word(seed, 1 + (first + b) * n1 + j) >> np.uint64(11)
                places[np.uint64(64 * j + b)] = j + np.int64(np.int64(word) * 2.0**-53 * (size - j))
        for b in range(min(64, out.shape[1] - first)):
            count, sum1, squares1, sum2, squares2 = 0, 0.0, 0.0, 0.0, 0.0
            for j in range(np.uint64(n1)):
                if subsets.shape[1]:
                    member = np.uint32(subsets[first + b, j])
                else:  # A step of Fisher and Yates's shuffle.
                    k = places[np.uint64(64) * j + np.uint64(b)]
                    member, order[k] = order[k], order[j]
                    order[j] = member
                count += int(member < n1)
                sum1, squares1 = sum1 + parts[member, 0], squares1 + parts[member, 1]
                sum2, squares2 = sum2 + parts[member, 2], squares2 + parts[member, 3]
            out[0, kept], out[1, kept], out[2, kept], out[3, kept], out[4, kept] = count, sum1, squares1, sum2, squares2
            kept += count < n1
    return kept


@helper
def _terms(sums: FloatArray, size: int, n1: int, n2: int, a: float, c: float, squares: float, out: FloatArray) -> None:
    """The five terms of each split, when a and c scale the samples to f = 1 and to this sum of squares."""
    w1, w2, over1, over2 = 1 / (n1 * (n1 - 1)), 1 / (n2 * (n2 - 1)), 1 / n1, 1 / n2
    counts, sum1, squares1, sum2, squares2 = sums[0], sums[1], sums[2], sums[3], sums[4]
    first, second, third, fourth, fifth = out[0], out[1], out[2], out[3], out[4]
    for b in range(size):
        total, inside = a * sum1[b] + c * sum2[b], a * a * squares1[b] + c * c * squares2[b]
        first[b] = total * (over1 + over2)
        third[b] = w1 * (inside - total * total * over1) + w2 * (squares - inside - total * total * over2)
    for b in range(size):
        stayed, moved, own = counts[b], n1 - counts[b], a * sum1[b]
        total = own + c * sum2[b]
        fourth[b] = w1 * (own - total * stayed * over1) - w2 * (own - total * moved * over2)
    for b in range(size):
        stayed, moved = counts[b], n1 - counts[b]
        second[b] = stayed * over1 - moved * over2
        fifth[b] = w1 * over1 * stayed * moved + w2 * over2 * moved * (n2 - moved)


@helper
def _candidates(terms: FloatArray, size: int, sign: float, cut: float, flags: np.ndarray, out: FloatArray) -> int:
    """Copies the splits whose g can reach 0 beyond a positive cut, or all of them. A sign of −1 mirrors t."""
    n0, n1, q0, q1, q2 = terms[0], terms[1], terms[2], terms[3], terms[4]
    for b in range(size):
        most = n1[b] * cut + max(sign * n0[b], 0.0)  # Of the numerator over t, times the cut.
        turns = sign * q1[b] + q2[b] * cut < 0  # Whether the square is least beyond the cut.
        at_cut = most * most >= cut * cut * (q0[b] + cut * (2 * sign * q1[b] + q2[b] * cut))
        at_turn = most * most * q2[b] >= cut * cut * (q0[b] * q2[b] - q1[b] * q1[b])
        flags[b] = (cut <= 0) | ((most >= 0) & (at_cut | (turns & at_turn)))
    count = np.uint64(0)
    for b in range(size):
        out[0, count] = b
        count += np.uint64(flags[b])
    for j in range(count):
        k = np.uint64(out[0, j])
        out[0, j], out[1, j], out[2, j], out[3, j], out[4, j] = sign * n0[k], n1[k], q0[k], sign * q1[k], q2[k]
    return int(np.int64(count))


@helper
def _one_root(terms: FloatArray, size: int, t: FloatArray, brackets: FloatArray) -> None:
    """A root of each g, by bracketed Newton steps."""
    n0, n1, q0, q1, q2 = terms[0], terms[1], terms[2], terms[3], terms[4]
    low, high = brackets[0], brackets[1]
    t[:size], low[:size], high[:size] = 2.0, 0.0, np.inf
    for first in range(0, size, 32):  # In groups, so that one slow root holds up few others.
        for _ in range(100):
            moving = 0
            for b in range(np.uint64(first), np.uint64(min(first + 32, size))):
                at, turned = t[b], q1[b] if n0[b] >= 0 else -q1[b]  # Mirrored, the root is positive.
                square = max(q0[b] + at * (2 * turned + q2[b] * at), 0.0)
                root = math.sqrt(square)
                excess = abs(n0[b]) + (n1[b] - root) * at
                below, above = at if excess > 0 else low[b], high[b] if excess > 0 else at
                new = at + excess * root / (square + at * (turned + q2[b] * at) - n1[b] * root)
                fallback = (below + above) / 2 if above < np.inf else 2 * at + 1
                new = new if (below <= new) & (new <= above) & (root > 0) else fallback
                moving += abs(new - at) > 1e-11 * (1 + at)
                t[b], low[b], high[b] = new, below, above
            if not moving:
                break
    for b in range(size):
        t[b] = t[b] if n0[b] >= 0 else -t[b]


@inline
def _excess(n0: float, n1: float, q0: float, q1: float, q2: float, t: float) -> tuple[float, float]:
    """g(t) and its slope."""
    root = math.sqrt(max(q0 + t * (2 * q1 + q2 * t), 1e-30))
    return n0 + (n1 - root) * t, n1 - root - t * (q1 + q2 * t) / root


@inline
def _is_only_root(n0: float, n1: float, q0: float, q1: float, q2: float, t: float) -> bool:
    """The roots of g solve a quartic, as does one root of its mirror. Whether the other two are clearly complex."""
    b = 2 * q1 + q2 * t
    c = q0 - n1 * n1 + b * t
    d = c * t - 2 * n0 * n1
    negative = 4 * b**3 * d + 4 * q2 * c**3 + 27 * (q2 * d) ** 2
    return (q2 == 0) | ((b * c) ** 2 + 18 * q2 * b * c * d - negative < -1e-9 * abs(negative))


@helper
def _concave_root(n0: float, n1: float, q0: float, q1: float, q2: float, inflection: float) -> float:
    """The last root of g if it lies beyond the inflection, or NaN. Newton's steps near it from the right only."""
    t = max(inflection, 0.0) + 2
    while max(_excess(n0, n1, q0, q1, q2, t)) >= 0:
        t *= 2
    for _ in range(200):
        value, slope = _excess(n0, n1, q0, q1, q2, t)
        if value > -1e-14 * (1 + abs(t)):
            break
        t -= value / slope
        if slope >= 0 or t < inflection:
            return np.nan
    return t


@helper
def _three_roots(n0: float, n1: float, q0: float, q1: float, q2: float) -> tuple[float, float, float]:
    """The roots of g in order. The middle one is NaN if there is only one."""
    width = math.sqrt(2 * max(q0 * q2 - q1 * q1, 1e-30))
    inflection = (width * math.sinh(math.asinh(q1 / width) / 3) - q1) / q2
    last = _concave_root(n0, n1, q0, q1, q2, inflection)
    first = -_concave_root(-n0, n1, q0, -q1, q2, -inflection)
    if not last - first > 1e-6:
        return first, np.nan, last
    low, high = first, last
    while high - low > 1e-13 * (1 + abs(high)):
        middle = (low + high) / 2
        low, high = (middle, high) if _excess(n0, n1, q0, q1, q2, middle)[0] < 0 else (low, middle)
    return first, low, last


@helper
def _last_kept(terms: FloatArray, size: int, ranks: IntArray, room: FloatArray, out: FloatArray) -> None:
    """For each rank, the largest t at which that many of these splits have g(t) ≥ 0."""
    falls, rises, fallen, risen = room[0], room[1], size, 0  # Where a g falls through 0, and where one rises.
    _one_root(terms, size, falls, room[1:])
    for b in range(size):
        n0, n1, q0, q1, q2 = terms[0, b], terms[1, b], terms[2, b], terms[3, b], terms[4, b]
        if not _is_only_root(n0, n1, q0, q1, q2, falls[b]):
            first, middle, last = _three_roots(n0, n1, q0, q1, q2)
            if middle == middle:
                falls[b], falls[fallen], rises[risen] = first, last, middle
                fallen, risen = fallen + 1, risen + 1
    for b in range(fallen):
        falls[b] = -falls[b]
    for level, rank in enumerate(ranks):
        t, beyond, counted = np.inf if rank < 1 else -np.inf, 0, -1
        while 1 <= rank <= size and beyond != counted:  # Each rise beyond t cancels a fall.
            t, counted, beyond = -select(falls, fallen, rank + beyond), beyond, 0
            for b in range(risen):
                beyond += rises[b] > t + 1e-9 * (1 + abs(t))
        out[level] = t


@inline
def _unit_error(x: FloatArray, y: FloatArray, a: float, c: float) -> tuple[float, float, float]:
    """The two scales over f, and the sum of squares that they give."""
    first = second = 0.0
    for value in x:
        first += a * a * value * value
    for value in y:
        second += c * c * value * value
    square = first / (len(x) * (len(x) - 1)) + second / (len(y) * (len(y) - 1))
    return a / math.sqrt(square), c / math.sqrt(square), (first + second) / square


@kernel
def kept_ends(
    x: FloatArray, y: FloatArray, scales: FloatArray, ranks: IntArray, cut: float, seeds: Seeds, subsets: IntArray
) -> FloatArray:
    """The least and the greatest t that the test keeps, on (end, ratio, level, data set), for centred data.

    It keeps t where `ranks[level]` splits are as extreme on each side. Only the splits that can matter
    beyond ±`cut` are solved, unless an end falls short of it. The cut never changes the result.
    """
    splits, n1, n2 = len(subsets), x.shape[1], y.shape[1]
    out, found = np.zeros((2, len(scales), len(ranks), len(x))), np.empty(len(ranks))
    sums, terms, chosen = np.empty((5, splits)), np.empty((5, splits)), np.empty((5, splits + 1))
    room, flags = np.empty((3, 2 * splits)), np.empty(splits, np.uint8)
    for i in range(len(x)):
        size = _subset_sums(np.concatenate((x[i], y[i])), n1, seeds[i], subsets, sums)
        needed = ranks - (splits - size)  # The unchanged split ties with the data at every δ.
        for r in range(len(scales)):
            a, c, squares = _unit_error(x[i], y[i], scales[r, 0], scales[r, 1])
            if not squares < np.inf:
                continue
            _terms(sums, size, n1, n2, a, c, squares, terms)
            for end, sign in enumerate((-1.0, 1.0)):
                for beyond in (cut, cut / 2, 0.0):
                    _last_kept(chosen, _candidates(terms, size, sign, beyond, flags, chosen), needed, room, found)
                    if beyond <= 0 or found.min() > beyond * (1 + 1e-6):
                        break
                for level in range(len(ranks)):
                    out[end, r, level, i] = sign * found[level]
    return out


@kernel
def one_sided_pvalues(
    x: FloatArray, y: FloatArray, seed: np.uint64, subsets: IntArray, statistics: FloatArray, tie: float
) -> FloatArray:
    """For centred samples, the fractions of all splits whose statistic is at most, then at least, each t."""
    splits = len(subsets)
    sums, terms, out = np.empty((5, splits)), np.empty((5, splits)), np.empty((2, len(statistics)))
    size = _subset_sums(np.concatenate((x, y)), len(x), seed, subsets, sums)
    a, c, squares = _unit_error(x, y, 1.0, 1.0)
    _terms(sums, size, len(x), len(y), a, c, squares, terms)
    for j, t in enumerate(statistics):
        at_most = at_least = 1 + splits - size
        for b in range(size):
            excess = _excess(terms[0, b], terms[1, b], terms[2, b], terms[3, b], terms[4, b], t)[0]
            at_most += excess <= tie * (1 + abs(t))
            at_least += excess >= -tie * (1 + abs(t))
        out[0, j], out[1, j] = at_most / (splits + 1), at_least / (splits + 1)
    return out
