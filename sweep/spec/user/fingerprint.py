"""Identifies what a user's function does, so that cells are not reused after an edit.

Four things count, and each covers gaps in the others: the parsed source of the user's files, the values that the
function's names hold now, its output on fixed inputs, and the data files that it reads meanwhile. Numbers are
rounded, since their last digits differ between machines.
"""

import hashlib
import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

import numpy as np

from sweep.model.arrays import FloatArray
from sweep.model.errors import InputError
from sweep.model.isolation import Crashed, attempt
from sweep.spec.user import opened
from sweep.spec.user.reach import Reach


def fingerprint(
    name: str, reach: Reach, outputs: Iterable[Callable[[], FloatArray]], forget: Callable[[], None]
) -> str:
    """`outputs` call the function on fixed inputs, and `forget` empties its caches."""
    found = []
    for output in outputs:
        try:
            found.append(attempt(name, partial(_observe, output, forget)))
        except Crashed:
            found.append(("none", []))
    described = ascii((reach.description, found))
    return "source:" + hashlib.sha256(described.encode()).hexdigest()[:16]


def _observe(output: Callable[[], FloatArray], forget: Callable[[], None]) -> tuple[str, list[str]]:
    """The checksums of the output, and of the files that it reads each time. A library reads its own only once."""
    results, files = [], []
    for _ in range(2):
        forget()
        # A method need not exist at sizes that the spec does not ask for.
        with opened.files_read() as read, suppress(InputError):
            results.append(np.ravel(output()))
        files.append(set(read))
    return _checksum(*results) if len(results) == 2 else "none", sorted(map(opened.digest, files[0] & files[1]))


def _checksum(first: FloatArray, second: FloatArray) -> str:
    """One sum in place of many values, so that noise has only one rounding to tip."""
    if not np.allclose(first, second, rtol=1e-12, atol=0, equal_nan=True):
        return "random"
    weights = 2 + np.sin(np.arange(1, len(first) + 1))
    return f"{weights @ np.exp(np.arctan(np.nan_to_num(first, nan=-math.pi))):.5e}"
