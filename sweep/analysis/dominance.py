"""Whether one method dominates another."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from scipy import special

from sweep.analysis import curvewise, differences, lengths, targets, verdicts
from sweep.analysis.curvewise import Arrays, at
from sweep.analysis.dimensions import as_selected, with_dimensions
from sweep.analysis.search import is_shorter, search_each
from sweep.analysis.study import normal_data
from sweep.analysis.verdicts import ABSENT, INCOMPLETE, NO, ON_GRID, UNDECIDED, YES, Judge
from sweep.model import sketch
from sweep.model.tolerances import SAME_LENGTH

DOMINANCE = np.array(["excluded", "incomplete", "no", "undecided", "holds on grid", "yes", "incomparable"], object)
_INCOMPARABLE = 6
_BY_MEDIAN = 8  # Added to a verdict's code.
INPUTS = (*verdicts.INPUTS, *targets.INPUTS, *differences.inputs("length"), *lengths.INPUTS)


def _margin(given: Arrays, name: str, m: int, z: float) -> np.ndarray | None:
    """How far a simulated difference between method m and each method can be from the truth."""
    if f"{name}_se" not in given:
        return None
    se = np.where(given[name] < np.inf, given[f"{name}_se"], 0)
    if not all(part in given for part in sketch.names(name)):
        return z * np.hypot(se[..., [m], :], se)
    # All methods see the same draws. A paired error has few degrees of freedom, so it takes Student's threshold.
    parts = [given[part] for part in sketch.names(name)]
    error = differences.paired(se[..., [m], :], se, *(part[..., [m], :] for part in parts), *parts)
    return np.minimum(-special.stdtrit(differences.DF, special.ndtr(-z)) * error, z * (se[..., [m], :] + se))


def _excess(given: Arrays, name: str, m: int, z: float) -> np.ndarray:
    """Whether method m is (surely longer, surely shorter, perhaps longer, perhaps shorter) than each, somewhere."""
    length, margin = given[name], _margin(given, name, m, z)
    if margin is None:
        own = length[..., [m], :]
        longer, shorter = own / (1 + SAME_LENGTH) > length, own / (1 - SAME_LENGTH) < length
        return np.array([longer.any(axis=-1), shorter.any(axis=-1)] * 2)
    length = np.minimum(length, 1e300)  # Two infinite lengths tie.
    excess, tie = length[..., [m], :] - length, SAME_LENGTH * length
    sides = (excess - margin > tie, excess + margin < -tie, excess + margin > tie, excess - margin < -tie)
    return np.array([side.any(axis=-1) for side in sides])


def _comparable(given: Arrays, m: int, done: np.ndarray, interval: np.ndarray) -> np.ndarray:
    """Whether method m and each method both give intervals, for one target."""
    same = (given["kind"] == given["kind"][m]) | given["normal"][..., None]
    if "target_value" in given:
        close = abs(given["target_value"][..., [m], :] - given["target_value"]) <= targets.SAME_TARGET
        same = same | (close | ~done | ~done[..., [m], :]).all(axis=-1)
    return same & interval & interval[..., [m]]


def _dominate(judge: Judge, given: Arrays) -> np.ndarray:
    given = given | {axis: given[axis][..., None] for axis in ("level", "n1", "n2", "downwards") if axis in given}
    validity, done = judge.summarise(given)[..., -1], ~np.isnan(given["coverage"])
    heavy, everywhere = np.zeros(validity.shape, bool), done.all()
    interval = ~np.isnan(np.fmax.reduce(given["length"], axis=-1))
    if "length_median" in given:
        heavy = lengths.unreliable(given["length"], given["length_se"]).any(axis=-1)
        has_median = np.all(~np.isnan(given["length_median"]) | ~done, axis=-1)
    out = np.empty((*validity.shape, validity.shape[-1]))
    for m in range(validity.shape[-1]):
        own = validity[..., [m]]
        # The lengths of a method that is invalid throughout cannot change its verdicts.
        sides = _excess(given, "length", m, judge.z) if (own > NO).any() else np.ones((4, *validity.shape), bool)
        if (by_median := heavy | heavy[..., [m]]).any():
            by_median &= has_median & has_median[..., [m]]
            sides = np.where(by_median, _excess(given, "length_median", m, judge.z), sides)
        longer, shorter, may_be_longer, may_be_shorter = sides
        least, comparable = np.minimum(own, validity), _comparable(given, m, done, interval)
        if not everywhere:  # Two specs in one store may have asked for different ratios.
            least = np.where((least > INCOMPLETE) & ~(done & done[..., [m], :]).any(axis=-1), ABSENT, least)
        code = np.select(
            [
                least <= INCOMPLETE,
                ~comparable,
                (own == NO) | longer | ~may_be_shorter,
                (own >= ON_GRID) & shorter & ~may_be_longer,
            ],
            [least, _INCOMPARABLE, NO, ON_GRID],
            UNDECIDED,
        )
        if "rule" in given:
            rule, other = given["rule"][..., [m]], given["rule"]
            wanted = (least > INCOMPLETE) & (own == YES) & ~longer & (rule >= 0) & (other >= 0) & (rule != other)
            if wanted.any():
                rule, other, *curves = at(wanted, rule, other, given["n1"], given["n2"], given["level"])
                answer = search_each(is_shorter, judge.rules, [rule, other], *curves)[0]
                code[wanted] = np.select([answer == 1, answer == 0], [YES, NO], code[wanted])
                by_median = by_median & ~wanted
        code[..., m] = np.minimum(own[..., 0], NO)
        out[..., m, :] = code + _BY_MEDIAN * (by_median & comparable)
    return out


def dominance(ds: xr.Dataset, looks: int | None = None) -> xr.Dataset:
    """Say whether each `method` is valid, no longer than each `other` at any ratio, and shorter at some.

    The verdict is "yes" only if that holds at all ratios, which can be searched for two built-in rules
    on normal data. Otherwise the most that can be said is "holds on grid". Methods whose targets differ,
    and tests, which have no length, are "incomparable". Simulated lengths are compared with paired errors.

    Parameters
    ----------
    looks : int, optional
        The number of cells that verdicts on simulated cells allow for. By default, all in the dataset.

    Returns
    -------
    xarray.Dataset
        On (method, other, ...): the `verdict`, and `dominates`, which is true for "yes". `by_median` says
        that median lengths were compared, because a mean length is infinite or cannot be estimated.

    Examples
    --------
    >>> import sweep
    >>> ds = sweep.evaluate(["banerjee", "hsu", "welch"], n1=5, n2=15, ratio=[0.5, 1, 2]).squeeze()
    >>> ds.sweep.dominance()["verdict"].sel(other="hsu").to_series().to_dict()
    {'banerjee': 'yes', 'hsu': 'no', 'welch': 'no'}
    """
    whole = with_dimensions(ds)
    methods = whole.sizes["method"]
    judge = Judge.of(whole, (looks or whole["coverage"].size) * methods)
    kind = targets.kinds(whole)
    inputs: dict[str, Any] = judge.inputs(whole) | {
        "kind": kind.copy(data=np.unique(kind, return_inverse=True)[1]),
        "normal": normal_data(whole),
        **{name: whole[name] for name in (*targets.INPUTS, *differences.inputs("length")) if name in whole},
    }
    if "length_median" in whole:
        inputs |= {"length_median": whole["length_median"], "length_median_se": lengths.median_se(whole)}
    out = dict.fromkeys(["method", "other"], methods)
    packed = curvewise.apply(partial(_dominate, judge), inputs, ["method", "ratio"], out)
    packed = packed.assign_coords(other=whole["method"].to_numpy()).transpose("method", "other", ...)
    codes = packed % _BY_MEDIAN
    result = {
        "dominates": codes == YES,
        "verdict": curvewise.named(codes, DOMINANCE),
        "by_median": packed >= _BY_MEDIAN,
    }
    return as_selected(xr.Dataset(result), ds)
