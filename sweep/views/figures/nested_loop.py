"""The nested-loop plot of Rücker and Schwarzer: every scenario of a study along one axis."""

import textwrap

import numpy as np
import pandas as pd
import xarray as xr

from sweep.analysis import measures, targets
from sweep.analysis.cells import cells
from sweep.analysis.dimensions import on_plane
from sweep.analysis.slices import choose, spaced
from sweep.model.errors import InputError, listing, unknown
from sweep.views.figures import canvas, captions, curves, lines, scales
from sweep.views.figures.canvas import CaptionedFigure
from sweep.views.figures.options import USUAL, Options
from sweep.views.figures.panel import Layout, Panel
from sweep.views.styles import styles

_LOOPS = ("level", "population", "design", "effect", "ratio")  # From the outermost.
_MOST_SCENARIOS = 600
_MOST_CUT = 12  # Each step that runs off the scale draws two lines across all the others.


def _scenarios(ds: xr.Dataset, name: str, options: Options) -> tuple[xr.Dataset, pd.DataFrame, list[str]]:
    """The cells of as many scenarios as can be read, and notes on the rest."""
    ds = on_plane(ds)
    inner = ds.sizes.get("population", 1) * (ds.sizes.get("effect", 1) if "power" in name else 1)
    ratios = 1 if name == "lowest_coverage" else ds.sizes["ratio"]
    designs = max(1, _MOST_SCENARIOS // (inner * min(ratios, 15)))
    chosen = choose(ds, whole={"population", *options.selected, *options.panels} - {"method"}, most_designs=designs)
    shown = pd.DataFrame(chosen.designs, columns=["n1", "n2"])
    part, notes = chosen.shown, chosen.notes
    if len(shown) < chosen.available:
        notes.append(f"{len(shown):,} of {chosen.available:,} designs are shown")
    if ratios > (room := max(15, _MOST_SCENARIOS // (inner * len(shown)))):
        part = part.isel(ratio=spaced(ratios, room))
        notes.append(f"{room} of {ratios:,} ratios are shown")
    titles = [f"({n1}, {n2})" for n1, n2 in chosen.designs]
    frame = cells(part, name).merge(shown.assign(design=pd.Categorical(titles, titles)))
    return part, frame.assign(line=frame["method"].astype(str)), notes


def _draw_loops(ax: Panel, keys: pd.DataFrame) -> None:
    """A staircase for each factor, under a line that lists its values."""
    for row, (factor, column) in enumerate(keys.items()):
        steps, distinct = pd.factorize(column, sort=True)
        ax.stairs(0.45 * steps / max(steps.max(), 1) - row, baseline=None, color=canvas.GUIDE, linewidth=0.8)
        values = [float(f"{value:.3g}") if isinstance(value, float) else value for value in distinct.tolist()]
        text = f"{'(n₁, n₂)' if factor == 'design' else factor}: {listing(values, 9)}"
        text = textwrap.shorten(text, int(ax.width * 15), placeholder=" ...")
        ax.text(0, 0.52 - row, text, size=7.5, va="bottom", parse_math=False)
    ax.set_ylim(0.9 - len(keys.columns), 1)
    ax.set_axis_off()


def nested_loop(ds: xr.Dataset, options: Options = USUAL) -> CaptionedFigure:
    has_test = (targets.kinds(ds) == "none").any()
    name = measures.find_measure(options.measure or ("tail" if has_test else "coverage"))
    part, frame, notes = _scenarios(ds, name, options)
    curves.require_values(part, name, frame)
    known = [factor for factor in _LOOPS if factor in frame]
    if wrong := [factor for factor in options.panels if factor not in known]:
        raise InputError(unknown("loop", wrong[0], known))
    loops = [factor for factor in dict.fromkeys([*options.panels, *known]) if frame[factor].nunique() > 1] or ["design"]
    frame["scenario"] = frame.groupby(loops, observed=True).ngroup()
    scenarios = frame.drop_duplicates("scenario").sort_values("scenario")
    count = len(scenarios)
    width = options.width or float(np.clip(count / 20, 10, 16))
    heights = [min(max(3.4, 0.3 * width), 0.55 * width), 0.42 * len(loops)]
    figure = CaptionedFigure(figsize=(width, sum(heights) + 0.3), layout=Layout())
    grid = figure.add_gridspec(2, height_ratios=heights)
    below = canvas.add_panel(figure, grid[1], ax := canvas.add_panel(figure, grid[0]))
    ax.tick_params(bottom=False, labelbottom=False)
    ax.locator_params("y", nbins=8)
    values, (low, high) = frame["value"][np.isfinite(frame["value"])], lines.y_limits(name, [frame])
    if (~values.between(low, high)).sum() > _MOST_CUT:
        low, high = scales.limits([(min(low, values.min()), max(high, values.max()))], None)
    ax.set(xlim=(0, count), ylim=(low, high))
    own, titled, legend, placed = styles(part), captions.legend_names(part, [frame]), {}, []
    series = [item for item in curves.by_line(part, frame) if item[2]["value"].notna().any()]
    for rank, (line, method, own_cells) in enumerate(series):
        y = own_cells.set_index("scenario")["value"].reindex(range(count)).to_numpy()
        # Each scenario is a step of three points, the middle one for a marker.
        x, step = (np.arange(count)[:, None] + [0, 0.5, 1]).ravel(), max(1, count // 10)
        look = canvas.marker_style(own[method], 4) | canvas.line_style(own[method], 1.0)
        if count > 10 * width:  # Dashes would be longer than the steps.
            look |= {"linestyle": "-", "linewidth": 0.7}
        marked = (1 + 3 * (rank * step // len(series)), 3 * step)
        (drawn,) = ax.plot(x, np.where(np.isinf(y), np.nan, y).repeat(3), label=line, markevery=marked, **look)
        legend[titled[line]] = canvas.key(drawn)
        placed.append((x[1::3], y, own[method]))
    if (about := measures.MEASURES[name]).nominal and "level" not in loops:
        scales.shade_beyond(ax, about.nominal(frame["level"].iloc[0]), above=not about.too_low_is_bad)
    elif about.nominal:
        ax.stairs(about.nominal(scenarios["level"]), baseline=None, color=canvas.GUIDE, linewidth=0.7)
    for edge in np.flatnonzero(np.diff(pd.factorize(scenarios[loops[0]])[0])) + 1 if len(loops) > 1 else ():
        ax.axvline(float(edge), color="#BBBBBB", linewidth=0.5, zorder=0)
    lines.mark_off_scale(ax, placed)
    canvas.label(ax, y=measures.title(ds, name))
    _draw_loops(below, scenarios[loops])
    error = frame["se"][np.isfinite(frame["se"])].max()
    text = [
        f"{captions.shows(ds, name)} in {count:,} {'scenario' if count == 1 else 'scenarios'}, one step each",
        "The staircases below give the scenario: each climbs through the values that are listed above it.",
        *captions.symbols(ds, *loops),
        *notes,
        f"The largest standard error is {error:.2g}." * bool(error > 0),
        *captions.remarks(part, {name: frame.assign(se=0)}),
    ]
    return canvas.finish(figure, legend, text, options)
