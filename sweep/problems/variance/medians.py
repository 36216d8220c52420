"""The exact median length of an interval for the between-group variance, which is S² times a function of log F."""

import numpy as np

from sweep.engines.medians import TOLERANCE
from sweep.engines.resolution import DEEPEST, Resolution
from sweep.model.arrays import BoolArray, FloatArray
from sweep.model.definitions import BOUNDARY, Designs
from sweep.numerics import chisquare, logf, mesh
from sweep.problems.engine import Cells
from sweep.problems.variance.engines import deviation
from sweep.problems.variance.methods import Bounds


def _median(bounds: Bounds, nu1: float, nu2: float, alpha: float, logit: float) -> float:
    breaks, cdf = bounds.breaks(nu1, nu2, alpha)[None], chisquare.log_scale_cdf(nu1 + nu2)
    for depth in range(DEEPEST + 1):
        at = Resolution.at(Designs.one(nu1 + 1, nu2 + 1), depth)
        x, dx, _ = mesh.build(np.array([[logit]]), at.window, at.step, breaks, at.fine)
        (low, high), (weights, roots) = bounds.function(x, nu1, nu2, alpha), np.empty((2, len(x)))
        logf.weigh(nu1, nu2, logit, logit, x, dx, weights, roots)
        with np.errstate(divide="ignore"):
            found, error = chisquare.log_median(cdf, np.log(roots) + np.log(high - low) / 2, weights, 0.0)
        if error < TOLERANCE or abs(found) > 300:  # Most intervals may be [0, 0], or endless.
            break
    with np.errstate(over="ignore"):
        return np.exp(2 * found) / deviation(np.array(logit), nu1, nu2)


def length_median(cells: Cells, todo: BoolArray) -> FloatArray:
    out, designs = np.full(todo.shape, np.nan), cells.designs
    for m, d, r, level in np.argwhere(todo):
        k, n, alpha = designs.n1[d], designs.n2[d], 1 - float(cells.labels["level"][level])
        logit = min(np.log1p(n * cells.labels["ratio"][r]), BOUNDARY)
        out[m, d, r, level] = _median(cells.methods[m].definition, k - 1, k * (n - 1), alpha, logit)
    return out
