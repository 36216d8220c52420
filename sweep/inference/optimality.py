"""How short a valid interval can be, which prior gets nearest, and what shortness costs given the observed share."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from sweep.inference.rules import broadcast_shape, critical_value, read_axes, squeezed
from sweep.model import values
from sweep.model.arrays import FloatArray
from sweep.model.definitions import Designs, Points
from sweep.model.errors import InputError
from sweep.problems.means import bound, tempered
from sweep.problems.means.given_share import coverage_given_share
from sweep.problems.means.table import read_weight
from sweep.spec import axes

if TYPE_CHECKING:
    import xarray as xr

_MOST_BOUNDS = 10_000


def length_bound(*, n1: Any, n2: Any, level: Any = 0.95, weight: Any = None) -> "xr.Dataset":
    """The least mean length, relative to Hsu's, that any valid interval can have on normal data.

    The bound holds for every confidence set that follows a shift of either sample and a change of their common
    units. It is the dual of minimising the length subject to tail ≤ α at every ratio.

    Parameters
    ----------
    n1, n2, level : number or list
        The sample sizes and the level. An axis given as a list stays a dimension.
    weight : pair of float, or float, optional
        The range of ratios over which the length is averaged, uniformly in the log, or a single ratio. By default
        the logit of the true share is uniform on [−3, 3], as it is for ``calibrated``.

    Returns
    -------
    xarray.Dataset
        `bound`, and on the dimension `point` the least favourable distribution: `least_favourable` is the
        probability that it puts on each `ratio`, whose true share is `share`. With several designs or levels,
        the shorter distributions are padded with NaN.

    Examples
    --------
    >>> import sweep
    >>> found = sweep.length_bound(n1=5, n2=15)
    >>> print(f"{found['bound'].item():.4f}")
    0.8368
    >>> print(f"{found['least_favourable'].where(found['ratio'] < 1).sum().item():.2f}")
    0.43
    """
    import xarray as xr

    labels = read_axes(n1, n2, level)
    shape, ratios = tuple(map(len, labels.values())), read_weight(weight)
    if np.prod(shape, dtype=float) > _MOST_BOUNDS:
        raise InputError(f"that is past the limit of {_MOST_BOUNDS:,} designs and levels. Shorten an axis.")
    if labels["level"][-1] > 1 - 0.99e-8:
        raise InputError(f"level {labels['level'][-1]:.12g} is past the limit of 1 − 1e-8.")
    lengths, points = np.empty(shape), {}
    for index in np.ndindex(shape):
        first, second, one = (axis[i] for axis, i in zip(labels.values(), index, strict=True))
        design = Designs.one(first, second)
        found = bound.least_length(first, second, 1 - one, bound.span(design, ratios))
        lengths[index] = found.length
        points[index] = found.probabilities, design.ratios(found.logits), special.expit(found.logits)
    padded = np.full((3, *shape, max(len(one[0]) for one in points.values())), np.nan)
    for index, columns in points.items():
        padded[:, *index, : len(columns[0])] = columns
    dims = (*labels, "point")
    ds = xr.Dataset(
        {"bound": (dims[:-1], lengths), "least_favourable": (dims, padded[0])},
        {**labels, "ratio": (dims, padded[1]), "share": (dims, padded[2])},
    )
    return squeezed(ds, n1=n1, n2=n2, level=level)


def tempered_gamma(*, n1: Any, n2: Any, level: Any = 0.95) -> FloatArray:
    """The γ that ``tempered`` takes when it is given none: the largest that is valid.

    Except at n1 = n2 = 2 it has been m(ν − 1)/(m(ν − 1) + M·t²) for every design tried. Here m and M are the
    lesser and the greater of n1 − 1 and n2 − 1, ν is their sum, and t is Hsu's multiplier.

    Parameters
    ----------
    n1, n2, level : number or array
        The sample sizes and the level. They broadcast against each other.

    Returns
    -------
    numpy.ndarray
        The power of (n1/σ1² + n2/σ2²) by which Jeffreys's prior is multiplied.

    Examples
    --------
    >>> import sweep
    >>> sweep.tempered_gamma(n1=5, n2=15, level=[0.9, 0.95, 0.99]).round(3)
    array([0.517, 0.387, 0.186])
    """
    first, second = axes.sizes(n1, "n1"), axes.sizes(n2, "n2")
    small, large = np.minimum(first, second).astype(int), np.maximum(first, second).astype(int)
    return np.vectorize(tempered.largest_gamma, otypes=[float])(small, large, 1 - values.each(level, values.level))


def conditional_coverage(method: Any, *, share: Any, n1: Any, n2: Any, ratio: Any, level: Any = 0.95) -> FloatArray:
    """A rule's coverage on normal data, among the data sets that have a given observed share.

    A valid rule keeps its level on average over the observed share. It need not keep it at each one.

    Parameters
    ----------
    method : str, dict or function
        A rule, named as in a spec.
    share : number or array
        The observed share w = (s1²/n1)/(s1²/n1 + s2²/n2), from 0 to 1.
    n1, n2, ratio, level : number or array
        The sample sizes, the true σ1²/σ2² and the level. All five numbers broadcast against each other.

    Returns
    -------
    numpy.ndarray
        The coverage. At ratio 0 or inf only one share can be observed, and any other has its limit there, 0.

    Examples
    --------
    Fisher's objection to Welch's test: when the two observed variances are equal, it under-covers at every ratio.

    >>> import sweep
    >>> sweep.conditional_coverage("welch-aspin", share=0.5, n1=7, n2=7, ratio=[0.25, 1, 4], level=0.9).round(3)
    array([0.816, 0.896, 0.816])
    """
    multipliers = critical_value(method, share=share, n1=n1, n2=n2, level=level)
    sizes = axes.sizes(n1, "n1"), axes.sizes(n2, "n2")
    arrays = (multipliers, values.array(share, "share"), *sizes, values.each(ratio, values.ratio))
    shape = broadcast_shape(*arrays)
    multipliers, shares, first, second, ratios = (np.broadcast_to(array, shape).ravel() for array in arrays)
    designs = Designs(first, second)
    logits = designs.logits(ratios[:, None])[:, 0]
    return coverage_given_share(Points(shares, 1 - shares, designs, 0.0), multipliers, logits).reshape(shape)
