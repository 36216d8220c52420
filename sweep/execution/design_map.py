"""The live page's map of a study's designs. Neighbouring designs share a patch, so that it stays small."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from sweep.model.arrays import IntArray
from sweep.spec.model import Request

_SIDE = 50  # The most patches along a side.


class DesignMap:
    def __init__(self, request: Request, axes: Sequence[str]) -> None:
        self.request, self.sides = request, {axis: np.array(request.axes[axis]) for axis in axes}

    def _bins(self, sizes: Any) -> list[IntArray]:
        pairs = zip(self.sides.values(), sizes, strict=True)
        return [np.searchsorted(side, own) * min(len(side), _SIDE) // len(side) for side, own in pairs]

    def patches(self, sizes: IntArray) -> IntArray:
        """The number of each design's patch. `sizes` has a row for each design axis."""
        rows, columns = self._bins(sizes)
        return rows * _SIDE + columns

    def _plane(self, counts: Counter[int]) -> np.ndarray:
        flat = np.zeros(_SIDE**2)
        flat[list(counts)] = list(counts.values())
        return flat.reshape(_SIDE, _SIDE)[tuple(slice(len(side)) for side in self.sides.values())]

    @cached_property
    def _cells(self) -> np.ndarray:
        """In each patch, masked where there are none."""
        if self.request.designs is None:
            designs = np.outer(*map(np.bincount, self._bins(self.sides.values())))
        else:
            designs = self._plane(Counter(self.patches(np.array(self.request.designs).T).tolist()))
        return np.ma.masked_equal(designs, 0) * (self.request.cells // self.request.design_count)

    def snapshot(self, **counts: Counter[int]) -> dict[str, Any]:
        """The axes, and each count of cells by patch as a fraction. It is None where there is no design."""
        found = {name: (self._plane(own) / self._cells).tolist() for name, own in counts.items()}
        for (axis, side), bins in zip(self.sides.items(), self._bins(self.sides.values()), strict=True):
            found[axis] = side[[0, -1]].tolist()
            found[f"{axis}_ticks"] = side[np.unique(bins, return_index=True)[1]].tolist()
        return found
