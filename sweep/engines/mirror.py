"""A grid of designs and ratios, at half the cost: (n1, n2, ratio) has the values of (n2, n1, 1/ratio)."""

from collections.abc import Sequence

import numpy as np

from sweep.engines import exact
from sweep.engines.refinement import Curve
from sweep.model.arrays import BoolArray, FloatArray, IntArray
from sweep.model.definitions import Designs, Rule
from sweep.model.hypothesis import ANY_DIFFERENCE, Hypothesis

# A range of ratios has twelve digits, so a ratio's reciprocal is on it only to that many. Logs are rounded to
# this step, so that the two meet. That moves a smooth rule's tail by less than 1e-11.
_STEP = 2.0**-35


def is_symmetric(rule: Rule, designs: Designs) -> bool:
    return rule.symmetric and designs.future[0] == designs.future[1]


def smaller_first(designs: Designs) -> tuple[Designs, IntArray]:
    """The distinct designs once each has its smaller sample first, and each design's place among them."""
    # In order of their totals, which is the order in which the exact engine takes them.
    pairs, places = np.unique(designs.n1 + designs.n2 + 1j * np.minimum(designs.n1, designs.n2), return_inverse=True)
    return Designs(pairs.imag.copy(), pairs.real - pairs.imag, designs.future), places


def integrate(
    curves: Sequence[Curve],
    designs: Designs,
    ratios: FloatArray,
    effects: Sequence[float],
    todo: BoolArray,
    hypothesis: Hypothesis = ANY_DIFFERENCE,
) -> FloatArray:
    """(tail, length, power at each effect) on (design, ratio, curve), at least where `todo` is set.

    A symmetric rule is always computed with the smaller sample first, whether or not the grid has the
    mirror image, so a cell's bits do not depend on the rest of the grid.
    """
    mirrored = np.array([is_symmetric(rule, designs) and not rule.breaks for rule, _ in curves])
    if mirrored.all():
        return _mirrored(curves, designs, ratios, effects, todo, hypothesis)
    out = exact.integrate(curves, designs, designs.logits(ratios), effects, todo & ~mirrored, 0, hypothesis)
    if mirrored.any():
        some = [curves[k] for k in np.flatnonzero(mirrored).tolist()]
        out[:, :, mirrored] = _mirrored(some, designs, ratios, effects, todo[:, :, mirrored], hypothesis)
    return out


def _mirrored(
    curves: Sequence[Curve],
    designs: Designs,
    ratios: FloatArray,
    effects: Sequence[float],
    todo: BoolArray,
    hypothesis: Hypothesis,
) -> FloatArray:
    distinct, pair = smaller_first(designs)
    signs, sign = np.unique(np.where(designs.n1 > designs.n2, -1.0, 1.0), return_inverse=True)
    with np.errstate(divide="ignore", over="ignore"):
        logs, places = np.unique(signs[:, None] * np.round(np.log(ratios) / _STEP) * _STEP, return_inverse=True)
        logits = distinct.logits(np.exp(logs))
    cell = pair[:, None] * len(logs) + places.reshape(len(signs), -1)[sign]
    wanted = np.zeros((logits.size, len(curves)), bool)
    if todo.all():
        wanted[cell] = True
    else:
        d, r, k = np.nonzero(todo)
        wanted[cell[d, r], k] = True
    values = exact.integrate(curves, distinct, logits, effects, wanted.reshape(*logits.shape, -1), 0, hypothesis)
    return values.reshape(logits.size, *values.shape[2:]).take(cell, axis=0)
