"""A rule that is known only by calling it: where its breaks are, and a polynomial that stands in for it.

A user's function is dear to call at every node. Where it is smooth, a Chebyshev series in the share gives its
logarithm to 1e-12 from one short call. docs/accuracy.md says what this can miss.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special

from sweep.engines.breaks import find_breaks, padded
from sweep.model.arrays import FloatArray, IntArray
from sweep.model.definitions import Designs, Points
from sweep.numerics.series import exp_of_series

_FINEST = 4  # The `detail` of the search for the worst ratio, where nothing is known of the rule's shape.
_SHARES = (1 + chebyshev.chebpts2(97)) / 2
_MOST_TERMS, _NEGLIGIBLE = 80, 1e-13
_SMALL_STUDY = 200  # Up to so many designs and levels, every one is scanned.
_SAMPLE = 8  # Beyond that, so many of those that are asked for together.
_MOST_KEPT = 200_000
_NONE = np.empty(0)


class _Shape(NamedTuple):
    """Of the rule at one design and level. It has terms only if it is smooth."""

    terms: FloatArray
    breaks: FloatArray = _NONE


def _fit(values: FloatArray) -> list[FloatArray]:
    """The Chebyshev series of the log of each row of values at `_SHARES`. It is empty if it does not converge."""
    with np.errstate(all="ignore"):
        logs = np.log(values[:, ::-1])
        terms = np.fft.hfft(logs)[:, : len(_SHARES)] / (len(_SHARES) - 1)
    terms[:, 0] /= 2
    counts = 1 + np.where(abs(terms) < _NEGLIGIBLE, 0, np.arange(len(_SHARES))).max(axis=1)
    return [row[:count].copy() if count <= _MOST_TERMS else _NONE for row, count in zip(terms, counts, strict=True)]


@dataclass
class Tabulated:
    """`function(share, n1, n2, alpha)` gives the multipliers."""

    function: Callable[[FloatArray, int, int, float], FloatArray]
    _known: dict[tuple[int, int, float], _Shape] = field(default_factory=dict)
    _has_notches: bool = False  # Whether a scan has found a break that fell between the shares of a series.

    def directly(self, at: Points) -> FloatArray:
        # A share that only rounds to 1 is not the boundary, where a rule may jump.
        out, share = np.empty(len(at.share)), np.minimum(at.share, 1 - 2.0**-53 * (at.rest > 0))
        for run, n1, n2, alpha in at.runs():
            out[run] = self.function(share[run], n1, n2, alpha)
        return out

    def on_mesh(self, at: Points) -> FloatArray:
        starts = at.starts
        terms = [shape.terms for shape in self._shapes(at.designs[starts], at[starts].alpha)]
        ends = np.cumsum([0, *map(len, terms)])
        out = exp_of_series(np.concatenate([_NONE, *terms]), ends, at.share - at.rest, np.append(starts, len(at.share)))
        if (missing := np.isnan(out)).any():
            out[missing] = self.directly(at[missing])
        return out

    def breaks(self, designs: Designs, alpha: float) -> FloatArray:
        return padded([shape.breaks for shape in self._shapes(designs, alpha)])

    def detail(self, designs: Designs, alpha: float) -> IntArray:
        """A series of few terms has no narrow dip."""
        counts = np.array([len(shape.terms) for shape in self._shapes(designs, alpha)])
        return np.where(counts > 0, 1 + counts // 36, _FINEST)

    def calls(self, n1: int, n2: int, alpha: float) -> int:
        """About how many shares the function is called at, for a design and level like this one."""
        return len(_SHARES) if len(self._shapes(Designs.one(n1, n2), alpha)[0].terms) else 4000

    def _shapes(self, designs: Designs, alpha: float | FloatArray) -> list[_Shape]:
        n1, n2, alphas = np.broadcast_arrays(designs.n1.astype(int), designs.n2.astype(int), alpha)
        keys = list(zip(n1.tolist(), n2.tolist(), alphas.tolist(), strict=True))
        known = self._known = self._known if len(self._known) < _MOST_KEPT else {}
        if new := [key for key in dict.fromkeys(keys) if key not in known]:
            known.update(self._examine(new))
        return [known[key] for key in keys]

    def _examine(self, keys: list[tuple[int, int, float]]) -> dict[tuple[int, int, float], _Shape]:
        """Scans those that have no series, and a sample of the others. If that shows a notch, it scans them all."""
        series = dict(zip(keys, _fit(np.array([self.function(_SHARES, *key) for key in keys])), strict=True))
        size = len(keys) if len(self._known) + len(keys) <= _SMALL_STUDY else _SAMPLE
        sample = dict.fromkeys(keys[i] for i in np.linspace(0, len(keys) - 1, size).round().astype(int))
        shapes = {}
        for key in sample | series:
            scanned = key in sample or self._has_notches or not len(series[key])
            breaks = find_breaks(partial(self._at_logits, key)) if scanned else _NONE
            self._has_notches |= bool(len(breaks) and len(series[key]))
            shapes[key] = _Shape(_NONE, breaks) if len(breaks) else _Shape(series[key])
        return shapes

    def _at_logits(self, key: tuple[int, int, float], logits: FloatArray) -> FloatArray:
        return self.function(special.expit(logits), *key)
