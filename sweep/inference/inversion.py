"""Limits and p-values of one definition on given data. A p-value inverts the limits, so the two agree."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from sweep.model.arrays import FloatArray
from sweep.model.definitions import Limits, Outcome, Points, Procedure, Rule, Samples, Test
from sweep.model.errors import InputError
from sweep.model.tolerances import TIE
from sweep.numerics.moments import row_moments
from sweep.problems.means.bootstrap import BEYOND_THE_RESAMPLES
from sweep.problems.means.ranks import Statistics
from sweep.problems.means.yuen import trimmed_count

NOT_NESTED = "its intervals are not known to be nested in level, so no p-value agrees with them all"
_CHECKED = np.concatenate([np.geomspace(1e-6, 0.01, 9), np.linspace(0.02, 0.98, 49)])


@dataclass(frozen=True)
class RuleOnData:
    """Vectors with an entry for each data set."""

    rule: Rule
    at: Points
    estimate: FloatArray
    error: FloatArray

    one_sided = True  # d is symmetric and independent of f and w, so each side misses half as often.

    def limits(self, alpha: float) -> tuple[FloatArray, FloatArray]:
        half = self.rule(replace(self.at, alpha=alpha)) * self.error
        return self.estimate - half, self.estimate + half

    @cached_property
    def objection(self) -> str | None:
        nested = self.rule.nested
        if nested is None:
            try:
                multipliers = np.array([self.rule(replace(self.at, alpha=float(alpha))) for alpha in _CHECKED])
            except InputError as error:
                return f"it cannot be computed at other levels ({error})"
            nested = bool((np.diff(multipliers, axis=0) < 0).all())
        return None if nested else NOT_NESTED

    def pvalues(self, nulls: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Against "less" and against "greater", for nulls on (data set, null)."""
        t = (self.estimate[:, None] - nulls) / self.error[:, None]
        at = self.at[np.arange(len(t)).repeat(t.shape[1])] if t.shape[1] > 1 else self.at
        law, size = self.rule.function(at), abs(t).ravel()
        tails = self._invert(at, size) if isinstance(law, np.ndarray) else law.tail(size)
        half = tails.reshape(t.shape) / 2
        return np.where(t < 0, half, 1 - half), np.where(t > 0, half, 1 - half)

    def _invert(self, at: Points, t: FloatArray) -> FloatArray:
        from scipy.optimize.elementwise import find_root

        def excess(log_odds: FloatArray, index: np.ndarray) -> FloatArray:
            with np.errstate(all="ignore"):
                multiplier = self.rule(replace(at[index], alpha=special.expit(log_odds)))
                return np.log(multiplier.clip(1e-300, 1e300) / t[index].clip(1e-300, 1e300))

        index, (low, high) = np.arange(len(t)), (special.logit(self.rule.least_alpha), 27.0)
        # A bracket around the normal p-value saves most of the steps that the whole range would take.
        near = (special.log_ndtr(-t) - special.log_ndtr(t)).clip(low + 1, high - 1)
        rises = excess(near, index) > 0
        found = find_root(
            excess,
            (np.where(rises, near, low), np.where(rises, high, near)),
            args=(index,),
            tolerances={"fatol": 1e-14},
        )
        beyond = np.select([found.f_bracket[0] < 0, found.f_bracket[1] > 0], [self.rule.least_alpha, 1.0], np.nan)
        return np.where(found.success, special.expit(found.x), beyond)


