"""Cuts what a block lacks into tasks: between designs if it can, and otherwise between replicates or cells."""

from collections import deque
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from sweep.execution.blocks import Block, Task, cell_counts

_RESULT_BYTES = 30_000_000  # The most that a task returns if it has to keep its batches apart.


class Backlog:
    """What a block can compute next, and has not yet handed out. Each part of it is itself a task, of any length."""

    def __init__(self, block: Block, lacking: Task | None) -> None:
        self.block, self.parts = block, deque([lacking] if lacking else [])

    def __bool__(self) -> bool:
        return bool(self.parts)

    def renew(self, lacking: Task | None, busy: Collection[int]) -> None:
        """Starts again from what a commit found lacking, except at the `busy` designs, which have tasks under way."""
        if lacking is None:
            self.parts.clear()
            return
        is_busy = np.isin(lacking.designs, list(busy))
        going_on = set(lacking.designs[is_busy].tolist())
        self.parts = deque(part for part in self.parts if part.designs[0] in going_on)
        if not is_busy.all():
            self.parts.appendleft(lacking.part(np.flatnonzero(~is_busy)))

    def take(self, seconds: float, longest: float) -> Task:
        """The next task, of about so many estimated seconds.

        The cells of a design share their work, so they are parted only if one batch would take over `longest`.
        """
        part = self.parts.popleft()
        costs = (part.stop - part.start) * part.rate
        even = costs.sum() / max(1, round(costs.sum() / seconds))
        count = max(1, int(np.searchsorted(np.cumsum(costs) - costs / 2, even, side="right")))
        if count < len(costs):
            self.parts.appendleft(part.part(slice(count, None)))
        task = part.part(np.arange(count))
        return task if count > 1 else self._shortened(task, seconds, longest)

    def _shortened(self, task: Task, seconds: float, longest: float) -> Task:
        """The first part of a task of one design."""
        step = self.block.step(task.designs[0])
        while min(step, task.stop[0] - task.start[0]) * task.rate[0] > longest and (halves := self._halves(task)):
            task = halves[0]
            self.parts.appendleft(halves[1])
        batches = -(-int(task.stop[0] - task.start[0]) // step)
        most = max(1, round(seconds / (step * task.rate[0]))) if task.seconds > 1.5 * seconds else batches
        if not task.leads:
            most = min(most, max(1, batches * _RESULT_BYTES // self.block.result_bytes(task)))
        if most >= batches:
            return task
        # The rest waits for the other designs' turns, since a task that leads returns far less than one that follows.
        self.parts.append(replace(task, start=task.start + most * step, leads=False))
        return replace(task, stop=task.start + most * step)

    def _halves(self, task: Task) -> list[Task]:
        """One design's cells in two tasks, if that makes them shorter."""
        cells, halves = np.flatnonzero(task.todo), []
        for some in np.array_split(cells, 2) if len(cells) > 1 else ():
            todo = np.zeros(task.todo.shape, bool)
            todo.flat[some] = True
            rate = self.block.engine.seconds(self.block.cells.of_designs(task.designs), cell_counts(todo))
            halves.append(replace(task, todo=todo, rate=rate))
        return halves if all(half.rate[0] <= 0.75 * task.rate[0] for half in halves) else []
