"""A block is the chunks that one task writes: a tile of the grid, for methods that share their work.

What it lacks is cut into tasks, which are computed apart and then absorbed into its chunks. Absorbing a
result twice changes nothing, so every task is safe to repeat. Arrays are on (method, design, the grid axes).
"""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sweep.model.arrays import BoolArray, FloatArray, IntArray
from sweep.model.errors import InputError
from sweep.model.schema import Formula, Statistic
from sweep.problems.engine import Cells
from sweep.store.chunk import Chunk, Maker, Place
from sweep.store.layout import Key, Mask

TASK_SECONDS = 3.0  # What a task of a long run aims at.
BLOCK_SECONDS = 0.004  # To build and commit even the smallest block.

Chunks = Sequence[Sequence[Chunk]]  # On (method, tile).


@dataclass(frozen=True)
class Task:
    """Some designs of a block, the cells of them to compute, and each one's first and last replicate.

    What is computed in one step counts as one replicate.
    """

    designs: IntArray
    todo: BoolArray
    start: IntArray
    stop: IntArray
    rate: FloatArray  # Estimated seconds a replicate.
    statistics: Sequence[str]
    leads: bool = True  # Whether it starts where the stored replicates end.

    @property
    def seconds(self) -> float:
        return float((self.stop - self.start) @ self.rate)

    @property
    def methods(self) -> list[int]:
        """Those of the block that it has cells of."""
        return marked(self.todo)

    def part(self, rows: Any) -> "Task":
        kept = {name: getattr(self, name)[rows] for name in ("designs", "start", "stop", "rate")}
        return replace(self, todo=self.todo[:, rows], **kept)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"todo": (np.packbits(self.todo), self.todo.shape)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        bits, shape = state["todo"]
        vars(self).update(state, todo=np.unpackbits(bits, count=math.prod(shape)).view(bool).reshape(shape))


@dataclass
class Result:
    """`faults` has the cells of the task that each error struck. With no `values`, the task never finished."""

    values: Any = None
    faults: dict[str, BoolArray] = field(default_factory=dict)
    seconds: float = 0.0

    def blame(self, task: Task, method: int, design: int, cells: BoolArray, error: Exception) -> None:
        text = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        self.faults.setdefault(text, np.zeros(task.todo.shape, bool))[method, design] |= cells


@dataclass(frozen=True)
class Summary:
    """How far a block has come. A patch is a square of the live page's map of designs."""

    pending: list[int]  # Cells of each method.
    seconds: float  # Estimated, for those.
    settled: Counter[int] = field(default_factory=Counter)  # Done or failed cells, by patch.
    failed: Counter[int] = field(default_factory=Counter)
    failures: Sequence[tuple[Key, str, int, Place]] = ()
    lowest: tuple[float, Key, Place] | None = None  # The watched measure's worst shortfall, and where.


