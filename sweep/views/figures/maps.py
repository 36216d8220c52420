"""Maps of the plane of designs."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.image import AxesImage
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from sweep.analysis import dominance, measures
from sweep.analysis.chunks import by_chunk
from sweep.analysis.slices import Slice, choose
from sweep.analysis.study import labels
from sweep.model.errors import InputError, unknown
from sweep.model.tolerances import rounding
from sweep.views.figures import canvas, captions
from sweep.views.figures.canvas import CaptionedFigure
from sweep.views.figures.options import USUAL, Options
from sweep.views.figures.panel import Panel
from sweep.views.styles import coverage_classes, styles

_BLANK, _TIE = "#D9D9D9", "#F6F1E1"
_BLANKS = "Grey designs are unfinished or not part of the study."


def _plane(ax: Panel, ds: xr.Dataset, values: np.ndarray, **options: Any) -> AxesImage:
    """Designs are evenly spaced, whatever their sizes."""
    image = ax.imshow(
        values.reshape(ds.sizes["n1"], -1).T, origin="lower", aspect="auto", interpolation="nearest", **options
    )
    for axis, sizes in ((ax.xaxis, ds["n1"].to_numpy()), (ax.yaxis, ds["n2"].to_numpy())):
        axis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        if len(sizes) > 12 and (np.diff(sizes) == 1).all():  # Round sizes, and not round places.
            round_sizes = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(sizes[0], sizes[-1])
            axis.set_ticks(np.flatnonzero(np.isin(sizes, round_sizes)).tolist())
        axis.set_major_formatter(
            FuncFormatter(lambda i, _, sizes=sizes: f"{sizes[int(i)]}" if 0 <= i < len(sizes) else "")
        )
    canvas.label(ax, "n₁", "n₂")
    return image


def design_map(ds: xr.Dataset, options: Options = USUAL) -> CaptionedFigure:
    maps, colour = {"coverage": _coverage_map, "dominance": _dominance_map}, (options.colour or "coverage").lower()
    if colour not in maps:
        raise InputError(unknown("colour", colour, maps))
    return maps[colour](choose(ds), options, ds["coverage"].size)


def _coverage_map(chosen: Slice, options: Options, _looks: int) -> CaptionedFigure:
    ds, level = chosen.ds, chosen.ds["level"].item()
    coverage, on_grid = np.full((ds.sizes["n1"], ds.sizes["n2"], ds.sizes["method"]), np.nan), False
    for place, chunk in by_chunk(ds, measures.MEASURES["lowest_coverage"].inputs):
        lowest = measures.measure(chunk, "lowest_coverage").compute()
        coverage[place] = lowest["value"].transpose("design", ...).to_numpy().reshape(coverage[place].shape)
        on_grid |= bool(lowest["on_grid"].any())
    edges, shades = coverage_classes(level)
    figure, columns = canvas.panels(ds.sizes["method"], height=2.7, options=options)
    colours = ListedColormap(shades).with_extremes(bad=_BLANK)
    for (ax,), method, values in zip(columns, labels(ds, "method"), np.moveaxis(coverage, 2, 0), strict=True):
        image = _plane(ax, ds, values, cmap=colours, norm=BoundaryNorm(edges, len(shades), extend="both"))
        canvas.label(ax, title=method)
        if (values < level - rounding(level)).any():
            worst = np.unravel_index(np.nanargmin(values), values.shape)
            ax.plot(
                *worst, marker="X", color="black", markeredgecolor="white", clip_on=False, scalex=False, scaley=False
            )
            ax.set_title(f"✖ {values[worst]:.{measures.decimals(level)}f}", loc="right", size=7, pad=4)
    canvas.colour_bar(figure, image, "lowest coverage", {edge: f"{edge:.7g}" for edge in edges.tolist()})
    notes = [
        f"{captions.shows(ds, 'lowest_coverage')} of each method in each design",
        "Red is below the level, and a cross marks the worst design, whose value stands above the panel.",
        "It is the lowest over all ratios, except where a method already fails on the grid or cannot be searched."
        if on_grid
        else "It is the lowest over all ratios.",
        *captions.symbols(ds),
        *chosen.notes,
        _BLANKS * bool(np.isnan(coverage).any()),
    ]
    return canvas.finish(figure, {}, notes, options)


def _dominance_map(chosen: Slice, options: Options, looks: int) -> CaptionedFigure:
    """A design takes the colour of the method that dominates the most others, if there is just one."""
    ds, methods = chosen.ds, labels(chosen.ds, "method")
    winner, on_grid = np.full((ds.sizes["n1"], ds.sizes["n2"]), np.nan), False
    for place, chunk in by_chunk(ds, dominance.INPUTS):
        verdicts = dominance.dominance(chunk, looks)["verdict"].to_numpy()
        verdicts = verdicts.reshape(len(methods), len(methods), -1)
        wins = ((verdicts == "yes") | (grid := verdicts == "holds on grid")).sum(axis=1)
        clear = (wins.max(axis=0) > 0) & ((wins == wins.max(axis=0)).sum(axis=0) == 1)
        blank = (verdicts == "incomplete").any(axis=(0, 1)) | (verdicts == "excluded").all(axis=(0, 1))
        winner[place] = np.where(blank, np.nan, np.where(clear, wins.argmax(axis=0), len(methods)))
        on_grid |= bool(grid.any())
    colours = [*(styles(ds)[method].colour for method in methods), _TIE]
    figure, [[ax]] = canvas.panels(1, height=3.2, options=options)
    _plane(ax, ds, winner, cmap=ListedColormap(colours).with_extremes(bad=_BLANK), vmin=-0.5, vmax=len(methods) + 0.5)
    names = [*methods, "no single method"]
    legend = {
        names[i]: Patch(facecolor=colours[i], edgecolor="#999999") for i in range(len(names)) if (winner == i).any()
    }
    scope = "the grid's ratios, or at all where they can be searched" if on_grid else "every ratio"
    notes = [
        "The method that beats the most others in each design.",
        f"To beat a method of the same target is to hold the level and be no longer at {scope}, and shorter at some.",
        *captions.symbols(ds),
        *chosen.notes,
        _BLANKS * bool(np.isnan(winner).any()),
    ]
    return canvas.finish(figure, legend, notes, options)
