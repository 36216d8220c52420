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
    return _integrate(curves, designs, logits, Events.showing(hypothesis, effects), todo, depth, np.nan)


def probability(
    curve: Curve, designs: Designs, logits: FloatArray, events: Events, wanted: BoolArray | None = None
) -> FloatArray:
    """The probability of each event, on (design, true share, event), without the cost of tail and length."""
    return _integrate([curve], designs, logits, events, None if wanted is None else wanted[..., None], 0, 0.0)[
        :, :, 0, 2:
    ]


def _integrate(
    curves: Sequence[Curve],
    designs: Designs,
    logits: FloatArray,
    events: Events,
    todo: BoolArray | None,
    depth: int,
    tail: float,
) -> FloatArray:
    """`tail` is what the tails start as. Only NaNs are computed."""
    shape = (*logits.shape, len(curves))
    shifts, stretch = events.standardised(designs, logits)
    todo = np.ones(shape, bool) if todo is None else np.broadcast_to(todo, shape)
    order = np.argsort(designs.n1 + designs.n2, kind="stable")  # Equal df share a table.
    out = np.full((*shape, 2 + shifts.shape[2]), np.nan)
    for group, breaks in _sharing_a_mesh(curves, designs, np.any(todo, axis=1)):
        wanted = todo[:, :, group]
        rows = order[np.any(wanted, axis=(1, 2))[order]]
        chosen = [curves[k] for k in group]
        job = Job(chosen, designs[rows], logits[rows], breaks[rows], events.kind, shifts[rows], stretch[rows])
        values = np.full((len(rows), shape[1], len(group), out.shape[-1]), np.nan)
        if not np.isnan(tail):
            values[wanted[rows], 0] = tail
        job.refine(np.ascontiguousarray(wanted[rows]), values, depth)
        if shifts.size:
            job.settle_steep_powers(values)
        if len(group) == len(curves):
            out[rows] = values
        else:
            out[np.ix_(rows, np.arange(shape[1]), np.array(group))] = values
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
