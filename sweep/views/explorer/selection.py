"""What the page's address asks for, matched to the labels that a store has."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from sweep.analysis.select import NotInDataset, find
from sweep.analysis.slices import MOST_METHODS, choose, in_table_order, usual_effect
from sweep.analysis.study import study
from sweep.model import values
from sweep.model.errors import InputError, brief
from sweep.model.schema import EXCLUDED

Query = Mapping[str, Sequence[str]]  # As urllib.parse.parse_qs gives it.
_MOST_STATUSES = 2_000_000  # That are read to find the designs of one n1.


@dataclass
class Selection:
    """One label on each axis. `method` and `ratio` are the map's, and a `ratio` of None means the lowest of all."""

    labels: dict[str, Any] = field(default_factory=dict)
    choices: dict[str, list[Any]] = field(default_factory=dict)
    methods: list[str] = field(default_factory=list)  # Those whose curves are drawn.
    notices: dict[str, str] = field(default_factory=dict)  # By axis, where the store lacks what was asked.

    def part(self, ds: xr.Dataset, *dims: str) -> xr.Dataset:
        """The dataset at the chosen labels of these axes, each kept as a dimension."""
        return ds.sel({dim: [self.labels[dim]] for dim in dims if self.labels.get(dim) is not None})

    def query(self) -> dict[str, list[str]]:
        return {dim: [str(label)] for dim, label in self.labels.items() if label is not None}


def _first_sight(ds: xr.Dataset) -> dict[str, Any]:
    """A finished design, at the level and population that a figure would show."""
    start: dict[str, Any] = {"n1": 5, "n2": 15, "level": 0.95, "population": "normal", "method": "welch"}
    if "effect" in ds.dims:
        start["effect"] = usual_effect(ds)
    if ds["status"].size <= _MOST_STATUSES:
        with suppress(InputError):  # Nothing is computed yet.
            chosen = choose(ds, most_designs=1)
            start |= {dim: chosen.ds[dim].item() for dim in ("level", "population") if dim in chosen.ds.dims}
            start |= dict(zip(("n1", "n2"), chosen.designs[0], strict=True))
    return start


def _partners(ds: xr.Dataset, listed: np.ndarray, n1: int) -> list[int]:
    """The n2 that the study pairs with this n1."""
    if len(listed):
        return np.unique(listed[listed[:, 0] == n1, 1]).tolist()
    row = ds["status"].sel(n1=n1)
    if row.size > _MOST_STATUSES:
        return ds["n2"].to_numpy().tolist()
    asked = (row != EXCLUDED).any([dim for dim in row.dims if dim != "n2"]).to_numpy()
    return ds["n2"].to_numpy()[asked | ~asked.any()].tolist()


def _nearest(choices: list[Any], wanted: Any) -> Any:
    if wanted in choices:
        return wanted
    if wanted is None or isinstance(choices[0], str):
        return choices[0]
    return choices[int(abs(np.clip(choices, -1e300, 1e300) - np.clip(wanted, -1e300, 1e300)).argmin())]


def _match(ds: xr.Dataset, dim: str, typed: str) -> tuple[Any, bool]:
    """The label that was meant and True, or else any number that was typed and False."""
    with suppress(InputError):
        with suppress(NotInDataset):
            return ds[dim][find(ds, dim, typed)].item(), True
        return values.number(typed, dim), False
    return None, False


def select(ds: xr.Dataset, query: Query) -> Selection:
    """Where the store lacks a label, this takes the nearest and leaves a notice."""
    selection, order = Selection(), in_table_order(ds)
    dims = [dim for dim in ("n1", "n2", "level", "population", "effect", "method", "ratio") if dim in ds.dims]
    typed = {dim: query[dim][0].strip() for dim in dims if query.get(dim) and query[dim][0].strip()}
    matches = {dim: _match(ds, dim, text) for dim, text in typed.items()}
    wanted = {dim: label for dim, (label, _) in matches.items() if label is not None}
    wanted = wanted if wanted.keys() >= set(dims) - {"ratio"} else _first_sight(ds) | wanted
    listed = study(ds).designs
    for dim in dims:
        choices = order if dim == "method" else ds[dim].to_numpy().tolist()
        choices = selection.choices[dim] = _partners(ds, listed, selection.labels["n1"]) if dim == "n2" else choices
        label = None if dim == "ratio" and dim not in wanted else _nearest(choices, wanted.get(dim))
        selection.labels[dim] = label
        if dim in typed and matches[dim] != (label, True):
            beside = f" with n1 = {selection.labels['n1']}" * (dim == "n2")
            shown = "all ratios" if label is None else label
            selection.notices[dim] = f"The study has no {dim} {brief(typed[dim])}{beside}, so this shows {shown}."
    selection.methods = [label for label in order if label in query.get("methods", order[:MOST_METHODS])]
    return selection
