"""The plots of one design's curves. Each is built once, and then shows whatever it is given."""

from typing import Any

import numpy as np
from bokeh import models
from bokeh.plotting import figure

from sweep.analysis.measures import MEASURES
from sweep.model.schema import EXCLUDED, FAILED, PENDING, STATUS
from sweep.views.explorer.design import Design
from sweep.views.ratio_axis import RatioAxis
from sweep.views.styles import Style

STATE_COLOURS = {"pending": "#A8A8A8", "failed": "#E0B400"}  # Neither is a red or blue of the map.
# For each of Matplotlib's markers: Bokeh's nearest, the degrees by which that is turned, and its sign in the legend.
MARKERS = {
    **{"o": ("circle", 0, "●"), "s": ("square", 0, "■"), "D": ("square", 45, "◆"), "d": ("diamond", 0, "♦")},
    **{"^": ("triangle", 0, "▲"), "<": ("triangle", 90, "◀"), "v": ("triangle", 180, "▼"), ">": ("triangle", 270, "▶")},
    **{
        "P": ("plus", 0, "✚"),
        "X": ("plus", 45, "✖"),
        "*": ("star", 0, "★"),
        "h": ("hex", 0, "⬣"),
        "p": ("asterisk", 0, "✳"),
    },
}
_POINT = ("x", "y", "low", "high", "method", "ratio", "value", "se", "tails")
_LOOK = ("colour", "edge", "marker", "angle", "alpha")
FONT = "system-ui, sans-serif"
Limits = tuple[float, float]


def blank_plot(name: str, **options: Any) -> Any:
    ranges = {"x_range": (0.1, 1), "y_range": (0, 1)}
    plot = figure(name=name, height=270, sizing_mode="stretch_width", min_border_left=70, **ranges, **options)
    plot.toolbar.logo, plot.grid.grid_line_alpha = None, 0.5
    for axis in plot.axis:
        axis.update(axis_label_text_font_style="normal", axis_label_text_font=FONT, major_label_text_font=FONT)
    return plot


def set_ticks(axis: Any, labels: dict[Any, str]) -> None:
    """Changes a FixedTicker in place, since Bokeh goes through the whole document for each new model."""
    if axis.major_label_overrides != labels:
        axis.ticker.ticks, axis.major_label_overrides = sorted(labels), dict(labels)


def dash_pattern(style: Style) -> str:
    """In pixels, for Bokeh and for the legend alike."""
    return " ".join(str(max(1, round(2 * part))) for part in style.dashes)


def _limits(numbers: np.ndarray, nominal: float | None) -> Limits:
    """Room for the finite numbers and the nominal line, and beyond them for the marks of other cells."""
    known = np.append(numbers[np.isfinite(numbers)], [] if nominal is None else [nominal])
    low, high = (known.min(), known.max()) if len(known) else (0.0, 1.0)
    margin = 0.1 * max(high - low, 0.02 * (min(abs(high), abs(1 - high)) or 1))
    return float(low - margin), float(high + margin)


