"""Whether a method holds its level."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from scipy import special

from sweep.analysis import curvewise
from sweep.analysis.curvewise import Arrays, at
from sweep.analysis.dimensions import as_selected, with_dimensions
from sweep.analysis.search import lowest_coverage, search_each
from sweep.analysis.study import SIDES, BuiltIn, rule_places, study
from sweep.model import values
from sweep.model.arrays import FloatArray
from sweep.model.errors import InputError
from sweep.model.schema import EXCLUDED, PENDING
from sweep.model.tolerances import rounding
from sweep.problems import DEFAULT

VALIDITY = np.array(["excluded", "incomplete", "invalid", "undecided", "holds on grid", "valid"], object)
ABSENT, INCOMPLETE, NO, UNDECIDED, ON_GRID, YES = range(6)
_ALONG_RATIO = ("coverage", "coverage_se", "length", "status")
INPUTS = (*_ALONG_RATIO, "worst_coverage", "worst_ratio", "worst_length")
_TIE = 1e-12  # Coverages that are closer than this differ only by rounding.
RISK = 0.01  # The chance that simulation error alone gives any wrong verdict in the whole dataset.


def threshold(looks: int) -> float:
    """The z-score that so many looks exceed, anywhere, with probability RISK at most (Bonferroni)."""
    return -special.ndtri(RISK / max(looks, 1))


def read_tolerance(typed: Any) -> float:
    tolerance = values.number(typed, "tolerance")
    if not 0 <= tolerance <= 1:
        raise InputError(
            f"tolerance {tolerance:g} is not between 0 and 1. It is a fraction of α: "
            "Bradley's criteria are 0.1 and 0.5."
        )
    return tolerance


def _nearest_least_favourable(given: Arrays, ties: np.ndarray) -> np.ndarray:
    """The place of the highest ratio among each curve's ties, or of the lowest if that end lies `downwards`."""
    ties = ties[..., order := np.argsort(given["ratio"])]
    lowest, highest = ties.argmax(axis=-1), len(order) - 1 - ties[..., ::-1].argmax(axis=-1)
    return order[np.where(given.get("downwards", False), lowest, highest)]


