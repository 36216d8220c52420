"""Lengths relative to those of the reference method, on the same population."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from sweep.analysis import curvewise
from sweep.analysis.chunks import by_chunk
from sweep.analysis.curvewise import Arrays
from sweep.analysis.dimensions import on_plane, with_dimensions
from sweep.analysis.search import exact_medians, exact_values
from sweep.analysis.select import NotInDataset, find
from sweep.analysis.study import BuiltIn, labels, normal_data, study
from sweep.model import values
from sweep.model.errors import InputError
from sweep.model.records import by_name
from sweep.problems import DEFAULT

INPUTS = (
    *("length", "length_se", "reference_length", "relative_length_se", "replicates"),
    *("length_median", "length_median_se", "reference_length_median"),
)
NO_REFERENCE = "The store lacks the reference length on some populations. Running the spec again fills it in."
_AXES = ("n1", "n2", "ratio", "level")


def unreliable(length: Any, se: Any) -> Any:
    """Whether a mean length is infinite, or has too heavy a tail to be estimated."""
    return (length == np.inf) | (se == np.inf)


def median_se(ds: xr.Dataset) -> xr.Variable:
    """The standard error of the median length, or where none is stored, a generous estimate of it."""
    if "length_median_se" in ds:
        return ds.variables["length_median_se"]
    # That of a lognormal sample's median, if the logarithm has a standard deviation of 1.2.
    replicates = ds.variables.get("replicates", xr.Variable((), 0))
    return (1.5 * ds.variables["length_median"] / np.sqrt(replicates.clip(1))).where(replicates > 0, 0)


def reference_label(ds: xr.Dataset) -> str | None:
    """The label under which the dataset holds the reference method, if it does."""
    about = study(ds)
    reference = by_name(about.problem.methods)[about.problem.reference]
    return next((label for label in labels(ds, "method") if about.entry(label) is reference), None)


def _fill_exactly(rule: BuiltIn, median: bool, given: Arrays) -> np.ndarray:
    """The `known` lengths, with the rule's exact length in the cells that are `wanted`."""
    wanted = given["wanted"]
    known = np.broadcast_to(given["known"], wanted.shape)
    if not wanted.any():
        return known
    filled = known.copy()
    cells = given["n1"], given["n2"], given["ratio"], 1 - given["level"]
    filled[wanted] = exact_medians(rule, wanted, *cells) if median else exact_values(rule, wanted, *cells)[:, 1]
    return filled


def _of_method(ds: xr.Dataset, name: str, label: str) -> xr.Variable:
    place = {"method": labels(ds, "method").index(label)}
    return ds.variables[name].isel(place, missing_dims="ignore")


def reference_length(ds: xr.Dataset, median: bool = False, where: xr.Variable | bool = True) -> xr.Variable:
    """The reference method's length for each cell, on that cell's population, or NaN where it is not known.

    On normal data it is exact, and is computed only `where` it is needed. Otherwise it comes from the cell's own
    draws, since the stored method may have had more or fewer. An older store has only the stored method's.
    """
    about, name = study(ds), "length_median" if median else "length"
    computable = about.spec and (not median or about.problem is DEFAULT) and all(axis in ds.coords for axis in _AXES)
    exact = normal_data(ds).variable & bool(computable)
    known = _of_method(ds, name, label) if (label := reference_label(ds)) else xr.Variable((), np.nan)
    if f"reference_{name}" in ds:
        # Where rules are simulated on request, so is the reference.
        drawn = ds.variables[f"reference_{name}"].where(~exact | about.spec.get("simulation", {}).get("always", False))
        known = drawn.where(ds.variables["method"].to_base_variable() != (label or "")).fillna(known)
    if not exact.any():
        return known
    rule = BuiltIn(about.problem.name, about.problem.reference, future=about.future)
    inputs = {"wanted": ds.variables[name].notnull() & known.isnull() & exact & where, "known": known}
    axes = {axis: ds.variables[axis].to_base_variable() for axis in _AXES}
    return curvewise.apply(partial(_fill_exactly, rule, median), inputs | axes)


def relative_length(ds: xr.Dataset, to: str | None = None, *, median: bool = False) -> xr.DataArray:
    """Divide each length by that of another method on the same population.

    Parameters
    ----------
    to : str, optional
        The other method's label. The default is Hsu's interval, which need not be in the dataset.
        The result is NaN where an older store lacks its length, until the spec is run again.
    median : bool, default False
        Whether to compare median lengths in place of mean lengths.

    Returns
    -------
    xarray.DataArray
        The quotient in each cell.

    Examples
    --------
    >>> import sweep
    >>> ds = sweep.evaluate("welch", n1=5, n2=10, ratio=[0, 1, "inf"])
    >>> ds.sweep.relative_length().values.ravel().round(3).tolist()
    [0.815, 0.838, 1.0]
    """
    name, problem = "length_median" if median else "length", study(ds).problem
    if name not in ds:
        raise InputError("there are no median lengths here, since they come with simulated cells.")
    table, reference = by_name(problem.methods), None
    if to is not None:
        try:
            whole = ds if "method" in ds.dims else with_dimensions(ds)
            label = labels(whole, "method")[find(whole, "method", to)]
            if label != reference_label(ds):
                reference = _of_method(ds, name, label)
        except NotInDataset:
            if table.get(values.name(to)) is not table[problem.reference]:
                raise
    reference = reference_length(ds, median) if reference is None else reference
    return (ds[name] / reference).rename("relative_length").drop_attrs(deep=False)


def _quotient_se(ds: xr.Dataset, reference: xr.Variable) -> xr.Variable:
    """The standard error of length over `reference`. A simulated reference shares the draws, which makes it small."""
    if "length_se" not in (own := ds.variables):
        return 0 / reference
    error = own["length_se"] / reference
    if "relative_length_se" in own:
        error = error.where(reference != own["reference_length"], own["relative_length_se"])
    return error


def compared_lengths(ds: xr.Dataset) -> xr.Dataset:
    """Relative lengths as every view shows them: the `value`, its `se`, and whether it is `by_median`.

    A curve is compared by its medians if its mean, or the reference's, is unreliable at any ratio.
    """
    # The variables of one dataset are aligned already, and checking that at each step would take most of the time.
    own, reference, by_median = ds.variables, reference_length(ds), xr.Variable((), False)
    value, se = own["length"] / reference, _quotient_se(ds, reference)
    if "length_median" in own:
        curve = [dim for dim in ("ratio",) if dim in ds.dims]
        heavy = (unreliable(own["length"], own["length_se"]) | (reference == np.inf)).any(curve)
        middle = reference_length(ds, median=True, where=heavy)
        by_median = heavy & (own["length_median"].notnull() & middle.notnull()).any(curve)
        value = value.where(~by_median, own["length_median"] / middle)
        se = se.where(~by_median, median_se(ds) / middle)
    se = se.where(own["method"].to_base_variable() != (reference_label(ds) or ""), 0)
    found = {"value": value, "se": se, "by_median": by_median}
    return xr.Dataset({name: one.set_dims(own["length"].sizes) for name, one in found.items()}, ds["length"].coords)


def lacks_reference(ds: xr.Dataset) -> bool:
    """Whether some length has no reference to be compared with."""
    ds = on_plane(ds)
    if normal_data(ds).all():
        return False
    chunks = (chunk for _, chunk in by_chunk(ds, ("length", "reference_length")))
    return any(bool((chunk["length"].notnull() & reference_length(chunk).isnull()).any()) for chunk in chunks)
