"""Turns a user's function into a definition that the engines take, after trying it."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from scipy import special

from sweep.engines.tabulated import Tabulated
from sweep.model.arrays import BoolArray, FloatArray, IntArray
from sweep.model.decorators import BATCH, EQUIVARIANT, KIND, TARGET
from sweep.model.definitions import Designs, Limits, Method, Points, Procedure, Rule, Samples, Test
from sweep.model.errors import InputError
from sweep.model.isolation import Crashed, attempt
from sweep.model.values import centre, whole
from sweep.spec.user import equivariance
from sweep.spec.user.data_files import with_data_files
from sweep.spec.user.fingerprint import fingerprint
from sweep.spec.user.function import UserFunction
from sweep.spec.user.reach import Reach

_SETTINGS = ((7, 12, 0.05), (23, 6, 0.1))  # The n1, n2 and alpha at which every method is tried.
_ARGUMENTS = {
    "rule": ("share", "n1", "n2", "level"),
    "procedure": ("x", "y", "level", "rng"),
    "test": ("x", "y", "rng"),
}


@dataclass(frozen=True)
class _TwoSided:
    """A user's p-values. Each is put down to the side on which the difference of the sample means lies."""

    pvalue: FloatArray
    positive: BoolArray

    @property
    def degenerate(self) -> BoolArray:
        return np.isnan(self.pvalue)

    def pvalues(self) -> tuple[FloatArray, FloatArray]:
        half = self.pvalue / 2
        return np.where(self.positive, 1 - half, half), np.where(self.positive, half, 1 - half)

    def rejects(self, alpha: float) -> tuple[BoolArray, BoolArray]:
        rejected = self.pvalue <= alpha
        return rejected & ~self.positive, rejected & self.positive


class _Code(UserFunction):
    """A user's method, in the forms that the engines call."""

    def multipliers(self, share: FloatArray, n1: int, n2: int, alpha: float) -> FloatArray:
        result = self.call(share.copy(), n1, n2, 1 - alpha)
        values = self.array(result, [share.shape, ()], f"one multiplier a share, shape {share.shape}")
        return np.where(values >= 0, values, np.full(share.shape, np.nan))

    def rule(self, at: Points) -> FloatArray:
        return _tabulated(self).directly(at)

    def on_mesh(self, at: Points) -> FloatArray:
        return _tabulated(self).on_mesh(at)

    def breaks(self, designs: Designs, alpha: float) -> FloatArray:
        return _tabulated(self).breaks(designs, alpha)

    def detail(self, designs: Designs, alpha: float) -> IntArray:
        return _tabulated(self).detail(designs, alpha)

    def procedure(self, samples: Samples) -> Limits:
        rows = len(samples.x)
        out = np.empty((2, len(samples.scales), len(samples.alphas), rows))
        for r, (a, c) in enumerate(samples.scales):
            for level, alpha in enumerate(samples.alphas):
                result = self.call(a * samples.x + samples.shift, c * samples.y, 1 - float(alpha), samples.rng())
                out[:, r, level] = self.array(result, [(2, rows)], f"(low, high), each of shape {(rows,)}")
        return Limits(out[0], out[1])

    def test(self, samples: Samples, shifts: FloatArray) -> _TwoSided:
        rows, (a, c) = len(samples.x), samples.scales.T
        out = np.empty((len(shifts), len(a), rows))
        for s, r in np.ndindex(out.shape[:2]):
            result = self.call(a[r] * samples.x + shifts[s], c[r] * samples.y, samples.rng())
            out[s, r] = self.array(result, [(rows,)], f"one p-value a data set, shape {(rows,)}")
        if (wrong := out[(out < 0) | (out > 1 + 1e-9)]).size:
            raise self.fault(f"returned {wrong[0]:g}. It must return p-values, from 0 to 1")
        estimate = np.outer(a, samples.x.mean(axis=1)) - np.outer(c, samples.y.mean(axis=1))
        return _TwoSided(np.minimum(out, 1), estimate + shifts[:, None, None] > 0)

    def output(self, kind: str, n1: int, n2: int, alpha: float) -> FloatArray:
        """On inputs that are the same everywhere, and so irregular that none sits on a jump."""
        if kind == "rule":
            return self.multipliers(special.expit(np.linspace(-4.01, 4.02, 41)), n1, n2, alpha)
        data = special.logit(np.arange(1, 4 * (n1 + n2) + 1) ** 2 * math.e % 1).reshape(4, -1)
        samples = Samples(data[:, :n1], data[:, n1:], np.ones((1, 2)), np.array([alpha]), np.random.SeedSequence(0))
        if kind == "test":
            return self.test(samples, np.zeros(1)).pvalue
        limits = self.procedure(samples)
        return np.concatenate([limits.low, limits.high])


@lru_cache(maxsize=16)
def _tabulated(code: _Code) -> Tabulated:
    """What is learnt of a rule stays in the process, and is not pickled with each task."""
    return Tabulated(code.multipliers)


