"""Power at a common size, so that a liberal test does not win by being liberal."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import xarray as xr
from scipy import special

from sweep.analysis import curvewise, targets
from sweep.analysis.curvewise import Arrays, at
from sweep.analysis.dimensions import as_selected, with_dimensions
from sweep.analysis.search import exact_values
from sweep.analysis.study import BuiltIn, labels, rule_places, study
from sweep.model.arrays import FloatArray
from sweep.model.definitions import NO_FUTURE
from sweep.model.errors import InputError
from sweep.model.hypothesis import Hypothesis

_TAILS = {"two-sided": "tail", "greater": "tail_lower", "less": "tail_upper"}
INPUTS = ("power", "power_se", "length", "coverage", "coverage_se", *_TAILS.values(), "tail_lower_se", "tail_upper_se")
INPUTS += targets.INPUTS
NO_POWER = "there is no power here. Add a line like `effect: [0.5]` to the spec, and run it again."
_RUNG = 1.07  # The quotient of the normal quantiles of neighbouring levels.


def _by_model(power: FloatArray, size: FloatArray, wanted: FloatArray, df: FloatArray, two_sided: bool) -> FloatArray:
    """The power at the wanted size of the t test that has this power at this size."""
    size, certain = np.where((size > 0) & (size < 1), size, np.nan), 1 - 1e-9
    sides, miss = 1 + two_sided, 1 - power.clip(1e-12, certain)
    used, right = -special.stdtrit(df, size / sides), -special.stdtrit(df, wanted / sides)
    if two_sided:
        adjusted = 1 - special.ncfdtr(1, df, special.ncfdtrinc(1, df, miss, used**2), right**2)
    else:
        adjusted = 1 - special.nctdtr(df, special.nctdtrinc(df, miss, used), right)
    adjusted = np.where(np.isnan(adjusted) & (power > certain) & (size > 0), 1, adjusted)
    return np.where(power <= size, power * wanted / size, adjusted)


def _exactly(
    rule: BuiltIn, cells: Sequence[np.ndarray], alpha: FloatArray, effects: Sequence[float], claim: Hypothesis
) -> FloatArray:
    """Moves each cell's level, rung by rung, until its size passes alpha, and interpolates among four rungs."""

    def on_rung(rung: np.ndarray, wanted: np.ndarray) -> FloatArray:
        moved = 2 * special.ndtr(special.ndtri(alpha / 2) * _RUNG**rung)
        return exact_values(rule, wanted, *cells, moved, effects=effects, claim=claim)

    rung, everywhere = np.zeros(len(alpha)), np.ones(len(alpha), bool)
    step, moving = np.where(on_rung(rung, everywhere)[:, 0] > alpha, 1, -1), everywhere.copy()
    while moving.any():
        rung[moving] += step[moving]
        moving[moving] = (on_rung(rung, moving)[:, 0] - alpha[moving]) * step[moving] > 0
        moving &= (special.ndtri(alpha / 2) * _RUNG**rung > -22) & (rung > -100)
    near = on_rung(rung + np.arange(-2, 2)[:, None] * step, np.tile(everywhere, (4, 1))).reshape(4, len(alpha), -1)
    with np.errstate(invalid="ignore", divide="ignore"):
        x = special.ndtri(near[..., 0]) - special.ndtri(alpha)
        weights = [np.prod([x[j] / (x[j] - x[i]) for j in range(4) if j != i], axis=0) for i in range(4)]
        between = x[1] * x[2] <= 1e-12
    return np.einsum("kc,kce->ce", np.where(between, weights, np.nan), near[..., 2:]).clip(0, 1)


def _adjust(rules: Sequence[BuiltIn | None], effects: Sequence[float], claim: Hypothesis, given: Arrays) -> FloatArray:
    """(value, se, whether it is approximate) on a new last axis."""
    power, alpha, two_sided = given["power"], 1 - given["level"], claim.alternative == "two-sided"
    out = np.full((*power.shape, 3), np.nan)
    out[..., 1:], known = 0, ~np.isnan(power).any(axis=-1) & ~np.isnan(given["size"])
    for place, rule in enumerate(rules):
        wanted = known & (given["rule"] == place) & (given["size_se"] == 0)
        if rule and not rule.definition.setup and wanted.any():
            *cells, alphas = at(wanted, given["n1"], given["n2"], given["ratio"], alpha)
            out[wanted, :, 0] = _exactly(rule, cells, alphas, effects, claim)
    if (rest := known & np.isnan(out[..., 0]).any(axis=-1)).any():
        n1, n2, ratio, size, size_se, alphas = (
            column[:, None]
            for column in at(rest, *map(given.__getitem__, ("n1", "n2", "ratio", "size", "size_se")), alpha)
        )
        with np.errstate(divide="ignore"):
            share = 1 / (1 + n1 / n2 / ratio)
        df = 1 / (share**2 / (n1 - 1) + (1 - share) ** 2 / (n2 - 1))
        model = partial(_by_model, wanted=alphas / (2 - two_sided), df=df, two_sided=two_sided)
        value = model(power[rest], size)
        errors = model(power[rest] - given["power_se"][rest], size) - value, model(power[rest], size + size_se) - value
        out[rest] = np.stack([value, np.hypot(*errors), np.ones(value.shape)], axis=-1)
    out[np.isnan(out[..., 0]), 1:] = np.nan, 0
    return out


def adjusted_power(ds: xr.Dataset) -> xr.Dataset:
    """Give the power that each method would have if its level were set to make its size exactly α.

    For a built-in rule on normal data, that level is found. Any other cell is approximated by the t test,
    on Welch's degrees of freedom at the true ratio, that has the cell's size and power. A method whose
    own target is not 0 at effect 0 has no size there, and gets NaN.

    Returns
    -------
    xarray.Dataset
        The adjusted `power`, its standard error `power_se`, and whether it is `approximate`.

    Examples
    --------
    >>> import sweep
    >>> ds = sweep.evaluate(["pooled", "welch"], n1=10, n2=30, ratio=4, effect=1).squeeze()
    >>> ds["power"].values.round(2).tolist(), ds.sweep.adjusted_power()["power"].values.round(2).tolist()
    ([0.82, 0.59], [0.64, 0.58])
    """
    about, whole = study(ds), with_dimensions(ds)
    if "power" not in ds:
        raise InputError(NO_POWER)
    if about.future != NO_FUTURE or about.hypothesis.alternative not in _TAILS:
        raise InputError("power is not adjusted in prediction or for equivalence, where a tail is not a test's size.")
    name = _TAILS[about.hypothesis.alternative]
    size = whole.get(name, whole["tail"] / 2)
    rules, places = rule_places(whole)
    inputs = {
        "power": whole["power"],
        "power_se": whole.get("power_se", xr.zeros_like(whole["power"])),
        "size": size.where(~targets.false_null(whole)),
        "size_se": whole.get(f"{name}_se", whole.get("coverage_se", xr.zeros_like(size))),
        "rule": places,
        **{axis: whole[axis] for axis in ("n1", "n2", "ratio", "level")},
    }
    effects = labels(whole, "effect")
    adjust = partial(_adjust, rules, effects, about.hypothesis)
    packed = curvewise.apply(adjust, inputs, ["effect"], {"effect": len(effects), "part": 3})
    power, se, approximate = (packed.isel(part=k) for k in range(3))
    return as_selected(xr.Dataset({"power": power, "power_se": se, "approximate": approximate == 1}), ds)
