"""Calls a user's function in a second process, so that a crash or a hang in it cannot take the run with it."""

import importlib
import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

import cloudpickle

from sweep.model.processes import follow_parent

Result = TypeVar("Result")


class Crashed(Exception):
    """The user's function ended the interpreter."""


def _unpickled(job: bytes) -> Any:
    return cloudpickle.loads(job)()


def _import(module: str) -> None:
    importlib.import_module(module)


class _Process:
    """It starts when it is first needed, and again after it has ended."""

    def __init__(self) -> None:
        self.pool: ProcessPoolExecutor | None = None
        self.children: set[Any] = set()

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        # A fork would be quicker, but can deadlock if the user's file has started threads.
        self.pool = self.pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), follow_parent)
        others = set(multiprocessing.active_children())
        try:
            return self.pool.submit(_unpickled, cloudpickle.dumps(job))
        finally:
            self.children |= set(multiprocessing.active_children()) - others

    def run(self, job: Callable[[], Result]) -> Result:
        try:
            return self.submit(job).result()
        except BrokenProcessPool:
            self.end()
            raise Crashed from None

    def end(self) -> None:
        while self.children:
            self.children.pop().kill()
        if self.pool:
            self.pool.shutdown()
        self.pool = None


_PROCESS: ContextVar[_Process | None] = ContextVar("process", default=None)


@contextmanager
def isolated(preload: str | None = None) -> Iterator[None]:
    """Within the block, `call` and `attempt` use a second process. Given a module, it starts at once and imports it."""
    token = _PROCESS.set(process := _Process())
    try:
        if preload:
            process.submit(partial(_import, preload))
        yield
    finally:
        _PROCESS.reset(token)
        process.end()


def release() -> None:
    """Ends the second process, until it is needed again."""
    if process := _PROCESS.get():
        process.end()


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
