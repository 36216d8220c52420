"""Tail, length and power of rules on normal data, by quadrature. docs/accuracy.md gives the method."""

from collections.abc import Sequence

import numpy as np

from sweep.engines.events import Events
from sweep.engines.refinement import Curve, Job
from sweep.model.arrays import BoolArray, FloatArray
from sweep.model.definitions import Designs
from sweep.model.hypothesis import ANY_DIFFERENCE, Hypothesis


def integrate(
    curves: Sequence[Curve],
    designs: Designs,
    logits: FloatArray,
    effects: Sequence[float] = (),
    todo: BoolArray | None = None,
    depth: int = 0,
    hypothesis: Hypothesis = ANY_DIFFERENCE,
) -> FloatArray:
    """(tail, length, power at each effect) on (design, true share, curve).

    Each row of `logits` ascends. A value that is not asked for in `todo`, or that misses its
    tolerance at the finest step, is NaN.
    """
    return _integrate(curves, designs, logits, Events.showing(hypothesis, effects), todo, depth, tails=True)


def probability(
    curve: Curve, designs: Designs, logits: FloatArray, events: Events, wanted: BoolArray | None = None
) -> FloatArray:
    """The probability of each event, on (design, true share, event), without the cost of tail and length."""
    todo = None if wanted is None else wanted[..., None]
    return _integrate([curve], designs, logits, events, todo, 0, tails=False)[:, :, 0, 2:]


def _integrate(
    curves: Sequence[Curve],
    designs: Designs,
    logits: FloatArray,
    events: Events,
    todo: BoolArray | None,
    depth: int,
    tails: bool,
) -> FloatArray:
    shape = (*logits.shape, len(curves))
    shifts, stretch = events.standardised(designs, logits)
    todo = np.ones(shape, bool) if todo is None else np.broadcast_to(todo, shape)
    order = np.argsort(designs.n1 + designs.n2, kind="stable")  # Equal df share a table.
    busy, found = np.any(todo, axis=1), []
    for group, breaks in _sharing_a_mesh(curves, designs, busy):
        rows = order[busy[:, group].any(axis=1)[order]]
        chosen, wanted = [curves[k] for k in group], todo.take(rows, 0).take(group, 2)
        job = Job(chosen, designs[rows], logits[rows], breaks[rows], events.kind, shifts[rows], stretch[rows])
        values = np.full((*wanted.shape, 2 + shifts.shape[2]), np.nan)
        if not tails:  # Only NaNs are computed.
            values[wanted, 0] = 0.0
        job.refine(wanted, values, depth)
        if shifts.size:
            job.settle_steep_powers(values)
        if values.shape[:3] == shape and (rows[1:] > rows[:-1]).all():
            return values
        found.append((rows, group, values))
    out = np.full((*shape, 2 + shifts.shape[2]), np.nan)
    for rows, group, values in found:
        out[rows if len(group) == len(curves) else np.ix_(rows, np.arange(shape[1]), np.array(group))] = values
    return out


def _sharing_a_mesh(curves: Sequence[Curve], designs: Designs, wanted: BoolArray) -> list[tuple[list[int], FloatArray]]:
    """The wanted curves, in groups that have the same breaks."""
    groups: dict[tuple[bool, bytes], tuple[list[int], FloatArray]] = {}
    smooth: FloatArray = np.empty((len(designs), 0))
    for k in np.flatnonzero(wanted.any(axis=0)).tolist():
        (rule, alpha), breaks = curves[k], smooth
        if rule.breaks and np.isfinite(found := rule.breaks(designs[wanted[:, k]], alpha)).any():
            breaks = np.full((len(designs), found.shape[1]), np.inf)
            breaks[wanted[:, k]] = found
        groups.setdefault((rule.auxiliary, breaks.tobytes()), ([], breaks))[0].append(k)
    return list(groups.values())
