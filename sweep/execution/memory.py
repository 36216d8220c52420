"""A run whose chunks stay in memory."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from sweep.execution.plan import Plan
from sweep.execution.progress import Progress
from sweep.execution.schedule import execute
from sweep.execution.threads import Inline, in_process
from sweep.model.errors import InputError
from sweep.model.schema import CELLS
from sweep.spec import Spec
from sweep.store.chunk import Chunk
from sweep.store.layout import STATUS_NAME, Key, Mask
from sweep.store.manifest import Manifest
from sweep.store.records import Depth

MOST_VALUES = 500_000_000


class _MemoryStore:
    token = "memory"

    def __init__(self, manifest: Manifest) -> None:
        self.layout = manifest.layout
        self.chunks: dict[Key, Chunk] = {}

    def check(self) -> None:
        pass

    def load(self, key: Key, wanted: Sequence[Mask] = (), serial: int = 0, depth: Depth = "values") -> Chunk:
        chunk = self.chunks.get(key) or Chunk.empty(key, self.layout, wanted)
        return replace(chunk, private=dict(chunk.private))  # A task may go through those while a commit adds to them.

    def save(self, chunk: Chunk) -> None:
        self.chunks[chunk.key], chunk.serial, chunk.changed = chunk, chunk.serial + 1, False


def evaluate(spec: Spec, manifest: Manifest, family: str | None = None) -> tuple[Progress, dict[str, np.ndarray]]:
    """The finished run, and each variable's values. One family alone is computed on the calling thread."""
    layout, store = manifest.layout, _MemoryStore(manifest)
    variables = [variable for variable in layout.variables.values() if family in (None, variable.family)]
    shapes = {variable.name: [layout.sizes[dim] for dim in variable.dims] for variable in variables}
    if (size := sum(map(math.prod, shapes.values()))) > MOST_VALUES:
        raise InputError(
            f"{size:,} values are past the limit of {MOST_VALUES:,} in memory. "
            "Use sweep.run, which stores them, or pass lazy=True."
        )
    progress = Progress(Plan.make(spec, manifest, store.load, set(), [family] if family else ()))
    with nullcontext(Inline()) if family else in_process(progress.plan.seconds) as executor:
        execute(store, executor, progress, ())
    data = {v.name: np.full(shapes[v.name], v.blank, v.dtype) for v in variables}
    while store.chunks:
        key, chunk = store.chunks.popitem()
        index = dict(zip(layout.named, key.names, strict=True)) | layout.slices(key)
        within = np.unravel_index(chunk.designs, [layout.chunks[axis] for axis in layout.design])
        for name, values in (chunk.values | ({STATUS_NAME: chunk.status()} if key.family == CELLS else {})).items():
            tile = data[name][tuple(index.get(dim, slice(None)) for dim in layout.variables[name].dims)]
            tile[within] = values.reshape(-1, *tile.shape[len(within) :])
    return progress, data
