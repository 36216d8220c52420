"""What each method estimates. Methods are ranked only where their targets coincide."""

import numpy as np
import xarray as xr

from sweep.analysis.study import along, labels, normal_data, study
from sweep.problems import DEFAULT

INPUTS = ("target_value", "reference_target_value")
SAME_TARGET = 1e-6  # In the units of `effect`. A population's trimmed mean comes from a quadrature.
ANOTHER_NULL = (
    "the null hypothesis is P(X > Y) = P(X < Y). On skewed data it can be false at effect 0, "
    "and a rejection is then not a Type I error."
)


def kinds(ds: xr.Dataset) -> xr.DataArray:
    """Each method's target, such as "mean" or "trimmed mean 0.2"."""
    if "target" in ds.coords:
        named = dict(zip(labels(ds, "method"), np.broadcast_to(ds["target"], ds["method"].shape).ravel(), strict=True))
        return along(ds, "method", lambda label: str(named[label]))
    methods = study(ds).methods
    built_in = {label: given.get("trim") for label, given in methods.items() if "use" in given}
    return along(ds, "method", lambda label: f"trimmed mean {trim:g}" if (trim := built_in.get(label)) else "mean")


def _is_mean(ds: xr.Dataset) -> xr.Variable:
    """Whether a method's target is sure to be the mean, as any is on normal data."""
    return (kinds(ds).variable == "mean") | normal_data(ds).variable


def differs_from_reference(ds: xr.Dataset) -> xr.DataArray:
    """Whether a cell's target is not known to be the reference method's."""
    same, coverage = _is_mean(ds) | (study(ds).problem is not DEFAULT), ds["coverage"]
    if all(name in ds for name in INPUTS):
        same = same | (abs(ds.variables["target_value"] - ds.variables["reference_target_value"]) <= SAME_TARGET)
    return coverage.copy(data=(coverage.variable.notnull() & ~same).data)


def false_null(ds: xr.Dataset) -> xr.DataArray:
    """Whether an interval's own target may not be 0 at effect 0, so that its power is against another null."""
    null, length = _is_mean(ds), ds["length"]
    if (value := ds.variables.get("target_value")) is not None:
        null = (abs(value) <= SAME_TARGET) | (null & value.isnull())
    return length.copy(data=(length.variable.notnull() & ~null).data)


def tests_of_another_null(ds: xr.Dataset) -> list[str]:
    """The built-in tests, which are all of ranks, if some population is not known to be free of skewness."""
    moments = [ds[name] for name in ("skewness", "skewness2") if name in ds.coords]
    if normal_data(ds).all() or (moments and all((abs(moment) < 1e-6).all() for moment in moments)):
        return []
    named = zip(labels(ds, "method"), kinds(ds).to_numpy().ravel(), strict=True)
    return [method for method, kind in named if kind == "none" and study(ds).entry(method)]


def legend_labels(ds: xr.Dataset) -> dict[str, str]:
    """Each method's label, with its target unless that is the mean, it is a test, or the data are normal."""
    plain = bool(normal_data(ds).all()) or study(ds).problem is not DEFAULT
    return {
        method: method if plain or kind in ("mean", "none") else f"{method} ({kind})"
        for method, kind in zip(labels(ds, "method"), kinds(ds).to_numpy().ravel().tolist(), strict=True)
    }
