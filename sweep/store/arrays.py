"""The files of Zarr's chunks.

zarr-python does not write them, since it offers no way to flush a file, to skip its own reading of
the chunk, or to write a generation of chunks beside the one that the metadata describe.
"""

import math
from dataclasses import dataclass
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numcodecs import Zstd

from sweep.model.arrays import IntArray
from sweep.store.files import Files
from sweep.store.layout import Key, Layout, Variable

# Digits do not compress, but the NaN of sparse chunks does, and a negative level spends no time on digits.
# The checksum lies in each file, where every reader checks it. TensorStore refuses it in the metadata.
CODEC, COMPRESSOR = Zstd(level=-5, checksum=True), {"id": "zstd", "level": -5}
UNREADABLE = (RuntimeError, ValueError, MemoryError, OverflowError, EOFError, BadZipFile)


class DamagedChunk(OSError):
    pass


def checksum(content: bytes) -> str:
    """That of the decoded bytes, with which a Zstandard frame ends."""
    return bytes(content[-4:]).hex()


def corner(designs: IntArray, shape: tuple[int, ...]) -> Any:
    """Where an array of this shape lies in a whole chunk."""
    return designs, *map(slice, shape[1:])


@dataclass(frozen=True)
class Arrays:
    files: Files
    layout: Layout

    def _shape(self, variable: Variable) -> tuple[int, ...]:
        """With the designs on one axis."""
        lengths, sides = self.layout.lengths(variable.family), len(self.layout.design)
        return math.prod(lengths[:sides]), *lengths[sides:], *self.layout.whole(variable)

    def encode(self, variable: Variable, designs: IntArray, values: np.ndarray) -> bytes:
        """The file of a chunk that has these values at these designs, and is blank elsewhere."""
        if values.shape != (shape := self._shape(variable)):
            values, part = np.full(shape, variable.blank, variable.dtype), values
            values[corner(designs, part.shape)] = part
        return CODEC.encode(np.ascontiguousarray(values, variable.dtype))

    def blank(self, variable: Variable) -> bytes:
        return CODEC.encode(np.full(self._shape(variable), variable.blank, variable.dtype))

    def read(self, variable: Variable, key: Key) -> tuple[np.ndarray, str] | None:
        """A whole chunk, read-only, and its checksum. None if there is no such file."""
        if (content := self.files.read(self.layout.path(variable, key))) is None:
            return None
        try:
            values = np.frombuffer(CODEC.decode(content), variable.dtype).reshape(self._shape(variable))
        except UNREADABLE:
            raise self.damaged(variable, key) from None
        return values, checksum(content)

    def damaged(self, variable: Variable, key: Key) -> DamagedChunk:
        path = f"{self.files.url}/{self.layout.path(variable, key)}"
        return DamagedChunk(f"{path} is damaged or missing. Run the spec again to repair it.")
