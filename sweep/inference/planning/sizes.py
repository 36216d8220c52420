"""The sample sizes that reach a power, or that give a narrow interval."""

from dataclasses import dataclass
from typing import Any

from sweep.inference.planning.allocation import NEARLY, Allocation, Planner
from sweep.inference.planning.goal import Goal, Spreads, read_finite, read_tail
from sweep.inference.planning.power import Margin, SdRange, read_target
from sweep.inference.rules import MethodLike, read_rule
from sweep.model import values
from sweep.model.definitions import Designs
from sweep.model.errors import InputError
from sweep.model.hypothesis import ANY_DIFFERENCE, Hypothesis
from sweep.spec import axes


@dataclass(frozen=True)
class SampleSize:
    """The sizes of a planned study, as `sweep.sample_size` and `sweep.sample_size_for_width` return them.

    Attributes
    ----------
    method : str
        The rule's label.
    n1, n2 : int
        The sizes of the two groups.
    power : float
        The probability of showing the claim, or of a narrow interval. Over ranges of standard deviations
        it is the lowest.
    actual_alpha : float
        The largest probability of a false claim, at these sizes and standard deviations. For equivalence
        it is that of each one-sided test. It exceeds `alpha` where the rule does not hold its level.
    cost : float
        The cost of all the observations, which by default is their number.

    Examples
    --------
    >>> import sweep
    >>> found = sweep.sample_size("pooled", power=0.8, difference=1, sd1=2, sd2=1, allocation=2)
    >>> print(found.n1, found.n2, f"{found.actual_alpha:.3f}")
    28 56 0.111
    """

    method: str
    n1: int
    n2: int
    power: float
    actual_alpha: float
    cost: float


def read_width(typed: Any) -> float:
    if (width := read_finite(typed, "width")) <= 0:
        raise InputError(f"width {width:g} is not positive. It is the interval's full width, high − low.")
    return width


def _solve(method: MethodLike, goal: Goal, target: float, allocation: Allocation, tolerance: Any) -> SampleSize:
    if (allowed := values.number(tolerance, "tolerance")) < 0:
        raise InputError(f"tolerance {allowed:g} is negative. It is a fraction of alpha, like 0.1.")
    chosen = read_rule(method, [axes.MOST_SIZE], 1 - goal.tail)
    n1, n2 = Planner(chosen, goal, target).design(allocation, allowed)
    rule, design = chosen.definition, Designs.one(n1, n2)
    size = goal.worst_tail(rule, design)[0].item() / goal.hypothesis.sides
    cost = allocation.costs[0] * n1 + allocation.costs[1] * n2
    return SampleSize(chosen.label, n1, n2, goal.power(rule, design).item(), size, cost)


def sample_size(
    method: MethodLike,
    *,
    power: float,
    difference: float,
    sd1: SdRange,
    sd2: SdRange | None = None,
    alpha: float = 0.05,
    alternative: str = "two-sided",
    margin: Margin = 0.0,
    allocation: float | str = 1,
    n1: int | None = None,
    n2: int | None = None,
    cost: tuple[float, float] = (1, 1),
    tolerance: float = NEARLY,
) -> SampleSize:
    """The smallest groups with which a test reaches a power, on normal data with unequal variances.

    Parameters
    ----------
    method : str, dict or function
        A rule, named as in a spec, or your own.
    power : float
        The power to reach.
    difference : float
        The true difference of the means, μ1 − μ2, in the units of the outcome.
    sd1, sd2 : float or (low, high)
        The standard deviations. With a range, the power is reached at every value in it. Without `sd2`,
        the second group has the same value or range as the first.
    alpha, alternative, margin
        The test, as in `sweep.power`.
    allocation : float or "best"
        n2/n1, with n2 rounded up. "best" finds the split that costs least.
    n1, n2 : int, optional
        Give one of them to fix that group's size, and find the other.
    cost : (float, float)
        The cost of one observation in each group.
    tolerance : float
        A rule that is not valid can gain power by exceeding `alpha`. "best" accepts an excess of up to this
        fraction of `alpha`, if it is one that fades in larger samples, as Welch's does. Otherwise it takes
        the cheapest split that holds the level.

    Returns
    -------
    SampleSize
        With `n1`, `n2`, and the `power`, `actual_alpha` and `cost` at those sizes.

    Raises
    ------
    InputError
        If no size reaches the power. The message says why.

    Examples
    --------
    >>> import sweep
    >>> found = sweep.sample_size("welch", power=0.9, difference=5, sd1=6, sd2=12)
    >>> print(found.n1, found.n2, f"{found.power:.4f}")
    77 77 0.9001
    >>> found = sweep.sample_size("welch", power=0.9, difference=5, sd1=6, sd2=12, allocation="best")
    >>> print(found.n1, found.n2)
    46 93
    """
    hypothesis = Hypothesis.read(alternative, margin)
    goal = Goal(hypothesis, read_tail(alpha, hypothesis), Spreads.read(sd1, sd2), read_finite(difference, "difference"))
    return _solve(method, goal, read_target(power), Allocation.read(allocation, n1, n2, cost), tolerance)


def sample_size_for_width(
    method: MethodLike,
    *,
    width: float,
    probability: float,
    sd1: SdRange,
    sd2: SdRange | None = None,
    level: float = 0.95,
    allocation: float | str = 1,
    n1: int | None = None,
    n2: int | None = None,
    cost: tuple[float, float] = (1, 1),
    tolerance: float = NEARLY,
) -> SampleSize:
    """The smallest groups with which the interval is narrower than `width` with a given probability.

    Parameters
    ----------
    method : str, dict or function
        A rule, named as in a spec, or your own.
    width : float
        The interval's full width, high − low, in the units of the outcome.
    probability : float
        How likely it must be that the interval is narrower, whether or not it covers the true difference.
    level : float
        The level of the two-sided interval.
    sd1, sd2, allocation, n1, n2, cost, tolerance
        As in `sweep.sample_size`.

    Returns
    -------
    SampleSize
        Its `power` is the probability of a narrow interval at those sizes.

    Examples
    --------
    >>> import sweep
    >>> found = sweep.sample_size_for_width("welch", width=8, probability=0.9, sd1=6, sd2=12)
    >>> print(found.n1, found.n2, f"{found.power:.4f}")
    55 55 0.9208
    """
    goal = Goal(ANY_DIFFERENCE, 1 - values.level(level), Spreads.read(sd1, sd2), width=read_width(width))
    target = read_target(probability, "probability")
    return _solve(method, goal, target, Allocation.read(allocation, n1, n2, cost), tolerance)
