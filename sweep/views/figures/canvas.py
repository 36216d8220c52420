"""What all figures share: panels, legends, captions and saving."""

import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sweep.io.outfile import replacing
from sweep.model.errors import InputError
from sweep.views.figures.options import USUAL, Options
from sweep.views.figures.panel import Layout, Panel, RoundTicks
from sweep.views.styles import Style

FORMATS = ("png", "svg", "pdf")
SHADE, GUIDE = "#D55E00", "#555555"
SMALL = 8
_SETTINGS: Any = {
    "pdf.fonttype": 42,  # Journals refuse the Type 3 fonts that matplotlib embeds by default.
    "text.hinting": "no_hinting",  # Hinting is for coarse screens, and takes a third of the time of drawing text.
}
_PNG: dict[str, Any] = {"pil_kwargs": {"compress_level": 2}}  # A fifth faster than the default, and hardly larger.


class CaptionedFigure(Figure):
    """A Figure whose `caption` is kept as text, since a journal sets captions itself."""

    caption: str = ""


def panels(
    count: int, stacked: int = 1, height: float = 2.4, options: Options = USUAL, columns: int | None = None
) -> tuple[CaptionedFigure, list[list[Panel]]]:
    """A figure with so many panels, each a column of `stacked` axes that share their x."""
    # Narrow panels are better than a figure that is taller than a page.
    most = max(1, int(options.width / (1.7 if count * stacked > 4 else 2.3))) if options.width else 5
    if not columns or columns > most:
        columns = min(most, 2 if count == 4 else 4 if count > 9 or count in (7, 8) else min(count, 3))
    width, rows = options.width or max(min(3.3 * columns, 11.5), 5.4), math.ceil(count / columns)
    height *= min(1.25, max(0.62, width / columns / 3.3))
    figure = CaptionedFigure(figsize=(width, height * rows * stacked + 0.5), layout=Layout())
    grid = figure.add_gridspec(rows * stacked, columns)
    out = []
    for index in range(count):
        row, column = divmod(index, columns)
        axes: list[Panel] = []
        for k in range(stacked):
            axes.append(add_panel(figure, grid[row * stacked + k, column], axes[0] if axes else None))
            axes[-1].tick_params(labelbottom=k == stacked - 1)
        out.append(axes)
    return figure, out


def add_panel(figure: Figure, place: Any, same_x: Panel | None = None) -> Panel:
    figure.add_subplot(ax := Panel(figure, place, sharex=same_x))
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_in_layout(False)  # Their ticks fit in the gaps between panels.
    ax.tick_params(labelsize=SMALL)
    ax.ticklabel_format(useOffset=False)
    ax.yaxis.set_major_locator(RoundTicks(5))
    return ax


def label(ax: Panel, x: str | None = None, y: str | None = None, title: str | None = None, pad: float = 4) -> None:
    """Text goes in as it is: a label's $ does not start a formula."""
    letters = int(ax.width * 12.5)
    if x:
        ax.set_xlabel(textwrap.fill(x, letters), fontsize=9, parse_math=False)
    if y and ax.starts_row:
        ax.set_ylabel(textwrap.fill(y, max(16, int(11.5 * ax.height))), fontsize=9, parse_math=False)
    if title:
        lines = title if len(title) <= letters else title.replace(", n₁", "\nn₁").replace(", n₂/", "\nn₂/")
        lines = "\n".join(textwrap.fill(line, letters) for line in lines.splitlines())
        ax.set_title(lines, fontsize=9, y=1, pad=pad, parse_math=False)


def line_style(style: Style, width: float = 1.3) -> dict[str, Any]:
    return {"color": style.colour, "linestyle": (0, style.dashes) if style.dashes else "-", "linewidth": width}


def marker_style(style: Style, size: float = 4.5) -> dict[str, Any]:
    return {
        "color": style.colour,
        "marker": style.marker,
        "markersize": size * (1.3 if style.marker == "*" else 1),
        "markerfacecolor": "none",
        "markeredgewidth": 0.9,
        "linestyle": "none",
    }


