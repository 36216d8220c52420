"""Feeds a plan to an executor, the most expensive blocks first, and about two tasks for each worker at a time."""

import math
import queue
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from sweep.execution import tasks
from sweep.execution.blocks import BLOCK_SECONDS, TASK_SECONDS
from sweep.execution.executor import Call, Executor, WorkerKilled
from sweep.execution.pipeline import Pace, Pipeline
from sweep.execution.plan import Group, Work
from sweep.execution.progress import Callback, Progress
from sweep.model.errors import listing
from sweep.problems.engine import DirectEngine

_TASKS_A_SECOND = 100  # What a run asks of a scheduler. With more workers than that can feed, tasks get longer.


def _task_seconds(workers: int, elapsed: float) -> tuple[float, float]:
    """How short a task may get so that the work goes round, and how long it should be otherwise."""
    # Tasks lengthen as the run goes on: a kill loses little of it, and commits take little of it.
    aim, fed = min(max(elapsed / 8, 0.5), TASK_SECONDS), workers / _TASKS_A_SECOND
    return max(0.1, fed / 4), max(aim, fed)


class _Schedule:
    def __init__(self, store: tasks.Store, executor: Executor, progress: Progress) -> None:
        self.store, self.executor, self.progress = store, executor, progress
        self.unstarted = deque(progress.plan.work)
        self.waiting: dict[Pipeline, None] = {}  # Those that may have more to submit, in order.
        self.suspected: dict[Pipeline, None] = {}  # Those that have tasks to run alone, since a worker died.
        self.paces: dict[Group, Pace] = {}
        self.whole_blocks: dict[Group, Callable[..., Any]] = {}  # One function for each, so that it is pickled once.
        self.owners: dict[Call, Pipeline | list[Work]] = {}  # Of every call that has not been collected.
        self.running: dict[Any, Call] = {}
        self.finished: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def _start(self, work: Work) -> None:
        self.waiting[Pipeline(self.store, work, self.progress, self.paces.get(work.group))] = None

    def _short_blocks(self, seconds: float) -> list[Work]:
        """The next blocks, if several fit in one task. One by one, the run could feed only a few workers."""
        group, blocks = self.unstarted[0].group, list[Work]()
        for work in self.unstarted if isinstance(group.engine, DirectEngine) and not group.foreign else ():
            seconds -= work.seconds * self.progress.pace(work) + BLOCK_SECONDS
            if seconds < 0 or work.stored or work.group is not group:
                break
            blocks.append(work)
        return [self.unstarted.popleft() for _ in blocks] if len(blocks) > 1 else []

    def _in_one_call(self, blocks: list[Work]) -> Call:
        group, plan = blocks[0].group, self.progress.plan
        if group not in self.whole_blocks:
            self.whole_blocks[group] = partial(tasks.whole_blocks, self.store, plan.only(group))
        methods = [plan.spec.methods[method] for method, _ in group.names]
        return Call(group.engine.name, methods, self.whole_blocks[group], (blocks,))

    def fill(self) -> None:
        """Submits the commits that are due, and then tasks until each worker has two."""
        self.progress.workers = self.executor.slots()
        slots = max(self.progress.workers, self.executor.expected, 1)
        shortest, aim = _task_seconds(self.progress.workers, time.monotonic() - self.progress.started)
        left, calls = self.progress.seconds_left, list[Call]()

        def add(owner: Pipeline | list[Work], own: list[Call]) -> None:
            calls.extend(own)
            self.owners |= dict.fromkeys(own, owner)

        def width(pipeline: Pipeline) -> int:
            """A block takes as many workers as its part of the remaining work deserves."""
            return max(1, math.ceil(slots * pipeline.seconds_left / max(left, pipeline.seconds_left, 1e-9) - 0.2))

        for pipeline in self.waiting:
            add(pipeline, pipeline.next_commit(width(pipeline)))
        most = 2 * slots + sum(bool(call.inputs) for call in self.owners)  # Commits are too brief to count.
        while (self.waiting or self.unstarted) and len(self.owners) < most:
            if self.waiting:
                del self.waiting[pipeline := next(iter(self.waiting))]
                add(pipeline, pipeline.next_tasks(width(pipeline), shortest, aim))
            elif blocks := self._short_blocks(min(aim, max(left / slots / 4, shortest))):
                add(blocks, [self._in_one_call(blocks)])
            else:
                self._start(self.unstarted.popleft())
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
            time.sleep(min(self.progress.workers // 50 * 0.02, 0.4))
            while True:
                finished[future] = self.running.pop(future)
                future = self.finished.get_nowait()
        for (future, call), outcome in zip(finished.items(), self.executor.outcomes(finished), strict=True):
            if isinstance(owner := self.owners.pop(call), Pipeline):
                owner.receive(call, future, outcome, self.executor)
                self.waiting[owner], self.paces[owner.work.group] = None, owner.pace
                self.suspected.pop(owner, None)
                if owner.is_suspected:
                    self.suspected[owner] = None
            elif isinstance(outcome, WorkerKilled):  # Each block now answers for itself.
                for work in owner:
                    self._start(work)
            else:
                for work, report in zip(owner, outcome, strict=True):
                    self.progress.record(work, work.summary, report)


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
