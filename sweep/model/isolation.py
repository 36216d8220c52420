"""Calls a user's function in a second process, so that a crash or a hang in it cannot take the run with it."""

import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import cloudpickle

from sweep.model.processes import follow_parent

Result = TypeVar("Result")


class Crashed(Exception):
    """The user's function ended the interpreter."""


def _unpickled(job: bytes) -> Any:
    return cloudpickle.loads(job)()


class _Process:
    """It starts when it is first needed, and again after a crash."""

    def __init__(self) -> None:
        self.pool: ProcessPoolExecutor | None = None

    def run(self, job: Callable[[], Result]) -> Result:
        # A fork would be quicker, but can deadlock if the user's file has started threads.
        self.pool = self.pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), follow_parent)
        try:
            return self.pool.submit(_unpickled, cloudpickle.dumps(job)).result()
        except BrokenProcessPool:
            self.pool = None
            raise Crashed from None


_PROCESS: ContextVar[_Process | None] = ContextVar("process", default=None)


@contextmanager
def isolated() -> Iterator[None]:
    """Within the block, `call` and `attempt` use a second process."""
    process, others = _Process(), set(multiprocessing.active_children())
    token = _PROCESS.set(process)
    try:
        yield
    finally:
        _PROCESS.reset(token)
        for child in set(multiprocessing.active_children()) - others:
            child.kill()
        if process.pool:
            process.pool.shutdown()


def call(job: Callable[[], Result]) -> Result:
    return process.run(job) if (process := _PROCESS.get()) else job()


def attempt(name: str, job: Callable[[], Result]) -> Result:
    """The result of `job`, which calls the user's function `name`. An interrupt is told that name."""
    try:
        return call(job)
    except BaseException as error:
        if not isinstance(error, Exception):
            error.add_note(f"Still running: {name}.")
        raise
