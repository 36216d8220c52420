"""Blocks whose engine computes a cell in one step."""

from collections.abc import Callable

import numpy as np

from sweep.execution.blocks import Block, Chunks, Result, Task, cell_counts
from sweep.model.arrays import BoolArray, IntArray
from sweep.problems.engine import DirectEngine, Values
from sweep.store.chunk import Chunk


class DirectBlock(Block):
    engine: DirectEngine

    def complete(self, method: int, chunk: Chunk) -> BoolArray:
        return chunk.has([statistic.name for statistic in self.statistics], self.is_current(method))

    def backlog(self, chunks: Chunks, missing: BoolArray, counts: IntArray) -> tuple[float, Task]:
        def is_lacking(name: str) -> bool:
            return bool((missing & ~self.gather(chunks, lambda m, chunk: chunk.has([name], self.is_current(m)))).any())

        lacking = [statistic.name for statistic in self.statistics if is_lacking(statistic.name)]
        rate, none = self.engine.seconds(self.cells, counts), np.zeros(len(self.tiles), np.int64)
        return float(rate.sum()), Task(np.arange(len(self.tiles)), missing, none, none + 1, rate, lacking)

    def compute(self, task: Task, load: Callable[[], Chunks]) -> Result:
        cells, result = self.cells.of_designs(task.designs), Result({})
        statistics = [statistic for statistic in self.statistics if statistic.name in task.statistics]
        try:
            found = self.engine.compute(cells, task.todo, statistics)
            result.values = {name: found[name] for name in task.statistics}
        except Exception:  # Go through the parts one by one, so that only those at fault are lost.
            for m, d in np.argwhere(cell_counts(task.todo)).tolist():
                for part in self.engine.apart(task.todo[m, d]):
                    todo = np.zeros_like(task.todo[:, :1])
                    todo[m, 0] = part
                    try:
                        found = self.engine.compute(cells.of_designs([d]), todo, statistics)
                    except Exception as error:
                        result.blame(task, m, d, part, error)
                        continue
                    for name in task.statistics:
                        if name not in result.values:
                            result.values[name] = np.full(task.todo.shape + found[name].shape[todo.ndim :], np.nan)
                        result.values[name][m, d][part] = found[name][m, 0][part]
        return result

    def absorb(self, chunks: Chunks, task: Task, result: Result) -> None:
        sound = task.todo & ~np.any(list(result.faults.values()), axis=0) if result.faults else task.todo
        for m in task.methods:
            for chunk, rows, which in self.spread(chunks[m], task.designs):
                undefined = self._put(
                    chunk, rows, m, sound[m, which], {n: v[m, which] for n, v in result.values.items()}
                )
                if undefined.any():
                    faults = result.faults.setdefault(self.engine.objection, np.zeros(task.todo.shape, bool))
                    faults[m, which] = undefined

    def derive(self, chunk: Chunk) -> None:
        chunk.derive(self.formulas, self.labels[chunk.key.tile])

    def _put(self, chunk: Chunk, rows: slice | IntArray, m: int, cells: BoolArray, values: Values) -> BoolArray:
        """Stores the values that the chunk lacks at these cells. Returns the cells where an essential one is NaN."""
        undefined = np.zeros(cells.shape, bool)
        for name, new in values.items():
            fresh = name not in chunk.made
            stored, made = chunk.array(name), chunk.made[name]
            taken = np.broadcast_to(cells.reshape(cells.shape + (1,) * (new.ndim - cells.ndim)), new.shape)
            taken = taken if fresh else taken & ~chunk.made_by(name, self.is_current(m))[rows]
            if chunk.layout.variables[name].essential and (nan := np.isnan(new) & taken).any():
                undefined, taken = undefined | nan.reshape(*cells.shape, -1).any(axis=-1), taken & ~nan
            number, everywhere = chunk.number(self.makers[m]), taken.all()
            stored[rows] = new if everywhere else np.where(taken, new, stored[rows])
            made[rows] = number if everywhere else np.where(taken, number, made[rows])
        if chunk.causes:
            tried = np.zeros(chunk.shape, bool)
            tried[rows] = cells
            chunk.forgive(tried)
        chunk.changed = True
        return undefined
