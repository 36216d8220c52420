"""Reads one method's lowest coverage in every design, for the map."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from sweep.analysis.chunks import by_chunk
from sweep.analysis.overall import as_rows
from sweep.analysis.slices import spaced
from sweep.analysis.study import study
from sweep.analysis.verdicts import INPUTS, VALIDITY, summary
from sweep.model.schema import FAILED
from sweep.views.explorer.selection import Selection

STATES = ("pending", "failed", "done", *VALIDITY)
_MOST_CELLS, _MOST_DESIGNS = 20_000_000, 1_000_000
_MOST_SEARCHED = 20_000  # Designs. A search of all ratios takes up to a millisecond for each.
_MOST_PATCHES = 120  # Along a side, so that each is a few pixels wide.


@dataclass(frozen=True)
class Plane:
    sizes: tuple[np.ndarray, np.ndarray]  # The stored n1 and n2.
    designs: pd.DataFrame  # The n1, n2, coverage, coverage_se, ratio, all_ratios and state of each design.
    level: float
    notes: list[str]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(min(len(sizes), _MOST_PATCHES) for sizes in self.sizes)

    def patch(self, side: int, sizes: Any) -> np.ndarray:
        """The column (side 0) or row (side 1) of the map that holds these sizes."""
        return np.searchsorted(self.sizes[side], sizes) * self.shape[side] // len(self.sizes[side])

    def patches(self) -> pd.DataFrame:
        """The design that stands for each patch: a failed one, or else a pending one, or else the worst."""
        state, coverage = self.designs["state"], self.designs["coverage"]
        rank = np.select([state == "failed", state == "pending"], [-2, -1], coverage)
        placed = self.designs.assign(x=self.patch(0, self.designs["n1"]), y=self.patch(1, self.designs["n2"]))
        return placed.iloc[np.argsort(rank, kind="stable")].drop_duplicates(["x", "y"])

    @property
    def worst(self) -> dict[str, Any] | None:
        return next(iter(self.designs.dropna(subset="coverage").nsmallest(1, "coverage").to_dict("records")), None)

    def count(self, state: str) -> int:
        return int((self.designs["state"] == state).sum())


def cells_of(ds: xr.Dataset, selection: Selection) -> xr.Dataset:
    part = selection.part(ds, "method", "level", "population", "effect", "ratio")
    one_ratio = selection.labels["ratio"] is not None
    return part.drop_vars([name for name in part if one_ratio and str(name).startswith("worst_")])


def _rows(chunk: xr.Dataset, looks: int, search: bool, one_ratio: bool) -> pd.DataFrame:
    lowest = summary(chunk, looks, search=search).assign(failed=(chunk["status"] == FAILED).any("ratio"))
    rows = as_rows(lowest)
    verdict = "done" if one_ratio else rows["verdict"]  # One ratio says nothing of validity.
    state = np.select([rows["failed"], rows["missing"] > 0], ["failed", "pending"], verdict)
    return rows[["n1", "n2", "coverage", "coverage_se", "ratio", "all_ratios"]].assign(
        state=pd.Categorical(state, STATES)
    )


def read_plane(ds: xr.Dataset, selection: Selection) -> Plane:
    part, notes = cells_of(ds, selection), []
    sizes = part["n1"].to_numpy(), part["n2"].to_numpy()
    listed, most = len(study(ds).designs), min(_MOST_CELLS / part.sizes["ratio"], _MOST_DESIGNS)
    count = listed or len(sizes[0]) * len(sizes[1])
    if count > most and not listed:
        rows = spaced(len(sizes[0]), max(most**0.5, most / len(sizes[1])))
        part = part.isel(n1=rows, n2=spaced(len(sizes[1]), most / len(rows)))
        notes.append(f"An even sample of {part.sizes['n1'] * part.sizes['n2']:,} of the {count:,} designs.")
    one_ratio = selection.labels["ratio"] is not None
    if count > _MOST_SEARCHED and not one_ratio and "worst_coverage" not in part:
        notes.append("Only the stored ratios count.")
    search = not one_ratio and count <= _MOST_SEARCHED
    frames = [_rows(chunk, ds["coverage"].size, search, one_ratio) for _, chunk in by_chunk(part, INPUTS)]
    if max(map(len, sizes)) > _MOST_PATCHES:
        notes.append("Each patch shows the worst of its designs.")
    return Plane(sizes, pd.concat(frames, ignore_index=True), selection.labels["level"], notes)
