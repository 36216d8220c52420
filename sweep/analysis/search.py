"""Computes what a store lacks of a built-in rule on normal data: other cells, and searches of all ratios."""

import json
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from sweep.analysis.curvewise import at
from sweep.analysis.study import BuiltIn
from sweep.engines import exact, worst
from sweep.engines.medians import median_lengths
from sweep.model.arrays import BoolArray, FloatArray, IntArray
from sweep.model.definitions import Designs, Points, Rule
from sweep.model.hypothesis import ANY_DIFFERENCE, Hypothesis
from sweep.model.tolerances import SAME_LENGTH, rounding
from sweep.numerics.elementary import shares
from sweep.problems import PROBLEMS

_DESIGNS = 500  # Searched at a time.
_CLEARLY = 500  # A dip of so many times SAME_LENGTH in a multiplier outlasts the averaging.
_MOST_REMEMBERED = 300_000
# A report asks the same questions for its findings, tables and figures.
_remembered: dict[tuple[str, int, int], Any] = {}
_lock = threading.Lock()


def _as_grid(
    rule: BuiltIn, wanted: BoolArray, n1: Any, n2: Any, ratio: Any, alpha: Any
) -> tuple[Designs, FloatArray, list[float], BoolArray, tuple[IntArray, ...]]:
    """The designs, ratios and alphas of some cells, which of that grid they are, and the place of each in it."""
    (n1, i), (n2, j), (ratios, r), (alphas, k) = (np.unique(x, return_inverse=True) for x in (n1, n2, ratio, alpha))
    pairs, d = np.unique(i * len(n2) + j, return_inverse=True)
    designs = Designs(n1[pairs // len(n2)].astype(float), n2[pairs % len(n2)].astype(float), rule.future)
    places, todo = tuple(at(wanted, d, r, k)), np.zeros((len(pairs), len(ratios), len(alphas)), bool)
    todo[places] = True
    return designs, ratios.astype(float), alphas.tolist(), todo, places


def exact_values(
    rule: BuiltIn, wanted: BoolArray, *labels: Any, effects: Sequence[float] = (), claim: Hypothesis = ANY_DIFFERENCE
) -> FloatArray:
    """(tail, length, power at each effect) of each wanted cell. Its n1, n2, ratio and alpha broadcast to `wanted`."""
    designs, ratios, alphas, todo, places = _as_grid(rule, wanted, *labels)
    curves = [(rule.definition, alpha) for alpha in alphas]
    return PROBLEMS[rule.problem].integrate(curves, designs, ratios, effects, todo, claim)[places]


def exact_medians(rule: BuiltIn, wanted: BoolArray, *labels: Any) -> FloatArray:
    """The same for the median length, of two means only."""
    designs, ratios, alphas, todo, places = _as_grid(rule, wanted, *labels)
    logits = designs.logits(ratios)
    found = [median_lengths(rule.definition, alpha, designs, logits, todo[..., k]) for k, alpha in enumerate(alphas)]
    return np.stack(found, axis=-1)[places]


def forget() -> None:
    """Drops the answers of earlier searches."""
    _remembered.clear()


def search_each(
    question: Callable[..., FloatArray],
    rules: Sequence[BuiltIn | None],
    which: Sequence[IntArray],
    n1: IntArray,
    n2: IntArray,
    level: FloatArray,
) -> tuple[FloatArray, BoolArray]:
    """A row of answers for each curve, and whether it is that of the mirror image, with the groups swapped.

    The curves come as vectors, with the places of their rules in `which`.
    """
    symmetric = np.array([bool(rule and rule.symmetric) for rule in rules])
    mirrored = np.all([symmetric[places] for places in which], axis=0) & (n1 > n2)
    n1, n2 = np.where(mirrored, [n2, n1], [n1, n2])
    groups, group = np.unique(np.column_stack([*which, level]), axis=0, return_inverse=True)
    asked = [([rules[int(place)] for place in places], nominal) for *places, nominal in groups.tolist()]
    topics = [repr((question.__name__, *one)) for one in asked]
    keys = list(zip((topics[g] for g in group.ravel().tolist()), n1.tolist(), n2.tolist(), strict=True))
    with _lock:  # Another thread may be searching the mirror images of these curves.
        if len(_remembered) > _MOST_REMEMBERED:
            forget()
        new: dict[int, list[tuple[int, int]]] = {}
        for g, *design in np.unique(np.column_stack([group.ravel(), n1, n2]), axis=0).tolist():
            if (topics[g], *design) not in _remembered:
                new.setdefault(g, []).append(tuple(design))

        def answer(g: int, pairs: list[tuple[int, int]]) -> None:
            chosen: Any
            chosen, nominal = asked[g]
            first, second = np.array(pairs, float).T.copy()
            answers = question(*chosen, Designs(first, second, chosen[0].future), nominal).tolist()
            _remembered.update(((topics[g], *pair), one) for pair, one in zip(pairs, answers, strict=True))

        parts = [(g, some[k : k + _DESIGNS]) for g, some in new.items() for k in range(0, len(some), _DESIGNS)]
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:  # The kernels release the GIL.
            list(pool.map(lambda part: answer(*part), parts))
        return np.array([_remembered[key] for key in keys]), mirrored


def lowest_coverage(rule: BuiltIn, designs: Designs, level: float) -> FloatArray:
    """For each design: the lowest coverage over all ratios, and the ratio and the length there."""
    problem, alpha = PROBLEMS[rule.problem], 1 - level
    found = np.full((len(designs), 3), np.nan)
    if rule.entry.validity_with(json.loads(rule.options)) == "proven":
        # It never falls below the level, so where it meets the level at an end, nothing is lower.
        ends, todo = np.array([0, np.inf]), np.ones((len(designs), 2, 1), bool)
        end = (designs.n1 <= designs.n2).astype(int)
        there = problem.integrate([(rule.definition, alpha)], designs, ends, (), todo, ANY_DIFFERENCE)
        there = there[np.arange(len(end)), end, 0]
        found = np.column_stack([1 - there[:, 0], ends[end], there[:, 1]])
    if (open_ := ~(abs(found[:, 0] - level) <= rounding(level))).any():
        tail, ratio, length = problem.worst(rule.definition, designs[open_], alpha)
        found[open_] = np.column_stack([1 - tail, ratio, length])
    return found


def _extremes(quotients: worst.Function, points: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each row's least and greatest quotient, but only as exactly as it takes to tell whether one exceeds 1."""
    least, greatest = np.full(len(points), np.inf), np.zeros(len(points))

    def watched(rows: IntArray, logits: FloatArray, wanted: BoolArray) -> FloatArray:
        found = quotients(rows, logits, wanted)
        np.fmin.at(least, rows, np.fmin.reduce(found, axis=1))
        # A row that has already passed 1 is made flat, so that its peaks are not climbed.
        return np.where((found > 1 + SAME_LENGTH).any(axis=1, keepdims=True), 2.0, found)

    rows, _, heights = worst.peaks(watched, points, 1 + SAME_LENGTH)
    with np.errstate(invalid="ignore"):
        np.maximum.at(greatest, rows, heights)
    return least, greatest


def _of_multipliers(rule: Rule, other: Rule, designs: Designs, alpha: float) -> tuple[FloatArray, FloatArray]:
    def quotients(rows: IntArray, logits: FloatArray, wanted: BoolArray) -> FloatArray:
        found = np.full(logits.shape, np.nan)
        points = Points(*shares(logits[wanted]), designs[rows[np.nonzero(wanted)[0]]], alpha)
        found[wanted] = rule(points) / other(points).clip(1e-150)  # A series can fall below 0.
        return found

    return _extremes(quotients, worst.scan_within([rule, other], designs, alpha, worst.EVERY_RATIO))


def _of_lengths(rule: BuiltIn, other: BuiltIn, designs: Designs, alpha: float) -> tuple[FloatArray, FloatArray]:
    curves, by_share = [(rule.definition, alpha), (other.definition, alpha)], isinstance(rule.definition, Rule)

    def quotients(rows: IntArray, logits: FloatArray, wanted: BoolArray) -> FloatArray:
        todo = wanted[..., None].repeat(2, axis=-1)
        if by_share:
            values = exact.integrate(curves, designs[rows], logits, (), todo)
        else:  # Any other problem's engine takes ratios, which differ from design to design.
            integrate, each = PROBLEMS[rule.problem].integrate, [designs[[row]] for row in rows]
            values = np.vstack(
                [
                    integrate(curves, one, one.ratios(logits[k]), (), todo[[k]], ANY_DIFFERENCE)
                    for k, one in enumerate(each)
                ]
            )
        lengths = values[..., 1].clip(1e-150, 1e150)  # Two infinite lengths tie.
        return lengths[..., 0] / lengths[..., 1]

    # Any other problem is scanned as a rule without breaks would be.
    scanned = [definition if by_share else Rule(np.asarray) for definition, _ in curves]
    return _extremes(quotients, worst.scan_within(scanned, designs, alpha, worst.EVERY_RATIO))


def is_shorter(rule: BuiltIn, other: BuiltIn, designs: Designs, level: float) -> FloatArray:
    """For each design: 1 if a rule is no longer than another at any ratio and shorter at some, else 0, or NaN."""
    found, pair = np.full(len(designs), np.nan), (rule.definition, other.definition)
    if all(isinstance(one, Rule) and not one.breaks and not one.auxiliary for one in pair):
        # A length is an average of the multiplier, so a multiplier that is never larger settles it with no integral.
        least, greatest = _of_multipliers(*pair, designs, 1 - level)
        found[(greatest <= 1 + SAME_LENGTH) & (least >= 1 - SAME_LENGTH)] = 0
        found[(greatest <= 1 + SAME_LENGTH) & (least < 1 - _CLEARLY * SAME_LENGTH)] = 1
    if (open_ := np.isnan(found)).any():
        least, greatest = _of_lengths(rule, other, designs[open_], 1 - level)
        found[open_] = np.where(np.isnan(greatest), np.nan, (greatest <= 1 + SAME_LENGTH) & (least < 1 - SAME_LENGTH))
    return found
