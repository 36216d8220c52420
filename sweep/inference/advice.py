"""Which rule to use for a design, and how large the samples must be."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from sweep.inference.planning import protocol
from sweep.inference.planning.allocation import Allocation, Design, Planner, Unreachable, round_up
from sweep.inference.planning.pilot import PilotCheck, check, read_pilot
from sweep.inference.planning.power import Margin, SdRange, read_target
from sweep.inference.planning.question import Question, read_dropout, read_goal, read_spreads
from sweep.inference.planning.verdicts import Verdict, judge, least_regret
from sweep.inference.rules import MethodLike, read_rule, validity
from sweep.model import values
from sweep.model.definitions import Designs, Method
from sweep.model.errors import InputError
from sweep.model.hypothesis import Hypothesis
from sweep.spec import axes
from sweep.spec.entries import read_all, source_name
from sweep.spec.reader import check_exists

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CANDIDATES = (
    *("hsu", "banerjee", "fiducial", "calibrated", "tempered"),
    *("cochran-cox", "welch", "welch-aspin", "pooled", "pretest"),
)

Plan = tuple[Method, Design]


@dataclass(frozen=True)
class Sizes:
    """The cheapest design with which a method reaches the power everywhere in the range, and how many to enrol."""

    method: str
    n1: int
    n2: int
    power: float
    lowest_coverage: float
    holds_level: bool
    enrol1: int
    enrol2: int
    cost: float


@dataclass(frozen=True)
class Advice:
    """What `sweep.advise` finds. Beside the fields below, it keeps the arguments as they were understood.

    Attributes
    ----------
    n1, n2 : int
        The design at which the rules are judged.
    methods : list
        For each rule: `holds_level`, `lowest_coverage`, `at_ratio`, its `shortest` and `longest` length
        relative to Hsu's, its lowest `power` and its least `detectable` difference.
    use, use_proven : str or None
        Of the rules that hold the level, the one that is never far from the shortest; and the same among
        those whose validity is proven.
    sizes : list
        For each rule that can reach the target power: `n1`, `n2`, `power`, `lowest_coverage`,
        `holds_level`, `cost`, and the numbers to enrol, `enrol1` and `enrol2`.
    unreachable : dict
        Why each of the other rules cannot.
    sentence : str or None
        The plan for the recommended rule, in the words of a protocol.
    pilot : list
        For each rule, on the pilot's shape: `power` and `actual_alpha`, each with its standard error in `*_se`.

    Examples
    --------
    >>> import sweep
    >>> advice = sweep.advise(n1=8, n2=23, methods=["hsu", "banerjee", "welch"])
    >>> [(verdict.method, verdict.holds_level) for verdict in advice.methods]
    [('hsu', True), ('banerjee', True), ('welch', False)]
    """

    n1: int
    n2: int
    level: float
    ratio: tuple[float, float]
    effect: float | None
    power: float | None
    methods: list[Verdict]
    use: str | None
    use_proven: str | None
    sizes: list[Sizes]
    unreachable: dict[str, str]
    alpha: float
    alternative: str
    margin: float | list[float]
    difference: float | None
    width: float | None
    sd: tuple[tuple[float, float], tuple[float, float]] | None
    dropout: float
    sentence: str | None
    pilot: list[PilotCheck]
    _draw: Callable[[], "Figure"] | None = field(repr=False, compare=False)

    def plot(self) -> "Figure":
        """Each rule's lowest power against the sample size.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import sweep
        >>> figure = sweep.advise(difference=5, sd1=6, sd2=12, power=0.9, methods="welch").plot()
        >>> figure.axes[0].get_xlabel()
        'n1 + n2'
        """
        if self._draw is None:
            raise InputError("a plot of power needs an effect, a difference or a width.")
        return self._draw()


def _enrolled(design: Design, dropout: float) -> Design:
    first, second = round_up(np.array(design) / (1 - dropout)).tolist()
    return first, second


def _sizes(method: Method, asked: Question, target: float) -> Sizes:
    goal, sizes = asked.goal, Planner(method, asked.goal, target).design(asked.allocation, tolerance=0.0)
    rule, design = method.definition, Designs.one(*sizes)
    tail, power = goal.worst_tail(rule, design)[0].item(), goal.power(rule, design).item()
    holds, cost = bool(tail <= goal.most_tail()), float(np.dot(asked.allocation.costs, sizes))
    return Sizes(method.label, *sizes, power, 1 - tail, holds, *_enrolled(sizes, asked.dropout), cost)


def _plan_each(asked: Question) -> tuple[list[Sizes], dict[str, str]]:
    """The sizes of the rules that can reach the target, and why the others cannot."""
    sizes, unreachable = [], {}
    if asked.target is None or not asked.has_aim:
        return [], {}
    for method in asked.rules:
        try:
            sizes.append(_sizes(method, asked, asked.target))
        except Unreachable as error:
            unreachable[method.label] = str(error)
    if not sizes:
        raise InputError(next(iter(unreachable.values())))
    return sizes, unreachable


def _sentence(asked: Question, method: Method, sizes: Design) -> str | None:
    goal = asked.goal
    if not (goal.width or (asked.has_aim and goal.hypothesis.is_true_at(goal.difference))):
        return None
    power = goal.power(method.definition, Designs.one(*sizes)).item()
    return protocol.sentence(method, goal, sizes, power, asked.dropout, _enrolled(sizes, asked.dropout))


def _draw(asked: Question, plans: list[Plan]) -> "Figure":
    """Each rule's curve passes through its own design, and keeps that design's proportion or its fixed group."""
    from sweep.views.figures.sample_size import PowerCurve, power_against_n

    allocation = Allocation() if asked.target is None else asked.allocation
    curves, longest = [], max(sum(sizes) for _, sizes in plans)
    for method, (n1, n2) in plans:
        planner = Planner(method, asked.goal, asked.target or 0.5)
        line = replace(allocation, ratio=n2 / n1) if allocation.is_free else allocation
        own, (low, high) = n2 if line.n1 else n1, line.span(planner.least)
        steps = np.linspace(0, 1, 15 if planner.frugal else 60) ** 1.5
        top = min(max(1.6 * own * longest / (n1 + n2), low + 8), high)
        first, second = line.line(np.union1d((low + (top - low) * steps).astype(int), [own]))
        curves.append(PowerCurve(method.label, first + second, planner.power(first, second), n1 + n2))
    return power_against_n(curves, asked.target, *protocol.caption(asked.goal, allocation))


def _answer(asked: Question) -> Advice:
    goal, rules, (sizes, unreachable) = asked.goal, asked.rules, _plan_each(asked)
    n1, n2 = asked.design or (sizes[0].n1, sizes[0].n2)
    for method in rules:
        check_exists(method, [n1, n2], 1 - goal.tail)
    design = Designs.one(n1, n2)
    verdicts = [judge(method, design, goal, asked.has_aim, None if asked.has_aim else asked.target) for method in rules]
    holding = [method for method, verdict in zip(rules, verdicts, strict=True) if verdict.holds_level]
    use = least_regret(holding, design, goal)
    proven = least_regret([method for method in holding if validity(method) == "proven"], design, goal)

    by_label = {method.label: method for method in rules}
    own = {row.method: (row.n1, row.n2) for row in sizes} or dict.fromkeys(by_label, (n1, n2))
    plans = [(by_label[label], own[label]) for label in own]
    chosen = next(label for label in (proven, use, *own) if label in own)
    difference = goal.difference if asked.has_aim and not goal.width else None
    checks = [check(*plan, goal, asked.pilot, difference is not None, asked.seed) for plan in plans if asked.pilot]
    return Advice(
        n1=n1,
        n2=n2,
        level=1 - goal.tail,
        ratio=goal.spreads.within,
        effect=None if goal.spreads.sds else difference,
        power=asked.target,
        methods=verdicts,
        use=use,
        use_proven=proven,
        sizes=sizes,
        unreachable=unreachable,
        alpha=goal.alpha,
        **goal.hypothesis.as_typed(),
        difference=difference if goal.spreads.sds else None,
        width=goal.width,
        sd=goal.spreads.sds,
        dropout=asked.dropout,
        sentence=_sentence(asked, by_label[chosen], own[chosen]),
        pilot=checks,
        _draw=partial(_draw, asked, plans) if asked.has_aim else None,
    )


def advise(
    *,
    n1: int | None = None,
    n2: int | None = None,
    level: float | None = None,
    ratio: float | tuple[float, float] | None = None,
    effect: float | None = None,
    power: float | None = None,
    methods: MethodLike | Sequence[MethodLike] = CANDIDATES,
    difference: float | None = None,
    sd1: SdRange | None = None,
    sd2: SdRange | None = None,
    alpha: float | None = None,
    alternative: str = "two-sided",
    margin: Margin | None = None,
    width: float | None = None,
    allocation: float | str | None = None,
    cost: tuple[float, float] | None = None,
    dropout: float = 0.0,
    pilot: ArrayLike | tuple[ArrayLike, ArrayLike] | None = None,
    seed: int = 0,
) -> Advice:
    """Judge several rules on normal data, and find the sample sizes that each of them needs.

    Parameters
    ----------
    n1, n2 : int, optional
        The design at which the rules are judged. With a target `power`, one of them alone fixes that
        group's size, and with neither the rules are judged at the sizes that the first one needs.
    level, alpha : float, optional
        The level of the two-sided interval, or else the size of the test, which is 0.05 by default.
    ratio : float or (low, high), optional
        The range of σ1²/σ2², which by default is every ratio.
    effect : float, optional
        The true difference over √((σ1² + σ2²)/2). `margin` and `width` are then in that unit too.
    power : float, optional
        A target. With an effect, a difference or a width it gives sample sizes. With a design and
        standard deviations alone, it gives the least detectable difference.
    methods : list
        The rules, named as in a spec.
    difference, sd1, sd2, alternative, margin, cost
        As in `sweep.sample_size`. They stand in place of `effect` and `ratio`.
    width : float, optional
        Plans for an interval narrower than this, in place of a test. `power` is its probability.
    allocation : float or "best", optional
        n2/n1. The default is 1 with `sd1`, and "best" without it or with a `cost`. The best split is the
        cheapest that holds the level, if the rule has one that does.
    dropout : float
        The fraction of those enrolled who will give no outcome.
    pilot : array_like or a pair of them, optional
        Pilot values for both groups, or for each. Every rule's design is simulated on their shape, and
        their standard deviations are used if no others are given.
    seed : int
        Of that simulation.

    Returns
    -------
    Advice

    Examples
    --------
    >>> import sweep
    >>> sweep.advise(n1=8, n2=23).use_proven
    'banerjee'
    >>> (sizes,) = sweep.advise(ratio=4, effect=0.5, power=0.8, methods="pooled").sizes
    >>> sizes.n1, sizes.n2, sizes.holds_level
    (65, 64, True)
    """
    samples = None if pilot is None else read_pilot(pilot)
    spreads = read_spreads(ratio, sd1, sd2, samples, effect is not None)
    hypothesis = Hypothesis.read(alternative, margin)
    goal = read_goal(hypothesis, spreads, level=level, alpha=alpha, effect=effect, difference=difference, width=width)
    design = [] if n1 is None or n2 is None else [axes.size(n1, "n1"), axes.size(n2, "n2")]
    if allocation is None:
        allocation = 1 if spreads.sds and cost is None else "best"
    listed = read_all(methods, "methods", lambda typed: read_rule(typed, design, 1 - goal.tail), source_name)
    question = Question(
        rules=[rule for _, rule in sorted(listed.values(), key=operator.itemgetter(0))],
        goal=goal,
        has_aim=any(aim is not None for aim in (effect, difference, width)),
        target=None if power is None else read_target(power),
        design=design,
        allocation=Allocation.read(allocation, cost=cost) if design else Allocation.read(allocation, n1, n2, cost),
        dropout=read_dropout(dropout),
        pilot=samples,
        seed=values.whole(seed, "seed", 0, 2**128),
    )
    return _answer(question)
