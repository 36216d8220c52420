"""The measures that tables, figures and the explorer show. A new one is a record here."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from sweep.analysis import lengths, power, targets, verdicts
from sweep.analysis.study import study
from sweep.model import values
from sweep.model.errors import InputError, unknown
from sweep.problems import DEFAULT


@dataclass(frozen=True)
class Measure:
    title: str  # For an axis. It may name the problem's {reference}, as may the meaning.
    meaning: str  # For a caption.
    inputs: Sequence[str]
    compute: Callable[[xr.Dataset], xr.Dataset]  # Gives `value` and `se`, and any flags.
    nominal: Callable[[Any], Any] | None = None  # The value that a level promises.
    too_low_is_bad: bool = False

    def error_rate(self, value: Any, level: Any) -> Any:
        """The chance of a miss, as a multiple of what the level promises."""
        assert self.nominal
        return (1 - value) / (1 - level) if self.too_low_is_bad else value / self.nominal(level)


def _stored(name: str, error: str, ds: xr.Dataset) -> xr.Dataset:
    if name not in ds:
        raise InputError(
            power.NO_POWER if name == "power" else f"there is no {name} here: it comes with simulated cells."
        )
    return ds[[name]].rename_vars({name: "value"}).assign(se=ds.variables.get(error, xr.zeros_like(ds.variables[name])))


def _one_tail(name: str, ds: xr.Dataset) -> xr.Dataset:
    if name not in ds and study(ds).problem is DEFAULT:  # An exact rule misses equally on each side.
        return _stored("tail", "coverage_se", ds) / 2
    found = _stored(name, f"{name}_se", ds)
    if f"{name}_se" not in ds:  # An older store counted its misses.
        count = ds["replicates"].where(ds["replicates"] > 0, np.inf)
        found["se"] = np.sqrt(ds[name] * (1 - ds[name]) / count)
    return found


def _median(ds: xr.Dataset) -> xr.Dataset:
    return _stored("length_median", "", ds).assign(se=lengths.median_se(ds))


def _relative_length(ds: xr.Dataset) -> xr.Dataset:
    other = targets.differs_from_reference(ds) & ds["length"].notnull()
    return lengths.compared_lengths(ds).assign(infinite=ds["length"] == np.inf, other_target=other)


def _power(ds: xr.Dataset) -> xr.Dataset:
    return _stored("power", "power_se", ds).assign(false_null=targets.false_null(ds))


def _adjusted_power(ds: xr.Dataset) -> xr.Dataset:
    return power.adjusted_power(ds).rename(power="value", power_se="se")


def _lowest_coverage(ds: xr.Dataset) -> xr.Dataset:
    lowest = verdicts.summary(ds)
    on_grid = ~lowest["all_ratios"] & lowest["coverage"].notnull()
    return xr.Dataset({"value": lowest["coverage"], "se": lowest["coverage_se"], "on_grid": on_grid})


def _variable(name: str, error: str, title: str, meaning: str, **traits: Any) -> Measure:
    return Measure(title, meaning, (name, error), partial(_stored, name, error), **traits)


def _side(name: str, title: str, where: str) -> Measure:
    inputs = (name, f"{name}_se", "tail", "coverage_se", "replicates")
    meaning = f"the probability that the true value lies {where} the interval"
    return Measure(title, meaning, inputs, partial(_one_tail, name), lambda level: (1 - level) / 2)


MEASURES = {
    "coverage": _variable(
        "coverage",
        "coverage_se",
        "coverage",
        "the probability that the interval holds the true value",
        nominal=lambda level: level,
        too_low_is_bad=True,
    ),
    "tail": _variable(
        "tail",
        "coverage_se",
        "tail probability",
        "the probability that the interval misses the true value, which is the test's Type I error rate",
        nominal=lambda level: 1 - level,
    ),
    "tail_lower": _side("tail_lower", "lower tail", "below"),
    "tail_upper": _side("tail_upper", "upper tail", "above"),
    "lowest_coverage": Measure(
        "lowest coverage",
        "the least probability, over the ratios, that the interval holds the true value",
        verdicts.INPUTS,
        _lowest_coverage,
        lambda level: level,
        too_low_is_bad=True,
    ),
    "length": _variable(
        "length", "length_se", "mean length / se", "the interval's mean length over the estimate's standard error, se"
    ),
    "length_median": Measure(
        "median length / se",
        "the interval's median length over the estimate's standard error, se",
        lengths.INPUTS,
        _median,
    ),
    "relative_length": Measure(
        "length relative to {reference}",
        "the interval's mean length over that of {reference} on the same population",
        (*lengths.INPUTS, *targets.INPUTS, "coverage"),
        _relative_length,
    ),
    "power": Measure("power", "the probability that {shown}", ("power", "power_se", "length", *targets.INPUTS), _power),
    "adjusted_power": Measure(
        "size-adjusted power",
        "the probability that {shown}, once the level is set to make the test's size exactly what it claims",
        power.INPUTS,
        _adjusted_power,
    ),
    "failures": _variable("failures", "", "degenerate replicates", "the number of degenerate replicates"),
    "replicates": _variable("replicates", "", "replicates", "the number of data sets simulated"),
}
# The flags that a measure can raise in a cell: the mark of each in a table, and what it says.
FLAGS = {
    "by_median": ("‡", "median lengths are compared, since a mean length is infinite or cannot be estimated"),
    "other_target": (
        "§",
        "the target is not known to be that of the reference method, so the lengths cannot be ranked",
    ),
    "false_null": ("§", "the method's own target is not 0 at effect 0, so its power cannot be ranked with the others'"),
    "approximate": ("‡", "the adjustment is approximate"),
    "on_grid": ("‡", "the lowest is over the grid's ratios only"),
}
_AXES = {
    **{"n1": "n₁", "n2": "n₂", "n": "n₁ + n₂", "allocation": "n₂/n₁"},
    **{"share": "true share ξ", "sd_ratio": "SD ratio σ₁/σ₂"},
}


def decimals(level: float) -> int:
    """Enough to show two digits of α in a coverage or a tail, and at least 4."""
    return max(4, 1 + math.ceil(round(-math.log10(1 - level), 6)))


def find_measure(typed: Any) -> str:
    name = values.name(typed).replace("-", "_")
    if name not in MEASURES:
        raise InputError(unknown("measure", typed, MEASURES))
    return name


def measure(ds: xr.Dataset, name: str) -> xr.Dataset:
    """A measure's `value` and `se` in each cell, with any of FLAGS that it raises. It is lazy if the dataset is."""
    return MEASURES[name].compute(ds)


def _worded(ds: xr.Dataset, text: str) -> str:
    about = study(ds)
    claim = about.hypothesis
    shown = f"the interval shows {claim.describe('effect')}" if "hypothesis" in about.spec else "the test rejects"
    return text.format(reference=about.problem.reference, shown=shown)


def title(ds: xr.Dataset, name: str) -> str:
    """What an axis that shows a measure or a factor is called."""
    if name in MEASURES:
        return _worded(ds, MEASURES[name].title)
    return study(ds).problem.ratio_label if name == "ratio" else _AXES.get(name, name)


def meaning(ds: xr.Dataset, name: str) -> str:
    return _worded(ds, MEASURES[name].meaning)
