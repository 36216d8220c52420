"""The validity-first paper's Table 1, design by design or over all designs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from sweep.analysis import lengths, targets
from sweep.analysis.cells import asked_designs
from sweep.analysis.chunks import by_chunk
from sweep.analysis.dimensions import on_plane
from sweep.analysis.overall import CURVE, Overall, Row, curves, overall
from sweep.analysis.slices import in_table_order
from sweep.analysis.study import by_value, labels, normal_data, statuses, study
from sweep.io.tabular import Table, format_coverage, format_ratio
from sweep.model.schema import EXCLUDED

MOST_ROWS = 200
_GUARANTEES = {"proven": "proven", "checked": "checked numerically", "no": "none"}
_NUMERIC = ("n1", "n2", "level", "lowest coverage", "at ratio", "boundary length")


@dataclass(frozen=True)
class Options:
    tolerance: float = 0.0
    digits: int | None = None
    plain: bool = False  # One number a cell, as a spreadsheet needs.


_USUAL = Options()


@dataclass(frozen=True)
class _Boundary:
    """A relative length at the end of a curve."""

    value: float = np.nan
    ratio: float = np.nan
    remark: str = ""


def _boundaries(ds: xr.Dataset, rows: Sequence[Row]) -> dict[tuple[Any, ...], _Boundary]:
    """By the labels of each row's curve: its relative length at the least favourable end of its own ratios."""
    rows, problem, found = [row for row in rows if "n1" in row], study(ds).problem, {}
    if not rows:
        return {}
    part = ds.sel({side: sorted({row[side] for row in rows}) for side in ("n1", "n2")}).sortby("ratio")
    ratios = part["ratio"].to_numpy()
    for _, chunk in by_chunk(part, (*lengths.INPUTS, *targets.INPUTS, "coverage", "status")):
        compared = lengths.compared_lengths(chunk).assign(other=targets.differs_from_reference(chunk))
        compared["asked"] = statuses(chunk) != EXCLUDED
        dims = [dim for dim in CURVE if dim in chunk.dims]
        arrays = {name: one.transpose("design", *dims, "ratio").to_numpy() for name, one in compared.data_vars.items()}
        places = {dim: {label: k for k, label in enumerate(labels(chunk, dim))} for dim in dims}
        designs = {pair: k for k, pair in enumerate(zip(labels(chunk, "n1"), labels(chunk, "n2"), strict=True))}
        for row in (row for row in rows if (row["n1"], row["n2"]) in designs):
            curve = designs[row["n1"], row["n2"]], *(places[dim][row[dim]] for dim in dims)
            low, high = np.flatnonzero(arrays["asked"][curve])[[0, -1]]
            ends = problem.least_favourable(row["n1"], row["n2"])
            end = low if ends == [0] or (0 in ends and ratios[low] == 0 and ratios[high] < np.inf) else high
            value, remark = arrays["value"][curve][end], "median" if arrays["by_median"][curve][end] else ""
            if arrays["other"][curve][end] and not math.isnan(value):
                value, remark = np.nan, "other target"
            found[tuple(row[key] for key in CURVE)] = _Boundary(value, ratios[end], remark)
    return found


def _figures(row: Row, boundary: _Boundary, options: Options) -> dict[str, str]:
    coverage, se, ratio = (row.get(name, np.nan) for name in ("coverage", "coverage_se", "ratio"))
    if options.plain:
        style = "" if options.digits is None else f".{options.digits}f"
        numbers = {"lowest coverage": coverage, "se": se, "at ratio": ratio}
        numbers |= {"boundary length": boundary.value, "boundary ratio": boundary.ratio}
        texts = {
            title: "" if math.isnan(x) else format(x, ".12g" if "ratio" in title else style)
            for title, x in numbers.items()
        }
        return texts | {"boundary note": boundary.remark}
    length = boundary.remark or "–"
    if not math.isnan(boundary.value):
        length = f"{boundary.value:.{4 if options.digits is None else options.digits}f}"
        length += f" at {boundary.ratio:.4g}" * bool(0 < boundary.ratio < np.inf)
        length += f" ({boundary.remark})" * bool(boundary.remark)
    lowest = format_coverage(coverage, se, options.digits)
    return {"lowest coverage": lowest, "at ratio": format_ratio(ratio), "boundary length": length}


