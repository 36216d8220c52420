"""Carries a store's cells over to the chunks of another layout, by their labels."""

import itertools
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from sweep.spec.contents import Names
from sweep.store.chunk import Chunk
from sweep.store.layout import Key
from sweep.store.manifest import Manifest
from sweep.store.selection import by_tile, groups, positions


class Relabeller:
    def __init__(self, read: Callable[[Key], Chunk], old: Manifest, new: Manifest, spoilt: set[Names]) -> None:
        self.read, self.old, self.new = lru_cache(maxsize=16)(read), old.layout, new
        self.families = {names: old.contents.engines(names) for names in old.contents.pairs() - spoilt}
        self.places = {axis: positions(labels, old.labels[axis]) for axis, labels in new.labels.items()}

    def __call__(self, key: Key) -> Chunk:
        old, layout = self.old, self.new.layout
        chunk = Chunk.empty(key, layout, self.new.wanted(key))
        if key.family not in self.families.get(self.new.names(key), ()):
            return chunk
        names = tuple(int(self.places[axis][at]) for axis, at in zip(layout.named, key.names, strict=True))
        # On each axis, for each old chunk that it meets: that chunk's number, the places here and those there.
        at = np.array([self.places[axis][new] for axis, new in layout.positions(key, chunk.designs).items()])
        rows = np.flatnonzero((at >= 0).all(axis=0))
        meetings = [[(tile, rows[which], flat) for tile, which, flat in by_tile(old, at[:, rows])]]
        dims = layout.families[key.family][0].dims
        for axis in layout.grid:
            places = self.places[axis][layout.slices(key)[axis]] if axis in dims else np.zeros(1, np.int64)
            numbers, there = np.divmod(places, old.chunks[axis])
            meetings.append([((n,), which, there[which]) for n, which in groups(numbers).items() if n >= 0])
        for parts in itertools.product(*meetings):
            tile, (rows, *here), (designs, *theres) = zip(*parts, strict=True)
            source = self.read(Key(key.family, names, sum(tile, ())))
            if (source.made or source.private) and (found := positions(designs, source.designs)).max() >= 0:
                self._copy(source, [found[found >= 0], *theres], chunk, [rows[found >= 0], *here])
        return chunk

    def _copy(self, source: Chunk, there: list[Any], chunk: Chunk, here: list[Any]) -> None:
        numbers = np.array([0, *map(chunk.number, source.makers)])
        for name in source.made.keys() & chunk.layout.variables.keys():
            whole = [
                self.places[d] for d in chunk.layout.variables[name].dims if d not in self.old.named + self.old.tiled
            ]
            into = np.ix_(*here, *(np.flatnonzero(places >= 0) for places in whole))
            out_of = np.ix_(*there, *(places[places >= 0] for places in whole))
            chunk.array(name)[into] = source.values[name][out_of]
            chunk.made[name][into] = numbers[source.made[name][out_of]]
        for name, array in source.private.items():
            chunk.keep(name, array.dtype, array.shape[len(here) :])[np.ix_(*here)] = array[np.ix_(*there)]
        chunk.causes |= source.causes
