"""The executor for a distributed client."""

import pickle
import time
import uuid
import weakref
import zlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from functools import lru_cache
from typing import Any

import cloudpickle
from distributed import Client, Future, KilledWorker

from sweep.execution.executor import Call, WorkerKilled
from sweep.execution.tasks import Store
from sweep.model.errors import RunError
from sweep.model.version import __version__, source_digest

_LOST = "lost the scheduler. What was finished is stored; run the same command to go on."


def _packed(thing: Any) -> bytes:
    return zlib.compress(cloudpickle.dumps(thing), 1)


def unpacked(packed: bytes) -> Any:
    return pickle.loads(zlib.decompress(packed))


unpacked_function = lru_cache(maxsize=16)(unpacked)  # A worker gets many tasks of one block.


def _entry() -> Callable[..., Any]:
    """The function that every task starts in. It is nested, so it is pickled by value, and can speak
    on a worker where this package is missing or different. Dask's own check only warns, and not about us.
    """
    expected = f"{__version__} (source {source_digest()})"

    def enter(function: bytes, arguments: bytes, *results: Any) -> Any:
        import socket

        try:
            import sweep
            from sweep.model.version import source_digest

            found = f"bf-sweep {sweep.__version__} (source {source_digest()})"
        except ImportError:
            found = "no usable bf-sweep"
        if found != f"bf-sweep {expected}":
            raise RuntimeError(
                f"a worker on {socket.gethostname()} has {found}, but this run uses version {expected}. "
                "Install the same version on every worker, and restart them."
            )
        from sweep.execution import remote

        return remote.unpacked_function(function)(*remote.unpacked(arguments), *results)

    return enter


def _failure(future: Future) -> Any:
    try:
        return future.result()
    except KilledWorker:
        return WorkerKilled()
    except CancelledError as error:
        raise RunError(_LOST) from error
    except RuntimeError as error:
        raise RunError(str(error)) from error


class Remote:
    """`expected` is how many threads may yet join; `tend` is called now and then to replace lost ones."""

    def __init__(
        self, client: Client, expected: int = 0, tend: Callable[[], None] = lambda: None, spare_kills: int = 0
    ) -> None:
        self.spare_kills = spare_kills
        self.client, self.expected, self.tend = client, expected, tend
        self.enter, self.submissions = _entry(), 0
        self.threads, self.asked = 0, -1.0
        self.functions = weakref.WeakKeyDictionary[Any, bytes]()
        self.futures = weakref.WeakSet[Future]()  # Dask frees a result once the run has let go of its future.

    def check(self, store: Store) -> None:
        """Fails at once if a worker that is already there could not do its tasks."""
        answers = self.client.run(self.enter, _packed(store.check), _packed(()), on_error="return")
        for answer in answers.values():
            if isinstance(answer, RuntimeError):
                raise RunError(str(answer))

    def slots(self) -> int:
        if self.client.status != "running":
            raise RunError(_LOST)
        if time.monotonic() - self.asked > 1:
            try:
                self.threads, self.asked = sum(self.client.nthreads(callback_timeout=30).values()), time.monotonic()
            except (OSError, AttributeError) as error:  # A client that has lost its scheduler sets it to None.
                raise RunError(_LOST) from error
            self.tend()
        return self.threads

    def _arguments(self, call: Call) -> tuple[bytes, bytes]:
        if call.function not in self.functions:
            self.functions[call.function] = _packed(call.function)
        return self.functions[call.function], _packed(call.arguments)

    def submit(self, calls: Sequence[Call]) -> list[Future]:
        self.submissions += 1
        keys, futures = {call: f"{call.name}-0{uuid.uuid4().hex}" for call in calls}, dict[Call, Future]()
        # Tasks run in the order of their submission. A commit goes first, since it holds up its block.
        for is_commit, priority in ((True, 0), (False, -self.submissions)):
            if own := [call for call in calls if bool(call.inputs) == is_commit]:
                graph = {keys[call]: (self.enter, *self._arguments(call), *call.inputs) for call in own}
                try:
                    found = self.client.get(graph, list(graph), sync=False, priority=priority)
                except Exception as error:
                    raise RunError(_LOST) from error
                futures |= zip(own, found, strict=True)
        self.futures.update(futures.values())
        return [futures[call] for call in calls]

    def outcomes(self, finished: Mapping[Future, Call]) -> list[Any]:
        wanted = {future.key: future for future, call in finished.items() if call.commits}
        while any(future.status in ("lost", "pending") for future in wanted.values()):
            self.slots()  # A report has gone with its worker, and making it again may take a new one.
            time.sleep(0.1)
        try:
            reports = self.client.gather(wanted, errors="skip") if wanted else {}  # One request for all of them.
        except (CancelledError, OSError, AttributeError) as error:
            raise RunError(_LOST) from error
        return [_failure(one) if one.status in ("error", "cancelled") else reports.get(one.key) for one in finished]

    def stop(self) -> None:
        """Leaves nothing of this run on a scheduler that outlives it."""
        for future in list(self.futures):
            future.release()