def _table(ds: xr.Dataset, rows: Sequence[Row], options: Options, *notes: str) -> Table:
    about, boundaries, blank, lines = study(ds), _boundaries(ds, rows), "" if options.plain else "–", []
    kinds = dict(zip(labels(ds, "method"), targets.kinds(ds).to_numpy().tolist(), strict=True))
    normal = bool(normal_data(ds).all())
    blank_row = {"method": labels(ds, "method")[0], "level": 0, "population": "", "verdict": ""}
    for row in [blank_row, *rows]:  # The first gives the header, even if there are no others.
        entry, boundary = about.entry(row["method"]), boundaries.get(tuple(map(row.get, CURVE)), _Boundary())
        scope = "all ratios" if row.get("all_ratios") else "grid"
        lines.append(
            {
                **{key: str(row.get(key, blank)) for key in ("method", "n1", "n2")},
                "level": f"{row['level']:.10g}",
                **({"population": row["population"]} if "population" in ds.dims else {}),
                **_figures(row, boundary, options),
                "verdict": row["verdict"],
                "guarantee": _GUARANTEES[entry.validity_with(about.methods.get(row["method"], {}))]
                if entry
                else "unknown",
                "lowest over": blank if math.isnan(row.get("coverage", np.nan)) else scope,
                **({} if normal else {"target": kinds[row["method"]]}),
            }
        )
    end = "the least favourable end" if about.problem.least_favourable(2, 2) else "the top"
    remarks = {boundary.remark for boundary in boundaries.values()}
    said = {
        f"Verdicts allow a tail of up to {1 + options.tolerance:g} times α.": options.tolerance,
        'A "valid" method holds its level at all ratios. Of one that "holds on grid", only the grid is known.': any(
            "holds on grid" in row["verdict"] for row in rows
        ),
        f"Boundary length is relative to {about.problem.reference}, at {end} of the grid's ratios.": True,
        "Medians are compared where a mean length is infinite or cannot be estimated.": "median" in remarks,
        f"A method with another target than {about.problem.reference}'s is not compared.": "other target" in remarks,
        lengths.NO_REFERENCE: lengths.lacks_reference(ds),
        "The guarantee is what is known of the method in general, on normal data.": True,
    }
    notes += tuple(text for text, holds in said.items() if holds)
    return Table(list(lines[0]), [list(line.values()) for line in lines[1:]], notes, _NUMERIC)


def by_design(
    ds: xr.Dataset,
    looks: int | None = None,
    designs: list[tuple[int, int]] | None = None,
    options: Options = _USUAL,
) -> Table:
    """A row for each design, level, population and method."""
    ds = on_plane(ds)
    order = {method: rank for rank, method in enumerate(in_table_order(ds))}
    rows = [
        row | ({"verdict": f"incomplete: {row['missing']:,} missing"} if row["missing"] else {})
        for frame in curves(ds, looks, options.tolerance)
        for row in frame.to_dict("records")
        if designs is None or (row["n1"], row["n2"]) in designs
    ]
    rows.sort(key=lambda r: (by_value(r["population"]), r["level"], r["n1"], r["n2"], order[r["method"]]))
    return _table(ds, rows, options)


def by_method(ds: xr.Dataset, found: list[Overall] | None = None, options: Options = _USUAL) -> Table:
    """A row for each level, population and method, at the design where its coverage is lowest."""
    rows = []
    for one in overall(ds, options.tolerance) if found is None else found:
        verdict = ", ".join(f"{name} in {count:,}" for name, count in sorted(one.verdicts.items()))
        if len(one.verdicts) == 1:
            verdict = one.verdict + (f" in all {one.designs:,}" if one.designs > 1 else "")
        # The lowest of the finished designs would flatter an unfinished method.
        lowest = one.lowest if one.lowest and "incomplete" not in one.verdicts else vars(one)
        rows.append({**lowest, "verdict": verdict, "all_ratios": one.all_ratios})
    note = "Each row is the design where the method's coverage is lowest. Verdicts count designs."
    return _table(on_plane(ds), rows, options, note)


def row_count(ds: xr.Dataset) -> int:
    """At least the number of rows that `by_design` gives."""
    ds = on_plane(ds)
    return len(asked_designs(ds)) * ds.sizes["method"] * ds.sizes["level"] * ds.sizes.get("population", 1)
