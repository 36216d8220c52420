"""The frontier: each method's lowest coverage against its length."""

import math
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.lines import Line2D

from sweep.analysis import measures
from sweep.analysis.facets import facets
from sweep.analysis.slices import usual_ratio
from sweep.model.errors import listing
from sweep.views.figures import canvas, captions, curves, lines, scales
from sweep.views.figures.canvas import CaptionedFigure
from sweep.views.figures.length_bound import LengthBound
from sweep.views.figures.options import USUAL, Options
from sweep.views.figures.panel import Panel
from sweep.views.styles import Style, styles


def _draw(
    ax: Panel, name: str, lengths: pd.DataFrame, lowest: pd.Series, style: Style, bound: LengthBound | None
) -> Line2D:
    """A line over the method's lengths. What lies off the scale goes on its edge, with the value beside it."""
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    known = lengths[lengths["value"].notna()]
    shortest, longest = known["value"].min(), known["value"].max()
    mark = bound.mean(name, lengths) if bound else known["value"][known["ratio"] == usual_ratio(known)].item()
    x = np.clip([shortest, mark, longest], left, right)
    y = np.clip(lowest["value"], bottom + 0.02 * (top - bottom), top)
    look = canvas.marker_style(style, 6.5) | canvas.line_style(style)
    look.update(markeredgewidth=1.3, clip_on=False)
    line = ax.line(x, [y] * 3, label=name, markevery=[1], **look)
    if lowest["se"] > 0:
        ax.vlines(x[1], y - 2 * lowest["se"], y + 2 * lowest["se"], color=style.colour, alpha=0.4, linewidth=2)
    infinite, by_median = (bool(known[flag].any()) for flag in ("infinite", "by_median"))
    beyond = {
        "median length" + " (the mean is ∞)" * (infinite and math.isfinite(longest)): by_median,
        f"↓ {lines.short(lowest['value'])}": y > lowest["value"],
        f"↑ {lines.short(lowest['value'])}": y < lowest["value"],
        f"← {lines.short(shortest)}": shortest < left,
        f"→ {lines.short(longest)}": longest > right,
    }
    if text := "  ".join(text for text, holds in beyond.items() if holds):
        place = right if "→" in text else x[1]
        side = "right" if place > (left + right) / 2 else "left"
        lift = 6 + 8 * sum(getattr(other, "xy", (0, 0))[1] == y for other in ax.texts)  # Above any at this height.
        ax.annotate(
            text,
            (place, y),
            (-5 * (place == right), lift),
            textcoords="offset points",
            ha=side,
            size=7,
            color=style.colour,
        )
    return line


def _draw_bound(ax: Panel, bound: LengthBound) -> None:
    """A wall that stands on the level, since an interval that under-covers can be shorter."""
    level, (left, right), (bottom, top) = 1 - bound.alpha, ax.get_xlim(), ax.get_ylim()
    ax.fill_between([left, bound.length], level, top, color=canvas.GUIDE, alpha=0.18, linewidth=0, zorder=0)
    ax.line([bound.length] * 2, [level, top], color=canvas.GUIDE, linewidth=1.6, label="_bound", zorder=1)
    ax.line([bound.length] * 2, [bottom, level], color=canvas.GUIDE, linewidth=0.6, linestyle=":", zorder=1)
    side = ("left", "center", "right")[np.digitize((bound.length - left) / (right - left), [0.25, 0.75])]
    look: dict[str, Any] = {"size": 7, "color": canvas.GUIDE, "ha": side, "va": "bottom", "in_layout": False}
    ax.text(bound.length, 1.01, f"least possible, {bound.length:.3f}", transform=ax.get_xaxis_transform(), **look)


