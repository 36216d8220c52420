"""Conditional Monte Carlo: a replicate gives the probability of a miss given its residuals, not a 0 or a 1.

The limits of an equivariant procedure are d + L and d + U, where L and U depend on the residuals alone.
So whatever else is random can be integrated. docs/simulation.md gives the method.

Limits are on (ratio, replicate).
"""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np
from scipy import special

from sweep.engines.batches import Batch
from sweep.engines.limits import Scales
from sweep.engines.populations import Distribution, Population, centre
from sweep.engines.tally import Weighting
from sweep.model.arrays import FloatArray
from sweep.model.definitions import Procedure
from sweep.model.hypothesis import Hypothesis
from sweep.numerics import chisquare, hermite, lattice
from sweep.numerics.student_tail import survival, table_for

_LEAST_STRATIFIED = 50  # Replicates in a batch.
_EDGE = 0.15  # The fraction of the strata, at each end, that narrow towards that end.
_POINTS, _SPAN = 24, 9.0  # Of the lattice for a sample's mean, and its width in that mean's standard deviations.

Chance = Callable[[float], FloatArray]


def _shown(hypothesis: Hypothesis, effect: float, low_above: Chance, high_below: Chance) -> FloatArray:
    """The probability that an interval of a given length shows the claim, from those of its two limits."""
    first, last = (bound - effect for bound in hypothesis.bounds)
    if hypothesis.alternative == "two-sided":
        return low_above(last) + high_below(first)
    if hypothesis.alternative == "equivalent":
        return np.maximum(low_above(first) + high_below(last) - 1, 0)
    return low_above(first) if hypothesis.alternative == "greater" else high_below(last)


@lru_cache(maxsize=16)
def _strata(size: int) -> tuple[FloatArray, FloatArray]:
    """For each replicate, the probability below its stratum and in it. An odd last replicate has the whole range.

    At a high level most misses come from the ends of the range, which therefore get narrower strata.
    """
    pairs = size // 2 if size >= _LEAST_STRATIFIED else 0
    middles = (np.arange(pairs) + 0.5) / max(pairs, 1)
    widths = np.minimum(np.minimum(middles, 1 - middles) / _EDGE, 1) ** 2
    widths /= widths.sum()
    rest = (0, size - 2 * pairs)
    return np.pad((widths.cumsum() - widths).repeat(2), rest), np.pad(widths.repeat(2), rest, constant_values=1.0)


class NormalMeans:
    """On normal data, d and the common scale S are integrated, and B is stratified.

    B is the first sample's part of the two standardised sums of squares, and S² is their total over ν.
    The procedure sees the batch's own residuals, scaled to the stratified B and to S = 1.
    """

    # For planning: about how much it cuts the variance, and its seconds a cell and effect, and an observation.
    gain, cost, setup = 150, 6e-8, 1e-8

    def __init__(self, batch: Batch) -> None:
        dfs = [n - 1 for n in batch.sizes]
        self.df, (uniforms, self._offsets) = sum(dfs), batch.uniforms(2).T
        below, widths = _strata(batch.size)
        pairs = int(np.count_nonzero(widths < 1)) // 2
        logits = hermite.evaluate(chisquare.part_logits(*dfs), special.ndtri((below + widths * uniforms).clip(0, 1)))
        self.deviations = np.sqrt(special.expit([logits, -logits]) * self.df / np.c_[dfs])
        origins, means, drawn = batch.moments.reshape(2, 3, -1).swapaxes(0, 1)
        self.samples = tuple(
            (sample - mean[:, None]) * factor[:, None]
            for sample, mean, factor in zip(batch.samples, origins + means, self.deviations / drawn, strict=True)
        )
        weights = np.where(widths < 1, widths * pairs, 1.0)
        scale = np.sqrt((dfs[0] * drawn[0] ** 2 + dfs[1] * drawn[1] ** 2) / self.df)
        self.weighting = Weighting(batch.start, weights, pairs, chisquare.mean_scale(self.df), scale)

    def misses(self, low: FloatArray, high: FloatArray, target: FloatArray, scales: Scales) -> FloatArray:
        """The probabilities that the target, which is 0, lies below and above the interval."""
        return survival(table_for(self.df), np.stack([-low, high]) / scales.unit[:, None])

    def power(self, low: FloatArray, high: FloatArray, effect: float, claim: Hypothesis, scales: Scales) -> FloatArray:
        normal, se = table_for(np.inf), scales.unit[:, None]
        low, high = low / se, high / se

        def given(scale: FloatArray) -> FloatArray:
            return _shown(
                claim,
                effect,
                lambda margin: survival(normal, margin / se - scale * low),
                lambda margin: survival(normal, scale * high - margin / se),
            )

        return np.sum([weight * given(scale) for scale, weight in zip(*self._nodes, strict=True)], axis=0)

    @cached_property
    def _nodes(self) -> FloatArray:
        """Values of S and their weights, on (node, replicate). A random offset makes the rule unbiased."""
        rules = chisquare.scale_rules(self.df)
        return rules.take((self._offsets * rules.shape[-1]).astype(int), axis=-1)


