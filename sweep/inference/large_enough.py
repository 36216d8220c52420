"""How large must the samples be for both tails of an interval to be about right?"""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from dask.system import CPU_COUNT
from scipy import special

from sweep.engines import doubling
from sweep.execution import memory
from sweep.model import values
from sweep.model.arrays import FloatArray
from sweep.model.definitions import Designs, Rule
from sweep.model.errors import InputError, RunError
from sweep.spec import Spec, axes, read_spec
from sweep.spec.contents import Contents
from sweep.store.manifest import Manifest

KOHAVI = 355  # Times the squared skewness, for each group: Kohavi, Deng, Longbotham and Xu (2014), rule 7.
_COLUMNS = ["n1", "n2", "tail_lower", "tail_upper", "tail_lower_se", "tail_upper_se"]
_BEYOND = 4  # A method that is simulated in full is followed to this many times the last size at which it fails.


@dataclass(frozen=True)
class LargeEnough:
    """The result of `large_enough`. A size is inf if the tails were still off at the largest size tried.

    Attributes
    ----------
    method, population : str
        Their labels.
    n1, n2 : int or inf
        The least sizes from which both tails stay within `bounds`.
    low, high : int or inf
        A 95% interval for n1, from the error of the simulation.
    bounds : tuple of float
        The least and the greatest tail that count as right.
    skewness : float
        Of the more skewed group.
    rule_of_thumb : int, inf or NaN
        355 times its square, which Kohavi and others (2014) ask of each group.
    tails : pandas.DataFrame
        Both tails and their standard errors at each size that was tried.

    Examples
    --------
    >>> import sweep
    >>> print(sweep.large_enough("normal", method="wald").tails.iloc[3, :4].round(4).to_dict())
    {'n1': 6.0, 'n2': 6.0, 'tail_lower': 0.0392, 'tail_upper': 0.0392}
    """

    method: str
    population: str
    n1: float
    n2: float
    low: float
    high: float
    bounds: tuple[float, float]
    skewness: float
    rule_of_thumb: float
    tails: pd.DataFrame = field(repr=False, compare=False)


def large_enough(
    population: Any,
    method: Any = "welch",
    *,
    allocation: Any = 1,
    ratio: Any = 1,
    level: Any = 0.95,
    tolerance: Any = 0.2,
    align: Any = None,
    replicates: Any = None,
    seed: Any = 0,
) -> LargeEnough:
    """The least sample sizes from which both tails of a method stay close to α/2.

    The sizes that are tried rise by a factor of √2, and the answer is interpolated between two of them. A rule is
    followed up to 10,000,000 values in the larger group. Another method costs more, so it is followed to
    four times the last size at which it fails, at least to 64, and at most to 20,000 or until a tail has climbed to 1.

    Parameters
    ----------
    population, method : str, dict or callable
        One of each, as in a spec.
    allocation : float, default 1
        n2/n1. It is 9 for an experiment that gives the first group 10% of the subjects.
    ratio : float, default 1
        σ1²/σ2².
    level : float, default 0.95
        Of the two-sided interval, so α is 1 − level.
    tolerance : float, default 0.2
        A fraction of α/2. At the defaults each tail must lie between 0.02 and 0.03.
    align : str or dict, optional
        What the groups share, as in a spec. It matters only for a test.
    replicates : int, optional
        Data sets at each size. By default 1,000,000 for a rule, which is also its least, and otherwise 40,000.
    seed : int, default 0
        Fixes all draws.

    Returns
    -------
    LargeEnough
        The sizes `n1` and `n2`, an interval from `low` to `high` for n1, and the `rule_of_thumb` to compare with.

    Examples
    --------
    >>> import sweep
    >>> found = sweep.large_enough("expon", allocation=9)
    >>> print(round(found.n1, -3), found.low < found.n1 < found.high, found.rule_of_thumb)
    1000 True 1420
    """
    factor, tolerance = values.number(allocation, "allocation"), values.level(tolerance, "tolerance")
    if not 1e-3 <= factor <= 1e3:
        raise InputError(f"allocation {factor:g} is not between 0.001 and 1,000. It is n2/n1, like 9 for 10% to 90%.")
    settings = {"replicates": 40_000 if replicates is None else replicates, "seed": seed}
    keys = {"ratio": values.ratio(ratio), "level": values.level(level), "align": align, "simulation": settings}
    spec = read_spec({"methods": [method], "populations": [population], "designs": [[50, 50]], **keys})
    if len(spec.methods) * len(spec.populations) > 1:
        raise InputError("large_enough takes one method and one population, so neither can use each.")
    (chosen,), (law,) = spec.methods.values(), spec.populations.values()
    half = (1 - keys["level"]) / 2
    by_moments = isinstance(chosen.definition, Rule) and not chosen.definition.auxiliary
    exact = spec.has_exact_form(chosen.label, law.label)
    pairs = _sizes(factor, axes.MOST_SIZE if by_moments or exact else 20_000, chosen.definition.objection, 2 * half)
    if by_moments and not exact:
        rows, width = _by_doubling(spec, pairs)
    else:
        rows, width = np.array(list(_by_evaluating(spec, pairs, exact, half * tolerance))), 1.96
    errors = abs(rows[:, 2:4] - half) - half * tolerance
    if (noise := rows[-1, 4:].max()) > half * tolerance / 3:
        raise InputError(
            f"a tail's standard error, {noise:.2g}, is too large to judge it within {half * tolerance:.2g}. "
            "Raise replicates or the tolerance."
        )
    low, n1, high = (_crossing(rows[:, 0], (errors + z * rows[:, 4:]).max(axis=1)) for z in (-width, 0, width))
    skewness = max(law.first.moments.skewness, law.second.moments.skewness, key=lambda s: abs(s) if s == s else np.inf)
    return LargeEnough(
        *(chosen.label, law.label, n1, _up(n1 * factor), low, high),
        (half * (1 - tolerance), half * (1 + tolerance)),
        skewness,
        _up(KOHAVI * skewness**2),
        pd.DataFrame(rows, columns=_COLUMNS).astype({"n1": int, "n2": int}),
    )


