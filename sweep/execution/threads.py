"""Executors that need no cluster: the calling thread, a second process, a pool of threads, or a `get` of Dask's."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import Any

from sweep.execution.executor import Call, Executor, WorkerKilled
from sweep.model import isolation

LONG = 30.0  # Seconds of processor time beyond which a local cluster repays its start.
SHORT = 5.0  # The same, against a single process.
_GRACE = 2.0  # Seconds for which a run that is stopping waits for its tasks.


def cores() -> int:
    from dask.system import CPU_COUNT

    return CPU_COUNT


def _bound(call: Call) -> Callable[[], Any]:
    return partial(call.function, *call.arguments, *(future.result() for future in call.inputs))


class Inline:
    """Runs each call as it is submitted."""

    expected = spare_kills = 0

    def slots(self) -> int:
        return 1

    def run(self, call: Call) -> Any:
        return _bound(call)()

    def start(self, call: Call, future: Future[Any]) -> None:
        future.set_result(self.run(call))

    def submit(self, calls: Sequence[Call]) -> list[Future[Any]]:
        futures = [Future[Any]() for _ in calls]
        for call, future in zip(calls, futures, strict=True):
            self.start(call, future)
        return futures

    def outcomes(self, finished: Mapping[Any, Call]) -> list[Any]:
        return [future.result() for future in finished]


class Isolated(Inline):
    """Runs each call in the process in which users' methods were tried."""

    spare_kills = 16

    def run(self, call: Call) -> Any:
        try:
            return isolation.call(_bound(call))
        except isolation.Crashed:
            return WorkerKilled()


class _Threads(Inline):
    """Each thread runs one call at a time, or hands it to `get`, which blocks."""

    def __init__(self, workers: int, get: Callable[..., Any] | None) -> None:
        # These threads, unlike those of concurrent.futures, do not keep a process alive if a method hangs.
        self.workers, self.get, self.pool = workers, get, ThreadPool(workers)
        self.pending: set[Future[Any]] = set()

    def slots(self) -> int:
        return self.workers

    def run(self, call: Call) -> Any:
        return self.get({call.name: (_bound(call),)}, call.name) if self.get else super().run(call)

    def start(self, call: Call, future: Future[Any]) -> None:
        def run() -> None:
            try:
                if future.set_running_or_notify_cancel():
                    future.set_result(self.run(call))
            except BaseException as error:
                future.set_exception(error)

        self.pending.add(future)
        future.add_done_callback(self.pending.discard)
        self.pool.apply_async(run)

    def close(self) -> None:
        """A task that outlives the run finds the lock gone, and writes nothing."""
        wait([future for future in list(self.pending) if not future.cancel()], _GRACE)
        self.pool.close()


@contextmanager
def in_process(seconds: float, workers: int | None = None, get: Any = None) -> Iterator[Executor]:
    """An executor for a job of about so many seconds, on threads or else through `get`."""
    if get is None and seconds < 0.05:
        yield Inline()
        return
    import dask.config

    module, pool = getattr(get, "__module__", ""), dask.config.get("pool", None)
    if module == "dask.local":  # The synchronous scheduler, which is for debugging.
        yield Inline()
        return
    workers = workers or dask.config.get("num_workers", None) or cores()
    with ExitStack() as stack:
        if module == "dask.threaded" and not pool:
            get = None
        elif module == "dask.multiprocessing" and not pool:  # Left to itself, it would start processes for each call.
            get = partial(get, pool=stack.enter_context(dask.multiprocessing.get_context().Pool(workers)))
        stack.callback((executor := _Threads(workers, get)).close)
        yield executor