@dataclass(frozen=True)
class Block(ABC):
    engine: Any
    statistics: Sequence[Statistic]
    formulas: Mapping[str, Formula]
    measures: Sequence[str]  # Those that the engine gives.
    watched: tuple[str, str]
    cells: Cells
    makers: Sequence[Maker]  # Of each method.
    keys: Sequence[Sequence[Key]]  # On (method, tile), as `wanted` is.
    wanted: Sequence[Sequence[Sequence[Mask]]]
    tiles: IntArray  # Each design's tile, its flat position there, and its patch.
    positions: IntArray
    patches: IntArray
    asked: BoolArray  # On the grid axes.
    grid_axes: Sequence[str]
    labels: Mapping[tuple[int, ...], Mapping[str, np.ndarray]]  # Of each tile.

    def is_current(self, method: int) -> Callable[[Maker], bool]:
        return lambda maker: maker["revision"] == self.makers[method]["revision"]

    def spread(self, chunks: Sequence[Chunk], designs: IntArray) -> Iterator[tuple[Chunk, Any, Any]]:
        """For each of a method's chunks that holds some of these designs: their rows in it, and which they are."""
        for tile, chunk in enumerate(chunks):
            if len(which := np.flatnonzero(self.tiles[designs] == tile)):
                which = which[np.argsort(self.positions[designs[which]], kind="stable")]
                yield chunk, chunk.rows(self.positions[designs[which]]), which

    def gather(self, chunks: Chunks, read: Callable[[int, Chunk], Any], dtype: Any = bool) -> np.ndarray:
        """An array on the block's cells, from one on each chunk's. A chunk with no record gives zeros."""
        out = np.zeros((len(chunks), len(self.tiles), *self.asked.shape), dtype)
        for m, row in enumerate(chunks):
            if any(chunk.serial or chunk.makers for chunk in row):
                for chunk, rows, which in self.spread(row, np.arange(len(self.tiles))):
                    out[m, which] = read(m, chunk)[rows]
        return out

    def review(self, chunks: Chunks, token: str) -> tuple[Summary, Task | None]:
        """How far it has come, and all that can be computed next. A cell that failed in this run is not tried again."""
        missing = self.asked & ~self.gather(chunks, lambda m, chunk: self.complete(m, chunk) | chunk.failed(token))
        counts, everything = cell_counts(missing), np.count_nonzero(self.asked) * len(chunks)
        seconds, backlog = self.backlog(chunks, missing, counts) if counts.any() else (0.0, None)
        failures = [(chunk.key, *failure) for row in chunks for chunk in row for failure in chunk.failures(token)]
        failed = cell_counts(self.gather(chunks, lambda _, chunk: chunk.failed(token))) if failures else 0 * counts
        summary = Summary(
            counts.sum(axis=1).tolist(),
            seconds,
            self._by_patch(everything - counts.sum(axis=0)),
            self._by_patch(failed.sum(axis=0)),
            failures,
            min(filter(None, (self._lowest(chunk) for row in chunks for chunk in row)), default=None),
        )
        return summary, backlog and backlog.part(np.flatnonzero(backlog.todo.any(axis=(0, *range(2, missing.ndim)))))

    def estimate(self) -> float:
        """The seconds that it takes if nothing is stored."""
        counts = np.full((len(self.keys), len(self.tiles)), np.count_nonzero(self.asked))
        return float(self.engine.seconds(self.cells, counts).sum())

    def _by_patch(self, cells: IntArray) -> Counter[int]:
        totals = np.bincount(self.patches, cells).astype(int)
        return Counter(dict(zip(np.flatnonzero(totals).tolist(), totals[totals > 0].tolist(), strict=True)))

    def _lowest(self, chunk: Chunk) -> tuple[float, Key, Place] | None:
        measure, axis = self.watched
        if measure not in chunk.values:
            return None
        along = 1 + self.grid_axes.index(axis)
        # Reducing the designs first is the quick way through memory.
        least = np.fmin.reduce(chunk.values[measure], axis=0, keepdims=True)
        shortfall = np.fmin(np.moveaxis(least, along, -1) - self.cells.labels[axis], np.inf)
        shortfall = np.moveaxis(shortfall, -1, along)
        _, *at = map(int, np.unravel_index(shortfall.argmin(), shortfall.shape))
        if shortfall.min() == np.inf:
            return None
        row = np.nanargmin(np.moveaxis(chunk.values[measure], 0, -1)[tuple(at)])
        return float(shortfall.min()), chunk.key, (int(chunk.designs[row]), *at)

    def result_bytes(self, task: Task) -> int:
        """A task that follows others returns each batch apart, so that they can be merged in order."""
        batches = 1 if task.leads else math.ceil((task.stop[0] - task.start[0]) / self.step(task.designs[0]))
        sizes = [one.size * math.prod(len(self.cells.labels[axis]) for axis in one.axes) for one in self.statistics]
        return batches * (8 * sum(sizes) * int(np.count_nonzero(task.todo)) + 150 * len(sizes) * len(task.todo))

    def fail(self, chunks: Chunks, task: Task, result: Result, token: str) -> None:
        """Marks the cells that a task's errors struck. What an older revision made of them cannot be right either."""
        for text, cells in result.faults.items():
            for m in marked(cells):
                for chunk, rows, which in self.spread(chunks[m], task.designs):
                    struck = np.zeros(chunk.shape, bool)
                    struck[rows] = cells[m, which]
                    chunk.fail(struck := struck & ~self.complete(m, chunk), text, token)
                    if result.values is not None:
                        chunk.discard(struck, self.is_current(m))

    def step(self, design: int) -> int:
        """The replicates that are computed together."""
        return 1

    def derive(self, chunk: Chunk) -> None:  # noqa: B027 (it may have nothing to do)
        """Works out what follows from the results that a commit has absorbed."""

    @abstractmethod
    def complete(self, method: int, chunk: Chunk) -> BoolArray:
        """The chunk's cells that need no more work."""

    @abstractmethod
    def backlog(self, chunks: Chunks, missing: BoolArray, counts: IntArray) -> tuple[float, Task]:
        """The estimated time for all that is missing, and what of it can be computed next."""

    @abstractmethod
    def compute(self, task: Task, load: Callable[[], Chunks]) -> Result: ...

    @abstractmethod
    def absorb(self, chunks: Chunks, task: Task, result: Result) -> None: ...


def marked(cells: BoolArray) -> list[int]:
    """The places on the first axis that have any cell."""
    return np.flatnonzero(cells.any(axis=tuple(range(1, cells.ndim)))).tolist()


def cell_counts(cells: BoolArray) -> IntArray:
    """On (method, design)."""
    return cells.reshape(*cells.shape[:2], -1).view(np.uint8).sum(axis=2, dtype=np.int32).astype(np.int64)
