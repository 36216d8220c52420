"""Picks a readable part of a dataset, and says which."""

import itertools
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from sweep.analysis.chunks import by_chunk
from sweep.analysis.dimensions import on_plane
from sweep.analysis.study import by_value, labels, statuses, study
from sweep.model.errors import InputError, listing
from sweep.model.schema import DONE, EXCLUDED

MOST_METHODS = 20
MOST_DESIGNS = 6


@dataclass(frozen=True)
class Slice:
    """One level and population, kept as dimensions of length 1, and the designs worth showing."""

    ds: xr.Dataset
    designs: list[tuple[int, int]]
    pairs: np.ndarray  # All the designs that have results, as rows.
    notes: list[str]

    @property
    def available(self) -> int:
        return len(self.pairs)

    @property
    def shown(self) -> xr.Dataset:
        """The dataset at the sizes of the designs worth showing."""
        n1, n2 = map(np.unique, zip(*self.designs, strict=True))
        return self.ds.sel(n1=n1, n2=n2)


def in_table_order(ds: xr.Dataset) -> list[str]:
    """The methods as the catalogue lists them, then users' own."""
    about = study(ds)
    ranks = {entry.name: rank for rank, entry in enumerate(about.problem.methods)}
    listed = sorted(ds["method"].to_numpy().tolist(), key=by_value)
    return sorted(listed, key=lambda label: ranks[entry.name] if (entry := about.entry(label)) else len(ranks))


def _progress(ds: xr.Dataset) -> np.ndarray:
    """On (n1, n2): 0 with no results, 1 with some, 2 with all."""
    progress = np.zeros((ds.sizes["n1"], ds.sizes["n2"]), np.int8)
    for place, chunk in by_chunk(ds, ["status" if "status" in ds else "coverage"]):
        status = statuses(chunk)
        others = [dim for dim in status.dims if dim != "design"]
        some = (status == DONE).any(others)
        progress[place] = some * 1 + (some & ((status == DONE) | (status == EXCLUDED)).all(others))
    return progress


def _spread(pairs: np.ndarray, count: int) -> list[tuple[int, int]]:
    """Designs that differ as much as they can in their logs, the first near (5, 15)."""
    if len(pairs) > count:
        # A design and its mirror image show the same thing.
        logs = np.log(np.sort(pairs, axis=1)) + 1e-3 * (pairs[:, :1] > pairs[:, 1:])
        mirrored = 0.01 * (pairs[:, 0] > pairs[:, 1])
        chosen = [int((np.linalg.norm(logs - np.log([5, 15]), axis=1) + mirrored).argmin())]
        distance = np.full(len(pairs), np.inf)
        while len(chosen) < count:
            distance = np.minimum(distance, np.linalg.norm(logs - logs[chosen[-1]], axis=1))
            distance[chosen] = -1
            chosen.append(int((distance - mirrored).argmax()))
        pairs = pairs[chosen]
    return sorted((int(n1), int(n2)) for n1, n2 in pairs)


def spaced(size: int, most: float) -> np.ndarray:
    """At most so many positions, evenly spaced from the first to the last."""
    return np.unique(np.linspace(0, size - 1, max(1, int(min(size, most)))).round().astype(int))


def of_several(ds: xr.Dataset, dim: str, label: Any) -> str:
    """Says which label of an axis is shown, and what is left out."""
    said = f"the {dim} is {listing([label])}"
    others = [other for other in labels(ds, dim) if other != label]
    if len(others) > 5:
        return f"{said}, one of {len(others) + 1:,}"
    return said + (f"; not shown: {listing(others)}" if others else "")


def usual_ratio(cells: xr.Dataset | pd.DataFrame) -> float:
    """The ratio that is nearest to equal variances."""
    ratios = cells["ratio"].to_numpy()
    return ratios[abs(np.log(ratios.clip(1e-300, 1e300))).argmin()].item()


def usual_effect(ds: xr.Dataset) -> float:
    """A middling effect among those at which there is something to detect, and a positive one if possible."""
    effects, claim = sorted(labels(ds, "effect")), study(ds).hypothesis
    effects = [effect for effect in effects if claim.is_true_at(effect)] or effects
    if claim.alternative == "two-sided":
        effects = [effect for effect in effects if effect > 0] or effects
    return effects[len(effects) // 2]


def choose(ds: xr.Dataset, *, whole: Collection[str] = (), most_designs: int = MOST_DESIGNS) -> Slice:
    """Prefers level 0.95, normal data and finished designs. Of the axes in `whole`, it keeps every label."""
    ds, notes = on_plane(ds), []
    methods = in_table_order(ds)
    if len(methods) > MOST_METHODS and "method" not in whole:
        notes.append(f"of the {len(methods)} methods, these are left out: {listing(methods[MOST_METHODS:])}")
        methods = methods[:MOST_METHODS]
    preferences = {
        "level": lambda level: abs(level - 0.95),
        "population": lambda name: (not study(ds).is_normal(name), by_value(name)),
    }
    orders = {
        dim: sorted(labels(ds, dim), key=key) for dim, key in preferences.items() if dim in set(ds.dims) - {*whole}
    }
    # Failing finished cells, it takes those that have their coverage and wait for some other measure.
    for ignored, *picked in itertools.product(([], ["status"]), *orders.values()):
        part = ds.sel({"method": methods} | {dim: [label] for dim, label in zip(orders, picked, strict=True)})
        if (progress := _progress(part.drop_vars(ignored, errors="ignore"))).any():
            break
    else:
        raise InputError(
            "none of these cells has been computed, so there is nothing to show. Run the spec, or select others."
        )
    notes += [of_several(ds, dim, label) for dim, label in zip(orders, picked, strict=True)]

    def pairs(wanted: np.ndarray) -> np.ndarray:
        return np.column_stack(
            [ds[side].to_numpy()[at] for side, at in zip(("n1", "n2"), np.nonzero(wanted), strict=True)]
        )

    available = pairs(progress)
    # A few more than usual are all shown, since then the user has most likely chosen them.
    if len(available) <= 1.5 * most_designs:
        return Slice(part, _spread(available, len(available)), available, notes)
    return Slice(part, _spread(pairs(progress == progress.max()), most_designs), available, notes)
