"""A method's intervals on a batch of standardised samples, at every ratio and level."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import special

from sweep.engines.batches import Batch
from sweep.engines.populations import Population, centre
from sweep.model.arrays import FloatArray
from sweep.model.definitions import NO_FUTURE, Designs, Future, Limits, Points, Procedure, Rule, Samples
from sweep.model.errors import InputError
from sweep.model.tolerances import TIE
from sweep.numerics.jit import kernel

_RESOLUTION = 1e-9  # Of a discrete population's standardised values, which keep the rounding of their origin.


@dataclass(frozen=True, eq=False)
class Scales:
    """What turns standardised samples into those of each ratio. The variances average 1, so an effect is δ itself."""

    deviations: FloatArray  # The two populations' standard deviations, on (ratio, group).
    weights: tuple[float, float]  # Of their variances in the squared standard error.
    resolution: float

    @staticmethod
    def of(batch: Batch, ratios: FloatArray) -> "Scales":
        first, second = batch.laws
        return _scales(ratios.tobytes(), batch.sizes, batch.design.future, first.discrete or second.discrete)

    @cached_property
    def unit(self) -> FloatArray:
        """Each ratio's se."""
        first, second = self.deviations.T**2
        return np.sqrt(first * self.weights[0] + second * self.weights[1])

    @cached_property
    def shares(self) -> FloatArray:
        """Each group's part of the squared standard error, on (ratio, group)."""
        return self.deviations**2 * self.weights / self.unit[:, None] ** 2

    @cached_property
    def ties(self) -> FloatArray:
        """A limit this close to a value equals it."""
        return TIE * self.unit + self.resolution * self.deviations.sum(axis=1)

    def difference(self, first: FloatArray | float, second: FloatArray | float) -> FloatArray:
        """Of the scaled values, on (ratio, 1) or on (ratio, replicate)."""
        return self.deviations[:, :1] * first - self.deviations[:, 1:] * second


@lru_cache(maxsize=64)
def _scales(ratios: bytes, sizes: tuple[int, int], future: Future, discrete: bool) -> Scales:
    (weight1,), (weight2,) = Designs.one(*sizes, future).weights
    with np.errstate(divide="ignore"):
        variances = 2 * special.expit(np.log(np.frombuffer(ratios))[:, None] * [1, -1])
    return Scales(np.sqrt(variances), (weight1, weight2), _RESOLUTION * discrete)


@kernel
def studentise(moments: FloatArray, scales: FloatArray, weight1: float, weight2: float) -> FloatArray:
    """d, f, the share and 1 − share, on (ratio, data set). Two constant samples have share 1/2."""
    out = np.empty((4, len(scales), moments.shape[1]))
    work = np.empty((4, moments.shape[1]))
    mean1, mean2, square1, square2 = work[0], work[1], work[2], work[3]
    for i in range(len(mean1)):
        mean1[i], mean2[i] = moments[0, i] + moments[1, i], moments[3, i] + moments[4, i]
        square1[i], square2[i] = weight1 * moments[2, i] ** 2, weight2 * moments[5, i] ** 2
    for r in range(len(scales)):
        a, c = scales[r, 0], scales[r, 1]
        estimate, error, share, rest = out[0, r], out[1, r], out[2, r], out[3, r]
        for i in range(len(mean1)):
            estimate[i] = a * mean1[i] - c * mean2[i]
        for i in range(len(mean1)):
            first, second = a * a * square1[i], c * c * square2[i]
            total = first + second
            error[i] = math.sqrt(total)
            share[i] = first * (1 / total) if total > 0 else 0.5
            rest[i] = second * (1 / total) if total > 0 else 0.5
    return out


@kernel
def _around(
    estimate: FloatArray, error: FloatArray, multipliers: FloatArray, low: FloatArray, high: FloatArray
) -> None:
    for i in range(len(estimate)):
        low[i], high[i] = estimate[i] - multipliers[i] * error[i], estimate[i] + multipliers[i] * error[i]


@lru_cache(maxsize=4)
def _repeated(n1: int, n2: int, future: Future, count: int) -> Designs:
    return Designs.one(n1, n2, future).repeat(count)


def _rule_limits(rule: Rule, batch: Batch, scales: Scales, alphas: FloatArray) -> Iterator[Limits]:
    estimate, error, share, rest = studentise(batch.moments, scales.deviations, *scales.weights)
    if rule.auxiliary:
        share, rest = studentise(batch.moments, np.ones(scales.deviations.shape), 1.0, 1.0)[2:]
    designs = _repeated(*batch.sizes, batch.design.future, share.size)
    for level, alpha in enumerate(alphas.tolist(), 1):
        multipliers = rule(Points(share.ravel(), rest.ravel(), designs, alpha))
        if not np.isfinite(multipliers.max()):  # The exact engine fails such a cell too.
            at = share.flat[np.isfinite(multipliers).argmin()]
            raise InputError(f"the rule has no finite multiplier of 0 or more at share {at:.4g}")
        # The last level writes over the shares, whose memory is still in the cache.
        low, high = (share, rest) if level == len(alphas) else np.empty((2, *share.shape))
        _around(estimate.ravel(), error.ravel(), multipliers, low.ravel(), high.ravel())
        yield Limits(low, high, error == 0)


def samples_of(batch: Batch, scales: Scales, alphas: FloatArray, shift: float = 0.0) -> Samples:
    return Samples(*batch.samples, scales.deviations, alphas, batch.resampling_seed, shift, scales.resolution)


def procedure_limits(procedure: Procedure, samples: Samples) -> Iterator[Limits]:
    whole = Limits.join([procedure.function(samples)])
    return map(whole.at_level, range(len(samples.alphas)))


def follows_a_shift(definition: Rule | Procedure) -> bool:
    """Whether an effect just moves the limits, so that they need not be computed again."""
    return isinstance(definition, Rule) or definition.equivariant


def limits(
    definition: Rule | Procedure, batch: Batch, scales: Scales, alphas: FloatArray, shift: float = 0.0
) -> Iterator[Limits]:
    """The intervals on (ratio, replicate) at each level. Only a procedure that is not equivariant takes a `shift`."""
    if isinstance(definition, Rule):
        return _rule_limits(definition, batch, scales, alphas)
    return procedure_limits(definition, samples_of(batch, scales, alphas, shift))


@lru_cache(maxsize=64)
def centres(population: Population, trim: float, scales: Scales) -> FloatArray:
    """The difference of the two populations' trimmed means when the effect is 0, on (ratio, 1)."""
    return scales.difference(centre(population.first, trim), centre(population.second, trim))


def target(definition: Rule | Procedure, batch: Batch, scales: Scales) -> FloatArray:
    """What the interval is meant to hold when the effect is 0. In prediction each replicate has its own."""
    if batch.design.future != NO_FUTURE:
        return scales.difference(*batch.future_means)
    return centres(batch.population, getattr(definition, "trim", 0.0), scales)
