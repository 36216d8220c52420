"""Integrates on finer and finer meshes, until every cell meets its tolerance."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sweep.engines.crossings import crossings
from sweep.engines.events import edges
from sweep.engines.resolution import DEEPEST, Resolution
from sweep.model.arrays import BoolArray, FloatArray, IntArray
from sweep.model.definitions import Designs, Points, Rule
from sweep.numerics import mesh, quadrature
from sweep.numerics.elementary import shares
from sweep.numerics.student_tail import table_for

_STEEP = 2  # A power that this many halvings do not settle gets a mesh of its own.
_MANY_LEVELS = 16  # Beyond this, a rule is called for many levels at once, if the mesh is small.
_MOST_VALUES = 2_500_000  # Held at a time: multipliers, what goes into them, and tables.
_MOST_NODES = 5_000_000  # A cell that needs more has failed.

Curve = tuple[Rule, float]  # A rule and its alpha.


def _tables(df: FloatArray) -> tuple[FloatArray, IntArray]:
    """The tables of the t tail end to end, and where each design's begins and ends."""
    distinct, index = np.unique(df, return_inverse=True)
    tables = [table_for(one) for one in distinct.tolist()]
    edges = np.cumsum([0, *map(len, tables)])
    return np.concatenate(tables), np.column_stack([edges[index], edges[index + 1]])


@dataclass(frozen=True)
class Job:
    """Curves that share a mesh. The arrays that it fills are on (design, true share, curve)."""

    curves: Sequence[Curve]
    designs: Designs
    logits: FloatArray
    breaks: FloatArray
    kind: int
    shifts: FloatArray
    stretch: FloatArray
    last_resort: bool = False  # Whether a power is refined to the end, since no mesh of its own will follow.

    def refine(self, todo: BoolArray, out: FloatArray, depth: int) -> None:
        """Halves the step until each cell meets its tolerance. A cell keeps the first value that does."""
        asked = todo.any(axis=2)
        auxiliary = self.curves[0][0].auxiliary
        centres = np.where(asked, 0.0 if auxiliary else self.logits, np.nan)
        resolution = Resolution.at(self.designs, depth)
        layout = (centres, resolution.window, resolution.step, self.breaks, resolution.fine)
        df = self.designs.nu1 + self.designs.nu2
        nodes = mesh.size_bound(*layout)
        size = nodes * (len(self.curves) + 12) + 3000 * np.count_nonzero(np.diff(df))
        axis = 0 if len(todo) > 1 else 2 if len(self.curves) > 1 else 1
        # True shares that lie close together have most of their nodes in common, so parting them saves nothing.
        if size > _MOST_VALUES and (axis != 1 or np.ptp(centres[asked]) > np.ptp(resolution.window)):
            busy = np.flatnonzero(todo.any(axis=tuple({0, 1, 2} - {axis})))
            for half in np.array_split(busy, 2):
                self._refine_part(todo, out, depth, axis, half)
            return
        if nodes > _MOST_NODES:
            return
        x, dx, offsets = mesh.build(*layout)
        nu, insist = np.column_stack([self.designs.nu1, self.designs.nu2]), self.last_resort or depth < _STEEP
        power = quadrature.Power(self.kind, self.shifts, self.stretch, table_for(np.inf), insist)
        quadrature.integrate(
            quadrature.Mesh(x, dx, offsets, nu, resolution.window, resolution.lost, *_tables(df)),
            self.logits,
            centres,
            self._multipliers(x, np.diff(offsets), np.any(todo, axis=1)),
            np.array([rule.slack for rule, _ in self.curves]),
            power if self.shifts.size else None,
            todo,
            out,
        )
        if depth < DEEPEST:
            self._refine_part(todo, out, depth + 1, 0, np.flatnonzero(todo.any(axis=(1, 2))))

    def settle_steep_powers(self, out: FloatArray) -> None:
        """Computes each power that is still missing on a mesh that crowds towards its own steep places.

        Where the threshold passes the noncentrality, the chance of rejection falls from 1 to 0, within as
        little as a ten-thousandth of the usual step. To the quadrature that is a jump, and is treated as one.
        """
        missing = np.isnan(out[..., 2:]) & ~np.isnan(out[..., :1])
        for k in np.flatnonzero(missing.any(axis=(0, 1, 3))).tolist():
            cells = np.argwhere(missing[:, :, k])
            for start in range(0, len(cells), 500):
                d, r, e = cells[start : start + 500].T
                designs, logits = self.designs[d], self.logits[d, r]
                shifts, stretch = self.shifts[d, r, e], self.stretch[d, r]
                thresholds = edges(self.kind, shifts) / stretch[:, None]
                steep = crossings(*self.curves[k], designs, logits, Resolution.at(designs, 0).window, thresholds)
                breaks = np.sort(np.hstack([self.breaks[d], steep]))
                curves, shifts = [self.curves[k]], shifts[:, None, None]
                job = Job(curves, designs, logits[:, None], breaks, self.kind, shifts, stretch[:, None], True)
                values = np.tile([0.0, 0.0, np.nan], (len(d), 1, 1, 1))
                job.refine(np.ones((len(d), 1, 1), bool), values, 1)
                out[d, r, k, 2 + e] = values[:, 0, 0, 2]

    def _multipliers(self, x: FloatArray, counts: np.ndarray, wanted: BoolArray) -> FloatArray:
        everywhere = Points(*shares(x), self.designs.repeat(counts), 0.0)
        values = np.empty((len(self.curves), len(x)))
        everyone, someone = list(np.all(wanted, axis=0)), list(np.any(wanted, axis=0))
        for _, same in itertools.groupby(range(len(values)), lambda k: (id(self.curves[k][0]), everyone[k])):
            group = list(same)
            rule = self.curves[group[0]][0]
            multipliers = rule.on_mesh or rule
            if everyone[group[0]] and len(group) > _MANY_LEVELS and len(x) < 1000:
                for start in range(0, len(group), 200):
                    some = group[start : start + 200]
                    at = everywhere[np.tile(np.arange(len(x)), len(some))]
                    alphas = np.repeat([self.curves[k][1] for k in some], len(x))
                    values[some] = multipliers(replace(at, alpha=alphas)).reshape(len(some), -1)
                continue
            for k in group:
                at = replace(everywhere, alpha=self.curves[k][1])
                if everyone[k]:
                    values[k] = multipliers(at)
                elif someone[k]:
                    nodes = wanted[:, k].repeat(counts)
                    values[k, nodes] = multipliers(at[nodes])
        return values

    def _refine_part(self, todo: BoolArray, out: FloatArray, depth: int, axis: int, kept: np.ndarray) -> None:
        """Refines some of the designs, the true shares or the curves."""
        if not len(kept):
            return
        in_place = axis == 0 and kept[-1] - kept[0] == len(kept) - 1
        index: Any = (slice(kept[0], kept[-1] + 1),) if in_place else (*[slice(None)] * axis, kept)
        cells, rows = index[:2] if axis < 2 else ..., index[0] if axis == 0 else ...
        curves = [self.curves[k] for k in kept] if axis == 2 else self.curves
        logits, shifts, stretch = (np.ascontiguousarray(one[cells]) for one in (self.logits, self.shifts, self.stretch))
        part = Job(curves, self.designs[rows], logits, self.breaks[rows], self.kind, shifts, stretch, self.last_resort)
        values = np.ascontiguousarray(out[index])
        part.refine(todo[index].copy(), values, depth)
        if not in_place:
            out[index] = values