@dataclass(frozen=True)
class ProcedureOnData:
    """Each data set is resampled from the same seed, so a batch gives what its members would alone."""

    procedure: Procedure
    pairs: list[tuple[FloatArray, FloatArray]]
    error: FloatArray
    seed: int

    @property
    def one_sided(self) -> bool:
        return self.procedure.regular

    def _resolution(self, row: int) -> float:
        """How far rounding can have moved the values. Far from 0 it is capped, since they may well be exact."""
        largest = max(abs(sample).max() for sample in self.pairs[row])
        return min(4 * np.spacing(largest), 1e-5 * self.error[row])

    def _rounding(self, row: int) -> float:
        return TIE * self.error[row] + 2 * self._resolution(row)

    @cached_property
    def ties(self) -> FloatArray:
        """A limit this close to a null equals it. That does not happen to a limit with a closed form."""
        discrete = self.procedure.resamples > 0 or not self.procedure.regular
        return discrete * np.array([self._rounding(row) for row in range(len(self.pairs))])

    def _standard(self, row: int, alphas: FloatArray) -> tuple[Samples, float, float]:
        """The data near 0 and at unit scale, and the shift and factor that take a difference back.

        With the values and the two groups in a standard order, the resamples do not depend on the order
        that they were given in. The factor is negative if the groups were swapped.
        """
        unit, (x, y) = np.ldexp(1.0, np.frexp(self.error[row])[1]), self.pairs[row]
        x, y = self._in_random_order(x, y) if self.procedure.ordered else (np.sort(x), np.sort(y))
        shift, x, y = x.min() - y.min(), (x - x.min()) / unit, (y - y.min()) / unit
        gaps = np.append(x.mean() - y.mean(), x - y) if len(x) == len(y) else np.array([len(x) - len(y)])
        swap = bool(gaps[abs(gaps) > self._rounding(row) / unit][:1].sum() > 0)
        samples = self._samples(*((y, x) if swap else (x, y)), alphas)
        return replace(samples, resolution=self._resolution(row) / unit), shift, -unit if swap else unit

    def _samples(self, x: FloatArray, y: FloatArray, alphas: FloatArray) -> Samples:
        return Samples(x[None], y[None], np.ones((1, 2)), alphas, np.random.SeedSequence(self.seed))

    def _limits(self, row: int, alphas: FloatArray) -> Limits:
        if not self.procedure.regular:
            return self._call(self._samples(*self.pairs[row], alphas))
        samples, shift, factor = self._standard(row, alphas)
        found = self._call(samples)
        low, high = (found.low, found.high) if factor > 0 else (found.high, found.low)
        return Limits(shift + factor * low, shift + factor * high)

    def _in_random_order(self, x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The samples as given, unless they run in step, or are sorted as chance leaves fewer than 1 in 1,000."""
        larger = [one for one in (x, y) if len(one) == max(len(x), len(y))]
        monotone = all((np.diff(one) >= 0).all() or (np.diff(one) <= 0).all() for one in larger)
        in_step = len(x) == len(y) and np.ptp(x - y) <= 1e-9 * np.ptp(x)
        if in_step or (monotone and math.prod(2 / math.factorial(min(len(one), 10)) for one in larger) < 1e-3):
            rng = np.random.default_rng(self.seed)
            return (x, rng.permutation(y)) if len(x) <= len(y) else (rng.permutation(x), y)
        return x, y

    def _call(self, samples: Samples) -> Limits:
        found = (self.procedure.on_data or self.procedure.function)(samples)
        if self.procedure.trim and np.any(found.degenerate) and not any(map(self._varies, (samples.x, samples.y))):
            raise InputError("both samples are constant once trimmed, so there is no standard error. Trim less.")
        if self.procedure.ordered and np.any(found.degenerate):
            raise InputError("the pairs all have the same difference, so there is no standard error.")
        return Limits(found.low.ravel(), found.high.ravel())

    def _trimmed(self, x: FloatArray) -> FloatArray:
        cut = trimmed_count(x.size, self.procedure.trim)
        return np.sort(x, axis=None)[cut : x.size - cut]

    def _varies(self, x: FloatArray) -> bool:
        return bool(np.ptp(self._trimmed(x)))

    @cached_property
    def estimate(self) -> FloatArray:
        def centre(x: FloatArray) -> tuple[float, float]:
            return tuple(row_moments(self._trimmed(x)[None])[:2, 0])

        return np.array([np.subtract(centre(x), centre(y)).sum() for x, y in self.pairs])

    def _each(self, alphas: FloatArray) -> Iterator[Limits]:
        return (self._limits(row, alphas) for row in range(len(self.pairs)))

    def limits(self, alpha: float) -> tuple[FloatArray, FloatArray]:
        low, high = np.array([(one.low[0], one.high[0]) for one in self._each(np.array([alpha]))]).reshape(-1, 2).T
        if self.procedure.on_data and np.isnan([low, high]).any():
            raise InputError(BEYOND_THE_RESAMPLES)
        return low, high

    @cached_property
    def pivots(self) -> FloatArray | None:
        """Each data set's standard error, then its degrees of freedom, if the procedure has its own."""
        pivot = self.procedure.pivot
        return np.array([pivot(x, y) for x, y in self.pairs]).reshape(-1, 2).T if pivot else None

    @cached_property
    def objection(self) -> str | None:
        if self.procedure.regular:
            return None
        try:
            steps = [np.append(np.diff(one.low), -np.diff(one.high)) for one in self._each(_CHECKED)]
        except InputError as error:
            return f"it cannot be computed at other levels ({error})"
        return None if all((step >= 0).all() and step.any() for step in steps) else NOT_NESTED

    def pvalues(self, nulls: FloatArray) -> tuple[FloatArray, FloatArray]:
        if self.pivots is not None:
            error, df = self.pivots[..., None]
            t = (self.estimate[:, None] - nulls) / error
            return special.stdtr(df, t), special.stdtr(df, -t)
        find = self._test if self.procedure.pvalues else self._search
        less, greater = (
            np.array([find(row, nulls[row]) for row in range(len(nulls))]).reshape(-1, 2, nulls.shape[1]).swapaxes(0, 1)
        )
        return less, greater

    def _test(self, row: int, nulls: FloatArray) -> FloatArray:
        assert self.procedure.pvalues
        samples, shift, factor = self._standard(row, np.empty(0))
        return self.procedure.pvalues(samples, (nulls - shift) / factor)[:: 1 if factor > 0 else -1]

    def _search(self, row: int, nulls: FloatArray) -> FloatArray:
        """The least one-sided α at which the high, then the low, limit leaves each null out."""
        least = self.procedure.least_alpha / 2
        most = 1 - max(least, 1e-12) if self.procedure.regular else 0.5 - 1e-12
        low, high = np.full((2, len(nulls), 1), np.log(least)), np.full((2, len(nulls), 1), np.log(most))
        never, tie = None, self.ties[row]
        while never is None or (high - low).max() > 1e-11:
            grid = low + (high - low) * np.linspace(0, 1, 33)
            distinct, index = np.unique(grid, return_inverse=True)
            found = self._limits(row, 2 * np.exp(distinct))
            out = np.stack([found.high[index[0]] < nulls[:, None] - tie, found.low[index[1]] > nulls[:, None] + tie])
            never = ~out[..., -1] if never is None else never
            out[..., -1] = True
            first = out.argmax(axis=-1, keepdims=True)
            low, high = (np.take_along_axis(grid, np.maximum(first - 1, 0), -1), np.take_along_axis(grid, first, -1))
        found_at = np.exp(high[..., 0])
        # A resampling p-value is a fraction with a small denominator, which this rounding recovers.
        return np.where(never, 1.0, found_at.round(10) if least > 1e-7 else found_at)


@dataclass(frozen=True)
class TestOnData:
    """A test has no estimate and no limits. It tests a null by taking it from x."""

    __test__ = False

    test: Test
    pairs: list[tuple[FloatArray, FloatArray]]
    error: FloatArray
    seed: int

    objection = None

    @property
    def one_sided(self) -> bool:
        return self.test.one_sided

    @property
    def estimate(self) -> FloatArray:
        return np.full(len(self.pairs), np.nan)

    def limits(self, alpha: float) -> tuple[FloatArray, FloatArray]:
        return self.estimate, self.estimate

    def pvalues(self, nulls: FloatArray) -> tuple[FloatArray, FloatArray]:
        out = np.empty((2, *nulls.shape))
        for row, own in enumerate(nulls):
            out[:, row] = np.reshape(self._outcome(row, own).pvalues(), (2, -1))
        return out[0], out[1]

    def statistics(self, nulls: FloatArray) -> FloatArray:
        """Each data set's statistic at its one null, then its degrees of freedom. NaN where the test has none."""
        out = np.full((2, len(nulls)), np.nan)
        for row in range(len(nulls)):
            if isinstance(found := self._outcome(row, nulls[row : row + 1]), Statistics):
                out[0, row] = (found.less if found.u is None else found.u).item()
                out[1, row] = np.nan if found.df is None else found.df.item()
        return out

    def _outcome(self, row: int, nulls: FloatArray) -> Outcome:
        x, y = self.pairs[row]
        samples = Samples(x[None], y[None], np.ones((1, 2)), np.empty(0), np.random.SeedSequence(self.seed))
        return self.test.function(samples, -nulls)
