"""Where the cells that a spec asks for lie in a store's chunks."""

import itertools
from collections.abc import Iterator, Mapping
from functools import reduce

import numpy as np

from sweep.model.arrays import IntArray
from sweep.spec.contents import Names
from sweep.spec.model import Request
from sweep.store.layout import Key, Layout, Mask

Tile = tuple[int, ...]


def positions(labels: np.ndarray, among: np.ndarray) -> IntArray:
    """Where each label stands in `among`, or −1."""
    if not len(among):
        return np.full(len(labels), -1)
    order = np.argsort(among, kind="stable")
    found = order[np.searchsorted(among, labels, sorter=order).clip(max=len(among) - 1)]
    return np.where(among[found] == labels, found, -1)


def groups(numbers: IntArray) -> dict[int, IntArray]:
    """The indexes at which each number stands."""
    order = np.argsort(numbers, kind="stable")
    distinct, starts = np.unique(numbers[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts[1:]), strict=False))


def by_tile(layout: Layout, at: IntArray) -> Iterator[tuple[Tile, IntArray, IntArray]]:
    """For designs at these positions on each design axis: each tile, which of them it holds, and where in it."""
    sides = [layout.chunks[axis] for axis in layout.design]
    tiles, within = np.divmod(at, np.array(sides)[:, None])
    flat = np.ravel_multi_index(tuple(within), sides)
    for which in groups(np.ravel_multi_index(tuple(tiles), [layout.count(axis) for axis in layout.design])).values():
        yield tuple(tiles[:, which[0]].tolist()), which, flat[which]


class Selection:
    def __init__(self, layout: Layout, labels: Mapping[str, np.ndarray], request: Request) -> None:
        self.layout, self.request = layout, request
        self.places = {axis: positions(np.array(asked), labels[axis]) for axis, asked in request.axes.items()}
        self.chosen = {axis: np.bincount(at, minlength=len(labels[axis])) > 0 for axis, at in self.places.items()}
        self.sides = [layout.chunks[axis] for axis in layout.design]
        self.listed: dict[Tile, IntArray] | None = None  # Each tile's designs, if the request lists them.
        if request.designs is not None:
            sizes = np.array(request.designs).T
            at = np.array([positions(sizes[k], labels[axis]) for k, axis in enumerate(layout.design)])
            self.listed = {tile: np.sort(flat) for tile, _, flat in by_tile(layout, at)}
        self._tiles: dict[str, tuple[list[Tile], IntArray]] = {}

    def names(self) -> dict[Names, tuple[int, ...]]:
        """Each combination of labels on the named axes, with its positions."""
        labels = itertools.product(*(self.request.axes[axis] for axis in self.layout.named))
        places = itertools.product(*(self.places[axis].tolist() for axis in self.layout.named))
        return dict(zip(labels, places, strict=True))

    def tiles(self, family: str) -> tuple[list[Tile], IntArray]:
        """The tiles that hold cells of the request, and how many each holds."""
        if family in self._tiles:
            return self._tiles[family]
        layout, dims = self.layout, self.layout.families[family][0].dims
        numbers, counts = [], []
        for axis in layout.tiled if self.listed is None else layout.grid:
            found = np.unique(self.places[axis] // layout.chunks[axis] if axis in dims else [0], return_counts=True)
            numbers.append(found[0].tolist())
            counts.append(found[1])
        tiles = list(itertools.product(*numbers))
        if self.listed is not None:
            tiles = [first + rest for first in self.listed for rest in tiles]
            counts.insert(0, np.array([len(designs) for designs in self.listed.values()]))
        return self._tiles.setdefault(family, (tiles, reduce(np.multiply.outer, counts).ravel()))

    def mask(self, key: Key) -> Mask | None:
        layout, dims = self.layout, self.layout.families[key.family][0].dims
        if not all(self.chosen[axis][position] for axis, position in zip(layout.named, key.names, strict=True)):
            return None
        chosen = {a: self.chosen[a][part] if a in dims else np.ones(1, bool) for a, part in layout.slices(key).items()}
        if self.listed is None:
            designs = np.ravel_multi_index(np.ix_(*(chosen[axis] for axis in layout.design)), self.sides).ravel()
        else:
            designs = self.listed.get(key.tile[: len(self.sides)], np.empty(0, np.int64))
        mask = Mask(designs, reduce(np.logical_and.outer, [chosen[axis] for axis in layout.grid]))
        return mask if mask.count else None
