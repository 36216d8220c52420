"""Finds the jumps and kinks of a function that does not declare them."""

from collections.abc import Callable, Sequence

import numpy as np

from sweep.model.arrays import BoolArray, FloatArray, IntArray

_ORDER = 8
_STENCIL = np.diff(np.eye(_ORDER + 1), _ORDER)[:, 0]
# The scan is even in a variable t, with steps of 0.0008 in the share around 1/2. It ends at a logit of 20,
# beyond which 1 − share is too coarse to judge.
_REACH, _POINTS = 4.05, 1800
_FINEST, _GAP = 1e-14, 60
_MOST_BREAKS, _MOST_STEPS = 2000, 50_000


def _logits(t: FloatArray) -> FloatArray:
    return 0.7 * np.sinh(t)


def _rough_steps(values: FloatArray, stretch: IntArray) -> BoolArray:
    """Which steps from one point to the next lie under an eighth difference that does not vanish."""
    # The edge of a band with no finite value is a jump. A panel then lies in the band, and fails its cells.
    values = np.where(np.isfinite(values), values, -1.0)
    size = np.maximum(abs(values[:-_ORDER]), abs(values[_ORDER:]))
    rough = (abs(np.convolve(values, _STENCIL, "valid")) > 2e-9 * size) & (stretch[:-_ORDER] == stretch[_ORDER:])
    return np.convolve(rough, np.ones(_ORDER)) > 0


def find_breaks(function: Callable[[FloatArray], FloatArray]) -> FloatArray:
    """Ascending logits at which `function` is not smooth.

    Eighth differences vanish where it is. Each stretch where they do not is looked at with a finer step,
    until it turns smooth or the step is as fine as floats allow. A break that this misses is still caught
    by the quadrature's error bound.
    """
    step = coarsest = 2 * _REACH / (_POINTS - 1)
    lows, counts, found = np.array([-_REACH]), np.array([_POINTS]), []
    while True:
        starts, stretch = counts.cumsum() - counts, np.arange(len(counts)).repeat(counts)
        t = lows[stretch] + (np.arange(len(stretch)) - starts[stretch]) * step
        rough = np.append(_rough_steps(function(_logits(t)), stretch), False)
        if step < coarsest:  # Where a closer look finds nothing, there was a kink.
            found.append((lows + (counts - 1) * step / 2)[~np.logical_or.reduceat(rough, starts)])
        first, last = np.flatnonzero(np.diff(rough, prepend=False)).reshape(-1, 2).T
        if step == coarsest and len(first):  # Amid many jumps, a stretch with one in every step looks smooth.
            apart = first[1:] - last[:-1] > _GAP
            first, last = first[np.append(True, apart)], last[np.append(apart, True)]
        steps = int((last - first).sum())
        if not steps or step < _FINEST or steps > _MOST_STEPS:
            breaks = np.concatenate([*found, (t[first] + t[last]) / 2])
            return _logits(np.sort(breaks if len(breaks) <= _MOST_BREAKS else breaks[:0]))
        # With few breaks the time goes on each call, and with many on each point.
        factor = min(max(300 // steps, 3), 16)
        lows, counts, step = t[first], (last - first) * factor + 1, step / factor


def padded(rows: Sequence[FloatArray]) -> FloatArray:
    """Each design's breaks as one row of a matrix, filled up with inf."""
    out = np.full((len(rows), max(map(len, rows), default=0)), np.inf)
    for row, breaks in enumerate(rows if out.size else ()):
        out[row, : len(breaks)] = breaks
    return out
