"""One block's tasks, from its backlog to its chunks.

A block that has one worker computes and commits in one call. With more workers, its tasks are calls of their own,
and a commit stores those that have finished while the others go on. A block has only one commit at a time.
"""

import math
import time
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sweep.execution import tasks
from sweep.execution.backlog import Backlog
from sweep.execution.blocks import TASK_SECONDS, Result, Task
from sweep.execution.executor import Call, Executor, WorkerKilled
from sweep.execution.plan import Work
from sweep.execution.progress import Progress

_WORK_A_BYTE = 4e-8  # Seconds of work that repay the storing of a byte twenty times over.
_COMMIT_BYTES = 300_000_000  # Of the results that one commit gathers.
_PATIENCE = 10.0  # Seconds after which results are committed, however few. Some workers may still be in a queue.
_KILLED = "its task killed the worker each time it ran: the method may crash, or run out of memory"


@dataclass(eq=False)
class _Open:
    """A task that has been handed out, and is not yet stored."""

    task: Task
    future: Any = None  # It is set once the task has been computed.
    killed: bool = False


class Pace(NamedTuple):
    """What a block's latest tasks say about the next ones."""

    ratio: float  # Real seconds of computing for an estimated one.
    trusted: float  # The longest task, in estimated seconds, that is unlikely to take far longer than that.


class Pipeline:
    def __init__(self, store: tasks.Store, work: Work, progress: Progress, pace: Pace | None) -> None:
        """`pace` is that of another block of the same methods."""
        self.work, self.progress, self.summary = work, progress, work.summary
        self.block, chunks, lacking = progress.plan.start(work)
        self.backlog = Backlog(self.block, lacking)
        self.serials: tasks.Serials = [[chunk.serial for chunk in row] for row in chunks]
        self.compute, self.commit = partial(tasks.compute, store, self.block), partial(tasks.commit, store, self.block)
        self.compute_and_commit = partial(tasks.compute_and_commit, store, self.block)
        self.worth_storing = min(_WORK_A_BYTE * self.block.result_bytes(lacking), TASK_SECONDS) if lacking else 0.0
        # A user's method may be far slower than it was on trial, so it starts with the least possible.
        self.pace = pace or Pace(1.0, 1e-9 if work.group.foreign else math.inf)
        self.open: list[_Open] = []  # In the order in which they were cut.
        self.computing: dict[Call, _Open] = {}
        self.committing: list[_Open] = []
        self.committed_at = time.monotonic()
        self.suspects: list[Task] = []  # They were running when a worker died.
        self.alone = self.died_alone = False

    @property
    def seconds_left(self) -> float:
        return self.summary.seconds * self.progress.pace(self.work)

    @property
    def is_suspected(self) -> bool:
        return bool(self.suspects) or any(one.killed for one in self.open)

    def _call(self, function: Any, argument: Any, own: list[Task], **options: Any) -> Call:
        methods = [self.block.cells.methods[m] for m in sorted({m for task in own for m in task.methods})]
        return Call(self.block.engine.name, methods, function, (self.serials, argument), **options)

    def _in_one_call(self, task: Task) -> Call:
        self.committing = [_Open(task)]
        self.open += self.committing
        return self._call(self.compute_and_commit, task, [task])

    def next_tasks(self, width: int, shortest: float, aim: float) -> list[Call]:
        """Enough to keep `width` workers busy. They take `aim` seconds, or down to `shortest` to go round."""
        aim = min(max(aim, self.worth_storing), max(self.summary.seconds * self.pace.ratio / width, shortest))
        seconds, calls = min(aim / self.pace.ratio, self.pace.trusted), list[Call]()
        # Results wait on the workers for their commit, so there is a limit to how far the tasks may run ahead.
        room = min(2 * width - len(self.computing), 10 * width - len(self.open))
        if self.is_suspected or (width == 1 and self.open):
            return calls
        while self.backlog and len(calls) < room:
            task = self.backlog.take(seconds, max(aim, TASK_SECONDS) / self.pace.ratio)
            if not self.open and (width == 1 or not self.backlog):
                return [self._in_one_call(task)]
            calls.append(self._call(self.compute, task, [task], commits=False))
            self.open.append(self.computing.setdefault(calls[-1], _Open(task)))
        return calls

    def next_commit(self, width: int) -> list[Call]:
        """A commit, if there is none under way and enough has been computed."""
        if self.committing:
            return []
        ready, held_up, size = [], set[int](), 0
        for one in self.open:
            # A design's batches are merged in order, so a task that follows others waits for them.
            if one.future is None or one.killed or not (one.task.leads or one.task.designs[0] not in held_up):
                held_up.add(one.task.designs[0])
            elif size < _COMMIT_BYTES:
                ready.append(one)
                size += self.block.result_bytes(one.task)
        due = size >= _COMMIT_BYTES or time.monotonic() - self.committed_at > _PATIENCE
        if not ready or (len(ready) < min(width, len(self.computing)) and not due):
            return []
        self.committing, own = ready, [one.task for one in ready]
        return [self._call(self.commit, own, own, inputs=[one.future for one in ready])]

    def next_suspect(self) -> Call:
        """Dask blames every task on a dying worker. Only one that runs alone is known to be at fault."""
        held_up = set[int]()
        for task in (one.task for one in self.open):  # Those that follow a suspect are cut again after it.
            self.suspects += [task] * (task.leads or task.designs[0] not in held_up)
            held_up.add(task.designs[0])
        self.open, self.alone = [], True
        return self._in_one_call(self.suspects.pop(0))

    def receive(self, call: Call, future: Any, outcome: Any, executor: Executor) -> None:
        killed = isinstance(outcome, WorkerKilled)
        if not call.commits:
            one = self.computing.pop(call)
            one.future, one.killed = future, killed
        elif not killed:
            self._record(outcome)
        elif self.alone and self.died_alone:
            self._blame(self.committing[0].task, executor)
        else:  # One death alone proves nothing: another block's crash may have left a task running on that worker.
            self.died_alone |= self.alone
            for one in self.committing:
                one.killed = True
            self.committing = []

    def _blame(self, task: Task, executor: Executor) -> None:
        if len(task.designs) > 1 and executor.spare_kills:
            executor.spare_kills -= 1
            self.suspects[:0] = map(task.part, np.array_split(np.arange(len(task.designs)), 2))
            self.open, self.committing = [], []
        else:  # Here, not on a worker: there may be none left.
            self._record(self.commit(self.serials, [task], Result(faults={_KILLED: task.todo})))

    def _record(self, report: tasks.Report) -> None:
        self.progress.record(self.work, self.summary, report)
        if report.estimated and report.computing:
            trusted = max(8 * report.estimated / len(self.committing), self.pace.trusted)
            self.pace = Pace(report.computing / report.estimated, trusted)
        stored = set(self.committing)
        self.open, self.committing, self.alone = [one for one in self.open if one not in stored], [], False
        self.summary, self.serials, self.committed_at = report.summary, report.serials, time.monotonic()
        self.backlog.renew(report.lacking, {design for one in self.open for design in one.task.designs.tolist()})
