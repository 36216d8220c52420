"""The least mean length that a valid interval can have in one panel of the frontier, and each method's own mean."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from sweep.analysis.study import Study, normal_data, study
from sweep.engines import exact
from sweep.model.definitions import Designs, Rule
from sweep.problems import DEFAULT
from sweep.problems.means import bound, classical

_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(24)


@dataclass(frozen=True)
class LengthBound:
    """The mean is over the usual range of true shares, or over as much of it as the grid reaches."""

    about: Study
    design: Designs
    alpha: float
    span: bound.Span

    @classmethod
    def of(cls, ds: xr.Dataset, cells: pd.DataFrame) -> Self | None:
        """None unless the cells are of two means on normal data, at some ratio that is neither 0 nor inf."""
        about, ratios = study(ds), np.unique(cells["ratio"][cells["ratio"].between(1e-6, 1e6)])
        normal = all(map(about.is_normal, cells["population"])) if "population" in cells else normal_data(ds).all()
        if about.problem is not DEFAULT or not normal or not len(ratios) or cells["level"].iloc[0] > 1 - 1e-8:
            return None
        design = Designs.one(cells["n1"].iloc[0], cells["n2"].iloc[0], about.future)
        low, high = np.clip(bound.span(design, None), *bound.span(design, (ratios[0], ratios[-1]))).tolist()
        return cls(about, design, 1 - float(cells["level"].iloc[0]), (low, high))

    @property
    def length(self) -> float:
        n1, n2, (low, high) = int(self.design.n1[0]), int(self.design.n2[0]), self.span
        if n1 > n2:  # Swapping the groups changes nothing, and the mirror image may be known.
            n1, n2, low, high = n2, n1, -high, -low
        return bound.least_length(n1, n2, self.alpha, (low, high)).length

    def mean(self, method: str, cells: pd.DataFrame) -> float:
        """Exact for a built-in rule. Any other method's lengths are interpolated between the grid's ratios."""
        logits = np.interp(_POINTS, [-1, 1], self.span)
        if (known := self.about.built_in(method)) and isinstance(known.definition, Rule):
            curves = [(rule, self.alpha) for rule in (known.definition, Rule(classical.hsu))]
            own, hsu = exact.integrate(curves, self.design, logits[None])[0, :, :, 1].T
            return np.average(own / hsu, weights=_WEIGHTS)
        cells = cells.sort_values("ratio")
        lengths = np.interp(logits, self.design.logits(cells["ratio"].to_numpy())[0], cells["value"])
        return np.average(lengths, weights=_WEIGHTS)
