"""Loads and saves chunks: their Zarr files first, then the record that vouches for them."""

import io
import json
import threading
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from sweep.model.schema import CELLS, DONE, EXCLUDED
from sweep.store.arrays import CODEC, UNREADABLE, Arrays, DamagedChunk, checksum, corner
from sweep.store.chunk import CAUSE, SHOWN, Chunk
from sweep.store.layout import STATUS_NAME, Key, Mask, Variable

# "record" reads no Zarr file, "values" those that the record has no copy of, and "check" all.
Depth = Literal["record", "values", "check"]
_FILL = {"values": np.nan, "made": 0, "private": 0}
_PARSING = threading.Lock()


def records_folder(generation: int) -> str:
    return f"_sweep/generation-{generation}"


@dataclass(frozen=True)
class ChunkStore(Arrays):
    durable: bool = False

    @property
    def folder(self) -> str:
        return records_folder(self.layout.generation)

    def record_path(self, key: Key) -> str:
        return f"{self.folder}/{key}"

    def recorded(self) -> set[str]:
        """The keys, as text, of the chunks that have a record."""
        return set(self.files.names(self.folder))

    def save(self, chunk: Chunk) -> None:
        """Writes the files that differ. A crash at any point leaves the last record true."""
        contents = {
            name: self.encode(self.layout.variables[name], chunk.designs, values)
            for name, values in chunk.values.items()
        }
        checksums = {name: checksum(content) for name, content in contents.items()}
        record, status = self.record_path(chunk.key), self.layout.variables[STATUS_NAME]
        if rewrites := chunk.serial > 0:  # Until the record follows, either version of a file is sound.
            either = {name: [own, chunk.checksums.get(name)] for name, own in checksums.items()}
            self.files.write(f"{record}.next", json.dumps(either).encode(), self.durable)

        def write(name: str) -> None:
            self.files.write(self.layout.path(self.layout.variables[name], chunk.key), contents[name], self.durable)

        self.files.together(write, (name for name in contents if checksums[name] != chunk.checksums.get(name)))
        if contents or chunk.private or rewrites:
            chunk.serial, chunk.checksums = chunk.serial + 1, checksums
            self.files.write(record, _pack(chunk), self.durable)
        if chunk.key.family == CELLS:
            content = self.encode(status, chunk.designs, chunk.status())
            self.files.write(self.layout.path(status, chunk.key), content, self.durable)
        if rewrites:
            self.files.remove(f"{record}.next")
        chunk.damaged = chunk.changed = False

    def load(self, key: Key, wanted: Sequence[Mask], depth: Depth = "values", recorded: bool = True) -> Chunk:
        """The chunk, without the values that its record does not vouch for."""
        chunk = Chunk.empty(key, self.layout, wanted)
        if recorded and (content := self.files.read(self.record_path(key))) is not None:
            try:
                chunk = self._unpack(chunk, CODEC.decode(content))
            except UNREADABLE:
                chunk.damaged = chunk.changed = True
        if depth != "record":
            self._read_values(chunk, depth)
        if depth == "check" and key.family == CELLS:
            self._check_status(chunk)
        return chunk

    def _unpack(self, empty: Chunk, content: bytes) -> Chunk:
        notes, arrays = read_archive(content)
        chunk = Chunk.empty(empty.key, self.layout, empty.wanted, [designs := arrays.pop("designs")])
        chunk.serial, chunk.makers, chunk.checksums = notes["serial"], notes["makers"], notes["checksums"]
        chunk.causes = {int(code): (text, token) for code, (text, token) in notes["causes"].items()}
        for path, array in arrays.items():
            kind, _, name = path.partition(".")
            if kind != "private" and name not in self.layout.variables:  # It is from a change that was cut short.
                continue
            if not array.ndim:
                shape = (len(designs), *chunk.shape[1:], *self.layout.whole(self.layout.variables[name]))
                array = np.full(shape, array)
            if len(designs) < len(chunk.designs):
                array, part = np.full((len(chunk.designs), *array.shape[1:]), _FILL[kind], array.dtype), array
                array[chunk.rows(designs)] = part
            getattr(chunk, kind)[name] = array
        return chunk

    def _read_values(self, chunk: Chunk, depth: Depth) -> None:
        names = [name for name in chunk.made if depth == "check" or name not in chunk.values]
        parts = self.files.together(lambda name: self.part(self.layout.variables[name], chunk), names)
        for name, (values, found) in zip(names, parts, strict=True):
            if found != chunk.checksums[name]:
                chunk.checksums[name], chunk.changed = found, True
                if not found or found not in self._next(chunk).get(name, ()):
                    chunk.damaged, values = True, None
            if name in chunk.values:
                continue
            if values is None:
                chunk.values[name] = np.full(chunk.made[name].shape, np.nan, self.layout.variables[name].dtype)
                chunk.made[name][...] = 0
            else:
                chunk.values[name] = values if chunk.made[name].all() else np.where(chunk.made[name], values, np.nan)

    def part(self, variable: Variable, chunk: Chunk) -> tuple[np.ndarray | None, str]:
        """What a variable's file has at the chunk's cells, and its checksum. None and "" if it cannot be read."""
        with suppress(DamagedChunk):
            if found := self.read(variable, chunk.key):
                return found[0][corner(chunk.designs, chunk.shape)], found[1]
        return None, ""

    def _next(self, chunk: Chunk) -> dict[str, list[str]]:
        """The checksums that a save which is under way, or was cut short, allows."""
        with suppress(ValueError):
            return json.loads(self.files.read(f"{self.record_path(chunk.key)}.next") or b"{}")
        return {}

    def _check_status(self, chunk: Chunk) -> None:
        """The status is written last, so it may lag behind the record. It may not run ahead of it."""
        found, right = self.part(self.layout.variables[STATUS_NAME], chunk)[0], chunk.status()
        if found is None or (found != right).any():
            chunk.changed = True
            chunk.damaged |= found is None or (
                bool(((found != right) & np.isin(found, (EXCLUDED, DONE))).any()) and not self._next(chunk)
            )