def _lattice(law: Distribution, sample: FloatArray) -> tuple[FloatArray, FloatArray, float]:
    """The shifts of each row that are weighed: their probabilities, the first of them, and the step.

    Given its residuals e, a sample's mean m has a density proportional to the product of the p(e + m). Given
    also that m lies on a lattice and in one stretch of it, those products are its exact probabilities.
    """
    assert law.log_density
    step = _SPAN / _POINTS / math.sqrt(sample.shape[1])
    own = np.floor((sample.mean(axis=1) - centre(law, 0.0)) / step + _POINTS / 2) % _POINTS
    logs = np.column_stack([law.log_density(sample + (j - own[:, None]) * step).sum(axis=1) for j in range(_POINTS)])
    drawn = np.arange(_POINTS) == own[:, None]
    # A draw can round onto an edge of the support, where the density is 0 or infinite. It then stays as drawn.
    usable = np.isfinite(logs[drawn]) & np.isfinite(logs.max(axis=1))
    chances = special.softmax(np.where(usable[:, None], logs, np.where(drawn, 0.0, -np.inf)), axis=1)
    return chances, -own * step, step


class DensityMeans:
    """On data with a density, the two sample means are integrated."""

    gain, cost, setup = 8, 6e-8, 4e-7

    def __init__(self, batch: Batch) -> None:
        self.samples, self.deviations = batch.samples, batch.moments[2::3]
        self.weighting = Weighting(batch.start, np.ones(batch.size))
        (first, origin1, step1), (second, origin2, step2) = map(_lattice, batch.laws, batch.samples)
        self._chances, self._origins, self._steps = (first, second), (origin1, origin2), (step1, step2)
        self._survivals = [np.pad(one[:, ::-1].cumsum(axis=1)[:, ::-1], ((0, 0), (0, 1))) for one in self._chances]

    def _above(self, limits: FloatArray, values: FloatArray | float, scales: Scales) -> FloatArray:
        out = np.empty(limits.shape)
        for r, ((a, c), gaps) in enumerate(zip(scales.deviations, values - limits, strict=True)):
            gaps, first, second = (
                gaps - a * self._origins[0] + c * self._origins[1],
                a * self._steps[0],
                c * self._steps[1],
            )
            if first >= second:
                out[r] = lattice.exceeds(self._survivals[0], self._chances[1], gaps / first, second / first)
            else:
                out[r] = 1 - lattice.exceeds(self._survivals[1], self._chances[0], -gaps / second, first / second)
        return np.where((out < 1e-14) | (out > 1 - 1e-14), out.round(), out)  # So that certainty is exactly that.

    def misses(self, low: FloatArray, high: FloatArray, target: FloatArray, scales: Scales) -> FloatArray:
        return np.stack([self._above(low, target, scales), 1 - self._above(high, target, scales)])

    def power(self, low: FloatArray, high: FloatArray, effect: float, claim: Hypothesis, scales: Scales) -> FloatArray:
        return _shown(
            claim,
            effect,
            lambda margin: self._above(low, margin, scales),
            lambda margin: 1 - self._above(high, margin, scales),
        )


@lru_cache(maxsize=1024)
def _free_part(law: Distribution, n: int) -> float:
    """The part of the variance of a sample's mean that its residuals leave open, from draws with a fixed seed."""
    if law.log_density is None:
        return 0.0
    chances, _, step = _lattice(law, law.draw(np.random.default_rng(0), (64, n)))
    points = np.arange(_POINTS) * step
    return n * float(np.mean(chances @ points**2 - (chances @ points) ** 2))


Conditional = NormalMeans | DensityMeans


def choose(
    procedure: Procedure, population: Population, sizes: tuple[int, int], estimator: str
) -> type[Conditional] | None:
    """What to integrate, if that reaches a given error sooner than counting. It follows from the labels alone."""
    if estimator == "counting" or not procedure.equivariant:
        return None
    if population.normal:
        return NormalMeans
    # The lattices take about as long as 500 resamples. A user's procedure is taken to be as slow as 999.
    resamples = procedure.resamples if procedure.regular else 999
    laws = (population.first, population.second)
    if not resamples or any(law.log_density is None for law in laws):
        return None
    free = min(_free_part(law, min(n, 200)) for law, n in zip(laws, sizes, strict=True))
    return DensityMeans if math.exp(4 * free) > 1 + 500 / resamples else None  # The gain for a normal pair of errors.
