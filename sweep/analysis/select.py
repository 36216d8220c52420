"""Selection by labels as people type them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr

from sweep.analysis.study import DIMENSIONS, study
from sweep.model import values
from sweep.model.errors import InputError, brief, listing
from sweep.model.records import by_name


class NotInDataset(InputError, KeyError):
    __str__ = InputError.__str__  # KeyError's would put the message in quotes.


def sel(
    ds: xr.Dataset,
    *,
    method: Any = None,
    n1: Any = None,
    n2: Any = None,
    ratio: Any = None,
    level: Any = None,
    population: Any = None,
    effect: Any = None,
    **coordinates: Any,
) -> xr.Dataset:
    """Select cells by their labels, as people type them.

    Unlike `Dataset.sel`, it takes `method` as the dimension, knows aliases and any case, and needs only
    six digits of a number. A label that is absent raises a KeyError that lists those present.

    Parameters
    ----------
    method, n1, n2, ratio, level, population, effect : label, list of labels or slice, optional
        What to keep of each axis. A single label drops the dimension.
    **coordinates : value, list of values or slice
        The same for any other coordinate, such as a crossed option. It keeps the methods or the
        populations that have such a value. `sd_ratio` selects the ratios that are its squares.

    Returns
    -------
    xarray.Dataset
        The selection, which is lazy if the dataset is.

    Examples
    --------
    >>> import sweep
    >>> ds = sweep.evaluate(["hsu", "welch"], n1=5, n2=15, ratio=[1 / 3, 1])
    >>> round(ds.sweep.sel(method="Welch", ratio=0.333333, level="95%")["coverage"].item(), 4)
    0.9505
    """
    axes = dict(zip(DIMENSIONS, (method, n1, n2, ratio, level, population, effect), strict=True))
    given = {name: wanted for name, wanted in (axes | coordinates).items() if wanted is not None}
    if "sd_ratio" in given:
        if "ratio" in given:
            raise InputError("ratio and sd_ratio each settle the other. Give one of them.")
        roots = xr.Dataset(coords={"sd_ratio": np.sqrt(ds["ratio"].to_numpy().ravel())})
        given["ratio"] = ds["ratio"].to_numpy().ravel()[_places(roots, "sd_ratio", given.pop("sd_ratio"))]
    for name in [name for name in given if name not in ds.dims]:
        ds = _where(ds, name, given.pop(name))
    return ds.isel({dim: _places(ds, dim, wanted) for dim, wanted in given.items()})


def _places(ds: xr.Dataset, dim: str, wanted: Any) -> Any:
    if isinstance(wanted, slice):
        axis, slack = ds[dim].to_numpy(), 1e-9
        low, high = (
            edge if end is None else values.number(end, dim)
            for end, edge in ((wanted.start, -np.inf), (wanted.stop, np.inf))
        )
        inside = (axis >= low) & (axis <= high) | np.isclose(axis, low, slack, 0) | np.isclose(axis, high, slack, 0)
        return np.flatnonzero(inside)[:: wanted.step]
    if isinstance(wanted, Iterable) and not isinstance(wanted, str) and getattr(wanted, "shape", None) != ():
        return list(dict.fromkeys(find(ds, dim, label) for label in wanted))
    return find(ds, dim, wanted)


def _where(ds: xr.Dataset, name: str, wanted: Any) -> xr.Dataset:
    """Selects by a coordinate that lies along another dimension, where a value may repeat or be missing."""
    if name in ds.coords and not ds[name].ndim:  # An earlier selection left one label, which can be named again.
        alone = xr.Dataset(coords={name: ds[name].to_numpy().ravel()}, attrs=ds.attrs)
        if np.size(_places(alone, name, wanted)):
            return ds
    if name not in ds.coords or ds[name].ndim != 1:
        known = [str(other) for other in ds.coords if ds[other].ndim == 1]
        raise NotInDataset(f"there is no dimension or coordinate {name} to select on. There are: {listing(known)}.")
    column = ds[name].to_series()
    distinct = xr.Dataset(coords={name: np.unique(column.dropna().tolist())}, attrs=ds.attrs)
    kept = column.isin(np.ravel(distinct[name][_places(distinct, name, wanted)]))
    return ds.isel({ds[name].dims[0]: np.flatnonzero(kept)})


def find(ds: xr.Dataset, dim: str, label: Any) -> int:
    """The position of a label on its axis."""
    label, axis = label.item() if hasattr(label, "item") else label, ds[dim].to_numpy()
    if axis.dtype.kind in "OUT":
        found, nearest = _by_name(ds, dim, str(label), axis.tolist()), ""
    else:
        value = values.number(label, dim)
        size = {"level": 1 - value, "n1": 0, "n2": 0}.get(dim, value)
        with np.errstate(invalid="ignore"):
            distance = np.where(axis == value, 0, abs(axis - value))
        best = int(distance.argmin())
        found = [best] if distance[best] <= (5e-6 * abs(size) if np.isfinite(size) else 0) else []
        nearest = f" The nearest is {axis[best]:.12g}." if len(axis) > 12 else ""
    if len(found) == 1:
        return found[0]
    if found:
        raise NotInDataset(f"{dim} {brief(label)} could be any of {listing(axis[found].tolist())}. Give the label.")
    raise NotInDataset(
        f"there is no {dim} {brief(label)} here. There are: "
        f"{listing(axis.tolist(), 30 if dim == 'method' else 12)}.{nearest}"
    )


def _by_name(ds: xr.Dataset, dim: str, typed: str, labels: list[str]) -> list[int]:
    if typed in labels:
        return [labels.index(typed)]
    spelt = [i for i, label in enumerate(labels) if values.name(label) == values.name(typed)]
    about = study(ds)
    entry = by_name(about.problem.methods).get(values.name(typed))
    if spelt or dim != "method" or entry is None:
        return spelt
    same = [i for i, label in enumerate(labels) if about.entry(label) is entry]
    return same if entry.options else same[:1]
