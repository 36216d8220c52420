"""`ds.sweep`: the queries and figures, as methods of a Dataset."""

from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import TYPE_CHECKING, Any

import xarray as xr

from sweep.analysis import cells, differences, dominance, lengths, pivot, power, ratios, select, verdicts
from sweep.analysis.dimensions import with_only_labels
from sweep.spec.model import PLOTS

if TYPE_CHECKING:
    from sweep.views.figures.canvas import CaptionedFigure


class Plots:
    """`ds.sweep.plot.<kind>(...)` is short for `ds.sweep.plot("<kind>", ...)`."""

    def __init__(self, ds: xr.Dataset) -> None:
        self._ds = ds

    def __call__(
        self,
        kind: str,
        *,
        x: str | None = None,
        panels: str | Sequence[str] = (),
        measure: str | None = None,
        colour: str | None = None,
        width: float | str | None = None,
        caption: bool = False,
        share_y: bool = True,
        method: Any = None,
        n1: Any = None,
        n2: Any = None,
        ratio: Any = None,
        level: Any = None,
        population: Any = None,
        effect: Any = None,
        **coordinates: Any,
    ) -> "CaptionedFigure":
        """Draw a figure. What is neither selected nor shown is fixed at a usual value, and the caption says which.

        Parameters
        ----------
        kind : str
            Any measure that `table` takes, or one of domination, tradeoff, frontier, map, tails,
            conditional, nested-loop and zip. As a kind, `length` is the relative length, and `mean-length`
            is the plain one.
        x : str, optional
            The factor on the x axis: n1, n2, n (their sum), ratio, sd_ratio, share, effect, level,
            population, or a coordinate such as a crossed option. The default is usually the ratio.
        panels : str or list of str, optional
            Factors to split into panels by, besides the design. For nested-loop, the order of the loops.
        measure : str, optional
            What a nested-loop plot shows. The default is coverage, or the tail if the study has a test.
        colour : {"coverage", "dominance"}, optional
            What a map is coloured by.
        width : float or str, optional
            Inches, a length such as "85mm", or a journal's "single" or "double" column.
        caption : bool, default False
            Whether to draw the caption in the image.
        share_y : bool, default True
            Whether all panels have the same limits.
        method, n1, n2, ratio, level, population, effect, **coordinates : optional
            A selection, as for `sel`. Several levels, populations, ratios or effects get a panel each.

        Returns
        -------
        matplotlib.figure.Figure
            The figure. Its attribute `caption` holds the caption as text.

        Examples
        --------
        >>> import sweep
        >>> ds = sweep.evaluate(["hsu", "welch"], n1=[5, 10, 20], n2=20, ratio=4, effect=1)
        >>> figure = ds.sweep.plot.power(x="n1", width="single")
        >>> figure.axes[0].get_title(), figure.caption.partition(". ")[0]
        ('n₂ = 20', 'Power (the probability that the test rejects) against n₁')
        """
        from sweep.views import figures
        from sweep.views.figures.options import Options, read_width

        labels = {"ratio": ratio, "level": level, "population": population, "effect": effect}
        ds = select.sel(with_only_labels(self._ds), method=method, n1=n1, n2=n2, **labels, **coordinates)
        selected = tuple(dim for dim, label in labels.items() if label is not None and ds.sizes.get(dim, 1) > 1)
        by = tuple(name.strip() for name in (panels.split(",") if isinstance(panels, str) else panels))
        return figures.draw(kind, ds, Options(x, by, measure, colour, read_width(width), caption, share_y, selected))

    def __dir__(self) -> list[str]:
        return [kind.replace("-", "_") for kind in PLOTS]

    def __getattr__(self, kind: str) -> Callable[..., "CaptionedFigure"]:
        if kind not in dir(self):
            raise AttributeError(f"there is no plot {kind!r}. There are: {', '.join(dir(self))}.")
        plot = partial(self, kind)
        plot.__doc__ = self.__call__.__doc__
        return plot


def _with_labels(ds: xr.Dataset) -> xr.Dataset:
    """Plain xarray leaves coordinates such as `target` lazy, and would then read them at every comparison."""
    ds = with_only_labels(ds)
    lazy = {name: array.variable for name, array in ds.coords.items() if array.chunks}
    return ds.assign_coords({name: one.compute(scheduler="synchronous") for name, one in lazy.items()}) if lazy else ds


def _query(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function as a method, whose signature and help are the function's own without the dataset."""

    @wraps(function)
    def method(self: "SweepAccessor", *arguments: Any, **options: Any) -> Any:
        return function(_with_labels(self._ds), *arguments, **options)

    return method


class SweepAccessor:
    """Queries, tables and figures of a sweep's dataset. Queries are lazy if the dataset is."""

    def __init__(self, ds: xr.Dataset) -> None:
        self._ds = ds
        self.plot = Plots(ds)

    sel = _query(select.sel)
    designs = _query(cells.designs)
    share = property(_query(ratios.share))
    average = _query(ratios.average)
    relative_length = _query(lengths.relative_length)
    adjusted_power = _query(power.adjusted_power)
    summary = _query(verdicts.summary)
    dominance = _query(dominance.dominance)
    difference = _query(differences.difference)
    table = _query(pivot.table)
    format_table = _query(pivot.format_table)
