"""Gives a dataset back the dimensions that a selection took away, so that queries have one shape to deal with."""

import xarray as xr

from sweep.analysis.study import DIMENSIONS
from sweep.model.schema import EXCLUDED


def with_dimensions(ds: xr.Dataset) -> xr.Dataset:
    """The dataset with each axis that a selection reduced to one label restored as a dimension."""
    for dim in DIMENSIONS:
        if dim in ds.coords and not ds[dim].ndim:
            has = [name for name in ds.data_vars if _has_dimension(str(name), dim)]
            label = ds[dim].variable.set_dims(dim)
            ds = ds.drop_vars(dim)
            ds = ds.assign({name: ds[name].expand_dims(dim).variable for name in has}).assign_coords({dim: label})
    return ds.transpose("method", "design", "n1", "n2", "ratio", "level", ..., missing_dims="ignore")


def on_plane(ds: xr.Dataset) -> xr.Dataset:
    """The same, and with n1 and n2 as dimensions again if `designs` has joined them."""
    if "design" in ds.dims:
        ds = ds.unstack("design", fill_value={"status": EXCLUDED})
    return with_dimensions(ds.drop_vars("design", errors="ignore"))


def as_selected(result: xr.Dataset, ds: xr.Dataset) -> xr.Dataset:
    """Undoes `with_dimensions` on a result, and gives it the dataset's attributes."""
    result.attrs = ds.attrs
    return result.squeeze([dim for dim in result.dims if dim in ds.coords and dim not in ds.dims])


def _has_dimension(variable: str, dim: str) -> bool:
    return {"effect": variable.startswith("power"), "ratio": not variable.startswith("worst_")}.get(dim, True)
