"""A simulation's data sets one by one, drawn again from the seed."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from sweep.engines import limits
from sweep.engines.batches import Batch
from sweep.engines.pvalues import decisions
from sweep.model.arrays import FloatArray
from sweep.model.definitions import Test
from sweep.model.errors import InputError
from sweep.problems.means.yuen import trimmed_count, trimmed_moments
from sweep.problems.measures import SIMULATED
from sweep.problems.simulated import SimulationEngine
from sweep.spec.model import Spec
from sweep.spec.reader import read_spec

if TYPE_CHECKING:
    import pandas as pd

MOST_ROWS = 20_000_000
_LABELS = ["method", "n1", "n2", "ratio", "level", "population", "effect", "replicate"]


def replicates(
    method: Any,
    *,
    n1: Any,
    n2: Any,
    ratio: Any,
    level: Any = 0.95,
    effect: Any = 0.0,
    population: Any = "normal",
    replicates: int = 10_000,
    seed: int = 0,
    future: Any = None,
    align: Any = None,
    hypothesis: Mapping[str, Any] | None = None,
) -> "pd.DataFrame":
    """A row for each simulated data set, with its estimate, its limits and whether they hold the target.

    These are the data sets of a sweep with the same seed, so the mean of `hit` is the coverage that
    ``simulation: {estimator: counting}`` gives. The frame is in the long form that R's rsimsum reads.

    Parameters
    ----------
    method : str, function, dict, or a list of them
        As for `evaluate`.
    n1, n2, ratio, level, effect, population : label or list of labels
        The cells, as in a spec. Every combination is simulated.
    replicates : int, default 10,000
        The number of data sets for each cell.
    seed : int, default 0
        Fixes all draws.
    future, align, hypothesis : optional
        As in a spec.

    Returns
    -------
    pandas.DataFrame
        The cell's labels and the number of the `replicate`; the `estimate` and its `se`; the limits `low`
        and `high`; the `target`; `hit`; and `reject`, whose mean is the power. Values are in the units of
        `effect`. A test has no estimate or limits, and it hits if it does not reject once the effect is removed.

    Examples
    --------
    >>> import sweep
    >>> rows = sweep.replicates("welch", n1=5, n2=15, ratio=4, population="laplace", replicates=2000)
    >>> ds = sweep.evaluate("welch", n1=5, n2=15, ratio=4, populations="laplace", simulation={"replicates": 2000})
    >>> len(rows), bool(abs(rows["hit"].mean() - ds["coverage"].item()) < 1e-12)
    (2000, True)
    """
    import pandas as pd

    axes = {"n1": n1, "n2": n2, "ratio": ratio, "level": level, "effect": 0.0 if effect is None else effect}
    others = {"populations": population, "future": future, "align": align, "hypothesis": hypothesis}
    spec = read_spec(
        {"methods": method, **axes, "simulation": {"replicates": replicates, "seed": seed, "always": True}}
        | {key: value for key, value in others.items() if value is not None}
    )
    if (rows := spec.request.cells * len(spec.effects) * spec.request.simulation.replicates) > MOST_ROWS:
        raise InputError(f"{rows:,} rows are past the limit of {MOST_ROWS:,}. Ask for fewer cells or replicates.")
    frame = pd.concat(map(pd.DataFrame, _parts(spec)), ignore_index=True)
    frame = frame.astype({"method": pd.CategoricalDtype(list(spec.methods)), "population": "category"})
    return frame.sort_values(_LABELS, ignore_index=True)


def _parts(spec: Spec) -> Iterator[dict[str, Any]]:
    """The columns of one batch at one level and effect, and so on."""
    engine, axes = cast(SimulationEngine, spec.problem.engines[SIMULATED]), spec.request.axes
    ratios, levels, count = np.array(axes["ratio"]), np.array(axes["level"]), spec.request.simulation.replicates
    for method, population, (n1, n2) in product(spec.methods, spec.populations, spec.request.each_design()):
        cells = spec.cells([(method, population)], {"n1": np.array([n1]), "n2": np.array([n2])}, {})
        step = int(engine.batch_sizes(cells)[0])
        for start in range(0, count, step):
            batch, definition = engine.batch(cells, start, min(step, count - start)), spec.methods[method].definition
            scales, columns = limits.Scales.of(batch, ratios), _tested if isinstance(definition, Test) else _intervals
            for effect in spec.effects:
                by_level = columns(definition, batch, scales, 1 - levels, effect, spec)
                for level, found in zip(levels, by_level, strict=True):
                    labels = method, n1, n2, ratios[:, None], level, population, effect, start + np.arange(batch.size)
                    row: dict[str, Any] = dict(zip(_LABELS, labels, strict=True)) | found
                    yield {name: np.broadcast_to(one, (len(ratios), batch.size)).ravel() for name, one in row.items()}


def _estimates(definition: Any, batch: Batch, scales: limits.Scales) -> tuple[FloatArray, FloatArray | float]:
    """The difference of the samples' own trimmed means, and its standard error where that is known."""
    estimate, error = limits.studentise(batch.moments, scales.deviations, *scales.weights)[:2]
    if not (trim := getattr(definition, "trim", 0.0)):
        return estimate, error
    cuts = [trimmed_count(n, trim) for n in batch.sizes]
    means = (np.sort(x)[:, cut : x.shape[1] - cut].mean(axis=1) for x, cut in zip(batch.samples, cuts, strict=True))
    if not definition.pivot:
        return scales.difference(*means), np.nan
    first, second = (trimmed_moments(x, trim)[1] for x in batch.samples)
    return scales.difference(*means), np.hypot(*(scales.deviations.T[:, :, None] * [[first], [second]]))


def _intervals(
    definition: Any, batch: Batch, scales: limits.Scales, alphas: FloatArray, effect: float, spec: Spec
) -> Iterator[dict[str, Any]]:
    (estimate, error), ties = _estimates(definition, batch, scales), scales.ties[:, None]
    target, shift = limits.target(definition, batch, scales) + effect, effect * limits.follows_a_shift(definition)
    for found in limits.limits(definition, batch, scales, alphas, effect - shift):
        low, high = found.low + shift, found.high + shift
        yield {
            **{"estimate": estimate + effect, "se": error, "low": low, "high": high, "target": target},
            "hit": (low - ties <= target) & (target <= high + ties) & (low <= high),
            "reject": spec.settings.hypothesis.is_shown_by(low - ties, high + ties),
        }


def _tested(
    test: Test, batch: Batch, scales: limits.Scales, alphas: FloatArray, effect: float, spec: Spec
) -> Iterator[dict[str, Any]]:
    for found in decisions(test, limits.samples_of(batch, scales, alphas), [effect], spec.settings.hypothesis):
        nothing = dict.fromkeys(("estimate", "se", "low", "high"), np.nan)
        yield nothing | {"target": effect, "hit": ~(found.lower | found.upper), "reject": found.shown[0]}
