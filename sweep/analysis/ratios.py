"""Queries along the ratio axis: the true share, and the one average."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from sweep.analysis.select import find
from sweep.analysis.study import study
from sweep.model.errors import InputError


def share(ds: xr.Dataset) -> xr.DataArray:
    """Give the true share ξ = (σ1²/n1)/se², the part of the estimate's variance that comes from group 1.

    Returns
    -------
    xarray.DataArray
        The share on (n1, n2, ratio).

    Examples
    --------
    >>> import sweep
    >>> sweep.evaluate("welch", n1=5, n2=15, ratio=[0, 1, "inf"]).sweep.share.values.ravel().tolist()
    [0.0, 0.75, 1.0]
    """
    about = study(ds)
    n1, n2, ratio = (ds[axis] for axis in ("n1", "n2", "ratio"))
    if "coverage" in ds and ds["coverage"].chunks and "n1" in ds.dims:
        # An index coordinate is never lazy, so this is a copy that can be.
        n1 = xr.DataArray(n1.to_numpy(), n1.coords).chunk(n1=max(ds["coverage"].chunksizes["n1"]))
    with np.errstate(divide="ignore"):
        shares = about.problem.share(n1, n2, ratio, about.future)
    return (
        xr.broadcast(shares, n1, n2)[0]
        .transpose(..., "n1", "n2", "ratio", missing_dims="ignore")
        .rename("share")
        .drop_attrs(deep=False)
    )


def _by_ratio(ds: xr.Dataset, weight: Any) -> xr.DataArray:
    """Weights in the order of the dataset's ratios. Those that have labels are matched by them."""
    if isinstance(weight, Mapping) or (isinstance(weight, pd.Series) and not isinstance(weight.index, pd.RangeIndex)):
        weight = xr.DataArray([value for _, value in weight.items()], {"ratio": list(weight.keys())})
    if not isinstance(weight, xr.DataArray):
        return xr.DataArray(np.atleast_1d(weight), dims="ratio")
    if "ratio" not in weight.indexes:
        return weight
    places = [find(ds, "ratio", label) for label in weight["ratio"].to_numpy()]
    if len(set(places)) < len(places):
        raise InputError("a ratio has more than one weight.")
    return weight.isel(ratio=np.argsort(places)).drop_vars("ratio")


def average(ds: xr.Dataset, weight: Any) -> xr.Dataset:
    """Average coverage, tail, length and power over the ratios.

    Parameters
    ----------
    weight : array-like, dict or callable
        A weight for each ratio, or a function of the ratios that gives them. A dict, Series or DataArray
        is matched by its labels. A weight is prior knowledge of the ratio, so there is no default.

    Returns
    -------
    xarray.Dataset
        The averages. A missing cell makes its average NaN.

    Examples
    --------
    >>> import sweep
    >>> ds = sweep.evaluate("welch", n1=5, n2=15, ratio=[0.25, 1, 4])
    >>> round(ds.sweep.average([1, 2, 1])["coverage"].item(), 3)
    0.947
    """
    if "ratio" not in ds.dims:
        raise InputError("an average needs several ratios, but one has already been selected.")
    weights = _by_ratio(ds, weight(ds["ratio"]) if callable(weight) else weight)
    usable = ((weights >= 0) & np.isfinite(weights)).all() and weights.any()
    if weights.sizes.get("ratio") != ds.sizes["ratio"] or not usable:
        raise InputError(f"give a finite weight of 0 or more for each of the {ds.sizes['ratio']} ratios, not all 0.")
    measures = ds[[name for name in ("coverage", "tail", "length", "power") if name in ds]]
    return (measures.where(weights > 0, 0) * weights).sum("ratio", skipna=False) / weights.sum("ratio")
