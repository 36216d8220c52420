"""Two methods of one's own, for own-method.yaml."""

import numpy as np
from scipy import stats

import sweep


@sweep.rule
def damped(share, n1, n2, level, damping=0.5):
    """Welch's rule, with its degrees of freedom pulled towards Hsu's."""
    welch = 1 / (share**2 / (n1 - 1) + (1 - share) ** 2 / (n2 - 1))
    df = 1 / ((1 - damping) / welch + damping / (min(n1, n2) - 1))
    return stats.t.ppf((1 + level) / 2, df)


@sweep.procedure
def paired_at_random(x, y, level, rng):
    """Pairs the samples at random and takes Student's interval for the differences.

    It is exact on normal data at every ratio, but throws away the larger sample's spare values.
    """
    n = min(x.shape[1], y.shape[1])
    differences = rng.permuted(x, axis=1)[:, :n] - rng.permuted(y, axis=1)[:, :n]
    half = stats.t.ppf((1 + level) / 2, n - 1) * differences.std(axis=1, ddof=1) / np.sqrt(n)
    return differences.mean(axis=1) - half, differences.mean(axis=1) + half
