"""The statistics that the engines compute, and the dataset's measures. A new one is a row here."""

from collections.abc import Callable

import numpy as np

from sweep.engines import estimates
from sweep.engines.estimates import probability, probability_se
from sweep.model import sketch
from sweep.model.arrays import FloatArray
from sweep.model.schema import Formula, Measure, Statistic
from sweep.numerics import quantiles, sums

EXACT, SIMULATED, WORST_CASE = "exact", "simulated", "worst-case"  # The engines.
WORST_SIZE = "worst-size"  # What a measure needs if it takes both the worst case and a hypothesis.
BY_EFFECT = ("effect",)

STATISTICS = (
    Statistic("tail", EXACT),
    Statistic("length", EXACT),
    Statistic("power", EXACT, axes=BY_EFFECT),
    *(Statistic(name, WORST_CASE) for name in ("worst_coverage", "worst_ratio", "worst_length")),
    *(Statistic(name, WORST_CASE) for name in ("worst_size", "worst_size_ratio")),
    *(Statistic(name, SIMULATED) for name in ("replicates", "failures")),
    # The sums of sweep.numerics.sums, from which a mean and its error follow.
    *(Statistic(name, SIMULATED, size=sums.DIFFERENCES) for name in ("lower_misses", "upper_misses")),
    *(Statistic(name, SIMULATED, size=sums.SIZE) for name in ("misses", "lengths", "reference_lengths")),
    Statistic("rejections", SIMULATED, axes=BY_EFFECT, size=sums.SIZE),
    Statistic("largest_lengths", SIMULATED, merge=estimates.keep_largest, size=estimates.LARGEST),
    *(
        Statistic(name, SIMULATED, merge=quantiles.merge, size=quantiles.SIZE)
        for name in ("length_quantiles", "reference_quantiles")
    ),
    # These are the same in every batch.
    *(Statistic(name, SIMULATED, merge=np.maximum) for name in ("target_value", "reference_target_value")),
)


def _sketches(measure: str, draws: Callable[[int], Formula], axes: tuple[str, ...] = ()) -> list[Measure]:
    meaning = f"packed draws of the error in {measure}, which only ds.sweep.difference reads; NaN where exact"
    return [
        Measure(name, meaning, {SIMULATED: draws(part)}, "1", axes, needs=SIMULATED)
        for part, name in enumerate(sketch.names(measure))
    ]


def _zero(tail: FloatArray) -> float:
    return 0.0


def _formulas(exact: Formula | None = None, simulated: Formula | None = None) -> dict[str, Formula]:
    return {engine: formula for engine, formula in ((EXACT, exact), (SIMULATED, simulated)) if formula}


