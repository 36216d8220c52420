"""The zip plot: one cell's simulated intervals, sorted by how nearly they miss."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.lines import Line2D

from sweep.analysis import targets
from sweep.analysis.slices import choose, of_several, usual_ratio
from sweep.analysis.study import labels, study
from sweep.model.definitions import Test
from sweep.model.errors import InputError, listing
from sweep.problems import DEFAULT
from sweep.views.figures import canvas, captions, curves
from sweep.views.figures.canvas import CaptionedFigure
from sweep.views.figures.options import USUAL, Options
from sweep.views.figures.panel import Panel

_INTERVALS = 1000
_COLOURS = {"holds the true value": "#92C5DE", "misses it": canvas.SHADE}


def _is_users(population: dict[str, Any]) -> bool:
    parts = [part for part in population.values() if isinstance(part, dict)]
    return bool({"file", "python", "fingerprint"} & set(population)) or any(map(_is_users, parts))


def _redrawn(ds: xr.Dataset, methods: list[str], cell: dict[str, Any]) -> pd.DataFrame:
    from sweep.execution.replicates import replicates

    about = study(ds)
    population = about.populations[ds["population"].item()] if "population" in ds.dims else {"use": "normal"}
    if _is_users(population):
        raise InputError(
            f"{population['label']} comes from your own file, which a figure never reads. "
            "sweep.replicates gives its intervals."
        )
    known = ((label, about.built_in(label)) for label in methods)
    typed = [{"use": one.name, "label": label, **json.loads(one.options)} for label, one in known if one]
    settings = {key: about.spec.get(key) for key in ("future", "align")}
    seed = about.spec.get("simulation", {}).get("seed", 0)
    return replicates(typed, **cell, population=population, replicates=_INTERVALS, seed=seed, **settings)


def _draw(ax: Panel, rows: pd.DataFrame, level: float, reach: float) -> None:
    low, high = ((rows[end] - rows["target"]).to_numpy() for end in ("low", "high"))
    with np.errstate(invalid="ignore", divide="ignore"):
        nearness = np.nan_to_num(abs(low + high) / (high - low))  # 0 if it is centred, and 1 if a limit is on it.
    order, centiles = np.lexsort((nearness, ~rows["hit"])), 100 * (np.arange(len(rows)) + 0.5) / len(rows)
    colours = np.where(rows["hit"], *_COLOURS.values())[order]
    ax.hlines(
        centiles,
        low[order].clip(-reach, reach),
        high[order].clip(-reach, reach),
        colors=colours.tolist(),
        linewidth=0.4,
    )
    ax.axvline(0, color="black", linewidth=0.7)
    ax.axhline(100 * level, color=canvas.GUIDE, linewidth=0.7)
    ax.set(xlim=(-reach, reach), ylim=(0, 100))
    ax.tick_params(labelleft=ax.starts_row)
    canvas.label(ax, y="centile")


def zipper(ds: xr.Dataset, options: Options = USUAL) -> CaptionedFigure:
    about, chosen = study(ds), choose(ds, most_designs=1)
    if about.problem is not DEFAULT:
        raise InputError(f"there is no zip plot for {about.problem.title}.")
    part, (n1, n2), every = chosen.ds, chosen.designs[0], labels(chosen.ds, "method")
    methods = [label for label in every if (one := about.built_in(label)) and not isinstance(one.definition, Test)]
    if not methods:
        raise InputError("a zip plot shows built-in intervals only. sweep.replicates gives those of your own methods.")
    cell = {"n1": n1, "n2": n2, "ratio": usual_ratio(part), "level": part["level"].item()}
    rows, named = _redrawn(part, methods, cell), targets.legend_labels(part)
    ends = abs(rows[["low", "high"]].sub(rows["target"], axis=0)).max(axis=1).replace(np.inf, np.nan)
    reach = float(np.nan_to_num(1.2 * ends.groupby(rows["method"], observed=True).quantile(0.99).median())) or 1.0
    figure, columns = canvas.panels(len(methods), height=2.8, options=options)
    for (ax,), method in zip(columns, methods, strict=True):
        _draw(ax, rows[rows["method"] == method], cell["level"], reach)
    curves.label_panels(columns, [named[method] for method in methods], "interval less the true value")
    others = [label for label in every if label not in methods]
    notes = [
        f"The intervals from {_INTERVALS:,} simulated data sets, at n₁ = {n1:,} and n₂ = {n2:,}"
        + f", one of {chosen.available:,} designs" * (chosen.available > 1),
        "They are sorted by how far the true value lies from their middle, relative to their length. "
        "If a method holds its level, its misses lie above the grey line, and equally on each side.",
        "The unit is √((σ1² + σ2²)/2), and an interval that reaches the edge goes on beyond it.",
        *captions.symbols(ds),
        of_several(ds, "ratio", cell["ratio"]),
        *chosen.notes,
        f"Tests and your own methods are left out: {listing(others)}." * bool(others),
    ]
    legend = {name: Line2D([], [], color=colour) for name, colour in _COLOURS.items()}
    return canvas.finish(figure, legend, notes, options)
