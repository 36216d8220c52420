"""Any measure, by any rows and columns. Nothing is ever averaged to fit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from sweep.analysis import lengths, measures, targets
from sweep.analysis.cells import cells, coordinates
from sweep.analysis.dimensions import on_plane
from sweep.analysis.study import DIMENSIONS
from sweep.analysis.verdicts import read_tolerance
from sweep.io.tabular import Table
from sweep.model import values
from sweep.model.errors import InputError, listing, unknown
from sweep.model.schema import DONE, STATUS
from sweep.model.tolerances import rounding

Factors = str | Sequence[str] | None
_MOST_PLACES = 5_000_000
_ABOVE, _BELOW = "*", "†"


@dataclass(frozen=True)
class _Layout:
    """A measure's cells, and the row and the column of each."""

    name: str
    cells: pd.DataFrame
    rows: pd.DataFrame  # The labels of each row.
    columns: pd.DataFrame
    places: tuple[np.ndarray, np.ndarray]

    def arranged(self, entries: Any, blank: Any) -> np.ndarray:
        table = np.full((len(self.rows), len(self.columns)), blank, np.asarray(entries).dtype)
        table[self.places] = entries
        return table


def _named(typed: Factors, known: Sequence[str]) -> list[str]:
    names = []
    for name in (part.strip() for part in (typed.split(",") if isinstance(typed, str) else typed or ())):
        if name and name not in (*known, "design") and (name := name.lower()) not in (*known, "design"):
            raise InputError(unknown("row or column", name, known))
        names += ["n1", "n2"] if name == "design" else [name] * bool(name)
    return names


def _distinct(frame: pd.DataFrame, factors: list[str]) -> tuple[pd.DataFrame, np.ndarray]:
    """The combinations of the factors that occur, in order, and the place of each cell's."""
    if not factors:
        return pd.DataFrame(index=[0]), np.zeros(len(frame), int)
    place = frame.groupby(factors, observed=True, dropna=False).ngroup().to_numpy()
    return frame[factors].iloc[np.unique(place, return_index=True)[1]].reset_index(drop=True), place


def _lay_out(ds: xr.Dataset, measure: str, rows: Factors, columns: Factors) -> _Layout:
    ds, name = on_plane(ds), measures.find_measure(measure)
    frame, described = cells(ds, name), coordinates(ds)
    axes = [dim for dim in DIMENSIONS if dim in frame]
    if "ratio" in frame:
        frame["sd_ratio"] = np.sqrt(frame["ratio"])
        described["sd_ratio"] = "ratio"
    down, across = (_named(typed, [*axes, *described]) for typed in (rows, columns))
    if len({*down, *across}) < len(down + across):
        raise InputError("a factor can be in the rows or in the columns only once.")

    def unplaced() -> list[str]:
        """The axes that still vary within one place of the table."""
        left: list[str] = []
        for axis in axes:
            placed = [*down, *across, *left]
            if axis not in placed and len(_distinct(frame, [*placed, axis])[0]) > len(_distinct(frame, placed)[0]):
                left.append(axis)
        return left

    if columns is None and "method" not in [described.get(factor, factor) for factor in down]:
        across = ["method"]
    if rows is None:
        placed = {described.get(factor, factor) for factor in across}
        down = [axis for axis in axes if axis not in placed and (axis in ("n1", "n2") or ds.sizes[axis] > 1)]
        down += unplaced()
    (left, row), (top, column) = _distinct(frame, down), _distinct(frame, across)
    if len(np.unique(row * len(top) + column)) < len(frame):
        raise InputError(
            f"these rows and columns leave out {listing(unplaced())}, so that several cells would share a place. "
            "Add that to the rows or the columns, or select one value of it."
        )
    if len(left) * len(top) > _MOST_PLACES:
        raise InputError(f"{len(left):,} rows by {len(top):,} columns are past the limit of {_MOST_PLACES:,} places.")
    return _Layout(name, frame, left, top, (row, column))


def _index(labels: pd.DataFrame, name: str) -> pd.Index:
    plain = pd.DataFrame({factor: column.tolist() for factor, column in labels.items()})
    return plain.set_index(list(plain)).index if len(plain.columns) else pd.Index([name])