def _up(size: float) -> float:
    return math.ceil(size * (1 - 1e-9)) if math.isfinite(size) else size


def _sizes(factor: float, most: int, objection: Any, alpha: float) -> list[list[int]]:
    """The designs to try, from the least at which the method exists."""
    times = max(factor, 1 / factor)
    smaller = {round(2 ** (k / 2)) for k in range(2, 48) if 2 ** (k / 2) * times < most} | {int(most / times)}
    pairs = [[n, int(_up(n * times))][:: 1 if factor >= 1 else -1] for n in sorted(smaller)]
    found = [pair for pair in pairs if not (objection and any(objection(n, alpha) for n in pair))]
    if not found:
        raise InputError(f"the method cannot be computed: {objection(pairs[-1][0], alpha)}.")
    return found


def _by_doubling(spec: Spec, pairs: list[list[int]]) -> tuple[FloatArray, float]:
    """The rows of `tails`, and the multiple of a standard error that makes a 95% interval."""
    (method,), (population,), simulation = spec.methods.values(), spec.populations.values(), spec.request.simulation
    (ratio,), (level,) = spec.request.axes["ratio"], spec.request.axes["level"]
    designs, repeats = Designs(*np.array(pairs, float).T), max(10, math.ceil(simulation.replicates / doubling.POOL))
    table = doubling.multipliers(method.definition, designs, 1 - level)
    if not np.isfinite(table).all():
        raise InputError(f"{method.label} has no finite multiplier at some shares.")
    with ThreadPoolExecutor(min(CPU_COUNT, 10)) as threads:
        seeds = ((simulation.seed, repeat) for repeat in range(repeats))
        found = np.array(list(threads.map(lambda seed: doubling.tails(table, population, designs, ratio, seed), seeds)))
    errors = found.std(axis=0, ddof=1) / math.sqrt(repeats)
    return np.hstack([pairs, found.mean(axis=0), errors]), special.stdtrit(repeats - 1, 0.975)


def _by_evaluating(spec: Spec, pairs: list[list[int]], exact: bool, allowed: float) -> Iterator[list[float]]:
    half, enough = (1 - spec.request.axes["level"][0]) / 2, 64
    least = 1.0
    for n1, n2 in pairs:
        request = replace(spec.request, axes={**spec.request.axes, "n1": [n1], "n2": [n2]}, designs=None)
        one = replace(spec, request=request, worst_case=False)
        progress, data = memory.evaluate(one, Manifest.of(Contents.of(one)))
        if progress.failures.kinds:
            raise RunError(str(progress.failures))
        row = [data["tail"].item() / 2] * 2 + [0, 0] if exact else [data[name].item() for name in _COLUMNS[2:]]
        yield [n1, n2, *row]
        if max(abs(row[0] - half), abs(row[1] - half)) > allowed:
            enough = max(enough, _BEYOND * min(n1, n2))
        # A tail that has climbed to 1 belongs to a method that tests or estimates something else, and stays there.
        worse, least = max(row[:2]), min(least, max(row[:2]))
        if not exact and (min(n1, n2) >= enough or (worse > 0.999 and least < 0.5)):
            return


def _crossing(sizes: FloatArray, excess: FloatArray) -> float:
    """The size after which `excess` stays at or below 0. The error of a tail falls as 1/√n, and is interpolated so."""
    failing = np.flatnonzero(excess > 0)
    if not len(failing):
        return int(sizes[0])
    if (last := failing[-1]) == len(sizes) - 1:
        return math.inf
    return _up(np.interp(0, excess[[last + 1, last]], sizes[[last + 1, last]] ** -0.5) ** -2)
