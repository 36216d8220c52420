"""Intervals for a difference of trimmed means: Yuen's, and its bootstrap-t."""

import math
from functools import partial

import numpy as np
from scipy import special

from sweep.model.arrays import FloatArray
from sweep.model.definitions import Designs, Limits, Points, Procedure, Samples
from sweep.model.tolerances import TIE
from sweep.numerics import resample
from sweep.numerics.moments import row_moments
from sweep.numerics.trimmed import trimmed_bootstrap_moments
from sweep.problems.means.classical import welch
from sweep.problems.means.resampling import Slice, resamples_objection


def trimmed_moments(x: FloatArray, trim: float) -> tuple[FloatArray, FloatArray, int]:
    """Each row's trimmed mean and its standard error, and how many values the mean keeps."""
    n = x.shape[1]
    cut, ordered = trimmed_count(n, trim), np.sort(x, axis=1)
    kept = n - 2 * cut
    origin, mean, _ = row_moments(np.ascontiguousarray(ordered[:, cut : n - cut]))
    winsorised = ordered.clip(ordered[:, [cut]], ordered[:, [n - cut - 1]])
    return origin + mean, row_moments(winsorised)[2] * math.sqrt((n - 1) / (kept * (kept - 1))), kept


def trimmed_count(n: int, trim: float) -> int:
    """How many of n values are cut from each end. Trimming by half leaves the median."""
    return min(int(n * trim + 1e-9), (n - 1) // 2)


def yuen_objection(n: int, _alpha: float, *, trim: float) -> str | None:
    if n - 2 * trimmed_count(n, trim) >= 2:
        return None
    return f"trimming {trim:g} from each end of a sample of {n} leaves one value. Trim less"


def yuen(samples: Samples, *, trim: float) -> Limits:
    """Welch's interval on trimmed means and winsorised variances (Yuen 1974)."""
    (mean1, error1, kept1), (mean2, error2, kept2) = trimmed_moments(samples.x, trim), trimmed_moments(samples.y, trim)
    a, c = samples.scales.T[:, :, None]
    error = np.hypot(a * error1, c * error2)
    with np.errstate(invalid="ignore"):
        share = np.nan_to_num((a * error1 / error).ravel() ** 2)
    law = welch(Points(share, 1 - share, Designs.one(kept1, kept2).repeat(len(share)), 0.0))
    half = np.stack([law.quantile(float(alpha)).reshape(error.shape) * error for alpha in samples.alphas], axis=1)
    estimate = (a * mean1 - c * mean2)[:, None]
    return Limits(estimate - half, estimate + half, (error == 0)[:, None])


def yuen_pivot(x: FloatArray, y: FloatArray, *, trim: float) -> tuple[float, float]:
    """The standard error and the degrees of freedom of Yuen's statistic, for one data set."""
    (_, (error1,), kept1), (_, (error2,), kept2) = trimmed_moments(x[None], trim), trimmed_moments(y[None], trim)
    error = math.hypot(error1, error2)
    return error, 1 / ((error1 / error) ** 4 / (kept1 - 1) + (error2 / error) ** 4 / (kept2 - 1))


def _bootstrap_limits(samples: Samples, *, trim: float, resamples: int) -> Limits:
    """`bootstrap-t` with Yuen's estimate and standard error in place of d and f."""
    a, c = samples.scales.T[:, :, None, None]
    seeds = samples.rng().integers(2**64, size=(len(samples.x), 2), dtype=np.uint64)
    parts, size = [], max(1, 50_000 // resamples)  # The resamples of one slice stay in the cache.
    for start in range(0, len(seeds), size):
        rows = slice(start, start + size)
        x, y = np.sort(samples.x[rows]), np.sort(samples.y[rows])
        (mean1, error1, _), (mean2, error2, _) = trimmed_moments(x, trim), trimmed_moments(y, trim)
        error = np.hypot(a * error1, c * error2)
        ties = (TIE * error + (a + c) * samples.resolution)[:, 0]
        part = Slice(
            x - mean1[:, None], y - mean2[:, None], seeds[rows], samples.scales, a * mean1 - c * mean2, error, ties
        )
        moments = (
            trimmed_bootstrap_moments(one, trimmed_count(one.shape[1], trim), own.copy(), resamples, samples.resolution)
            for one, own in zip((part.x, part.y), part.seeds.T, strict=True)
        )
        first, second = moments
        ends, degenerate = resample.studentised_ends(
            first, second, part.scales, part.ranks(samples.alphas, resamples), ties
        )
        parts.append(part.studentised(ends, degenerate[:, None] | (error == 0)))
    return Limits.join(parts)


def _is_often_constant(n: int, trim: float) -> bool:
    """Whether one value fills the untrimmed part of enough resamples to make a usual limit infinite."""
    return bool(n * special.bdtrc(n - 2 * trimmed_count(n, trim) - 1, n, 1 / n) > 0.03)


def yuen_bootstrap(trim: float, resamples: int) -> Procedure:
    return Procedure(
        partial(_bootstrap_limits, trim=trim, resamples=resamples),
        trim=trim,
        resamples=resamples,
        endless_up_to=max(n for n in range(2, 200) if _is_often_constant(n, trim)),
        least_alpha=2 / (resamples + 1),
        cost=3e-9 * resamples,
        setup=2e-9 * resamples,
        objection=partial(_bootstrap_objection, trim=trim, resamples=resamples),
    )


def _bootstrap_objection(n: int, alpha: float, *, trim: float, resamples: int) -> str | None:
    return yuen_objection(n, alpha, trim=trim) or resamples_objection(n, alpha, resamples=resamples)
