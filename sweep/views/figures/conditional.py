"""Coverage among the data sets that have one observed share, over the plane of observed and true shares."""

import numpy as np
import xarray as xr
from matplotlib.contour import ContourSet
from scipy import special

from sweep.analysis.measures import decimals
from sweep.analysis.slices import choose
from sweep.analysis.study import labels, study
from sweep.model.arrays import FloatArray
from sweep.model.definitions import Designs, Points, Rule
from sweep.model.errors import InputError, listing
from sweep.model.tolerances import rounding
from sweep.problems import DEFAULT
from sweep.problems.means.given_share import coverage_given_share, highest_coverage_given_share
from sweep.views.figures import canvas, captions
from sweep.views.figures.canvas import CaptionedFigure
from sweep.views.figures.options import USUAL, Options
from sweep.views.figures.panel import Panel
from sweep.views.styles import COVERAGE_COLOURS

_SHARES = (np.arange(400) + 0.5) / 400  # Where the highest coverage is found.
_GRID = np.sin(np.linspace(1e-3, np.pi / 2 - 1e-3, 121)) ** 2  # Of the contours, which crowd in the corners.
_ODDS = np.array([16, 6, 2.5, 1.4, 1, 0.7, 0.4, 0.2, 0.05])  # Of a miss, over the nominal odds, between the colours.


def _at(shares: FloatArray, design: Designs, level: float) -> Points:
    return Points(shares, 1 - shares, design.repeat(len(shares)), 1 - level)


def _draw(ax: Panel, rule: Rule, design: Designs, level: float, classes: FloatArray) -> tuple[ContourSet, FloatArray]:
    """Returns the contours, and the highest coverage at each observed share."""
    at, count = _at(_GRID, design, level), len(_GRID)
    rows = np.arange(count).repeat(count)
    coverage = coverage_given_share(at[rows], rule(at)[rows], np.tile(special.logit(_GRID), count))
    contours = ax.contourf(_GRID, _GRID, coverage.reshape(count, -1), classes, colors=COVERAGE_COLOURS, extend="both")
    for f in special.fdtri(design.nu1, design.nu2, [0.05, 0.95]):
        ax.line(_GRID, f * _GRID / (f * _GRID + 1 - _GRID), color="black", linewidth=0.7, linestyle="--")
    highest = highest_coverage_given_share(at := _at(_SHARES, design, level), rule(at))
    short = np.where(highest < level - rounding(level), _SHARES, np.nan)
    ax.plot(np.full(len(short), 1.025), short, color="black", linewidth=3.5, solid_capstyle="butt", clip_on=False)
    ax.set(xlim=(0, 1), ylim=(0, 1))
    return contours, highest


def conditional(ds: xr.Dataset, options: Options = USUAL) -> CaptionedFigure:
    """It is computed afresh, so it shows the built-in rules only: a query never runs a user's code."""
    about, chosen = study(ds), choose(ds, most_designs=1)
    methods = labels(chosen.ds, "method")
    definitions = {label: known.definition for label in methods if (known := about.built_in(label))}
    rules = {label: one for label, one in definitions.items() if isinstance(one, Rule) and not one.auxiliary}
    if about.problem is not DEFAULT or not rules:
        raise InputError("conditional coverage is drawn for built-in rules for two means, and there is none here.")
    (n1, n2), level = chosen.designs[0], chosen.ds["level"].item()
    misses = 1 / (1 + level / (1 - level) / _ODDS)
    classes = np.where(_ODDS == 1, level, [1 - float(f"{miss:.2g}") for miss in misses])
    figure, columns = canvas.panels(len(rules), height=2.8, options=options)
    lowest = {}
    for (ax,), (label, rule) in zip(columns, rules.items(), strict=True):
        contours, highest = _draw(ax, rule, Designs.one(n1, n2, about.future), level, classes)
        canvas.label(ax, "true share ξ", "observed share w", label)
        if highest.min() < level - rounding(level):
            lowest[label] = f"{label} {highest.min():.{decimals(level)}f}"
    canvas.colour_bar(figure, contours, "conditional coverage", {edge: f"{edge:.12g}" for edge in classes.tolist()})
    others = [label for label in methods if label not in rules]
    notes = [
        f"Coverage among the normal data sets that have one observed share, at n₁ = {n1:,} and n₂ = {n2:,}.",
        f"Red is below the level, {level:.10g}.",
        "At each true share, 90% of the data sets lie between the dashed lines.",
        "A bar beside a panel marks the observed shares at which the rule under-covers whatever the true share is. "
        f"The most that it covers at the worst of them: {listing([*lowest.values()])}."
        if lowest
        else "At no observed share does one of these rules under-cover whatever the true share is.",
        *captions.symbols(ds, "share"),
        "The observed share w is defined in the same way, from the sample variances.",
        *(note for note in chosen.notes if "population" not in note),
        f"1 of {chosen.available:,} designs is shown." * (chosen.available > 1),
        f"Left out, since only a built-in rule that applies to data can be drawn: {listing(others)}." * bool(others),
    ]
    return canvas.finish(figure, {}, notes, options)
