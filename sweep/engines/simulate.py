"""Simulates two-sample methods. One set of standardised draws serves every method, ratio, level and effect."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import cast

import numpy as np

from sweep.engines import conditional, tally
from sweep.engines.batches import Batch
from sweep.engines.limits import Scales, centres, follows_a_shift, limits, procedure_limits, samples_of, target
from sweep.engines.pvalues import decisions
from sweep.engines.tally import Statistics, Weighting
from sweep.model.arrays import FloatArray
from sweep.model.definitions import Limits, Procedure, Rule, Test
from sweep.model.hypothesis import ANY_DIFFERENCE, Hypothesis
from sweep.model.sketch import GROUPS
from sweep.numerics import quantiles, sums
from sweep.numerics.jit import reduction
from sweep.numerics.student import t_quantile

_RATIOS = 24  # Taken at a time by a rule or a test, so that the arrays stay in the cache.


@dataclass(frozen=True)
class Request:
    """What is wanted of a batch at every ratio and level."""

    effects: Sequence[float] = ()
    hypothesis: Hypothesis = ANY_DIFFERENCE
    estimator: str = tally.ESTIMATORS[0]
    extra: tally.Extra = field(default_factory=dict)


def _powers(weighting: Weighting, by_effect: list[np.ndarray]) -> Statistics:
    return {"rejections": np.stack([weighting.add_up(one) for one in by_effect], axis=1)} if by_effect else {}


def _counted(
    definition: Rule | Procedure, batch: Batch, scales: Scales, alphas: FloatArray, request: Request
) -> Iterator[Statistics]:
    true, ties, claim = target(definition, batch, scales), scales.ties[:, None], request.hypothesis

    def shows(found: Limits, shifts: Sequence[float]) -> list[np.ndarray]:
        low, high = (found.low - ties, found.high + ties) if len(shifts) else (None, None)
        return [claim.is_shown_by(low, high, shift) for shift in shifts]

    follows = follows_a_shift(definition)
    moved = [] if follows else [limits(definition, batch, scales, alphas, one) for one in request.effects]
    for found, *shifted in zip(limits(definition, batch, scales, alphas), *moved, strict=True):
        shown = shows(found, request.effects) if follows else [shows(one, [0.0])[0] for one in shifted]
        yield (
            tally.count(found, true, scales.unit, scales.ties, batch.start)
            | _powers(batch.shared(_as_drawn), shown)
            | tally.from_outside(request.extra, found, true, scales.unit)
        )


def _conditioned(
    procedure: Procedure,
    given: conditional.Conditional,
    batch: Batch,
    scales: Scales,
    alphas: FloatArray,
    request: Request,
) -> Iterator[Statistics]:
    true, (x, y) = target(procedure, batch, scales), given.samples
    # A statistic from outside takes plain intervals, so it needs the data sets as they were drawn.
    plain = limits(procedure, batch, scales, alphas) if request.extra else None
    for found in procedure_limits(procedure, replace(samples_of(batch, scales, alphas), x=x, y=y)):
        with np.errstate(invalid="ignore"):
            lengths = (found.high - found.low) / scales.unit[:, None]
        defined = lengths >= 0
        low, high, lengths = (
            np.where(defined, found.low, 0),
            np.where(defined, found.high, 0),
            np.where(defined, lengths, np.inf),
        )
        lower, upper = np.where(defined, given.misses(low, high, true, scales), 0.5)
        shown = [defined * given.power(low, high, effect, request.hypothesis, scales) for effect in request.effects]
        yield (
            given.weighting.tally(lower, upper, lengths, (lengths == np.inf) | found.degenerate)
            | _powers(given.weighting, shown)
            | (tally.from_outside(request.extra, next(plain), true, scales.unit) if plain else {})
        )


def _tested(test: Test, batch: Batch, scales: Scales, alphas: FloatArray, request: Request) -> Iterator[Statistics]:
    weighting, unknown = batch.shared(_as_drawn), np.full(len(scales.unit), np.nan)
    for found in decisions(test, samples_of(batch, scales, alphas), request.effects, request.hypothesis):
        yield (
            tally.count_rejections(found.lower, found.upper, found.failed, weighting)
            | _powers(weighting, list(found.shown))
            | dict.fromkeys(request.extra, unknown)
        )


def _as_drawn(batch: Batch) -> Weighting:
    return Weighting(batch.start, _ones(batch.size))


@lru_cache(maxsize=8)
def _ones(size: int) -> FloatArray:
    return np.ones(size)


@reduction
def _errors(
    variances: FloatArray, shares: FloatArray, weights: FloatArray, drawn_scale: FloatArray, start: int
) -> tuple[FloatArray, np.ndarray]:
    """The weighted total and the groups' differences of f/se at each ratio, and its values as drawn."""
    weighted, slots = np.empty(len(weights)), np.empty(2 * GROUPS)
    totals, errors = np.zeros((len(shares), sums.SIZE)), np.empty((len(shares), len(weights)), np.float32)
    first, second = variances[0], variances[1]
    for r in range(len(shares)):
        a, c = shares[r, 0], shares[r, 1]
        for i in range(len(weights)):
            error = math.sqrt(a * first[i] + c * second[i])
            weighted[i], errors[r, i] = weights[i] * error, error * drawn_scale[i]
        totals[r, sums.TOTAL] = sums.by_group(weighted, start, slots, totals[r])
    return totals, errors


