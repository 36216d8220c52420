"""Notices the data files that a user's function reads while it runs."""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from sweep.spec.user.loading import is_users

_OPENED: ContextVar[dict[Path, bool] | None] = ContextVar("opened", default=None)  # Whether each was only read.


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and (opened := _OPENED.get()) is not None and not isinstance(arguments[0], int):
        path = Path(os.fsdecode(arguments[0])).absolute()
        opened[path] = opened.get(path, True) and not arguments[2] & (os.O_WRONLY | os.O_RDWR)


@cache
def _listen() -> None:
    sys.addaudithook(_note)  # A hook cannot be removed, so it is added once, and only when it is needed.


@contextmanager
def files_read() -> Iterator[list[Path]]:
    """After the block, the list holds the user's files that were read in it and not written."""
    _listen()
    read: list[Path] = []
    opened: dict[Path, bool] = {}
    token = _OPENED.set(opened)
    try:
        yield read
    finally:
        _OPENED.reset(token)
    read += [path for path, only_read in opened.items() if only_read and _is_data(path)]


def _is_data(path: Path) -> bool:
    """Code counts by its parsed source instead. The files of /proc have no size."""
    is_code = path.suffix in (".py", ".pyc", ".nbi", ".nbc")
    return is_users(str(path)) and not is_code and path.is_file() and path.stat().st_size > 0


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
