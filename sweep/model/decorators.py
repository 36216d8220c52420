"""The decorators that mark a user's function as a method."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar, overload

F = TypeVar("F", bound=Callable[..., Any])
Target = str | Mapping[str, float]
KIND, EQUIVARIANT, TARGET = "__sweep_kind__", "__sweep_equivariant__", "__sweep_target__"
BATCH = "__sweep_batch__"


def rule(function: F) -> F:
    """Marks a function as a rule: an interval d ± c·f, which is computed exactly on normal data.

    Here d is the difference of the sample means, and f is its standard error, √(s1²/n1 + s2²/n2).

    Parameters
    ----------
    function : callable
        ``function(share, n1, n2, level)`` takes an array of observed shares, (s1²/n1)/f², and returns
        the multiplier c at each.

    Returns
    -------
    callable
        The same function, which can now stand wherever a method is named.

    Examples
    --------
    >>> import sweep
    >>> @sweep.rule
    ... def two_errors(share, n1, n2, level):
    ...     return 2.0
    >>> print(f"{sweep.evaluate(two_errors, n1=5, n2=5, ratio=1)['coverage'].item():.4f}")
    0.9195
    """
    setattr(function, KIND, "rule")
    return function


@overload
def procedure(function: F, *, equivariant: bool = False, target: Target = "mean", batch: int | None = None) -> F: ...
@overload
def procedure(
    function: None = None, *, equivariant: bool = False, target: Target = "mean", batch: int | None = None
) -> Callable[[F], F]: ...
def procedure(
    function: Any = None, *, equivariant: bool = False, target: Target = "mean", batch: int | None = None
) -> Any:
    """Marks a function as a procedure: an interval that is computed from the samples, and so is simulated.

    Parameters
    ----------
    function : callable
        ``function(x, y, level, rng)`` takes samples of shapes (replicates, n1) and (replicates, n2), and returns
        ``(low, high)``, each of shape (replicates,). It takes all its randomness from `rng`.
    equivariant : bool, default False
        Declares that the limits follow a shift of either sample, and a scale common to both. The procedure
        then gets the conditional estimator, which is far more precise. A claim that fails on test data is refused.
    target : {"mean", "median"} or dict, default "mean"
        What the interval is for: the difference of the populations' means, of their medians, or with
        ``{"trim": 0.2}``, of their means trimmed by that much at each end. Coverage is judged against it.
    batch : int, optional
        The most data sets that one call may get, in place of 1,000. A task is never shorter than one call, so
        give a slow function as many as it can take in a few seconds.

    Returns
    -------
    callable
        The same function, which can now stand wherever a method is named.

    Examples
    --------
    >>> import sweep
    >>> from scipy import stats
    >>> @sweep.procedure(equivariant=True)
    ... def student(x, y, level, rng):
    ...     return stats.ttest_ind(x, y, axis=1).confidence_interval(level)
    >>> print(f"{sweep.evaluate(student, n1=5, n2=15, ratio=1)['coverage'].item():.2f}")
    0.95
    """

    def mark(function: F) -> F:
        setattr(function, KIND, "procedure")
        setattr(function, EQUIVARIANT, bool(equivariant))
        setattr(function, TARGET, None if target == "mean" else target)
        setattr(function, BATCH, batch)
        return function

    return mark if function is None else mark(function)


@overload
def test(function: F, *, batch: int | None = None) -> F: ...
@overload
def test(function: None = None, *, batch: int | None = None) -> Callable[[F], F]: ...
def test(function: Any = None, *, batch: int | None = None) -> Any:
    """Marks a function as a test: a method that gives a p-value and no interval.

    A test is simulated. It rejects where its p-value is at most 1 − level, so its `tail` is its rejection
    rate with no effect. It has `power`, and its `length` is NaN.

    Parameters
    ----------
    function : callable
        ``function(x, y, rng)`` takes samples of shapes (replicates, n1) and (replicates, n2), and returns the
        two-sided p-values, of shape (replicates,). It takes all its randomness from `rng`.
    batch : int, optional
        As for `sweep.procedure`.

    Returns
    -------
    callable
        The same function, which can now stand wherever a method is named.

    Examples
    --------
    >>> import sweep
    >>> from scipy import stats
    >>> @sweep.test
    ... def smirnov(x, y, rng):
    ...     return stats.ks_2samp(x, y, axis=1).pvalue
    >>> print(f"{sweep.interval([1, 2, 3, 4], [5, 6, 7, 8], smirnov).pvalue:.4f}")
    0.0286
    """

    def mark(function: F) -> F:
        setattr(function, KIND, "test")
        setattr(function, BATCH, batch)
        function.__test__ = False  # type: ignore[attr-defined]
        return function

    return mark if function is None else mark(function)


# pytest would collect this decorator, and a function that it marks, for a name that starts with "test".
test.__test__ = False  # type: ignore[attr-defined]