def _reference(batch: Batch, scales: Scales, kind: type[conditional.Conditional] | None) -> tuple[FloatArray, ...]:
    """The sums and the quantiles of f/se, on the data sets that the method sees. Hsu's length is a multiple of f."""
    weighting, deviations = batch.shared(_as_drawn), batch.moments[2::3]
    if kind:
        given = cast(conditional.Conditional, batch.shared(kind))
        weighting, deviations = given.weighting, given.deviations
    drawn_scale = weighting.drawn_scale * _ones(batch.size)
    totals, errors = _errors(deviations**2, scales.shares, weighting.weights, drawn_scale, weighting.start)
    return totals * weighting.mean_scale, weighting.quantiles(errors)


@lru_cache(maxsize=16)
def _hsu_lengths(n: int, alphas: bytes) -> FloatArray:
    """Over f, when the smaller sample has n values."""
    return 2 * np.array([t_quantile(np.array([n - 1.0]), float(alpha))[0] for alpha in np.frombuffer(alphas)])


def simulate(
    definition: Rule | Procedure | Test, batch: Batch, ratios: FloatArray, alphas: FloatArray, request: Request
) -> Statistics:
    """One method's statistics on (ratio, level)."""
    if not isinstance(definition, Procedure) and len(ratios) > _RATIOS:
        parts = np.array_split(ratios, math.ceil(len(ratios) / _RATIOS))
        found = [simulate(definition, batch, part, alphas, request) for part in parts]
        return {name: np.concatenate([one[name] for one in found]) for name in found[0]}
    scales, kind = Scales.of(batch, ratios), None
    if isinstance(definition, Test):
        by_level = _tested(definition, batch, scales, alphas, request)
    elif isinstance(definition, Procedure) and (
        kind := conditional.choose(definition, batch.population, batch.sizes, request.estimator)
    ):
        by_level = _conditioned(
            definition, cast(conditional.Conditional, batch.shared(kind)), batch, scales, alphas, request
        )
    else:
        by_level = _counted(definition, batch, scales, alphas, request)
    statistics = tally.stack_levels(list(by_level))
    if isinstance(definition, Test):  # It has no length to compare.
        totals, summaries = (np.full((len(ratios), size), np.nan) for size in (sums.SIZE, quantiles.SIZE))
    else:
        totals, summaries = batch.shared(_reference, scales, kind)
    hsu = _hsu_lengths(min(batch.sizes), alphas.tobytes())
    return statistics | {
        "reference_lengths": totals[:, None] * hsu[:, None],
        "reference_quantiles": quantiles.scaled(summaries, hsu),
        **{
            name: centres(batch.population, trim, scales).repeat(len(alphas), axis=1)
            for name, trim in (("target_value", getattr(definition, "trim", 0.0)), ("reference_target_value", 0.0))
        },
    }
