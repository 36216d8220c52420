"""Gives a dataset back the dimensions that a selection took away, so that queries have one shape to deal with."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from sweep.analysis.study import DIMENSIONS, SIDES, study
from sweep.model.errors import InputError
from sweep.model.schema import EXCLUDED

_KEPT_BYTES = 50_000_000  # A smaller variable is read from its store once.


def with_only_labels(ds: xr.Dataset) -> xr.Dataset:
    """The dataset with the labels that `squeeze(drop=True)` drops: those of the study's axes that have only one."""
    about = study(ds)
    axes = about.spec | {"method": list(about.methods), "population": list(about.populations)}
    axes |= {side: np.unique(sizes) for side, sizes in zip(SIDES, about.designs.T, strict=True) if len(sizes)}
    lost = {dim: axes[dim][0] for dim in DIMENSIONS if dim not in ds.variables and len(axes.get(dim, ())) == 1}
    if "ratio" in lost:
        lost["ratio"] = float(lost["ratio"])  # JSON holds infinity as text.
    return ds.assign_coords(lost) if lost else ds


def with_dimensions(ds: xr.Dataset) -> xr.Dataset:
    """The dataset with each axis that a selection reduced to one label restored as a dimension."""
    if "level" not in ds.coords:
        raise InputError("this dataset no longer says what its level is. Select the level without drop=True.")
    for dim in DIMENSIONS:
        if dim in ds.coords and not ds[dim].ndim:
            has = [name for name in ds.data_vars if _has_dimension(str(name), dim)]
            label = ds[dim].variable.set_dims(dim)
            ds = ds.drop_vars(dim)
            ds = ds.assign({name: ds[name].expand_dims(dim).variable for name in has}).assign_coords({dim: label})
    return ds.transpose("method", "design", "n1", "n2", "ratio", "level", ..., missing_dims="ignore")


class _OnPlane(BackendArray):
    """A variable along `design`, seen on (n1, n2). The plane can be nearly empty, so it is filled only where read."""

    def __init__(self, variable: xr.Variable, places: Sequence[np.ndarray], blank: float) -> None:
        self.variable, self.places, self.blank = variable.transpose("design", ...), places, blank
        self.shape = (*(at.max() + 1 for at in places), *self.variable.shape[1:])
        self.dtype = np.result_type(variable.dtype, blank)

    def as_variable(self) -> xr.Variable:
        return xr.Variable((*SIDES, *self.variable.dims[1:]), indexing.LazilyIndexedArray(self), self.variable.attrs)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._read)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        picks = [np.arange(size)[part] for size, part in zip(self.shape, key, strict=True)]
        first, second, *others = map(np.atleast_1d, picks)
        rows, columns = (pd.Index(own).get_indexer(at) for own, at in zip((first, second), self.places, strict=True))
        inside = np.flatnonzero((rows >= 0) & (columns >= 0))
        if self.variable.nbytes < _KEPT_BYTES:
            self.variable.load()
        found = np.full([len(part) for part in (first, second, *others)], self.blank, self.dtype)
        found[rows[inside], columns[inside]] = self.variable[inside, *others]
        return found.reshape([len(pick) for pick in picks if pick.ndim])


def on_plane(ds: xr.Dataset) -> xr.Dataset:
    """The same, and with n1 and n2 as dimensions again if `designs` has joined them."""
    if "design" in ds.dims:
        sizes, places = zip(*(np.unique(ds[side], return_inverse=True) for side in SIDES), strict=True)
        variables = {
            name: _OnPlane(array.variable, places, EXCLUDED if name == "status" else np.nan).as_variable()
            for name, array in ds.data_vars.items()
            if "design" in array.dims
        }
        ds = ds.drop_dims("design").assign_coords(dict(zip(SIDES, sizes, strict=True))).assign(variables)
    return with_dimensions(ds.drop_vars("design", errors="ignore"))


def as_selected(result: xr.Dataset, ds: xr.Dataset) -> xr.Dataset:
    """Undoes `with_dimensions` on a result, and gives it the dataset's attributes."""
    result.attrs = ds.attrs
    return result.squeeze([dim for dim in result.dims if dim in ds.coords and dim not in ds.dims])


def _has_dimension(variable: str, dim: str) -> bool:
    return {"effect": variable.startswith("power"), "ratio": not variable.startswith("worst_")}.get(dim, True)
