"""A rule's multiplier, and the comparison of two rules."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from sweep.engines import exact, worst
from sweep.model import values
from sweep.model.arrays import BoolArray, FloatArray, IntArray
from sweep.model.definitions import Designs, Method, Points, Rule
from sweep.model.errors import InputError
from sweep.model.records import Entry, by_name
from sweep.model.tolerances import SAME_LENGTH, rounding
from sweep.problems import DEFAULT
from sweep.spec import axes
from sweep.spec.entries import read_method
from sweep.spec.reader import check_exists, read_future

if TYPE_CHECKING:
    import xarray as xr


MethodLike = str | Mapping[str, Any] | Callable[..., Any]  # A method as a spec names it, or a user's function.
Axis = ArrayLike | Mapping[str, Any]  # As in a spec: a value, a list or a range.


def entry_of(method: Method) -> Entry | None:
    """A built-in method's row of the table."""
    return by_name(DEFAULT.methods).get(method.identity.get("use", ""))


def validity(method: Method) -> str:
    entry = entry_of(method)
    return entry.validity_with(method.identity) if entry else "unknown"


def read_rule(typed: Any, sizes: Sequence[int], level: float) -> Method:
    """A method, named as in a spec, that is a rule and exists at these sample sizes."""
    method = read_method(typed, DEFAULT, Path())
    if not isinstance(method.definition, Rule):
        raise InputError(f"{method.label} is computed from the raw samples, so it has no multiplier and no exact form.")
    check_exists(method, sizes, level)
    return method


def broadcast_shape(*arguments: FloatArray) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*(array.shape for array in arguments))
    except ValueError:
        shapes = ", ".join(str(array.shape) for array in arguments if array.ndim)
        raise InputError(f"the arguments have shapes {shapes}, which do not broadcast together.") from None


def read_axes(n1: Any, n2: Any, level: Any) -> dict[str, list[Any]]:
    """The labels of the axes n1, n2 and level, each given as in a spec."""
    levels = axes.read_axis(level, "level", values.level)
    return {"n1": axes.read_sizes(n1, "n1"), "n2": axes.read_sizes(n2, "n2"), "level": levels}


def squeezed(ds: "xr.Dataset", **typed: Any) -> "xr.Dataset":
    """Without the dimensions that were typed as a single number."""
    return ds.squeeze([dim for dim in typed if np.isscalar(typed[dim]) and ds.sizes[dim] == 1])


def critical_value(
    method: MethodLike,
    *,
    share: ArrayLike,
    n1: ArrayLike,
    n2: ArrayLike,
    level: ArrayLike = 0.95,
    future: tuple[float, float] | None = None,
) -> FloatArray:
    """The multiplier c of a rule's interval d ± c·f, where f² = s1²/n1 + s2²/n2.

    Parameters
    ----------
    method : str, dict or function
        A rule, named as in a spec, or your own.
    share : array_like
        The observed share w = (s1²/n1)/f², from 0 to 1.
    n1, n2 : array_like
        The sizes of the two samples.
    level : array_like
        The level of the two-sided interval.
    future : (m1, m2), optional
        The sizes of the future samples, for a prediction interval.

    Returns
    -------
    ndarray
        In the shape that `share`, `n1`, `n2` and `level` broadcast to.

    Examples
    --------
    >>> import sweep
    >>> sweep.critical_value("welch", share=[0, 0.5, 1], n1=5, n2=15).round(4)
    array([2.1448, 2.1702, 2.7764])
    """
    first, second = axes.sizes(n1, "n1"), axes.sizes(n2, "n2")
    levels, shares = values.each(level, values.level), values.array(share, "share")
    if not ((shares >= 0) & (shares <= 1)).all():
        raise InputError("a share must lie between 0 and 1.")
    shape = broadcast_shape(shares, first, second, levels)
    if not math.prod(shape):
        return np.empty(shape)
    rule = read_rule(method, [int(first.min()), int(second.min())], levels.max()).definition
    if rule.auxiliary:
        raise InputError("this rule reads the true ratio, so the observed share does not decide its multiplier.")
    shares, first, second, alphas = (
        np.broadcast_to(array, shape).flatten() for array in (shares, first, second, 1 - levels)
    )
    alpha = alphas if levels.size > 1 else 1 - levels.item()
    return rule(Points(shares, 1 - shares, Designs(first, second, read_future(future)), alpha)).reshape(shape)


