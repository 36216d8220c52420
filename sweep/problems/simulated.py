"""The engine that simulates: what a batch is, and what it costs."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from sweep.engines import conditional
from sweep.engines.batches import Batch, batch_size
from sweep.engines.simulate import Request
from sweep.model.arrays import BoolArray, FloatArray, IntArray
from sweep.model.definitions import Designs, Future, Method, Procedure, Rule, Test
from sweep.model.schema import Statistic
from sweep.problems.engine import Cells, SequentialEngine, Values
from sweep.problems.measures import SIMULATED


def _passes(method: Method) -> int:
    """How often a method goes through the values of a data set."""
    return getattr(method.definition, "resamples", 0) or 1


def _integrated(method: Method, cells: Cells) -> type[conditional.Conditional] | None:
    """What the conditional estimator integrates for a method at the first design, if anything."""
    if not isinstance(method.definition, Procedure):
        return None
    sizes = int(cells.sizes["n1"][0]), int(cells.sizes["n2"][0])
    return conditional.choose(method.definition, cells.population, sizes, cells.simulation.estimator)


@dataclass(frozen=True)
class SimulationEngine(SequentialEngine):
    """A statistic's own `compute` takes a batch's `tally.Intervals`, and returns one value for each ratio."""

    simulate: Callable[..., Values]
    observations: Callable[[Any, Any], Any]

    name = SIMULATED
    revision = 2

    def group(self, method: Method) -> Hashable:
        # A user's method could take its neighbours down with it. Those of a group have batches of one size.
        return method.label if method.foreign else _passes(method)

    def _values(self, designs: Designs) -> FloatArray:
        """How many values are drawn for a replicate of each design."""
        return self.observations(designs.n1, designs.n2) + sum(size for size in designs.future if size < math.inf)

    def seconds(self, cells: Cells, counts: IntArray) -> FloatArray:
        values, effects = self._values(cells.designs), len(cells.labels["effect"])
        cost, kinds = values * cells.population.cost + 1e-7, set()
        for method, count in zip(cells.methods, counts, strict=True):
            definition, kind = method.definition, _integrated(method, cells)
            if isinstance(definition, Procedure | Test):
                cost = cost + (count > 0) * definition.setup * values
            # Where the limits need not follow a shift, each effect has a call of its own.
            repeated = isinstance(definition, Test) or not getattr(definition, "equivariant", True)
            tallying = kind.cost * (1 + effects) if kind else 3e-9 * (1 + effects)
            # A rule is quicker here than in the exact engine, since all of a batch's points have one design.
            each = definition.cost / (3 if isinstance(definition, Rule) else 1)
            cost = cost + count * (each * (1 + repeated * effects) + tallying)
            kinds |= {kind} if kind else set()
        return cost + values * sum(kind.setup for kind in kinds)

    def batch_sizes(self, cells: Cells) -> IntArray:
        method = cells.methods[0]
        return batch_size(self._values(cells.designs), _passes(method), getattr(method.definition, "batch", None))

    def expected_replicates(self, cells: Cells) -> FloatArray:
        level, kinds = cells.labels["level"], [_integrated(method, cells) for method in cells.methods]
        return cells.simulation.expected(level * (1 - level) / min(kind.gain if kind else 1 for kind in kinds))

    def batch(self, cells: Cells, start: int, size: int) -> Batch:
        design, values = _design(self, cells.sizes["n1"].item(), cells.sizes["n2"].item(), cells.settings.future)
        return Batch(design, cells.population, cells.simulation.seed, start, size, values)

    def simulator(
        self, cells: Cells, method: Method, todo: BoolArray, statistics: Sequence[Statistic]
    ) -> Callable[[Any], Values]:
        ratios, alphas = cells.labels["ratio"], 1 - cells.labels["level"]
        extra = {statistic.name: statistic.compute for statistic in statistics if statistic.compute}
        request = Request(cells.labels["effect"].tolist(), cells.settings.hypothesis, cells.simulation.estimator, extra)
        # Levels that want the same ratios go together, so that no other cell is computed: it may be one that fails.
        patterns, pattern = np.unique(todo, axis=1, return_inverse=True)
        boxes = [(rows, pattern.ravel() == p) for p, rows in enumerate(patterns.T) if rows.any()]
        places = np.concatenate([np.flatnonzero(rows[:, None] & columns) for rows, columns in boxes])
        order, parts = np.argsort(places), [(ratios[rows], alphas[columns]) for rows, columns in boxes]

        def simulate(batch: Batch) -> Values:
            found = [self.simulate(method.definition, batch, *part, request) for part in parts]
            flat = [
                {name: array.reshape(-1, *array.shape[2:]) for name, array in one.items() if array.size}
                for one in found
            ]
            if len(flat) == 1:
                return flat[0]
            return {name: np.concatenate([one[name] for one in flat])[order] for name in flat[0]}

        return simulate


@lru_cache(maxsize=16)
def _design(engine: SimulationEngine, n1: int, n2: int, future: Future) -> tuple[Designs, float]:
    design = Designs.one(n1, n2, future)
    return design, engine._values(design).item()
