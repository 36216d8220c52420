"""Many Chebyshev series, each at its own stretch of points."""

import numpy as np

from sweep.model.arrays import FloatArray, IntArray
from sweep.numerics.elementary import exp_and_expm1
from sweep.numerics.jit import kernel


@kernel
def exp_of_series(terms: FloatArray, term_edges: IntArray, x: FloatArray, edges: IntArray) -> FloatArray:
    """e to the power of each series, by Clenshaw's recurrence. A series with no terms gives NaN.

    Series k has the terms from term_edges[k] to the next, and is for the points from edges[k] to the next.
    """
    out, spare = np.empty(len(x)), np.empty(len(x))
    for k in range(len(edges) - 1):
        own, at = terms[term_edges[k] : term_edges[k + 1]], x[edges[k] : edges[k + 1]]
        last, before = out[edges[k] : edges[k + 1]], spare[: len(at)]
        for j in range(len(at)):
            last[j] = before[j] = 0.0 if len(own) else np.nan
        for order in range(len(own) - 1, 0, -1):
            term = own[order]
            for j in range(len(at)):
                last[j], before[j] = term + 2 * at[j] * last[j] - before[j], last[j]
        for j in range(len(at) if len(own) else 0):
            last[j] = exp_and_expm1(own[0] + at[j] * last[j] - before[j])[0]
    return out
