"""Reads a store of format version 1 as if it were of today's. A run rewrites it from what this reads."""

import json
import math
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from sweep.model.definitions import target_name
from sweep.model.schema import CELLS
from sweep.model.settings import Settings
from sweep.problems import PROBLEMS
from sweep.spec.contents import Contents
from sweep.store.arrays import CODEC, UNREADABLE
from sweep.store.chunk import CAUSE, SHOWN, Chunk
from sweep.store.files import Files
from sweep.store.layout import Key, Mask
from sweep.store.manifest import Manifest, variables
from sweep.store.records import ChunkStore, Depth, read_archive

FOLDERS = ("_sweep/records-0", "_sweep/records-1")
_VARIABLES = (
    *("coverage", "tail", "length", "power", "coverage_se", "length_se", "power_se", "tail_lower", "tail_upper"),
    *("length_median", "failures", "replicates", "worst_coverage", "worst_ratio", "worst_length", "status"),
)


def read_manifest(content: dict[str, Any]) -> Manifest:
    # A fingerprint of bytecode cannot be compared with today's, so those methods' cells count as an old revision.
    methods = {m: one | ({"fingerprint": None} if "python" in one else {}) for m, one in content["methods"].items()}
    usual = PROBLEMS[content["problem"]].target
    targets = {
        m: {"target": target_name(one["trim"] if one.get("use") == "yuen" else 0, usual)} for m, one in methods.items()
    }
    contents = Contents.from_json(
        {key: content[key] for key in ("problem", "populations", "requests", "effects", "by_population", "worst_case")}
        | {
            "settings": Settings(tuple(content["future"])).resolved(),
            "simulation": {"seed": content["seed"]},
            "methods": methods,
            "coordinates": {"method": targets},
            "modes": content["engines"],
            "versions": content["versions"],
        }
    )
    return Manifest(
        contents,
        {axis: contents.labels[axis] for axis in ("method", "population")},
        dict(zip(("n1", "n2", "ratio", "level"), content["chunks"], strict=True)),
        {name: variable for name, variable in variables(contents).items() if name in _VARIABLES},
        content["generation"],
        "./"[content["generation"] % 2],
        format_version=1,
    )


@dataclass(frozen=True)
class Version1(ChunkStore):
    manifest: Manifest = field(kw_only=True)

    @property
    def folder(self) -> str:
        return FOLDERS[self.layout.generation % 2]

    def recorded(self) -> set[str]:
        parts = (name.split(".") for name in super().recorded())
        return {".".join([family, method, population, *tile]) for family, method, *tile, population in parts}

    def record_path(self, key: Key) -> str:
        return f"{self.folder}/" + ".".join(map(str, (key.family, key.names[0], *key.tile, key.names[1])))

    def load(self, key: Key, wanted: Sequence[Mask], depth: Depth = "values", recorded: bool = True) -> Chunk:
        chunk = Chunk.empty(key, self.layout, wanted)
        if recorded and (content := self.files.read(self.record_path(key))) is not None:
            chunk.damaged = True
            with suppress(*UNREADABLE):
                self._fill(chunk, *read_archive(CODEC.decode(content)))
        if depth == "check" and key.family == CELLS:
            self._check_status(chunk)
        return chunk

    def _fill(self, chunk: Chunk, notes: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        """Its arrays cover the whole tile. A checksum is the CRC-32 of the values that are held."""
        shape = tuple(part.stop - part.start for part in self.layout.slices(chunk.key).values())
        sides = self.layout.lengths(chunk.key.family)[:2]
        rows = np.unravel_index(chunk.designs, sides)
        foreign = "python" in self.manifest.contents.methods[self.manifest.names(chunk.key)[0]]
        chunk.makers = [{"revision": [1, 0 if foreign else 1], "versions": self.manifest.contents.versions}]
        chunk.damaged, simulated = False, "shown" in arrays
        for variable in self.layout.families[chunk.key.family]:
            name, full, values = variable.name, shape + self.layout.whole(variable), None
            if name not in notes["checksums"]:
                continue
            held = np.ones(full, bool)
            if f"held.{name}" in arrays:
                held = np.unpackbits(arrays[f"held.{name}"], count=math.prod(full)).view(bool).reshape(full)
            with suppress(OSError):
                if found := self.read(variable, chunk.key):
                    values = found[0].reshape(*sides, *found[0].shape[1:])[tuple(map(slice, shape))]
            sound = values is not None and zlib.crc32(values[held].data) == notes["checksums"][name]
            chunk.damaged, chunk.checksums[name] = chunk.damaged or not sound, notes["checksums"][name]
            # After a kill, a simulated file may hold newer estimates than its record knows of.
            if values is not None and (sound or simulated):
                chunk.values[name] = np.where(held, values, np.nan)[rows]
                chunk.made[name] = held[rows].astype(np.uint16)
        if simulated:
            chunk.private[SHOWN] = np.nan_to_num(arrays["shown"][..., 0][rows]).astype(np.int64)
        if notes["causes"]:
            chunk.private[CAUSE] = np.nan_to_num(arrays["cause"][rows]).astype(np.int64)
            chunk.causes = {int(code): (text, token) for code, (text, token) in notes["causes"].items()}


def damaged(files: Files, manifest: Manifest) -> list[str]:
    """The axes and metadata that cannot be read, or do not say what the manifest does."""
    used = {dim for variable in manifest.variables.values() for dim in variable.dims}
    checks = {f"{dim}/0": partial(_is_axis, manifest.labels[dim]) for dim in used}
    documents = [f"{name}/{file}" for name in (*used, *manifest.variables) for file in (".zarray", ".zattrs")]
    faulty = []
    for key, check in (checks | dict.fromkeys([".zmetadata", ".zattrs", ".zgroup", *documents], json.loads)).items():
        with suppress(*UNREADABLE):
            if check(files.read(key) or b""):
                continue
        faulty.append(key)
    return faulty


def _is_axis(labels: np.ndarray, content: bytes) -> bool:
    return bytes(CODEC.decode(content)) == labels.tobytes()
