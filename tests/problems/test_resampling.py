"""Ties, units and the limits of the resampling procedures."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

import sweep
from sweep import InputError, interval

RESAMPLING = ["bootstrap-t", "bootstrap-percentile", "bootstrap-bca", "permutation"]
UNITS = [(0.1, 0), (1 / 3, 0.7), (2.54, -1000.3), (1e-7, 0), (0.1, 1e6)]
scores = st.lists(st.integers(1, 5), min_size=2, max_size=6)


def exact_pvalues(x, y):
    """Against less and greater, by enumeration in rational arithmetic. t·|t| orders as t does."""

    def statistic(first, second):
        means = [Fraction(sum(one), len(one)) for one in (first, second)]
        square = sum(
            sum((value - mean) ** 2 for value in one) / (len(one) * (len(one) - 1))
            for one, mean in zip((first, second), means, strict=True)
        )
        difference = means[0] - means[1]
        return difference * abs(difference) / square if square else float(difference) * np.inf

    pool, places = [*x, *y], range(len(x) + len(y))
    splits = [
        statistic([pool[i] for i in chosen], [pool[i] for i in places if i not in chosen])
        for chosen in itertools.combinations(places, len(x))
    ]
    return np.mean([one <= splits[0] for one in splits]), np.mean([one >= splits[0] for one in splits])


@pytest.mark.parametrize(("scale", "origin"), [(1, 0), *UNITS])
@pytest.mark.parametrize(
    ("x", "y", "exact"),
    [([3, 4, 4, 4, 5, 5], [1, 2, 3, 4, 4, 4], 0.1450216), ([5, 4, 4], [4, 2, 3, 4, 2, 2, 3, 3, 4, 2, 4, 4], 0.0923077)],
)
def test_permutation_on_tied_data(x, y, exact, scale, origin):
    found = interval(np.array(x) * scale + origin, np.array(y) * scale + origin, "permutation")
    assert found.pvalue == pytest.approx(exact, abs=1e-7)
    assert found.low <= 0 <= found.high


@given(scores, scores, st.sampled_from(UNITS), st.integers(-1, 1))
def test_permutation_is_the_exact_test(x, y, units, null):
    assume(np.ptp(x) or np.ptp(y))
    (scale, origin), expected = units, exact_pvalues([value - null for value in x], y)
    for side, pvalue in zip(("less", "greater"), expected, strict=True):
        data = np.array(x) * scale + origin, np.array(y) * scale + origin
        found = interval(*data, "permutation", 0.9, side, null=null * scale)
        assert found.pvalue == pytest.approx(pvalue, abs=1e-12)
        assert found.low <= null * scale <= found.high or pvalue <= 0.1 + 1e-12


@pytest.mark.parametrize("name", RESAMPLING)
@given(x=scores, y=scores, units=st.sampled_from(UNITS))
def test_no_result_depends_on_units_or_origin(name, x, y, units):
    assume(np.ptp(x) or np.ptp(y))
    (scale, origin), usual = units, interval(x, y, name, 0.9)
    moved = interval(np.array(x) * scale + origin, np.array(y) * scale + origin, name, 0.9)
    assert moved.pvalue == pytest.approx(usual.pvalue, abs=1e-7)  # An origin of 1e6 leaves nine digits.
    assert (moved.low / scale, moved.high / scale) == pytest.approx((usual.low, usual.high), rel=1e-6, abs=1e-6)
    assert (moved.low <= 0 <= moved.high) == (usual.low <= 0 <= usual.high)


@pytest.mark.parametrize(("n1", "n2", "scale"), [(2, 12, 1), (3, 9, 10), (9, 2, 3)])
def test_permutation_limits_are_the_outermost_nulls_that_the_test_keeps(n1, n2, scale):
    rng = np.random.default_rng(n1)
    found = interval(scale * rng.normal(size=(n1, 40)), rng.normal(size=(n2, 40)), "permutation", 0.9)
    for limit, side in ((found.low, -1), (found.high, 1)):
        nulls = limit[:, None] + side * found.error[:, None] * np.append(0, np.geomspace(1e-5, 100, 200))
        pvalues = found._on_data.pvalues(nulls)[side < 0]
        assert (pvalues[:, 0] > 0.05).all()
        assert (pvalues[:, 1:] <= 0.05).all()


def test_permutation_covers_as_the_exact_test_must():
    ds = sweep.evaluate("permutation", n1=2, n2=12, ratio=1, simulation={"replicates": 20_000})
    assert ds["coverage"].item() > 1 - 4 / 91 - 4 * ds["coverage_se"].item()


def test_bca_resamples_more_when_its_level_lies_beyond_the_last_resample():
    x, y = np.array([*np.linspace(0, 1, 24), 40]), np.linspace(0, 1, 25)
    expected = stats.bootstrap(
        (x, y), lambda x, y, axis: x.mean(axis) - y.mean(axis), n_resamples=99_999, rng=0
    ).confidence_interval
    highs = [interval(x, y, {"use": "bootstrap-bca", "resamples": 39}, seed=seed).high for seed in range(9)]
    # A resample with one more outlier moves d* by 1.6. The last of 39 has fewer than the limit.
    assert np.median(highs) == pytest.approx(expected.high, abs=0.5)
    with pytest.raises(InputError, match="beyond the last of 1,000,000 resamples"):
        interval(x, y, {"use": "bootstrap-bca", "resamples": 19_999}, 0.9999)
