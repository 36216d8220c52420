"""What a method is: a rule, which the exact engine can integrate, or a procedure or a test, which are simulated."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from sweep.model.arrays import BoolArray, FloatArray, IntArray

Future = tuple[float, float]
NO_FUTURE: Future = (np.inf, np.inf)  # The mean of an infinite future sample is the population's.
BOUNDARY = 1000.0  # The logit that stands for a share of 0 or 1; its expit is exactly that.


@dataclass(frozen=True)
class Designs:
    """Pairs of sample sizes, as two vectors, and the sizes of the future samples to be predicted."""

    n1: FloatArray
    n2: FloatArray
    future: Future = NO_FUTURE

    @classmethod
    def one(cls, n1: float, n2: float, future: Future = NO_FUTURE) -> Self:
        return cls(np.array([n1], float), np.array([n2], float), future)

    @classmethod
    def every_pair(cls, n1: Any, n2: Any, future: Future = NO_FUTURE) -> Self:
        """With n2 changing fastest."""
        return cls(np.repeat(n1, len(n2)).astype(float), np.tile(n2, len(n1)).astype(float), future)

    def __len__(self) -> int:
        return len(self.n1)

    def __getitem__(self, index: Any) -> Self:
        return replace(self, n1=self.n1[index], n2=self.n2[index])

    def repeat(self, counts: Any) -> Self:
        return replace(self, n1=self.n1.repeat(counts), n2=self.n2.repeat(counts))

    @cached_property
    def nu1(self) -> FloatArray:
        return self.n1 - 1

    @cached_property
    def nu2(self) -> FloatArray:
        return self.n2 - 1

    @cached_property
    def weights(self) -> tuple[FloatArray, FloatArray]:
        """What each group's variance is multiplied by in the squared standard error."""
        return 1 / self.n1 + 1 / self.future[0], 1 / self.n2 + 1 / self.future[1]

    def logits(self, ratios: FloatArray) -> FloatArray:
        """The logit of the true share, on (design, ratio)."""
        with np.errstate(divide="ignore"):
            logits = np.log(ratios) + np.log(self.weights[0] / self.weights[1])[:, None]
        return logits.clip(-BOUNDARY, BOUNDARY)

    def ratios(self, logits: FloatArray) -> FloatArray:
        """The inverse of `logits`, for one logit a design."""
        with np.errstate(over="ignore"):
            return np.exp(logits) * self.weights[1] / self.weights[0]


@dataclass(frozen=True)
class Points:
    """Where a rule is evaluated: vectors of one length. `rest` is 1 − share, with its own digits."""

    share: FloatArray
    rest: FloatArray
    designs: Designs
    alpha: float | FloatArray

    def __getitem__(self, index: Any) -> "Points":
        alpha = self.alpha if isinstance(self.alpha, float) else self.alpha[index]
        return Points(self.share[index], self.rest[index], self.designs[index], alpha)

    @property
    def logit(self) -> FloatArray:
        with np.errstate(divide="ignore"):
            return np.log(self.share) - np.log(self.rest)

    @property
    def starts(self) -> IntArray:
        """Where each stretch of neighbours with one design and level begins."""
        changes = np.ones(len(self.share), bool)
        changes[1:] = (self.designs.n1[1:] != self.designs.n1[:-1]) | (self.designs.n2[1:] != self.designs.n2[:-1])
        if not isinstance(self.alpha, float):
            changes[1:] |= self.alpha[1:] != self.alpha[:-1]
        return np.flatnonzero(changes)

    def runs(self) -> Iterator[tuple[slice, int, int, float]]:
        """Each such stretch, with its n1, n2 and alpha."""
        for start, stop in itertools.pairwise([*self.starts.tolist(), len(self.share)]):
            alpha = self.alpha if isinstance(self.alpha, float) else self.alpha[start]
            yield slice(start, stop), int(self.designs.n1[start]), int(self.designs.n2[start]), float(alpha)


class Law(Protocol):
    """A symmetric reference distribution at each point. It gives both the multiplier and the p-value."""

    def quantile(self, alpha: float | FloatArray) -> FloatArray: ...

    def tail(self, t: FloatArray) -> FloatArray: ...


@dataclass(frozen=True)
class Rule:
    """The interval d ± c·f. `function` gives c, or the law whose quantile c is."""

    function: Callable[[Points], FloatArray | Law]
    # Logits of the shares at which c jumps or has a kink: a row a design, padded with inf.
    breaks: Callable[[Designs, float], FloatArray] | None = None
    # Reads F/(1 + F), for the auxiliary F, in place of the observed share. No data set shows that.
    auxiliary: bool = False
    symmetric: bool = False  # Known to give the same interval when the two samples change places.
    # Stands in for `function` in the exact engine, where it is quicker and agrees to 1e-12.
    on_mesh: Callable[[Points], FloatArray] | None = None
    slack: float = 1.0  # How many times the usual error is allowed.
    # How many times more densely than usual the worst ratio is scanned for: always, or for some designs at an alpha.
    detail: int | Callable[[Designs, float], IntArray] = 1
    nested: bool | None = True  # Whether c rises with the level; None if it has to be checked.
    least_alpha: float = 1e-150
    cost: float = 2e-8  # Seconds a multiplier.
    setup: float = 0.0  # Seconds a design and level.
    # A multiplier that is never above c and needs no setup. A search over designs rules most of them out with it.
    lower_bound: Callable[[Points], FloatArray | Law] | None = None
    # Says why the rule does not exist for a sample of size n at alpha, if it does not.
    objection: Callable[[int, float], str | None] | None = None

    def __call__(self, at: Points) -> FloatArray:
        result = self.function(at)
        return result if isinstance(result, np.ndarray) else result.quantile(at.alpha)


