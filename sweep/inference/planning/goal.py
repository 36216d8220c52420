"""What a study is to achieve, under which standard deviations, and how likely a design is to achieve it."""

import itertools
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from sweep.engines import exact, worst
from sweep.engines.events import Events
from sweep.model import values
from sweep.model.arrays import BoolArray, FloatArray, IntArray
from sweep.model.definitions import Designs, Rule
from sweep.model.errors import InputError, brief
from sweep.model.hypothesis import Hypothesis
from sweep.model.tolerances import rounding

Range = tuple[float, float]


def read_sd(typed: Any, what: str) -> Range:
    """The ends of a range of standard deviations, from a pair, from LOW:HIGH or from a single one."""
    listed = typed.split(":") if isinstance(typed, str) else list(typed) if np.iterable(typed) else [typed]
    ends = [values.number(end, what) for end in listed]
    if len(ends) not in (1, 2) or not 0 <= ends[0] <= ends[-1] < math.inf:
        raise InputError(
            f"{what} {brief(typed)} is not a standard deviation. Give a finite one of 0 or more, "
            "or the low and the high end of a range."
        )
    return ends[0], ends[-1]


def read_tail(alpha: Any, hypothesis: Hypothesis) -> float:
    """1 − level of the two-sided interval that carries out a test of size `alpha`."""
    size = values.level(alpha, "alpha")
    if size * hypothesis.sides >= 1:
        raise InputError(f"a one-sided test needs an alpha below 0.5, not {size:g}.")
    return size * hypothesis.sides


def read_finite(typed: Any, what: str) -> float:
    if not math.isfinite(value := values.number(typed, what)):
        raise InputError(f"{what} must be a finite number.")
    return value


@dataclass(frozen=True)
class Spreads:
    """The standard deviations that a plan allows for.

    Power falls as both grow in proportion, so each ratio of variances has one least favourable pair.
    `ratios` holds the ends of the range of ratios, and any ratio between at which that pair turns a corner.
    """

    ratios: tuple[float, ...]
    sds: tuple[Range, Range] | None = None  # None where differences are in the units of `effect`.

    @classmethod
    def read(cls, sd1: Any, sd2: Any) -> Self:
        first, second = read_sd(sd1, "sd1"), read_sd(sd1 if sd2 is None else sd2, "sd2")
        if first[1] == second[1] == 0:
            raise InputError("sd1 and sd2 are both 0, so there is nothing to estimate.")
        with np.errstate(all="ignore"):
            ratios = (np.array([first[0], first[1], first[1]]) / [second[1], second[1], second[0]]) ** 2
        return cls(tuple(np.unique(ratios[~np.isnan(ratios)]).tolist()), (first, second))

    @property
    def within(self) -> Range:
        return self.ratios[0], self.ratios[-1]

    def pairs(self, log_ratios: FloatArray) -> FloatArray:
        """The least favourable sd1 and sd2 at each log of a ratio, on a first axis."""
        sds = np.sqrt(2 * special.expit(np.stack([log_ratios, -log_ratios])))
        if self.sds is None:
            return sds
        with np.errstate(divide="ignore", invalid="ignore"):
            return sds * np.fmin(self.sds[0][1] / sds[0], self.sds[1][1] / sds[1])

    @property
    def corners(self) -> FloatArray:
        """Those pairs at `ratios`."""
        with np.errstate(divide="ignore"):
            return self.pairs(np.log(self.ratios))


