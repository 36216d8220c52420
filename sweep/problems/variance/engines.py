"""Exact and simulated coverage of intervals for the between-group variance.

With τ = θ + nφ, log(a/b) is log(τ/θ) + log F, and (a + b)/(τ + θ) is g·χ²(ν)/ν with the same g as in
the two-sample problem. So the mesh and the weights are that problem's, and given F, each limit
misses with a χ²(ν) probability.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from sweep.engines import tally
from sweep.engines.batches import Batch
from sweep.engines.populations import Normal
from sweep.engines.resolution import DEEPEST, Resolution
from sweep.engines.simulate import Request
from sweep.engines.worst import maximise
from sweep.model.arrays import BoolArray, FloatArray
from sweep.model.definitions import BOUNDARY, Designs, Limits
from sweep.model.hypothesis import Hypothesis
from sweep.numerics import logf, mesh, quadrature
from sweep.problems.variance.methods import Bounds, fiducial


def deviation(logit: FloatArray, nu1: float, nu2: float) -> FloatArray:
    """The standard deviation of a − b, over τ + θ."""
    return np.sqrt(2 * special.expit(logit) ** 2 / nu1 + 2 * special.expit(-logit) ** 2 / nu2)


def _curve(bounds: Bounds, k: float, n: float, alpha: float, ratios: FloatArray) -> FloatArray:
    """(tail, length) at ascending ratios."""
    nu1, nu2 = k - 1, k * (n - 1)
    logits = np.minimum(np.log1p(n * ratios), BOUNDARY)
    out = np.full((len(ratios), 2), np.nan)
    for depth in range(DEEPEST + 1):
        todo = np.flatnonzero(np.isnan(out[:, 0]))
        if not len(todo):
            break
        at = Resolution.at(Designs.one(nu1 + 1, nu2 + 1), depth)
        x, dx, _ = mesh.build(logits[todo][None], at.window, at.step, bounds.breaks(nu1, nu2, alpha)[None], at.fine)
        low, high = bounds.function(x, nu1, nu2, alpha)
        waves = quadrature.waves(len(x))
        for r in todo:
            logit = logits[r]
            near = slice(*np.searchsorted(x, logit + at.window[0]))
            weight, root, real, imaginary = np.empty((4, len(x[near])))
            logf.weigh(nu1, nu2, logit, logit, x[near], dx[near], weight, root)
            quadrature.normalise(weight, real, imaginary, waves)
            misses = _misses(np.tanh(logit / 2) / root**2, low[near], high[near], (nu1 + nu2) / 2)
            endless = bounds.endless and ratios[r] < np.inf
            widths = root**2 * (1.0 if endless else high[near] - low[near])
            tail, error, width, spread = quadrature.means_and_errors(misses, widths, weight, real, imaginary)
            if quadrature.tail_is_good(tail, error + at.lost, 1.0) and quadrature.length_is_good(width, spread, 1.0):
                out[r] = min(tail, 1.0), np.inf if endless else width / deviation(logit, nu1, nu2)
    return out


def _misses(target: FloatArray, low: FloatArray, high: FloatArray, shape: float) -> FloatArray:
    """The chance that χ²(ν)/ν times [low, high] leaves out the target."""
    if not target.any():
        return 1.0 * (low > 0)
    with np.errstate(divide="ignore", over="ignore"):
        return special.gammaincc(shape, shape * target / low) + special.gammainc(shape, shape * target / high)


def integrate(
    curves: Sequence[tuple[Bounds, float]],
    designs: Designs,
    ratios: FloatArray,
    _effects: Sequence[float],
    todo: BoolArray,
    _hypothesis: Hypothesis,
) -> FloatArray:
    out = np.full((*todo.shape, 2), np.nan)
    for d, k in np.argwhere(todo.any(axis=1)):
        (bounds, alpha), wanted = curves[k], todo[d, :, k]
        out[d, wanted, k] = _curve(bounds, designs.n1[d], designs.n2[d], alpha, ratios[wanted])
    return out


def worst_tail(bounds: Bounds, designs: Designs, alpha: float) -> tuple[FloatArray, ...]:
    """An interval [0, 0] covers φ = 0 and no φ above it, so the worst ratio can be just above 0."""

    def measures(rows: Any, logs: FloatArray) -> FloatArray:
        pairs = zip(designs.n1[rows], designs.n2[rows], logs, strict=True)
        return np.array([_curve(bounds, k, n, alpha, np.exp(log) / n) for k, n, log in pairs])

    points = np.concatenate([[-BOUNDARY, -30, -20], np.linspace(-14, 14, 57), [20, 30, BOUNDARY]])
    with np.errstate(over="ignore"):
        tail, log = maximise(lambda rows, logs, _: measures(rows, logs)[..., 0], np.tile(points, (len(designs), 1)))
        return tail, np.exp(log) / designs.n2, measures(..., np.nan_to_num(log)[:, None])[:, 0, 1]


def simulate(
    bounds: Bounds, batch: Batch, ratios: FloatArray, alphas: FloatArray, request: Request
) -> tally.Statistics:
    """Statistics on (ratio, level), from raw one-way layouts in which τ + θ = 1."""
    k, n = batch.sizes
    nu1, nu2 = k - 1.0, k * (n - 1.0)
    logits = np.log1p(n * ratios)[:, None]
    within, target, unit = special.expit(-logits), np.tanh(logits / 2), deviation(logits[:, 0], nu1, nu2)
    effects, noise = batch.draws(0, Normal(), k), batch.draws(1, Normal(), k * n).reshape(-1, k, n)
    centres = noise.mean(axis=2)
    means = (np.sqrt(t / n) * effects + np.sqrt(w) * centres for t, w in zip(target, within, strict=True))
    a, b = np.array([n * mean.var(axis=1, ddof=1) for mean in means]), within * noise.var(axis=2, ddof=1).mean(axis=1)

    def at_level(alpha: float) -> tally.Statistics:
        with np.errstate(divide="ignore", over="ignore"):
            own, reference = (
                (a + b) * np.array(f(np.log(a / b), nu1, nu2, alpha)) for f in (bounds.function, fiducial)
            )
        lengths = (reference[1] - reference[0]) / unit[:, None]
        return (
            tally.count(Limits(*own), target, unit, 0 * unit, batch.start)
            | tally.from_outside(request.extra, Limits(*own), target, unit)
            | {"reference_lengths": tally.Weighting(batch.start, np.ones(batch.size)).add_up(lengths)}
            | {"reference_quantiles": tally.summarise(np.sort(lengths), batch.start)}
            | dict.fromkeys(("target_value", "reference_target_value"), 0 * unit)
        )

    return tally.stack_levels([at_level(alpha) for alpha in alphas])
