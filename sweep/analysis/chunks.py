"""Goes through a dataset a chunk of designs at a time, so that memory is bounded and empty space costs nothing."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from sweep.analysis.study import SIDES, labels, study
from sweep.model.schema import EXCLUDED

_BYTES = 40_000_000
Places = tuple[np.ndarray, np.ndarray]  # Positions on n1 and on n2.


def asked_places(ds: xr.Dataset) -> Places:
    """Where the designs that were asked for lie."""
    if not len(pairs := study(ds).designs):
        rows, columns = np.indices([ds[side].size for side in SIDES]).reshape(2, -1)
        return rows, columns
    rows, columns = (pd.Index(labels(ds, side)).get_indexer(pairs[:, k]) for k, side in enumerate(SIDES))
    return rows[found := (rows >= 0) & (columns >= 0)], columns[found]


def by_chunk(ds: xr.Dataset, variables: Sequence[str]) -> Iterator[tuple[Places, xr.Dataset]]:
    """The study's designs, some at a time: their places, and those of the variables that the dataset has.

    A chunk is loaded, and has the dimension `design` in place of n1 and n2.
    """
    ds = ds[[name for name in dict.fromkeys([*variables, "status"]) if name in ds]]
    room = _BYTES / (ds.nbytes / ds.sizes["n1"] / ds.sizes["n2"])  # In designs.
    gathered: list[tuple[Places, dict[str, xr.Variable]]] = []
    for rows, columns in _tiles(ds, room):
        tile = ds.isel(n1=rows, n2=columns)
        tile = tile.compute() if room > 1 / 8 else tile.chunk(level=1)
        if not len(asked := _asked(tile)):
            continue
        if gathered and sum(len(at[0]) for at, _ in gathered) + len(asked) > room:
            yield _joined(ds, gathered)
            gathered = []
        places = rows[asked // len(columns)], columns[asked % len(columns)]
        gathered.append((places, {str(name): _by_design(tile.variables[name], asked) for name in tile.data_vars}))
    if gathered:
        yield _joined(ds, gathered)


def _tiles(ds: xr.Dataset, room: float) -> Iterable[tuple[np.ndarray, ...]]:
    """The rows and columns of each rectangle that is read at once."""
    sizes = [ds.sizes[side] for side in SIDES]
    # Whole chunks of the store are taken where one fits, so that none is read twice.
    chunks = next(iter(ds.data_vars.values())).encoding.get("preferred_chunks", {})
    steps = [min(int(np.max(chunks.get(side, 1))), size) for side, size in zip(SIDES, sizes, strict=True)]
    steps = steps if math.prod(steps) <= 8 * room else [1, 1]
    if room < math.prod(sizes) > 10 * len(study(ds).designs) > 0:
        return _occupied(asked_places(ds), [max(step, 32) if room > 1000 else step for step in steps])
    steps[1] = min(sizes[1], steps[1] * max(1, int(room / math.prod(steps))))
    steps[0] *= max(1, int(room / math.prod(steps)))
    return itertools.product(*(np.array_split(np.arange(n), range(k, n, k)) for n, k in zip(sizes, steps, strict=True)))


def _occupied(places: Places, steps: list[int]) -> Iterator[Places]:
    """The same for a large plane that has few designs."""
    designs = pd.DataFrame(dict(zip(SIDES, places, strict=True)))
    for _, own in designs.groupby([places[0] // steps[0], places[1] // steps[1]]):
        yield np.unique(own["n1"]), np.unique(own["n2"])


def _asked(tile: xr.Dataset) -> np.ndarray:
    """The places, counted row by row, of the designs that are not excluded."""
    if "status" not in tile:
        return np.arange(tile.sizes["n1"] * tile.sizes["n2"])
    asked = tile.variables["status"] != EXCLUDED
    return np.flatnonzero(asked.any([dim for dim in asked.dims if dim not in SIDES]).transpose(*SIDES).values)


def _by_design(variable: xr.Variable, places: np.ndarray) -> xr.Variable:
    variable = variable.transpose("method", *SIDES, ...)
    flat = variable.data.reshape(variable.shape[0], -1, *variable.shape[3:])
    kept = flat if flat.shape[1] == len(places) else flat[:, places]
    return xr.Variable(("method", "design", *variable.dims[3:]), kept)


def _joined(ds: xr.Dataset, tiles: Sequence[tuple[Places, dict[str, xr.Variable]]]) -> tuple[Places, xr.Dataset]:
    (rows, columns), variables = tiles[0]
    if len(tiles) > 1:
        rows, columns = (np.concatenate([places[k] for places, _ in tiles]) for k in (0, 1))
        variables = {name: xr.Variable.concat([own[name] for _, own in tiles], "design") for name in variables}
    sizes = {side: ("design", ds[side].to_numpy()[at]) for side, at in zip(SIDES, (rows, columns), strict=True)}
    return (rows, columns), ds.drop_dims(SIDES).assign(variables | sizes).set_coords(SIDES)
