"""A store, or part of one, as a lazy xarray Dataset.

Arrays look their cells up by label at each read. So a Dataset stays right when the store is extended
under it, although the cells may have moved.
"""

import itertools
import uuid
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from sweep.spec.contents import Contents
from sweep.store import metadata
from sweep.store.files import Files
from sweep.store.layout import STATUS_NAME, Key, Variable
from sweep.store.manifest import CURRENT, Manifest
from sweep.store.opening import chunk_store, require
from sweep.store.selection import groups, positions


class _Stored:
    """A store as it is at one moment, and where a view's labels stand in it."""

    def __init__(self, files: Files, labels: Mapping[str, np.ndarray]) -> None:
        self.stamp, self.manifest = files.stamp(CURRENT), require(files)
        self.store = chunk_store(files, self.manifest)
        self.places = {dim: positions(own, self.manifest.labels[dim]) for dim, own in labels.items()}
        self.records: dict[Key, tuple[object, set[str]]] = {}

    def _recorded(self, key: Key) -> set[str]:
        """The variables that a chunk's record lists. Most chunks lack several, so an unchanged record is read once."""
        stamp, known = self.store.files.stamp(self.store.record_path(key)), self.records.get(key)
        if known is None or known[0] != stamp:
            known = self.records[key] = stamp, set(self.store.load(key, self.manifest.wanted(key), "record").checksums)
        return known[1]

    def _chunk(self, variable: Variable, key: Key) -> np.ndarray | None:
        """None if nothing has been written there. A file that should be there and is not raises."""
        if (found := self.store.read(variable, key)) is None and self.manifest.wanted(key):
            due = variable.name == STATUS_NAME or variable.name in self._recorded(key)
            if due and (found := self.store.read(variable, key)) is None:  # A run may have written it meanwhile.
                raise self.store.damaged(variable, key)
        return found[0] if found else None

    def read(self, name: str, picks: Mapping[str, np.ndarray]) -> np.ndarray:
        """The values on the named, the tiled and its whole axes. One that the variable lacks has length 1."""
        layout = self.manifest.layout
        axes, variable = layout.named + layout.tiled, layout.variables.get(name)
        places = {axis: np.zeros(1, np.int64) for axis in axes} | {
            dim: self.places[dim][at] for dim, at in picks.items()
        }
        if variable is None or any((place < 0).any() for place in places.values()):
            raise FileNotFoundError(
                f"{self.store.files.url} was overwritten, and no longer has these cells. Open it again."
            )
        out = np.full([len(place) for place in places.values()], variable.blank, variable.dtype)
        whole, named = list(places.values())[len(axes) :], len(layout.named)
        meetings = [
            [
                (n, at, places[axis][at] % layout.chunks[axis])
                for n, at in groups(places[axis] // layout.chunks[axis]).items()
            ]
            for axis in axes
        ]
        for parts in itertools.product(*meetings):
            numbers, here, there = zip(*parts, strict=True)
            if (chunk := self._chunk(variable, Key(variable.family, numbers[:named], numbers[named:]))) is not None:
                chunk = chunk.reshape((1,) * named + layout.lengths(variable.family) + layout.whole(variable))
                out[_outer(here)] = chunk[_outer([*there, *whole])]
        return out


def _outer(indexes: Any) -> tuple[Any, ...]:
    """Slices in place of consecutive positions spare a copy."""
    if all(len(index) and (np.diff(index) == 1).all() for index in indexes):
        return tuple(slice(index[0], index[-1] + 1) for index in indexes)
    return np.ix_(*indexes)


class _Source:
    def __init__(self, files: Files, view: Manifest, whole: bool) -> None:
        self.files, self.labels, self.layout = files, view.labels, view.layout
        self.stored = _Stored(files, self.labels)
        # A part of a store shows only the designs that it asked for.
        first, *others = view.contents.requests
        self.listed = np.array(first.designs) @ [2**32, 1] if first.designs and not others else None
        self.whole = self.stored if whole else None  # While the store is like this, it has no other designs.

    def read(self, variable: Variable, picks: dict[str, np.ndarray]) -> np.ndarray:
        """The values on the variable's own dimensions."""
        asked = {axis: np.zeros(1, np.int64) for axis in self.layout.named} | picks
        while True:
            stored, failure = self.stored, None
            try:
                values = stored.read(variable.name, asked)
            except OSError as error:
                failure = error
            if self.files.stamp(CURRENT) == stored.stamp:
                break
            self.stored = _Stored(self.files, self.labels)
        if failure:
            raise failure
        if self.listed is not None and stored is not self.whole:
            first, second = (self.labels[axis][picks[axis]] for axis in self.layout.design)
            unlisted = ~np.isin(first[:, None] * 2**32 + second, self.listed)
            values[(slice(None),) * len(self.layout.named) + (unlisted,)] = variable.blank
        order = list(dict.fromkeys([*self.layout.named, *self.layout.tiled, *variable.dims]))
        values = np.moveaxis(values, [order.index(dim) for dim in variable.dims], range(len(variable.dims)))
        return values.reshape(values.shape[: len(variable.dims)])


class _Array(BackendArray):
    def __init__(self, source: _Source, variable: Variable) -> None:
        self.source, self.variable = source, variable
        self.shape, self.dtype = tuple(len(source.labels[dim]) for dim in variable.dims), np.dtype(variable.dtype)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._read)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        picks = {dim: np.arange(n)[part] for dim, n, part in zip(self.variable.dims, self.shape, key, strict=True)}
        values = self.source.read(self.variable, {dim: np.atleast_1d(pick) for dim, pick in picks.items()})
        return values.reshape([len(pick) for pick in picks.values() if pick.ndim])


def assemble(manifest: Manifest, data: Mapping[str, Any]) -> xr.Dataset:
    """The manifest's Dataset around each variable's array."""
    variables = {
        name: (variable.dims, data[name], dict(variable.attrs)) for name, variable in manifest.variables.items()
    }
    return xr.Dataset(variables, metadata.coordinates(manifest), metadata.dataset_attributes(manifest))


def open_view(files: Files, part: Contents | None = None, *, dask: bool = True) -> xr.Dataset:
    """The whole store, or the part that a spec asks for, with every axis sorted.

    Without `dask`, a selection reads just itself.
    """
    view = Manifest.of(part) if part else require(files)
    view = replace(view, order={axis: sorted(labels) for axis, labels in view.order.items()})
    source = _Source(files, view, whole=not part)
    dataset = assemble(
        view, {name: indexing.LazilyIndexedArray(_Array(source, v)) for name, v in view.variables.items()}
    )
    layout, places = source.stored.manifest.layout, source.stored.places
    chunks = {
        dim: tuple(np.unique(places[dim] // layout.chunks[dim], return_counts=True)[1].tolist())
        for dim in layout.named + layout.tiled
        if dim in dataset.dims
    }
    for variable in dataset.data_vars.values():
        variable.encoding["preferred_chunks"] = {dim: chunks[dim] for dim in variable.dims if dim in chunks}
    dataset.encoding["source"] = files.url
    if not dask:
        return dataset
    # The coordinates stay in memory, so that selecting by them computes nothing.
    return dataset.chunk(chunks, token=uuid.uuid4().hex).assign_coords(dataset.coords)
