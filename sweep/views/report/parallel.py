"""Draws figures side by side. Threads would not help, since matplotlib holds the GIL."""

import itertools
import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from sweep.model.processes import follow_parent

Job = Callable[[], Any]


class _Queue:
    """Jobs that forked processes take in turn."""

    inherited: "_Queue"  # Jobs hold data, so a process gets them by being forked, and they are never pickled.

    def __init__(self, jobs: Sequence[Job], taken: Any) -> None:
        self.jobs, self.taken = jobs, taken

    def __iter__(self) -> Iterator[int]:
        while True:
            with self.taken.get_lock():
                index, self.taken.value = self.taken.value, self.taken.value + 1
            if index >= len(self.jobs):
                return
            yield index

    def work(self, *reserved: int) -> dict[int, Any]:
        try:
            return {index: self.jobs[index]() for index in itertools.chain(reserved, self)}
        finally:
            self.taken.value = len(self.jobs)  # After an error or Ctrl-C, the others start no more.


def _start(queue: _Queue) -> None:
    follow_parent()
    _Queue.inherited = queue


def _work() -> dict[int, Any]:
    return _Queue.inherited.work()


def in_parallel(jobs: Sequence[Job], most: int = 2) -> list[Any]:
    """Each job's result. This process does the first job, and shares the rest with up to `most` − 1 forked ones.

    It forks only where that is safe: on Linux, with no other thread to hold a lock. A process that was started
    afresh would spend longer on its imports than on its figures.
    """
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    if not can_fork or (helpers := min(len(os.sched_getaffinity(0)), len(jobs), most) - 1) < 1:
        return [job() for job in jobs]
    context = multiprocessing.get_context("fork")
    queue = _Queue(jobs, context.Value("i", 1))
    with ProcessPoolExecutor(helpers, context, _start, (queue,)) as pool:
        others = [pool.submit(_work) for _ in range(helpers)]
        found = queue.work(0)
        for other in others:
            found |= other.result()
    return [found[index] for index in range(len(jobs))]