@dataclass(frozen=True)
class Goal:
    """To show the claim when δ is `difference`, or with a `width`, to get an interval narrower than that."""

    hypothesis: Hypothesis
    tail: float  # 1 − the level of the two-sided interval.
    spreads: Spreads
    difference: float = 0.0
    width: float | None = None

    @property
    def alpha(self) -> float:
        return self.tail / self.hypothesis.sides

    def _chances(self, rule: Rule, designs: Designs, logits: FloatArray, wanted: BoolArray | None = None) -> FloatArray:
        events = Events.narrower_than(self.width) if self.width else Events.showing(self.hypothesis, [self.difference])
        unit = np.hypot(*self.spreads.pairs(logits - np.log(designs.n2 / designs.n1)[:, None])) / math.sqrt(2)
        found = exact.probability((rule, self.tail), designs, logits, events.in_units_of(unit[..., None]), wanted)
        return found[..., 0]

    def _at_corners(self, rule: Rule, designs: Designs) -> FloatArray:
        return self._chances(rule, designs, designs.logits(np.array(self.spreads.ratios))).min(axis=1)

    def power(self, rule: Rule, designs: Designs) -> FloatArray:
        """Each design's lowest probability of success, over all the standard deviations."""
        if len(self.spreads.ratios) == 1:
            return self._at_corners(rule, designs)

        def negated(rows: IntArray, logits: FloatArray, wanted: BoolArray) -> FloatArray:
            return 2 - self._chances(rule, designs[rows], logits, wanted)  # Near 0, the search would climb rounding.

        scans = (
            worst.scan_within([rule], designs, self.tail, ends) for ends in itertools.pairwise(self.spreads.ratios)
        )
        return 2 - np.max([worst.maximise(negated, points)[0] for points in scans], axis=0)

    def reaches(self, rule: Rule, designs: Designs, target: float) -> BoolArray:
        """Whether `power` reaches the target. Most designs that do not are ruled out at the corners alone."""
        passes = self._at_corners(rule, designs) >= target
        if len(self.spreads.ratios) > 1 and passes.any():
            passes[passes] = self.power(rule, designs[passes]) >= target
        return passes

    def worst_tail(self, rule: Rule, designs: Designs) -> tuple[FloatArray, FloatArray]:
        """Each design's largest probability that the two-sided interval misses δ, and the ratio where it falls."""
        tail, ratio, _ = worst.worst_tail(rule, designs, self.tail, self.spreads.within)
        return tail, ratio

    def most_tail(self, tolerance: float = 0.0) -> float:
        """The tail up to which a design holds the level, give or take a fraction of α."""
        return self.tail * (1 + tolerance) + rounding(1 - self.tail)

    def holds(self, rule: Rule, designs: Designs, tolerance: float) -> BoolArray:
        """Whether each design holds the level. Most that do not are ruled out at a few ratios."""
        ends = designs.logits(np.array(self.spreads.within))
        logits = np.array([-1000.0, -2, -1, 0, 1, 2, 1000]).clip(ends[:, :1], ends[:, 1:])
        wanted = np.diff(logits, prepend=-np.inf) > 0
        tails = worst.tails(rule, designs, self.tail)(np.arange(len(designs)), logits, wanted)
        passes = np.all(~wanted | (tails <= self.most_tail(tolerance)), axis=1)
        if len(self.spreads.ratios) > 1 and passes.any():
            passes[passes] = self.worst_tail(rule, designs[passes])[0] <= self.most_tail(tolerance)
        return passes

    def largest_error(self, target: float, tolerance: float) -> float:
        """A standard error beyond which no test that holds the level reaches the target.

        None is more powerful than the best test that knows the variances (the Neyman–Pearson lemma).
        """
        (low, high), size = self.hypothesis.bounds, self.most_tail(tolerance) / self.hypothesis.sides
        if self.width or target <= size or size >= 0.5:
            return math.inf
        gap = min(abs(self.difference - low), abs(self.difference - high))

        def best_power(shift: FloatArray) -> FloatArray:
            if self.hypothesis.alternative == "two-sided":
                return special.ndtr(special.ndtri(size / 2) + shift) + special.ndtr(special.ndtri(size / 2) - shift)
            if self.hypothesis.alternative != "equivalent":
                return special.ndtr(special.ndtri(size) + shift)
            # The best test accepts estimates within a cut-off of the middle. This bounds the cut-off from above.
            half = (high - low) / 2 / gap * shift
            inset = special.ndtri(size + special.ndtr(-half - np.maximum(half + special.ndtri(size), 0)))
            return special.ndtr(inset + shift) - special.ndtr(shift - inset - 2 * half)

        shifts = np.linspace(0, 50, 65)
        for _ in range(5):
            first = max(int(np.argmax(best_power(shifts) >= target)), 1)
            shifts = np.linspace(shifts[first - 1], shifts[first], 65)
        return gap / shifts[0] if shifts[0] else math.inf
