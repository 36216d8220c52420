"""Draws the methods' lines in one set of axes, and marks what does not fit in them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from sweep.analysis.measures import MEASURES
from sweep.model.arrays import FloatArray
from sweep.views.figures import canvas, scales
from sweep.views.figures.panel import Panel
from sweep.views.styles import Style

_EVERY_POINT = 12  # A line of more points has only a few markers.


def _marked(ax: Panel, x: FloatArray, rank: float) -> list[int] | None:
    """The points that get markers: all of a few, or else four that are evenly spaced on the page."""
    if len(x) <= _EVERY_POINT:
        return None
    places = ax.xaxis.get_transform().transform(x)
    wanted = places[0] + np.ptp(places) * (np.arange(4) + rank) / 4
    return np.unique(abs(places[:, None] - wanted).argmin(axis=0)).tolist()


def draw_curve(
    ax: Panel, x: FloatArray, y: FloatArray, se: FloatArray, style: Style, name: str, apart: np.ndarray, rank: float = 0
) -> Line2D:
    """A line with a band of two standard errors. Points that are `apart`, or have no neighbour, are marks.

    `rank`, from 0 to 1, staggers the markers of different lines.
    """
    y, joined = np.where(np.isfinite(y), y, np.nan), ~apart
    margin = 2 * np.where(np.isfinite(se), se, np.nan)
    if ax.get_autoscalex_on():
        ax.update_datalim(np.column_stack([x, y]), updatey=False)
    if apart.all():
        line = ax.line(x, y, label=name, **canvas.marker_style(style))
        lone = ~np.isnan(y)
    else:
        look = canvas.marker_style(style) | canvas.line_style(style)
        line = ax.line(x[joined], y[joined], label=name, markevery=_marked(ax, x[joined], rank), **look)
        present = np.concatenate([[False], joined & ~np.isnan(y), [False]])
        lone = ~np.isnan(y) & ~(joined & (present[:-2] | present[2:]))
        if lone.any():
            ax.line(x[lone], y[lone], **canvas.marker_style(style))
    if (se > 0).any():
        band = (y - margin)[joined], (y + margin)[joined]
        if joined.any():
            ax.fill_between(x[joined], *band, color=style.colour, alpha=0.16, linewidth=0)
        if lone.any():
            ax.vlines(x[lone], (y - margin)[lone], (y + margin)[lone], color=style.colour, alpha=0.4, linewidth=2)
    return line


def y_limits(name: str, frames: Sequence[pd.DataFrame]) -> tuple[float, float]:
    """For a measure's cells in some panels."""
    values, errors, names, levels = (
        np.concatenate([frame[column].to_numpy() for frame in frames]) for column in ("value", "se", "line", "level")
    )
    finite, about = np.isfinite(values), MEASURES[name]
    margin = 2 * np.minimum(np.where(np.isfinite(errors), errors, 0), 0.25 * abs(values))
    lines = (finite & (names == line) for line in pd.unique(names[finite]))
    ranges = [((values[own] - margin[own]).min(), (values[own] + margin[own]).max()) for own in lines]
    levels = np.unique(levels[finite])
    if about.nominal and len(levels) == 1:
        nominal = about.nominal(levels[0])
        return scales.limits(ranges, nominal, 0.5 * min(nominal, 1 - nominal))
    if about.nominal:
        return scales.limits([*ranges, *((about.nominal(level),) * 2 for level in levels)], None)
    if name == "relative_length":
        wide = max((high for _, high in ranges), default=1) > 1.5  # Short of that, nothing is wild.
        return scales.limits(ranges, 1.0, 1.0) if wide else scales.limits([*ranges, (1, 1)], None)
    return scales.limits(ranges, None)


def note_medians(ax: Panel, frame: pd.DataFrame) -> None:
    if "by_median" in frame and len(names := frame["line"][frame["by_median"]].unique()):
        look: dict[str, Any] = {
            "size": 7,
            "color": canvas.GUIDE,
            "ha": "right",
            "parse_math": False,
            "in_layout": False,
        }
        ax.text(0.99, 0.03, f"median length: {', '.join(names)}", transform=ax.transAxes, **look)


def short(value: float) -> str:
    """Three digits, or as many more as it takes to tell a coverage from 1."""
    nines = math.floor(-math.log10(1 - value)) if 0.99 < value < 1 else 1
    return f"{value:.{2 + nines}g}".replace("inf", "∞")


def mark_off_scale(ax: Panel, curves: Sequence[tuple[FloatArray, FloatArray, Style]]) -> None:
    """Puts an arrowhead on the edge where a curve is furthest out, with its value, and one at each infinite value."""
    low, high = ax.get_ylim()
    used = {0: 0, 1: 0}
    for x, y, style in curves:
        for edge, beyond in ((0, low - y), (1, y - high)):
            if not (beyond > 0).any():
                continue
            at = np.flatnonzero(beyond == np.inf) if np.isinf(beyond[beyond > 0]).any() else [np.nanargmax(beyond)]
            at = np.asarray(at)[:: max(1, len(at) // 8)]
            where: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "color": style.colour, "clip_on": False}
            ax.line(x[at], np.full(len(at), edge), linestyle="none", marker="v^"[edge], markersize=4, **where)
            place = x[at[len(at) // 2]]
            right = ax.transLimits.transform(ax.transScale.transform([place, low]))[0] > 0.5
            ax.annotate(
                short(y[at[0]]),
                (place, edge),
                (-5 if right else 5, (2 + 8 * used[edge]) * (-1 if edge else 1)),
                ax.get_xaxis_transform(),
                "offset points",
                ha="right" if right else "left",
                va="top" if edge else "bottom",
                size=10 if np.isinf(y[at[0]]) else 7,
                color=style.colour,
                bbox={"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 0.5},
            )
            used[edge] += 1
