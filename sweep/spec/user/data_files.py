"""Gives each data file that a user's function reads a checksum of its own.

A function may read a different file for each design, so the files depend on the study, and the fingerprint cannot.
A store keeps the checksums of all the files that its cells have used, and a spec is compared with it file by file.
"""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from sweep.model.errors import InputError
from sweep.model.isolation import Crashed, attempt
from sweep.spec.model import DATA_FILES
from sweep.spec.user import opened
from sweep.spec.user.function import UserFunction


def with_data_files(
    identity: Mapping[str, Any], code: UserFunction, call: Callable[..., object], inputs: Iterable[tuple[Any, ...]]
) -> dict[str, Any]:
    """The identity, with the files that the function reads when `call` is given each of these inputs."""
    files = dict(identity.get(DATA_FILES, {}))
    if code.data_folder:
        with suppress(Crashed):  # That is left to the run, which fails just the cells that crash.
            files |= attempt(code.name, partial(_checksums, code.forget, call, list(inputs), code.data_folder))
    return {**identity, DATA_FILES: dict(sorted(files.items()))} if files else dict(identity)


def _checksums(
    forget: Callable[[], None], call: Callable[..., object], inputs: list[tuple[Any, ...]], folder: Path
) -> dict[str, str]:
    forget()
    with opened.files_read() as read:
        for arguments in inputs:
            with suppress(InputError):
                call(*arguments)
    return {Path(os.path.relpath(path, folder)).as_posix(): opened.digest(path)[:16] for path in read}
