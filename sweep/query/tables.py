"""Summaries as rows: the validity-first paper's Table 1, design by design or over all designs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from sweep.query.lengths import reference_length
from sweep.query.slices import in_table_order
from sweep.query.study import study, with_dimensions
from sweep.query.verdicts import summary
from sweep.tabular import Table, format_coverage, format_ratio

MOST_ROWS = 200
_KNOWN = {"proven": "proven", "checked": "checked numerically", "no": "none"}


@dataclass(frozen=True)
class Overall:
    """One method at one level and population, over all designs."""

    method: str
    level: float
    population: str | None
    verdicts: dict[str, int]  # Designs by verdict, without the excluded.
    lowest: dict[str, Any] | None  # The summary of the design with the lowest coverage.

    @property
    def designs(self) -> int:
        return sum(self.verdicts.values())

    @property
    def verdict(self) -> str:
        return next(name for name in ("invalid", "incomplete", "undecided", "valid") if name in self.verdicts)


def _planes(ds: xr.Dataset, looks: int | None) -> Iterator[tuple[str, float, str | None, dict[str, np.ndarray]]]:
    """Summaries on (n1, n2). They are computed one method at a time, to bound the memory."""
    populations = ds["population"].to_numpy().tolist() if "population" in ds.dims else [None]
    for method in in_table_order(ds):
        whole = summary(ds.sel({"method": method}), looks or ds["coverage"].size).compute()
        arrays = {str(name): array.to_numpy().reshape(*array.shape[:3], -1) for name, array in whole.data_vars.items()}
        for p, population in enumerate(populations):
            for k, level in enumerate(ds["level"].to_numpy().tolist()):
                yield method, level, population, {name: array[:, :, k, p] for name, array in arrays.items()}


def _row(ds: xr.Dataset, plane: dict[str, np.ndarray], i: Any, j: Any) -> dict[str, Any]:
    return {"n1": int(ds.indexes["n1"][i]), "n2": int(ds.indexes["n2"][j])} | {
        name: array[i, j] for name, array in plane.items()
    }


def overall(ds: xr.Dataset) -> list[Overall]:
    ds = with_dimensions(ds)
    rows: list[Any] = []
    for method, level, population, plane in _planes(ds, None):
        counts = {
            name: int((plane["verdict"] == name).sum()) for name in ("valid", "invalid", "undecided", "incomplete")
        }
        known = not np.isnan(plane["coverage"]).all()
        lowest = (
            _row(ds, plane, *np.unravel_index(np.nanargmin(plane["coverage"]), plane["coverage"].shape))
            if known
            else None
        )
        if any(counts.values()):
            rows.append(Overall(method, level, population, {name: n for name, n in counts.items() if n}, lowest))
    return sorted(rows, key=lambda row: (row.population or "", row.level))


class _Boundary:
    """Lengths over the reference method's at each design's least favourable ratio on the grid."""

    def __init__(self, ds: xr.Dataset) -> None:
        self.problem, ratios = study(ds).problem, ds["ratio"].to_numpy()
        self.ends = (
            ds[["length"]].isel(ratio=sorted({int(ratios.argmin()), int(ratios.argmax())})).assign_attrs(ds.attrs)
        )
        self.known: dict[tuple[int, int], xr.DataArray] = {}

    def __call__(self, row: dict[str, Any], method: str, level: float, population: str | None) -> str:
        design = row["n1"], row["n2"]
        if design not in self.known:
            ends = self.ends.sel(n1=[design[0]], n2=[design[1]]).compute()
            end = next(iter(self.problem.least_favourable(*design)), np.inf)
            ratio = float(ends["ratio"].max() if end else ends["ratio"].min())
            self.known[design] = (ends["length"] / reference_length(ends)).sel(ratio=ratio)
        cell = self.known[design].sel(
            {"method": method, "level": level} | ({"population": population} if population else {})
        )
        value, ratio = cell.item(), cell["ratio"].item()
        return "–" if math.isnan(value) else f"{value:.4f}" + (f" at {ratio:.4g}" if 0 < ratio < np.inf else "")


def _table(
    ds: xr.Dataset, rows: list[tuple[str, float, str | None, dict[str, Any] | None, str]], notes: list[str]
) -> Table:
    about, boundary = study(ds), _Boundary(ds)
    header = [
        "method",
        "n1",
        "n2",
        "level",
        "population",
        "lowest coverage",
        "at ratio",
        "boundary length",
        "verdict",
        "guarantee",
    ]
    lines = []
    for method, level, population, row, verdict in rows:
        entry = about.entry(method)
        guarantee = _KNOWN[entry.validity] if entry else "unknown"
        sizes, figures = ["–"] * 2, ["–"] * 3
        if row:
            sizes = [str(row["n1"]), str(row["n2"])]
            figures = [
                format_coverage(row["coverage"], row["coverage_se"]),
                format_ratio(row["ratio"]),
                boundary(row, method, level, population),
            ]
        lines.append([method, *sizes, f"{level:.10g}", population or "", *figures, verdict, guarantee])
    searched = [bool(row["all_ratios"]) for *_, row, _ in rows if row]
    scope = (
        "all ratios"
        if all(searched)
        else "all ratios for exact methods, and the grid's for simulated ones"
        if any(searched)
        else "the grid's ratios"
    )
    end = "the least favourable end" if about.problem.least_favourable(2, 2) else "the top"
    notes = [
        *notes,
        f"Lowest coverage and verdict are over {scope}.",
        f"Boundary length is relative to {about.problem.reference}, at {end} of the grid's ratios.",
        "The guarantee is what is known of the method in general, on normal data.",
    ]
    table = Table(header, lines, notes, numeric=("n1", "n2", "level", "lowest coverage", "at ratio", "boundary length"))
    return table if "population" in ds.dims else table.without("population")


def by_design(ds: xr.Dataset, looks: int | None = None, designs: list[tuple[int, int]] | None = None) -> Table:
    """A row for each design, level, population and method."""
    ds = with_dimensions(ds)
    rows: list[Any] = []
    for method, level, population, plane in _planes(ds, looks):
        for i, j in np.argwhere(plane["verdict"] != "excluded"):
            row = _row(ds, plane, i, j)
            if designs is None or (row["n1"], row["n2"]) in designs:
                verdict = f"incomplete: {row['missing']:,} missing" if row["missing"] else row["verdict"]
                rows.append((method, level, population, row, verdict))
    rows.sort(key=lambda row: (row[2] or "", row[1], row[3]["n1"], row[3]["n2"]))
    return _table(ds, rows, [])


def by_method(ds: xr.Dataset, rows: list[Overall] | None = None) -> Table:
    """A row for each level, population and method, at the design where its coverage is lowest."""
    ds = with_dimensions(ds)
    rows = overall(ds) if rows is None else rows

    def verdict(row: Overall) -> str:
        counts = ", ".join(f"{name} in {count:,}" for name, count in row.verdicts.items())
        return (
            counts if len(row.verdicts) > 1 else row.verdict + (f" in all {row.designs:,}" if row.designs > 1 else "")
        )

    note = "Each row is the design where the method's coverage is lowest. Verdicts count designs."
    return _table(ds, [(row.method, row.level, row.population, row.lowest, verdict(row)) for row in rows], [note])


def row_count(ds: xr.Dataset) -> int:
    """At least the number of rows that `by_design` gives."""
    ds = with_dimensions(ds)
    plane = ds.sizes["n1"] * ds.sizes["n2"]
    designs = min(plane, len(study(ds).spec.get("designs", ())) or plane)
    return designs * ds.sizes["method"] * ds.sizes["level"] * ds.sizes.get("population", 1)