def table(
    ds: xr.Dataset, measure: str = "coverage", rows: Factors = None, columns: Factors = None, *, se: bool = False
) -> pd.DataFrame:
    """Arrange one measure by any rows and columns.

    Parameters
    ----------
    measure : str, default "coverage"
        One of coverage, tail, tail_lower, tail_upper, lowest_coverage, length, length_median,
        relative_length, power, adjusted_power, failures and replicates.
    rows, columns : str or list of str, optional
        Axes, `sd_ratio`, or coordinates such as crossed options. By default the methods are the
        columns, and all else that varies is in the rows. Nothing is averaged, so it is an error to
        leave out an axis that varies.
    se : bool, default False
        Whether to add the standard errors. The columns then have a first level, "value" or "se".

    Returns
    -------
    pandas.DataFrame
        The numbers. Combinations that are not in the study are left out, and unfinished cells are NaN.
        `attrs["notes"]` holds what a reader must be told, such as that medians are compared.

    Examples
    --------
    >>> import sweep
    >>> ds = sweep.evaluate(["pooled", "welch"], n1=5, n2=15, ratio=[1, 4])
    >>> ds.sweep.table("tail", rows="ratio", columns="method").round(3).to_dict()
    {'pooled': {1.0: 0.05, 4.0: 0.158}, 'welch': {1.0: 0.054, 4.0: 0.056}}
    """
    layout = _lay_out(ds, measure, rows, columns)
    axes = _index(layout.rows, layout.name), _index(layout.columns, layout.name)
    parts = {
        key: pd.DataFrame(layout.arranged(layout.cells[key].astype(float), np.nan), *axes) for key in ("value", "se")
    }
    found = pd.concat(parts, axis=1) if se else parts["value"]
    found.attrs["notes"] = list(_notes(ds, layout, marked=False))
    return found


def format_label(label: Any, blank: str = "–") -> str:
    return blank if label != label or label == "" else f"{label:.12g}" if isinstance(label, float) else str(label)


def _notes(ds: xr.Dataset, layout: _Layout, marked: bool) -> Iterator[str]:
    frame, placed = layout.cells, [*layout.rows, *layout.columns]
    yield f"Each entry is {measures.meaning(ds, layout.name)}."
    fixed = [dim for dim in DIMENSIONS if dim in frame and dim not in placed and frame[dim].nunique() == 1]
    if fixed:
        yield "Throughout, " + ", ".join(f"{dim} = {format_label(frame[dim].iloc[0])}" for dim in fixed) + "."
    for flag, (mark, text) in measures.FLAGS.items():
        if flag in frame and frame[flag].any():
            methods = listing(frame["method"][frame[flag]].unique().tolist())
            yield f"{mark} Here {text}." if marked else f"For {methods}, in some cells or all, {text}."
    if others := [text for method, text in targets.legend_labels(ds).items() if text != method]:
        yield f"The target is not the mean for {listing(others)}."
    if layout.name == "relative_length" and lengths.lacks_reference(ds):
        yield lengths.NO_REFERENCE


def _marks(layout: _Layout, tolerance: float) -> np.ndarray:
    about, level = measures.MEASURES[layout.name], layout.cells["level"]
    if not about.nominal:
        rates = [name for name, other in measures.MEASURES.items() if other.nominal]
        raise InputError(f"a tolerance applies to {listing(rates)}, and not to {layout.name}.")
    rate, slack = about.error_rate(layout.cells["value"], level), tolerance + rounding(level) / (1 - level)
    return np.select([rate > 1 + slack, rate < 1 - slack], [_ABOVE, _BELOW], "")


