"""Feeds a plan to an executor, a bounded number of tasks at a time.

Each submission is a small Dask graph: some tasks of one block, and the commit that owns its chunks.
A block with more to do goes back to the front of the queue.
"""

import itertools
import math
import queue
import re
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from sweep.execution import tasks
from sweep.execution.blocks import TASK_SECONDS, Block, Result, Summary, Task, cell_counts
from sweep.execution.plan import Work
from sweep.execution.progress import Callback, Progress
from sweep.model.errors import listing

_WORK_A_BYTE = 4e-8  # Seconds of work that repay the storing of a byte twenty times over.
_KILLED = "its task killed the worker each time it ran: the method may crash, or run out of memory"

Call = tuple[Callable[..., Any], tuple[Any, ...]]


class WorkerKilled(Exception):
    pass


class Executor(Protocol):
    expected: int  # How many tasks can run at once when all workers have joined.
    spare_kills: int  # How often a worker may be put at risk to narrow a crash down to its design.

    def slots(self) -> int:
        """How many tasks can run at once. Raises RunError if none ever will again."""

    def submit(self, name: str, parts: Sequence[Call], last: Call, priority: float) -> Any:
        """Runs `last` with the results of `parts` after its own arguments. Returns a future."""

    def result(self, future: Any) -> tasks.Report:
        """The result of a finished future. Raises WorkerKilled, or what the task raised."""


@dataclass
class _Active:
    """A block that has been started."""

    work: Work
    block: Block
    summary: Summary
    backlog: Task | None
    serials: tasks.Serials
    trusted: float  # The largest task, in estimated seconds, that is known not to take long.
    tasks: list[Task] = field(default_factory=list)
    suspects: list[Task] = field(default_factory=list)  # They were running when a worker died.
    alone: bool = False
    died_alone: bool = False
    pace: float = 1.0  # Real seconds for an estimated one, as last measured.

    @property
    def methods(self) -> list[Any]:
        """Those that its tasks are for."""
        busy = np.any([cell_counts(task.todo).any(axis=1) for task in self.tasks], axis=0)
        return list(itertools.compress(self.block.cells.methods, busy))

    @property
    def name(self) -> str:
        """Dask shows a task's name up to the first hyphen that is not followed by a plain word."""
        name = re.sub(r"[^\w.=-]", "_", "-".join([self.block.engine.name, *(m.label[:40] for m in self.methods)]))
        return name if all(map(str.isalpha, name.split("-"))) else name.replace("-", "_")


class _Schedule:
    def __init__(self, store: tasks.Store, executor: Executor, progress: Progress) -> None:
        self.store, self.executor, self.progress = store, executor, progress
        self.waiting: deque[Work | _Active] = deque(progress.plan.work)
        self.suspected: deque[_Active] = deque()
        self.running: dict[Any, _Active] = {}
        self.finished: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def _started(self, work: Work) -> _Active:
        block, chunks, backlog = self.progress.plan.start(work)
        # A user's method may be far slower than it was on trial, so it starts with the least possible.
        trusted = 1e-9 if block.cells.methods[0].foreign else math.inf
        return _Active(work, block, work.summary, backlog, [[c.serial for c in row] for row in chunks], trusted)

    def fill(self) -> None:
        self.progress.workers = slots = self.executor.slots()
        slots = max(slots, self.executor.expected, 1)
        while self.waiting and sum(len(active.tasks) for active in self.running.values()) < 2 * slots:
            active = self._started(one) if isinstance(one := self.waiting.popleft(), Work) else one
            assert active.backlog
            # A block takes as many workers as its part of the remaining work deserves.
            own = active.summary.seconds
            width = max(1, math.ceil(slots * own / max(self.progress.seconds_left, own, 1e-9) - 0.2))
            # Tasks lengthen as the run goes on: a kill loses little of it, and commits take little of it.
            least = max(0.5, _WORK_A_BYTE * active.block.result_bytes(active.backlog))
            aim = min(max((time.monotonic() - self.progress.started) / 8, least), TASK_SECONDS) / active.pace
            size = min(aim, active.trusted, max(own / width, 0.1 / active.pace))
            active.tasks = list(itertools.islice(active.block.tasks(active.backlog, size), width))
            self._submit(active)
        if self.suspected and not self.running:
            # Dask blames every task on a dying worker. Only one that runs alone is known to be at fault.
            active = self.suspected.popleft()
            active.tasks, active.alone = [active.suspects.pop(0)], True
            self._submit(active)

    def _submit(self, active: _Active) -> None:
        shared = (self.store, active.block, active.serials)
        parts: list[Call] = []
        if len(active.tasks) == 1:
            last: Call = (tasks.compute_and_commit, (*shared, active.tasks[0]))
        else:
            parts = [(tasks.compute, (*shared, task)) for task in active.tasks]
            last = (tasks.commit, (*shared, active.tasks))
        self.running[None] = active  # An executor may run it at once, and be interrupted.
        future = self.executor.submit(active.name, parts, last, active.summary.seconds)
        self.running[future] = self.running.pop(None)
        future.add_done_callback(self.finished.put)

    def collect(self, future: Any) -> None:
        active = self.running.pop(future)
        try:
            self._record(active, self.executor.result(future))
        except WorkerKilled:
            task = active.tasks[0]
            # One death alone proves nothing: another block's crash may have left a task running on that worker.
            if not (active.alone and active.died_alone):
                active.died_alone |= active.alone
                active.suspects += active.tasks
                self.suspected.append(active)
            elif len(task.designs) > 1 and self.executor.spare_kills:
                self.executor.spare_kills -= 1
                active.suspects[:0] = map(task.part, np.array_split(np.arange(len(task.designs)), 2))
                self.suspected.appendleft(active)
            else:  # Here, not on a worker: there may be none left.
                lost = Result(faults={_KILLED: task.todo})
                self._record(active, tasks.commit(self.store, active.block, active.serials, [task], lost))

    def _record(self, active: _Active, report: tasks.Report) -> None:
        self.progress.record(active.work, active.summary, report)
        active.summary, active.backlog, active.serials, active.alone = (
            report.summary,
            report.backlog,
            report.serials,
            False,
        )
        if estimated := report.estimated:
            active.pace = report.computing / estimated or active.pace
            active.trusted = max(8 * estimated / len(active.tasks), 1e-9)
        if active.backlog:
            (self.suspected if active.suspects else self.waiting).appendleft(active)


def execute(store: tasks.Store, executor: Executor, progress: Progress, callbacks: Sequence[Callback]) -> None:
    schedule = _Schedule(store, executor, progress)
    try:
        while True:
            schedule.fill()
            for callback in callbacks:
                callback.advanced(progress)
            if not schedule.running:
                return
            try:
                future = schedule.finished.get(timeout=0.5)
            except queue.Empty:
                continue
            schedule.collect(future)
    except BaseException as error:
        if not isinstance(error, Exception) and schedule.running:  # It was interrupted.
            methods = [method for active in schedule.running.values() for method in active.methods]
            labels = dict.fromkeys(method.label for method in sorted(methods, key=lambda method: not method.foreign))
            error.add_note(f"Still running: {listing(list(labels))}.")
        raise
