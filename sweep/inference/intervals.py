"""Intervals and p-values for the difference of two means."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sweep.inference.inversion import ProcedureOnData, RuleOnData, TestOnData
from sweep.inference.result import Interval, OnData, scatter
from sweep.inference.rules import MethodLike
from sweep.inference.samples import Group, Summary, logarithms, read_group
from sweep.model import values
from sweep.model.arrays import BoolArray, FloatArray
from sweep.model.definitions import Designs, Future, Method, Points, Rule, Test
from sweep.model.errors import InputError
from sweep.model.hypothesis import Hypothesis, read_alternative, read_margins
from sweep.problems import DEFAULT
from sweep.spec.entries import read_method
from sweep.spec.reader import check_exists, read_future

DEFAULT_METHOD = "banerjee"  # Proven valid, and never longer than Hsu's.


def interval(
    x: ArrayLike | Summary,
    y: ArrayLike | Summary,
    method: MethodLike | Method = DEFAULT_METHOD,
    level: float | None = None,
    alternative: str = "two-sided",
    *,
    null: ArrayLike | None = None,
    margin: float | tuple[float, float] | None = None,
    alpha: float | None = None,
    log: bool = False,
    axis: int | None = 0,
    nan_policy: str = "propagate",
    future: tuple[float, float] | None = None,
    seed: int = 0,
) -> Interval:
    """The interval for the mean of x's population less that of y's, and the test that goes with it.

    Parameters
    ----------
    x, y : array_like or sweep.Summary
        The two samples, or their summary figures. Data frames with the same columns are matched by name.
    method : str, dict or function
        A method, named as in a spec, or your own. The default's validity is proven.
    level : float, optional
        The level of the interval: 0.95 by default, and 0.9 for equivalence, whose two tests each
        spend one tail. A one-sided interval has this level on its one side.
    alternative : {"two-sided", "less", "greater", "equivalent"}
        The claim about the difference. Two margins imply "equivalent".
    null : array_like, optional
        The difference that is tested: 0 by default, or a ratio of 1 with `log`. It does not move the interval.
    margin : float or (low, high), optional
        In place of `null`: the margin of a non-inferiority test, with its sign, or the margins of equivalence.
    alpha : float, optional
        In place of `level`: the size of the test, as in `sweep.power`.
    log : bool
        Works on the logarithms, and reports the ratio of geometric means. `null` and `margin` are ratios too.
    axis : int or None
        The axis along which each sample lies. The other axes are a batch of data sets.
    nan_policy : {"propagate", "omit", "raise"}
        What to do with NaN, as in SciPy.
    future : (m1, m2), optional
        Predicts the difference of the means of future samples of these sizes.
    seed : int
        Fixes the resamples of a bootstrap or permutation method.

    Returns
    -------
    Interval

    Examples
    --------
    >>> import sweep
    >>> x, y = [5.1, 4.9, 6.2, 5.8, 7.4, 4.4, 5.5], [3.0, 6.5, 1.2, 4.4, 2.9, 5.1, 0.7, 3.8, 4.6]
    >>> found = sweep.interval(x, y)
    >>> print(f"{found.estimate:.2f} ({found.low:.2f} to {found.high:.2f}), p = {found.pvalue:.3f}")
    2.04 (0.35 to 3.73), p = 0.024
    >>> found = sweep.interval([98, 105, 91, 110, 102], [100, 96, 108, 93, 104], log=True, margin=(0.8, 1.25))
    >>> print(f"{found.estimate:.3f} ({found.low:.3f} to {found.high:.3f}), shown: {found.shown}")
    1.009 (0.923 to 1.104), shown: True
    """
    side, tested = _read_claim(alternative, null, margin, log)
    confidence, tail = _read_level(level, alpha, side)
    sizes = read_future(future)
    chosen = method if isinstance(method, Method) else read_method(method, DEFAULT, Path())
    y = _in_order_of(x, y) if axis == 0 else y
    given = read_group(x, "x", axis, nan_policy), read_group(y, "y", axis, nan_policy)
    first, second = (logarithms(given[0], "x"), logarithms(given[1], "y")) if log else given
    try:
        shape = np.broadcast_shapes(first.n.shape, second.n.shape, tested[0].shape)
    except ValueError:
        raise InputError(
            f"x, y and null are batches of shapes {first.n.shape}, {second.n.shape} and {tested[0].shape}, "
            "which do not match."
        ) from None
    small = {int(n) for group in (first, second) for n in np.unique(group.n[group.n < 100])}
    check_exists(chosen, small | {100}, 1 - tail, sizes)
    usable = np.broadcast_to(~np.isnan(first.origin + first.sd) & ~np.isnan(second.origin + second.sd), shape)
    everywhere = bool(usable.all())

    def gather(array: FloatArray) -> FloatArray:
        return np.broadcast_to(array, shape).flatten() if everywhere else np.broadcast_to(array, shape)[usable]

    def spread(array: Any) -> Any:
        return np.broadcast_to(array, shape).copy()[()]

    on_data = _on_data(chosen, first, second, sizes, gather, usable, values.whole(seed, "seed", 0, 2**128))
    if side != "two-sided" and not on_data.one_sided:
        raise InputError(f"{chosen.label} has no one-sided form: its two tails are not known to be equal.")
    figures = _figures(chosen, on_data, tail, side, [gather(one) for one in tested], log)
    estimate, low, high = map(partial(scatter, usable=usable), figures)
    null = tested[0][()]
    if side == "equivalent":
        upper = _upper_margin_decides(on_data, np.log(tested) if log else np.array(tested))
        null = np.where(scatter(upper, usable) == 1, tested[1], tested[0])[()]
    margins = None if margin is None else (float(tested[0]), float(tested[-1]))
    return Interval(
        *(chosen.label, confidence, side, estimate, low, high),
        n1=spread(first.n.astype(int)),
        n2=spread(second.n.astype(int)),
        error=scatter(on_data.error, usable),
        null=null,
        margin=margins if margins is None or side == "equivalent" else margins[0],
        mean1=spread(given[0].mean),
        sd1=spread(given[0].sd),
        mean2=spread(given[1].mean),
        sd2=spread(given[1].sd),
        geometric_mean1=spread(np.exp(first.mean)) if log else None,
        geometric_mean2=spread(np.exp(second.mean)) if log else None,
        _on_data=on_data,
        _usable=usable,
    )


def _in_order_of(x: Any, y: Any) -> Any:
    """A data frame y with its columns in the order of x's, if the two have the same ones."""
    ours, theirs = (list(one.columns) if hasattr(one, "iloc") and one.ndim == 2 else [] for one in (x, y))
    return y[ours] if ours != theirs and set(ours) == set(theirs) else y


