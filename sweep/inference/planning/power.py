"""The power of a design, and the least difference that it can detect."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sweep.engines import exact
from sweep.engines.events import Events
from sweep.inference.planning.goal import Goal, Spreads, read_tail
from sweep.inference.rules import MethodLike, broadcast_shape, read_rule
from sweep.model import values
from sweep.model.arrays import FloatArray
from sweep.model.definitions import BOUNDARY, Designs, Method
from sweep.model.errors import InputError
from sweep.model.hypothesis import Hypothesis, read_alternative
from sweep.spec import axes

SdRange = float | tuple[float, float]
Margin = float | tuple[float, float]


def power(
    method: MethodLike,
    *,
    n1: ArrayLike,
    n2: ArrayLike,
    difference: ArrayLike,
    sd1: ArrayLike,
    sd2: ArrayLike | None = None,
    alpha: ArrayLike = 0.05,
    alternative: str = "two-sided",
    margin: ArrayLike | tuple[ArrayLike, ArrayLike] = 0.0,
) -> Any:
    """The probability that a test shows its claim, on normal data with unequal variances, to 1e-9.

    All the numbers broadcast against each other, and are in the units of the outcome.

    Parameters
    ----------
    method : str, dict or function
        A rule, named as in a spec, or your own.
    n1, n2 : array_like
        The sizes of the two groups.
    difference : array_like
        The true difference of the means, μ1 − μ2.
    sd1, sd2 : array_like
        The true standard deviations. Without `sd2`, both groups have `sd1`.
    alpha : array_like
        The size of the test. For equivalence it is the size of each of the two one-sided tests.
    alternative : {"two-sided", "less", "greater", "equivalent"}
        The claim: that μ1 − μ2 differs from the margin, is less or greater, or lies between two margins.
    margin : array_like, or a pair of them
        For "equivalent" it is (low, high), or one number m for (−m, m). Otherwise, give several as a list.

    Returns
    -------
    float or ndarray
        The power. With the difference on the margin, it is the test's true size.

    Examples
    --------
    >>> import sweep
    >>> sweep.power("welch", n1=[20, 40], n2=40, difference=3, sd1=5, sd2=8).round(4)
    array([0.4148, 0.5085])
    >>> trial = {"difference": -4, "sd1": 18, "sd2": 15, "alternative": "equivalent", "margin": (-19.2, 19.2)}
    >>> print(f"{sweep.power('welch', n1=17, n2=17, **trial):.9f}")
    0.823894838
    """
    side = read_alternative(alternative)
    given = [
        axes.sizes(n1, "n1"),
        axes.sizes(n2, "n2"),
        values.each(alpha, partial(read_tail, hypothesis=Hypothesis(side))),
        _finite(difference, "difference"),
        _finite(sd1, "sd1"),
        _finite(sd1 if sd2 is None else sd2, "sd2"),
        *_bounds(side, margin),
    ]
    shape = broadcast_shape(*given)
    first, second, tails, shift, one, other, low, high = (np.broadcast_to(array, shape).flatten() for array in given)
    unit = np.hypot(one, other) / math.sqrt(2)
    if (one < 0).any() or (other < 0).any() or not unit.all():
        raise InputError("sd1 and sd2 must be 0 or more, and not both 0.")
    out = np.empty(len(unit))
    with np.errstate(divide="ignore"):
        logits = (2 * (np.log(one) - np.log(other)) + np.log(second / first)).clip(-BOUNDARY, BOUNDARY)
    for tail in np.unique(given[2]).tolist() if len(out) else ():
        at = np.flatnonzero(tails == tail)
        rule = read_rule(method, [int(first[at].min()), int(second[at].min())], 1 - tail).definition
        column = np.s_[at, None, None]
        events = Events.of(side, low[column], high[column], shift[column]).in_units_of(unit[column])
        out[at] = exact.probability((rule, tail), Designs(first[at], second[at]), logits[at, None], events).ravel()
    return out.reshape(shape)[()]


def _finite(typed: Any, what: str) -> FloatArray:
    found = np.array(values.number(typed, what)) if isinstance(typed, str) else values.array(typed, what)
    if not np.isfinite(found).all():
        raise InputError(f"{what} must be finite.")
    return found


def _bounds(side: str, margin: Any) -> list[FloatArray]:
    """Hypothesis.bounds, for margins that may be arrays."""
    # A tuple of two reads as the margins of equivalence, so it is not quietly taken for two separate tests.
    pair = isinstance(margin, tuple) and len(margin) == 2 and side != "equivalent"
    if pair or isinstance(margin, str) or not np.iterable(margin):
        return [np.array(bound) for bound in Hypothesis.read(side, margin).bounds]
    if side != "equivalent":
        one = _finite(margin, "margin")
        return [np.array(-np.inf) if side == "less" else one, np.array(np.inf) if side == "greater" else one]
    ends = [_finite(end, "margin") for end in margin]
    if len(ends) != 2 or not (ends[0] < ends[1]).all():
        raise InputError("equivalence needs a low and a higher margin, like (-0.5, 0.5). Each may be an array.")
    return ends


def read_target(typed: Any, what: str = "power") -> float:
    if (target := values.level(typed, what)) > 0.999999:
        raise InputError(f"{what} {target:.10g} is past the limit of 0.999999.")
    return target


def least_difference(method: Method, goal: Goal, design: Designs, target: float) -> float:
    """The difference at which the lowest power equals the target. NaN if it never does."""
    from scipy.optimize import brentq

    def excess(difference: float) -> float:
        return replace(goal, difference=difference).power(method.definition, design).item() - target

    near = goal.hypothesis.margins[-1]
    error = float(np.hypot(*(goal.spreads.corners / np.sqrt([design.n1, design.n2]))).max())
    if goal.hypothesis.alternative == "equivalent":
        far = sum(goal.hypothesis.margins) / 2
    else:
        step = -error if goal.hypothesis.alternative == "less" else error
        far = next((near + step * 4**k for k in range(1, 30) if excess(near + step * 4**k) >= 0), near)
    return brentq(excess, near, far, xtol=1e-11 * error) if excess(near) < 0 <= excess(far) else math.nan


def detectable_difference(
    method: MethodLike,
    *,
    n1: int,
    n2: int,
    power: float,
    sd1: SdRange,
    sd2: SdRange | None = None,
    alpha: float = 0.05,
    alternative: str = "two-sided",
    margin: Margin = 0.0,
) -> float:
    """The true difference nearest to the margin at which a design has the given power.

    Parameters
    ----------
    method : str, dict or function
        A rule, named as in a spec, or your own.
    n1, n2 : int
        The sizes of the two groups.
    power : float
        The power to reach.
    sd1, sd2 : float or (low, high)
        The standard deviations. With a range, the power is reached at every value in it.
    alpha, alternative, margin
        The test, as in `sweep.power`.

    Returns
    -------
    float
        μ1 − μ2. For a two-sided test it is the one above the margin. For equivalence it is the largest
        difference that keeps the power. Each has a mirror image on the other side.

    Examples
    --------
    >>> import sweep
    >>> print(f"{sweep.detectable_difference('welch', n1=20, n2=40, power=0.8, sd1=5, sd2=8):.4f}")
    4.8175
    """
    hypothesis, target = Hypothesis.read(alternative, margin), read_target(power)
    goal = Goal(hypothesis, read_tail(alpha, hypothesis), Spreads.read(sd1, sd2))
    sizes = [axes.size(n1, "n1"), axes.size(n2, "n2")]
    chosen, design = read_rule(method, sizes, 1 - goal.tail), Designs.one(sizes[0], sizes[1])
    if not math.isnan(found := least_difference(chosen, goal, design, target)):
        return found
    best = replace(goal, difference=float(np.mean(hypothesis.margins))).power(chosen.definition, design).item()
    if best < target and hypothesis.alternative == "equivalent":
        raise InputError(
            f"no difference has power {target:g}: even midway between the margins it is {best:.4f}. "
            "Raise the sizes, or widen the margins."
        )
    raise InputError(f"power {target:g} is no more than the test's size, so every difference has it. Aim higher.")
