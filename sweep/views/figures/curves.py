"""Figures that draw measures against one factor, with a line for each method."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.lines import Line2D

from sweep.analysis import measures
from sweep.analysis.facets import Facets, facets
from sweep.analysis.power import NO_POWER
from sweep.analysis.slices import in_table_order
from sweep.analysis.study import study
from sweep.model.errors import InputError
from sweep.problems import DEFAULT
from sweep.views.figures import canvas, captions, lines, scales
from sweep.views.figures.canvas import CaptionedFigure
from sweep.views.figures.options import USUAL, Options
from sweep.views.figures.panel import Panel
from sweep.views.styles import Style, styles

_MOST_POPULATIONS = 12
_NOUNS = ("ratio", "sd_ratio", "share", "effect", "level", "population", "method")


def by_line(ds: xr.Dataset, frame: pd.DataFrame) -> list[tuple[str, str, pd.DataFrame]]:
    """Each line's name, the method whose style it takes, and its cells, in the catalogue's order."""
    order = in_table_order(ds)
    found = [(str(name), min(part["method"], key=order.index), part) for name, part in frame.groupby("line")]
    return sorted(found, key=lambda item: order.index(item[1]))


def require_values(ds: xr.Dataset, name: str, frame: pd.DataFrame) -> None:
    if frame["value"].isna().all():
        reasons = canvas.sentences(list(captions.remarks(ds, {name: frame})))
        raise InputError(f"there is no {measures.title(ds, name)} to show. {reasons}")


def _draw(
    ax: Panel, split: Facets, name: str, frame: pd.DataFrame, scale: scales.Scale, own: dict[str, Style]
) -> dict[str, Line2D]:
    """One measure in one panel, whose limits are set. Returns the lines by name."""
    drawn, placed, order = {}, [], split.methods
    # Arrays, since a data frame for each line would cost more than drawing it.
    names, methods, lacking = frame["line"].to_numpy(), frame["method"].to_numpy(), pd.isna(frame[split.x].to_numpy())
    places, aside = scale.locate(frame[split.x])
    values, errors = (frame[column].to_numpy(float) for column in ("value", "se"))
    edges = np.where(frame.get("infinite", False), np.inf, values)
    aside = aside | (len(set(zip(names, places, strict=True))) < len(names))
    if split.x == "share" and study(split.ds).problem is not DEFAULT:  # Coverage jumps where a variance is 0.
        aside |= places == 0
    series = {line: min(set(methods[names == line]), key=order.index) for line in np.unique(names[~np.isnan(values)])}
    for rank, (line, method) in enumerate(sorted(series.items(), key=lambda item: order.index(item[1]))):
        rows = np.flatnonzero(names == line)
        x, apart = places[rows], aside[rows]
        if lacking[rows].all():  # The method lacks the option on the x axis, so it is the same all along.
            rows, x, apart = rows[:1].repeat(len(scale.places)), scale.places, scale.apart
        if not scale.numeric and split.x != "method":
            x = x + 0.6 * ((rank + 0.5) / len(series) - 0.5)
        drawn[line] = lines.draw_curve(ax, x, values[rows], errors[rows], own[method], line, apart, rank / len(series))
        placed.append((x, edges[rows], own[method]))
    about, levels = measures.MEASURES[name], np.unique(frame["level"])
    if about.nominal and len(levels) == 1:
        scales.shade_beyond(ax, about.nominal(levels[0]), above=not about.too_low_is_bad)
    elif about.nominal:
        ax.line(levels, about.nominal(levels), color=canvas.GUIDE, linewidth=0.7, zorder=1)
    elif name == "relative_length":
        scales.guide(ax, 1)
    ax.autoscale_view(scaley=False)
    ax.set_autoscalex_on(False)
    lines.mark_off_scale(ax, placed)
    lines.note_medians(ax, frame)
    return drawn


def _mark_least_favourable(ax: Panel, ds: xr.Dataset, frame: pd.DataFrame) -> None:
    n1, n2, level = (frame[axis].iloc[0].item() for axis in ("n1", "n2", "level"))
    for k, end in enumerate(study(ds).problem.least_favourable(n1, n2)):
        x = float(end > 0)
        ax.line([x], [1 - level], marker="*", markersize=10, color="black", markerfacecolor="white", zorder=5)
        upright = ax.get_xaxis_transform()
        ax.line([x, x], [0, 1], transform=upright, color="#999999", linewidth=0.6, linestyle=":", zorder=1)
        if k == 0 or ax.width > 2.6:  # Above the axes, where no line can cross it.
            look: dict[str, Any] = {"size": 7, "color": canvas.GUIDE, "ha": "right" if x else "left", "va": "bottom"}
            ax.text(x, 1.01, "least favourable", transform=upright, **look)


def against(names: Sequence[str], ds: xr.Dataset, options: Options = USUAL, *notes: str) -> CaptionedFigure:
    """The measures, one above the other, against the factor that the options name or that suits the study."""
    if any("power" in name for name in names) and "power" not in ds:
        raise InputError(NO_POWER)
    split = facets(ds, names, options.x, options.panels, options.selected, options.most_designs)
    panels = {name: split.panels(name) for name in names}
    frames = {name: pd.concat(parts) for name, parts in panels.items()}
    height, count = 2.4 if len(names) == 1 else 1.85, len(split.keys)
    figure, columns = canvas.panels(count, len(names), height, options, split.columns)
    scale, cut, rooted = scales.Scale(split.x, frames[names[0]][split.x]), False, False
    own, drawn = styles(split.ds), dict[str, Line2D]()
    starred = split.x == "share" and list(names) == ["tail"] and bool(study(ds).problem.least_favourable(2, 2))
    for row, name in enumerate(names):
        require_values(split.ds, name, frames[name])
        # The two tails are on one scale, so that they can be compared.
        alike = [other for other in names if other[:5] == name[:5] == "tail_"] or [name]
        shared = options.share_y and "level" not in split.by
        common = lines.y_limits(name, [frames[other] for other in alike])
        for k, frame in enumerate(panels[name]):
            ax = columns[k][row]
            scale.apply(ax)
            low, high = common if shared else lines.y_limits(name, [panels[other][k] for other in alike])
            noted = np.any((frames[name] if shared else frame).get("by_median", False))
            ax.set_ylim(low - 0.08 * (high - low) * noted, high)  # With room for the note on medians.
            if name.startswith("tail") and split.x != "level":
                nominal = (1 - frame["level"].iloc[0]) / (1 if name == "tail" else 2)
                if high > (4 if len(alike) > 1 else 6) * nominal:
                    scales.square_root(ax, nominal)
                    rooted = True
            ax.tick_params(labelleft=not shared or ax.starts_row)
            drawn |= _draw(ax, split, name, frame, scale, own)
            values = frame["value"].to_numpy()
            cut |= bool((np.isfinite(values) & ((values < low) | (values > high))).any())
            canvas.label(ax, y=measures.title(ds, name))
            if starred:
                _mark_least_favourable(ax, ds, frame)
    label_panels(columns, split.titles, measures.title(ds, split.x), 12 if starred else 4)
    titled = captions.legend_names(split.ds, list(frames.values()))
    order = [line for line, _, _ in by_line(split.ds, frames[names[0]]) if line in drawn]
    shown = " and, below it, ".join(captions.shows(ds, name) for name in names)
    said = {
        f"{shown} against {'the ' * (split.x in _NOUNS)}{measures.title(ds, split.x)}": True,
        "The grey line is the nominal value, and the side with too many misses is shaded.": split.x != "level"
        and any(measures.MEASURES[name].nominal for name in names),
        f"A star marks the least favourable end, where {study(ds).problem.reference} is exact on normal data.": starred,
        "The vertical scale is a square-root one.": rooted,
        "An arrowhead gives the extreme of a curve that runs off the scale.": cut,
    }
    factors = [split.x, *["effect"] * any("power" in name for name in names), *split.by]
    text = [*(text for text, holds in said.items() if holds), *notes, *captions.symbols(ds, *factors), *split.notes]
    legend = {titled[line]: canvas.key(drawn[line]) for line in order}
    return canvas.finish(figure, legend, [*text, *captions.remarks(split.ds, frames)], options)


def label_panels(columns: Sequence[Sequence[Panel]], titles: Sequence[str], x: str, pad: float = 4) -> None:
    """Titles each panel, and names the x axis under the last panel of each column.

    If all the panels have one x axis, its ticks are labelled only there too.
    """
    grid, alike = columns[0][0].get_gridspec(), len({axes[0].get_xlim() for axes in columns}) == 1
    for k, (axes, title) in enumerate(zip(columns, titles, strict=True)):
        canvas.label(axes[0], title=title, pad=pad)
        if grid and k + grid.ncols >= len(columns):
            canvas.label(axes[-1], x)
        elif alike:
            axes[-1].tick_params(labelbottom=False)


def domination(ds: xr.Dataset, options: Options = USUAL) -> CaptionedFigure:
    return against(["tail"], ds, replace(options, x=options.x or "share"))


def power(ds: xr.Dataset, options: Options = USUAL) -> CaptionedFigure:
    return against(["power"], ds, options, "A method that misses too often gains power by it.")


def tails(ds: xr.Dataset, options: Options = USUAL) -> CaptionedFigure:
    """Both tails, in a panel for each population."""
    notes = []
    if ds.sizes.get("population", 1) > 1 and not options.panels and not options.x:
        if (count := ds.sizes["population"]) > _MOST_POPULATIONS:
            ds = ds.isel(population=slice(_MOST_POPULATIONS))
            notes.append(f"The first {_MOST_POPULATIONS} of {count} populations are shown.")
        options = replace(options, panels=("population",), most_designs=1)
    return against(["tail_lower", "tail_upper"], ds, options, *notes)
