"""The largest value of a smooth function of the true share, such as a rule's tail, over its whole range."""

from collections.abc import Callable, Sequence

import numpy as np

from sweep.engines import mirror
from sweep.engines.events import Events
from sweep.engines.exact import integrate, probability
from sweep.model.arrays import BoolArray, FloatArray, IntArray
from sweep.model.definitions import BOUNDARY, Designs, Rule
from sweep.model.hypothesis import Hypothesis

# Takes rows of a batch, ascending logits for each of them, and which of those are wanted.
Function = Callable[[IntArray, FloatArray, BoolArray], FloatArray]

Range = tuple[float, float]
EVERY_RATIO: Range = (0.0, np.inf)

_GOLDEN = 0.381966


def scan_points(rule: Rule, designs: Designs, alpha: float) -> FloatArray:
    """Logits close enough that every dip of the coverage shows at one of them: a row a design.

    A measure is the rule smoothed by the law of log F. Rules vary on a scale of 1 in the logit, most
    near 0, except at their breaks; there the scale is that law's standard deviation.
    """
    steps = 44 * np.broadcast_to(rule.detail(designs, alpha) if callable(rule.detail) else rule.detail, len(designs))
    # A row that needs fewer points than the others repeats its last.
    inner = 3 * np.sinh(6.6 * np.minimum(np.arange(steps.max() + 1) / steps[:, None], 1) - 3.3)
    points = np.pad(inner, ((0, 0), (1, 1)), constant_values=(-BOUNDARY, BOUNDARY))
    if rule.breaks is None or rule.auxiliary:
        return points
    deviation = np.sqrt(2 / designs.nu1 + 2 / designs.nu2)[:, None, None]
    near = rule.breaks(designs, alpha)[..., None] + deviation * np.linspace(-7, 7, 21)
    # Rounded, so that the points of close breaks fall together and count once.
    near = (np.round(near / deviation * 2) * deviation / 2).reshape(len(designs), -1)
    return np.sort(np.hstack([points, near.clip(-BOUNDARY, BOUNDARY)]), axis=1)


def peaks(
    function: Function, points: FloatArray, floor: float | None = None
) -> tuple[IntArray, FloatArray, FloatArray]:
    """The row, logit and value of both ends and every local maximum. A row that has a NaN gives NaNs.

    A peak is not climbed if it cannot reach `floor`, by default its row's highest point.
    """
    distinct = np.diff(points, axis=1, prepend=-np.inf) > 1e-9
    values = function(np.arange(len(points)), points, distinct)
    rows, x, y = np.nonzero(distinct)[0], points[distinct], values[distinct]
    y[np.isin(rows, rows[np.isnan(y)])] = np.nan
    end = (np.diff(rows, prepend=-1) != 0) | (np.diff(rows, append=-1) != 0)
    top = np.flatnonzero(~end & (y > np.roll(y, 1)) & (y >= np.roll(y, -1)))
    around = top + np.array([[-1], [0], [1]])
    floors = np.fmax.reduce(values, axis=1)[rows[top]] if floor is None else np.full(len(top), floor)
    found, height = _climb(function, rows[top], x[around].clip(-60, 60), y[around], floors)
    return np.append(rows[end], rows[top]), np.append(x[end], found), np.append(y[end], height)


