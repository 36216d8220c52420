"""Where values go on an axis: the scale of each factor, and limits that one wild method does not set."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from sweep.analysis.facets import SIZES
from sweep.model.arrays import FloatArray
from sweep.views.figures import canvas
from sweep.views.figures.panel import Panel
from sweep.views.ratio_axis import RatioAxis

_WILD = 3.5  # A few methods that stretch the range so many times are left to run off it.


class Scale:
    """The places of a factor's values. Those that are `apart` are not joined by lines."""

    def __init__(self, name: str, values: pd.Series) -> None:
        self.name, self.numeric = name, pd.api.types.is_numeric_dtype(values)
        self.values = pd.Index(values.dropna().drop_duplicates().sort_values().tolist())
        self.ratios = RatioAxis(self.values.to_numpy()) if name in ("ratio", "sd_ratio") else None
        self.places = self.values.to_numpy(float) if self.numeric else np.arange(len(self.values), dtype=float)
        self.apart = np.full(len(self.values), not self.numeric)
        if self.ratios:
            self.places, self.apart = self.ratios.places, self.ratios.apart

    def locate(self, values: pd.Series) -> tuple[FloatArray, np.ndarray]:
        index = self.values.get_indexer(values.tolist())
        return self.places[index], self.apart[index]

    def apply(self, ax: Panel) -> None:
        narrow = ax.width < 2.4
        if self.ratios:
            _ratio_axis(ax, self.ratios, narrow)
        elif not self.numeric:
            ax.set_xlim(-0.5, len(self.values) - 0.5)
            names = [textwrap.fill(str(value), 24) for value in self.values]
            ax.set_xticks(self.places, names, rotation=35, ha="right", rotation_mode="anchor", parse_math=False)
        elif self.name == "share":
            ax.set_xlim(-0.03, 1.03)
            ax.set_xticks([0, 0.5, 1] if narrow else [0, 0.25, 0.5, 0.75, 1])
            ax.xaxis.set_major_formatter("{x:g}")
        else:
            self._plain(ax, 4 if narrow else 6)

    def _plain(self, ax: Panel, most: int) -> None:
        low, high = self.places[[0, -1]]
        spread = self.places
        if self.name in SIZES and high >= 20 * low:
            ax.set_xscale("log")
            ax.xaxis.set_major_locator(LogLocator(subs=(1, 3) if high < 100 * low else (1,), numticks=most))
            ax.xaxis.set_minor_locator(NullLocator())
            spread = np.log(spread)
        else:
            ax.xaxis.set_major_locator(MaxNLocator(most - 1, steps=[1, 2, 5, 10], integer=self.name in SIZES))
        short = all(float(f"{place:.3g}") == place for place in self.places[: most + 1])
        if short and len(spread) <= most and (np.diff(spread) > np.ptp(spread) / (1.6 * most)).all():
            ax.set_xticks(self.places)
        ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:,.0f}" if abs(x) >= 1000 else f"{x:.7g}"))


def _ratio_axis(ax: Panel, axis: RatioAxis, narrow: bool) -> None:
    ax.set_xlim(*axis.limits)
    ax.set_xscale("log")
    ticks = dict(sorted(axis.ticks.items()))
    if narrow and len(ticks) > 4:
        # The labels next to the ends would run into them.
        ticks = {place: text for k, (place, text) in enumerate(ticks.items()) if k not in (1, len(ticks) - 2)}
    ax.set_xticks(list(ticks), list(ticks.values()))
    ax.xaxis.set_minor_locator(NullLocator())
    for gap in axis.gaps:
        slash: dict[str, Any] = {"marker": (2, 0, -25), "markersize": 8, "color": "black", "clip_on": False}
        ax.line([gap], [0], transform=ax.get_xaxis_transform(), **slash)


def limits(ranges: Sequence[tuple[float, float]], centre: float | None, least: float = 0.0) -> tuple[float, float]:
    """Limits that hold the `centre` and every range, one a method, but for a few that would flatten the rest.

    Methods that all lie within `least` of each other are not worth magnifying any further.
    """
    ends = np.array(
        [*(pair for pair in ranges if np.isfinite(pair).all()), *[(centre, centre)] * (centre is not None)], float
    )
    if not len(ends):
        return 0.0, 1.0
    low, high = ends[:, 0].min(), ends[:, 1].max()
    if centre is not None:
        ends = ends[np.argsort(-abs(ends - centre).max(axis=1))]
        spans = [max(np.ptp(ends[k:]), least) for k in range(min(len(ends) - 1, len(ends) // 3 + 1))]
        wild = [k for k in range(1, len(spans)) if spans[0] > _WILD * spans[k] and spans[k - 1] > 2 * spans[k]]
        if wild:
            rest, room = ends[wild[-1] :], 0.35 * spans[wild[-1]]
            low, high = max(low, rest.min() - room), min(high, rest.max() + room)
    margin = 0.06 * max(high - low, 0.04 * least) or 0.05 * abs(high) or 0.05
    return low - margin, high + margin


def square_root(ax: Panel, nominal: float) -> None:
    """Spreads out the small probabilities, which crowd round the nominal one on a linear axis."""
    high = ax.get_ylim()[1]
    ax.set_yscale("function", functions=(lambda y: np.sign(y) * np.sqrt(abs(y)), lambda root: root * abs(root)))
    step = next(step for step in (1, 2, 3, 5, 10, 30) if high < 36 * nominal * step**2 or step == 30)
    ticks = nominal * np.unique([0, 1, *(step * np.arange(1, 7)) ** 2])
    ax.set_yticks(ticks[ticks <= high], [f"{tick:.3g}" for tick in ticks[ticks <= high]])
    ax.set_ylim(-high / 2000, high)


def guide(ax: Panel, y: float) -> None:
    """A grey line across the panel."""
    ax.line([0, 1], [y, y], transform=ax.get_yaxis_transform(), color=canvas.GUIDE, linewidth=0.7, zorder=1)


def shade_beyond(ax: Panel, line: float, above: bool) -> None:
    """Draws the nominal line, and shades the side on which an interval under-covers."""
    low, high = ax.get_ylim()
    guide(ax, line)
    look: dict[str, Any] = {"color": canvas.SHADE, "alpha": 0.07, "linewidth": 0, "zorder": 0, "in_layout": False}
    ax.add_artist(Rectangle((0, line), 1, (high if above else low) - line, transform=ax.get_yaxis_transform(), **look))
