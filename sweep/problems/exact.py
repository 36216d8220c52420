"""The engines that integrate: the cells of a grid, and each design's worst case."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sweep.engines.resolution import Resolution
from sweep.engines.worst import worst_size
from sweep.model.arrays import BoolArray, FloatArray, IntArray
from sweep.model.definitions import Method
from sweep.model.schema import Statistic
from sweep.problems.engine import Cells, DirectEngine, Values
from sweep.problems.measures import EXACT, WORST_CASE

_NODE = 3e-9  # Seconds a node of a cell.
_WORST_CASE = 150.0  # About how many ratios a search for the worst one visits.


class _Quadrature(DirectEngine):
    objection = "the quadrature could not reach its tolerance: the rule is not finite, or is too rough, at these shares"
    mirrors = True

    def group(self, method: Method) -> Hashable:
        # A user's method could take its neighbours down with it, and a slow one would hold them up.
        return method.label if method.foreign or method.definition.setup > 0 else None

    def apart(self, todo: BoolArray) -> Iterator[BoolArray]:
        for level in np.flatnonzero(todo.any(axis=0)):
            yield todo & (np.arange(todo.shape[1]) == level)

    def _seconds(self, cells: Cells, curves: FloatArray, ratios: FloatArray, effects: int) -> FloatArray:
        """For so many curves of so many ratios each, on (method, design)."""
        resolution = Resolution.at(cells.designs, 0)
        nodes = np.ptp(resolution.window, axis=1) / resolution.step
        mesh = np.minimum(nodes * ratios, 2 * nodes + 10 / resolution.step)
        # What stands in for a rule on the mesh is cheap, once it is set up.
        rules = [method.definition for method in cells.methods]
        costs = np.array([[2e-8 if getattr(rule, "on_mesh", None) else rule.cost, rule.setup] for rule in rules])
        per_curve = costs[:, :1] * mesh + costs[:, 1:] + _NODE * nodes * ratios * (1 + 5 * effects)
        return (curves * per_curve).sum(axis=0) + 2 * _NODE * nodes * ratios.max(axis=0)


@dataclass(frozen=True)
class ExactEngine(_Quadrature):
    """A statistic's own `compute` takes the cells and `todo`, and returns an array of the shape of `todo`."""

    integrate: Callable[..., FloatArray]

    name = EXACT
    revision = 1

    def seconds(self, cells: Cells, counts: IntArray) -> FloatArray:
        curves = np.minimum(counts, len(cells.labels["level"])) * 1.0
        return self._seconds(cells, curves, counts / np.maximum(curves, 1), len(cells.labels["effect"]))

    def compute(self, cells: Cells, todo: BoolArray, statistics: Sequence[Statistic]) -> Values:
        values = {statistic.name: statistic.compute(cells, todo) for statistic in statistics if statistic.compute}
        return values | (self._integrals(cells, todo) if len(values) < len(statistics) else {})

    def _integrals(self, cells: Cells, todo: BoolArray) -> Values:
        methods, designs, ratios, levels = todo.shape
        curves = [(method.definition, 1 - float(level)) for method in cells.methods for level in cells.labels["level"]]
        wanted = todo.transpose(1, 2, 0, 3).reshape(designs, ratios, -1)
        ratio, effect = cells.labels["ratio"], cells.labels["effect"]
        values = self.integrate(curves, cells.designs, ratio, effect, wanted, cells.settings.hypothesis)
        values = values.reshape(designs, ratios, methods, levels, -1).transpose(2, 0, 1, 3, 4)
        return {"tail": values[..., 0], "length": values[..., 1], "power": values[..., 2:]}


@dataclass(frozen=True)
class WorstCaseEngine(_Quadrature):
    worst: Callable[..., tuple[FloatArray, ...]]

    name = WORST_CASE
    revision = 1
    family = "worst"
    without = ("ratio",)

    def seconds(self, cells: Cells, counts: IntArray) -> FloatArray:
        return self._seconds(cells, counts * 1.0, (counts > 0) * _WORST_CASE, 0)

    def compute(self, cells: Cells, todo: BoolArray, statistics: Sequence[Statistic]) -> Values:
        names = ["worst_coverage", "worst_ratio", "worst_length"]
        names += ["worst_size", "worst_size_ratio"] * any(one.name.startswith("worst_size") for one in statistics)
        values = np.full((len(names), *todo.shape), np.nan)
        for m, level in np.argwhere(todo.any(axis=(1, 2))):
            rows, alpha = np.flatnonzero(todo[m, :, 0, level]), 1 - float(cells.labels["level"][level])
            curve = cells.methods[m].definition, cells.designs[rows], alpha
            tail, ratio, length = self.worst(*curve)
            values[:3, m, rows, 0, level] = 1 - tail, ratio, length
            if len(names) > 3:
                values[3:, m, rows, 0, level] = worst_size(*curve, cells.settings.hypothesis)
        return dict(zip(names, values, strict=True))
