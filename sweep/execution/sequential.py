"""Blocks whose engine adds one batch of replicates after another.

A chunk keeps each cell's running statistics of whole batches, and shows the measures of its last
finished estimate, which may end with a part of a batch. A block of these has one tile.
"""

import zlib
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any

import numpy as np

from sweep.engines.tally import LOOK
from sweep.execution.blocks import Block, Chunks, Result, Task, cell_counts, marked
from sweep.execution.guarded import Guarded
from sweep.execution.totals import Outcome, Total
from sweep.model.arrays import BoolArray, IntArray
from sweep.model.schema import parameters
from sweep.problems.engine import SequentialEngine, Values
from sweep.store.chunk import CAUSE, SHOWN, Chunk

_COUNT = "count"


class SequentialBlock(Block):
    engine: SequentialEngine

    @cached_property
    def _steps(self) -> IntArray:
        return self.engine.batch_sizes(self.cells)

    def step(self, design: int) -> int:
        return int(self._steps[design])

    @cached_property
    def _prefixes(self) -> list[str]:
        """Of the names of each method's running statistics. Any others cannot be built on."""
        shapes = [(one.name, [self.cells.labels[axis].tolist() for axis in one.axes]) for one in self.statistics]
        return [f"{zlib.crc32(repr((maker['revision'], shapes)).encode()):x}/" for maker in self.makers]

    def _running(self, m: int, chunk: Chunk, cells: Any = ...) -> Values:
        prefix = self._prefixes[m]
        return {name.removeprefix(prefix): own[cells] for name, own in chunk.private.items() if name.startswith(prefix)}

    def _counts(self, m: int, chunk: Chunk) -> IntArray:
        return chunk.kept(self._prefixes[m] + _COUNT)

    def _measure(self, statistics: Values, designs: Any, grid: Any) -> Callable[[str], np.ndarray]:
        """Gives any measure of the cells that have these statistics, designs and places on the grid axes."""

        def source(name: str) -> np.ndarray:
            if name in statistics:
                return statistics[name]
            if name in self.cells.sizes:
                return self.cells.sizes[name][designs]
            return self.cells.labels[name][grid[self.grid_axes.index(name)] if name in self.grid_axes else ...]

        def measure(name: str) -> np.ndarray:
            with np.errstate(all="ignore"):
                formula = self.formulas.get(name)
                return formula(*map(source, parameters(formula))) if formula else statistics[name]

        return measure

    def estimate(self) -> float:
        likely = np.ceil(self.engine.expected_replicates(self.cells).max() / LOOK) * LOOK
        return super().estimate() * min(likely, self.cells.simulation.replicates)

    def complete(self, method: int, chunk: Chunk) -> BoolArray:
        known = chunk.has(self.measures, self.is_current(method))
        return known & self.cells.simulation.is_enough(chunk.private[SHOWN], chunk.array) if known.any() else known

    def backlog(self, chunks: Chunks, missing: BoolArray, counts: IntArray) -> tuple[float, Task]:
        goal, others = self.cells.simulation, (0, *range(2, missing.ndim))
        done = self.gather(chunks, self._counts, np.int64)
        # A cell never ends with fewer replicates than it has shown.
        least = np.maximum(self.gather(chunks, lambda _, chunk: chunk.kept(SHOWN), np.int64), done)
        likely = most = np.maximum(least, goal.replicates)
        if goal.target_se is not None:
            needed = np.where(done > 0, self._needed(chunks, done), self.engine.expected_replicates(self.cells))
            likely = np.minimum(np.ceil(np.fmax(needed, least) / LOOK) * LOOK, most).astype(np.int64)
        seconds = float(((likely - done) * missing).max(axis=others) @ self.engine.seconds(self.cells, counts))
        for key in (done, most):  # Each design goes on with the cells that are furthest behind.
            missing = missing & (key == np.where(missing, key, np.inf).min(axis=others, keepdims=True))
        start, limit, stop = ((array * missing).max(axis=others) for array in (done, most, likely))
        if goal.target_se is not None:  # Look at the estimate before running far ahead.
            stop = np.minimum(np.clip(stop // LOOK, start // LOOK + 1, 4 * start // LOOK + 2) * LOOK, limit)
        rate = self.engine.seconds(self.cells, cell_counts(missing))
        return seconds, Task(np.arange(len(start)), missing, start, stop, rate, ())

    def _needed(self, chunks: Chunks, done: IntArray) -> np.ndarray:
        needed = np.zeros(done.shape)
        for m, (chunk,) in enumerate(chunks):
            if done[m].any():
                at, designs = self._index(chunk, np.arange(done.shape[1]), done[m] > 0)
                running = self._running(m, chunk, at)
                measure = self._measure(running, designs, at[1:])
                needed[m][(designs, *at[1:])] = self.cells.simulation.needed(running[_COUNT], measure)
        return needed

    def _index(self, chunk: Chunk, designs: IntArray, cells: BoolArray) -> tuple[Any, IntArray]:
        """For the cells that are marked at these designs: their index in the chunk, and the design of each."""
        which, *grid = np.nonzero(cells)
        return (np.searchsorted(chunk.designs, self.positions[designs[which]]), *grid), designs[which]

    def compute(self, task: Task, load: Callable[[], Chunks]) -> Result:
        """Its values map (method, design) to an outcome, or if the task does not lead, to the batches."""
        result, chunks = Result({}), load() if task.leads else ()
        for d in range(len(task.designs)):
            cells, step, simulators = self.cells.of_designs(task.designs[[d]]), self.step(task.designs[d]), {}
            for m in marked(task.todo[:, d]):
                make = partial(self.engine.simulator, cells, cells.methods[m], statistics=self.statistics)
                simulators[m] = Guarded(make, task.todo[m, d], partial(result.blame, task, m, d))
            totals: dict[int, Any] = {
                m: self._total(chunks[m][0], task, m, d) if task.leads else [] for m in simulators
            }
            for first in range(task.start[d], task.stop[d], step):
                batch = self.engine.batch(cells, first, size := int(min(step, task.stop[d] - first)))
                for m, simulate in simulators.items():
                    if statistics := simulate(batch):
                        totals[m].append((size, statistics))
            result.values |= {(m, d): total.outcome() if task.leads else total for m, total in totals.items()}
        return result

    def _total(self, chunk: Chunk, task: Task, m: int, d: int) -> Total:
        at, designs = self._index(chunk, task.designs[[d]], task.todo[m, [d]])
        running = self._running(m, chunk, at) if task.start[d] else {}
        running.pop(_COUNT, None)
        least = chunk.kept(SHOWN)[at]
        measure = partial(self._measure, designs=designs, grid=at[1:])
        return Total(
            self.statistics, self.cells.simulation, measure, self.step(designs[0]), int(task.start[d]), running, least
        )

    def absorb(self, chunks: Chunks, task: Task, result: Result) -> None:
        sound = task.todo & ~np.any(list(result.faults.values()), axis=0)
        for m in marked(sound):
            # A cell that has gone on since, or has enough, is left as it is.
            live = np.zeros_like(sound[m])
            for chunk, rows, which in self.spread(chunks[m], task.designs):
                in_step = np.moveaxis(self._counts(m, chunk)[rows], 0, -1) == task.start[which]
                live[which] = sound[m, which] & np.moveaxis(in_step, -1, 0) & ~self.complete(m, chunk)[rows]
            designs, outcomes = marked(live), []
            for d in designs:
                outcome = result.values[m, d]
                outcomes.append(
                    outcome if task.leads else self._total(chunks[m][0], task, m, d).extend(outcome).outcome()
                )
            if designs:
                self._put(chunks[m][0], m, task.designs, live, outcomes, live[designs][task.todo[m, designs]])

    def _put(
        self, chunk: Chunk, m: int, designs: IntArray, live: BoolArray, outcomes: list[Outcome], kept: BoolArray
    ) -> None:
        def joined(arrays: Iterable[np.ndarray]) -> np.ndarray:
            return np.concatenate(list(arrays))[kept]

        shown, prefix = joined(one.shown for one in outcomes), self._prefixes[m]
        running = {name: joined(one.running[name] for one in outcomes) for name in outcomes[0].running}
        final = {name: joined(one.final[name] for one in outcomes) for name in running}
        running[_COUNT] = joined(one.count for one in outcomes)
        at, of_designs = self._index(chunk, designs, live)
        chunk.private = {n: own for n, own in chunk.private.items() if n.startswith(prefix) or n in (CAUSE, SHOWN)}
        for name, values in running.items():
            chunk.keep(prefix + name, values.dtype, values.shape[1:])[at] = values
        finished = tuple(index[shown > 0] for index in at)
        chunk.keep(SHOWN)[finished] = shown[shown > 0]
        measure = self._measure({n: own[shown > 0] for n, own in final.items()}, of_designs[shown > 0], finished[1:])
        for name in self.measures if shown.any() else ():
            chunk.array(name)[finished] = measure(name)
            chunk.made[name][finished] = chunk.number(self.makers[m])
        chunk.forgive(at)
        chunk.changed = True
