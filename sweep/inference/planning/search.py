"""Searches over whole sample sizes. Power need not rise with them, so none of these is a plain bisection."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from sweep.model.arrays import BoolArray, FloatArray, IntArray

Test = Callable[[IntArray, IntArray], BoolArray]  # Of pairs, given as two vectors.
NONE = 0  # In place of a size, where none passes.


@cache
def ladder(growth: float) -> IntArray:
    """0, 1, 2 and so on, until steps of 1 are less than a growth by this factor, and from there by the factor."""
    rungs = [0]
    while rungs[-1] < 10**8:
        rungs.append(max(rungs[-1] + 1, int(rungs[-1] * growth)))
    return np.array(rungs)


def first(passes: Test, rows: IntArray, low: IntArray, high: IntArray, frugal: bool = False) -> IntArray:
    """For each row, the least n from `low` to `high` for which (row, n) passes.

    It takes 25 steps of 1, or of 1% if that is more, then steps of 8%, and closes in on the first that passes.
    Where each design is dear, `frugal` doubles the steps and tries one size at a time.
    """
    rungs, failed, found = ladder(2 if frugal else 1.08), low - 1, high + 1
    climbed, unit = 0, np.ones_like(low) if frugal else np.maximum(low // 100, 1)
    while len(live := np.flatnonzero(found - failed > 1)):
        width = 1 if frugal else max(3, 48 // len(live))
        onwards = low[live, None] + unit[live, None] * rungs.take(np.arange(climbed, climbed + width), mode="clip")
        between = failed[live, None] + 1 + (found - failed - 1)[live, None] * np.arange(1, width + 1) // (width + 1)
        n = np.where((found > high)[live, None], np.minimum(onwards, high[live, None]), between)
        new, passed = np.diff(n, prepend=-1) > 0, np.zeros(n.shape, bool)
        passed[new] = passes(rows[live][np.nonzero(new)[0]], n[new])
        found[live] = np.where(passed, n, found[live, None]).min(axis=1)
        failed[live] = np.where(n < found[live, None], n, failed[live, None]).max(axis=1)
        climbed += width
    return np.where(found > high, NONE, found)


def first_on_line(
    passes: Callable[[IntArray], BoolArray], low: int, high: int, tooth: int = 0, frugal: bool = False
) -> int:
    """The least n that passes, where rounding the other group's size gives power teeth up to `tooth` long."""
    n = int(first(lambda _, sizes: passes(sizes), np.zeros(1, int), np.array([low]), np.array([high]), frugal)[0])
    while tooth and n > low and (passed := passes(below := np.arange(max(n - tooth, low), n))).any():
        n = int(below[passed.argmax()])
    return n


def peak(power: Callable[[IntArray], FloatArray], low: int, high: int, frugal: bool) -> tuple[int, float]:
    """The n from `low` to `high` with the highest power, and that power."""
    sizes = np.unique(np.minimum(low + ladder(2 if frugal else 1.2), high))
    while True:
        found = np.nan_to_num(power(sizes))
        top = int(np.argmax(found))
        around = sizes[max(top - 1, 0) : top + 2]
        if top == len(sizes) - 1 or np.diff(around).max() == 1:
            return int(sizes[top]), float(found[top])
        sizes = np.unique(np.append(np.linspace(around[0], around[-1], 5 if frugal else 17).astype(int), around))


@dataclass(frozen=True)
class Splits:
    """The designs (row, n) among which the cheapest is sought. A row is a size of the smaller group."""

    costs: tuple[float, float]  # Of an observation in the smaller group, and of one in the other.
    least: int
    most: int
    floor: Callable[[IntArray], IntArray]  # For each row, an n below which nothing reaches the power.
    reaches: Test
    holds: Test | None  # A further condition, which is dearer to check.

    def cheapest(self, start: int, budget: float) -> tuple[IntArray, IntArray]:
        """The designs of least cost, if that is within the budget. `start` is a row near the best."""
        last = min(int(budget / self.costs[0]), self.most)
        pending = np.union1d(self.least + ladder(1.02), [start])
        rows, sizes = np.empty((2, 0), int)
        # n is rounded up, so a row that costs up to one observation more than the best may lie beside a better one.
        slack = self.costs[1]
        while len(pending := np.setdiff1d(pending[(self.least <= pending) & (pending <= last)], rows)):
            sizes = np.append(sizes, self._least(pending, budget + slack, closing_in=len(rows) > 0))
            rows = np.append(rows, pending)
            rows, sizes = rows[order := np.argsort(rows)], sizes[order]
            cost = np.where(sizes == NONE, np.inf, self.costs[0] * rows + self.costs[1] * sizes)
            budget = min(budget, cost.min())
            good = np.flatnonzero(cost <= (budget + slack) * (1 + 1e-12))
            ends = np.concatenate([rows[:1], rows, [last + 1]])
            between = np.linspace(ends[np.union1d(good, good + 1)], ends[np.union1d(good + 1, good + 2)], 17)
            pending = between.astype(int).ravel()
        best = (sizes != NONE) & (self.costs[0] * rows + self.costs[1] * sizes <= budget * (1 + 1e-12))
        return rows[best], sizes[best]

    def cheaper_nearby(self, row: int, n: int) -> tuple[int, int]:
        """Moves to a cheaper design within two rows for as long as there is one. It takes power to rise with n."""
        while True:
            rows = np.unique(np.clip(row + np.arange(-2, 3), self.least, self.most))
            low, high = self._ends(rows, (self.costs[0] * row + self.costs[1] * n) * (1 - 1e-11))
            tried = (i for i in np.argsort(abs(rows - row), kind="stable") if low[i] <= high[i])
            if (found := next((i for i in tried if self.reaches(rows[[i]], high[[i]])), None)) is None:
                return row, n
            row, n = int(rows[found]), int(high[found])

    def _ends(self, rows: IntArray, budget: float) -> tuple[IntArray, IntArray]:
        """The least n that might pass in each row, and the greatest within the budget."""
        high = np.minimum((budget * (1 + 1e-12) - self.costs[0] * rows) // self.costs[1], self.most).astype(int)
        return np.maximum(self.floor(rows), self.least), high

    def _least(self, rows: IntArray, budget: float, closing_in: bool) -> IntArray:
        """The least n that passes in each row, within the budget."""
        low, high = self._ends(rows, budget)
        if closing_in and (long := high - low > 100).any():  # Beside a good row, the answer is near the budget.
            low[long] = np.where(self.reaches(rows[long], high[long] - 3), low[long], high[long] - 2)
        sizes = first(self.reaches, rows, low, high)
        if self.holds is None:
            return sizes
        return first(self._passes, rows, np.where(sizes == NONE, high + 1, sizes), high)

    def _passes(self, rows: IntArray, sizes: IntArray) -> BoolArray:
        assert self.holds is not None
        passed = self.holds(rows, sizes)
        if passed.any():
            passed[passed] = self.reaches(rows[passed], sizes[passed])
        return passed