@dataclass(frozen=True)
class Samples:
    """Data sets as rows of x and y. Row r of `scales` multiplies x and y to give them the r-th ratio."""

    x: FloatArray
    y: FloatArray
    scales: FloatArray
    alphas: FloatArray
    seed: np.random.SeedSequence
    shift: float = 0.0  # Added to x after scaling. It is 0 for a regular procedure.
    resolution: float = 0.0  # Values of x or y this close are tied: they differ by the rounding of their origin.

    def rng(self) -> np.random.Generator:
        """A generator in its first state, so that every method, ratio and level sees the same numbers."""
        return np.random.default_rng(self.seed)


@dataclass(frozen=True)
class Limits:
    """Intervals on (ratio, level, data set), and which of them came from a degenerate resample."""

    low: FloatArray
    high: FloatArray
    degenerate: BoolArray | bool = False

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The data sets of all the parts, in order."""
        triples = [(part.low, part.high, np.broadcast_to(part.degenerate, part.low.shape)) for part in parts]
        return cls(*(np.concatenate(arrays, axis=-1) for arrays in zip(*triples, strict=True)))

    def at_level(self, level: int) -> "Limits":
        return Limits(self.low[:, level], self.high[:, level], np.asarray(self.degenerate)[:, level])


@dataclass(frozen=True)
class Procedure:
    """Any interval computed from the raw samples."""

    function: Callable[[Samples], Limits]
    trim: float = 0.0  # The target is the difference of means trimmed by this much at each end.
    # Known to move with a shift of the data, to be nested and to have equal tails.
    regular: bool = True
    equivariant: bool = True  # Its limits follow a shift of either sample, and a scale common to both.
    resamples: int = 0
    batch: int | None = None  # The most data sets that one call may get.
    ordered: bool = False  # Reads the order of the observations, which it takes to be random.
    endless_up_to: int = 0  # With a sample this small, its mean length can be infinite.
    least_alpha: float = 1e-150
    cost: float = 2e-8  # Seconds a data set, ratio and level.
    setup: float = 0.0  # Seconds an observation.
    objection: Callable[[int, float], str | None] | None = None
    # The rest serve one real data set. `on_data` stands in for `function`, and `pvalues` for inverting the limits.
    on_data: Callable[[Samples], Limits] | None = None
    pvalues: Callable[[Samples, FloatArray], FloatArray] | None = None  # Of nulls, against "less" and "greater".
    pivot: Callable[[FloatArray, FloatArray], tuple[float, float]] | None = None  # Its own standard error and df.


class Outcome(Protocol):
    """What a test finds, on (shift, ratio, data set). Each pair is against "less", then against "greater"."""

    @property
    def degenerate(self) -> BoolArray | bool: ...

    def pvalues(self) -> tuple[FloatArray, FloatArray]: ...

    def rejects(self, alpha: float) -> tuple[BoolArray, BoolArray]:
        """Whether each one-sided p-value is at most alpha/2."""


@dataclass(frozen=True)
class Test:
    """A p-value with no interval. `function` takes the samples, and the shifts to add to x after scaling."""

    __test__ = False  # Or else pytest would collect it, for its name.

    function: Callable[[Samples, FloatArray], Outcome]
    one_sided: bool = True  # False if only the two-sided p-value, twice the lesser, is the test's own.
    batch: int | None = None  # The most data sets that one call may get.
    cost: float = 1e-8  # Seconds a data set, ratio and level.
    setup: float = 6e-8  # Seconds an observation.
    objection: Callable[[int, float], str | None] | None = None


def target_name(trim: float, usual: str = "mean") -> str:
    """What a method compares, if it trims so much from each end."""
    return "median" if trim >= 0.5 else f"trimmed mean {trim:g}" if trim else usual


@dataclass(frozen=True)
class Method:
    """A definition under its label. Cells are reused only while `identity` stays the same."""

    label: str
    identity: Mapping[str, Any] = field(hash=False)
    definition: Any = field(compare=False)
    crossed: Mapping[str, float | str] = field(default_factory=dict, compare=False)  # Options given with `each`.

    @property
    def foreign(self) -> bool:
        """Whether the code is a user's."""
        return "fingerprint" in self.identity