def critical_table(
    method: MethodLike, *, n1: Axis, n2: Axis, level: Axis = 0.95, share: Axis | None = None
) -> "xr.DataArray":
    """A table of a rule's multipliers, as `critical_value` gives them.

    Parameters
    ----------
    method : str, dict or function
        A rule, named as in a spec, or your own.
    n1, n2, level : number, list or dict
        The table's axes, each a value, a list or a range as in a spec.
    share : number, list or dict, optional
        The observed shares. By default they run from 0 to 1 in steps of 0.05.

    Returns
    -------
    xarray.DataArray
        On the dimensions (n1, n2, level, share).

    Examples
    --------
    >>> import sweep
    >>> table = sweep.critical_table("banerjee", n1=5, n2=[5, 15])
    >>> print(f"{table.sel(n2=15, share=0.5).item():.4f}")
    2.4808
    """
    import xarray as xr

    share = {"from": 0, "to": 1, "step": 0.05} if share is None else share
    labels = read_axes(n1, n2, level) | {"share": axes.read_axis(share, "share", partial(values.number, what="share"))}
    if math.prod(map(len, labels.values())) > 1e8:
        raise InputError("the table is past the limit of 100,000,000 values. Shorten an axis.")
    first, second, shares = np.ix_(labels["n1"], labels["n2"], labels["share"])
    table = [critical_value(method, share=shares, n1=first, n2=second, level=one) for one in labels["level"]]
    return xr.DataArray(np.stack(table, axis=2), labels, name="critical_value")


def length_ratio(
    first: Rule, second: Rule, designs: Designs, alpha: float, within: worst.Range
) -> tuple[FloatArray, FloatArray]:
    """The greatest length of `first` relative to `second` over a range of ratios, and the ratio where it falls."""

    def relative(rows: IntArray, logits: FloatArray, wanted: BoolArray) -> FloatArray:
        found = exact.integrate([(first, alpha), (second, alpha)], designs[rows], logits, (), wanted[..., None])
        return found[..., 0, 1] / found[..., 1, 1]

    greatest, logit = worst.maximise(relative, worst.scan_within([first, second], designs, alpha, within))
    return greatest, designs.ratios(logit)


def compare(
    a: MethodLike, b: MethodLike, *, n1: Axis, n2: Axis, level: Axis = 0.95, future: tuple[float, float] | None = None
) -> "xr.Dataset":
    """Whether rule `a` dominates `b` on normal data: it is valid, no longer at any ratio, and shorter at some.

    Parameters
    ----------
    a, b : str, dict or function
        Two rules, named as in a spec, or your own.
    n1, n2, level : number, list or dict
        As in a spec. One that is given as a list or a range stays a dimension.
    future : (m1, m2), optional
        The sizes of the future samples, for prediction intervals.

    Returns
    -------
    xarray.Dataset
        `dominates` is the answer and `reason` says why. Where `a` under-covers, or else is longer, `ratio`
        is where that is worst; otherwise it is where `a` is shortest against `b`. `lowest_coverage` is that
        of `a`, and `shortest` and `longest` are the range of its length over that of `b`.

    Examples
    --------
    >>> import sweep
    >>> sweep.compare("banerjee", "hsu", n1=5, n2=15)["dominates"].item()
    True
    >>> found = sweep.compare("welch", "hsu", n1=5, n2=15)
    >>> print(found["reason"].item(), f"at ratio {found['ratio'].item():.2f}")
    under-covers at ratio 2.67
    """
    import xarray as xr

    labels = read_axes(n1, n2, level)
    *sizes, levels = labels.values()
    first, second = (read_rule(typed, [sizes[0][0], sizes[1][0]], levels[-1]).definition for typed in (a, b))
    designs = Designs.every_pair(sizes[0], sizes[1], read_future(future))
    columns = []
    for one in levels:
        tail, at_tail, _ = worst.worst_tail(first, designs, 1 - one)
        longest, at_longest = length_ratio(first, second, designs, 1 - one, worst.EVERY_RATIO)
        inverse, at_shortest = length_ratio(second, first, designs, 1 - one, worst.EVERY_RATIO)
        cases = [
            np.isnan(tail + longest + inverse),
            tail > 1 - one + rounding(one),
            longest > 1 + SAME_LENGTH,
            inverse <= 1 + SAME_LENGTH,
        ]
        reasons = ["cannot be computed to tolerance", "under-covers", "is longer", "is nowhere shorter"]
        columns.append(
            {
                "dominates": ~np.any(cases, axis=0),
                "reason": np.select(cases, reasons, "is valid, never longer, and shorter somewhere"),
                "ratio": np.select(cases[:3], [np.nan, at_tail, at_longest], at_shortest),
                "lowest_coverage": 1 - tail,
                "shortest": 1 / inverse,
                "longest": longest,
            }
        )
    shape = tuple(map(len, labels.values()))
    data = {
        name: (tuple(labels), np.stack([column[name] for column in columns], -1).reshape(shape)) for name in columns[0]
    }
    return squeezed(xr.Dataset(data, labels), n1=n1, n2=n2, level=level)
