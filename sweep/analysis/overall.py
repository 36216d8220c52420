"""Summaries as rows: one for each curve, or one for each method over all designs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from sweep.analysis.chunks import by_chunk
from sweep.analysis.dimensions import on_plane
from sweep.analysis.slices import in_table_order
from sweep.analysis.study import by_value
from sweep.analysis.verdicts import INPUTS, summary

Row = dict[str, Any]  # A curve's labels and summary. Its population is "" if there is no such dimension.
_RANK = ("rounded", "n1", "n2")
CURVE = ("method", "n1", "n2", "level", "population")  # The axes that label a curve.


def curves(ds: xr.Dataset, looks: int | None = None, tolerance: float = 0.0) -> Iterator[pd.DataFrame]:
    """The summaries of the curves that are not excluded, some at a time."""
    ds = on_plane(ds)
    for _, chunk in by_chunk(ds, INPUTS):
        lowest = summary(chunk, looks or ds["coverage"].size, tolerance=tolerance)
        frame = as_rows(lowest)
        yield frame if "population" in frame else frame.assign(population="")


def as_rows(lowest: xr.Dataset) -> pd.DataFrame:
    """A chunk's summary with the labels of each curve, without the curves that are excluded."""
    asked = np.nonzero(lowest["verdict"].to_numpy() != "excluded")
    names = [*(name for name in CURVE if name in lowest.coords), *map(str, lowest.data_vars)]
    columns = {name: lowest.variables[name].to_base_variable().set_dims(lowest["verdict"].sizes) for name in names}
    return pd.DataFrame({name: column.values[asked] for name, column in columns.items()})


@dataclass
class Overall:
    """One method at one level and population, over all designs."""

    method: str
    level: float
    population: str
    verdicts: Counter[str] = field(default_factory=Counter)  # Designs by verdict.
    lowest: Row | None = None  # The design with the lowest coverage.
    all_ratios: bool = True  # Whether every design's lowest coverage is over all ratios.

    @property
    def designs(self) -> int:
        return self.verdicts.total()

    @property
    def verdict(self) -> str:
        return next(
            name for name in ("invalid", "incomplete", "undecided", "holds on grid", "valid") if name in self.verdicts
        )


def overall(ds: xr.Dataset, tolerance: float = 0.0) -> list[Overall]:
    found: dict[tuple[Any, ...], Overall] = {}
    keys = ["method", "level", "population"]
    for frame in curves(ds, tolerance=tolerance):
        for (*key, verdict), count in frame.groupby([*keys, "verdict"]).size().items():
            found.setdefault(tuple(key), Overall(*key)).verdicts[verdict] += count
        known = frame.dropna(subset="coverage")
        for key in known.loc[~known["all_ratios"], keys].drop_duplicates().itertuples(index=False):
            found[tuple(key)].all_ratios = False
        # Of designs that differ only by rounding, as those of a valid rule do, the one of least n1 and n2 is quoted.
        known = known.assign(rounded=known["coverage"].round(10)).sort_values(list(_RANK))
        for row in known.drop_duplicates(keys).to_dict("records"):
            one = found[tuple(row[key] for key in keys)]
            one.lowest = min(row, one.lowest or row, key=itemgetter(*_RANK))
    order = in_table_order(on_plane(ds))
    return sorted(found.values(), key=lambda one: (by_value(one.population), one.level, order.index(one.method)))
