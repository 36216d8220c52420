"""Reads the curves of one design, through the queries that figures and tables use."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from sweep.analysis import measures, targets
from sweep.analysis.lengths import NO_REFERENCE, reference_label
from sweep.analysis.ratios import share
from sweep.analysis.slices import spaced
from sweep.model.errors import InputError, listing
from sweep.model.schema import DONE, EXCLUDED, FAILED, PENDING
from sweep.views.explorer.selection import Selection

_MOST_RATIOS = 400
PLOTS = ("coverage", "tail_lower", "tail_upper", "relative_length", "tail", "power")


@dataclass(frozen=True)
class Design:
    """Every array is on (method, ratio)."""

    measures: dict[str, xr.Dataset]  # Each with its `value` and `se`.
    titles: dict[str, str]  # Of the measures and of `ratio`.
    status: xr.DataArray
    tails: np.ndarray  # The lower, then the upper.
    shares: np.ndarray
    level: float
    notes: dict[str, list[str]]  # By measure.

    def count(self, state: int) -> dict[str, int]:
        """How many cells each method has in this state, if any."""
        counts = (self.status == state).sum("ratio")
        return {str(method): int(n) for method, n in counts.to_series().items() if n}

    @property
    def state(self) -> str:
        words = {FAILED: "failed", PENDING: "pending"}
        counts = {word: sum(self.count(state).values()) for state, word in words.items()}
        missing = " and ".join(f"{n:,} {word} {'cell' if n == 1 else 'cells'}" for word, n in counts.items() if n)
        return missing or ("complete" if self.count(DONE) else "no cells of the chosen methods")


def cells_of(ds: xr.Dataset, selection: Selection, most_ratios: float = np.inf) -> xr.Dataset:
    """The chosen design and methods, loaded, with the stored reference method after them."""
    methods = dict.fromkeys(
        [*selection.methods, *filter(None, [reference_label(ds)])] or selection.choices["method"][:1]
    )
    part = selection.part(ds, "n1", "n2", "level", "population", "effect").sel({"method": list(methods)})
    status = part["status"].compute()
    # Another spec's ratios would only crowd the axis.
    asked = (status != EXCLUDED).any([dim for dim in status.dims if dim != "ratio"]).to_numpy()
    ratios = np.flatnonzero(asked | ~asked.any())
    return part.isel(ratio=ratios[spaced(len(ratios), most_ratios)]).compute()


def _flagged(found: xr.Dataset, flags: xr.DataArray) -> str:
    """The methods of a measure that have a flag raised at some ratio."""
    return listing([method for method in found["method"].to_numpy() if flags.sel({"method": method}).any()])


def _flag_notes(found: xr.Dataset) -> list[str]:
    raised = {text: _flagged(found, found[flag]) for flag, (_, text) in measures.FLAGS.items() if flag in found}
    return [f"For {named}, {text}." for text, named in raised.items() if named]


def _length_notes(ds: xr.Dataset, lengths: xr.Dataset) -> list[str]:
    notes = []
    if named := _flagged(lengths, lengths["value"] == np.inf):
        notes.append(f"A triangle at the top marks an infinite length ({named}).")
    if named := _flagged(lengths, targets.kinds(ds) == "none"):
        notes.append(f"A test has no length ({named}).")
    if _flagged(lengths, lengths["value"].isnull() & np.isfinite(ds["length"])):
        notes.append(NO_REFERENCE)
    return notes


def read_design(ds: xr.Dataset, selection: Selection) -> Design:
    cells = cells_of(ds, selection, _MOST_RATIOS)

    def shown(data: Any) -> Any:
        data = data.sel({"method": selection.methods})
        data = data.squeeze([dim for dim in data.dims if dim not in ("method", "ratio")], drop=True)
        return data.transpose("method", "ratio")

    names = [name for name in PLOTS if name in cells or name == "relative_length"]
    found = {name: shown(measures.measure(cells, name)) for name in names}
    notes = {name: _flag_notes(measure) for name, measure in found.items()}
    notes["relative_length"] += _length_notes(cells, found["relative_length"])
    notes["tail"] += ["ξ is group 1's share of the variance of the estimate."]
    tails = np.full((2, *found["tail"]["value"].shape), np.nan)
    with suppress(InputError):  # Not every problem's exact engine gives them.
        tails[:] = [shown(measures.measure(cells, side))["value"] for side in ("tail_lower", "tail_upper")]
        notes["tail"] += ["Each tail is half of this."] * ("tail_lower" not in cells)
    notes["coverage"] += ["Bars are ±2 standard errors."] * bool((found["coverage"]["se"] > 0).any())
    if cells.sizes["ratio"] == _MOST_RATIOS < ds.sizes["ratio"]:
        notes["coverage"].append(f"The curves show {_MOST_RATIOS} evenly spaced ratios; the downloads have all.")
    titles = {name: measures.title(cells, name) for name in (*names, "ratio")}
    shares = share(cells).to_numpy().ravel()
    return Design(found, titles, shown(cells["status"]), tails, shares, selection.labels["level"], notes)
