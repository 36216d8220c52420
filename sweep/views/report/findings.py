"""What a dataset shows, in sentences. A method with unfinished cells is never ranked."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from sweep.analysis import dominance, targets
from sweep.analysis.cells import cells, coordinates
from sweep.analysis.chunks import by_chunk
from sweep.analysis.overall import Overall
from sweep.analysis.slices import choose, usual_effect
from sweep.analysis.study import labels, normal_data, study
from sweep.io.tabular import format_coverage, format_ratio
from sweep.model.errors import InputError, listing

_MOST_GROUPS = 40
_MOST_CELLS = 2000  # Of a method, for the findings that go through single cells.
_LIBERAL = 0.5  # Bradley's liberal criterion.
_SAME_POWER = 0.005, 0.02  # Where the adjustment for size is exact, and where it is approximate.


def findings(ds: xr.Dataset, rows: Sequence[Overall], level: float) -> dict[str, list[str]]:
    """Sentences under a heading for each level and population. The main `level` comes first, in more detail."""
    groups: dict[tuple[float, str], list[Overall]] = {}
    for row in sorted(rows, key=lambda row: (row.level != level, not study(ds).is_normal(row.population))):
        groups.setdefault((row.level, row.population), []).append(row)
    out, tests = {}, ds["method"].to_numpy()[targets.kinds(ds).to_numpy() == "none"].tolist()
    ds = ds.drop_vars(set(coordinates(ds)) - {"target"})  # Each of them would slow every step below.
    for (nominal, population), group in list(groups.items())[:_MOST_GROUPS]:
        finished = [row for row in group if "incomplete" not in row.verdicts]
        sentences = list(_validity(finished, tests))
        if finished and nominal == level:
            part = ds.sel({"method": [row.method for row in finished], "level": [level]})
            sentences += _in_detail(part.sel(population=[population]) if population else part, ds["coverage"].size)
        if unfinished := [row.method for row in group if row not in finished]:
            sentences.append(f"Not judged or ranked, for lack of some cells: {listing(unfinished, 40)}.")
        out[f"Level {nominal:.10g}" + (f", {population} data" if population else "")] = sentences
    if len(groups) > _MOST_GROUPS:
        out[f"{len(groups) - _MOST_GROUPS:,} other levels and populations"] = ["Table 1 has them all."]
    return out


def _among(count: int, total: int, thing: str = "design") -> str:
    if total == 1:
        return f"the one {thing}"
    if count == total == 2:
        return f"both {thing}s"
    return f"all {total:,} {thing}s" if count == total else f"{count:,} of {total:,} {thing}s"


def _where(cell: pd.Series | dict) -> str:
    return f"n₁ = {cell['n1']}, n₂ = {cell['n2']}, ratio {format_ratio(cell['ratio'])}"


def _validity(rows: Sequence[Overall], tests: Sequence[str]) -> Iterator[str]:
    for verdict, scope in (("valid", "every ratio from 0 to infinity"), ("holds on grid", "every ratio of the grid")):
        if methods := [row.method for row in rows if row.verdict == verdict]:
            yield f"The level is held at {scope}, in every design, by {listing(methods, 40)}."
    for row, at in sorted(((row, row.lowest) for row in rows if row.lowest), key=lambda pair: pair[1]["coverage"]):
        is_test = row.method in tests  # It has no interval, so its reader thinks of rejections.
        figure = format_coverage(1 - at["coverage"] if is_test else at["coverage"], at["coverage_se"])
        extreme = "highest rejection rate" if is_test else "lowest coverage"
        if row.verdict == "invalid":
            fault = "rejects too often with no effect" if is_test else "under-covers"
            # Another design, of which only the grid is known, could be worse than one that was searched.
            scope = "" if row.all_ratios else ", so far as is known," if at["all_ratios"] else " on the grid"
            yield (
                f"{row.method} {fault} in {_among(row.verdicts['invalid'], row.designs)}. "
                f"Its {extreme}{scope} is {figure} at {_where(at)}."
            )
        elif row.verdict == "undecided":
            yield (
                f"In {_among(row.verdicts['undecided'], row.designs)}, simulation cannot tell whether "
                f"{row.method} holds the level. "
                f"Its {extreme} is estimated as {figure} at {_where(at)}."
            )


def _in_detail(ds: xr.Dataset, looks: int) -> Iterator[str]:
    """On one level and population, for finished methods."""
    if not normal_data(ds).all() or "power" in ds:
        chosen = choose(ds, whole=["method"], most_designs=max(1, min(100, _MOST_CELLS // ds.sizes["ratio"])))
        designs = pd.DataFrame(chosen.designs, columns=["n1", "n2"])
        part = chosen.shown
        if len(designs) < chosen.available:
            yield f"The findings on tails and power are for {len(designs)} of the {chosen.available:,} designs."
        tail = cells(part, "tail").merge(designs)
        if not normal_data(ds).all():
            yield from _tails(part, designs, tail)
        if "power" in ds:
            yield from _power(part.sel(effect=[usual_effect(ds)]), designs, tail)
    if "worst_size" in ds:
        yield from _sizes(ds)
    if ds.sizes["method"] > 1:
        yield from _dominance(ds, looks)


def _tails(ds: xr.Dataset, designs: pd.DataFrame, tail: pd.DataFrame) -> Iterator[str]:
    lower, upper = (cells(ds, name).merge(designs) for name in ("tail_lower", "tail_upper"))
    alpha = 1 - ds["level"].item()
    inside = (abs(tail["value"] / alpha - 1) <= _LIBERAL).groupby(tail["method"], observed=True).all()
    yield (
        f"The estimated tail stays from {(1 - _LIBERAL) * alpha:.4g} to {(1 + _LIBERAL) * alpha:.4g} in every cell, "
        f"which is Bradley's liberal criterion, for {listing(inside.index[inside].tolist(), 40) or 'no method'}."
    )
    gap = abs(lower["value"] - upper["value"])
    gap = gap[(gap > alpha / 2) & (gap > 4 * np.hypot(lower["se"], upper["se"]))]
    if len(gap):
        at, methods = gap.idxmax(), tail["method"][gap.index].unique().tolist()
        sides = (
            "it finds the first group higher with probability {:.3f}, and lower with {:.3f}"
            if targets.kinds(ds).sel({"method": tail["method"][at]}) == "none"
            else "the true value lies below the interval with probability {:.3f}, and above it with {:.3f}"
        ).format(lower["value"][at], upper["value"][at])
        yield (
            f"The misses of {listing(methods, 40)} fall unequally on the two sides. "
            f"The most lopsided is {tail['method'][at]} at {_where(tail.loc[at])}, where {sides}."
        )


def _power(ds: xr.Dataset, designs: pd.DataFrame, tail: pd.DataFrame) -> Iterator[str]:
    power, named = cells(ds, "power").merge(designs), targets.legend_labels(ds)
    if waiting := power["method"][power["value"].isna()].unique().tolist():
        yield f"The power of {listing(waiting, 40)} is not reported, for lack of some cells."
    if (power := power[~power["method"].isin(waiting)]).empty:
        return
    spans = [
        " to ".join(dict.fromkeys(f"{end:.2f}" for end in (own.min(), own.max()))) + f" for {named[method]}"
        for method, own in power.groupby("method", observed=True)["value"]
    ]
    yield f"At effect {ds['effect'].item():g}, power is {'; '.join(spans)}."
    if false := power["method"][power["false_null"]].unique().tolist():
        yield f"The power of {listing(false)} is not ranked, since its own target is not 0 at effect 0."
    try:
        adjusted = cells(ds, "adjusted_power").merge(designs)
    except InputError:  # The study has no size to adjust for.
        return
    adjusted = adjusted[~adjusted["method"].isin(false + waiting) & adjusted["value"].notna()]
    if adjusted["method"].nunique() < 2:
        return
    place = ["n1", "n2", "ratio"]
    usable = tail[tail["value"] <= (ceiling := (1 + _LIBERAL) * (1 - ds["level"].item()))][["method", *place]]
    ranked, total, approximate = (
        adjusted.merge(usable),
        len(adjusted[place].drop_duplicates()),
        adjusted["approximate"].any(),
    )
    behind, tie = ranked.groupby(place)["value"].transform("max") - ranked["value"], _SAME_POWER[int(approximate)]
    best = ranked["method"][behind <= np.maximum(tie, 2 * ranked["se"])].value_counts()
    if ranking := "; ".join(f"{method} in {_among(count, total, 'cell')}" for method, count in best.items() if count):
        yield (
            f"With power {'approximately ' * bool(approximate)}adjusted for size, the most powerful method is "
            f"{ranking}. A method within {tie} or two standard errors of the best shares the lead, "
            f"and one whose tail exceeds {ceiling:.4g} in a cell does not compete there."
        )


def _sizes(ds: xr.Dataset) -> Iterator[str]:
    largest = ds["worst_size"].max([dim for dim in ds["worst_size"].dims if dim != "method"]).to_series().dropna()
    if len(largest):
        sizes = "; ".join(f"{size:.4g} for {method}" for method, size in largest.items())
        yield f"On a margin, the largest chance of a false claim, over all ratios and designs, is {sizes}."


def _dominance(ds: xr.Dataset, looks: int) -> Iterator[str]:
    methods, words = labels(ds, "method"), ("yes", "holds on grid", "excluded")
    counts, total, by_median = np.zeros((3, len(methods), len(methods)), int), 0, False
    for _, chunk in by_chunk(ds, dominance.INPUTS):
        found = dominance.dominance(chunk, looks).compute()
        verdicts = found["verdict"].to_numpy().reshape(len(methods), len(methods), -1)
        counts, total = counts + [(verdicts == word).sum(axis=2) for word in words], total + verdicts.shape[2]
        by_median |= bool((found["by_median"] & found["verdict"].isin(words[:2])).any())
    for wins, claim in zip(counts, ("dominates", "beats, at the grid's ratios,"), strict=False):
        for m, method in enumerate(methods):
            beaten = [f"{methods[k]} in {_among(wins[m, k], total - counts[2, m, k])}" for k in np.flatnonzero(wins[m])]
            if beaten:
                yield f"{method} {claim} {'; '.join(beaten)}."
    if by_median:
        yield "Where a mean length is infinite or cannot be estimated, that compares median lengths."
    if not counts[:2].any():
        yield "No method is shown to dominate another."