@lru_cache(maxsize=1024)
def _header(start: bytes) -> tuple[tuple[int, ...], bool, np.dtype]:
    """np.load parses each header anew, which takes most of its time and on Python 3.11 can fail among threads."""
    with _PARSING:
        np.lib.format.read_magic(file := io.BytesIO(start))
        return np.lib.format.read_array_header_1_0(file)


def _array(npy: bytes) -> np.ndarray:
    """NumPy makes no Python objects from a buffer, so this never unpickles."""
    shape, fortran, dtype = _header(start := npy[: 10 + int.from_bytes(npy[8:10], "little")])
    return np.frombuffer(npy, dtype, offset=len(start)).reshape(shape, order="F" if fortran else "C").copy()


def read_archive(content: bytes) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """A record's notes and arrays."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        arrays = {name.removesuffix(".npy"): _array(archive.read(name)) for name in archive.namelist()}
    return json.loads(arrays.pop("notes").tobytes()), arrays


def _pack(chunk: Chunk) -> bytes:
    causes = {code: cause for code, cause in chunk.causes.items() if (chunk.keep(CAUSE) == code).any()}
    notes = {"serial": chunk.serial, "makers": chunk.makers, "checksums": chunk.checksums, "causes": causes}
    arrays: dict[str, Any] = {f"private.{name}": array for name, array in chunk.private.items()}
    arrays |= {f"made.{name}": made.flat[0] if made.min() == made.max() else made for name, made in chunk.made.items()}
    if SHOWN in chunk.private:  # Simulated values change together as replicates are added, so one file holds them.
        arrays |= {f"values.{name}": values for name, values in chunk.values.items()}
    text = np.frombuffer(json.dumps(notes).encode(), np.uint8)
    np.savez(record := io.BytesIO(), notes=text, designs=chunk.designs, **arrays)
    return CODEC.encode(record.getbuffer())
