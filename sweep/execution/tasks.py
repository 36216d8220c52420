"""What a worker does: compute a task, commit results to the block's chunks, or both."""

import errno
import socket
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from sweep.execution.blocks import Block, Chunks, Result, Summary, Task
from sweep.execution.clock import clock
from sweep.execution.plan import Plan, Work
from sweep.model.errors import RunError
from sweep.store import lock
from sweep.store.chunk import Chunk
from sweep.store.layout import Key, Mask
from sweep.store.manifest import CURRENT
from sweep.store.records import ChunkStore, Depth

Serials = Sequence[Sequence[int]]  # How often each of a block's chunks has been saved, as far as the run knows.
_PAUSES = (0.1, 0.4, 1, 2, 4, 8, 15, 15, 15, 15, 0)  # NFS may remember an old answer for a minute.
_REPLACED = (errno.ESTALE, errno.EBUSY)  # What NFS and s3fs say if a commit replaces a file while a task reads it.


class Store(Protocol):
    """Where a run keeps its chunks."""

    @property
    def token(self) -> str: ...

    def check(self) -> None: ...

    def load(self, key: Key, wanted: Sequence[Mask], serial: int, depth: Depth) -> Chunk: ...

    def save(self, chunk: Chunk) -> None: ...


@dataclass(frozen=True)
class LockedStore:
    """A store under this run's lock. It holds an absolute URL and no open array, so a worker with
    another file system cannot write to its own disk and report success.
    """

    chunks: ChunkStore
    token: str

    def check(self) -> None:
        files, detail = self.chunks.files, ""
        for pause in (0.2, 1, 2, 0):  # A network file system may show a new file late.
            try:
                if lock.holder(files)[1].get("token") == self.token:
                    return
                if files.names(lock.FOLDER) and files.stamp(CURRENT):
                    detail = " Another store is at that place, or another run has taken this one over."
            except Exception as error:
                detail = f" ({type(error).__name__}: {error})"
            time.sleep(pause)
        raise RunError(
            f"a worker on {socket.gethostname()} cannot see this run's store at {files.url}.{detail} "
            "Put the store on a file system that every worker mounts at the same path, "
            "or in an object store that they have credentials for."
        )

    def load(self, key: Key, wanted: Sequence[Mask], serial: int, depth: Depth) -> Chunk:
        """It never asks for a file that is known not to exist, and waits for one that is known to."""
        for pause in _PAUSES:
            try:
                chunk = self.chunks.load(key, wanted, depth, recorded=serial > 0)
                if chunk.serial >= serial and not chunk.damaged:
                    return chunk
            except OSError as error:
                if error.errno not in _REPLACED:
                    raise
            # A listing makes NFS forget what it remembers.
            for folder in (self.chunks.folder, *self.chunks.layout.variables):
                self.chunks.files.names(folder)
            time.sleep(pause)
        raise RunError(
            f"a worker on {socket.gethostname()} cannot see what another has written to {self.chunks.files.url}. "
            "What was finished is stored; run the same command to go on."
        )

    def save(self, chunk: Chunk) -> None:
        self.chunks.save(chunk)


@dataclass(frozen=True)
class Report:
    """A block after a commit. The run goes by this, and never reads back what a worker has written."""

    summary: Summary
    lacking: Task | None  # All that it can compute next.
    serials: Serials
    estimated: float  # Seconds for the tasks that it stored.
    computing: float  # Seconds that they took.
    storing: float


def _load(store: Store, block: Block, serials: Serials, with_values: Collection[int] = ()) -> Chunks:
    """The values are read only for the methods that are named."""
    return [
        [store.load(key, wanted, serial, "values" if m in with_values else "record") for key, wanted, serial in row]
        for m, row in enumerate(map(zip, block.keys, block.wanted, serials))
    ]


def compute(store: Store, block: Block, serials: Serials, task: Task) -> Result:
    store.check()
    start = clock()
    result = block.compute(task, lambda: _load(store, block, serials))
    return replace(result, seconds=clock() - start)


def commit(store: Store, block: Block, serials: Serials, tasks: Sequence[Task], *results: Result) -> Report:
    start = clock()
    store.check()
    chunks = _load(store, block, serials, {m for task in tasks for m in task.methods})
    for task, result in zip(tasks, results, strict=True):
        if result.values is not None:
            block.absorb(chunks, task, result)
        block.fail(chunks, task, result, store.token)
    for chunk in (chunk for row in chunks for chunk in row if chunk.changed):
        block.derive(chunk)
        store.save(chunk)
    saved = [[chunk.serial for chunk in row] for row in chunks]
    estimated, computing = sum(task.seconds for task in tasks), sum(result.seconds for result in results)
    return Report(*block.review(chunks, store.token), saved, estimated, computing, clock() - start)


def compute_and_commit(store: Store, block: Block, serials: Serials, task: Task) -> Report:
    return commit(store, block, serials, [task], compute(store, block, serials, task))


def whole_blocks(store: Store, plan: Plan, blocks: Sequence[Work]) -> list[Report]:
    """Builds, computes and commits blocks that have no results yet, and take one task each."""
    return [
        compute_and_commit(store, block, [[0] * len(row) for row in chunks], task)
        for block, chunks, task in map(plan.start, blocks)
        if task
    ]
