"""Figures. Each kind takes a dataset and returns a matplotlib Figure, with no pyplot state."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import xarray as xr

from sweep.model import values
from sweep.model.errors import InputError, unknown
from sweep.views.figures import conditional, curves, frontier, maps, nested_loop, zipper
from sweep.views.figures.canvas import CaptionedFigure
from sweep.views.figures.options import USUAL, Options


@dataclass(frozen=True)
class Kind:
    function: Callable[[xr.Dataset, Options], CaptionedFigure]
    takes: tuple[str, ...] = ("x", "panels")  # Of the options that not every kind has.
    cost: int = 1  # Roughly, in figures of one measure.

    def __call__(self, ds: xr.Dataset, options: Options = USUAL) -> CaptionedFigure:
        return self.function(ds, options)


def _measures(*names: str) -> Kind:
    return Kind(partial(curves.against, names), cost=len(names))


KINDS = {
    "domination": Kind(curves.domination),
    "coverage": _measures("coverage"),
    "length": _measures("relative_length"),
    "tradeoff": _measures("coverage", "relative_length"),
    "frontier": Kind(frontier.frontier, ("panels",), cost=3),
    "conditional": Kind(conditional.conditional, (), cost=2),
    "map": Kind(maps.design_map, ("colour",)),
    "power": Kind(curves.power),
    "adjusted-power": _measures("adjusted_power"),
    "tails": Kind(curves.tails),
    "tail": _measures("tail"),
    "tail-lower": _measures("tail_lower"),
    "tail-upper": _measures("tail_upper"),
    "lowest-coverage": _measures("lowest_coverage"),
    "relative-length": _measures("relative_length"),
    "mean-length": _measures("length"),
    "length-median": _measures("length_median"),
    "failures": _measures("failures"),
    "replicates": _measures("replicates"),
    "nested-loop": Kind(nested_loop.nested_loop, ("measure", "panels")),
    "zip": Kind(zipper.zipper, ()),
}


def find_kind(typed: str) -> str:
    if (name := values.name(typed)) not in KINDS:
        raise InputError(unknown("plot", typed, KINDS))
    return name


def draw(kind: str, ds: xr.Dataset, options: Options = USUAL) -> CaptionedFigure:
    """A figure of a kind, as a user names it."""
    name = find_kind(kind)
    for option in ("x", "panels", "measure", "colour"):
        if getattr(options, option) and option not in KINDS[name].takes:
            others = [other for other, entry in KINDS.items() if option in entry.takes]
            raise InputError(f"the {name} plot takes no {option}." + f" That is for {others[0]}." * (len(others) == 1))
    return KINDS[name](ds, options)
