"""Splits a readable part of a dataset into panels, with a line for each method along one factor."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from sweep.analysis import measures
from sweep.analysis.cells import asked_designs, cells, coordinates
from sweep.analysis.dimensions import on_plane
from sweep.analysis.slices import MOST_DESIGNS, choose, in_table_order, of_several, usual_effect, usual_ratio
from sweep.analysis.study import labels, study
from sweep.model.errors import InputError, listing, unknown

MOST_PANELS = 48
SIZES = ("n1", "n2", "n")
_USUAL_PANELS = 12
_MOMENTS = ("skewness", "kurtosis")


def _same_allocation(pairs: np.ndarray) -> dict[str, np.ndarray]:
    """Series of designs with n2 = ceil(t·n1), as a spec's `times` makes them, by t."""
    found: dict[Fraction, np.ndarray] = {}
    left = np.ones(len(pairs), bool)
    while left.any() and len(found) < 200:
        n1, n2 = pairs[left][pairs[left, 0].argmax()].tolist()
        candidates = (Fraction(n2, n1).limit_denominator(most) for most in (1, 2, 3, 4, 5, 10, 20, 100, n1))
        times = next(t for t in candidates if math.ceil(t * n1) == n2)
        members = -(-pairs[:, 0] * times.numerator // times.denominator) == pairs[:, 1]
        found[times], left = pairs[members], left & ~members
    return {f"n₂/n₁ = {float(times):.4g}": found[times] for times in sorted(found)}


def series(pairs: np.ndarray, x: str, by: Sequence[str] = ()) -> dict[str, np.ndarray]:
    """The designs that belong on one line against a size: those with one allocation, or with one other size."""
    side, symbol = (0, "n₁") if x == "n2" or (x == "n" and "n1" in by) else (1, "n₂")
    fixed = {f"{symbol} = {size:,}": pairs[pairs[:, side] == size] for size in np.unique(pairs[:, side]).tolist()}
    if {"n1", "n2"} & set(by):
        return fixed
    alike = _same_allocation(pairs)
    return alike if "allocation" in by or len(alike) < len(fixed) else fixed


def size_axis(ds: xr.Dataset, least: int = 3) -> str | None:
    """The sample size along which the study has a series of so many designs, if it has one."""
    pairs = asked_designs(ds)
    return next((x for x in ("n1", "n2") if max(map(len, series(pairs, x).values()), default=0) >= least), None)


def usual_x(ds: xr.Dataset, with_effect: bool = False) -> str:
    """The ratio, unless the study is plainly about something else."""
    if with_effect and ds.sizes.get("effect", 0) > ds.sizes["ratio"]:
        return "effect"
    return (ds.sizes["ratio"] == 1 and size_axis(ds)) or "ratio"


def _families(given: dict[str, dict[str, Any]], names: Sequence[str], option: str) -> dict[str, str]:
    """For each method or population, a name that it shares with those that differ from it only in the option."""

    def settings(item: dict[str, Any], prefix: str = "") -> dict[str, Any]:
        flat: dict[str, Any] = {}
        for key, value in item.items():
            if key in ("label", "fingerprint", "file_fingerprints"):
                continue
            if isinstance(value, dict):
                flat |= settings(value, f"{prefix}{key} ")
            elif option != key and not option.endswith(f"_{key}"):
                flat[prefix + key] = value
        return flat

    rest = {name: settings(given.get(name, {"use": name})) for name in names}
    kinds = {name: "/".join(str(v) for k, v in rest[name].items() if k.endswith(("use", "python"))) for name in names}
    found = {}
    for name, own in rest.items():
        kin = [other for key, other in rest.items() if kinds[key] == kinds[name]]
        varied = [
            f"{key} = {listing([value])}" for key, value in own.items() if any(other.get(key) != value for other in kin)
        ]
        found[name] = name if kin.count(own) == 1 else ", ".join([kinds[name].rpartition(":")[2], *varied])
    return found


@dataclass(frozen=True)
class Facets:
    ds: xr.Dataset  # The part that is shown.
    measure: str  # The first that is shown, whose cells decide which panels there are.
    x: str
    by: list[str]  # The factors that differ from panel to panel.
    designs: pd.DataFrame  # n1, n2, and the `design`: the title that they go under.
    notes: list[str]
    _frames: dict[str, pd.DataFrame] = field(default_factory=dict)

    def _labelled(self, name: str) -> pd.DataFrame:
        if name in self._frames:
            return self._frames[name]
        frame, about = cells(self.ds, name).merge(self.designs), study(self.ds)
        frame = frame.assign(n=frame["n1"] + frame["n2"], line=frame["method"].astype(object))
        if "ratio" in frame:
            frame["sd_ratio"] = np.sqrt(frame["ratio"])
            frame["share"] = about.problem.share(frame["n1"], frame["n2"], frame["ratio"], about.future)
        if (dim := coordinates(self.ds).get(self.x)) and not self.x.startswith(_MOMENTS):
            family = _families(about.methods if dim == "method" else about.populations, labels(self.ds, dim), self.x)
            frame["line" if dim == "method" else "family"] = frame[dim].astype(str).map(family).astype(object)
        return self._frames.setdefault(name, frame)

    @cached_property
    def methods(self) -> list[str]:
        return in_table_order(self.ds)

    @cached_property
    def keys(self) -> pd.DataFrame:
        """Each panel's values of the factors."""
        keys = self._labelled(self.measure)[self.by].drop_duplicates()
        if len(keys) > MOST_PANELS:
            raise InputError(f"{len(keys):,} panels are past the limit of {MOST_PANELS}. Select fewer values.")
        return keys.sort_values(self.by).reset_index(drop=True)

    @property
    def columns(self) -> int | None:
        """The number of columns in which the panels form a full grid of two factors or more, if they do."""
        varied = [factor for factor in self.by if self.keys[factor].nunique() > 1]
        count = self.keys[varied[-1]].nunique() if len(varied) > 1 else 0
        return count if count and len(self.keys) == count * len(self.keys[varied[:-1]].drop_duplicates()) else None

    @property
    def titles(self) -> list[str]:
        def part(factor: str, value: Any) -> str:
            if factor in ("design", "population", "family", "method"):
                return str(value)
            return f"{measures.title(self.ds, factor) if factor in SIZES else factor} = {listing([value])}"

        return [", ".join(part(*item) for item in row.items()) for row in self.keys.astype(object).to_dict("records")]

    def panels(self, name: str) -> list[pd.DataFrame]:
        """A measure's cells in each panel, with the `line` that each belongs to, in the order of x."""
        frame = self._labelled(name).merge(self.keys.assign(panel=range(len(self.keys))))
        frame = frame.sort_values(["panel", self.x] if self.x in frame else "panel", kind="stable")
        edges = np.searchsorted(frame["panel"].to_numpy(), np.arange(len(self.keys) + 1))
        return [frame.iloc[start:stop] for start, stop in itertools.pairwise(edges)]


def _factors(ds: xr.Dataset, names: Sequence[str]) -> dict[str, str]:
    """What these measures can be shown against, and the axis that each of those lies along."""
    found = {dim: dim for dim in ("method", "level", "population") if dim in ds.dims} | coordinates(ds)
    found |= dict.fromkeys((*SIZES, "allocation", "design"), "design")
    if "effect" in ds.dims and any("power" in name for name in names):
        found["effect"] = "effect"
    return found | dict.fromkeys(() if "lowest_coverage" in names else ("ratio", "sd_ratio", "share"), "ratio")


def _grouped(pairs: np.ndarray, x: str, by: Sequence[str]) -> pd.DataFrame:
    """The designs to show, each with the title of its panel."""
    if x in SIZES:
        groups = series(pairs, x, by)
        if len(groups) > 1.5 * MOST_DESIGNS:
            longest = max(map(len, groups.values()))
            titles = [title for title, members in groups.items() if 2 * len(members) >= longest]
            spread = np.geomspace(1, len(titles), MOST_DESIGNS).round().astype(int) - 1
            groups = {title: groups[title] for title in np.array(titles)[spread if len(titles) > MOST_DESIGNS else ...]}
    else:
        groups = {f"n₁ = {n1:,}, n₂ = {n2:,}": np.array([[n1, n2]]) for n1, n2 in pairs[: MOST_PANELS + 1].tolist()}
    design = pd.Categorical(np.repeat([*groups], [len(members) for members in groups.values()]), [*groups])
    return pd.DataFrame(np.vstack([*groups.values()]), columns=["n1", "n2"]).assign(design=design)


def _apart(ds: xr.Dataset, x: str, by: Sequence[str]) -> list[str]:
    """A further factor for the panels, if populations would otherwise share a place on a line."""
    known = [name for name in (x, *by) if coordinates(ds).get(name) == "population"]
    if "population" in (x, *by) or x.startswith(_MOMENTS) or not known:
        return []
    shared = pd.DataFrame({name: ds[name].to_numpy() for name in known}).duplicated().any()
    return ["family" if x in known else "population"] * bool(shared)


def facets(
    ds: xr.Dataset,
    names: Sequence[str],
    x: str | None = None,
    by: Sequence[str] = (),
    selected: Sequence[str] = (),
    most_designs: int = MOST_DESIGNS,
) -> Facets:
    """Prepares to show some measures against `x`, in panels `by` some factors and by the designs.

    Any other axis is fixed at its most usual value, unless the user has `selected` several.
    """
    ds = on_plane(ds)
    axes = _factors(ds, names)
    x = x or (usual_x(ds, "effect" in axes) if "ratio" in axes else size_axis(ds, 2) or "n1")
    if x not in (allowed := [name for name in axes if name not in ("design", "allocation")]):
        raise InputError(unknown("factor for x", x, allowed))
    allowed = [name for name in axes if name not in ("share", "n", x, "allocation" * (x not in SIZES))]
    if wrong := [name for name in by if name not in allowed]:
        raise InputError(unknown("factor for panels", wrong[0], allowed))
    taken = {"design", "method", *(axes[name] for name in (x, *by))}
    by = [*by, *(dim for dim in selected if dim in axes and axes[dim] not in taken and dim in ds.dims)]
    whole = {axes[name] for name in (x, *by)}
    room = _USUAL_PANELS // math.prod(ds.sizes.get(dim, 1) for dim in whole - {axes[x]})
    chosen = choose(ds, whole=whole, most_designs=int(np.clip(room, 1, most_designs)))
    designs, notes = _grouped(chosen.pairs if "design" in whole else np.array(chosen.designs), x, by), chosen.notes
    if (shown := len(designs.drop_duplicates(["n1", "n2"]))) < chosen.available:
        notes.append(f"{shown:,} of {chosen.available:,} designs {'is' if shown == 1 else 'are'} shown")
    part = chosen.ds.sel({side: np.unique(designs[side]) for side in ("n1", "n2")})
    if "ratio" in axes and "ratio" not in whole and 1 < ds.sizes["ratio"] <= room // designs["design"].nunique():
        by.append("ratio")
    for dim, usual in (("ratio", usual_ratio), ("effect", usual_effect)):
        if dim in axes and dim not in (*whole, *by):
            part = part.sel({dim: [label := usual(part)]})
            notes.append(of_several(ds, dim, label))
    if axes[x] == "population" and part[x].dtype.kind == "f" and (absent := ~np.isfinite(part[x].to_numpy())).any():
        if absent.all():
            raise InputError(f"none of these populations has a finite {x}.")
        notes.append(f"left out, for want of a finite {x}: {listing(part['population'].values[absent].tolist())}")
        part = part.isel(population=~absent)
    if x in SIZES or not {"n1", "n2"} <= set(by):
        by = list(dict.fromkeys(["design" if axes[name] == "design" else name for name in (*by, "design")]))
    return Facets(part, names[0], x, [*_apart(part, x, by), *by], designs, notes)
