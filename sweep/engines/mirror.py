"""A grid of designs and ratios, at half the cost: (n1, n2, ratio) has the values of (n2, n1, 1/ratio)."""

from collections.abc import Sequence

import numpy as np

from sweep.engines import exact
from sweep.engines.refinement import Curve
from sweep.model.arrays import BoolArray, FloatArray
from sweep.model.definitions import Designs
from sweep.model.hypothesis import ANY_DIFFERENCE, Hypothesis

# A range of ratios has twelve digits, so a ratio's reciprocal is on it only to that many. Logs are rounded to
# this step, so that the two meet. That moves a smooth rule's tail by less than 1e-11.
_STEP = 2.0**-35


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
    same_future = designs.future[0] == designs.future[1]
    mirrored = np.array([same_future and rule.symmetric and not rule.breaks for rule, _ in curves])
    if mirrored.all():
        return _smaller_first(curves, designs, ratios, effects, todo, hypothesis)
    out = exact.integrate(curves, designs, designs.logits(ratios), effects, todo & ~mirrored, 0, hypothesis)
    if mirrored.any():
        some = [curves[k] for k in np.flatnonzero(mirrored).tolist()]
        out[:, :, mirrored] = _smaller_first(some, designs, ratios, effects, todo[:, :, mirrored], hypothesis)
    return out


def _smaller_first(
    curves: Sequence[Curve],
    designs: Designs,
    ratios: FloatArray,
    effects: Sequence[float],
    todo: BoolArray,
    hypothesis: Hypothesis,
) -> FloatArray:
    pairs, pair = np.unique(
        np.minimum(designs.n1, designs.n2) + 1j * np.maximum(designs.n1, designs.n2), return_inverse=True
    )
    signs, sign = np.unique(np.where(designs.n1 > designs.n2, -1.0, 1.0), return_inverse=True)
    with np.errstate(divide="ignore", over="ignore"):
        logs, places = np.unique(signs[:, None] * np.round(np.log(ratios) / _STEP) * _STEP, return_inverse=True)
        distinct = Designs(pairs.real.copy(), pairs.imag.copy(), designs.future)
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
