"""The map of the n1 × n2 plane, with designs evenly spaced whatever their sizes."""

import numpy as np
from bokeh import models, palettes

from sweep.analysis.slices import spaced
from sweep.model.tolerances import rounding
from sweep.views.explorer.curves import FONT, STATE_COLOURS, blank_plot, set_ticks
from sweep.views.explorer.plane import STATES, Plane
from sweep.views.styles import COVERAGE_COLOURS

_HALF = len(COVERAGE_COLOURS) // 2
_PALETTE = (
    *palettes.interp_palette(COVERAGE_COLOURS[:_HALF], 64),
    *palettes.interp_palette(COVERAGE_COLOURS[_HALF:], 64),
)
_FIELDS = ("n1", "n2", "coverage", "coverage_se", "ratio", "code", "shade", "missing")
_NUMBER = "return value < 0 ? '–' : value == Infinity ? '∞' : String(Number(value.toPrecision(Number(format))))"
_REACH = 3  # Of every 100 patches, by which a click may miss the designs of a sparse study.


def shades(coverage: np.ndarray, level: float) -> tuple[np.ndarray, dict[float, str]]:
    """Coverages on a scale from −1 at the lowest through 0 at the level to 1 at the highest, and its ticks.

    The square root spreads the small departures, which most designs have, over more of the colours.
    """
    departure = coverage - (level - rounding(level))
    below, above = (np.nanmax(sign * departure, initial=0.02 * (1 - level)) for sign in (-1, 1))
    scaled = np.sign(departure) * np.sqrt(abs(departure) / np.where(departure < 0, below, above))
    digits = 1 - int(np.floor(np.log10(min(below, above) / 4)))
    ticks = {at: f"{level + at * abs(at) * (below if at < 0 else above):.{digits}f}" for at in (-1, -0.5, 0, 0.5, 1)}
    return scaled, ticks


class DesignMap:
    def __init__(self) -> None:
        self.plot = blank_plot("map", x_axis_label="n1", y_axis_label="n2", tools="", toolbar_location=None)
        self.plot.grid.visible, self.plot.outline_line_color = False, "#999999"
        self.cells = models.ColumnDataSource({key: [] for key in (*_FIELDS, "width", "height")}, name="map cells")
        colours = models.LinearColorMapper(palette=_PALETTE, low=-1, high=1, nan_color="white")
        states = models.LinearColorMapper(palette=list(STATE_COLOURS.values()), low=0, high=1, nan_color=(0, 0, 0, 0))
        place = {"x": -0.5, "y": -0.5, "dw": "width", "dh": "height", "source": self.cells}
        image = self.plot.image("shade", color_mapper=colours, **place)
        self.plot.image("missing", color_mapper=states, **place)
        tips = {"n1, n2": "@n1{9}, @n2{9}", "state": "@code{name}", "coverage": "@coverage{10}"}
        tips |= {"standard error": "@coverage_se{2}", "at ratio": "@ratio{6}"}
        formatters = dict.fromkeys((f"@{key}" for key in _FIELDS), models.CustomJSHover(code=_NUMBER))
        formatters["@code"] = models.CustomJSHover(args={"names": STATES}, code="return names[value] ?? 'excluded'")
        self.plot.add_tools(models.HoverTool(renderers=[image], tooltips=list(tips.items()), formatters=formatters))
        self.bar = models.ColorBar(color_mapper=colours, width=12, padding=4, major_label_text_font=FONT)
        self.plot.add_layout(self.bar, "right")
        for axis in (self.bar, *self.plot.axis):
            axis.ticker = models.FixedTicker()
        self.marks = models.ColumnDataSource({"x": [], "y": [], "marker": []}, name="map marks")
        for colour, width in (("white", 4), ("black", 1.5)):
            ink = {"fill_color": None, "line_color": colour, "line_width": width}
            self.plot.scatter("x", "y", marker="marker", source=self.marks, size=13, **ink)
        self.plane: Plane | None = None

    def show(self, plane: Plane) -> None:
        if plane is self.plane:
            return
        self.plane, self.patches = plane, plane.patches()
        code = self.patches["state"].cat.codes.to_numpy()
        shade, ticks = shades(self.patches["coverage"].to_numpy(), plane.level)
        values = self.patches.assign(code=code, shade=shade, missing=np.where(code < len(STATE_COLOURS), code, np.nan))
        images = np.full((len(_FIELDS), *plane.shape[::-1]), np.nan)
        images[:, values["y"], values["x"]] = values[list(_FIELDS)].to_numpy(float).T
        images[:-2] = np.nan_to_num(images[:-2], nan=-1, posinf=np.inf)  # Bokeh's tooltips do not format a NaN.
        sizes = {"width": [plane.shape[0]], "height": [plane.shape[1]]}
        self.cells.data = {key: [image] for key, image in zip(_FIELDS, images, strict=True)} | sizes
        set_ticks(self.bar, ticks)
        axes = (self.plot.xaxis[0], self.plot.x_range), (self.plot.yaxis[0], self.plot.y_range)
        for side, (axis, span) in enumerate(axes):
            named = plane.sizes[side][spaced(len(plane.sizes[side]), 16 if plane.shape[side] <= 16 else 8)]
            labels = dict(zip(plane.patch(side, named).tolist(), map(str, named), strict=True))
            set_ticks(axis, labels)
            margin = 0.025 * plane.shape[side]  # For the mark on a design at the edge.
            span.update(start=-0.5 - margin, end=plane.shape[side] - 0.5 + margin)

    def mark(self, n1: int, n2: int) -> None:
        """Rings the design on show, and crosses the worst."""
        if self.plane:
            marks = [(n1, n2, "circle")] + [(worst["n1"], worst["n2"], "x") for worst in [self.plane.worst] if worst]
            first, second, marker = zip(*marks, strict=True)
            self.marks.data = {"x": self.plane.patch(0, first), "y": self.plane.patch(1, second), "marker": marker}

    def design_at(self, x: float, y: float) -> tuple[int, int] | None:
        """The design that a click means. None beside the map, as on its colour bar, or far from any design."""
        if self.plane is None or self.patches.empty:
            return None
        width, height = self.plane.shape
        distance = np.maximum(abs(self.patches["x"] - x), abs(self.patches["y"] - y))
        inside = -0.5 <= x <= width - 0.5 and -0.5 <= y <= height - 0.5
        if not inside or distance.min() > max(0.5, _REACH * max(width, height) / 100):
            return None
        nearest = self.patches.loc[distance.idxmin()]
        return int(nearest["n1"]), int(nearest["n2"])
