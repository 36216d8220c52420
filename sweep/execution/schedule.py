"""Feeds a plan to an executor, the most expensive blocks first, and about two tasks for each worker at a time."""

import math
import queue
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sweep.execution import tasks
from sweep.execution.blocks import TASK_SECONDS
from sweep.execution.executor import Call, Executor
from sweep.execution.pipeline import Pace, Pipeline
from sweep.execution.plan import Group
from sweep.execution.progress import Callback, Progress
from sweep.model.errors import listing

_TASKS_A_SECOND = 100  # What a run asks of a scheduler. With more workers than that can feed, tasks get longer.


def _task_seconds(slots: int, elapsed: float) -> tuple[float, float]:
    """How short a task may get so that the work goes round, and how long it should be otherwise."""
    # Tasks lengthen as the run goes on: a kill loses little of it, and commits take little of it.
    aim, fed = min(max(elapsed / 8, 0.5), TASK_SECONDS), slots / _TASKS_A_SECOND
    return max(0.1, fed / 4), max(aim, fed)


class _Schedule:
    def __init__(self, store: tasks.Store, executor: Executor, progress: Progress) -> None:
        self.store, self.executor, self.progress = store, executor, progress
        self.slots = 1
        self.unstarted = deque(progress.plan.work)
        self.waiting: dict[Pipeline, None] = {}  # Those that may have more to submit, in order.
        self.suspected: dict[Pipeline, None] = {}
        self.paces: dict[Group, Pace] = {}
        self.owners: dict[Call, Pipeline] = {}  # Of every call that has not been collected.
        self.running: dict[Any, Call] = {}
        self.finished: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def fill(self) -> None:
        self.progress.workers = self.executor.slots()
        self.slots = slots = max(self.progress.workers, self.executor.expected, 1)
        shortest, aim = _task_seconds(slots, time.monotonic() - self.progress.started)
        left, calls = self.progress.seconds_left, list[Call]()

        def add(pipeline: Pipeline, own: list[Call]) -> None:
            calls.extend(own)
            self.owners |= dict.fromkeys(own, pipeline)

        def width(pipeline: Pipeline) -> int:
            """A block takes as many workers as its part of the remaining work deserves."""
            return max(1, math.ceil(slots * pipeline.seconds_left / max(left, pipeline.seconds_left, 1e-9) - 0.2))

        for pipeline in self.waiting:
            add(pipeline, pipeline.next_commit(width(pipeline)))
        while (self.waiting or self.unstarted) and len(self.owners) < 2 * slots:
            if self.waiting:
                del self.waiting[pipeline := next(iter(self.waiting))]
            else:
                work = self.unstarted.popleft()
                pipeline = Pipeline(self.store, work, self.progress, self.paces.get(work.group))
            add(pipeline, pipeline.next_tasks(width(pipeline), shortest, aim))
        if self.suspected and not self.owners:
            add(pipeline := next(iter(self.suspected)), [pipeline.next_suspect()])
        for future, call in zip(self.executor.submit(calls), calls, strict=True):
            self.running[future] = call
            future.add_done_callback(self.finished.put)

    def collect(self) -> None:
        """Takes in all that has finished, after waiting up to half a second for anything to."""
        finished = {}
        with suppress(queue.Empty):
            future = self.finished.get(timeout=0.5)
            # A scheduler takes many tasks in one graph much more quickly than it takes them one by one.
            time.sleep(min(self.slots // 50 * 0.02, 0.4))
            while True:
                finished[future] = self.running.pop(future)
                future = self.finished.get_nowait()
        for (future, call), outcome in zip(finished.items(), self.executor.outcomes(finished), strict=True):
            pipeline = self.owners.pop(call)
            pipeline.receive(call, future, outcome, self.executor)
            self.waiting[pipeline], self.paces[pipeline.work.group] = None, pipeline.pace
            if pipeline.is_suspected:
                self.suspected[pipeline] = None
            else:
                self.suspected.pop(pipeline, None)


def execute(store: tasks.Store, executor: Executor, progress: Progress, callbacks: Sequence[Callback]) -> None:
    schedule = _Schedule(store, executor, progress)
    try:
        while True:
            schedule.fill()
            for callback in callbacks:
                callback.advanced(progress)
            if not schedule.running:
                return
            schedule.collect()
    except BaseException as error:
        if not isinstance(error, Exception) and schedule.owners:  # It was interrupted.
            methods = [method for call in schedule.owners for method in call.methods]
            labels = dict.fromkeys(method.label for method in sorted(methods, key=lambda method: not method.foreign))
            error.add_note(f"Still running: {listing(list(labels))}.")
        raise