@dataclass(frozen=True)
class Judge:
    """Gives verdicts on curves, which lie along the last axis of NumPy arrays."""

    z: float
    rules: tuple[BuiltIn | None, ...] = ()  # The methods that can be searched on normal data.
    tolerance: float = 0.0

    @classmethod
    def of(cls, ds: xr.Dataset, looks: int, tolerance: float = 0.0, search: bool = True) -> "Judge":
        return cls(threshold(looks), rule_places(ds)[0] if search else (), tolerance)

    def inputs(self, ds: xr.Dataset) -> dict[str, xr.DataArray]:
        """What `summarise` reads. `rule` is a place in `rules`, or −1 where no search is possible."""
        inputs = {name: ds[name] for name in (*INPUTS, "ratio", "level") if name in ds.variables}
        if study(ds).problem is DEFAULT and all(side in ds.coords for side in SIDES):
            inputs["downwards"] = ds["n1"] > ds["n2"]
        if any(self.rules):
            inputs |= {"rule": rule_places(ds)[1], "n1": ds["n1"], "n2": ds["n2"]}
        return inputs

    def _differs(self, coverage: FloatArray, se: FloatArray, bound: FloatArray) -> np.ndarray:
        """Whether simulated coverages surely differ from a bound."""
        tail, bound = 1 - coverage, bound[..., None].clip(0, 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            # The binomial deviance, which unlike tail/se stays honest when misses are few.
            replicates = np.maximum(tail * coverage / se**2, np.where(tail * coverage == 0, math.sqrt(0.5) / se, 0))
            deviance = 2 * replicates * (special.rel_entr(tail, 1 - bound) + special.rel_entr(coverage, bound))
        return deviance > self.z**2

    def _on_grid(self, coverage: FloatArray, se: FloatArray | None, floor: FloatArray, short: np.ndarray) -> np.ndarray:
        if se is None:
            return np.where(short, NO, ON_GRID)
        sure = self._differs(coverage, se, floor)
        below = (sure & (coverage < floor[..., None])).any(axis=-1)
        above = (sure & (coverage > floor[..., None])).all(axis=-1, where=~np.isnan(coverage))
        simulated = np.select([below, above], [NO, ON_GRID], UNDECIDED)
        return np.where((se > 0).any(axis=-1), simulated, np.where(short, NO, ON_GRID))

    def _conservative(self, coverage: FloatArray, se: FloatArray | None, level: FloatArray) -> Any:
        ceiling = np.asarray(level + self.tolerance * (1 - level) + rounding(level))
        high = coverage > ceiling[..., None]
        return (high if se is None else high & ((se == 0) | self._differs(coverage, se, ceiling))).any(axis=-1)

    def summarise(self, given: Arrays) -> np.ndarray:
        """The parts of a summary, along a new last axis. The verdict's code comes last."""
        coverage = given["coverage"]
        asked = np.broadcast_to(given.get("status", PENDING) != EXCLUDED, coverage.shape).any(axis=-1)
        if asked.mean() > 0.5:
            return self._summarise(given)
        # A study of a few designs among many sizes is mostly empty space.
        found = np.full((*asked.shape, 8), [np.nan] * 4 + [0, 0, 0, ABSENT])
        curves = {
            name: np.broadcast_to(array, coverage.shape if name in _ALONG_RATIO else asked.shape)[asked]
            for name, array in given.items()
            if name in (*INPUTS, "level", "rule", "downwards", *SIDES)
        }
        found[asked] = self._summarise(curves | {"ratio": given["ratio"]})
        return found

    def _summarise(self, given: Arrays) -> np.ndarray:
        coverage, se, level = given["coverage"], given.get("coverage_se"), given["level"]
        lowest, missing = np.fmin.reduce(coverage, axis=-1), np.zeros(coverage.shape[:-1], np.int64)
        place = _nearest_least_favourable(given, coverage <= lowest[..., None] + _TIE)[..., None]
        if (absent := np.isnan(coverage)).any():
            missing = np.count_nonzero(absent & (given.get("status", PENDING) != EXCLUDED), axis=-1)
        there = (np.broadcast_to(given.get(name, 0.0), coverage.shape) for name in ("ratio", "length", "coverage_se"))
        found = np.stack([lowest, *(np.take_along_axis(one, place, -1)[..., 0] for one in there)], axis=-1)
        conservative = self._conservative(coverage, se, level) if self.tolerance else np.zeros(missing.shape)
        searched = np.zeros(missing.shape, bool)
        if "worst_coverage" in given:
            searched = np.array(~np.isnan(given["worst_coverage"]))
            stored = [given[f"worst_{name}"] for name in ("coverage", "ratio", "length")]
            found = np.where(searched[..., None], np.stack([*stored, stored[0] * 0], axis=-1), found)
            se = None if se is None else np.where(searched[..., None], 0, se)
            missing = missing + (~searched & (found[..., 3] == 0) & ~np.isnan(found[..., 0]))  # It is still to come.
        floor = np.asarray(level - self.tolerance * (1 - level))
        least = floor - rounding(level)
        code = np.select(
            [missing > 0, np.isnan(found[..., 0])],
            [INCOMPLETE, ABSENT],
            self._on_grid(coverage, se, floor, found[..., 0] < least),
        )
        if (wanted := np.array((code == ON_GRID) & ~searched & (given.get("rule", -1) >= 0))).any():
            rule, *curves = at(wanted, given["rule"], given["n1"], given["n2"], level)
            (answers, mirrored), grid = search_each(lowest_coverage, self.rules, [rule], *curves), found[wanted]
            with np.errstate(divide="ignore"):
                answers[mirrored, 1] = 1 / answers[mirrored, 1]
            # An exact cell that is as low as the search's answer stays, so that a stored figure is quoted.
            better = (answers[:, 0] < grid[:, 0] - rounding(curves[-1]) / 10) | (
                (grid[:, 3] > 0) & ~np.isnan(answers[:, 0])
            )
            found[wanted] = np.where(better[:, None], np.pad(answers, ((0, 0), (0, 1))), grid)
            searched[wanted] = ~np.isnan(answers[:, 0])
        code = np.where(searched & (code == ON_GRID), np.where(found[..., 0] < least, NO, YES), code)
        figures = np.where((code > INCOMPLETE)[..., None], found, np.nan)
        return np.concatenate([figures, np.stack([searched, missing, conservative, code], axis=-1)], axis=-1)


def summary(ds: xr.Dataset, looks: int | None = None, *, tolerance: float = 0.0, search: bool = True) -> xr.Dataset:
    """Give each curve's lowest coverage, and say whether the method holds its level there.

    A curve is one method, design, level and population, over the ratios. It is "valid" only if it holds
    the level at all ratios, so a built-in rule on normal data that passes on the grid is searched
    between and beyond the grid's ratios. Where no search is possible, the verdict is "holds on grid".

    Parameters
    ----------
    looks : int, optional
        The number of cells that verdicts on simulated cells allow for. By default, all in the dataset.
    tolerance : float, default 0
        The fraction of α by which the tail may exceed α. Bradley's (1978) criteria are 0.1 and 0.5.
    search : bool, default True
        Whether to search all ratios. A worst case that the store holds is used either way.

    Returns
    -------
    xarray.Dataset
        The lowest `coverage`, with the `ratio`, `length` and `coverage_se` there, and the `verdict`.
        `all_ratios` says that the lowest is over all ratios, and not only the grid's. `missing` counts
        pending and failed cells. With a tolerance, `conservative` says that the tail falls below
        (1 − tolerance)·α at some ratio of the grid.

    Examples
    --------
    >>> import sweep
    >>> ds = sweep.evaluate(["hsu", "welch"], n1=3, n2=3, ratio=[0, 0.25, 1, 4, "inf"]).squeeze()
    >>> lowest = ds.sweep.summary()
    >>> lowest["verdict"].values.tolist(), lowest["coverage"].values.round(4).tolist()
    (['valid', 'invalid'], [0.95, 0.941])
    >>> ds.sweep.summary(tolerance=0.5)["verdict"].values.tolist()
    ['valid', 'valid']
    """
    whole = with_dimensions(ds)
    if whole["coverage"].chunks and max(whole["coverage"].chunksizes.get("method", [0])) == 1:  # Fewer tasks.
        whole = whole.assign({name: whole[name].variable.chunk({"method": 8}) for name in INPUTS if name in whole})
    judge = Judge.of(whole, looks or whole["coverage"].size, read_tolerance(tolerance), search)
    kinds = {"all_ratios": bool, "missing": int, "conservative": bool}
    names = ["coverage", "ratio", "length", "coverage_se", *kinds, "verdict"]
    packed = curvewise.apply(judge.summarise, judge.inputs(whole), ["ratio"], {"part": len(names)})
    if packed.chunks:  # The pieces are tiny now, and a task for each would cost more than the reading.
        packed = packed.copy(data=packed.data.rechunk("auto", block_size_limit=16_000_000))
    parts = {name: packed.isel(part=k).astype(kinds.get(name, float), copy=False) for k, name in enumerate(names)}
    result = xr.Dataset(parts | {"verdict": curvewise.named(parts["verdict"], VALIDITY)})
    order = ["coverage", "coverage_se", "ratio", "length", "all_ratios", "missing", "verdict"]
    return as_selected(result[order + ["conservative"] * bool(judge.tolerance)], ds)