def handle(style: Style) -> Line2D:
    """A legend's key for a line that has no markers."""
    return Line2D([], [], **line_style(style))


def key(line: Line2D) -> Line2D:
    """A legend's key that copies the line, so that the two cannot differ."""
    copy = Line2D([], [])
    copy.update_from(line)
    return copy


def colour_bar(figure: Figure, colours: Any, name: str, ticks: dict[float, str]) -> None:
    """One scale, beside all the panels."""
    bar = figure.colorbar(colours, ax=figure.axes, aspect=30)
    bar.set_label(name, size=9)
    bar.ax.tick_params(labelsize=SMALL)
    bar.set_ticks(list(ticks), labels=list(ticks.values()))


def sentences(notes: Sequence[str]) -> str:
    """Notes as running text. One that is already a sentence stays as it is, since it may start with a label."""
    return " ".join(note if note.endswith(".") else f"{note[:1].upper()}{note[1:]}." for note in notes if note)


def finish(
    figure: CaptionedFigure, legend: dict[str, Any], notes: Sequence[str], options: Options = USUAL
) -> CaptionedFigure:
    """Adds the legend above the panels, and sets the caption. The figure grows to hold them."""
    width, extra = figure.get_figwidth(), 0.0
    if legend:
        names = [textwrap.fill(name, min(45, int(width * 11))) for name in legend]
        most = max(1, int(width / (0.62 + 0.066 * max(len(line) for name in names for line in name.splitlines()))))
        rows = math.ceil(len(names) / most)
        box = figure.legend(
            list(legend.values()),
            ["x"] * len(names),
            loc="outside upper center",
            ncols=math.ceil(len(names) / rows),
            frameon=False,
            fontsize=SMALL,
            handlelength=3.4,
            columnspacing=1.2,
        )
        for text, name in zip(box.get_texts(), names, strict=True):  # Set afterwards, a leading _ stays too.
            text.set(text=name, parse_math=False)
        extra += 0.1 + 0.17 * rows * max(name.count("\n") + 1 for name in names)
    figure.caption = sentences(notes)
    if options.caption:
        lines = textwrap.wrap(figure.caption, int(width * 16.5))
        figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=7.5, color="#333333", parse_math=False)
        extra += 0.13 * len(lines)
    figure.set_figheight(figure.get_figheight() + extra)
    return figure


def check_format(path: Path) -> None:
    if path.suffix.lower().lstrip(".") not in FORMATS:
        raise InputError(f"cannot tell the format of {path}. End its name with .png, .svg or .pdf.")


@contextmanager
def _laid_out(figure: Figure, dpi: float) -> Iterator[None]:
    """Lays the figure out now. Left to itself, savefig would draw it twice, and measure labels that are empty."""
    engine, before = figure.get_layout_engine(), figure.get_dpi()
    for axis in (axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis) if not axis.get_label_text()):
        axis.set_label_coords(0.5, 0.5)
        axis.set_in_layout(axis.majorTicks[0].label1.get_visible() or axis.majorTicks[0].label2.get_visible())
    FigureCanvasAgg(figure)  # Text is then measured once, for the layout and for a PNG.
    figure.set_dpi(dpi)
    if engine:
        engine.execute(figure)
    figure.set_layout_engine(None)
    try:
        yield
    finally:
        figure.set_layout_engine(engine)
        figure.set_dpi(before)


def save(figure: Figure, path: Path) -> None:
    check_format(path)
    with replacing(path) as draft, warnings.catch_warnings(), matplotlib.rc_context(_SETTINGS):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        dpi = 300 if figure.get_figwidth() <= 7.5 else 170
        with _laid_out(figure, dpi):
            figure.savefig(draft, dpi=dpi, **_PNG if path.suffix.lower() == ".png" else {})