def adapt(function: Any, label: str, origin: str | None, options: Mapping[str, Any]) -> Method:
    """`origin` is how a spec named the function, if one did."""
    name, kind = getattr(function, "__name__", label), getattr(function, KIND, None)
    if kind not in _ARGUMENTS:
        raise InputError(f"{name} is not marked as a method. Put @sweep.rule, @sweep.procedure or @sweep.test on it.")
    reach = Reach(function, (value for value in options.values() if isinstance(value, str)))
    code = _Code.of(function, name, _ARGUMENTS[kind], options, reach)
    equivariant = getattr(function, EQUIVARIANT, False)
    probes = [partial(code.output, kind, *setting) for setting in _SETTINGS]
    identity = with_data_files({"python": origin or name, **options}, code, partial(code.output, kind), _SETTINGS)
    identity["fingerprint"] = fingerprint(label, reach, probes, code.forget)
    trim = centre(getattr(function, TARGET, None) or "mean", "target")
    batch = None if (most := getattr(function, BATCH, None)) is None else whole(most, f"{name}'s batch", 1, 1000)
    # Level is all that the function is told, and a float cannot hold one much nearer to 1.
    definition = {
        "rule": Rule(code.rule, code.breaks, on_mesh=code.on_mesh, detail=code.detail, nested=None, least_alpha=1e-12),
        "procedure": Procedure(
            code.procedure, trim, regular=False, equivariant=equivariant, batch=batch, least_alpha=1e-12
        ),
        "test": Test(code.test, one_sided=False, batch=batch, setup=0.0),
    }[kind]
    return Method(label, identity, definition)


def with_files_of_study(method: Method, designs: Iterable[tuple[int, ...]], alphas: Sequence[float]) -> Method:
    """The method, whose identity now has the data files that it reads at these designs and levels too."""
    code, kind = method.definition.function.__self__, type(method.definition).__name__.lower()
    inputs = ((*design, alpha) for design in designs for alpha in alphas)
    return replace(method, identity=with_data_files(method.identity, code, partial(code.output, kind), inputs))


def tried(method: Method, designs: Designs, ratios: FloatArray, alphas: Sequence[float]) -> Method:
    """The method with its measured cost, if it works on a small input at one end of the designs and the levels.

    A crash, or a fault at some designs or levels only, is left to the run, which fails just those cells.
    """
    definition = method.definition
    code, equivariant, faults = definition.function.__self__, getattr(definition, "equivariant", False), []
    ends = [(int(designs.n1[i]), int(designs.n2[i]), alphas[j]) for j in (0, -1) for i in (0, -1)]
    for n1, n2, alpha in dict.fromkeys(ends):
        if isinstance(definition, Rule):
            trial = partial(_try_rule, code, n1, n2, alpha)
        else:
            use = _use_test if isinstance(definition, Test) else _use_procedure
            trial = partial(_try_on_samples, partial(use, code), n1, n2, alpha, ratios)
        try:
            costs = attempt(method.label, trial)
            why = equivariant and attempt(method.label, partial(equivariance.objection, code.procedure, n1, n2, alpha))
        except InputError as error:
            faults.append(f"{error} (tried at n1 = {n1}, n2 = {n2}, level {1 - alpha:g}).")
            continue
        except Crashed:
            continue
        if why:
            raise code.fault(f"{why}.")
        return replace(method, definition=replace(definition, **costs))
    if faults:
        raise InputError(faults[0])
    # A claim of equivariance that could not be tried is not relied on.
    return replace(method, definition=replace(definition, equivariant=False)) if equivariant else method


def _try_rule(code: _Code, n1: int, n2: int, alpha: float) -> dict[str, Any]:
    share = np.linspace(0, 1, 201)
    few = code.multipliers(share[[30, 90, 100]], n1, n2, alpha)
    start = time.perf_counter()
    values = code.multipliers(share, n1, n2, alpha)
    cost = (time.perf_counter() - start) / len(share)
    if not np.isfinite(values).any():
        raise code.fault("returned no finite multiplier of 0 or more")
    if not np.allclose(few, values[[30, 90, 100]], rtol=1e-9, equal_nan=True):
        raise code.fault("gave a share a multiplier that is random or depends on the other shares")
    return {"cost": cost, "setup": 3e-5 + cost * _tabulated(code).calls(n1, n2, alpha)}


def _use_procedure(code: _Code, samples: Samples) -> None:
    limits = code.procedure(samples)
    if np.all(limits.low > limits.high):
        raise code.fault("returned low above high. It must return (low, high)")
    if not samples.scales.all() and not np.any(limits.low <= limits.high):
        raise code.fault("returned only NaN")


def _use_test(code: _Code, samples: Samples) -> None:
    if code.test(samples, np.zeros(1)).degenerate.all():
        raise code.fault("returned only NaN")


def _try_on_samples(
    use: Callable[[Samples], None], n1: int, n2: int, alpha: float, ratios: FloatArray
) -> dict[str, Any]:
    rng, rows = np.random.default_rng(0), 3 + 4 * (n1 + n2 < 10_000)
    samples = Samples(
        rng.normal(size=(rows, n1)),
        rng.normal(size=(rows, n2)),
        np.ones((1, 2)),
        np.array([alpha]),
        np.random.SeedSequence(0),
    )
    use(samples)
    start = time.perf_counter()
    use(samples)
    cost = (time.perf_counter() - start) / rows
    for ratio, scales in ((0.0, [0.0, 1.0]), (np.inf, [1.0, 0.0])):
        if ratio in ratios:
            try:
                use(replace(samples, scales=np.array([scales])))
            except InputError as error:
                raise InputError(
                    f"{error} at ratio {ratio:g}, where one sample is constant. Remove that ratio"
                ) from error
    return {"cost": cost / 3}  # On so few data sets, most of the time is overhead.
