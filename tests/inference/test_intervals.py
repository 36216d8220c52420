"""Intervals for real samples."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from helpers import PROCEDURES, RULES
from scipy import stats

import sweep
from sweep import InputError, Summary, interval

X, Y = np.array([5.1, 4.9, 6.2, 5.8, 7.4, 4.4, 5.5]), np.array([3.0, 6.5, 1.2, 4.4, 2.9, 5.1, 0.7, 3.8, 4.6])
METHODS = {**RULES, **{name: name for name in PROCEDURES}}
TESTABLE = sorted(set(METHODS) - {"tempered"})


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize(("name", "equal_var"), [("welch", False), ("student", True)])
def test_batches_against_scipy(name, equal_var, alternative):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(3, 6, 4)), rng.normal(size=(1, 9, 4)) * 3 + [0, 1, 9, 900]
    x[0, 2, 1] = np.nan
    expected = stats.ttest_ind(x - 0.5, y, axis=1, equal_var=equal_var, alternative=alternative, nan_policy="omit")
    found = interval(x, y, name, 0.9, alternative, null=0.5, axis=1, nan_policy="omit")
    np.testing.assert_allclose(
        [found.low - 0.5, found.high - 0.5, found.pvalue],
        [*expected.confidence_interval(0.9), expected.pvalue],
        rtol=1e-10,
    )


def test_nan_policies_and_summaries():
    batch = np.column_stack([X, [np.nan, *X[1:]]])
    assert (
        np.isnan(interval(batch, Y).pvalue).tolist()
        == np.isnan(interval(batch, Y, "yuen").low).tolist()
        == [False, True]
    )
    assert interval(batch, Y, "bootstrap-t", nan_policy="omit").low[1] == interval(X[1:], Y, "bootstrap-t").low
    with pytest.raises(InputError, match="NaN"):
        interval(batch, Y, nan_policy="raise")
    figures = [Summary(mean=z.mean(), sd=z.std(ddof=1), n=len(z)) for z in (X, Y)]
    assert interval(*figures).low == pytest.approx(interval(X, Y).low, rel=1e-13)
    with pytest.raises(InputError, match="samples themselves"):
        interval(*figures, "yuen")


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-200, 0), (1e200, 0), (1, 1e9)])
def test_scale_and_shift(scale, shift):
    x, y = np.array([2, 3, 4.0]) * scale + shift, np.array([4, 5, 6.0]) * scale + shift
    assert interval(x, y, "welch").pvalue == pytest.approx(0.0704839969, abs=1e-10)
    for name in PROCEDURES:
        moved, usual = (
            interval(np.round(10 * X) * scale + shift, np.round(10 * Y) * scale + shift, name),
            interval(np.round(10 * X), np.round(10 * Y), name),
        )
        assert moved.low / scale == pytest.approx(usual.low, rel=1e-9)


@pytest.mark.parametrize("name", METHODS)
def test_constant_data(name):
    found = interval([0.1] * 7, Y, METHODS[name])
    assert -np.inf < found.low < found.estimate < found.high < np.inf
    with pytest.raises(InputError, match="both samples are constant"):
        interval([0.1] * 7, [0.3] * 9, METHODS[name])
    with pytest.raises(InputError, match="one value"):
        interval([1.0], Y, METHODS[name])


def test_samples_that_are_constant_once_trimmed():
    with pytest.raises(InputError, match="constant once trimmed"):
        interval([1, 1, 1, 1, 9], [2, 2, 2, 2, 7], "yuen")


def test_one_constant_sample_gives_students_interval():
    assert interval(Y, [2, 2, 2], "welch").pvalue == pytest.approx(stats.ttest_1samp(Y, 2).pvalue)


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize("name", TESTABLE)
def test_the_p_value_inverts_the_interval(name, alternative):
    found = interval(X, Y, METHODS[name], 0.9, alternative)
    limits = [(limit, side) for limit, side in ((found.low, -1), (found.high, 1)) if np.isfinite(limit)]
    assert len(limits) == (2 if alternative == "two-sided" else 1)
    for limit, side in limits:
        outside, inside = (
            interval(X, Y, METHODS[name], 0.9, alternative, null=limit + side * step) for step in (1e-7, -1e-7)
        )
        assert outside.pvalue <= 0.1 < inside.pvalue
        assert (outside.low, outside.high) == (found.low, found.high)


@pytest.mark.parametrize("name", METHODS)
def test_swapping_the_groups_mirrors_the_interval(name):
    forward, backward = interval(X, Y, METHODS[name]), interval(Y, X, METHODS[name])
    assert (forward.estimate, forward.low, forward.high) == pytest.approx(
        (-backward.estimate, -backward.high, -backward.low), rel=1e-9
    )


@pytest.mark.parametrize("name", TESTABLE)
def test_p_values_at_the_extremes(name):
    far, none = interval(X + 1e6, Y, METHODS[name]).pvalue, interval(X, X, METHODS[name]).pvalue
    assert far == 0.002 if name.startswith(("boot", "perm", "yuen-boot")) else 0 <= far < 1e-11
    assert 0.9 < none <= 1


def test_where_there_is_no_number_it_says_so():
    with pytest.warns(UserWarning, match="nested"):
        assert np.isnan(interval(X, Y, "tempered").pvalue)
    assert "nested" in interval(X, Y, sweep.rule(lambda share, n1, n2, level: 2.0)).objection
    with pytest.raises(InputError, match="cannot be applied to data"):
        interval(X, Y, {"use": "shrink", "factor": 0.9, "central": 0.5})

    @sweep.procedure
    def own(x, y, level, rng):
        return stats.ttest_ind(x, y, axis=1).confidence_interval(level)

    assert interval(X, Y, own).pvalue == pytest.approx(interval(X, Y, "pooled").pvalue, rel=1e-8)
    with pytest.raises(InputError, match="no one-sided form"):
        interval(X, Y, own, alternative="less")


def test_curves():
    found, values = interval(X, Y, "im"), np.linspace(-2, 6, 9)
    np.testing.assert_allclose(
        found.plausibility(values), 2 * stats.t.sf(abs(found.estimate - values) / found.error, 6)
    )
    assert interval(X, Y).confidence([interval(X, Y).low]) == pytest.approx([0.95])
    x, y = found.plot().axes[0].lines[0].get_xydata().T
    np.testing.assert_array_equal(y, found.plausibility(x))


def test_prediction_intervals_cover_future_means():
    rng = np.random.default_rng(0)
    x, y, later_x, later_y = (rng.normal(size=(n, 100_000)) for n in (4, 9, 2, 1))
    found, future = interval(x, y, "pooled", future=(2, 1)), later_x.mean(0) - later_y.mean(0)
    assert abs(np.mean((found.low < future) & (future < found.high)) - 0.95) < 4 * np.sqrt(0.05 * 0.95 / 100_000)


@pytest.mark.system
def test_against_r():
    script = f"""
    x <- c({", ".join(map(str, X))}); y <- c({", ".join(map(str, Y))}); set.seed(1)
    f <- function(d, i) {{ a <- d[i[1:7]]; b <- d[i[8:16]]; c(mean(a) - mean(b), var(a) / 7 + var(b) / 9) }}
    b <- boot::boot.ci(boot::boot(c(x, y), f, 39999, strata = rep(1:2, c(7, 9))), type = "stud")
    t <- t.test(x, y); cat(format(c(t$conf.int, t$p.value, b$student[4:5]), digits = 16))
    """
    theirs = [float(word) for word in subprocess.check_output(["Rscript", "-e", script], text=True).split()]
    welch, bootstrap = interval(X, Y, "welch"), interval(X, Y, {"use": "bootstrap-t", "resamples": 199_999})
    assert [welch.low, welch.high, welch.pvalue] == pytest.approx(theirs[:3], abs=1e-10)
    assert [bootstrap.low, bootstrap.high] == pytest.approx(theirs[3:], abs=0.1 * welch.error)


def test_the_columns_of_two_data_frames_are_matched_by_name():
    x, y = pd.DataFrame({"age": [30, 40, 50], "score": [1, 2, 6]}), pd.DataFrame({"score": [0, 2], "age": [31, 33]})
    assert interval(x, y).estimate == pytest.approx([8, 2])
