"""The median length of a rule on normal data.

A length is S times a function of log F, and the two are independent. So its distribution function is an
integral over the same mesh as the tail's, and the median is where that reaches 1/2.
"""

import numpy as np

from sweep.engines.resolution import DEEPEST, Resolution
from sweep.model.arrays import BoolArray, FloatArray
from sweep.model.definitions import Designs, Points, Rule
from sweep.numerics import chisquare, hermite, logf, mesh
from sweep.numerics.elementary import log1p, shares
from sweep.numerics.jit import kernel

TOLERANCE = 1e-5  # Relative, for a mesh with twice the step. The error of the finer one is far less.


@kernel
def _solve(
    dfs: FloatArray,
    cdf: hermite.Table,
    logits: FloatArray,
    centres: FloatArray,
    window: FloatArray,
    nodes: tuple[FloatArray, FloatArray, FloatArray],
    last: bool,
    out: FloatArray,
) -> None:
    """One design's medians at the centres that are not NaN. Those that are good enough go to `out`."""
    x, dx, multipliers = nodes
    for r in range(len(centres)):
        if np.isnan(centres[r]):
            continue
        start = mesh.count_below(x, centres[r] + window[0], False)
        stop = mesh.count_below(x, centres[r] + window[1], False)
        weights, logs, near = np.empty(stop - start), np.empty(stop - start), multipliers[start:stop]
        logf.weigh(dfs[0], dfs[1], logits[r], centres[r], x[start:stop], dx[start:stop], weights, logs)
        for j in range(len(logs)):
            logs[j] = log1p(min(max(2 * near[j] * logs[j], 1e-12), 1e300) - 1)
        guess = logs[mesh.count_below(x, centres[r], False) - start]  # Where log F is 0, its mode.
        found, error = chisquare.log_median(cdf, logs, weights, guess)
        if error < TOLERANCE or last:
            out[r] = np.exp(found) if found > -25 else 0.0


def median_lengths(rule: Rule, alpha: float, designs: Designs, logits: FloatArray, todo: BoolArray) -> FloatArray:
    """Over se, on (design, true share), where `todo` asks for it. Each row of `logits` ascends."""
    out = np.full(logits.shape, np.nan)
    for part in np.array_split(np.arange(len(designs)), 1 + logits.size // 2000):
        for depth in range(DEEPEST + 1):
            left = todo[part] & np.isnan(out[part])
            part, left = part[left.any(axis=1)], left[left.any(axis=1)]
            if not len(part):
                break
            some, at = designs[part], Resolution.at(designs[part], depth)
            centres = np.where(left, 0.0 if rule.auxiliary else logits[part], np.nan)
            breaks = rule.breaks(some, alpha) if rule.breaks else np.empty((len(part), 0))
            window = logf.windows(some.nu1, some.nu2, 20.0)  # A median does not feel the far tails.
            x, dx, offsets = mesh.build(centres, window, at.step, np.ascontiguousarray(breaks), at.fine)
            multipliers = np.asarray(rule(Points(*shares(x), some.repeat(np.diff(offsets)), alpha)), float)
            for k, d in enumerate(part):
                dfs, own = np.array([some.nu1[k], some.nu2[k]]), slice(offsets[k], offsets[k + 1])
                nodes, cdf = (x[own], dx[own], multipliers[own]), chisquare.log_scale_cdf(dfs.sum())
                _solve(dfs, cdf, logits[d], centres[k], window[k], nodes, depth == DEEPEST, out[d])
    return out
