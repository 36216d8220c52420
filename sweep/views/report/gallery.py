"""Which figures a report has."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import xarray as xr

from sweep.analysis import targets
from sweep.analysis.cells import asked_designs
from sweep.analysis.facets import size_axis, usual_x
from sweep.analysis.study import labels, normal_data, study
from sweep.model.errors import listing
from sweep.views.figures.options import USUAL, Options

_MOST_POPULATIONS = 8


@dataclass(frozen=True)
class View:
    kind: str
    stem: str  # Of its file's name.
    ds: xr.Dataset
    options: Options = USUAL


def suitable(ds: xr.Dataset) -> list[str]:
    """The kinds that this dataset has something to show in."""
    plane, normal = ds.sizes["n1"] * ds.sizes["n2"], bool(normal_data(ds).all())
    conditions = {
        "domination": ds.sizes["ratio"] > 1,
        "coverage": True,
        **dict.fromkeys(("length", "tradeoff", "frontier"), bool((targets.kinds(ds) != "none").any())),
        "map": min(ds.sizes["n1"], ds.sizes["n2"]) > 2 and 2 * len(asked_designs(ds)) > plane,
        "power": "power" in ds,
        "tails": "tail_lower" in ds,
        "nested-loop": not normal,
    }
    return [kind for kind, holds in conditions.items() if holds]


def _populations(ds: xr.Dataset) -> list[str]:
    """Normal data first."""
    return (
        sorted(labels(ds, "population"), key=lambda name: not study(ds).is_normal(name))
        if "population" in ds.dims
        else []
    )


def _by_population(kinds: Sequence[str]) -> list[str]:
    """The kinds that are drawn once for each population."""
    main = next((kind for kind in ("tradeoff", "coverage", "tail") if kind in kinds), None)
    return [kind for kind in kinds if kind in (main, "power")]


def left_out(ds: xr.Dataset, kinds: Sequence[str]) -> list[str]:
    split, rest = _by_population(kinds), _populations(ds)[_MOST_POPULATIONS:]
    said = f"There is no {' or '.join(split)} figure for {listing(rest, 40)}. `sweep plot --population` draws one."
    return [said] * bool(split and rest)


def views(ds: xr.Dataset, kinds: Sequence[str]) -> Iterator[View]:
    populations, size = _populations(ds), size_axis(ds, 4)
    for kind in kinds:
        if kind in _by_population(kinds) and len(populations) > 1:
            for name in populations[:_MOST_POPULATIONS]:
                p, word = labels(ds, "population").index(name), re.sub(r"[^a-z0-9]+", "-", name.lower())[:30]
                yield View(kind, f"{kind}-{p + 1}-{word}".rstrip("-"), ds.isel(population=[p]))
        elif kind == "tails" and normal_data(ds).all():  # Each is half of the tail that the other figures show.
            yield View(kind, kind, ds, Options(most_designs=1))
        else:
            yield View(kind, kind, ds)
        if kind == "map" and ds.sizes["method"] > 1:
            yield View(kind, "map-dominance", ds, Options(colour="dominance"))
        if kind in ("coverage", "power") and size and usual_x(ds, kind == "power") != size:
            yield View(kind, f"{kind}-by-size", ds, Options(x=size))
