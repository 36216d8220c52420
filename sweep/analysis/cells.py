"""A study's cells without the empty space: its designs on one dimension, or one measure as a tidy table."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from sweep.analysis import measures
from sweep.analysis.chunks import asked_places, by_chunk
from sweep.analysis.dimensions import on_plane, with_dimensions
from sweep.analysis.study import DIMENSIONS, SIDES, by_value, labels, statuses
from sweep.model.errors import InputError
from sweep.model.schema import DONE, EXCLUDED, FAILED, PENDING

MOST_CELLS = 2_000_000


def asked_designs(ds: xr.Dataset) -> np.ndarray:
    """The (n1, n2) pairs that were asked for, as rows."""
    return np.column_stack([np.array(labels(ds, side))[at] for side, at in zip(SIDES, asked_places(ds), strict=True)])


def designs(ds: xr.Dataset) -> xr.Dataset:
    """Put the (n1, n2) pairs that were asked for on one dimension, `design`, and leave out all others.

    Returns
    -------
    xarray.Dataset
        The same variables, with `n1` and `n2` as coordinates along `design`. It is lazy if the dataset is.

    Examples
    --------
    >>> import sweep
    >>> ds = sweep.evaluate("welch", designs=[[5, 15], [10, 10], [20, 5]], ratio=1)
    >>> ds["coverage"].size, ds.sweep.designs()["coverage"].size
    (9, 3)
    >>> ds.sweep.designs()["design"].values.tolist()
    [(5, 15), (10, 10), (20, 5)]
    """
    if "design" in ds.dims:
        return ds
    whole = with_dimensions(ds)
    places = {side: xr.Variable("design", at) for side, at in zip(SIDES, asked_places(ds), strict=True)}
    joined = whole.isel(places).transpose("method", "design", ..., missing_dims="ignore")
    return joined.set_index(design=["n1", "n2"]).squeeze(
        [dim for dim in joined.dims if dim not in (*ds.dims, "design")]
    )


def coordinates(ds: xr.Dataset) -> dict[str, str]:
    """What is known of each method or population, such as a crossed option, and which of the two it describes."""
    return {
        str(name): str(array.dims[0])
        for name, array in ds.coords.items()
        if array.dims in (("method",), ("population",)) and name not in ds.dims
    }


def _status(chunk: xr.Dataset, value: xr.Variable) -> xr.Variable:
    status = statuses(chunk)
    if "ratio" in value.dims:  # A cell can have this measure while it waits for another.
        return xr.where((status == PENDING) & value.notnull(), DONE, status)
    unfinished = xr.where((status == FAILED).any("ratio"), FAILED, PENDING)
    return xr.where(value.notnull(), DONE, unfinished).where((status != EXCLUDED).any("ratio"), EXCLUDED)


def _frames(ds: xr.Dataset, name: str) -> Iterator[pd.DataFrame]:
    for _, chunk in by_chunk(ds, [*measures.MEASURES[name].inputs, "status", "coverage"]):
        found = measures.measure(chunk, name)
        variables = {str(key): found.variables[key] for key in found.data_vars}
        variables["status"] = _status(chunk, variables["value"])
        sizes = {dim: found.sizes[dim] for dim in ("method", "design", *DIMENSIONS) if dim in variables["value"].dims}
        arrays = {key: variable.set_dims(sizes).to_numpy() for key, variable in variables.items()}
        places = np.nonzero(arrays["status"] != EXCLUDED)
        at = dict(zip(sizes, places, strict=True))
        at |= dict.fromkeys(SIDES, at["design"])
        columns = {
            dim: pd.Categorical.from_codes(at[dim], labels(ds, dim))
            if dim in ("method", "population")
            else chunk.variables[dim].values[at[dim]]
            for dim in DIMENSIONS
            if dim in at
        }
        yield pd.DataFrame(columns | {key: array[places] for key, array in arrays.items()})


def cells(ds: xr.Dataset, name: str) -> pd.DataFrame:
    """A row for each cell that was asked for: its labels and coordinates, the measure's `value`, `se` and flags,
    and its `status`. Methods and populations are categories, in the order in which to show them.
    """
    ds = on_plane(ds)
    unused = {"n1", "n2", "ratio" * (name == "lowest_coverage"), "effect" * ("power" not in name)}
    count = len(asked_designs(ds)) * math.prod(ds.sizes.get(dim, 1) for dim in DIMENSIONS if dim not in unused)
    if count > MOST_CELLS:
        raise InputError(f"{count:,} cells are past the limit of {MOST_CELLS:,}. Select fewer, or use `sweep export`.")
    frames = list(_frames(ds, name))
    if not sum(map(len, frames)):
        raise InputError("none of these cells is part of the study. Select others.")
    frame = pd.concat(frames, ignore_index=True)
    for coordinate, dim in coordinates(ds).items():
        if coordinate not in frame:
            frame[coordinate] = ds[coordinate].to_numpy()[frame[dim].cat.codes]
    for dim in {"method", "population"} & set(frame):
        if (listed := labels(ds, dim)) == sorted(listed):  # Any other order is one that the user selected.
            frame[dim] = frame[dim].cat.reorder_categories(sorted(listed, key=by_value))
    return frame