def _read_claim(alternative: Any, null: Any, margin: Any, log: bool) -> tuple[str, list[FloatArray]]:
    """The alternative, and the null or the margins as they are reported."""
    side = read_alternative(alternative)
    if margin is None and side != "equivalent":
        tested = [values.array(float(log) if null is None else null, "null")]
        if not np.isfinite(tested[0]).all():
            raise InputError("null must be a finite number.")
    elif null is not None:
        raise InputError("null and margin both say what is tested. Give one of them.")
    else:
        margins = None if margin is None else read_margins(margin)
        if margins and side == "two-sided":
            if len(margins) == 1:
                raise InputError(
                    "one margin needs an alternative: greater or less for non-inferiority, or else equivalent."
                )
            side = "equivalent"
        if log and margins and side == "equivalent" and len(margins) == 1:
            margins = sorted([margins[0], 1 / margins[0]]) if margins[0] > 0 else [-1.0, 1.0]
        tested = [np.array(one) for one in Hypothesis.read(side, margins).margins]
    if log and (tested[0] <= 0).any():
        raise InputError("with log, null and margin are ratios above 0, like 0.8 and 1.25.")
    return side, tested


def _read_level(level: Any, alpha: Any, side: str) -> tuple[float, float]:
    """The level of the reported interval, and 1 − the level of the two-sided interval with the same limits."""
    if level is not None and alpha is not None:
        raise InputError("level and alpha each settle the other. Give one of them.")
    if level is None:
        size = values.level(0.05 if alpha is None else alpha, "alpha")
        if side != "two-sided" and size >= 0.5:
            raise InputError(f"a one-sided test needs an alpha below 0.5, not {size:g}.")
        level = 1 - size * (2 if side == "equivalent" else 1)
    level, one_sided = values.level(level), side in ("less", "greater")
    if one_sided and level <= 0.5:
        raise InputError(f"a one-sided interval needs a level above 0.5, not {level:g}.")
    return level, (1 - level) * (2 if one_sided else 1)