class Curves:
    """One measure of each method, against the ratio or the true share."""

    def __init__(self, name: str) -> None:
        self.name, self.by_share = name, name == "tail"
        tools = "box_zoom,pan,wheel_zoom,reset"
        self.plot = blank_plot(
            name, x_axis_type="linear" if self.by_share else "log", tools=tools, active_drag="box_zoom"
        )
        if not self.by_share:
            self.plot.xaxis.ticker = models.FixedTicker()
        self.lines = models.ColumnDataSource({"xs": [], "ys": [], "colour": [], "dashes": []})
        self.points = models.ColumnDataSource({key: [] for key in _POINT + _LOOK}, name=f"{name} points")
        self.plot.multi_line("xs", "ys", line_color="colour", line_dash="dashes", line_width=2, source=self.lines)
        self.plot.segment("x", "low", "x", "high", color="colour", alpha=0.3, line_width=3, source=self.points)
        ink = {"color": "colour", "line_color": "edge", "alpha": "alpha"}
        marks = self.plot.scatter("x", "y", 7, "angle", "marker", source=self.points, **ink)
        marks.glyph.hit_dilation = 1.5
        tips = [
            ("method", "@method"),
            ("ratio", "@ratio"),
            (name.replace("_", " "), "@value"),
            ("standard error", "@se"),
        ]
        tips += [("lower, upper tail", "@tails")] * (name in ("coverage", "tail"))
        self.plot.add_tools(models.HoverTool(renderers=[marks], tooltips=tips, visible=False, limit=4))
        self.nominal = models.Span(dimension="width", line_color="#555555", visible=False)
        self.shade = models.BoxAnnotation(fill_color="#D55E00", fill_alpha=0.07, line_color=None, visible=False)
        self.plot.add_layout(self.nominal)
        self.plot.add_layout(self.shade)
        self._ranges: dict[str, Limits] = {}
        self._design: Design | None = None

    def _nominal(self, level: float) -> float | None:
        """Draws the line that the measure is judged by, and shades the side of under-coverage."""
        measure = MEASURES[self.name]
        nominal = measure.nominal(level) if measure.nominal else {"relative_length": 1.0}.get(self.name)
        self.nominal.update(location=nominal or 0, visible=nominal is not None)
        if measure.nominal:
            self.shade.update(visible=True, **{"top" if measure.too_low_is_bad else "bottom": nominal})
        return nominal

    def show(self, design: Design, styles: dict[str, Style], legend: dict[str, str], zoom: dict[str, Limits]) -> None:
        if design is not self._design:  # Otherwise only the map has changed.
            self._design, self._fitted = design, self._draw(design, styles, legend)
        self._frame(self._fitted, zoom)

    def _draw(self, design: Design, styles: dict[str, Style], legend: dict[str, str]) -> dict[str, Limits]:
        """Returns the limits that fit the curves."""
        measure, status = design.measures[self.name], design.status.to_numpy()
        methods, ratios = measure["method"].to_numpy().tolist(), measure["ratio"].to_numpy()
        axis, value, se = RatioAxis(ratios), measure["value"].to_numpy(), measure["se"].to_numpy()
        x, apart = (design.shares, np.zeros_like(axis.apart)) if self.by_share else (axis.places, axis.apart)
        y = np.where(np.isfinite(value), value, np.nan)
        margin = np.where(np.isfinite(se), 2 * se, 0)
        low, high = _limits(np.append(y - margin, y + margin), self._nominal(design.level))
        joined = (status != EXCLUDED) & ~apart
        self.lines.data = {
            "xs": [x[row] for row in joined],
            "ys": [curve[row] for curve, row in zip(y, joined, strict=True)],
            "colour": [styles[method].colour for method in methods],
            "dashes": [dash_pattern(styles[method]) or "solid" for method in methods],
        }
        # A cell with no finite value is marked at the top or bottom, so that none goes missing unseen.
        odd, edge = [value == np.inf, status == PENDING, status == FAILED], 0.035 * (high - low)
        looks = [(legend[name], styles[name].colour, *MARKERS[styles[name].marker][:2]) for name in methods]
        label, colour, marker, angle = np.array(looks, str).reshape(-1, 4).T[..., None]
        medians = np.where(measure.get("by_median", False), " (medians)", "")
        columns = {
            "x": x,
            "y": np.select(odd, [high - edge, low + edge, low + edge], y),
            "low": y - margin,
            "high": y + margin,
            "colour": np.select(odd[1:], list(STATE_COLOURS.values()), colour),
            "marker": np.select(odd, ["triangle", "square", "square_x"], marker),
            "edge": np.where(np.any(odd, axis=0), "black", colour),
            "angle": np.where(np.any(odd, axis=0), 0, np.radians(angle.astype(float))),
            "alpha": 1.0 * (np.any(odd, axis=0) | apart | _staggered(y)),
            "method": label,
            "ratio": _texts(ratios, ".6g"),
            "value": np.where(odd[1] | odd[2], np.take(STATUS, status), np.char.add(_texts(value, ".10g"), medians)),
            "se": np.where(se == 0, "0", _texts(se, ".2g")),
            "tails": np.char.add(np.char.add(_texts(design.tails[0], ".4g"), ", "), _texts(design.tails[1], ".4g")),
        }
        shown = ~np.isnan(np.broadcast_to(columns["y"], y.shape))
        self.points.data = {key: np.broadcast_to(column, y.shape)[shown].tolist() for key, column in columns.items()}
        self._axes(design, axis)
        return {"x": (-0.02, 1.02) if self.by_share else axis.limits, "y": (low, high)}

    def _axes(self, design: Design, axis: RatioAxis) -> None:
        self.plot.yaxis.axis_label = design.titles[self.name]
        self.plot.xaxis.axis_label = "true share ξ" if self.by_share else design.titles["ratio"]
        if not self.by_share:
            set_ticks(self.plot.xaxis[0], axis.ticks)

    def _frame(self, fitted: dict[str, Limits], zoom: dict[str, Limits]) -> None:
        for side, span in (("x", self.plot.x_range), ("y", self.plot.y_range)):
            span.update(reset_start=fitted[side][0], reset_end=fitted[side][1])
            # A range is set only when it is to change, so that a refresh cannot undo a drag in progress.
            if (wanted := zoom.get(side, fitted[side])) != self._ranges.get(side):
                span.update(start=wanted[0], end=wanted[1])
                self._ranges[side] = wanted

    def zoomed(self, zoom: dict[str, Limits]) -> None:
        """Notes ranges that the browser already shows."""
        self._ranges |= zoom


def _staggered(y: np.ndarray) -> np.ndarray:
    """Where curves show their markers. One at each of many ratios would hide the dashes."""
    step, (curves, ratios) = max(1, y.shape[1] // 7), np.indices(y.shape)
    known = np.pad(~np.isnan(y), ((0, 0), (1, 1)))
    return ((ratios + curves) % step == 0) | ~(known[:, :-2] | known[:, 2:])


def _texts(numbers: np.ndarray, style: str) -> np.ndarray:
    texts = [format(number, style).replace("inf", "∞").replace("nan", "–") for number in numbers.ravel().tolist()]
    return np.array(texts, str).reshape(numbers.shape)
