"""Differences between two methods, with errors that allow for their having been simulated on the same draws."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from sweep.analysis import select
from sweep.model import sketch
from sweep.model.arrays import FloatArray
from sweep.model.errors import InputError

MEASURES = ("coverage", "length", "power")
DF = sketch.GROUPS  # The degrees of freedom of a paired error.


def inputs(name: str) -> list[str]:
    """The variables that `paired_se` reads for a measure."""
    return [f"{name}_se", *sketch.names(name)]


def paired(first: FloatArray, second: FloatArray, *packed: FloatArray) -> FloatArray:
    """The error of a difference, from the two errors, the parts of the first's sketch, and those of the second's."""
    with np.errstate(invalid="ignore"):
        squares = sum(
            ((sketch.unpack(one) * first[..., None] - sketch.unpack(other) * second[..., None]) ** 2).sum(axis=-1)
            for one, other in zip(packed[: sketch.PARTS], packed[sketch.PARTS :], strict=True)
        )
        found = np.sqrt(squares / sketch.GROUPS).clip(abs(first - second), first + second)
    # An exact cell has no sketch, nor has one from an older store, nor one whose error is infinite.
    return np.where(np.isnan(found), np.hypot(first, second), found)


def paired_se(first: Mapping[Any, Any], second: Mapping[Any, Any], name: str) -> Any:
    """The standard error of a measure of `first` less that of `second`. The two broadcast, and may be lazy."""
    errors = [ds[f"{name}_se"] if f"{name}_se" in ds else 0 * ds[name].clip(0, 1) for ds in (first, second)]
    if not all(part in first for part in sketch.names(name)):
        return xr.apply_ufunc(np.hypot, *errors, dask="allowed")
    packed = [ds[part] for ds in (first, second) for part in sketch.names(name)]
    return xr.apply_ufunc(paired, *errors, *packed, dask="parallelized", output_dtypes=[float])


def difference(ds: xr.Dataset, a: str, b: str) -> xr.Dataset:
    """Coverage, length and power of method `a` less those of method `b`, with paired standard errors.

    All methods are simulated on the same draws, so their errors are correlated, and a difference is often
    far more precise than either figure. Its error is estimated from 18 groups of replicates, so refer the
    difference over its error to Student's t on 18 degrees of freedom. Between exact cells the error is 0.

    Parameters
    ----------
    a, b : str
        The labels of two methods, as for `sel`.

    Returns
    -------
    xarray.Dataset
        `coverage`, `length` and, if there are effects, `power`, with `coverage_se`, `length_se` and
        `power_se`. It has every dimension but `method`, and is lazy if the dataset is.

    Examples
    --------
    >>> import sweep
    >>> ds = sweep.evaluate(["banerjee", "welch"], n1=10, n2=10, ratio=4, populations="laplace")
    >>> gap = ds.sweep.difference("banerjee", "welch").squeeze()
    >>> bool(gap["coverage"] > 3 * gap["coverage_se"]), bool(gap["length_se"] < ds["length_se"].min() / 5)
    (True, True)
    """
    if "method" not in ds.dims:
        raise InputError("a difference needs two methods, but one has already been selected.")
    places = [select.find(ds, "method", label) for label in (a, b)]
    first, second = (ds.isel({"method": place}, drop=True) for place in places)
    found: dict[str, Any] = {}
    for name in (name for name in MEASURES if name in ds):
        error = paired_se(first, second, name)
        if name != "length" and "replicates" in ds and places[0] != places[1]:
            # If the two never disagreed, half a disagreement keeps the figure from passing as exact.
            count = np.minimum(first["replicates"], second["replicates"])
            error = error.where((error != 0) | (count == 0), np.sqrt(0.5) / count.clip(1))
        units = {"units": ds[name].attrs.get("units", "1")}
        gap = (first[name] - second[name]).drop_attrs(deep=False)
        found[name] = gap.assign_attrs(units, long_name=f"{name} of {a} less {b}")
        found[f"{name}_se"] = error.drop_attrs(deep=False).assign_attrs(
            units, long_name=f"paired standard error of {name}"
        )
    return xr.Dataset(found)