def _upper_margin_decides(on_data: OnData, margins: FloatArray) -> BoolArray:
    """Whether each data set's estimate is nearer the upper margin, or for a test, whether that p-value is larger."""
    if not isinstance(on_data, TestOnData):
        return on_data.estimate > margins.mean()
    less, greater = on_data.pvalues(np.tile(margins, (len(on_data.pairs), 1)))
    return less[:, 1] > greater[:, 0]


def _figures(
    method: Method, on_data: OnData, tail: float, side: str, tested: list[FloatArray], log: bool
) -> list[FloatArray]:
    """The estimate and the two limits of each usable data set, as they are reported."""
    linear = list(on_data.limits(tail))
    if not isinstance(on_data, TestOnData):
        if np.isnan(linear).any():
            raise InputError(f"{method.label} gives no interval for these data: a limit is NaN.")
        linear = [np.where(side == "less", -np.inf, linear[0]), np.where(side == "greater", np.inf, linear[1])]
    with np.errstate(over="ignore"):
        estimate, *limits = (np.exp(one) if log else one for one in (on_data.estimate, *linear))
    # On tied data a limit can equal the null, and rounding must not hide it.
    if isinstance(on_data, ProcedureOnData):
        for null in tested:
            tied = [abs(end - (np.log(null) if log else null)) <= on_data.ties for end in linear]
            limits = [np.where(at, null, end) for at, end in zip(tied, limits, strict=True)]
    return [estimate, *limits]


def _on_data(
    method: Method,
    first: Group,
    second: Group,
    future: Future,
    gather: Callable[[FloatArray], FloatArray],
    usable: BoolArray,
    seed: int,
) -> OnData:
    designs = Designs(gather(first.n), gather(second.n), future)
    part1, part2 = (
        gather(group.sd) * np.sqrt(weight) for group, weight in zip((first, second), designs.weights, strict=True)
    )
    error = np.hypot(part1, part2)
    if not error.all() and not isinstance(method.definition, Test):
        where = f" in data set {np.argwhere(usable)[error.argmin()].tolist()}" if usable.ndim else ""
        raise InputError(f"both samples are constant{where}, so there is no standard error and no interval.")
    if isinstance(rule := method.definition, Rule):
        if rule.auxiliary:
            raise InputError(f"{method.label} reads the true ratio of variances, so it cannot be applied to data.")
        estimate = gather((first.origin - second.origin) + (first.offset - second.offset))
        return RuleOnData(rule, Points((part1 / error) ** 2, (part2 / error) ** 2, designs, 0.05), estimate, error)
    if first.raw is None or second.raw is None:
        raise InputError(f"{method.label} needs the samples themselves, not their summary figures.")
    x, y = (np.broadcast_to(raw, usable.shape + raw.shape[-1:])[usable] for raw in (first.raw, second.raw))
    pairs = [(a[~np.isnan(a)], b[~np.isnan(b)]) for a, b in zip(x, y, strict=True)]
    kind = TestOnData if isinstance(method.definition, Test) else ProcedureOnData
    return kind(method.definition, pairs, error, seed)
