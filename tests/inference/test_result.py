"""What a paper reports: the groups' figures, the statistic, margins and ratios."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA, PROCEDURES, RULES
from scipy import stats
from typer.testing import CliRunner

from sweep import InputError, Summary, interval, procedure
from sweep.cli import app

X, Y = np.array([5.1, 4.9, 6.2, 5.8, 7.4, 4.4, 5.5]), np.array([3.0, 6.5, 1.2, 4.4, 2.9, 5.1, 0.7, 3.8, 4.6])


def printed(*arguments):
    return CliRunner().invoke(app, ["interval", *map(str, arguments)], catch_exceptions=False).stdout


@pytest.mark.parametrize(("method", "keys"), [("welch", {}), ("pooled", {"equal_var": True}), ("yuen", {"trim": 0.2})])
def test_the_statistic_and_its_degrees_of_freedom_against_scipy(method, keys):
    batch = np.column_stack([X, 3 * X, X * np.nan])
    found, expected = interval(batch, Y, method, null=0.5), stats.ttest_ind(X - 0.5, Y, **{"equal_var": False} | keys)
    assert (found.statistic[0], found.df[0]) == pytest.approx((expected.statistic, expected.df), rel=1e-12)
    np.testing.assert_allclose([found.mean1, found.sd1], [batch.mean(0), batch.std(0, ddof=1)])
    np.testing.assert_allclose([found.mean2, found.sd2], [[Y.mean()] * 3, [Y.std(ddof=1)] * 3])
    assert np.isnan([found.statistic[2], found.df[2]]).all()


def test_methods_that_have_no_t_law():
    assert (interval(X, Y).statistic, interval(X, Y, "hsu").df) == (interval(X, Y, "welch").statistic, 6)
    assert np.isnan([interval(X, Y).df, interval(X, Y, "bootstrap-percentile").statistic]).all()


def test_equivalence_is_two_one_sided_tests():
    found = interval(X, Y, "welch", margin=(-1, 3.5))
    above, below = (
        stats.ttest_ind(X - margin, Y, equal_var=False, alternative=side)
        for margin, side in ((-1, "greater"), (3.5, "less"))
    )
    assert (found.alternative, found.level, found.alpha, found.shown) == ("equivalent", 0.9, 0.05, True)
    assert (found.pvalue, found.statistic) == pytest.approx((max(above.pvalue, below.pvalue), below.statistic))
    assert (found.low, found.high) == pytest.approx(stats.ttest_ind(X, Y, equal_var=False).confidence_interval(0.9))


@pytest.mark.parametrize("name", sorted({*RULES, *PROCEDURES[:2]} - {"tempered", "calibrated"}))
@pytest.mark.parametrize("log", [False, True])
def test_the_verdict_and_the_p_value_agree_at_a_limit(name, log):
    method = RULES.get(name, name)
    limits = interval(X, Y, method, 0.9, log=log)
    for step, shown in ((1e-6, True), (-1e-6, False)):
        for side, margin in (("greater", limits.low - step), ("equivalent", (limits.low / 2, limits.high + step))):
            found = interval(X, Y, method, alpha=0.05, alternative=side, margin=margin, log=log)
            assert found.shown == (found.pvalue <= 0.05) == shown


def test_the_ratio_of_geometric_means():
    found = interval([*X, np.nan], Y, "welch", log=True, nan_policy="omit")
    expected = stats.ttest_ind(np.log(X), np.log(Y), equal_var=False)
    assert (found.low, found.high) == pytest.approx(np.exp(expected.confidence_interval()))
    assert (found.pvalue, found.statistic, found.mean1) == pytest.approx(
        (expected.pvalue, expected.statistic, X.mean())
    )
    assert (found.geometric_mean1, found.estimate) == pytest.approx((stats.gmean(X), stats.gmean(X) / stats.gmean(Y)))
    assert interval(X, Y, log=True, alternative="equivalent", margin=1.25).margin == (0.8, 1.25)
    assert interval(X, Y, log=True, alternative="less").low == 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"margin": 2}, "one margin needs an alternative"),
        ({"alternative": "equivalent"}, "a low and a higher margin"),
        ({"margin": (-1, 1), "null": 0}, "Give one of them"),
        ({"level": 0.9, "alpha": 0.05}, "Give one of them"),
        ({"log": True, "margin": (-0.2, 0.2)}, "ratios above 0"),
        ({"log": True, "y": Y - 1}, "y holds -0.3, which has no logarithm"),
        ({"log": True, "y": Summary(mean=1, sd=1, n=5)}, "needs the samples themselves"),
    ],
)
def test_faulty_claims(keys, message):
    with pytest.raises(InputError, match=message):
        interval(**{"x": X, "y": Y} | keys)


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
def test_the_curve_crosses_its_line_at_the_limits(alternative, log):
    found = interval(X, Y, "welch", 0.9, alternative, log=log)
    curve, line = found.plot().axes[0].lines[:2]
    values, pvalues = curve.get_data()
    np.testing.assert_array_equal(pvalues > line.get_ydata()[0], (found.low < values) & (values < found.high))
    assert 0 < np.mean(pvalues > 0.1) < 1


def test_the_command_has_the_fields_of_the_python_result():
    Path("d.csv").write_text("arm,auc\n" + "".join(f"{arm},{v}\n" for arm, z in (("a", X), ("b", Y)) for v in z))
    arguments = ["d.csv", "--value=auc", "--group=arm", "--log", "--margin=0.8:3", "--method=welch"]
    result, found = json.loads(printed(*arguments, "--json")), interval(X, Y, "welch", log=True, margin=(0.8, 3))
    keys = ("estimate", "low", "high", "statistic", "df", "pvalue", "shown")
    assert [result["methods"][0][key] for key in keys] == [getattr(found, key) for key in keys]
    expected = {"name": "b", "n": 9, "mean": found.mean2, "sd": found.sd2, "geometric_mean": found.geometric_mean2}
    assert result["groups"][1] == expected
    assert "The claim is equivalence, 0.8 < ratio < 3, by two one-sided tests, each at α = 0.05." in printed(*arguments)


@pytest.mark.parametrize(
    ("file", "remark"), [("percent.csv", "Values are in %."), ("unknown-group.csv", "Left out 2 with no group.")]
)
def test_the_command_says_how_it_read_the_file(file, remark):
    assert remark in printed(DATA / "inputs" / file, "--value=score", "--group=arm", "--method=welch")


def test_the_statistics_of_rank_tests():
    expected = stats.brunnermunzel(Y, X)
    found = interval(X, Y, "brunner-munzel")
    assert (found.statistic, 2 * stats.t.sf(found.statistic, found.df)) == pytest.approx(tuple(expected))
    found = interval(X, Y, "mann-whitney", margin=(-3, 3.05))
    assert (found.null, found.statistic) == (3.05, stats.mannwhitneyu(X - 3.05, Y).statistic)


def test_a_rank_tests_statistic_for_equivalence_is_the_one_behind_its_p_value():
    x, y = np.array([9.0, 10, 11, 12.5, 13]), np.array([7.2, 8.1, 9.3, 10.4, 30, 45, 60])
    found = interval(x, y, "mann-whitney", margin=(-20, 20))
    deciding = stats.mannwhitneyu(x + 20, y, alternative="greater")
    assert np.median(x) > np.median(y)  # So the medians alone would point to the upper margin.
    assert (found.null, found.statistic, found.pvalue) == pytest.approx((-20, *deciding))


def test_a_trimmed_bootstrap_has_a_p_value_when_only_some_resamples_are_constant():
    x, y = [1, 2, 2, 2, 3, 3, 3, 4], [1, 1, 2, 2, 2, 2, 3, 3]
    found = interval(x, y, "yuen-bootstrap", level=0.8)
    assert found.shown == (found.pvalue <= 0.2)
    with pytest.raises(InputError, match="constant once trimmed"):
        interval([1, 2, 2, 2, 9], [0, 3, 3, 3, 4], "yuen-bootstrap")


def test_a_procedure_for_medians_estimates_their_difference_at_even_sizes_too():
    @procedure(target="median")
    def wide(x, y, level, rng):
        return x.min(axis=1) - y.max(axis=1), x.max(axis=1) - y.min(axis=1)

    assert interval([1, 2, 4, 9], [0, 2, 7], wide).estimate == 1