def format_table(
    ds: xr.Dataset,
    measure: str = "coverage",
    rows: Factors = None,
    columns: Factors = None,
    *,
    form: str = "terminal",
    digits: int | None = None,
    se: bool | None = None,
    tolerance: float | None = None,
) -> str:
    """Write the same table as `table` gives, as text for a terminal, a spreadsheet or a paper.

    Parameters
    ----------
    measure, rows, columns
        As for `table`.
    form : {"terminal", "csv", "markdown", "latex"}, default "terminal"
        The LaTeX needs the booktabs package.
    digits : int, optional
        The number of decimals. The default is 4, or more if a level is above 0.999. In CSV it is all.
    se : bool, optional
        Whether to show standard errors: in brackets, or in CSV, as further columns. By default they
        are shown for simulated cells, except in CSV.
    tolerance : float, optional
        A fraction of α. An error rate that is further above its nominal value is marked *, and one
        further below is marked †. Bradley's (1978) criteria are 0.1 and 0.5.

    Returns
    -------
    str
        The table, followed by its notes except in CSV.

    Examples
    --------
    >>> import sweep
    >>> ds = sweep.evaluate(["pooled", "welch"], n1=5, n2=15, ratio=[0.25, 1, 4])
    >>> print(ds.sweep.format_table("tail", "ratio", form="csv", digits=3, tolerance=0.5))
    ratio,pooled,welch
    0.25,0.010†,0.049
    1,0.050,0.054
    4,0.158*,0.056
    """
    if form not in (forms := ("terminal", "csv", "markdown", "latex")):
        raise InputError(unknown("format", form, forms))
    plain, layout = form == "csv", _lay_out(ds, measure, rows, columns)
    frame, blank = layout.cells, "" if plain else "–"
    if digits is None and not plain:
        digits = 0 if layout.name in ("failures", "replicates") else 4
        if measures.MEASURES[layout.name].nominal:
            digits = measures.decimals(frame["level"].max())
    style = "" if digits is None else f".{values.whole(digits, 'digits', 0, 17)}f"

    def written(column: str) -> np.ndarray:
        return np.array([blank if math.isnan(x) else format(x, style) for x in frame[column].tolist()], object)

    texts, notes = written("value"), list(_notes(ds, layout, marked=True))
    marks = np.full(len(frame), "", object)
    if tolerance is not None:
        marks += _marks(layout, tolerance := read_tolerance(tolerance))
        notes.append(f"{_ABOVE} The error rate is over {1 + tolerance:g} times its nominal value.")
        notes.append(f"{_BELOW} It is under {1 - tolerance:g} times that value.")
    flags = [flag for flag in measures.FLAGS if flag in frame and frame[flag].any()]
    if not plain:
        if se is not False and (simulated := (frame["se"] > 0).to_numpy() & frame["value"].notna().to_numpy()).any():
            unit = 10.0 ** -int(style[1:-1])  # An error that rounds to 0 would look like none.
            errors = np.where(frame["se"] <= unit / 2, f"<{unit:{style}}", written("se"))
            marks = np.where(simulated, " (" + errors + ")", "") + marks
            notes.insert(1, "Standard errors are in brackets, and an entry without one is exact.")
        texts = np.where(frame["status"] == DONE, texts, np.array(STATUS, object)[frame["status"]])
        for flag in flags:
            marks += np.where(frame[flag], measures.FLAGS[flag][0], "")
        if form == "terminal":  # The digits stay in line.
            marks = np.strings.ljust(marks.astype(str), max(map(len, marks))).astype(object)
    titles = [", ".join(format_label(x) for x in row) for row in layout.columns.astype(object).to_numpy()]
    titles = titles if len(layout.columns.columns) else [layout.name]
    if len(layout.columns.columns) and list(layout.columns) != ["method"]:
        notes.insert(1, f"The columns are by {listing(list(layout.columns))}.")
    blocks = {"": texts + marks}
    if plain:  # A spreadsheet has no notes, so what they would say goes into columns.
        blocks |= {" se": written("se")} if se else {}
        blocks |= {" by_median": frame["by_median"].map(str).to_numpy(object)} if "by_median" in flags else {}
    body = np.hstack([layout.arranged(entries, blank) for entries in blocks.values()]).tolist()
    stubs = [[format_label(x, blank) for x in row] for row in layout.rows.astype(object).to_numpy()]
    header = [*layout.rows, *(title + suffix for suffix in blocks for title in titles)]
    words = [factor for factor in layout.rows if not pd.api.types.is_numeric_dtype(layout.rows[factor])]
    lines = [stub + entries for stub, entries in zip(stubs, body, strict=True)]
    return getattr(Table(header, lines, notes, [title for title in header if title not in words]), form)()
