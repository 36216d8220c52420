"""The cheapest design that reaches a power: in a given proportion, with one group fixed, or split freely."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any, Self

import numpy as np

from sweep.inference.planning import search
from sweep.inference.planning.goal import Goal
from sweep.inference.rules import validity
from sweep.model import values
from sweep.model.arrays import BoolArray, IntArray
from sweep.model.definitions import Designs, Method, Rule
from sweep.model.errors import InputError, brief
from sweep.spec import axes

NEARLY = 0.1  # Bradley's (1978) stringent criterion: a test's size may exceed α by a tenth of α.
_MOST = axes.MOST_SIZE
_largest_error = lru_cache(maxsize=8)(Goal.largest_error)

Design = tuple[int, int]
Line = Callable[[IntArray], tuple[IntArray, IntArray]]  # From one group's sizes to designs.


class Unreachable(InputError):
    """No design of the kind that was asked for reaches the target."""


def _pair(typed: Any, what: str, example: str) -> list[float]:
    listed = typed.replace(",", ":").split(":") if isinstance(typed, str) else axes.items(typed, what)
    numbers = [values.number(one, what) for one in listed]
    if len(numbers) > 2 or not all(0 < number < math.inf for number in numbers):
        raise InputError(f"{what} {brief(typed)} must be {example}.")
    return numbers


@dataclass(frozen=True)
class Allocation:
    """How the two sizes are tied together. With no `ratio` and no fixed size, they are free."""

    ratio: float | None = None  # n2/n1.
    n1: int | None = None
    n2: int | None = None
    costs: tuple[float, float] = (1.0, 1.0)

    @classmethod
    def read(cls, allocation: Any, n1: Any = None, n2: Any = None, cost: Any = None) -> Self:
        costs = _pair(1 if cost is None else cost, "cost", "the positive cost of an observation in each group")
        if not 1e-6 <= costs[0] / costs[-1] <= 1e6:
            raise InputError("one cost is over a million times the other. Fix the dearer group's size instead.")
        fixed = {key: axes.size(typed, key) for key, typed in (("n1", n1), ("n2", n2)) if typed is not None}
        if len(fixed) == 2:
            raise InputError("n1 and n2 are both given, so no size is left to find. Leave out one of them, or both.")
        ratio = None
        if not (isinstance(allocation, str) and values.name(allocation) == "best"):
            parts = _pair(allocation, "allocation", "n2/n1, like 2, or n1:n2, like 1:2, or best")
            ratio = parts[-1] / (parts[0] if len(parts) == 2 else 1)
            if not 1e-6 <= ratio <= 1e6:
                raise InputError(f"allocation {ratio:g} is not between 1e-6 and 1e6. It is n2/n1.")
        if fixed and ratio not in (None, 1):
            raise InputError(f"{min(fixed)} is fixed, so the allocation follows from the power. Leave one of them out.")
        return cls(None if fixed else ratio, fixed.get("n1"), fixed.get("n2"), (costs[0], costs[-1]))

    @property
    def is_free(self) -> bool:
        return self.ratio is self.n1 is self.n2 is None

    def line(self, sizes: IntArray) -> tuple[IntArray, IntArray]:
        """The designs at these sizes of the first group, or of the second if the first is fixed."""
        if self.ratio is not None:
            return sizes, round_up(self.ratio * sizes)
        return (np.full(len(sizes), self.n1), sizes) if self.n1 else (sizes, np.full(len(sizes), self.n2))

    def span(self, least: int) -> tuple[int, int]:
        """The first and the last size on the line at which both groups have from `least` to the limit."""
        ratio = self.ratio or 1
        return max(least, int((least - 1) / ratio * (1 + 1e-12)) + 1), min(_MOST, int(_MOST / ratio))


def round_up(sizes: Any) -> Any:
    """To whole sizes. 1.1 × 10 is 11, though its float is a little more."""
    return np.ceil(sizes * (1 - 1e-14)).astype(int)


@dataclass(frozen=True)
class Planner:
    """Finds the sizes at which one method reaches the `target` probability of the goal."""

    method: Method
    goal: Goal
    target: float

    @cached_property
    def least(self) -> int:
        """The smallest group for which the rule exists."""
        objection = self.method.definition.objection
        return next(n for n in range(2, _MOST) if not (objection and objection(n, self.goal.tail)))

    @cached_property
    def _valid(self) -> bool:
        return validity(self.method) in ("proven", "checked")

    @cached_property
    def _optimist(self) -> "Planner | None":
        """For a rule that is solved at each design, the planner of a quick rule that is never longer."""
        bound = self.method.definition.lower_bound
        return replace(self, method=replace(self.method, definition=Rule(bound))) if bound else None

    @property
    def frugal(self) -> bool:
        """Whether as few designs as possible must be tried."""
        return self._optimist is not None

    def _reaches(self, n1: IntArray, n2: IntArray) -> BoolArray:
        passes = self._optimist._reaches(n1, n2) if self._optimist else np.ones(len(n1), bool)
        if passes.any():
            passes[passes] = self.goal.reaches(self.method.definition, Designs(n1 * 1.0, n2 * 1.0)[passes], self.target)
        return passes

    def _holds(self, n1: IntArray, n2: IntArray, tolerance: float) -> BoolArray:
        return self.goal.holds(self.method.definition, Designs(n1 * 1.0, n2 * 1.0), tolerance)

    def power(self, n1: IntArray, n2: IntArray) -> Any:
        return self.goal.power(self.method.definition, Designs(n1 * 1.0, n2 * 1.0))

    def design(self, allocation: Allocation, tolerance: float = NEARLY) -> Design:
        goal = self.goal
        if not goal.width and not goal.hypothesis.is_true_at(goal.difference):
            raise Unreachable(
                f"no size reaches that power: a difference of {goal.difference:g} does not satisfy the claim "
                f"{goal.hypothesis.describe('μ1 − μ2')}, so power is only the chance of a false claim. "
                "Check the signs of the difference and the margin, and the alternative."
            )
        return self._best(allocation.costs, tolerance) if allocation.is_free else self._on_line(allocation)

    def _floor(self, sizes: IntArray, tolerance: float, flip: bool) -> IntArray:
        """For each size of the first group, or the second if `flip`, the least that the other could do with."""
        corners, error = self.goal.spreads.corners, _largest_error(self.goal, self.target, tolerance)
        with np.errstate(all="ignore"):
            own, other = ((corners[::-1] if flip else corners) / error) ** 2
            room = 1 - own / sizes[:, None]
            return np.ceil(np.where(room > 0, other / room, np.inf).max(axis=1).clip(max=2 * _MOST)).astype(int)

    def _first(self, line: Line, low: int, high: int, tooth: int = 0) -> int:
        def could(sizes: IntArray) -> BoolArray:
            return line(sizes)[1] >= self._floor(line(sizes)[0], 0.0, False)

        if self._optimist:
            low, tooth = self._optimist._first(line, low, high, tooth), 0
        elif self._valid:  # Sizes that the best possible test could not do with are skipped.
            low = search.first_on_line(could, low, high)
        if low == search.NONE:
            return search.NONE
        return search.first_on_line(lambda sizes: self._reaches(*line(sizes)), low, high, tooth, self.frugal)

    def _on_line(self, allocation: Allocation) -> Design:
        low, high = allocation.span(self.least)
        fixed = allocation.n1 or allocation.n2
        if low > high or (fixed or _MOST) < self.least:
            raise Unreachable(f"{self.method.label} needs from {self.least} to {_MOST:,} observations in each group.")
        ratio = allocation.ratio or 1.0
        n = self._first(allocation.line, low, high, 0 if ratio.is_integer() else min(int(8 + 2 / ratio), 500))
        if n == search.NONE and not fixed:
            raise self._past_the_limit()
        if n == search.NONE:
            top, most = search.peak(lambda sizes: self.power(*allocation.line(sizes)), low, high, self.frugal)
            if most < self.target:
                own, other = ("n1", "n2") if allocation.n1 else ("n2", "n1")
                where = f"however large {other} is" if top == high else f"which it does at {other} = {top:,}"
                raise Unreachable(
                    f"no size reaches {self.target:g}: with {own} = {fixed:,}, {self.method.label} reaches at most "
                    f"{math.floor(most * 1e4) / 1e4:.4f}, {where}. The fixed group's own error remains, so raise {own}."
                )
            n = self._first(allocation.line, low, top)
        n1, n2 = allocation.line(np.array([n]))
        return int(n1[0]), int(n2[0])

    def _past_the_limit(self) -> Unreachable:
        cause = "width is too small" if self.goal.width else "difference is too near the margin"
        return Unreachable(
            f"no size reaches {self.target:g} within the limit of {_MOST:,} observations in a group: "
            f"the {cause}, for these standard deviations."
        )

    def _best(self, costs: tuple[float, float], tolerance: float) -> Design:
        """An invalid rule can buy power with its level. A design that does so gives way to one that does not."""
        if self._optimist:
            n1, n2 = self._optimist._best(costs, tolerance)
            splits, flip = self._splits(costs, 0.0, None)
            order = -1 if flip else 1
            n1, n2 = splits.cheaper_nearby(*self._in_proportion(n2 / n1)[::order])[::order]
            return n1, n2
        neyman = partial(self._in_proportion, self._neyman_ratio(costs))
        if self._valid:
            return self._cheapest(costs, 0.0, None, neyman()) or self._on_line(Allocation(1.0))
        found = self._cheapest(costs, tolerance, None, neyman()) if tolerance else None
        if found and self._is_near_enough(found, tolerance):
            return found
        equal = self._on_line(Allocation(1.0))
        budget = (1.25 * equal[0] + 4) * sum(costs)
        for allowed in (0.0, max(tolerance, NEARLY)):
            if found := self._cheapest(costs, allowed, allowed, equal, budget):
                return found
        return equal

    def _is_near_enough(self, design: Design, tolerance: float) -> bool:
        """Whether any excess of the size is small, and fades as both groups grow: true of Welch's, not of Student's."""
        n1, n2 = np.array([design]).T
        growth = min(100, _MOST // max(design))
        return bool(self._holds(n1, n2, tolerance) and self._holds(growth * n1, growth * n2, tolerance / 50))

    def _neyman_ratio(self, costs: tuple[float, float]) -> float:
        """n2/n1 at the large-sample optimum, where each size is proportional to σ over the root of its cost."""
        spreads = self.goal.spreads
        with np.errstate(divide="ignore", over="ignore"):
            ratio = (
                np.clip(costs[0] / costs[1], *spreads.within)
                if spreads.sds is None
                else np.divide(spreads.sds[0][1], spreads.sds[1][1]) ** 2
            )
            return float(np.sqrt(costs[0] / costs[1] / ratio).clip(1e-3, 1e3))

    def _in_proportion(self, ratio: float) -> Design:
        """The least design with about this n2/n1. The larger group grows one at a time."""

        def line(larger: IntArray) -> tuple[IntArray, IntArray]:
            n1, n2 = (np.maximum(round_up(larger * min(part, 1)), self.least) for part in (1 / ratio, ratio))
            return n1, n2

        if (n := self._first(line, self.least, _MOST)) == search.NONE:
            return self._on_line(Allocation(1.0))
        n1, n2 = line(np.array([n]))
        return int(n1[0]), int(n2[0])

    def _splits(self, costs: tuple[float, float], bound: float, allowed: float | None) -> tuple[search.Splits, bool]:
        """The designs that a test of size α(1 + `bound`) could do with, and whose size is within `allowed`.

        With them comes whether the second group is the smaller, and so gives the rows.
        """
        flip = self._neyman_ratio(costs) < 1

        def unflipped(test: search.Test) -> search.Test:
            return (lambda rows, sizes: test(sizes, rows)) if flip else test

        splits = search.Splits(
            (costs[flip], costs[not flip]),
            self.least,
            _MOST,
            partial(self._floor, tolerance=bound, flip=flip),
            unflipped(self._reaches),
            None if allowed is None else unflipped(partial(self._holds, tolerance=allowed)),
        )
        return splits, flip

    def _cheapest(
        self, costs: tuple[float, float], bound: float, allowed: float | None, start: Design, budget: float = 0.0
    ) -> Design | None:
        splits, flip = self._splits(costs, bound, allowed)
        rows, sizes = splits.cheapest(start[flip], budget or float(np.dot(costs, start)))
        n1, n2 = (sizes, rows) if flip else (rows, sizes)
        if not len(n1):
            return None
        best = np.lexsort((n1, -self.power(n1, n2).round(9)))[0] if len(n1) > 1 else 0
        return int(n1[best]), int(n2[best])
