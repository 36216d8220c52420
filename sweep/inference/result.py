"""What `sweep.interval` returns."""

import warnings
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from sweep.inference.inversion import ProcedureOnData, RuleOnData, TestOnData
from sweep.model import values
from sweep.model.arrays import BoolArray, FloatArray
from sweep.model.errors import InputError
from sweep.model.hypothesis import Hypothesis, read_alternative
from sweep.problems.means.laws import Student

if TYPE_CHECKING:
    from matplotlib.figure import Figure

OnData = RuleOnData | ProcedureOnData | TestOnData


@dataclass(frozen=True)
class Interval:
    """An interval for μ1 − μ2 with its test, from `sweep.interval`. Each figure is a float, or for a batch an array.

    Attributes
    ----------
    method, level, alternative
        The method's label, the interval's level, and the claim.
    estimate, low, high : float
        The difference and its limits, or with `log`, the ratio of geometric means and its limits.
    n1, mean1, sd1, n2, mean2, sd2 : float
        Each group's size, mean and standard deviation, of the values as they were given.
    geometric_mean1, geometric_mean2 : float or None
        With `log`.
    error : float
        The unpooled standard error √(s1²/n1 + s2²/n2). With `log`, it is that of the logarithms.
    null, margin
        The value that is tested. For equivalence it is the margin that is nearer the estimate, or for a test,
        the margin that has the larger p-value.
    pvalue : float
        The least α at which the interval shows the claim. It is NaN, with a warning, if there is an `objection`.
    statistic, df : float
        The test statistic at `null`, and the degrees of freedom of the t law that it is referred to.
        Each is NaN where the method has none.
    shown : bool
        Whether the data show the claim, by a test of size `alpha`.
    objection : str or None
        Why the method gives no p-value, if it does not.

    Examples
    --------
    >>> import sweep
    >>> found = sweep.interval([5.1, 4.9, 6.2, 5.8, 7.4], [3.0, 6.5, 1.2, 4.4, 2.9, 5.1], "welch")
    >>> print(f"t({found.df:.1f}) = {found.statistic:.2f}, p = {found.pvalue:.3f}, shown: {found.shown}")
    t(7.9) = 2.29, p = 0.052, shown: False
    """

    method: str
    level: float
    alternative: str
    estimate: Any
    low: Any
    high: Any
    n1: Any
    n2: Any
    error: Any = field(repr=False)
    null: Any = field(repr=False)
    margin: float | tuple[float, float] | None = field(repr=False)
    mean1: Any = field(repr=False)
    sd1: Any = field(repr=False)
    mean2: Any = field(repr=False)
    sd2: Any = field(repr=False)
    geometric_mean1: Any = field(repr=False)
    geometric_mean2: Any = field(repr=False)
    _on_data: OnData = field(repr=False)
    _usable: BoolArray = field(repr=False)

    @property
    def log(self) -> bool:
        """Whether it is an interval for the ratio of geometric means."""
        return self.geometric_mean1 is not None

    @property
    def alpha(self) -> float:
        """The size of the test. For equivalence it is that of each one-sided test."""
        return round((1 - self.level) / (2 if self.alternative == "equivalent" else 1), 16)

    @property
    def objection(self) -> str | None:
        """Why this method gives no p-value, if it does not."""
        return self._on_data.objection

    @property
    def centre(self) -> Any:
        """The estimate, or for a test, which has none, the difference of the sample medians."""
        on_data = self._on_data
        if not isinstance(on_data, TestOnData):
            return self.estimate
        medians = np.array([np.median(x) - np.median(y) for x, y in on_data.pairs])
        return self._scattered(np.exp(medians) if self.log else medians)

    @cached_property
    def pvalue(self) -> Any:
        """The least α at which the interval shows the claim. NaN, with a warning, if there is an `objection`."""
        if isinstance(self.margin, tuple):
            less, greater = self._pvalues(np.broadcast_to(self.margin, (*self._usable.shape, 2)))
            return np.maximum(greater[..., 0], less[..., 1])[()]
        nulls = np.broadcast_to(self.null, self._usable.shape)[..., None]
        return _against(self.alternative, *self._pvalues(nulls))[..., 0][()]

    @property
    def shown(self) -> Any:
        """Whether the interval leaves `null` out on the claimed side, or lies within the margins."""
        if isinstance(self._on_data, TestOnData):
            return self.pvalue <= self.alpha
        margins = self.margin if isinstance(self.margin, tuple) else (self.null,)
        return Hypothesis(self.alternative, margins).is_shown_by(self.low, self.high)

    @property
    def statistic(self) -> Any:
        """The estimate's distance from `null` in the method's own standard errors, or a rank test's own statistic."""
        return self._scattered(self._statistic_and_df[0])

    @property
    def df(self) -> Any:
        """The degrees of freedom of the statistic's t law: inf for a rule with normal limits, and NaN without one."""
        return self._scattered(self._statistic_and_df[1])

    @cached_property
    def _statistic_and_df(self) -> Any:
        on_data, nulls = self._on_data, self._linear(np.broadcast_to(self.null, self._usable.shape)[self._usable])
        if isinstance(on_data, TestOnData):
            return on_data.statistics(nulls)
        error, df = np.full((2, len(nulls)), np.nan)
        if isinstance(on_data, ProcedureOnData):
            error, df = (error, df) if on_data.pivots is None else on_data.pivots
        elif len(nulls) and isinstance(law := on_data.rule.function(on_data.at), Student):
            error, df = on_data.error * (1 if law.scale is None else law.scale), law.df
        else:
            error = on_data.error
        return (on_data.estimate - nulls) / error, df

    def plausibility(self, differences: ArrayLike, alternative: str = "two-sided") -> FloatArray:
        """The p-value of each difference. For `hsu` it is the inferential model's plausibility curve.

        Parameters
        ----------
        differences : array_like
            Values of μ1 − μ2, or with `log`, of the ratio.
        alternative : {"two-sided", "less", "greater"}
            What each value is tested against.

        Returns
        -------
        ndarray
            With the batch's axes first, and then those of `differences`.

        Examples
        --------
        >>> import sweep
        >>> found = sweep.interval([5.1, 4.9, 6.2, 5.8, 7.4], [3.0, 6.5, 1.2, 4.4, 2.9, 5.1])
        >>> found.plausibility([found.low, found.estimate]).round(6)
        array([0.05, 1.  ])
        """
        nulls, side = values.array(differences, "differences"), read_alternative(alternative)
        if side == "equivalent" or (self.log and (nulls <= 0).any()):
            raise InputError("a curve is two-sided, less or greater, and with log it is of ratios above 0.")
        curve = _against(side, *self._pvalues(np.broadcast_to(nulls.ravel(), (*self._usable.shape, nulls.size))))
        return curve.reshape(self._usable.shape + nulls.shape)[()]

    def confidence(self, differences: ArrayLike) -> FloatArray:
        """The confidence curve: the level of the two-sided interval that ends at each difference.

        Parameters
        ----------
        differences : array_like
            Values of μ1 − μ2, or with `log`, of the ratio.

        Returns
        -------
        ndarray
            1 less the two-sided `plausibility`.

        Examples
        --------
        >>> import sweep
        >>> found = sweep.interval([5.1, 4.9, 6.2, 5.8, 7.4], [3.0, 6.5, 1.2, 4.4, 2.9, 5.1])
        >>> found.confidence([found.high]).round(6)
        array([0.95])
        """
        return 1 - self.plausibility(differences)

    def plot(self) -> "Figure":
        """The p-value against the value that is tested, on the interval's own side or sides.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import sweep
        >>> found = sweep.interval([5.1, 4.9, 6.2, 5.8, 7.4], [3.0, 6.5, 1.2, 4.4], alternative="greater")
        >>> found.plot().axes[0].get_ylabel()
        'one-sided p-value'
        """
        if self.objection:
            raise InputError(f"{self.method} has no curve: {self.objection}.")
        from sweep.views.figures.confidence import plausibility

        return plausibility([self], "ratio of geometric means" if self.log else "difference of means")

    def _linear(self, reported: Any) -> Any:
        """A figure on the scale that the method works on."""
        return np.log(reported) if self.log else reported

    def _scattered(self, vector: Any) -> Any:
        return scatter(vector, self._usable)

    def _pvalues(self, nulls: FloatArray) -> FloatArray:
        """Against "less", then against "greater"."""
        out = np.full((2, *nulls.shape), np.nan)
        if self.objection:
            warnings.warn(f"{self.method} has no p-value: {self.objection}.", stacklevel=4)
        elif self._usable.any():
            out[0][self._usable], out[1][self._usable] = self._on_data.pvalues(self._linear(nulls[self._usable]))
        return out


def _against(alternative: str, less: FloatArray, greater: FloatArray) -> FloatArray:
    return {"less": less, "greater": greater}.get(alternative, np.minimum(2 * np.minimum(less, greater), 1))


def scatter(vector: Any, usable: BoolArray) -> Any:
    """The figures of the usable data sets in the batch's shape, with NaN for the others."""
    out = np.full(usable.shape, np.nan)
    out[usable] = vector
    return out[()]