def _marks(bounds: list[LengthBound | None]) -> list[str]:
    spans = {bound.span for bound in bounds if bound}
    partly = ", or on as much of that as the grid reaches" * (spans != {(-3, 3)})
    if not spans:
        return ["A method's line spans its lengths at the grid's ratios, and its mark is at the ratio nearest 1."]
    return [
        "A method's line spans its lengths at the grid's ratios. Its mark is its mean length, over true shares ξ "
        f"with log(ξ/(1 − ξ)) uniform from −3 to 3{partly}.",
        "No valid interval can have its mark in the grey region, whose edge is the least mean length possible.",
        "In a panel with no such region, the marks are at the ratio nearest 1." * (None in bounds),
    ]


def frontier(ds: xr.Dataset, options: Options = USUAL) -> CaptionedFigure:
    split = facets(ds, ["relative_length"], "ratio", options.panels, options.selected)
    every, lowests = split.panels("relative_length"), split.panels("lowest_coverage")
    frames = {"relative_length": pd.concat(every), "lowest_coverage": pd.concat(lowests)}
    curves.require_values(split.ds, "relative_length", frames["relative_length"])
    # The figure is a ranking, so it leaves out what cannot be ranked.
    ranked = []
    for lengths, lowest in zip(every, lowests, strict=True):
        unfit = {*lengths["line"][lengths["other_target"]], *lowest["line"][lowest["value"].isna()]}
        ranked.append(lengths[~lengths["line"].isin(unfit) & lengths["value"].notna()])
    lowests = [lowest[lowest["line"].isin(lengths["line"])] for lengths, lowest in zip(ranked, lowests, strict=True)]
    figure, columns = canvas.panels(len(ranked), options=options, columns=split.columns)
    own, drawn = styles(split.ds), {}
    shared = options.share_y and "level" not in split.by
    common = lines.y_limits("relative_length", ranked), lines.y_limits("lowest_coverage", lowests)
    bounds = [LengthBound.of(split.ds, frame) for frame in every]
    for (ax,), lengths, lowest, bound, level in zip(
        columns, ranked, lowests, bounds, (frame["level"].iloc[0] for frame in every), strict=True
    ):
        left, right = common[0] if shared else lines.y_limits("relative_length", [lengths])
        walls = [one.length for one in (bounds if shared else [bound]) if one]
        ax.set_xlim(min([left, *(wall - 0.06 * (right - wall) for wall in walls)]), right)
        ax.set_ylim(common[1] if shared else lines.y_limits("lowest_coverage", [lowest]))
        ax.tick_params(labelleft=not shared or ax.starts_row)
        ax.locator_params("x", nbins=5 if ax.width > 2.6 else 3, steps=[1, 2, 2.5, 5, 10], min_n_ticks=3)
        scales.shade_beyond(ax, level, above=False)
        if bound:
            _draw_bound(ax, bound)
        for line, method, part in curves.by_line(split.ds, lengths):
            drawn[line] = _draw(ax, line, part, lowest[lowest["line"] == line].iloc[0], own[method], bound)
        canvas.label(ax, y="lowest coverage")
    curves.label_panels(columns, split.titles, measures.title(ds, "relative_length"), 12 if any(bounds) else 4)
    titled = captions.legend_names(split.ds, every)
    order = [line for line, _, _ in curves.by_line(split.ds, frames["relative_length"])]
    absent = [
        line
        for line in order
        if any(line in set(a["line"]) - set(b["line"]) for a, b in zip(every, ranked, strict=True))
    ]
    notes = [
        f"{captions.shows(ds, 'lowest_coverage')} against {captions.shows(ds, 'relative_length')}",
        *_marks(bounds),
        "The best methods lie furthest left without entering the shade, where coverage is below the level.",
        *captions.symbols(ds, *["share"] * any(bounds)),
        *split.notes,
        *captions.remarks(split.ds, frames),
        f"Left out where it cannot be ranked: {listing(absent)}." * bool(absent),
    ]
    legend = {titled[line]: canvas.key(drawn[line]) for line in order if line in drawn}
    return canvas.finish(figure, legend, notes, options)
