"""A clock for timing tasks. Compiling happens once, so it says nothing about the tasks to come and is left out."""

import threading
import time

from numba.core import event


class _Compiling(threading.local, event.Listener):
    """The time for which each thread has compiled or loaded kernels, or has waited for another thread to."""

    depth, since, seconds = 0, 0.0, 0.0

    def on_start(self, _started: event.Event) -> None:
        if not self.depth:
            self.since = time.perf_counter()
        self.depth += 1

    def on_end(self, _ended: event.Event) -> None:
        self.depth -= 1
        if not self.depth:
            self.seconds += time.perf_counter() - self.since


_COMPILING = _Compiling()
event.register("numba:compiler_lock", _COMPILING)


def clock() -> float:
    """As `time.perf_counter`, but it stands still while this thread compiles."""
    return time.perf_counter() - _COMPILING.seconds