def _climb(
    function: Function, rows: IntArray, x: FloatArray, y: FloatArray, floors: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Narrows brackets x[0] < x[1] < x[2], highest in the middle, by parabolas and golden sections."""
    flat = np.clip(2e-9 * y[1], 1e-17, 1e-10)  # A peak is climbed until its bracket can hide no more.
    for turn in range(80):
        left, right = x[1] - x[0], x[2] - x[1]
        rise, fall = (y[1] - y[0]) / left, (y[1] - y[2]) / right
        hidden = np.maximum(rise * right, fall * left)  # What a concave curve can add to y[1].
        live = np.flatnonzero((hidden > flat) & (y[1] + 2 * hidden >= floors) & (left + right > 1e-9))
        if not len(live):
            break
        left, right, rise, fall = left[live], right[live], rise[live], fall[live]
        wide = np.where(right > left, right, -left)
        step = (rise * right - fall * left) / (2 * (rise + fall))
        # Parabolas alone close in from one side. A step just past the top brings in the other.
        least = np.minimum(np.sqrt(flat[live] / 4 * (left + right) / (rise + fall)), abs(wide) / 2)
        lopsided = abs(wide) > 20 * np.minimum(left, right)
        past = np.sign(wide) * np.clip(3 * abs(step), least, abs(wide) / 2)
        step = np.where((abs(step) < least) | lopsided, past, step)
        if turn % 6 == 5:
            step = _GOLDEN * wide
        trial = x[1, live] + step
        value = function(rows[live], trial[:, None], np.ones((len(live), 1), bool))[:, 0]
        better = ~(value <= y[1, live])
        side = np.where((step > 0) == better, 0, 2)
        x[side, live], y[side, live] = (np.where(better, x[1, live], trial), np.where(better, y[1, live], value))
        x[1, live], y[1, live] = np.where(better, trial, x[1, live]), np.where(better, value, y[1, live])
    return x[1], y[1]


def maximise(
    function: Function, points: FloatArray, favoured: FloatArray | None = None
) -> tuple[FloatArray, FloatArray]:
    """Each row's largest value and its logit. Of values that differ only by rounding, an end wins, and
    of the two ends, the `favoured` logit.
    """
    rows, x, y = peaks(function, points)
    merit = y + 3e-13 * ((x == points[rows, 0]) | (x == points[rows, -1]))
    if favoured is not None:
        merit += 3e-13 * (x == favoured[rows])
    order = np.lexsort((merit, rows))  # NaN sorts last, so it spreads to its row.
    best = order[np.diff(rows[order], append=-1) != 0]
    return y[best], np.where(np.isnan(y[best]), np.nan, x[best])


def tails(rule: Rule, designs: Designs, alpha: float, depth: int = 0) -> Function:
    """A rule's tail, as a function to search."""

    def function(rows: IntArray, logits: FloatArray, wanted: BoolArray) -> FloatArray:
        return integrate([(rule, alpha)], designs[rows], logits, (), wanted[..., None], depth)[:, :, 0, 0]

    return function


def scan_within(rules: Sequence[Rule], designs: Designs, alpha: float, within: Range) -> FloatArray:
    """The scan points of all the rules, for a range of ratios. Its ends are the first and last."""
    ends = designs.logits(np.array(within))
    points = np.sort(np.hstack([scan_points(rule, designs, alpha) for rule in rules]), axis=1)
    return points.clip(ends[:, :1], ends[:, 1:])


def worst_tail(rule: Rule, designs: Designs, alpha: float, within: Range = EVERY_RATIO) -> tuple[FloatArray, ...]:
    """Each design's largest tail over a range of ratios, ends included, with the ratio and the length there."""
    if within != EVERY_RATIO or not mirror.is_symmetric(rule, designs):
        return _worst_tail(rule, designs, alpha, within)
    distinct, places = mirror.smaller_first(designs)
    tail, ratio, length = (found[places] for found in _worst_tail(rule, distinct, alpha, within))
    with np.errstate(divide="ignore"):
        return tail, np.where(designs.n1 > designs.n2, 1 / ratio, ratio), length


def _worst_tail(rule: Rule, designs: Designs, alpha: float, within: Range) -> tuple[FloatArray, ...]:
    points = scan_within([rule], designs, alpha, within)
    tail, logit = maximise(tails(rule, designs, alpha), points, _least_favourable(designs, points))
    ratio = np.select([logit == points[:, 0], logit == points[:, -1]], within, designs.ratios(logit))
    there = integrate([(rule, alpha)], designs, logit[:, None], todo=~np.isnan(logit)[:, None, None])
    return tail, ratio, there[:, 0, 0, 1]


def worst_size(rule: Rule, designs: Designs, alpha: float, hypothesis: Hypothesis) -> tuple[FloatArray, FloatArray]:
    """Each design's largest power with the effect on a margin, and the ratio where it falls.

    The estimate's law is symmetric, so the two margins of an equivalence claim give the same.
    """
    events = Events.showing(hypothesis, hypothesis.margins[:1])

    def size(rows: IntArray, logits: FloatArray, wanted: BoolArray) -> FloatArray:
        return probability((rule, alpha), designs[rows], logits, events, wanted)[..., 0]

    points = scan_within([rule], designs, alpha, EVERY_RATIO)
    largest, logit = maximise(size, points, _least_favourable(designs, points))
    return largest, designs.ratios(logit)


def _least_favourable(designs: Designs, points: FloatArray) -> FloatArray:
    """The end of the scan at which the smaller sample holds more of the variance."""
    return np.where(designs.n1 <= designs.n2, points[:, -1], points[:, 0])
