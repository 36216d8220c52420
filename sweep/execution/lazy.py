"""A study as Dask arrays. Each chunk is a small study of its own, computed when something needs it."""

import operator
import uuid
import warnings
from dataclasses import dataclass, replace
from typing import Any

import dask.array as da
import numpy as np

from sweep.execution import memory
from sweep.execution.plan import Plan
from sweep.model.errors import FailedCellsWarning
from sweep.spec import Spec
from sweep.store.layout import choose_chunks
from sweep.store.manifest import Manifest

_CHUNK_SECONDS = 0.1
_FEWEST = 32  # Cells in a chunk. Those of one design share most of their work.


@dataclass(frozen=True, eq=False)
class _Part:
    spec: Spec
    manifest: Manifest
    family: str
    lengths: dict[str, int]  # Of a chunk.

    def __call__(self, block_id: Any = None) -> dict[str, np.ndarray]:
        request, layout = self.spec.request, self.manifest.layout
        axes = {axis: labels[:1] for axis, labels in request.axes.items()}
        for (dim, length), number in zip(self.lengths.items(), block_id, strict=True):
            axes[dim] = request.axes[dim][number * length : (number + 1) * length]
        first, second = (set(axes[axis]) for axis in layout.design)
        designs = request.designs and [one for one in request.designs if one[0] in first and one[1] in second]
        spec = replace(self.spec, request=replace(request, axes=axes, designs=designs))
        if designs == []:
            lengths = layout.sizes | {axis: len(labels) for axis, labels in axes.items()}
            own = (variable for variable in layout.variables.values() if variable.family == self.family)
            return {v.name: np.full([lengths[dim] for dim in v.dims], v.blank, v.dtype) for v in own}
        manifest = Manifest.of(replace(self.manifest.contents, requests=[spec.request]))
        progress, data = memory.evaluate(spec, manifest, self.family)
        if progress.failures.kinds:
            warnings.warn(f"some cells failed, and are NaN.\n{progress.failures}", FailedCellsWarning, stacklevel=1)
        return data


def arrays(spec: Spec, manifest: Manifest) -> dict[str, Any]:
    """Each variable as a Dask array."""
    layout, token, found = manifest.layout, uuid.uuid4().hex, {}
    plan = Plan(spec, manifest)
    for family, (first, *_) in layout.families.items():
        dims = [dim for dim in first.dims if dim in layout.named + layout.tiled]
        cells = int(np.clip(_CHUNK_SECONDS / plan.seconds_a_cell(family), _FEWEST, 125_000))
        grid = [(layout.sizes[axis] if axis in dims else 1, layout.chunks[axis]) for axis in layout.grid]
        tiled = choose_chunks([layout.sizes[axis] for axis in layout.design], grid, cells, cells, None)
        lengths = dict.fromkeys(layout.named, 1) | dict(zip(layout.tiled, tiled, strict=True))
        # With arrays as inputs, Dask would build the task of every chunk before it drops those that are not needed.
        parts = da.map_blocks(
            _Part(spec, manifest, family, {dim: lengths[dim] for dim in dims}),
            name=f"sweep-{family}-{token}",
            chunks=da.core.normalize_chunks(tuple(map(lengths.get, dims)), tuple(map(layout.sizes.get, dims))),
            meta=np.empty((0,) * len(dims), object),
        )
        for variable in (variable for variable in layout.variables.values() if variable.family == family):
            found[variable.name] = da.blockwise(
                operator.itemgetter(variable.name),
                tuple(variable.dims),
                parts,
                tuple(dims),
                name=f"{variable.name}-{token}",
                new_axes={dim: layout.sizes[dim] for dim in variable.dims if dim not in dims},
                align_arrays=False,
                meta=np.empty((0,) * len(variable.dims), variable.dtype),
            )
    return found