# A meaning may name the problem's {target}, {se} and {reference}.
MEASURES = (
    Measure(
        "coverage",
        "probability that the interval holds {target}",
        _formulas(lambda tail: 1 - tail, lambda misses: 1 - probability(misses)),
        essential=True,
    ),
    Measure(
        "tail",
        "1 − coverage, computed directly so that small values keep their digits",
        _formulas(simulated=lambda misses: probability(misses)),
        essential=True,
    ),
    Measure(
        "length",
        "expected full length of the interval, divided by se: {se}",
        _formulas(simulated=lambda lengths: estimates.mean(lengths)),
        units="se",
        essential=True,
    ),
    Measure(
        "power",
        "probability that the interval excludes 0 at that effect, or with a hypothesis, that it shows the claim",
        _formulas(simulated=lambda rejections: probability(rejections)),
        axes=BY_EFFECT,
        essential=True,
    ),
    Measure(
        "coverage_se",
        "standard error of coverage and of tail; 0 where exact",
        _formulas(_zero, lambda misses: probability_se(misses)),
        needs=SIMULATED,
    ),
    Measure(
        "length_se",
        "standard error of length; 0 where exact, and inf where the lengths' tail is too heavy to estimate it",
        _formulas(_zero, estimates.length_se),
        "se",
        needs=SIMULATED,
    ),
    Measure(
        "power_se",
        "standard error of power; 0 where exact",
        _formulas(lambda power: 0.0, lambda rejections: probability_se(rejections)),
        axes=BY_EFFECT,
        needs=SIMULATED,
    ),
    Measure(
        "tail_lower",
        "probability that the target lies below the interval",
        _formulas(lambda tail: tail / 2, lambda lower_misses: probability(lower_misses)),
        needs=SIMULATED,
    ),
    Measure(
        "tail_upper",
        "probability that the target lies above the interval",
        _formulas(lambda tail: tail / 2, lambda upper_misses: probability(upper_misses)),
        needs=SIMULATED,
    ),
    Measure(
        "tail_lower_se",
        "standard error of tail_lower; 0 where exact",
        _formulas(_zero, lambda lower_misses: probability_se(lower_misses)),
        needs=SIMULATED,
    ),
    Measure(
        "tail_upper_se",
        "standard error of tail_upper; 0 where exact",
        _formulas(_zero, lambda upper_misses: probability_se(upper_misses)),
        needs=SIMULATED,
    ),
    # These mean nothing to a reader, so they stand in the middle, which xarray leaves out when it prints a dataset.
    *_sketches("coverage", lambda part: lambda misses: estimates.probability_sketch(misses, part)),
    *_sketches("length", lambda part: lambda lengths: estimates.length_sketch(lengths, part)),
    *_sketches("power", lambda part: lambda rejections: estimates.probability_sketch(rejections, part), BY_EFFECT),
    Measure(
        "length_median",
        "median length over se",
        _formulas(simulated=lambda length_quantiles: quantiles.median(length_quantiles)),
        units="se",
        needs=SIMULATED,
    ),
    Measure(
        "length_median_se",
        "standard error of length_median; 0 where exact",
        _formulas(_zero, lambda length_quantiles: quantiles.median_se(length_quantiles)),
        units="se",
        needs=SIMULATED,
    ),
    Measure(
        "reference_length_median",
        "median length of {reference} over se, on the same population and draws; NaN where exact",
        _formulas(simulated=lambda reference_quantiles: quantiles.median(reference_quantiles)),
        units="se",
        needs=SIMULATED,
    ),
    Measure(
        "reference_length",
        "mean length of {reference} over se, on the same population and draws; NaN where exact",
        _formulas(simulated=lambda reference_lengths, replicates: reference_lengths[..., sums.TOTAL] / replicates),
        units="se",
        needs=SIMULATED,
    ),
    Measure(
        "relative_length_se",
        "standard error of length over reference_length, which allows for their shared draws; NaN where exact",
        _formulas(simulated=estimates.relative_length_se),
        units="1",
        needs=SIMULATED,
    ),
    Measure(
        "target_value",
        "the value of the method's own target when the effect is 0, in the units of effect",
        _formulas(_zero),
        units="1",
        needs=SIMULATED,
    ),
    Measure(
        "reference_target_value",
        "the same for {reference}, which is 0 unless the populations are aligned on another centre",
        _formulas(_zero),
        units="1",
        needs=SIMULATED,
    ),
    Measure(
        "failures",
        "replicates with no variance in a sample or resample, or with an infinite or NaN limit",
        _formulas(_zero),
        units="replicates",
        needs=SIMULATED,
    ),
    Measure("replicates", "data sets simulated; 0 where exact", _formulas(_zero), "replicates", needs=SIMULATED),
    *(
        Measure(name, meaning, units=units, needs=WORST_CASE, essential=True, family="worst")
        for name, meaning, units in (
            ("worst_coverage", "lowest coverage over all ratios, 0 and inf included; exact cells only", "probability"),
            ("worst_ratio", "the ratio at which worst_coverage falls", "1"),
            ("worst_length", "the length at worst_ratio", "se"),
        )
    ),
    *(
        Measure(name, meaning, units=units, needs=WORST_SIZE, essential=True, family="worst")
        for name, meaning, units in (
            ("worst_size", "largest power over all ratios with the effect on a margin: the test's size", "probability"),
            ("worst_size_ratio", "the ratio at which worst_size falls", "1"),
        )
    ),
)
